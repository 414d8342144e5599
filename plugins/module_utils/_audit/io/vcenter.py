"""What the audit reads from vCenter. Beyond the hosts, a read that fails leaves a Gap and the others go on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..._capacity import rows as capacity
from ..._capacity.dpp import Selection
from ..._capacity.io.capacity import read_capacity, read_loads
from ..._capacity.io.dpp import read_profiles
from ..._capacity.rows import Figures, Subject, Target
from ..._capacity.usage import gpu_rows
from ..._core.errors import PermissionDenied
from ..._core.io.waiting import in_parallel
from ..._core.text import folded, natural_key
from ..._gpu.devices import Devices
from ..._report import document
from ..._report.io.vcenter import read_rows
from ..._report.subjects import with_every_model
from ..._rollout.driver import driver_version, release
from ..._storage.io.vsan import read_vsan
from ..._storage.io.vsan_policy import read_policies
from ..._supervisor.io.namespace import read_namespace
from ..._supervisor.io.supervisor import read_namespace_homes, read_supervisors
from ..._supervisor.io.vm_class import read_classes
from ..._supervisor.namespace import Namespace
from ..._supervisor.supervisor import Supervisor
from ..._vcenter.device import DeviceGroup, DirectPathDevice
from ..._vcenter.host import Host
from ..._vcenter.inventory import Entity, Scope, unescape
from ..._vcenter.io.host import read_packages
from ..._vcenter.io.journal import journal_text
from ..._vcenter.io.sdk import vim
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.journal import CONTRARY, Entry, decode
from ..facts import Journals, NamespaceFacts, PlacedVm, VSphere
from ..request import NamedNamespace, Request
from ..rule import NOT_DECLARED, NOT_REVEALED, Gap, attempt

NO_PACKAGES = Gap(
    PermissionDenied.code, "Reading the version of the host driver needs the privilege Host.Config.Image."
)


def read_vsphere(vcenter: VCenter, request: Request) -> VSphere:
    """A named namespace brings its Supervisor and that one's hosts into the audit, wherever they are."""
    inventory = vcenter.inventory
    in_scope = inventory.clusters(request.scope)
    placed = attempt(lambda: _read_places(vcenter, request, {cluster.moid for cluster in in_scope}))
    supervisors = placed if isinstance(placed, Gap) else placed[0]
    homes = [] if isinstance(supervisors, Gap) else [key for item in supervisors for key in item.clusters]
    loads = read_loads(vcenter.soap, list(dict.fromkeys([*inventory.hosts(request.scope), *inventory.hosts_of(homes)])))
    needs_none = supervisors == [] and not request.vm_classes
    declared = attempt(lambda: _declared_vsans(vcenter, request, homes))
    storing = {*homes, *(() if isinstance(declared, Gap) else declared)}
    hosts = [load.host for load in loads]
    return VSphere(
        loads=loads,
        drivers=_read_drivers(vcenter.soap, [host for host in hosts if host.driver_loaded]),
        profiles=attempt(lambda: read_profiles(vcenter.soap)),
        supervisors=supervisors,
        classes={} if needs_none else attempt(lambda: {item.name: item for item in read_classes(vcenter.rest)}),
        namespaces=placed if isinstance(placed, Gap) else placed[1],
        policies=[] if supervisors == [] and not request.policies else attempt(lambda: read_policies(vcenter)),
        vsan={
            cluster.moid: (cluster.name, attempt(partial(read_vsan, vcenter, cluster)))
            for cluster in inventory.clusters(Scope())
            if cluster.moid in storing
        },
        vsan_declared=declared,
        vms=attempt(lambda: _read_vms(vcenter, hosts)),
        journals=attempt(lambda: _read_journals(vcenter, hosts)),
        left_out=list(map(inventory.place, inventory.unreadable(request.scope))),
    )


