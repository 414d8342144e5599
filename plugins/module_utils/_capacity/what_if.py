"""Hosts as they would be after a VM started or stopped, for plans that have to look several moves ahead."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._vcenter.device import DirectPathDevice
from .._vcenter.vm import Vm
from .card import room_on
from .estimate import is_of_family, vgpu_room
from .load import HostLoad, load_hosts


def after_stop(loads: Sequence[HostLoad], vm: Vm) -> list[HostLoad]:
    return [_without(load, vm) if any(other.moid == vm.moid for other in load.vms) else load for load in loads]


def after_start(
    loads: Sequence[HostLoad], vm: Vm, directpath: Sequence[DirectPathDevice] = (), hosts: Sequence[str] | None = None
) -> list[HostLoad] | None:
    """None if it certainly finds no room on the hosts with the MOIDs `hosts`, or else on any.

    It tries the VM's own host first, and follows that host's assignment policy. DRS may choose otherwise.
    """
    allowed = [load for load in loads if load.available and (hosts is None or load.host.moid in hosts)]
    for load in sorted(allowed, key=lambda load: load.host.moid != vm.host):
        if started := _with(load, vm, directpath):
            return [started if other is load else other for other in loads]
    return None


def _without(load: HostLoad, vm: Vm) -> HostLoad:
    devices = tuple(
        replace(device, graphics_vms=tuple(moid for moid in device.graphics_vms if moid != vm.moid))
        for device in load.host.devices
    )
    return load_hosts([replace(load.host, devices=devices)], (item for item in load.vms if item.moid != vm.moid))[0]


def _with(load: HostLoad, vm: Vm, directpath: Sequence[DirectPathDevice]) -> HostLoad | None:
    gpus, addresses = _choose_gpus(load, vm), _choose_devices(load, directpath)
    if gpus is None or addresses is None:
        return None
    devices = tuple(
        replace(device, graphics_vms=(*device.graphics_vms, vm.moid)) if device.address in gpus else device
        for device in load.host.devices
    )
    started = replace(vm, host=load.host.moid, running=True, pci_addresses=tuple(addresses))
    return load_hosts([replace(load.host, devices=devices)], [*load.vms, started])[0]


def _choose_gpus(load: HostLoad, vm: Vm) -> set[str] | None:
    cards = {gpu.device.address: gpu.card for gpu in load.gpus}
    consolidates = load.host.graphics is not None and load.host.graphics.assignment_policy == "consolidation"
    chosen = set()
    for profile in vm.vgpus:
        if not vgpu_room(load, profile, list(cards.values())).high:
            return None
        vgpu = load.type_of(profile)
        fitting = [key for key, card in cards.items() if vgpu and is_of_family(card, vgpu) and room_on(card, vgpu).high]
        if vgpu and fitting:
            address = (max if consolidates else min)(fitting, key=lambda key: len(cards[key].residents))
            cards[address] = cards[address].with_one_more(vgpu)
            chosen.add(address)
    return chosen


def _choose_devices(load: HostLoad, directpath: Sequence[DirectPathDevice]) -> list[str] | None:
    used = set(load.taken_addresses)
    free = [device for device in load.host.devices if device.active.enabled and device.address not in used]
    chosen = []
    for wanted in sorted(directpath, key=lambda item: item.label is None):
        device = next((item for item in free if item.id == wanted.device and wanted.label in (None, item.label)), None)
        if device is None:
            return None
        free.remove(device)
        chosen.append(device.address)
    return chosen
