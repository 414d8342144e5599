"""What Kubeflow runs in a cluster, whoever installed it."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace

from .._core.documents import Json, condition, dig, explanation, holds, name_of
from .._core.errors import Unsupported
from .exposure import Exposure
from .images import PUBLIC_MENTION
from .notebooks import NotebookForm
from .release import COMPONENTS
from .sizing import FreeCapacity

RECORD_NAMESPACE, RECORD_NAME = "kube-system", "gpuops-kubeflow"
RECORD_FORMAT = "2"
WORKLOADS = {"Deployment": "deployments", "StatefulSet": "statefulsets", "DaemonSet": "daemonsets"}


@dataclass(frozen=True)
class Record:
    """What was last declared, which is written before any object. It holds no secret.

    `chosen` are the components that were asked for, and `components` has their needs too.
    `kinds` has the API version and plural of each kind ever applied, so that our objects can be found again.
    With `old_istio_mirror`, the registry has Istio under the path that the release names, as with format 1.
    """

    version: str | None = None
    source: str | None = None
    checksum: str | None = None
    chosen: list[str] = field(default_factory=list)
    components: list[str] = field(default_factory=list)
    registry: str | None = None
    image_overrides: dict[str, str] = field(default_factory=dict)
    old_istio_mirror: bool = False
    storage_class: str | None = None
    user: Json = field(default_factory=dict)
    notebooks: Json = field(default_factory=dict)
    expose: Json = field(default_factory=dict)
    gpu_resources: list[str] = field(default_factory=list)
    kinds: dict[str, list[str]] = field(default_factory=dict)

    @property
    def settings(self) -> Json:
        return {key: value for key, value in asdict(self).items() if key not in ("kinds", "chosen", "old_istio_mirror")}

    def config_map(self) -> Json:
        return {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": RECORD_NAME, "namespace": RECORD_NAMESPACE},
            "data": {"format": RECORD_FORMAT, "record": json.dumps(asdict(self), sort_keys=True)},
        }


@dataclass(frozen=True)
class Installed:
    """`published_secrets` is None for a user who may not read Secrets."""

    managed: bool
    version: str | None
    components: tuple[str, ...]
    registry: str | None
    images: tuple[str, ...]
    form: NotebookForm | None
    exposure: Exposure
    published_secrets: list[str] | None
    not_ready: list[str]
    kubernetes: str
    room: FreeCapacity
    default_storage_class: str | None


def parse_record(config_map: Json | None) -> Record | None:
    if config_map is None:
        return None
    try:
        record = Record(**json.loads(config_map["data"]["record"]))
        stored = config_map["data"]["format"]
        if stored in ("1", RECORD_FORMAT) and {*record.chosen, *record.components} <= COMPONENTS.keys():
            return replace(record, old_istio_mirror=bool(record.registry)) if stored == "1" else record
    except (KeyError, TypeError, ValueError):
        pass
    raise Unsupported(
        f"The ConfigMap {RECORD_NAMESPACE}/{RECORD_NAME} was edited, or written by a newer version of this collection. "
        "Upgrade the collection, or delete the ConfigMap and declare every option again."
    )


def inferred_registry(images: Sequence[str]) -> str | None:
    """The private host that most images come from."""
    hosts = Counter(image.partition("/")[0] for image in images).most_common(1)
    return next((host for host, count in hosts if count * 2 > len(images) and not PUBLIC_MENTION.match(host)), None)


def unready(workloads: Iterable[Json]) -> list[tuple[Json, str]]:
    """Each with a sentence. Old pods that still run do not count for a new template."""
    found = []
    for item in workloads:
        status = item.get("status") or {}
        if item["kind"] == "DaemonSet":
            wanted = running = status.get("desiredNumberScheduled", 0)
            updated, ready = status.get("updatedNumberScheduled", 0), status.get("numberReady", 0)
        else:
            wanted, running = item["spec"].get("replicas", 1), status.get("replicas", 0)
            updated, ready = status.get("updatedReplicas", 0), status.get("readyReplicas", 0)
        done = max(min(updated, ready - max(running - updated, 0)), 0)
        if done < wanted or status.get("observedGeneration", 0) < item["metadata"].get("generation", 0):
            why = f" ({explanation(condition(item, 'ReplicaFailure'))})" if holds(item, "ReplicaFailure") else ""
            where = f"{dig(item, 'metadata', 'namespace')}/{name_of(item)}"
            found.append((item, f"{item['kind']} {where} has {done} of {wanted} pods ready and up to date{why}"))
    return found
