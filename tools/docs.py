"""`make docs`: the files that are generated from the plugins and the roles' argument specs."""

from __future__ import annotations

from collections.abc import Sequence

from . import environment, process
from .checkout import PACKAGE, ROOT

GENERATORS = ("reference", "schema")


def generate(args: Sequence[str]) -> int:
    commands = ([environment.python(), "-m", f"{PACKAGE}.tools.{name}", *args] for name in GENERATORS)
    return int(any(process.run(command, ROOT, environment.isolated()) for command in commands))
