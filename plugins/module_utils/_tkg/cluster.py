"""A workload cluster as the task declares it. None always means "leave it as it is"."""

from __future__ import annotations

import ipaddress
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._core.documents import Json
from .._core.errors import InvalidInput
from .._core.text import dns_label, one_name, quoted_text, whole_number
from .egress import Proxy, parse_proxy, parse_trusted_cas

OBJECT_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")
LABEL_VALUE = re.compile(r"([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?", re.ASCII)
LABEL_KEY = re.compile(rf"({OBJECT_NAME.pattern}/)?[A-Za-z0-9]([-\w.]{{0,61}}[A-Za-z0-9])?", re.ASCII)
VERSION = re.compile(r"v[0-9]+\.[0-9]+(\.[0-9]+(\+[-a-z0-9.]+)?)?")
CAPACITY = re.compile(r"([1-9][0-9]*) ?([MGT])(i?)B?", re.IGNORECASE)
CONTROL_PLANE_SIZES = (1, 3, 5)
# The class variables that have options of their own, and the one that belongs to the Supervisor.
MANAGED_VARIABLES = (
    *("vmClass", "storageClass", "volumes", "node"),
    *("nodePoolVolumes", "nodePoolLabels", "nodePoolTaints", "TKR_DATA"),
)


@dataclass(frozen=True)
class Volume:
    name: str
    mount_path: str
    capacity: str
    storage_class: str | None = None


class Autoscale(NamedTuple):
    min_replicas: int
    max_replicas: int


@dataclass(frozen=True)
class WantedPool:
    name: str
    present: bool = True
    vm_class: str | None = None
    replicas: int | None = None
    initial_replicas: int | None = None
    gpu: bool | None = None
    os_version: str | None = None
    zone: str | None = None
    volumes: tuple[Volume, ...] | None = None
    labels: Mapping[str, str] | None = None
    taints: tuple[Json, ...] | None = None
    autoscale: Autoscale | None = None
    stops_autoscaling: bool = False
    max_surge: int | None = None
    max_unavailable: int | None = None


@dataclass(frozen=True)
class WantedCluster:
    name: str
    namespace: str
    present: bool = True
    version: str | None = None
    storage_class: str | None = None
    cluster_class: str | None = None
    pod_cidr: str | None = None
    service_cidr: str | None = None
    control_plane_replicas: int | None = None
    control_plane_class: str | None = None
    control_plane_os_version: str | None = None
    pools: tuple[WantedPool, ...] = ()
    proxy: Proxy | None = None
    trusted_cas: Mapping[str, str] = field(default_factory=dict)
    variables: Json = field(default_factory=dict, repr=False)
    allow_node_replacement: bool = False
    allow_scale_in: bool = False
    api: str = "auto"

    @property
    def title(self) -> str:
        return f"cluster {self.namespace}/{self.name}"


def vsphere_namespace(params: Mapping[str, Any]) -> str:
    given = [params.get("namespace"), (params.get("supervisor") or {}).get("namespace")]
    names = sorted({dns_label(name, "namespace") for name in given if name is not None})
    if not names:
        raise InvalidInput("No vSphere Namespace was given. Set namespace.")
    if len(names) > 1:
        raise InvalidInput(f"namespace and supervisor.namespace disagree ({' and '.join(names)}). Give only one.")
    return names[0]


