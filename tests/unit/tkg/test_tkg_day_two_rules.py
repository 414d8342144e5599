"""Releases, TanzuKubernetesClusters, autoscaling and rollouts."""

from __future__ import annotations

from dataclasses import replace

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.documents import merged
from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import (
    InvalidInput,
    PreconditionFailed,
    Unsupported,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.catalog import Catalog, ClusterClass
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.change import plan_cluster, request_body
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.cluster import wanted_cluster
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.nodes import POOL_LABEL
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.release import Release, System, releases_of
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.status import (
    Observed,
    node_changes,
    observed_summary,
    unreadiness,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.tkc import topology_of

PHOTON, FOCAL, JAMMY = System("photon", "5"), System("ubuntu", "20.04"), System("ubuntu", "22.04")
CLASSES = {"small": False, "l4": True}
RELEASES = [
    Release("v1.32.3+vmware.1-vkr.1", systems=frozenset({PHOTON})),
    Release("v1.31.9+vmware.1-vkr.1", usable=False, systems=frozenset({PHOTON, JAMMY})),
    Release("v1.31.4+vmware.1-vkr.1", systems=frozenset({PHOTON, JAMMY})),
    Release("v1.30.8+vmware.1-vkr.1", systems=frozenset({PHOTON, JAMMY})),
    Release("v1.26.5+vmware.1-tkg.1", systems=frozenset({PHOTON, FOCAL})),
]
CLUSTER = Catalog("v1beta2", [ClusterClass("builtin-generic-v3.5.0")], CLASSES, releases=RELEASES)
TKC = Catalog("v1alpha3", (), CLASSES, releases=RELEASES)
VSPHERE_7 = Catalog(
    "v1alpha2",
    (),
    CLASSES,
    releases=[
        Release("v1.31.4+vmware.1-tkg.1.b3d708a", systems=frozenset({PHOTON})),
        Release("v1.31.4+vmware.1-tkg.1", systems=frozenset({FOCAL})),
        Release("v1.30.8+vmware.1-tkg.3", systems=frozenset({PHOTON})),
        Release("v1.30.8+vmware.1-tkg.2", systems=frozenset({FOCAL})),
    ],
)
SYSTEM, GPU = {"name": "system", "vm_class": "small"}, {"name": "gpu", "vm_class": "l4", "gpu": True, "replicas": 2}
FIRST = {
    "version": "1.30",
    "storage_class": "gold",
    "control_plane": {"vm_class": "small"},
    "node_pools": [SYSTEM, GPU],
}
ALLOWED = {"allow_node_replacement": True, "allow_scale_in": True}


def wanted(**options):
    return wanted_cluster({"name": "training", "namespace": "ml", **options})


def plan(cluster, catalog, **options):
    return plan_cluster(cluster, wanted(**options), catalog)


def applied(cluster, catalog, **options):
    body = request_body(cluster, plan(cluster, catalog, **options).target, wanted(**options), catalog)
    after = merged(cluster or {"metadata": {"resourceVersion": "1", "generation": 1}}, body)
    assert plan(after, catalog, **options).lines == []
    return after


def gpu_pool(**options):
    return {"node_pools": [{"name": "gpu", **options}]}


def limits(least, most):
    return gpu_pool(autoscale={"min_replicas": least, "max_replicas": most})


@pytest.mark.parametrize("catalog", [TKC, VSPHERE_7])
@pytest.mark.parametrize(
    "options",
    [
        {"version": "1.31"},
        {"storage_class": "silver"},
        {"control_plane": {"vm_class": "l4"}},
        gpu_pool(vm_class="small"),
        gpu_pool(labels={"rack": 7}),
        gpu_pool(taints=[{"key": "team"}]),
        gpu_pool(volumes=[{"name": "kubelet", "mount_path": "/k", "capacity": "80Gi"}]),
    ],
)
def test_each_replacement_in_a_tkc_needs_permission_and_keeps_what_others_wrote(catalog, options):
    tkc = applied(None, catalog, **FIRST)
    tkc["spec"]["topology"]["nodePools"][1]["nodeDrainTimeout"] = "5m"
    with pytest.raises(PreconditionFailed, match="allow_node_replacement"):
        plan(tkc, catalog, **options)
    topology = applied(tkc, catalog, **options, **ALLOWED)["spec"]["topology"]
    assert topology["nodePools"][1]["nodeDrainTimeout"] == "5m"
    for key in ("tkr", "storageClass"):
        assert [pool[key] for pool in topology["nodePools"]] == [topology["controlPlane"][key]] * 2


def test_the_first_gpu_pool_moves_a_whole_tkc_to_ubuntu():
    tkc = applied(None, TKC, **{**FIRST, "node_pools": [SYSTEM]})
    with pytest.raises(PreconditionFailed, match=r"control plane's OS.*OS of pool system"):
        plan(tkc, TKC, node_pools=[GPU])
    annotations = applied(tkc, TKC, node_pools=[GPU], **ALLOWED)["metadata"]["annotations"]
    assert annotations == {"run.tanzu.vmware.com/resolve-os-image": "os-name=ubuntu,os-version=22.04"}


def test_on_vsphere_7_the_release_decides_the_os():
    ubuntu = applied(None, VSPHERE_7, **FIRST)
    assert (topology_of(ubuntu).version, "annotations" in ubuntu["metadata"]) == ("v1.30.8+vmware.1-tkg.2", False)
    assert plan(ubuntu, VSPHERE_7, version="1.31", **ALLOWED).target.version == "v1.31.4+vmware.1-tkg.1"
    photon = applied(None, VSPHERE_7, **{**FIRST, "node_pools": [SYSTEM]})
    with pytest.raises(InvalidInput, match=r"only for Photon.*v1.30.8\+vmware.1-tkg.2"):
        plan(photon, VSPHERE_7, node_pools=[GPU], **ALLOWED)
    moved = applied(photon, VSPHERE_7, version="1.31", node_pools=[GPU], **ALLOWED)
    assert topology_of(moved).version == "v1.31.4+vmware.1-tkg.1"


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"version": "1.33"}, Unsupported, "only up to 1.32"),
        ({"cluster_class": "own"}, Unsupported, "no ClusterClass"),
        (limits(1, 2), Unsupported, "cannot autoscale"),
        (gpu_pool(max_surge=0), Unsupported, "one node less"),
        (
            {"node_pools": [{**SYSTEM, "os_version": "22.04"}, {**GPU, "os_version": "24.04"}]},
            InvalidInput,
            "run one OS",
        ),
    ],
)
def test_what_a_tkc_cannot_do(options, error, words):
    with pytest.raises(error, match=words):
        plan(None, replace(TKC, releases=[Release("v1.30.8+vmware.1-vkr.1")]), **{**FIRST, **options})


