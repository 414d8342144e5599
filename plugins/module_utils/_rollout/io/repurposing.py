"""Reads the clusters whose hosts' devices a run changes."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

from ..._hosts.io.vgpu_migration import read_migration
from ..._hosts.vgpu_migration import Migration
from ..._vcenter.host import HostState
from ..._vcenter.io.host import survey_hosts
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.io.vm import read_vms
from ..._vcenter.vm import Vm
from ..outlook import Outlook
from ..repurposing import Repurposing


def check_repurposing(
    vcenter: VCenter, batches: Sequence[Sequence[HostState]], outlook: Outlook, stopped: Collection[str]
) -> list[str]:
    """Raises for VMs that would have nowhere to run afterwards, and gives notes. `stopped` holds the MOIDs of VMs."""
    soap, going = vcenter.soap, {host.moid: host.ref for batch in batches for host in batch}
    if not going or not (outlook.passthrough or outlook.graphics):
        return []
    clusters = {ref.cluster.moid for ref in going.values() if ref.cluster}
    refs = [*vcenter.inventory.hosts_of(clusters), *(ref for ref in going.values() if not ref.cluster)]
    hosts = [host for host in survey_hosts(soap, refs, offers=True) if host.reachable]
    vms = [vm for vm in read_vms(soap, (vm for host in hosts for vm in host.vms_that_may_use_devices)) if vm.running]
    migrations = read_migration(soap, clusters) if clusters and vms else {}
    notes = []
    for key in dict.fromkeys(map(_domain, hosts)):
        members, migration = {host.moid: host for host in hosts if _domain(host) == key}, migrations.get(key)
        in_service = {moid for moid, host in members.items() if moid in going or not host.in_maintenance}
        notes += Repurposing(
            hosts=[host for moid, host in members.items() if moid in in_service],
            vms=[vm for vm in vms if vm.host in in_service],
            outlook=outlook,
            batches=[own for batch in batches if (own := [host.moid for host in batch if host.moid in members])],
            destinations=in_service - (migration.failover_hosts if migration else set()),
            stopped=stopped,
            is_placed_by_drs=partial(_is_placed_by_drs, migration),
        ).check()
    return notes


def _domain(host: HostState) -> str:
    return host.ref.cluster.moid if host.ref.cluster else host.moid


def _is_placed_by_drs(migration: Migration | None, vm: Vm) -> bool:
    return migration is not None and migration.automation_of(vm.moid) in ("fully_automated", "partially_automated")
