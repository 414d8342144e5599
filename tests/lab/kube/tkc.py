"""A TanzuKubernetesCluster's defaults and rules, and the Cluster that stands behind it."""

from __future__ import annotations

from collections.abc import Iterator

from .cluster_classes import POOL_CLASS
from .generations import Generation
from .objects import Json, dig, manifest, name_of, namespace_of
from .releases import OS_ANNOTATION, RELEASE_LABEL, Release, numbers, resolve_release, resolve_system

KIND, PLURAL = "TanzuKubernetesCluster", "tanzukubernetesclusters"
LAST_MINOR = (1, 32)
DEFAULT_NETWORK = {
    "cni": {"name": "antrea"},
    "pods": {"cidrBlocks": ["192.168.0.0/16"]},
    "services": {"cidrBlocks": ["10.96.0.0/12"]},
    "serviceDomain": "cluster.local",
}


def is_behind_a_tkc(cluster: Json) -> bool:
    return any(owner["kind"] == KIND for owner in dig(cluster, "metadata", "ownerReferences", default=[]))


def release_of(tkc: Json, generation: Generation) -> Release | None:
    name = _release_name(tkc["spec"]["topology"]["controlPlane"])
    return next((release for release in generation.releases if release.name == name), None)


def fill_in(tkc: Json, generation: Generation) -> None:
    spec = tkc["spec"]
    control_plane = spec["topology"]["controlPlane"]
    if not _release_name(control_plane):
        hinted = resolve_release(dig(spec, "distribution", "version", default="none"), generation.releases)
        control_plane["tkr"] = {"reference": {"name": hinted.name if hinted else ""}}
    for group in (control_plane, *spec["topology"]["nodePools"]):
        group.setdefault("replicas", 1)
        if not _release_name(group):
            group["tkr"] = control_plane["tkr"]
    spec["settings"] = {**dig(spec, "settings", default={})}
    spec["settings"]["network"] = {**DEFAULT_NETWORK, **dig(spec, "settings", "network", default={})}
    release = release_of(tkc, generation)
    if release:
        spec["distribution"] = {"fullVersion": release.version, "version": ""}
        tkc["metadata"]["labels"] = {**dig(tkc, "metadata", "labels", default={}), RELEASE_LABEL: release.name}


def problems(tkc: Json, generation: Generation) -> Iterator[str]:
    """The problems that checking the Cluster behind it would not find."""
    topology = tkc["spec"]["topology"]
    name, release = _release_name(topology["controlPlane"]), release_of(tkc, generation)
    where = "spec.topology.controlPlane.tkr.reference.name"
    if release is None:
        yield f"{where}: could not find a TanzuKubernetesRelease named {name!r}"
    elif not release.compatible:
        yield f"{where}: {name} is not compatible with this Supervisor"
    elif numbers(release.version)[:2] > LAST_MINOR:
        yield f"{where}: the TanzuKubernetesCluster API does not support Kubernetes 1.33 or later"
    elif _system(tkc, release, generation) is None:
        yield f"could not resolve TKR/OSImage for {name}, query: {_selector(tkc)!r}"
    pools = [pool["name"] for pool in topology["nodePools"]]
    for pool in topology["nodePools"]:
        if pools.count(pool["name"]) > 1:
            yield f"spec.topology.nodePools: Duplicate value: {pool['name']}"
        if _release_name(pool) != name:
            yield f"spec.topology.nodePools[{pool['name']}].tkr: must match the release of the control plane"


def cluster_behind(tkc: Json, generation: Generation) -> Json:
    release = release_of(tkc, generation)
    control_plane, pools = (tkc["spec"]["topology"][key] for key in ("controlPlane", "nodePools"))
    metadata = {"annotations": {OS_ANNOTATION: "os-name={},os-version={}".format(*_system(tkc, release, generation))}}
    network = tkc["spec"]["settings"]["network"]
    authorities = dig(network, "trust", "additionalTrustedCAs")
    deployments = [
        {
            **_pick(pool, "name", "replicas", "failureDomain", "nodeDrainTimeout"),
            "class": POOL_CLASS,
            "metadata": metadata,
            "variables": {"overrides": _pool_variables(pool)},
        }
        for pool in pools
    ]
    shared = _variables(
        **_pick(control_plane, "vmClass", "storageClass"),
        controlPlaneVolumes=control_plane.get("volumes"),
        proxy=network.get("proxy"),
        trust=authorities and {"additionalTrustedCAs": [_pick(entry, "name") for entry in authorities]},
        defaultStorageClass=dig(tkc, "spec", "settings", "storage", "defaultClass"),
        storageClasses=dig(tkc, "spec", "settings", "storage", "classes"),
    )
    topology = {
        "class": "tanzukubernetescluster",
        "version": release.kubernetes_version,
        "controlPlane": {"replicas": control_plane["replicas"], "metadata": metadata},
        "variables": shared,
        "workers": {"machineDeployments": deployments},
    }
    spec = {"clusterNetwork": _pick(network, "pods", "services", "serviceDomain"), "topology": topology}
    labels = {RELEASE_LABEL: release.name}
    return manifest(generation.cluster_api, "Cluster", name_of(tkc), namespace_of(tkc), labels, spec=spec)


def _pool_variables(pool: Json) -> list[Json]:
    return _variables(
        **_pick(pool, "vmClass", "storageClass"),
        nodePoolVolumes=pool.get("volumes"),
        nodePoolLabels=[{"key": key, "value": value} for key, value in sorted(pool.get("labels", {}).items())],
        nodePoolTaints=[_pick(taint, "key", "value", "effect") for taint in pool.get("taints", [])],
    )


def _variables(**values: object) -> list[Json]:
    return [{"name": name, "value": value} for name, value in values.items() if value]


def _pick(source: Json, *keys: str) -> Json:
    return {key: source[key] for key in keys if key in source}


def _release_name(group: Json) -> str:
    return dig(group, "tkr", "reference", "name", default="")


def _selector(tkc: Json) -> str | None:
    return dig(tkc, "metadata", "annotations", OS_ANNOTATION)


def _system(tkc: Json, release: Release, generation: Generation) -> tuple[str, str] | None:
    """vSphere 7 knows nothing of the annotation."""
    return release.systems[0] if generation.is_vsphere_7 else resolve_system(_selector(tkc), release.systems)
