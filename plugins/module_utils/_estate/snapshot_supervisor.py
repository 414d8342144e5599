"""The snapshot's Supervisors, VM classes, namespaces and workload clusters."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from .._core.documents import Json
from .._storage.vsan import VsanCluster
from .._supervisor.namespace import Catalogue, Namespace
from .._supervisor.supervisor import Supervisor
from .._supervisor.vm_class import VmClass
from .._supervisor.zones import Zone, staying
from .._tkg.nodes import CONTROL_PLANE
from .._tkg.topology import Pool
from .estate import Estate
from .snapshot_details import Details
from .snapshot_hosts import directpath_entry, group_entries
from .snapshot_names import Names
from .workload import Workload

KUBERNETES_NUMBER = re.compile(r"v?[0-9]+(\.[0-9]+)*")
# The other terms of an OS annotation can name a content library or the user's own image.
OS_TERMS = ("os-name", "os-version")


def supervisor_entry(supervisor: Supervisor, vsan: VsanCluster | None, clusters: Collection[str], names: Names) -> Json:
    return {
        "config_status": supervisor.config_status,
        "kubernetes_status": supervisor.kubernetes_status,
        "file_volumes": bool(vsan and vsan.file_volumes),
        "zones": {
            names.of("zone", zone): [key for key in members if key in clusters]
            for zone, members in (supervisor.zones or {}).items()
        },
    }


def supervisor_parts(estate: Estate, details: Details, clusters: Collection[str], names: Names) -> Json:
    homes = {key: item.moid for item in estate.supervisors if item.moid in clusters for key in item.clusters}
    namespaces = [item for item in estate.namespaces if item.cluster in homes]
    rules = {policy.name: policy for policy in details.policies}
    vms = {
        (details.places[vm.moid].namespace, vm.name): vm.moid
        for vm in details.vms
        if vm.supervisor_managed and vm.moid in details.places
    }
    return {
        "storage_policies": [
            {
                "name": names.policy(name),
                **{key: getattr(rules.get(name), key, None) for key in ("failures_to_tolerate", "raid", "stripes")},
            }
            for name in sorted({*rules, *estate.catalogue.policies.values()})
        ],
        "libraries": names.each("library", sorted(set(estate.catalogue.libraries.values()))),
        "vm_classes": [_vm_class(item, names) for item in estate.classes],
        "namespaces": [_namespace(item, homes[item.cluster], estate.catalogue, names) for item in namespaces],
        "workload_clusters": [
            _workload(item, vms, names)
            for item in estate.workloads.clusters
            if any(item.namespace == namespace.name for namespace in namespaces)
        ],
    }


def _vm_class(item: VmClass, names: Names) -> Json:
    return {
        "name": names.of("class", item.name),
        "description": names.text(item.description),
        "cpu_count": item.cpu_count,
        "memory_mb": item.memory_mb,
        "cpu_reservation": item.cpu_reservation,
        "memory_reservation": item.memory_reservation,
        "vgpus": [names.vgpu(name) for name in item.devices.vgpus],
        "directpath_devices": [directpath_entry(device, names) for device in item.devices.directpath],
        "device_groups": group_entries(item.devices.groups, names),
    }


def _namespace(item: Namespace, home: str, catalogue: Catalogue, names: Names) -> Json:
    """A library or policy that this user cannot see goes by its id."""
    libraries = sorted(catalogue.libraries.get(key, key) for key in item.libraries)
    return {
        "name": names.of("namespace", item.name),
        "cluster": home,
        "description": names.text(item.description),
        "vm_classes": names.each("class", sorted(item.vm_classes)),
        "libraries": names.each("library", libraries),
        "storage_policies": [
            {"name": names.policy(catalogue.policies.get(key, key)), "limit_mb": limit}
            for key, limit in item.policies.items()
        ],
        "access": [
            {
                "type": subject.type,
                "subject": names.of("subject", subject.name),
                "domain": names.of("domain", subject.domain),
                "role": role,
            }
            for subject, role in item.access.items()
        ],
        "limits": {key: item.limits.get(key) for key in ("cpu_mhz", "memory_mb")},
        "zones": [_zone(zone, names) for zone in staying(item.zones).values()],
    }


def _zone(zone: Zone, names: Names) -> Json:
    counts = zone.vm_reservations
    return {
        "name": names.of("zone", zone.name),
        "vm_reservations": None if counts is None else {names.of("class", key): counts[key] for key in sorted(counts)},
        "reserved_only": zone.reserved_only,
    }


def _workload(item: Workload, vms: Mapping[tuple[str | None, str], str], names: Names) -> Json:
    topology = item.topology

    def nodes(pool: str) -> list[str]:
        return [vms[item.namespace, name] for name in item.nodes.get(pool, ()) if (item.namespace, name) in vms]

    return {
        "name": names.of("workload", item.name),
        "namespace": names.of("namespace", item.namespace),
        "api_version": item.observed.cluster["apiVersion"],
        "version": _version(topology.release or topology.version, names),
        "storage_class": topology.storage_class and names.policy(topology.storage_class),
        "pod_cidr": None if names.anonymous else topology.pod_cidr,
        "service_cidr": None if names.anonymous else topology.service_cidr,
        "control_plane": {
            "vm_class": names.optional("class", topology.control_plane_class),
            "replicas": topology.control_plane_replicas,
            "os": _os(topology.control_plane_os),
            "nodes": nodes(CONTROL_PLANE),
        },
        "pools": [
            {**_pool(pool, names), "replicas": item.observed.size(pool), "nodes": nodes(pool.name)}
            for pool in topology.pools
        ],
    }


def _version(release: str, names: Names) -> str:
    """A release that someone built themselves has a suffix of their choice."""
    number = KUBERNETES_NUMBER.match(release)
    return release.replace("---", "+") if not names.anonymous else number[0] if number else ""


def _os(terms: Mapping[str, str]) -> Json:
    return {key: terms[key] for key in OS_TERMS if key in terms}


def _pool(pool: Pool, names: Names) -> Json:
    return {
        "name": names.of("pool", pool.name),
        "vm_class": names.optional("class", pool.vm_class),
        "autoscale": pool.autoscale and pool.autoscale._asdict(),
        "os": _os(pool.os),
        "zone": names.optional("zone", pool.zone),
        "storage_class": pool.storage_class and names.policy(pool.storage_class),
        "max_surge": None if pool.max_surge is None else str(pool.max_surge),
        "max_unavailable": None if pool.max_unavailable is None else str(pool.max_unavailable),
        "labels": {names.of("key", key): names.of("value", text) for key, text in pool.labels.items()},
        "taints": [
            {
                "key": names.of("key", it.get("key", "")),
                "value": names.of("value", it["value"]),
                "effect": it.get("effect", ""),
            }
            for it in pool.taints
        ],
        "volumes": [
            {
                "name": names.of("volume", it.name),
                "mount_path": f"/{names.of('path', it.mount_path)}" if names.anonymous else it.mount_path,
                "capacity": it.capacity,
                "storage_class": it.storage_class and names.policy(it.storage_class),
            }
            for it in pool.volumes
        ],
    }
