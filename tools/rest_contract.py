"""Writes the routes and types of a vmware-vcenter package as JSON: python -m tools.rest_contract FOLDER FILE.

Its releases cannot share a process, and take seconds to import. tests/lab/vcenter/rest/contract.py reads the outcome.
A type is a word, such as "string", or a list that starts with "optional", "list", "map", "enum" or "struct".
"""

from __future__ import annotations

import importlib
import inspect
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

SERVICES = ("cis", "content", "esx", "vcenter")
WORDS = {
    "AnyErrorType": "error",
    "BlobType": "string",
    "BooleanType": "boolean",
    "DateTimeType": "time",
    "DoubleType": "number",
    "DynamicStructType": "object",
    "IdType": "string",
    "IntegerType": "integer",
    "OpaqueType": "any",
    "SecretType": "string",
    "StringType": "string",
    "URIType": "string",
    "VoidType": "void",
}
CONTAINERS = {"OptionalType": "optional", "ListType": "list", "SetType": "list"}


class Contract:
    def __init__(self) -> None:
        self.routes: list[dict[str, Any]] = []
        self.structs: dict[str, dict[str, Any]] = {}
        self.errors: dict[str, Any] = {}

    def add_module(self, module: Any) -> None:
        for name, stub_class in vars(module).items():
            if name.startswith("_") and name.endswith("Stub"):
                stub = stub_class(mock.Mock())
                for key, operation in stub._operations.items():
                    if metadata := (stub._rest_metadata or {}).get(key.removesuffix("$task")):
                        route = self._route(metadata, operation)
                        if key.endswith("$task"):
                            route["fixed"]["vmw-task"] = "true"
                            route["result"] = self._type(_task_result(module, name[1:-4], key))
                        self.routes.append(route)

    def add_errors(self, module: Any) -> None:
        """By `error_type`, which is the type's own name in capitals."""
        for error in vars(module).values():
            if module.Error in getattr(error, "__mro__", ()):
                binding = error.get_binding_type()
                self.errors[binding.name.rpartition(".")[2].upper()] = self._type(binding)

    def _route(self, metadata: Any, operation: dict[str, Any]) -> dict[str, Any]:
        inputs = self._fields(operation["input_type"])
        path, _mark, fixed = metadata._url_template.partition("?")
        query: dict[str, Any] = {}
        for parameter, name in metadata._query_parameters.items():
            query.update(self._query(inputs, parameter, name))
        dispatch = {**metadata._dispatch_parameters, **dict(it.partition("=")[::2] for it in fixed.split("&") if it)}
        # A parameter that picks the operation by being there, such as ?library_id=, has no value of its own.
        present = {name: inputs.get(name, "string") for name, value in dispatch.items() if value in ("", "null")}
        elsewhere = {
            *present,
            *metadata._path_variables,
            *(parameter.partition(".")[0] for parameter in metadata._query_parameters),
            *(name for pair in metadata._header_parameters.items() for name in pair),
        }
        if metadata.request_body_parameter:
            body = inputs[metadata.request_body_parameter]
        elif metadata.http_method == "GET":
            # Older services do not declare that their filter goes into the query.
            for parameter in sorted(inputs.keys() - elsewhere):
                query.update(self._query(inputs, parameter, parameter))
            body = "void"
        else:
            # The parameters that are left go together as one object.
            name = f"{metadata.http_method} {metadata._url_template} {metadata._dispatch_parameters}"
            self.structs[name] = {"fields": {key: inputs[key] for key in inputs if key not in elsewhere}, "unions": []}
            body = ["struct", name]
        return {
            "method": metadata.http_method,
            "path": f"/api{path}",
            "fixed": {name: None if name in present else value for name, value in dispatch.items()},
            "query": {**query, **present},
            "body": body,
            "reply": self._type(operation["output_type"]),
        }

    def _query(self, inputs: dict[str, Any], parameter: str, name: str) -> dict[str, Any]:
        """A structure's fields are parameters of their own."""
        own, _dot, member = parameter.partition(".")
        is_optional = inputs[own][0] == "optional"
        kind = inputs[own][1] if is_optional else inputs[own]
        if kind[0] != "struct":
            return {name: inputs[own]}
        fields = self.structs[kind[1]]["fields"]
        found = {name: fields[member]} if member else fields
        return {key: ["optional", value] if is_optional else value for key, value in found.items()}

    def _fields(self, struct: Any) -> dict[str, Any]:
        return {name: self._type(struct.get_field(name)) for name in struct.get_field_names()}

    def _type(self, binding: Any) -> Any:
        kind = type(binding).__name__
        if kind in WORDS:
            return WORDS[kind]
        if kind == "ReferenceType":
            return self._type(binding.resolved_type)
        if kind in CONTAINERS:
            return [CONTAINERS[kind], self._type(binding.element_type)]
        if kind == "MapType":
            return ["map", self._type(binding.key_type), self._type(binding.value_type)]
        if kind == "EnumType":
            return ["enum", [str(value) for value in binding.binding_class.get_values()]]
        if binding.name not in self.structs:
            validators = getattr(binding.binding_class, "_validator_list", None) or ()
            unions = [[it._discriminant_name, it._case_map] for it in validators if hasattr(it, "_case_map")]
            # Entered first, since a structure may hold itself.
            struct = self.structs[binding.name] = {"fields": {}, "unions": unions}
            struct["fields"] = self._fields(binding)
        return ["struct", binding.name]


def _task_result(module: Any, service: str, operation: str) -> Any:
    """The package tells it only to the Task object that the operation's method makes."""
    method = getattr(getattr(module, service), operation.replace("$", "_"))
    with mock.patch.object(module, "Task") as task, mock.patch.object(module, "Tasks"):
        method(*[mock.Mock()] * len(inspect.signature(method).parameters))
    return task.call_args.args[2]


def _client_modules(folder: Path) -> Iterator[Any]:
    for path in sorted((folder / "com/vmware").rglob("*_client.py")):
        parts = path.relative_to(folder).with_suffix("").parts
        if parts[2].removesuffix("_client") in SERVICES:
            yield importlib.import_module(".".join(parts))


def main(folder: str, file: str) -> None:
    sys.path.insert(0, folder)
    contract = Contract()
    for module in _client_modules(Path(folder)):
        contract.add_module(module)
    contract.add_errors(importlib.import_module("com.vmware.vapi.std.errors_client"))
    Path(file).write_text(json.dumps(vars(contract), separators=(",", ":")), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
