"""Writes the JSON Schema of a site file: `python -m tools.schema`, with the collection on PYTHONPATH."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.text import FALSE_WORDS, TRUE_WORDS, as_list
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file import shapes

Json = dict[str, Any]

PATH = Path(__file__).resolve().parents[1] / "schemas" / "site.json"
# An editor sees neither what a template gives nor what !vault hides, so both may stand anywhere.
UNKNOWN = r"\{[{%]|^\$ANSIBLE_VAULT;"
WORDS = sorted({form for word in TRUE_WORDS | FALSE_WORDS for form in (word, word.title(), word.upper())})
TEXT: Json = {"type": ["string", "number", "null"]}
SCALARS: dict[str, Json] = {
    "bool": {"type": ["boolean", "integer", "string", "null"], "pattern": f"{UNKNOWN}|^({'|'.join(WORDS)})$"},
    "int": {"type": ["integer", "string", "null"], "pattern": f"{UNKNOWN}|^-?[0-9]+$"},
    "float": {"type": ["number", "string", "null"], "pattern": f"{UNKNOWN}|^-?[0-9.]+$"},
    "str": TEXT,
    "path": TEXT,
}
MARKUP = re.compile(r"\b(?:[BCEIMOPUV]|RV)\((?:ignore:)?([^)]*)\)")


def site_schema() -> Json:
    definitions: Json = dict(SCALARS)
    variables = shapes.all_variables()
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A site file of gpuops.vsphere",
        "description": "Generated from the roles' argument specs and the modules' options.",
        "type": "object",
        "properties": {name: _described(name, shape, definitions) for name, shape in variables.items()},
        "definitions": definitions,
    }


def _described(name: str, shape: Mapping[str, Any], definitions: Json) -> Json:
    description = MARKUP.sub(r"\1", " ".join(as_list(shape.get("description", ""))))
    default = {"default": shape["default"]} if "default" in shape else {}
    return {"description": description, **default, **_value(name, shape, definitions)}


def _value(name: str, shape: Mapping[str, Any], definitions: Json) -> Json:
    kind = shape.get("type", "str")
    if kind == "list":
        items = _value(name, {**shape, "type": shape.get("elements", "raw")}, definitions)
        # Ansible reads a plain string as a list of strings.
        only_unknown = {"pattern": UNKNOWN} if shape.get("elements") == "dict" else {}
        return {"type": ["array", "string", "null"], **only_unknown, "items": items}
    if "choices" in shape:
        return {"anyOf": [{"enum": [*shape["choices"], None]}, {"type": "string", "pattern": UNKNOWN}]}
    if kind in SCALARS:
        return {"allOf": [{"$ref": f"#/definitions/{kind}"}]}
    keys = _keys(name, shape, definitions)
    if kind == "dict":
        return {"type": ["object", "string", "null"], "pattern": UNKNOWN, **keys}
    return {**keys, "items": keys} if keys else {}


def _keys(name: str, shape: Mapping[str, Any], definitions: Json) -> Json:
    """Equal sets of keys, such as those of `supervisor`, are written once."""
    if "values" in shape:
        return {"additionalProperties": _value(name, shape["values"], definitions)}
    properties = {key: _described(key, option, definitions) for key, option in shapes.keys_of(shape).items()}
    if not properties:
        return {}
    keys = {"properties": properties, "additionalProperties": False}
    label = next((known for known, defined in definitions.items() if defined == keys), None)
    if label is None:
        label = f"{name}_{sum(known.rpartition('_')[0] == name for known in definitions) + 1}"
        definitions[label] = keys
    return {"allOf": [{"$ref": f"#/definitions/{label}"}]}


def text() -> str:
    return json.dumps(site_schema(), indent=1) + "\n"


def write() -> None:
    PATH.parent.mkdir(exist_ok=True)
    PATH.write_text(text(), encoding="utf-8")


if __name__ == "__main__":
    write()
