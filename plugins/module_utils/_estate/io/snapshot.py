"""Reads what the snapshot needs beyond the site file. Unreadable parts are skipped and reported."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from ..._capacity.io.dpp import query_capacity
from ..._capacity.rows import Target, subject_of
from ..._core.documents import Json
from ..._core.errors import GpuopsError
from ..._core.io.waiting import in_parallel
from ..._hosts.io.disks import read_storage_controllers
from ..._rollout.io.resync import read_nodes
from ..._rollout.io.stun_time import read_bandwidths
from ..._storage.io.vsan import read_vsan, read_vsan_settings
from ..._storage.io.vsan_policy import read_policies
from ..._storage.vsan import VsanCluster
from ..._vcenter.device import DeviceGroup
from ..._vcenter.host import Host
from ..._vcenter.inventory import Entity
from ..._vcenter.io.device_groups import with_device_groups
from ..._vcenter.io.each_host import answer_or_error
from ..._vcenter.io.host import read_uplinks
from ..._vcenter.io.sdk import moid, vim
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.vm import Vm
from ..estate import Estate
from ..snapshot import snapshot_clusters, snapshot_document
from ..snapshot_details import ClusterRules, Details, Ha, Rule
from .snapshot_vms import read_all_vms, read_hardware, read_places

T = TypeVar("T")

MEMORY_PATH = "hardware.memorySize"


def read_snapshot(vcenter: VCenter, estate: Estate, anonymize: bool) -> tuple[Json, list[str]]:
    """The document, and a sentence for each further thing that could not be read."""
    details = _read_details(vcenter, estate)
    return snapshot_document(estate, details, anonymize), list(details.unread)


def _read_details(vcenter: VCenter, estate: Estate) -> Details:
    soap, clusters = vcenter.soap, snapshot_clusters(estate)
    vms, unread = read_all_vms(soap, estate)
    reachable = [host for host in estate.hosts if host.reachable]
    gpu_hosts = [host for host in reachable if host.gpus]

    def part(what: str, read: Callable[[], T], otherwise: T) -> T:
        answer = answer_or_error(read)
        if isinstance(answer, GpuopsError):
            unread.append(f"The snapshot lacks {what}. {answer.message}")
            return otherwise
        return answer

    def vsan_of(cluster: Entity) -> VsanCluster:
        read = read_vsan if any(item.moid == cluster.moid for item in estate.supervisors) else read_vsan_settings
        plain = VsanCluster(cluster.name, cluster.moid, hosts=0, enabled=True)
        return part(f"the vSAN settings of cluster '{cluster.name}'", partial(read, vcenter, cluster), plain)

    nodes: Mapping[str, str] = part(
        "the list of vSAN clusters", lambda: read_nodes(soap, [host.ref for host in reachable]), {}
    )
    with_vsan = {host.ref.cluster for host in reachable if host.moid in nodes}
    return Details(
        version=soap.about()["version"],
        vms=vms,
        places=part("the VMs' folders", lambda: read_places(soap, vms), {}),
        hardware=part("the VMs' sizes", lambda: read_hardware(soap, vms), {}),
        rules=part("the HA settings and the DRS rules", lambda: _read_rules(soap, clusters), {}),
        vsan={cluster.moid: vsan_of(cluster) for cluster in clusters if cluster in with_vsan},
        memory_mb=part("the hosts' memory", lambda: _read_memory(soap, reachable), {}),
        bandwidths=part("the vMotion bandwidth", lambda: read_bandwidths(soap, (it.moid for it in gpu_hosts)), {}),
        uplinks=part("the hosts' uplinks", lambda: read_uplinks(soap, gpu_hosts), {}),
        storage=part("the hosts' storage controllers", lambda: read_storage_controllers(soap, gpu_hosts), {}),
        reservations=part("reserved GPUs", lambda: _read_reservations(soap, estate, clusters), {}),
        device_groups=part("the hosts' device groups", lambda: _read_device_groups(soap, gpu_hosts, vms), {}),
        policies=part("the rules of storage policies", lambda: read_policies(vcenter), []) if with_vsan else [],
        unread=unread,
    )


def _read_memory(soap: Soap, hosts: Sequence[Host]) -> dict[str, int]:
    found = soap.properties(vim.HostSystem, (host.moid for host in hosts), [MEMORY_PATH], "read the hosts' memory")
    return {key: int(values[MEMORY_PATH]) >> 20 for key, values in found.items() if MEMORY_PATH in values}


def _read_rules(soap: Soap, clusters: Sequence[Entity]) -> dict[str, ClusterRules]:
    moids = (cluster.moid for cluster in clusters)
    found = soap.properties(vim.ClusterComputeResource, moids, ["configurationEx"], "read the HA settings")
    return {key: _rules(values["configurationEx"]) for key, values in found.items()}


def _rules(config: Any) -> ClusterRules:
    ha, policy = config.dasConfig, config.dasConfig.admissionControlPolicy
    groups = {
        str(group.name): [moid(member) for member in (*getattr(group, "vm", ()), *getattr(group, "host", ()))]
        for group in config.group
    }
    return ClusterRules(
        Ha(
            enabled=bool(ha.enabled),
            admission_control=ha.admissionControlEnabled is not False,
            cpu_percent=getattr(policy, "cpuFailoverResourcesPercent", None),
            memory_percent=getattr(policy, "memoryFailoverResourcesPercent", None),
            failures_to_tolerate=getattr(policy, "failoverLevel", None),
            failover_hosts=tuple(map(moid, getattr(policy, "failoverHosts", ()))),
        ),
        [found for rule in config.rule if (found := _rule(rule, groups)).vms],
    )


def _rule(rule: Any, groups: Mapping[str, list[str]]) -> Rule:
    name, enabled = str(rule.name or ""), bool(rule.enabled)
    if isinstance(rule, vim.cluster.VmHostRuleInfo):
        hosts = groups.get(rule.affineHostGroupName or rule.antiAffineHostGroupName, [])
        return Rule(name, bool(rule.affineHostGroupName), enabled, groups.get(rule.vmGroupName, []), hosts)
    together = isinstance(rule, vim.cluster.AffinityRuleSpec)
    return Rule(name, together, enabled, [moid(vm) for vm in getattr(rule, "vm", ())])


def _read_device_groups(soap: Soap, hosts: Sequence[Host], vms: Sequence[Vm]) -> dict[str, Sequence[DeviceGroup]]:
    """Each host costs a request. Of hosts with the same GPUs, the others are asked only if the first has a group."""
    kinds: dict[object, list[Host]] = {}
    for host in hosts:
        kinds.setdefault((host.version, host.vgpu_profiles, tuple(gpu.id for gpu in host.gpus)), []).append(host)
    firsts, in_use = (
        with_device_groups(soap, [kind[0] for kind in kinds.values()]),
        {it.host for it in vms if it.device_groups},
    )
    others = [
        host
        for first, kind in zip(firsts, kinds.values())
        if first.device_groups or any(host.moid in in_use for host in kind)
        for host in kind[1:]
    ]
    return {it.moid: list((it.device_groups or {}).values()) for it in (*firsts, *with_device_groups(soap, others))}


def _read_reservations(soap: Soap, estate: Estate, clusters: Sequence[Entity]) -> dict[str, Mapping[str, int]]:
    """Only the hosts of a cluster that has idle reservations are asked for theirs."""
    units = {item.vgpu_profile or (item.plain_device and item.plain_device.device): item for item in estate.profiles}
    counted = {unit: subject_of(profile) for unit, profile in units.items() if unit}

    def reserved(target: Target) -> dict[str, int]:
        figures = query_capacity(soap, list(counted.values()), target)
        return {unit: item.unused_reservation for unit, item in zip(counted, figures) if item.unused_reservation}

    totals = dict(zip(clusters, in_parallel(reserved, list(map(Target, clusters)))))
    hosts = [it.ref for it in estate.hosts if it.reachable and it.ref.cluster and totals.get(it.ref.cluster)]
    return dict(zip((it.moid for it in hosts), in_parallel(reserved, [Target(it.cluster, it) for it in hosts])))
