"""The capacity rows as CSV."""

from __future__ import annotations

import unicodedata

from . import view
from .document import Report, all_keys

FORMULA_STARTS = ("=", "+", "-", "@")


def render(report: Report) -> str:
    rows = [{**row, "directpath_device": view.device(row)} for row in report["capacity"]]
    keys = all_keys("capacity")
    lines = [keys, *([_field(row.get(key)) for key in keys] for row in rows)]
    return "".join(",".join(line) + "\r\n" for line in lines)


def _field(value: object) -> str:
    """Before Python 3.12, the csv module cannot quote all text and still leave an unknown figure empty."""
    if not isinstance(value, str):
        return "" if value is None else str(value)
    # A spreadsheet also takes the full-width signs, and looks past leading blanks.
    is_formula = unicodedata.normalize("NFKC", view.printable(value)).lstrip().startswith(FORMULA_STARTS)
    return '"' + "'" * is_formula + value.replace('"', '""') + '"'
