"""What every stand-in runs on: watched copies of some collections, and a loop that reacts to changes in them."""

from __future__ import annotations

import json
import logging
import threading
import time
import traceback
from typing import Callable

from urllib3.exceptions import HTTPError

from .api import Api, ApiError, typed_items
from .objects import Json, name_of, namespace_of

LOG = logging.getLogger(__name__)
TICK_SECONDS = 0.25
# Lets a burst of events end, so that one pass handles it.
SETTLE_SECONDS = 0.03


class Controller:
    """Calls reconcile() after a watched object, or the value of inputs(), has changed."""

    def __init__(
        self,
        api: Api,
        paths: dict[str, str],
        reconcile: Callable[[], None],
        inputs: Callable[[], object],
        errors: list[str],
    ) -> None:
        self.lock = threading.RLock()
        self._errors = errors
        self._api = api
        self._paths = paths
        self._reconcile = reconcile
        self._inputs = inputs
        self._objects: dict[str, dict[tuple[str, str], Json]] = {kind: {} for kind in paths}
        self._changed = threading.Condition()
        self._dirty = threading.Event()
        self._stopped = threading.Event()
        self._due: float | None = None

    def start(self) -> None:
        for kind in self._paths:
            threading.Thread(target=self._follow, args=(kind,), name=f"watch {kind}", daemon=True).start()
        threading.Thread(target=self._run, name="reconcile", daemon=True).start()

    def stop(self) -> None:
        """Returns after the current pass. The watches end with their API server."""
        self._stopped.set()
        self._notify()
        with self.lock:
            pass

    def all(self, kind: str) -> list[Json]:
        return list(self._objects[kind].values())

    def one(self, kind: str, name: str, namespace: str = "") -> Json | None:
        return self._objects[kind].get((namespace, name))

    def wake(self) -> None:
        self._dirty.set()

    def wake_in(self, seconds: float) -> None:
        due = time.monotonic() + seconds
        self._due = min(due, self._due or due)

    def _run(self) -> None:
        seen = None
        while not self._stopped.is_set():
            woken = self._dirty.wait(TICK_SECONDS)
            try:
                inputs = self._inputs()
                if woken or inputs != seen or (self._due and self._due <= time.monotonic()):
                    time.sleep(SETTLE_SECONDS)
                    self._dirty.clear()
                    seen, self._due = inputs, None
                    with self.lock:
                        if not self._stopped.is_set():
                            self._reconcile()
            except Exception:
                self._record_error()
                self._stopped.wait(1)
                self.wake()

    def _record_error(self) -> None:
        error = traceback.format_exc()
        if not self._stopped.is_set() and error not in self._errors:
            self._errors.append(error)
            LOG.error("A stand-in controller of the lab failed:\n%s", error)

    def _follow(self, kind: str) -> None:
        while not self._stopped.is_set():
            try:
                listing = self._api.get(self._paths[kind])
                self._objects[kind] = {_key(item): item for item in typed_items(listing)} if listing else {}
                if listing:
                    self._notify()
                    self._watch(kind, listing["metadata"]["resourceVersion"])
                else:
                    # The CRD is not installed. Whatever installs it also changes something else that is watched.
                    with self._changed:
                        self._changed.wait(5)
            except (ApiError, HTTPError, OSError):
                pass
            self._stopped.wait(0.1)

    def _watch(self, kind: str, version: str) -> None:
        path = self._paths[kind]
        path += f"{'&' if '?' in path else '?'}watch=true&resourceVersion={version}"
        with self._api.stream("GET", path, None, []) as reply:
            pending = b""
            for chunk in reply.stream(None) if reply.status == 200 else ():
                *lines, pending = (pending + chunk).split(b"\n")
                for event in map(json.loads, lines):
                    if event["type"] == "ERROR":
                        return
                    if event["type"] == "DELETED":
                        self._objects[kind].pop(_key(event["object"]), None)
                    else:
                        self._objects[kind][_key(event["object"])] = event["object"]
                self._notify()

    def _notify(self) -> None:
        self._dirty.set()
        with self._changed:
            self._changed.notify_all()


def _key(resource: Json) -> tuple[str, str]:
    return namespace_of(resource), name_of(resource)
