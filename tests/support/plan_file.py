"""Reads a plan file as a Markdown viewer does."""

from __future__ import annotations

from dataclasses import dataclass

from markdown_it import MarkdownIt

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@dataclass(frozen=True)
class PlanFile:
    """`rows` has the paragraphs, list items and table rows under each path of headings, each as its cells."""

    title: str
    rows: dict[tuple[str, ...], list[list[str]]]

    def under(self, *headings):
        return [row for path, rows in self.rows.items() if path[: len(headings)] == headings for row in rows]

    def first_cells(self, *headings):
        return [row[0] for row in self.under(*headings)]

    @property
    def status(self):
        return " ".join(row[0] for row in self.rows[()])

    @property
    def stopped(self):
        return self.first_cells("Outages", "VMs and nodes that stop")

    @property
    def migrated(self):
        return self.first_cells("Outages", "VMs and nodes that migrate")

    @property
    def batches(self):
        titles = [path[1] for path in self.rows if path[1:] and path[1].startswith("Batch ")]
        return [title.partition(": ")[2].split(", ") for title in titles]

    @property
    def changes(self):
        return [row[0] for path, rows in self.rows.items() if path[:1] == ("Changes",) and path[1:] for row in rows]

    @property
    def permissions(self):
        return [option for row in self.under("Missing options") if row[1:] for option in row[0].split(", ")]


def read_plan(path):
    tokens = MARKDOWN.parse(path.read_text(encoding="utf-8"))
    title, headings, rows, cells = "", (), {(): []}, []
    for opening, token in zip(tokens, tokens[1:]):
        text = "".join(child.content for child in token.children or ())
        if opening.tag == "h1" and opening.nesting == 1:
            title = text
        elif opening.type == "heading_open":
            headings = (*headings[: int(opening.tag[1]) - 2], text)
            rows.setdefault(headings, [])
        elif opening.type == "paragraph_open":
            rows[headings].append([text])
        elif opening.type == "td_open":
            cells.append(text)
        elif opening.type == "tr_close" and cells:
            rows[headings].append(cells)
            cells = []
    return PlanFile(title, rows)