def test_a_tkc_needs_a_whole_release_name_if_none_can_be_listed():
    blind = replace(TKC, releases=None)
    with pytest.raises(InvalidInput, match="whole name"):
        plan(None, blind, **FIRST)
    tkc = applied(None, blind, **{**FIRST, "version": "v1.30.8---vmware.1-vkr.1"})
    assert tkc["spec"]["topology"]["controlPlane"]["tkr"] == {"reference": {"name": "v1.30.8---vmware.1-vkr.1"}}


@pytest.mark.parametrize("catalog", [CLUSTER, TKC])
def test_an_upgrade_needs_the_image_of_pools_that_the_task_does_not_name(catalog):
    cluster = applied(None, catalog, **{**FIRST, "version": "1.31"})
    with pytest.raises(InvalidInput, match=r"no OSImage for Ubuntu 22.04, only for Photon 5"):
        plan(cluster, catalog, version="1.32", **ALLOWED)


def test_a_release_without_22_04_gives_its_own_ubuntu():
    assert plan(None, CLUSTER, **{**FIRST, "version": "1.26"}).target.pool("gpu").os["os-version"] == "20.04"


@pytest.mark.parametrize(
    ("spec", "systems"),
    [
        ({"nodeImageRef": {"name": "ob-18691651-tkgs-ova-ubuntu-2004-v1.20.8---vmware.1-tkg.2"}}, {FOCAL}),
        ({"nodeImageRef": {"name": "ob-18900476-photon-3-k8s-v1.21.6---vmware.1-tkg.1"}}, {System("photon")}),
        ({"osImages": [{"name": "unreadable"}]}, None),
        ({}, None),
    ],
)
def test_the_systems_of_a_release(spec, systems):
    assert releases_of([{"metadata": {"name": "v1.20.8---vmware.1-tkg.2"}, "spec": spec}], [])[0].systems == systems


def test_classes_are_checked_for_every_node_that_would_start():
    cluster = applied(None, CLUSTER, **FIRST)
    unbound = replace(CLUSTER, vm_class_gpus={"small": 0})
    assert plan(cluster, unbound, **gpu_pool(replicas=1), **ALLOWED).unmet == []
    for options in (gpu_pool(replicas=3), gpu_pool(labels={"a": "b"}), {"version": "1.31"}):
        assert [item.name for item in plan(cluster, unbound, **options, **ALLOWED).unmet] == ["l4"]
    (unmet,) = plan(cluster, CLUSTER, **gpu_pool(vm_class="small", gpu=True), **ALLOWED).unmet
    assert (unmet.kind, unmet.name) == ("gpu", "small")


