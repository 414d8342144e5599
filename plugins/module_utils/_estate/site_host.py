"""The graphics and the passthrough devices that declare one host as it is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from .._core.documents import Json
from .._core.text import listing
from .._hosts import graphics, passthrough
from .._vcenter.device import Passthrough, PciDevice
from .._vcenter.host import Host
from .site_options import filled, objection

VGPU_MODES = ("same_size", "mixed_size")


@dataclass(frozen=True)
class HostSettings:
    """`left_out` has a sentence for each setting of the host that `graphics` and `passthrough` do not declare."""

    host: Host
    graphics: Json
    passthrough: list[Json]
    left_out: Sequence[str] = ()

    def takes_graphics(self, shared: Json) -> bool:
        """Whether the cluster's `shared` settings declare this host completely, and would not change it."""
        if not self.host.reachable:
            return not shared
        if shared == self.graphics or not self.host.gpus:
            return True
        says_more = "devices" not in shared and self.graphics.items() <= shared.items()
        is_passed_through = not any(gpu.is_host_gpu for gpu in self.host.gpus)
        return says_more and is_passed_through and not _graphics_objection(self.host, shared)

    def takes_passthrough(self, shared: list[Json]) -> bool:
        """An entry for a device that the host does not have is skipped there."""
        if not self.host.reachable:
            return not shared
        present = {name for device in self.host.devices for name in (device.id, device.address)}
        return [entry for entry in shared if entry["device"] in present] == self.passthrough


def host_settings(hosts: Sequence[Host]) -> list[HostSettings]:
    """One task configures all these hosts, and it refuses an address that is a GPU on one and a NIC on another."""
    kinds = defaultdict(set)
    for host in hosts:
        for device in _passed_through(host):
            kinds[device.address].add(device.kind)
    ambiguous = {address for address, found in kinds.items() if len(found) > 1}
    return [_settings(host, ambiguous) for host in hosts]


def _settings(host: Host, ambiguous: Collection[str]) -> HostSettings:
    if not host.reachable:
        return HostSettings(host, {}, [], [f"Left out: the settings of {host.name}, because {host.why_away}."])
    (options, graphics_gaps), (entries, device_gaps) = _graphics(host), _passthrough(host, ambiguous)
    return HostSettings(host, options, entries, [*graphics_gaps, *device_gaps])


def _graphics(host: Host) -> tuple[Json, list[str]]:
    if not host.gpus or host.graphics is None:
        return {}, []
    config, driven = host.graphics, [gpu for gpu in host.gpus if gpu.is_host_gpu]
    policy, subject = {"assignment_policy": config.assignment_policy}, f"the graphics type of {host.name}"
    if any(gpu.graphics_pending for gpu in driven):
        return policy, [f"Left out: {subject}, because a change to it is waiting for a reboot."]
    # One task sets one type. If the GPUs differ, the file declares those that serve vGPU.
    named = [gpu for gpu in driven if gpu.configured_graphics.type == "shared_direct"] or driven
    kind = named[0].configured_graphics.type if named else config.default_type
    modes = {gpu.configured_graphics.vgpu_mode or "same_size" for gpu in named}
    has_modes = kind == "shared_direct" and host.is_at_least(graphics.FIRST_VERSION_WITH_MODES)
    options = filled(
        {
            "graphics_type": kind,
            **policy,
            "vgpu_mode": min(modes) if has_modes and len(modes) == 1 and min(modes) in VGPU_MODES else None,
            "devices": None if (named, kind) == (driven, config.default_type) else [gpu.address for gpu in named],
        }
    )
    if reason := _graphics_objection(host, options):
        return {}, [f"Left out: the graphics settings of {host.name}. {reason}"]
    gaps = []
    if others := [gpu.address for gpu in driven if gpu not in named]:
        gaps.append(f"Left out: {subject} for {listing(others)}, because the host's other GPUs have another type.")
    if len(modes) > 1:
        gaps.append(f"Left out: the vGPU mode of {host.name}, because its GPUs are in different modes.")
    return options, gaps


def _graphics_objection(host: Host, options: Json) -> str | None:
    return objection(options, lambda given: graphics.describe(graphics.plan_host(host, graphics.parse_request(given))))


def _passed_through(host: Host) -> list[PciDevice]:
    return [item for item in host.physical_devices if item.configured != Passthrough() and not item.passthrough_pending]


def _passthrough(host: Host, ambiguous: Collection[str]) -> tuple[list[Json], list[str]]:
    def plan(options: Json) -> list[str]:
        planned = passthrough.plan_host(host, passthrough.parse_requests(options["devices"], "present"))
        waiting = [f"{device} needs a reboot" for device in planned.devices if device.passthrough_pending]
        return passthrough.describe(planned) + waiting

    by_model = defaultdict(list)
    for device in _passed_through(host):
        by_model[device.id].append(device)
    entries, gaps = [], []
    if pending := [str(device) for device in host.physical_devices if device.passthrough_pending]:
        gaps.append(f"Left out: passthrough of {listing(pending)} on {host.name}, which is waiting for a reboot.")
    for model, devices in sorted(by_model.items()):
        of_model = _entries(devices, sum(item.id == model for item in host.devices), ambiguous)
        if reason := objection({"devices": of_model}, plan):
            gaps.append(f"Left out: passthrough of {model} on {host.name}. {reason}")
        else:
            entries += of_model
    return entries, gaps


def _entries(devices: Sequence[PciDevice], fitted: int, ambiguous: Collection[str]) -> list[Json]:
    """`devices` are those of one model that use passthrough or SR-IOV. The host has `fitted` of that model."""
    model, states = devices[0].id, list(map(_state, devices))
    if states == states[:1] * fitted:
        return [{"device": model, **states[0]}]
    if not any(device.address in ambiguous for device in devices):
        return [{"device": device.address, **state} for device, state in zip(devices, states)]
    distinct = [state for number, state in enumerate(states) if state not in states[:number]]
    return [{"device": model, "count": states.count(state), **state} for state in distinct]


def _state(device: PciDevice) -> Json:
    return filled({"label": device.label, "virtual_functions": device.configured.virtual_functions or None})
