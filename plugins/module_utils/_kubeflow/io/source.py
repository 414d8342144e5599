"""Getting at a Kubeflow release: a download, an archive, a folder, or a file that was rendered elsewhere."""

from __future__ import annotations

import gzip
import hashlib
import io
import lzma
import ssl
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, build_opener

from ..._core.errors import ConnectionFailed, InvalidInput, NotFound
from ..._core.io.files import read_bounded
from ..._core.io.trust import with_our_rules
from ..._core.io.waiting import Transient, retrying
from ..._core.limits import (
    KUBEFLOW_ARCHIVE_BYTES,
    KUBEFLOW_BUNDLE_BYTES,
    MOST_KUBEFLOW_FILES,
    require_at_most,
    require_size,
)
from ..declaration import is_url, shown_source
from .kustomize import EXAMPLE, KUSTOMIZATION

SOCKET_SECONDS = 120
TAR_MAGIC, TAR_MAGIC_AT = b"ustar", 257
COMPRESSED = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, gzip.BadGzipFile, EOFError, RuntimeError)


def fetch(source: str, checksum: str | None, folder: Path) -> Path | bytes:
    """The root of a release's tree, or the text of a rendered file. `folder` is ours to fill."""
    name = shown_source(source)
    try:
        if not is_url(source) and Path(source).is_dir():
            if checksum:
                raise InvalidInput(f"checksum applies only to a file, and the source {name} is a folder.")
            return _root(Path(source), name)
        content = (
            retrying(lambda: _download(source)) if is_url(source) else read_bounded(source, KUBEFLOW_ARCHIVE_BYTES)
        )
        if checksum and (actual := hashlib.sha256(content).hexdigest()) != checksum:
            raise InvalidInput(f"The SHA-256 of {name} is {actual}, not the checksum {checksum}.")
        return _unpacked(content, name, folder)
    except DAMAGE as error:
        raise InvalidInput(f"The archive {name} is damaged or cut short: {error}.") from None
    except FileNotFoundError:
        raise NotFound(f"source: {name} does not exist on the machine where this task runs.") from None
    except OSError as error:
        raise InvalidInput(f"Cannot read the source {name}: {error.strerror or error}.") from None


def _download(url: str) -> bytes:
    advice = "If the address cannot be reached, give a local folder, archive or rendered file as source."
    opener = build_opener(HTTPSHandler(context=with_our_rules(ssl.create_default_context())))
    try:
        with opener.open(url, timeout=SOCKET_SECONDS) as response:
            announced = int(response.headers.get("Content-Length") or 0)
            require_size(announced, KUBEFLOW_ARCHIVE_BYTES, shown_source(url))
            content = bytes(response.read(KUBEFLOW_ARCHIVE_BYTES + 1))
    except HTTPError as error:
        if error.code == 404:
            raise NotFound(f"There is no {shown_source(url)} (HTTP 404). Check version and source.") from None
        failure = Transient if error.code == 429 or error.code >= 500 else ConnectionFailed
        raise failure(f"Cannot download {shown_source(url)}: HTTP {error.code}. {advice}") from None
    except (OSError, HTTPException, ValueError) as error:
        reason = str(getattr(error, "reason", None) or type(error).__name__)
        raise Transient(f"Cannot download {shown_source(url)}: {reason}. {advice}") from None
    require_size(len(content), KUBEFLOW_ARCHIVE_BYTES, shown_source(url))
    if len(content) < announced:
        raise Transient(f"The download of {shown_source(url)} was cut short.")
    return content


def _unpacked(content: bytes, name: str, folder: Path) -> Path | bytes:
    for magic, opener in COMPRESSED.items():
        if content.startswith(magic):
            with opener(io.BytesIO(content)) as file:  # type: ignore[operator]
                content = file.read(KUBEFLOW_ARCHIVE_BYTES + 1)
            require_size(len(content), KUBEFLOW_ARCHIVE_BYTES, f"Unpacked, {name}")
    if not content.startswith(b"PK") and not content.startswith(TAR_MAGIC, TAR_MAGIC_AT):
        require_size(len(content), KUBEFLOW_BUNDLE_BYTES, name)
        return content
    written = 0
    for number, (member, file) in enumerate(_files(content), 1):
        require_at_most(number, MOST_KUBEFLOW_FILES, f"files in {name}", "Is it a Kubeflow release?")
        path = PurePosixPath(member)
        if path.is_absolute() or ".." in path.parts:
            raise InvalidInput(f"The archive {name} has a file outside its own folder: {member}.")
        data = file.read(KUBEFLOW_ARCHIVE_BYTES - written + 1)
        written += len(data)
        require_size(written, KUBEFLOW_ARCHIVE_BYTES, f"Unpacked, {name}")
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    return _root(folder, name)


def _files(content: bytes) -> Iterator[tuple[str, IO[bytes]]]:
    """Plain files only: a release needs no link, and a link could lead out of our folder."""
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as zipped:
            yield from ((item.filename, zipped.open(item)) for item in zipped.infolist() if not item.is_dir())
    else:
        with tarfile.open(fileobj=io.BytesIO(content)) as tar:
            yield from ((item.name, file) for item in tar if item.isfile() and (file := tar.extractfile(item)))


def _root(folder: Path, name: str) -> Path:
    """An archive has the release in a folder of its own, and people also name the example itself."""
    marker = f"{EXAMPLE}/{KUSTOMIZATION}"
    for root in (folder, *([folder.parent] if folder.name == EXAMPLE else [])):
        if (root / marker).is_file():
            return root
    inner = sorted(folder.glob(f"*/{marker}"))
    if len(inner) != 1:
        found = "several releases" if inner else f"no {marker}"
        raise InvalidInput(f"The source {name} has {found}. It must be one copy of a Kubeflow release.")
    return inner[0].parents[1]
