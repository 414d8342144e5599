"""The lab states of the audit's tests, and the rules that each has to trip, no more and no fewer."""

from __future__ import annotations

import json
from datetime import datetime, timezone
from pathlib import Path

import yaml

from .fleets import CLUSTER, NIC, host
from .playbooks import ROOT
from .reports import ODD_NAMES

# As it was first written, for all the broken states of vCenter at once. Never regenerate it.
SAMPLE = Path(__file__).with_name("report_version_1_audit.json")
ROLE_DEFAULTS = {
    name.removeprefix("gpu_audit_"): None if "{{" in str(value) else value
    for name, value in yaml.safe_load((ROOT / "roles/gpu_audit/defaults/main.yml").read_text()).items()
}
JOURNAL = "gpuops.journal"
LONG_AGO = datetime(2020, 1, 1, tzinfo=timezone.utc)
VGPU_HOST = {"devices": ["L4", {"model": "ConnectX-6 Dx", "passthrough": True, "label": "rdma"}]}
RDMA = {"device": NIC, "label": "rdma"}
DECLARED = {
    "cluster": CLUSTER,
    "directpath_profiles": ["L4 12C"],
    "vm_classes": ["l4-12c", "l4-whole"],
    "namespaces": [{"name": "ml", "vm_classes": ["small", "l4-12c"], "storage_policies": ["vsan-r1"]}],
    "storage_policies": [{"name": "vsan-r1", "failures_to_tolerate": 1, "raid": "RAID-1", "stripes": 2}],
    "vsan_services": {"unmap": True, "file_service": True},
}


def journal_entry(purpose, lease_until=LONG_AGO):
    until = lease_until.strftime("%Y-%m-%dT%H:%M:%SZ")
    return json.dumps({"version": 1, "run": "0123456789ab", "purpose": purpose, "lease_until": until})


def gpu_class(name, **settings):
    return {"name": name, "cpu_count": 8, "memory_mb": 32768, "memory_reservation": 100, **settings}


def healthy_fleet(endpoint=""):
    """Beside two vGPU hosts: one in passthrough with no driver, one with no GPU, and a class for other hosts.

    With no endpoint, the audit does not look for the Supervisor's clusters.
    """
    members = [
        host("esx01", **VGPU_HOST),
        host("esx02", **VGPU_HOST),
        host("esx03", [{"model": "L4", "passthrough": True}], graphics="shared", driver=None),
        host("esx04", [], graphics="shared", driver=None, vms=[{"name": "spare", "power_state": "poweredOff"}]),
    ]
    supervisor = {"endpoint": endpoint, "file_volumes": True}
    vsan = {"unmap": True, "file_service": True}
    return {
        "clusters": [{"name": CLUSTER, "hosts": members, "supervisor": supervisor, "vsan": vsan}],
        "profiles": [{"name": "L4 12C", "vgpu": "nvidia_l4-12c"}],
        "vm_classes": [
            {"name": "small", "cpu_count": 2, "memory_mb": 4096},
            {"name": "best-effort-medium", "cpu_count": 2, "memory_mb": 8192},
            gpu_class("l4-12c", vgpus=["nvidia_l4-12c"]),
            gpu_class("l4-rdma", vgpus=["nvidia_l4-12c"], directpath_devices=[RDMA]),
            gpu_class("l4-whole", directpath_devices=["10de:27b8"], form="config_spec"),
            gpu_class("elsewhere", vgpus=["grid_a100-40c"]),
        ],
        "storage_policies": [{"name": "vsan-r1", "stripes": 2}, {"name": "scratch", "failures_to_tolerate": 0}],
        "networks": ["VM Network"],
        "namespaces": [
            {
                "name": "ml",
                "vm_classes": ["small", "best-effort-medium", "l4-12c", "l4-rdma", "l4-whole"],
                "storage_policies": ["vsan-r1"],
            },
            {"name": "web", "vm_classes": ["small"]},
        ],
    }


def broken_hosts(fleet):
    fleet["clusters"][0]["hosts"] += [
        host("away", connection_state="notResponding"),
        host(ODD_NAMES["host"], ["T4"], graphics="shared"),
        host("pending", [{"model": "A30", "passthrough": "pending"}]),
        host("packs", ["L4"], assignment_policy="consolidation"),
        host("bare", ["L40S"], driver=None),
        host("older", ["L4"], driver="550.54.10"),
    ]


def broken_classes(fleet):
    fleet["profiles"] = [{"name": ODD_NAMES["profile"], "vgpu": "nvidia_l4-3b"}]
    fleet["vm_classes"] = [item for item in fleet["vm_classes"] if item["name"] != "l4-whole"] + [
        gpu_class("other-label", directpath_devices=[{"device": NIC, "label": "storage"}]),
        gpu_class("unreserved", vgpus=["nvidia_l4-4c"], memory_reservation=50),
    ]
    fleet["namespaces"][0]["vm_classes"] = ["l4-12c", "elsewhere", "other-label", "unreserved"]


def broken_supervisor(fleet):
    fleet["clusters"][0]["supervisor"]["kubernetes_status"] = "ERROR"
    fleet["namespaces"][0].update(error="No address is left", storage_policies=[])
    fleet["clusters"][0]["hosts"][2]["vms"] = [{"name": "holder", "directpath_devices": ["10de:27b8"]}]


def broken_storage(fleet):
    fleet["clusters"][0]["vsan"] = True
    fleet["storage_policies"][0].update(failures_to_tolerate=2)
    fleet["namespaces"][0]["storage_policies"].append("scratch")


# Each edits the healthy fleet. The value is the object of each rule's finding.
VCENTER_STATES = {
    broken_hosts: {
        "host.connected": "host away",
        "host.mode": f"host {ODD_NAMES['host']}",
        "host.reboot": "host pending",
        "host.drift": "hosts of GPU Cluster with NVIDIA L4",
        "driver.loaded": "host bare",
        "driver.drift": "hosts of GPU Cluster with NVIDIA L4",
    },
    broken_classes: {
        "profile.offered": "VM class elsewhere on GPU Cluster",
        "profile.exists": "DirectPath Profile L4 12C",
        "class.exists": "VM class l4-whole",
        "class.devices": "VM class other-label on GPU Cluster",
        "class.reservation": "VM class unreserved on GPU Cluster",
        "binding.class": "namespace ml",
    },
    broken_supervisor: {
        "supervisor.running": "Supervisor of GPU Cluster",
        "namespace.running": "namespace ml",
        "slots.spare": "VM class l4-whole on GPU Cluster",
        "storage.bound": "namespace ml",
    },
    broken_storage: {
        "storage.policy": "storage policy vsan-r1",
        "storage.hosts": "storage policy vsan-r1 on GPU Cluster",
        "storage.tolerance": "storage policy scratch on GPU Cluster",
        "storage.unmap": "vSAN of GPU Cluster",
        "storage.file_service": "vSAN of GPU Cluster",
    },
}


def fleet_with(*edits):
    fleet = healthy_fleet()
    for edit in edits:
        edit(fleet)
    return fleet


def found(result):
    return sorted((item["id"], item["object"]) for item in result["findings"])


def having(result, status):
    return {rule["id"] for rule in result["rules"] if rule["status"] == status}


def gaps(result, rule):
    return [(item["object"], item["cause"]) for item in result["not_examined"] if item["id"] == rule]
