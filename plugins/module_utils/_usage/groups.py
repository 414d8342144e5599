"""Which group a VM belongs to: its VKS cluster, vSphere Namespace, folder, or the value of an attribute."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .._core.text import folded, tidy
from .request import ATTRIBUTE, AUTO, CLUSTER, FOLDER, NAMESPACE


class Group(NamedTuple):
    name: str | None = None
    kind: str | None = None


class Folder(NamedTuple):
    """A VM folder, or the datacenter or folder above one."""

    name: str
    parent: str | None
    namespace: str | None = None


def folder_group(moid: str, folders: Mapping[str, Folder], group_by: str) -> Group | None:
    """None if a folder on the way to the root cannot be read, and the others do not settle it.

    Cluster API puts a workload cluster's VMs into a folder of its name, inside that of the namespace.
    """
    path: list[Folder] = []
    while moid in folders and (parent := folders[moid].parent):
        path.insert(0, folders[moid])
        moid = parent
    names = {FOLDER: "".join(f"/{folder.name}" for folder in path)}
    top = next((index for index, folder in enumerate(path) if folder.namespace), None)
    if moid not in folders and (top is None or group_by == FOLDER):
        return None
    if top is not None:
        names[NAMESPACE] = str(path[top].namespace)
        if path[top + 1 :]:
            names[CLUSTER] = f"{names[NAMESPACE]}/{path[top + 1].name}"
    kinds = (CLUSTER, NAMESPACE, FOLDER) if group_by == AUTO else (group_by,)
    return next((Group(names[kind], kind) for kind in kinds if names.get(kind)), Group())


def attribute_groups(values: Mapping[str, str]) -> dict[str, Group]:
    """By MOID. People type these values, so those that differ only in letter case or blanks are one group."""
    spellings = {folded(value): tidy(value) for value in sorted(values.values(), key=tidy, reverse=True)}
    return {moid: Group(spellings[folded(value)], ATTRIBUTE) for moid, value in values.items() if tidy(value)}
