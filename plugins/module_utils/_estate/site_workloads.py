"""The item of tkg_gpu_cluster_clusters that declares a workload cluster as it is."""

from __future__ import annotations

from dataclasses import asdict

from .._core.documents import Json
from .._tkg.change import plan_cluster
from .._tkg.cluster import wanted_cluster
from .._tkg.os_image import Selector, is_ubuntu
from .._tkg.target import DEFAULT_POD_CIDR, DEFAULT_SERVICE_CIDR
from .._tkg.topology import Pool
from .._tkg.variables import proxy_view, trusted_names
from .site_operators import operator_keys
from .site_options import Declared, declarable, filled
from .site_text import Omission, omitted
from .workload import Workload


def workload_item(workload: Workload) -> Declared | Omission:
    topology, identity = workload.topology, {"name": workload.name, "namespace": workload.namespace}

    def plan(options: Json) -> list[str]:
        return plan_cluster(workload.observed.cluster, wanted_cluster(options), workload.catalog).lines

    gpu_pools = {pool["name"] for pool in workload.summary["node_pools"] if pool["gpu"]}
    pools = [
        declarable(
            f"pool {pool.name} of {workload.title}",
            {"name": pool.name},
            pool_options(pool, pool.name in gpu_pools, topology.storage_class),
            lambda options: plan({**identity, "node_pools": [options]}),
        )
        for pool in topology.pools
    ]
    control_plane = {
        "replicas": topology.control_plane_replicas,
        "vm_class": topology.control_plane_class,
        "os_version": _ubuntu_version(topology.control_plane_os),
    }
    options = {
        "api": "tkc" if workload.catalog.is_tkc else None,
        "version": topology.version,
        "storage_class": topology.storage_class,
        "pod_cidr": None if topology.pod_cidr == DEFAULT_POD_CIDR else topology.pod_cidr,
        "service_cidr": None if topology.service_cidr == DEFAULT_SERVICE_CIDR else topology.service_cidr,
        # A login in an address is masked here, so such a proxy differs from the real one and is left out.
        "proxy": proxy_view(topology.variables),
        "control_plane": filled(control_plane),
        "node_pools": pools,
    }
    item = declarable(workload.title, identity, filled(options), plan)
    if isinstance(item, Omission):
        return item
    if trusted_names(topology.variables):
        item.update(omitted(f"Left out: the CAs that {workload.title} trusts. List their files in trusted_cas."))
    return {**item, **operator_keys(workload)}


def pool_options(pool: Pool, has_gpu: bool, storage_class: str | None) -> Json:
    volumes = [
        filled(
            {**asdict(volume), "storage_class": None if volume.storage_class == storage_class else volume.storage_class}
        )
        for volume in pool.volumes
    ]
    taints = [filled({key: taint.get(key) for key in ("key", "value", "effect")}) for taint in pool.taints]
    options = {
        "vm_class": pool.vm_class,
        "replicas": None if pool.autoscale else pool.replicas,
        "autoscale": pool.autoscale._asdict() if pool.autoscale else None,
        "gpu": has_gpu or None,
        "os_version": _ubuntu_version(pool.os),
        "zone": pool.zone,
        "max_surge": pool.max_surge,
        "max_unavailable": pool.max_unavailable,
        "labels": dict(pool.labels),
    }
    # Without the empty lists, a GPU pool that is created anew would get default volumes and a taint.
    lists = {"volumes": volumes, "taints": taints}
    return {**filled(options), **(lists if has_gpu else filled(lists))}


def _ubuntu_version(os: Selector) -> str | None:
    return os.get("os-version") if is_ubuntu(os) else None
