"""Relative paths in the roles' variables start where ansible-playbook was run.

A module would take them from the playbook's folder, which may lie inside the collection.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

# Each is a path only if it starts like one, and otherwise a name or a URL.
NAME_OR_PATH = ("chart", "source")


def anchored(values: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """`options` are those of the module that gets `values`."""
    return {name: _anchored(name, value, options.get(name, {})) for name, value in values.items()}


def _anchored(name: str, value: Any, option: Mapping[str, Any]) -> Any:
    if isinstance(value, Mapping) and "options" in option:
        return anchored(value, option["options"])
    text = value.strip() if isinstance(value, str) else ""
    if text and (option.get("type") == "path" or (name in NAME_OR_PATH and text.startswith(("./", "../")))):
        return os.path.abspath(os.path.expanduser(os.path.expandvars(text)))
    return value
