"""Drafts of a cluster's vLCM image."""

from __future__ import annotations

from ..packages import Component, Draft, Image
from ..state import State
from . import image_data, images, jobs
from .depots import find_component
from .images import READ, managed
from .protocol import ApiError, Call, Json, Route, checked

_BASE = images.BASE + "/drafts"
_WRITE = "VcIntegrity.lifecycleSoftwareSpecification.Write"


def _find(image: Image, draft_id: str) -> Draft:
    if draft_id not in image.drafts:
        raise ApiError("NOT_FOUND", f"Draft {draft_id} was not found.")
    return image.drafts[draft_id]


def _components(state: State, draft: Draft) -> dict[str, Component]:
    return {name: find_component(state, name, it) or Component(name, it) for name, it in draft.components.items()}


def _problems(state: State, draft: Draft) -> list[str]:
    problems = [
        f"Component {name} version {version} is not in the depot."
        for name, version in draft.components.items()
        if not find_component(state, name, version)
    ]
    drivers = [name for name, it in _components(state, draft).items() if it.kind == "driver"]
    return problems + ([f"Components {' and '.join(drivers)} conflict."] if len(drivers) > 1 else [])


def _metadata(image: Image, draft: Draft) -> Json:
    name, _at, domain = draft.owner.partition("@")
    return {
        "owner": f"{name}@{domain.upper()}",
        "status": "VALID" if draft.based_on == image.commit else "INVALID",
        "creation_time": jobs.timestamp(draft.creation_time),
    }


def _list(call: Call, moid: str) -> Json:
    image = managed(call.state, moid)[1]
    owners = call.query["owners"].lower().split(",") if "owners" in call.query else None
    return {
        draft_id: {"metadata": _metadata(image, draft)}
        for draft_id, draft in image.drafts.items()
        if owners is None or draft.owner.lower() in owners
    }


def _get(call: Call, moid: str, draft_id: str) -> Json:
    image = managed(call.state, moid)[1]
    draft = _find(image, draft_id)
    software = image_data.software_info(image, _components(call.state, draft))
    return {"metadata": _metadata(image, draft), "software": software}


def _create(call: Call, moid: str) -> str:
    state, user = call.state, call.session.user.name
    image = managed(state, moid)[1]
    if any(draft.owner.lower() == user.lower() for draft in image.drafts.values()):
        raise ApiError("ALREADY_EXISTS", "This user already has a draft for the cluster.")
    draft_id, versions = str(state.serial()), {name: it.version for name, it in image.components.items()}
    image.drafts[draft_id] = Draft(user, versions, image.commit, state.clock.now())
    return draft_id


def _delete(call: Call, moid: str, draft_id: str) -> None:
    image = managed(call.state, moid)[1]
    _find(image, draft_id)
    del image.drafts[draft_id]


def _update(call: Call, moid: str, draft_id: str) -> None:
    draft = _find(managed(call.state, moid)[1], draft_id)
    spec = checked(call.body, {"components_to_set?": dict, "components_to_delete?": [str]})
    checked(list(spec.get("components_to_set", {}).values()), [str], "spec.components_to_set")
    kept = {name: it for name, it in draft.components.items() if name not in spec.get("components_to_delete", [])}
    draft.components = {**kept, **spec.get("components_to_set", {})}


def _validation(state: State, draft: Draft) -> Json:
    return {"notifications": image_data.notifications(state, _problems(state, draft))}


def _validate(call: Call, moid: str, draft_id: str) -> str:
    """Validation succeeds whatever it finds: the errors are in its result."""
    cluster, image = managed(call.state, moid)
    draft = _find(image, draft_id)
    return jobs.start(
        call, "clusters.software.drafts.validate", lambda: _validation(call.state, draft), cluster=cluster
    )


def _commit(call: Call, moid: str, draft_id: str) -> str:
    state = call.state
    cluster, image = managed(state, moid)
    draft = _find(image, draft_id)
    checked(call.body, {"message?": str})

    def check() -> None:
        images.require_no_apply(state, cluster)
        if _find(image, draft_id).based_on != image.commit:
            raise ApiError("NOT_ALLOWED_IN_CURRENT_STATE", "The image has changed since the draft was made.")
        if _problems(state, draft):
            raise ApiError("INVALID_ARGUMENT", "The image is not valid.", _validation(state, draft))

    def work() -> str:
        check()
        if image.compliance is None:
            image_data.scan(state, cluster, image)
        image.components, image.commit = _components(state, draft), image.commit + 1
        del image.drafts[draft_id]
        if state.switches.commit_scans:
            image_data.scan(state, cluster, image)
        return str(image.commit)

    return jobs.start(call, "clusters.software.drafts.commit", work, check, cluster)


ROUTES = [
    Route("GET", _BASE, _list, READ),
    Route("POST", _BASE, _create, _WRITE, creates=True),
    Route("GET", _BASE + "/{}", _get, READ),
    Route("DELETE", _BASE + "/{}", _delete, _WRITE),
    Route(
        "GET", _BASE + "/{}/software/components", lambda call, *ids: _get(call, *ids)["software"]["components"], READ
    ),
    Route("PATCH", _BASE + "/{}/software/components", _update, _WRITE),
    Route("POST", _BASE + "/{}", _validate, READ, action="validate", task=True, reads=True),
    Route("POST", _BASE + "/{}", _commit, _WRITE, action="commit", task=True),
]
