"""Reading the files that users name."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path

from ..errors import InvalidInput
from ..limits import CONFIGURATION_FILE_BYTES, require_size

BEGIN, END = b"-----BEGIN CERTIFICATE-----", b"-----END CERTIFICATE-----"
# One that is cut off is taken too, so that it is reported as damaged.
CERTIFICATE = re.compile(BEGIN + rb"([A-Za-z0-9+/=\s]*)")
ZIP_START, DER_START = b"PK\x03\x04", b"\x30\x82"


def read_bounded(path: str | os.PathLike[str], limit: int = CONFIGURATION_FILE_BYTES) -> bytes:
    """Reads no further than the limit, since the size of a pipe or a device says nothing. Lets OSError through."""
    with open(path, "rb") as file:
        content = file.read(limit + 1)
    require_size(len(content), limit, os.fspath(path))
    return content


def read_ca(path: str, option: str) -> bytes:
    """The certificates in a file, or in a folder of them, as clean PEM: no mark, comment, key or indentation."""
    try:
        files = sorted(filter(Path.is_file, Path(path).iterdir())) if os.path.isdir(path) else [Path(path)]
        contents = [read_bounded(file) for file in files]
    except OSError as error:
        raise InvalidInput(f"Cannot read {option} '{path}': {error.strerror}.") from None
    # PowerShell saves text as UTF-16, in which every other byte of PEM is zero.
    bodies = (b"\n".join(body.split()) for text in contents for body in CERTIFICATE.findall(text.replace(b"\0", b"")))
    pem = b"".join(b"%s\n%s\n%s\n" % (BEGIN, body, END) for body in dict.fromkeys(bodies))
    if not pem:
        raise InvalidInput(f"{option} '{path}' holds no PEM certificate. {_file_to_give(files, contents)}")
    return pem


def _file_to_give(files: list[Path], contents: list[bytes]) -> str:
    for file, content in zip(files, contents):
        if content.startswith(ZIP_START):
            return f"{file.name} is a zip archive. Unpack it. Of vCenter's download.zip, give the folder certs/lin."
        if content.startswith(DER_START):
            command = f"openssl x509 -inform der -in {shlex.quote(str(file))} -out ca.pem"
            return f"{file.name} is in the binary form DER. Give the file ca.pem that this writes: {command}"
    return f"Give a file with the line {BEGIN.decode()}. In vCenter's download.zip, they are in certs/lin."
