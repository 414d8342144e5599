"""Which PCI devices of a host are handed to VMs: requests, the choice of devices, and what must be refused."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from .._core.errors import Ambiguous, InvalidInput, NotFound, PreconditionFailed, Unsupported
from .._core.text import as_list, counted, known_keys, listing, one_name, whole_number
from .._vcenter.device import DeviceSelector, Passthrough, PciDevice, parse_device
from .._vcenter.host import Host, require_settled
from .._vcenter.vm import Vm, users_of
from .in_use import THE_ROLE_EVACUATES

REQUEST_KEYS = ("device", "count", "label", "virtual_functions", "state")


@dataclass(frozen=True)
class Request:
    """`label` None leaves labels alone, and "" clears them."""

    device: DeviceSelector
    present: bool = True
    count: int | None = None
    label: str | None = None
    virtual_functions: int = 0

    def applied_to(self, device: PciDevice) -> PciDevice:
        if not self.present:
            if self.label and self.label != device.label:
                return device
            if self.virtual_functions:
                return replace(device, configured=replace(device.configured, virtual_functions=0))
            return replace(device, configured=replace(device.configured, enabled=False))
        label = device.label if self.label is None else self.label or None
        return replace(device, configured=Passthrough(not self.virtual_functions, self.virtual_functions), label=label)


@dataclass(frozen=True)
class Usage:
    """Who uses a host's devices. It is costly to read, so only hosts with something to change get one."""

    vms: Sequence[Vm]
    uplinks: Mapping[str, str]
    storage: Mapping[str, str]


@dataclass(frozen=True)
class DeviceChange:
    before: PciDevice
    after: PciDevice
    at_next_boot: bool = False

    @property
    def rebinds(self) -> bool:
        return self.after.configured not in (self.before.configured, self.before.active)


@dataclass(frozen=True)
class HostPlan:
    """`devices` are the ones that the task names, as they are expected to be afterwards.

    A `deferred` plan is for the host once it is evacuated, and is not carried out now.
    """

    host: Host
    devices: tuple[PciDevice, ...]
    changes: tuple[DeviceChange, ...]
    deferred: bool = False


def parse_requests(value: object, state: str, option: str = "devices") -> tuple[Request, ...]:
    items = as_list(value)
    if not items:
        raise InvalidInput(f"{option} is an empty list, which selects nothing. Name at least one device.")
    return tuple(dict.fromkeys(_request(item, state, f"{option}[{index}]") for index, item in enumerate(items)))


def _request(item: object, default_state: str, option: str) -> Request:
    fields = known_keys(item, REQUEST_KEYS, option) if isinstance(item, Mapping) else {"device": item}
    state = str(fields.get("state") or default_state).strip().lower()
    if state not in ("present", "absent"):
        raise InvalidInput(f"{option}.state must be present or absent, not '{state}'.")
    count, label, functions = (fields.get(key) for key in ("count", "label", "virtual_functions"))
    if state == "absent" and count is not None:
        raise InvalidInput(
            f"{option}: count cannot be combined with state: absent, because it never disables a device. Name the "
            "devices to disable by their PCI addresses."
        )
    return Request(
        device=parse_device(fields.get("device"), f"{option}.device"),
        present=state == "present",
        count=None if count is None else whole_number(count, f"{option}.count", 1),
        label=label if label in (None, "") else one_name(label, f"{option}.label"),
        virtual_functions=0 if functions is None else whole_number(functions, f"{option}.virtual_functions", 1),
    )


def require_match(request: Request, hosts: Sequence[Host], where: str) -> None:
    devices = [device for host in hosts for device in host.devices]
    if not any(map(request.device.matches, devices)):
        raise NotFound(f"No host in {where} has the device {request.device}.{request.device.near_misses(devices)}")
    if request.present and request.device.by == "address":
        _require_one_kind(hosts, request.device)


def _require_one_kind(hosts: Sequence[Host], address: DeviceSelector) -> None:
    """The slot of one server's GPU may hold another's disk controller."""
    found = [(host, device) for host in hosts for device in host.devices if address.matches(device)]
    examples = {device.kind: f"{device.name} on {host.name}" for host, device in reversed(found)}
    if len(examples) > 1:
        raise Ambiguous(
            f"{address} is a different kind of device on different hosts: {listing(sorted(examples.values()))}. "
            "Give vendor:device, or narrow the scope."
        )


