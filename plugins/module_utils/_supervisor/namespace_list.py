"""The namespaces of a vCenter, as the options that would declare them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.text import tidy
from .namespace import Catalogue, Namespace, settings
from .supervisor import Supervisor


@dataclass(frozen=True)
class NamespaceList:
    """`clusters` has, for each namespace, a value of the option `cluster`. `unread` says what is missing, and why."""

    namespaces: Sequence[Namespace]
    catalogue: Catalogue
    clusters: Mapping[str, str | None]
    unread: Sequence[str] = ()
    supervisors: Sequence[Supervisor] = ()

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"name": item.name, "cluster": self.clusters[item.name], **settings(item, self.catalogue)}
            for item in self.namespaces
            if item.state != "removing"
        ]


def unique_names(names_by_id: Mapping[str, str]) -> dict[str, str]:
    """A name that two objects share would be refused as input, so their ids stand in."""
    uses = Counter(map(tidy, names_by_id.values()))
    return {key: name if uses[tidy(name)] == 1 else key for key, name in names_by_id.items()}
