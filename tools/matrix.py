"""`make test-matrix`: the oldest and the newest versions that the collection supports."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from . import environment, install
from .checkout import PACKAGE, build_dir
from .results import Result
from .suites import Job, Suite, run_pytest

SITE = ("tests/matrix",)
UNITS = ("tests/unit", *(f"tests/component/{name}" for name in ("core", "gpu", "hosts", "supervisor", "vms")))


@dataclass(frozen=True)
class Versions:
    python: str
    core: str
    oldest_sdk: bool
    own_deprecations: tuple[str, ...] = ()

    @property
    def prefix(self) -> Path:
        return build_dir() / "matrix" / self.core


MATRIX = (
    # This core draws the warning itself, with the task that it adds to validate a role's arguments.
    Versions("3.11", "2.16", oldest_sdk=True, own_deprecations=("Using a mapping for `action`",)),
    Versions("3.13", "2.22", oldest_sdk=False),
)


def set_up() -> None:
    with install.locked():
        install.oldest_sdk()
        for versions in MATRIX:
            install.other_python(versions.prefix, versions.python, versions.core)


def deprecations(ansible_log: str, versions: Versions) -> list[str]:
    found = set(re.findall(r"\[DEPRECATION WARNING\]: *(.*)", ansible_log))
    return sorted(text for text in found if not text.startswith(versions.own_deprecations))


def _run(versions: Versions, folders: Sequence[str], job: Job) -> Result:
    ansible_log = job.log.with_suffix(".ansible")
    ansible_log.write_text("")
    env = environment.for_checks()
    env |= {
        "PATH": os.pathsep.join([str(versions.prefix / "bin"), env["PATH"]]),
        "ANSIBLE_LOG_PATH": str(ansible_log),
        "GPUOPS_CORE": versions.core,
    }
    flags = []
    if versions.oldest_sdk:
        env["PYTHONPATH"] = os.pathsep.join([env["GPUOPS_OLDEST_SDK"], env["PYTHONPATH"]])
        flags = ["-p", f"{PACKAGE}.tests.support.two_sdks"]
    result = run_pytest(" ".join(folders), replace(job, variables=env), *flags)
    if found := deprecations(ansible_log.read_text(errors="replace"), versions):
        return replace(result, failed=result.failed + len(found), problem=f"deprecated: {' '.join(found)}")
    return result


def suites() -> dict[str, Suite]:
    return {
        f"{name} on {versions.core}": functools.partial(_run, versions, folders)
        for name, folders in (("units", UNITS), ("site", SITE))
        for versions in MATRIX
    }
