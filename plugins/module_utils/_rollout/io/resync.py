"""Asks vSAN whether objects resynchronise, and what would happen if a host went down."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from ..._core.errors import GpuopsError, OutcomeUnknown, PreconditionFailed, TaskFailed
from ..._core.io.waiting import wait_until
from ..._vcenter.inventory import Entity, HostRef
from ..._vcenter.io.host import camel_case
from ..._vcenter.io.sdk import moid, vim
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.tasks import finish_task
from ..._vcenter.io.vsan import vsan_stub
from ..resync import REMEDY, VSAN_MODES, Storage, describe_resync, judge_what_if

CHECK_SECONDS = 900
ENABLED_PATH, NODE_PATH = "config.vsanHostConfig.enabled", "config.vsanHostConfig.clusterInfo.nodeUuid"


def maintenance_spec(vsan_mode: str) -> Any:
    return vim.host.MaintenanceSpec(vsanMode=vim.vsan.host.DecommissionMode(objectAction=camel_case(vsan_mode)))


def read_nodes(soap: Soap, hosts: Sequence[HostRef]) -> dict[str, str]:
    """The node UUIDs of those hosts that are in a vSAN cluster, by MOID."""
    members = [host.moid for host in hosts if host.cluster]
    found = soap.properties(vim.HostSystem, members, [ENABLED_PATH, NODE_PATH], "read the hosts' vSAN settings")
    return {key: str(values.get(NODE_PATH, "")) for key, values in found.items() if values.get(ENABLED_PATH)}


def read_storage(soap: Soap, hosts: Sequence[HostRef], vsan_mode: str | None, ask: bool = True) -> dict[str, Storage]:
    """By MOID, for the hosts on vSAN, each as if it alone went down. During a resync the answer would not last."""
    nodes, found = read_nodes(soap, hosts), dict[str, Storage]()
    for cluster in dict.fromkeys(host.cluster for host in hosts if host.cluster and host.moid in nodes):
        members = [host for host in hosts if host.cluster == cluster and host.moid in nodes]
        rest = Storage(note=f"vSAN was not asked whether cluster '{cluster.name}' can spare a host.", known=False)
        try:
            if ask and (resync := _resync(soap, cluster)):
                rest = Storage(note=f"{resync}. No host enters maintenance mode until that has ended.", known=False)
            elif ask:
                for host in members:
                    found[host.moid] = _what_if(soap, cluster, host, nodes[host.moid], vsan_mode, None)
        except GpuopsError as error:
            rest = Storage(note=error.message, known=False, error=error)
        found.update({host.moid: rest for host in members if host.moid not in found})
    return found


def await_vsan(soap: Soap, host: HostRef, vsan_mode: str | None, timeout: int, each_poll: Callable[[], None]) -> bool:
    """Returns once nothing resynchronises and vSAN can spare the host. False at once for a host without vSAN."""
    node, cluster = read_nodes(soap, [host]).get(host.moid), host.cluster
    if node is None or cluster is None:
        return False

    def read() -> str | None:
        each_poll()
        return _resync(soap, cluster)

    wait_until(read, lambda resync: resync, f"vSAN to be ready for the maintenance of {host.name}", timeout)
    if refusal := _what_if(soap, cluster, host, node, vsan_mode, each_poll).refusal:
        raise PreconditionFailed(f"{host.name}: {refusal}. The host stays in service. {REMEDY}.")
    return True


def _resync(soap: Soap, cluster: Entity) -> str | None:
    def query() -> Any:
        system = vim.cluster.VsanObjectSystem("vsan-cluster-object-system", vsan_stub(soap))
        return system.QuerySyncingVsanObjectsSummary(soap.reference(vim.ClusterComputeResource, cluster.moid))

    summary = soap.read(query, f"read vSAN's resync in cluster '{cluster.name}'")
    return describe_resync(cluster.name, int(summary.totalObjectsToSync or 0), int(summary.totalBytesToSync or 0))


def _what_if(
    soap: Soap, cluster: Entity, host: HostRef, node: str, vsan_mode: str | None, each_poll: Callable[[], None] | None
) -> Storage:
    """The check is a task, but changes nothing."""
    doing, target = (
        f"run vSAN's what-if check for {host.name}",
        soap.reference(vim.ClusterComputeResource, cluster.moid),
    )
    spec = vim.vsan.ResourceCheckSpec(
        operation="EnterMaintenanceMode", entities=[node], maintenanceSpec=maintenance_spec(vsan_mode or VSAN_MODES[0])
    )

    def system() -> Any:
        return vim.vsan.VsanResourceCheckSystem("vsan-cluster-resource-check-system", vsan_stub(soap))

    def status() -> Any:
        return soap.read(lambda: system().GetResourceCheckStatus(spec, target), doing)

    def start() -> str:
        # A cluster runs one check at a time. A person, a killed job or a lost reply may have left one running.
        if earlier := status().task:
            with suppress(TaskFailed, OutcomeUnknown):
                finish_task(soap, moid(earlier.task), doing, CHECK_SECONDS, each_poll)
        return moid(soap.read(lambda: system().PerformResourceCheck(spec, target), doing))

    try:
        finish_task(soap, start(), doing, CHECK_SECONDS, each_poll)
    except TaskFailed:
        finish_task(soap, start(), doing, CHECK_SECONDS, each_poll)
    answer = status()
    result = answer.result or vim.vsan.ResourceCheckResult(status="missing")
    messages = [str(item.message or item.key) for item in result.messages]
    return judge_what_if(host.name, str(answer.status), str(result.status), len(result.inaccessibleObjects), messages)
