"""Reads module_defaults for the tasks that Ansible does not apply them to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

# What `omit` renders to before ansible-core 2.19. Later cores drop the key.
OMITTED = "__omit_place_holder__"


def group_defaults(task: Any, group: str, options: Iterable[str], render: Callable[[Any], Any]) -> dict[str, Any]:
    """Those of `options` that are set for one of our action groups. As in Ansible, the innermost entry stands alone."""
    key = f"group/gpuops.vsphere.{group}"
    entry = next((level[key] for level in reversed(task.module_defaults or ()) if key in level), None)
    given = (render(entry) if isinstance(entry, str) else entry) or {}
    values: Mapping[str, Any] = render({name: given[name] for name in options if name in given})
    return {name: value for name, value in values.items() if value is not None and not str(value).startswith(OMITTED)}
