"""What runs on each GPU of a host, pieced together from the host's and the VMs' own accounts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from .._core.text import folded
from .._gpu.identity import model_of, unnamed_types
from .._gpu.models import GpuModel, VgpuType, parse_vgpu
from .._vcenter.device import PciDevice
from .._vcenter.host import Host
from .._vcenter.vm import Vm
from .card import MIG, MIXED_SIZE, SAME_SIZE, Card

MODES = {"same_size": SAME_SIZE, "mixed_size": MIXED_SIZE, "multi_instance_gpu": MIG}
SERIES_SHARE_A_GPU_SINCE = (8, 0, 2)

profile_key = cache(folded)


@dataclass(frozen=True)
class Gpu:
    """`tenants` are the running vGPU VMs on it, each with the profiles that it is known to have on this GPU."""

    device: PciDevice
    card: Card
    tenants: tuple[tuple[Vm, tuple[str, ...]], ...] = ()


@dataclass(frozen=True)
class HostLoad:
    """`vms` are the running ones. `offered` and the keys of `consumed` are in the form of `profile_key`."""

    host: Host
    gpus: tuple[Gpu, ...]
    vms: tuple[Vm, ...]
    offered: frozenset[str]
    consumed: Mapping[str, int]
    unnamed: Mapping[str, VgpuType] = field(default_factory=dict)

    def type_of(self, profile: str) -> VgpuType | None:
        return _type_of(profile, self.unnamed)

    @property
    def available(self) -> bool:
        return self.host.reachable and not self.host.in_maintenance

    @property
    def taken_addresses(self) -> list[str | None]:
        """One for each passthrough device in use, and None where it is not known which one a VM holds."""
        held = [address for vm in self.vms for address in vm.pci_addresses]
        # A GPU names its VM even if that cannot be read.
        named = (gpu.device for gpu in self.gpus if gpu.device.active.enabled and gpu.device.graphics_vms)
        return [*held, *(device.address for device in named if device.address not in held)]


def load_hosts(hosts: Iterable[Host], vms: Iterable[Vm]) -> list[HostLoad]:
    """`vms` has to hold each host's `vms_that_may_use_devices`. Others do no harm."""
    by_moid = {vm.moid: vm for vm in vms}
    running: dict[str | None, list[Vm]] = {}
    for vm in by_moid.values():
        if vm.running:
            running.setdefault(vm.host, []).append(vm)
    return [_load(host, running.get(host.moid, []), by_moid) for host in hosts]


def _load(host: Host, running: Sequence[Vm], known: Mapping[str, Vm]) -> HostLoad:
    serving = [gpu for gpu in host.gpus if gpu.serves_vgpu]
    tenants: dict[str, list[tuple[Vm, tuple[str, ...]]]] = {gpu.address: [] for gpu in host.gpus}
    doubts: dict[str, str] = {}
    listed_on: dict[str, list[PciDevice]] = {}
    for gpu in serving:
        for moid in dict.fromkeys(gpu.graphics_vms):
            listed_on.setdefault(moid, []).append(gpu)
            # vCenter gives no devices for a VM whose files are out of reach, although it may still run.
            if moid not in known or (known[moid].running and not known[moid].vgpus):
                doubts[gpu.address] = "a VM on one of its GPUs cannot be read"
    for vm in running:
        if not vm.vgpus:
            continue
        gpus = listed_on.get(vm.moid, [])
        shares = _shares(vm, gpus)
        for gpu, share in zip(gpus, shares):
            tenants[gpu.address].append((vm, share))
        if sum(map(len, shares)) != len(vm.vgpus):
            doubt = f"vCenter does not reveal which GPU runs each vGPU of {vm.name}"
            doubts.update(dict.fromkeys((gpu.address for gpu in gpus or serving), doubt))
    models = [(gpu, model_of(host, gpu)) for gpu in host.gpus]
    unnamed = unnamed_types(host, {gpu.id: model for gpu, model in models})
    return HostLoad(
        host,
        tuple(
            _gpu(host, gpu, model, tuple(tenants[gpu.address]), unnamed, doubts.get(gpu.address))
            for gpu, model in models
        ),
        tuple(running),
        frozenset(map(profile_key, host.vgpu_profiles)),
        Counter(profile_key(profile) for vm in running for profile in vm.vgpus),
        unnamed,
    )


def _type_of(profile: str, unnamed: Mapping[str, VgpuType]) -> VgpuType | None:
    return parse_vgpu(profile) or unnamed.get(profile_key(profile))


def _shares(vm: Vm, gpus: Sequence[PciDevice]) -> list[tuple[str, ...]]:
    """The vGPUs that a VM certainly has on each of the GPUs that list it."""
    if len(gpus) == 1:
        return [vm.vgpus]
    return [vm.vgpus[:1] if len(set(vm.vgpus)) == 1 else ()] * len(gpus)


def _gpu(
    host: Host,
    device: PciDevice,
    model: GpuModel | None,
    tenants: tuple[tuple[Vm, tuple[str, ...]], ...],
    unnamed: Mapping[str, VgpuType],
    doubt: str | None,
) -> Gpu:
    if not device.serves_vgpu:
        return Gpu(device, Card(model, _why_unusable(device)))
    types = [_type_of(profile, unnamed) for vm, profiles in tenants for profile in profiles]
    residents = tuple(sorted(vgpu for vgpu in types if vgpu))
    if len(residents) < len(types):
        doubt = "the name of a running vGPU profile does not give its size"
    mode = MODES.get(device.active_graphics.vgpu_mode or "")
    if mode is None and residents:
        mode = MIG if residents[0].slices else SAME_SIZE
    one_type = not host.is_at_least(SERIES_SHARE_A_GPU_SINCE)
    return Gpu(device, Card(model, None, mode or _idle_mode(host, model), one_type, residents, doubt), tenants)


def _why_unusable(device: PciDevice) -> str:
    if device.active.enabled:
        return "passthrough"
    return "not_shared_direct" if device.active_graphics.type == "shared" else "no_driver"


def _idle_mode(host: Host, model: GpuModel | None) -> str | None:
    """Before 8.0 Update 3 a host reports no mode, but it offers MIG types only for GPUs in MIG mode."""
    types = filter(None, map(parse_vgpu, host.vgpu_profiles))
    modes = {MIG if vgpu.slices else SAME_SIZE for vgpu in types if model is None or vgpu.family == model.family}
    return None if len(modes) > 1 else next(iter(modes), SAME_SIZE)
