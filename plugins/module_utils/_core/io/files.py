"""Reading and writing the files that users name."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import stat
import uuid
from pathlib import Path

from ..errors import InvalidInput, PreconditionFailed, TaskFailed
from ..limits import CONFIGURATION_FILE_BYTES, REPORT_FILE_BYTES, require_size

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
        raise InvalidInput(f"{option} '{path}' contains no PEM certificate. {_file_to_give(files, contents)}")
    return pem


def _file_to_give(files: list[Path], contents: list[bytes]) -> str:
    for file, content in zip(files, contents):
        if content.startswith(ZIP_START):
            return (
                f"{file.name} is a zip archive. Unpack it. If it is vCenter's download.zip, give its folder certs/lin."
            )
        if content.startswith(DER_START):
            command = f"openssl x509 -inform der -in {shlex.quote(str(file))} -out ca.pem"
            return f"{file.name} is in the binary format DER. Convert it with this command, and give ca.pem: {command}"
    return f"Give a file with the line {BEGIN.decode()}, such as those in certs/lin of vCenter's download.zip."


def read_if_present(path: Path) -> bytes | None:
    try:
        return read_bounded(path, REPORT_FILE_BYTES)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise PreconditionFailed(f"Cannot use '{path}': {error.strerror}.") from None


def require_writable(path: Path) -> None:
    folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
    if not os.access(folder, os.W_OK | os.X_OK):
        raise PreconditionFailed(f"Cannot write '{path}': the folder '{folder}' is not writable.")


def replace_file(path: Path, content: bytes) -> None:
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
