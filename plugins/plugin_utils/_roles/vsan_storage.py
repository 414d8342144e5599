"""The calls of the role vsan_storage."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._tkg.catalog import is_class_of_policy
from .common import Options, given, mapping, named_items, scope_of


def calls(inputs: Mapping[str, Any]) -> Options:
    """The options of each module call. `services` and `validation` are None if they are not declared."""
    scope = scope_of(inputs)
    policies = [{**scope, **given(item)} for item in named_items(inputs["policies"], "vsan_storage_policies")]
    services = given(mapping(inputs["services"], "vsan_storage_services"))
    validation = given(mapping(inputs["validation"], "vsan_storage_validation"))
    if "supervisor" in validation:
        login = mapping(validation["supervisor"], "vsan_storage_validation.supervisor")
        validation["supervisor"] = {**scope, **given(login)}
    return {
        "policies": policies,
        "services": {**scope, **services} if services else None,
        "validation": validation or None,
        "count": len(policies) + bool(services) + bool(validation),
    }


def obstacles(result: Mapping[str, Any]) -> list[str]:
    """The missing prerequisites that the real run would not create. Binding a policy creates its storage class."""
    bound = result.get("policies_bound", ())
    return [
        item["message"]
        for item in result.get("unmet", ())
        if not (item["kind"] == "storage_class" and any(is_class_of_policy(item["name"], name) for name in bound))
    ]
