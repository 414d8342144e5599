"""A snapshot's hosts and VMs as the lab's own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ..vcenter import boot_needs, device_groups
from ..vcenter.capacity import NoRoom, config_of, free_placements, offered_types
from ..vcenter.catalog import CARDS, VGPU_TYPES
from ..vcenter.fleet_software import HOST_DRIVER
from ..vcenter.model import GroupOffer, Host, PciDevice, Vm, VmDevice
from ..vcenter.packages import (
    DAEMON_BUILD,
    DAEMON_COMPONENT,
    DRIVER_COMPONENT,
    Component,
    Image,
    base_image_of,
    driver_in,
    with_driver,
)
from .cards import Cards, gbps, gpus_of, serves_vgpu
from .document import Json

AGENT_EXTENSION = "com.vmware.vim.eam"
BRIDGE = "0000:00:00.0"
# No host has this, so a VM with it stays where it is.
NO_SUCH_DEVICE = "0000:0000"
POWER_STATES = {"on": "poweredOn", "off": "poweredOff", "suspended": "suspended"}
CONNECTION_STATES = {"connected": "connected", "disconnected": "disconnected"}


def camel_case(word: str | None) -> str | None:
    return word and re.sub(r"_([a-z])", lambda match: match[1].upper(), word)


def configure(host: Host, entry: Json, vms: Sequence[Json], cards: Cards) -> None:
    host.connection_state = CONNECTION_STATES.get(entry["state"], "notResponding")
    host.in_maintenance = entry["in_maintenance"]
    host.live_passthrough = host.live_graphics = entry["rebinds_without_reboot"]
    host.memory_mb = entry["memory_mb"] or host.memory_mb
    host.vmotion_gbps = entry["vmotion_mbps"] and gbps(entry["vmotion_mbps"])
    host.default_graphics_type = camel_case(entry["graphics_type"]) or "shared"
    host.assignment_policy = entry["assignment_policy"] or "performance"
    host.devices = [_device(item, entry, cards) for item in entry["devices"]]
    if all(device.address != BRIDGE for device in host.devices):
        host.devices.insert(0, PciDevice(BRIDGE, CARDS["Host bridge"], passthrough_capable=False))
    _link_virtual_functions(host)
    _find_mig(host, entry, vms, cards)
    host.device_groups = [_offer(group, host, vms) for group in entry["device_groups"] if _has_members(group)]
    host.reboot_required = entry["reboot_required"] and not any(item.passthrough_pending for item in host.devices)


def install(host: Host, driver: Json, image: Image | None) -> bool:
    """Returns whether the driver's version had to be assumed."""
    components = dict(image.components) if image else {}
    is_assumed = False
    if driver["packages"] is not None:
        found = [_component(name, version, components) for name, version in driver["packages"].items()]
        components = {item.name: item for item in (*(it for it in components.values() if not it.kind), *found)}
    elif driver["loaded"] is False:
        components = with_driver(components, None)
    elif driver["version"] and _release(driver_in(components) or "") != _release(driver["version"]):
        components = with_driver(components, f"{_release(driver['version'])}-{HOST_DRIVER.partition('-')[2]}")
    elif driver["loaded"] and not driver["version"]:
        components, is_assumed = components if driver_in(components) else with_driver(components, HOST_DRIVER), True
    # A driver that is installed and not loaded serves nothing until the host boots.
    if driver["loaded"] is False and driver_in(components):
        host.staged_components, components = components, with_driver(components, None)
    host.components, host.driver = components, driver_in(components)
    follows_image = image and image.base_image.startswith(host.version)
    host.base_image = image.base_image if follows_image else base_image_of(host.version)
    return is_assumed


