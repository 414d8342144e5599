"""Small parts that the page's sections share."""

from __future__ import annotations

from collections.abc import Sequence

from .._core.text import counted
from .markup import Content, Html, name, tag

NAMES_UNFOLDED = 8


def figures(*texts: str) -> list[Html]:
    return [tag("td", text, css="n") for text in texts]


def name_list(names: Sequence[str]) -> Content:
    last = len(names) - 1
    return [[tag("span", name(text), "," * (index < last), css="name"), " "] for index, text in enumerate(names)]


def some(names: Sequence[str], noun: str) -> Content:
    if len(names) <= NAMES_UNFOLDED:
        return name_list(names)
    return fold(counted(len(names), noun), name_list(names), True)


def fold(summary: Content, content: Content, folded: bool) -> Html:
    return tag("details", tag("summary", summary), content, open=None if folded else "")


def aside(text: str) -> Html:
    return tag("p", text, css="soft")
