"""Reads what it takes to judge whether hosts can be emptied, before the first one is touched."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from .._domain.evacuation import Evacuation, cannot_move, evacuation_of, must_move, vms_to_stop
from .._domain.host import HostState
from .._domain.room import place_elsewhere
from .._domain.vgpu_migration import Migration
from .._domain.vm import Vm
from .host import read_host_states, read_hosts
from .privileges import require_takedown_privileges
from .vcenter import VCenter
from .vgpu_migration import read_migration
from .vm import read_vms, read_vms_by_host

Batches = Sequence[Sequence[HostState]]
Assume = Callable[[Migration], Migration]


@dataclass(frozen=True)
class Takedown:
    """`stop` has the VMs to shut down, by host MOID."""

    stop: dict[str, list[Vm]]
    notes: list[str]


def read_evacuations(
    vcenter: VCenter, batches: Batches, assume: Assume | None = None, in_turn: bool = False
) -> list[Evacuation]:
    """The hosts of a batch are out together. With `in_turn` each batch is back in service before the next goes."""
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
    needs_room = any(vm.vgpus for host in busy for vm in movers[host.moid])
    gpu_hosts = read_hosts(soap, peers) if needs_room else []
    residents = read_vms(soap, (vm for host in gpu_hosts for vm in host.vms_that_may_use_devices))
    available = {
        host.moid for host in gpu_hosts or read_host_states(soap, peers) if host.reachable and not host.in_maintenance
    }

    evacuations = []
    for batch in batches:
        leaving = {host.moid for host in batch}
        for cluster in dict.fromkeys(host.ref.cluster for host in batch):
            members = [host for host in batch if host.ref.cluster == cluster]
            others = {peer.moid for peer in peers if peer.cluster == cluster and peer.moid in available} - leaving
            migration = migrations.get(cluster.moid) if cluster else None
            moving = [vm for host in members for vm in movers.get(host.moid, ())]
            stuck = {vm.moid: blocker for vm in moving if (blocker := cannot_move(vm, migration, bool(others)))}
            with_vgpu = [vm for vm in moving if vm.vgpus and vm.moid not in stuck]
            destinations = [replace(host, in_maintenance=False) for host in gpu_hosts if host.moid in others]
            room = place_elsewhere(with_vgpu, destinations, residents) if with_vgpu else {}
            evacuations += [evacuation_of(host, vms.get(host.moid, ()), stuck, room) for host in members]
        if in_turn:
            available |= {host.moid for host in batch if host.reachable}
    return evacuations


def check_batches(vcenter: VCenter, batches: Batches, pinned_vms: str, assume: Assume | None = None) -> Takedown:
    """Raises for a VM that would stall a host, and for a privilege that would be missed half-way."""
    evacuations = read_evacuations(vcenter, batches, assume, in_turn=True)
    stop = vms_to_stop(evacuations, pinned_vms)
    hosts = [host.ref for batch in batches for host in batch]
    require_takedown_privileges(vcenter, hosts, [vm for vms in stop.values() for vm in vms])
    return Takedown(stop, [note for item in evacuations for note in item.notes])


def check_takedown(vcenter: VCenter, hosts: Sequence[HostState], pinned_vms: str) -> Takedown:
    return check_batches(vcenter, [hosts], pinned_vms)
