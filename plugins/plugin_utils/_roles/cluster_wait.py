"""How tkg_gpu_cluster waits for a Supervisor's cluster: in rounds, each of which ends when there is news to show."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from typing import Any

from ...module_utils._core.text import boolean, whole_number
from ...module_utils._tkg.status import ONLY_PLANNED
from .common import Options

DEFAULT_TIMEOUT = 1800
# Each round includes the next, and Ansible cannot nest without end. The last round waits for the rest.
MOST_ROUNDS = 20


def has_work(calls: Mapping[str, Any], planned: Mapping[str, Any]) -> bool:
    return bool(planned["changes"] or planned["unmet"] or not planned["cluster"]["ready"] or calls["kubeconfig"])


def made(
    calls: Mapping[str, Any], planned: Mapping[str, Any], state: Mapping[str, Any], kubeconfig: Mapping[str, Any]
) -> Options:
    """As a loop would register it, the cluster's result first. With no work, the last two are another cluster's."""
    return {"results": [state["result"], kubeconfig] if has_work(calls, planned) else [planned]}


def write_call(calls: Mapping[str, Any]) -> Options:
    return {**calls["cluster"], "wait": False}


def begin(calls: Mapping[str, Any], planned: Mapping[str, Any], written: Mapping[str, Any]) -> Options:
    """`result` stands for the module's result throughout: it keeps the changes, and gets the latest state."""
    result = planned if written.get("skipped") else written
    cluster, options = result["cluster"], calls["cluster"]
    timeout = whole_number(options.get("timeout") or DEFAULT_TIMEOUT, "timeout", 1)
    wanted = options.get("wait") is None or boolean(options["wait"], "wait")
    return {
        "result": {key: result[key] for key in ("changes", "unmet", "cluster")},
        "waits": wanted and cluster["waiting_for"] not in (None, ONLY_PLANNED),
        "round": 1,
        "timeout": timeout,
        "deadline": time.time() + timeout,
        "failure": None,
    }


def progress(state: Mapping[str, Any]) -> str:
    cluster = state["result"]["cluster"]
    count = "an unknown number" if cluster["ready_nodes"] is None else cluster["ready_nodes"]
    return f"{count} of {cluster['nodes']} nodes ready"


def next_call(calls: Mapping[str, Any], state: Mapping[str, Any]) -> Options:
    seen = state["result"]["cluster"]["ready_nodes"] or 0
    return {
        "supervisor": calls["cluster"]["supervisor"],
        "namespace": calls["namespace"],
        "names": calls["name"],
        "wait": True,
        "ready_nodes_seen": seen if state["round"] < MOST_ROUNDS else None,
        "timeout": max(math.ceil(state["deadline"] - time.time()), 1),
    }


def after_round(state: Mapping[str, Any], answer: Mapping[str, Any]) -> Options:
    before = state["result"]["cluster"]
    cluster = dict(next(iter(answer["clusters"]), before))
    # Only the task that was given the declaration knows which pools have gpu: true.
    gpu_pools = {pool["name"] for pool in before["node_pools"] if pool["gpu"]}
    cluster["node_pools"] = [
        {**pool, "gpu": pool["gpu"] or pool["name"] in gpu_pools} for pool in cluster["node_pools"]
    ]
    state = {**state, "result": {**state["result"], "cluster": cluster}, "round": state["round"] + 1}
    failure = None
    if not cluster["ready"] and (answer.get("error_code") == "timeout" or time.time() >= state["deadline"]):
        last_seen = answer.get("msg", "").partition("Last seen: ")[2] or cluster["waiting_for"]
        failure = (
            f"Gave up after {state['timeout']} s of waiting for cluster {cluster['namespace']}/{cluster['name']}, "
            f"with {progress(state)}. Last seen: {last_seen.rstrip('.')}. A new run goes on waiting."
        )
    # An answer without news comes only from check mode, which does not wait.
    has_news = cluster["ready_nodes"] != before["ready_nodes"]
    return {**state, "failure": failure, "waits": has_news and not cluster["ready"] and failure is None}
