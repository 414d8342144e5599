"""Loaded by every Python that a check starts, to spare it work that is the same each time.

The demo, the benchmark, ansible-test and the test of an install run without it, as users do.
"""

from __future__ import annotations

import atexit
import gc
import marshal
import os
import sys
import zipimport
from contextlib import suppress
from importlib.util import source_hash
from types import CodeType
from typing import Callable

SHARED_MODULES = ("ansible_collections.gpuops.vsphere.", "ansible.modules.")
_sharing: list[bool] = []


def _renamed(code: CodeType, path: str) -> CodeType:
    constants = tuple(_renamed(item, path) if isinstance(item, CodeType) else item for item in code.co_consts)
    return code.replace(co_filename=path, co_consts=constants)


def cached(compile_source: Callable[[str, bytes], CodeType], folder: str) -> Callable[[str, bytes], CodeType]:
    """A task's payload is a zip of sources, each of which Python would compile twice. The key is the source itself."""

    def compile_once(path: str, source: bytes) -> CodeType:
        entry = os.path.join(folder, f"{source_hash(source).hex()}-{sys.flags.optimize}")
        if os.path.exists(entry):
            with open(entry, "rb") as file:
                return _renamed(marshal.loads(file.read()), path)
        code = compile_source(path, source)
        os.makedirs(folder, exist_ok=True)
        with open(f"{entry}.{os.getpid()}", "wb") as draft:
            marshal.dump(code, draft)
        os.replace(draft.name, entry)
        return code

    return compile_once


def _copy_new(source: str, destination: str) -> None:
    # Here, since most processes never need it.
    import shutil

    with suppress(OSError):
        os.makedirs(destination, exist_ok=True)
        for name in set(os.listdir(source)) - set(os.listdir(destination)):
            if name.startswith(SHARED_MODULES) and not name.endswith(("-part", ".lock")):
                draft = os.path.join(destination, f".{os.getpid()}")
                shutil.copyfile(os.path.join(source, name), draft)
                os.replace(draft, os.path.join(destination, name))


def share_packed_modules() -> None:
    """Ansible packs each module anew in each run, which is a quarter of a short one. Called before a worker starts."""
    if "ansible.executor.task_queue_manager" not in sys.modules or _sharing:
        return
    _sharing.append(True)
    shared = os.path.join(os.environ["GPUOPS_PACKED_MODULES"], sys.modules["ansible.release"].__version__)
    own = os.path.join(sys.modules["ansible.constants"].DEFAULT_LOCAL_TMP, "ansiballz_cache")
    _copy_new(shared, own)
    atexit.register(_copy_new, own, shared)


if __name__ == "sitecustomize":
    if "GPUOPS_PAYLOAD_CACHE" in os.environ and hasattr(zipimport, "_compile_source"):
        zipimport._compile_source = cached(zipimport._compile_source, os.environ["GPUOPS_PAYLOAD_CACHE"])
    if "GPUOPS_PACKED_MODULES" in os.environ:
        os.register_at_fork(before=share_packed_modules)
    # Importing Ansible and the SDKs makes many objects and little garbage.
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)
