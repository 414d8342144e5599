"""The audit's rules, and how their verdicts become findings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, TypeVar

from .._core.errors import GpuopsError, TaskFailed
from .._core.text import counted
from .._report.findings import SEVERITIES

T = TypeVar("T")
Row = dict[str, Any]

# Why something was not examined. An error_code can be the cause too.
NOT_DECLARED, SKIPPED, BLOCKED, NOT_REVEALED = "not_declared", "skipped", "blocked", "not_revealed"
BY_CHOICE = (NOT_DECLARED, SKIPPED)
EVERYTHING = "everything"


@dataclass(frozen=True)
class Gap:
    """Stands in for a fact that could not be read."""

    cause: str
    reason: str


class NotExamined(Exception):
    def __init__(self, cause: str, reason: str) -> None:
        super().__init__(reason)
        self.gap = Gap(cause, reason)


@dataclass(frozen=True)
class Problem:
    """`severity` and `fix` replace the rule's own."""

    evidence: str
    severity: str | None = None
    fix: str | None = None


def always(facts: object, subject: object) -> bool:
    return True


def never(facts: object, subject: object) -> bool:
    return False


@dataclass(frozen=True)
class Rule:
    """`subjects` gives the objects that the rule applies to, by name. `judge` gives None for an object that passes.

    `stops_work` says, from the facts and an object that failed, whether something that should be running is affected.
    """

    id: str
    severity: str
    expects: str
    fix: str
    subjects: Callable[[Any], Iterable[tuple[str, Any]]]
    judge: Callable[[Any], Problem | None]
    stops_work: Callable[[Any, Any], bool] = never


def known(fact: T | Gap) -> T:
    """Ends the examination of this object where a fact is missing, so that it cannot pass by default."""
    if isinstance(fact, Gap):
        raise NotExamined(fact.cause, fact.reason)
    return fact


def attempt(read: Callable[[], T]) -> T | Gap:
    """An error becomes a Gap. So does an answer of an unexpected shape, so that one odd object hides no other."""
    try:
        return read()
    except GpuopsError as error:
        return Gap(error.code, error.message)
    except NotExamined as missing:
        return missing.gap
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        return Gap(TaskFailed.code, f"The server's answer is not in the expected form ({error!r}).")


def problem_if(evidence: Iterable[str], severity: str | None = None) -> Problem | None:
    parts = [part.rstrip(".") for part in evidence]
    text = "; ".join(parts[:5]) + (f"; and {len(parts) - 5} more" if parts[5:] else "")
    return Problem(text[0].upper() + text[1:] + "." * (not text.endswith("?")), severity) if parts else None


def problem_from(message: str) -> Problem:
    """For a module's message, whose last sentence says what to do."""
    evidence, _space, fix = message.rpartition(". ")
    return Problem(f"{evidence}.", fix=fix) if evidence else Problem(message)


def is_skipped(rule_id: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(rule_id, pattern) for pattern in patterns)


def examine(rules: Sequence[Rule], facts: object, skip: Sequence[str] = ()) -> Row:
    """`rules` are in the order of the chain, and so are the findings of each severity, after those that stop work."""
    ranked: list[tuple[bool, Row]] = []
    gaps, summaries = [], []
    for rule in rules:
        skipped = [(EVERYTHING, Gap(SKIPPED, "The rule is listed in the option skip."), False)]
        verdicts = skipped if is_skipped(rule.id, skip) else list(_verdicts(rule, facts))
        failed = [(stops, _finding(rule, name, found)) for name, found, stops in verdicts if isinstance(found, Problem)]
        missed = [_gap(rule, name, found) for name, found, stops in verdicts if isinstance(found, Gap)]
        passed = len(verdicts) - len(failed) - len(missed)
        status = "failed" if failed else "not_examined" if missed else "passed" if passed else "not_applicable"
        counts = {"passed": passed, "failed": len(failed), "not_examined": len(missed)}
        summaries.append({"id": rule.id, "expects": rule.expects, "status": status, **counts})
        ranked += failed
        gaps += missed
    ranked.sort(key=lambda pair: (SEVERITIES.index(pair[1]["severity"]), not pair[0]))
    return {"findings": [finding for stops, finding in ranked], "not_examined": gaps, "rules": summaries}


def _verdicts(rule: Rule, facts: object) -> Iterator[tuple[str, Problem | Gap | None, bool]]:
    subjects: list[tuple[str, Any]] = []
    # What was listed before a failure is still judged.
    if gap := attempt(lambda: subjects.extend(rule.subjects(facts))):
        subjects.append((EVERYTHING, gap))
    for name, subject in subjects:
        verdict = subject if isinstance(subject, Gap) else attempt(partial(rule.judge, subject))
        yield name, verdict, isinstance(verdict, Problem) and attempt(partial(rule.stops_work, facts, subject)) is True


def _finding(rule: Rule, name: str, problem: Problem) -> Row:
    return {
        "id": rule.id,
        "severity": problem.severity or rule.severity,
        "object": name,
        "evidence": problem.evidence,
        "fix": problem.fix or rule.fix,
    }


def _gap(rule: Rule, name: str, gap: Gap) -> Row:
    return {"id": rule.id, "object": name, "cause": gap.cause, "reason": gap.reason}


def why_it_fails(audit: Row, fail_on: str | None, fail_on_unexamined: bool) -> str | None:
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1] if fail_on else ()
    findings = [item for item in audit["findings"] if item["severity"] in failing]
    gaps = [item for item in audit["not_examined"] if fail_on_unexamined and item["cause"] not in BY_CHOICE]
    if findings:
        first = findings[0]
        return (
            f"The audit has {counted(len(findings), 'finding')} of severity {' or '.join(failing)}. "
            f"The first is {first['id']}, on {first['object']}: {first['evidence']} {first['fix']}"
        )
    if gaps:
        first = gaps[0]
        return (
            f"The audit could not make {counted(len(gaps), 'check')}. "
            f"The first is {first['id']}, on {first['object']}: {first['reason']}"
        )
    return None
