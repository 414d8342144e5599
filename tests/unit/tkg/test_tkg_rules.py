from __future__ import annotations

import copy

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.documents import merged
from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import (
    InvalidInput,
    PreconditionFailed,
    Unsupported,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.catalog import (
    Catalog,
    ClusterClass,
    choose_cluster_class,
    gpu_count,
    storage_classes_in,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.change import plan_cluster, request_body
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.cluster import version_matches, wanted_cluster
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.nodes import POOL_LABEL
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.status import Observed, unreadiness
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.topology import AUTOSCALER_ANNOTATION, read_topology

NEW = Catalog(
    "v1beta2", [ClusterClass("builtin-generic-v3.5.0", "public")], {"small": False, "l4": True, "group": None}
)
OLD = Catalog("v1beta1", [ClusterClass("tanzukubernetescluster")])
GPU_POOL = {"name": "gpu", "vm_class": "l4", "gpu": True, "replicas": 2}
FIRST = {
    "version": "v1.33.6+vmware.1",
    "storage_class": "gold",
    "control_plane": {"replicas": 3, "vm_class": "small"},
    "node_pools": [{"name": "system", "vm_class": "small"}, GPU_POOL],
}


def wanted(**options):
    return wanted_cluster({"name": "training", "namespace": "ml", **options})


def applied(cluster, catalog=NEW, **options):
    declared = wanted(**options)
    body = request_body(cluster, plan_cluster(cluster, declared, catalog).target, declared, catalog)
    return merged(cluster or {"metadata": {"resourceVersion": "1", "generation": 2}}, body)


def entries(cluster):
    return cluster["spec"]["topology"]["workers"]["machineDeployments"]


@pytest.fixture
def cluster():
    return applied(None, **FIRST)


@pytest.mark.parametrize(
    ("asked", "matches"), [("v1.32", True), ("v1.32.10", True), ("v1.3", False), ("v1.32.1", False)]
)
def test_a_version_matches_by_whole_components(asked, matches):
    assert version_matches(asked, "v1.32.10+vmware.1") is matches


@pytest.mark.parametrize("catalog", [NEW, OLD])
@pytest.mark.parametrize(
    "options",
    [
        {"version": "1.34"},
        {"storage_class": "silver"},
        {"control_plane": {"vm_class": "l4"}},
        {"node_pools": [{"name": "gpu", "vm_class": "small"}]},
        {"node_pools": [{"name": "gpu", "os_version": "24.04"}]},
        {"node_pools": [{"name": "system", "gpu": True}]},
        {"node_pools": [{"name": "gpu", "labels": {"rack": 7}}]},
        {"node_pools": [{"name": "gpu", "taints": [{"key": "team"}]}]},
        {"node_pools": [{"name": "gpu", "volumes": [{"name": "kubelet", "mount_path": "/k", "capacity": "80 GiB"}]}]},
    ],
)
def test_each_replacement_needs_permission_and_converges(catalog, options):
    cluster = applied(None, catalog, **FIRST)
    untouched = copy.deepcopy(cluster)
    with pytest.raises(PreconditionFailed, match="allow_node_replacement"):
        plan_cluster(cluster, wanted(**options, allow_scale_in=True), catalog)
    after = applied(cluster, catalog, **options, allow_node_replacement=True)
    assert after != cluster == untouched
    assert plan_cluster(after, wanted(**options), catalog).lines == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"version": "1.32"}, "cannot go back"),
        ({"version": "1.33.2"}, "cannot go back"),
        ({"version": "1.35"}, "Upgrade to 1.34 first"),
        ({"control_plane": {"replicas": 1}}, "cannot shrink"),
        ({"pod_cidr": "172.16.0.0/16"}, "only a new cluster"),
    ],
)
def test_what_no_permission_allows(cluster, options, words):
    with pytest.raises(Unsupported, match=words):
        plan_cluster(cluster, wanted(**options, allow_node_replacement=True, allow_scale_in=True), NEW)


def test_a_pool_that_inherits_its_class_does_not_follow_the_control_plane(cluster):
    del entries(cluster)[0]["variables"]
    after = read_topology(applied(cluster, control_plane={"vm_class": "l4"}, allow_node_replacement=True))
    assert (after.control_plane_class, after.pool("system").vm_class) == ("l4", "small")


