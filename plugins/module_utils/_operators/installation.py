"""What the GPU Operator and the Network Operator share: a Helm release, its namespace and its Secrets."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._core.documents import Json, Path, dig, label, leaves, merged, name_of, nested
from .._core.errors import Ambiguous, InvalidInput, NotAllowed, PreconditionFailed
from .._core.text import dns_label, listing, quoted_text, version_numbers
from .._core.url import URL_LOGIN
from .credentials import Credential, RegistryLogin, registry_login
from .helm_release import Chart, ChartSource, Release, chart_source
from .images import NFD, parse_registry

NVIDIA_CHARTS = "https://helm.ngc.nvidia.com/nvidia"
POD_SECURITY_LABEL = "pod-security.kubernetes.io/enforce"
ABANDONED_AFTER_SECONDS = 1800
TOLERATED_TAINTS = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master", "nvidia.com/gpu")
VERSION_KEYS = ("version", "tag")
# The numbers that order a chart's, a GPU driver's or a NIC driver's version. Only newer NIC drivers name their DOCA.
ORDERED_VERSION = re.compile(r"(?:v|doca[0-9.]+-)?([0-9]+(?:[-.][0-9]+)*)(?![0-9a-z])")


@dataclass(frozen=True)
class Product:
    chart: str
    title: str
    namespace: str

    @property
    def pull_secret(self) -> str:
        return f"{self.chart}-registry"

    @property
    def labels(self) -> dict[str, str]:
        return {"app.kubernetes.io/managed-by": "gpuops.vsphere", "app.kubernetes.io/part-of": self.chart}


GPU_OPERATOR = Product("gpu-operator", "GPU Operator", "gpu-operator")
NETWORK_OPERATOR = Product("network-operator", "Network Operator", "nvidia-network-operator")


@dataclass(frozen=True)
class WantedRelease:
    product: Product
    source: ChartSource
    present: bool = True
    namespace: str | None = None
    registry: str | None = None
    login: RegistryLogin | None = None
    values: Mapping[str, Any] = field(default_factory=dict)
    allow_driver_restart: bool = False
    allow_downgrade: bool = False
    take_over: bool = False


@dataclass(frozen=True)
class Installation:
    """What the cluster has; the defaults are those of an empty one. `credentials` are the ones that we stored."""

    product: Product
    namespace: str
    namespace_object: Json | None = None
    release: Release | None = None
    credentials: Sequence[Json] = field(default=(), repr=False)
    has_other_pull_secret: bool = False
    has_other_nfd: bool = False

    @property
    def release_name(self) -> str:
        return self.release.name if self.release else self.product.chart

    @property
    def runs_the_only_nfd(self) -> bool:
        return bool(self.release and dig(self.release.effective_values, "nfd", "enabled") and not self.has_other_nfd)

    def stored(self, credential: Credential) -> Json | None:
        matches = (
            item for item in self.credentials if (item["kind"], name_of(item)) == (credential.kind, credential.name)
        )
        return next(matches, None)


@dataclass(frozen=True)
class ReleaseChange:
    """A line that is None, like an empty list, means that there is nothing to write for that part."""

    namespace_line: str | None
    credentials: Sequence[tuple[str, Credential]]
    release_line: str | None
    values: Json
    changed: Mapping[Path, object]
    before: Json
    after: Json
    missing_crds: Sequence[Json] = field(default=(), repr=False)
    stops_pods: bool = False

    @property
    def lines(self) -> list[str]:
        return list(filter(None, [self.namespace_line, *(write[0] for write in self.credentials), self.release_line]))


def wanted_release(params: Mapping[str, Any], product: Product) -> WantedRelease:
    present = params.get("state") != "absent"
    return WantedRelease(
        product=product,
        source=chart_source(params, product.chart, NVIDIA_CHARTS),
        present=present,
        namespace=None if params.get("namespace") is None else dns_label(params["namespace"], "namespace"),
        registry=parse_registry(params.get("registry")) if present else None,
        login=registry_login(params) if present else None,
        values=raw_values(params.get("values"), "values") if present else {},
        allow_driver_restart=bool(params.get("allow_driver_restart")),
        allow_downgrade=bool(params.get("allow_downgrade")),
        take_over=bool(params.get("take_over")),
    )


def raw_values(given: Mapping[str, Any] | None, option: str) -> Json:
    for key in given or ():
        if "." in str(key):
            raise InvalidInput(
                f"{option} has the key '{key}', but dots in keys are not expanded. Nest the keys, as in a YAML file."
            )
    for path, value in leaves(given or {}).items():
        if path[-1] in VERSION_KEYS and isinstance(value, float):
            quoted_text(value, ".".join((option, *path)))
    return dict(given or {})


def choose_release(releases: Sequence[Release], wanted: WantedRelease) -> Release | None:
    """A cluster can run only one of each operator, whatever its release is called."""
    title = wanted.product.title
    found = [release for release in releases if wanted.namespace in (None, release.namespace)]
    if len(found) > 1:
        paths = listing(f"{release.namespace}/{release.name}" for release in found)
        raise Ambiguous(f"The cluster has several {title} releases: {paths}. Remove all but one.")
    if releases and not found and wanted.present:
        raise PreconditionFailed(
            f"The {title} is installed in namespace {releases[0].namespace}, not {wanted.namespace}. "
            "Leave namespace out, or remove that installation first."
        )
    return found[0] if found else None


def plan_release(
    current: Installation,
    wanted: WantedRelease,
    chart: Chart,
    values: Json,
    credentials: Sequence[Credential],
    repair: str | None = None,
) -> ReleaseChange:
    """`repair` is a reason to run Helm even if chart and values stay."""
    _refuse_unmanageable(current, wanted)
    release = current.release
    if release and release.status == "deployed":
        refuse_downgrade(wanted, "chart", release.chart_version, chart.version)
    changed, old, new = difference(release.values if release else {}, values)
    before = {"chart_version": release.chart_version, "values": old} if release else {}
    after: Json = {"chart_version": chart.version, "values": new}
    if release and release.status != "deployed":
        before["status"], after["status"] = release.status, "deployed"
    writes = [(line, item) for item in credentials if (line := _credential_line(current, item))]
    after.update({f"{write[1].kind} {write[1].name}": "(new content, not shown)" for write in writes})
    namespace_line = _namespace_line(current)
    if namespace_line:
        after["pod_security"] = "privileged"
    release_line = _release_line(current, chart, values, list(changed), repair)
    return ReleaseChange(namespace_line, writes, release_line, values, changed, before, after)


def are_all_tainted(nodes: Sequence[Json]) -> bool:
    """Ignores Kubernetes' own taints, such as the taint of a cordoned node."""

    def repels(taint: Json) -> bool:
        return taint.get("effect") != "PreferNoSchedule" and not taint["key"].startswith("node.kubernetes.io/")

    return bool(nodes) and all(any(map(repels, dig(node, "spec", "taints") or ())) for node in nodes)


