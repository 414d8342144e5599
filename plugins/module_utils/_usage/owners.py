"""The GPU memory that each VM holds or would claim, and its sums by group."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .._capacity.estimate import sum_if_known
from .._capacity.load import HostLoad
from .._core.text import natural_key
from .._gpu.models import models_of
from .._vcenter.vm import Vm
from .activity import IDLE, UNKNOWN
from .groups import Group

Row = dict[str, Any]
PLACE = ("cluster", "cluster_moid", "host", "host_moid")


class Share(NamedTuple):
    """One VM's part of one GPU. Without `vm`, the GPU is used by a VM that cannot be read."""

    gpu: Row
    vm: Row | None
    memory_gb: int | None


def shares(gpus: Iterable[Row], loads: Mapping[str, HostLoad]) -> Iterator[Share]:
    """Shares come from the GPUs' own rows, so that they add up to the GPUs' `used_gb` wherever that is known."""
    for gpu in gpus:
        if gpu["mode"] == "passthrough":
            holders = gpu["vms"] or [None] * (gpu["used_gb"] != 0)
            yield from (Share(gpu, vm, 0 if index else gpu["used_gb"]) for index, vm in enumerate(holders))
            continue
        for vm in gpu["vms"]:
            sizes = [_vgpu_gb(profile, loads[gpu["host_moid"]]) for profile in vm["vgpu_profiles"]]
            yield Share(gpu, vm, sum_if_known(sizes) if sizes else None)
        if gpu["used_gb"] is None:
            yield Share(gpu, None, None)


def powered_off_rows(
    vms: Iterable[Vm], loads: Mapping[str, HostLoad], gpus: Sequence[Row], groups: Mapping[str, Group]
) -> list[Row]:
    """Those of `vms` that would claim a GPU when they start."""
    by_id = {gpu["id"]: gpu["memory_gb"] for gpu in gpus}
    by_place = {(gpu["host_moid"], gpu["address"]): gpu["memory_gb"] for gpu in gpus}
    rows = []
    for vm in vms:
        load = loads.get(vm.host or "")
        if vm.running or vm.template or load is None:
            continue
        dynamic = [item.device for item in vm.directpath if item.device in by_id or models_of(item.device)]
        sizes = [
            *(_vgpu_gb(profile, load) for profile in vm.vgpus),
            *(by_id.get(device) or _model_gb(device) for device in dynamic),
            *(by_place[vm.host, address] for address in vm.pci_addresses if (vm.host, address) in by_place),
        ]
        if sizes:
            rows.append(
                {
                    **vm.identity(),
                    **_named(groups.get(vm.moid, Group())),
                    "cluster": load.host.ref.cluster_name,
                    "host": load.host.name,
                    "power_state": "suspended" if vm.suspended else "powered_off",
                    "vgpu_profiles": list(vm.vgpus),
                    "memory_gb": sum_if_known(sizes),
                }
            )
    return rows


def idle_rows(held: Iterable[Share], groups: Mapping[str, Group]) -> list[Row]:
    """Every VM on an idle GPU is idle there. A busy GPU says nothing about any single VM."""
    held = list(held)
    elsewhere = {share.vm["moid"] for share in held if share.vm and share.gpu["state"] != IDLE}
    return [
        {
            **vm,
            **_named(groups.get(vm["moid"], Group())),
            **{key: gpu[key] for key in (*PLACE, "address", "idle_hours")},
            "memory_gb": memory_gb,
            "holds_other_gpus": vm["moid"] in elsewhere,
        }
        for gpu, vm, memory_gb in held
        if vm and gpu["state"] == IDLE
    ]


def usage_rows(held: Iterable[Share], powered_off: Iterable[Row], groups: Mapping[str, Group]) -> list[Row]:
    """The largest holder first."""
    running: dict[Group, list[Share]] = {}
    stopped: dict[Group, list[Row]] = {}
    for share in held:
        running.setdefault(groups.get(share.vm["moid"], Group()) if share.vm else Group(), []).append(share)
    for vm in powered_off:
        stopped.setdefault(Group(vm["group"], vm["kind"]), []).append(vm)
    rows = [_usage(group, running.get(group, []), stopped.get(group, [])) for group in {**running, **stopped}]
    return sorted(rows, key=lambda row: (-row["allocated_gb"], -row["powered_off_gb"], natural_key(row["group"] or "")))


def _usage(group: Group, held: Sequence[Share], powered_off: Sequence[Row]) -> Row:
    idle_gb = sum(share.memory_gb or 0 for share in held if share.gpu["state"] == IDLE)
    return {
        **_named(group),
        "vms": len({share.vm["moid"] for share in held if share.vm}),
        "allocated_gb": sum(share.memory_gb or 0 for share in held),
        "powered_off_vms": len(powered_off),
        "powered_off_gb": sum(vm["memory_gb"] or 0 for vm in powered_off),
        "partial": None in (*(share.memory_gb for share in held), *(vm["memory_gb"] for vm in powered_off)),
        "idle_gb": None if not idle_gb and any(share.gpu["state"] == UNKNOWN for share in held) else idle_gb,
    }


def _named(group: Group) -> Row:
    return {"group": group.name, "kind": group.kind}


def _vgpu_gb(profile: str, load: HostLoad) -> int | None:
    vgpu = load.type_of(profile)
    return vgpu.size_gb if vgpu else None


def _model_gb(device_id: str) -> int | None:
    sizes = {model.memory_gb for model in models_of(device_id)}
    return sizes.pop() if len(sizes) == 1 else None