def test_a_pool_that_inherits_labels_keeps_them_when_it_gets_a_taint(cluster):
    cluster["spec"]["topology"]["variables"].append({"name": "node", "value": {"labels": {"site": "a"}}})
    pools = [{"name": "system", "taints": [{"key": "team"}]}]
    assert read_topology(applied(cluster, node_pools=pools, allow_node_replacement=True)).pool("system").labels == {
        "site": "a"
    }


def test_a_new_pool_takes_the_clusters_shared_settings_as_well_as_its_own(cluster):
    logs = {"name": "logs", "mountPath": "/var/log", "capacity": "5Gi", "storageClass": "gold"}
    shared = [{"name": "node", "value": {"labels": {"site": "a"}}}, {"name": "volumes", "value": [logs]}]
    cluster["spec"]["topology"]["variables"] += shared
    pools = [{"name": "plain", "vm_class": "small"}, {**GPU_POOL, "name": "more"}]
    after = read_topology(applied(cluster, node_pools=pools))
    assert after.pool("plain").labels == after.pool("more").labels == {"site": "a"}
    assert [volume.name for volume in after.pool("plain").volumes] == ["logs"]
    assert [volume.name for volume in after.pool("more").volumes] == ["logs", "containerd", "kubelet"]


def test_gpu_defaults_can_be_added_to_or_declined():
    def new_pool(**options):
        return read_topology(applied(None, **{**FIRST, "node_pools": [{**GPU_POOL, **options}]})).pool("gpu")

    own = new_pool(volumes=[{"name": "images", "mount_path": "/var/lib/containerd/", "capacity": "200gi"}])
    assert [(volume.name, volume.capacity) for volume in own.volumes] == [("kubelet", "50Gi"), ("images", "200Gi")]
    bare = new_pool(volumes=[], taints=[])
    assert (bare.volumes, bare.taints, bare.os) == ((), (), {"os-name": "ubuntu", "os-version": "22.04"})
    assert (
        plan_cluster(
            applied(None, **{**FIRST, "node_pools": [{**GPU_POOL, "taints": []}]}), wanted(node_pools=[GPU_POOL]), NEW
        ).lines
        == []
    )


def test_an_empty_pool_needs_no_permission(cluster):
    entries(cluster)[1]["replicas"] = 0
    for pool in ({"state": "absent"}, {"vm_class": "small"}):
        assert len(plan_cluster(cluster, wanted(node_pools=[{"name": "gpu", **pool}]), NEW).lines) == 1


def test_clusters_and_pools_that_others_manage(cluster):
    entries(cluster)[1]["metadata"]["annotations"][AUTOSCALER_ANNOTATION] = "1"
    with pytest.raises(PreconditionFailed, match="autoscaler"):
        plan_cluster(cluster, wanted(node_pools=[GPU_POOL]), NEW)
    cluster["metadata"]["ownerReferences"] = [{"kind": "TanzuKubernetesCluster"}]
    with pytest.raises(Unsupported, match="TanzuKubernetesCluster"):
        plan_cluster(cluster, wanted(), NEW)


def test_a_new_cluster_with_overlapping_networks():
    with pytest.raises(InvalidInput, match="overlaps"):
        plan_cluster(None, wanted(**FIRST, pod_cidr="10.0.0.0/8"), NEW)


@pytest.mark.parametrize(
    ("pool", "words"),
    [
        ({"vm_class": "group", "gpu": True, "taints": []}, "does not show whether the VM class group has a GPU"),
        ({"vm_class": "small", "autoscale": {"min_replicas": 1, "max_replicas": 2}}, "Cluster Autoscaler"),
        ({"vm_class": "l4", "taints": [{"key": "team"}]}, "no untainted worker"),
    ],
)
def test_warnings(pool, words):
    (warning,) = plan_cluster(None, wanted(**{**FIRST, "node_pools": [{"name": "a", **pool}]}), NEW).warnings
    assert words in warning


def test_the_newest_class_is_chosen_by_number_and_the_local_copy_first():
    names = [("builtin-generic-v3.9.0", None), ("builtin-generic-v3.10.0", "public"), ("builtin-generic-v3.10.0", None)]
    catalog = Catalog("v1beta2", [ClusterClass(*name) for name in [*names, ("tanzukubernetescluster", None)]])
    assert choose_cluster_class(wanted(), catalog) == ClusterClass("builtin-generic-v3.10.0")


