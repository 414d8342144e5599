"""Lists VMs and their folders, with no more than it takes to choose among them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..._core.errors import GpuopsError, NotFound, PreconditionFailed
from ..._core.text import listing, natural_key, tidy
from ..._vcenter.host import UNREADABLE, HostState
from ..._vcenter.inventory import Scope, unescape
from ..._vcenter.io.host import survey_host_states
from ..._vcenter.io.sdk import moid, vim
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.io.vm_folders import everything_below
from ..selection import Folder, VmRef, one_vm

PATHS = ("name", "parent", "config.template", "config.managedBy")


def find_vm(vcenter: VCenter, scope: Scope, option: str, wanted: str) -> VmRef:
    """`option` is name or moid."""
    hosts = {host.ref: host for host in survey_host_states(vcenter.soap, vcenter.inventory.hosts(scope))}
    listed, problems = survey_vm_refs(vcenter.soap, list(hosts.values()))
    try:
        found = one_vm(wanted, listed, str(scope), option)
    except NotFound as miss:
        if unread := listing(host.name for host in hosts.values() if host.state == UNREADABLE):
            raise PreconditionFailed(
                f"{miss.message} It may be on {unread}, whose VMs vCenter does not list."
            ) from None
        if not problems:
            raise
        problem = problems.get(wanted) or next(iter(problems.values()))
        raise type(problem)(f"{miss.message} It may be a VM that cannot be read. {problem.message}") from None
    if not hosts[found.host].reachable:
        raise PreconditionFailed(
            f"{found.name} is on {found.host.name}, which is {hosts[found.host].state}. Reconnect the host."
        )
    return found


def survey_vm_refs(soap: Soap, hosts: Sequence[HostState]) -> tuple[list[VmRef], dict[str, GpuopsError]]:
    """In natural order, and an error for each VM that cannot be read, by its MOID."""
    homes = {key: host.ref for host in hosts for key in host.vms}
    readable, problems = soap.survey(vim.VirtualMachine, homes, PATHS, "list the VMs")
    found = [
        VmRef(
            name=unescape(values["name"]),
            moid=key,
            host=homes[key],
            folder=values.get("parent") and moid(values["parent"]),
            template=bool(values.get("config.template")),
            managed_by=str(values["config.managedBy"].extensionKey) if values.get("config.managedBy") else None,
        )
        for key, values in readable.items()
    ]
    if max(Counter(tidy(vm.name) for vm in found).values(), default=0) > 1:
        paths = {folder.moid: folder.path for folder in list_vm_folders(soap)}
        found = [replace(vm, folder_path=paths.get(vm.folder or "")) for vm in found]
    return sorted(found, key=lambda vm: (natural_key(vm.name), natural_key(vm.moid))), problems


def list_vm_folders(soap: Soap) -> list[Folder]:
    """Paths read like /Datacenter/vm/Pools/Compute."""
    paths = dict.fromkeys((vim.Folder, vim.Datacenter), ("name", "parent"))
    # A folder that the user may not read is left out, and so is all below it.
    found = soap.explore(everything_below(soap.content.rootFolder), paths, "list the VM folders")[0]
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
