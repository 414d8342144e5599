"""Reads the VM folders, and the custom attribute by which VMs are grouped."""

from __future__ import annotations

from collections.abc import Mapping

from ..._core.errors import NotFound
from ..._core.text import folded, near_names
from ..._vcenter.inventory import unescape
from ..._vcenter.io.sdk import moid, vim
from ..._vcenter.io.soap import Properties, Soap
from ..._vcenter.io.vm_folders import everything_below
from ..groups import Folder, Group, attribute_groups, folder_group


def read_attribute_keys(soap: Soap, name: str) -> set[int]:
    """Only an attribute that VMs can have counts. Names that differ in letter case alone may be several."""
    manager = moid(soap.content.customFieldsManager)
    found = soap.properties(vim.CustomFieldsManager, [manager], ["field"], "read the custom attributes")
    kinds = (None, vim.ManagedEntity, vim.VirtualMachine)
    fields = [field for field in found[manager].get("field", ()) if field.managedObjectType in kinds]
    matches = [field for field in fields if field.name == name] or [
        field for field in fields if folded(field.name) == folded(name)
    ]
    if not matches:
        hint = near_names(name, (str(field.name) for field in fields))
        raise NotFound(f"attribute: there is no custom attribute '{name}' for VMs.{hint}")
    return {int(field.key) for field in matches}


def groups_by_attribute(vms: Mapping[str, Properties], keys: set[int]) -> dict[str, Group]:
    return attribute_groups(
        {
            vm: str(item.value)
            for vm, values in vms.items()
            for item in values.get("customValue", ())
            if item.key in keys
        }
    )


def read_groups_by_folder(soap: Soap, vms: Mapping[str, Properties], group_by: str) -> dict[str, Group]:
    """Without the VMs whose folders cannot be read. A VM in a vApp has no folder, and so no group."""
    parents = {vm: moid(values["parent"]) for vm, values in vms.items() if values.get("parent")}
    folders = _read_folders(soap) if parents else {}
    groups = {parent: folder_group(parent, folders, group_by) for parent in set(parents.values())}
    return {vm: group for vm in vms if (group := groups[parents[vm]] if vm in parents else Group()) is not None}


def _read_folders(soap: Soap) -> dict[str, Folder]:
    paths = {vim.Folder: ("name", "parent", "namespace"), vim.Datacenter: ("name", "parent")}
    found = soap.explore(everything_below(soap.content.rootFolder), paths, "read the VM folders")[0]
    return {
        moid(item): Folder(
            unescape(values["name"]), values.get("parent") and moid(values["parent"]), values.get("namespace")
        )
        for item, values in found
    }
