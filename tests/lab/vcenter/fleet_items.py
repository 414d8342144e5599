"""Checks the entries of a fleet description."""

from __future__ import annotations

import copy
import uuid
from typing import Any

from .catalog import CARDS
from .state import State

PASSTHROUGH = {False: (False, False), True: (True, True), "pending": (True, False), "pending_off": (False, True)}
_GRAPHICS = ("shared", "sharedDirect")
_CHOICES: dict[str, tuple[Any, ...]] = {
    "model": tuple(CARDS),
    "passthrough": tuple(PASSTHROUGH),
    "graphics": (*_GRAPHICS, None),
    "active_graphics": _GRAPHICS,
    "assignment_policy": ("performance", "consolidation"),
    "vgpu_mode": ("sameSize", "mixedSize"),
    "uplink": ("vswitch", "dvs", None),
    "after_reboot": ("applies", "stays_pending", "vanishes"),
    "connection_state": ("connected", "notResponding", "disconnected"),
    "VM.connection_state": ("connected", "orphaned", "inaccessible", "invalid"),
    "power_state": ("poweredOn", "poweredOff", "suspended"),
    "drs": ("fullyAutomated", "partiallyAutomated", "manual", "disabled", False, None),
    "firmware": ("efi", "bios"),
    "form": ("devices", "config_spec"),
}

Item = dict[str, Any]


class FleetError(ValueError):
    pass


def checked_item(kind: str, entry: Any, keys: str, required: str | None = "name") -> Item:
    item = {required: entry} if isinstance(entry, str) and required else entry
    if not isinstance(item, dict) or (required and required not in item):
        raise FleetError(f"{kind}: expected a mapping{f' with {required}' if required else ''}, got {entry!r}")
    for key, value in item.items():
        if key != required and key not in keys.split():
            raise FleetError(f"{kind}: unknown key {key!r}; the keys are {keys}")
        choices = _CHOICES.get(f"{kind}.{key}") or _CHOICES.get(key)
        if choices and value not in choices:
            raise FleetError(f"{kind}: {key} is {value!r}, not one of {choices}")
    return item


def given_fields(item: Item, keys: str) -> Item:
    return {key: copy.copy(item[key]) for key in keys.split() if key in item}


def new_uuid(state: State) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(state.serial())))
