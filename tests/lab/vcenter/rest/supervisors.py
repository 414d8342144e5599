"""Supervisors, by cluster (every release) and by their own id (8.0 and later)."""

from __future__ import annotations

from ..model import Cluster, Supervisor
from ..state import State
from .protocol import ApiError, Call, Json, Route, message

_BASE = "/api/vcenter/namespace-management"
_SINCE = (8, 0, 0)
_STATS = {f"{resource}_{figure}": 0 for resource in ("cpu", "memory", "storage") for figure in ("used", "capacity")}


def _all(state: State) -> list[tuple[Cluster, Supervisor]]:
    return [(cluster, cluster.supervisor) for cluster in state.clusters if cluster.supervisor]


def supervisor_by_cluster(state: State, moid: str) -> tuple[Cluster, Supervisor]:
    cluster = state.entities.get(moid)
    if not isinstance(cluster, Cluster):
        raise ApiError("NOT_FOUND", f"Cluster {moid} was not found.")
    if cluster.supervisor is None:
        raise ApiError("UNSUPPORTED", f"Cluster {moid} does not have Workloads enabled.")
    return cluster, cluster.supervisor


def supervisor_by_id(state: State, supervisor_id: str) -> tuple[Cluster, Supervisor]:
    for cluster, supervisor in _all(state):
        if supervisor.id == supervisor_id:
            return cluster, supervisor
    raise ApiError("NOT_FOUND", f"Supervisor {supervisor_id} was not found.")


def _status(supervisor: Supervisor) -> Json:
    return {"config_status": supervisor.config_status, "kubernetes_status": supervisor.kubernetes_status}


def _clusters(call: Call) -> list[Json]:
    return [
        {"cluster": cluster.moid, "cluster_name": cluster.name, "stats": _STATS, **_status(supervisor)}
        for cluster, supervisor in _all(call.state)
    ]


def _cluster(call: Call, moid: str) -> Json:
    supervisor = supervisor_by_cluster(call.state, moid)[1]
    return {
        **_status(supervisor),
        "stat_info": _STATS,
        "messages": [{"severity": "ERROR", "details": message(text)} for text in supervisor.messages],
        "kubernetes_status_messages": [],
        "api_server_cluster_endpoint": supervisor.endpoint,
        # The management network is not where kubectl goes.
        "api_server_management_endpoint": "",
        "api_servers": [],
        "tls_endpoint_certificate": supervisor.tls_certificate,
    }


def _summary(call: Call, supervisor_id: str) -> Json:
    supervisor = supervisor_by_id(call.state, supervisor_id)[1]
    endpoint = {"APIEndpoint": supervisor.endpoint} if call.state.release >= (9, 1, 0) else {}
    return {"name": supervisor.name, "stats": _STATS, **_status(supervisor), **endpoint}


def _summaries(call: Call) -> Json:
    return {"items": [{"supervisor": it.id, "info": _summary(call, it.id)} for _cluster, it in _all(call.state)]}


def _topology(call: Call, supervisor_id: str) -> list[Json]:
    cluster = supervisor_by_id(call.state, supervisor_id)[0]
    return [{"zone": cluster.moid, "clusters": [cluster.moid]}]


ROUTES = [
    Route("GET", _BASE + "/clusters", _clusters),
    Route("GET", _BASE + "/clusters/{}", _cluster),
    Route("GET", _BASE + "/supervisors/summaries", _summaries, since=_SINCE),
    Route("GET", _BASE + "/supervisors/{}/summary", _summary, since=_SINCE),
    Route("GET", _BASE + "/supervisors/{}/topology", _topology, since=_SINCE),
]
