"""The report's files: which are asked for, which are out of date, and writing them."""

from __future__ import annotations

import contextlib
import os
import re
import stat
import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..._core.errors import InvalidInput, NotFound, PreconditionFailed, TaskFailed
from ..._core.io.files import read_bounded
from ..._core.limits import REPORT_FILE_BYTES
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
    content = _read(Path(path))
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
        old = _read(file.path)
        stamp = STAMP.search(old or b"")
        content = _encoded(file, {**report, "as_of": stamp[1].decode()} if stamp else report)
        if content != old:
            _require_writable(file.path)
            before[str(file.path)] = "absent" if old is None else "out of date"
            write = partial(_write, file.path, _encoded(file, report) if stamp else content)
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


def _read(path: Path) -> bytes | None:
    try:
        return read_bounded(path, REPORT_FILE_BYTES)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise PreconditionFailed(f"Cannot use '{path}': {error.strerror}.") from None


def _require_writable(path: Path) -> None:
    folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
    if not os.access(folder, os.W_OK | os.X_OK):
        raise PreconditionFailed(f"Cannot write '{path}': the folder '{folder}' is not writable.")


def _write(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one. The draft's name does not end in .prom, so no collector takes it."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".gpuops-{uuid.uuid4().hex}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            if target.exists():
                _keep_access(file.fileno(), target.stat())
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise TaskFailed(f"Cannot write '{path}': {error.strerror}.") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _keep_access(descriptor: int, old: os.stat_result) -> None:
    for owner in (-1, old.st_uid):
        with contextlib.suppress(PermissionError):
            os.fchown(descriptor, owner, old.st_gid)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
