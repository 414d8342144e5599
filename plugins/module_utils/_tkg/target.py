"""From a cluster's topology and the declared one to the topology that it should have."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable
from dataclasses import replace

from .._core.errors import InvalidInput, PreconditionFailed, Unsupported
from .._core.text import listing
from .catalog import Catalog
from .cluster import Volume, WantedCluster, WantedPool, version_matches, version_numbers
from .os_image import GPU_TAINT, Selector, first_photon, first_ubuntu, is_ubuntu, judge_mix, with_version
from .release import UBUNTU, Release, System, choose_release, find_release, require_systems
from .topology import Pool, Topology

DEFAULT_POD_CIDR = "192.168.0.0/16"
DEFAULT_SERVICE_CIDR = "10.96.0.0/12"
GPU_VOLUMES = (Volume("containerd", "/var/lib/containerd", "50Gi"), Volume("kubelet", "/var/lib/kubelet", "50Gi"))
LAST_TKC_MINOR = (1, 32)
FIRST_AUTOSCALED_MINOR = (1, 27)


def with_gpu_pools(current: Topology | None, wanted: WantedCluster, catalog: Catalog) -> WantedCluster:
    """A new pool that does not say is a GPU pool if its VM class has a GPU."""

    def judged(pool: WantedPool) -> WantedPool:
        is_open = pool.gpu is None and not (current and current.pool(pool.name))
        return replace(pool, gpu=True) if is_open and catalog.has_gpu(pool.vm_class) else pool

    return replace(wanted, pools=tuple(map(judged, wanted.pools)))


def target_topology(current: Topology | None, wanted: WantedCluster, catalog: Catalog) -> tuple[Topology, list[str]]:
    """Also gives the warnings."""
    if catalog.is_tkc:
        _refuse_what_a_tkc_lacks(current, wanted, catalog)
    base = _first_settings(wanted) if current is None else _edited_settings(current, wanted)
    release = _release(current, base, wanted, catalog)
    is_new_version = current is None or base.version != current.version
    if catalog.is_tkc and is_new_version:
        base = replace(base, version=_tkc_version(base.version, release))
    ubuntu = first_ubuntu(base, wanted, catalog, release)
    target = replace(base, pools=_pools(base, wanted, ubuntu, taints_gpus=True))
    if not has_untainted_workers(target):
        target = replace(base, pools=_pools(base, wanted, ubuntu, taints_gpus=False))
    if wanted.control_plane_os_version:
        os = with_version(base.control_plane_os, wanted.control_plane_os_version, ubuntu)
        target = replace(target, control_plane_os=os)
    if catalog.is_tkc:
        return _with_one_os(target, wanted, catalog), []
    return target, judge_mix(current, target, wanted, catalog, release)


def has_untainted_workers(topology: Topology) -> bool:
    return any(
        pool.replicas != 0 and all(taint.get("effect") == "PreferNoSchedule" for taint in pool.taints)
        for pool in topology.pools
    )


def system_of(pool: Pool, topology: Topology, catalog: Catalog) -> System | None:
    """None where it is not known."""
    if catalog.release_fixes_os:
        release = find_release(topology.version, catalog.releases)
        return min(release.systems) if release and release.systems else None
    return System(pool.os.get("os-name", "photon"), pool.os.get("os-version", ""))


def _first_settings(wanted: WantedCluster) -> Topology:
    required = {
        "version": wanted.version,
        "storage_class": wanted.storage_class,
        "control_plane.vm_class": wanted.control_plane_class,
    }
    missing = [option for option, value in required.items() if value is None]
    if missing:
        raise InvalidInput(f"There is no {wanted.title} yet, and creating it needs {', '.join(missing)}.")
    pods, services = wanted.pod_cidr or DEFAULT_POD_CIDR, wanted.service_cidr or DEFAULT_SERVICE_CIDR
    if ipaddress.ip_network(pods).overlaps(ipaddress.ip_network(services)):
        raise InvalidInput(f"pod_cidr {pods} overlaps service_cidr {services}. Give two separate networks.")
    return Topology(
        version=str(wanted.version),
        storage_class=wanted.storage_class,
        control_plane_class=wanted.control_plane_class,
        control_plane_replicas=wanted.control_plane_replicas or 1,
        pod_cidr=pods,
        service_cidr=services,
        pools=(),
    )


def _edited_settings(current: Topology, wanted: WantedCluster) -> Topology:
    for option, asked, actual in (
        ("pod_cidr", wanted.pod_cidr, current.pod_cidr),
        ("service_cidr", wanted.service_cidr, current.service_cidr),
    ):
        if asked and asked != actual:
            raise Unsupported(f"{option} of {wanted.title} is {actual}, and only a new cluster can have {asked}.")
    size = wanted.control_plane_replicas or current.control_plane_replicas
    if (size or 0) < (current.control_plane_replicas or 0):
        raise Unsupported(
            f"The control plane of {wanted.title} has {current.control_plane_replicas} nodes, and a Supervisor "
            f"cannot shrink it to {size}. Correct control_plane.replicas."
        )
    return replace(
        current,
        version=_next_version(current, wanted),
        storage_class=wanted.storage_class or current.storage_class,
        control_plane_class=wanted.control_plane_class or current.control_plane_class,
        control_plane_replicas=size,
    )


def _next_version(current: Topology, wanted: WantedCluster) -> str:
    asked = wanted.version
    if asked is None or version_matches(asked, current.version) or version_matches(asked, current.release):
        return current.version
    numbers, running = version_numbers(asked), version_numbers(current.version)
    if len(running) < 2:
        raise Unsupported(f"The {wanted.title} does not say which version it runs. Remove the option version.")
    if numbers < running[: len(numbers)]:
        raise Unsupported(
            f"The {wanted.title} runs {current.version} and cannot go back to {asked}. Correct the option version."
        )
    if numbers[:2] > (running[0], running[1] + 1):
        raise Unsupported(
            f"The {wanted.title} runs {current.version} and cannot skip to {asked}. Upgrade to "
            f"{running[0]}.{running[1] + 1} first."
        )
    return asked


def _release(current: Topology | None, base: Topology, wanted: WantedCluster, catalog: Catalog) -> Release | None:
    """The release that the cluster will run, once it is sure to have the images that the pools need."""
    if catalog.releases is None:
        return None
    systems = set(_asked_systems(base, wanted))
    running = find_release(current.release or current.version, catalog.releases) if current else None
    if current and base.version == current.version:
        if running:
            require_systems(running, systems, catalog.releases)
        return running
    if catalog.release_fixes_os and running and not systems:
        # An upgrade must not take a cluster off Ubuntu only because a Photon release sorts first.
        systems = {UBUNTU} if running.systems and running.has(UBUNTU) else set()
    restated = {pool.name for pool in wanted.pools if pool.os_version or not pool.present}
    kept = [pool.os for pool in base.pools if pool.name not in restated]
    kept += [] if wanted.control_plane_os_version else [base.control_plane_os]
    if not (catalog.is_tkc and _os_versions(wanted)):
        systems |= {System(os["os-name"], os.get("os-version", "")) for os in kept if "os-name" in os}
    return choose_release(base.version, systems, catalog.releases)


def _asked_systems(base: Topology, wanted: WantedCluster) -> Iterable[System]:
    """Only what the nodes do not run yet, so that a release which has lost an image does not stop a resize."""
    pools = [pool for pool in wanted.pools if pool.present and (pool.gpu or pool.os_version)]
    asked = [((base.pool(pool.name) or base.inherited).os, pool.os_version) for pool in pools]
    asked += [(base.control_plane_os, wanted.control_plane_os_version)] if wanted.control_plane_os_version else []
    for os, version in asked:
        if not (is_ubuntu(os) and version in (None, os.get("os-version"))):
            yield System(UBUNTU.name, version or "")


def _pools(base: Topology, wanted: WantedCluster, ubuntu: Selector, taints_gpus: bool) -> tuple[Pool, ...]:
    pools = {pool.name: pool for pool in base.pools}
    for pool in wanted.pools:
        if pool.present:
            pools[pool.name] = _edited_pool(
                pools.get(pool.name) or _new_pool(base, pool, taints_gpus), pool, base, ubuntu
            )
        else:
            pools.pop(pool.name, None)
    return tuple(pools.values())


def _new_pool(base: Topology, wanted: WantedPool, taints_gpus: bool) -> Pool:
    if wanted.vm_class is None:
        raise InvalidInput(f"There is no node pool '{wanted.name}' yet, and creating it needs vm_class.")
    replicas = 1 if wanted.initial_replicas is None else wanted.initial_replicas
    pool = replace(base.inherited, name=wanted.name, replicas=replicas, os=base.inherited.os or first_photon(base))
    # An empty list declines the defaults; any other adds to them.
    if wanted.gpu and wanted.volumes != ():
        taken = {volume.mount_path for volume in (*pool.volumes, *(wanted.volumes or ()))}
        added = [item for item in GPU_VOLUMES if item.mount_path not in taken]
        pool = replace(
            pool, volumes=(*pool.volumes, *(replace(item, storage_class=base.storage_class) for item in added))
        )
    if wanted.gpu and taints_gpus and wanted.taints != ():
        pool = replace(pool, taints=(*pool.taints, GPU_TAINT))
    return pool


def _edited_pool(pool: Pool, wanted: WantedPool, base: Topology, ubuntu: Selector) -> Pool:
    os = with_version(pool.os, wanted.os_version, ubuntu) if wanted.gpu or wanted.os_version else pool.os
    volumes = {volume.name: volume for volume in pool.volumes}
    for volume in wanted.volumes or ():
        kept_class = volumes[volume.name].storage_class if volume.name in volumes else base.storage_class
        volumes[volume.name] = replace(volume, storage_class=volume.storage_class or kept_class)
    for volume in wanted.volumes or ():
        for other in volumes.values():
            if other.name != volume.name and other.mount_path == volume.mount_path:
                raise InvalidInput(
                    f"Pool {pool.name} already has the volume '{other.name}' at {other.mount_path}. "
                    f"To change it, declare it under that name, not as '{volume.name}'."
                )
    taints = {(taint.get("key"), taint.get("effect")): taint for taint in (*pool.taints, *(wanted.taints or ()))}
    return replace(
        _with_rollout(_resized(pool, wanted, base.version), wanted),
        vm_class=wanted.vm_class or pool.vm_class,
        os=os,
        zone=wanted.zone or pool.zone,
        volumes=tuple(volumes.values()),
        labels={**pool.labels, **(wanted.labels or {})},
        taints=tuple(taints.values()),
    )


def _resized(pool: Pool, wanted: WantedPool, version: str) -> Pool:
    if wanted.autoscale:
        if version_numbers(version)[:2] < FIRST_AUTOSCALED_MINOR:
            raise Unsupported(f"autoscale of pool {pool.name} needs Kubernetes 1.27 or later, not {version}.")
        return replace(pool, autoscale=wanted.autoscale, replicas=None)
    if wanted.replicas is None:
        return pool
    if pool.autoscale and not wanted.stops_autoscaling:
        raise PreconditionFailed(
            f"The autoscaler sizes node pool '{pool.name}', so replicas cannot be set. Use initial_replicas instead, "
            "or stop autoscaling the pool with autoscale: {enabled: false}."
        )
    return replace(pool, autoscale=None, replicas=wanted.replicas)


def _with_rollout(pool: Pool, wanted: WantedPool) -> Pool:
    if wanted.max_surge is None and wanted.max_unavailable is None:
        return pool
    surge = pool.max_surge if wanted.max_surge is None else wanted.max_surge
    unavailable = pool.max_unavailable if wanted.max_unavailable is None else wanted.max_unavailable
    if surge == 0 and wanted.max_unavailable == 0:
        raise InvalidInput(
            f"Pool {pool.name} could never replace a node with max_surge and max_unavailable both 0. Set one of them "
            "to at least 1."
        )
    return replace(pool, max_surge=surge, max_unavailable=(unavailable or 1) if surge == 0 else unavailable)


def _refuse_what_a_tkc_lacks(current: Topology | None, wanted: WantedCluster, catalog: Catalog) -> None:
    subject = f"The {wanted.title} {'is' if current else 'would be'} a TanzuKubernetesCluster"
    if wanted.cluster_class and current is None:
        raise Unsupported(f"{subject}, which has no ClusterClass. Remove the option cluster_class.")
    if wanted.variables:
        raise Unsupported(f"{subject}, which has no variables. Remove the option variables.")
    if wanted.version and version_numbers(wanted.version)[:2] > LAST_TKC_MINOR:
        raise Unsupported(
            f"{subject}, and that kind supports Kubernetes only up to 1.32. For {wanted.version}, create a new "
            "cluster with api: cluster."
        )
    for pool in (pool for pool in wanted.pools if pool.present):
        if pool.zone and catalog.api_version == "v1alpha2":
            raise Unsupported(
                f"{subject} of vSphere 7, which has no zones. Remove the option zone from pool {pool.name}."
            )
        if pool.autoscale:
            raise Unsupported(f"{subject}, which cannot autoscale. Give pool {pool.name} replicas instead.")
        if pool.max_surge not in (None, 1) or pool.max_unavailable not in (None, 0):
            raise Unsupported(
                f"{subject}, which always starts a new node before it removes an old one. Remove the options "
                f"max_surge and max_unavailable. If no GPU is free, give pool {pool.name} one node less during the "
                "change."
            )


def _tkc_version(version: str, release: Release | None) -> str:
    if release is None and "+" not in version:
        raise InvalidInput(
            "A TanzuKubernetesCluster needs the whole name of a release, and the Supervisor lists none to this user. "
            f"Check its content library, or give a version such as v1.32.3---vmware.1-fips-vkr.2, not {version}."
        )
    return release.version if release else version


def _os_versions(wanted: WantedCluster) -> list[str]:
    versions = [wanted.control_plane_os_version, *(pool.os_version for pool in wanted.pools if pool.present)]
    return sorted(set(filter(None, versions)))


def _with_one_os(target: Topology, wanted: WantedCluster, catalog: Catalog) -> Topology:
    versions = _os_versions(wanted)
    if len(versions) > 1:
        raise InvalidInput(
            f"All nodes of a TanzuKubernetesCluster run one OS, but os_version names {listing(versions)}. Choose one."
        )
    selectors = (target.control_plane_os, *(pool.os for pool in target.pools))
    os = next((item for item in selectors if item != target.inherited.os), target.inherited.os)
    if versions:
        os = {**os, "os-version": versions[0]}
    if catalog.release_fixes_os:
        os = target.inherited.os
    pools = tuple(replace(pool, os=os, max_surge=None, max_unavailable=None) for pool in target.pools)
    return replace(target, pools=pools, inherited=replace(target.inherited, os=os), control_plane_os=os)
