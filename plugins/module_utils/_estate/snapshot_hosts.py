"""The snapshot's hosts, with their devices and VMs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from .._core.documents import Json
from .._core.text import folded, natural_key
from .._hosts.facts import nvidia_packages
from .._vcenter.device import DeviceGroup, DirectPathDevice, PciDevice
from .._vcenter.host import Host
from .._vcenter.vm import Vm
from .estate import Estate
from .snapshot_details import Details, VmPlace
from .snapshot_names import Names


def vgpu_type_entries(hosts: Sequence[Host]) -> list[Json]:
    offers = {
        name: offer for host in hosts for name in host.vgpu_profiles if (offer := host.vgpu_offers.get(folded(name)))
    }
    return [
        {
            "name": name,
            "device": offer.device_id,
            "size_gb": offer.size_gb,
            "mig": offer.mig,
            "stun_times": [{"mbps": mbps, "seconds": seconds} for mbps, seconds in offer.stun_seconds],
        }
        for name, offer in sorted(offers.items(), key=lambda item: natural_key(item[0]))
    ]


def directpath_entry(device: DirectPathDevice, names: Names) -> Json:
    return {"device": device.device, "label": names.optional("label", device.label)}


def group_entries(groups: Iterable[DeviceGroup], names: Names) -> list[Json]:
    return [
        {
            "name": names.of("group", group.name),
            "vgpus": [names.vgpu(name) for name in group.vgpus],
            "directpath_devices": [directpath_entry(device, names) for device in group.directpath],
        }
        for group in groups
    ]


def host_entry(host: Host, estate: Estate, details: Details, names: Names) -> Json:
    packages = estate.packages.get(host.moid)
    uses = {
        **dict.fromkeys(details.storage.get(host.moid, ()), "storage"),
        **dict.fromkeys(details.uplinks.get(host.moid, ()), "network"),
    }
    return {
        "cluster": host.ref.cluster and host.ref.cluster.moid,
        "state": host.state,
        "version": host.version,
        "in_maintenance": host.in_maintenance,
        "reboot_required": host.reboot_flagged,
        "rebinds_without_reboot": host.rebinds_live,
        "memory_mb": details.memory_mb.get(host.moid),
        "vmotion_mbps": details.bandwidths.get(host.moid),
        "graphics_type": host.graphics and host.graphics.default_type,
        "assignment_policy": host.graphics and host.graphics.assignment_policy,
        "driver": {
            "loaded": host.driver_loaded,
            "version": host.shown_driver,
            "packages": None if packages is None else nvidia_packages(packages),
        },
        "vgpu_profiles": list(host.vgpu_profiles),
        "device_groups": group_entries(details.device_groups.get(host.moid, ()), names),
        "reservations": dict(details.reservations.get(host.moid, {})),
        "devices": [
            _device(device, host, uses.get(device.address), names)
            for device in host.devices
            if device.kind != "other" or device.passthrough_capable
        ],
    }


def vm_entries(estate: Estate, details: Details, names: Names) -> list[Json]:
    hosts = {host.moid: host for host in estate.hosts}
    classes = {vm: item.name for item in estate.classes for vm in item.vms}
    overrides = {vm: level for item in estate.migrations.values() for vm, level in item.vm_automation.items()}
    entries = []
    for vm in sorted(details.vms, key=lambda vm: natural_key(vm.moid)):
        if (host := hosts.get(vm.host or "")) is None:
            continue
        place, hardware = details.places.get(vm.moid, VmPlace()), details.hardware.get(vm.moid)
        entries.append(
            {
                "id": vm.moid,
                "name": names.of("machine", vm.name),
                "host": host.moid,
                "folder": [
                    names.of("namespace" if name == place.namespace else "folder", name) for name in place.folder
                ],
                "power_state": "on" if vm.running else "suspended" if vm.suspended else "off",
                "connection_state": vm.connection_state,
                "template": vm.template,
                "tools_running": vm.tools_running,
                "agent": vm.agent,
                "managed_by": names.optional("extension", place.managed_by),
                "namespace": names.optional("namespace", place.namespace),
                "vm_class": names.optional("class", classes.get(vm.moid)),
                "drs": overrides.get(vm.moid),
                "vgpus": [names.vgpu(name) for name in vm.vgpus],
                "gpus": [gpu.address for gpu in host.gpus if gpu.serves_vgpu and vm.moid in gpu.graphics_vms],
                "passthrough": _passthrough(vm, host, names) if vm.pci_addresses else [],
                "device_groups": group_entries(vm.device_groups, names),
                "unknown_devices": len(vm.unknown_devices),
                "hardware": hardware and hardware._asdict(),
            }
        )
    return entries


def _device(device: PciDevice, host: Host, use: str | None, names: Names) -> Json:
    own = host.graphics.overrides.get(device.address) if host.graphics else None
    graphics = {
        "configured_type": own and own.type,
        "configured_mode": own and own.vgpu_mode,
        "active_type": device.active_graphics.type,
        "active_mode": device.active_graphics.vgpu_mode,
        "memory_mb": device.memory_mb,
    }
    return {
        "address": device.address,
        "id": device.id,
        "name": device.name,
        "kind": device.kind,
        "label": names.optional("label", device.label),
        "used_by_host": use,
        "passthrough_capable": device.passthrough_capable,
        "passthrough_configured": device.configured.enabled,
        "passthrough_active": device.active.enabled,
        "max_virtual_functions": device.max_virtual_functions,
        "virtual_functions_configured": device.configured.virtual_functions,
        "virtual_functions_active": device.active.virtual_functions,
        "graphics": graphics if device.kind == "gpu" else None,
    }


def _passthrough(vm: Vm, host: Host, names: Names) -> list[Json]:
    """Each dynamic device gets the address that it holds. The addresses that are left are those of fixed ones."""
    ids: Mapping[str | None, str] = {device.address: device.id for device in host.devices}
    labels: Mapping[str | None, str | None] = {device.address: device.label for device in host.devices}
    left, entries = list(vm.pci_addresses), []
    for wanted in sorted(vm.directpath, key=lambda item: not item.label):
        matching = [at for at in left if ids.get(at) == wanted.device and wanted.label in (None, labels[at])]
        address = None if None in left and not (vm.running and matching) else next(iter([*matching, *left]))
        left.remove(address)
        label = names.optional("label", wanted.label)
        entries.append({"dynamic": True, "device": wanted.device, "label": label, "address": address})
    return entries + [{"dynamic": False, "device": ids.get(at), "label": None, "address": at} for at in left]
