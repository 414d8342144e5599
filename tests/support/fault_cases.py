"""The runs that the fault sweep disturbs on the lab's vCenter. Every module that writes there needs one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from . import drivers
from .fleets import CLUSTER, NIC, fleet, host
from .vsan import EVERYTHING, vsan_fleet


@dataclass(frozen=True)
class Case:
    """`first` are modules with their options that run undisturbed before it. FOLDER stands for a free path."""

    module: str
    fleet: Mapping | None
    options: Mapping
    first: Sequence[tuple[str, Mapping]] = ()
    title: str = ""

    def __str__(self):
        return f"{self.module} {self.title}".strip()


FOLDER = object()
VGPU, FEED = "nvidia_l4-4q", "https://content.example.com/lib.json"
ESX, SCOPE = {"esxi_hostname": "esx01"}, {"cluster": CLUSTER}
DESKTOP = {"name": "desktop-{host}", "vgpus": [VGPU]}
BARE = fleet(host(devices=["L4", "ConnectX-6 Dx"]))
PAIR = {"name": "Nvidia:2@grid_a100d-80c%NVLink", "vgpus": ["grid_a100d-80c"] * 2}
TRAINER = {"name": "trainer", "hardware_version": 21, "power_state": "poweredOff"}
LINKED = fleet(host(devices=["A100-80"] * 2, device_groups=[PAIR], vms=[TRAINER]))
ONE_VM = fleet(host(devices=["L4"], vms=[DESKTOP]))
STOPPED_VM = fleet(host(devices=["L4"], vms=[{**DESKTOP, "power_state": "poweredOff"}]))
TWO_HOSTS = fleet(
    *(host(name, ["L4"], vms=[DESKTOP]) for name in ("esx01", "esx02")), settings={"vgpu.hotmigrate.enabled": True}
)
SUPERVISOR = fleet(
    host(devices=["L4"]),
    cluster={"supervisor": True},
    vm_classes=[{"name": "small"}],
    namespaces=[{"name": "old"}],
    storage_policies=["gold"],
    datastores=["vsan"],
    feeds=[{"url": FEED, "items": ["ubuntu"]}],
)
ENTER = ("host_maintenance", {**ESX, "pinned_vms": "shutdown"})
PROFILE = {"name": "L4 4Q", "vgpu_profile": VGPU}

VCENTER_CASES = [
    Case("dpp", BARE, PROFILE, title="create"),
    Case("dpp", BARE, {"name": "L4 4Q", "state": "absent"}, [("dpp", PROFILE)], title="delete"),
    Case("gpu_audit", ONE_VM, {"dest": FOLDER, "formats": "json"}),
    Case("gpu_export", ONE_VM, {"dest": FOLDER}),
    # A refused query for one host would only cost that host's rows.
    Case("gpu_capacity_report", ONE_VM, {"dest": FOLDER, "formats": "json", "per_host": False}),
    *(
        Case(
            "gpu_driver",
            drivers.fleet(method, 1, esx1={"vms": []}),
            {**drivers.DECLARED[method], "allow_reboot": True},
            title=method,
        )
        for method in drivers.DECLARED
    ),
    Case("gpu_graphics", BARE, {**SCOPE, "graphics_type": "shared"}),
    Case("gpu_passthrough", fleet(host(), host("esx02")), {**SCOPE, "devices": [NIC]}),
    Case("gpu_vm_pool", STOPPED_VM, {"vms": "desktop-*"}, title="start"),
    Case("gpu_vm_pool", ONE_VM, {"vms": "desktop-*", "state": "stopped"}, title="stop"),
    Case("host_maintenance", ONE_VM, ENTER[1], title="enter"),
    Case("host_maintenance", ONE_VM, {**ESX, "state": "absent"}, [ENTER], title="leave"),
    Case("host_reboot", fleet(host(devices=["L4"], reboot_required=True)), {**ESX, "verify_devices": True}, [ENTER]),
    Case(
        "supervisor_library", SUPERVISOR, {**SCOPE, "name": "Releases", "subscription_url": FEED, "datastore": "vsan"}
    ),
    Case("supervisor_namespace", SUPERVISOR, {"name": "ml", "storage_policies": "gold"}, title="create"),
    Case("supervisor_namespace", SUPERVISOR, {"name": "old", "vm_classes": "small"}, title="bind"),
    Case("supervisor_namespace", SUPERVISOR, {"name": "old", "state": "absent"}, title="delete"),
    Case("supervisor_namespace", SUPERVISOR, {"name": "old", "limits": {"memory_mb": 4096}}, title="limit"),
    Case("vgpu_consolidate", TWO_HOSTS, {**SCOPE, "vgpu_profile": VGPU}),
    Case("vgpu_migration", BARE, {**SCOPE, "enabled": True, "drs_automation": True}),
    Case("vm_class_pci", SUPERVISOR, {"name": "gpu", "cpu_count": 2, "memory_mb": 4096, "vgpus": VGPU}, title="create"),
    Case("vm_class_pci", SUPERVISOR, {"name": "small", "state": "absent"}, title="delete"),
    Case("vm_gpu", STOPPED_VM, {"name": "desktop-esx01", "vgpus": "nvidia_l4-12c"}, title="off"),
    Case("vm_gpu", ONE_VM, {"name": "desktop-esx01", "vgpus": "nvidia_l4-12c", "allow_shutdown": True}, title="on"),
    Case("vm_gpu", LINKED, {"name": "trainer", "device_groups": PAIR["name"]}, title="group"),
    Case("vsan_policy", vsan_fleet(), {"name": "gold", "namespaces": "ml"}, title="create"),
    Case("vsan_policy", vsan_fleet(storage_policies=["gold"]), {"name": "gold", "state": "absent"}, title="delete"),
    Case("vsan_services", vsan_fleet(), {**SCOPE, **EVERYTHING}),
]
