"""What all roles do with their input."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...module_utils._core.errors import InvalidInput
from ...module_utils._core.text import one_name

Options = dict[str, Any]


def given(options: Mapping[str, Any]) -> Options:
    """Without what was left out, so that module_defaults and the module's own defaults apply."""
    return {name: value for name, value in options.items() if value is not None}


def scope_of(inputs: Mapping[str, Any]) -> Options:
    return given({"datacenter": inputs.get("datacenter"), "cluster": inputs.get("cluster")})


def mapping(value: object, variable: str) -> Options:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InvalidInput(f"{variable} must be a mapping.")
    return dict(value)


def mappings(value: object, variable: str) -> list[Options]:
    """The message never repeats the value, which may hold a secret."""
    if value is None:
        return []
    if isinstance(value, str) or not isinstance(value, Sequence):
        raise InvalidInput(f"{variable} must be a list of mappings.")
    return [mapping(item, f"{variable}[{index}]") for index, item in enumerate(value)]


def named_items(value: object, variable: str, within: str | None = None) -> list[Options]:
    """Two items for one object would undo each other on every run. `within` is a key that also tells objects apart."""
    items, seen = mappings(value, variable), set()
    for index, item in enumerate(items):
        item["name"] = one_name(item.get("name"), f"{variable}[{index}].name")
        key = (item["name"], str(item.get(within)) if within else None)
        if key in seen:
            raise InvalidInput(f"{variable} declares '{item['name']}' twice.")
        seen.add(key)
    return items


def fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def is_first_with(host: str, play_hosts: Iterable[str], hostvars: Mapping[str, Any], fact: str) -> bool:
    """Whether `host` is the first of the play's hosts to have its value of `fact`."""
    own = hostvars[host].get(fact)
    return host == next((other for other in play_hosts if hostvars[other].get(fact) == own), host)


def acts_for_its_peers(host: str, play_hosts: Iterable[str], hostvars: Mapping[str, Any], fact: str) -> bool:
    """Whether `host` is the first of the play's hosts with its declaration. `fact` is the result of site_check."""
    checked = {name: hostvars[name].get(fact) or {} for name in play_hosts}
    return is_first_with(host, checked, checked, "fingerprint")


def module_results(registered: Iterable[Any]) -> list[Mapping[str, Any]]:
    """The results of the calls that ran, out of what tasks with and without loops registered."""
    results = [item for task in registered if task for item in task.get("results", [task])]
    return [result for result in results if not result.get("skipped")]


def outcome(registered: Iterable[Any], so_far: Mapping[str, Any] | None = None, **rows: str) -> Options:
    """A role's result: all changes and unmet items, and under each name of `rows` that result key's values."""
    results = module_results(registered)
    collected: Options = {name: list((so_far or {}).get(name, ())) for name in ("changes", "unmet", *rows)}
    for result in results:
        for name, key in {"changes": "changes", "unmet": "unmet", **rows}.items():
            value = result.get(key)
            collected[name] += value if isinstance(value, list) else [value] if value else []
    return collected


def is_settled(registered: Iterable[Any], key: str | None = None) -> bool:
    """Whether a rehearsal found nothing to write or wait for. `key` is the object in a result, null while it goes."""
    return not any(
        result.get("changes") or result.get("unmet") or (key in result and not _is_running(result[str(key)]))
        for result in module_results(registered)
    )


def _is_running(row: Mapping[str, Any] | None) -> bool:
    return row is not None and row.get("state", "running") == "running"


def positions(items: Sequence[Any]) -> list[int]:
    """To loop over in place of items that may hold a secret, since Ansible prints loop items."""
    return list(range(len(items)))
