"""Kubeconfig files."""

from __future__ import annotations

import os
import stat
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .._domain.documents import Json, dig
from .._domain.errors import InvalidInput, PreconditionFailed, TaskFailed
from .._domain.kubeconfig import Access, select_context
from .._files import read_bounded
from .._yaml import dump, load_all

FILE_KEYS = {"cluster": ("certificate-authority",), "user": ("client-certificate", "client-key", "tokenFile")}


@dataclass(frozen=True)
class SavedLogin:
    access: Access
    is_private: bool


def load_access(paths: Sequence[str], context: str | None) -> Access:
    return select_context([_read(Path(path)) for path in paths], context, ", ".join(paths))


def saved_login(dest: str) -> SavedLogin | None:
    """What an earlier run left at `dest`. Raises if writing there would destroy anything else."""
    path = Path(dest)
    if os.path.isdir(path) or not os.path.isdir(path.absolute().parent):
        raise InvalidInput(f"dest '{dest}' must name a file in a folder that exists.")
    if not os.path.exists(path) or path.stat().st_size == 0:
        return None
    try:
        document = _read(path)
        access = select_context([document], None, dest)
        if access.token and all(len(document[section]) == 1 for section in ("clusters", "users", "contexts")):
            return SavedLogin(access, stat.S_IMODE(path.stat().st_mode) == 0o600)
    except InvalidInput:
        pass
    raise PreconditionFailed(
        f"dest '{dest}' exists and is not a kubeconfig with a single token login, so it is not overwritten. "
        "Choose another path, or remove the file."
    )


def write_kubeconfig(dest: str, access: Access) -> None:
    """Mode 0600 from the first byte, and never half written."""
    path = os.path.realpath(dest)
    try:
        with tempfile.TemporaryDirectory(dir=os.path.dirname(path), prefix=".gpuops-") as folder:
            descriptor, draft = tempfile.mkstemp(dir=folder)
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                file.write(dump(access.kubeconfig()))
            os.replace(draft, path)
    except OSError as error:
        raise TaskFailed(f"Cannot write the kubeconfig '{dest}': {error.strerror}.") from None


def _read(path: Path) -> Json:
    try:
        documents = load_all(read_bounded(path), f"The kubeconfig '{path}'")
    except OSError as error:
        raise InvalidInput(f"Cannot read the kubeconfig '{path}': {error.strerror}.") from None
    if len(documents) != 1 or not _is_kubeconfig(documents[0]):
        raise InvalidInput(f"'{path}' is not a kubeconfig: it needs lists of clusters, users and contexts.")
    _anchor_paths(documents[0], path.absolute().parent)
    return dict(documents[0])


def _is_kubeconfig(document: object) -> bool:
    def is_well_formed(kind: str) -> bool:
        entries = dig(document, f"{kind}s") or []
        return isinstance(entries, list) and all(
            isinstance(entry, dict) and isinstance(entry.get(kind) or {}, dict) for entry in entries
        )

    return isinstance(document, dict) and all(map(is_well_formed, ("cluster", "user", "context")))


def _anchor_paths(document: Json, folder: Path) -> None:
    """Paths in a kubeconfig are relative to the file, and Helm gets its copy elsewhere."""
    for kind, keys in FILE_KEYS.items():
        for entry in document.get(f"{kind}s") or ():
            for key in keys:
                if dig(entry, kind, key):
                    entry[kind][key] = str(folder / str(entry[kind][key]))
            command = str(dig(entry, kind, "exec", "command") or "")
            if os.sep in command:
                entry[kind]["exec"]["command"] = str(folder / command)
