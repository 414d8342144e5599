"""Reading, applying and deleting a bundle of objects of any kinds."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from urllib.parse import quote

from ..._core import errors
from ..._core.documents import Json, condition, dig, holds, name_of
from ..._core.io.waiting import Transient, wait_until
from ..._core.text import counted, listing
from ..._kube.io.client import Conflict, Kube
from ..._kube.pods import pod_trouble
from ..installed import WORKLOADS, unready
from ..objects import (
    CRD,
    OWNER_LABEL,
    Key,
    comparable,
    group_of,
    is_as_last_applied,
    is_ours,
    is_within,
    key_of,
    kind_of,
)
from ..secrets import without_values
from .cluster import listed

# For a plan on a cluster that does not exist yet, and so cannot be asked.
CLUSTER_WIDE_SUFFIXES = ("Namespace", CRD, "ClusterRole", "ClusterRoleBinding", "Configuration", "Class", "Volume")


def collection(api_version: str, plural: str, namespace: str = "") -> str:
    root = "/apis" if "/" in api_version else "/api"
    return f"{root}/{api_version}{f'/namespaces/{namespace}' if namespace else ''}/{plural}"


class Kinds:
    """Where each kind lives: as the bundle's own CRDs say, or else as the server does."""

    def __init__(self, kube: Kube | None, objects: Iterable[Json], known: Mapping[str, Sequence[str]]) -> None:
        self._kube = kube
        self._served: dict[str, dict[str, Json]] = {}
        self._defined = {
            (dig(item, "spec", "group"), dig(item, "spec", "names", "kind")): {
                "name": dig(item, "spec", "names", "plural"),
                "namespaced": dig(item, "spec", "scope") == "Namespaced",
            }
            for item in objects
            if item["kind"] == CRD
        }
        self.known = {kind: list(place) for kind, place in known.items()}

    def placed(self, item: Json) -> Json:
        """With a namespace exactly if its kind has one, as kubectl would send it."""
        about = self._defined.get((group_of(item), item["kind"])) or self.served(item)
        if about is None and self._kube is None:
            about = {"name": "", "namespaced": not item["kind"].endswith(CLUSTER_WIDE_SUFFIXES)}
        if about is None:
            raise errors.Unsupported(
                f"The cluster does not serve {item['kind']} in {item['apiVersion']}, which {key_of(item)} needs, and "
                "none of the chosen components defines that kind. Check that the release supports this version of "
                "Kubernetes."
            )
        self.known[kind_of(item)] = [item["apiVersion"], about["name"]]
        metadata = {key: value for key, value in item["metadata"].items() if key != "namespace"}
        if about["namespaced"]:
            metadata["namespace"] = item["metadata"].get("namespace") or "default"
        return {**item, "metadata": metadata}

    def served(self, item: Json) -> Json | None:
        version = item["apiVersion"]
        if version not in self._served:
            found = self._kube.find(collection(version, "").rstrip("/")) if self._kube else None
            self._served[version] = {it["kind"]: it for it in dig(found, "resources") or () if "/" not in it["name"]}
        return self._served[version].get(item["kind"])

    def path(self, item: Json) -> str:
        key = key_of(item)
        return f"{collection(item['apiVersion'], self.known[key.kind][1], key.namespace)}/{quote(key.name, safe=':')}"


def read_ours(kube: Kube, kinds: Kinds) -> dict[Key, Json]:
    found = [
        {**item, "apiVersion": version}
        for kind, (version, plural) in kinds.known.items()
        for item in listed(kube, kind.partition(".")[0], collection(version, plural), OWNER_LABEL)
    ]
    return {key_of(item): item for item in found if is_ours(item)}


def read_existing(kube: Kube, kinds: Kinds, objects: Sequence[Json], namespaces: set[str]) -> dict[Key, Json]:
    """Asks only for what could be there."""
    possible = [item for item in objects if key_of(item).namespace in {"", *namespaces} and kinds.served(item)]
    return {key_of(item): live for item in possible if (live := kube.find(kinds.path(item)))}


def read_instances(kube: Kube, crd: Json) -> list[Json]:
    spec = crd["spec"]
    version = next(item["name"] for item in spec["versions"] if item.get("storage"))
    return kube.items(collection(f"{spec['group']}/{version}", spec["names"]["plural"]))


def differs(kube: Kube, kinds: Kinds, wanted: Json, live: Json) -> bool:
    if not is_as_last_applied(wanted, live):
        return True
    if is_within(comparable(wanted), comparable(live)):
        return False
    try:
        applied = _apply(kube, kinds, wanted, dry_run=True)
    except errors.GpuopsError as error:
        if _is_transient(error) and not isinstance(error, errors.ConnectionFailed):
            return True
        raise
    return comparable(applied) != comparable(live)


