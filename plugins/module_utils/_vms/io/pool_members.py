"""Finds a pool's members, and the VMs that match but are skipped."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..._core.errors import Unsupported
from ..._core.text import listing
from ..._vcenter.host import UNREADABLE
from ..._vcenter.inventory import HostRef, Scope
from ..._vcenter.io.host import survey_host_states, survey_hosts
from ..._vcenter.io.journal import Journal, read_vm_entries
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.io.vm import survey_vms
from ..._vcenter.journal import Entry
from ..._vcenter.vm import Vm
from .. import pool as vm_pool
from ..pool import Request
from ..selection import VmRef, in_folder
from .placement import with_their_clusters
from .selection import list_vm_folders, survey_vm_refs


@dataclass(frozen=True)
class Membership:
    """Slots are counted on `counted`. `hosts` adds the others of their clusters, where DRS may start a VM."""

    members: list[Vm]
    skipped: list[dict[str, Any]]
    running_skipped: int
    # The hosts in scope whose VMs are not known.
    unread_hosts: list[str]
    warnings: list[str]
    counted: list[HostRef]
    hosts: list[HostRef]


def read_membership(vcenter: VCenter, scope: Scope, request: Request) -> Membership:
    """Names are looked up in whole clusters, so that a VM which DRS has moved out of scope is no error."""
    soap, inventory = vcenter.soap, vcenter.inventory
    in_scope = inventory.hosts(scope)
    hosts = {host.ref: host for host in survey_host_states(soap, with_their_clusters(inventory, in_scope))}
    listed, unreadable = survey_vm_refs(soap, list(hosts.values()))
    if request.vms:
        named, warnings = vm_pool.named_vms(request.vms, listed, str(scope))
    else:
        named, warnings = in_folder(request.folder or "", list_vm_folders(soap), listed, str(scope)), []
    inside = set(in_scope)
    named = [ref for ref in named if ref.host in inside]
    readable, faults = survey_vms(soap, (ref.moid for ref in named if not ref.why_untouchable))
    blanks = [Vm(ref.name, ref.moid, connection_state=UNREADABLE) for ref in named if ref.moid in faults]
    vms = {vm.moid: vm for vm in (*readable, *blanks)}
    without_gpu = _without_gpu(soap, [ref for ref in named if not vm_pool.is_named(ref, request)], vms)
    vms = {key: vm for key, vm in vms.items() if key not in without_gpu}
    entries, reasons = _read_entries(vcenter.journal, list(vms.values())), {}
    for ref in named:
        vm = vms.get(ref.moid)
        obstacle = vm and vm_pool.why_skipped(vm, hosts[ref.host], entries.get(ref.moid))
        if reason := ref.why_untouchable or (vm_pool.NO_GPU if ref.moid in without_gpu else obstacle):
            reasons[ref.moid] = {"name": ref.name, "moid": ref.moid, "reason": reason}
            if obstacle or vm_pool.is_named(ref, request):
                counts = " The VM counts as running." if vm and vm_pool.may_run(vm) else ""
                warnings.append(f"{ref.name} is skipped, because {reason}.{counts}")
    warnings += [
        f"{unreadable[key].message} If it belongs to the pool, it is skipped and not counted."
        for host in in_scope
        for key in hosts[host].vms
        if key in unreadable
    ]
    unread_hosts = [host.name for host in in_scope if hosts[host].state == UNREADABLE]
    if unread_hosts:
        capped = " No other VM is started, because that might exceed max_running." if caps_starts(request) else ""
        warnings.append(f"vCenter does not list the VMs of {listing(unread_hosts)}, so they are skipped.{capped}")
    members = [vm for key, vm in vms.items() if key not in reasons]
    if not members:
        warnings.append(f"The pool has no VM in {scope} that can be started or stopped.")
    if not scope.hosts and not scope.cluster:
        in_scope = with_their_clusters(inventory, [ref.host for ref in named if ref.moid in vms])
    running_skipped = sum(vm_pool.may_run(vm) for key, vm in vms.items() if key in reasons)
    everywhere = with_their_clusters(inventory, in_scope)
    return Membership(members, list(reasons.values()), running_skipped, unread_hosts, warnings, in_scope, everywhere)


def caps_starts(request: Request) -> bool:
    return request.allow_start and request.max_running is not None


def _without_gpu(soap: Soap, refs: Sequence[VmRef], vms: Mapping[str, Vm]) -> set[str]:
    pairs = [(vms[ref.moid], ref.host) for ref in refs if ref.moid in vms]
    to_read = list(dict.fromkeys(host for vm, host in pairs if not vm.vgpus and vm_pool.has_fixed_devices(vm)))
    hosts = {host.ref: host for host in survey_hosts(soap, to_read)} if to_read else {}
    return {vm.moid for vm, host in pairs if vm_pool.lacks_gpu(vm, hosts.get(host))}


def _read_entries(journal: Journal, vms: Sequence[Vm]) -> dict[str, Entry | str]:
    """An entry that cannot be read is given by its error, and is found by halving."""
    try:
        return dict(read_vm_entries(journal, vms))
    except Unsupported as error:
        if len(vms) < 2:
            return {vm.moid: error.message for vm in vms}
    half = len(vms) // 2
    return _read_entries(journal, vms[:half]) | _read_entries(journal, vms[half:])
