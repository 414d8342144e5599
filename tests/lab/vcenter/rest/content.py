"""Reading datastores, storage policies and content libraries."""

from __future__ import annotations

import uuid
from functools import partial

from ..model import Datastore, Library
from ..state import State, datacenter_of
from .jobs import timestamp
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
    visible = call.state.libraries if call.session.user.has_global_permission else []
    return [library.id for library in visible if kind in (None, library.type)]


def find_library(state: State, library_id: str, kind: str | None = None) -> Library:
    for library in state.libraries:
        if library.id == library_id:
            if kind not in (None, library.type):
                raise ApiError("INVALID_ELEMENT_TYPE", f"Library {library_id} is not of type {kind}.")
            return library
    raise ApiError("NOT_FOUND", f"Library {library_id} was not found.")


def advance(state: State, library: Library) -> None:
    if library.sync_polls_left:
        library.sync_polls_left -= 1
    elif library.sync_polls_left == 0 and library.subscription:
        feed = state.feeds.get(library.subscription["subscription_url"])
        library.sync_polls_left = None
        if feed:
            library.items, library.last_sync_time, library.syncs = (
                list(feed.items),
                state.clock.now(),
                library.syncs + 1,
            )


def _library(kind: str | None, call: Call, library_id: str) -> Json:
    library = find_library(call.state, library_id, kind)
    if not call.session.user.has_global_permission:
        raise ApiError("UNAUTHORIZED", "Permission to perform this operation was denied.")
    advance(call.state, library)
    return {
        **{key: getattr(library, key) for key in ("id", "name", "type", "description")},
        "version": str(library.version),
        "last_sync_time": timestamp(library.last_sync_time),
        "storage_backings": [{"type": "DATASTORE", "datastore_id": library.datastore.moid}]
        if library.datastore
        else [],
        "subscription_info": library.subscription and {**library.subscription, "password": None},
    }


def _items(library: Library) -> dict[str, str]:
    return {str(uuid.uuid5(uuid.UUID(library.id), name)): name for name in library.items}


def _item_ids(call: Call) -> list[str]:
    library = find_library(call.state, checked(call.query.get("library_id"), str, "library_id"))
    advance(call.state, library)
    return list(_items(library))


def _item(call: Call, item_id: str) -> Json:
    for library in call.state.libraries:
        if item_id in _items(library):
            cached = not (library.subscription or {}).get("on_demand")
            return {
                "id": item_id,
                "library_id": library.id,
                "name": _items(library)[item_id],
                "type": "ovf",
                "cached": cached,
            }
    raise ApiError("NOT_FOUND", f"Library item {item_id} was not found.")


def _datastores(call: Call) -> list[Json]:
    def wanted(key: str, value: str) -> bool:
        return key not in call.query or value in call.query[key].split(",")

    return [
        {"datastore": it.moid, "name": it.name, "type": it.type.upper(), "capacity": 8 << 40, "free_space": 4 << 40}
        for it in call.state.all(Datastore)
        if wanted("names", it.name) and wanted("datastores", it.moid) and wanted("datacenters", datacenter_of(it).moid)
    ]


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
    Route("GET", "/api/vcenter/datastore", _datastores),
    Route("GET", "/api/content/library/item", _item_ids),
    Route("GET", "/api/content/library/item/{}", _item),
    Route("POST", "/api/content/library", _find, action="find", reads=True),
    *(Route("GET", f"/api/content/{name}", partial(_ids, kind)) for name, kind in _COLLECTIONS.items()),
    *(Route("GET", f"/api/content/{name}/{{}}", partial(_library, kind)) for name, kind in _COLLECTIONS.items()),
]
