"""The vGPUs and Dynamic DirectPath IO devices that a VM or a VM class is asked to have."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.errors import Ambiguous, NotFound
from .._core.text import as_list, known_keys, listing, name_list, one_name, optional_number
from .._vcenter.device import DeviceSelector, DirectPathDevice, parse_device
from .._vcenter.host import Host
from .models import vsphere_spelling

MOST_OF_ONE_DEVICE = 64


@dataclass(frozen=True)
class DeviceRequest:
    """Each list is the exact list of its kind. None leaves that kind as it is."""

    vgpus: tuple[str, ...] | None
    directpath: tuple[tuple[DeviceSelector, str | None], ...] | None

    @property
    def names_devices_of_hosts(self) -> bool:
        return any(selector.by != "id" for selector, label in self.directpath or ())


@dataclass(frozen=True)
class Devices:
    """Sorted, so that equal sets of devices are equal values. A repeat means two."""

    vgpus: tuple[str, ...] = ()
    directpath: tuple[DirectPathDevice, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.vgpus or self.directpath)

    def names(self) -> list[str]:
        return [f"vGPU {name}" for name in self.vgpus] + [f"DirectPath device {item}" for item in self.directpath]

    def fields(self) -> dict[str, Any]:
        directpath = [{"device": item.device, "label": item.label} for item in self.directpath]
        return {"vgpus": list(self.vgpus), "directpath_devices": directpath}


def devices_of(vgpus: Iterable[str], directpath: Iterable[DirectPathDevice]) -> Devices:
    return Devices(tuple(sorted(vgpus)), tuple(sorted(directpath, key=lambda item: (item.device, item.label or ""))))


def parse_device_request(params: Mapping[str, Any]) -> DeviceRequest:
    vgpus, items = name_list(params.get("vgpus"), "vgpus"), params.get("directpath_devices")
    if items is None:
        return DeviceRequest(vgpus, None)
    directpath = []
    for index, item in enumerate(as_list(items)):
        option = f"directpath_devices[{index}]"
        fields = (
            known_keys(item, ("device", "label", "count"), option) if isinstance(item, Mapping) else {"device": item}
        )
        label = None if fields.get("label") in (None, "") else one_name(fields["label"], f"{option}.label")
        count = optional_number(fields.get("count"), f"{option}.count", 1, MOST_OF_ONE_DEVICE) or 1
        directpath += [(parse_device(fields.get("device"), f"{option}.device"), label)] * count
    return DeviceRequest(vgpus, tuple(directpath))


def wanted_devices(request: DeviceRequest, current: Devices, hosts: Sequence[Host]) -> Devices:
    """vGPU profiles take the spelling that is in use, or that of the hosts, or else vSphere's usual lower case."""
    known = [*dict.fromkeys(name for host in hosts for name in host.vgpu_profiles), *current.vgpus]
    spelling = {vsphere_spelling(name): name for name in known}
    return devices_of(
        current.vgpus
        if request.vgpus is None
        else (spelling.get(vsphere_spelling(name), vsphere_spelling(name)) for name in request.vgpus),
        current.directpath
        if request.directpath is None
        else (DirectPathDevice(_device_id(selector, hosts), label) for selector, label in request.directpath),
    )


def describe_difference(before: Devices, after: Devices) -> list[str]:
    kept, added = before.names(), []
    for name in after.names():
        if name in kept:
            kept.remove(name)
        else:
            added.append(name)
    return [f"remove {name}" for name in kept] + [f"add {name}" for name in added]


def _device_id(selector: DeviceSelector, hosts: Sequence[Host]) -> str:
    if selector.by == "id":
        return selector.value
    devices = [device for host in hosts for device in host.devices]
    found = {device.id: f"{device.id} ({device.name})" for device in devices if selector.matches(device)}
    if not found:
        raise NotFound(f"No host has the device {selector}.{selector.near_misses(devices)}")
    if len(found) > 1:
        raise Ambiguous(
            f"{selector} stands for several devices: {listing(sorted(found.values()))}. Give vendor:device."
        )
    return next(iter(found))
