"""The one path through every module: plan, stop in check mode, apply, read again, log out, report."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar, cast

from ansible.module_utils.basic import AnsibleModule

from ..errors import GpuopsError, NotFound, OutcomeUnknown, Overtaken, Unexpected
from ..plan import QUIET_VARIABLE, Plan, Step, Unmet
from ..redaction import without_echoes, without_secrets
from .query import compile_query
from .unexpected import as_our_error, failure_of
from .waiting import in_parallel

T = TypeVar("T")

ATTEMPTS = 3


@dataclass(frozen=True)
class Task:
    """What a module's planning function may know of the task."""

    params: Mapping[str, Any]
    check_mode: bool
    warn: Callable[[str], None]
    cleanup: ExitStack
    # Keys that the result has however the task ends, such as the server that it reached.
    about: dict[str, Any] = field(default_factory=dict)
    # For a task with `items`: what they share, and the options of all of them while the list is being checked.
    shared: dict[Hashable, Any] | None = None
    listed: Sequence[Mapping[str, Any]] = ()

    def enter(self, resource: AbstractContextManager[T]) -> T:
        """Keeps a login or a file until the task ends, however it ends."""
        return self.cleanup.enter_context(resource)

    def once(self, key: Hashable, read: Callable[[], T]) -> T:
        """Shares among all `items` what none of them changes."""
        if self.shared is None:
            return read()
        if key not in self.shared:
            self.shared[key] = read()
        return cast("T", self.shared[key])

    def once_before_writes(self, key: Hashable, read: Callable[[], T]) -> T:
        """Shares what may change only while the list is being checked. A write always rests on a new read."""
        return self.once(key, read) if self.listed else read()


class _Module(AnsibleModule):  # type: ignore[misc]
    """Ansible repeats `params` in the result and in the system log, and masks only the exact text of no_log ones."""

    params: dict[str, Any]

    def _load_params(self) -> None:
        """A null that a read module returned leaves an option out. Ansible would hold it against the choices."""
        super()._load_params()
        for name, option in self.argument_spec.items():
            if "choices" in option and "default" not in option and self.params.get(name) is None:
                self.params.pop(name, None)

    def _log_invocation(self) -> None:
        given, self.params = self.params, without_secrets(self.params)
        super()._log_invocation()
        self.params = given

    def exit_json(self, **result: Any) -> None:
        self.params = without_secrets(self.params)
        super().exit_json(**result)

    def fail_json(self, msg: str, **result: Any) -> None:
        # Among options that Ansible refused, any may be a secret under a misspelt name.
        self.params = without_secrets(self.params) if "error_code" in result else {}
        msg = without_echoes(msg, self.no_log_values)
        # Ansible's own option checks fail through here too, and must look like ours.
        super().fail_json(msg=msg, **{"changed": False, "changes": [], "error_code": "invalid_input", **result})


def _cancelled(number: int, frame: object) -> NoReturn:
    """A cancelled job gets SIGTERM. Leaving by an exception lets the logins close."""
    raise SystemExit(128 + number)


def run(spec: dict[str, Any], make_plan: Callable[[Task], Plan], query_key: str | None = None, **rules: Any) -> None:
    """`query_key` names the result that a read module's `query` searches. `rules` go to AnsibleModule."""
    if query_key:
        spec = {**spec, "query": {"type": "str"}}

    def work(task: Task, made: list[str]) -> dict[str, Any]:
        search = compile_query(task.params.get("query"))
        result = converge(task, make_plan(task), make_plan, made)
        return {**result, "query_result": search(result[query_key])} if query_key else result

    execute(load_module(spec, **rules), work)


def load_module(spec: dict[str, Any], **rules: Any) -> AnsibleModule:
    return _Module(argument_spec=spec, supports_check_mode=True, **rules)


