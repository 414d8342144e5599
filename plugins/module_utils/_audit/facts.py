"""All that the audit has read. A Gap takes the place of anything that it could not read."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from .._capacity.dpp import Profile
from .._capacity.load import HostLoad
from .._capacity.rows import Figures
from .._core.documents import Json, dig, name_of
from .._kubeflow.installed import Installed
from .._operators.validation import Survey
from .._storage.vsan import VsanCluster
from .._storage.vsan_policy import StoragePolicy
from .._supervisor.namespace import Namespace
from .._supervisor.supervisor import Supervisor
from .._supervisor.vm_class import VmClass
from .._tkg.os_image import GPU_TAINT
from .._tkg.status import Observed, unreadiness
from .._tkg.tkc import topology_of
from .._tkg.topology import Pool
from .._vcenter.device import DeviceGroup, DirectPathDevice
from .._vcenter.host import Host
from .._vcenter.journal import Entry
from .request import NamedCluster, NamedNamespace, Request
from .rule import NOT_REVEALED, Gap, known

NVIDIA_PREFIX = "10de:"
UNSEEN_HOME = Gap(NOT_REVEALED, "The namespace is on a cluster that this account cannot see.")


@dataclass(frozen=True)
class NamespaceFacts:
    """`found` is None for one that is declared and does not exist."""

    wanted: NamedNamespace
    found: Namespace | Gap | None


@dataclass(frozen=True)
class PlacedVm:
    """Any VM of an audited host. `stopped_by` is the journal entry of a VM that is off, or a Gap if unreadable."""

    name: str
    host: Host
    stopped_by: Entry | Gap | None


@dataclass(frozen=True)
class Journals:
    """Each host's entry, by MOID, and vCenter's time. Both are empty where no job ever wrote one."""

    hosts: Mapping[str, Entry | Gap | None] = field(default_factory=dict)
    now: datetime | None = None


@dataclass(frozen=True)
class VSphere:
    """`drivers` has the version on each host that runs one, by MOID. `vsan` and `capacity` are by cluster MOID.

    `vsan_declared` are the clusters in which the declared vSAN services are expected. A `home` is the MOID of a
    Supervisor, and so is the `cluster` of each namespace.
    """

    loads: Sequence[HostLoad]
    drivers: Mapping[str, str | Gap]
    profiles: Sequence[Profile] | Gap
    supervisors: Sequence[Supervisor] | Gap
    classes: Mapping[str, VmClass] | Gap
    namespaces: Sequence[NamespaceFacts] | Gap
    policies: Sequence[StoragePolicy] | Gap
    vsan: Mapping[str, tuple[str, VsanCluster | Gap]]
    capacity: Mapping[str, Mapping[str | DirectPathDevice | DeviceGroup, Figures] | Gap] = field(default_factory=dict)
    vsan_declared: Sequence[str] | Gap = ()
    vms: Sequence[PlacedVm] | Gap = ()
    journals: Journals | Gap = field(default_factory=Journals)
    # The datacenters, folders and clusters that may hide further hosts.
    left_out: Sequence[str] = ()

    def supervisor_at(self, cluster_moid: str | None) -> Supervisor | None:
        supervisors = () if isinstance(self.supervisors, Gap) else self.supervisors
        return next((item for item in supervisors if cluster_moid in item.clusters), None)

    def clusters_of(self, home: str | None, zone: str | None = None) -> Sequence[str]:
        supervisor = self.supervisor_at(home)
        return (supervisor.zones or {}).get(zone or "") or supervisor.clusters if supervisor else ()

    def loads_in(self, clusters: Sequence[str]) -> list[HostLoad]:
        return [load for load in self.loads if load.host.ref.cluster and load.host.ref.cluster.moid in clusters]

    def hosts_of(self, home: str | None) -> list[Host]:
        return [load.host for load in self.loads_in(self.clusters_of(home))]

    def supervisor_name(self, moid: str) -> str:
        return next((item.name for item in known(self.supervisors) if item.moid == moid), moid)

    def existing_namespaces(self) -> list[Namespace]:
        return [item.found for item in known(self.namespaces) if isinstance(item.found, Namespace)]


@dataclass(frozen=True)
class Inside:
    """What a cluster's own API server shows. `licenses` has the state and its explanation, by node.

    `sick_pods` has, by node, the first of the operator's pods that is not ready, with its events and its log.
    """

    nodes: Sequence[Json] | Gap
    survey: Survey | Gap
    licenses: Mapping[str, tuple[str, str]] | Gap
    storage_classes: Sequence[Json] | Gap
    claims: Sequence[Json] | Gap
    kubeflow: Installed | Gap | None
    sick_pods: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ClusterFacts:
    """`home` is the MOID of its Supervisor's cluster, and None for one that is reached in another way.

    `observed` is what that Supervisor shows, and None if it has no such cluster.
    """

    wanted: NamedCluster
    inside: Inside | Gap
    home: str | None = None
    observed: Observed | Gap | None = None

    @property
    def title(self) -> str:
        return self.wanted.title

    @property
    def lacks_nodes(self) -> bool:
        """Only then can a host, a VM class or its namespace be the cause of its trouble."""
        return isinstance(self.observed, Observed) and unreadiness(self.observed) is not None

    def gpu_pools(self, vsphere: VSphere | Gap) -> list[tuple[Pool, VmClass]]:
        observed = known(self.observed)
        return [] if observed is None else gpu_pools(observed, known(known(vsphere).classes))


@dataclass(frozen=True)
class Facts:
    """`unsearched` are the places, by name, that may hold further clusters and could not be looked into."""

    request: Request
    vsphere: VSphere | Gap
    clusters: Sequence[ClusterFacts] = ()
    unsearched: Mapping[str, Gap] = field(default_factory=dict)

    def open_clusters(self) -> Iterator[tuple[str, tuple[ClusterFacts, Inside] | Gap]]:
        yield from self.unsearched.items()
        for cluster in self.clusters:
            yield cluster.title, cluster.inside if isinstance(cluster.inside, Gap) else (cluster, cluster.inside)

    def waiting_clusters(self) -> list[ClusterFacts]:
        return [cluster for cluster in self.clusters if cluster.lacks_nodes]

    def esxi_host_of(self, cluster: ClusterFacts, node: str) -> str | None:
        """A node has the name of its VM. None for one that is not on the audited hosts, or whose name is not unique."""
        nodes = () if isinstance(cluster.inside, Gap) or isinstance(cluster.inside.nodes, Gap) else cluster.inside.nodes
        provider = next((dig(item, "spec", "providerID") for item in nodes if name_of(item) == node), None) or ""
        if isinstance(self.vsphere, Gap) or isinstance(self.vsphere.vms, Gap):
            return None
        hosts = [vm.host.name for vm in self.vsphere.vms if vm.name == node]
        return hosts[0] if len(hosts) == 1 and (cluster.home or provider.startswith("vsphere://")) else None


def has_gpu(vm_class: VmClass) -> bool:
    devices = vm_class.devices.flat
    return bool(devices.vgpus) or any(item.device.startswith(NVIDIA_PREFIX) for item in devices.directpath)


def gpu_pools(observed: Observed, classes: Mapping[str, VmClass]) -> list[tuple[Pool, VmClass]]:
    pools = ((pool, classes.get(pool.vm_class or "")) for pool in topology_of(observed.cluster).pools)
    return [(pool, vm_class) for pool, vm_class in pools if vm_class and has_gpu(vm_class)]


def pools_meant_for_gpus(observed: Observed, classes: Mapping[str, VmClass]) -> list[Pool]:
    """Also a pool with the GPU taint whose class has lost its GPU, or does not show it, as with a device group."""
    equipped = [pool for pool, vm_class in gpu_pools(observed, classes)]
    return [
        pool
        for pool in topology_of(observed.cluster).pools
        if pool in equipped or any(taint.get("key") == GPU_TAINT["key"] for taint in pool.taints)
    ]
