"""The CPU time of estimating and planning for a large fleet, and how far plans are from the best."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Sequence

from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity import rows as capacity
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.card import room_on
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.dpp import Selection
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.estimate import estimate_host
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.figures import estimate_targets
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.load import load_hosts
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.rows import Subject, Target
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.usage import gpu_rows
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.host import Host
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.inventory import Entity
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.vm import Vm
from ansible_collections.gpuops.vsphere.plugins.module_utils._vms import consolidation
from ansible_collections.gpuops.vsphere.plugins.module_utils._vms.packing import Bin
from ansible_collections.gpuops.vsphere.tests.bench.exhaustive import optimum, planned, ragged_bins, random_bins
from ansible_collections.gpuops.vsphere.tests.bench.tables import table, verdict
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import host_with

HOSTS, VMS, CLUSTERS = 640, 10_000, 10
RUNS = 3
BUDGET_SECONDS = 2.0
SMALL_FLEETS = 5000
PROFILE = "nvidia_l4-3b"

Fleet = tuple[list[Host], list[Vm]]


def large_fleet(sizes: Sequence[int], clusters: int) -> Fleet:
    """Hosts with two to eight L4, each GPU given to one of `sizes`, and VMs in slots drawn at random."""
    chance = random.Random(0)
    layout = [[chance.choice(sizes) for gpu in range(chance.randint(2, 8))] for host in range(HOSTS)]
    slots = [
        (host, gpu) for host, gpus in enumerate(layout) for gpu, size in enumerate(gpus) for slot in range(24 // size)
    ]
    tenants: list[list[list[str]]] = [[[] for size in gpus] for gpus in layout]
    for host, gpu in chance.sample(slots, VMS):
        tenants[host][gpu].append(f"{layout[host][gpu]}{'b' if layout[host][gpu] <= 3 else 'q'}")
    entities = [Entity("cluster", f"domain-c{number}", f"Cluster {number}", None) for number in range(clusters)]
    built = [
        host_with(f"esx{number}", *gpus, cluster=entities[number % clusters]) for number, gpus in enumerate(tenants)
    ]
    return [host for host, vms in built], [vm for host, vms in built for vm in vms]


def estimate(hosts: list[Host], vms: list[Vm]) -> str:
    loads = load_hosts(hosts, vms)
    subjects = capacity.select_subjects(Selection(), [], hosts, "the fleet")
    targets = [*{Target(host.ref.cluster) for host in hosts}, *(Target(host.ref.cluster, host.ref) for host in hosts)]
    table = estimate_targets(loads, subjects, targets)
    rows = [capacity.row(target, *pair) for target in targets for pair in zip(subjects, table[target])]
    return f"{len(rows):,} rows for {len(subjects)} profiles, {len(gpu_rows(loads)):,} GPUs"


def plan(hosts: list[Host], vms: list[Vm], max_moves: int | None) -> str:
    subject = Subject(None, PROFILE)
    seats = [consolidation.seat(load, PROFILE, estimate_host(load, subject), {}) for load in load_hosts(hosts, vms)]
    result = consolidation.result(consolidation.plan_moves(seats, max_moves), seats)
    return f"{len(result['moves']):,} moves free {len(result['hosts_freed'])} hosts"


def measure(title: str, work: Callable[[], str]) -> list[str]:
    seconds = []
    while len(seconds) < RUNS:
        room_on.cache_clear()
        start = time.process_time()
        outcome = work()
        seconds.append(time.process_time() - start)
    slowest = max(seconds)
    return [title, outcome, f"{slowest:.2f} s", verdict(slowest < BUDGET_SECONDS, f"under {BUDGET_SECONDS:g} s")]


def compare(title: str, fleet: Callable[[int], list[Bin]], max_moves: int | None) -> list[str]:
    fleets = [fleet(seed) for seed in range(SMALL_FLEETS)]
    pairs = [(planned(bins, max_moves), optimum(bins, max_moves)) for bins in fleets]
    hosts = [ours[0] - best[0] for ours, best in pairs if ours[0] != best[0]]
    moves = [ours[1] - best[1] for ours, best in pairs if ours[0] == best[0] and ours[1] != best[1]]
    gaps = [f"{len(gap)}, by at most {max(gap)}" if gap else "0" for gap in (hosts, moves)]
    return [title, f"{sum(ours == best for ours, best in pairs):,} of {len(pairs):,}", *gaps]


def times() -> str:
    mixed, desktops = large_fleet((2, 3, 4, 6, 12), CLUSTERS), large_fleet((3,), 1)
    rows = [
        measure("Estimate", lambda: estimate(*mixed)),
        measure("Plan", lambda: plan(*desktops, None)),
        measure("Plan, `max_moves: 500`", lambda: plan(*desktops, 500)),
    ]
    return table(["Work", "Result", "CPU time", "Target"], rows)


def plans() -> str:
    rows = [
        compare("Equal", lambda seed: random_bins(seed, equal_hosts=True), None),
        compare("1 to 4 GPUs each", random_bins, None),
        compare("1 to 32 slots each", ragged_bins, None),
        compare("1 to 32 slots each, `max_moves: 30`", ragged_bins, 30),
    ]
    return table(["Hosts", "Best plan found", "Plans with more hosts", "Plans with more moves"], rows)
