"""What the audit's report needs to know about its findings."""

from __future__ import annotations

from typing import Any

Row = dict[str, Any]
ERROR, WARNING, INFO = SEVERITIES = ("error", "warning", "info")


def first_broken_link(audit: Row) -> Row | None:
    return next((finding for finding in audit["findings"] if finding["severity"] == ERROR), None)


def tally(audit: Row) -> dict[str, int]:
    """Of checks, each of which is one rule on one object."""
    return {
        **{severity: sum(item["severity"] == severity for item in audit["findings"]) for severity in SEVERITIES},
        "passed": sum(rule["passed"] for rule in audit["rules"]),
        "not_examined": len(audit["not_examined"]),
    }
