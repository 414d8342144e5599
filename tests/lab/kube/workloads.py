"""Control planes for workload clusters. One is kept warm, because a start costs seconds of CPU and a reset far less."""

from __future__ import annotations

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from .cluster import KubeCluster
from .volumes import Storage


@dataclass(eq=False)
class Workload:
    cluster: KubeCluster
    prepared: Future[None]


class Workloads:
    def __init__(self, errors: list[str]) -> None:
        self._errors = errors
        self._executor = ThreadPoolExecutor(thread_name_prefix="workload")
        self._lock = threading.Lock()
        self._running: list[KubeCluster] = []
        self._spare: Workload | None = None

    def warm_up(self) -> None:
        with self._lock:
            self._spare = self._start()

    def acquire(self) -> Workload:
        with self._lock:
            workload, self._spare = self._spare or self._start(), None
        return workload

    def release(self, workload: Workload) -> None:
        cluster = workload.cluster
        cluster.close_endpoint()
        with self._lock:
            if self._spare is None and workload.prepared.done() and not workload.prepared.exception():
                self._spare = Workload(cluster, self._executor.submit(cluster.reset))
                return
            self._running.remove(cluster)
        cluster.stop()

    def stop(self) -> None:
        with self._lock:
            for cluster in self._running:
                cluster.stop()
            self._executor.shutdown(cancel_futures=True)

    def _start(self) -> Workload:
        cluster = KubeCluster(nodes=(), errors=self._errors, storage=Storage(classes=(), default=None))
        self._running.append(cluster)
        cluster.launch()
        return Workload(cluster, self._executor.submit(cluster.finish_starting))
