"""Reads on which hosts VMs may come up."""

from __future__ import annotations

from collections.abc import Sequence

from ..._capacity.io.capacity import read_loads
from ..._capacity.load import HostLoad
from ..._hosts.io.vgpu_migration import read_migration
from ..._vcenter.inventory import HostRef, Inventory
from ..._vcenter.io.soap import Soap
from ..._vcenter.vm import Vm
from ..placement import is_placed_by_drs, start_hosts


def with_their_clusters(inventory: Inventory, hosts: Sequence[HostRef]) -> list[HostRef]:
    peers = inventory.hosts_of(host.cluster.moid for host in hosts if host.cluster)
    return list(dict.fromkeys([*peers, *hosts]))


def read_start_hosts(soap: Soap, vm: Vm, hosts: Sequence[HostRef]) -> list[HostLoad]:
    return start_hosts(vm, read_loads(soap, hosts), vm.moid in read_placed_by_drs(soap, [vm], hosts))


def read_placed_by_drs(soap: Soap, vms: Sequence[Vm], hosts: Sequence[HostRef]) -> frozenset[str]:
    cluster_of: dict[str | None, str] = {host.moid: host.cluster.moid for host in hosts if host.cluster}
    drs = read_migration(soap, dict.fromkeys(cluster_of[vm.host] for vm in vms if vm.host in cluster_of))
    return frozenset(vm.moid for vm in vms if is_placed_by_drs(vm, drs.get(cluster_of.get(vm.host, ""))))
