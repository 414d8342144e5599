"""A cluster at the start of a plan: what its hosts report, checked against vCenter's figures and reservations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from .._capacity.estimate import estimate_host
from .._capacity.load import HostLoad, profile_key
from .._capacity.rows import VCENTER, Figures, Subject
from .._core.text import listing
from .._gpu.models import VgpuType
from .._hosts.vgpu_migration import Migration
from .._vcenter.vm import Vm
from .consolidation import held_by_drs, why_fixed
from .room_demand import Demand
from .room_gpus import layout_of, state_of
from .room_host import HostRoom, KnownGpu, Setting, Tenant

# vCenter's answers by `key_of` their subjects.
Answers = Mapping[object, Figures]


@dataclass(frozen=True)
class Cluster:
    """`hosts` are those on which a VM can start.

    vCenter may withhold capacity from the whole cluster: `withheld` VMs' worth of GPUs, and `devices_withheld` of each
    DirectPath device. `reserved` has the unused reservations by profile or device.
    """

    demand: Demand
    hosts: tuple[HostRoom, ...]
    skipped: tuple[tuple[HostLoad, str], ...]
    migration: Migration
    withheld: int
    devices_withheld: tuple[int, ...]
    reserved: Mapping[str, int]
    warnings: tuple[str, ...]

    def remaining(self, hosts: Sequence[HostRoom]) -> int:
        return max(0, min([sum(host.fits for host in hosts) - self.withheld, *self._by_devices(hosts)]))

    def goal(self, count: int) -> int:
        """What the hosts have to hold between them. No move frees a DirectPath device."""
        reachable = min([count, *self._by_devices(self.hosts)])
        return reachable + self.withheld if reachable > 0 else 0

    def with_drivers(self, versions: Mapping[str, tuple[int, ...]]) -> Cluster:
        settings = [replace(host.setting, driver=versions[host.moid]) for host in self.hosts]
        hosts = (replace(host, setting=setting) for host, setting in zip(self.hosts, settings))
        return replace(self, hosts=tuple(hosts))

    def _by_devices(self, hosts: Sequence[HostRoom]) -> list[int]:
        return [
            (sum(host.spare[index] for host in hosts) - self.devices_withheld[index]) // needed
            for index, needed in enumerate(self.demand.directpath.values())
        ]


def key_of(subject: Subject) -> object:
    return profile_key(subject.vgpu_profile) if subject.vgpu_profile else subject.device or subject.device_group


def cluster_of(
    demand: Demand,
    loads: Sequence[HostLoad],
    migration: Migration,
    whole: Answers | None = None,
    by_host: Mapping[str, Answers] | None = None,
) -> Cluster:
    """`whole` has vCenter's figures for the cluster, and `by_host` those for hosts by MOID, where they were needed."""
    whole, held = _from_vcenter(whole or {}), held_by_drs(migration)
    by_host = {moid: _from_vcenter(answers) for moid, answers in (by_host or {}).items()}
    hosts, skipped, doubted = [], [], dict[str, list[str]]()
    for load in loads:
        if reason := why_skipped(load, migration):
            skipped.append((load, reason))
            continue
        host, answers = _host_room(load, demand, migration, held), by_host.get(load.host.moid)
        if answers:
            host = _with_figures(host, answers)
            if doubt := _doubt(host, answers):
                host = _frozen(host, min(host.fits, _on_gpus(answers, demand) or 0))
                doubted.setdefault(doubt, []).append(load.host.name)
        hosts.append(host)
    reserved = {key: figures.unused_reservation for key, figures in whole.items() if figures.unused_reservation}
    for key, units in reserved.items():
        on_hosts = sum(answers[key].unused_reservation or 0 for answers in by_host.values() if key in answers)
        for _unit in range(units - on_hosts):
            _reserve_somewhere(hosts, str(key))
    on_gpus, free = _on_gpus(whole, demand), [whole.get(item, Figures()).remaining for item in demand.directpath]
    spare = [sum(host.spare[index] for host in hosts) for index in range(len(free))]
    return Cluster(
        demand,
        tuple(hosts),
        tuple(skipped),
        migration,
        withheld=0 if on_gpus is None else max(0, sum(host.fits for host in hosts) - on_gpus),
        devices_withheld=tuple(
            0 if reported is None else max(0, ours - reported) for ours, reported in zip(spare, free)
        ),
        reserved={str(key): units for key, units in reserved.items()},
        warnings=tuple(f"No VM moves to or from {listing(names)}: {doubt}." for doubt, names in doubted.items()),
    )


