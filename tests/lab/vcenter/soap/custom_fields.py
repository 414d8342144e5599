"""Custom attributes."""

from __future__ import annotations

from typing import Any

from pyVmomi import VmomiSupport, vim

from ..model import CustomField
from ..state import type_name
from .objects import Call, invalid_argument
from .properties import field_definitions


def define(call: Call, name: str, kind: Any, _definition_policy: Any, _value_policy: Any) -> Any:
    entity_type = VmomiSupport.GetWsdlName(kind) if kind and kind is not vim.ManagedEntity else None
    _require_free(call, name, entity_type)
    call.state.custom_fields.append(CustomField(call.state.serial(), name, entity_type))
    return field_definitions(call.state)[-1]


def rename(call: Call, key: int, name: str) -> None:
    field = _field(call, key)
    _require_free(call, name, field.entity_type)
    field.name = name


def remove(call: Call, key: int) -> None:
    call.state.custom_fields.remove(_field(call, key))
    for entity in call.state.entities.values():
        entity.custom_values.pop(key, None)


def _field(call: Call, key: int) -> CustomField:
    for field in call.state.custom_fields:
        if field.key == key:
            return field
    raise invalid_argument("key")


def _require_free(call: Call, name: str, entity_type: str | None) -> None:
    if not name:
        raise invalid_argument("name")
    for other in call.state.custom_fields:
        if other.name == name and (entity_type is None or other.entity_type in (None, entity_type)):
            raise vim.fault.DuplicateName(
                name=name, object=call.this.reference, msg=f"The name '{name}' already exists."
            )


def set_value(call: Call, target: Any, key: int, value: str) -> None:
    entity, switches = call.resolve(target).value, call.state.switches
    if not any(it.key == key and it.entity_type in (None, type_name(entity)) for it in call.state.custom_fields):
        raise invalid_argument("key")
    if switches.field_length_limit is not None and len(value) > switches.field_length_limit:
        raise invalid_argument("value")
    if not value and switches.empty_value_clears_field:
        entity.custom_values.pop(key, None)
    else:
        entity.custom_values[key] = value
