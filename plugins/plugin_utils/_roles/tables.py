"""The tables that roles print."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError

from ...module_utils._report.terminal import table


def node_table(nodes: Iterable[Mapping[str, Any]]) -> str | list[str]:
    rows = (
        (node["name"], node["product"] or "?", node["gpus"], node["status"], node["detail"] or "") for node in nodes
    )
    return shown(table(("NODE", "GPU", "COUNT", "STATUS", "DETAIL"), rows, figures=("COUNT",)))


def shown(lines: Sequence[str]) -> str | list[str]:
    """Ansible's YAML output folds the long items of a list, and its JSON output cannot show a line break."""
    try:
        output = constants.config.get_config_value("result_format", plugin_type="callback", plugin_name="default")
    except (AnsibleError, KeyError):
        output = None
    return "\n".join(lines) if output == "yaml" else list(lines)
