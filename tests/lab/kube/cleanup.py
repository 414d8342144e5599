"""Removing objects at once. The namespace controller takes five seconds or more, too long between tests."""

from __future__ import annotations

from .api import Api, tolerating_races
from .objects import collection_path, dig, name_of, path_of
from .waiting import eventually

# Owners come first, so that nothing makes new pods while the pods are removed.
NAMESPACED = {
    "apps/v1": ("deployments", "daemonsets", "statefulsets", "replicasets", "controllerrevisions"),
    "batch/v1": ("cronjobs", "jobs"),
    "rbac.authorization.k8s.io/v1": ("rolebindings", "roles"),
    "networking.k8s.io/v1": ("networkpolicies", "ingresses"),
    "policy/v1": ("poddisruptionbudgets",),
    "v1": (
        *("pods", "persistentvolumeclaims", "secrets", "configmaps", "serviceaccounts", "services"),
        *("resourcequotas", "limitranges", "events"),
    ),
}
CLUSTER_SCOPED = {
    "admissionregistration.k8s.io/v1": (
        "validatingwebhookconfigurations",
        "mutatingwebhookconfigurations",
        "validatingadmissionpolicybindings",
        "validatingadmissionpolicies",
    ),
    "apiextensions.k8s.io/v1": ("customresourcedefinitions",),
    "rbac.authorization.k8s.io/v1": ("clusterrolebindings", "clusterroles"),
    "node.k8s.io/v1": ("runtimeclasses",),
    "scheduling.k8s.io/v1": ("priorityclasses",),
    "storage.k8s.io/v1": ("storageclasses",),
    "v1": ("persistentvolumes",),
}
SYSTEM_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")


def empty_namespace(api: Api, namespace: str) -> None:
    for api_version, plurals in NAMESPACED.items():
        for plural in plurals:
            for resource in api.items(collection_path(api_version, plural, namespace)):
                if namespace != "default" or name_of(resource) not in ("default", "kubernetes", "kube-root-ca.crt"):
                    api.delete(f"{collection_path(api_version, plural, namespace)}/{name_of(resource)}")
    # The pods of a Job stay until the job controller has taken its finalizer off.
    eventually(lambda: not api.items(collection_path("v1", "pods", namespace)), what=f"the pods of {namespace} to go")
    claims = collection_path("v1", "persistentvolumeclaims", namespace)
    eventually(lambda: not api.items(claims), what=f"the claims of {namespace} to go")


def remove_namespace(api: Api, namespace: str) -> None:
    path = f"/api/v1/namespaces/{namespace}"

    def finalized() -> bool:
        current = api.get(path)
        if current:
            with tolerating_races():
                api.replace({**current, "spec": {"finalizers": []}}, "finalize")
        return current is None

    with tolerating_races():
        api.delete(path)
    empty_namespace(api, namespace)
    eventually(finalized, what=f"namespace {namespace} to go")


def cluster_scoped_paths(api: Api) -> list[str]:
    collections = [
        collection_path(version, plural) for version, plurals in CLUSTER_SCOPED.items() for plural in plurals
    ]
    return [f"{path}/{name_of(resource)}" for path in collections for resource in api.items(path)]


def remove_additions(api: Api, baseline: set[str]) -> None:
    """Remove what was installed since cluster_scoped_paths() returned the baseline."""
    added = [path for path in cluster_scoped_paths(api) if path not in baseline]
    for path in added:
        api.delete(path)
    for namespace in map(name_of, api.items("/api/v1/namespaces")):
        if namespace not in SYSTEM_NAMESPACES:
            remove_namespace(api, namespace)
    empty_namespace(api, "default")
    for config_map in map(name_of, api.items("/api/v1/namespaces/kube-system/configmaps")):
        if not config_map.startswith(("kube-", "extension-apiserver-")):
            api.delete(f"/api/v1/namespaces/kube-system/configmaps/{config_map}")
    default = api.get("/api/v1/namespaces/default")
    api.patch(path_of(default), {"metadata": {"labels": dict.fromkeys(dig(default, "metadata", "labels"))}})
    eventually(lambda: not any(api.get(path) for path in added), what="the added cluster-scoped objects to go")
