"""The two forms in which a VM class holds PCI devices, and the one-way sync between them."""

from __future__ import annotations

from typing import Any

DYNAMIC_DEVICES = "dynamic_direct_path_IO_devices"
PCI_DEVICE = "VirtualPCIPassthrough"


def is_pci_change(change: dict[str, Any]) -> bool:
    return (change.get("device") or {}).get("_typeName") == PCI_DEVICE


def with_size(config_spec: dict[str, Any], cpu_count: int, memory_mb: int) -> dict[str, Any]:
    return {"_typeName": "VirtualMachineConfigSpec", **config_spec, "numCPUs": cpu_count, "memoryMB": memory_mb}


def with_devices(config_spec: dict[str, Any], devices: dict[str, Any]) -> dict[str, Any]:
    """`config_spec` with its PCI devices generated from `devices`."""
    changes = [change for change in config_spec.get("deviceChange") or [] if not is_pci_change(change)]
    for index, vgpu in enumerate(devices.get("vgpu_devices") or []):
        backing = {"_typeName": f"{PCI_DEVICE}VmiopBackingInfo", "vgpu": vgpu["profile_name"]}
        changes.append(_addition(-20000 - index, backing))
    for index, device in enumerate(devices.get(DYNAMIC_DEVICES) or []):
        ids = {"vendorId": device["vendor_id"], "deviceId": device["device_id"]}
        backing = {
            "_typeName": f"{PCI_DEVICE}DynamicBackingInfo",
            "deviceName": "",
            "allowedDevice": [{"_typeName": f"{PCI_DEVICE}AllowedDevice", **ids}],
        }
        if device.get("custom_label"):
            backing["customLabel"] = device["custom_label"]
        changes.append(_addition(-30000 - index, backing))
    rest = {key: value for key, value in config_spec.items() if key != "deviceChange"}
    return {**rest, "deviceChange": changes} if changes else rest


def _addition(key: int, backing: dict[str, Any]) -> dict[str, Any]:
    device = {"_typeName": PCI_DEVICE, "key": key, "backing": backing}
    return {"_typeName": "VirtualDeviceConfigSpec", "operation": "add", "device": device}
