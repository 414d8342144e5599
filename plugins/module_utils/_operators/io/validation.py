"""Watching a cluster's GPUs come up, and running a probe pod on each node."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from ..._core.documents import Json, dig, name_of
from ..._core.errors import GpuopsError, PermissionDenied, PreconditionFailed, TaskFailed, TimedOut
from ..._core.io.waiting import Transient, in_parallel, wait_until
from ..._core.text import listing
from ..._kube.gpu_node import GpuNode
from ..._kube.io.client import Kube
from ..._kube.io.gpu_node import read_gpu_nodes
from ..._kube.io.pod_evidence import evidence_sentence, read_evidence, read_log
from ..._kube.io.pod_exec import run_in_pod
from ..._kube.io.probe_objects import create_once, remove_run
from ..._kube.pods import PROBE_LABEL
from ..guest_driver import LICENSED, NOT_NEEDED, UNKNOWN, license_state
from ..health import sick_pods
from ..probe import Place, Probe, ProbeRun, has_ended, is_abandoned, probe_manifest
from ..validation import NO_DRIVER_POD, Expectation, Survey, may_be_vgpu, pending, unprobed_rows
from .gpu_operator import read_operator

DRIVER_CONTAINER = "nvidia-driver-ctr"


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
        evidence = evidence_sentence(kube, next(iter(sick_pods(last_seen.operator)), None))
        rows = unprobed_rows(last_seen, "the cluster was not ready")
        raise TimedOut(error.message + evidence, {"nodes": rows}) from None


def read_licenses(kube: Kube, survey: Survey, expected: Expectation) -> dict[str, tuple[str, str]]:
    """The state and its explanation, by node. A driver that has just started needs a while to get its licence."""
    pods = survey.operator.driver_pods if survey.operator else {}
    candidates = [node.name for node in may_be_vgpu(survey)]
    states = {node.name: (NOT_NEEDED, "") for node in survey.nodes if node.in_service}
    states.update(dict.fromkeys(candidates, (UNKNOWN, NO_DRIVER_POD)))

    def ask(node: str) -> tuple[str, str]:
        try:
            return license_state(run_in_pod(kube, pods[node], DRIVER_CONTAINER, ["nvidia-smi", "-q"]))
        except (Transient, TaskFailed) as error:
            return UNKNOWN, error.message.rstrip(".")

    def unsettled() -> list[str]:
        return [node for node in candidates if node in pods and states[node][0] not in (LICENSED, NOT_NEEDED)]

    def ask_again() -> list[str]:
        nodes = unsettled()
        states.update(zip(nodes, in_parallel(ask, nodes)))
        return unsettled()

    try:
        with suppress(TimedOut):
            wait_until(ask_again, lambda nodes: listing(nodes) or None, "vGPU licences", expected.license_timeout)
    except PermissionDenied as error:
        raise PermissionDenied(f"{error.message} Grant that permission, or set check_license: false.") from None
    return states


def admitted_place(kube: Kube, place: Place, node: GpuNode, probes: Sequence[Probe]) -> Place:
    """Asks with a dry run. We never relax a namespace for a probe."""
    for probe in probes:
        manifest = probe_manifest(f"gpuops-{probe.name}-dry-run", "dry-run", node, probe, place)
        try:
            kube.create(f"/api/v1/namespaces/{place.namespace}/pods", manifest, dry_run=True)
        except PreconditionFailed as error:
            if "must specify" in error.message and not place.states_resources:
                return admitted_place(kube, replace(place, states_resources=True), node, probes)
            is_too_strict = probe.needs_sys_admin and "PodSecurity" in error.message
            cause = ", which needs the capability SYS_ADMIN" if is_too_strict else ""
            raise PreconditionFailed(
                f"Namespace {place.namespace} does not admit the pod of the {probe.title}{cause}. {error.message} Set "
                "namespace to run the test pods elsewhere. By default, they run in the operator's namespace."
            ) from None
    return place


def run_probes(
    kube: Kube, place: Place, nodes: Sequence[GpuNode], probe: Probe, warn: Callable[[str], None]
) -> dict[str, ProbeRun]:
    """Starts every pod before it waits for any, and removes them however the run ends."""
    run, namespace = secrets.token_hex(4), place.namespace
    path, selector = f"/api/v1/namespaces/{namespace}/pods", f"{PROBE_LABEL}={run}"
    names = {node.name: f"gpuops-{probe.name}-{run}-{number}" for number, node in enumerate(nodes, 1)}

    def read() -> dict[str, Json | None]:
        pods = {name_of(pod): pod for pod in kube.items(path, labels=selector)}
        return {node: pods.get(name) for node, name in names.items()}

    def running(pods: Mapping[str, Json | None]) -> str | None:
        return listing(node for node, pod in pods.items() if not has_ended(pod)) or None

    try:
        for node in nodes:
            create_once(kube, path, probe_manifest(names[node.name], run, node, probe, place))
        try:
            pods = wait_until(read, running, "the test pods", probe.seconds)
        except TimedOut:
            pods = read()
        return {node: _evidence(kube, pod) for node, pod in pods.items()}
    finally:
        try:
            remove_run(kube, path, run, is_abandoned)
        except GpuopsError as error:
            warn(f"Test pods with the label {selector} may be left in namespace {namespace}: {error.message}")


def _evidence(kube: Kube, pod: Json | None) -> ProbeRun:
    if pod is None:
        return ProbeRun(None)
    if dig(pod, "status", "phase") == "Succeeded":
        return ProbeRun(pod, read_log(kube, pod))
    return ProbeRun(pod, *read_evidence(kube, pod))
