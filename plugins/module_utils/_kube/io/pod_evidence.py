"""The log and the warning events of a pod that has failed."""

from __future__ import annotations

from contextlib import suppress

from ..._core.documents import Json, explanation, name_of
from ..._core.errors import GpuopsError
from ..pods import evidence_parts, troubled_container
from .client import Kube

LOG_LINES_READ = 50


def read_log(kube: Kube, pod: Json, container: str | None = None) -> str:
    path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{name_of(pod)}/log"
    return kube.text(path, {"tailLines": LOG_LINES_READ, "container": container})


def read_evidence(kube: Kube, pod: Json) -> tuple[str, list[str]]:
    """Its log and last warnings. The pod has failed whatever these add, and one that never started has no log."""
    log = ""
    with suppress(GpuopsError):
        log = read_log(kube, pod, troubled_container(pod))
    return log, last_warnings(kube, pod["metadata"]["namespace"], name_of(pod))


def last_warnings(kube: Kube, namespace: str, name: str) -> list[str]:
    """The events about one object, as far as this user may read them."""
    events = []
    with suppress(GpuopsError):
        events = kube.items(f"/api/v1/namespaces/{namespace}/events", fields=f"involvedObject.name={name},type=Warning")
    return list(dict.fromkeys(map(explanation, events)))[-3:]


def evidence_sentence(kube: Kube, pod: Json | None) -> str:
    """To append to a message."""
    parts = evidence_parts(*read_evidence(kube, pod)) if pod else []
    return f" Pod {name_of(pod)}: {'; '.join(parts).rstrip('.')}." if pod and parts else ""
