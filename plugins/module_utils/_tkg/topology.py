"""The parts of a Cluster that we manage, read from and written to its manifest.

A write starts from the stored manifest and touches only what differs, so whatever the Supervisor added survives.
Both API versions and both sets of class variables are known only here.
"""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._core.documents import Json, dig, label, merged, named, without_none
from .catalog import ClusterClass
from .cluster import MANAGED_VARIABLES, Autoscale, Volume

API_GROUP = "cluster.x-k8s.io"
API_VERSIONS = ("v1beta2", "v1beta1")
OS_ANNOTATION = "run.tanzu.vmware.com/resolve-os-image"
AUTOSCALER_ANNOTATION = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
AUTOSCALER_MAX_ANNOTATION = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
RELEASE_LABEL = "run.tanzu.vmware.com/tkr"


@dataclass(frozen=True)
class Pool:
    """Settings in effect, whether the pool overrides them or inherits them from the cluster."""

    name: str
    vm_class: str | None
    replicas: int | None
    autoscale: Autoscale | None = None
    os: Mapping[str, str] = field(default_factory=dict)
    volumes: tuple[Volume, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    taints: tuple[Json, ...] = ()
    # A number of nodes, or a percentage that someone else wrote.
    max_surge: int | str | None = None
    max_unavailable: int | str | None = None
    zone: str | None = None
    # These two hold only what the pool has for itself.
    storage_class: str | None = None
    overrides: Json = field(default_factory=dict, repr=False)


BLANK_POOL = Pool("", None, None)


@dataclass(frozen=True)
class Topology:
    """`inherited` has the settings that a new pool takes from the cluster.

    `variables` and the overrides are those that have no field of their own.
    """

    version: str
    storage_class: str | None
    control_plane_class: str | None
    control_plane_replicas: int | None
    pod_cidr: str | None
    service_cidr: str | None
    pools: tuple[Pool, ...]
    release: str | None = None
    inherited: Pool = BLANK_POOL
    variables: Json = field(default_factory=dict, repr=False)
    control_plane_os: Mapping[str, str] = field(default_factory=dict)
    control_plane_storage_class: str | None = None
    control_plane_overrides: Json = field(default_factory=dict, repr=False)

    def pool(self, name: str) -> Pool | None:
        return next((pool for pool in self.pools if pool.name == name), None)


def class_name(cluster: Json) -> str:
    return str(dig(cluster, "spec", "topology", "classRef", "name") or dig(cluster, "spec", "topology", "class"))


def read_topology(cluster: Json) -> Topology:
    topology = dig(cluster, "spec", "topology") or {}
    shared = _values(topology.get("variables"))
    overrides = _values(dig(topology, "controlPlane", "variables", "overrides"))

    def cidr(kind: str) -> str | None:
        return next(iter(dig(cluster, "spec", "clusterNetwork", kind, "cidrBlocks") or ()), None)

    return Topology(
        version=topology.get("version", ""),
        storage_class=_text(shared.get("storageClass")),
        control_plane_class=_text({**shared, **overrides}.get("vmClass")),
        control_plane_replicas=dig(topology, "controlPlane", "replicas"),
        pod_cidr=cidr("pods"),
        service_cidr=cidr("services"),
        pools=tuple(_read_pool(entry, shared) for entry in dig(topology, "workers", "machineDeployments") or ()),
        release=label(cluster, RELEASE_LABEL),
        inherited=_read_pool({"name": ""}, shared),
        variables=_unmanaged(shared),
        control_plane_os=read_os(topology.get("controlPlane") or {}),
        control_plane_storage_class=_text(overrides.get("storageClass")),
        control_plane_overrides=_unmanaged(overrides),
    )


def new_manifest(name: str, namespace: str, api_version: str, cluster_class: ClusterClass, target: Topology) -> Json:
    if api_version == "v1beta1":
        reference: Json = without_none({"class": cluster_class.name, "classNamespace": cluster_class.namespace})
    else:
        reference = {"classRef": without_none({"name": cluster_class.name, "namespace": cluster_class.namespace})}
    variables = {"vmClass": target.control_plane_class, "storageClass": target.storage_class}
    default_storage = {"defaultStorageClass": target.storage_class}
    old_variables = cluster_class.has_old_variables
    all_variables = {
        **variables,
        **(default_storage if old_variables else {"vsphereOptions": {"persistentVolumes": default_storage}}),
    }
    topology: Json = {
        **reference,
        "version": target.version,
        "controlPlane": {"replicas": target.control_plane_replicas},
        "variables": [{"name": key, "value": value} for key, value in merged(all_variables, target.variables).items()],
    }
    _write_os(topology["controlPlane"], target.control_plane_os)
    _write_pools(topology, target.pools, old_variables, api_version)
    return {
        "apiVersion": f"{API_GROUP}/{api_version}",
        "kind": "Cluster",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"clusterNetwork": network_of(target), "topology": without_none(topology)},
    }


