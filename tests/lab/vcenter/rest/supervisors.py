"""Supervisors, by cluster (every release) and by their own id (8.0 and later)."""

from __future__ import annotations

from ..model import Cluster, Supervisor
from ..state import State
from ..zones import ZONES_SINCE, supervisor_zones, zones_of
from .protocol import ApiError, Call, Json, Route, checked, invalid, message

_BASE = "/api/vcenter/namespace-management"
_SINCE = (8, 0, 0)
_MANAGE = "Namespaces.Manage"
_LIBRARY_LIST_SINCE, _SERVICES_SINCE = (8, 0, 2), (9, 0, 0)
_OLD_FIELD, _KUBERNETES_SERVICE = "default_kubernetes_service_content_library", "kubernetes.vmware.com"
_FILE_VOLUMES = _BASE + "/supervisors/{}/workloads/storage/cloud-native/file-volumes"
_FILE_VOLUMES_SINCE = (9, 1, 0)
_STATS = {f"{resource}_{figure}": 0 for resource in ("cpu", "memory", "storage") for figure in ("used", "capacity")}
_NETWORK = {
    "network_provider": "NSXT_CONTAINER_PLUGIN",
    "service_cidr": {"address": "10.96.0.0", "prefix": 23},
    "ncp_cluster_network_info": {
        "pod_cidrs": [{"address": "10.244.0.0", "prefix": 20}],
        "ingress_cidrs": [{"address": "192.0.2.0", "prefix": 25}],
        "egress_cidrs": [{"address": "192.0.2.128", "prefix": 25}],
        "cluster_distributed_switch": "lab-switch",
        "nsx_edge_cluster": "lab-edge",
        "default_ingress_tls_certificate": "",
    },
}


def _all(state: State) -> list[tuple[Cluster, Supervisor]]:
    return [(cluster, cluster.supervisor) for cluster in state.clusters if cluster.supervisor]


def supervisor_by_cluster(state: State, moid: str) -> tuple[Cluster, Supervisor]:
    cluster = state.entities.get(moid)
    if not isinstance(cluster, Cluster):
        raise ApiError("NOT_FOUND", f"Cluster {moid} was not found.")
    for first, supervisor in _all(state):
        if cluster in first.supervisor_clusters:
            return first, supervisor
    raise ApiError("UNSUPPORTED", f"Cluster {moid} does not have Workloads enabled.")


def supervisor_by_id(state: State, supervisor_id: str) -> tuple[Cluster, Supervisor]:
    for cluster, supervisor in _all(state):
        if supervisor.id == supervisor_id:
            return cluster, supervisor
    raise ApiError("NOT_FOUND", f"Supervisor {supervisor_id} was not found.")


def _status(supervisor: Supervisor) -> Json:
    return {"config_status": supervisor.config_status, "kubernetes_status": supervisor.kubernetes_status}


def _clusters(call: Call) -> list[Json]:
    for _cluster, supervisor in _all(call.state):
        advance(supervisor)
    return [
        {"cluster": cluster.moid, "cluster_name": cluster.name, "stats": _STATS, **_status(supervisor)}
        for first, supervisor in _all(call.state)
        for cluster in _listed(call.state, first.supervisor_clusters)
    ]


def _listed(state: State, spanned: list[Cluster]) -> list[Cluster]:
    choices = {"first": spanned[:1], "all": spanned, "none": []}
    return choices[state.switches.zone_clusters_listed] if len(spanned) > 1 else spanned


def _endpoint(call: Call, supervisor: Supervisor) -> str:
    """A made-up name would be looked up, and a made-up port may be someone else's."""
    return call.state.address if supervisor.endpoint is None else supervisor.endpoint