def with_cleanup_tolerations(values: Json, chart: Chart, all_nodes_tainted: bool) -> Json:
    """Of both charts' pods, only the garbage collector of Node Feature Discovery tolerates no taint."""
    effective, path = merged(chart.values, values), (NFD, "gc", "tolerations")
    if not all_nodes_tainted or not dig(effective, "nfd", "enabled") or dig(effective, *path):
        return values
    return merged(values, nested(path, [{"key": key, "operator": "Exists"} for key in TOLERATED_TAINTS]))


def refuse_downgrade(wanted: WantedRelease, what: str, installed: object, declared: object) -> None:
    """A digest has no order, and a bare branch is no older than its releases."""
    old, new = (ORDERED_VERSION.match(str(version)) for version in (installed, declared))
    if old and new and not wanted.allow_downgrade:
        steps = (after - before for before, after in zip(version_numbers(old[1]), version_numbers(new[1])))
        if next(filter(None, steps), 0) < 0:
            raise NotAllowed(
                ["allow_downgrade"],
                f"Changing the {wanted.product.title}'s {what} {installed} -> {declared} is a downgrade. Declare the "
                "installed version, or set allow_downgrade: true. While drivers are running, a downgrade also needs "
                "allow_driver_restart: true.",
            )


def change_phrases(changed: Sequence[Path], old: Json, new: Json) -> list[str]:
    """Versions read from -> to. Other values are only named, since they may be long or secret."""
    phrases, others = [], []
    for path in changed:
        before, after = dig(old, *path) or "none", dig(new, *path) or "none"
        if path[-1] not in VERSION_KEYS:
            others.append(".".join(path))
        elif before == after:
            phrases.append(f"keep {'.'.join(path)} at {after}")
        else:
            phrases.append(f"{'.'.join(path)} {before} -> {after}")
    return [*phrases, *([f"change {listing(others)}"] if others else [])]