def plan_host(host: Host, requests: Sequence[Request], usage: Usage | None = None, may_defer: bool = False) -> HostPlan:
    """Without `usage` the plan only tells whether there is anything to do."""
    wanted = _choose(host, requests, usage)
    changes = [
        DeviceChange(item, wanted[item.address]) for item in host.devices if wanted.get(item.address, item) != item
    ]
    if usage and may_defer and any(item.rebinds and _vm_users(host, item.before, usage) for item in changes):
        return replace(plan_host(host, requests, replace(usage, vms=())), deferred=True)
    if usage:
        changes = [_admit(host, change, usage) for change in changes]
    for change in changes:
        if change.rebinds and host.rebinds_live and not change.at_next_boot:
            wanted[change.after.address] = replace(change.after, active=change.after.configured)
    return HostPlan(host, tuple(wanted[address] for address in sorted(wanted)), tuple(changes))


def _choose(host: Host, requests: Sequence[Request], usage: Usage | None) -> dict[str, PciDevice]:
    wanted: dict[str, PciDevice] = {}
    for request in (item for item in requests if item.count is None):
        for device in _capable_matches(host, request):
            outcome = request.applied_to(device)
            if wanted.setdefault(device.address, outcome) != outcome:
                raise InvalidInput(f"Two entries of devices ask for different settings of {device} on {host.name}.")

    # Counted requests first keep what already suits them, the most particular first, so a rerun picks the same.
    with_count = sorted((item for item in requests if item.count), key=lambda item: item.label is None)
    missing = {request: request.count or 0 for request in with_count if _capable_matches(host, request)}
    for only_suited in (True, False):
        for request, count in missing.items():
            free = [
                device
                for device in _capable_matches(host, request)
                if device.address not in wanted and (not only_suited or request.applied_to(device) == device)
            ]
            chosen = sorted(free, key=partial(_cost, host, request, usage))[:count]
            wanted.update((device.address, request.applied_to(device)) for device in chosen)
            missing[request] -= len(chosen)
    for request, count in missing.items():
        if count:
            raise PreconditionFailed(
                f"count asks for {request.count} of {request.device}, but {host.name} is {counted(count, 'device')} "
                "short. Lower count, or remove this host from the scope."
            )
    return wanted


def _cost(host: Host, request: Request, usage: Usage | None, device: PciDevice) -> tuple[bool, bool, bool, bool, str]:
    change = DeviceChange(device, request.applied_to(device))
    return (
        bool(usage and change.rebinds and any(users(host, device, usage) for users in (_vm_users, _uplinks, _storage))),
        device.label not in (None, change.after.label),
        change.after.configured != device.configured,
        change.after.configured != device.active,
        device.address,
    )


def _capable_matches(host: Host, request: Request) -> list[PciDevice]:
    matches = [device for device in host.devices if request.device.matches(device)]
    if not request.present:
        return matches
    if request.virtual_functions and (gpu := next((device for device in matches if device.kind == "gpu"), None)):
        raise Unsupported(
            f"{gpu} on {host.name} is a GPU, whose virtual functions NVIDIA's driver makes by itself. "
            "For vGPU, set the graphics type to shared_direct instead."
        )
    capable = [
        device
        for device in matches
        if (device.max_virtual_functions >= request.virtual_functions > 0)
        or (device.passthrough_capable and not request.virtual_functions)
    ]
    if matches and not capable:
        ability = (
            f"offers at most {counted(matches[0].max_virtual_functions, 'virtual function')}"
            if request.virtual_functions
            else "is not capable of passthrough"
        )
        raise Unsupported(f"{matches[0]} on {host.name} {ability}. Check VT-d/IOMMU and SR-IOV in the server's BIOS.")
    return capable


def _released_together(host: Host, device: PciDevice) -> list[PciDevice]:
    return [
        other
        for other in host.devices
        if other.address == device.address or (device.released_with and other.released_with == device.released_with)
    ]


def _vm_users(host: Host, device: PciDevice, usage: Usage) -> list[str]:
    affected = [*_released_together(host, device), *_virtual_functions(host, device)]
    return list(dict.fromkeys(vm.name for item in affected for vm in users_of(item, usage.vms)))


def _virtual_functions(host: Host, card: PciDevice) -> list[PciDevice]:
    """vSphere does not say whose a virtual function is, but it sits on the bus of its card."""
    if not card.active.virtual_functions:
        return []
    bus, physical = card.address.rpartition(":")[0], {item.address for item in host.physical_devices}
    return [item for item in host.devices if item.address.startswith(f"{bus}:") and item.address not in physical]


