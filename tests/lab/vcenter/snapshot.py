"""The state and the request log as JSON, for tests that run in another process."""

from __future__ import annotations

from dataclasses import fields, is_dataclass
from typing import Any

from pyVmomi import VmomiSupport

from .catalog import Card
from .model import Entity, Host, PciDevice, VmClass
from .state import State


def state_as_json(state: State) -> dict[str, Any]:
    named = {"hosts": state.hosts, "clusters": state.clusters, "vms": state.vms, "profiles": state.profiles}
    return {
        "version": state.version,
        **{key: {thing.name: _record(state, thing) for thing in things} for key, things in named.items()},
        "vm_classes": {name: _record(state, thing) for name, thing in state.vm_classes.items()},
        "namespaces": {name: _record(state, thing) for name, thing in state.namespaces.items()},
        "storage_policies": plain(state, state.storage_policies),
        "file_service_ovf": state.file_service_ovf,
        "libraries": plain(state, state.libraries),
        "depots": plain(state, state.depots),
        "settings": state.settings.copy(),
        "events": plain(state, state.events),
    }


def plain(state: State, value: Any) -> Any:
    """An entity or a card inside another object is given by its name."""
    if isinstance(value, (Entity, Card)):
        return value.name
    if isinstance(value, VmomiSupport.ManagedObject):
        return value._moId
    if isinstance(value, VmomiSupport.DataObject):
        members = {it.name: plain(state, getattr(value, it.name)) for it in value._GetPropertyList()}
        return {name: member for name, member in members.items() if member not in (None, [])}
    if isinstance(value, type):
        return VmomiSupport.GetWsdlName(value)
    if is_dataclass(value):
        return _record(state, value)
    if isinstance(value, dict):
        return {key: plain(state, member) for key, member in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [plain(state, member) for member in value]
    return value if value is None or isinstance(value, (bool, int, float, str)) else str(value)


def _record(state: State, thing: Any) -> dict[str, Any]:
    record = {it.name: plain(state, getattr(thing, it.name)) for it in fields(thing)}
    if isinstance(thing, Entity):
        names = {custom.key: custom.name for custom in state.custom_fields}
        record["custom_values"] = {names[key]: value for key, value in thing.custom_values.items()}
    if isinstance(thing, Host):
        record["cluster"] = thing.cluster.name
    if isinstance(thing, PciDevice):
        record["id"] = thing.id
    if isinstance(thing, VmClass):
        record.update(vgpus=thing.vgpus, directpath_devices=plain(state, thing.directpath_devices))
    return record
