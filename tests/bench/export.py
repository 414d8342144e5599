"""The playbook export against the capacity report, on a large estate."""

from __future__ import annotations

from contextlib import closing

from .cases import LARGE, PLAYBOOK, TARGET_LATENCY_MS
from .fleets import GPUS, PROFILES, Fleet, vgpu_fleet
from .measuring import BenchFailed, Client, LabProcess, progress
from .tables import table, verdict

VMS = 10_000
HOSTS_IN_A_CLUSTER = 64
MOST_TIMES_REPORT = 3
MOST_MEGABYTES = 400


def estate_fleet(hosts: int, vms: int) -> Fleet:
    """Clusters with an image, and every VM running with a vGPU, so that each has to be read."""
    fleet = vgpu_fleet(hosts)
    members = fleet["clusters"][0]["hosts"]
    for number, host in enumerate(members):
        host["vms"] = [{"name": "{host}-vm{n}", "count": len(range(number, vms, hosts)), "vgpus": [PROFILES[0]]}]
    clusters = [
        {"name": f"GPU {start}", "image": True, "hosts": members[start : start + HOSTS_IN_A_CLUSTER]}
        for start in range(0, hosts, HOSTS_IN_A_CLUSTER)
    ]
    return {**fleet, "clusters": clusters}


def export(hosts: int = LARGE, vms: int = VMS) -> str:
    report = Client([PLAYBOOK, "gpuops.vsphere.capacity_report", "-e", "gpu_report_dest=reports"])
    serving = {"shared_direct": GPUS * hosts}
    with closing(LabProcess(estate_fleet(hosts, vms))) as lab:
        reported = lab.run(report, TARGET_LATENCY_MS, {**serving, "capacities": len(PROFILES) * hosts})
        exported = lab.run(Client([PLAYBOOK, "gpuops.vsphere.export"]), TARGET_LATENCY_MS, serving)
    if exported.writes or "Not seen" in exported.output or "Left out" in exported.output:
        raise BenchFailed(f"export had to declare everything and write nothing to vCenter:\n{exported.output[-3000:]}")
    progress(f"export, {hosts} hosts: {exported.seconds:.2f} s")
    ratio = exported.seconds / reported.seconds
    report_row, export_row = (
        [run.requests, f"{run.seconds:.1f} s", f"{run.cpu_seconds:.1f} s", f"{run.peak_bytes / 1e6:.0f} MB"]
        for run in (reported, exported)
    )
    time = verdict(ratio <= MOST_TIMES_REPORT, f"{MOST_TIMES_REPORT}x")
    memory = verdict(exported.peak_bytes < MOST_MEGABYTES * 1e6, f"{MOST_MEGABYTES} MB")
    return table(
        ["Playbook", "Hosts", "VMs", "Requests", "Time", "Client's CPU", "Memory", "Target", "Ratio", "Target"],
        [
            ["`capacity_report`", hosts, vms, *report_row, "", "", ""],
            ["`export`", hosts, vms, *export_row, memory, f"{ratio:.1f}x", time],
        ],
    )
