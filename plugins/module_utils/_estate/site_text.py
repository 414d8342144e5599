"""A site file as a person would lay it out: with comments, short items on one line, and names that stay text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

WIDTH = 120
BARE = re.compile(r"[A-Za-z](?:[\w ./+-]*[\w.+-])?", re.ASCII)
NOT_TEXT_TO_YAML = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
JINJA = re.compile(r"{[{%#]")
# YAML reads a longer key only after a question mark.
LONGEST_SIMPLE_KEY = 1000


@dataclass(frozen=True, eq=False)
class Comment:
    """Stands in a list as an item, and in a mapping as a key. An empty one is a blank line."""

    text: str


class Omission(Comment):
    """Says what the estate has and the file does not declare."""


@dataclass(frozen=True)
class Template:
    """The only kind of value that Ansible is meant to evaluate."""

    expression: str


def comments(*texts: str) -> dict[Any, Any]:
    return dict.fromkeys(map(Comment, texts))


def omitted(*texts: str) -> dict[Any, Any]:
    return dict.fromkeys(map(Omission, texts))


def omissions_in(value: Any) -> Iterator[str]:
    if isinstance(value, Omission):
        yield value.text
    elif isinstance(value, (Mapping, list)):
        for item in (*value, *(value.values() if isinstance(value, Mapping) else ())):
            yield from omissions_in(item)


def without_comments(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: without_comments(item) for key, item in value.items() if not isinstance(key, Comment)}
    if isinstance(value, list):
        return [without_comments(item) for item in value if not isinstance(item, Comment)]
    return value


def render(document: Mapping[Any, Any]) -> str:
    return "".join(f"{line}\n" for line in ("---", *_block(document, "")))


def _block(value: Any, indent: str) -> Iterator[str]:
    for entry in value:
        if isinstance(entry, Comment):
            yield from _comment(entry.text, indent)
        elif isinstance(value, Mapping):
            key = _scalar(entry)
            if len(key) > LONGEST_SIMPLE_KEY:
                yield f"{indent}? {key}"
                key = ""
            yield from _keyed(f"{indent}{key}:", value[entry], indent)
        else:
            yield from _listed(entry, indent)


def _keyed(start: str, value: Any, indent: str) -> Iterator[str]:
    if short := _on_one_line(value, WIDTH - len(start) - 1):
        yield f"{start} {short}"
    else:
        # Comments alone would read as null.
        yield start if without_comments(value) else f"{start} {_flow(without_comments(value))}"
        yield from _block(value, f"{indent}  ")


def _listed(value: Any, indent: str) -> Iterator[str]:
    if short := _on_one_line(value, WIDTH - len(indent) - 2):
        yield f"{indent}- {short}"
    else:
        first, *rest = _block(value, f"{indent}  ")
        yield from (f"{indent}- {first.lstrip()}", *rest)


def _on_one_line(value: Any, width: int) -> str | None:
    if not isinstance(value, (Mapping, list)) or not value:
        return _flow(value)
    members = value.values() if isinstance(value, Mapping) else value
    is_nested = any(
        isinstance(part, Mapping) for item in members for part in (item if isinstance(item, list) else [item])
    )
    if is_nested or without_comments(value) != value:
        return None
    text = _flow(value)
    return text if len(text) <= width else None


def _flow(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_scalar(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(_flow, value))}]" if isinstance(value, list) else _scalar(value)


def _scalar(value: object) -> str:
    if isinstance(value, Template):
        return '"{{ ' + value.expression + ' }}"'
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    if BARE.fullmatch(value) and value.lower() not in NOT_TEXT_TO_YAML:
        return value
    quoted = '"' + _printable(value.replace("\\", "\\\\").replace('"', '\\"')) + '"'
    return f"!unsafe {quoted}" if JINJA.search(value) else quoted


def _printable(text: str) -> str:
    """Spells out, as YAML does, what could end a line or cannot be seen."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def _comment(text: str, indent: str) -> Iterator[str]:
    start = line = f"{indent}#"
    for word in _printable(text).split(" ") if text else ():
        if line != start and len(line) + len(word) >= WIDTH:
            yield line
            line = start
        line += f" {word}"
    yield line.rstrip() if text else ""
