"""Watching a cluster's GPUs come up, and running a probe pod on each node."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timezone

from .._domain.documents import Json, dig, explanation, name_of
from .._domain.errors import GpuopsError, OutcomeUnknown, TimedOut
from .._domain.gpu_node import FINISHED_PHASES, GpuNode
from .._domain.gpu_validation import (
    PROBE_LABEL,
    Expectation,
    ProbeRun,
    Survey,
    has_ended,
    is_abandoned,
    pending,
    probe_manifest,
    unprobed_rows,
)
from .._domain.text import listing
from .._waiting import wait_until
from .client import Kube
from .gpu_node import read_gpu_nodes
from .gpu_operator import read_operator

LOG_LINES_READ = 50
REMOVAL_SECONDS = 60


def has_namespace(kube: Kube, name: str) -> bool:
    return kube.find(f"/api/v1/namespaces/{name}") is not None


def read_survey(kube: Kube, with_usage: bool = True) -> Survey:
    return Survey(read_operator(kube), read_gpu_nodes(kube, with_usage))


def wait_for_gpus(kube: Kube, expected: Expectation) -> Survey:
    last_seen = Survey(None, ())

    def read() -> Survey:
        nonlocal last_seen
        last_seen = read_survey(kube, with_usage=False)
        if pending(last_seen, expected) is None:
            last_seen = replace(last_seen, nodes=read_gpu_nodes(kube))
        return last_seen

    try:
        return wait_until(read, lambda survey: pending(survey, expected), "working GPU nodes", expected.timeout)
    except TimedOut as error:
        raise TimedOut(error.message, {"nodes": unprobed_rows(last_seen, "the cluster was not ready")}) from None


def run_probes(
    kube: Kube, namespace: str, nodes: Sequence[GpuNode], expected: Expectation, warn: Callable[[str], None]
) -> dict[str, ProbeRun]:
    """Starts every pod before it waits for any, and removes them however the run ends."""
    run = secrets.token_hex(4)
    path, selector = f"/api/v1/namespaces/{namespace}/pods", f"{PROBE_LABEL}={run}"
    names = {node.name: f"gpuops-vectoradd-{run}-{number}" for number, node in enumerate(nodes, 1)}

    def read() -> dict[str, Json | None]:
        pods = {name_of(pod): pod for pod in kube.items(path, labels=selector)}
        return {node: pods.get(name) for node, name in names.items()}

    def running(pods: Mapping[str, Json | None]) -> str | None:
        return listing(node for node, pod in pods.items() if not has_ended(pod)) or None

    try:
        for node in nodes:
            _start(kube, path, probe_manifest(names[node.name], run, node, expected))
        try:
            pods = wait_until(read, running, "the probe pods", expected.probe_timeout)
        except TimedOut:
            pods = read()
        return {node: _evidence(kube, namespace, pod) for node, pod in pods.items()}
    finally:
        try:
            _remove(kube, path, run)
        except GpuopsError as error:
            warn(f"Probe pods with the label {selector} may be left in namespace {namespace}: {error.message}")


def _start(kube: Kube, path: str, manifest: Json) -> None:
    try:
        kube.create(path, manifest)
    except OutcomeUnknown:
        if kube.find(f"{path}/{name_of(manifest)}") is None:
            kube.create(path, manifest)


def _evidence(kube: Kube, namespace: str, pod: Json | None) -> ProbeRun:
    if pod is None:
        return ProbeRun(None)
    log_path = f"/api/v1/namespaces/{namespace}/pods/{name_of(pod)}/log"
    phase = dig(pod, "status", "phase")
    if phase == "Succeeded":
        return ProbeRun(pod, kube.text(log_path, {"tailLines": LOG_LINES_READ}))
    log, events = "", []
    # The pod has failed whatever these add, and one that never started has no log.
    with suppress(GpuopsError):
        log = kube.text(log_path, {"tailLines": LOG_LINES_READ}) if phase in FINISHED_PHASES else ""
    with suppress(GpuopsError):
        about_pod = f"involvedObject.name={name_of(pod)},type=Warning"
        events = kube.items(f"/api/v1/namespaces/{namespace}/events", fields=about_pod)
    return ProbeRun(pod, log, list(dict.fromkeys(map(explanation, events)))[-3:])


def _remove(kube: Kube, path: str, run: str) -> None:
    now = datetime.now(timezone.utc)
    for pod in kube.items(path, labels=PROBE_LABEL):
        if pod["metadata"]["labels"][PROBE_LABEL] == run or is_abandoned(pod, now):
            with suppress(OutcomeUnknown):
                kube.delete(f"{path}/{name_of(pod)}")
    wait_until(
        lambda: kube.items(path, labels=f"{PROBE_LABEL}={run}"),
        lambda pods: listing(map(name_of, pods)) or None,
        "the probe pods to go",
        REMOVAL_SECONDS,
    )
