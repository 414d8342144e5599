"""vLCM's offline depots and what is in them."""

from __future__ import annotations

import uuid

from ..packages import Component, Depot
from ..state import State
from . import jobs
from .protocol import ApiError, Call, Json, Route, checked, invalid

_BASE = "/api/esx/settings"
_READ, _WRITE = "VcIntegrity.lifecycleSettings.Read", "VcIntegrity.lifecycleSettings.Write"


def find_component(state: State, name: str, version: str) -> Component | None:
    return next((it for it in state.components if (it.name, it.version) == (name, version)), None)


def _import(call: Call) -> str:
    state = call.state
    schema = {
        "source_type": ("PULL", "PUSH"),
        "location?": str,
        "file_id?": str,
        "description?": str,
        "ownerdata?": str,
    }
    spec = checked(call.body, schema)
    if spec["source_type"] != "PULL" or not spec.get("location", "").startswith(("http://", "https://", "file://")):
        raise invalid("The location of the depot is not a valid URL.")

    def work() -> Json:
        depot = _importable(state, spec["location"])
        depot.id, depot.description = str(uuid.uuid4()), spec.get("description", "")
        state.components += depot.components
        return {"depot": depot.id}

    return jobs.start(call, "depots.offline.create", work, lambda: _importable(state, spec["location"]))


def _importable(state: State, url: str) -> Depot:
    if url not in state.depots:
        raise invalid(f"The depot at {url} could not be downloaded.")
    for other in state.depots.values():
        if other.id and other.components == state.depots[url].components:
            raise ApiError("ALREADY_EXISTS", "The content of the depot already exists.", {"depot": other.id})
    return state.depots[url]


def _depot(state: State, depot_id: str) -> Depot:
    for depot in state.depots.values():
        if depot.id == depot_id:
            return depot
    raise ApiError("NOT_FOUND", f"Depot {depot_id} was not found.")


def _summary(depot: Depot) -> Json:
    return {"description": depot.description, "source_type": "PULL", "location": depot.url}


def _list(call: Call) -> Json:
    return {depot.id: _summary(depot) for depot in call.state.depots.values() if depot.id}


def _get(call: Call, depot_id: str) -> Json:
    return {**_summary(_depot(call.state, depot_id)), "create_time": jobs.timestamp(call.state.clock.now())}


def _by_name(components: list[Component]) -> dict[str, list[Component]]:
    unique = {(it.name, it.version): it for it in components}.values()
    return {component.name: [it for it in unique if it.name == component.name] for component in unique}


def _version(component: Component) -> Json:
    return {"version": component.version, "display_version": component.version.partition("-")[0]}


def _content(call: Call, depot_id: str) -> Json:
    components = {
        name: {"display_name": name, "versions": [_version(it) for it in versions]}
        for name, versions in _by_name(_depot(call.state, depot_id).components).items()
    }
    return {"metadata_bundles": {"NVIDIA": [{"file_name": "metadata.zip", "independent_components": components}]}}


def _components(call: Call) -> list[Json]:
    found = call.state.components
    for key, field in (("names", "name"), ("versions", "version"), ("vendors", "vendor_name")):
        found = [it for it in found if key not in call.query or getattr(it, field) in call.query[key].split(",")]
    rest = {"category": "ENHANCEMENT", "urgency": "IMPORTANT", "kb": "", "release_date": "2025-01-01T00:00:00.000Z"}
    return [
        {
            "name": name,
            "display_name": name,
            "vendor": versions[0].vendor_name,
            "versions": [{**_version(it), "summary": name, **rest} for it in versions],
        }
        for name, versions in _by_name(found).items()
    ]


ROUTES = [
    Route("POST", _BASE + "/depots/offline", _import, _WRITE, task=True),
    Route("GET", _BASE + "/depots/offline", _list, _READ),
    Route("GET", _BASE + "/depots/offline/{}", _get, _READ),
    Route("GET", _BASE + "/depots/offline/{}/content", _content, _READ),
    Route("GET", _BASE + "/depot-content/components", _components, _READ),
]
