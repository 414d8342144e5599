"""The GPU Operator's objects. The ClusterPolicy is only read: Helm owns it."""

from __future__ import annotations

from .._domain.documents import Json, dig, name_of
from .._domain.gpu_operator import DEFAULT_NAMESPACE, OWNER_LABEL, PULL_SECRET, Credential
from .._domain.helm_release import Release
from .._domain.operator_change import POD_SECURITY_LABEL, Installation
from .._domain.operator_health import OperatorState, operator_namespace, operator_problems
from .._waiting import wait_until
from .client import Kube
from .gpu_node import read_gpu_nodes

NFD_NAMES = ("node-feature-discovery", "nfd-worker")


def read_operator(kube: Kube) -> OperatorState | None:
    policies = kube.items("/apis/nvidia.com/v1/clusterpolicies")
    # The operator serves one ClusterPolicy and marks any other as ignored.
    policy = min(policies, key=lambda item: dig(item, "status", "state") == "ignored", default=None)
    if policy is None:
        return None
    namespace = operator_namespace(policy)
    if namespace is None:
        return OperatorState(policy, None)
    daemon_sets = kube.items(f"/apis/apps/v1/namespaces/{namespace}/daemonsets")
    return OperatorState(policy, namespace, kube.items(f"/api/v1/namespaces/{namespace}/pods"), daemon_sets)


def read_installation(kube: Kube, release: Release | None, wanted_namespace: str | None) -> Installation:
    namespace = release.namespace if release else wanted_namespace or DEFAULT_NAMESPACE
    ours = ",".join(f"{key}={value}" for key, value in OWNER_LABEL.items())
    credentials = [
        {**item, "kind": kind}
        for kind in ("Secret", "ConfigMap")
        for item in kube.items(_collection(namespace, kind), labels=ours)
    ]
    daemon_sets = [] if release else kube.items("/apis/apps/v1/daemonsets")
    return Installation(
        namespace=namespace,
        namespace_object=kube.find(f"/api/v1/namespaces/{namespace}"),
        release=release,
        state=read_operator(kube),
        credentials=credentials,
        nodes=read_gpu_nodes(kube) if release else (),
        has_other_pull_secret=PULL_SECRET not in map(name_of, credentials)
        and kube.find(f"{_collection(namespace, 'Secret')}/{PULL_SECRET}") is not None,
        has_other_nfd=any(
            part in name_of(item) and not name_of(item).startswith("gpu-operator-")
            for item in daemon_sets
            for part in NFD_NAMES
        ),
    )


def allow_privileged_pods(kube: Kube, current: Installation) -> None:
    metadata = {"name": current.namespace, "labels": {POD_SECURITY_LABEL: "privileged"}}
    if current.namespace_object is None:
        kube.create("/api/v1/namespaces", {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    else:
        kube.patch(f"/api/v1/namespaces/{current.namespace}", {"metadata": metadata})


def store_credential(kube: Kube, current: Installation, credential: Credential) -> None:
    collection = _collection(current.namespace, credential.kind)
    if current.stored(credential):
        kube.patch(f"{collection}/{credential.name}", {"data": credential.data})
    else:
        kube.create(collection, credential.manifest())


def delete_credential(kube: Kube, namespace: str, stored: Json) -> None:
    kube.delete(f"{_collection(namespace, stored['kind'])}/{name_of(stored)}")


def wait_for_operator(kube: Kube, timeout: int) -> OperatorState | None:
    def pending(state: OperatorState | None) -> str | None:
        return "; ".join(operator_problems(state)[:5]) or None

    return wait_until(lambda: read_operator(kube), pending, "the GPU Operator to be ready", timeout)


def _collection(namespace: str, kind: str) -> str:
    return f"/api/v1/namespaces/{namespace}/{kind.lower()}s"
