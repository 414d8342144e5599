"""The CPU time of estimating and planning for a large fleet, and how far plans are from the best."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity import rows as capacity
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.card import room_on
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.dpp import Selection
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.estimate import estimate_host
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.figures import estimate_targets
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.load import load_hosts
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.rows import Subject, Target
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.usage import gpu_rows
from ansible_collections.gpuops.vsphere.plugins.module_utils._hosts.vgpu_migration import Migration
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.host import GraphicsConfig, Host
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.inventory import Entity
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.vm import Vm
from ansible_collections.gpuops.vsphere.plugins.module_utils._vms import consolidation
from ansible_collections.gpuops.vsphere.plugins.module_utils._vms.make_room import answer
from ansible_collections.gpuops.vsphere.plugins.module_utils._vms.packing import Bin
from ansible_collections.gpuops.vsphere.plugins.module_utils._vms.room_cluster import cluster_of
from ansible_collections.gpuops.vsphere.plugins.module_utils._vms.room_demand import demand_of
from ansible_collections.gpuops.vsphere.plugins.module_utils._vms.room_gpus import only_state
from ansible_collections.gpuops.vsphere.plugins.module_utils._vms.room_search import SEARCH_EFFORT
from ansible_collections.gpuops.vsphere.tests.bench import exhaustive_room
from ansible_collections.gpuops.vsphere.tests.bench.exhaustive import optimum, planned, ragged_bins, random_bins
from ansible_collections.gpuops.vsphere.tests.bench.exhaustive_room import Case, random_case
from ansible_collections.gpuops.vsphere.tests.bench.tables import table, verdict
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import host_with

HOSTS, VMS, CLUSTERS = 640, 10_000, 10
RUNS = 3
BUDGET_SECONDS = 2.0
SMALL_FLEETS = 5000
ROOM_FLEETS, MIXED_ROOM_FLEETS = 500, 300
PROFILE, WHOLE_GPU = "nvidia_l4-3b", "nvidia_l4-24q"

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


def make_room(hosts: list[Host], vms: list[Vm], count: int, policy: str = "performance") -> str:
    graphics = GraphicsConfig("shared_direct", policy)
    loads = load_hosts([replace(host, graphics=graphics) for host in hosts], vms)
    cluster = cluster_of(demand_of("profile", [WHOLE_GPU]), loads, Migration((8, 0, 3), True, True, "manual"))
    found = answer(cluster, count).result()
    if not found["fits"]:
        return f"Short by {found['short_by']:,}, with what would help"
    before, after = found["remaining_before"], found["remaining_after"]
    return f"{len(found['moves']):,} moves raise the number that fits from {before} to {after:,}"


def measure(title: str, work: Callable[[], str]) -> list[str]:
    seconds = []
    while len(seconds) < RUNS:
        room_on.cache_clear()
        only_state.cache_clear()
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
    one_cluster = large_fleet((2, 3, 4, 6, 12), 1)
    rows = [
        measure("Estimate", lambda: estimate(*mixed)),
        measure("Plan", lambda: plan(*desktops, None)),
        measure("Plan, `max_moves: 500`", lambda: plan(*desktops, 500)),
        measure("Make 224 whole GPUs fit", lambda: make_room(*one_cluster, 224)),
        measure("Make 1,572 fit, which is the maximum", lambda: make_room(*one_cluster, 1572)),
        measure("The same on hosts that consolidate", lambda: make_room(*one_cluster, 1572, "consolidation")),
        measure("Make 1,580 fit", lambda: make_room(*one_cluster, 1580)),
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


def compare_room(title: str, cases: Sequence[Case]) -> list[list[str]]:
    rows = []
    outcomes = zip(*(exhaustive_room.compare(case, (SEARCH_EFFORT, 0)) for case in cases))
    for how, found in zip(("", ", greedy passes alone"), outcomes):
        possible = [item for item in found if item.best is not None]
        gaps = [item.planned - item.best for item in found if item.planned is not None and item.best is not None]
        longer = [gap for gap in gaps if gap]
        rows.append(
            [
                title + how,
                f"{len(possible):,} of {len(found):,}",
                str(gaps.count(0)),
                f"{len(longer)}, by at most {max(longer)}" if longer else "0",
                str(len(possible) - len(gaps)),
                str(sum(not item.holds for item in found)),
            ]
        )
    return rows


def room_plans() -> str:
    rows = [
        *compare_room("One vGPU", [random_case(seed) for seed in range(ROOM_FLEETS)]),
        *compare_room("Two vGPUs, or one and a NIC", [random_case(seed, classes=True) for seed in range(ROOM_FLEETS)]),
        *compare_room("Mixed-size GPUs", [random_case(seed, mixed=True) for seed in range(MIXED_ROOM_FLEETS)]),
    ]
    return table(["New VMs", "A plan exists", "Fewest moves", "More moves", "No plan found", 'Wrong "fits"'], rows)