def with_capacity(vcenter: VCenter, vsphere: VSphere, needed: Iterable[tuple[str, Devices]]) -> VSphere:
    """One query for each cluster of a Supervisor. `needed` pairs a Supervisor's MOID with the devices of a class."""
    wanted: dict[str, dict[str | DirectPathDevice | DeviceGroup, None]] = {}
    for home, devices in needed:
        wanted.setdefault(home, {}).update(dict.fromkeys([*devices.vgpus, *devices.directpath, *devices.groups]))
    clusters = {cluster.moid: cluster for cluster in vcenter.inventory.clusters(Scope())}
    by_cluster = {
        key: attempt(partial(_read_cluster_capacity, vcenter, vsphere, clusters[key], list(of_home)))
        for home, of_home in wanted.items()
        for key in vsphere.clusters_of(home)
        if key in clusters
    }
    return replace(vsphere, capacity=by_cluster)


def read_capacity_report(vcenter: VCenter, vsphere: VSphere, scope: Scope, now: str) -> document.Report:
    """Without the figures of single hosts, which would cost a request each."""
    targets = capacity.targets(vcenter.inventory, scope, per_host=False)
    hosts = [load.host for load in vsphere.loads]
    profiles = [] if isinstance(vsphere.profiles, Gap) else vsphere.profiles
    subjects = with_every_model(capacity.select_subjects(Selection(), profiles, hosts, str(scope)), hosts)
    rows = attempt(lambda: read_rows(vcenter, subjects, targets, vsphere.loads))
    if isinstance(rows, Gap):
        unknown = Figures(problem=rows.reason)
        rows = [capacity.row(target, subject, unknown) for target in targets for subject in subjects]
    # With one version unknown, the others would look like drift.
    packages = {moid: {"nvidia": version} for moid, version in vsphere.drivers.items() if isinstance(version, str)}
    packages = packages if len(packages) == len(vsphere.drivers) else {}
    gpus = gpu_rows(vsphere.loads)
    return document.build(now, vcenter.soap.about(), str(scope), rows, gpus, hosts, packages, vsphere.left_out)


def _read_places(
    vcenter: VCenter, request: Request, in_scope: set[str]
) -> tuple[list[Supervisor], list[NamespaceFacts] | Gap]:
    everywhere = read_supervisors(vcenter, Scope())
    homes = attempt(lambda: read_namespace_homes(vcenter.rest)) if everywhere else {}
    if isinstance(homes, Gap):
        return [item for item in everywhere if in_scope.intersection(item.clusters)], homes
    owners = {key: item.moid for item in everywhere for key in item.clusters}
    reached = {owners.get(key, key) for key in in_scope}
    placed = {name: owners.get(home or "", home) for name, home in homes.items()}
    wanted = {name: NamedNamespace(name) for name, home in placed.items() if request.discover and home in reached}
    wanted.update((item.name, item) for item in request.namespaces)

    def read(name: str) -> NamespaceFacts:
        found = attempt(lambda: read_namespace(vcenter.rest, name)) if name in placed else None
        at_home = replace(found, cluster=placed[name] or found.cluster) if isinstance(found, Namespace) else found
        return NamespaceFacts(wanted[name], at_home)

    concerned = {*reached, *(placed.get(name) for name in wanted)}
    return [item for item in everywhere if item.moid in concerned], in_parallel(read, sorted(wanted, key=natural_key))


def _declared_vsans(vcenter: VCenter, request: Request, homes: list[str]) -> list[str] | Gap:
    """The cluster that is named, or else those of the audited Supervisors."""
    if request.services and request.vsan_scope.cluster:
        return [cluster.moid for cluster in vcenter.inventory.clusters(request.vsan_scope)]
    return homes or Gap(NOT_DECLARED, "No cluster is named for the vSAN services, and no Supervisor is audited.")


