"""What all roles do with their input."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._core.errors import InvalidInput
from ...module_utils._core.text import one_name

Options = dict[str, Any]


def given(options: Mapping[str, Any]) -> Options:
    """Without what was left out, so that module_defaults and the module's own defaults apply."""
    return {name: value for name, value in options.items() if value is not None}


def scope_of(inputs: Mapping[str, Any]) -> Options:
    return given({"datacenter": inputs.get("datacenter"), "cluster": inputs.get("cluster")})


def mapping(value: object, variable: str) -> Options:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InvalidInput(f"{variable} must be a mapping.")
    return dict(value)


def mappings(value: object, variable: str) -> list[Options]:
    """The message never repeats the value, which may hold a secret."""
    if value is None:
        return []
    if isinstance(value, str) or not isinstance(value, Sequence):
        raise InvalidInput(f"{variable} must be a list of mappings.")
    return [mapping(item, f"{variable}[{index}]") for index, item in enumerate(value)]


def named_items(value: object, variable: str, within: str | None = None) -> list[Options]:
    """Two items for one object would undo each other on every run. `within` is a key that also identifies an object."""
    items, seen = mappings(value, variable), set()
    for index, item in enumerate(items):
        item["name"] = one_name(item.get("name"), f"{variable}[{index}].name")
        key = (item["name"], str(item.get(within)) if within else None)
        if key in seen:
            raise InvalidInput(f"{variable} declares '{item['name']}' twice.")
        seen.add(key)
    return items


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
