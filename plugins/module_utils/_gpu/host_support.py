"""Whether one host can supply a set of devices together: now, once it is prepared, or never."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from .._core.errors import GpuopsError, NotFound, PreconditionFailed
from .._core.plan import Unmet
from .._core.text import counted, folded, listing, near_names
from .._vcenter.device import VIRTUAL_FUNCTIONS, PciDevice, is_virtual_function_of
from .._vcenter.host import Host
from .devices import Devices
from .models import could_exist, could_serve, framebuffer_gb, models_of, parse_vgpu, profile_names
from .vgpu_rules import mig_mode_hint


def judge_host_support(devices: Devices, hosts: Sequence[Host], check_hosts: str) -> tuple[list[Unmet], list[str]]:
    """What is unmet, and what is only worth a warning."""
    if check_hosts == "skip":
        return [], []
    clusters = listing(dict.fromkeys(f"'{host.ref.cluster_name}'" for host in hosts)) or "the cluster"
    try:
        unmet = check_host_support(devices, hosts, clusters)
    except GpuopsError as error:
        if check_hosts == "fail":
            raise
        return [], [error.message]
    return (unmet, []) if check_hosts == "fail" else ([], [item.message for item in unmet])


def check_host_support(devices: Devices, hosts: Sequence[Host], where: str) -> list[Unmet]:
    """What the best host still lacks and our host modules could give it. Raises where the hardware is missing."""
    reachable = [host for host in hosts if host.reachable and host.may_offer(devices.groups)]
    if devices.groups and not reachable:
        raise PreconditionFailed(
            f"No single host in {where} offers the device group {listing(map(str, devices.groups))}."
        )
    offering = f" that offers the device group {listing(map(str, devices.groups))}" if devices.groups else ""
    devices = devices.flat
    if any(_has_hardware(devices, host) and not _lacks(devices, host, where) for host in reachable):
        return []
    suitable = [host for host in reachable if _has_hardware(devices, host)]
    if devices and not suitable:
        _raise_for_unknown_names(devices, reachable, where + offering)
        away = [host.name for host in hosts if not host.reachable]
        raise PreconditionFailed(
            f"No single host in {where}{offering} has the hardware for {listing(devices.names())} together. "
            "A GPU in passthrough cannot also serve vGPU."
            + (f" Not checked, because vCenter cannot reach them: {listing(away)}." if away else "")
        )
    return min((_lacks(devices, host, where) for host in suitable), key=len, default=[])


def possible_vgpu(name: str, hosts: Sequence[Host], where: str) -> str:
    """The hosts' spelling of a vGPU profile, or else vSphere's usual one. Raises if no host could come to offer it."""
    offered = {folded(profile): profile for host in hosts for profile in host.vgpu_profiles}
    may_come = (_may_come_to_offer([name], host) if host.reachable else could_exist(name) for host in hosts)
    if folded(name) in offered or any(may_come):
        return offered.get(folded(name), folded(name))
    models_there = {model for host in hosts for device in _dormant_models(host) for model in models_of(device)}
    vgpu = parse_vgpu(name)
    # Other cards' types are worth suggesting only while no host offers any.
    dormant = {model for model in models_there if not offered or (vgpu and model.family == vgpu.family)}
    possible = [*offered.values(), *(profile for model in dormant for profile in profile_names(model, like=name))]
    models = listing(sorted(model.name for model in dormant))
    raise NotFound(
        f"No host in {where} offers the vGPU profile '{name}'"
        + (f", and the {models} has no such type." if dormant else ".")
        + (mig_mode_hint(name, hosts) or near_names(name, possible))
    )


def _capable(host: Host) -> Counter[str]:
    """The devices that could be handed to VMs, with the virtual functions that SR-IOV could add."""
    possible = {
        function: sum(card.max_virtual_functions for card in host.devices if is_virtual_function_of(function, card.id))
        for function in VIRTUAL_FUNCTIONS
    }
    return Counter(device.id for device in host.devices if device.passthrough_capable) | Counter(possible)


def _has_hardware(devices: Devices, host: Host) -> bool:
    needed = Counter(item.device for item in devices.directpath)
    if needed - _capable(host):
        return False
    spare_gpus = Counter(gpu.id for gpu in host.gpus) - needed
    return not devices.vgpus or (
        bool(spare_gpus) and (_offers(devices, host) or _may_come_to_offer(devices.vgpus, host))
    )


def _dormant_models(host: Host) -> set[str]:
    """A host lists the profiles only of those GPU models that it serves vGPU with."""
    return {gpu.id for gpu in host.gpus} - {gpu.id for gpu in host.gpus if gpu.serves_vgpu}


def _may_come_to_offer(vgpus: Sequence[str], host: Host) -> bool:
    dormant, offered = _dormant_models(host), set(map(folded, host.vgpu_profiles))
    return bool(dormant) and all(
        folded(name) in offered or any(could_serve(device, name) for device in dormant) for name in vgpus
    )


def _offers(devices: Devices, host: Host) -> bool:
    serving = [gpu for gpu in host.gpus if gpu.serves_vgpu]
    listed = set(map(folded, devices.vgpus)) <= set(map(folded, host.vgpu_profiles))
    return bool(serving) and listed and _memory_suffices(devices.vgpus, serving)


def _memory_suffices(vgpus: Sequence[str], gpus: Sequence[PciDevice]) -> bool:
    """Only rules out what certainly cannot fit: profile names are opaque, and some hosts report no memory."""
    if len(vgpus) < 2 or not all(gpu.memory_mb for gpu in gpus):
        return True
    sizes = [framebuffer_gb(name) or 0 for name in vgpus]
    # Hosts report a card's memory less what ECC takes, up to a tenth.
    return sum(sizes) * 1024 * 0.9 <= sum(gpu.memory_mb or 0 for gpu in gpus)


def _lacks(devices: Devices, host: Host, where: str) -> list[Unmet]:
    unmet = []
    if devices.vgpus and not _offers(devices, host):
        names = listing(dict.fromkeys(devices.vgpus))
        message = (
            f"No host in {where} serves the vGPU {names} along with the other devices yet. To serve it, a host such "
            f"as {host.name} needs NVIDIA's host driver and the graphics type shared_direct (gpu_graphics), and "
            "perhaps a reboot."
        )
        unmet.append(Unmet("vgpu", names, message, "precondition"))
    active = [device for device in host.devices if device.active.enabled]
    for item, count in Counter(devices.directpath).items():
        # A device without a label may be any of its kind that the labelled ones leave.
        needed = count if item.label else sum(other.device == item.device for other in devices.directpath)
        if sum(device.id == item.device and item.label in (None, device.label) for device in active) < needed:
            how = " with virtual_functions" if item.device in VIRTUAL_FUNCTIONS else ""
            message = (
                f"No host in {where} has {counted(needed, 'device')} {item} active in passthrough along with the other "
                f"devices yet. Run gpu_passthrough{how} on a host such as {host.name}, and reboot the host if the "
                "task asks for that."
            )
            unmet.append(Unmet("device", str(item), message, "precondition"))
    return unmet


def _raise_for_unknown_names(devices: Devices, hosts: Sequence[Host], where: str) -> None:
    present = {device.id for host in hosts for device in host.devices if device.passthrough_capable}
    for item in devices.directpath:
        if not any(_capable(host)[item.device] for host in hosts):
            hint = near_names(item.device, present)
            raise NotFound(f"No host in {where} has a device {item.device} that is capable of passthrough.{hint}")
    for name in devices.vgpus:
        possible_vgpu(name, hosts, where)
