"""How each suite is run and counted."""

from __future__ import annotations

import functools
import json
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import environment, process
from .checkout import PACKAGE, ROOT, staged
from .lab import lab_command
from .offline import RefusingProxy
from .results import Result, judged, junit_counts, refused

PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
SCENARIOS = Path("extensions/molecule")
# The folders of tests/component that `make test` has time for.
QUICK_COMPONENTS = ("audit", "core", "docs", "gpu", "hosts", "limits", "secrets", "site_file", "supervisor")
# These start first, so that no core idles at the end.
LONGEST = ("component sweeps", "scenario", "scenario kube")


@dataclass(frozen=True)
class Job:
    """One run of a suite. `args` are the user's, and `alone` means that it has the terminal and the cores to itself."""

    log: Path
    args: Sequence[str]
    alone: bool
    variables: Mapping[str, str] = field(default_factory=dict)

    def run(self, command: Sequence[str], copy: Path | None = None) -> int:
        env = {**environment.for_checks(copy), **self.variables}
        return process.run(command, copy or ROOT, env, self.log, echo=self.alone)

    def output(self) -> str:
        return self.log.read_text(errors="replace")


Suite = Callable[[Job], Result]


def offline(suite: Suite, job: Job) -> Result:
    """Fail a suite that reaches beyond the lab. Under pytest, fixtures do this for each test."""
    with RefusingProxy() as proxy:
        result = suite(replace(job, variables=proxy.env))
    complaint = proxy.take_complaint()
    return replace(result, failed=result.failed or 1, problem=complaint) if complaint else result


def _one_check(job: Job, status: int, proof_of_work: str) -> Result:
    """Count a linter as one test, which passes only if its output shows that it read some files."""
    return judged(status, Result(passed=int(not status and bool(re.search(proof_of_work, job.output())))))


def ruff_check(job: Job) -> Result:
    return _one_check(job, job.run(["ruff", "check", "."]), r"\AAll checks passed")


def ruff_format(job: Job) -> Result:
    return _one_check(job, job.run(["ruff", "format", "--check", "."]), r"[1-9]\d* files? already formatted")


def mypy(job: Job) -> Result:
    if not any((ROOT / "plugins").rglob("*.py")):
        return refused("ran nothing")
    status = job.run(["mypy", "-p", f"{PACKAGE}.plugins", "-p", f"{PACKAGE}.tools"])
    return _one_check(job, status, r"no issues found in [1-9]")


def ansible_lint(job: Job) -> Result:
    with staged() as copy:
        return _one_check(job, job.run(["ansible-lint"], copy), r"in [1-9]\d* files processed")


def _ansible_test(command: str, *args: str) -> list[str]:
    return ["ansible-test", command, "--python", PYTHON_VERSION, "--color", "no", *args]


def sanity(job: Job) -> Result:
    if any((ROOT / "tests/sanity").glob("ignore*.txt")):
        return refused("tests/sanity holds an ignore file")
    with staged() as copy:
        status = job.run(_ansible_test("sanity", "--junit", *job.args), copy)
        counts = junit_counts(copy.glob("tests/output/junit/*.xml"))
    if not status and (unable := re.search(r"Skipping sanity test .* due to missing .*", job.output())):
        return refused(unable[0])
    return judged(status, counts)


def units(job: Job) -> Result:
    workers = [] if job.alone else ["--num-workers", "1"]
    with staged() as copy:
        status = job.run(_ansible_test("units", *workers, *job.args), copy)
        return judged(status, junit_counts(copy.glob("tests/output/junit/*.xml")))


def run_pytest(folders: str, job: Job, *flags: str) -> Result:
    report = job.log.with_suffix(".xml")
    report.unlink(missing_ok=True)
    # As testpaths, the folders give way to any file that the user names.
    status = job.run(
        ["pytest", "-o", f"testpaths={folders}", f"--junit-xml={report}", "--durations=10", *flags, *job.args]
    )
    return judged(status, junit_counts([report] if report.exists() else []))


def unit(job: Job) -> Result:
    return run_pytest("tests/unit", job, *([] if job.args else ["--numprocesses=auto", "--maxprocesses=4"]))


def component(job: Job) -> Result:
    return run_pytest("tests/component", job)


def scenario(job: Job) -> Result:
    return run_pytest("tests/scenario", job)