def equip(vm: Vm, entry: Json, host: Host) -> None:
    vm.power_state, vm.template = POWER_STATES[entry["power_state"]], entry["template"]
    vm.connection_state = entry["connection_state"].replace("disconnected", "connected")
    vm.tools_running = entry["tools_running"] or not vm.running
    vm.managed_by = AGENT_EXTENSION if entry["agent"] else entry["managed_by"]
    vm.namespace, vm.vm_class, vm.drs = entry["namespace"], entry["vm_class"], camel_case(entry["drs"])
    vm.devices = [
        *(VmDevice("vgpu", vgpu=name) for name in entry["vgpus"]),
        *(_passthrough(item, host) for item in entry["passthrough"]),
        *[VmDevice("dynamic", allowed=(NO_SUCH_DEVICE,), address=BRIDGE)] * bool(entry["unknown_devices"]),
    ]
    for key, group in enumerate(entry["device_groups"]):
        for member in device_groups.members_of([as_in_a_fleet(group)], ()):
            alike = [it for it in vm.devices if not it.group and config_of(it) == config_of(member)]
            for device in alike[:1]:
                device.group = replace(member.group, key=key)
    if hardware := entry["hardware"]:
        vm.cpu_count, vm.memory_mb, vm.firmware = hardware["cpu_count"], hardware["memory_mb"], hardware["firmware"]
        vm.hardware_version, vm.extra_config = hardware["version"], dict(hardware["options"])
        vm.memory_locked, vm.memory_reservation_mb = hardware["memory_locked"], hardware["memory_reservation_mb"]
    else:
        boot_needs.provide(vm)


def seat_vgpus(host: Host, vms: Sequence[tuple[Vm, Json]]) -> None:
    """Each running vGPU goes onto the GPU that listed its VM. No host reports its placement in the GPU's memory."""
    seated: dict[str, list[VmDevice]] = {}
    for vm, entry in vms:
        wanted = [device for device in vm.devices if device.kind == "vgpu"] if vm.running else []
        for number, device in enumerate(wanted):
            able = [gpu for gpu in host.gpus if any(it.name == device.vgpu for it in offered_types(host, gpu))]
            if candidates := [gpu for gpu in able if gpu.address in entry["gpus"]] or able:
                device.address = candidates[number % len(candidates)].address
                seated.setdefault(device.address, []).append(device)
    for address, residents in seated.items():
        if host.device(address).active_vgpu_mode == "mixedSize" and not host.device(address).mig:
            largest_first = sorted(residents, key=lambda device: -VGPU_TYPES[device.vgpu].size_gb)
            for order in (residents, largest_first):
                with suppress(NoRoom):
                    _lay_out(order)
                    break


def as_in_a_fleet(group: Json) -> Json:
    devices = [{"device": it["device"], "label": it["label"] or ""} for it in group["directpath_devices"]]
    return {"name": group["name"], "vgpus": group["vgpus"], "directpath_devices": devices}


def _has_members(group: Json) -> bool:
    return bool(group["vgpus"] or group["directpath_devices"])


def _offer(group: Json, host: Host, vms: Sequence[Json]) -> GroupOffer:
    """No host reports which GPUs are linked. A VM's group shows some, and adjacent idle GPUs are assumed to be."""
    offer, size = device_groups.offer(as_in_a_fleet(group)), len(group["vgpus"])
    positions = {gpu.address: index for index, gpu in enumerate(host.gpus)}
    users = (vm for vm in vms if any(it["name"] == group["name"] for it in vm["device_groups"]))
    held = [tuple(positions[at] for at in vm["gpus"] if at in positions) for vm in users]
    seen = list(dict.fromkeys(part for part in held if len(part) == size))
    rest = [index for index in positions.values() if all(index not in part for part in seen)]
    if size:
        offer.partitions = sorted(
            [*seen, *(tuple(rest[at : at + size]) for at in range(0, len(rest) - size + 1, size))]
        )
    return offer


def _lay_out(residents: Sequence[VmDevice]) -> None:
    for index, device in enumerate(residents):
        places = free_placements(VGPU_TYPES[device.vgpu], list(residents[:index]))
        if not places:
            raise NoRoom(device.vgpu)
        device.offset = places[0]


