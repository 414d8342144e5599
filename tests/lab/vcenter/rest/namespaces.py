"""vSphere Namespaces and who has access to them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from .. import zones
from ..model import Cluster, Namespace
from ..state import State
from ..workloads import add_namespace, remove_namespace
from .protocol import ApiError, Call, Json, Route, check_dns_label, checked, invalid, message
from .supervisors import supervisor_by_cluster, supervisor_by_id

_BASE = "/api/vcenter/namespaces/instances"
_CONFIGURE = "Namespaces.Configure"
_V2_SINCE, _LIBRARY_LIST_SINCE = (8, 0, 0), (8, 0, 2)
_SUBJECT_TYPES = ("USER", "GROUP")
_GRANT = {"role": ("OWNER", "EDIT", "VIEW"), "identity_provider?": str}
_LIBRARY = {"content_library": str, "writable?": bool, "allow_import?": bool, "resource_naming_strategy?": str}
_SETTINGS = {
    "description?": str,
    "access_list?": [{"subject_type": _SUBJECT_TYPES, "subject": str, "domain": str, **_GRANT}],
    "storage_specs?": [{"policy": str, "limit?": int}],
    "vm_service_spec?": {"vm_classes?": [str], "content_libraries?": [str]},
    "resource_spec?": dict,
}
_ZONE = {
    "name": str,
    "vm_reservations?": [{"reserved_vm_class": str, "count": int}],
    **{
        f"{key}?": int for key in ("cpu_limit_MHz", "cpu_reservation_MHz", "memory_limit_MiB", "memory_reservation_MiB")
    },
    "disallow_unreserved_direct_path_usage?": bool,
}


def advance(state: State, namespace: Namespace) -> None:
    if namespace.config_status not in ("CONFIGURING", "REMOVING"):
        return
    namespace.polls_left -= 1
    if namespace.polls_left >= 0:
        return
    if namespace.config_status == "CONFIGURING":
        namespace.config_status = "ERROR" if namespace.error else "RUNNING"
        return
    remove_namespace(state, namespace)


def _begin(state: State, namespace: Namespace, status: str = "CONFIGURING") -> None:
    namespace.config_status, namespace.polls_left = status, state.switches.namespace_polls
    if not namespace.polls_left:
        advance(state, namespace)


def _find(state: State, name: str) -> Namespace:
    if name not in state.namespaces:
        raise ApiError("NOT_FOUND", f"Namespace {name} was not found.")
    return state.namespaces[name]


def _editable(state: State, name: str) -> Namespace:
    namespace = _find(state, name)
    if namespace.config_status == "REMOVING":
        raise ApiError("NOT_ALLOWED_IN_CURRENT_STATE", f"Namespace {name} is being deleted.")
    _check_running(namespace.cluster)
    return namespace


def _check_running(cluster: Cluster) -> None:
    if cluster.supervisor and cluster.supervisor.config_status == "REMOVING":
        raise ApiError("NOT_ALLOWED_IN_CURRENT_STATE", "The Supervisor is being disabled.")


def _goes_by_cluster(state: State, cluster: Cluster) -> bool:
    return len(cluster.supervisor_clusters) == 1 or state.switches.zonal_namespaces_name_cluster


def _summary(state: State, owner: str, namespace: Namespace) -> Json:
    cluster = namespace.cluster
    moid = cluster.moid if _goes_by_cluster(state, cluster) else ""
    return {
        owner: cluster.supervisor.id if owner == "supervisor" and cluster.supervisor else moid,
        "description": namespace.description,
        "config_status": namespace.config_status,
        "stats": {"cpu_used": 0, "memory_used": namespace.pod_memory_mb, "storage_used": 0},
        "self_service_namespace": False,
    }


def _list(owner: str, call: Call) -> list[Json]:
    for namespace in list(call.state.namespaces.values()):
        advance(call.state, namespace)
    return [{"namespace": name, **_summary(call.state, owner, it)} for name, it in call.state.namespaces.items()]


def _get(owner: str, call: Call, name: str) -> Json:
    advance(call.state, _find(call.state, name))
    namespace = _find(call.state, name)
    failed = namespace.config_status == "ERROR" and namespace.error
    # These two are sets. Reversing them keeps a client from leaning on their order.
    service = {"vm_classes": namespace.vm_classes[::-1], "content_libraries": namespace.library_ids[::-1]}
    info = {
        **_summary(call.state, owner, namespace),
        "messages": [{"severity": "ERROR", "details": message(failed)}] if failed else [],
        "access_list": namespace.access_list,
        "storage_specs": namespace.storage_specs,
        "resource_spec": namespace.resource_spec,
        "vm_service_spec": {key: ids or None for key, ids in service.items()} if any(service.values()) else None,
    }
    if call.state.release >= _LIBRARY_LIST_SINCE:
        info["content_libraries"] = namespace.content_libraries or None
    if owner == "supervisor" and call.state.release >= zones.ZONES_SINCE:
        info["zones"] = [
            {"zone": it["name"], "type": "WORKLOAD", "marked_for_removal": it["name"] in namespace.leaving_zones}
            for it in zones.zones_of(namespace)
        ]
    return info


def _spec(call: Call, schema: Json) -> Json:
    libraries = {"content_libraries?": [_LIBRARY]} if call.state.release >= _LIBRARY_LIST_SINCE else {}
    has_zones = call.state.release >= zones.ZONES_SINCE and "cluster" not in schema
    return checked(call.body, {**schema, **_SETTINGS, **libraries, **({"zones?": [_ZONE]} if has_zones else {})})


def _create(owner: str, call: Call) -> None:
    state = call.state
    spec = _spec(call, {"namespace": str, owner: str, "networks?": [str]})
    name = spec["namespace"]
    check_dns_label(name)
    if name.startswith("vmware-system"):
        raise ApiError("UNAUTHORIZED", "The prefix vmware-system is reserved.")
    cluster = (supervisor_by_id if owner == "supervisor" else supervisor_by_cluster)(state, spec[owner])[0]
    _check_running(cluster)
    if owner == "cluster" and not _goes_by_cluster(state, cluster):
        raise ApiError("UNSUPPORTED", "The Supervisor is on more than one cluster.")
    if name in state.namespaces:
        raise ApiError("ALREADY_EXISTS", f"Namespace {name} already exists.")
    add_namespace(state, _edited(state, Namespace(name, cluster), spec))
    zones.reserve(state.namespaces[name], state.vm_classes)
    _begin(state, state.namespaces[name])


def _update(call: Call, name: str, whole: bool = False) -> None:
    current = _editable(call.state, name)
    cleared: Json = {"vm_classes": [], "content_libraries": [], "storage_specs": [], "access_list": []}
    base = replace(current, description="", resource_spec=None, **cleared) if whole else current
    # In place, so that a test's reference to the namespace stays good.
    vars(current).update(vars(_edited(call.state, base, _spec(call, {}))))
    zones.reserve(current, call.state.vm_classes)
    _begin(call.state, current)


def _remove_zone(call: Call, name: str, zone: str) -> None:
    namespace = _editable(call.state, name)
    if all(it["name"] != zone for it in zones.zones_of(namespace)):
        raise ApiError("NOT_FOUND", f"Zone {zone} was not found.")
    namespace.leaving_zones = [*namespace.leaving_zones, zone]
    zones.reserve(namespace, call.state.vm_classes)


def _quota(current: Json | None, change: Json | None) -> Json | None:
    """A field that is left out stays, and `<field>_unset` removes it."""
    if change is None:
        return current
    if change.get("cpu_limit", 10) < 10:
        raise invalid("The CPU limit must be at least 10 MHz.")
    merged = {**(current or {}), **change}
    return {key: it for key, it in merged.items() if not key.endswith("_unset") and not change.get(f"{key}_unset")}


def _delete(call: Call, name: str) -> None:
    namespace = _find(call.state, name)
    if namespace.config_status != "REMOVING":
        _begin(call.state, namespace, "REMOVING")


def _subject(entry: Json) -> tuple[str, str, str]:
    return entry["subject_type"], entry["domain"].lower(), entry["subject"].lower()


def _edited(state: State, current: Namespace, spec: Json) -> Namespace:
    def merged(old: list[Any], new: list[Any] | None, key: Callable[[Any], Any]) -> list[Any]:
        if new is None:
            return old
        kept = old if new and not state.switches.namespace_lists_replace else []
        return list({key(item): item for item in [*kept, *new]}.values())

    service = spec.get("vm_service_spec", {})
    if "vm_service_spec" in spec and state.switches.patch_clears_service_sibling:
        service = {"vm_classes": [], **({} if "content_libraries" in spec else {"content_libraries": []}), **service}
    libraries = _libraries(current, service.get("content_libraries"), spec.get("content_libraries"))
    edited = replace(
        current,
        description=spec.get("description", current.description),
        resource_spec=_quota(current.resource_spec, spec.get("resource_spec")),
        access_list=merged(current.access_list, spec.get("access_list"), _subject),
        storage_specs=merged(current.storage_specs, spec.get("storage_specs"), lambda it: it["policy"]),
        vm_classes=merged(current.vm_classes, service.get("vm_classes"), str),
        content_libraries=merged(current.content_libraries, libraries, lambda it: it["content_library"]),
    )
    if "zones" in spec:
        had = zones.zones_of(current) if current.name in state.namespaces else []
        marked = [it for it in had if it["name"] in current.leaving_zones]
        edited.zones = [*merged([it for it in had if it not in marked], spec["zones"], lambda it: it["name"]), *marked]
        edited.leaving_zones = [it["name"] for it in marked]
    _check_references(state, current, edited)
    return edited


def _libraries(current: Namespace, ids: list[str] | None, entries: list[Json] | None) -> list[Json] | None:
    """The one list that stands behind both of the API's."""
    if ids is None:
        return entries
    known = {entry["content_library"]: entry for entry in [*current.content_libraries, *(entries or [])]}
    if entries is None and any(entry.get("writable") for key, entry in known.items() if key not in ids):
        raise invalid("A writable library cannot be removed through vm_service_spec.")
    return [*(known.get(key, {"content_library": key}) for key in ids), *(entries or [])]


