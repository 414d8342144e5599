"""What the Makefile's targets do: python3 -m tools TARGET [ARG...]. It needs only the standard library."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Sequence

from . import docs, environment, lab, matrix, probe, process, suites
from .checkout import BUILD, PACKAGE, ROOT, ToolError, alias_folder, staged
from .install import set_up
from .runner import run_suites, worker_count

SINGLE_SUITES = {
    "unit": suites.unit,
    "sanity": suites.sanity,
    "units": suites.units,
    "integration": suites.integration,
    "component": suites.component,
    "scenario": suites.scenario,
}
SEVERAL_SUITES: dict[str, Callable[[], dict[str, suites.Suite]]] = {
    "lint": lambda: suites.LINTERS,
    "test": suites.quick,
    "test-full": suites.slow,
    "test-matrix": matrix.suites,
}
WITH_SCENARIOS = ("test-full", "scenario")
NEED_PROGRAMS = (*WITH_SCENARIOS, "test", "test-matrix", "demo", "lab", "simulate", "bench", "integration", "molecule")
NEED_PEERS = (*WITH_SCENARIOS, "bench")


def dist(args: Sequence[str]) -> int:
    command = ["ansible-galaxy", "collection", "build", "--force", "--output-path", str(BUILD / "dist"), *args]
    with staged() as copy:
        return process.run(command, copy, environment.isolated(copy))


def bench(args: Sequence[str]) -> int:
    return process.run([environment.python(), "-m", f"{PACKAGE}.tests.bench", *args], ROOT, environment.isolated())


def clean() -> int:
    for folder in (BUILD, alias_folder()):
        if folder.exists():
            shutil.rmtree(folder)
    return 0


def _set_up(target: str, checks: bool) -> None:
    set_up(
        checks=checks, programs=target in NEED_PROGRAMS, peers=target in NEED_PEERS, scenarios=target in WITH_SCENARIOS
    )


def check(target: str, args: Sequence[str]) -> int:
    if target in SINGLE_SUITES:
        chosen: dict[str, suites.Suite] = {target: SINGLE_SUITES[target]}
    elif target == "molecule":
        chosen = suites.molecule(args)
    elif target not in SEVERAL_SUITES:
        raise ToolError(f"There is no target {target!r}. `make help` lists them.")
    elif args:
        raise ToolError(f"ARGS narrows a single suite, and `make {target}` runs several.")
    else:
        chosen = SEVERAL_SUITES[target]()
    workers = worker_count()
    _set_up(target, checks=True)
    if target == "test-matrix":
        matrix.set_up()
    shutil.rmtree(environment.packed_modules(), ignore_errors=True)
    return run_suites(chosen, args, workers)


def main(target: str = "", *args: str) -> int:
    commands = {
        "demo": lab.demo,
        "lab": lab.serve,
        "simulate": lab.simulate,
        "bench": bench,
        "dist": dist,
        "docs": docs.generate,
        "probe": probe.probe,
    }
    if target == "clean":
        return clean()
    if target not in commands:
        return check(target, args)
    if target in ("lab", "simulate"):
        lab.check_snapshot(target, args)
    _set_up(target, checks=target in ("docs", "probe"))
    return commands[target](args)


if __name__ == "__main__":
    process.defer_signals()
    try:
        sys.exit(main(*sys.argv[1:]))
    except (KeyboardInterrupt, ToolError) as error:
        sys.exit("Interrupted. Run the same command again to resume." if process.interrupted.is_set() else str(error))