def why_skipped(load: HostLoad, migration: Migration) -> str | None:
    if not load.host.reachable:
        return load.host.state
    if load.host.in_maintenance:
        return "in maintenance"
    return "a dedicated failover host of vSphere HA" if load.host.moid in migration.failover_hosts else None


def read_again(host: HostRoom, load: HostLoad, migration: Migration) -> HostRoom:
    """The host of a plan's start from a new read, with what vCenter's figures said of it then."""
    old = host.setting
    new = _host_room(load, old.demand, migration, held_by_drs(migration))
    if why_skipped(load, migration):
        return HostRoom(replace(new.setting, closed=True, at_most=0), (), new.layouts, 0, new.spare)
    has_taken = not {item.vm.moid for item in old.tenants}.issuperset(item.vm.moid for item in new.setting.tenants)
    setting = replace(
        new.setting,
        closed=old.closed or new.setting.closed,
        reserved=old.reserved,
        at_most=old.at_most,
        when_empty=old.when_empty,
        driver=old.driver,
    )
    spare = tuple(map(min, new.spare, host.spare))
    return HostRoom(setting, new.known, new.layouts, 0 if has_taken else host.at_least, spare, has_taken=has_taken)


def _host_room(load: HostLoad, demand: Demand, migration: Migration, held: Mapping[str, str]) -> HostRoom:
    """From the estimate alone."""
    has_doubt = any(gpu.card.doubt for gpu in load.gpus) or bool(load.host.unread_vms)
    tenants = {
        vm.moid: _tenant(vm, load, demand, why_fixed(vm, held), migration.barred_hosts.get(vm.moid, frozenset()))
        for vm in load.vms
        if vm.vgpus or vm.pci_addresses
    }
    known = tuple(
        KnownGpu(
            state_of(gpu.card),
            tuple((tenants[vm.moid], kind) for vm, names in gpu.tenants for kind in map(load.type_of, names) if kind),
        )
        for gpu in load.gpus
        if not gpu.card.unusable
    )
    types = [load.type_of(name) if name in load.offered else None for name in Counter(demand.vgpus).elements()]
    wanted = tuple(sorted(filter(None, types))) if all(types) else ()
    policy = load.host.graphics.assignment_policy if load.host.graphics else None
    spare = tuple(estimate_host(load, Subject(None, None, item)).remaining_at_least or 0 for item in demand.directpath)
    setting = Setting(load, demand, wanted, policy, tuple(tenants.values()), closed=has_doubt)
    return HostRoom(setting, known, frozenset([()]), 0, spare)


def _tenant(vm: Vm, load: HostLoad, demand: Demand, stays: str | None, barred: frozenset[str]) -> Tenant:
    profile = profile_key(vm.vgpus[0]) if vm.vgpus else ""
    held = [item for item in load.host.devices if item.address in vm.pci_addresses and item.active.enabled]
    devices = tuple(
        sum(item.id == wanted.device and wanted.label in (None, item.label) for item in held)
        for wanted in demand.directpath
    )
    return Tenant(vm, profile, load.type_of(profile), stays, barred, devices)


def _from_vcenter(answers: Answers) -> Answers:
    return {key: figures for key, figures in answers.items() if figures.source == VCENTER}