def wanted_cluster(params: Mapping[str, Any], ca_files: Mapping[str, bytes] | None = None) -> WantedCluster:
    """`ca_files` has the content of each of trusted_cas."""
    control_plane = params.get("control_plane") or {}
    size = control_plane.get("replicas")
    if size is not None and size not in CONTROL_PLANE_SIZES:
        raise InvalidInput(f"control_plane.replicas must be 1, 3 or 5, not {size}: etcd needs an odd number.")
    pools = tuple(_pool(pool) for pool in params.get("node_pools") or ())
    _refuse_repeats((pool.name for pool in pools), "node_pools")
    declares_cluster = any(params.get(option) for option in ("version", "storage_class", "control_plane"))
    if params.get("state") == "absent" and pools and not declares_cluster:
        raise InvalidInput(
            "state: absent deletes the whole cluster, and this task names only node pools. To remove a pool, put "
            "state: absent on that pool. To delete the cluster, remove the option node_pools."
        )
    return WantedCluster(
        name=dns_label(params["name"], "name"),
        namespace=vsphere_namespace(params),
        present=params.get("state") != "absent",
        version=None if params.get("version") is None else parse_version(params["version"]),
        storage_class=_object_name(params.get("storage_class"), "storage_class"),
        cluster_class=_object_name(params.get("cluster_class"), "cluster_class"),
        pod_cidr=_cidr(params.get("pod_cidr"), "pod_cidr"),
        service_cidr=_cidr(params.get("service_cidr"), "service_cidr"),
        control_plane_replicas=size,
        control_plane_class=_object_name(control_plane.get("vm_class"), "control_plane.vm_class"),
        control_plane_os_version=_os_version(control_plane.get("os_version"), "control_plane.os_version"),
        pools=pools,
        proxy=parse_proxy(params.get("proxy")),
        trusted_cas=parse_trusted_cas(ca_files or {}),
        variables=_variables(params.get("variables") or {}),
        allow_node_replacement=bool(params.get("allow_node_replacement")),
        allow_scale_in=bool(params.get("allow_scale_in")),
        api=params.get("api") or "auto",
    )


def parse_version(value: object) -> str:
    """Accepts 1.34, v1.34.1, a Kubernetes version, or the name or the version of a release."""
    text = quoted_text(value, "version")
    version = "v" + text.lower().removeprefix("v").replace("---", "+")
    if not VERSION.fullmatch(version):
        raise InvalidInput(f"version: '{text}' is not like 1.34, v1.34.1 or v1.34.1+vmware.1-vkr.4.")
    return version


def version_matches(wanted: str, actual: str | None) -> bool:
    """Whether `wanted` is `actual` or whole leading components of it: v1.3 does not match v1.32."""
    parts = re.split(r"[-.+]+", wanted)
    return re.split(r"[-.+]+", actual or "")[: len(parts)] == parts


def version_numbers(version: str) -> tuple[int, ...]:
    """Major, minor and, if given, patch."""
    return tuple(int(number) for number in re.findall(r"[0-9]+", re.split(r"[-+]", version)[0]))


def _pool(params: Mapping[str, Any]) -> WantedPool:
    name = dns_label(params["name"], "node_pools.name")
    option = f"node_pools[{name}]"

    def count(key: str) -> int | None:
        return None if params.get(key) is None else whole_number(params[key], f"{option}.{key}")

    def each(key: str, parse: Any) -> tuple[Any, ...] | None:
        return None if params.get(key) is None else tuple(parse(item, f"{option}.{key}") for item in params[key])

    pool = WantedPool(
        name=name,
        present=params.get("state") != "absent",
        vm_class=_object_name(params.get("vm_class"), f"{option}.vm_class"),
        replicas=count("replicas"),
        initial_replicas=count("initial_replicas"),
        gpu=params.get("gpu"),
        os_version=_os_version(params.get("os_version"), f"{option}.os_version"),
        zone=None if params.get("zone") is None else one_name(params["zone"], f"{option}.zone"),
        volumes=each("volumes", _volume),
        labels=dict(_label(key, value, f"{option}.labels") for key, value in (params.get("labels") or {}).items()),
        taints=each("taints", _taint),
        autoscale=_autoscale(params, option),
        stops_autoscaling=(params.get("autoscale") or {}).get("enabled") is False,
        max_surge=count("max_surge"),
        max_unavailable=count("max_unavailable"),
    )
    _refuse_repeats((volume.name for volume in pool.volumes or ()), f"{option}.volumes")
    _refuse_repeats((volume.mount_path for volume in pool.volumes or ()), f"{option}.volumes")
    _refuse_repeats((f"{taint['key']}:{taint['effect']}" for taint in pool.taints or ()), f"{option}.taints")
    return pool


