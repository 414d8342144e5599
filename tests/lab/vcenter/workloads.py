"""Where a vSphere Namespace shows in the inventory: a VM folder below Namespaces, which holds its VMs."""

from __future__ import annotations

from . import zones
from .model import Folder, Namespace
from .state import State, datacenter_of

TOP_FOLDER = "Namespaces"


def add_namespace(state: State, namespace: Namespace) -> None:
    root = datacenter_of(namespace.cluster).folder("vm")
    top = next((it for it in root.children if isinstance(it, Folder) and it.name == TOP_FOLDER), None)
    top = top or state.add(Folder, "group-v", TOP_FOLDER, root)
    namespace.folder = state.add(Folder, "group-v", namespace.name, top, namespace=namespace.name)
    state.namespaces[namespace.name] = namespace


def remove_namespace(state: State, namespace: Namespace) -> None:
    del state.namespaces[namespace.name]
    zones.release(namespace)
    for vm in state.vms:
        if vm.namespace == namespace.name:
            state.remove_vm(vm.moid)
    if namespace.folder and namespace.folder.parent:
        namespace.folder.parent.children.remove(namespace.folder)
        for folder in (namespace.folder, *(it for it in namespace.folder.children if isinstance(it, Folder))):
            del state.entities[folder.moid]
