"""VM classes: what a task asks of one, and what then changes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._core.documents import without_none
from .._core.errors import GpuopsError, InvalidInput, PreconditionFailed
from .._core.plan import Unmet
from .._core.text import as_list, counted, dns_label, free_text, listing, name_list, optional_number
from .._gpu.devices import DeviceRequest, Devices, describe_difference, parse_device_request, wanted_devices
from .._gpu.host_support import judge_host_support
from .._gpu.vgpu_rules import require_one_vm_can_hold
from .._vcenter.host import Host

SETTINGS = ("cpu_count", "memory_mb", "cpu_reservation", "memory_reservation", "description")


@dataclass(frozen=True)
class VmClass:
    """Reservations are in percent. `stored` is vCenter's document, kept so that a write can preserve the rest of it."""

    name: str
    cpu_count: int
    memory_mb: int
    cpu_reservation: int = 0
    memory_reservation: int = 0
    description: str = ""
    devices: Devices = field(default_factory=Devices)
    namespaces: tuple[str, ...] = ()
    vms: frozenset[str] = frozenset()
    removing: bool = False
    stored: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def vm_count(self) -> int:
        return len(self.vms)

    @property
    def uses(self) -> str:
        """Classes belong to the whole vCenter, so these may be another team's."""
        uses = [f"bound to {listing(self.namespaces, len(self.namespaces))}"] if self.namespaces else []
        return " and ".join(uses + ([f"used by {counted(self.vm_count, 'VM')}"] if self.vms else []))

    def settings(self) -> dict[str, Any]:
        return {**{name: getattr(self, name) for name in SETTINGS}, **self.devices.fields()}

    def row(self) -> dict[str, Any]:
        return {"name": self.name, **self.settings(), "namespaces": list(self.namespaces)}


@dataclass(frozen=True)
class Request:
    name: str
    present: bool
    settings: Mapping[str, Any]
    devices: DeviceRequest
    namespaces: tuple[str, ...] = ()


def parse_request(params: Mapping[str, Any]) -> Request:
    description = params.get("description")
    settings = {
        "cpu_count": optional_number(params.get("cpu_count"), "cpu_count", 1),
        "memory_mb": optional_number(params.get("memory_mb"), "memory_mb", 4),
        "cpu_reservation": optional_number(params.get("cpu_reservation"), "cpu_reservation", 0, 100),
        "memory_reservation": optional_number(params.get("memory_reservation"), "memory_reservation", 0, 100),
        "description": None if description is None else free_text(description),
    }
    request = Request(
        dns_label(params.get("name"), "name"),
        params.get("state") != "absent",
        without_none(settings),
        parse_device_request(params),
        name_list(params.get("namespaces"), "namespaces") or (),
    )
    if request.settings.get("memory_mb", 0) % 4:
        raise InvalidInput(f"memory_mb must be a multiple of 4, and {request.settings['memory_mb']} is not.")
    if not request.present and request.devices != DeviceRequest(None, None):
        raise InvalidInput(
            f"state: absent deletes the whole VM class '{request.name}', so it cannot be combined with a device list. "
            "To remove devices, use state: present and list the devices that should remain, or [] for none."
        )
    return request


def needs_hosts(request: Request, check_hosts: str) -> bool:
    """A task that names no device has nothing to check or look up."""
    devices = request.devices
    return devices.names_devices_of_hosts or (
        check_hosts != "skip" and bool(devices.vgpus or devices.directpath or devices.groups)
    )


def wanted_class(request: Request, current: VmClass | None, hosts: Sequence[Host]) -> VmClass:
    if current is None:
        if missing := [name for name in ("cpu_count", "memory_mb") if name not in request.settings]:
            raise InvalidInput(f"There is no VM class '{request.name}'. To create it, give {' and '.join(missing)}.")
        current = VmClass(request.name, 0, 0)
    elif current.removing:
        raise PreconditionFailed(f"The VM class '{current.name}' is being deleted. Run again once it is gone.")
    devices = wanted_devices(request.devices, current.devices, hosts)
    if devices.flat.vgpus != current.devices.flat.vgpus:
        require_one_vm_can_hold(devices.flat.vgpus, hosts)
    # A VM with a vGPU or a passthrough device starts only with all its memory reserved.
    settings = {"memory_reservation": 100, **request.settings} if devices else request.settings
    wanted = replace(current, **settings, devices=devices)
    as_it_is = (devices, wanted.memory_reservation) == (current.devices, current.memory_reservation)
    if devices and wanted.memory_reservation < 100 and not as_it_is:
        raise InvalidInput(
            f"The VM class '{wanted.name}' has a device, so its VMs start only with all their memory reserved. "
            f"memory_reservation is {wanted.memory_reservation}: remove the option, or make it 100."
        )
    return wanted


