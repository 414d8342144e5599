"""What vSAN says before a host goes down: whether objects resynchronise, and the what-if check."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from typing import Any

from pyVmomi import vim, vmodl

from ..model import Cluster, Host
from .objects import Call, invalid_argument, invalid_state
from .tasks import start_task

OBJECTS = {
    "vsan-cluster-object-system": vim.cluster.VsanObjectSystem,
    "vsan-cluster-resource-check-system": vim.vsan.VsanResourceCheckSystem,
}


def node_uuid(host: Host) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, host.moid))


def host_config(host: Host) -> Any:
    kind, enabled = vim.vsan.host.ConfigInfo, host.cluster.vsan.enabled
    return kind(enabled=enabled, clusterInfo=kind.ClusterInfo(nodeUuid=node_uuid(host)) if enabled else None)


def _cluster(call: Call, given: Any) -> Cluster:
    if given is None:
        raise invalid_argument("cluster")
    if not call.this.value.vsan.enabled:
        raise invalid_state()
    return call.this.value


def _summary(call: Call, given: Any, _filter: Any) -> Any:
    vsan, result = _cluster(call, given).vsan, vim.vsan.host.VsanSyncingObjectQueryResult
    if vsan.resync_polls == 0:
        return result(totalObjectsToSync=0, totalBytesToSync=0, totalRecoveryETA=0)
    if vsan.resync_polls:
        vsan.resync_polls -= 1
    return result(totalObjectsToSync=12, totalBytesToSync=40 << 30, totalRecoveryETA=600)


def _question(cluster: Cluster, spec: Any) -> tuple[str, str]:
    """The check takes one host, by its vSAN node UUID."""
    if spec.operation != "EnterMaintenanceMode" or list(spec.entities) not in [[node_uuid(it)] for it in cluster.hosts]:
        raise invalid_argument("resourceCheckSpec")
    if not (spec.maintenanceSpec and spec.maintenanceSpec.vsanMode):
        raise invalid_argument("resourceCheckSpec.maintenanceSpec")
    return spec.entities[0], spec.maintenanceSpec.vsanMode.objectAction


def _check(call: Call, spec: Any, given: Any) -> Any:
    cluster = _cluster(call, given)
    question, last = _question(cluster, spec), cluster.vsan.last_check
    if last and call.state.tasks[last[2]].state == "running":
        raise vim.fault.TaskInProgress(task=vim.Task(last[2]), msg="Another resource check is in progress.")
    task = start_task(call, lambda: True)
    started = call.state.tasks[task._moId]
    started.exclusive, started.description = False, "com.vmware.vsan.prechecker.tasks.performresourcecheck"
    cluster.vsan.last_check = (*question, task._moId)
    return task


def _status(call: Call, spec: Any, given: Any) -> Any:
    cluster, status = _cluster(call, given), vim.vsan.ResourceCheckStatus
    vsan, last = cluster.vsan, cluster.vsan.last_check
    if last and call.state.tasks[last[2]].state == "running":
        details = vim.vsan.ResourceCheckTaskDetails(task=vim.Task(last[2]), hostUuid=last[0])
        return status(status="resourceCheckRunning", task=details)
    if last is None or (spec and _question(cluster, spec) != last[:2]):
        return status(status="resourceCheckNoRecentValue")
    if vsan.what_if.startswith("resourceCheck"):
        return status(status=vsan.what_if)
    host = next(it for it in cluster.hosts if node_uuid(it) == last[0])
    out = sum(not it.available for it in cluster.hosts if it is not host)
    result = vim.vsan.ResourceCheckResult(timestamp=call.state.clock.now(), status=vsan.what_if, dataToMove=0)
    if host.name in vsan.cannot_spare or (vsan.spare_hosts is not None and out >= vsan.spare_hosts):
        if last[1] == "noAction":
            result.inaccessibleObjects = [str(uuid.uuid5(uuid.NAMESPACE_URL, host.moid))]
        else:
            result.status = "red"
            result.messages = [vmodl.LocalizableMessage(key="vsan.hosts", message="1 more host is required.")]
    return status(status="resourceCheckCompleted", result=result)


READS: dict[str, Callable[..., Any]] = {
    "QuerySyncingVsanObjectsSummary": _summary,
    "VsanPerformResourceCheck": _check,
    "VsanGetResourceCheckStatus": _status,
}
