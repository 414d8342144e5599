"""Lists VMs and their folders, with no more than it takes to choose among them."""

from __future__ import annotations

from collections.abc import Sequence

from .._domain.errors import PreconditionFailed
from .._domain.host import HostState
from .._domain.inventory import Scope, unescape
from .._domain.text import natural_key
from .._domain.vm_selection import Folder, VmRef, one_vm
from .host import read_host_states
from .sdk import moid, vim, vmodl
from .soap import Soap
from .vcenter import VCenter

PATHS = ("name", "parent", "config.template", "config.managedBy")


def find_vm(vcenter: VCenter, scope: Scope, option: str, wanted: str) -> VmRef:
    """`option` is name or moid."""
    hosts = {host.ref: host for host in read_host_states(vcenter.soap, vcenter.inventory.hosts(scope))}
    found = one_vm(wanted, list_vms(vcenter.soap, list(hosts.values())), str(scope), [option])
    if not hosts[found.host].reachable:
        raise PreconditionFailed(
            f"{found.name} is on {found.host.name}, which is {hosts[found.host].state}. Reconnect the host."
        )
    return found


def list_vms(soap: Soap, hosts: Sequence[HostState]) -> list[VmRef]:
    """In natural order."""
    homes = {key: host.ref for host in hosts for key in host.vms}
    found = [
        VmRef(
            name=unescape(values["name"]),
            moid=key,
            host=homes[key],
            folder=values.get("parent") and moid(values["parent"]),
            template=bool(values.get("config.template")),
            managed_by=str(values["config.managedBy"].extensionKey) if values.get("config.managedBy") else None,
        )
        for key, values in soap.properties(vim.VirtualMachine, homes, PATHS, "list the VMs").items()
    ]
    return sorted(found, key=lambda vm: (natural_key(vm.name), natural_key(vm.moid)))


def list_vm_folders(soap: Soap) -> list[Folder]:
    """Paths read like /Datacenter/vm/Pools/Compute."""
    types = vmodl.query.PropertyCollector
    edges = {"childEntity": vim.Folder, "vmFolder": vim.Datacenter}
    onwards = [types.SelectionSpec(name=path) for path in edges]
    walk = [types.TraversalSpec(name=path, type=kind, path=path, selectSet=onwards) for path, kind in edges.items()]
    found = soap.traverse(
        types.ObjectSpec(obj=soap.content.rootFolder, selectSet=walk),
        dict.fromkeys(edges.values(), ("name", "parent")),
        "list the VM folders",
    )
    names = {moid(item): unescape(values["name"]) for item, values in found}
    parents = {moid(item): moid(values["parent"]) for item, values in found if values.get("parent")}
    datacenters = {moid(item) for item, values in found if isinstance(item, vim.Datacenter)}

    def lineage(key: str) -> tuple[str, ...]:
        return (*lineage(parents[key]), key) if key in parents else ()

    return [
        Folder("/" + "/".join(names[key] for key in line), line)
        for line in map(lineage, names)
        if any(key in datacenters for key in line[:-1])
    ]
