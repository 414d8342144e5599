"""Sharing a GPU among pods: MIG divides it, and time-slicing takes turns on it."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._core.documents import Json, dig, merged
from .._core.errors import InvalidInput, NotAllowed, PreconditionFailed, TaskFailed
from .._core.text import listing, optional_number, quoted_text, selector
from .._kube.gpu_node import GPU_RESOURCE, GpuNode, select_nodes
from .credentials import content_name
from .driver_proxy import with_variables

LAYOUT_LABEL, STATE_LABEL = "nvidia.com/mig.config", "nvidia.com/mig.config.state"
CAPABLE_LABEL = "nvidia.com/mig.capable"
UNDIVIDED = "all-disabled"
LABEL_VALUE = re.compile(r"[a-zA-Z0-9]([-\w.]{0,61}[a-zA-Z0-9])?")
BUILT_IN_LAYOUT = re.compile(r"(?:all-)?([0-9]g\.[0-9]+gb[.\w]*|balanced|disabled)", re.IGNORECASE)
SLICING_PREFIX, SLICING_KEY = "time-slicing", "any"


@dataclass(frozen=True)
class Mig:
    strategy: str | None = None
    layout: str | None = None
    nodes: tuple[str, ...] | None = None
    allow_reboot: bool | None = None


@dataclass(frozen=True)
class TimeSlicing:
    replicas: int | None = None
    resources: tuple[str, ...] | None = None
    rename: bool | None = None


def parse_mig(given: Mapping[str, Any] | None) -> Mig:
    given = given or {}
    layout = None if given.get("layout") is None else quoted_text(given["layout"], "mig.layout")
    if layout and (built_in := BUILT_IN_LAYOUT.fullmatch(layout)):
        layout = f"all-{built_in[1].lower()}"
    if layout and not LABEL_VALUE.fullmatch(layout):
        raise InvalidInput(f"mig.layout: '{layout}' is not the name of a layout, such as all-1g.10gb or all-balanced.")
    nodes = selector(given.get("nodes"), "mig.nodes")
    if nodes and not layout:
        raise InvalidInput("mig.nodes needs mig.layout, because it selects the nodes that get that layout.")
    return Mig(given.get("strategy"), layout, nodes, given.get("allow_reboot"))


def parse_time_slicing(given: Mapping[str, Any] | None) -> TimeSlicing:
    given = given or {}
    names = selector(given.get("resources"), "time_slicing.resources")
    resources = names and tuple(f"nvidia.com/{name.lower().removeprefix('nvidia.com/')}" for name in names)
    for name in resources or ():
        if not GPU_RESOURCE.fullmatch(name) or name.endswith(".shared"):
            raise InvalidInput(
                f"time_slicing.resources: '{name}' is not a resource name such as nvidia.com/gpu or "
                "nvidia.com/mig-1g.10gb."
            )
    replicas = optional_number(given.get("replicas"), "time_slicing.replicas", 1)
    return TimeSlicing(replicas, resources, given.get("rename"))


def with_mig(values: Json, mig: Mig) -> Json:
    if mig.strategy:
        values = merged(values, {"mig": {"strategy": mig.strategy}})
    old = dig(values, "migManager", "env")
    if mig.allow_reboot or (mig.allow_reboot is False and old):
        env = with_variables(old, {"WITH_REBOOT": "true" if mig.allow_reboot else ""})
        values = merged(values, {"migManager": {"env": env or None}})
    return values


def check_mig(mig: Mig, mode: str, effective_values: Mapping[str, Any]) -> None:
    if mig.layout in (None, UNDIVIDED):
        return
    if mode == "vgpu":
        raise InvalidInput(
            "A vGPU cannot be divided with MIG from inside the VM. Remove mig.layout, and use a MIG-backed vGPU "
            "profile in the VM class."
        )
    strategy = dig(effective_values, "mig", "strategy")
    if strategy == "none" or (strategy == "single" and mig.layout == "all-balanced"):
        raise InvalidInput(
            f"With mig.strategy {strategy}, nodes would not offer the slices of {mig.layout}. Set mig.strategy: mixed."
        )
    if dig(effective_values, "migManager", "enabled") is False:
        raise InvalidInput("mig.layout needs the MIG manager, which values.migManager.enabled switches off.")


def installed_time_slicing(values: Mapping[str, Any]) -> Json | None:
    """The option time_slicing that gave these values, if it did."""
    config = dig(values, "devicePlugin", "config") or {}
    text = str(dig(config, "data", SLICING_KEY))
    if config.get("name") != content_name(SLICING_PREFIX, text):
        return None
    slicing = json.loads(text)["sharing"]["timeSlicing"]
    return {
        "replicas": slicing["resources"][0]["replicas"],
        "resources": [item["name"] for item in slicing["resources"]],
        "rename": slicing["renameByDefault"],
    }


def with_time_slicing(values: Json, wanted: TimeSlicing) -> Json:
    if wanted == TimeSlicing():
        return values
    config, old = dig(values, "devicePlugin", "config") or {}, installed_time_slicing(values) or {}
    if config.get("name") and not old:
        raise PreconditionFailed(
            f"The device plugin already has a configuration of its own, {config['name']}, which time_slicing would "
            "replace. Add time-slicing to that configuration, or first remove it with values: "
            f"{{devicePlugin: {{config: null}}}}."
        )
    replicas = wanted.replicas or old.get("replicas")
    if replicas is None:
        raise InvalidInput("time_slicing needs replicas: how many pods share one GPU.")
    if replicas == 1:
        return merged(values, {"devicePlugin": {"config": None}}) if old else values
    names = wanted.resources or old.get("resources") or ["nvidia.com/gpu"]
    slicing = {
        "renameByDefault": old.get("rename", False) if wanted.rename is None else wanted.rename,
        "resources": [{"name": name, "replicas": replicas} for name in sorted(set(names))],
    }
    text = json.dumps({"version": "v1", "sharing": {"timeSlicing": slicing}})
    name = content_name(SLICING_PREFIX, text)
    config = {"create": True, "name": name, "default": SLICING_KEY, "data": {SLICING_KEY: text}}
    return merged(values, {"devicePlugin": {"config": config}})


def layout_of(node: GpuNode) -> str:
    return node.labels.get(LAYOUT_LABEL, UNDIVIDED)


def unexamined(nodes: Sequence[GpuNode]) -> list[str]:
    """Only once its driver runs does a node say whether it can be divided."""
    return [node.name for node in nodes if node.in_service and CAPABLE_LABEL not in node.labels]


def mig_nodes(nodes: Sequence[GpuNode], mig: Mig) -> list[GpuNode]:
    chosen = select_nodes(nodes, mig.nodes)
    capable = [node for node in chosen if node.labels.get(CAPABLE_LABEL) == "true" and not node.excluded_by]
    unable = [f"{node.name} ({node.product})" for node in chosen if node not in capable]
    if unable and mig.layout != UNDIVIDED and (mig.nodes or not capable):
        raise PreconditionFailed(
            f"mig.layout needs GPUs that support MIG, and the GPUs of these nodes do not: {listing(unable)}."
        )
    return capable


def to_divide(nodes: Sequence[GpuNode], mig: Mig, allow_driver_restart: bool) -> list[GpuNode]:
    """An idle, undivided GPU needs no allow_driver_restart, so that a new node gets the layout of the others."""
    due = [node for node in mig_nodes(nodes, mig) if layout_of(node) != mig.layout]
    in_service = [node.name for node in due if node.used or _is_divided(node)]
    if in_service and not allow_driver_restart:
        raise NotAllowed(
            ["allow_driver_restart"],
            f"Changing the MIG layout of {listing(in_service)} resets their GPUs and stops the pods that use them. "
            "Set allow_driver_restart: true to allow it.",
        )
    return due


def forecast_layout(
    nodes: Sequence[GpuNode], mig: Mig, allow_driver_restart: bool, is_installed: bool
) -> list[GpuNode] | None:
    """The nodes to divide, or None while some have yet to say whether they can be."""
    if is_installed and not unexamined(nodes):
        return to_divide(nodes, mig, allow_driver_restart)
    named = {name.lower() for name in mig.nodes or ()}
    known = [node for node in nodes if node.labels.get(CAPABLE_LABEL) == "true" and (not named or node.name in named)]
    due = to_divide(known, replace(mig, nodes=None), allow_driver_restart)
    return due if mig.layout == UNDIVIDED else None


def any_divided(nodes: Sequence[GpuNode]) -> bool:
    return any(map(_is_divided, nodes))


def divided_and_in_use(nodes: Sequence[GpuNode]) -> list[str]:
    return [node.name for node in nodes if node.used and _is_divided(node)]


def layout_line(mig: Mig, nodes: Sequence[GpuNode] | None) -> str:
    where = "the nodes that support MIG" if nodes is None else listing(node.name for node in nodes)
    return f"MIG layout {mig.layout}: apply to {where}"


def layout_pending(nodes: Sequence[GpuNode], mig: Mig) -> str | None:
    states = {node.name: node.labels.get(STATE_LABEL, "pending") for node in mig_nodes(nodes, mig) if node.schedulable}
    failed = [name for name, state in states.items() if state == "failed"]
    if failed:
        raise TaskFailed(
            f"The MIG layout {mig.layout} failed on {listing(failed)}. Either the GPU does not support this layout, "
            "or the node needs a reboot, which you can allow with mig.allow_reboot. The log of the node's "
            "nvidia-mig-manager pod shows the cause."
        )
    return listing(f"{name} is {state}" for name, state in states.items() if state != "success") or None


def _is_divided(node: GpuNode) -> bool:
    return layout_of(node) != UNDIVIDED and node.labels.get(STATE_LABEL) != "failed"
