"""The clusters in the option `kubernetes_clusters`. None is contacted until something is asked of it."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..._core.io.runner import Task
from ..._core.text import dns_label, one_name
from ..._kube.io.client import Kube
from .options import kubernetes_spec, open_cluster, open_supervisor

LOCATING = ("kubeconfig", "context", "host", "supervisor")


class DeclaredCluster:
    """Safe to share between threads."""

    def __init__(self, task: Task, options: Mapping[str, Any]) -> None:
        self.name = one_name(options["name"], "kubernetes_clusters.name")
        self.on_supervisor = options["supervisor"] is not None
        self._options = options
        # As in check mode, a cluster that does not exist yet is an answer and no error.
        self._task = replace(task, params=options, check_mode=True, about={})
        self._lock = threading.Lock()
        self._sessions: dict[str, Kube | None] = {}

    @property
    def kube(self) -> Kube | None:
        """None if the cluster or its kubeconfig file does not exist yet, or if no connection is given."""
        with self._lock:
            if "cluster" not in self._sessions:
                is_located = any(self._options[key] is not None for key in LOCATING)
                self._sessions["cluster"] = open_cluster(self._task).kube if is_located else None
            return self._sessions["cluster"]

    @property
    def namespace(self) -> str:
        return dns_label(self._options["supervisor"]["namespace"], "supervisor.namespace")

    @property
    def name_on_supervisor(self) -> str:
        return dns_label(self._options["supervisor"]["workload_cluster"], "supervisor.workload_cluster")

    @property
    def supervisor(self) -> Kube:
        with self._lock:
            kube = self._sessions.get("supervisor") or open_supervisor(self._task, self.namespace)[0]
            self._sessions["supervisor"] = kube
            return kube


def clusters_spec() -> dict[str, Any]:
    cluster = kubernetes_spec(name={"type": "str", "required": True})
    return {"kubernetes_clusters": {"type": "list", "elements": "dict", "options": cluster}}


def declared_clusters(task: Task) -> list[DeclaredCluster]:
    return [DeclaredCluster(task, options) for options in task.params["kubernetes_clusters"] or ()]