def difference(old: Mapping[str, Any], new: Mapping[str, Any]) -> tuple[dict[Path, Any], Json, Json]:
    """The new value at each path that changes, and both sides of a diff.

    The diff has only what changes, even of a list: values that someone else gave to Helm may hold secrets.
    """
    was, becomes = leaves(old), leaves(new)
    paths = sorted(path for path in was.keys() | becomes.keys() if was.get(path) != becomes.get(path))

    def side(own: Mapping[Path, Any], other: Mapping[Path, Any]) -> Json:
        return {".".join(path): _shown(own[path], other.get(path)) for path in paths if path in own}

    return {path: becomes.get(path) for path in paths}, side(was, becomes), side(becomes, was)


def plan_removal(current: Installation, wanted: WantedRelease) -> tuple[str | None, list[tuple[str, Json]]]:
    """The line for the release, and the objects of ours to delete after it."""
    release = current.release
    leftovers = [(f"{item['kind']} {current.namespace}/{name_of(item)}: delete", item) for item in current.credentials]
    if release is None:
        return None, leftovers
    _refuse_live_helm_run(release, wanted)
    what = f"{current.product.title} {release.chart_version}"
    if not release.can_run_removal_hooks:
        what += (
            " without its hooks, because they cannot log in to the registry; the nodes keep the labels of Node "
            "Feature Discovery"
        )
    return f"release {release.namespace}/{release.name}: uninstall {what}", leftovers


def _shown(value: object, other: object) -> object:
    if isinstance(value, list):
        return [_shown(item, None) for item in value if not (isinstance(other, list) and item in other)] or (
            "(entries that stay are not shown)" if value else []
        )
    if isinstance(value, Mapping):
        return {key: _shown(item, None) for key, item in value.items()}
    return URL_LOGIN.sub("********@", value) if isinstance(value, str) else value


def _refuse_unmanageable(current: Installation, wanted: WantedRelease) -> None:
    if wanted.login and current.has_other_pull_secret:
        raise PreconditionFailed(
            f"Secret {current.namespace}/{current.product.pull_secret} was not created by this module, so it is not "
            "overwritten. Delete the Secret, or list it under imagePullSecrets in values and remove "
            "registry_username and registry_password."
        )
    if current.release:
        _refuse_live_helm_run(current.release, wanted)


def _refuse_live_helm_run(release: Release, wanted: WantedRelease) -> None:
    if release.is_interrupted and not wanted.take_over and release.idle_seconds < ABANDONED_AFTER_SECONDS:
        raise PreconditionFailed(
            f"The Helm release {release.namespace}/{release.name} is {release.status}, so another Helm run is in "
            "progress or was interrupted. This module recovers a release that has not changed for "
            f"{ABANDONED_AFTER_SECONDS // 60} minutes. If you know that the other run has ended, set take_over: true, "
            "or undo that run with helm rollback."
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


def _release_line(
    current: Installation, chart: Chart, values: Json, changed: Sequence[Path], repair: str | None
) -> str | None:
    release = current.release
    if release is None:
        return f"release {current.namespace}/{current.release_name}: install {current.product.title} {chart.version}"
    parts = []
    if chart.version != release.chart_version:
        parts.append(f"chart {release.chart_version} -> {chart.version}")
    parts += change_phrases(changed, release.effective_values, merged(chart.values, values))
    if release.status == "failed":
        parts.append("retry after a failed Helm run")
    elif release.is_interrupted:
        parts.append(f"recover from an interrupted Helm run ({release.status})")
    elif repair:
        parts.append(repair)
    return f"release {release.namespace}/{release.name}: {'; '.join(parts)}" if parts else None
