"""Vendor device groups: fixed partitions of a host's GPUs that a VM gets whole."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from . import class_spec
from .fleet_items import FleetError, checked_item
from .model import GroupOffer, Host, Membership, VmDevice


def offer(entry: Any, gpu_count: int = 0) -> GroupOffer:
    """Without `partitions`, the GPUs form groups in the order of the host's devices."""
    item = checked_item("device group", entry, "vgpus directpath_devices partitions")
    devices = [checked_item("DirectPath device", it, "label", "device") for it in item.get("directpath_devices", [])]
    members = [
        *(VmDevice("vgpu", vgpu=name) for name in item.get("vgpus", [])),
        *(VmDevice("dynamic", allowed=(it["device"],), label=it.get("label", "")) for it in devices),
    ]
    size = len(item.get("vgpus", []))
    runs = [range(at, at + size) for at in range(0, gpu_count - size + 1, size)] if size else [()]
    return GroupOffer(item["name"], members, [tuple(part) for part in item.get("partitions", runs)])


def members_of(entries: Sequence[Any], hosts: Iterable[Host]) -> list[VmDevice]:
    """The devices of a VM or class. An entry is the name of a group that one of `hosts` has, or a whole description."""
    known = {group.name: group for host in hosts for group in host.device_groups} if entries else {}
    devices = []
    for key, entry in enumerate(entries):
        if isinstance(entry, str) and entry not in known:
            raise FleetError(f"no host has the device group {entry}")
        group = known[entry] if isinstance(entry, str) else offer(entry)
        devices += [replace(it, group=Membership(key, group.name, n)) for n, it in enumerate(group.members, 1)]
    return devices


def with_groups(config_spec: dict[str, Any], members: Sequence[VmDevice]) -> dict[str, Any]:
    """A class's `config_spec` with these devices and their groups."""
    changes, groups = list(config_spec.get("deviceChange") or []), {}
    for index, member in enumerate(members):
        assert member.group
        key, ids = -1 - member.group.key, [int(part, 16) for it in member.allowed for part in it.split(":")]
        dynamic = [{"vendor_id": ids[0], "device_id": ids[1], "custom_label": member.label}] if ids else []
        vgpus = [{"profile_name": member.vgpu}] if member.vgpu else []
        lists = {"vgpu_devices": vgpus, class_spec.DYNAMIC_DEVICES: dynamic}
        (change,) = class_spec.with_devices({}, lists)["deviceChange"]
        place = {"groupInstanceKey": key, "sequenceId": member.group.sequence}
        change["device"].update(
            key=-40000 - index, deviceGroupInfo={"_typeName": "VirtualDeviceDeviceGroupInfo", **place}
        )
        changes.append(change)
        groups[key] = {
            "_typeName": "VirtualMachineVirtualDeviceGroupsVendorDeviceGroup",
            "groupInstanceKey": key,
            "deviceGroupName": member.group.name,
        }
    listed = {"_typeName": "VirtualMachineVirtualDeviceGroups", "deviceGroup": list(groups.values())}
    return {**config_spec, "deviceChange": changes, "deviceGroups": listed}
