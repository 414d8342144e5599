"""What a role's own rehearsal found missing, where no earlier stage is left to create it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._core.text import tidy


def lacking(outcome: Mapping[str, Any]) -> str:
    """The messages of a role's `unmet` items, but for a library that the role itself creates."""
    coming = {("library", tidy(library["name"])) for library in outcome.get("libraries", ())}
    messages = (item["message"] for item in outcome["unmet"] if (item["kind"], tidy(item["name"])) not in coming)
    return " ".join(dict.fromkeys(messages))
