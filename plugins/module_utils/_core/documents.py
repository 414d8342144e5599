"""Reading and merging the JSON documents that Kubernetes and Helm deal in."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

Json = dict[str, Any]
Path = tuple[str, ...]


def dig(document: Any, *path: str) -> Any:
    """The value at `path`, or None where the document ends sooner."""
    for key in path:
        document = document.get(key) if isinstance(document, Mapping) else None
    return document


def without_none(mapping: Mapping[str, Any]) -> Json:
    return {key: value for key, value in mapping.items() if value is not None}


def name_of(document: Json) -> str:
    return str(document["metadata"]["name"])


def label(document: Json, key: str) -> str | None:
    value: str | None = dig(document, "metadata", "labels", key)
    return value


def is_terminating(document: Json) -> bool:
    return bool(dig(document, "metadata", "deletionTimestamp"))


def named(items: Iterable[Json] | None, name: str, key: str = "name") -> Json | None:
    return next((item for item in items or () if item.get(key) == name), None)


def condition(document: Json, kind: str) -> Json:
    """The status condition of that type; empty if it is not reported."""
    return named(dig(document, "status", "conditions"), kind, key="type") or {}


def holds(document: Json, kind: str) -> bool:
    return condition(document, kind).get("status") == "True"


def explanation(status: Json) -> str:
    """The reason and the message of a condition, an event or a container state, on one line."""
    return ": ".join(" ".join(str(status[key]).split()) for key in ("reason", "message") if status.get(key))


def merged(base: Mapping[str, Any], overlay: Mapping[str, Any]) -> Json:
    """A JSON merge patch: mappings merge, None removes a key, and anything else replaces."""
    result = dict(base)
    for key, value in overlay.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, Mapping):
            below = result.get(key)
            result[key] = merged(below if isinstance(below, Mapping) else {}, value)
        else:
            result[key] = value
    return result


def leaves(document: Mapping[str, Any], above: Path = ()) -> dict[Path, Any]:
    """Every value that is not a mapping, by its path."""
    found: dict[Path, Any] = {}
    for key, value in document.items():
        path = (*above, str(key))
        found.update(leaves(value, path) if isinstance(value, Mapping) else {path: value})
    return found


def nested(path: Path, value: Any) -> Json:
    """The document that has only this value, at this path."""
    return {path[0]: nested(path[1:], value) if path[1:] else value}


def merge_patch(old: Mapping[str, Any], new: Mapping[str, Any]) -> Json:
    """What `merged` needs to turn `old` into `new`."""
    patch: Json = dict.fromkeys(old.keys() - new.keys())
    for key, value in new.items():
        if old.get(key) != value:
            are_mappings = isinstance(value, Mapping) and isinstance(old.get(key), Mapping)
            patch[key] = merge_patch(old[key], value) if are_mappings else value
    return patch