def execute(module: AnsibleModule, work: Callable[[Task, list[str]], dict[str, Any]]) -> None:
    """`work` gives the result, and appends each change that it makes to the list, which a failure reports too."""
    held_back: list[str] = []
    warn = held_back.append if module.check_mode and QUIET_VARIABLE in os.environ else module.warn
    made: list[str] = []
    about: dict[str, Any] = {}
    previous_handler = signal.signal(signal.SIGTERM, _cancelled)
    try:
        with ExitStack() as cleanup:
            result = work(Task(module.params, module.check_mode, warn, cleanup, about), made)
    except Exception as error:
        failure = {**about, **failure_of(error, module._verbosity), "changes": made}
        failure["changed"] = bool(made) or isinstance(error, OutcomeUnknown) or bool(failure.get("changed"))
        module.fail_json(**failure)
    else:
        # If there is nothing to do, no real run follows the preflight to give the warnings.
        for warning in () if result["changes"] or result.get("unmet") else held_back:
            module.warn(warning)
        module.exit_json(**{**about, **result})
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def converge(task: Task, plan: Plan, make_plan: Callable[[Task], Plan], made: list[str]) -> dict[str, Any]:
    for warning in plan.warnings:
        task.warn(warning)
    result = dict(plan.result)
    if disruptions := [line for step in plan.steps for line in step.disruptions]:
        task.about["disruptions"] = list(dict.fromkeys([*task.about.get("disruptions", ()), *disruptions]))
    if plan.unmet is not None:
        result["unmet"] = _rows(plan.unmet)
    if plan.before is not None or plan.after is not None:
        before, after = (plan.before or {}, plan.after or {}) if plan.changes else ({}, {})
        result["diff"] = {"before": before, "after": after}

    if task.check_mode:
        for item in plan.unmet or ():
            task.warn(f"Check mode assumes that an earlier task fixes this: {item.message}")
        return {**result, "changed": bool(plan.changes), "changes": plan.changes}

    if plan.unmet:
        raise unmet_error(plan.unmet)
    result.update(_apply_until_known(plan, lambda: make_plan(task), made))
    return {**result, "changed": bool(made), "changes": made}


def unmet_error(unmet: Sequence[Unmet]) -> GpuopsError:
    error = NotFound(" ".join(item.message for item in unmet), {"unmet": _rows(unmet)})
    error.code = unmet[0].error_code
    return error


def _rows(unmet: Sequence[Unmet]) -> list[dict[str, str]]:
    return [{"kind": item.kind, "name": item.name, "message": item.message} for item in unmet]


def _apply_until_known(plan: Plan, plan_again: Callable[[], Plan], made: list[str]) -> Mapping[str, Any]:
    """After a lost reply or another job's write, plans again from a new read. What has landed drops out of the plan."""
    attempts_left, has_steps = ATTEMPTS, bool(plan.steps)
    while True:
        in_doubt: list[str] = []
        try:
            _apply(plan, made, in_doubt)
            return plan.confirm() if plan.confirm and (has_steps or plan.always_confirm) else {}
        except Overtaken:
            if not attempts_left:
                raise
            plan = plan_again()
        except OutcomeUnknown as lost:
            if not attempts_left:
                raise
            try:
                plan = plan_again()
            except Exception as error:
                raise OutcomeUnknown(f"{lost.message} Reading again failed too: {as_our_error(error)}") from None
            made.extend([line for line in in_doubt if line not in plan.changes and line not in made])
        attempts_left -= 1


def _apply(plan: Plan, made: list[str], in_doubt: list[str]) -> None:
    landed: set[int] = set()
    errors: list[Exception] = []

    def attempt(numbered: tuple[int, Step]) -> None:
        number, step = numbered
        if errors:
            return
        try:
            step.apply()
            if step.done is None:
                landed.add(number)
        except Exception as error:
            errors.append(error)
            if isinstance(error, OutcomeUnknown) and step.done is None:
                in_doubt.extend(step.changes)

    if plan.in_parallel:
        in_parallel(attempt, enumerate(plan.steps))
    else:
        for numbered in enumerate(plan.steps):
            attempt(numbered)
    made.extend([line for number in sorted(landed) for line in plan.steps[number].changes if line not in made])
    made.extend(line for step in plan.steps for line in step.done or ())
    # A step that fails half-way may say how far it got.
    foreseen = [error for error in errors if isinstance(error, GpuopsError)]
    made.extend([line for error in foreseen for line in error.result.get("changes", ()) if line not in made])
    if errors:
        # A refusal outranks a lost reply, which would only be tried again.
        first = min(errors, key=lambda error: isinstance(error, OutcomeUnknown))
        if isinstance(first, GpuopsError):
            raise first
        unexpected = as_our_error(first)
        raise Unexpected(
            f"{unexpected.message} A write may have been carried out.", {**unexpected.result, "changed": True}
        )