def _check_references(state: State, current: Namespace, edited: Namespace) -> None:
    for name in edited.vm_classes:
        vm_class = state.vm_classes.get(name)
        if vm_class is None or (vm_class.config_status == "REMOVING" and name not in current.vm_classes):
            raise invalid(f"VM class {name} does not exist or is being deleted.")
    for zone in edited.zones:
        if zone["name"] not in zones.supervisor_zones(edited.cluster):
            raise invalid(f"Zone {zone['name']} is not bound to the Supervisor.")
    for entry in edited.storage_specs:
        if all(policy.id != entry["policy"] for policy in state.storage_policies):
            raise invalid(f"Storage policy {entry['policy']} does not exist.")
    libraries = {library.id: library for library in state.libraries}
    for entry in edited.content_libraries:
        if entry["content_library"] not in libraries:
            raise invalid(f"Content library {entry['content_library']} does not exist.")
        if entry.get("writable") and libraries[entry["content_library"]].type == "SUBSCRIBED":
            raise invalid("A subscribed library cannot be writable.")


def _access(method: str, call: Call, name: str, domain: str, subject: str) -> Json | None:
    namespace = (_find if method == "GET" else _editable)(call.state, name)
    who = {
        "subject_type": checked(call.query.get("type"), _SUBJECT_TYPES, "type"),
        "subject": subject,
        "domain": domain,
    }
    existing = next((entry for entry in namespace.access_list if _subject(entry) == _subject(who)), None)
    if existing and method == "POST":
        raise ApiError("ALREADY_EXISTS", f"{subject}@{domain} already has access.")
    if not existing and method in ("GET", "DELETE"):
        raise ApiError("NOT_FOUND", f"{subject}@{domain} has no access.")
    if existing and method == "GET":
        return {"role": existing["role"], "identity_provider": existing.get("identity_provider"), "inherited": False}
    granted = [] if method == "DELETE" else [{**who, **checked(call.body, _GRANT)}]
    namespace.access_list = [entry for entry in namespace.access_list if entry is not existing] + granted
    _begin(call.state, namespace)
    return None


ROUTES = [
    Route("GET", _BASE + "/v2", partial(_list, "supervisor"), since=_V2_SINCE),
    Route("POST", _BASE + "/v2", partial(_create, "supervisor"), _CONFIGURE, since=_V2_SINCE),
    Route("GET", _BASE + "/v2/{}", partial(_get, "supervisor"), since=_V2_SINCE),
    Route("GET", _BASE, partial(_list, "cluster")),
    Route("POST", _BASE, partial(_create, "cluster"), _CONFIGURE),
    Route("GET", _BASE + "/{}", partial(_get, "cluster")),
    Route("PATCH", _BASE + "/{}", _update, _CONFIGURE),
    Route("PUT", _BASE + "/{}", partial(_update, whole=True), _CONFIGURE),
    Route("DELETE", _BASE + "/{}", _delete, _CONFIGURE),
    Route("DELETE", _BASE + "/{}/zones/{}", _remove_zone, _CONFIGURE, since=zones.ZONES_SINCE),
    *(
        Route(method, _BASE + "/{}/access/{}/{}", partial(_access, method), None if method == "GET" else _CONFIGURE)
        for method in ("GET", "POST", "PUT", "DELETE")
    ),
]
