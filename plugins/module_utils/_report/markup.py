"""HTML in which everything is text unless `tag` made it. Modules cannot count on Jinja being installed."""

from __future__ import annotations

import html
from collections.abc import Iterable
from typing import Union

from .view import printable

LINE_AFTER = frozenset({"tr", "table", "section", "h1", "h2", "h3", "p", "head", "style"})
VOID = frozenset({"meta", "link", "br"})


class Html(str):
    """Markup that needs no further escaping."""


Content = Union[str, None, Iterable["Content"]]


def tag(element: str, /, *content: Content, **attributes: object) -> Html:
    """`css` is the class attribute, an underscore in a name is a hyphen, and an attribute that is None is left out."""
    opening = element + "".join(
        f' {"class" if key == "css" else key.replace("_", "-")}="{html.escape(printable(str(value)))}"'
        for key, value in attributes.items()
        if value is not None
    )
    closing = "" if element in VOID else f"</{element}>"
    return Html(f"<{opening}>{_joined(content)}{closing}" + "\n" * (element in LINE_AFTER))


def name(text: str) -> Html:
    """A name in a right-to-left script must not pull its neighbours along."""
    return Html(_joined(text)) if text.isascii() else tag("bdi", text)


def table(headings: Iterable[str], rows: Iterable[Html], css: str | None = None) -> Html:
    """A heading that starts with `#` stands over figures."""
    cells = [tag("th", text.lstrip("#"), scope="col", css="n" if text.startswith("#") else None) for text in headings]
    return tag("table", tag("thead", tag("tr", cells)), tag("tbody", rows), css=css)


def _joined(content: Content) -> str:
    if content is None or isinstance(content, Html):
        return content or ""
    return html.escape(printable(content)) if isinstance(content, str) else "".join(map(_joined, content))
