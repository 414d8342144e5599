"""The audit's rules for a Supervisor's workload clusters and the free slots that their nodes need."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from .._core.documents import dig
from .._core.text import counted, listing
from .._report.findings import ERROR, INFO
from .._tkg.status import Observed, unreadiness
from .._tkg.topology import Pool
from .._vcenter.device import DeviceGroup, DirectPathDevice
from .facts import UNSEEN_HOME, ClusterFacts, Facts
from .rule import BLOCKED, NOT_DECLARED, NOT_REVEALED, Gap, NotExamined, Problem, Rule, always, known, problem_if
from .supervisor import CREATE
from .vm_classes import Offer, class_offers, missing_devices


class Demand(NamedTuple):
    offer: Offer
    cluster: str
    observed: Observed
    pool: Pool


def _free_nodes(offer: Offer) -> tuple[int, str]:
    """How many more VMs of the class fit at most, and the device that sets that limit."""
    if missing_devices(offer):
        raise NotExamined(BLOCKED, "No host can supply the devices of the VM class.")
    by_cluster = [known(offer.vsphere.capacity.get(key, UNSEEN_HOME)) for key in offer.clusters]
    devices = offer.vm_class.devices
    needed: Counter[str | DirectPathDevice | DeviceGroup] = Counter(
        [*devices.vgpus, *devices.directpath, *devices.groups]
    )
    limits, doubts = [], []
    for device, count in needed.items():
        figures = [capacity[device] for capacity in by_cluster]
        if unknown := [item for item in figures if item.remaining is None]:
            doubts.append(f"The free slots of {device} are not known: {unknown[0].problem}.")
        else:
            free = sum(item.remaining or 0 for item in figures)
            reasons = listing(sorted({item.zero_reason.replace("_", " ") for item in figures if item.zero_reason}))
            why = f" ({reasons})" if reasons and not free else ""
            limits.append((free // count, f"{counted(free, 'free slot')} of {device}{why}"))
    if doubts and all(nodes for nodes, text in limits):
        raise NotExamined(NOT_REVEALED, doubts[0])
    return min(limits)


def _slots_free(offer: Offer) -> Problem | None:
    nodes, limit = _free_nodes(offer)
    return None if nodes else Problem(f"No further VM of the class fits: the hosts have {limit}.")


def _own_clusters(facts: Facts) -> Iterator[tuple[str, ClusterFacts | Gap]]:
    yield from facts.unsearched.items()
    for cluster in facts.clusters:
        if cluster.wanted.namespace:
            yield cluster.title, cluster
        elif dig(cluster.wanted.connection, "supervisor"):
            yield (
                cluster.title,
                Gap(NOT_DECLARED, "The cluster's supervisor option has its own address, vCenter or account."),
            )


def _demands(facts: Facts) -> Iterator[tuple[str, Demand | Gap]]:
    for name, cluster in _own_clusters(facts):
        try:
            found = known(cluster)
            for pool, vm_class in found.gpu_pools(facts.vsphere):
                if found.home and isinstance(found.observed, Observed):
                    offer = Offer(known(facts.vsphere), found.home, vm_class, pool.zone)
                    yield f"pool {pool.name} of {name}", Demand(offer, found.wanted.name, found.observed, pool)
        except NotExamined as missing:
            yield name, missing.gap


def _pool_fits(demand: Demand) -> Problem | None:
    """A node that is still booting already uses its slot. Its VM is named after the cluster and the pool."""
    offer, pool = demand.offer, demand.pool
    size = demand.observed.size(pool)
    if size is None:
        raise NotExamined(
            NOT_REVEALED, "The autoscaler sets the pool's size, and its MachineDeployment cannot be read."
        )
    vms = (vm for load in offer.vsphere.loads_in(offer.clusters) for vm in load.vms)
    started = sum(vm.supervisor_managed and vm.name.startswith(f"{demand.cluster}-{pool.name}-") for vm in vms)
    waiting = size - max(started, dig(demand.observed.deployment(pool.name), "status", "readyReplicas") or 0)
    if waiting <= 0:
        return None
    nodes, limit = _free_nodes(offer)
    evidence = f"The pool still has to start {waiting} of its {counted(size, 'node')}, but the hosts have {limit}."
    return offer.shortage(Problem(evidence)) if nodes < waiting else None


def _cluster_ready(cluster: ClusterFacts) -> Problem | None:
    observed = known(cluster.observed)
    if observed is None:
        return Problem("The cluster does not exist.", fix=CREATE)
    reason = unreadiness(observed)
    return problem_if([reason] if reason else [])


RULES = (
    Rule(
        "slots.pool",
        ERROR,
        "The hosts have enough capacity for every node of a GPU pool",
        "Shrink the pool, stop other VMs on these GPUs, or move those VMs onto fewer GPUs with vgpu_consolidate.",
        _demands,
        _pool_fits,
        always,
    ),
    Rule(
        "slots.spare",
        INFO,
        "The hosts have capacity for one more VM of each VM class that has devices",
        "Keep capacity free for one more VM, or set max_unavailable: 1 on the pools that use the class. "
        "Otherwise an upgrade cannot replace their nodes.",
        class_offers,
        _slots_free,
    ),
    Rule(
        "cluster.ready",
        ERROR,
        "The Supervisor reports the cluster as ready",
        "If the cluster is being changed, wait. Otherwise fix the reported problem. tkg_cluster_info shows progress.",
        _own_clusters,
        _cluster_ready,
        lambda facts, cluster: cluster.lacks_nodes,
    ),
)
