"""The vGPUs, Dynamic DirectPath IO devices and device groups that a VM or a VM class is asked to have."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.errors import Ambiguous, NotFound, PreconditionFailed
from .._core.text import as_list, known_keys, listing, name_list, one_name, optional_number
from .._vcenter.device import DeviceGroup, DeviceSelector, DirectPathDevice, parse_device
from .._vcenter.host import Host
from .device_groups import named_groups
from .models import vsphere_spelling

MOST_OF_ONE_DEVICE = 64


@dataclass(frozen=True)
class DeviceRequest:
    """Each list is the exact list of its kind. None leaves that kind as it is."""

    vgpus: tuple[str, ...] | None
    directpath: tuple[tuple[DeviceSelector, str | None], ...] | None
    groups: tuple[str, ...] | None = None

    @property
    def names_devices_of_hosts(self) -> bool:
        return any(selector.by != "id" for selector, label in self.directpath or ())


@dataclass(frozen=True)
class Devices:
    """Sorted, so that equal sets of devices are equal values. A repeat means two.

    The members of `groups` are not among `vgpus` and `directpath`.
    """

    vgpus: tuple[str, ...] = ()
    directpath: tuple[DirectPathDevice, ...] = ()
    groups: tuple[DeviceGroup, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.vgpus or self.directpath or self.groups)

    def __sub__(self, other: Devices) -> Devices:
        return devices_of(
            (Counter(self.vgpus) - Counter(other.vgpus)).elements(),
            (Counter(self.directpath) - Counter(other.directpath)).elements(),
            (Counter(self.groups) - Counter(other.groups)).elements(),
        )

    @property
    def flat(self) -> Devices:
        """With each group's members in its place."""
        members = members_of(self.groups)
        return devices_of((*self.vgpus, *members.vgpus), (*self.directpath, *members.directpath))

    def names(self) -> list[str]:
        kinds = {"vGPU": self.vgpus, "DirectPath device": self.directpath, "device group": self.groups}
        return [f"{kind} {item}" for kind, items in kinds.items() for item in items]

    def fields(self) -> dict[str, Any]:
        directpath = [{"device": item.device, "label": item.label} for item in self.directpath]
        return {
            "vgpus": list(self.vgpus),
            "directpath_devices": directpath,
            "device_groups": list(map(str, self.groups)),
        }


def devices_of(
    vgpus: Iterable[str], directpath: Iterable[DirectPathDevice], groups: Iterable[DeviceGroup] = ()
) -> Devices:
    in_order = sorted(directpath, key=lambda item: (item.device, item.label or ""))
    return Devices(tuple(sorted(vgpus)), tuple(in_order), tuple(sorted(groups, key=str)))


def members_of(groups: Sequence[DeviceGroup]) -> Devices:
    return devices_of(
        (name for group in groups for name in group.vgpus), (item for group in groups for item in group.directpath)
    )


def grouped(everything: Devices, groups: Sequence[DeviceGroup]) -> Devices:
    """The reverse of `flat`."""
    single = everything - members_of(groups)
    return devices_of(single.vgpus, single.directpath, groups)


def parse_device_request(params: Mapping[str, Any]) -> DeviceRequest:
    vgpus, items = name_list(params.get("vgpus"), "vgpus"), params.get("directpath_devices")
    groups = name_list(params.get("device_groups"), "device_groups")
    if items is None:
        return DeviceRequest(vgpus, None, groups)
    directpath = []
    for index, item in enumerate(as_list(items)):
        option = f"directpath_devices[{index}]"
        fields = (
            known_keys(item, ("device", "label", "count"), option) if isinstance(item, Mapping) else {"device": item}
        )
        label = None if fields.get("label") in (None, "") else one_name(fields["label"], f"{option}.label")
        count = optional_number(fields.get("count"), f"{option}.count", 1, MOST_OF_ONE_DEVICE) or 1
        directpath += [(parse_device(fields.get("device"), f"{option}.device"), label)] * count
    return DeviceRequest(vgpus, tuple(directpath), groups)


def wanted_devices(request: DeviceRequest, current: Devices, hosts: Sequence[Host]) -> Devices:
    """vGPU profiles take the spelling that is in use, or that of the hosts, or else vSphere's usual lower case.

    Where the groups are left out they stay, and the other lists have to name their members too.
    """
    if request.groups is not None:
        single = _listed(request, current, hosts)
        return devices_of(single.vgpus, single.directpath, named_groups(request.groups, current.groups, hosts))
    everything = _listed(request, current.flat, hosts)
    if lost := members_of(current.groups) - everything:
        raise PreconditionFailed(
            f"{listing(dict.fromkeys(lost.names()))} belongs to the device group {listing(map(str, current.groups))}, "
            "which can only be removed whole. Set device_groups to the groups that should remain, or to []."
        )
    return grouped(everything, current.groups)


def _listed(request: DeviceRequest, current: Devices, hosts: Sequence[Host]) -> Devices:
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
