"""/api: logins, privileges, routing and the shape of replies."""

from __future__ import annotations

import base64
import copy
import json
import re
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from .. import sessions
from ..server import Incoming
from ..state import State
from ..traffic import Exchange, Reply, Request, Rule
from . import content, depots, drafts, images, jobs, namespaces, subscriptions, supervisors, vm_classes
from .protocol import STATUSES, ApiError, Call, Json, Route

_SESSION = "/api/session"


def _session(call: Call) -> Json:
    times = {"created_time": call.session.login_time, "last_accessed_time": call.state.clock.now()}
    return {"user": call.session.user.name, **{key: jobs.timestamp(time) for key, time in times.items()}}


def _log_out(call: Call) -> None:
    del call.state.sessions[call.session.key]


ROUTES = [
    Route("GET", _SESSION, _session),
    Route("DELETE", _SESSION, _log_out, reads=True),
    *vm_classes.ROUTES,
    *namespaces.ROUTES,
    *supervisors.ROUTES,
    *content.ROUTES,
    *subscriptions.ROUTES,
    *depots.ROUTES,
    *images.ROUTES,
    *drafts.ROUTES,
    *jobs.ROUTES,
]


def settle(state: State) -> None:
    for things, advance in ((state.vm_classes, vm_classes.advance), (state.namespaces, namespaces.advance)):
        for thing in list(things.values()):
            thing.polls_left = 0
            advance(state, thing)
    for library in state.libraries:
        while library.sync_polls_left is not None:
            content.advance(state, library)
    for supervisor in filter(None, (cluster.supervisor for cluster in state.clusters)):
        while supervisor.polls_left:
            supervisors.advance(supervisor)


def decode(state: State, incoming: Incoming) -> Exchange:
    url = urlsplit(incoming.path)
    query = {key: ",".join(values) for key, values in parse_qs(url.query).items()}
    route, parts = _match(state, incoming.method, url.path, query.get("action"))
    logging_in = (incoming.method, url.path) == ("POST", _SESSION)
    try:
        body, readable = json.loads(incoming.body or "null"), True
    except ValueError:
        body, readable = None, False
    named = body.get("id") or body.get("namespace") if isinstance(body, dict) else None
    # Without a lab Supervisor, its login arrives here and is not found.
    is_login = logging_in or url.path == "/wcp/login"
    write = incoming.method != "GET" and not is_login and not (route and route.reads)
    request = Request(
        "rest", f"{incoming.method} {url.path}", parts[0] if parts else named, _logged(body), query, write
    )

    def run() -> Any:
        if logging_in:
            return _log_in(state, incoming.headers.get("Authorization", ""))
        if route is None:
            raise ApiError("NOT_FOUND", "Not found.")
        session = sessions.find(state, "rest", incoming.headers.get("vmware-api-session-id"))
        if session is None:
            raise ApiError("UNAUTHENTICATED", "Authentication required.")
        if incoming.body and not (readable and incoming.headers.get_content_type() == "application/json"):
            raise ApiError("INVALID_REQUEST", "The body must be application/json.")
        if route.task and query.get("vmw-task") != "true":
            raise ApiError("OPERATION_NOT_FOUND", "This operation can only be called as a task.")
        # The state may keep parts of the body, and the log must go on showing what was sent.
        call = Call(state, session, copy.deepcopy(body), query, incoming.headers.get("Client-Token"))
        for privilege in (route.privileges or "").split():
            call.require(privilege)
        return route.handler(call, *parts)

    def answer(rule: Rule | None) -> Reply:
        if rule:
            return _injected(rule)
        with state.lock:
            try:
                return _success(state, run(), route)
            except ApiError as error:
                return _failure(error)

    return Exchange(request, answer)


def _logged(body: Any) -> Any:
    if not isinstance(body, dict):
        return body
    return {key: _logged(member) for key, member in body.items() if key != "password"}


def _match(state: State, method: str, path: str, action: str | None) -> tuple[Route | None, list[str]]:
    for route in ROUTES:
        if (route.method, route.action) == (method, action) and state.release >= route.since:
            match = re.fullmatch(route.path.replace("{}", "([^/]+)"), path)
            if match:
                return route, [unquote(part) for part in match.groups()]
    return None, []


def _log_in(state: State, authorization: str) -> str:
    try:
        credentials = base64.b64decode(authorization.removeprefix("Basic ")).decode()
    except ValueError:
        credentials = ""
    username, _colon, password = credentials.partition(":")
    session = sessions.log_in(state, "rest", username, password)
    if session is None:
        raise ApiError("UNAUTHENTICATED", "Authentication required.")
    return session.key


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(member) for key, member in value.items() if member is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _success(state: State, value: Any, route: Route | None) -> Reply:
    """Only a login succeeds without a route."""
    status = 201 if route is None or route.creates else 202 if route.task else 204 if value is None else 200
    if state.switches.rest_always_200:
        status = 200
    if value is None:
        return Reply(status)
    return Reply(status, json.dumps(value if state.switches.rest_nulls else _without_nulls(value)).encode())


def _failure(error: ApiError, status: int | None = None) -> Reply:
    body = json.dumps(error.as_json()).encode()
    return Reply(status or STATUSES.get(error.error_type, 400), body, fault=error.error_type)


def _injected(rule: Rule) -> Reply:
    if rule.status is None and rule.error_type is None:
        raise TypeError(f"the rule for {rule.pattern} needs a status or an error_type on a REST route")
    usual = {400: "INVALID_ARGUMENT", **{status: name for name, status in reversed(STATUSES.items())}}
    error_type = rule.error_type or usual.get(rule.status or 0)
    if error_type is None:
        # Other statuses come from a proxy in front of the API, which does not speak JSON.
        return Reply(rule.status or 0, b"no healthy upstream", "text/plain")
    return _failure(ApiError(error_type, "The lab was told to fail this call."), rule.status)
