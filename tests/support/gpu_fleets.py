"""Short ways to describe GPU hosts: as a fleet for the lab, and as domain values for the pure rules."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.load import load_hosts
from ansible_collections.gpuops.vsphere.plugins.module_utils._gpu.models import (
    MODEL_BY_DEVICE,
    MODEL_BY_FAMILY,
    profile_names,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.device import Graphics, PciDevice
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.host import Host
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.inventory import Entity, HostRef
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.vm import Vm

CLUSTER = Entity("cluster", "domain-c1", "GPU", None)


def lab_host(name, *vgpus, devices=("L4",), vms=(), **fields):
    """A host that serves vGPU, with one running VM `<name>-<n>` for each of `vgpus`."""
    running = [{"name": f"{name}-{number}", "vgpus": [vgpu]} for number, vgpu in enumerate(vgpus, 1)]
    return {"name": name, "graphics": "sharedDirect", "devices": list(devices), "vms": [*running, *vms], **fields}


def lab_fleet(*hosts, profiles=(), cluster=None, **fields):
    """One cluster, `GPU`. A profile given as a string is a vGPU profile under its own name."""
    named = [{"name": item, "vgpu": item} if isinstance(item, str) else item for item in profiles]
    return {"clusters": [{"name": "GPU", "hosts": list(hosts), **(cluster or {})}], "profiles": named, **fields}


def host_with(name, *gpus, family="l4", mode="same_size", device_id=None, offers=None, cluster=CLUSTER, **fields):
    """A Host and its running VMs. Each of `gpus` lists the vGPU types on one GPU, such as ["3b", "3q"]."""
    device_id = device_id or MODEL_BY_FAMILY[family].device_ids[0]
    devices, vms = [], []
    for index, types in enumerate(gpus):
        tenants = [
            running_vm(f"{name}-{index}-{n}", f"nvidia_{family}-{kind}", host=name) for n, kind in enumerate(types)
        ]
        vms += tenants
        devices.append(
            PciDevice(
                f"0000:{index + 1:02x}:00.0",
                device_id,
                family.upper(),
                "gpu",
                passthrough_capable=True,
                active_graphics=Graphics("shared_direct", mode),
                graphics_vms=tuple(vm.moid for vm in tenants),
            )
        )
    offered = tuple(profile_names(MODEL_BY_DEVICE[device_id], "nvidia") if offers is None else offers)
    fields = {"version": "8.0.3", "devices": tuple(devices), "vgpu_profiles": offered, **fields}
    return Host(HostRef(name, name, cluster), vms=tuple(vm.moid for vm in vms), **fields), vms


def running_vm(name, *vgpus, host=None):
    return Vm(name, name, host, running=True, vgpus=vgpus)


def loads_of(*hosts_and_vms):
    return load_hosts([host for host, vms in hosts_and_vms], [vm for host, vms in hosts_and_vms for vm in vms])
