"""A host's graphics settings: its default, its assignment policy, and each GPU's type and vGPU mode."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._core.errors import InvalidInput, NotFound, PreconditionFailed, Unsupported
from .._core.text import as_list, listing
from .._vcenter.device import DeviceSelector, Graphics, PciDevice, parse_device
from .._vcenter.host import GraphicsConfig, Host
from .._vcenter.vm import Vm, users_of
from .in_use import THE_ROLE_EVACUATES

FIRST_VERSION_WITH_MODES = (8, 0, 3)


@dataclass(frozen=True)
class Request:
    graphics_type: str | None = None
    assignment_policy: str | None = None
    vgpu_mode: str | None = None
    devices: tuple[DeviceSelector, ...] | None = None


@dataclass(frozen=True)
class HostPlan:
    """`gpus` are the ones that the task covers, as they are now. A `deferred` plan is not carried out now."""

    host: Host
    gpus: tuple[PciDevice, ...]
    before: GraphicsConfig
    after: GraphicsConfig
    deferred: bool = False

    @property
    def changed_gpus(self) -> list[PciDevice]:
        return [gpu for gpu in self.gpus if self.before.of(gpu.address) != self.after.of(gpu.address)]


def parse_request(params: Mapping[str, Any]) -> Request:
    devices = params.get("devices")
    if devices == []:
        raise InvalidInput("devices is an empty list, which selects nothing. Name a GPU or leave it out.")
    request = Request(
        params.get("graphics_type"),
        params.get("assignment_policy"),
        params.get("vgpu_mode"),
        None if devices is None else tuple(parse_device(item, "devices") for item in as_list(devices)),
    )
    if request.vgpu_mode and request.graphics_type == "shared":
        raise InvalidInput("vgpu_mode applies only to the graphics type shared_direct.")
    return request


def after_passthrough(hosts: Sequence[Host], rows: Sequence[Mapping[str, Any]]) -> list[Host]:
    """The hosts as gpu_passthrough would leave them. `rows` are the `hosts` of its result."""
    try:
        states = {
            (row["moid"], item["address"]): (bool(item["enabled"]), bool(item["active"]))
            for row in rows
            for item in row["devices"]
        }
    except (KeyError, TypeError):
        raise InvalidInput("assume_passthrough must be the hosts list that gpu_passthrough returns.") from None

    def assumed(host: Host, device: PciDevice) -> PciDevice:
        if device.kind != "gpu" or (host.moid, device.address) not in states:
            return device
        enabled, active = states[host.moid, device.address]
        if device.active.enabled and not active and host.driver_loaded is not False:
            # The driver claims it at once, with the graphics type that it has now.
            claimed = Graphics(device.configured_graphics.type, device.configured_graphics.vgpu_mode or "same_size")
            device = replace(device, active_graphics=claimed)
        return replace(
            device,
            configured=replace(device.configured, enabled=enabled),
            active=replace(device.active, enabled=active),
        )

    return [replace(host, devices=tuple(assumed(host, device) for device in host.devices)) for host in hosts]


def covered_gpus(host: Host, request: Request) -> list[PciDevice]:
    return [
        gpu
        for gpu in host.gpus
        if gpu.is_host_gpu and (request.devices is None or any(item.matches(gpu) for item in request.devices))
    ]


def skip_reason(host: Host, request: Request) -> str | None:
    if not host.gpus or host.graphics is None:
        return "no NVIDIA GPU"
    if request.devices and not covered_gpus(host, request):
        return "no matching GPU outside passthrough"
    return None


def require_matches(hosts: Sequence[Host], request: Request, where: str) -> None:
    gpus = [gpu for host in hosts for gpu in host.gpus]
    if not gpus:
        raise NotFound(f"No host in {where} has an NVIDIA GPU.")
    for selector in request.devices or ():
        if not any(map(selector.matches, gpus)):
            raise NotFound(f"No host in {where} has the GPU {selector}.{selector.near_misses(gpus)}")


def plan_host(host: Host, request: Request) -> HostPlan:
    before = host.graphics
    if before is None:
        raise Unsupported(f"{host.name} has no graphics settings.")
    if request.vgpu_mode and not host.is_at_least(FIRST_VERSION_WITH_MODES):
        raise Unsupported(f"vgpu_mode needs ESXi 8.0 Update 3 or later, and {host.name} runs {host.version}.")
    gpus = covered_gpus(host, request)
    default_type = request.graphics_type if request.devices is None else None
    after = replace(
        before,
        default_type=default_type or before.default_type,
        assignment_policy=request.assignment_policy or before.assignment_policy,
    )
    overrides = dict(before.overrides)
    for gpu in gpus:
        current = before.of(gpu.address)
        wanted = Graphics(request.graphics_type or current.type, current.vgpu_mode)
        # A GPU with no mode of its own is in same-size mode.
        if request.vgpu_mode and request.vgpu_mode != (current.vgpu_mode or "same_size"):
            wanted = replace(wanted, vgpu_mode=request.vgpu_mode)
        if wanted != current:
            overrides[gpu.address] = wanted
    return HostPlan(host, tuple(gpus), before, replace(after, overrides=overrides))


def admit(plan: HostPlan, vms: Sequence[Vm], may_defer: bool) -> HostPlan:
    """Refuses or defers a plan that would change a GPU under a running VM."""
    for gpu in plan.changed_gpus:
        wanted, active = plan.after.of(gpu.address), gpu.active_graphics
        stays_as_it_runs = wanted.type == active.type and wanted.vgpu_mode in (None, active.vgpu_mode)
        if not stays_as_it_runs and (users := users_of(gpu, vms)):
            if may_defer:
                return replace(plan, deferred=True)
            raise PreconditionFailed(
                f"{gpu} on {plan.host.name} is in use by the running VM {listing(vm.name for vm in users)}. "
                f"Power it off or move it first, for instance with host_maintenance. {THE_ROLE_EVACUATES} "
                "Nothing was changed."
            )
    return plan


def describe(plan: HostPlan) -> list[str]:
    before, after = plan.before, plan.after
    fields = [
        ("default graphics type", before.default_type, after.default_type),
        ("assignment policy", before.assignment_policy, after.assignment_policy),
    ]
    for gpu in plan.gpus:
        old, new = before.of(gpu.address), after.of(gpu.address)
        fields.append((f"{gpu}: graphics type", str(old.type), str(new.type)))
        fields.append((f"{gpu}: vGPU mode", old.vgpu_mode or "same_size", new.vgpu_mode or "same_size"))
    return [f"{plan.host.name}: {name} {old} -> {new}" for name, old, new in fields if old != new]


def driverless_warning(plans: Sequence[HostPlan]) -> list[str]:
    hosts = [plan.host.name for plan in plans if any(gpu.active_graphics.type == "basic" for gpu in plan.gpus)]
    return (
        [
            f"No NVIDIA host driver runs on {listing(hosts)}, so VMs cannot use the GPUs there yet. Install the "
            "driver, for example with gpu_driver."
        ]
        if hosts
        else []
    )


def settings(plan: HostPlan, config: GraphicsConfig) -> dict[str, Any]:
    gpus = {gpu.address: config.of(gpu.address) for gpu in plan.gpus}
    return {
        "graphics_type": config.default_type,
        "assignment_policy": config.assignment_policy,
        "devices": {key: {"graphics_type": item.type, "vgpu_mode": item.vgpu_mode} for key, item in gpus.items()},
    }


def host_row(plan: HostPlan, request: Request) -> dict[str, Any]:
    gpus = [replace(gpu, configured_graphics=plan.after.of(gpu.address)) for gpu in plan.gpus]
    return {
        **plan.host.ref.identity(),
        "graphics_type": plan.after.default_type,
        "assignment_policy": plan.after.assignment_policy,
        # The policy needs no reboot, so a task that sets only the policy asks for none.
        "reboot_required": bool(request.graphics_type or request.vgpu_mode)
        and any(gpu.graphics_pending for gpu in gpus),
        "deferred": describe(plan) if plan.deferred else [],
        "devices": [
            {
                "address": gpu.address,
                "id": gpu.id,
                "name": gpu.name,
                "graphics_type": gpu.configured_graphics.type,
                "vgpu_mode": gpu.configured_graphics.vgpu_mode,
                "active_graphics_type": gpu.active_graphics.type,
                "active_vgpu_mode": gpu.active_graphics.vgpu_mode,
            }
            for gpu in gpus
        ],
    }
