"""VM Operator, as far as power goes: each machine's VirtualMachine, whose spec decides whether the VM runs."""

from __future__ import annotations

from collections.abc import Mapping

from ..vcenter.capacity import NoRoom
from ..vcenter.model import Vm
from ..vcenter.state import State
from .api import Api, tolerating_races
from .cluster_api import RETRY_PLACEMENT_SECONDS, Provisioned
from .cluster_status import CLUSTER_LABEL
from .controller import Controller
from .generations import Generation
from .guests import bios_uuid
from .objects import Json, collection_path, dig, manifest, path_of
from .tenancy import publish


class VmOperator:
    def __init__(self, api: Api, cache: Controller, state: State, generation: Generation) -> None:
        self._api = api
        self._cache = cache
        self._state = state
        self._generation = generation
        self._published: set[str] = set()
        old = generation.vm_operator_api.endswith("v1alpha1")
        self._on, self._off = ("poweredOn", "poweredOff") if old else ("PoweredOn", "PoweredOff")
        self._hard = "hard" if old else "Hard"

    def reconcile(self, clusters: Mapping[tuple[str, str], Provisioned]) -> None:
        present = set()
        for (namespace, cluster), provisioned in clusters.items():
            for vm in (machine.vm for machine in provisioned.machines.machines if machine.vm):
                resource = self._resource(vm, namespace, cluster)
                present.add(path_of(resource))
                with tolerating_races():
                    if path_of(resource) not in self._published:
                        publish(self._api, resource)
                        self._published.add(path_of(resource))
                    elif stored := self._cache.one("vms", vm.name, namespace):
                        self._power(stored, vm, namespace, cluster)
        for path in self._published - present:
            self._api.delete(path)
        self._published &= present

    def _resource(self, vm: Vm, namespace: str, cluster: str) -> Json:
        return manifest(
            self._generation.vm_operator_api,
            "VirtualMachine",
            vm.name,
            namespace,
            {CLUSTER_LABEL: cluster},
            spec={"className": vm.vm_class, "powerState": self._on, "powerOffMode": self._hard},
            status={"biosUUID": bios_uuid(vm)},
        )

    def _power(self, stored: Json, vm: Vm, namespace: str, cluster: str) -> None:
        if stored["spec"]["powerState"] != self._off:
            self._start(vm)
            return
        with self._state.lock:
            if vm.running:
                vm.hard_stops += stored["spec"].get("powerOffMode") == self._hard
                self._state.power_off(vm)
        # Cluster API's provider sets the power state whenever it reconciles, which it does not for a paused Cluster.
        clusters = collection_path(self._generation.cluster_api, "clusters", namespace)
        if not dig(self._api.get(f"{clusters}/{cluster}"), "spec", "paused"):
            self._api.patch(path_of(stored), {"spec": {"powerState": self._on}})

    def _start(self, vm: Vm) -> None:
        with self._state.lock:
            if not vm.running and not vm.stopped_for_maintenance and vm.moid in self._state.entities:
                try:
                    self._state.power_on(vm, sorted(vm.host.cluster.hosts, key=lambda host: host is not vm.host))
                except NoRoom:
                    self._cache.wake_in(RETRY_PLACEMENT_SECONDS)
