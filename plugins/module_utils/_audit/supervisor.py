"""The audit's rules from the vGPU profile to the free slots and the cluster that needs them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from .._core.documents import dig
from .._core.errors import GpuopsError
from .._core.text import counted, folded, listing, near_names
from .._gpu.host_support import check_supply
from .._report.findings import ERROR, INFO, WARNING
from .._supervisor.namespace import Namespace
from .._supervisor.supervisor import Supervisor, unread_zones
from .._supervisor.vm_class import VmClass
from .._tkg.status import Observed, unreadiness
from .._tkg.tkc import topology_of
from .._tkg.topology import Pool
from .._vcenter.device import DirectPathDevice
from .._vcenter.host import UNREADABLE
from .facts import UNSEEN_HOME, ClusterFacts, Facts, NamespaceFacts, VSphere
from .rule import BLOCKED, NOT_DECLARED, NOT_REVEALED, Gap, NotExamined, Problem, Rule, always, known, problem_if

CREATE = "Create it with the playbook create_cluster, or correct its name."


class Offer(NamedTuple):
    """A VM class with devices, on the Supervisor with the MOID `home`. A pool may be bound to one `zone`."""

    vsphere: VSphere
    home: str
    vm_class: VmClass
    zone: str | None = None

    @property
    def clusters(self) -> Sequence[str]:
        return self.vsphere.clusters_of(self.home, self.zone)

    def shortage(self, problem: Problem | None) -> Problem | None:
        """With a note where vCenter does not show the Supervisor's zones, which may have what is missing."""
        supervisor = self.vsphere.supervisor_at(self.home)
        note = unread_zones([supervisor] if supervisor else [])
        return problem and replace(problem, evidence=problem.evidence + note)


class Demand(NamedTuple):
    offer: Offer
    cluster: str
    observed: Observed
    pool: Pool


def offers(facts: Facts, vsphere: VSphere) -> list[Offer]:
    """A class that is neither bound, used nor declared may be meant for hosts outside the scope."""
    classes = known(vsphere.classes)
    pairs = {(item.cluster, name) for item in vsphere.existing_namespaces() for name in item.vm_classes}
    pairs |= {
        (cluster.home, pool.vm_class)
        for cluster in facts.clusters
        if cluster.home and isinstance(cluster.observed, Observed)
        for pool in topology_of(cluster.observed.cluster).pools
        if pool.vm_class
    }
    supervisors = known(vsphere.supervisors)
    if len(supervisors) == 1:
        pairs |= {(supervisors[0].moid, name) for name in facts.request.vm_classes}
    return [
        Offer(vsphere, home, classes[name]) for home, name in sorted(pairs) if name in classes and classes[name].devices
    ]


def _offers(facts: Facts) -> Iterator[tuple[str, Offer | Gap]]:
    vsphere = known(facts.vsphere)
    for item in known(vsphere.namespaces):
        if isinstance(item.found, Gap):
            yield f"the VM classes of namespace {item.wanted.name}", item.found
    for offer in offers(facts, vsphere):
        yield f"VM class {offer.vm_class.name} on {vsphere.supervisor_name(offer.home)}", offer


def _vgpu_offers(facts: Facts) -> Iterator[tuple[str, Offer | Gap]]:
    return ((name, offer) for name, offer in _offers(facts) if isinstance(offer, Gap) or offer.vm_class.devices.vgpus)


def _missing_profiles(offer: Offer) -> list[str]:
    hosts = known(offer.vsphere.hosts_of(offer.home) or UNSEEN_HOME)
    offered = {name for host in hosts for name in host.vgpu_profiles if any(gpu.serves_vgpu for gpu in host.gpus)}
    if not any(host.reachable for host in hosts):
        raise NotExamined(BLOCKED, "vCenter can reach none of the Supervisor's hosts.")
    missing = [
        f"no host serves the vGPU profile {name}.{near_names(name, offered) if offered else ''}"
        for name in dict.fromkeys(offer.vm_class.devices.vgpus)
        if folded(name) not in map(folded, offered)
    ]
    if unread := [host for host in hosts if missing and host.state == UNREADABLE]:
        raise NotExamined(BLOCKED, f"{unread[0].name} may serve it. {unread[0].why_away}.")
    return missing


def _profile_offered(offer: Offer) -> Problem | None:
    return offer.shortage(problem_if(_missing_profiles(offer)))


def _declared_profiles(facts: Facts) -> Iterator[tuple[str, tuple[VSphere, str]]]:
    vsphere = known(facts.vsphere)
    if not facts.request.profiles:
        raise NotExamined(NOT_DECLARED, "No DirectPath Profile is declared.")
    return ((f"DirectPath Profile {name}", (vsphere, name)) for name in facts.request.profiles)


def _profile_exists(subject: tuple[VSphere, str]) -> Problem | None:
    vsphere, name = subject
    names = [profile.name for profile in known(vsphere.profiles)]
    return None if folded(name) in map(folded, names) else Problem(f"It does not exist.{near_names(name, names)}")


