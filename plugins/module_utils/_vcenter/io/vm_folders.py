"""The traversal that reaches VM folders and the VMs in them."""

from __future__ import annotations

from typing import Any

from .sdk import vim, vmodl


def everything_below(folder: Any) -> Any:
    """An ObjectSpec that follows subfolders, and the VM folder of each datacenter on the way."""
    types = vmodl.query.PropertyCollector
    edges = {"childEntity": vim.Folder, "vmFolder": vim.Datacenter}
    onwards = [types.SelectionSpec(name=path) for path in edges]
    walk = [types.TraversalSpec(name=path, type=kind, path=path, selectSet=onwards) for path, kind in edges.items()]
    return types.ObjectSpec(obj=folder, selectSet=walk)
