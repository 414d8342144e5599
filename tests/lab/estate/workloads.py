"""A snapshot's workload clusters on the lab's Supervisor. Their nodes are the VMs that the snapshot has already."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..kube import tkc
from ..kube.api import ApiError
from ..kube.generations import GENERATIONS, Generation
from ..kube.releases import OS_ANNOTATION, PHOTON_3, PHOTON_5, UBUNTU_20, UBUNTU_22, Release, resolve_release
from ..kube.supervisor import Supervisor
from ..kube.topology import AUTOSCALER_MAX, AUTOSCALER_MIN, CONTROL_PLANE
from .document import Json
from .state import Copy


def generation_of(snapshot: Json) -> Generation:
    """That of its clusters, or else the usual one of its vSphere version, with their releases among its own."""
    clusters, major = snapshot["workload_clusters"], int(snapshot["vcenter"]["version"].partition(".")[0])
    served = {cluster["api_version"].rpartition("/")[2] for cluster in clusters}
    usual = {7: "v1alpha2", 8: "v1beta1"}.get(major, "v1beta2")
    generation = GENERATIONS[
        next((name for name in ("v1alpha2", "v1alpha3", "v1beta1", "v1beta2") if name in served), usual)
    ]
    releases = list(generation.releases)
    for cluster in clusters:
        version = cluster["version"]
        if version.count(".") >= 2 and not resolve_release(version, releases):
            release = Release(version if "+" in version else f"{version}+vmware.1-vkr.1")
            if generation.tkc_version:
                old = (UBUNTU_20,) if "ubuntu" in version or "+" not in version else (PHOTON_3,)
                release = replace(release, systems=old if generation.is_vsphere_7 else (PHOTON_5, UBUNTU_22))
            releases = [*(item for item in releases if item.version != release.version), release]
    return replace(generation, releases=tuple(releases))


def copy_clusters(supervisor: Supervisor, generation: Generation, state: Copy, clusters: Sequence[Json]) -> None:
    created = []
    for cluster in clusters:
        namespace, name = cluster["namespace"], cluster["name"]
        parts = {CONTROL_PLANE: cluster["control_plane"], **{pool["name"]: pool for pool in cluster["pools"]}}
        for pool, part in parts.items():
            vms = [state.entities[key] for key in part["nodes"] if key in state.entities]
            state.node_vms[namespace, name, pool] = [vm.name for vm in vms]
        try:
            if any(len(part["nodes"]) < (part["replicas"] or 0) for part in parts.values()):
                state.guess("The snapshot lacks nodes of these VKS clusters, so the lab adds those that fit", name)
            supervisor.add_cluster(_manifest(supervisor, generation, cluster))
            created.append((cluster, all(len(it["nodes"]) >= (it["replicas"] or 0) for it in parts.values())))
        except ApiError as error:
            state.guess(
                "The lab's Supervisor refused these VKS clusters, so their nodes are plain VMs", f"{name} ({error})"
            )
    for cluster, is_whole in created:
        # A cluster that was short of nodes may lack the capacity for them in the lab too.
        wait = supervisor.wait_for_cluster if is_whole else supervisor.workload
        try:
            wait(cluster["namespace"], cluster["name"])
        except TimeoutError:
            state.guess("These VKS clusters were not ready when the playbook began", cluster["name"])


def _manifest(supervisor: Supervisor, generation: Generation, cluster: Json) -> Json:
    plane, release = cluster["control_plane"], resolve_release(cluster["version"], generation.releases)
    manifest = supervisor.manifest(
        cluster["namespace"],
        cluster["name"],
        {pool["name"]: (pool["vm_class"], pool["replicas"] or len(pool["nodes"])) for pool in cluster["pools"]},
        version=release.version if release else cluster["version"],
        vm_class=plane["vm_class"],
        storage_class=cluster["storage_class"],
    )
    topology = manifest["spec"]["topology"]
    topology["controlPlane"]["replicas"] = plane["replicas"] or 1
    network = {
        key: {"cidrBlocks": [cluster[f"{key[:-1]}_cidr"]]}
        for key in ("pods", "services")
        if cluster[f"{key[:-1]}_cidr"]
    }
    if manifest["kind"] == tkc.KIND:
        manifest["spec"]["settings"] = {"network": network}
        manifest["metadata"]["annotations"] = {} if generation.is_vsphere_7 else _os(plane)
        topology["controlPlane"]["tkr"]["reference"]["name"] = release.name if release else cluster["version"]
        for entry, pool in zip(topology["nodePools"], cluster["pools"]):
            entry.update(labels=pool["labels"], taints=pool["taints"], volumes=_volumes(pool, nested=True))
            entry.update(_given(storageClass=pool["storage_class"], failureDomain=pool["zone"]))
        return manifest
    manifest["spec"]["clusterNetwork"].update(network)
    topology["controlPlane"]["metadata"]["annotations"] = _os(plane)
    for entry, pool in zip(topology.get("workers", {}).get("machineDeployments", ()), cluster["pools"]):
        _complete_pool(entry, pool, generation)
    return manifest


def _complete_pool(entry: Json, pool: Json, generation: Generation) -> None:
    entry["metadata"]["annotations"] = annotations = _os(pool)
    entry.update(_given(failureDomain=pool["zone"]))
    if limits := pool["autoscale"]:
        del entry["replicas"]
        annotations.update({AUTOSCALER_MIN: str(limits["min_replicas"]), AUTOSCALER_MAX: str(limits["max_replicas"])})
    shares = _given(maxSurge=pool["max_surge"], maxUnavailable=pool["max_unavailable"])
    if rolling := {key: int(share) if share.isdecimal() else share for key, share in shares.items()}:
        owner = entry.setdefault("rollout", {}) if generation.cluster_version == "v1beta2" else entry
        owner["strategy"] = {"type": "RollingUpdate", "rollingUpdate": rolling}
    node = _given(labels=pool["labels"], taints=pool["taints"])
    variables = _given(node=node, volumes=_volumes(pool, nested=False), storageClass=pool["storage_class"])
    entry["variables"]["overrides"] += [{"name": name, "value": value} for name, value in variables.items()]


def _given(**values: object) -> Json:
    return {key: value for key, value in values.items() if value}


def _os(part: Json) -> Json:
    return _given(**{OS_ANNOTATION: ",".join(f"{key}={value}" for key, value in part["os"].items())})


def _volumes(pool: Json, nested: bool) -> list[Json]:
    return [
        _given(
            name=it["name"],
            mountPath=it["mount_path"],
            capacity={"storage": it["capacity"]} if nested else it["capacity"],
            storageClass=it["storage_class"],
        )
        for it in pool["volumes"]
    ]
