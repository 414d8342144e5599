"""Reads and sets <enableDebugBrowse> in vpxd.cfg. The parser only finds byte offsets, so all other bytes stay."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from .._core.errors import PreconditionFailed

SETTING = "enableDebugBrowse"
START_TAG = re.compile(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
COMMENT_OR_TEXT = re.compile(rb"(<!--.*?-->)|<!\[CDATA\[.*?\]\]>|[^<\s]+", re.DOTALL)


@dataclass
class Element:
    """`content` is where its start tag ends and `close` where its end tag begins; both are `end` for <name/>."""

    name: str
    start: int
    content: int
    close: int = 0
    end: int = 0
    text: str = ""
    children: list[Element] = field(default_factory=list)

    def named(self, name: str) -> list[Element]:
        return [child for child in self.children if child.name == name]


def read_setting(data: bytes, path: str) -> str | None:
    """The value as it is written, in lower case; None where the element is absent. Repeats that differ are joined."""
    values = [item.text.strip().lower() for section in _sections(data, path) for item in section.named(SETTING)]
    return ", ".join(dict.fromkeys(values)) if values else None


def with_setting(data: bytes, value: str, path: str) -> bytes:
    sections = _sections(data, path)
    present = [item for section in sections for item in section.named(SETTING)]
    edited = data if present else _insert(data, sections, f"<{SETTING}>{value}</{SETTING}>".encode())
    for item in reversed(present):
        if item.text.strip().lower() != value:
            edited = _with_content(edited, item, _replace_text(edited[item.content : item.close], value.encode()))
    if read_setting(edited, f"The edited {path}") != value:
        raise PreconditionFailed(f"{path} contains <{SETTING}> in a form that cannot be edited safely. Set it by hand.")
    return edited


def _replace_text(content: bytes, value: bytes) -> bytes:
    """Keeps the comments and the white space around the old value."""
    unused = [value]
    replaced = COMMENT_OR_TEXT.sub(lambda match: match[1] or (unused.pop() if unused else b""), content)
    return b"".join(unused) + replaced


def _insert(data: bytes, sections: list[Element], element: bytes) -> bytes:
    anchors = [item for section in sections for item in section.named("hostnameUrl")] or sections[0].children[-1:]
    if not anchors:
        section = sections[0]
        return _with_content(data, section, element + data[section.content : section.close])
    anchor = anchors[0]
    line_start = re.search(rb"\r?\n[ \t]*\Z", data[: anchor.start])
    # After a comment on the anchor's line, which must not come to describe the new element.
    line_rest = re.match(rb"(?:[ \t]*<!--(?:(?!-->)[^\r\n])*-->)*[ \t]*(?=\r?\n)", data[anchor.end :])
    position = anchor.end + (line_rest.end() if line_start and line_rest else 0)
    return data[:position] + (line_start[0] if line_start else b"") + element + data[position:]


def _with_content(data: bytes, item: Element, content: bytes) -> bytes:
    if item.content == item.end:
        return data[: item.end - len(b"/>")] + b">" + content + f"</{item.name}>".encode() + data[item.end :]
    return data[: item.content] + content + data[item.close :]


def _sections(data: bytes, path: str) -> list[Element]:
    if b"\0" in data:
        raise PreconditionFailed(f"{path} is not in UTF-8, so it is left as it is.")
    try:
        sections = _parse(data).named("vpxd")
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise PreconditionFailed(f"{path} is not well-formed XML ({error}), so nothing was written.") from None
    if not sections:
        raise PreconditionFailed(f"{path} has no <vpxd> section under its root. Is it the vpxd.cfg of a vCenter?")
    return sections


def _parse(data: bytes) -> Element:
    parser = expat.ParserCreate()
    open_elements = [Element("", 0, 0)]

    def start(name: str, attributes: object) -> None:
        tag = START_TAG.match(data, parser.CurrentByteIndex)
        if tag is None:
            raise ValueError("an element comes from an entity")
        item = Element(name, tag.start(), tag.end())
        open_elements[-1].children.append(item)
        open_elements.append(item)

    def end(name: str) -> None:
        item = open_elements.pop()
        if data[: item.content].endswith(b"/>"):
            item.close = item.end = item.content
        else:
            item.close = parser.CurrentByteIndex
            item.end = data.index(b">", item.close) + 1

    def text(part: str) -> None:
        open_elements[-1].text += part

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text
    parser.Parse(data, True)
    return open_elements[0].children[0]
