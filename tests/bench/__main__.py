"""`make bench`: the CPU time of estimating and planning for a large fleet, and how far plans are from the best."""

from __future__ import annotations

import platform
import random
import sys
import time
from collections.abc import Callable, Sequence

from ansible_collections.gpuops.vsphere.plugins.module_utils._domain import capacity, consolidation
from ansible_collections.gpuops.vsphere.plugins.module_utils._domain.capacity import Subject, Target
from ansible_collections.gpuops.vsphere.plugins.module_utils._domain.capacity_figures import estimate_targets
from ansible_collections.gpuops.vsphere.plugins.module_utils._domain.dpp import Selection
from ansible_collections.gpuops.vsphere.plugins.module_utils._domain.estimate import estimate_host
from ansible_collections.gpuops.vsphere.plugins.module_utils._domain.gpu_card import room_on
from ansible_collections.gpuops.vsphere.plugins.module_utils._domain.gpu_load import load_hosts
from ansible_collections.gpuops.vsphere.plugins.module_utils._domain.gpu_usage import gpu_rows
from ansible_collections.gpuops.vsphere.plugins.module_utils._domain.host import Host
from ansible_collections.gpuops.vsphere.plugins.module_utils._domain.inventory import Entity
from ansible_collections.gpuops.vsphere.plugins.module_utils._domain.packing import Bin
from ansible_collections.gpuops.vsphere.plugins.module_utils._domain.vm import Vm
from ansible_collections.gpuops.vsphere.tests.bench.exhaustive import optimum, planned, ragged_bins, random_bins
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
    return f"{len(rows)} rows for {len(subjects)} profiles, {len(gpu_rows(loads))} GPUs"


def plan(hosts: list[Host], vms: list[Vm], max_moves: int | None) -> str:
    subject = Subject(None, PROFILE)
    seats = [consolidation.seat(load, PROFILE, estimate_host(load, subject), {}) for load in load_hosts(hosts, vms)]
    result = consolidation.result(consolidation.plan_moves(seats, max_moves), seats)
    return f"{len(result['moves'])} moves free {len(result['hosts_freed'])} hosts"


def measure(title: str, work: Callable[[], str]) -> float:
    seconds = []
    while len(seconds) < RUNS:
        room_on.cache_clear()
        start = time.process_time()
        outcome = work()
        seconds.append(time.process_time() - start)
    print(f"  {title:<28}{max(seconds):5.2f} s  {outcome}")
    return max(seconds)


def compare(title: str, fleet: Callable[[int], list[Bin]], max_moves: int | None) -> None:
    fleets = [fleet(seed) for seed in range(SMALL_FLEETS)]
    pairs = [(planned(bins, max_moves), optimum(bins, max_moves)) for bins in fleets]
    hosts = [ours[0] - best[0] for ours, best in pairs if ours[0] != best[0]]
    moves = [ours[1] - best[1] for ours, best in pairs if ours[0] == best[0] and ours[1] != best[1]]
    print(
        f"  {title:<28}best in {sum(ours == best for ours, best in pairs)}; "
        f"more hosts in {len(hosts)} (at most {max(hosts, default=0)}); "
        f"more moves in {len(moves)} (at most {max(moves, default=0)}, "
        f"{sum(moves)} on top of {sum(best[1] for ours, best in pairs)} in all)"
    )


def main() -> int:
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    print(f"CPU time for {HOSTS} hosts and {VMS} VMs, without reading vCenter (slowest of {RUNS} runs)")
    mixed, desktops = large_fleet((2, 3, 4, 6, 12), CLUSTERS), large_fleet((3,), 1)
    slowest = max(
        measure("estimate", lambda: estimate(*mixed)),
        measure("plan", lambda: plan(*desktops, None)),
        measure("plan, max_moves 500", lambda: plan(*desktops, 500)),
    )
    print(f"Plans against exhaustive search, on {SMALL_FLEETS} random fleets of 2 to 10 hosts")
    compare("equal hosts", lambda seed: random_bins(seed, equal_hosts=True), None)
    compare("1 to 4 GPUs", random_bins, None)
    compare("1 to 32 slots", ragged_bins, None)
    compare("1 to 32 slots, max_moves 30", ragged_bins, 30)
    if slowest >= BUDGET_SECONDS:
        print(f"That is over the budget of {BUDGET_SECONDS:g} s.", file=sys.stderr)
    return int(slowest >= BUDGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
