"""Reads every VM of an estate for the snapshot, in a number of requests that does not grow with them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache

from ..._core.text import counted
from ..._rollout.evacuation import POWER_OFF_KEY, has_devices
from ..._vcenter.inventory import unescape
from ..._vcenter.io.sdk import moid, optional_text, vim
from ..._vcenter.io.soap import Properties, Soap
from ..._vcenter.io.vm import survey_vms
from ..._vcenter.vm import Vm
from ..estate import Estate
from ..snapshot_details import VmHardware, VmPlace

# No other advanced setting is kept: guestinfo.* holds passwords and tokens.
KEPT_OPTIONS = {key.lower() for key in ("pciPassthru.use64bitMMIO", "pciPassthru.64bitMMIOSizeGB", POWER_OFF_KEY)}
HARDWARE_PATHS = (
    "config.hardware.numCPU",
    "config.hardware.memoryMB",
    "config.version",
    "config.firmware",
    "config.memoryReservationLockedToMax",
    "config.memoryAllocation.reservation",
    "config.extraConfig",
)


def read_all_vms(soap: Soap, estate: Estate) -> tuple[list[Vm], list[str]]:
    """Adds the VMs that the estate lacks. Also returns a sentence about the VMs that cannot be read."""
    known = {vm.moid: vm for load in estate.loads for vm in load.vms}
    others, problems = survey_vms(soap, (key for host in estate.hosts for key in host.vms if key not in known))
    first = next(iter(problems.values()), None)
    unread = [f"The snapshot lacks {counted(len(problems), 'VM')}. {first.message}"] if first else []
    return [*known.values(), *others], unread


def read_places(soap: Soap, vms: Sequence[Vm]) -> dict[str, VmPlace]:
    found = soap.survey(vim.VirtualMachine, (vm.moid for vm in vms), ["parent", "config.managedBy"], "place the VMs")[0]
    folders = _read_folders(soap, found.values())

    @cache
    def place(folder: str | None) -> VmPlace:
        values = folders.get(folder or "", {})
        if not isinstance(values.get("parent"), vim.Folder):
            return VmPlace()
        above = place(moid(values["parent"]))
        namespace = optional_text(values.get("namespace")) or above.namespace
        return VmPlace((*above.folder, unescape(values["name"])), namespace)

    return {
        key: place(values.get("parent") and moid(values["parent"]))._replace(
            managed_by=optional_text(getattr(values.get("config.managedBy"), "extensionKey", None))
        )
        for key, values in found.items()
    }


def read_hardware(soap: Soap, vms: Sequence[Vm]) -> dict[str, VmHardware]:
    """Only of VMs with a device and those of the Supervisor, since the advanced settings are most of a VM's data."""
    wanted = (vm.moid for vm in vms if has_devices(vm) or vm.supervisor_managed)
    found = soap.survey(vim.VirtualMachine, wanted, HARDWARE_PATHS, "read the VMs' sizes")[0]
    return {key: _hardware(values) for key, values in found.items() if "config.version" in values}


def _read_folders(soap: Soap, children: Iterable[Properties]) -> dict[str, Properties]:
    """A request for each level of folders."""
    folders: dict[str, Properties] = {}
    while wanted := {moid(it["parent"]) for it in children if isinstance(it.get("parent"), vim.Folder)} - set(folders):
        level = soap.survey(vim.Folder, sorted(wanted), ["name", "parent", "namespace"], "read the VM folders")[0]
        folders.update({key: level.get(key, {}) for key in wanted})
        children = level.values()
    return folders


def _hardware(values: Properties) -> VmHardware:
    cpus, memory, version, firmware, locked, reservation, options = (values.get(path) for path in HARDWARE_PATHS)
    return VmHardware(
        cpu_count=int(cpus or 0),
        memory_mb=int(memory or 0),
        version=int(str(version).rpartition("-")[2]),
        firmware=str(firmware or "bios"),
        memory_locked=bool(locked),
        memory_reservation_mb=int(reservation or 0),
        options={str(item.key): str(item.value) for item in options or () if item.key.lower() in KEPT_OPTIONS},
    )
