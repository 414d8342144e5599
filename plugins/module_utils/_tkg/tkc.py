"""The parts of a TanzuKubernetesCluster that we manage, read from and written to its manifest.

v1alpha2 and v1alpha3 have the same paths. All nodes run one OS: v1alpha3 names it in an annotation, and in v1alpha2
it comes with the release.
"""

from __future__ import annotations

from dataclasses import replace

from .._core.documents import Json, dig, merge_patch, named
from .catalog import TKC_GROUP
from .release import release_name, release_version
from .topology import (
    BLANK_POOL,
    OS_ANNOTATION,
    Pool,
    Topology,
    network_of,
    os_selector,
    read_os,
    read_topology,
    read_volume,
    volume_entry,
)

TKC_KIND = "TanzuKubernetesCluster"


def is_tkc(document: Json) -> bool:
    return document.get("kind") == TKC_KIND


def is_behind_tkc(cluster: Json) -> bool:
    return named(dig(cluster, "metadata", "ownerReferences"), TKC_KIND, key="kind") is not None


def topology_of(document: Json) -> Topology:
    """Of either kind."""
    return _read_tkc(document) if is_tkc(document) else read_topology(document)


def new_tkc(name: str, namespace: str, api_version: str, target: Topology) -> Json:
    return {
        "apiVersion": f"{TKC_GROUP}/{api_version}",
        "kind": TKC_KIND,
        "metadata": {"name": name, "namespace": namespace, **_os_metadata(target)},
        "spec": {
            "topology": {
                "controlPlane": _control_plane(target),
                "nodePools": [_pool_entry(_blank_entry(pool, target), pool) for pool in target.pools],
            },
            "settings": {
                "storage": {"defaultClass": target.storage_class},
                "network": {**network_of(target), **target.variables},
            },
        },
    }


def tkc_patch(tkc: Json, target: Topology) -> Json:
    """A merge patch that fails if the object changed since it was read: it replaces the list of pools whole."""
    current, entries = _read_tkc(tkc), []
    for pool in target.pools:
        entry = dict(named(dig(tkc, "spec", "topology", "nodePools"), pool.name) or _blank_entry(pool, target))
        if entry.get("storageClass") == current.storage_class:
            entry["storageClass"] = target.storage_class
        if target.version != current.version:
            entry["tkr"] = _release_reference(target)
        entries.append(_pool_entry(entry, pool))
    before = _control_plane(current)
    control_plane = {key: value for key, value in _control_plane(target).items() if value != before[key]}
    network = merge_patch(current.variables, target.variables)
    return {
        "metadata": {
            "resourceVersion": tkc["metadata"]["resourceVersion"],
            **(_os_metadata(target) if target.inherited.os != current.inherited.os else {}),
        },
        "spec": {
            "topology": {"controlPlane": control_plane, "nodePools": entries},
            **({"settings": {"network": network}} if network else {}),
        },
    }


def _read_tkc(tkc: Json) -> Topology:
    control_plane = dig(tkc, "spec", "topology", "controlPlane") or {}
    inherited = replace(BLANK_POOL, os=read_os(tkc))
    # One that dates from v1alpha1 may name its release only in the older field, with or without the v.
    older = dig(tkc, "spec", "distribution", "fullVersion") or dig(tkc, "spec", "distribution", "version")
    release = dig(control_plane, "tkr", "reference", "name") or (f"v{older.removeprefix('v')}" if older else "")

    def cidr(kind: str) -> str | None:
        return next(iter(dig(tkc, "spec", "settings", "network", kind, "cidrBlocks") or ()), None)

    def own_storage(entry: Json) -> str | None:
        return None if entry.get("storageClass") == control_plane.get("storageClass") else entry.get("storageClass")

    pools = dig(tkc, "spec", "topology", "nodePools") or ()
    network = dig(tkc, "spec", "settings", "network") or {}
    return Topology(
        version=release_version(release),
        storage_class=control_plane.get("storageClass"),
        control_plane_class=control_plane.get("vmClass"),
        control_plane_replicas=control_plane.get("replicas"),
        pod_cidr=cidr("pods"),
        service_cidr=cidr("services"),
        pools=tuple(replace(_read_pool(entry), os=inherited.os, storage_class=own_storage(entry)) for entry in pools),
        inherited=inherited,
        variables={key: network[key] for key in ("proxy", "trust") if network.get(key)},
        control_plane_os=inherited.os,
    )


def _read_pool(entry: Json) -> Pool:
    return Pool(
        name=entry["name"],
        vm_class=entry.get("vmClass"),
        replicas=entry.get("replicas"),
        volumes=tuple(map(read_volume, entry.get("volumes") or ())),
        labels=entry.get("labels") or {},
        taints=tuple({"value": "", **taint} for taint in entry.get("taints") or ()),
        zone=entry.get("failureDomain"),
    )


def _blank_entry(pool: Pool, target: Topology) -> Json:
    return {"name": pool.name, "storageClass": target.storage_class, "tkr": _release_reference(target)}


def _pool_entry(entry: Json, pool: Pool) -> Json:
    before = _pool_fields(_read_pool(entry))
    return {**entry, **{key: value for key, value in _pool_fields(pool).items() if value != before[key]}}


def _pool_fields(pool: Pool) -> Json:
    return {
        "vmClass": pool.vm_class,
        "replicas": pool.replicas,
        "volumes": [volume_entry(volume, nested_capacity=True) for volume in pool.volumes],
        "labels": dict(pool.labels),
        "taints": list(pool.taints),
        "failureDomain": pool.zone,
    }


def _control_plane(topology: Topology) -> Json:
    return {
        "replicas": topology.control_plane_replicas,
        "vmClass": topology.control_plane_class,
        "storageClass": topology.storage_class,
        "tkr": _release_reference(topology),
    }


def _release_reference(topology: Topology) -> Json:
    return {"reference": {"name": release_name(topology.version)}}


def _os_metadata(topology: Topology) -> Json:
    return {"annotations": {OS_ANNOTATION: os_selector(topology.inherited.os)}} if topology.inherited.os else {}
