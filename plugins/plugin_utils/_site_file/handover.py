"""What happens to an item of the site file on its way from a role to a module."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ...module_utils._core.text import as_list, folded
from ...module_utils._kube.io.kubeconfig import kubeconfig_files

# Each is a path only if it starts like one, and otherwise a name or a URL.
NAME_OR_PATH = ("chart", "source")


def handed_over(values: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """`options` are those of the module. Ansible refuses null for one with choices or a default, so that is dropped."""
    return {
        name: _value(name, value, options.get(name, {}))
        for name, value in values.items()
        if value is not None or not {"choices", "default"} & set(options.get(name, ()))
    }


def _value(name: str, value: Any, option: Mapping[str, Any]) -> Any:
    if "options" in option and isinstance(value, Mapping):
        return handed_over(value, option["options"])
    if "options" in option and isinstance(value, list):
        return [_value(name, item, option) for item in value]
    if option.get("elements") == "path" and value is not None:
        return [_value(name, item, {"type": "path"}) for item in as_list(value)]
    text = value.strip() if isinstance(value, str) else ""
    if text and (option.get("type") == "path" or (name in NAME_OR_PATH and text.startswith(("./", "../")))):
        # The module would start from the playbook's folder, which may lie inside the collection.
        text = os.path.expandvars(text)
        paths = kubeconfig_files(text) if name == "kubeconfig" else [text]
        return os.pathsep.join(os.path.abspath(os.path.expanduser(path)) for path in paths)
    # The roles have read `state` as it was typed, and the module must not understand it otherwise.
    choices = option.get("choices", ()) if name != "state" else ()
    return next((choice for choice in choices if folded(str(choice)) == folded(text)), value)
