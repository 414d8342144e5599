"""Fleets that give a report something of everything to show."""

from __future__ import annotations

import json
from pathlib import Path

# As release 0.1.0 wrote it for the troubled fleet on vSphere 9. Never regenerate it: a new version gets a new file.
SAMPLE = Path(__file__).with_name("report_version_1.json")
ODD_NAMES = {
    "cluster": '=HYPERLINK("x") <i>R&D</i> \\ 100%',
    "host": "@esx-\u6771\u4eac.example.com",
    "vm": "<script>document.title='run'</script> {{ 7 * 6 }} {% raw %}",
    "profile": '-2+3,"{{ 7 * 6 }}" --> </td>',
}


def sample():
    return json.loads(SAMPLE.read_text())


def vms(profile, count, name="vm"):
    return {"name": f"{{host}}-{name}-{{n}}", "count": count, "vgpus": [profile]}


def troubled_fleet():
    """A host in each state, a standalone host, and names that mean something to HTML, spreadsheets and Jinja."""
    two_l4 = {"graphics": "sharedDirect", "devices": [{"model": "L4", "count": 2}]}
    pending = [{"model": "L4", "count": 2}, {"model": "ConnectX-6 Dx", "passthrough": "pending"}]
    active = [{"model": "L4", "count": 2}, {"model": "ConnectX-6 Dx", "passthrough": True, "label": "rdma"}]
    compute = [
        {"name": "esx1.example.com", "vms": [vms("nvidia_l4-12c", 4, "train")]},
        {"name": "esx2.example.com", "vms": [vms("nvidia_l4-3b", 1, "desk"), vms("nvidia_l4-12c", 1, "train")]},
        {"name": "esx3.example.com", "devices": pending},
        {"name": "esx4.example.com", "in_maintenance": True},
        {"name": "esx5.example.com", "connection_state": "notResponding"},
        {"name": "esx6.example.com", "graphics": "shared"},
        {"name": "esx10.example.com", "devices": active},
    ]
    mixed = {
        "name": ODD_NAMES["host"],
        "graphics": "sharedDirect",
        "devices": [{"model": "L4", "vgpu_mode": "mixedSize"}],
        "vms": [{"name": ODD_NAMES["vm"], "vgpus": ["nvidia_l4-3b"]}],
    }
    return {
        "clusters": [
            {"name": "Compute", "host_defaults": two_l4, "hosts": compute},
            {"name": ODD_NAMES["cluster"], "hosts": [mixed]},
        ],
        "hosts": [{"name": "edge.example.com", "graphics": "sharedDirect", "devices": ["T4"]}],
        "profiles": [
            {"name": "L4 12C", "vgpu": "nvidia_l4-12c"},
            {"name": ODD_NAMES["profile"], "vgpu": "nvidia_l4-3b"},
            {"name": "L4 4Q", "vgpu": "nvidia_l4-4q", "capacity_unknown": True},
            {"name": "RDMA NIC", "device": "15b3:101d", "label": "rdma"},
        ],
    }


def large_fleet():
    """640 hosts with two GPUs each, in 20 clusters of three models and of one that mixes them."""
    kinds = [("L4", "nvidia_l4-3b", 16), ("L40S", "nvidia_l40s-12c", 8), ("T4", "grid_t4-4q", 8)]
    clusters = []
    for number in range(1, 21):
        hosts = []
        for index in range(1, 33):
            model, profile, slots = kinds[(index if number == 20 else number) % len(kinds)]
            host = {"name": f"c{number:02}-esx{index:02}.example.com", "devices": [{"model": model, "count": 2}]}
            if (number * 32 + index) % 97 == 0:
                host["in_maintenance"] = True
            elif (number * 32 + index) % 131 == 0:
                host["graphics"] = "shared"
            elif running := min(slots, (number * 5 + index * 7) % (slots + 3)):
                host["vms"] = [vms(profile, running)]
                host["vms"][0]["folder"] = f"Teams/Team {(number * index) % 37 + 1}"
                host["devices"][0]["load"] = [0] if index % 9 == 0 else [(index * hour * 7) % 100 for hour in (1, 2, 3)]
            hosts.append({"graphics": "sharedDirect", "reboot_required": number == 3, **host})
        clusters.append({"name": f"Cluster {number}", "hosts": hosts})
    return {"clusters": clusters}
