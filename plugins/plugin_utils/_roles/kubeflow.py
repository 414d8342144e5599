"""The calls of the role kubeflow, and what its playbook says of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._domain.errors import InvalidInput
from ...module_utils._domain.text import counted
from . import site, vsan_storage
from .common import Options, given, mapping, mappings, module_results, outcome, scope_of

TARGET = ("kubeconfig", "context", "host")
SUPERVISOR_TARGET = ("hostname", "address", "datacenter", "cluster", "namespace", "workload_cluster")
PORT_FORWARD = "kubectl port-forward --namespace istio-system service/istio-ingressgateway 8080:80"


def calls(inputs: Mapping[str, Any]) -> list[Options]:
    """Two items for one cluster would undo each other on every run."""
    found, seen = [], set()
    for index, item in enumerate(mappings(inputs["items"], "kubeflow_clusters")):
        options, login = given(item), {}
        if "supervisor" in options:
            declared = mapping(options["supervisor"], f"kubeflow_clusters[{index}].supervisor")
            login = options["supervisor"] = {**scope_of(inputs), **given(declared)}
        name = options.pop("name", None) or login.get("workload_cluster") or options.get("context")
        name = str(name or options.get("kubeconfig") or options.get("host") or "the cluster")
        target = str([*map(options.get, TARGET), *map(login.get, SUPERVISOR_TARGET)])
        if target in seen:
            raise InvalidInput(f"kubeflow_clusters declares '{name}' twice.")
        seen.add(target)
        found.append({"name": name, "options": options})
    return found


def result(registered: Mapping[str, Any], declared: Sequence[Mapping[str, Any]]) -> Options:
    pairs = list(zip(declared, module_results([registered])))
    changes = [f"{call['name']}: {line}" for call, done in pairs for line in done["changes"]]
    clusters = [
        {"name": call["name"], **{key: done[key] for key in ("kubeflow", "images", "images_left", "kept")}}
        for call, done in pairs
    ]
    return {**outcome([registered]), "changes": changes, "clusters": clusters}


def declares_storage(variables: Mapping[str, bool]) -> bool:
    """`variables` is what site_check found. Refuses a run with nothing to do, which most likely lacks its site file."""
    has_storage = any(variables.get(f"vsan_storage_{key}") for key in ("policies", "services", "validation"))
    if not has_storage and not variables.get("kubeflow_clusters"):
        raise InvalidInput("Nothing is declared. Give a site file with kubeflow_clusters, as -e @kubeflow.yml.")
    return has_storage


def obstacles(stages: Mapping[str, Any]) -> list[str]:
    """What a dry run of both stages misses, and the storage stage would not bring."""
    both = outcome([stages.get("storage"), stages.get("kubeflow")])
    return list(dict.fromkeys(vsan_storage.obstacles(both)))


def summary(stages: Mapping[str, Any], check_mode: bool) -> Options:
    storage, kubeflow = stages.get("storage") or {}, stages.get("kubeflow") or {}
    whole = site.summary({"storage": storage, "kubeflow": kubeflow}, check_mode)
    missing = [f"A real run would stop: {message}" for message in obstacles(stages)]
    lines = [line for cluster in kubeflow.get("clusters", ()) for line in _cluster_lines(cluster, check_mode)]
    return {
        **whole,
        "lines": [*whole["lines"], *lines, *missing],
        "storage": {key: storage.get(key, []) for key in ("policies", "clusters", "volumes")},
        "kubeflow": kubeflow.get("clusters", []),
    }


def _cluster_lines(cluster: Mapping[str, Any], check_mode: bool) -> list[str]:
    name, about = cluster["name"], cluster["kubeflow"]
    kept = [f"Kept on {name}, as data or in use: {counted(len(cluster['kept']), 'object')}."] if cluster["kept"] else []
    if about is None:
        return kept
    state = "is ready" if about["ready"] else "is planned" if check_mode else "is not ready yet"
    release = f"Kubeflow {about['version']}" if about["version"] else "Kubeflow"
    lines = [f"{release} on {name} {state}: {', '.join(about['components'])}."]
    if about["user"] and "dashboard" in about["components"]:
        where = about["url"] or f"http://localhost:8080/, after {PORT_FORWARD}"
        lines.append(f"Log in as {about['user']} at {where}")
    if about["registry"] and check_mode and not about["ready"]:
        lines += [
            f"Copy {row['source']} to {row['image']}" for row in cluster["images"] if row["source"] != row["image"]
        ]
    return [*lines, *kept]
