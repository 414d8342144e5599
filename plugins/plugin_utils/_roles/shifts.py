"""The module calls of the role gpu_shift."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._core.errors import InvalidInput, NotFound
from ...module_utils._core.text import (
    boolean,
    counted,
    dns_label,
    folded,
    known_keys,
    listing,
    near_names,
    one_name,
    optional_number,
    whole_number,
)
from ...module_utils._vcenter.inventory import parse_scope
from ...module_utils._vms.pool import parse_request
from . import site
from .clusters import slot_check_mode, slot_check_target
from .common import Options, given, mapping, mappings, scope_of

VARIABLE = "gpu_shift_shifts"
VM_POOL_KEYS = (
    *("datacenter", "cluster", "esxi_hostname", "vms", "folder", "state", "keep_free", "keep_free_profile"),
    *("min_running", "max_running", "allow_start", "stop_method", "force_stop", "timeout"),
)
NODE_POOL_KEYS = ("namespace", "workload_cluster", "name", "replicas", "supervisor", "wait", "timeout")


def chosen(inputs: Mapping[str, Any]) -> Options:
    """The calls of one shift. All shifts are checked, so that a typo in the night shift shows during the day."""
    shifts = {
        one_name(name, f"A name in {VARIABLE}"): _shift(shift, scope_of(inputs), f"{VARIABLE}.{name}")
        for name, shift in mapping(inputs["shifts"], VARIABLE).items()
    }
    if not shifts:
        raise InvalidInput(f"{VARIABLE} declares no shift.")
    if inputs["name"] in (None, ""):
        raise InvalidInput(f"Say which shift begins, with -e gpu_shift_name=NAME. Declared shifts: {listing(shifts)}.")
    wanted = one_name(inputs["name"], "gpu_shift_name")
    matches = [wanted] if wanted in shifts else [name for name in shifts if folded(name) == folded(wanted)]
    if len(matches) != 1:
        raise NotFound(f"{VARIABLE} declares no shift '{wanted}'.{near_names(wanted, shifts)}")
    return {"name": matches[0], **shifts[matches[0]]}


def _shift(value: object, scope: Options, where: str) -> Options:
    shift = known_keys(mapping(value, where), ("vm_pools", "node_pools"), where)
    vm_pools = [
        _vm_pool({**scope, **given(item)}, f"{where}.vm_pools[{index}]")
        for index, item in enumerate(mappings(shift.get("vm_pools"), f"{where}.vm_pools"))
    ]
    node_pools = [
        _node_pool(item, scope, f"{where}.node_pools[{index}]")
        for index, item in enumerate(mappings(shift.get("node_pools"), f"{where}.node_pools"))
    ]
    for pools in (vm_pools, node_pools):
        keys = [pool["identity"] for pool in pools]
        if twice := [pool["label"] for pool in pools if keys.count(pool["identity"]) > 1]:
            raise InvalidInput(f"{where} declares the pool {twice[0]} twice.")
    # Pools with fixed limits stop their VMs first, so that pools with keep_free have fewer to stop.
    freeing = sorted(vm_pools, key=lambda pool: pool["keeps_headroom"])
    return {
        "vm_pools": vm_pools,
        "vm_pool_stops": [{**pool, "options": {**pool["options"], "allow_start": False}} for pool in freeing],
        "node_pools": node_pools,
    }


def _vm_pool(options: Options, where: str) -> Options:
    known_keys(options, VM_POOL_KEYS, where)
    try:
        request, scope = parse_request(options), parse_scope(options)
    except InvalidInput as error:
        raise InvalidInput(f"{where}: {error.message}") from None
    return {
        "label": listing(request.vms) if request.vms else f"in folder {request.folder}",
        "identity": repr((scope, sorted(request.vms or ()), request.folder)),
        "keeps_headroom": request.keep_free is not None,
        "options": options,
    }


def _node_pool(item: Options, scope: Options, where: str) -> Options:
    known_keys(item, NODE_POOL_KEYS, where)
    if missing := [key for key in NODE_POOL_KEYS[:4] if item.get(key) is None]:
        raise InvalidInput(f"{where} lacks {listing(missing)}.")
    namespace, cluster, name = (dns_label(item[key], f"{where}.{key}") for key in NODE_POOL_KEYS[:3])
    supervisor = {**scope, **given(mapping(item.get("supervisor"), f"{where}.supervisor"))}
    place = {"namespace": namespace, "supervisor": supervisor}
    waiting = {
        "wait": None if item.get("wait") is None else boolean(item["wait"], f"{where}.wait"),
        "timeout": optional_number(item.get("timeout"), f"{where}.timeout", 1),
    }
    pool = {"name": name, "replicas": whole_number(item["replicas"], f"{where}.replicas")}
    return {
        "label": f"{namespace}/{cluster}/{name}",
        "identity": repr((supervisor.get("hostname"), namespace, cluster, name)),
        "lookup": place,
        "options": {**place, **given(waiting), "name": cluster, "node_pools": [pool], "allow_scale_in": True},
    }


def scalings(node_pools: Sequence[Options], looked_up: Mapping[str, Any], check_slots: object = "fail") -> Options:
    """The node pools that shrink and those that grow. One that an interrupted run left half-way is waited for."""
    found: Options = {"shrinking": [], "growing": []}
    for call, answer in zip(node_pools, looked_up["results"]):
        options = call["options"]
        (wanted,) = options["node_pools"]
        cluster = _named(answer["clusters"], options["name"], f"cluster in the namespace '{options['namespace']}'")
        pool = _named(cluster["node_pools"], wanted["name"], f"node pool in the cluster '{cluster['name']}'")
        have, ready, target = pool["replicas"] or 0, pool["ready_replicas"] or 0, wanted["replicas"]
        others_are_ready = all(
            (other["ready_replicas"] or 0) == (other["replicas"] or 0)
            for other in cluster["node_pools"]
            if other is not pool
        )
        if target > have or (target == have and ready < target):
            change = {"pool": pool["name"], "vm_class": pool["vm_class"], "nodes_before": have, "nodes": target}
            found["growing"].append({**call, "node_change": change})
        elif target < have or ready > target or (others_are_ready and not cluster["ready"]):
            found["shrinking"].append(call)
    return {**found, "slot_checks": _slot_checks(found, slot_check_mode(check_slots, "gpu_shift_check_slots"))}


def _slot_checks(pools: Options, mode: str) -> list[Options]:
    """One for each group of growing pools that are sure to share their hosts."""
    # A pool that scales in without being waited for may still free its slots.
    on_shortage = "warn" if any(pool["options"].get("wait") is False for pool in pools["shrinking"]) else mode
    checks: dict[str, Options] = {}
    for pool in pools["growing"] if mode != "skip" else ():
        change, options = pool["node_change"], pool["options"]
        if change["nodes"] > change["nodes_before"]:
            target = slot_check_target(options["supervisor"], options["namespace"])
            check = checks.setdefault(target["place"], {**target, "node_changes": [], "clusters": {}})
            check["node_changes"].append(change)
            check["clusters"][options["name"]] = None
    return [{**check, "label": listing(check["clusters"]), "on_shortage": on_shortage} for check in checks.values()]


def _named(items: Sequence[Options], name: str, kind: str) -> Options:
    for item in items:
        if item["name"] == name:
            return item
    hint = near_names(name, (item["name"] for item in items))
    raise NotFound(f"There is no {kind} named '{name}', and a shift only scales existing node pools.{hint}")


def summary(shift: Mapping[str, Any], check_mode: bool) -> Options:
    whole = site.summary({"shift": shift}, check_mode)
    if not shift:
        return whole
    running = f"{counted(len(shift['vms_running']), 'pool VM')} {'would run' if check_mode else 'running'}"
    headroom = [
        f"{row['vgpu_profile'] or row['directpath_device']['device']}: {row['remaining_at_least']} free, "
        f"with keep_free {row['keep_free']}."
        for row in shift["capacity"]
        if row["keep_free"] is not None
    ]
    return {
        **whole,
        "lines": [*whole["lines"], f"Shift {shift['name']}: {running}.", *dict.fromkeys(headroom)],
        "shift": shift,
    }
