"""Claims a volume, waits for it, and gives it back."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from contextlib import suppress

from ..._core.documents import Json, name_of
from ..._core.errors import GpuopsError, TimedOut
from ..._core.io.waiting import wait_until
from ..._kube.io.client import Kube
from ..._kube.io.pod_evidence import last_warnings
from ..._kube.io.probe_objects import create_once, remove_run
from ..volume_probe import VolumeProbe, chosen_class, claim_manifest, failure, is_abandoned, unbound

CLASSES = "/apis/storage.k8s.io/v1/storageclasses"
# A policy that was just bound to the vSphere Namespace takes a while to reach its clusters.
CLASS_SECONDS = 120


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
        create_once(kube, path, manifest)
        wait_until(lambda: kube.find(own), unbound, "a volume", probe.timeout)
    except TimedOut:
        events = last_warnings(kube, probe.namespace, name_of(manifest))
        raise TimedOut(failure(probe, storage_class, events)) from None
    finally:
        try:
            remove_run(kube, path, run, is_abandoned)
        except GpuopsError as error:
            warn(f"The claim {name_of(manifest)} may be left in namespace {probe.namespace}: {error.message}")