def _device(item: Json, host: Json, cards: Cards) -> PciDevice:
    device = PciDevice(
        item["address"],
        cards.of(host, item),
        passthrough_capable=item["passthrough_capable"],
        passthrough_enabled=item["passthrough_configured"],
        passthrough_active=item["passthrough_active"],
        label=item["label"] or "",
        virtual_functions_requested=item["virtual_functions_configured"],
        virtual_functions=item["virtual_functions_active"],
        uplink="vswitch" if item["used_by_host"] == "network" else None,
        disk="vmfs" if item["used_by_host"] == "storage" else None,
    )
    if graphics := item["graphics"]:
        device.graphics_type = camel_case(graphics["configured_type"])
        device.vgpu_mode = "mixedSize" if graphics["configured_mode"] == "mixed_size" else "sameSize"
        driven = graphics["active_type"] in ("shared", "shared_direct")
        active = graphics["active_type"] if driven else graphics["configured_type"] or host["graphics_type"]
        device.active_graphics_type = camel_case(active) or "shared"
        is_reported = graphics["active_mode"] in ("same_size", "mixed_size")
        device.active_vgpu_mode = camel_case(graphics["active_mode"]) if is_reported else device.vgpu_mode
        device.mig = graphics["active_mode"] == "multi_instance_gpu"
    return device


def _link_virtual_functions(host: Host) -> None:
    """vSphere does not mark them. They follow their card, have its vendor, and have no functions of their own."""
    for parent in (device for device in host.devices if device.virtual_functions):
        functions = [
            device
            for device in host.devices
            if device.card.vendor_id == parent.card.vendor_id and device.address > parent.address
            if device.card.is_nic and not (device.card.max_virtual_functions or device.physical_function)
        ]
        for function in functions[: parent.virtual_functions]:
            function.physical_function = parent.address


def _find_mig(host: Host, entry: Json, vms: Sequence[Json], cards: Cards) -> None:
    """Before 8.0 Update 3 a host reports no mode. It is inferred from a GPU's VMs, or from the offered profiles."""
    unreported = [gpu for gpu in gpus_of(entry) if serves_vgpu(gpu) and not gpu["graphics"]["active_mode"]]
    in_use = {at: cards.is_mig(vm["vgpus"][0]) for vm in vms if vm["vgpus"] for at in vm["gpus"]}
    shown: dict[tuple[str, ...], set[bool]] = {}
    for gpu in sorted(unreported, key=lambda gpu: gpu["address"] not in in_use):
        offered = cards.offered_by(entry, gpu)
        modes, seen = set(map(cards.is_mig, offered)), shown.setdefault(offered, set())
        mig = in_use.get(gpu["address"], min(modes - seen or modes, default=False))
        host.device(gpu["address"]).mig = mig
        seen.add(mig)


def _passthrough(item: Json, host: Host) -> VmDevice:
    allowed = (item["device"] or NO_SUCH_DEVICE,)
    known = any(device.address == item["address"] for device in host.devices)
    if item["dynamic"] or not known:
        return VmDevice("dynamic", allowed=allowed, label=item["label"] or "", address=item["address"])
    return VmDevice("fixed", allowed=allowed, address=item["address"])


def _release(version: str) -> str:
    return version.partition("-")[0]


def _component(package: str, version: str, in_image: dict[str, Component]) -> Component:
    """A host lists VIBs, and an image components. One of the same kind and release is taken to hold that VIB."""
    kind = Component(package, version).kind
    usual = Component(DAEMON_COMPONENT, _release(version) + DAEMON_BUILD) if kind == "daemon" else None
    usual = usual or Component(DRIVER_COMPONENT if kind else package, version)
    twin = next((item for item in in_image.values() if kind and item.kind == kind), usual)
    own_version = twin.version if _release(twin.version) == _release(version) else usual.version
    return replace(twin, version=own_version, vib=package, vib_version=version)
