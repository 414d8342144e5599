"""The report's files: which are asked for, which are out of date, and writing them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..._core.errors import InvalidInput, NotFound
from ..._core.io.files import read_if_present, replace_file, require_writable
from ..._core.plan import Plan, Step
from ..._core.text import listing, name_list, one_name
from .. import capacity_lines, document, page, prometheus, spreadsheet, usage_lines, usage_sections
from ..document import Report


class Format(NamedTuple):
    """`load` matches what follows from the GPU counters. A report without the table `needs` has no such file."""

    ending: str
    render: Callable[[Report], str]
    load: re.Pattern[str] | None
    needs: str = "capacity"


FORMATS = {
    "html": Format(".html", page.render, usage_sections.LOAD),
    "json": Format(".json", document.render, document.LOAD),
    "csv": Format(".csv", spreadsheet.render, None),
    "prometheus": Format(".prom", prometheus.render, prometheus.LOAD),
    "table": Format(".txt", capacity_lines.render, usage_lines.LOAD),
}
FURTHER_CSV = (
    Format("-usage.csv", spreadsheet.render_usage, spreadsheet.USAGE_LOAD, needs="usage"),
    Format("-gpus.csv", spreadsheet.render_gpus, spreadsheet.GPU_LOAD, needs="usage"),
)
# A name cannot pass for a stamp: both formats escape its quotes.
STAMP = re.compile(rb'(?:^  "as_of": |<time datetime=)"([0-9T:Z-]+)"', re.MULTILINE)
REFRESH = "refresh the GPUs' load"


@dataclass(frozen=True)
class File:
    path: Path
    format: Format


def parse_files(params: Mapping[str, Any], offered: Collection[str] = tuple(FORMATS)) -> list[File]:
    """Without `dest` there are none, but the other options are still checked."""
    typed = name_list(params["formats"], "formats") or ()
    formats = dict.fromkeys(word for item in typed for word in item.lower().replace(",", " ").split())
    for word in formats:
        if word not in offered:
            raise InvalidInput(f"formats: there is no format '{word}'. Choose from {listing(offered)}.")
    name = one_name(params["name"], "name")
    if "/" in name or not name.isprintable():
        raise InvalidInput(f"name: {name!r} is not a plain file name. Give the folder in dest.")
    if params["dest"] is None:
        return []
    if not formats:
        raise InvalidInput(f"formats is empty, so nothing would be written to dest. Choose from {listing(offered)}.")
    folder = Path(os.path.abspath(one_name(params["dest"], "dest")))
    if folder.suffix.lower() in (item.ending for item in FORMATS.values()) and not os.path.isdir(folder):
        raise InvalidInput(f"dest: '{folder}' looks like a file. Give a folder in dest, and the file name in name.")
    chosen = (*(FORMATS[word] for word in formats), *(FURTHER_CSV if "csv" in formats else ()))
    return [File(folder / f"{name}{item.ending}", item) for item in chosen]


def open_report(path: str) -> Report:
    content = read_if_present(Path(path))
    if content is None:
        raise NotFound(f"src: there is no file '{path}'.")
    report = document.parse(content, path)
    # The formats read far more of a row than `parse` looks at.
    for item in (*FORMATS.values(), *FURTHER_CSV):
        try:
            if item.needs in report:
                item.render(report)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            damage = f"a value has the wrong form for {item.ending} ({error})"
            raise InvalidInput(f"'{path}' is damaged: {damage}.") from None
    return report


def plan_files(report: Report, files: list[File], result: Mapping[str, Any], warnings: list[str]) -> Plan:
    """A file keeps its time stamp, and is left alone, for as long as nothing else in it would change."""
    files = [file for file in files if file.format.needs in report]
    steps, before = [], {}
    for file in files:
        old = read_if_present(file.path)
        stamp = STAMP.search(old or b"")
        content = _encoded(file, {**report, "as_of": stamp[1].decode()} if stamp else report)
        if content != old:
            require_writable(file.path)
            before[str(file.path)] = "absent" if old is None else "out of date"
            write = partial(replace_file, file.path, _encoded(file, report) if stamp else content)
            is_refresh = old is not None and _without_load(file, old) == _without_load(file, content)
            steps.append(Step([f"{file.path}: {REFRESH if is_refresh else 'write the report'}"], write))
    paths = [str(file.path) for file in files]
    return Plan(
        result={**result, "files": [path for path in paths if path not in before]},
        steps=steps,
        before=before,
        after=dict.fromkeys(before, "current"),
        warnings=warnings,
        confirm=lambda: {"files": paths},
    )


def only_refreshes(plan: Plan) -> bool:
    return bool(plan.changes) and all(line.endswith(f": {REFRESH}") for line in plan.changes)


def _without_load(file: File, content: bytes) -> str:
    text = content.decode(errors="replace")
    return file.format.load.sub("", text) if file.format.load else text


def _encoded(file: File, report: Report) -> bytes:
    return file.format.render(report).encode(errors="replace")
