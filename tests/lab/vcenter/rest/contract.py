"""Checks each REST request and reply against the routes and types of VMware's vmware-vcenter package.

tools/rest_contract.py writes them, one file for each release, into the folder that GPUOPS_REST_CONTRACTS names.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from ..server import Incoming
from ..state import State
from ..traffic import Exchange, Reply, Rule
from .protocol import Json

FOLDER_VARIABLE = "GPUOPS_REST_CONTRACTS"
TASKS = "/api/cis/tasks/"
PLAIN_TYPES = {"string": str, "time": str, "boolean": bool, "integer": int, "number": (int, float), "object": dict}
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")


class Contract:
    """One release. Its methods yield a text for each mismatch."""

    def __init__(self, file: Path) -> None:
        self.name = file.stem
        self.release = tuple(map(int, self.name.split(".")[:3]))
        content = json.loads(file.read_bytes())
        self._structs, self._errors = content["structs"], content["errors"]
        self._routes: dict[tuple[str, int], list[Json]] = {}
        for route in content["routes"]:
            self._routes.setdefault((route["method"], route["path"].count("/")), []).append(route)

    def route(self, method: str, path: str, query: dict[str, list[str]]) -> Json | None:
        parts = path.split("/")
        fitting = [
            route
            for route in self._routes.get((method, len(parts) - 1), ())
            if all(own == part or (own[:1] == "{" and part) for own, part in zip(route["path"].split("/"), parts))
            and all(key in query and value in (None, *query[key]) for key, value in route["fixed"].items())
            and all(key in route["fixed"] for key in ("action", "vmw-task") if key in query)
        ]
        # /instances/v2 is not the instance named v2.
        return min(fitting, key=lambda route: (route["path"].count("{"), -len(route["fixed"])), default=None)

    def request(self, route: Json, query: dict[str, list[str]], body: Any) -> Iterator[str]:
        yield from (f"?{key} is unknown" for key in query if key not in route["query"] and key not in route["fixed"])
        for key, kind in route["query"].items():
            yield from self._parameter(query.get(key, []), kind, f"?{key}")
        # Where every parameter is optional, no body is as good as an empty one.
        yield from self.value({} if body is None and route["body"][0] == "struct" else body, route["body"], "body")

    def value(self, value: Any, kind: Any, where: str) -> Iterator[str]:
        word = kind if isinstance(kind, str) else kind[0]
        if value is None:
            if word not in ("optional", "void", "any"):
                yield f"{where} is required"
        elif word == "optional":
            yield from self.value(value, kind[1], where)
        elif not _is_a(value, word):
            yield f"{where} is no {word}: {value!r:.60}"
        elif word == "enum" and value not in kind[1]:
            yield f"{where} cannot be {value!r}"
        elif word == "list":
            for item in value:
                yield from self.value(item, kind[1], f"{where}[]")
        elif word == "map":
            for key, item in value.items():
                yield from () if kind[1] == "integer" else self.value(key, kind[1], f"a key of {where}")
                yield from self.value(item, kind[2], f"{where}[]")
        elif word == "struct":
            yield from self._struct(value, self._structs[kind[1]], where)
        elif word == "error":
            known = self._errors.get(value.get("error_type"))
            yield from self.value(value, known, where) if known else [f"{where}.error_type is unknown"]

    def _struct(self, value: Json, struct: Json, where: str) -> Iterator[str]:
        yield from (f"{where}.{key} is unknown" for key in value if key not in struct["fields"])
        for key, kind in struct["fields"].items():
            yield from self.value(value.get(key), kind, f"{where}.{key}")
        for tag, cases in struct["unions"]:
            own = dict(cases.get(str(value.get(tag)), ()))
            for key in {key for case in cases.values() for key, _required in case}:
                if own.get(key) and value.get(key) is None:
                    yield f"{where}.{key} is required where {tag} is {value.get(tag)}"
                elif key not in own and value.get(key) is not None:
                    yield f"{where}.{key} is not allowed where {tag} is {value.get(tag)}"

    def _parameter(self, texts: list[str], kind: Any, where: str) -> Iterator[str]:
        if not texts:
            yield from self.value(None, kind, where)
        elif kind[0] in ("optional", "list"):
            for part in [texts] if kind[0] == "optional" else ([text] for text in texts):
                yield from self._parameter(part, kind[1], where)
        elif len(texts) > 1:
            yield f"{where} takes one value"
        else:
            yield from self.value(_parsed(texts[0]) if kind in ("boolean", "integer") else texts[0], kind, where)


def _is_a(value: Any, word: str) -> bool:
    if word in ("any", "void"):
        return word == "any"
    expected = {**PLAIN_TYPES, "enum": str, "list": list}.get(word, dict)
    fits = isinstance(value, expected) and isinstance(value, bool) == (word == "boolean")
    return fits and (word != "time" or bool(TIME.fullmatch(value)))


def _parsed(text: str | bytes) -> Any:
    try:
        return json.loads(text) if text else None
    except ValueError:
        return text


def _as_declared(body: bytes, is_respelt: bool) -> bytes:
    """Undoes the two switches that stand for a vCenter whose spelling differs from its SDK's."""
    for declared in (b'"memory_MB":', b'"dynamic_direct_path_IO_devices":') if is_respelt else ():
        body = body.replace(declared.lower(), declared)
    return body