def parts(name: str) -> dict[str, Suite]:
    """Return tests/NAME as a suite for each subfolder and one for the files beside them, to share the cores."""
    top = f"tests/{name}"
    folders = sorted(path.name for path in (ROOT / top).iterdir() if any(path.glob("**/test_*.py")))
    found: dict[str, Suite] = {}
    if any((ROOT / top).glob("test_*.py")):
        found[name] = lambda job: run_pytest(top, job, *(f"--ignore={top}/{folder}" for folder in folders))
    return found | {f"{name} {folder}": functools.partial(run_pytest, f"{top}/{folder}") for folder in folders}


def _under_lab(folder: Path, command: Sequence[str]) -> list[str]:
    flags = folder / "lab-flags"
    return lab_command("run", *shlex.split(flags.read_text() if flags.exists() else "", comments=True), "--", *command)


def _is_helper(target: Path) -> bool:
    aliases = target / "aliases"
    hidden = aliases.exists() and "hidden" in aliases.read_text().split()
    return hidden or target.name.startswith(("setup_", "prepare_"))


def integration(job: Job) -> Result:
    return offline(_integration, job)


def _integration(job: Job) -> Result:
    with staged() as copy:
        targets = {path.name for path in copy.glob("tests/integration/targets/*/") if not _is_helper(path)}
        if not targets:
            return refused("ran nothing")
        test = _ansible_test("integration", "--continue-on-error", *job.args)
        command = [environment.python(), "-m", "tools.integration_config", *test]
        status = job.run(_under_lab(copy / "tests/integration", command), copy)
        reports = copy.glob("tests/output/data/integration-*.json")
        passed = {name for report in reports for name in json.loads(report.read_text())["targets"]}
    # ansible-test leaves out a disabled or unsupported target with only a warning.
    missing = [] if job.args else sorted(targets - passed)
    problem = f"did not pass: {', '.join(missing)}" if missing else ""
    return judged(status, Result(passed=len(passed), failed=len(missing), problem=problem))


def _molecule(name: str, job: Job) -> Result:
    for file in ("molecule.yml", "converge.yml", "verify.yml"):
        if not (ROOT / SCENARIOS / name / file).exists():
            return refused(f"{SCENARIOS / name / file} is missing")
    # Molecule would remember that an earlier lab was prepared, and leave this one as it is.
    for state in environment.home().glob(f".ansible/tmp/molecule.*.{name}"):
        shutil.rmtree(state)
    with staged() as copy:
        status = job.run(_under_lab(copy / SCENARIOS / name, ["molecule", "test", "--scenario-name", name]), copy)
    # A play that matches no host, or skips every task, succeeds.
    recaps = job.output().split("PLAY RECAP")[1:]
    worked = len(recaps) >= 3 and all(re.match(r"[ *]*\n.* ok=[1-9]", recap) for recap in recaps)
    return judged(status, Result(passed=int(worked and not status)))


def molecule(names: Sequence[str]) -> dict[str, Suite]:
    """Return a suite for each name given, or else for every role and every scenario."""
    folders = [*ROOT.glob("roles/*/"), *(path.parent for path in (ROOT / SCENARIOS).glob("*/molecule.yml"))]
    chosen = names or sorted({folder.name for folder in folders})
    if not chosen:
        return {"molecule": lambda job: refused("ran nothing")}
    return {f"molecule {name}": functools.partial(offline, functools.partial(_molecule, name)) for name in chosen}


LINTERS: dict[str, Suite] = {
    "ansible-lint": ansible_lint,
    "mypy": mypy,
    "ruff check": ruff_check,
    "ruff format": ruff_format,
}


def _is_quick(name: str) -> bool:
    return name.removeprefix("component ") in QUICK_COMPONENTS


def quick() -> dict[str, Suite]:
    """Return the suites of `make test`, the long ones first so that the short ones fill the end."""
    ansible_test: dict[str, Suite] = {"sanity": sanity, "units": units, "integration": integration}
    components = {name: suite for name, suite in parts("component").items() if _is_quick(name)}
    return ansible_test | LINTERS | molecule([]) | components


def slow() -> dict[str, Suite]:
    """Return the suites of `make test-full`: every one that `make test` leaves out."""
    found = {name: suite for name, suite in (parts("scenario") | parts("component")).items() if not _is_quick(name)}
    sampled = found["component sweeps"]
    found["component sweeps"] = lambda job: sampled(replace(job, variables={"GPUOPS_FAULTS": "all"}))
    return {name: found[name] for name in (*LONGEST, *found)}
