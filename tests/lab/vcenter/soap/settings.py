"""vCenter's advanced settings."""

from __future__ import annotations

from typing import Any

from pyVmomi import vim

from ..state import HOT_MIGRATION, State
from .objects import Call, invalid_argument


def option_values(state: State) -> list[Any]:
    return [vim.option.OptionValue(key=key, value=_shown(state, key)) for key in state.settings]


def query(call: Call, name: str | None) -> list[Any]:
    """A name that ends in a dot gives everything below it."""
    options = option_values(call.state)
    found = [it for it in options if not name or it.key == name or (name.endswith(".") and it.key.startswith(name))]
    if not found:
        raise _invalid_name(name or "")
    return found


def update(call: Call, changes: list[Any]) -> None:
    state = call.state
    call.require("Global.Settings")
    for change in changes:
        if change.key not in state.settings:
            raise _invalid_name(change.key)
        unreadable = change.key == HOT_MIGRATION and str(change.value).lower() not in ("true", "false")
        if unreadable or _kind(change.value) is not _kind(_shown(state, change.key)):
            raise invalid_argument(change.key)
    state.settings.update({change.key: change.value for change in changes})


def _shown(state: State, key: str) -> Any:
    if key != HOT_MIGRATION:
        return state.settings[key]
    return str(state.hot_migration).lower() if state.switches.hot_migration_as_string else state.hot_migration


def _kind(value: Any) -> type | None:
    return next((kind for kind in (bool, int, str) if isinstance(value, kind)), None)


def _invalid_name(name: str) -> Any:
    return vim.fault.InvalidName(name=name, msg=f"'{name}' is invalid or exceeds the maximum number of characters.")
