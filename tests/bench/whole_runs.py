"""What users wait for: a `site` with long lists, `esxi_gpu` over an inventory, and filling a pool."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from .cases import PLAYBOOK, TARGET_LATENCY_MS
from .comparison import median
from .export import export
from .fleets import CLUSTER, GPUS, PROFILES, pool_fleet, ready_fleet, site_fleet, site_lists
from .measuring import BenchFailed, Client, LabProcess, Run, progress
from .tables import table, verdict

HOSTS, MANY_HOSTS = 120, 1000
# VM classes and namespaces.
LISTS = ((30, 20), (300, 200))
POOLS = (40, 80, 160)
KEEP_FREE = 2

MOST_LOGINS = 12
MOST_TIMES_ONE_TASK = 8
MOST_TIMES_SHORT_LISTS = 2
MOST_TIMES_LOCALHOST = 3
# Of the CPU time for each host or VM. A cost that grew with the square would give 4 for the pools and 8 for the hosts.
MOST_TIMES_SMALLEST = 1.5

GRAPHICS = {"esxi_gpu_graphics": {"graphics_type": "shared_direct"}}
ONE_TASK = Client([PLAYBOOK], {"gpuops.vsphere.vcenter_info": {}})


def site(hosts: int = HOSTS, lists: Sequence[tuple[int, int]] = LISTS) -> str:
    runs, floor = [], []
    for classes, namespaces in lists:
        variables = {**GRAPHICS, **site_lists(classes, namespaces), "gpu_namespace_verify_access": False}
        files = {"site.yml": json.dumps({**variables, "gpuops_vsphere_cluster": CLUSTER})}
        client = Client([PLAYBOOK, "gpuops.vsphere.site", "-e", "@site.yml"], files=files)
        with closing(LabProcess(site_fleet(hosts, classes, namespaces))) as lab:
            # The median leaves out the first, which compiles Python files.
            floor = floor or [_unchanged(lab, ONE_TASK, hosts, "vcenter_info") for count in range(3)]
            runs.append(_unchanged(lab, client, hosts, f"site, {classes} classes"))
    first, rows = runs[0], []
    for (classes, namespaces), run in zip(lists, runs):
        ratio = run.seconds / median(floor)
        if run is first:
            work = verdict(run.logins <= MOST_LOGINS, f"{MOST_LOGINS} logins")
            time = verdict(ratio <= MOST_TIMES_ONE_TASK, f"{MOST_TIMES_ONE_TASK}x")
        else:
            work = verdict(run.logins <= first.logins and run.tasks <= first.tasks, "no more")
            time = verdict(
                run.seconds <= MOST_TIMES_SHORT_LISTS * first.seconds, f"{MOST_TIMES_SHORT_LISTS}x the first row"
            )
        times = [f"{run.seconds:.1f} s", f"{ratio:.1f}x", time]
        rows.append([hosts, classes, namespaces, run.requests, run.logins, run.tasks, work, *times])
    counts = ["Hosts", "VM classes", "Namespaces", "Requests", "Logins", "Tasks", "Target"]
    return table([*counts, "Time", "Against one task", "Target"], rows)


def inventory(sizes: Sequence[int] = (HOSTS, MANY_HOSTS)) -> str:
    rows, smallest = [], 0.0
    for hosts in sizes:
        fleet = ready_fleet(hosts)
        names = [host["name"] for host in fleet["clusters"][0]["hosts"]]
        with closing(LabProcess(fleet)) as lab:
            local = _unchanged(lab, _role("localhost", {"esxi_gpu_hosts": names}, []), hosts, "from localhost")
            play = _unchanged(lab, _role("all", {}, names), hosts, "over an inventory")
        ratio, each = play.seconds / local.seconds, play.cpu_seconds / hosts
        times = [f"{local.seconds:.1f} s", f"{play.seconds:.1f} s", f"{ratio:.1f}x"]
        # Ansible itself starts a process for each host and task, so a larger play is only held to growing linearly.
        target = "" if smallest else verdict(ratio <= MOST_TIMES_LOCALHOST, f"{MOST_TIMES_LOCALHOST}x")
        rows.append([hosts, play.logins, *times, target, f"{play.cpu_seconds:.1f} s", *_growth(each, smallest)])
        smallest = smallest or each
    times = ["From localhost", "Over an inventory", "Ratio", "Target"]
    return table(["Hosts", "Logins", *times, "CPU time", "For each host", "Target"], rows)


def pool(sizes: Sequence[int] = POOLS) -> str:
    client = Client([PLAYBOOK], {"gpuops.vsphere.gpu_vm_pool": {"vms": "pool-*", "keep_free": KEEP_FREE}})
    rows, smallest = [], 0.0
    for vms in sizes:
        fleet = pool_fleet(vms, PROFILES[0], KEEP_FREE)
        hosts = len(fleet["clusters"][0]["hosts"])
        with closing(LabProcess(fleet)) as lab:
            filling = lab.run(client, 0, {"shared_direct": GPUS * hosts, "vms_started": vms})
            reruns = [lab.run(client, 0, {"shared_direct": GPUS * hosts}) for count in range(3)]
        progress(f"pool, {vms} VMs: {filling.seconds:.2f} s")
        seconds = filling.cpu_seconds - median(reruns, "cpu_seconds")
        times = [f"{filling.cpu_seconds:.1f} s", f"{seconds:.1f} s", *_growth(seconds / vms, smallest)]
        rows.append([vms, hosts, filling.requests, *times])
        smallest = smallest or seconds / vms
    return table(["VMs", "Hosts", "Requests", "CPU time", "Beyond a rerun", "For each VM", "Target"], rows)


def _role(pattern: str, variables: Mapping[str, Any], names: Sequence[str]) -> Client:
    play = {"hosts": pattern, "gather_facts": False, "roles": ["gpuops.vsphere.esxi_gpu"]}
    group = {"hosts": dict.fromkeys(names or ["localhost"]), "vars": {**GRAPHICS, **variables}}
    files = {"role.yml": json.dumps([play]), "hosts.json": json.dumps({"gpu_hosts": group})}
    return Client([PLAYBOOK, "-i", "hosts.json", "role.yml"], files=files)


def _unchanged(lab: LabProcess, client: Client, hosts: int, title: str) -> Run:
    run = lab.run(client, TARGET_LATENCY_MS, {"shared_direct": GPUS * hosts})
    if run.writes or not run.logins:
        raise BenchFailed(f"{title} had to read and change nothing, but had {run.logins} logins, {run.writes} writes.")
    progress(f"{title}, {hosts} hosts: {run.seconds:.2f} s")
    return run


def _growth(each: float, smallest: float) -> list[str]:
    target = verdict(each <= MOST_TIMES_SMALLEST * smallest, f"{MOST_TIMES_SMALLEST:g}x the first row")
    return [f"{each * 1000:.0f} ms", target if smallest else ""]


PARTS = {"site": site, "inventory": inventory, "pool": pool, "export": export}