def left_alone_warnings(request: Request, wanted: VmClass | None) -> list[str]:
    """A row of vm_class_info is valid input even where it says something that this module would not bring about."""
    warnings = []
    if wanted and wanted.devices and wanted.memory_reservation < 100:
        warnings.append(
            f"The VM class '{wanted.name}' has a device but reserves only {wanted.memory_reservation} % of its "
            "memory, so its VMs may not start. Remove the option memory_reservation, and the module reserves all of "
            "the memory."
        )
    if wanted and (unbound := [name for name in request.namespaces if name not in wanted.namespaces]):
        warnings.append(
            f"The VM class '{wanted.name}' is not bound to {listing(unbound)}, and the option namespaces binds "
            "nothing. Bind the class with the option vm_classes of supervisor_namespace."
        )
    return warnings


def needs_groups_of_all_hosts(had: Devices, wanted: Devices, check_hosts: str) -> bool:
    """The first host that offers the new groups settles the check only if the class has no other device."""
    gained = wanted - had
    return check_hosts != "skip" and bool(wanted.groups and gained) and wanted != Devices(groups=gained.groups)


def with_open_offers(hosts: Sequence[Host], wanted: Devices) -> list[Host]:
    """A host lists groups of vGPUs only once it serves vGPU, so its answer does not count until then."""
    needs_vgpu = any(group.vgpus for group in wanted.groups)
    return [
        replace(host, device_groups=None) if needs_vgpu and not any(gpu.serves_vgpu for gpu in host.gpus) else host
        for host in hosts
    ]


def judge_devices(
    current: VmClass | None, wanted: VmClass, hosts: Sequence[Host], unread: str, check_hosts: str
) -> tuple[list[Unmet], list[str]]:
    """Only a class that gains a device has to fit the hosts. `unread` says which hosts may be left out."""
    if check_hosts == "fail" and current and not wanted.devices - current.devices:
        lacks = judge_host_support(wanted.devices, hosts, "warn")[1]
        return [], [f"No host can run a new VM of the VM class '{wanted.name}'. {lack}{unread}" for lack in lacks]
    try:
        return judge_host_support(wanted.devices, hosts, check_hosts)
    except GpuopsError as error:
        raise type(error)(error.message + unread) from None


def describe(before: VmClass | None, after: VmClass | None) -> list[str]:
    uses = f" ({before.uses})" if before and before.uses else ""
    if after is None:
        return [f"VM class {before.name}{uses}: delete"] if before and not before.removing else []
    if before is None:
        lines = [f"create with {counted(after.cpu_count, 'CPU')} and {after.memory_mb} MB of memory"]
    else:
        old, new = before.settings(), after.settings()
        lines = [f"{name} {old[name]!r} -> {new[name]!r}" for name in SETTINGS if old[name] != new[name]]
    lines += describe_difference(before.devices if before else Devices(), after.devices)
    return [f"VM class {after.name}{uses}: {line}" for line in lines]


def with_bindings(current: VmClass, bindings: Mapping[str, Any]) -> VmClass:
    """For check mode. A class cannot be unbound while VMs use it, so it has no VMs once its last binding is gone."""
    kept = [name for name in current.namespaces if name not in bindings]
    namespaces = (*kept, *(name for name, classes in bindings.items() if current.name in as_list(classes)))
    return replace(
        current, namespaces=namespaces, vms=current.vms if namespaces or not current.namespaces else frozenset()
    )


def refuse_deleting_in_use(current: VmClass) -> None:
    if current.uses and not current.removing:
        raise PreconditionFailed(f"The VM class '{current.name}' is {current.uses}. To delete it anyway, set force.")


def existing_vms_warning(before: VmClass | None, after: VmClass | None) -> list[str]:
    if not before or not after or not before.vm_count or replace(after, description=before.description) == before:
        return []
    return [
        f"The {counted(before.vm_count, 'VM')} of the class '{before.name}' will not change, unless annotated with "
        "vmoperator.vmware.com/same-vm-class-resize. New VMs get the edited class."
    ]
