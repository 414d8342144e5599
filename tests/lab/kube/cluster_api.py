"""Cluster API: it turns each Cluster into a running workload cluster, one visible step at a time."""

from __future__ import annotations

import copy
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from ..vcenter.state import State
from .api import Api, tolerating_races
from .cluster_status import CLUSTER_LABEL, cluster_status, machine_deployment, machine_deployment_status, machine_object
from .controller import Controller
from .front import Identity, LoggedRequest
from .machine import Faults
from .machines import MachineSet
from .objects import Json, collection_path, dig, encode, is_deleting, manifest, name_of, namespace_of, owned_by, path_of
from .tenancy import tenants_of
from .topology import by_name, groups_of
from .volumes import Storage
from .workloads import Workload, Workloads

FINALIZER = "cluster.cluster.x-k8s.io"
STEP_SECONDS = 0.25
RETRY_PLACEMENT_SECONDS = 0.75


@dataclass
class ClusterApiFaults:
    paused: bool = False
    workers_never_join: bool = False
    of_new_clusters: Json = field(default_factory=dict)


@dataclass(eq=False)
class Provisioned:
    uid: str
    workload: Workload
    machines: MachineSet
    # The endpoint is open and the kubeconfig Secret exists.
    reachable: bool = False
    stepped_at: float = 0
    machine_paths: set[str] = field(default_factory=set)


