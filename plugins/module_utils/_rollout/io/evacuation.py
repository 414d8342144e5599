"""Reads and checks whether hosts can be evacuated, before the first one is touched."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..._capacity.fit import FITS, NO_ROOM, UNKNOWN, place_by_figures, place_elsewhere
from ..._capacity.io.dpp import query_capacity, why_unsupported
from ..._capacity.rows import Subject, Target
from ..._core.io.waiting import in_parallel
from ..._hosts.io.vgpu_migration import read_migration
from ..._hosts.vgpu_migration import Migration
from ..._vcenter.device import DeviceGroup
from ..._vcenter.host import Host, HostState
from ..._vcenter.io.device_groups import with_device_groups
from ..._vcenter.io.host import survey_host_states, survey_hosts
from ..._vcenter.io.privileges import require_takedown_privileges
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.io.vm import read_vms, read_vms_by_host
from ..._vcenter.vm import Vm
from ..evacuation import (
    Blocker,
    Evacuation,
    cannot_move,
    evacuation_of,
    must_move,
    only_older_drivers,
    refuse_unplanned,
    stunned_too_long,
    vms_to_stop,
)
from ..maintenance import HostStatus
from ..outlook import Outlook
from ..resync import Storage
from ..stun_time import Stun, judge_stun
from .driver_order import Drivers
from .drs import ask_drs
from .pinned_vms import read_powered_off_by_vsphere
from .repurposing import check_repurposing
from .resync import read_storage
from .stun_time import read_bandwidths

Batches = Sequence[Sequence[HostState]]
Assume = Callable[[Migration], Migration]


@dataclass(frozen=True)
class Takedown:
    """`stop` has the VMs that will be stopped, by us or by vSphere, by host MOID."""

    stop: dict[str, list[Vm]]
    notes: list[str]


class _FreeCapacity:
    """Whether vGPU VMs fit on other hosts. If the estimate cannot say, vCenter is asked, once for each host."""

    def __init__(self, soap: Soap, hosts: Sequence[Host], profiles: Iterable[str | DeviceGroup]) -> None:
        self._soap, self._profiles = soap, sorted(set(profiles), key=str)
        has_groups = any(isinstance(item, DeviceGroup) for item in self._profiles)
        self._hosts = with_device_groups(soap, hosts) if has_groups else hosts
        self._residents = read_vms(soap, (vm for host in hosts for vm in host.vms_that_may_use_devices))
        self._free: dict[str, Mapping[str | DeviceGroup, int | None]] = {}

    def judge(
        self, vms: Sequence[Vm], destinations: set[str], planned: Collection[str], drivers: Drivers
    ) -> tuple[dict[str, str], dict[str, Blocker]]:
        """By VM MOID: whether it fits on a host with a new enough driver, and a blocker if it fits only older ones."""
        if not vms:
            return {}, {}
        sources = {vm.host for vm in vms}
        version = drivers.newest([host for host in self._hosts if host.moid in sources])
        candidates = [host for host in self._hosts if host.moid in destinations and host.vgpu_profiles]
        for usable, older in drivers.sift(candidates, version):  # noqa: B007 - the last round's is the whole list
            fits = self._verdicts(vms, {host.moid for host in usable}, planned)
            if set(fits.values()) == {FITS}:
                return fits, {}
        if not (version and older):
            return fits, {}
        anywhere = self._verdicts(vms, destinations, planned)
        held_back = [vm for vm in vms if fits[vm.moid] == NO_ROOM != anywhere[vm.moid]]
        return fits, {vm.moid: only_older_drivers(vm, version, older) for vm in held_back}

    def _verdicts(self, vms: Sequence[Vm], destinations: set[str], planned: Collection[str]) -> dict[str, str]:
        """If not all VMs fit, the VMs of `planned` are chosen to be shut down."""
        found = self._place(vms, destinations)
        if not planned or all(key in planned for key, verdict in found.items() if verdict == NO_ROOM):
            return found
        others = [vm for vm in vms if vm.moid not in planned]
        return {**dict.fromkeys(found, NO_ROOM), **self._place(others, destinations)}

    def _place(self, vms: Sequence[Vm], destinations: set[str]) -> dict[str, str]:
        hosts = [host for host in self._hosts if host.moid in destinations]
        in_service = [replace(host, in_maintenance=False) for host in hosts]
        estimated = place_elsewhere(vms, in_service, self._residents) if vms else {}
        if UNKNOWN not in estimated.values() or why_unsupported(self._soap):
            return estimated
        return place_by_figures(vms, in_parallel(self._remaining, [host for host in hosts if host.vgpu_profiles]))

    def _remaining(self, host: Host) -> Mapping[str | DeviceGroup, int | None]:
        if host.in_maintenance:
            # It will be back by then, but vCenter gives it no capacity now.
            return dict.fromkeys(self._profiles)
        if host.moid not in self._free:
            subjects = [
                Subject(None, item) if isinstance(item, str) else Subject(None, None, device_group=item.name)
                for item in self._profiles
            ]
            figures = query_capacity(self._soap, subjects, Target(host.ref.cluster, host.ref))
            self._free[host.moid] = {name: item.remaining for name, item in zip(self._profiles, figures)}
        return self._free[host.moid]


def _read_stuns(
    soap: Soap, hosts: Sequence[Host], movers: Mapping[str, Sequence[Vm]], migrations: Mapping[str, Migration]
) -> dict[str, Stun]:
    """By MOID, for the vGPU VMs whose stun time is too long or in doubt."""
    limits = {
        host.moid: limit
        for host in hosts
        if host.ref.cluster and any(vm.vgpus for vm in movers.get(host.moid, ()))
        if (limit := migrations[host.ref.cluster.moid].tolerated_stun) is not None
    }
    bandwidths, stuns = read_bandwidths(soap, limits), {}
    for host in (host for host in hosts if host.moid in limits):
        estimates = {name: offer.stun_seconds for name, offer in host.vgpu_offers.items()}
        for vm in (vm for vm in movers[host.moid] if vm.vgpus):
            if stun := judge_stun(vm, estimates, bandwidths.get(host.moid), limits[host.moid]):
                stuns[vm.moid] = stun
    return stuns


def read_evacuations(
    vcenter: VCenter,
    batches: Batches,
    assume: Assume | None = None,
    in_turn: bool = False,
    planned: Collection[str] = (),
    new_drivers: Mapping[str, str] | None = None,
    list_packages: bool = True,
) -> list[Evacuation]:
    """The hosts of a batch are out together. With `in_turn` each batch is back in service before the next goes.

    `new_drivers` has the version that a host gets in its turn, by MOID.
    """
    soap = vcenter.soap
    vms = read_vms_by_host(soap, (vm for batch in batches for host in batch if host.reachable for vm in host.vms))
    movers = {key: [vm for vm in found if must_move(vm)] for key, found in vms.items()}
    busy = [host for batch in batches for host in batch if movers.get(host.moid)]
    clusters = {host.ref.cluster.moid for host in busy if host.ref.cluster}
    migrations = (
        {key: assume(found) if assume else found for key, found in read_migration(soap, clusters).items()}
        if clusters
        else {}
    )
    peers = vcenter.inventory.hosts_of(clusters)
    profiles = [profile for host in busy for vm in movers[host.moid] for profile in vm.gpu_units]
    gpu_hosts = survey_hosts(soap, peers, offers=True) if profiles else []
    capacity = _FreeCapacity(soap, gpu_hosts, profiles)
    stuns = _read_stuns(soap, gpu_hosts, movers, migrations)
    powered_off = read_powered_off_by_vsphere(soap, (vm for found in movers.values() for vm in found))
    available = {
        host.moid for host in gpu_hosts or survey_host_states(soap, peers) if host.reachable and not host.in_maintenance
    }

    drivers, evacuations = Drivers(soap, new_drivers or {}, list_packages), list[Evacuation]()
    for batch in batches:
        leaving = {host.moid for host in batch}
        for cluster in dict.fromkeys(host.ref.cluster for host in batch):
            members = [host for host in batch if host.ref.cluster == cluster]
            migration = migrations.get(cluster.moid) if cluster else None
            others = {peer.moid for peer in peers if peer.cluster == cluster and peer.moid in available} - leaving
            others -= migration.failover_hosts if migration else set()
            moving = [vm for host in members for vm in movers.get(host.moid, ())]
            stuck = {
                vm.moid: stunned_too_long(vm, stun) for vm in moving if (stun := stuns.get(vm.moid)) and stun.needs
            }
            stuck |= {
                vm.moid: found for vm in moving if (found := cannot_move(vm, migration, bool(others), powered_off))
            }
            with_vgpus = [vm for vm in moving if vm.vgpus and vm.moid not in stuck]
            fits, held_back = capacity.judge(with_vgpus, others, planned, drivers)
            stuck |= held_back
            evacuations += [
                evacuation_of(host, movers.get(host.moid, ()), migration, stuck, stuns, fits) for host in members
            ]
        if in_turn:
            available |= {host.moid for host in batch if host.reachable}
            drivers.finish(leaving)
    return [
        replace(item, notes=(*item.notes, *drivers.notes[:1])) if any(vm.vgpus for vm in item.moving) else item
        for item in evacuations
    ]


def with_storage(evacuations: Sequence[Evacuation], storage: Mapping[str, Storage]) -> list[Evacuation]:
    return [item.with_storage(storage.get(item.host.moid, Storage())) for item in evacuations]


def check_batches(
    vcenter: VCenter,
    batches: Sequence[Sequence[HostStatus]],
    pinned_vms: str,
    assume: Assume | None = None,
    vsan_mode: str | None = None,
    planned: Collection[str] | None = None,
    is_node: Callable[[Vm], bool] | None = None,
    outlook: Outlook | None = None,
) -> Takedown:
    """Raises for a VM that would stall a host, a host that vSAN cannot spare, and a missing privilege.

    `planned` are the MOIDs of the only VMs that may be stopped. `outlook` is what the run does to hosts.
    """
    hosts = [host for batch in batches for host in batch]
    # vSAN and DRS cannot be told that a host will be back by then. They are asked again before each host anyway.
    unsettled = {host.ref.cluster for host in hosts if host.why_out}
    storage = read_storage(vcenter.soap, [host.ref for host in hosts if host.ref.cluster not in unsettled], vsan_mode)
    if error := next((item.error for item in storage.values() if item.error), None):
        raise error
    outlook = outlook or Outlook()
    evacuations = read_evacuations(vcenter, batches, assume, True, planned or (), outlook.drivers)
    settled = [[host.moid for host in batch if host.ref.cluster not in unsettled] for batch in batches]
    evacuations = with_storage(ask_drs(vcenter.soap, evacuations, settled), storage)
    if is_node and pinned_vms == "shutdown":
        evacuations = [item.with_nodes(is_node) for item in evacuations]
    stop = vms_to_stop(evacuations, pinned_vms)
    if planned is not None:
        refuse_unplanned((vm for vms in stop.values() for vm in vms), planned)
    doubts = check_repurposing(vcenter, batches, outlook, {vm.moid for vms in stop.values() for vm in vms})
    ours = [vm for vms in stop.values() for vm in vms if not vm.supervisor_managed]
    require_takedown_privileges(vcenter, [host.ref for host in hosts], ours)
    return Takedown(stop, [*dict.fromkeys(note for item in evacuations for note in item.notes), *doubts])