def _vgpu_types(load: HostLoad, answers: Answers) -> dict[str, VgpuType]:
    return {name: vgpu for name in sorted(load.offered.intersection(answers)) if (vgpu := load.type_of(name))}


def _with_figures(host: HostRoom, answers: Answers) -> HostRoom:
    """Nothing says on which GPU a reservation lies, so a host that has one takes no VM."""
    setting, demand = host.setting, host.setting.demand
    units = {key: item.unused_reservation or 0 for key, item in answers.items() if key not in demand.directpath}
    reserved = [vgpu for name, vgpu in _vgpu_types(setting.load, answers).items() for _unit in range(units[name])]
    closed = setting.closed or any(units.values())
    most = [(answers[name].max or 0) // count for name, count in demand.groups.items() if name in answers]
    setting = replace(setting, closed=closed, when_empty=0 if closed else min(most, default=0))
    spare = (answers[key].remaining or 0 if key in answers else n for key, n in zip(demand.directpath, host.spare))
    # vCenter counts each profile as if it had the GPUs to itself.
    at_least = _on_gpus(answers, demand) if len(demand.vgpus) <= 1 else None
    return _reserving(HostRoom(setting, host.known, host.layouts, at_least or 0, tuple(spare)), reserved)


def _reserving(host: HostRoom, reserved: Sequence[VgpuType]) -> HostRoom:
    """Any GPU with room for a reservation may be the one that holds it, so clearing that GPU may gain nothing."""
    may_hold = [gpu for gpu in host.known if any(gpu.state.room(vgpu)[1] for vgpu in reserved)]
    known = tuple(gpu for gpu in host.known if gpu not in may_hold)
    layouts = frozenset(layout_of([*layout, *(gpu.state for gpu in may_hold)]) for layout in host.layouts)
    setting = replace(host.setting, reserved=(*host.setting.reserved, *reserved))
    return HostRoom(setting, known, layouts, host.at_least, host.spare)


def _doubt(host: HostRoom, answers: Answers) -> str | None:
    """Why the effect of a move on this host cannot be predicted."""
    demand = host.setting.demand
    for figures in (answers[name] for name in (*demand.vgpus, *demand.groups) if name in answers):
        if figures.remaining is None:
            return figures.problem or "vCenter reports no capacity figure"
    reported = [
        (answers[name].remaining, host.slots(vgpu)) for name, vgpu in _vgpu_types(host.setting.load, answers).items()
    ]
    reported += [(_on_gpus(answers, demand), host.fits)]
    if any(theirs is not None and theirs < ours for theirs, ours in reported):
        return "vCenter reports less free capacity there than the running VMs and reservations account for"
    return None


def _frozen(host: HostRoom, at_most: int) -> HostRoom:
    setting = replace(host.setting, closed=True, at_most=at_most)
    return HostRoom(setting, host.known, host.layouts, host.at_least, host.spare)


def _on_gpus(answers: Answers, demand: Demand) -> int | None:
    """How many VMs vCenter's figure for the scarcest of their vGPUs or device groups allows. None if it has none."""
    reported = [
        (answers.get(name, Figures()).remaining, count) for name, count in {**demand.vgpus, **demand.groups}.items()
    ]
    return min((free // count for free, count in reported if free is not None), default=None)


def _reserve_somewhere(hosts: list[HostRoom], profile: str) -> None:
    """A reservation that vCenter ties to no host needs room on one. It is put where it costs least."""
    options = []
    for index, host in enumerate(hosts):
        setting = host.setting
        if profile in setting.load.offered and (vgpu := setting.load.type_of(profile)):
            closed = HostRoom(replace(setting, closed=True), host.known, host.layouts, 0, host.spare)
            after = _reserving(closed, [vgpu])
            options.append(((not host.slots(vgpu), host.fits - after.fits, not setting.closed, index), after))
    if options:
        rank, after = min(options, key=lambda option: option[0])
        hosts[rank[3]] = after