def _cluster(call: Call, moid: str) -> Json:
    supervisor = supervisor_by_cluster(call.state, moid)[1]
    advance(supervisor)
    shows_file_volumes = supervisor.file_volumes and _has_file_config(call.state)
    return {
        "cns_file_config": {"vsan_clusters": [moid]} if shows_file_volumes else None,
        _OLD_FIELD: supervisor.library if _has_old_field(call.state) else None,
        "content_libraries": _library_list(call.state, supervisor) or None,
        **_status(supervisor),
        "stat_summary": _STATS,
        **_NETWORK,
        "messages": [{"severity": "ERROR", "details": message(text)} for text in supervisor.messages],
        "kubernetes_status_messages": [],
        "api_server_cluster_endpoint": _endpoint(call, supervisor),
        # The management network is not where kubectl goes.
        "api_server_management_endpoint": "",
        "api_servers": [],
        "tls_endpoint_certificate": None,
    }


def advance(supervisor: Supervisor) -> None:
    if supervisor.polls_left:
        supervisor.polls_left -= 1
        if not supervisor.polls_left:
            supervisor.config_status = "RUNNING"


def _has_old_field(state: State) -> bool:
    return state.release < _SERVICES_SINCE or state.switches.old_library_field_works


def _has_file_config(state: State) -> bool:
    return state.release < _FILE_VOLUMES_SINCE or state.switches.old_file_volumes_field_works


def _for_kubernetes(entry: Json) -> bool:
    return _KUBERNETES_SERVICE in entry.get("supervisor_services", [])


def _library_list(state: State, supervisor: Supervisor) -> list[Json]:
    """The release library shows in the list as well, from 9.0 with the name of its service."""
    if state.release < _LIBRARY_LIST_SINCE:
        return []
    entries = {entry["content_library"]: entry for entry in supervisor.content_libraries}
    if supervisor.library:
        entry = entries.setdefault(supervisor.library, {"content_library": supervisor.library})
        if state.release >= _SERVICES_SINCE and not _for_kubernetes(entry):
            services = [*entry.get("supervisor_services", []), _KUBERNETES_SERVICE]
            entries[supervisor.library] = {**entry, "supervisor_services": services}
    return list(entries.values())


def _update_schema(state: State) -> Json:
    entry: Json = {"content_library": str}
    if state.release >= _SERVICES_SINCE:
        entry.update({"supervisor_services?": [str], "resource_naming_strategy?": str})
    schema: Json = {"content_libraries?": [entry]} if state.release >= _LIBRARY_LIST_SINCE else {}
    if _has_file_config(state):
        schema["cns_file_config?"] = {"vsan_clusters": [str]}
    return {**schema, f"{_OLD_FIELD}?": str} if _has_old_field(state) else schema


def _update(call: Call, moid: str) -> None:
    state = call.state
    cluster, supervisor = supervisor_by_cluster(state, moid)
    spec = checked(call.body, _update_schema(state))
    _require_enabled(supervisor)
    entries = spec.get("content_libraries", [])
    named = [entry["content_library"] for entry in entries]
    if len(set(named)) < len(named):
        raise invalid("A content library is listed twice.")
    for library_id in filter(None, [*named, spec.get(_OLD_FIELD)]):
        if all(library.id != library_id for library in state.libraries):
            raise invalid(f"Content library {library_id} does not exist.")
    if "cns_file_config" in spec:
        if spec["cns_file_config"]["vsan_clusters"] not in ([], [moid]):
            raise invalid("File volumes can only come from the Supervisor's own cluster.")
        _set_file_volumes(cluster, supervisor, bool(spec["cns_file_config"]["vsan_clusters"]))
    if "content_libraries" in spec:
        supervisor.content_libraries = entries
        if state.release >= _SERVICES_SINCE:
            supervisor.library = next((it["content_library"] for it in entries if _for_kubernetes(it)), None)
    if _OLD_FIELD in spec:
        supervisor.library = spec[_OLD_FIELD] or None
        supervisor.content_libraries = [
            it
            for it in supervisor.content_libraries
            if not _for_kubernetes(it) or it["content_library"] == supervisor.library
        ]
    _reconfigure(state, supervisor)


