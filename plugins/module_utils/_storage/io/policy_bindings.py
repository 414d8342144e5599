"""Which vSphere Namespaces have a storage policy."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..._core.errors import NotFound
from ..._supervisor.io.namespace import read_namespace, write_namespace
from ..._supervisor.namespace import Namespace
from ..._vcenter.io.rest import Rest


def read_namespaces(rest: Rest, names: Iterable[str]) -> list[Namespace]:
    return [found for name in names if (found := read_namespace(rest, name))]


def bind_policy(rest: Rest, name: str, policy: str) -> None:
    current = read_namespace(rest, name)
    if current is None:
        raise NotFound(f"The namespace '{name}' was deleted while this task ran.")
    if policy not in current.policies:
        write_namespace(rest, current, replace(current, policies={**current.policies, policy: None}))
