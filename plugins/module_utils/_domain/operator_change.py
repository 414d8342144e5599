"""From what a cluster has of the GPU Operator to what must be written, and the leave that takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .documents import Json, Path, dig, label, leaves, merged, name_of
from .errors import Ambiguous, PreconditionFailed
from .gpu_node import GpuNode
from .gpu_operator import (
    CHART_NAME,
    DEFAULT_NAMESPACE,
    IMAGE_KEYS,
    PULL_SECRET,
    Credential,
    WantedOperator,
    installed_mode,
    target_values,
)
from .helm_release import Chart, Release
from .operator_health import OperatorState, operator_problems
from .text import listing

POD_SECURITY_LABEL = "pod-security.kubernetes.io/enforce"
# The values that shape the driver's pods or decide where they run.
DRIVER_VALUES = (
    ("driver",),
    ("daemonsets",),
    ("hostPaths",),
    ("gds",),
    ("gdrcopy",),
    ("sandboxWorkloads",),
    ("clusterPolicy",),
    ("nfd", "enabled"),
    ("operator", "initContainer"),
)
UPGRADE_POLICY = ("driver", "upgradePolicy")


@dataclass(frozen=True)
class Installation:
    """What the cluster has; the defaults are those of an empty one. `credentials` are the ones that we stored."""

    namespace: str = DEFAULT_NAMESPACE
    namespace_object: Json | None = None
    release: Release | None = None
    state: OperatorState | None = None
    credentials: Sequence[Json] = field(default=(), repr=False)
    nodes: Sequence[GpuNode] = ()
    has_other_nfd: bool = False
    has_other_pull_secret: bool = False

    @property
    def release_name(self) -> str:
        return self.release.name if self.release else CHART_NAME

    def stored(self, credential: Credential) -> Json | None:
        matches = (
            item for item in self.credentials if (item["kind"], name_of(item)) == (credential.kind, credential.name)
        )
        return next(matches, None)


@dataclass(frozen=True)
class OperatorChange:
    """A line that is None, like an empty list, means that there is nothing to write for that part."""

    namespace_line: str | None
    credentials: Sequence[tuple[str, Credential]]
    release_line: str | None
    values: Json
    before: Json
    after: Json

    @property
    def lines(self) -> list[str]:
        return list(filter(None, [self.namespace_line, *(write[0] for write in self.credentials), self.release_line]))


def choose_release(releases: Sequence[Release], wanted: WantedOperator) -> Release | None:
    """A cluster has room for one GPU Operator, whatever its release is called."""
    found = [release for release in releases if wanted.namespace in (None, release.namespace)]
    if len(found) > 1:
        paths = listing(f"{release.namespace}/{release.name}" for release in found)
        raise Ambiguous(f"The cluster has several GPU Operator releases: {paths}. Remove all but one.")
    if releases and not found and wanted.present:
        raise PreconditionFailed(
            f"The GPU Operator is installed in namespace {releases[0].namespace}, not {wanted.namespace}. "
            "Leave namespace out, or remove that installation first."
        )
    return found[0] if found else None


def plan_operator(current: Installation, wanted: WantedOperator, chart: Chart) -> OperatorChange:
    release = current.release
    _refuse_unmanageable(current, wanted)
    running_driver = current.state.driver_version if current.state else None
    values, credentials = target_values(wanted, release, chart, running_driver, current.has_other_nfd)
    old, new = leaves(release.values if release else {}), leaves(values)
    changed = sorted(path for path in old.keys() | new.keys() if old.get(path) != new.get(path))
    if release and not wanted.allow_driver_restart:
        _refuse_driver_restart(current, release, chart, {path: new.get(path) for path in changed})

    def view(version: str, known: Mapping[Path, object]) -> Json:
        # Only what changes: values that someone else gave to Helm may hold secrets.
        return {"chart_version": version, "values": {".".join(path): known[path] for path in changed if path in known}}

    writes = [(_credential_line(current, item), item) for item in credentials]
    before = view(release.chart_version, old) if release else {}
    after = view(chart.version, new)
    for line, item in writes:
        if line:
            after[f"{item.kind} {item.name}"] = "(new content, not shown)"
    namespace_line = _namespace_line(current)
    if namespace_line:
        after["pod_security"] = "privileged"
    return OperatorChange(
        namespace_line=namespace_line,
        credentials=[(line, item) for line, item in writes if line],
        release_line=_release_line(current, wanted, chart, changed),
        values=values,
        before=before,
        after=after,
    )


def plan_removal(current: Installation, wanted: WantedOperator) -> tuple[str | None, list[tuple[str, Json]]]:
    """The line for the release, and the objects of ours to delete after it."""
    release = current.release
    busy = [node.name for node in current.nodes if node.used]
    if release and busy and not wanted.allow_driver_restart:
        raise PreconditionFailed(
            f"Removing the GPU Operator takes the driver from pods that use GPUs on {listing(busy)}. "
            "Stop them, or set allow_driver_restart: true."
        )
    return (
        f"release {release.namespace}/{release.name}: uninstall GPU Operator {release.chart_version}"
        if release
        else None,
        [(f"{item['kind']} {current.namespace}/{name_of(item)}: delete", item) for item in current.credentials],
    )


def operator_summary(current: Installation, chart: Chart, values: Json, is_applied: bool) -> Json:
    driver = dig(merged(chart.values, values), "driver") or {}
    return {
        "release": current.release_name,
        "namespace": current.namespace,
        "chart_version": chart.version,
        "mode": installed_mode(values),
        "driver": {key: driver.get(key) for key in IMAGE_KEYS},
        "ready": is_applied and not operator_problems(current.state),
    }


def _refuse_unmanageable(current: Installation, wanted: WantedOperator) -> None:
    if wanted.login and current.has_other_pull_secret:
        raise PreconditionFailed(
            f"Secret {current.namespace}/{PULL_SECRET} was not made by this module, so it is not overwritten. "
            "Delete it, or name it in values.driver.imagePullSecrets and leave the registry login out."
        )
    release = current.release
    if release is None and current.state is not None:
        raise PreconditionFailed(
            f"The ClusterPolicy {name_of(current.state.policy)} belongs to a GPU Operator that is not a Helm release. "
            "Remove that installation first, or keep it and only run gpu_validate."
        )
    if release and release.status not in ("deployed", "failed"):
        raise PreconditionFailed(
            f"The Helm release {release.namespace}/{release.name} is {release.status}: another Helm run is at work or "
            "was interrupted. Wait for it, undo it with helm rollback, or remove the release with state: absent."
        )


def _refuse_driver_restart(
    current: Installation, release: Release, chart: Chart, changed: Mapping[Path, object]
) -> None:
    is_working = any(node.gpus for node in current.nodes) or (current.state and current.state.runs_a_driver)
    causes = [
        ".".join(path)
        for path, value in changed.items()
        if any(path[: len(prefix)] == prefix for prefix in DRIVER_VALUES)
        and path[:2] != UPGRADE_POLICY
        and value != dig(release.effective_values, *path)
    ]
    if chart.version != release.chart_version:
        causes.insert(0, f"the chart from {release.chart_version} to {chart.version}")
    if release.status == "failed":
        # Helm reports the values that failed, not those that run.
        causes.append("what the failed Helm run left undone")
    if is_working and causes:
        raise PreconditionFailed(
            f"Changing {listing(causes)} restarts the GPU drivers and stops the pods that use them. "
            "Set allow_driver_restart: true to allow it."
        )


def _namespace_line(current: Installation) -> str | None:
    if current.namespace_object is None:
        return f"namespace {current.namespace}: create, with privileged pods allowed"
    if label(current.namespace_object, POD_SECURITY_LABEL) != "privileged":
        return f"namespace {current.namespace}: allow privileged pods"
    return None


def _credential_line(current: Installation, credential: Credential) -> str | None:
    stored = current.stored(credential)
    if stored and all(dig(stored, "data", key) == value for key, value in credential.data.items()):
        return None
    verb = "update" if stored else "store"
    return f"{credential.kind} {current.namespace}/{credential.name}: {verb} {credential.purpose}"


def _release_line(current: Installation, wanted: WantedOperator, chart: Chart, changed: Sequence[Path]) -> str | None:
    release = current.release
    if release is None:
        return f"release {current.namespace}/{CHART_NAME}: install GPU Operator {chart.version} in {wanted.mode} mode"
    parts = []
    if chart.version != release.chart_version:
        parts.append(f"change the chart from {release.chart_version} to {chart.version}")
    if changed:
        parts.append("change " + listing(".".join(path) for path in changed))
    if release.status == "failed":
        parts.append("retry after a failed Helm run")
    elif current.state is None and dig(release.effective_values, "clusterPolicy", "deployCR") is not False:
        parts.append("restore the missing ClusterPolicy")
    return f"release {release.namespace}/{release.name}: {'; '.join(parts)}" if parts else None
