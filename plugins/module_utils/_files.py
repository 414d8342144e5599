"""Reading the files that users name."""

from __future__ import annotations

import os
from pathlib import Path

from ._domain.errors import InvalidInput
from ._domain.limits import CONFIGURATION_FILE_BYTES, require_size


def read_bounded(path: str | os.PathLike[str], limit: int = CONFIGURATION_FILE_BYTES) -> bytes:
    """Reads no further than the limit, since the size of a pipe or a device says nothing. Lets OSError through."""
    with open(path, "rb") as file:
        content = file.read(limit + 1)
    require_size(len(content), limit, os.fspath(path))
    return content


def read_ca(path: str, option: str) -> bytes:
    """The certificates in a file, or in a folder of them."""
    try:
        files = sorted(filter(Path.is_file, Path(path).iterdir())) if os.path.isdir(path) else [Path(path)]
        contents = [read_bounded(file) for file in files]
    except OSError as error:
        raise InvalidInput(f"Cannot read {option} '{path}': {error.strerror}.") from None
    certificates = [content for content in contents if b"-----BEGIN CERTIFICATE-----" in content]
    if not certificates:
        raise InvalidInput(f"{option} '{path}' holds no PEM certificate.")
    return b"\n".join(dict.fromkeys(certificates))
