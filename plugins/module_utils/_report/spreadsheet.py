"""The report's tables as CSV, one to a file."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence

from . import view
from .document import LOAD_FIGURES, MEMORY, PLACE, USAGE_KEYS, Report, Row, all_keys

FORMULA_STARTS = ("=", "+", "-", "@")
GPU_KEYS = (*PLACE, "address", "model", "mode", "vms", *MEMORY, *LOAD_FIGURES)
# The last columns, which follow from the counters.
USAGE_LOAD = re.compile(r",[0-9]*\r\n")
GPU_LOAD = re.compile(r',"[a-z]+"(?:,[0-9.]*){4}\r\n')


def render(report: Report) -> str:
    rows = [{**row, "directpath_device": view.device(row)} for row in report["capacity"]]
    return _table(all_keys("capacity"), rows)


def render_usage(report: Report) -> str:
    return _table(USAGE_KEYS["usage"], report["usage"])


def render_gpus(report: Report) -> str:
    loads = view.loads(report)
    rows = [{**gpu, **loads[gpu["host_moid"], gpu["address"]], "vms": len(gpu["vms"])} for gpu in report["gpus"]]
    return _table(GPU_KEYS, rows)


def _table(keys: Sequence[str], rows: Iterable[Row]) -> str:
    lines = [keys, *([_field(row.get(key)) for key in keys] for row in rows)]
    return "".join(",".join(line) + "\r\n" for line in lines)


def _field(value: object) -> str:
    """Before Python 3.12, the csv module cannot quote all text and still leave an unknown figure empty."""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    # A spreadsheet also takes the full-width signs, and looks past leading blanks.
    is_formula = unicodedata.normalize("NFKC", view.printable(value)).lstrip().startswith(FORMULA_STARTS)
    return '"' + "'" * is_formula + value.replace('"', '""') + '"'