def test_autoscaling_needs_permission_where_it_could_remove_nodes():
    fixed = applied(None, CLUSTER, **FIRST)
    scaled = applied(fixed, CLUSTER, **limits(2, 4))
    assert "replicas" not in scaled["spec"]["topology"]["workers"]["machineDeployments"][1]
    back = gpu_pool(replicas=2, autoscale={"enabled": False})
    for cluster, options in ((fixed, limits(1, 4)), (scaled, limits(1, 4)), (scaled, limits(2, 3)), (scaled, back)):
        with pytest.raises(PreconditionFailed, match="allow_scale_in"):
            plan(cluster, CLUSTER, **options)
    assert applied(scaled, CLUSTER, **back, **ALLOWED)["spec"] == fixed["spec"]
    assert plan(scaled, CLUSTER, **gpu_pool(initial_replicas=1)).lines == []
    with pytest.raises(Unsupported, match=r"1\.27 or later"):
        plan(applied(None, CLUSTER, **{**FIRST, "version": "1.26"}), CLUSTER, **limits(2, 4))


@pytest.mark.parametrize(("rollout", "needs_spare"), [({}, True), ({"max_surge": 0}, False)])
def test_a_rollout_without_surge_needs_no_spare_node(rollout, needs_spare):
    cluster = applied(None, CLUSTER, **FIRST)
    change = plan(cluster, CLUSTER, **gpu_pool(labels={"a": "b"}, **rollout), **ALLOWED)
    (row,) = node_changes(change, Observed(cluster, None), CLUSTER)
    assert (row["pool"], row["nodes"], row["replaced"], row["needs_spare_node"]) == ("gpu", 2, True, needs_spare)
    with pytest.raises(InvalidInput, match="both 0"):
        plan(cluster, CLUSTER, **gpu_pool(max_surge=0, max_unavailable=0))


def test_nodes_that_wait_for_their_upgrade_are_not_ready():
    def deployment(pool, version, **status):
        spec = {"template": {"spec": {"version": version}}}
        return {"metadata": {"labels": {POOL_LABEL: pool}}, "spec": spec, "status": {"observedGeneration": 1, **status}}

    cluster = applied(None, CLUSTER, **{**FIRST, "version": "1.31"})
    one = {"replicas": 1, "readyReplicas": 1, "upToDateReplicas": 1}
    conditions = [{"type": "Available", "status": "True"}]
    cluster["status"] = {"observedGeneration": 1, "controlPlane": one, "conditions": conditions}
    rolling = deployment("gpu", "v1.31.4", replicas=3, readyReplicas=2, upToDateReplicas=2)
    report = observed_summary(Observed(cluster, [deployment("system", "v1.30.8", **one), rolling]), CLUSTER)
    assert (report["ready_nodes"], report["nodes"]) == (2, 4)
    assert "pool system still runs v1.30.8" in report["waiting_for"]


@pytest.mark.parametrize(
    ("status", "words"),
    [
        ({}, None),
        ({"phase": "updating"}, "the phase is updating"),
        ({"totalWorkerReplicas": 2}, "2 workers instead of 3"),
        ({"version": "1.29.4+vmware.1"}, "still runs 1.29.4"),
        ({"conditions": [{"type": "NodesHealthy", "status": "False", "message": "2/3 healthy"}]}, "2/3 healthy"),
    ],
)
def test_a_tkc_with_nothing_but_its_own_status(status, words):
    tkc = applied(None, TKC, **FIRST)
    tkc["status"] = {"phase": "running", "totalWorkerReplicas": 3, "version": "1.30.8+vmware.1", **status}
    reason = unreadiness(Observed(tkc, None))
    assert reason is None if words is None else words in reason


def test_absent_beside_pools_alone_does_not_delete_the_cluster():
    with pytest.raises(InvalidInput, match="deletes the whole cluster"):
        wanted(state="absent", **gpu_pool())
    assert not wanted(state="absent", **FIRST).present
    assert not wanted(state="absent").present


def test_a_second_volume_at_one_path_is_refused():
    cluster = applied(None, CLUSTER, **FIRST)
    volume = {"name": "images", "mount_path": "/var/lib/containerd/", "capacity": "200Gi"}
    with pytest.raises(InvalidInput, match="already has the volume 'containerd'"):
        plan(cluster, CLUSTER, **gpu_pool(volumes=[volume]), **ALLOWED)
    assert plan(cluster, CLUSTER, **gpu_pool(volumes=[{**volume, "name": "containerd"}]), **ALLOWED).replaces_nodes


@pytest.mark.parametrize("distribution", [{"fullVersion": "1.30.8+vmware.1-tkg.2"}, {"version": "v1.30"}])
def test_a_tkc_that_names_its_release_the_old_way_is_not_upgraded_to_itself(distribution):
    tkc = applied(None, VSPHERE_7, **FIRST)
    del tkc["spec"]["topology"]["controlPlane"]["tkr"]
    with pytest.raises(Unsupported, match="does not say which version"):
        plan(tkc, VSPHERE_7, **FIRST)
    tkc["spec"]["distribution"] = distribution
    assert plan(tkc, VSPHERE_7, **FIRST).lines == []