def topology_patch(cluster: Json, target: Topology, old_variables: bool) -> Json:
    """A merge patch that fails if the Cluster changed since it was read: such a patch replaces lists whole."""
    stored, current = cluster["spec"]["topology"], read_topology(cluster)
    topology = copy.deepcopy(stored)
    topology["version"] = target.version
    if target.control_plane_replicas != current.control_plane_replicas:
        topology.setdefault("controlPlane", {})["replicas"] = target.control_plane_replicas
    if target.storage_class != current.storage_class:
        _assign(topology.setdefault("variables", []), "storageClass", target.storage_class)
    if target.control_plane_class != current.control_plane_class:
        overrides = dig(topology, "controlPlane", "variables", "overrides")
        owner = overrides if named(overrides, "vmClass") else topology.setdefault("variables", [])
        _assign(owner, "vmClass", target.control_plane_class)
    if target.variables != current.variables:
        _write_variables(topology.setdefault("variables", []), target.variables)
    if target.control_plane_overrides != current.control_plane_overrides:
        _write_variables(topology["controlPlane"]["variables"]["overrides"], target.control_plane_overrides)
    if target.control_plane_os != current.control_plane_os:
        _write_os(topology.setdefault("controlPlane", {}), target.control_plane_os)
    _write_pools(topology, target.pools, old_variables, cluster["apiVersion"].rpartition("/")[2])
    return {
        "metadata": {"resourceVersion": cluster["metadata"]["resourceVersion"]},
        "spec": {"topology": {key: value for key, value in topology.items() if value != stored.get(key)}},
    }


def network_of(topology: Topology) -> Json:
    return {
        "pods": {"cidrBlocks": [topology.pod_cidr]},
        "services": {"cidrBlocks": [topology.service_cidr]},
        "serviceDomain": "cluster.local",
    }


def read_os(owner: Json) -> dict[str, str]:
    selector = dig(owner, "metadata", "annotations", OS_ANNOTATION) or ""
    terms = (term.partition("=") for term in selector.split(",") if term.strip())
    return {term[0].strip(): term[2].strip("= ") for term in terms}


def os_selector(os: Mapping[str, str]) -> str:
    return ",".join(f"{key}={value}" if value else key for key, value in os.items())


