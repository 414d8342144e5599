"""Takes the Kubernetes nodes among a host's VMs out of service before they stop, and brings them back."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from ..._core.documents import Json
from ..._core.errors import ConnectionFailed, GpuopsError, PreconditionFailed
from ..._core.io.runner import Task
from ..._core.io.waiting import wait_until
from ..._core.text import listing
from ..._kube.io.client import Kube
from ..._kube_login.io.declared import DeclaredCluster, clusters_spec, declared_clusters
from ..._rollout.evacuation import outage_row, vm_row
from ..._rollout.io.maintenance import GUEST_SHUTDOWN_SECONDS, clusters_unknown
from ..._rollout.io.pinned_vms import read_powered_off_by_vsphere
from ..._vcenter.inventory import HostRef
from ..._vcenter.io.sdk import vim
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vm import read_vms
from ..._vcenter.vm import Vm
from ..marks import key_for, tag_for
from ..nodes import is_named_like_node, names_by_uuid
from ..pods import objections, with_local_data
from . import supervisor
from .cluster import NODES, cordon, evict_all, read_budgets, read_pods, return_nodes

WITHOUT_DRAINING = "To stop nodes without a drain, set drain_nodes (in the role, esxi_gpu_drain_nodes) to false."


@dataclass(frozen=True)
class Worker:
    """With `through_supervisor`, the Supervisor is asked to stop the VM. Otherwise it stops like any pinned VM."""

    vm: Vm
    uuid: str
    node: str
    cluster: DeclaredCluster
    kube: Kube
    through_supervisor: bool


def drain_spec() -> dict[str, Any]:
    return {**clusters_spec(), "drain_nodes": {"type": "bool", "default": False}}


class Drains:
    """`drained` and `stopped` are the MOIDs of the VMs whose drain, and whose stop through the Supervisor, began."""

    def __init__(self, task: Task, soap: Soap) -> None:
        self._task, self._soap = task, soap
        self._clusters = declared_clusters(task)
        self._names: dict[DeclaredCluster, dict[str, str]] = {}
        self._workers: dict[str, Worker | None] = {}
        self._losing: dict[str, list[str]] = {}
        self.drained: set[str] = set()
        self.stopped: set[str] = set()

    def is_node(self, vm: Vm) -> bool:
        """Whether it is a node that the Supervisor can be asked to stop."""
        return any(worker.cluster.on_supervisor for worker in self._among([vm]))

    def clusters_of(self, vms: Sequence[Vm]) -> set[str]:
        return {tag_for(worker.cluster.name) for worker in self._among(vms)}

    def check(self, stops: Sequence[tuple[HostRef, Vm]]) -> None:
        """Raises for what would stop a drain half-way. Each patch is tried as a dry run."""
        hosts = {vm.moid: host for host, vm in stops}
        for worker in self._among([vm for host, vm in stops]):
            key = self._key(hosts[worker.vm.moid])
            with _about(worker.cluster, "Scale its node pool down first. " + WITHOUT_DRAINING):
                cordon(worker.kube, worker.node, key, worker.vm.moid, dry_run=True)
                if worker.through_supervisor:
                    supervisor.shut_down(worker.cluster, worker.uuid, worker.node, key, dry_run=True)
            pods = read_pods(worker.kube, worker.node)
            if reasons := objections(pods, read_budgets(worker.kube) if pods else ()):
                raise PreconditionFailed(
                    f"Node {worker.node} of cluster {worker.cluster.name} has to stop for the maintenance of "
                    f"{hosts[worker.vm.moid].name}, but cannot be drained: {'; '.join(reasons)}. "
                    f"Stop these pods, or change their PodDisruptionBudgets. {WITHOUT_DRAINING}"
                )
            self._losing[worker.vm.moid] = with_local_data(pods)
            if losing := listing(self._losing[worker.vm.moid]):
                self._task.warn(f"The drain of node {worker.node} deletes the emptyDir volumes of {losing}.")

    def outage_row(self, host: HostRef, vm: Vm) -> dict[str, Any]:
        row, worker = outage_row(host, vm), self._workers.get(vm.moid)
        if worker is None:
            return row
        stop = row["change"].removeprefix(f"{host.name}: ")
        if worker.through_supervisor:
            stop = f"pause the cluster and have the Supervisor shut down {vm.name}"
        change = f"{self.drain_line(host, vm)}, then {stop}"
        losing = self._losing.get(vm.moid, [])
        return {**row, **_as_node(worker), "drained": True, "pods_losing_data": losing, "change": change}

    def drain_line(self, host: HostRef, vm: Vm) -> str:
        (worker,) = self._among([vm])
        return f"{host.name}: drain node {worker.node} of cluster {worker.cluster.name}"

    def migration_rows(self, moves: Sequence[tuple[HostRef, Vm]]) -> list[dict[str, Any]]:
        """A cluster that does not answer only leaves its nodes unnamed, since vMotion needs nothing of it."""
        found: dict[str, Json] = {}
        with suppress(GpuopsError):
            found = {worker.vm.moid: _as_node(worker) for worker in self._among([vm for host, vm in moves])}
        return [{**vm_row(host, vm), **found.get(vm.moid, {})} for host, vm in moves]

    def take_out(self, host: HostRef, vms: Sequence[Vm], timeout: int, each_poll: Callable[[], None]) -> None:
        key, workers = self._key(host), self._among(vms)
        # All first, so that no pod moves to a node that is about to stop too.
        for worker in workers:
            with _about(worker.cluster):
                cordon(worker.kube, worker.node, key, worker.vm.moid)
            self.drained.add(worker.vm.moid)
        for worker in workers:
            with _about(worker.cluster):
                evict_all(worker.kube, worker.node, self._task.params["drain_timeout"], each_poll)
        asked = [worker for worker in workers if worker.through_supervisor]
        for worker in asked:
            with _about(worker.cluster):
                supervisor.shut_down(worker.cluster, worker.uuid, worker.node, key)
            self.stopped.add(worker.vm.moid)

        def running() -> str:
            each_poll()
            return listing(vm.name for vm in read_vms(self._soap, (item.vm.moid for item in asked)) if vm.running)

        if asked:
            what, limit = "the Supervisor to shut the nodes down", min(timeout, GUEST_SHUTDOWN_SECONDS)
            wait_until(running, lambda names: f"{names} still runs" if names else None, what, limit)

    def bring_back(
        self,
        host: HostRef,
        tags: Collection[str],
        off: Collection[str],
        timeout: int,
        each_poll: Callable[[], None],
        failed: Collection[str] = (),
    ) -> None:
        """Needs only the annotations, so any run can do it. A failure in one cluster does not hold up the others."""
        key, problems = self._key(host), list[GpuopsError]()
        clusters = [cluster for cluster in self._clusters if tag_for(cluster.name) in tags]

        @contextmanager
        def attempt(cluster: DeclaredCluster) -> Iterator[None]:
            try:
                with _about(cluster):
                    yield
            except GpuopsError as error:
                problems.append(error)

        for cluster in clusters:
            with attempt(cluster):
                if cluster.on_supervisor and cluster.kube:
                    supervisor.start_all(cluster, key)
        for cluster in clusters:
            with attempt(cluster):
                if cluster.kube:
                    return_nodes(cluster.kube, key, off, failed, timeout, each_poll)
            # Also after a node has failed to come back, which Cluster API may then replace.
            with attempt(cluster):
                if cluster.on_supervisor and cluster.kube:
                    supervisor.resume(cluster, key)
        if problems:
            problems[0].message = " ".join(dict.fromkeys(error.message for error in problems))
            raise problems[0]
        # A Supervisor tells whether a cluster is gone. A missing kubeconfig says nothing of it.
        if set(tags) - {tag_for(cluster.name) for cluster in clusters if cluster.on_supervisor or cluster.kube}:
            raise clusters_unknown(host)

    def _key(self, host: HostRef) -> str:
        return key_for(host.moid, str(self._soap.content.about.instanceUuid))

    def _among(self, vms: Iterable[Vm]) -> list[Worker]:
        vms = list(vms) if self._task.params["drain_nodes"] and self._clusters else []
        if new := [vm for vm in vms if vm.moid not in self._workers]:
            found = self._soap.properties(vim.VirtualMachine, (vm.moid for vm in new), ["config.uuid"], "read the VMs")
            by_vsphere = read_powered_off_by_vsphere(self._soap, new)
            for vm in new:
                uuid = str(found.get(vm.moid, {}).get("config.uuid")).lower()
                self._workers[vm.moid] = self._find(vm, uuid, vm.moid in by_vsphere)
        return [worker for vm in vms if (worker := self._workers[vm.moid])]

    def _find(self, vm: Vm, uuid: str, stopped_by_vsphere: bool) -> Worker | None:
        # A Supervisor's clusters are not asked about a VM that cannot be theirs.
        candidates = [cluster for cluster in self._clusters if vm.supervisor_managed or not cluster.on_supervisor]
        for cluster in candidates:
            with _about(cluster, f"It is not known whether {vm.name} is one of its nodes. {WITHOUT_DRAINING}"):
                kube = cluster.kube
                if kube and cluster not in self._names:
                    self._names[cluster] = names_by_uuid(kube.items(NODES))
            if kube and (node := self._names[cluster].get(uuid)):
                return Worker(vm, uuid, node, cluster, kube, cluster.on_supervisor and not stopped_by_vsphere)
        for cluster in candidates:
            if not cluster.on_supervisor and cluster.kube is None and is_named_like_node(vm.name, cluster.name):
                raise PreconditionFailed(
                    f"{vm.name} is named like a node of cluster {cluster.name}, for which there is no kubeconfig. "
                    "Give the cluster a kubeconfig_dest, and run the playbook create_cluster to write that file. "
                    f"{WITHOUT_DRAINING}"
                )
        return None


def _as_node(worker: Worker) -> Json:
    return {"node": worker.node, "kubernetes_cluster": worker.cluster.name}


@contextmanager
def _about(cluster: DeclaredCluster, advice: str = "") -> Iterator[None]:
    try:
        yield
    except GpuopsError as error:
        error.message = f"Cluster {cluster.name}: {error.message} {advice}".rstrip()
        if isinstance(error, ConnectionFailed):
            # Its narrower kinds would be taken to mean that vCenter is out of reach.
            raise ConnectionFailed(error.message, error.result) from None
        raise
