"""Reads and rewrites the GPU devices of a VM, stopping it for that if it runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..._core.errors import ConnectionFailed, GpuopsError, NotFound, PermissionDenied, PreconditionFailed, TimedOut
from ..._core.plan import Step
from ..._core.text import TRUE_WORDS, version_numbers
from ..._vcenter.device import DirectPathDevice, pci_numbers
from ..._vcenter.io.journal import Lease
from ..._vcenter.io.power import NeverAsked, power_on, shut_down, unfinished_task, was_asked
from ..._vcenter.io.sdk import optional_text, vim
from ..._vcenter.io.soap import Properties, Soap
from ..._vcenter.io.tasks import finish_task, start_task
from ..._vcenter.io.vm import GROUPS_PATH, group_key, groups_by_key, pci_content, read_vms
from ..._vcenter.journal import Entry, Run
from ..devices import PURPOSE, Machine, Settings, Slot, describe, staying_groups, surplus_slots
from ..selection import VmRef

USE_MMIO, MMIO_SIZE = "pciPassthru.use64bitMMIO", "pciPassthru.64bitMMIOSizeGB"
DEFAULT_MMIO_GB = 32
PATHS = (
    "config.version",
    "config.firmware",
    "config.changeVersion",
    "config.extraConfig",
    "config.memoryReservationLockedToMax",
    "config.memoryAllocation",
    "config.hardware.memoryMB",
    "config.hardware.device",
)


def read_machine(soap: Soap, ref: VmRef, timeout: int) -> Machine:
    """Waits for a change that is under way, such as ours after a lost reply: adding a device twice gives two."""
    values = _read(soap, ref)
    if task := unfinished_task(soap, ref.name, values, "reconfigure"):
        try:
            finish_task(soap, task, f"finish an earlier change of {ref.name}", timeout)
        except GpuopsError as error:
            if isinstance(error, (TimedOut, ConnectionFailed)):
                raise
        values = _read(soap, ref)
    vms = read_vms(soap, [ref.moid])
    if not vms or "config.version" not in values:
        raise PreconditionFailed(
            f"vCenter cannot read the configuration of {ref.name}. Check its host {ref.host.name}."
        )
    if vms[0].device_groups:
        values = _read(soap, ref, GROUPS_PATH)
    reservation = getattr(values.get("config.memoryAllocation"), "reservation", None) or 0
    return Machine(
        vm=vms[0],
        hardware_version=version_numbers(values["config.version"])[0],
        firmware=str(values.get("config.firmware") or "bios"),
        slots=tuple(filter(None, map(_slot, values.get("config.hardware.device", ())))),
        memory_reserved=bool(values.get("config.memoryReservationLockedToMax"))
        or reservation >= values["config.hardware.memoryMB"],
        memory_mb=int(values["config.hardware.memoryMB"]),
        mmio_gb=_mmio_gb(values),
        change_version=optional_text(values.get("config.changeVersion")),
        fixed=tuple(
            str(item.backing.id).lower()
            for item in values.get("config.hardware.device", ())
            if isinstance(item.backing, vim.vm.device.VirtualPCIPassthrough.DeviceBackingInfo)
        ),
        groups=groups_by_key(values),
    )


def _read(soap: Soap, ref: VmRef, *more_paths: str) -> Properties:
    found = soap.properties(vim.VirtualMachine, [ref.moid], [*PATHS, "recentTask", *more_paths], f"read {ref.name}")
    if ref.moid not in found:
        raise NotFound(f"The VM {ref.name} ({ref.moid}) no longer exists.")
    return found[ref.moid]


def _slot(device: Any) -> Slot | None:
    if not isinstance(device, vim.vm.device.VirtualPCIPassthrough):
        return None
    content = pci_content(device)
    return Slot(int(device.key), content, group_key(device)) if content else None


def _mmio_gb(values: Properties) -> int | None:
    options = {str(item.key).lower(): str(item.value).strip().lower() for item in values.get("config.extraConfig", ())}
    if options.get(USE_MMIO.lower()) not in TRUE_WORDS:
        return None
    size = options.get(MMIO_SIZE.lower(), "")
    return int(size) if size.isdecimal() else DEFAULT_MMIO_GB


def reconfigure(
    soap: Soap, machine: Machine, wanted: Settings, timeout: int, each_poll: Callable[[], None] | None = None
) -> None:
    """One task, which vCenter refuses if someone has changed the VM since `machine` was read."""
    current, change = machine.settings, vim.vm.device.VirtualDeviceSpec
    passthrough, added = vim.vm.device.VirtualPCIPassthrough, wanted.devices - current.devices
    new_groups = {-number: group for number, group in enumerate(added.groups, 1)}
    additions = [(backing, None) for backing in (*map(_backing, added.vgpus), *map(_backing, added.directpath))] + [
        (_backing(device), vim.vm.device.VirtualDevice.DeviceGroupInfo(groupInstanceKey=key, sequenceId=sequence))
        for key, group in new_groups.items()
        for sequence, device in group.members
        if device
    ]
    spec = vim.vm.ConfigSpec(changeVersion=machine.change_version)
    if current.devices.groups != wanted.devices.groups:
        groups, kind = {**staying_groups(machine, wanted.devices), **new_groups}, vim.vm.VirtualDeviceGroups
        entries = [kind.VendorDeviceGroup(groupInstanceKey=key, deviceGroupName=it.name) for key, it in groups.items()]
        spec.deviceGroups = kind(deviceGroup=entries)
    spec.deviceChange = [
        *(
            change(operation="remove", device=passthrough(key=slot.key))
            for slot in surplus_slots(machine, wanted.devices)
        ),
        *(
            change(operation="add", device=passthrough(key=-number, backing=backing, deviceGroupInfo=place))
            for number, (backing, place) in enumerate(additions, 1)
        ),
    ]
    if wanted.memory_reserved and not current.memory_reserved:
        spec.memoryReservationLockedToMax = True
    if (wanted.mmio_gb or 0) > (current.mmio_gb or 0):
        options = {USE_MMIO: "TRUE", MMIO_SIZE: str(wanted.mmio_gb)}
        spec.extraConfig = [vim.option.OptionValue(key=key, value=value) for key, value in options.items()]
    target, doing = soap.reference(vim.VirtualMachine, machine.vm.moid), f"change the devices of {machine.name}"
    finish_task(soap, start_task(soap, lambda: target.ReconfigVM_Task(spec), doing), doing, timeout, each_poll)


def _backing(item: str | DirectPathDevice) -> Any:
    passthrough = vim.vm.device.VirtualPCIPassthrough
    if isinstance(item, str):
        return passthrough.VmiopBackingInfo(vgpu=item)
    vendor, device = pci_numbers(item.device)
    allowed = passthrough.AllowedDevice(vendorId=vendor, deviceId=device)
    return passthrough.DynamicBackingInfo(deviceName="", allowedDevice=[allowed], customLabel=item.label)


class Restart:
    """Takes a VM through a change and back up. Its journal entry says, from before the shutdown, that it is to run.

    If the change or the start is refused, the VM gets its earlier devices back and is started with them.
    """

    def __init__(self, soap: Soap, ref: VmRef, before: Machine, lease: Lease, timeout: int) -> None:
        self._soap = soap
        self._ref = ref
        self._before = before
        self._lease = lease
        self._timeout = timeout
        self._done: list[str] = []

    def steps(self, wanted: Settings, run: Run) -> list[Step]:
        """With nothing to change, they finish what an earlier job began."""
        name, running, changes = self._ref.name, self._before.vm.running, describe(self._before, wanted)
        if running and not changes:
            return [Step([f"{name}: clear the journal entry of an earlier run"], self._lease.clear)]
        steps = [Step([], lambda: self._lease.claim(Entry(run.id, PURPOSE, run.now)))]
        if running:
            steps.append(Step([f"{name}: shut down"], self._stop))
        if changes:
            steps.append(Step(changes, lambda: self._change(wanted)))
        return [*steps, Step([f"{name}: start"], self._start, self._done)]

    def _stop(self) -> None:
        try:
            shut_down(self._soap, self._before.vm, self._timeout, each_poll=self._lease.keep)
        except (NeverAsked, PermissionDenied):
            # A guest that was asked may still go down, and then the entry has the next run start it.
            with suppress(GpuopsError):
                (self._lease.give_up if was_asked(self._soap, self._before.vm) else self._lease.clear)()
            raise
        except TimedOut as error:
            # The guest may yet go down, so the entry stays for the next run.
            with suppress(GpuopsError):
                self._lease.give_up()
            raise TimedOut(f"{error.message} If the VM shuts down later, the next run starts it again.") from None

    def _change(self, wanted: Settings) -> None:
        with self._restoring():
            reconfigure(self._soap, self._read(), wanted, self._timeout, self._lease.keep)

    def _start(self) -> None:
        with self._restoring():
            self._power_on()
        self._lease.clear()

    def _read(self) -> Machine:
        """A power operation changes the version that vCenter compares."""
        return read_machine(self._soap, self._ref, self._timeout)

    def _power_on(self) -> None:
        power_on(self._soap, self._before.vm, self._timeout, self._lease.keep)
        self._done.append(f"{self._ref.name}: start")

    @contextmanager
    def _restoring(self) -> Iterator[None]:
        try:
            yield
        except (ConnectionFailed, TimedOut):
            # The task may still succeed, so nothing is undone.
            raise
        except GpuopsError as error:
            try:
                self._restore()
            except GpuopsError as second:
                with suppress(GpuopsError):
                    self._lease.give_up()
                outcome = f"is still off, and the next run starts it. The rollback also failed: {second.message}"
            else:
                outcome = "is running again with its previous devices."
            raise type(error)(f"{error.message} {self._ref.name} {outcome}") from None

    def _restore(self) -> None:
        # Writing the entry fails if another job has taken the VM, which is then left to that job.
        if self._lease.entry:
            self._lease.take(self._lease.entry)
        machine = self._read()
        if machine.settings.devices != self._before.settings.devices:
            reconfigure(self._soap, machine, self._before.settings, self._timeout, self._lease.keep)
            self._done.append(f"{self._ref.name}: restore the previous devices")
        self._power_on()
        self._lease.clear()