def _uplinks(host: Host, device: PciDevice, usage: Usage) -> list[str]:
    return [usage.uplinks[item.address] for item in _released_together(host, device) if item.address in usage.uplinks]


def _storage(host: Host, device: PciDevice, usage: Usage) -> list[str]:
    return [usage.storage[item.address] for item in _released_together(host, device) if item.address in usage.storage]


def may_take_storage(plan: HostPlan) -> bool:
    """Whether something other than GPUs and NICs is to be released. Only then are the host's disks worth reading."""
    return any(item.kind == "other" for change in plan.changes for item in _released_together(plan.host, change.before))


def _admit(host: Host, change: DeviceChange, usage: Usage) -> DeviceChange:
    if not change.rebinds:
        return change
    if vms := _vm_users(host, change.before, usage):
        raise PreconditionFailed(
            f"{change.before} on {host.name} is in use by the running VM {listing(vms)}. "
            f"Power it off or move it first. {THE_ROLE_EVACUATES} Nothing was changed."
        )
    if (adapters := _storage(host, change.before, usage)) and change.after.configured.enabled:
        raise PreconditionFailed(
            f"{change.before} on {host.name} carries disks that the host itself uses, as {listing(adapters)}. "
            "Choose another device by address or with count. Nothing was changed."
        )
    uplinks = _uplinks(host, change.before, usage)
    if uplinks and change.after.configured.enabled:
        raise PreconditionFailed(
            f"{change.before} on {host.name} carries the host's own networking, as {listing(uplinks)}. "
            "Take it off its switch first, or choose another device by address or with count. Nothing was changed."
        )
    # An uplink may have virtual functions, but rebinding it now would drop its link.
    return replace(change, at_next_boot=bool(uplinks or adapters))


def require_applied(written: Sequence[HostPlan], planned_again: Sequence[HostPlan]) -> None:
    again = {plan.host.moid: plan for plan in planned_again}
    for plan in (again[item.host.moid] for item in written):
        require_settled(plan.host, describe(plan))


def describe(plan: HostPlan) -> list[str]:
    return [f"{plan.host.name}: {change.before}: {_describe(change)}" for change in plan.changes]


def _describe(change: DeviceChange) -> str:
    old, new = change.before.configured, change.after.configured
    parts = []
    if old.enabled != new.enabled:
        parts.append(f"{'enable' if new.enabled else 'disable'} passthrough")
    if old.virtual_functions != new.virtual_functions:
        functions = counted(new.virtual_functions, "virtual function")
        parts.append(f"enable SR-IOV with {functions}" if new.virtual_functions else "disable SR-IOV")
    if change.before.label != change.after.label:
        parts.append(f"set the label '{change.after.label}'" if change.after.label else "clear the label")
    return ", ".join(parts)


def last_vgpu_warnings(plans: Sequence[HostPlan]) -> list[str]:
    warnings = []
    for plan in plans:
        taken = {change.after.address for change in plan.changes if change.after.configured.enabled}
        serving = {
            gpu.address for gpu in plan.host.gpus if gpu.is_host_gpu and gpu.configured_graphics.type == "shared_direct"
        }
        if serving and serving <= taken:
            warnings.append(
                f"{plan.host.name} loses its last GPU that serves vGPU, because a GPU in passthrough cannot also "
                "serve vGPU."
            )
    return warnings


def settings(devices: Iterable[PciDevice]) -> dict[str, Any]:
    return {device.address: _settings(device) for device in devices}


def _settings(device: PciDevice) -> dict[str, Any]:
    return {
        "enabled": device.configured.enabled,
        "virtual_functions": device.configured.virtual_functions,
        "label": device.label,
    }


def host_row(plan: HostPlan) -> dict[str, Any]:
    return {
        **plan.host.ref.identity(),
        "reboot_required": any(device.passthrough_pending for device in plan.devices),
        "deferred": describe(plan) if plan.deferred else [],
        "devices": [
            {
                "address": device.address,
                "id": device.id,
                "name": device.name,
                "kind": device.kind,
                **_settings(device),
                "active": device.active.enabled,
                "active_virtual_functions": device.active.virtual_functions,
            }
            for device in plan.devices
        ],
    }