def _declared_classes(facts: Facts) -> Iterator[tuple[str, tuple[VSphere, str]]]:
    vsphere = known(facts.vsphere)
    if not facts.request.vm_classes:
        raise NotExamined(NOT_DECLARED, "No VM class is declared.")
    return ((f"VM class {name}", (vsphere, name)) for name in facts.request.vm_classes)


def _class_exists(subject: tuple[VSphere, str]) -> Problem | None:
    vsphere, name = subject
    classes = known(vsphere.classes)
    if name not in classes:
        return Problem(f"It does not exist.{near_names(name, classes)}")
    return Problem("It is being deleted.") if classes[name].removing else None


def _class_devices(offer: Offer) -> Problem | None:
    if _missing_profiles(offer):
        raise NotExamined(BLOCKED, "No host serves its vGPU profile.")
    where = f"'{offer.vsphere.supervisor_name(offer.home)}'"
    try:
        unmet = check_supply(offer.vm_class.devices, offer.vsphere.hosts_of(offer.home), where)
    except GpuopsError as error:
        return offer.shortage(Problem(error.message))
    return offer.shortage(problem_if(item.message for item in unmet))


def _class_reservation(offer: Offer) -> Problem | None:
    percent = offer.vm_class.memory_reservation
    return None if percent == 100 else Problem(f"It reserves {percent}% of its memory, so its VMs cannot start.")


def _supervisors(facts: Facts) -> Iterator[tuple[str, Supervisor | None]]:
    supervisors = known(known(facts.vsphere).supervisors)
    if not supervisors and (facts.request.namespaces or facts.request.vm_classes):
        yield str(facts.request.scope), None
    yield from ((f"Supervisor of {item.name}", item) for item in supervisors)


def _supervisor_running(supervisor: Supervisor | None) -> Problem | None:
    if supervisor is None:
        return Problem("Workload Management is not enabled there, so there is no Supervisor.")
    states = (supervisor.config_status, supervisor.kubernetes_status)
    if states == ("RUNNING", "READY"):
        return None
    evidence = f"Its configuration is {states[0]} and its Kubernetes is {states[1]}."
    return Problem(evidence, None if {"ERROR", "REMOVING"} & set(states) else WARNING)


def gpu_namespaces(facts: Facts) -> Iterator[tuple[str, NamespaceFacts]]:
    """Those that are declared, offer a class with devices, or hold an audited cluster."""
    vsphere = known(facts.vsphere)
    named = {item.name for item in facts.request.namespaces} | {item.wanted.namespace for item in facts.clusters}
    for item in known(vsphere.namespaces):
        if (
            item.wanted.name in named
            or not isinstance(item.found, Namespace)
            or any(found.devices for name, found in known(vsphere.classes).items() if name in item.found.vm_classes)
        ):
            yield f"namespace {item.wanted.name}", item


def existing(item: NamespaceFacts) -> Namespace:
    found = known(item.found)
    if found is None:
        raise NotExamined(BLOCKED, "The namespace does not exist.")
    return found


def _namespace_running(item: NamespaceFacts) -> Problem | None:
    found = known(item.found)
    if found is None:
        return Problem("It does not exist.", fix=CREATE)
    if found.state == "running":
        return None
    return problem_if(
        [f"its state is {found.state}", *found.problems], WARNING if found.state == "configuring" else None
    )


def _bindings(facts: Facts) -> Iterator[tuple[str, tuple[NamespaceFacts, list[ClusterFacts]] | Gap]]:
    for name, item in gpu_namespaces(facts):
        own = [cluster for cluster in facts.clusters if cluster.home and cluster.wanted.namespace == item.wanted.name]
        if own or item.wanted.vm_classes or name not in facts.unsearched:
            yield name, (item, own)
    yield from facts.unsearched.items()


def _classes_bound(subject: tuple[NamespaceFacts, list[ClusterFacts]]) -> Problem | None:
    item, clusters = subject
    needed = dict.fromkeys(item.wanted.vm_classes, "is declared")
    for cluster in clusters:
        if isinstance(cluster.observed, Observed):
            topology = topology_of(cluster.observed.cluster)
            used = [topology.control_plane_class, *(pool.vm_class for pool in topology.pools)]
            needed.update(dict.fromkeys(filter(None, used), f"{cluster.title} uses"))
    bound = existing(item).vm_classes
    found = problem_if(
        f"VM class {name}, which {why}, is not bound" for name, why in needed.items() if name not in bound
    )
    for cluster in () if found else clusters:
        known(cluster.observed)
    return found


