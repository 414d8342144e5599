"""Times as Kubernetes, the journal and reports write them: UTC, to the second."""

from __future__ import annotations

from datetime import datetime, timezone

FORMAT = "%Y-%m-%dT%H:%M:%SZ"


def format_time(time: datetime) -> str:
    return time.astimezone(timezone.utc).strftime(FORMAT)


def parse_time(text: str) -> datetime:
    return datetime.strptime(text, FORMAT).replace(tzinfo=timezone.utc)
