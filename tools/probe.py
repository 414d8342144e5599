"""`make probe`: the read-only integration targets, against the vCenter that the user's VMWARE_* variables name."""

from __future__ import annotations

import os
from collections.abc import Sequence

from . import environment, process
from .checkout import ToolError, staged
from .suites import PYTHON_VERSION

REQUIRED = ("VMWARE_HOST", "VMWARE_USER", "VMWARE_PASSWORD")
TARGETS = "readonly_"


def probe(args: Sequence[str]) -> int:
    if missing := [name for name in REQUIRED if not os.environ.get(name)]:
        raise ToolError(f"Set {', '.join(missing)} to name the vCenter. docs/assumptions.md says what is read.")
    if others := [word for word in args if not word.startswith((TARGETS, "-v"))]:
        raise ToolError(f"ARGS takes -v and the targets named {TARGETS}*, not {', '.join(others)}: the others write.")
    connection = {name: value for name, value in os.environ.items() if name.startswith("VMWARE_") and value}
    if "VMWARE_CA_PATH" in connection:
        connection["VMWARE_CA_PATH"] = os.path.abspath(os.path.expanduser(connection["VMWARE_CA_PATH"]))
    with staged() as copy:
        every = sorted(path.name for path in copy.glob(f"tests/integration/targets/{TARGETS}*"))
        targets = [] if any(word.startswith(TARGETS) for word in args) else every
        test = ["ansible-test", "integration", "--python", PYTHON_VERSION, "--continue-on-error", *args, *targets]
        command = [environment.python(), "-m", "tools.integration_config", *test]
        return process.run(command, copy, environment.isolated(copy) | connection)
