"""Claims a volume, waits for it, and gives it back."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timezone

from .._domain.documents import Json, explanation, name_of
from .._domain.errors import GpuopsError, OutcomeUnknown, TimedOut
from .._domain.gpu_probe import PROBE_LABEL
from .._domain.volume_probe import VolumeProbe, chosen_class, claim_manifest, failure, is_abandoned, unbound
from .._waiting import wait_until
from .client import Kube

CLASSES = "/apis/storage.k8s.io/v1/storageclasses"
# A policy that was just bound to the vSphere Namespace takes a while to reach its clusters.
CLASS_SECONDS = 120
REMOVAL_SECONDS = 60


def read_classes(kube: Kube, probe: VolumeProbe, wait: bool) -> list[Json]:
    def absent(classes: list[Json]) -> str | None:
        return None if chosen_class(probe, classes) else "it is not there"

    if wait:
        with suppress(TimedOut):
            return wait_until(lambda: kube.items(CLASSES), absent, "the class", min(probe.timeout, CLASS_SECONDS))
    return kube.items(CLASSES)


def claim_volume(kube: Kube, probe: VolumeProbe, storage_class: str, warn: Callable[[str], None]) -> None:
    """Removes the claim however the run ends."""
    run, path = secrets.token_hex(4), f"/api/v1/namespaces/{probe.namespace}/persistentvolumeclaims"
    manifest = claim_manifest(probe, storage_class, run)
    own = f"{path}/{name_of(manifest)}"
    try:
        try:
            kube.create(path, manifest)
        except OutcomeUnknown:
            if kube.find(own) is None:
                kube.create(path, manifest)
        wait_until(lambda: kube.find(own), unbound, "a volume", probe.timeout)
    except TimedOut:
        raise TimedOut(failure(probe, storage_class, _warnings(kube, probe, name_of(manifest)))) from None
    finally:
        try:
            _remove(kube, path, own)
        except GpuopsError as error:
            warn(f"The claim {name_of(manifest)} may be left in namespace {probe.namespace}: {error.message}")


def _warnings(kube: Kube, probe: VolumeProbe, claim: str) -> list[str]:
    events = []
    with suppress(GpuopsError):
        about_claim = f"involvedObject.name={claim},type=Warning"
        events = kube.items(f"/api/v1/namespaces/{probe.namespace}/events", fields=about_claim)
    return list(dict.fromkeys(map(explanation, events)))[-3:]


def _remove(kube: Kube, path: str, own: str) -> None:
    with suppress(OutcomeUnknown):
        kube.delete(own)
    wait_until(lambda: kube.find(own), lambda claim: "it is there" if claim else None, "it to go", REMOVAL_SECONDS)
    now = datetime.now(timezone.utc)
    with suppress(GpuopsError):
        for claim in kube.items(path, labels=PROBE_LABEL):
            if is_abandoned(claim, now):
                kube.delete(f"{path}/{name_of(claim)}")
