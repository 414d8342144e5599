"""The calls of the role kubeflow, and what its playbook says of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._core.text import counted
from . import site, vsan_storage
from .common import Options, given, mappings
from .kube_target import KUBERNETES_CONNECTION, refuse_repeats, target_of

PORT_FORWARD = "kubectl port-forward --namespace istio-system service/istio-ingressgateway 8080:80"
LISTS = ("images", "images_left", "kept")


def calls(inputs: Mapping[str, Any]) -> list[Options]:
    items, site_variables = mappings(inputs["items"], "kubeflow_clusters"), inputs.get("site") or {}
    targets = [target_of(item, inputs, site_variables, f"kubeflow_clusters[{at}]") for at, item in enumerate(items)]
    refuse_repeats(targets, "kubeflow_clusters")
    own = ({key: it for key, it in item.items() if key not in ("name", *KUBERNETES_CONNECTION)} for item in items)
    return [{"name": name, "options": {**given(rest), **connection}} for (name, connection), rest in zip(targets, own)]


def result(registered: Mapping[str, Any], declared: Sequence[Mapping[str, Any]], earlier: Mapping[str, Any]) -> Options:
    """`earlier` has the results of the roles that may have planned what is missing."""
    changes, unmet, stops, clusters = [], [], [], []
    for call, done in zip(declared, registered.get("results", ())):
        row = {"name": call["name"], **{key: done.get(key) for key in ("api_server", "kubeflow")}}
        clusters.append({**row, **{key: done.get(key, []) for key in LISTS}})
        changes += [f"{_title(row)}: {line}" for line in done.get("changes", ())]
        unmet += done.get("unmet", ())
        reasons = [done["msg"]] if done.get("failed") else _still_missing(done["unmet"], earlier)
        stops += [f"{_title(row)}: {reason}" for reason in reasons]
    return {"changes": changes, "unmet": unmet, "obstacles": stops, "clusters": clusters}


def _title(cluster: Mapping[str, Any]) -> str:
    return f"{cluster['name']} ({cluster['api_server']})" if cluster["api_server"] else str(cluster["name"])


def _still_missing(unmet: Sequence[Mapping[str, Any]], earlier: Mapping[str, Any]) -> list[str]:
    planned = [item for item in earlier["clusters"].get("clusters", ()) if not item["ready"]]
    coming = {pair for item in planned for pair in (("cluster", item["name"]), ("namespace", item.get("namespace")))}
    # A standalone cluster, which has a platform, is reported as missing by the path of its kubeconfig.
    writes_a_file = any("platform" in item for item in planned)
    left = [
        item
        for item in unmet
        if (item["kind"], item["name"]) not in coming and not (writes_a_file and item["kind"] == "cluster")
    ]
    return vsan_storage.obstacles({**earlier["storage"], "unmet": left})


def summary(stages: Mapping[str, Any], check_mode: bool) -> Options:
    storage, kubeflow = stages.get("storage") or {}, stages.get("kubeflow") or {}
    whole = site.summary({"storage": storage, "kubeflow": kubeflow}, check_mode)
    stops = [*dict.fromkeys(vsan_storage.obstacles(storage)), *kubeflow.get("obstacles", ())]
    lines = [line for cluster in kubeflow.get("clusters", ()) for line in _cluster_lines(cluster, check_mode)]
    return {
        **whole,
        "lines": [*whole["lines"], *lines, *(f"A real run would stop: {message}" for message in stops)],
        "obstacles": stops,
        "storage": {key: storage.get(key, []) for key in ("policies", "clusters", "volumes")},
        "kubeflow": kubeflow.get("clusters", []),
    }


def _cluster_lines(cluster: Mapping[str, Any], check_mode: bool) -> list[str]:
    name, about = _title(cluster), cluster["kubeflow"]
    count = counted(len(cluster["kept"]), "object")
    kept = (
        [f"Kept {count} on {name}. Objects that contain data or are in use are not deleted."] if cluster["kept"] else []
    )
    if about is None:
        return kept or [f"Kubeflow is not installed on {name}, and no installation is planned."]
    state = "is ready" if about["ready"] else "is planned" if check_mode else "is not ready yet"
    release = f"Kubeflow {about['version']}" if about["version"] else "Kubeflow"
    lines = [f"{release} on {name} {state}: {', '.join(about['components'])}."]
    if about["user"] and "dashboard" in about["components"]:
        where = about["url"] or f"http://localhost:8080/, after you run {PORT_FORWARD}"
        lines.append(f"Log in as {about['user']} at {where}")
    if about["registry"] and check_mode and not about["ready"]:
        lines += [
            f"Copy {row['source']} to {row['image']}" for row in cluster["images"] if row["source"] != row["image"]
        ]
    return [*lines, *kept]
