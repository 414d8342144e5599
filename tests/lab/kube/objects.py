"""Small readers and builders for Kubernetes objects, which the lab keeps as plain JSON."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Any

Json = dict[str, Any]
TEMPLATE_HASH = "nvidia.com/last-applied-hash"


def dig(value: Any, *keys: str, default: Any = None) -> Any:
    for key in keys:
        if not isinstance(value, dict) or value.get(key) is None:
            return default
        value = value[key]
    return value


def name_of(resource: Json) -> str:
    return resource["metadata"]["name"]


def namespace_of(resource: Json) -> str:
    return resource["metadata"].get("namespace", "")


def labels_of(resource: Json) -> dict[str, str]:
    return dig(resource, "metadata", "labels", default={})


def env_of(container: Json) -> dict[str, str]:
    return {entry["name"]: entry.get("value", "") for entry in container.get("env", [])}


def is_deleting(resource: Json) -> bool:
    return "deletionTimestamp" in resource["metadata"]


def manifest(api_version: str, kind: str, name: str, namespace: str = "", labels: Any = None, **content: Any) -> Json:
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {key: value for key, value in metadata.items() if value},
        **content,
    }


def workload(kind: str, name: str, namespace: str, labels: dict[str, str], pod: Json) -> Json:
    """A Deployment or DaemonSet."""
    template = {"metadata": {"labels": labels, "annotations": {TEMPLATE_HASH: fingerprint(pod)}}, "spec": pod}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    return manifest("apps/v1", kind, name, namespace, labels, spec=spec)


def collection_path(api_version: str, plural: str, namespace: str = "") -> str:
    root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


def path_of(resource: Json) -> str:
    kind = resource["kind"].lower()
    plural = kind + "es" if kind.endswith("s") else kind[:-1] + "ies" if kind.endswith("y") else kind + "s"
    return f"{collection_path(resource['apiVersion'], plural, namespace_of(resource))}/{name_of(resource)}"


def owned_by(owner: Json, resource: Json) -> Json:
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference.update(name=name_of(owner), uid=owner["metadata"]["uid"], controller=True)
    resource["metadata"]["ownerReferences"] = [reference]
    return resource


def now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def condition(kind: str, holds: bool, reason: str = "", message: str = "") -> Json:
    details = {key: value for key, value in {"reason": reason, "message": message}.items() if value}
    return {"type": kind, "status": str(holds), **details}


def stamped(conditions: Iterable[Json], previous: Iterable[Json] = ()) -> list[Json]:
    """Give each condition its transition time, which moves only when its status does."""
    times = {(old["type"], old["status"]): old.get("lastTransitionTime") for old in previous}
    return [{**new, "lastTransitionTime": times.get((new["type"], new["status"])) or now()} for new in conditions]


def has_condition(resource: Json, kind: str) -> bool:
    conditions = dig(resource, "status", "conditions", default=[])
    return any(entry["type"] == kind and entry["status"] == "True" for entry in conditions)


def fingerprint(value: Any, length: int = 10) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:length]


def encode(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
