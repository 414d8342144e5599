"""The two forms in which a VM class holds its devices: the list `devices`, and a VM `config_spec`."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count
from typing import Any

from ..._core.text import free_text
from ..._gpu.devices import Devices, devices_of, grouped
from ..._vcenter.device import DeviceGroup, DirectPathDevice, pci_id, pci_numbers
from ..vm_class import VmClass

Document = Mapping[str, Any]

DYNAMIC_DEVICES = "dynamic_direct_path_IO_devices"
VGPU_BACKING = "VirtualPCIPassthroughVmiopBackingInfo"
DYNAMIC_BACKING = "VirtualPCIPassthroughDynamicBackingInfo"
GROUP_LIST = "VirtualMachineVirtualDeviceGroups"
GENERATED_SPEC_KEYS = frozenset({"_typeName", "numCPUs", "memoryMB", "deviceChange"})
FIRST_DEVICE_KEY = -20000


def parse_class(document: Document) -> VmClass:
    spec = document.get("config_spec") or {}
    memory_mb = int(_field(document, "memory_MB"))
    return VmClass(
        name=document["id"],
        cpu_count=int(document["cpu_count"]),
        memory_mb=memory_mb,
        cpu_reservation=document.get("cpu_reservation") or 0,
        memory_reservation=100 if _reserves_all(spec, memory_mb) else document.get("memory_reservation") or 0,
        description=free_text(document.get("description")),
        # vCenter builds VMs from config_spec wherever that has devices.
        devices=_spec_devices(spec) or _listed_devices(document.get("devices") or {}),
        namespaces=tuple(sorted(document.get("namespaces") or ())),
        vms=frozenset(document.get("vms") or ()),
        removing=document.get("config_status") == "REMOVING",
        stored=document,
    )


def class_body(before: VmClass | None, after: VmClass) -> dict[str, Any]:
    """The body of a POST or PATCH. Both reservations are always resent, since an omitted one may be cleared."""
    stored = before.stored if before else {}
    spec = stored.get("config_spec") or {}
    body: dict[str, Any] = {"cpu_count": after.cpu_count, "memory_MB": after.memory_mb}
    if before is None or before.description != after.description:
        body["description"] = after.description
    if after.cpu_reservation or stored.get("cpu_reservation") is not None:
        body["cpu_reservation"] = after.cpu_reservation
    reserved_by_spec = before is not None and _reserves_all(spec, before.memory_mb)
    if stored.get("memory_reservation") is not None or (after.memory_reservation and not reserved_by_spec):
        body["memory_reservation"] = after.memory_reservation
    if _uses_config_spec(stored) or after.devices.groups:
        body["config_spec"] = _edited_spec({"_typeName": "VirtualMachineConfigSpec", **spec}, after)
    elif after.devices != (before.devices if before else Devices()):
        body["devices"] = _device_lists(after.devices)
    return body


def _field(document: Document, name: str) -> Any:
    """The SDK and the web reference disagree on the case of two names. We send the SDK's and read either."""
    return document.get(name, document.get(name.lower()))


def _reserves_all(spec: Document, memory_mb: int) -> bool:
    reserved = (spec.get("memoryAllocation") or {}).get("reservation") or 0
    return bool(spec.get("memoryReservationLockedToMax")) or reserved >= memory_mb


def _uses_config_spec(stored: Document) -> bool:
    """True unless the config_spec holds only what vCenter generates from the other fields."""
    spec = stored.get("config_spec") or {}
    has_own_content = any(value for key, value in spec.items() if key not in GENERATED_SPEC_KEYS)
    has_other_devices = any(_managed_device(change) is None for change in spec.get("deviceChange") or ())
    has_own_devices = _spec_devices(spec) and _spec_devices(spec) != _listed_devices(stored.get("devices") or {})
    return bool(has_own_content or has_other_devices or has_own_devices)


def _listed_devices(lists: Document) -> Devices:
    return devices_of(
        (item["profile_name"] for item in lists.get("vgpu_devices") or ()),
        (
            DirectPathDevice(pci_id(item["vendor_id"], item["device_id"]), item.get("custom_label") or None)
            for item in _field(lists, DYNAMIC_DEVICES) or ()
        ),
    )


def _device_lists(devices: Devices) -> dict[str, Any]:
    """Always both lists, since an omitted one may be cleared."""
    dynamic = []
    for item in devices.directpath:
        vendor, device = pci_numbers(item.device)
        dynamic.append(
            {"vendor_id": vendor, "device_id": device, **({"custom_label": item.label} if item.label else {})}
        )
    return {"vgpu_devices": [{"profile_name": name} for name in devices.vgpus], DYNAMIC_DEVICES: dynamic}


