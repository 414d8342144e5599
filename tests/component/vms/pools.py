"""Fleets and shorthands for the tests of gpu_vm_pool."""

from __future__ import annotations

import pytest

POOL = "gpu_vm_pool"
B3, C12, C24 = "nvidia_l4-3b", "nvidia_l4-12c", "nvidia_l4-24c"
DESKTOP = {"name": "desktop-1", "vgpus": [B3]}
every_version = pytest.mark.parametrize("version", ["7.0.3", "8.0.3", "9.0"])


def members(count=12, vgpu=B3, running=False, **more):
    state = "poweredOn" if running else "poweredOff"
    return {"name": "gpu-{n}", "count": count, "vgpus": [vgpu] if vgpu else [], "power_state": state, **more}


def host(*vms, name="esx01", gpus=1, **more):
    devices = [{"model": "L4", "count": gpus}]
    return {"name": name, "graphics": "sharedDirect", "devices": devices, "vms": list(vms), **more}


def fleet(*hosts, drs="fullyAutomated", **more):
    return {"clusters": [{"name": "GPU", "drs": drs, "hosts": list(hosts)}], **more}


def names(rows):
    return [row["name"] for row in rows]


def gpu(*numbers):
    return [f"gpu-{number}" for number in numbers]


def running(vcenter):
    return {vm.name for vm in vcenter.state.vms if vm.running}


def touched(vcenter, call="*"):
    return [write.target for write in vcenter.calls(call) if write.write]
