"""Runs a module for a whole list, given as the option `items`: every item is checked, then each is changed in turn."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..documents import without_none
from ..errors import AuthenticationFailed, ConnectionFailed, GpuopsError, InvalidInput
from ..plan import Plan
from ..text import known_keys, listing, one_name
from .runner import Task, converge, execute, load_module, unmet_error

Params = Mapping[str, Any]


@dataclass(frozen=True)
class Kind:
    """The result key `row` of each item goes into the list `rows`. `unique` gives what no two items may share."""

    noun: str
    row: str
    rows: str
    unique: Callable[[Params], Mapping[str, Hashable]] = lambda params: {}


def run_one_or_many(spec: dict[str, Any], make_plan: Callable[[Task], Plan], kind: Kind) -> None:
    either = [("name", "items")]
    with_items = {**spec, "items": {"type": "list", "elements": "dict"}}
    module = load_module(with_items, required_one_of=either, mutually_exclusive=either)
    items = module.params["items"]
    secret = [key for name, option in spec.items() if option.get("no_log") for key in _names(name, option)]
    module.no_log_values.update(str(item[key]) for item in items or () for key in secret if item.get(key))

    def work(task: Task, made: list[str]) -> dict[str, Any]:
        if items is None:
            return converge(task, make_plan(task), make_plan, made)
        listed = _options_by_name(spec, task.params, kind)
        return _converge_all(replace(task, shared={}, warn=cache(task.warn)), listed, make_plan, kind, made)

    execute(module, work)


def _names(name: str, option: Mapping[str, Any]) -> list[str]:
    return [name, *option.get("aliases", ())]


def _options_by_name(spec: Mapping[str, Any], params: Params, kind: Kind) -> dict[str, Params]:
    """What an item leaves out comes from the task, so an item has no defaults of its own."""
    bare = {name: {**option, "default": None, "fallback": (None,)} for name, option in spec.items()}
    validator = ArgumentSpecValidator(bare)
    keys = [key for name, option in spec.items() for key in _names(name, option)]
    listed: dict[str, Params] = {}
    claimed: dict[tuple[str, Hashable], str] = {}
    for index, item in enumerate(params["items"]):
        name = one_name(item.get("name"), f"items[{index}].name")
        if name in listed:
            raise InvalidInput(f"The {kind.noun} '{name}' is declared twice.")
        with _naming(kind, name):
            checked = validator.validate(without_none(known_keys(item, keys, "The item")))
            if checked.error_messages:
                raise InvalidInput(" ".join(checked.error_messages))
            listed[name] = {**params, **without_none(checked.validated_parameters)}
            claims = kind.unique(listed[name])
        for claim in claims.items():
            if (first := claimed.setdefault(claim, name)) != name:
                raise InvalidInput(
                    f"'{first}' and '{name}' have the same {claim[0]}, and vCenter allows only one such {kind.noun}. "
                    "Keep one."
                )
    return listed


def _converge_all(
    task: Task, listed: Mapping[str, Params], make_plan: Callable[[Task], Plan], kind: Kind, made: list[str]
) -> dict[str, Any]:
    plans = _check_all(task, listed, make_plan, kind)
    results = {}
    for name, plan in plans.items():
        own, own_changes = replace(task, params=listed[name]), list[str]()
        try:
            with _naming(kind, name):
                # The earlier items may have taken minutes.
                current = make_plan(own) if plan.steps and not task.check_mode else plan
                results[name] = converge(own, current, make_plan, own_changes)
        finally:
            made += own_changes
    changed = {name: result for name, result in results.items() if result["changes"]}
    return {
        "changed": bool(changed),
        "changes": [line for result in changed.values() for line in result["changes"]],
        "diff": {side: {name: it["diff"][side] for name, it in changed.items()} for side in ("before", "after")},
        "unmet": [item for result in results.values() for item in result.get("unmet", ())],
        "pending": [name for name, plan in plans.items() if task.check_mode and plan.always_confirm],
        kind.rows: [result[kind.row] for result in results.values() if result[kind.row]],
    }


def _check_all(
    task: Task, listed: Mapping[str, Params], make_plan: Callable[[Task], Plan], kind: Kind
) -> dict[str, Plan]:
    """Plans every item, and fails with the faults of all."""
    plans: dict[str, Plan] = {}
    faults: dict[str, GpuopsError] = {}
    everything = list(listed.values())
    for name, params in listed.items():
        try:
            plans[name] = plan = make_plan(replace(task, params=params, listed=everything))
            if plan.unmet and not task.check_mode:
                raise unmet_error(plan.unmet)
        except GpuopsError as error:
            faults[name] = error
            # A wrong password that is tried for every item locks the account.
            if isinstance(error, (AuthenticationFailed, ConnectionFailed)):
                break
    if faults:
        raise _joined(kind, faults)
    return plans


def _joined(kind: Kind, faults: Mapping[str, GpuopsError]) -> GpuopsError:
    """The first error, with each distinct message of all."""
    names_by_message: dict[str, list[str]] = {}
    for name, error in faults.items():
        names_by_message.setdefault(error.message, []).append(name)
    first = next(iter(faults.values()))
    first.message = " ".join(_about(kind, names, message) for message, names in names_by_message.items())
    if unmet := [item for error in faults.values() for item in error.result.get("unmet", ())]:
        first.result["unmet"] = unmet
    return first


@contextmanager
def _naming(kind: Kind, name: str) -> Iterator[None]:
    try:
        yield
    except GpuopsError as error:
        error.message = _about(kind, [name], error.message)
        raise


def _about(kind: Kind, names: Sequence[str], message: str) -> str:
    quoted = listing(f"'{name}'" for name in names)
    return f"For the {kind.noun} {quoted}: {message}"
