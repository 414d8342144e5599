"""Which OS image new nodes get. The GPU Operator builds one driver, for the OS of the first GPU node that it finds."""

from __future__ import annotations

from collections.abc import Mapping

from .._core.errors import InvalidInput
from .catalog import Catalog
from .cluster import WantedCluster
from .release import UBUNTU, Release, default_ubuntu
from .topology import Pool, Topology

GPU_TAINT = {"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}
LIBRARY = "content-library"

Selector = Mapping[str, str]


def has_gpu_taint(pool: Pool) -> bool:
    return any(taint.get("key") == GPU_TAINT["key"] for taint in pool.taints)


def is_ubuntu(os: Selector) -> bool:
    return os.get("os-name") == UBUNTU.name


def first_ubuntu(base: Topology, wanted: WantedCluster, catalog: Catalog, release: Release | None) -> Selector:
    """For nodes that move to Ubuntu: that of the other GPU pools, as the task declares them or else as they are."""
    leaving = {pool.name for pool in wanted.pools if not pool.present}
    peers = sorted(_gpu_pools(base, wanted, catalog), key=lambda pool: pool.name in leaving)
    os = peers[0].os if peers else {"os-name": UBUNTU.name, "os-version": default_ubuntu(release), **_library(base)}
    names = {pool.name for pool in peers}
    declared = (pool.os_version for pool in wanted.pools if pool.present and (pool.gpu or pool.name in names))
    return with_version(os, next(filter(None, declared), None), os)


def first_photon(base: Topology) -> Selector:
    """The Supervisor's default, which has to be spelt out beside a library."""
    library = _library(base)
    return {"os-name": "photon", **library} if library else {}


def with_version(os: Selector, version: str | None, ubuntu: Selector) -> Selector:
    """`os` on that Ubuntu version, or on any. It moves to `ubuntu` if it is another system now."""
    if not is_ubuntu(os):
        os = {**{key: value for key, value in os.items() if key != "os-version"}, **ubuntu}
    return {**os, "os-version": version} if version else os


def judge_mix(
    current: Topology | None, target: Topology, wanted: WantedCluster, catalog: Catalog, release: Release | None
) -> list[str]:
    """Refuses to make or to add to a mix. One that is there already gives a warning, so that a resize still works."""
    before, after = (_versions(item, wanted, catalog, release) if item else {} for item in (current, target))
    if len(set(after.values())) < 2:
        return []
    mix = " and ".join(f"Ubuntu {version} in pool {name}" for name, version in after.items())
    advice = "The GPU Operator builds its driver for one OS, so give all GPU pools the same os_version."
    if after.items() - before.items():
        raise InvalidInput(f"The {wanted.title} would have {mix}. {advice}")
    return [f"The {wanted.title} has {mix}. {advice}"]


def _gpu_pools(topology: Topology, wanted: WantedCluster, catalog: Catalog) -> list[Pool]:
    declared = {pool.name for pool in wanted.pools if pool.gpu}

    def has_gpus(pool: Pool) -> bool:
        return pool.name in declared or has_gpu_taint(pool) or bool(catalog.has_gpu(pool.vm_class))

    return [pool for pool in topology.pools if is_ubuntu(pool.os) and has_gpus(pool)]


def _versions(topology: Topology, wanted: WantedCluster, catalog: Catalog, release: Release | None) -> dict[str, str]:
    """By GPU pool, where it is known. A pool needs to name no version while its release has only one."""
    offered = [system.version for system in (release and release.systems) or () if system.name == UBUNTU.name]
    only = offered[0] if len(offered) == 1 else ""
    versions = {pool.name: pool.os.get("os-version", only) for pool in _gpu_pools(topology, wanted, catalog)}
    return {name: version for name, version in versions.items() if version}


def _library(topology: Topology) -> Selector:
    """With several libraries, a selector that names none can match more than one image."""
    selectors = sorted((topology.control_plane_os, *(pool.os for pool in topology.pools)), key=is_ubuntu, reverse=True)
    return next(({LIBRARY: os[LIBRARY]} for os in selectors if LIBRARY in os), {})
