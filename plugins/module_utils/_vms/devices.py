"""The GPU devices of an ordinary VM, and the settings without which it would not start with them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._capacity.load import HostLoad
from .._capacity.what_if import after_start, after_stop
from .._core.errors import InvalidInput, PreconditionFailed
from .._core.text import listing, one_name, tidy
from .._core.timestamps import format_time
from .._gpu.device_groups import require_plain_members
from .._gpu.devices import Devices, describe_difference, devices_of, grouped
from .._gpu.mmio import mmio_need
from .._gpu.vgpu_rules import require_one_vm_can_hold
from .._vcenter.device import DeviceGroup, DirectPathDevice
from .._vcenter.host import Host
from .._vcenter.journal import CONTRARY, Entry, Run
from .._vcenter.vm import Vm
from .selection import VmRef

DYNAMIC_DIRECTPATH_SINCE = 17
DEVICE_GROUPS_SINCE = 20
PURPOSE = "reconfiguration"


@dataclass(frozen=True)
class Slot:
    """One virtual PCI device: a vGPU profile, or a Dynamic DirectPath IO device."""

    key: int
    device: str | DirectPathDevice
    group_key: int | None = None


@dataclass(frozen=True)
class Settings:
    """What the module may change. `mmio_gb` is None while 64-bit MMIO is off."""

    devices: Devices
    memory_reserved: bool
    mmio_gb: int | None

    def fields(self) -> dict[str, Any]:
        return {**self.devices.fields(), "memory_reserved": self.memory_reserved, "mmio_size_gb": self.mmio_gb}


@dataclass(frozen=True)
class Machine:
    """A VM with the parts of its configuration that bear on GPUs."""

    vm: Vm
    hardware_version: int
    firmware: str
    slots: tuple[Slot, ...] = ()
    memory_reserved: bool = False
    mmio_gb: int | None = None
    change_version: str | None = None
    # The host's addresses of its fixed DirectPath IO devices, which stay as they are.
    fixed: tuple[str, ...] = ()
    memory_mb: int = 0
    groups: Mapping[int, DeviceGroup] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.vm.name

    @property
    def settings(self) -> Settings:
        devices = grouped(devices_of(self.vm.vgpus, self.vm.directpath), self.vm.device_groups)
        return Settings(devices, self.memory_reserved, self.mmio_gb)


def row(vm: Vm, settings: Settings, hosts: Sequence[Host]) -> dict[str, Any]:
    return {
        **vm.identity(),
        "host": next((host.name for host in hosts if host.moid == vm.host), None),
        "power_state": "running" if vm.running else "suspended" if vm.suspended else "stopped",
        **settings.fields(),
        "unknown_devices": list(vm.unknown_devices),
    }


def parse_vm(params: Mapping[str, Any]) -> tuple[str, str]:
    """The option that names the VM, and its value."""
    given = [(key, one_name(params[key], key)) for key in ("name", "moid") if params.get(key) is not None]
    if not given:
        raise InvalidInput("Name the VM with name or moid.")
    return given[-1]


def require_same_vm(params: Mapping[str, Any], ref: VmRef) -> None:
    """Read modules give both the name and the MOID."""
    if params.get("name") is None or params.get("moid") is None:
        return
    if tidy(name := one_name(params["name"], "name")) != tidy(ref.name):
        raise InvalidInput(f"The moid {ref.moid} belongs to '{ref.name}', not to '{name}'. Correct name or moid.")


def wanted_settings(machine: Machine, devices: Devices, hosts: Sequence[Host]) -> Settings:
    """Settings are only ever raised. A VM that runs with the right devices has proven its own."""
    current = machine.settings
    same_devices = devices == current.devices
    if not devices or (same_devices and (machine.vm.running or machine.vm.suspended)):
        return replace(current, devices=devices)
    mmio_gb, need = current.mmio_gb, mmio_need(_with_fixed(machine, devices.flat, hosts), hosts, machine.memory_mb)
    if machine.firmware == "efi" and (mmio_gb or 0) < (need.least_gb if same_devices else need.advised_gb):
        mmio_gb = need.advised_gb
    return Settings(devices, True, mmio_gb)


def _with_fixed(machine: Machine, devices: Devices, hosts: Sequence[Host]) -> Devices:
    own = [item for host in hosts if host.moid == machine.vm.host for item in host.devices]
    fixed = [DirectPathDevice(item.id, None) for item in own if item.address in machine.fixed]
    return devices_of(devices.vgpus, [*devices.directpath, *fixed])


def staying_groups(machine: Machine, wanted: Devices) -> dict[int, DeviceGroup]:
    still_wanted, staying = Counter(wanted.groups), {}
    for key, group in sorted(machine.groups.items()):
        still_wanted[group] -= 1
        if still_wanted[group] >= 0:
            staying[key] = group
    return staying


def surplus_slots(machine: Machine, wanted: Devices) -> list[Slot]:
    """Of equal devices the earlier ones stay, so that the guest finds them where they were."""
    still_wanted: Counter[str | DirectPathDevice] = Counter([*wanted.vgpus, *wanted.directpath])
    leaving = set(machine.groups) - set(staying_groups(machine, wanted))
    surplus = [slot for slot in machine.slots if slot.group_key in leaving]
    for slot in sorted((slot for slot in machine.slots if slot.group_key is None), key=lambda slot: slot.key):
        still_wanted[slot.device] -= 1
        if still_wanted[slot.device] < 0:
            surplus.append(slot)
    return surplus


def describe(machine: Machine, wanted: Settings) -> list[str]:
    current = machine.settings
    lines = describe_difference(current.devices, wanted.devices)
    if wanted.memory_reserved and not current.memory_reserved:
        lines.append("reserve all memory")
    if wanted.mmio_gb != current.mmio_gb:
        lines.append(f"set 64-bit MMIO to {wanted.mmio_gb} GB")
    return [f"{machine.name}: {line}" for line in lines]


def refuse_impossible(machine: Machine, ref: VmRef, wanted: Devices, hosts: Sequence[Host]) -> None:
    """For a VM that has to change."""
    name, current = machine.name, machine.settings.devices
    added = (wanted - current).flat
    if reason := ref.why_untouchable:
        raise PreconditionFailed(f"{name} cannot be changed, because {reason}. vm_gpu changes only ordinary VMs.")
    if problem := next((host.problem for host in hosts if host.moid == machine.vm.host), None):
        raise PreconditionFailed(f"{name} cannot be changed, because its host cannot be read. {problem}")
    if machine.vm.suspended:
        raise PreconditionFailed(f"{name} is suspended, so its devices cannot change. Resume it or power it off.")
    if added.vgpus:
        require_one_vm_can_hold(wanted.flat.vgpus, hosts)
    if (wanted - current).groups and machine.hardware_version < DEVICE_GROUPS_SINCE:
        raise PreconditionFailed(
            f"{name} has hardware version {machine.hardware_version}, and a device group needs version "
            f"{DEVICE_GROUPS_SINCE} or later. Upgrade the VM's compatibility first."
        )
    if added.directpath and machine.hardware_version < DYNAMIC_DIRECTPATH_SINCE:
        raise PreconditionFailed(
            f"{name} has hardware version {machine.hardware_version}, and Dynamic DirectPath IO needs version "
            f"{DYNAMIC_DIRECTPATH_SINCE} or later. Upgrade the VM's compatibility first."
        )
    if machine.firmware != "efi" and (large := mmio_need(added, hosts, machine.memory_mb).devices):
        raise PreconditionFailed(
            f"{name} has BIOS firmware, but {listing(large)} needs EFI for 64-bit MMIO. vm_gpu never changes the "
            "firmware, because an installed guest would no longer boot. Convert the guest to EFI, or reinstall it."
        )
    require_plain_members((current - wanted).groups, "removed")


def refuse_shutdown(machine: Machine, changes: Sequence[str]) -> None:
    work = ", ".join(line.removeprefix(f"{machine.name}: ") for line in changes)
    raise PreconditionFailed(
        f"{machine.name} is running, but has to be powered off for these changes: {work}. "
        "Shut it down, or set allow_shutdown to let the module shut it down and start it again."
    )


def refuse_without_room(
    vm: Vm, wanted: Devices, candidates: Sequence[HostLoad], no_group: Collection[str] = ()
) -> None:
    """A running VM is not stopped if it certainly could not start again.

    `no_group` are the MOIDs of the hosts that cannot give it its device groups.
    """
    changed, loads = replace(vm, vgpus=wanted.flat.vgpus), [it for it in candidates if it.host.moid not in no_group]
    if after_start(after_stop(loads, vm), changed, wanted.flat.directpath) is None:
        raise PreconditionFailed(
            f"{vm.name} was left running, because it could not start again: there is no free capacity for "
            f"{listing(wanted.names()) or 'it'} on {listing(load.host.name for load in candidates) or 'its host'}. "
            "Free some capacity, or shut the VM down yourself to change it anyway."
        )


def owes_start(vm: Vm, entry: Entry | None, run: Run) -> bool:
    """Whether an earlier job stopped the VM for a change and never finished. Raises while that job may be alive."""
    if entry is None or entry.purpose != PURPOSE or entry.evidence == CONTRARY:
        return False
    if entry.run != run.id and not run.take_over and entry.lease_until > run.now:
        raise PreconditionFailed(
            f"Another job (run {entry.run}) is changing {vm.name}, with a lease until "
            f"{format_time(entry.lease_until)}. Let that job finish. If it has died, wait for the lease to end or "
            "set take_over."
        )
    return True


def refuse_evacuated(vm: Vm, entry: Entry | None) -> None:
    if entry and entry.purpose != PURPOSE:
        raise PreconditionFailed(
            f"{vm.name} was stopped for the maintenance of its host (run {entry.run}), and has to start again with "
            "the same devices. End that maintenance with host_maintenance first."
        )
