"""What the audit is told to expect."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from .._core.documents import without_none
from .._core.errors import InvalidInput
from .._core.text import dns_label, listing, name_list, near_names, optional_name, optional_number
from .._kubeflow.release import parse_components
from .._operators.guest_driver import parse_cuda_version
from .._operators.images import parse_registry
from .._report.findings import SEVERITIES
from .._storage import vsan_policy
from .._vcenter.inventory import Scope, parse_scope

LOCATING = ("kubeconfig", "context", "host")
DIRECT = (*LOCATING, "api_key", "ca_cert", "validate_certs")
POLICY_SETTINGS = ("failures_to_tolerate", "raid", "stripes")
NEVER = "never"


@dataclass(frozen=True)
class NamedNamespace:
    name: str
    vm_classes: tuple[str, ...] = ()
    policies: tuple[str, ...] = ()


@dataclass(frozen=True)
class NamedKubeflow:
    components: tuple[str, ...] | None = None
    registry: str | None = None


@dataclass(frozen=True)
class NamedCluster:
    """`connection` has the options that reach it. It is None for one on a Supervisor of the audited vCenter."""

    name: str
    namespace: str | None = None
    connection: Mapping[str, Any] | None = field(default=None, repr=False)
    standalone: bool = False
    expected_nodes: int | None = None
    cuda_version: str | None = None
    kubeflow: NamedKubeflow | None = None

    @property
    def title(self) -> str:
        return f"cluster {self.namespace}/{self.name}" if self.namespace else f"cluster {self.name}"


@dataclass(frozen=True)
class Request:
    """`policies` has the declared settings of each storage policy, and `services` those of vSAN in `vsan_scope`."""

    scope: Scope
    discover: bool
    profiles: tuple[str, ...]
    vm_classes: tuple[str, ...]
    namespaces: tuple[NamedNamespace, ...]
    clusters: tuple[NamedCluster, ...]
    policies: Mapping[str, Mapping[str, int]]
    services: Mapping[str, bool]
    vsan_scope: Scope
    checks_license: bool
    skip: tuple[str, ...]
    fail_on: str | None


def parse_request(params: Mapping[str, Any], rule_ids: Sequence[str]) -> Request:
    clusters = tuple(_clusters(params))
    namespaces = {item.name: item for item in _namespaces(params["namespaces"] or ())}
    for name in filter(None, (cluster.namespace for cluster in clusters)):
        namespaces.setdefault(name, NamedNamespace(name))
    vsan = without_none(params["vsan_services"] or {})
    return Request(
        scope=parse_scope(params),
        discover=not (clusters or namespaces) if params["discover"] is None else params["discover"],
        profiles=_names(params["directpath_profiles"], "directpath_profiles"),
        vm_classes=_names(params["vm_classes"], "vm_classes"),
        namespaces=tuple(namespaces.values()),
        clusters=clusters,
        policies=dict(map(_policy, params["storage_policies"] or ())),
        services={key: vsan[key] for key in ("unmap", "file_service") if key in vsan},
        vsan_scope=parse_scope({**params, **vsan}),
        checks_license=params["check_license"],
        skip=_skip(params["skip"], rule_ids),
        fail_on=parse_fail_on(params["fail_on"], "fail_on"),
    )


def parse_fail_on(value: object, option: str) -> str | None:
    word = NEVER if value is None or value is False else str(value).strip().lower()
    if word not in (NEVER, *SEVERITIES):
        raise InvalidInput(f"{option} must be one of {listing((NEVER, *SEVERITIES))}, not {value!r}.")
    return None if word == NEVER else word


def _names(value: object, option: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name_list(value, option) or ()))


def _skip(value: object, rule_ids: Sequence[str]) -> tuple[str, ...]:
    """An AWX survey gives several patterns in one string, and an empty string for none."""
    typed = () if isinstance(value, str) and not value.strip() else _names(value, "skip")
    patterns = tuple(word for item in typed for word in item.lower().replace(",", " ").split())
    for pattern in patterns:
        if not any(fnmatchcase(rule_id, pattern) for rule_id in rule_ids):
            raise InvalidInput(f"skip: there is no rule '{pattern}'.{near_names(pattern, rule_ids)}")
    return patterns


def _policy(item: Mapping[str, Any]) -> tuple[str, dict[str, int]]:
    wanted = vsan_policy.parse_request(item)
    return wanted.name, without_none({setting: getattr(wanted, setting) for setting in POLICY_SETTINGS})


def _namespaces(items: Iterable[Mapping[str, Any]]) -> Iterable[NamedNamespace]:
    for index, item in enumerate(items):
        where = f"namespaces[{index}]"
        yield NamedNamespace(
            dns_label(item["name"], f"{where}.name"),
            _names(item["vm_classes"], f"{where}.vm_classes"),
            _names(item["storage_policies"], f"{where}.storage_policies"),
        )


def _clusters(params: Mapping[str, Any]) -> Iterable[NamedCluster]:
    """Items that reach one cluster are joined, and the later one's expectations win."""
    joined: dict[object, dict[str, Any]] = {}
    for index, item in enumerate(params["clusters"] or ()):
        where = f"clusters[{index}]"
        key, place = _place(item, params, where)
        kubeflow = item["kubeflow"]
        expectations = {
            "expected_nodes": optional_number(item["expected_nodes"], f"{where}.expected_nodes"),
            "cuda_version": parse_cuda_version(item["cuda_version"]),
            "kubeflow": None if kubeflow is None else _kubeflow(kubeflow),
        }
        joined.setdefault(key, place).update(without_none(expectations))
    return (NamedCluster(**fields) for fields in joined.values())


def _kubeflow(item: Mapping[str, Any]) -> NamedKubeflow:
    return NamedKubeflow(parse_components(item["components"]), parse_registry(item["registry"]))


def _place(item: Mapping[str, Any], params: Mapping[str, Any], where: str) -> tuple[object, dict[str, Any]]:
    """A key that identifies the cluster, and the fields that say how to reach it."""
    direct, supervisor = without_none({key: item[key] for key in DIRECT}), item["supervisor"]
    name = optional_name(item["name"], f"{where}.name")
    if supervisor is None:
        shown = name or item["context"] or item["kubeconfig"] or item["host"] or "of the environment"
        if item["standalone"] and not direct:
            return ("standalone", shown), {"name": shown, "standalone": True}
        if name and not direct.keys() & LOCATING:
            # Findings must not bear this name while they are about the kubeconfig's current context.
            direct["context"] = name
        connection = {**dict.fromkeys(DIRECT), **direct, "supervisor": None}
        return tuple(map(direct.get, LOCATING)), {"name": shown, "connection": connection}
    if direct:
        raise InvalidInput(f"{where}: supervisor cannot be combined with {listing(direct)}. Give one way to connect.")
    namespace = dns_label(supervisor["namespace"], f"{where}.supervisor.namespace")
    workload = dns_label(supervisor["workload_cluster"], f"{where}.supervisor.workload_cluster")
    own = {key: params.get(key) for key in supervisor if key not in ("datacenter", "cluster")}
    settings = {**supervisor, **own, **without_none(supervisor)}
    if all(settings[key] == own[key] for key in ("hostname", "port", "username", "password", "address")):
        return (namespace, workload), {"name": workload, "namespace": namespace}
    connection = {**dict.fromkeys(DIRECT), "supervisor": settings}
    key = (settings["hostname"], settings["port"], settings["address"], namespace, workload)
    return key, {"name": f"{namespace}/{workload}", "connection": connection}
