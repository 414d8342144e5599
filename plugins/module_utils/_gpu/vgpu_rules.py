"""NVIDIA's rules for the vGPUs of one VM, and why hosts lack a profile that their GPUs have."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.errors import InvalidInput, PreconditionFailed
from .._core.text import listing
from .._vcenter.host import Host
from .models import MODEL_BY_FAMILY, VgpuType, could_exist, could_serve, parse_vgpu

FRACTIONS_SINCE = (8,)


def require_one_vm_can_hold(vgpus: Sequence[str], hosts: Sequence[Host]) -> None:
    """vCenter accepts any vGPUs in a VM or a class, and only the start fails. `hosts` are those it could start on."""
    types = list(filter(None, map(parse_vgpu, vgpus)))
    if len(types) < 2:
        return
    names = listing(dict.fromkeys(vgpus))
    kinds = {"board type": {vgpu.family for vgpu in types}, "series": {vgpu.series[:1] for vgpu in types}}
    for what, found in kinds.items():
        if len(found) > 1:
            raise InvalidInput(
                f"A VM with {names} would not start: NVIDIA allows one {what} in a VM, and these are "
                f"{' and '.join(sorted(found)).upper()}. Only their sizes may differ."
            )
    candidates = [host for host in hosts if any(could_serve(gpu.id, vgpus[0]) for gpu in host.gpus)]
    if not candidates or any(host.is_at_least(FRACTIONS_SINCE) for host in candidates):
        return
    if min(vgpu.size_gb for vgpu in types) < (whole := card_memory_gb(types[0], candidates) or 0):
        raise PreconditionFailed(
            f"A VM with {len(types)} vGPUs ({names}) would not start on {listing(host.name for host in candidates)}: "
            f"before ESXi 8.0, each of several vGPUs has to be a whole GPU of {whole} GB. Use a single vGPU, or "
            "profiles that each take a whole GPU."
        )


def card_memory_gb(vgpu: VgpuType, hosts: Sequence[Host]) -> int | None:
    """For a GPU that the tables lack, this is the size of its largest profile."""
    if vgpu.family in MODEL_BY_FAMILY:
        return MODEL_BY_FAMILY[vgpu.family].memory_gb
    return max((other.size_gb for host in hosts for other in _offered_of(vgpu.family, host)), default=None)


def mig_mode_hint(profile: str, hosts: Sequence[Host]) -> str:
    """A sentence to append where no host offers the profile because its GPUs are in the other mode, or else nothing."""
    vgpu = parse_vgpu(profile)
    if vgpu is None or not could_exist(profile):
        return ""
    modes = {host.name: {bool(other.slices) for other in _offered_of(vgpu.family, host)} for host in hosts}
    names = listing(name for name, found in modes.items() if found)
    if not names or any(bool(vgpu.slices) in found for found in modes.values()):
        return ""
    if not vgpu.slices:
        return (
            f" It is time-sliced, and the GPUs of that model on {names} are in MIG mode. Choose a MIG profile, or run "
            "'nvidia-smi -mig 0' on the host while its GPUs are idle."
        )
    return (
        f" It is a MIG profile, and the GPUs of that model on {names} are not in MIG mode. vSphere cannot switch it: "
        "run 'nvidia-smi -mig 1' on the host while its GPUs are idle. Hopper and later may lose the mode in a reboot."
    )


def _offered_of(family: str, host: Host) -> list[VgpuType]:
    return [vgpu for vgpu in map(parse_vgpu, host.vgpu_profiles) if vgpu and vgpu.family == family]