def dry_run(kube: Kube, kinds: Kinds, objects: Iterable[Json]) -> None:
    """Lets the server refuse an object before the first write. A custom one may need its CRD written first."""
    for item in objects:
        if item["kind"] != CRD and "." not in kind_of(item):
            try:
                _apply(kube, kinds, item, dry_run=True)
            except errors.GpuopsError as error:
                if not _is_transient(error):
                    raise


def _apply(kube: Kube, kinds: Kinds, item: Json, dry_run: bool = False) -> Json:
    try:
        return kube.apply(kinds.path(item), item, dry_run)
    except errors.GpuopsError as error:
        raise type(error)(f"{key_of(item)}: {without_values(error.message, item)}") from None


def _is_transient(error: errors.GpuopsError) -> bool:
    """A kind that is not served yet, a webhook whose pod is still starting, a lost reply."""
    transient = (errors.NotFound, errors.OutcomeUnknown, Transient, Conflict)
    return isinstance(error, transient) or "failed calling webhook" in error.message


def _in_passes(objects: Sequence[Json], act: Callable[[Json], None], what: str, timeout: int) -> None:
    """Goes through `objects` in order, and again through those that may yet succeed, until the time is up."""
    waiting, deadline = list(objects), time.monotonic() + timeout

    def one_pass() -> list[str]:
        left: list[Json] = []
        reasons: list[str] = []
        for item in waiting:
            if reasons and time.monotonic() > deadline:
                left.append(item)
                continue
            try:
                act(item)
            except errors.GpuopsError as error:
                if not _is_transient(error):
                    raise
                left.append(item)
                reasons.append(error.message)
                if isinstance(error, errors.ConnectionFailed):
                    # The server may take the next one, which must not overtake this one.
                    left += waiting[waiting.index(item) + 1 :]
                    break
        waiting[:] = left
        return reasons

    def pending(reasons: list[str]) -> str | None:
        return f"{counted(len(waiting), 'object')} left. {reasons[0]}" if waiting else None

    wait_until(one_pass, pending, what, timeout)


def apply_all(kube: Kube, kinds: Kinds, objects: Sequence[Json], landed: list[Key], timeout: int) -> None:
    def apply(item: Json) -> None:
        _apply(kube, kinds, item)
        landed.append(key_of(item))

    _in_passes(objects, apply, "Kubernetes to accept Kubeflow's objects", timeout)


def delete_all(kube: Kube, kinds: Kinds, objects: Sequence[Json], landed: list[Key], timeout: int) -> None:
    def delete(item: Json) -> None:
        kube.delete(kinds.path(item))
        landed.append(key_of(item))

    _in_passes(objects, delete, "Kubernetes to delete Kubeflow's objects", timeout)
    wait_until_gone(kube, {key_of(item): kinds.path(item) for item in objects}, timeout)


def wait_until_gone(kube: Kube, paths: Mapping[Key, str], timeout: int) -> None:
    left = dict(paths)

    def read() -> list[str]:
        found = {key: kube.find(path) for key, path in left.items()}
        for key in (key for key, live in found.items() if live is None):
            del left[key]
        held = {key: dig(found[key], "metadata", "finalizers") for key in left}
        return [f"{key} (blocked by the finalizers {', '.join(by)})" if by else str(key) for key, by in held.items()]

    wait_until(read, lambda names: listing(names, 5) or None, "Kubeflow's objects to be deleted", timeout)


def read_unready(kube: Kube) -> list[tuple[Json, str]]:
    found = [
        it for kind, plural in WORKLOADS.items() for it in listed(kube, kind, f"/apis/apps/v1/{plural}", OWNER_LABEL)
    ]
    return unready(filter(is_ours, found))


def wait_until_ready(kube: Kube, timeout: int) -> None:
    try:
        wait_until(
            lambda: read_unready(kube), lambda found: listing((it[1] for it in found), 3) or None, "Kubeflow", timeout
        )
    except errors.TimedOut as error:
        raise errors.TimedOut(error.message + _first_trouble(kube)) from None


def refuse_stalled(kube: Kube) -> None:
    """For check mode, which does not wait: Kubernetes itself has given up on these."""
    found = read_unready(kube)
    stalled = [text for item, text in found if condition(item, "Progressing").get("status") == "False"]
    if stalled:
        raise errors.PreconditionFailed(
            "Kubeflow's rollout has stalled, so a real run would time out: "
            f"{listing(stalled, 3)}.{_first_trouble(kube)}"
        )


def _first_trouble(kube: Kube) -> str:
    with suppress(errors.GpuopsError):
        for item in (pair[0] for pair in read_unready(kube)):
            labels = ",".join(
                f"{key}={value}" for key, value in (dig(item, "spec", "selector", "matchLabels") or {}).items()
            )
            for pod in kube.items(collection("v1", "pods", key_of(item).namespace), labels):
                if not holds(pod, "Ready"):
                    return f" Pod {name_of(pod)}: {pod_trouble(pod).rstrip('.')}."
    return ""