@pytest.mark.parametrize(
    ("spec", "count"),
    [
        ({"hardware": {"devices": {"vgpuDevices": [{"profileName": "nvidia_l4-12c"}]}}}, 1),
        ({"hardware": {"devices": {"dynamicDirectPathIODevices": [{"vendorID": 0x10DE}] * 2}}}, 2),
        (
            {
                "hardware": {"devices": {"vgpuDevices": [{"profileName": "nvidia_l4-24c"}] * 2}},
                "configSpec": {"deviceChange": [{"device": {"backing": {"vgpu": "nvidia_l4-24c"}}}] * 2},
            },
            2,
        ),
        ({"hardware": {"devices": {"dynamicDirectPathIODevices": [{"vendorID": 0x15B3}]}}}, 0),
        ({"configSpec": {"deviceChange": [{"device": {"backing": {"vgpu": "nvidia_l4-12c"}}}]}}, 1),
        ({"configSpec": {"deviceChange": [{"device": {"backing": {"allowedDevice": [{"vendorId": 0x10DE}]}}}]}}, 1),
        ({"configSpec": {"deviceGroups": {"deviceGroup": [{"groupInstanceKey": 1}]}}}, None),
        ({"configSpec": {"deviceGroups": {"_typeName": "VirtualMachineVirtualDeviceGroups", "deviceGroup": []}}}, 0),
    ],
)
def test_a_gpu_in_either_form_of_a_vm_class(spec, count):
    assert gpu_count({"spec": spec}) == count


@pytest.mark.parametrize(
    ("workers", "words"),
    [
        ({"replicas": 3, "readyReplicas": 3, "upToDateReplicas": 3}, None),
        ({"replicas": 3, "upToDateReplicas": 3}, "0 of 3 nodes ready"),
        ({"replicas": 4, "readyReplicas": 3, "upToDateReplicas": 3}, "still has 4 nodes"),
        ({"replicas": 3, "readyReplicas": 3, "upToDateReplicas": 1}, "1 of 3 nodes up to date"),
        (None, "no worker counts"),
    ],
)
def test_readiness_without_machine_deployments(cluster, workers, words):
    conditions = [{"type": "Available", "status": "True", "observedGeneration": 2}]
    cluster["status"] = {"observedGeneration": 2, "conditions": conditions, "workers": workers}
    reason = unreadiness(Observed(cluster, None))
    assert reason is None if words is None else words in reason


def test_readiness_waits_for_current_conditions_and_removed_pools(cluster):
    conditions = [{"type": "Available", "status": "True", "observedGeneration": 1}]
    cluster["status"] = {"observedGeneration": 2, "conditions": conditions}
    reason = unreadiness(Observed(cluster, [{"metadata": {"labels": {POOL_LABEL: "old"}}}]))
    for words in ("pool gpu is being set up", "pool old is being removed", "Available dates from before"):
        assert words in reason


GOLD_LIMIT = {"spec": {"hard": {"gold.storageclass.storage.k8s.io/requests.storage": "1Ti", "limits.cpu": "8"}}}
SILVER_POLICY = {"status": {"total": [{"storageClassName": "silver"}, {"storageClassName": "silver-latebinding"}]}}


@pytest.mark.parametrize(
    ("quotas", "policy_quotas", "expected"),
    [
        ([GOLD_LIMIT], [], {"gold"}),
        ([GOLD_LIMIT], None, {"gold"}),
        ([GOLD_LIMIT], [SILVER_POLICY], {"gold", "silver", "silver-latebinding"}),
        ([], [SILVER_POLICY], {"silver", "silver-latebinding"}),
        (None, [SILVER_POLICY], {"silver", "silver-latebinding"}),
        ([], [], set()),
        ([], [SILVER_POLICY, {"spec": {"storagePolicyId": "just-assigned"}}], None),
        ([], None, None),
        (None, [], None),
    ],
)
def test_storage_classes_come_from_either_kind_of_quota(quotas, policy_quotas, expected):
    assert storage_classes_in(quotas, policy_quotas) == expected
