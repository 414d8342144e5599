"""Makes and removes what a probe needs for a moment, also when a request or its reply is lost."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timezone

from ..._core.documents import Json, is_terminating, name_of
from ..._core.errors import GpuopsError, OutcomeUnknown
from ..._core.io.waiting import wait_until
from ..._core.text import listing
from ..pods import PROBE_LABEL
from .client import Kube

REMOVAL_SECONDS = 60


def create_once(kube: Kube, path: str, manifest: Json) -> None:
    try:
        kube.create(path, manifest)
    except OutcomeUnknown:
        if kube.find(f"{path}/{name_of(manifest)}") is None:
            kube.create(path, manifest)


def remove_run(kube: Kube, path: str, run: str, is_abandoned: Callable[[Json, datetime], bool]) -> None:
    """Waits until the objects of `run` are gone. Those that killed runs left go too, where that is allowed."""

    def delete_again() -> list[Json]:
        left = kube.items(path, labels=f"{PROBE_LABEL}={run}")
        for item in left:
            if not is_terminating(item):
                with suppress(OutcomeUnknown):
                    kube.delete(f"{path}/{name_of(item)}")
        return left

    wait_until(delete_again, lambda left: listing(map(name_of, left)) or None, "the removal", REMOVAL_SECONDS)
    now = datetime.now(timezone.utc)
    with suppress(GpuopsError):
        for item in kube.items(path, labels=PROBE_LABEL):
            if is_abandoned(item, now):
                kube.delete(f"{path}/{name_of(item)}")