@cache
def _contracts(folder: str) -> list[Contract]:
    found = sorted(map(Contract, Path(folder).glob("*.json")), key=lambda contract: contract.release)
    if not found:
        raise FileNotFoundError(f"{FOLDER_VARIABLE} names {folder}, which holds no release. `make unit` fills it.")
    return found


class Referee:
    """Checks a vCenter against the types of its own release, if they are published, and of each later release."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._folder = os.environ.get(FOLDER_VARIABLE)
        self._task_results: dict[tuple[str, str], Any] = {}
        self.mismatches: dict[str, None] = {}
        self.replies_checked = 0
        # For a test of the lab itself: a bad request counts only if the lab accepts it.
        self.expects_bad_requests = False

    def watch(self, incoming: Incoming, exchange: Exchange) -> Exchange:
        if not self._folder or not incoming.path.startswith("/api/"):
            return exchange
        url = urlsplit(incoming.path)
        query = parse_qs(url.query, keep_blank_values=True)
        contracts = [contract for contract in _contracts(self._folder) if contract.release >= self._state.release]
        routes = {contract: contract.route(incoming.method, url.path, query) for contract in contracts}
        known = {contract: route for contract, route in routes.items() if route}
        title = f"{incoming.method} {next((route['path'] for route in known.values()), incoming.path)}"
        body = _parsed(_as_declared(incoming.body, self._state.switches.rest_accepts_lower_case))
        wrong = [(it, text) for it, route in known.items() for text in it.request(route, query, body)]
        if not known:
            wrong = [(it, "the route is unknown") for it in contracts]
        if not self.expects_bad_requests:
            self._note(title, wrong)

        def answer(rule: Rule | None) -> Reply:
            reply = exchange.answer(rule)
            if reply.status < 300:
                # A client may ask for a route of a later release, to learn that there is none.
                self._note(title, [*wrong, *((it, "the route is unknown") for it in contracts if it not in known)])
            if reply.content_type == "application/json":
                self._note(
                    title, [(it, text) for it in contracts for text in self._reply(it, routes[it], url.path, reply)]
                )
                self.replies_checked += 1
            return reply

        return replace(exchange, answer=answer)

    def _reply(self, contract: Contract, route: Json | None, path: str, reply: Reply) -> Iterator[str]:
        content = _parsed(_as_declared(reply.body, self._state.switches.rest_emits_lower_case))
        if reply.status >= 400:
            yield from contract.value(content, "error", "error")
        elif route:
            yield from contract.value(content, route["reply"], "reply")
            if "result" in route:
                self._task_results[contract.name, content] = route["result"]
            elif path.startswith(TASKS) and content.get("status") == "SUCCEEDED":
                kind = self._task_results.get((contract.name, unquote(path.removeprefix(TASKS))), "any")
                yield from contract.value(content.get("result"), kind, f"the result of {content.get('operation')}")

    def _note(self, title: str, found: list[tuple[Contract, str]]) -> None:
        self.mismatches.update(dict.fromkeys(f"{title}: {text} (vmware-vcenter {it.name})" for it, text in found))