def _free_nodes(offer: Offer) -> tuple[int, str]:
    """How many more VMs of the class fit at most, and the device that sets that limit."""
    if _class_devices(offer):
        raise NotExamined(BLOCKED, "No host can supply the devices of the VM class.")
    rooms, devices = [known(offer.vsphere.room.get(key, UNSEEN_HOME)) for key in offer.clusters], offer.vm_class.devices
    needed: Counter[str | DirectPathDevice] = Counter([*devices.vgpus, *devices.directpath])
    limits, doubts = [], []
    for device, count in needed.items():
        figures = [room[device] for room in rooms]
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
            yield cluster.title, Gap(NOT_DECLARED, "Its Supervisor is named with a connection of its own.")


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
    """A node that is still booting holds its slot already. Its VM is named after the cluster and the pool."""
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
    evidence = f"{waiting} of its {counted(size, 'node')} cannot all start: the hosts have {limit}."
    return offer.shortage(Problem(evidence)) if nodes < waiting else None


def _cluster_ready(cluster: ClusterFacts) -> Problem | None:
    observed = known(cluster.observed)
    if observed is None:
        return Problem("It does not exist.", fix=CREATE)
    reason = unreadiness(observed)
    return problem_if([reason] if reason else [])


def _is_awaited(facts: Facts, vm_class: str) -> bool:
    observed = (known(cluster.observed) for cluster in facts.waiting_clusters())
    return any(pool.vm_class == vm_class for item in observed if item for pool in topology_of(item.cluster).pools)


def _offer_is_awaited(facts: Facts, offer: Offer) -> bool:
    return _is_awaited(facts, offer.vm_class.name)


def _supervisor_is_awaited(facts: Facts, supervisor: Supervisor | None) -> bool:
    return supervisor is not None and any(cluster.home == supervisor.moid for cluster in facts.waiting_clusters())


def namespace_is_awaited(facts: Facts, item: NamespaceFacts) -> bool:
    return any(cluster.wanted.namespace == item.wanted.name for cluster in facts.waiting_clusters())


RULES = (
    Rule(
        "profile.offered",
        ERROR,
        "A host of the Supervisor serves each vGPU profile of a VM class",
        "Prepare a host that has this GPU for vGPU, or give the class a profile that gpu_info lists.",
        _vgpu_offers,
        _profile_offered,
        _offer_is_awaited,
    ),
    Rule(
        "profile.exists",
        WARNING,
        "Each declared DirectPath Profile exists",
        "Run the playbook capacity_report, which creates those in gpu_report_profiles.",
        _declared_profiles,
        _profile_exists,
    ),
    Rule(
        "class.exists",
        ERROR,
        "Each declared VM class exists",
        "Run the playbook create_cluster, which creates those in gpu_vm_class_classes.",
        _declared_classes,
        _class_exists,
        lambda facts, subject: _is_awaited(facts, subject[1]),
    ),
    Rule(
        "class.devices",
        ERROR,
        "One host can supply all the devices of a VM class together",
        "List the device, with the class's label, in esxi_gpu_passthrough, or change the class.",
        _offers,
        _class_devices,
        _offer_is_awaited,
    ),
    Rule(
        "class.reservation",
        ERROR,
        "A VM class with devices reserves all its memory",
        "Declare the class in gpu_vm_class_classes, which reserves it.",
        _offers,
        _class_reservation,
        _offer_is_awaited,
    ),
    Rule(
        "supervisor.running",
        ERROR,
        "The Supervisor is running and ready",
        "See Workload Management in the vSphere Client, and the messages of supervisor_info.",
        _supervisors,
        _supervisor_running,
        _supervisor_is_awaited,
    ),
    Rule(
        "namespace.running",
        ERROR,
        "The vSphere Namespace exists and is running",
        "Mend what its messages name, under Workload Management in the vSphere Client.",
        gpu_namespaces,
        _namespace_running,
        namespace_is_awaited,
    ),
    Rule(
        "binding.class",
        ERROR,
        "The VM classes that are declared, or that its clusters use, are bound to the namespace",
        "Add the class to the namespace's vm_classes in gpu_namespace_namespaces.",
        _bindings,
        _classes_bound,
        lambda facts, subject: namespace_is_awaited(facts, subject[0]),
    ),
    Rule(
        "slots.pool",
        ERROR,
        "The hosts have room for every node of a GPU pool",
        "Shrink the pool, stop other VMs on these GPUs, or gather them with vgpu_consolidate.",
        _demands,
        _pool_fits,
        always,
    ),
    Rule(
        "slots.spare",
        INFO,
        "One more VM of each class with devices fits",
        "Keep a slot free, or give its pools max_unavailable: 1. Otherwise an upgrade cannot replace their nodes.",
        _offers,
        _slots_free,
    ),
    Rule(
        "cluster.ready",
        ERROR,
        "The Supervisor reports the cluster as ready",
        "Wait if a change is under way. Otherwise mend what the evidence names; tkg_cluster_info follows the progress.",
        _own_clusters,
        _cluster_ready,
        lambda facts, cluster: cluster.lacks_nodes,
    ),
)
