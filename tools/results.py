"""Count what a suite did, and print the totals."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree


@dataclass(frozen=True)
class Result:
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    problem: str = ""
    seconds: float = 0.0


def refused(problem: str) -> Result:
    return Result(failed=1, problem=problem)


def judged(status: int, counts: Result) -> Result:
    """A suite passes only if it exited well, failed nothing and passed something."""
    if counts.failed:
        return counts
    if status:
        return replace(counts, failed=1, problem=f"exit status {status}")
    return counts if counts.passed else replace(counts, failed=1, problem="ran nothing")


def junit_counts(reports: Iterable[Path]) -> Result:
    cases = [{child.tag for child in case} for path in reports for case in ElementTree.parse(path).iter("testcase")]
    failed = sum(bool(tags & {"failure", "error"}) for tags in cases)
    skipped = sum("skipped" in tags and not tags & {"failure", "error"} for tags in cases)
    return Result(passed=len(cases) - failed - skipped, failed=failed, skipped=skipped)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest:02} s" if minutes else f"{rest} s"


def summary(results: Mapping[str, Result], seconds: float) -> str:
    width = max(len(name) for name in ("suite", *results))
    lines = [f"{'suite':{width}}  passed  failed  skipped  {'time':>11}"]
    for name, result in results.items():
        counts = f"{result.passed:6}  {result.failed:6}  {result.skipped:7}"
        lines.append(f"{name:{width}}  {counts}  {duration(result.seconds):>11}  {result.problem}".rstrip())
    passed = sum(result.passed for result in results.values())
    failed = sum(result.failed for result in results.values())
    return "\n".join([*lines, f"Elapsed: {duration(seconds)}", f"{passed} passed, {failed} failed", ""])
