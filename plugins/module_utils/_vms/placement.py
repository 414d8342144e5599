"""Where a VM may come up when it is started: on which hosts, and on which of their GPUs."""

from __future__ import annotations

from collections.abc import Iterable

from .._capacity.card import room_on
from .._capacity.estimate import is_of_family
from .._capacity.load import Gpu, HostLoad
from .._hosts.vgpu_migration import Migration
from .._vcenter.vm import Vm


def is_placed_by_drs(vm: Vm, drs: Migration | None) -> bool:
    """A device that is bound to one PCI address ties the VM to its host."""
    automatic = drs is not None and drs.automation_of(vm.moid) in ("fully_automated", "partially_automated")
    return automatic and len(vm.pci_addresses) == len(vm.directpath)


def start_hosts(vm: Vm, loads: Iterable[HostLoad], placed_by_drs: bool) -> list[HostLoad]:
    """The available hosts on which the VM may come up, its own first."""
    everywhere = list(loads)
    home = [load for load in everywhere if load.host.moid == vm.host]
    cluster = home[0].host.ref.cluster if home and placed_by_drs else None
    others = [load for load in everywhere if cluster and load.host.ref.cluster == cluster and load is not home[0]]
    return [load for load in (*home, *others) if load.available]


def likely_gpus(load: HostLoad, profile: str) -> tuple[Gpu, ...]:
    """The GPUs among which the host picks for one vGPU. One that consolidates opens no idle GPU without need."""
    vgpu = load.type_of(profile)
    if vgpu is None or load.host.graphics is None or load.host.graphics.assignment_policy != "consolidation":
        return load.gpus
    used = [gpu for gpu in load.gpus if gpu.card.residents and is_of_family(gpu.card, vgpu)]
    return tuple(used) if any(room_on(gpu.card, vgpu).low for gpu in used) else load.gpus
