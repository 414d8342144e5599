"""The fleets that are measured: one cluster of servers with 4 GPUs and 67 PCI devices each."""

from __future__ import annotations

import math
from typing import Any

CLUSTER = "GPU Cluster"
GPU = "NVIDIA L4"
GPUS = 4
PCI_DEVICES = 67
SERVER_MODELS = 8
PROFILES = tuple(f"nvidia_l4-{size}" for size in ("3b", "3q", "4q", "6q", "12q"))
# The lab gives every host five devices of its own, and each of ours has a NIC.
_CHIPSET_DEVICES = PCI_DEVICES - 5 - GPUS - 1

Fleet = dict[str, Any]


def passthrough_fleet(hosts: int, enabled: bool, models: int = SERVER_MODELS) -> Fleet:
    return _fleet(hosts, models, {"passthrough": enabled}, {})


def vgpu_fleet(hosts: int, models: int = SERVER_MODELS) -> Fleet:
    profiles = [{"name": name, "vgpu": name} for name in PROFILES]
    return {**_fleet(hosts, models, {}, {"vgpus": [PROFILES[0]]}), "profiles": profiles}


def ready_fleet(hosts: int) -> Fleet:
    return _fleet(hosts, SERVER_MODELS, {}, {})


def site_lists(classes: int, namespaces: int) -> dict[str, Any]:
    """The site file's lists. Each namespace binds three of the classes."""
    sizes = [
        {"name": f"gpu-{n}", "cpu_count": 2 + n % 8, "memory_mb": 8192, "vgpus": [PROFILES[n % len(PROFILES)]]}
        for n in range(classes)
    ]
    teams = [
        {
            "name": f"team-{n}",
            "vm_classes": sorted({f"gpu-{(n + more) % classes}" for more in range(3)}),
            "storage_policies": ["gold"],
        }
        for n in range(namespaces)
    ]
    return {"gpu_vm_class_classes": sizes, "gpu_namespace_namespaces": teams}


def site_fleet(hosts: int, classes: int, namespaces: int) -> Fleet:
    """A Supervisor that already has everything in `site_lists`."""
    fleet, lists = ready_fleet(hosts), site_lists(classes, namespaces)
    fleet["clusters"][0]["supervisor"] = True
    return {
        **fleet,
        "storage_policies": ["gold"],
        "vm_classes": [{**item, "memory_reservation": 100} for item in lists["gpu_vm_class_classes"]],
        "namespaces": lists["gpu_namespace_namespaces"],
    }


def pool_fleet(vms: int, profile: str, spare: int) -> Fleet:
    """As few hosts as hold the pool and the spare slots, at eight to a GPU. The VMs are off, and dealt out in turn."""
    fleet = ready_fleet(math.ceil((vms + spare) / (GPUS * 8)))
    hosts = fleet["clusters"][0]["hosts"]
    for number in range(vms):
        vm = {"name": f"pool-{number}", "vgpus": [profile], "power_state": "poweredOff"}
        hosts[number % len(hosts)]["vms"].append(vm)
    return fleet


def rollout_fleet(hosts: int, to_reboot: int) -> Fleet:
    """The first hosts lack Shared Direct, and take it up only when they boot."""
    fleet = ready_fleet(hosts)
    for host in fleet["clusters"][0]["hosts"][:to_reboot]:
        host.update(graphics="shared", live=False)
    return fleet


def _fleet(hosts: int, models: int, gpu: dict[str, Any], vm: dict[str, Any]) -> Fleet:
    devices = [[{"model": "L4", "count": GPUS, **gpu}, "ConnectX-6 Dx", *_chipset(model)] for model in range(models)]
    members = [
        {
            "name": f"esx{number:03}.example.com",
            "graphics": "sharedDirect",
            "devices": devices[number % models],
            "vms": [{"name": "{host}-vm", **vm}],
        }
        for number in range(hosts)
    ]
    return {"clusters": [{"name": CLUSTER, "hosts": members}]}


def _chipset(model: int) -> list[dict[str, Any]]:
    """Each server model has these at addresses of its own."""
    return [
        {"model": "Host bridge", "address": f"{model:04x}:7f:{n // 8:02x}.{n % 8}", "passthrough_capable": False}
        for n in range(_CHIPSET_DEVICES)
    ]
