"""On the vCenter appliance: replaces vpxd.cfg, and can undo the edit until vpxd has come up with it."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime, timezone
from pathlib import Path

from ..._core.errors import GpuopsError, NotFound, PermissionDenied, PreconditionFailed, TaskFailed
from ..._core.io.files import read_bounded
from .vpxd_service import Service, restart, vpxd_processes


@dataclass(frozen=True)
class Unread:
    """An edit that waits for a restart. `digest` is of what we wrote; `processes` are the vpxd that ran then."""

    backup: str
    digest: str
    processes: list[str]


def read_config(path: Path) -> bytes:
    with _file_errors(f"read {path}"):
        return read_bounded(path)


def require_writable(path: Path) -> None:
    if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
        raise PermissionDenied(f"This user cannot write {path} and its folder. Connect as root.")


def read_unread(path: Path) -> Unread | None:
    try:
        unread = Unread(**json.loads(_note_path(path).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return None
    running = vpxd_processes()
    restarted_since = running and not set(running) & set(unread.processes)
    return None if restarted_since else unread


def write_config(path: Path, old: bytes, new: bytes) -> str:
    """Gives the backup, which is of the file that the running vpxd read."""
    if read_config(path) != old:
        raise PreconditionFailed(f"Something else changed {path} while this task ran. Run it again.")
    earlier = read_unread(path)
    with _file_errors(f"write {path}"):
        if earlier and earlier.digest == _digest(old) and os.path.exists(earlier.backup):
            backup = earlier.backup
        else:
            backup = f"{path}.{datetime.now(timezone.utc):%Y%m%dT%H%M%S.%fZ}.backup"
            _write_like(path, Path(backup), old)
        # The note comes first: a run that dies here costs a restart, never a setting that is silently not in force.
        note = Unread(backup, _digest(new), vpxd_processes())
        _write_like(path, _note_path(path), json.dumps(asdict(note)).encode())
        _write_like(path, path, new)
    if read_config(path) != new:
        raise TaskFailed(f"{path} does not read back as it was written. The backup is {backup}.")
    return backup


def restart_or_restore(path: Path, service: Service) -> None:
    unread = read_unread(path)
    try:
        restart(service)
    except GpuopsError as error:
        outcome, restored = _restore(path, unread, service)
        raise TaskFailed(
            f"vpxd did not come back. {error.message} {outcome}",
            {"changed": True, "restored": restored, "backup": unread.backup if unread else None},
        ) from None
    _forget(path)


def _restore(path: Path, unread: Unread | None, service: Service) -> tuple[str, bool]:
    if unread is None or _digest(read_config(path)) != unread.digest:
        backup = f" The backup is {unread.backup}." if unread else ""
        return f"{path} was edited by someone else since, so it was not restored.{backup}", False
    try:
        with _file_errors(f"restore {unread.backup}"):
            _write_like(path, path, Path(unread.backup).read_bytes())
    except GpuopsError as error:
        return error.message, False
    _forget(path)
    try:
        restart(service)
    except GpuopsError as error:
        return (
            f"The backup {unread.backup} was restored, and vpxd is still down. {error.message} "
            "See /var/log/vmware/vpxd/vpxd.log.",
            True,
        )
    return f"The backup {unread.backup} was restored, and vpxd runs again with it.", True


def _write_like(model: Path, target: Path, content: bytes) -> None:
    """Atomically, with the owner and mode of `model`: vpxd does not run as root, and the file may hold secrets."""
    descriptor, temporary = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            owner = model.stat()
            os.fchown(descriptor, owner.st_uid, owner.st_gid)
            shutil.copystat(model, temporary)
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        os.replace(temporary, target)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _note_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.restart-pending")


def _forget(path: Path) -> None:
    with _file_errors(f"remove {_note_path(path)}"):
        _note_path(path).unlink(missing_ok=True)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@contextmanager
def _file_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise NotFound(f"Cannot {doing}: there is no such file. Is this host the vCenter appliance?") from None
    except PermissionError:
        raise PermissionDenied(f"Cannot {doing}: permission denied. Connect as root.") from None
    except OSError as error:
        raise TaskFailed(f"Cannot {doing}: {error.strerror}.") from None
