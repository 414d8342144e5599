"""What a task asks of one DirectPath Profile, and what that takes. vCenter allows one profile for each device."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._core.errors import Ambiguous, InvalidInput, NotFound, PreconditionFailed
from .._core.text import counted, folded, free_text, known_keys, listing, near_names, one_name, optional_name
from .._gpu.devices import DeviceRequest, Devices, wanted_devices
from .._vcenter.device import DeviceSelector, parse_device
from .._vcenter.host import Host
from .dpp import Profile, named_profiles
from .load import HostLoad, profile_key
from .rows import Figures

KINDS = {
    "vgpu_profile": "vgpu",
    "directpath_device": "dynamic_directpath",
    "dvx": "dvx",
    "device_group": "device_group",
}
LONGEST = {"name": 80, "description": 255}
GENERATED_PREFIX = "unnamed-"


@dataclass(frozen=True)
class Request:
    """`option` is the one of KINDS that was given, with its parsed `value`."""

    name: str
    id: str | None
    present: bool
    description: str | None
    option: str | None
    value: Any

    @property
    def names_device_of_hosts(self) -> bool:
        return self.option == "directpath_device" and self.value[0].by != "id"


def parse_request(params: Mapping[str, Any]) -> Request:
    given = [option for option in KINDS if params[option] is not None]
    if len(given) > 1:
        raise InvalidInput(f"A profile has one device, but {' and '.join(given)} were given. Give only one.")
    option = next(iter(given), None)
    if option and params.get("type") not in (None, KINDS[option]):
        raise InvalidInput(f"type is {params['type']}, but {option} makes a profile of the type {KINDS[option]}.")
    parse = {"directpath_device": _parse_directpath, "dvx": _parse_dvx}.get(option or "", one_name)
    request = Request(
        name=one_name(params["name"], "name"),
        id=optional_name(params["id"], "id"),
        present=params["state"] == "present",
        description=None if params["description"] is None else free_text(params["description"]),
        option=option,
        value=parse(params[option], option) if option else None,
    )
    for field, limit in LONGEST.items():
        if len(text := getattr(request, field) or "") > limit:
            raise InvalidInput(f"{field} has {len(text)} characters, and vCenter allows {limit}. Shorten it.")
    return request


def unique_parts(params: Mapping[str, Any]) -> dict[str, str]:
    """What no other item of a list may have: two names for one device would undo each other on every run."""
    request = parse_request(params)
    parts = {"name": folded(request.name)}
    if request.id:
        return {**parts, "id": request.id}
    if not (request.option and request.present):
        return parts
    if request.option == "directpath_device":
        selector, label = request.value
        return {**parts, request.option: f"{selector.value} {label}"}
    if request.option == "dvx":
        return {**parts, "dvx": f"{request.value['device_class']} {sorted(request.value['parameters'].items())}"}
    return {**parts, request.option: folded(request.value)}


def declared(request: Request, hosts: Sequence[Host]) -> Profile | None:
    """The profile as it would be created. None without a device."""
    if request.option is None:
        return None
    value = request.value
    if request.option == "directpath_device":
        (value,) = wanted_devices(DeviceRequest(None, (value,)), Devices(), hosts).directpath
    return Profile("", request.name, request.description or "", "", KINDS[request.option], **{request.option: value})


def plan_profile(
    request: Request, new: Profile | None, profiles: Sequence[Profile]
) -> tuple[Profile | None, Profile | None]:
    """The profile before and after. None is no profile."""
    current = _find(request, new, profiles)
    # dpp_info lists a profile that allows several devices with its id and the first of them.
    if current and new and _identity(replace(current, allows=None) if request.id else current) != _identity(new):
        advice = (
            "vCenter cannot change a profile's device. Delete the profile first, or use another name."
            if request.present
            else f"To delete the profile anyway, omit {request.option}."
        )
        raise PreconditionFailed(
            f"The DirectPath Profile '{current.name}' is for {device_text(current)}, not for {device_text(new)}. "
            + advice
        )
    if not request.present:
        return current, None
    if current is None and new is None:
        raise NotFound(
            f"There is no DirectPath Profile named '{request.name}'. To create it, give one of {listing(KINDS)}."
            + near_names(request.name, (profile.name for profile in profiles))
        )
    if current and named_profiles(request.name, [current]):
        name = current.name
    else:
        name = request.name
        _require_free_name(name, [profile for profile in profiles if profile is not current])
    if current is None:
        return None, new
    description = current.description if request.description is None else request.description
    return current, replace(current, name=name, description=description)


def describe(before: Profile | None, after: Profile | None) -> list[str]:
    if before is None:
        return [f"{after.name}: create the profile for {device_text(after)}"] if after else []
    if after is None:
        return [f"{before.name}: delete the profile"]
    lines = []
    if before.name != after.name:
        verb = "adopt and rename" if _is_generated(before) else "rename"
        lines.append(f"{after.name}: {verb} the profile '{before.name}'")
    if before.description != after.description:
        lines.append(f"{after.name}: description {before.description or ''!r} -> {after.description or ''!r}")
    return lines


def settings(profile: Profile | None) -> dict[str, Any]:
    row = profile.row() if profile else {}
    return {key: row[key] for key in ("name", "description", *KINDS) if row.get(key) is not None}


def result_row(profile: Profile | None) -> dict[str, Any] | None:
    """vCenter gives a profile its id and vendor when it creates it."""
    return {**profile.row(), "id": profile.id or None, "vendor_name": profile.vendor_name or None} if profile else None


def users(profile: Profile, loads: Sequence[HostLoad], figures_by_place: Mapping[str, Figures]) -> list[str]:
    key = profile_key(profile.vgpu_profile or "")
    found = [f"the running VM {vm.name}" for load in loads for vm in load.vms if key in map(profile_key, vm.vgpus)]
    for place, figures in figures_by_place.items():
        if figures.consumed and not profile.vgpu_profile:
            found.append(f"running VMs in {place} ({counted(figures.consumed, 'device')})")
        if figures.unused_reservation:
            found.append(f"a reservation in {place}")
    return found


def require_unused(profile: Profile, holders: Sequence[str]) -> None:
    if holders:
        raise PreconditionFailed(
            f"The DirectPath Profile '{profile.name}' is in use by {listing(holders)}. vCenter deletes only a profile "
            "that nothing uses: stop the VMs and release the reservations first."
        )


def device_text(profile: Profile) -> str:
    if profile.dvx:
        parameters = "".join(f", {key}={value}" for key, value in sorted(profile.dvx["parameters"].items()))
        return f"the DVX class {profile.dvx['device_class']}{parameters}"
    if profile.directpath_device:
        return f"the DirectPath device {profile.allows or profile.directpath_device}"
    if profile.device_group:
        return f"the device group {profile.device_group}"
    return (
        f"the vGPU {profile.vgpu_profile}"
        if profile.vgpu_profile
        else "a kind of device that this collection does not know"
    )


def _identity(profile: Profile) -> tuple[Any, ...]:
    device = profile.allows or profile.directpath_device
    return folded(profile.vgpu_profile or ""), device, profile.dvx, profile.device_group


def _find(request: Request, new: Profile | None, profiles: Sequence[Profile]) -> Profile | None:
    if request.id:
        current = next((profile for profile in profiles if profile.id == request.id), None)
        if current is None and request.present:
            raise NotFound(f"There is no DirectPath Profile with the id '{request.id}'. dpp_info lists the ids.")
        if current and not request.present and not named_profiles(request.name, [current]):
            raise PreconditionFailed(
                f"The id '{request.id}' belongs to the DirectPath Profile '{current.name}', not to '{request.name}'. "
                "Correct id or name."
            )
        return current
    found = named_profiles(request.name, profiles)
    if len(found) > 1:
        candidates = listing(f"'{profile.name}' ({profile.id})" for profile in found)
        raise Ambiguous(f"'{request.name}' names {len(found)} DirectPath Profiles: {candidates}. Give the id.")
    if not found and new and request.present:
        found = [profile for profile in profiles if _identity(profile) == _identity(new)]
        if found and not _is_generated(found[0]):
            raise PreconditionFailed(
                f"vCenter allows one profile for {device_text(new)}, and it is named '{found[0].name}'. "
                f"Declare it under that name, or give its id, '{found[0].id}', to rename it."
            )
    return next(iter(found), None)


def _is_generated(profile: Profile) -> bool:
    """Only the name shows that vCenter created it, such as unnamed-Nvidia-nvidia_l4-6q."""
    return folded(profile.name).startswith(folded(f"{GENERATED_PREFIX}{profile.vendor_name}-"))


def _require_free_name(name: str, others: Sequence[Profile]) -> None:
    """It is not documented whether vCenter tells names apart by letter case, and people do not."""
    for other in others:
        if folded(other.name) == folded(name):
            raise PreconditionFailed(
                f"The name '{name}' is taken by the profile '{other.name}' for {device_text(other)}. Use another name."
            )


def _parse_directpath(value: object, option: str) -> tuple[DeviceSelector, str | None]:
    fields = known_keys(value, ("device", "label"), option) if isinstance(value, Mapping) else {"device": value}
    label = None if fields.get("label") in (None, "") else one_name(fields["label"], f"{option}.label")
    return parse_device(fields.get("device"), f"{option}.device"), label


def _parse_dvx(value: object, option: str) -> dict[str, Any]:
    keys = ("device_class", "parameters")
    fields = known_keys(value, keys, option) if isinstance(value, Mapping) else {"device_class": value}
    parameters = {} if fields.get("parameters") is None else fields["parameters"]
    if not isinstance(parameters, Mapping):
        raise InvalidInput(f"{option}.parameters must be a mapping, not {parameters!r}.")
    return {
        "device_class": one_name(fields.get("device_class"), f"{option}.device_class"),
        "parameters": {
            str(key): "" if item == "" else one_name(item, f"{option}.parameters.{key}")
            for key, item in parameters.items()
        },
    }
