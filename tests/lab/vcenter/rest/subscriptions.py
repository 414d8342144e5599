"""Subscribed content libraries. Their sources are the feeds of the fleet."""

from __future__ import annotations

import uuid
from urllib.parse import urlsplit

from ..model import Datastore, Library
from ..state import State
from .content import advance, find_library
from .protocol import ApiError, Call, Json, Route, checked, invalid, message

_BASE = "/api/content/subscribed-library"
_REQUIRED = ("subscription_url", "authentication_method", "automatic_sync_enabled", "on_demand")
_SUBSCRIPTION = {
    "authentication_method?": ("NONE", "BASIC"),
    **dict.fromkeys(("automatic_sync_enabled?", "on_demand?"), bool),
    **dict.fromkeys(("subscription_url?", "ssl_thumbprint?", "user_name?", "password?"), str),
}
_BACKINGS = [{"type": ("DATASTORE",), "datastore_id": str}]


def _status(state: State, subscription: Json) -> str:
    url = subscription.get("subscription_url", "")
    if not url.startswith(("http://", "https://")):
        return "INVALID_URL"
    if url not in state.feeds:
        known = any(url.startswith("{0.scheme}://{0.netloc}/".format(urlsplit(it))) for it in state.feeds)
        return "RESOURCE_NOT_FOUND" if known else "HOST_NOT_FOUND"
    feed = state.feeds[url]
    if feed.thumbprint and feed.thumbprint.lower() != (subscription.get("ssl_thumbprint") or "").lower():
        return "CERTIFICATE_ERROR"
    given = tuple(subscription.get(key) for key in ("authentication_method", "user_name", "password"))
    return (
        "INVALID_CREDENTIALS"
        if feed.password and given != ("BASIC", feed.username or "vcsp", feed.password)
        else "SUCCESS"
    )


def _require_reachable(state: State, subscription: Json) -> None:
    status = _status(state, subscription)
    if status == "INVALID_URL":
        raise invalid("The subscription URL is not valid.")
    if status != "SUCCESS":
        raise ApiError("RESOURCE_INACCESSIBLE", "The remote library is not reachable.")


def _probe(call: Call) -> Json:
    subscription = checked(call.body, {"subscription_info": _SUBSCRIPTION})["subscription_info"]
    status = _status(call.state, subscription)
    untrusted = status == "CERTIFICATE_ERROR"
    return {
        "status": status,
        "ssl_thumbprint": call.state.feeds[subscription["subscription_url"]].thumbprint if untrusted else None,
        "error_messages": [] if status == "SUCCESS" else [message("The remote library is not reachable.")],
    }


def _create(call: Call) -> str:
    state = call.state
    schema = {"name": str, "description?": str, "type?": ("SUBSCRIBED",), "storage_backings": _BACKINGS}
    spec = checked(call.body, {**schema, "subscription_info": _SUBSCRIPTION})
    if call.client_token is not None:
        try:
            uuid.UUID(call.client_token)
        except ValueError:
            raise invalid("The client token is not a UUID.") from None
        for library in state.libraries:
            if library.client_token == call.client_token:
                return library.id
    subscription = spec["subscription_info"]
    if not spec["name"] or any(key not in subscription for key in _REQUIRED):
        raise invalid(f"A subscribed library needs a name and {', '.join(_REQUIRED)}.")
    datastore = _datastore(call, spec["storage_backings"])
    _require_reachable(state, subscription)
    library = Library(
        str(uuid.uuid4()), spec["name"], "SUBSCRIBED", spec.get("description", ""), datastore, subscription
    )
    library.client_token = call.client_token
    state.libraries.append(library)
    _start_sync(state, library)
    return library.id


def _datastore(call: Call, backings: list[Json]) -> Datastore:
    if len(backings) > 1:
        raise ApiError("UNSUPPORTED", "A library has one storage backing.")
    datastore = call.state.entities.get(backings[0]["datastore_id"]) if backings else None
    if not isinstance(datastore, Datastore) or not datastore.accessible:
        raise invalid("The storage backing is not an accessible datastore.")
    call.require("Datastore.AllocateSpace")
    return datastore


def _start_sync(state: State, library: Library) -> None:
    if library.sync_polls_left is None:
        library.sync_polls_left = state.switches.library_sync_polls
        if not library.sync_polls_left:
            advance(state, library)


def _update(call: Call, library_id: str) -> None:
    library = find_library(call.state, library_id, "SUBSCRIBED")
    schema = {"name?": str, "description?": str, "version?": str, "subscription_info?": _SUBSCRIPTION}
    spec = checked(call.body, schema)
    if spec.get("version", str(library.version)) != str(library.version):
        raise ApiError("CONCURRENT_CHANGE", "The library was changed by someone else.")
    if "subscription_info" in spec:
        subscription = {**(library.subscription or {}), **spec["subscription_info"]}
        _require_reachable(call.state, subscription)
        library.subscription = subscription
    library.name, library.description = spec.get("name", library.name), spec.get("description", library.description)
    library.version += 1


def _sync(call: Call, library_id: str) -> None:
    library = find_library(call.state, library_id, "SUBSCRIBED")
    _require_reachable(call.state, library.subscription or {})
    _start_sync(call.state, library)


def _delete(call: Call, library_id: str) -> None:
    state = call.state
    library = find_library(state, library_id, "SUBSCRIBED")
    used = [it for namespace in state.namespaces.values() for it in namespace.library_ids]
    for supervisor in filter(None, (cluster.supervisor for cluster in state.clusters)):
        used += [supervisor.library or "", *(entry["content_library"] for entry in supervisor.content_libraries)]
    if library_id in used:
        raise ApiError("NOT_ALLOWED_IN_CURRENT_STATE", "The library is in use.")
    state.libraries.remove(library)


ROUTES = [
    Route("POST", _BASE, _create, "ContentLibrary.CreateSubscribedLibrary", creates=True),
    Route("POST", _BASE, _probe, "ContentLibrary.ProbeSubscription", action="probe", reads=True),
    Route("PATCH", _BASE + "/{}", _update, "ContentLibrary.UpdateSubscribedLibrary"),
    Route("POST", _BASE + "/{}", _sync, "ContentLibrary.SyncLibrary", action="sync"),
    Route("DELETE", _BASE + "/{}", _delete, "ContentLibrary.DeleteSubscribedLibrary"),
]
