"""Reads the whole tree of datacenters, folders, clusters and hosts in one call."""

from __future__ import annotations

from typing import Any

from .._domain.inventory import Entity, Inventory, unescape
from .sdk import moid, vim, vmodl
from .soap import Soap


def read_inventory(soap: Soap) -> Inventory:
    types = vmodl.query.PropertyCollector
    edges = {"childEntity": vim.Folder, "hostFolder": vim.Datacenter, "host": vim.ComputeResource}
    onwards = [types.SelectionSpec(name=path) for path in edges]
    walk = [types.TraversalSpec(name=path, type=kind, path=path, selectSet=onwards) for path, kind in edges.items()]
    found = soap.traverse(
        types.ObjectSpec(obj=soap.content.rootFolder, selectSet=walk),
        dict.fromkeys([*edges.values(), vim.HostSystem], ("name", "parent")),
        "read the inventory",
    )
    return Inventory(
        Entity(_kind(item), moid(item), unescape(values["name"]), values.get("parent") and moid(values["parent"]))
        for item, values in found
    )


def _kind(item: Any) -> str:
    kinds = {"host": vim.HostSystem, "cluster": vim.ClusterComputeResource, "datacenter": vim.Datacenter}
    return next((name for name, kind in kinds.items() if isinstance(item, kind)), "folder")
