"""Misspelt keys inside our variables, and variables that look like a typo for one of ours."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._core.text import near_names
from .shapes import keys_of

SHARED = re.compile(r"gpuops_(?:vcenter_|vsphere_)?(\w{4,})")
NOT_OURS = ("_", "ansible_", "survey_", "vault_")
# These choose what a run touches. If a typo in one only drew a warning, the run would touch something else, or more.
TARGET = re.compile(r"\w+_(datacenter|cluster|hosts?|hostname|port|scope|overrides|anonymize)|esxi_gpu_clusters")
HOST_LIST = re.compile(r"(esxi_gpu|gpuops|gpuops_vsphere)_(esxi_|only_|target_)?(hosts?_?(names?|list)?|limit)")
SECRET = re.compile(r"pass|pwd|token|secret|_key")
WORD = re.compile(r"[\w -]{1,40}")


def misspelt_keys(value: object, shape: Mapping[str, Any], where: str) -> Iterator[str]:
    """A message for each key that `shape` does not have, at any depth. No message holds a value."""
    if isinstance(value, (list, tuple)):
        for index, item in enumerate(value):
            yield from misspelt_keys(item, shape, f"{where}[{index}]")
    elif isinstance(value, Mapping) and "values" in shape:
        for name, item in value.items():
            yield from misspelt_keys(item, shape["values"], f"{where}['{name}']")
    elif isinstance(value, Mapping) and (known := keys_of(shape)):
        for previous, (key, item) in zip(["", *value], value.items()):
            if key in known:
                yield from misspelt_keys(item, known[key], f"{where}.{key}")
            else:
                is_suspect = item is None or bool(SECRET.search(str(previous)))
                yield _unknown_key(str(key), is_suspect, list(shape["options"]), where)


def _unknown_key(key: str, is_suspect: bool, known: Sequence[str], where: str) -> str:
    """YAML makes a key of all of `{password:secret}`, and of the end of `{password: sec,ret}`."""
    if WORD.fullmatch(key) and (not is_suspect or difflib.get_close_matches(key, known, cutoff=0.85)):
        return f"{where} has no key '{key}'.{near_names(key, known)}"
    start = re.split(r"[:=]", key)[0].strip()
    if start != key and start in known:
        return f"{where}: '{start}' needs a colon and a space before its value."
    hint = near_names(start, known) if difflib.get_close_matches(start, known) else ""
    return (
        f"{where} has an unknown key, which is not shown because it may be part of a secret.{hint} "
        "Within braces, put quotes around a value that contains a comma."
    )


def judged_near_misses(
    variables: Mapping[str, Any], ours: Sequence[str], in_effect: Collection[str]
) -> tuple[list[str], list[str]]:
    """Errors and warnings. `in_effect` are those of our variables that the run reads."""
    errors, warnings = [], []
    for name, meant in _typos(variables, ours).items():
        if meant in in_effect and TARGET.fullmatch(meant):
            errors.append(
                f"{_typo_message(name, meant)} The run stops, because '{meant}' selects what a run works on. "
                f"Correct the spelling, or rename '{name}' if it is your own variable."
            )
        else:
            warnings.append(_typo_message(name, meant))
    return errors, warnings


def blank_targets(variables: Mapping[str, Any], in_effect: Iterable[str]) -> list[str]:
    """As from `-e esxi_gpu_hosts=$UNSET`. Before ansible-core 2.19, a role would take it for no value at all."""
    return [
        f"{name} is empty. Give a value or leave the variable out."
        for name in in_effect
        if TARGET.fullmatch(name) and not name.startswith("gpuops_vcenter_") and variables.get(name) == ""
    ]


def _typos(variables: Mapping[str, Any], ours: Sequence[str]) -> dict[str, str]:
    """What each near miss probably means. A variable that a template in one of ours refers to is the user's own."""
    in_use = {word for name in ours if name in variables for word in _words_in_templates(variables[name])}
    candidates = sorted(name for name in set(variables) - {*ours, *in_use} if not name.startswith(NOT_OURS))
    return {name: meant for name in candidates if (meant := _meant(name, ours))}


def _typo_message(name: str, meant: str) -> str:
    return f"The variable '{name}' has no effect in gpuops.vsphere. Did you mean '{meant}'?"


def _words_in_templates(value: object) -> Iterator[str]:
    if isinstance(value, str):
        for expression in re.findall(r"{[{%].*?[%}]}", value, re.DOTALL):
            yield from re.findall(r"\w+", expression)
    elif isinstance(value, (Mapping, list)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _words_in_templates(item)


def _meant(name: str, ours: Sequence[str]) -> str | None:
    if name.endswith("_result") or name.rstrip("0123456789") in ours:
        return None
    plain = re.sub(r"[-. ]", "_", name.strip().lower())
    close = [known for known in ours if _is_typo(plain.split("_"), known.split("_"))]
    if not close and (shared := SHARED.fullmatch(plain)):
        # No one else names a variable so, which allows a looser match: gpuops_vcenter_user, gpuops_cluster.
        close = [known for known in ours if (own := SHARED.fullmatch(known)) and shared[1] in own[1]]
    if not close and HOST_LIST.fullmatch(plain):
        return "esxi_gpu_hosts"
    return max(close, key=lambda known: _likeness(plain, known), default=None)


def _is_typo(typed: Sequence[str], known: Sequence[str]) -> bool:
    """Whole names are alike as soon as they share a role's prefix, so this goes word by word."""
    if "".join(typed) == "".join(known) or (sorted(typed) == sorted(known) and typed[0] == known[0]):
        return True
    if known[-1].startswith(known[-2]) and typed == [*known[:-2], known[-1]]:
        # gpu_vm_classes for gpu_vm_class_classes.
        return True
    if len(typed) != len(known):
        return False
    pairs = [pair for pair in zip(typed, known) if pair[0] != pair[1]]
    return len(pairs) == 1 and (_likeness(*pairs[0]) >= 0.75 or sorted(pairs[0][0]) == sorted(pairs[0][1]))


def _likeness(first: str, second: str) -> float:
    return difflib.SequenceMatcher(None, first, second).ratio()
