"""Reads the whole tree of datacenters, folders, clusters and hosts in one call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..inventory import Entity, Inventory, unescape
from .sdk import moid, vim, vmodl
from .soap import Soap

DOING = "read the inventory"


def read_inventory(soap: Soap, warn: Callable[[str], None] | None = None) -> Inventory:
    types = vmodl.query.PropertyCollector
    edges = {"childEntity": vim.Folder, "hostFolder": vim.Datacenter, "host": vim.ComputeResource}
    onwards = [types.SelectionSpec(name=path) for path in edges]
    walk = [types.TraversalSpec(name=path, type=kind, path=path, selectSet=onwards) for path, kind in edges.items()]
    root = soap.content.rootFolder
    start = types.ObjectSpec(obj=root, selectSet=walk)
    found, problems = soap.explore(start, dict.fromkeys([*edges.values(), vim.HostSystem], ("name", "parent")), DOING)
    entities = [
        Entity(_kind(item), moid(item), unescape(values["name"]), values.get("parent") and moid(values["parent"]))
        for item, values in found
    ]
    if problems:
        # What cannot be read does not tell where it is, but its parent does.
        parents = {
            moid(child): moid(item)
            for item, values in soap.explore(start, {kind: [path] for path, kind in edges.items()}, DOING)[0]
            for children in values.values()
            for child in (children if isinstance(children, list) else [children])
        }
        for item, error in problems:
            if moid(item) == moid(root):
                raise error
            name = soap.names.get(moid(item), moid(item))
            entities.append(Entity(_kind(item), moid(item), name, parents.get(moid(item)), error))
    inventory = Inventory(entities, warn)
    soap.names.update((entity.moid, inventory.place(entity)) for entity in entities if entity.problem)
    return inventory


def _kind(item: Any) -> str:
    kinds = {"host": vim.HostSystem, "cluster": vim.ClusterComputeResource, "datacenter": vim.Datacenter}
    return next((name for name, kind in kinds.items() if isinstance(item, kind)), "folder")
