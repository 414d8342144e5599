"""The options that `gpu_usage_info` and the report share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._core.errors import InvalidInput
from .._core.text import folded, listing, one_name, optional_name, whole_number

AUTO, CLUSTER, NAMESPACE, FOLDER, ATTRIBUTE = GROUPINGS = ("auto", "cluster", "namespace", "folder", "attribute")
HOURS_IN_A_YEAR = 365 * 24
SPEC = {
    "group_by": {"type": "raw", "default": AUTO},
    "attribute": {"type": "raw"},
    "load_hours": {"type": "int", "default": 24},
    "idle_percent": {"type": "int", "default": 2},
}


@dataclass(frozen=True)
class Request:
    group_by: str
    attribute: str | None
    load_hours: int
    idle_percent: int


def parse_request(params: Mapping[str, Any]) -> Request:
    group_by = AUTO if params["group_by"] is None else folded(one_name(params["group_by"], "group_by"))
    attribute = optional_name(params["attribute"], "attribute")
    if group_by not in GROUPINGS:
        raise InvalidInput(f"group_by: there is no grouping '{group_by}'. Choose from {listing(GROUPINGS)}.")
    if group_by == ATTRIBUTE and attribute is None:
        raise InvalidInput("group_by is attribute, so give the name of the custom attribute in attribute.")
    if attribute and group_by not in (AUTO, ATTRIBUTE):
        raise InvalidInput(f"attribute has no effect with group_by: {group_by}. Remove one of the two options.")
    return Request(
        ATTRIBUTE if attribute else group_by,
        attribute,
        whole_number(params["load_hours"], "load_hours", 0, HOURS_IN_A_YEAR),
        whole_number(params["idle_percent"], "idle_percent", 1, 100),
    )
