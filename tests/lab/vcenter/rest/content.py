"""Storage policies and content libraries, read-only."""

from __future__ import annotations

from functools import partial

from .protocol import ApiError, Call, Json, Route, checked, invalid

_COLLECTIONS = {"library": None, "local-library": "LOCAL", "subscribed-library": "SUBSCRIBED"}


def _policies(call: Call) -> list[Json]:
    if call.state.switches.policies_need_privilege:
        call.require("StorageProfile.View")
    wanted = call.query["policies"].split(",") if "policies" in call.query else None
    return [
        {"policy": policy.id, "name": policy.name, "description": policy.description}
        for policy in call.state.storage_policies
        if wanted is None or policy.id in wanted
    ]


def _ids(kind: str | None, call: Call) -> list[str]:
    return [library.id for library in call.state.libraries if kind in (None, library.type)]


def _library(kind: str | None, call: Call, library_id: str) -> Json:
    for library in call.state.libraries:
        if library.id == library_id:
            if kind not in (None, library.type):
                raise ApiError("INVALID_ELEMENT_TYPE", f"Library {library_id} is not of type {kind}.")
            return {key: getattr(library, key) for key in ("id", "name", "type", "description")}
    raise ApiError("NOT_FOUND", f"Library {library_id} was not found.")


def _find(call: Call) -> list[str]:
    spec = checked(call.body, {"name?": str, "type?": ("LOCAL", "SUBSCRIBED")})
    if not spec:
        raise invalid("Give a name or a type.")
    return [
        library.id
        for library in call.state.libraries
        if spec.get("name", library.name).lower() == library.name.lower() and spec.get("type") in (None, library.type)
    ]


ROUTES = [
    Route("GET", "/api/vcenter/storage/policies", _policies),
    Route("POST", "/api/content/library", _find, action="find", reads=True),
    *(Route("GET", f"/api/content/{name}", partial(_ids, kind)) for name, kind in _COLLECTIONS.items()),
    *(Route("GET", f"/api/content/{name}/{{}}", partial(_library, kind)) for name, kind in _COLLECTIONS.items()),
]
