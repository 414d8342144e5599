"""The tables that roles print."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils._report.terminal import table


def node_table(nodes: Iterable[Mapping[str, Any]]) -> list[str]:
    rows = (
        (node["name"], node["product"] or "?", node["gpus"], node["status"], node["detail"] or "") for node in nodes
    )
    return table(("NODE", "GPU", "COUNT", "STATUS", "DETAIL"), rows, figures=("COUNT",))