def _os_version(value: object, option: str) -> str | None:
    version = None if value is None else quoted_text(value, option)
    if version and not re.fullmatch(r"[0-9]{2}\.[0-9]{2}", version):
        raise InvalidInput(f"{option}: '{version}' is not an Ubuntu version such as 22.04.")
    return version


def _variables(given: Mapping[str, Any]) -> Json:
    for name in MANAGED_VARIABLES:
        if name in given:
            raise InvalidInput(
                f"The option variables cannot set {name}. Use the options storage_class, control_plane and node_pools."
            )
    return dict(given)


def _autoscale(pool: Mapping[str, Any], option: str) -> Autoscale | None:
    params = pool.get("autoscale")
    if params is None:
        return None
    if params.get("enabled") is False:
        if pool.get("replicas") is None:
            raise InvalidInput(f"{option}: with autoscale.enabled false, replicas must say how many nodes to keep.")
        return None
    if pool.get("replicas") is not None or pool.get("initial_replicas") is not None:
        raise InvalidInput(f"{option}: autoscale, replicas and initial_replicas are mutually exclusive. Keep one.")
    if params.get("min_replicas") is None or params.get("max_replicas") is None:
        raise InvalidInput(f"{option}.autoscale needs both min_replicas and max_replicas.")
    least = whole_number(params["min_replicas"], f"{option}.autoscale.min_replicas")
    return Autoscale(least, whole_number(params["max_replicas"], f"{option}.autoscale.max_replicas", max(least, 1)))


def _volume(params: Mapping[str, Any], option: str) -> Volume:
    size = CAPACITY.fullmatch(str(params["capacity"]).strip())
    if not size:
        raise InvalidInput(f"{option}.capacity: '{params['capacity']}' is not a size with a unit, such as 50Gi.")
    mount_path = params["mount_path"].strip().rstrip("/")
    if not mount_path.startswith("/"):
        raise InvalidInput(f"{option}.mount_path: '{params['mount_path']}' is not an absolute path below /.")
    return Volume(
        name=dns_label(params["name"], f"{option}.name"),
        mount_path=mount_path,
        capacity=f"{size[1]}{size[2].upper()}{size[3].lower()}",
        storage_class=_object_name(params.get("storage_class"), f"{option}.storage_class"),
    )


def _taint(params: Mapping[str, Any], option: str) -> Json:
    key, value = _label(params["key"], params.get("value"), option)
    return {"key": key, "value": value, "effect": params.get("effect") or "NoSchedule"}


def _label(key: object, value: object, option: str) -> tuple[str, str]:
    name = one_name(key, option)
    text = "" if value is None or value == "" else one_name(value, f"{option} '{name}'")
    if not (LABEL_KEY.fullmatch(name) and LABEL_VALUE.fullmatch(text)):
        raise InvalidInput(
            f"{option}: Kubernetes does not accept '{name}={text}'. Keys and values can have at most 63 letters, "
            "digits and inner '-', '_' or '.', and a key may start with a domain and '/'."
        )
    return name, text


def _object_name(value: object, option: str) -> str | None:
    if value is None:
        return None
    name = one_name(value, option)
    if not OBJECT_NAME.fullmatch(name):
        guess = re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-.")
        hint = f" The Supervisor probably calls it '{guess}'." if guess else ""
        raise InvalidInput(f"{option}: '{name}' is not a Kubernetes name (lower-case letters, digits, '-', '.').{hint}")
    return name


def _cidr(value: object, option: str) -> str | None:
    if value is None:
        return None
    text = quoted_text(value, option)
    try:
        network = ipaddress.ip_network(text)
    except ValueError as error:
        raise InvalidInput(f"{option} must be a network such as 10.96.0.0/12: {error}.") from None
    if network.num_addresses == 1:
        raise InvalidInput(f"{option} must be a network such as 10.96.0.0/12, not the single address {text}.")
    return str(network)


def _refuse_repeats(names: Iterable[str], option: str) -> None:
    for name, times in Counter(names).items():
        if times > 1:
            raise InvalidInput(f"{option} names '{name}' {times} times. Keep one entry.")
