"""A claim that proves that a cluster can provision a kind of volume."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from .._core.documents import Json, dig, name_of
from .._core.errors import InvalidInput, PreconditionFailed
from .._core.plan import Unmet
from .._core.text import dns_label, near_names, optional_name, whole_number
from .._core.timestamps import parse_time
from .._kube.pods import PROBE_LABEL
from .._kube.resources import default_storage_class

DEADLINE = "gpuops.vsphere/probe-seconds"
SHARING_HINT = (
    "On vSphere, ReadWriteMany volumes need vSAN's file service with a domain, and file volumes on the Supervisor."
)


@dataclass(frozen=True)
class VolumeProbe:
    storage_class: str | None
    access_mode: str
    size: str
    namespace: str
    timeout: int


def parse_probe(params: Mapping[str, Any]) -> VolumeProbe:
    size = re.fullmatch(r"([1-9][0-9]*) ?([MGT]i?)B?", str(params["size"]).strip())
    if not size:
        raise InvalidInput(f"size must be a whole number with a unit, such as 1Gi or 500Mi, not {params['size']!r}.")
    return VolumeProbe(
        storage_class=optional_name(params["storage_class"], "storage_class"),
        access_mode=params["access_mode"],
        size=size[1] + size[2],
        namespace=dns_label(params["namespace"], "namespace"),
        timeout=whole_number(params["timeout"], "timeout", 1),
    )


def chosen_class(probe: VolumeProbe, classes: Sequence[Json]) -> Json | None:
    name = probe.storage_class or default_storage_class(classes)
    return next((item for item in classes if name_of(item) == name), None)


def missing_class(probe: VolumeProbe, classes: Sequence[Json]) -> Unmet:
    if probe.storage_class is None:
        known = ", ".join(sorted(map(name_of, classes))) or "none"
        message = f"The cluster has no default storage class. Set storage_class. The cluster's classes are: {known}."
        return Unmet("storage_class", "default", message)
    hint = near_names(probe.storage_class, map(name_of, classes))
    message = (
        f"The cluster has no storage class '{probe.storage_class}'.{hint} A VKS cluster gets a storage class for each "
        "storage policy that is assigned to its vSphere Namespace."
    )
    return Unmet("storage_class", probe.storage_class, message)


def require_probeable(storage_class: Json) -> None:
    name = name_of(storage_class)
    if storage_class.get("volumeBindingMode") == "WaitForFirstConsumer":
        raise PreconditionFailed(
            f"The storage class '{name}' creates a volume only once a pod uses it (WaitForFirstConsumer), so a claim "
            "alone cannot test it. Set storage_class to a class that binds immediately."
        )
    if storage_class.get("reclaimPolicy") == "Retain":
        raise PreconditionFailed(
            f"The storage class '{name}' retains its volumes, so the test would leave one behind. Set storage_class "
            "to a class whose reclaim policy is Delete."
        )


def claim_manifest(probe: VolumeProbe, storage_class: str, run: str) -> Json:
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {
            "name": f"gpuops-probe-{run}",
            "labels": {PROBE_LABEL: run},
            "annotations": {DEADLINE: str(probe.timeout)},
        },
        "spec": {
            "accessModes": [probe.access_mode],
            "storageClassName": storage_class,
            "resources": {"requests": {"storage": probe.size}},
        },
    }


def unbound(claim: Json | None) -> str | None:
    if claim is None:
        raise PreconditionFailed("The test claim was deleted before it had a volume.")
    phase = dig(claim, "status", "phase") or "Pending"
    return None if phase == "Bound" else f"the claim is {phase}"


def failure(probe: VolumeProbe, storage_class: str, warnings: Sequence[str]) -> str:
    said = f" Kubernetes says: {'; '.join(warnings).rstrip('.')}." if warnings else ""
    hint = f" {SHARING_HINT}" if probe.access_mode == "ReadWriteMany" else ""
    return f"A {probe.access_mode} claim of the class '{storage_class}' got no volume in {probe.timeout} s.{said}{hint}"


def is_abandoned(claim: Json, now: datetime) -> bool:
    """A claim that is well past its deadline was left by a run that was killed."""
    seconds = str(dig(claim, "metadata", "annotations", DEADLINE))
    age = now - parse_time(claim["metadata"]["creationTimestamp"])
    return seconds.isdigit() and age > timedelta(seconds=int(seconds), minutes=5)


def row(probe: VolumeProbe, storage_class: str | None, status: str) -> Json:
    return {"storage_class": storage_class, "access_mode": probe.access_mode, "size": probe.size, "status": status}
