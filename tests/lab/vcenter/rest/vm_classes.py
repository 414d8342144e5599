"""VM classes, in the `devices` form and the `config_spec` form."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .. import class_spec
from ..class_spec import DYNAMIC_DEVICES
from ..model import VmClass
from ..state import State
from .protocol import ApiError, Call, Json, Route, check_dns_label, checked, invalid

_BASE = "/api/vcenter/namespace-management/virtual-machine-classes"
_MANAGE = "VirtualMachineClasses.Manage"
_CONFIG_SPEC_SINCE = (8, 0, 2)
_UPPER_CASE_KEYS = ("memory_MB", DYNAMIC_DEVICES)
_DEVICES = {
    "vgpu_devices?": [{"profile_name": str}],
    f"{DYNAMIC_DEVICES}?": [{"vendor_id": int, "device_id": int, "custom_label?": str}],
}
_SETTINGS = {"cpu_reservation?": int, "memory_reservation?": int, "description?": str, "devices?": _DEVICES}


def advance(state: State, vm_class: VmClass) -> None:
    if vm_class.config_status != "REMOVING":
        return
    vm_class.polls_left -= 1
    if vm_class.polls_left < 0:
        _remove(state, vm_class)


def _remove(state: State, vm_class: VmClass) -> None:
    del state.vm_classes[vm_class.id]
    for namespace in state.namespaces.values():
        namespace.vm_classes = [name for name in namespace.vm_classes if name != vm_class.id]


def _list(call: Call) -> list[Json]:
    for vm_class in list(call.state.vm_classes.values()):
        advance(call.state, vm_class)
    return [_info(call.state, vm_class) for vm_class in call.state.vm_classes.values()]


def _get(call: Call, name: str) -> Json:
    advance(call.state, _find(call.state, name))
    return _info(call.state, _find(call.state, name))


def _create(call: Call) -> None:
    spec = _spec(call, {"id": str, "cpu_count": int, "memory_MB": int})
    check_dns_label(spec["id"])
    if spec["id"] in call.state.vm_classes:
        raise ApiError("ALREADY_EXISTS", f"VM class {spec['id']} already exists.")
    call.state.vm_classes[spec["id"]] = _edited(call.state, VmClass(spec["id"], 0, 0), spec)


def _update(call: Call, name: str) -> None:
    current = _find(call.state, name)
    if current.config_status == "REMOVING":
        raise ApiError("NOT_ALLOWED_IN_CURRENT_STATE", f"VM class {name} is being deleted.")
    edited = _edited(call.state, current, _spec(call, {"cpu_count?": int, "memory_MB?": int}))
    # In place, so that a test's reference to the class stays good.
    vars(current).update(vars(edited))


def _delete(call: Call, name: str) -> None:
    state = call.state
    vm_class = _find(state, name)
    if state.switches.bound_class_delete_refused and _namespaces(state, vm_class):
        raise ApiError("RESOURCE_IN_USE", f"VM class {name} is in use.")
    if not state.switches.class_removal_polls:
        _remove(state, vm_class)
    elif vm_class.config_status != "REMOVING":
        vm_class.config_status, vm_class.polls_left = "REMOVING", state.switches.class_removal_polls


def _find(state: State, name: str) -> VmClass:
    if name not in state.vm_classes:
        raise ApiError("NOT_FOUND", f"VM class {name} was not found.")
    return state.vm_classes[name]


def _namespaces(state: State, vm_class: VmClass) -> list[str]:
    return [namespace.name for namespace in state.namespaces.values() if vm_class.id in namespace.vm_classes]


def _respelled(value: Any, spellings: dict[str, str]) -> Any:
    if not isinstance(value, dict):
        return value
    return {spellings.get(key, key): _respelled(member, spellings) for key, member in value.items()}


def _spec(call: Call, schema: Json) -> Json:
    schema, body = {**schema, **_SETTINGS}, call.body
    if call.state.release >= _CONFIG_SPEC_SINCE:
        schema.update({"instance_storage?": dict, "config_spec?": dict})
    if call.state.switches.rest_accepts_lower_case:
        body = _respelled(body, {key.lower(): key for key in _UPPER_CASE_KEYS})
    spec = checked(body, schema)
    if "config_spec" in spec:
        _check_config_spec(spec["config_spec"])
        if "devices" in spec and call.state.switches.both_class_forms_refused:
            raise invalid("Give devices or config_spec, not both.")
    return spec


def _check_config_spec(config_spec: Json) -> None:
    _check_typed(config_spec, "config_spec")
    checked(config_spec["_typeName"], ("VirtualMachineConfigSpec",), "config_spec._typeName")
    for key in ("numCPUs", "memoryMB"):
        checked(config_spec.get(key, 0), int, f"config_spec.{key}")
    changes = checked(config_spec.get("deviceChange") or [], [dict], "config_spec.deviceChange")
    for change in changes:
        device = checked(change.get("device"), dict, "config_spec.deviceChange.device")
        checked(device.get("key"), int, "config_spec.deviceChange.device.key")
        backing = checked(device.get("backing") or {}, dict, "backing")
        for allowed in checked(backing.get("allowedDevice") or [], [dict], "allowedDevice"):
            checked([allowed.get("vendorId"), allowed.get("deviceId")], [int], "allowedDevice")


def _check_typed(value: Any, where: str) -> None:
    if isinstance(value, dict):
        if "_typeName" not in value:
            raise invalid(f"Field {where}._typeName is missing.")
        for key, member in value.items():
            _check_typed(member, f"{where}.{key}")
    elif isinstance(value, list):
        for item in value:
            _check_typed(item, where)


def _edited(state: State, current: VmClass, spec: Json) -> VmClass:
    switches = state.switches
    edited = replace(current)
    if switches.patch_clears_reservations:
        edited.cpu_reservation = edited.memory_reservation = None
    for key in ("cpu_count", "memory_MB", "cpu_reservation", "memory_reservation", "description", "instance_storage"):
        if key in spec:
            setattr(edited, key.lower(), spec[key])
    if "config_spec" in spec:
        edited.config_spec, edited.devices = spec["config_spec"], None
        edited.cpu_count = edited.config_spec.get("numCPUs") or edited.cpu_count
        edited.memory_mb = edited.config_spec.get("memoryMB") or edited.memory_mb
    # Where both forms name devices, config_spec wins.
    if "devices" in spec and not ("config_spec" in spec and edited.pci_devices):
        kept = {} if switches.patch_clears_sibling_devices else current.devices or {}
        edited.devices = {key: items for key, items in {**kept, **spec["devices"]}.items() if items}
        keeps_rest = switches.patch_devices_keeps_config_spec or "config_spec" in spec
        edited.config_spec = class_spec.with_devices(edited.config_spec if keeps_rest else {}, edited.devices)
    edited.config_spec = class_spec.with_size(edited.config_spec, edited.cpu_count, edited.memory_mb)
    _check(edited)
    return edited


def _check(vm_class: VmClass) -> None:
    if vm_class.cpu_count < 1:
        raise invalid("The CPU count must be at least 1.")
    if vm_class.memory_mb < 4 or vm_class.memory_mb % 4:
        raise invalid("The memory size must be a positive multiple of 4 MB.")
    if not all(0 <= (percent or 0) <= 100 for percent in (vm_class.cpu_reservation, vm_class.memory_reservation)):
        raise invalid("A reservation must be between 0 and 100.")
    spec = vm_class.config_spec
    reserved_mb = (spec.get("memoryAllocation") or {}).get("reservation") or 0
    by_spec = spec.get("memoryReservationLockedToMax") or reserved_mb >= vm_class.memory_mb
    if vm_class.pci_devices and vm_class.memory_reservation != 100 and not by_spec:
        raise invalid("The memory reservation must be 100 when the class has PCI devices.")


def _info(state: State, vm_class: VmClass) -> Json:
    info = {
        "id": vm_class.id,
        "cpu_count": vm_class.cpu_count,
        "memory_MB": vm_class.memory_mb,
        "cpu_reservation": vm_class.cpu_reservation,
        "memory_reservation": vm_class.memory_reservation,
        "description": vm_class.description,
        "namespaces": _namespaces(state, vm_class),
        "vms": [vm.moid for vm in state.vms if vm.vm_class == vm_class.id],
        "config_status": vm_class.config_status,
        "messages": [],
        "devices": {"vgpu_devices": None, DYNAMIC_DEVICES: None, **vm_class.devices} if vm_class.devices else None,
    }
    if state.switches.rest_emits_lower_case:
        info = _respelled(info, {key: key.lower() for key in _UPPER_CASE_KEYS})
    if state.release >= _CONFIG_SPEC_SINCE:
        info.update(instance_storage=vm_class.instance_storage, config_spec=vm_class.config_spec)
    return info


ROUTES = [
    Route("GET", _BASE, _list),
    Route("POST", _BASE, _create, _MANAGE),
    Route("GET", _BASE + "/{}", _get),
    Route("PATCH", _BASE + "/{}", _update, _MANAGE),
    Route("DELETE", _BASE + "/{}", _delete, _MANAGE),
]
