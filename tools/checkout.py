"""Where things are in a checkout, and clean copies of it."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / ".build"
COLLECTION = Path("ansible_collections/gpuops/vsphere")
PACKAGE = ".".join(COLLECTION.parts)


class ToolError(Exception):
    """A problem that the user can fix, shown without a traceback."""


def alias_folder() -> Path:
    digest = hashlib.sha256(os.fsencode(ROOT)).hexdigest()[:12]
    return Path(tempfile.gettempdir(), f"gpuops-{os.getuid()}-{digest}")


@functools.cache
def build_dir() -> Path:
    """Return .build by a path that is safe in a shebang and in PATH, through a link if its own is not."""
    BUILD.mkdir(exist_ok=True)
    # Ansible also misreads a path that holds ansible_collections twice.
    if re.fullmatch(r"[\w./+-]{1,90}", str(BUILD), re.ASCII) and "ansible_collections" not in BUILD.parts:
        return BUILD
    folder = alias_folder()
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise ToolError(f"{folder} is not a private folder of yours. Remove it, or set TMPDIR to another place.")
    link(folder / "build", BUILD)
    return folder / "build"


def link(path: Path, target: Path) -> None:
    if path.is_symlink() and path.readlink() == target:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def git(folder: Path, *args: str) -> str:
    # A git hook exports variables such as GIT_DIR, which would point these commands at the wrong repository.
    located = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    env = {name: value for name, value in os.environ.items() if name not in located}
    try:
        done = subprocess.run(["git", *args], cwd=folder, env=env, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise ToolError("git is needed, and is not on PATH.") from None
    if done.returncode:
        raise ToolError(f"git {args[0]} failed in {folder}: {done.stderr.strip()}")
    return done.stdout


def copy_sources(destination: Path) -> None:
    """Copy every file that git does not ignore, committed or not, into a new repository."""
    for name in git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file() or (ROOT / name).is_symlink():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, destination / name, follow_symlinks=False)
    if not (destination / "galaxy.yml").exists():
        raise ToolError(f"git lists no galaxy.yml in {ROOT}. The checks need a git clone.")
    git(destination, "init", "--quiet")


@contextlib.contextmanager
def staged() -> Iterator[Path]:
    """Yield a throwaway copy in a real ansible_collections tree, as ansible-test demands.

    It lies outside the checkout, whose own path may be one that ansible-test refuses.
    """
    with tempfile.TemporaryDirectory(prefix="gpuops-stage-") as folder:
        copy = Path(folder).resolve() / COLLECTION
        copy_sources(copy)
        yield copy