def _read_vms(vcenter: VCenter, hosts: Sequence[Host]) -> list[PlacedVm]:
    """Every VM, because an unreachable host does not report which of its VMs have a GPU."""
    homes, key = {vm: host for host in hosts for vm in host.vms}, vcenter.journal.key()
    paths = ["name", "runtime.powerState", *([] if key is None else ["customValue"])]
    found, problems = vcenter.soap.survey(vim.VirtualMachine, homes, paths, "read the VMs")

    def stopped_by(vm: str, name: str) -> Entry | None:
        """None if the VM's owner has started and stopped it since the entry was written."""
        is_off = found[vm].get("runtime.powerState") != "poweredOn"
        entry = decode(journal_text(found[vm], key), name) if is_off else None
        entry = entry and vcenter.journal.with_evidence(vim.VirtualMachine, vm, name, entry)
        return entry if entry and entry.evidence != CONTRARY else None

    names = {vm: unescape(values["name"]) for vm, values in found.items()}
    vms = [PlacedVm(name, homes[vm], attempt(partial(stopped_by, vm, name))) for vm, name in names.items()]
    # Where no job ever wrote an entry, a VM that cannot be read has none either.
    for vm, error in () if key is None else problems.items():
        vms.append(PlacedVm(vcenter.soap.names.get(vm, vm), homes[vm], Gap(error.code, error.message)))
    return sorted(vms, key=lambda vm: natural_key(vm.name))


def _read_journals(vcenter: VCenter, hosts: Sequence[Host]) -> Journals:
    soap, key = vcenter.soap, vcenter.journal.key()
    if key is None:
        return Journals()
    found, problems = soap.survey(vim.HostSystem, (host.moid for host in hosts), ["customValue"], "read the journal")

    def read(host: Host) -> Entry | None:
        if host.moid in problems:
            raise problems[host.moid]
        entry = decode(journal_text(found.get(host.moid, {}), key), host.name)
        if entry and entry.purpose == "rollout" and host.in_maintenance:
            return vcenter.journal.with_evidence(vim.HostSystem, host.moid, host.name, entry)
        return entry

    return Journals({host.moid: entry for host in hosts if (entry := attempt(partial(read, host)))}, soap.now())


def _read_drivers(soap: Soap, hosts: Sequence[Host]) -> dict[str, str | Gap]:
    """Packages are listed only where no GPU shows its driver, and no more once that is refused."""
    refusals: list[Gap] = []

    def version_of(host: Host) -> str | Gap:
        shown = host.shown_driver
        if shown or refusals:
            return release(shown) if shown else refusals[0]
        try:
            installed = driver_version(read_packages(soap, host))
        except PermissionDenied:
            refusals.append(NO_PACKAGES)
            return NO_PACKAGES
        return (
            release(installed)
            if installed
            else Gap(NOT_REVEALED, f"{host.name} lists no NVIDIA driver among its packages.")
        )

    return dict(zip((host.moid for host in hosts), in_parallel(lambda host: attempt(lambda: version_of(host)), hosts)))


def _read_cluster_capacity(
    vcenter: VCenter, vsphere: VSphere, cluster: Entity, devices: Sequence[str | DirectPathDevice | DeviceGroup]
) -> Mapping[str | DirectPathDevice | DeviceGroup, Figures]:
    profiles = [] if isinstance(vsphere.profiles, Gap) else vsphere.profiles
    covering = {item.directpath_device or folded(item.vgpu_profile or ""): item for item in profiles}

    def subject(item: str | DirectPathDevice | DeviceGroup) -> Subject:
        if isinstance(item, DeviceGroup):
            return Subject(None, None, device_group=item.name)
        return (
            Subject(covering.get(folded(item)), item)
            if isinstance(item, str)
            else Subject(covering.get(item), None, item)
        )

    subjects = list(map(subject, devices))
    target = Target(cluster)
    table = read_capacity(vcenter, subjects, [target], loads=vsphere.loads_in([cluster.moid]))
    return dict(zip(devices, table[target]))
