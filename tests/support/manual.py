"""The project's Markdown pages."""

from __future__ import annotations

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MODULES = sorted(path.stem for path in ROOT.glob("plugins/modules/[!_]*.py"))
PAGES = sorted(
    [
        *ROOT.glob("*.md"),
        *(page for folder in ("docs", "roles", "examples", "tests") for page in (ROOT / folder).rglob("*.md")),
    ]
)
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [text for kind, text in FENCED.findall(page.read_text()) if kind == language]


def yaml_blocks(page):
    return blocks(page, "yaml")


def prose(page):
    return FENCED.sub("", page.read_text())
