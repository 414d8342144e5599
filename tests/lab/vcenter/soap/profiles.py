"""The DirectPath Profile manager. Its types are looked up late, because pyVmomi 8 has none of them."""

from __future__ import annotations

from typing import Any

from pyVmomi import vim, vmodl

from ..capacity import config_of, host_capacity, total_capacity
from ..model import DeviceConfig, Host, Profile
from ..state import State
from .constants import constant
from .objects import Call, invalid_argument
from .vm_data import Passthrough, dynamic_backing

LONGEST_NAME, LONGEST_DESCRIPTION = 80, 255


def create(call: Call, spec: Any) -> str:
    state, config = call.state, _config(spec.deviceConfig)
    _check_text(spec)
    twin = next((profile for profile in state.profiles if profile.config == config), None)
    adopted = twin if twin and twin.generated and state.switches.create_adopts_generated_profile else None
    _check_name_free(state, spec.name, adopted)
    if adopted:
        adopted.name, adopted.description, adopted.generated = spec.name, spec.description or "", False
        return adopted.id
    if twin:
        raise _already_exists(twin)
    return state.add_profile(spec.name, config, spec.description or "").id


def update(call: Call, profile_id: str, spec: Any) -> None:
    profile = _by_id(call.state, profile_id)
    _check_text(spec)
    if spec.name is not None:
        _check_name_free(call.state, spec.name, profile)
        profile.name = spec.name
    if spec.description or (spec.description == "" and call.state.switches.empty_description_clears):
        profile.description = spec.description


def delete(call: Call, profile_id: str) -> None:
    state = call.state
    profile = _by_id(state, profile_id)
    for vm in state.vms:
        if (vm.running or state.switches.powered_off_vms_hold_profile) and profile.config in map(config_of, vm.devices):
            raise vim.fault.ResourceInUse(name=profile.name, msg=f"The resource '{profile.name}' is in use.")
    state.profiles.remove(profile)


def list_profiles(call: Call, wanted: Any) -> list[Any]:
    state = call.state
    clusters = [call.resolve(cluster).value for cluster in wanted.clusters]
    combine = all if state.switches.cluster_filter_needs_all else any
    return [
        _info(profile)
        for profile in _in_no_order(state)
        if (not wanted.ids or profile.id in wanted.ids)
        and (not wanted.names or any(_same_name(state, profile.name, name) for name in wanted.names))
        and (not clusters or combine(_offered(cluster.hosts, profile) for cluster in clusters))
    ]


def query_capacity(call: Call, target: Any, queries: list[Any]) -> list[Any]:
    state, manager = call.state, vim.DirectPathProfileManager
    entity = getattr(target, "host", None) or getattr(target, "cluster", None)
    if entity is None:
        raise invalid_argument("target")
    try:
        scope = call.resolve(entity).value
    except vmodl.fault.ManagedObjectNotFound:
        raise invalid_argument("target") from None
    hosts = [scope] if isinstance(scope, Host) else scope.hosts
    offered = [manager.CapacityQueryById(id=it.id) for it in _in_no_order(state) if not queries and _offered(hosts, it)]
    counted = [host for host in hosts if host.available or state.switches.capacity_counts_unavailable_hosts]
    answers = [_answer(state, counted, query) for query in queries or offered]
    for host in hosts:
        host.stale_polls_left = max(0, host.stale_polls_left - 1)
    return answers


def _answer(state: State, hosts: list[Host], query: Any) -> Any:
    manager = vim.DirectPathProfileManager
    try:
        profile = _queried(state, query)
    except vmodl.MethodFault as fault:
        return manager.CapacityUnknown(querySpec=query, faultList=[fault])
    if profile.capacity_unknown:
        fault = vmodl.fault.SystemError(reason="capacity", msg="The capacity could not be computed.")
        return manager.CapacityUnknown(querySpec=query, faultList=[fault])
    found = total_capacity(hosts, profile.config)
    return manager.CapacityInfo(
        profile=_info(profile),
        consumed=found.consumed,
        remaining=found.remaining,
        max=found.max,
        unusedReservation=found.unused_reservation,
    )