def mappings_in(value: object) -> list[Json]:
    """Someone's own ClusterClass may give a variable of a known name any shape."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _read_autoscale(entry: Json) -> Autoscale | None:
    annotations = dig(entry, "metadata", "annotations") or {}
    limits = [str(annotations.get(key, "")).strip() for key in (AUTOSCALER_ANNOTATION, AUTOSCALER_MAX_ANNOTATION)]
    return Autoscale(*(int(limit) if limit.isdecimal() else 0 for limit in limits)) if any(limits) else None


def _read_pool(entry: Json, shared: Json) -> Pool:
    overrides = _values(dig(entry, "variables", "overrides"))
    values = {**shared, **overrides}
    rolling = dig(entry.get("rollout") or entry, "strategy", "rollingUpdate") or {}
    labels = dig(values, "node", "labels")
    old_labels = {str(item.get("key")): item.get("value", "") for item in mappings_in(values.get("nodePoolLabels"))}
    taints = mappings_in(dig(values, "node", "taints") or values.get("nodePoolTaints"))
    return Pool(
        name=entry["name"],
        vm_class=_text(values.get("vmClass")),
        replicas=entry.get("replicas"),
        autoscale=_read_autoscale(entry),
        os=read_os(entry),
        volumes=tuple(map(read_volume, mappings_in(values.get("volumes") or values.get("nodePoolVolumes")))),
        labels=labels if labels and isinstance(labels, dict) else old_labels,
        taints=tuple({"value": "", **taint} for taint in taints),
        max_surge=rolling.get("maxSurge"),
        max_unavailable=rolling.get("maxUnavailable"),
        zone=entry.get("failureDomain"),
        storage_class=_text(overrides.get("storageClass")),
        overrides=_unmanaged(overrides),
    )


def read_volume(item: Json) -> Volume:
    capacity = dig(item, "capacity", "storage") or item.get("capacity")
    return Volume(item.get("name", ""), item.get("mountPath", ""), str(capacity), item.get("storageClass"))


def _write_pools(topology: Json, pools: Sequence[Pool], old_variables: bool, api_version: str) -> None:
    stored = dig(topology, "workers", "machineDeployments") or []
    shared = _values(topology.get("variables"))
    entries = []
    for pool in pools:
        entry = named(stored, pool.name)
        if entry is None:
            # A new pool names its class even if the cluster's is the same today, so that it never follows that one.
            overrides = [{"name": "vmClass", "value": pool.vm_class}]
            entry = {"class": "node-pool", "name": pool.name, "variables": {"overrides": overrides}}
        _write_size(entry, pool, api_version)
        _write_pool(entry, pool, shared, old_variables)
        entries.append(entry)
    if entries:
        topology["workers"] = {**(topology.get("workers") or {}), "machineDeployments": entries}
    elif stored:
        # v1beta2 refuses an empty list and an empty `workers`.
        topology["workers"] = {"machineDeployments": None} if dig(topology, "workers", "machinePools") else None


def _write_size(entry: Json, pool: Pool, api_version: str) -> None:
    current = _read_pool(entry, {})
    if pool.replicas is None:
        # The Supervisor refuses a size beside the autoscaler's limits.
        entry.pop("replicas", None)
    else:
        entry["replicas"] = pool.replicas
    if pool.autoscale != current.autoscale:
        keys = (AUTOSCALER_ANNOTATION, AUTOSCALER_MAX_ANNOTATION)
        metadata = entry.pop("metadata", {})
        others = {key: value for key, value in metadata.pop("annotations", {}).items() if key not in keys}
        annotations = {**others, **dict(zip(keys, map(str, pool.autoscale or ())))}
        # v1beta2 refuses empty metadata.
        if metadata or annotations:
            entry["metadata"] = without_none({**metadata, "annotations": annotations or None})
    if (pool.max_surge, pool.max_unavailable) != (current.max_surge, current.max_unavailable):
        owner = entry if api_version == "v1beta1" else entry.setdefault("rollout", {})
        strategy = owner.setdefault("strategy", {})
        limits = without_none({"maxSurge": pool.max_surge, "maxUnavailable": pool.max_unavailable})
        strategy.update(type="RollingUpdate", rollingUpdate={**strategy.get("rollingUpdate", {}), **limits})


def _write_pool(entry: Json, pool: Pool, shared: Json, old_variables: bool) -> None:
    current = _read_pool(entry, shared)

    def override(name: str, value: Any) -> None:
        _assign(entry.setdefault("variables", {}).setdefault("overrides", []), name, value)

    def override_node(part: str, value: Any) -> None:
        in_effect = {**shared, **_values(dig(entry, "variables", "overrides"))}.get("node") or {}
        override("node", {**in_effect, part: value})

    _write_os(entry, pool.os)
    if pool.zone != current.zone:
        entry["failureDomain"] = pool.zone
    if pool.overrides != current.overrides:
        _write_variables(entry["variables"]["overrides"], pool.overrides)
    if pool.vm_class != current.vm_class:
        override("vmClass", pool.vm_class)
    if pool.volumes != current.volumes:
        volumes = [volume_entry(volume, old_variables) for volume in pool.volumes]
        override("nodePoolVolumes" if old_variables else "volumes", volumes)
    if pool.labels != current.labels:
        if old_variables:
            override("nodePoolLabels", [{"key": key, "value": value} for key, value in pool.labels.items()])
        else:
            override_node("labels", dict(pool.labels))
    if pool.taints != current.taints:
        if old_variables:
            override("nodePoolTaints", list(pool.taints))
        else:
            override_node("taints", list(pool.taints))


def _write_os(owner: Json, os: Mapping[str, str]) -> None:
    if os != read_os(owner):
        owner.setdefault("metadata", {}).setdefault("annotations", {})[OS_ANNOTATION] = os_selector(os)


def _write_variables(stored: list[Json], unmanaged: Json) -> None:
    stored[:] = [item for item in stored if item["name"] in (*MANAGED_VARIABLES, *unmanaged)]
    for name, value in unmanaged.items():
        _assign(stored, name, value)


def volume_entry(volume: Volume, nested_capacity: bool) -> Json:
    capacity = {"storage": volume.capacity} if nested_capacity else volume.capacity
    return without_none(
        {
            "name": volume.name,
            "mountPath": volume.mount_path,
            "capacity": capacity,
            "storageClass": volume.storage_class,
        }
    )


def _values(variables: Sequence[Json] | None) -> Json:
    return {variable["name"]: variable.get("value") for variable in variables or ()}


def _unmanaged(values: Json) -> Json:
    return {name: value for name, value in values.items() if name not in MANAGED_VARIABLES}


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _assign(variables: list[Json], name: str, value: Any) -> None:
    variable = named(variables, name)
    if variable is None:
        variables.append({"name": name, "value": value})
    else:
        variable["value"] = value
