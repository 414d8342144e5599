"""Reads what vCenter knows about whether new nodes fit."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._capacity.io.capacity import read_loads
from ..._core.errors import GpuopsError, NotFound
from ..._core.io.runner import Task
from ..._core.io.unexpected import as_our_error
from ..._core.plan import Plan
from ..._core.text import dns_label
from ..._supervisor.io.supervisor import read_namespace_homes, read_supervisors
from ..._supervisor.io.vm_class import read_classes
from ..._vcenter.inventory import Scope, parse_scope
from ..._vcenter.io.session import open_vcenter
from ..._vcenter.io.vcenter import VCenter
from ..._vms.io.make_room import read_cluster
from ..._vms.room_demand import Demand
from .. import slots
from ..moves_hint import Need, about_moves
from ..slots import Row


def plan_fit(task: Task, read_figures: Callable[[VCenter, Row], Plan]) -> Plan:
    """`read_figures` takes options of dpp_capacity. Whoever may edit clusters need not see hosts, so no read fails."""
    request = task.params["new_nodes"]
    namespace = dns_label(request["namespace"], "new_nodes.namespace")
    changes = slots.checked_changes(request["node_changes"])
    classes = slots.planned_classes(request["planned_vm_classes"] or ())
    figures = Plan({"capacity": [], "gpus": None})
    try:
        vcenter = open_vcenter(task)
        classes = {**{item.name: item.row() for item in read_classes(vcenter.rest)}, **classes}
        selectors = slots.selectors(changes, classes)
        hosts = _hosts_of(vcenter, task.params, namespace, changes) if selectors else None
        try:
            figures = read_figures(vcenter, {**task.params, **hosts, **selectors}) if hosts else figures
            verdict = slots.verdict(changes, classes, figures.result)
            if verdict.fits is False:
                hint = _about_moves(vcenter, slots.room_wanted(changes, classes), figures.result["capacity"])
                verdict = verdict._replace(reason=f"{verdict.reason} {hint}")
        except NotFound as no_such_gpu:
            verdict = slots.shortage([no_such_gpu.message], changes, classes)
    except Exception as error:
        verdict = slots.unknown([as_our_error(error).message])
    used = {change["vm_class"] for change in changes}
    gpu_classes = sorted(name for name in classes if name in used and slots.has_gpu(classes[name]))
    return replace(figures, result={**figures.result, "fit": {**verdict._asdict(), "gpu_classes": gpu_classes}})


def _about_moves(vcenter: VCenter, wanted: Sequence[tuple[str, Demand, int]], rows: Sequence[Row]) -> str:
    """The shortage stands even if this cannot be read."""
    in_reach = {row["cluster_moid"] for row in rows}
    try:
        entities = [entity for entity in vcenter.inventory.clusters(Scope()) if entity.moid in in_reach]
        loads = read_loads(vcenter.soap, vcenter.inventory.hosts_of(entity.moid for entity in entities))
        by_cluster = {entity: [load for load in loads if load.host.ref.cluster == entity] for entity in entities}
        return about_moves(
            Need(
                name,
                count,
                [(entity.name, read_cluster(vcenter, entity, demand, own)) for entity, own in by_cluster.items()],
            )
            for name, demand, count in wanted
        )
    except GpuopsError as error:
        return f"It cannot be told whether moving VMs would make room: {error.message}"


def _hosts_of(vcenter: VCenter, params: Row, namespace: str, changes: Sequence[Row]) -> Mapping[str, Any] | None:
    """The scope in which the nodes can start: that of the namespace's Supervisor, or else the task's cluster."""
    with suppress(GpuopsError):
        supervisors = read_supervisors(vcenter, parse_scope(params))
        home = read_namespace_homes(vcenter.rest).get(namespace) if supervisors else None
        for supervisor in (item for item in supervisors if home in item.clusters):
            if not supervisor.zones:
                return {"cluster": supervisor.moid}
            hosts = vcenter.inventory.hosts_of(slots.clusters_in_reach(supervisor.zones, changes))
            return {"cluster": None, "esxi_hostname": [host.name for host in hosts]}
    return None if params["cluster"] is None else {"cluster": params["cluster"]}
