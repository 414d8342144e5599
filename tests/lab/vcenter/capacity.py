"""How vGPUs and DirectPath devices share a host: what fits, where it goes, and the four capacity figures."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from .catalog import VGPU_CARDS, VGPU_TYPES, Card, VgpuType
from .model import DeviceConfig, GroupOffer, Host, PciDevice, VmDevice


class NoRoom(Exception):
    """The devices of a VM cannot all be supplied. The message says why."""


@dataclass(frozen=True)
class Capacity:
    consumed: int = 0
    remaining: int = 0
    max: int = 0
    unused_reservation: int = 0

    def __add__(self, other: Capacity) -> Capacity:
        return Capacity(
            self.consumed + other.consumed,
            self.remaining + other.remaining,
            self.max + other.max,
            self.unused_reservation + other.unused_reservation,
        )


def offered_types(host: Host, gpu: PciDevice) -> Sequence[VgpuType]:
    if not host.driver or gpu.passthrough_active or gpu.active_graphics_type != "sharedDirect":
        return []
    return _types_of(gpu.card, gpu.mig)


@cache
def _types_of(card: Card, mig: bool) -> Sequence[VgpuType]:
    return tuple(kind for kind in card.vgpu_types if bool(kind.slices) == mig)


def host_types(host: Host) -> list[VgpuType]:
    return list({kind.name: kind for gpu in host.gpus for kind in offered_types(host, gpu)}.values())


def held_devices(host: Host) -> list[VmDevice]:
    return [device for vm in host.running_vms for device in vm.devices]


def host_capacity(host: Host, config: DeviceConfig) -> Capacity:
    """No card of the catalog is a DVX device, so those have none."""
    if config.kind == "group":
        return _group_capacity(host, config.name)
    if config.kind not in ("vgpu", "dynamic"):
        return Capacity()
    wanted = device_for(config)
    held = host.stale_devices if host.stale_polls_left else held_devices(host)
    reserved = _reserved(host, held)
    suppliers = host.gpus if config.kind == "vgpu" else host.devices
    return Capacity(
        consumed=sum(_is_unit_of(host, device, wanted) for device in held),
        remaining=sum(_room(host, device, wanted, held + reserved) for device in suppliers),
        max=sum(_room(host, device, wanted, []) for device in suppliers),
        unused_reservation=sum(_is_unit_of(host, device, wanted) for device in reserved),
    )


def offered_groups(host: Host) -> list[GroupOffer]:
    if host.version.startswith("7."):
        return []
    return [group for group in host.device_groups if _instances(host, group, [])]


def _group_capacity(host: Host, name: str) -> Capacity:
    group = next((it for it in offered_groups(host) if it.name == name), None)
    if group is None:
        return Capacity()
    held = held_devices(host)
    reserved = _reserved(host, held)
    consumed, unused = (
        sum(it.group is not None and it.group.name == name for it in devices) // len(group.members)
        for devices in (held, reserved)
    )
    return Capacity(consumed, _instances(host, group, held + reserved), _instances(host, group, []), unused)


def _instances(host: Host, group: GroupOffer, taken: list[VmDevice]) -> int:
    count, taken = 0, list(taken)
    while placed := _place_group(host, group, group.members, taken):
        count, taken = count + 1, taken + placed
    return count


def _place_group(host: Host, group: GroupOffer, members: Sequence[VmDevice], taken: list[VmDevice]) -> list[VmDevice]:
    """The members on the first partition that is free, in their order. Empty if there is none."""
    for partition in group.partitions:
        gpus, placed = iter(host.gpus[position] for position in partition), list[VmDevice]()
        try:
            for member in members:
                placed.append(_place(host, member, taken + placed, [next(gpus)] if member.vgpu else None))
        except (NoRoom, IndexError, StopIteration):
            continue
        return placed
    return []


def total_capacity(hosts: Iterable[Host], config: DeviceConfig) -> Capacity:
    return sum((host_capacity(host, config) for host in hosts), Capacity())


def device_for(config: DeviceConfig) -> VmDevice:
    if config.kind == "vgpu":
        return VmDevice("vgpu", vgpu=config.name)
    return VmDevice("dynamic", allowed=config.allowed, label=config.label)


def config_of(device: VmDevice) -> DeviceConfig:
    return DeviceConfig(device.kind, device.vgpu or "", device.allowed, device.label)


def assign(host: Host, wanted: Sequence[VmDevice]) -> list[VmDevice]:
    """Copies of `wanted`, each with a host device behind it, or NoRoom. Changes nothing."""
    _require_compatible(host, [device.vgpu for device in wanted if device.vgpu in VGPU_TYPES])
    taken = held_devices(host)
    taken += _reserved(host, taken)
    placed: dict[int, VmDevice] = {}
    for key, name in dict.fromkeys((it.group.key, it.group.name) for it in wanted if it.group):
        members = {index: it for index, it in enumerate(wanted) if it.group and it.group.key == key}
        group = next((it for it in offered_groups(host) if it.name == name), None)
        if not group or not (found := _place_group(host, group, list(members.values()), taken)):
            raise NoRoom(f"no partition is free for {name}" if group else f"it does not offer {name}")
        placed.update(zip(members, found))
        taken += found
    # Fixed and labelled devices go first, so that a device without a label cannot take the only labelled match.
    for index in sorted(
        set(range(len(wanted))) - set(placed), key=lambda i: (wanted[i].kind != "fixed", not wanted[i].label, i)
    ):
        placed[index] = _place(host, wanted[index], taken)
        taken.append(placed[index])
    return [placed[index] for index in range(len(wanted))]


def _require_compatible(host: Host, vgpus: Sequence[str]) -> None:
    if len({(VGPU_CARDS[name], VGPU_TYPES[name].series) for name in vgpus}) > 1:
        raise NoRoom("the vGPUs of one VM differ in board type or series")
    fractions = any(VGPU_TYPES[name].size_gb < VGPU_CARDS[name].memory_gb for name in vgpus)
    if len(vgpus) > 1 and fractions and host.version.startswith("7."):
        raise NoRoom("ESXi 7 gives a VM several vGPUs only if each is a whole GPU")


def _place(host: Host, wanted: VmDevice, taken: list[VmDevice], among: list[PciDevice] | None = None) -> VmDevice:
    candidates = [device for device in among or host.devices if _room(host, device, wanted, taken)]
    if not candidates:
        raise NoRoom(_why_not(host, wanted))
    choose = max if host.assignment_policy == "consolidation" else min
    device = choose(candidates, key=lambda candidate: len(_residents(candidate, taken)))
    offset = None
    if wanted.vgpu and _mixed(device):
        offset = free_placements(VGPU_TYPES[wanted.vgpu], _residents(device, taken))[0]
    return replace(wanted, address=device.address, offset=offset)


def _why_not(host: Host, wanted: VmDevice) -> str:
    supplied = any(_room(host, device, wanted, []) for device in host.devices)
    if wanted.vgpu:
        if supplied:
            return f"no GPU has room for another {wanted.vgpu}"
        return f"no GPU in active Shared Direct mode offers {wanted.vgpu}"
    name = " or ".join(wanted.allowed) + (f" labelled {wanted.label}" if wanted.label else "")
    return f"every {name} is in use" if supplied else f"no {name} is in active passthrough"


def _reserved(host: Host, held: list[VmDevice]) -> list[VmDevice]:
    """Reservations use capacity as running VMs do, as far as any is free."""
    reserved = [device for hold in host.holds for device in hold.devices]
    for name, count in host.reservations.items():
        wanted = VmDevice("vgpu", vgpu=name) if name in VGPU_TYPES else VmDevice("dynamic", allowed=(name,))
        for _unit in range(count):
            try:
                reserved.append(_place(host, wanted, held + reserved))
            except NoRoom:
                break
    return reserved


def _is_unit_of(host: Host, held: VmDevice, wanted: VmDevice) -> bool:
    if wanted.vgpu or held.vgpu:
        return held.vgpu == wanted.vgpu
    return any(device.address == held.address and _accepts(wanted, device) for device in host.devices)


def _accepts(wanted: VmDevice, device: PciDevice) -> bool:
    if wanted.kind == "fixed":
        return device.passthrough_active and device.address == wanted.address
    return device.passthrough_active and device.id in wanted.allowed and wanted.label in ("", device.label)


def _residents(device: PciDevice, taken: list[VmDevice]) -> list[VmDevice]:
    return [held for held in taken if held.address == device.address]


def _mixed(gpu: PciDevice) -> bool:
    return gpu.active_vgpu_mode == "mixedSize" and not gpu.mig


def _room(host: Host, device: PciDevice, wanted: VmDevice, taken: list[VmDevice]) -> int:
    """How many more of `wanted` this one device can supply."""
    if wanted.kind != "vgpu":
        return int(_accepts(wanted, device) and not _residents(device, taken))
    kind = next((kind for kind in offered_types(host, device) if kind.name == wanted.vgpu), None)
    if kind is None:
        return 0
    residents = _residents(device, taken)
    if _mixed(device):
        return len(free_placements(kind, residents))
    kinds = [VGPU_TYPES[held.vgpu] for held in residents if held.vgpu]
    if device.mig:
        return _mig_room(device.card, kind, kinds)
    # ESXi 7 locks a GPU to one exact type; later releases lock it to one size.
    exact = host.version.startswith("7.")
    if any(other != kind if exact else other.size_gb != kind.size_gb for other in kinds):
        return 0
    return kind.maximum - len(kinds)


def _mig_room(card: Card, kind: VgpuType, residents: list[VgpuType]) -> int:
    """An instance fills up before the next is made, and only one has the media engines."""
    if kind.name.endswith("me") and any(other.name.endswith("me") for other in residents):
        return 0
    instances = [other for other in set(residents) for _n in range(0, residents.count(other), other.per_instance)]
    by_slices = (card.mig_slices - sum(other.slices for other in instances)) // kind.slices
    by_memory = (8 - sum(other.eighths for other in instances)) // kind.eighths
    usable = instances.count(kind) + min(by_slices, by_memory)
    return min(kind.maximum, usable * kind.per_instance) - residents.count(kind)


def free_placements(kind: VgpuType, residents: list[VmDevice]) -> list[int]:
    spans = [(held.offset or 0, (held.offset or 0) + VGPU_TYPES[held.vgpu].size_gb) for held in residents if held.vgpu]
    return [at for at in kind.placements if all(at + kind.size_gb <= start or end <= at for start, end in spans)]
