"""The audit's rules for vGPU profiles, DirectPath Profiles and VM classes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from .._core.errors import GpuopsError
from .._core.text import folded, near_names
from .._gpu.host_support import check_host_support
from .._report.findings import ERROR, WARNING
from .._supervisor.supervisor import unread_zones
from .._supervisor.vm_class import VmClass
from .._tkg.status import Observed
from .._tkg.tkc import topology_of
from .._vcenter.host import UNREADABLE
from .facts import UNSEEN_HOME, Facts, VSphere
from .rule import BLOCKED, NOT_DECLARED, Gap, NotExamined, Problem, Rule, known, problem_if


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


def class_offers(facts: Facts) -> Iterator[tuple[str, Offer | Gap]]:
    vsphere = known(facts.vsphere)
    for item in known(vsphere.namespaces):
        if isinstance(item.found, Gap):
            yield f"the VM classes of namespace {item.wanted.name}", item.found
    for offer in offers(facts, vsphere):
        yield f"VM class {offer.vm_class.name} on {vsphere.supervisor_name(offer.home)}", offer


def _vgpu_offers(facts: Facts) -> Iterator[tuple[str, Offer | Gap]]:
    return (
        (name, offer)
        for name, offer in class_offers(facts)
        if isinstance(offer, Gap) or offer.vm_class.devices.flat.vgpus
    )


def _missing_profiles(offer: Offer) -> list[str]:
    hosts = known(offer.vsphere.hosts_of(offer.home) or UNSEEN_HOME)
    offered = {name for host in hosts for name in host.vgpu_profiles if any(gpu.serves_vgpu for gpu in host.gpus)}
    if not any(host.reachable for host in hosts):
        raise NotExamined(BLOCKED, "vCenter can reach none of the Supervisor's hosts.")
    missing = [
        f"no host serves the vGPU profile {name}.{near_names(name, offered) if offered else ''}"
        for name in dict.fromkeys(offer.vm_class.devices.flat.vgpus)
        if folded(name) not in map(folded, offered)
    ]
    if unread := [host for host in hosts if missing and host.state == UNREADABLE]:
        raise NotExamined(BLOCKED, f"The host {unread[0].name} may serve the profile. {unread[0].why_away}.")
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
    if folded(name) in map(folded, names):
        return None
    return Problem(f"The DirectPath Profile does not exist.{near_names(name, names)}")


def _declared_classes(facts: Facts) -> Iterator[tuple[str, tuple[VSphere, str]]]:
    vsphere = known(facts.vsphere)
    if not facts.request.vm_classes:
        raise NotExamined(NOT_DECLARED, "No VM class is declared.")
    return ((f"VM class {name}", (vsphere, name)) for name in facts.request.vm_classes)


def _class_exists(subject: tuple[VSphere, str]) -> Problem | None:
    vsphere, name = subject
    classes = known(vsphere.classes)
    if name not in classes:
        return Problem(f"The VM class does not exist.{near_names(name, classes)}")
    return Problem("The VM class is being deleted.") if classes[name].removing else None


def missing_devices(offer: Offer) -> Problem | None:
    if _missing_profiles(offer):
        raise NotExamined(BLOCKED, "No host serves the vGPU profile of the VM class.")
    where = f"'{offer.vsphere.supervisor_name(offer.home)}'"
    try:
        unmet = check_host_support(offer.vm_class.devices, offer.vsphere.hosts_of(offer.home), where)
    except GpuopsError as error:
        return offer.shortage(Problem(error.message))
    return offer.shortage(problem_if(item.message for item in unmet))


def _class_reservation(offer: Offer) -> Problem | None:
    percent = offer.vm_class.memory_reservation
    evidence = f"The VM class reserves only {percent}% of its memory, so its VMs cannot start."
    return None if percent == 100 else Problem(evidence)


def _is_awaited(facts: Facts, vm_class: str) -> bool:
    observed = (known(cluster.observed) for cluster in facts.waiting_clusters())
    return any(pool.vm_class == vm_class for item in observed if item for pool in topology_of(item.cluster).pools)


def _offer_is_awaited(facts: Facts, offer: Offer) -> bool:
    return _is_awaited(facts, offer.vm_class.name)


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
        "Run the playbook capacity_report, which creates the profiles in gpu_report_profiles.",
        _declared_profiles,
        _profile_exists,
    ),
    Rule(
        "class.exists",
        ERROR,
        "Each declared VM class exists",
        "Run the playbook create_cluster, which creates the classes in gpu_vm_class_classes.",
        _declared_classes,
        _class_exists,
        lambda facts, subject: _is_awaited(facts, subject[1]),
    ),
    Rule(
        "class.devices",
        ERROR,
        "One host can supply all the devices of a VM class together",
        "Change the class, or list the device with the class's label in esxi_gpu_passthrough, or in the cluster's own "
        "passthrough in esxi_gpu_clusters.",
        class_offers,
        missing_devices,
        _offer_is_awaited,
    ),
    Rule(
        "class.reservation",
        ERROR,
        "A VM class with devices reserves all its memory",
        "Declare the class in gpu_vm_class_classes without memory_reservation. The role then reserves all its memory.",
        class_offers,
        _class_reservation,
        _offer_is_awaited,
    ),
)
