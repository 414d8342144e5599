"""Reads what vCenter knows about whether new nodes fit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._capacity.io.capacity import read_loads
from ..._capacity.io.dpp import FIRST_VERSION
from ..._core.errors import GpuopsError, NotFound
from ..._core.io.runner import Task
from ..._core.io.unexpected import as_our_error
from ..._core.plan import Plan
from ..._core.text import dns_label
from ..._supervisor.io.namespace_contents import read_namespace_vms
from ..._supervisor.io.supervisor import read_namespace_homes, read_supervisors
from ..._supervisor.io.vm_class import read_classes
from ..._supervisor.supervisor import Supervisor
from ..._supervisor.vm_class import VmClass
from ..._supervisor.zones import Zones, parse_zones, reserved_classes
from ..._vcenter.inventory import Scope, parse_scope
from ..._vcenter.io.session import open_vcenter
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.io.vm import read_vms
from ..._vms.io.make_room import read_cluster
from ..._vms.room_demand import Demand
from .. import slots
from ..moves_hint import Need, about_moves
from ..quota import Quota
from ..slots import Row

FigureReader = Callable[[VCenter, Row], Plan]
ZoneReader = Callable[[VCenter, Supervisor, str], Zones]
NO_FIGURES = Plan({"capacity": [], "gpus": None})


def plan_fit(task: Task, read_figures: FigureReader, read_zones: ZoneReader) -> Plan:
    """`read_figures` takes options of dpp_capacity. A failed read is no error: the user may not see the hosts."""
    request = task.params["new_nodes"]
    namespace = dns_label(request["namespace"], "new_nodes.namespace")
    changes = slots.checked_changes(request["node_changes"])
    classes = slots.planned_classes(request["planned_vm_classes"] or ())
    own: Row = next((row for row in request["planned_namespaces"] or () if row.get("name") == namespace), {})
    quota, figures = Quota(namespace, planned=parse_zones(own.get("zones"), False) or {}), NO_FIGURES
    try:
        vcenter = open_vcenter(task)
        stored = read_classes(vcenter.rest)
        classes = {**{item.name: item.row() for item in stored}, **classes}
        needs_devices = any(slots.has_devices(name, classes) for name in +slots.nodes_added(changes))
        supervisor = _supervisor_of(vcenter, task.params, namespace) if needs_devices else None
        if supervisor and vcenter.soap.version >= FIRST_VERSION:
            quota = _read_quota(vcenter, supervisor, quota, stored, read_zones)
        unreserved = [*changes, *quota.drawn(changes)]
        selectors = slots.selectors(unreserved, classes)
        scope = _scope(vcenter, task.params, supervisor, changes, quota.closed_zones()) if selectors else None
        try:
            figures = read_figures(vcenter, {**task.params, **scope, **selectors}) if scope else figures
            verdict = quota.refusal(changes, classes) or _judge(vcenter, unreserved, classes, figures.result, quota)
        except NotFound as no_such_gpu:
            verdict = slots.shortage([no_such_gpu.message], changes, classes)
    except Exception as error:
        verdict = slots.unknown([as_our_error(error).message])
    used = {change["vm_class"] for change in changes}
    gpu_classes = sorted(name for name in classes if name in used and slots.has_gpu(classes[name]))
    return replace(figures, result={**figures.result, "fit": {**verdict._asdict(), "gpu_classes": gpu_classes}})


def _judge(vcenter: VCenter, changes: Sequence[Row], classes: Row, figures: Row, quota: Quota) -> slots.Verdict:
    verdict = slots.verdict(changes, classes, figures)
    if verdict.fits is not False:
        return verdict
    if quota.doubt and any(row["unused_reservation"] for row in figures["capacity"]):
        return slots.unknown(
            [f"{verdict.reason} Some slots are reserved, and the namespace may be able to use them. {quota.doubt}"]
        )
    hint = _about_moves(vcenter, slots.capacity_needed(changes, classes), figures["capacity"])
    return verdict._replace(reason=f"{verdict.reason} {hint}")


def _read_quota(
    vcenter: VCenter, supervisor: Supervisor, quota: Quota, classes: Sequence[VmClass], read_zones: ZoneReader
) -> Quota:
    try:
        return _with_use(
            vcenter, supervisor, replace(quota, zones=read_zones(vcenter, supervisor, quota.namespace)), classes
        )
    except GpuopsError as error:
        return Quota(quota.namespace, unread=error.message)


def _with_use(vcenter: VCenter, supervisor: Supervisor, quota: Quota, classes: Sequence[VmClass]) -> Quota:
    reserved = reserved_classes(quota.zones) | reserved_classes(quota.planned)
    class_of = {vm: item.name for item in classes if item.name in reserved for vm in item.vms}
    if not class_of or not quota.zones:
        return quota
    clusters = supervisor.zones or dict.fromkeys(quota.zones, supervisor.clusters)
    zone_of = {host.moid: zone for zone, moids in clusters.items() for host in vcenter.inventory.hosts_of(moids)}
    vms = read_vms(vcenter.soap, class_of.keys() & read_namespace_vms(vcenter.soap, quota.namespace).keys())
    return replace(quota, in_use=Counter((zone_of.get(vm.host or "", ""), class_of[vm.moid]) for vm in vms))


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
        return f"It is not known whether moving VMs would free enough capacity: {error.message}"


def _supervisor_of(vcenter: VCenter, params: Row, namespace: str) -> Supervisor | None:
    with suppress(GpuopsError):
        supervisors = read_supervisors(vcenter, parse_scope(params))
        home = read_namespace_homes(vcenter.rest).get(namespace) if supervisors else None
        return next((item for item in supervisors if home in item.clusters), None)
    return None


def _scope(
    vcenter: VCenter, params: Row, supervisor: Supervisor | None, changes: Sequence[Row], closed: Collection[str]
) -> Mapping[str, Any] | None:
    """Where the nodes can start on free slots: in the zones that are not `closed`, or else in the task's cluster."""
    if supervisor is None:
        return None if params["cluster"] is None else {"cluster": params["cluster"]}
    if not supervisor.zones:
        return {"cluster": supervisor.moid}
    in_reach = slots.clusters_in_reach(supervisor.zones, changes)
    shut = {moid for zone in closed for moid in supervisor.zones.get(zone, ())}
    hosts = vcenter.inventory.hosts_of([moid for moid in in_reach if moid not in shut] or in_reach)
    return {"cluster": None, "esxi_hostname": [host.name for host in hosts]}
