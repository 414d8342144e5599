"""Misspelt keys inside our variables, and variables that look like a slip for one of ours."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._domain.text import near_names
from .shapes import keys_of

OWN_PREFIX = "gpuops_"
NOT_OURS = ("_", "ansible_", "survey_", "vault_")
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
        for key, item in value.items():
            if key in known:
                yield from misspelt_keys(item, known[key], f"{where}.{key}")
            else:
                yield _unknown_key(str(key), item, list(shape["options"]), where)


def _unknown_key(key: str, value: object, known: Sequence[str], where: str) -> str:
    """YAML makes a key with no value of `{password:secret}`, and of the end of `{password: sec,ret}`."""
    if value is not None and WORD.fullmatch(key):
        return f"{where} has no key '{key}'.{near_names(key, known)}"
    start = re.split(r"[:=]", key)[0].strip()
    if start != key and start in known:
        return f"{where}: '{start}' needs a colon and a space before its value."
    hint = near_names(start, known) if difflib.get_close_matches(start, known) else ""
    return (
        f"{where} has an unknown key, which is not shown since it may be a piece of a value.{hint} "
        "Within braces, a value with a comma needs quotes."
    )


def near_misses(names: Iterable[str], ours: Sequence[str], templates: str) -> list[str]:
    """A warning for each slip. A variable that `templates`, the text of ours, refers to is the user's own."""
    in_use = {word for expression in re.findall(r"{[{%].*?[%}]}", templates) for word in re.findall(r"\w+", expression)}
    candidates = sorted(name for name in set(names) - {*ours, *in_use} if not name.startswith(NOT_OURS))
    return [
        f"The variable '{name}' has no effect in gpuops.vsphere. Did you mean '{meant}'?"
        for name in candidates
        if (meant := _meant(name, ours))
    ]


def _meant(name: str, ours: Sequence[str]) -> str | None:
    if name.endswith("_result") or name.rstrip("0123456789") in ours:
        return None
    plain = re.sub(r"[-. ]", "_", name.strip().lower())
    close = [known for known in ours if _is_slip(plain.split("_"), known.split("_"))]
    if not close and plain.startswith(OWN_PREFIX):
        # No one else names a variable so, which allows a looser match: gpuops_vcenter_user, gpuops_vcenter_cluster.
        close = difflib.get_close_matches(plain, [known for known in ours if known.startswith(OWN_PREFIX)], cutoff=0.8)
        close = [known for known in close if plain.split("_")[-1] in known] or close
    return max(close, key=lambda known: _likeness(plain, known), default=None)


def _is_slip(typed: Sequence[str], known: Sequence[str]) -> bool:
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
