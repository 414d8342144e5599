"""A short notation for the lab's own CRDs, and a loader for the vendors'.

A shape is str, int or bool, a list of one shape, or a dict of shapes in which "name!" marks a required key.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from .objects import Json, manifest


class Schema(dict):
    """OpenAPI written out, for what the notation cannot say."""


ANY = Schema({"x-kubernetes-preserve-unknown-fields": True})
OBJECT = Schema(ANY, type="object")
STRING_MAP = Schema(type="object", additionalProperties={"type": "string"})
INT_OR_STRING = Schema({"x-kubernetes-int-or-string": True})
TYPES = {str: "string", int: "integer", bool: "boolean"}


def openapi(shape: Any) -> Json:
    if isinstance(shape, Schema):
        return dict(shape)
    if isinstance(shape, list):
        return {"type": "array", "items": openapi(shape[0])}
    if isinstance(shape, dict):
        required = [key[:-1] for key in shape if key.endswith("!")]
        properties = {key.rstrip("!"): openapi(value) for key, value in shape.items()}
        return {"type": "object", "properties": properties, **({"required": required} if required else {})}
    return {"type": TYPES[shape]}


def one_of(*values: str) -> Schema:
    return Schema(type="string", enum=list(values))


def keyed_by_name(shape: Json) -> Schema:
    return Schema(openapi([shape]), **{"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]})


def crd(api_version: str, kind: str, plural: str, spec: Any, namespaced: bool = True) -> Json:
    group, version = api_version.split("/")
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": openapi({"spec": spec, "status": OBJECT})},
    }
    definition = {
        "group": group,
        "names": {"kind": kind, "plural": plural},
        "scope": "Namespaced" if namespaced else "Cluster",
        "versions": [served],
    }
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=definition)


def read_yaml(path: Path) -> Json:
    return yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def vendor_crd(path: Path, version: str) -> Json:
    """Only one version is kept: with no conversion webhook, a write in another would silently lose fields."""
    definition = read_yaml(path)
    versions = definition["spec"]["versions"]
    definition["spec"]["versions"] = [{**entry, "storage": True} for entry in versions if entry["name"] == version]
    return definition
