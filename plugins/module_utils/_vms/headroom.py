"""Whose slots a pool leaves free, and what starting or stopping a VM does to them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from .._capacity.dpp import Profile, named_profiles
from .._capacity.estimate import estimate_host, sum_if_known, vgpu_room
from .._capacity.fit import worst_loss
from .._capacity.load import HostLoad, profile_key
from .._capacity.rows import ESTIMATE, VCENTER, Figures, Subject, subject_of
from .._capacity.what_if import after_start
from .._core.errors import InvalidInput, NotFound, Unsupported
from .._core.text import listing, near_names
from .._gpu.vgpu_rules import mig_mode_hint
from .._vcenter.device import VENDOR_AND_DEVICE, DirectPathDevice, parse_device
from .._vcenter.host import Host
from .._vcenter.vm import Vm
from .placement import likely_gpus


def label(subject: Subject) -> str:
    return subject.vgpu_profile or str(subject.device)


def own_subjects(members: Sequence[Vm], profiles: Sequence[Profile]) -> list[Subject]:
    """What the pool's VMs draw on: their vGPU profiles, or for a VM without any, its DirectPath devices."""
    vgpus = {profile_key(name): name for vm in members for name in vm.vgpus}
    devices = dict.fromkeys(device for vm in members if not vm.vgpus for device in vm.directpath)
    return [
        *(_subject(profiles, name, None) for key, name in sorted(vgpus.items())),
        *(_subject(profiles, None, device) for device in sorted(devices, key=str)),
    ]


def named_subject(name: str, profiles: Sequence[Profile], hosts: Sequence[Host], where: str) -> Subject:
    """A DirectPath Profile's name, a `vendor:device`, or a vGPU profile."""
    if named := named_profiles(name, profiles):
        if not named[0].vgpu_profile and not named[0].plain_device:
            raise Unsupported(
                f"keep_free_profile: the DirectPath Profile '{name}' is not for a vGPU or for a single Dynamic "
                "DirectPath IO device. Name a profile that is."
            )
        return subject_of(named[0])
    if VENDOR_AND_DEVICE.fullmatch(name.lower()):
        device = parse_device(name, "keep_free_profile")
        present = [item for host in hosts for item in host.devices]
        if not any(map(device.matches, present)):
            raise NotFound(f"No host in {where} has the device {device}.{device.near_misses(present)}")
        return _subject(profiles, None, DirectPathDevice(device.value))
    offered = {profile_key(profile): profile for host in hosts for profile in host.vgpu_profiles}
    if profile_key(name) not in offered:
        known = [*offered.values(), *(profile.name for profile in profiles)]
        hint = mig_mode_hint(name, hosts) or near_names(name, known)
        raise NotFound(f"keep_free_profile: no host in {where} offers '{name}'.{hint}")
    return _subject(profiles, offered[profile_key(name)], None)


def only_subject(own: Sequence[Subject]) -> Subject:
    if len(own) != 1:
        found = f"several profiles ({listing(map(label, own))})" if own else "no vGPU or DirectPath device"
        raise InvalidInput(f"The pool's VMs have {found}, so keep_free needs keep_free_profile.")
    return own[0]


def _subject(profiles: Sequence[Profile], vgpu: str | None, device: DirectPathDevice | None) -> Subject:
    for profile in profiles:
        same_vgpu = vgpu and profile_key(profile.vgpu_profile or "") == profile_key(vgpu)
        if same_vgpu or (device and profile.plain_device == device):
            return subject_of(profile)
    return Subject(None, vgpu, device)


def known_remaining(figures: Figures) -> int | None:
    """The lower bound stands in where only a GPU's layout is hidden. For an unknown model it is 0 and says nothing."""
    if figures.remaining is not None:
        return figures.remaining
    return figures.remaining_at_least if figures.max is not None else None


def total(parts: Sequence[Figures]) -> Figures:
    """Of several hosts or clusters. What is unknown for one is unknown for all."""
    return Figures(
        remaining=sum_if_known(part.remaining for part in parts),
        remaining_at_least=sum_if_known(map(known_remaining, parts)),
        max=sum_if_known(part.max for part in parts),
        problem=next((part.problem for part in parts if part.problem), None),
        source=ESTIMATE if all(part.source == ESTIMATE for part in parts) else VCENTER,
    )


def gaps(answer: Figures, estimate: Figures) -> list[int]:
    pairs = [(answer.consumed, estimate.consumed), (answer.remaining, estimate.remaining)]
    return [0 if answered is None or estimated is None else answered - estimated for answered, estimated in pairs]


def units(vm: Vm, subject: Subject) -> int:
    """How many of the VM's devices are of this very kind."""
    if subject.vgpu_profile:
        return Counter(map(profile_key, vm.vgpus))[profile_key(subject.vgpu_profile)]
    return sum(device == subject.device for device in vm.directpath)


def most_lost_by_start(load: HostLoad, vm: Vm, watched: Subject, source: str, answered: Mapping[str, int]) -> int:
    """A bound that holds whichever GPU the host picks. `answered` is vCenter's figure by host, where it was asked."""
    started = after_start([load], vm, vm.directpath)
    if started is None:
        return 0
    if watched.device:
        ids = {device.address: device.id for device in load.host.devices}
        taken = [
            *(device.device for device in vm.directpath),
            *(ids.get(address or "") for address in vm.pci_addresses),
        ]
        return taken.count(watched.device.device)
    narrowed = replace(load, gpus=likely_gpus(load, vm.vgpus[0])) if len(vm.vgpus) == 1 else load
    loss = worst_loss([narrowed], vm.vgpus, label(watched))
    if loss is None:
        return answered.get(load.host.moid, _at_most(load, watched))
    # The estimate's lower bound also falls where the start leaves it less to go by.
    return max(loss, _at_least(load, watched) - _at_least(started[0], watched)) if source == ESTIMATE else loss


def most_gained(before: HostLoad, after: HostLoad, watched: Subject, source: str) -> int:
    """What stopping VMs can add to the figure. Where the model cannot tell, vCenter may know better."""
    best_case = _at_least if source == ESTIMATE else _at_most
    return max(0, best_case(after, watched) - _at_least(before, watched))


def likely_change(before: HostLoad, after: HostLoad, subject: Subject) -> int | None:
    """For check mode. None for a GPU model that the tables lack."""
    if estimate_host(before, subject).max is None:
        return None
    return _at_least(after, subject) - _at_least(before, subject)


def _at_least(load: HostLoad, subject: Subject) -> int:
    return estimate_host(load, subject).remaining_at_least or 0


def _at_most(load: HostLoad, subject: Subject) -> int:
    return vgpu_room(load, subject.vgpu_profile).high if subject.vgpu_profile else _at_least(load, subject)
