"""The report's files: which are asked for, which are out of date, and writing them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..._core.errors import InvalidInput, NotFound
from ..._core.io.files import read_if_present, replace_file, require_writable
from ..._core.plan import Plan, Step
from ..._core.text import listing, name_list, one_name
from .. import capacity_lines, document, page, prometheus, spreadsheet
from ..document import Report

FORMATS: dict[str, tuple[str, Callable[[Report], str]]] = {
    "html": ("html", page.render),
    "json": ("json", document.render),
    "csv": ("csv", spreadsheet.render),
    "prometheus": ("prom", prometheus.render),
    "table": ("txt", capacity_lines.render),
}
# A name cannot pass for a stamp: both formats escape its quotes.
STAMP = re.compile(rb'(?:^  "as_of": |<time datetime=)"([0-9T:Z-]+)"', re.MULTILINE)


@dataclass(frozen=True)
class File:
    path: Path
    render: Callable[[Report], str]


def parse_files(params: Mapping[str, Any], offered: Collection[str] = tuple(FORMATS)) -> list[File]:
    """Without `dest` there are none, but the other options are still checked."""
    typed = name_list(params["formats"], "formats") or ()
    formats = dict.fromkeys(word for item in typed for word in item.lower().replace(",", " ").split())
    for word in formats:
        if word not in offered:
            raise InvalidInput(f"formats: there is no format '{word}'. Choose from {listing(offered)}.")
    name = one_name(params["name"], "name")
    if "/" in name or not name.isprintable():
        raise InvalidInput(f"name: {name!r} is no file name. The folder goes in dest.")
    if params["dest"] is None:
        return []
    if not formats:
        raise InvalidInput(f"formats is empty, so nothing would be written to dest. Choose from {listing(offered)}.")
    folder = Path(os.path.abspath(one_name(params["dest"], "dest")))
    if folder.suffix[1:].lower() in (suffix for suffix, render in FORMATS.values()) and not os.path.isdir(folder):
        raise InvalidInput(f"dest: '{folder}' looks like a file. Give the folder, and set the files' name with name.")
    return [File(folder / f"{name}.{FORMATS[word][0]}", FORMATS[word][1]) for word in formats]


def open_report(path: str) -> Report:
    content = read_if_present(Path(path))
    if content is None:
        raise NotFound(f"src: there is no file '{path}'.")
    report = document.parse(content, path)
    # The formats read far more of a row than `parse` looks at.
    for suffix, render in FORMATS.values():
        try:
            render(report)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise InvalidInput(f"'{path}' is damaged: a value has the wrong form for .{suffix} ({error}).") from None
    return report


def plan_files(report: Report, files: list[File], result: Mapping[str, Any], warnings: list[str]) -> Plan:
    """A file keeps its time stamp, and is left alone, for as long as nothing else in it would change."""
    steps, before = [], {}
    for file in files:
        old = read_if_present(file.path)
        stamp = STAMP.search(old or b"")
        content = _encoded(file, {**report, "as_of": stamp[1].decode()} if stamp else report)
        if content != old:
            require_writable(file.path)
            before[str(file.path)] = "absent" if old is None else "out of date"
            write = partial(replace_file, file.path, _encoded(file, report) if stamp else content)
            steps.append(Step([f"{file.path}: write the report"], write))
    paths = [str(file.path) for file in files]
    return Plan(
        result={**result, "files": [path for path in paths if path not in before]},
        steps=steps,
        before=before,
        after=dict.fromkeys(before, "current"),
        warnings=warnings,
        confirm=lambda: {"files": paths},
    )


def _encoded(file: File, report: Report) -> bytes:
    return file.render(report).encode(errors="replace")
