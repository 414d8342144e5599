"""The journal inside Kubernetes: an annotation on each object that a drain changes, written in the same patch.

Its key names the host that the change was made for. Each function gives the merge patch, or None for no change.
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass

from .._core.documents import Json, dig, holds, name_of
from .._core.errors import Unsupported
from .._kube.gpu_node import DRAIN_PREFIX, gpu_nodes, is_drained


@dataclass(frozen=True)
class Before:
    """A node as it was found. `vm` is its VM's MOID."""

    vm: str
    schedulable: bool
    ready: bool
    gpus: int
    boot_id: str | None


def key_for(host_moid: str, vcenter_uuid: str) -> str:
    return f"{DRAIN_PREFIX}{host_moid}.{vcenter_uuid[:8]}"


def tag_for(cluster: str) -> str:
    """Stands for a cluster in a host's journal entry, which is too short for names."""
    return hashlib.sha256(cluster.lower().encode()).hexdigest()[:4]


def mark_of(document: Json, key: str) -> str | None:
    mark: str | None = dig(document, "metadata", "annotations", key)
    return mark


def before_of(node: Json, key: str) -> Before | None:
    mark = mark_of(node, key)
    try:
        return None if mark is None else Before(**json.loads(mark))
    except (ValueError, TypeError):
        raise Unsupported(
            f"The annotation {key} of node {name_of(node)} was not written by this release of gpuops.vsphere. "
            "Uncordon the node if it is healthy, and remove the annotation."
        ) from None


def cordon(node: Json, key: str, vm: str) -> Json | None:
    schedulable = not dig(node, "spec", "unschedulable")
    earlier = before_of(node, key)
    if earlier and not schedulable:
        return None
    before = earlier or Before(vm, schedulable, holds(node, "Ready"), _gpus(node), _boot_id(node))
    return _marked(key, json.dumps({**asdict(before), "schedulable": schedulable}), unschedulable=True)


def uncordon(node: Json, key: str) -> Json | None:
    """A node that someone else had cordoned stays so."""
    before = before_of(node, key)
    if before is None:
        return None
    return _marked(key, None, unschedulable=None) if before.schedulable else _marked(key, None)


def why_not_back(node: Json, before: Before, was_off: bool) -> str | None:
    """A node only has to be as healthy as before. Its boot id is checked, since Ready lingers over a short stop."""
    if not before.ready:
        return None
    if not holds(node, "Ready"):
        return f"{name_of(node)} is not Ready"
    if was_off and before.boot_id and before.boot_id == _boot_id(node):
        return f"{name_of(node)} has not reported since its restart"
    return f"{name_of(node)} offers {_gpus(node)} of its {before.gpus} GPUs" if _gpus(node) < before.gpus else None


def pause(cluster: Json, key: str) -> Json | None:
    """A Cluster that someone else has paused gets no mark, and so is never resumed by us."""
    if dig(cluster, "spec", "paused") and (mark_of(cluster, key) is not None or not is_drained(cluster)):
        return None
    return _marked(key, "paused", paused=True)


def resume(cluster: Json, key: str) -> Json | None:
    """The last host to come back ends the pause."""
    if mark_of(cluster, key) is None:
        return None
    others = [name for name in cluster["metadata"]["annotations"] if name.startswith(DRAIN_PREFIX) and name != key]
    return _marked(key, None) if others else _marked(key, None, paused=None)


def power_off(machine: Json, key: str) -> Json | None:
    """`machine` is VM Operator's VirtualMachine. Its mark keeps the power-off mode, whose default cuts the power."""
    off, soft = _spelt(machine, "PoweredOff"), _spelt(machine, "Soft")
    if dig(machine, "spec", "powerState") == off:
        return None
    mode = mark_of(machine, key)
    mode = dig(machine, "spec", "powerOffMode") or "" if mode is None else mode
    return _marked(key, mode, powerState=off, powerOffMode=soft)


def power_on(machine: Json, key: str) -> Json | None:
    mode = mark_of(machine, key)
    if mode is None:
        return None
    return _marked(key, None, powerState=_spelt(machine, "PoweredOn"), powerOffMode=mode or None)


def _spelt(machine: Json, word: str) -> str:
    return word[0].lower() + word[1:] if machine["apiVersion"].endswith("/v1alpha1") else word


def _marked(key: str, mark: str | None, **spec: object) -> Json:
    return {"metadata": {"annotations": {key: mark}}, "spec": spec}


def _gpus(node: Json) -> int:
    return sum(found.gpus for found in gpu_nodes([node], ()))


def _boot_id(node: Json) -> str | None:
    return dig(node, "status", "nodeInfo", "bootID") or None
