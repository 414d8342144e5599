"""What would be: whether vGPU VMs fit on other hosts, and what one more VM costs another profile."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from .._gpu.models import framebuffer_gb, parse_vgpu
from .._vcenter.device import DeviceGroup
from .._vcenter.host import Host
from .._vcenter.vm import Vm
from .card import SAME_SIZE, UNBOUNDED, Card, most_lost, room_on
from .estimate import is_of_family, vgpu_room
from .load import HostLoad, load_hosts, profile_key

FITS, NO_ROOM, UNKNOWN = "fits", "no room", "unknown"


def place_elsewhere(vms: Sequence[Vm], hosts: Sequence[Host], resident_vms: Iterable[Vm]) -> dict[str, str]:
    """For each VM's MOID, whether its vGPUs find room on `hosts` while the other `vms` move there too.

    The VMs that fit do so together. NO_ROOM means that no arrangement holds them all, and this VM is one too many.
    Hosts in maintenance or out of reach take nothing. Only vGPUs are considered, not CPU, memory or other devices.
    Free GPUs need not form a device group, so one certainly fits only on a host that offers it and is wholly idle.
    """
    loads = [load for load in load_hosts(hosts, resident_vms) if load.available]
    cards = {load.host.moid: [gpu.card for gpu in load.gpus] for load in loads}
    verdicts = {}
    for vm in sorted(vms, key=lambda vm: (-len(vm.vgpus), -sum(framebuffer_gb(name) or 0 for name in vm.vgpus))):
        options = [(load, found) for load in loads if (found := _with_vm(load, cards[load.host.moid], vm))]
        certain = [option for option in options if _forms_groups(option[0], cards[option[0].host.moid], vm)]
        if options:
            load, found = min(certain or options, key=lambda it: _idle(cards[it[0].host.moid]) - _idle(it[1]))
            cards[load.host.moid] = found
        if options or not vm.vgpus:
            verdicts[vm.moid] = FITS if certain or not vm.vgpus else UNKNOWN
        else:
            verdicts[vm.moid] = NO_ROOM if _cannot_fit(vm, vms, loads) else UNKNOWN
    return verdicts


def place_by_figures(vms: Sequence[Vm], free: Sequence[Mapping[str | DeviceGroup, int | None]]) -> dict[str, str]:
    """As `place_elsewhere`, from vCenter's remaining capacity of each host by `Vm.gpu_units`, None where unknown.

    Profiles compete for a host's GPUs in ways that the figures do not show, so each host is counted on for only one.
    """
    wanted = Counter(profile for vm in vms for profile in vm.gpu_units)
    taken = [Counter[str | DeviceGroup]() for host in free]
    verdicts = {}
    for vm in sorted(vms, key=lambda vm: -len(vm.vgpus)):
        needs = Counter(vm.gpu_units)
        for figures, used in zip(free, taken):
            after = used + needs
            if len(after) == 1 and all(count <= (figures[profile] or 0) for profile, count in after.items()):
                used.update(needs)
                verdicts[vm.moid] = FITS
                break
        else:
            left = {profile: [figures[profile] for figures in free] for profile in needs}
            is_short = any(
                None not in counts and wanted[profile] > sum(filter(None, counts)) for profile, counts in left.items()
            )
            verdicts[vm.moid] = NO_ROOM if is_short else UNKNOWN
    return verdicts


def worst_loss(loads: Iterable[HostLoad], started: Sequence[str], watched: str) -> int | None:
    """The most by which `remaining` of `watched` falls when one VM with the vGPUs `started` starts on any of `loads`.

    None where an unknown GPU model serves both.
    """
    losses = [
        sum(_loss(load, profile, watched) for profile in started)
        for load in loads
        if load.available and all(vgpu_room(load, profile).high for profile in started)
    ]
    worst = max(losses, default=0)
    return worst if worst < UNBOUNDED else None


def _loss(load: HostLoad, started: str, watched: str) -> int:
    if not vgpu_room(load, watched).high:
        return 0
    if profile_key(started) == profile_key(watched):
        return 1
    new, old = parse_vgpu(started), parse_vgpu(watched)
    if new is None or old is None:
        return UNBOUNDED
    if new.family != old.family:
        return 0
    cards = [gpu.card for gpu in load.gpus if is_of_family(gpu.card, new)]
    return max((most_lost(card, new, old) for card in cards if room_on(card, new).high), default=UNBOUNDED)


def _with_vm(load: HostLoad, cards: Sequence[Card], vm: Vm) -> list[Card] | None:
    """The host's GPUs once the VM is on them, if it certainly fits. Idle GPUs are spared, since they take any size."""
    if not load.host.may_offer(vm.device_groups):
        return None
    after = list(cards)
    for profile in vm.vgpus:
        vgpu = parse_vgpu(profile)
        if vgpu is None or profile_key(profile) not in load.offered:
            return None
        fitting = [index for index, card in enumerate(after) if is_of_family(card, vgpu) and room_on(card, vgpu).low]
        if not fitting:
            return None
        fullest = max(fitting, key=lambda index: after[index].used_gb)
        after[fullest] = after[fullest].with_one_more(vgpu)
    return after


def _forms_groups(load: HostLoad, cards: Sequence[Card], vm: Vm) -> bool:
    if not vm.device_groups:
        return True
    is_idle = not any(card.residents or card.doubt or card.unusable for card in cards)
    return len(vm.device_groups) == 1 and load.host.device_groups is not None and is_idle


def _idle(cards: Iterable[Card]) -> int:
    return sum(not card.residents for card in cards)


def _cannot_fit(vm: Vm, vms: Sequence[Vm], loads: Sequence[HostLoad]) -> bool:
    needs = Counter(map(profile_key, vm.vgpus))
    all_need = Counter(profile_key(profile) for other in vms for profile in other.vgpus)
    highs = [{profile: vgpu_room(load, profile).high for profile in needs} for load in loads]
    offering = [high for load, high in zip(loads, highs) if load.host.may_offer(vm.device_groups)]
    return (
        not any(all(high[profile] >= count for profile, count in needs.items()) for high in offering)
        or any(all_need[profile] > sum(high[profile] for high in highs) for profile in needs)
        or _placing_is_optimal(vm, vms, loads)
    )


def _placing_is_optimal(vm: Vm, vms: Sequence[Vm], loads: Sequence[HostLoad]) -> bool:
    """With one vGPU a VM and interchangeable same-size GPUs, nothing beats filling the used GPUs first."""
    vgpu = parse_vgpu(vm.vgpus[0])
    if vgpu is None or any(len(other.vgpus) > 1 or other.device_groups for other in vms):
        return False
    types = {profile: parse_vgpu(profile) for other in vms for profile in other.vgpus}
    competing = [profile for profile, other in types.items() if other and other.family == vgpu.family]
    serving = [
        (load, gpu.card)
        for load in loads
        for gpu in load.gpus
        if is_of_family(gpu.card, vgpu) and not gpu.card.unusable
    ]
    return (
        all(vgpu_room(load, profile).exact is not None for load in loads for profile in competing)
        and all(
            card.mode == SAME_SIZE and load.offered.issuperset(map(profile_key, competing)) for load, card in serving
        )
        and len({card.one_type for load, card in serving}) == 1
    )
