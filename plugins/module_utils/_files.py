"""Reading the files that users name."""

from __future__ import annotations

import os

from ._domain.limits import CONFIGURATION_FILE_BYTES, require_size


def read_bounded(path: str | os.PathLike[str], limit: int = CONFIGURATION_FILE_BYTES) -> bytes:
    """Reads no further than the limit, since the size of a pipe or a device says nothing. Lets OSError through."""
    with open(path, "rb") as file:
        content = file.read(limit + 1)
    require_size(len(content), limit, os.fspath(path))
    return content
