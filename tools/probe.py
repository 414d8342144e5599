"""`make probe`: the read-only integration targets against the vCenter of VMWARE_*, and its differences from the lab."""

from __future__ import annotations

import os
from collections.abc import Sequence

from . import environment, process
from .checkout import BUILD, PACKAGE, ROOT, ToolError, staged
from .suites import PYTHON_VERSION

REQUIRED = ("VMWARE_HOST", "VMWARE_USER", "VMWARE_PASSWORD")
TARGETS = "readonly_"
DIFFERENCES = "differences"


def probe(args: Sequence[str]) -> int:
    if missing := [name for name in REQUIRED if not os.environ.get(name)]:
        raise ToolError(f"Set {', '.join(missing)} to name the vCenter. docs/assumptions.md says what is read.")
    if others := [word for word in args if not word.startswith((TARGETS, "-v")) and word != DIFFERENCES]:
        raise ToolError(
            f"ARGS takes -v, {DIFFERENCES} and the targets named {TARGETS}*, not {', '.join(others)}: the others write."
        )
    connection = {name: value for name, value in os.environ.items() if name.startswith("VMWARE_") and value}
    if "VMWARE_CA_PATH" in connection:
        connection["VMWARE_CA_PATH"] = os.path.abspath(os.path.expanduser(connection["VMWARE_CA_PATH"]))
    of_targets = [word for word in args if word != DIFFERENCES]
    has_targets, has_differences = any(word.startswith(TARGETS) for word in args), DIFFERENCES in args
    status = _run_targets(of_targets, connection) if has_targets or not has_differences else 0
    return (_compare(connection) if has_differences or not has_targets else 0) or status


def _compare(connection: dict[str, str]) -> int:
    command = [environment.python(), "-m", f"{PACKAGE}.tests.lab.estate.probe", str(BUILD / "probe-differences.md")]
    return process.run(command, ROOT, environment.isolated() | connection)


def _run_targets(args: Sequence[str], connection: dict[str, str]) -> int:
    with staged() as copy:
        every = sorted(path.name for path in copy.glob(f"tests/integration/targets/{TARGETS}*"))
        targets = [] if any(word.startswith(TARGETS) for word in args) else every
        test = ["ansible-test", "integration", "--python", PYTHON_VERSION, "--continue-on-error", *args, *targets]
        command = [environment.python(), "-m", "tools.integration_config", *test]
        return process.run(command, copy, environment.isolated(copy) | connection)