def _require_enabled(supervisor: Supervisor) -> None:
    if supervisor.config_status == "REMOVING":
        raise ApiError("NOT_ALLOWED_IN_CURRENT_STATE", "The Supervisor is being disabled.")


def _reconfigure(state: State, supervisor: Supervisor) -> None:
    if state.switches.supervisor_polls and (supervisor.config_status == "RUNNING" or supervisor.polls_left):
        # A poll is counted before its answer is read.
        supervisor.config_status, supervisor.polls_left = "CONFIGURING", state.switches.supervisor_polls + 1


def _set_file_volumes(cluster: Cluster, supervisor: Supervisor, enabled: bool) -> None:
    if enabled and not (cluster.vsan.enabled and cluster.vsan.file_service):
        raise invalid(f"Cluster {cluster.moid} does not have vSAN File Service enabled.")
    supervisor.file_volumes = enabled


def _file_volumes(call: Call, supervisor_id: str) -> Json:
    return {"file_volumes_enabled": supervisor_by_id(call.state, supervisor_id)[1].file_volumes}


def _update_file_volumes(call: Call, supervisor_id: str) -> None:
    cluster, supervisor = supervisor_by_id(call.state, supervisor_id)
    spec = checked(call.body, {"file_volumes_enabled?": bool})
    _require_enabled(supervisor)
    if spec:
        _set_file_volumes(cluster, supervisor, spec["file_volumes_enabled"])
        _reconfigure(call.state, supervisor)


def _summary(call: Call, supervisor_id: str) -> Json:
    supervisor = supervisor_by_id(call.state, supervisor_id)[1]
    advance(supervisor)
    endpoint = {"APIEndpoint": _endpoint(call, supervisor)} if call.state.release >= (9, 1, 0) else {}
    return {"name": supervisor.name, "stats": _STATS, **_status(supervisor), **endpoint}


def _summaries(call: Call) -> Json:
    return {"items": [{"supervisor": it.id, "info": _summary(call, it.id)} for _cluster, it in _all(call.state)]}


def _topology(call: Call, supervisor_id: str) -> list[Json]:
    zones = supervisor_zones(supervisor_by_id(call.state, supervisor_id)[0])
    return [{"zone": zone, "clusters": [it.moid for it in clusters]} for zone, clusters in zones.items()]


def _bindings(call: Call, supervisor_id: str) -> Json:
    cluster = supervisor_by_id(call.state, supervisor_id)[0]
    own = [space for space in call.state.namespaces.values() if space.cluster is cluster]
    return {
        "zones": [
            {
                "zone": zone,
                "type": "MANAGEMENT" if cluster in clusters else "WORKLOAD",
                "namespaces": [space.name for space in own if any(it["name"] == zone for it in zones_of(space))],
                "marked_for_removal": False,
                "status": "READY",
            }
            for zone, clusters in supervisor_zones(cluster).items()
        ]
    }


ROUTES = [
    Route("GET", _BASE + "/supervisors/{}/zones/bindings", _bindings, since=ZONES_SINCE),
    Route("GET", _BASE + "/clusters", _clusters),
    Route("GET", _BASE + "/clusters/{}", _cluster),
    Route("PATCH", _BASE + "/clusters/{}", _update, _MANAGE),
    Route("GET", _BASE + "/supervisors/summaries", _summaries, _MANAGE, since=_SINCE),
    Route("GET", _BASE + "/supervisors/{}/summary", _summary, _MANAGE, since=_SINCE),
    Route("GET", _BASE + "/supervisors/{}/topology", _topology, _MANAGE, since=_SINCE),
    Route("GET", _FILE_VOLUMES, _file_volumes, since=_FILE_VOLUMES_SINCE),
    Route("PATCH", _FILE_VOLUMES, _update_file_volumes, _MANAGE, since=_FILE_VOLUMES_SINCE),
]