class ClusterApi:
    def __init__(
        self,
        api: Api,
        cache: Controller,
        state: State,
        workloads: Workloads,
        identify: Callable[[str, str, str], Identity | None],
        with_counts: bool,
    ) -> None:
        self.faults = ClusterApiFaults()
        self.clusters: dict[tuple[str, str], Provisioned] = {}
        self.requests_to_deleted: list[LoggedRequest] = []
        self._api = api
        self._cache = cache
        self._state = state
        self._workloads = workloads
        self._identify = identify
        self._with_counts = with_counts

    def upgrading(self, cluster: Json) -> bool:
        provisioned = self.clusters.get(_key(cluster))
        machines = list(provisioned.machines.machines) if provisioned else []
        return any(machine.group.version != cluster["spec"]["topology"]["version"] for machine in machines)

    def status_of(self, cluster: Json) -> Json:
        provisioned = self.clusters[_key(cluster)]
        return cluster_status(cluster, provisioned.machines, provisioned.reachable, self._with_counts)

    def reconcile(self) -> None:
        if self.faults.paused:
            return
        clusters = self._cache.all("clusters")
        # Someone may have removed the finalizer, for example by replacing the whole object.
        for key, provisioned in list(self.clusters.items()):
            if provisioned.uid not in (cluster["metadata"]["uid"] for cluster in clusters):
                self._tear_down(key)
        for cluster in clusters:
            with tolerating_races():
                if is_deleting(cluster):
                    self._delete(cluster)
                elif FINALIZER not in cluster["metadata"].get("finalizers", []):
                    self._set_finalizers(cluster, [*cluster["metadata"].get("finalizers", []), FINALIZER])
                elif not cluster["spec"].get("paused"):
                    self._provision(cluster)

    def _provision(self, cluster: Json) -> None:
        if _key(cluster) not in self.clusters:
            workload = self._workloads.acquire()
            workload.prepared.add_done_callback(lambda future: self._cache.wake())
            machines = MachineSet(cluster, self._state, workload.cluster)
            self.clusters[_key(cluster)] = Provisioned(cluster["metadata"]["uid"], workload, machines)
        provisioned = self.clusters[_key(cluster)]
        if provisioned.workload.prepared.done():
            provisioned.workload.prepared.result()
            provisioned.workload.cluster.storage = self._storage(cluster)
            if not provisioned.reachable:
                self._open(cluster, provisioned)
            cluster = self._link(cluster, provisioned)
            self._step(cluster, provisioned)
        self._publish_machines(provisioned, [machine_object(cluster, it) for it in provisioned.machines.machines])
        self._publish_pools(cluster, provisioned.machines)
        self._api.set_status(cluster, self.status_of(cluster))

    def _storage(self, cluster: Json) -> Storage:
        """A workload cluster has the storage classes of its vSphere Namespace, or those of them that it names."""
        space = self._state.namespaces.get(namespace_of(cluster))
        tenant = tenants_of(self._state).get(namespace_of(cluster))
        if space is None or tenant is None:
            return Storage(classes=(), default=None)
        variables = by_name(cluster["spec"]["topology"].get("variables"))
        chosen = dig(variables, "vsphereOptions", "persistentVolumes", default=variables)
        allowed = chosen.get("availableStorageClasses") or chosen.get("storageClasses") or tenant.storage_classes
        classes = tuple(name for name in tenant.storage_classes if name in allowed)
        return Storage(classes, chosen.get("defaultStorageClass"), tenant.read_write_many, space.cluster.vsan.shares)

    def _open(self, cluster: Json, provisioned: Provisioned) -> None:
        namespace, name = _key(cluster)
        workload = provisioned.workload.cluster
        workload.open_endpoint(name)
        vars(workload.faults).update(vars(Faults(**copy.deepcopy(self.faults.of_new_clusters))))
        workload.identify_token = lambda token: self._identify(token, namespace, name)
        secret = manifest("v1", "Secret", f"{name}-kubeconfig", namespace, {CLUSTER_LABEL: name})
        secret.update(type="cluster.x-k8s.io/secret", data={"value": encode(Path(workload.kubeconfig).read_text())})
        self._api.apply(owned_by(cluster, secret))
        provisioned.reachable = True

    def _link(self, cluster: Json, provisioned: Provisioned) -> Json:
        """Fill in the part of the spec that is the server's. That makes a new generation."""
        if "controlPlaneEndpoint" in cluster["spec"]:
            return cluster

        def reference(group: str, kind: str) -> Json:
            group += ".cluster.x-k8s.io"
            current = cluster["apiVersion"].endswith("v1beta2")
            where = {"apiGroup": group} if current else {"apiVersion": f"{group}/v1beta1"}
            return {**where, "kind": kind, "name": f"{name_of(cluster)}-{provisioned.uid[:5]}"}

        host, port = provisioned.workload.cluster.address.split(":")
        spec = {
            "controlPlaneEndpoint": {"host": host, "port": int(port)},
            "controlPlaneRef": reference("controlplane", "KubeadmControlPlane"),
            "infrastructureRef": reference("vmware.infrastructure", "VSphereCluster"),
        }
        return self._api.patch(path_of(cluster), {"spec": spec})

    def _step(self, cluster: Json, provisioned: Provisioned) -> None:
        early = provisioned.stepped_at + STEP_SECONDS - time.monotonic()
        if early > 0:
            self._cache.wake_in(early)
        elif provisioned.machines.step(cluster, workers_join=not self.faults.workers_never_join):
            provisioned.stepped_at = time.monotonic()
            self._cache.wake_in(STEP_SECONDS)
        elif any(machine.problem and not machine.vm for machine in provisioned.machines.machines):
            self._cache.wake_in(RETRY_PLACEMENT_SECONDS)

    def _publish_machines(self, provisioned: Provisioned, machines: list[Json]) -> None:
        by_path = {path_of(machine): machine for machine in machines}
        for path in by_path.keys() ^ provisioned.machine_paths:
            if path in by_path:
                self._api.apply(by_path[path])
            else:
                self._api.delete(path)
            provisioned.machine_paths ^= {path}

    def _publish_pools(self, cluster: Json, machines: MachineSet) -> None:
        existing = {name_of(entry): entry for entry in self._cache.all("pools") if _cluster_key(entry) == _key(cluster)}
        for pool in groups_of(cluster)[1:]:
            wanted = machine_deployment(cluster, pool, machines)
            stored = existing.pop(name_of(wanted), None)
            if stored is None or stored["spec"] != wanted["spec"]:
                stored = self._api.apply(wanted)
            self._api.set_status(stored, machine_deployment_status(stored, pool, machines))
        for leftover in existing.values():
            self._api.delete(path_of(leftover))

    def _delete(self, cluster: Json) -> None:
        provisioned = self.clusters.get(_key(cluster))
        if provisioned and dig(cluster, "status", "phase") != "Deleting":
            provisioned.stepped_at = time.monotonic()
            self._api.set_status(cluster, self.status_of(cluster))
        if provisioned and time.monotonic() < provisioned.stepped_at + STEP_SECONDS:
            self._cache.wake_in(STEP_SECONDS)
            return
        if provisioned:
            self._tear_down(_key(cluster))
        pools = collection_path(cluster["apiVersion"], "machinedeployments", namespace_of(cluster))
        for pool in self._api.items(pools, f"{CLUSTER_LABEL}={name_of(cluster)}"):
            self._api.delete(path_of(pool))
        finalizers = cluster["metadata"].get("finalizers", [])
        if FINALIZER in finalizers:
            self._set_finalizers(cluster, [name for name in finalizers if name != FINALIZER])

    def _tear_down(self, key: tuple[str, str]) -> None:
        provisioned = self.clusters.pop(key)
        provisioned.machines.remove_all()
        self._publish_machines(provisioned, [])
        if provisioned.reachable:
            self.requests_to_deleted += provisioned.workload.cluster.log.requests
        self._workloads.release(provisioned.workload)
        self._api.delete(f"{collection_path('v1', 'secrets', key[0])}/{key[1]}-kubeconfig")

    def _set_finalizers(self, cluster: Json, finalizers: list[str]) -> None:
        version = cluster["metadata"]["resourceVersion"]
        self._api.patch(path_of(cluster), {"metadata": {"resourceVersion": version, "finalizers": finalizers}})


def _key(cluster: Json) -> tuple[str, str]:
    return namespace_of(cluster), name_of(cluster)


def _cluster_key(pool: Json) -> tuple[str, str]:
    return namespace_of(pool), pool["spec"]["clusterName"]
