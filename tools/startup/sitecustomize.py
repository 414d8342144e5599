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
from importlib.util import source_hash
from types import CodeType
from typing import Callable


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


if __name__ == "sitecustomize":
    if "GPUOPS_PAYLOAD_CACHE" in os.environ and hasattr(zipimport, "_compile_source"):
        zipimport._compile_source = cached(zipimport._compile_source, os.environ["GPUOPS_PAYLOAD_CACHE"])
    # Importing Ansible and the SDKs makes many objects and little garbage.
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)
