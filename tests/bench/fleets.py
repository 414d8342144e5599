"""The fleets that are measured: one cluster of servers with 4 GPUs and 67 PCI devices each."""

from __future__ import annotations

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


def rollout_fleet(hosts: int, to_reboot: int) -> Fleet:
    """The first hosts lack Shared Direct, and take it up only when they boot."""
    fleet = _fleet(hosts, SERVER_MODELS, {}, {})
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
