"""Whether the hosts have room for the nodes that a shift adds. gpu_slots.py has the rules."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._core.text import listing
from . import gpu_slots
from .common import Options, outcome

VARIABLE = "gpu_shift_check_slots"


def places(scalings: Mapping[str, Any], asked: object) -> list[Options]:
    """The pools that gain nodes, together where they are sure to share their hosts."""
    found: dict[str, Options] = {}
    for pool in scalings["growing"] if gpu_slots.mode(asked, VARIABLE) != "skip" else ():
        change, options = pool["node_change"], pool["options"]
        if change["nodes"] > change["nodes_before"]:
            calls = {"namespace": options["namespace"], "cluster": options}
            start = {**calls, "vcenter": gpu_slots.vcenter_options(calls), "changes": [], "clusters": []}
            place = found.setdefault(gpu_slots.place(calls), start)
            place["changes"].append(change)
            place["clusters"].append(options["name"])
    return [{**place, "label": listing(dict.fromkeys(place["clusters"]))} for place in found.values()]


def would_free_nothing(registered: Sequence[Any]) -> bool:
    """Only then are the slots that a dry run sees those that the nodes would find."""
    scaled_in, vm_pools = registered
    return not (outcome([scaled_in])["changes"] or outcome([vm_pools], stopped="vms_stopped")["stopped"])


def capacity_call(place: Mapping[str, Any], classes_read: Mapping[str, Any], supervisors: Mapping[str, Any]) -> Options:
    return gpu_slots.capacity_call(place, supervisors, place["changes"], gpu_slots.vm_classes(classes_read))


def verdict(
    place: Mapping[str, Any],
    classes_read: Mapping[str, Any],
    answer: Mapping[str, Any],
    scalings: Mapping[str, Any],
    asked: str,
) -> Options:
    """A pool that scales in without being waited for may still free its slots, so then a shortage only warns."""
    frees_later = any(pool["options"].get("wait") is False for pool in scalings["shrinking"])
    classes = gpu_slots.vm_classes(classes_read)
    return gpu_slots.verdict(
        place["changes"], classes, answer, place["label"], "warn" if frees_later else asked, VARIABLE
    )
