"""The inputs of the role gpu_report as module options."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils._capacity import dpp_change
from ...module_utils._core.errors import InvalidInput, Unsupported
from ...module_utils._core.text import boolean, folded, known_keys, optional_name
from .common import Options, given, module_results, named_items, scope_of

PROFILES = "gpu_report_profiles"
PROFILE_KEYS = ("name", "id", "state", "description", *dpp_change.KINDS, "datacenter", "cluster")


def calls(inputs: Mapping[str, Any]) -> Options:
    """The options of each call of dpp, and of gpu_capacity_report in earnest and in the rehearsal."""
    report = {
        "dest": optional_name(inputs["dest"], "gpu_report_dest"),
        "per_host": boolean(inputs["per_host"], "gpu_report_per_host"),
        "driver_packages": boolean(inputs["driver_packages"], "gpu_report_driver_packages"),
        **{key: inputs[key] for key in ("formats", "name", "vgpu_profiles")},
    }
    return {
        "profiles": [{**scope_of(inputs), **given(item)} for item in _profiles(inputs["profiles"])],
        "report": {**scope_of(inputs), **given(report)},
        "trial": {**scope_of(inputs), **given(report), "per_host": False},
    }


def _profiles(value: object) -> list[Options]:
    """Two names for one device, or two spellings of one name, would undo each other on every run."""
    items = named_items(value, PROFILES)
    seen: dict[tuple[str, str], int] = {}
    for index, item in enumerate(items):
        known_keys(item, PROFILE_KEYS, f"{PROFILES}[{index}]")
        try:
            request = dpp_change.parse_request({**dict.fromkeys(PROFILE_KEYS), "state": "present", **given(item)})
        except InvalidInput as error:
            raise InvalidInput(f"{PROFILES}[{index}]: {error.message}") from None
        claims = [("name", folded(request.name))]
        if request.option and request.present:
            claims.append((request.option, _device(request)))
        for claim in claims:
            if (first := seen.setdefault(claim, index)) != index:
                raise InvalidInput(
                    f"{PROFILES}: '{items[first]['name']}' and '{request.name}' have the same {claim[0]}, and vCenter "
                    "allows only one such profile. Keep one."
                )
    return items


def _device(request: dpp_change.Request) -> str:
    if request.option == "directpath_device":
        selector, label = request.value
        return f"{selector.value} {label}"
    if request.option == "dvx":
        return f"{request.value['device_class']} {sorted(request.value['parameters'].items())}"
    return folded(request.value)


def with_refusal(table: Iterable[str], declared: Iterable[Any]) -> list[str]:
    """Under the table, why the profiles were not declared, if the vCenter has no DirectPath Profiles."""
    refusals = [result["msg"] for result in module_results(declared) if result.get("error_code") == Unsupported.code]
    return [*table, *(f"{PROFILES} is left aside, and the figures are estimated. {text}" for text in refusals[:1])]