def _managed_device(change: Document) -> str | DirectPathDevice | None:
    """A vGPU's profile name, a Dynamic DirectPath device, or None for any other device."""
    backing = (change.get("device") or {}).get("backing") or {}
    if backing.get("_typeName") == VGPU_BACKING and backing.get("vgpu"):
        return str(backing["vgpu"])
    if backing.get("_typeName") == DYNAMIC_BACKING and backing.get("allowedDevice"):
        first = backing["allowedDevice"][0]
        return DirectPathDevice(pci_id(first["vendorId"], first["deviceId"]), backing.get("customLabel") or None)
    return None


def _spec_devices(spec: Document) -> Devices:
    found = [_managed_device(change) for change in spec.get("deviceChange") or ()]
    everything = devices_of(
        (item for item in found if isinstance(item, str)),
        (item for item in found if isinstance(item, DirectPathDevice)),
    )
    return grouped(everything, [_group(spec, entry) for entry in _group_entries(spec)])


def _group_entries(spec: Document) -> list[Document]:
    return list((spec.get("deviceGroups") or {}).get("deviceGroup") or ())


def _membership(change: Document) -> Document:
    return (change.get("device") or {}).get("deviceGroupInfo") or {}


def _group(spec: Document, entry: Document) -> DeviceGroup:
    key = entry["groupInstanceKey"]
    own = [change for change in spec.get("deviceChange") or () if _membership(change).get("groupInstanceKey") == key]
    members = tuple((_membership(change)["sequenceId"], _managed_device(change)) for change in own)
    return DeviceGroup(entry.get("deviceGroupName") or str(key), members)


def _edited_groups(spec: Document, after: VmClass) -> tuple[list[Document], list[tuple[int, DeviceGroup]]]:
    """The entries of all groups, and the new ones with their keys."""
    to_add, entries = list(after.devices.groups), []
    for entry in _group_entries(spec):
        if (group := _group(spec, entry)) in to_add:
            to_add.remove(group)
            entries.append(entry)
    lowest_key = min([0, *(entry["groupInstanceKey"] for entry in _group_entries(spec))])
    new = [(lowest_key - number, group) for number, group in enumerate(to_add, 1)]
    entries += [
        {"_typeName": f"{GROUP_LIST}VendorDeviceGroup", "groupInstanceKey": key, "deviceGroupName": group.name}
        for key, group in new
    ]
    return entries, new


def _edited_spec(spec: Document, after: VmClass) -> dict[str, Any]:
    """Entries for devices that stay are kept as they are, with whatever else they hold."""
    to_add: list[str | DirectPathDevice] = [*after.devices.vgpus, *after.devices.directpath]
    entries, new_groups = _edited_groups(spec, after)
    stays = {entry["groupInstanceKey"]: entry in entries for entry in _group_entries(spec)}
    changes = []
    for change in spec.get("deviceChange") or ():
        if (group_key := _membership(change).get("groupInstanceKey")) in stays:
            changes += [change] if stays[group_key] else []
            continue
        device = _managed_device(change)
        if device is None or device in to_add:
            changes.append(change)
        if device in to_add:
            to_add.remove(device)
    lowest_key = min([FIRST_DEVICE_KEY + 1, *((change.get("device") or {}).get("key") or 0 for change in changes)])
    keys = count(lowest_key - 1, -1)
    changes += [_new_device(device, next(keys)) for device in to_add]
    changes += [
        _new_device(device, next(keys), groupInstanceKey=key, sequenceId=sequence)
        for key, group in new_groups
        for sequence, device in group.members
        if device
    ]

    edited = {**spec, "deviceChange": changes}
    if entries or stays:
        edited["deviceGroups"] = {"_typeName": GROUP_LIST, "deviceGroup": entries}
    for key, value in (("numCPUs", after.cpu_count), ("memoryMB", after.memory_mb)):
        if spec.get(key) is not None:
            edited[key] = value
    if after.memory_reservation == 100 and (spec.get("memoryAllocation") or {}).get("reservation") is not None:
        edited["memoryAllocation"] = {**spec["memoryAllocation"], "reservation": after.memory_mb}
    return edited


def _new_device(device: str | DirectPathDevice, key: int, **membership: int) -> dict[str, Any]:
    backing: dict[str, Any]
    if isinstance(device, str):
        backing = {"_typeName": VGPU_BACKING, "vgpu": device}
    else:
        vendor, model = pci_numbers(device.device)
        allowed = {"_typeName": "VirtualPCIPassthroughAllowedDevice", "vendorId": vendor, "deviceId": model}
        backing = {"_typeName": DYNAMIC_BACKING, "deviceName": "", "allowedDevice": [allowed]}
        if device.label:
            backing["customLabel"] = device.label
    place = {"deviceGroupInfo": {"_typeName": "VirtualDeviceDeviceGroupInfo", **membership}} if membership else {}
    return {
        "_typeName": "VirtualDeviceConfigSpec",
        "operation": "add",
        "device": {"_typeName": "VirtualPCIPassthrough", "key": key, "backing": backing, **place},
    }