def _queried(state: State, query: Any) -> Profile:
    manager = vim.DirectPathProfileManager
    if isinstance(query, manager.CapacityQueryById):
        return _by_id(state, query.id)
    if isinstance(query, manager.CapacityQueryByName):
        _check_text(query)
        found = [profile for profile in state.profiles if _same_name(state, profile.name, query.name)]
    elif isinstance(query, manager.CapacityQueryByDeviceConfig):
        config = _config(query.deviceConfig)
        found = [profile for profile in state.profiles if profile.config == config]
        if not found and not state.switches.unmatched_config_is_unknown:
            found = [Profile("", "", config, vendor_name="")]
    else:
        raise invalid_argument("querySpec")
    if not found:
        raise _not_found()
    return found[0]


def _offered(hosts: list[Host], profile: Profile) -> bool:
    return any(host_capacity(host, profile.config).max for host in hosts)


def _in_no_order(state: State) -> list[Profile]:
    """Real output is sorted by neither name nor id."""
    return sorted(state.profiles, key=lambda profile: profile.id[::-1])


def _same_name(state: State, one: str, other: str) -> bool:
    return one == other if state.switches.profile_names_case_sensitive else one.casefold() == other.casefold()


def _by_id(state: State, profile_id: str) -> Profile:
    for profile in state.profiles:
        if profile.id == profile_id:
            return profile
    raise _not_found()


def _check_text(spec: Any) -> None:
    if spec.name is not None and not 0 < len(spec.name) <= LONGEST_NAME:
        raise invalid_argument("name")
    if len(getattr(spec, "description", None) or "") > LONGEST_DESCRIPTION:
        raise invalid_argument("description")


def _check_name_free(state: State, name: str, own: Profile | None) -> None:
    for profile in state.profiles:
        if profile is not own and _same_name(state, profile.name, name):
            raise _already_exists(profile)


def _config(wire: Any) -> DeviceConfig:
    if getattr(wire, "vgpuProfile", None):
        return DeviceConfig("vgpu", wire.vgpuProfile)
    if getattr(wire, "deviceGroupName", None):
        return DeviceConfig("group", wire.deviceGroupName)
    if getattr(wire, "dvxBacking", None) and wire.dvxBacking.deviceClass:
        params = tuple(sorted((it.key, str(it.value)) for it in wire.dvxBacking.configParams))
        return DeviceConfig("dvx", wire.dvxBacking.deviceClass, params=params)
    backing = getattr(wire, "dynamicDirectPathBacking", None)
    if not backing or not backing.allowedDevice:
        raise invalid_argument("deviceConfig")
    allowed = tuple(f"{it.vendorId:04x}:{it.deviceId:04x}" for it in backing.allowedDevice)
    return DeviceConfig("dynamic", allowed=allowed, label=backing.customLabel or "")


def _info(profile: Profile) -> Any:
    return _described(profile.id, profile.name, profile.description, profile.vendor_name, profile.config)


@constant
def _described(profile_id: str, name: str, description: str, vendor_name: str, config: DeviceConfig) -> Any:
    manager = vim.DirectPathProfileManager
    if config.kind == "vgpu":
        wire = manager.VmiopDirectPathConfig(vgpuProfile=config.name)
    elif config.kind == "group":
        wire = manager.VirtualDeviceGroupDirectPathConfig(deviceGroupName=config.name)
    elif config.kind == "dvx":
        params = [vim.option.OptionValue(key=key, value=value) for key, value in config.params]
        wire = manager.DvxDirectPathConfig(
            dvxBacking=Passthrough.DvxBackingInfo(deviceClass=config.name, configParams=params)
        )
    else:
        wire = manager.DynamicDirectPathConfig(dynamicDirectPathBacking=dynamic_backing(config.allowed, config.label))
    return manager.DirectPathProfileInfo(
        id=profile_id, name=name, description=description or None, vendorName=vendor_name, deviceConfig=wire
    )


def _already_exists(profile: Profile) -> Any:
    return vim.fault.AlreadyExists(name=profile.name, msg=f"The specified key or name '{profile.name}' already exists.")


def _not_found() -> Any:
    return vim.fault.NotFound(msg="The object or item referred to could not be found.")
