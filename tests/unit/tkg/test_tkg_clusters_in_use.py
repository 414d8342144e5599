"""Changes to clusters that run already and that others have shaped: OS images, nodes by name, proxies and variables."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.documents import merged, named
from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import (
    InvalidInput,
    NotFound,
    PreconditionFailed,
    TaskFailed,
    Unsupported,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.catalog import Catalog, ClusterClass
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.change import (
    deletion_lines,
    diff_view,
    plan_cluster,
    request_body,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.cluster import wanted_cluster
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.io.cluster import wait_for_progress
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.nodes import nodes_by_pool
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.release import Release, System
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.status import (
    BEING_DELETED,
    Observed,
    observed_summary,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.tkc import topology_of
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.topology import OS_ANNOTATION
from ansible_collections.gpuops.vsphere.tests.lab.tls import authority

PHOTON, JAMMY, NOBLE = System("photon", "5"), System("ubuntu", "22.04"), System("ubuntu", "24.04")
RELEASES = [
    Release("v1.32.3+vmware.1-vkr.1", systems=frozenset({PHOTON, JAMMY})),
    Release("v1.31.4+vmware.1-vkr.1", systems=frozenset({PHOTON, JAMMY, NOBLE})),
]
NEW = Catalog("v1beta2", [ClusterClass("builtin-generic-v3.5.0")], {"small": 0, "l4": 1}, releases=RELEASES)
OLD = replace(NEW, api_version="v1beta1", cluster_classes=[ClusterClass("tanzukubernetescluster")])
TKC = replace(NEW, api_version="v1alpha3", cluster_classes=())
SYSTEM, GPU = {"name": "system", "vm_class": "small"}, {"name": "gpu", "vm_class": "l4", "gpu": True, "replicas": 2}
MORE = {**GPU, "name": "more"}
FIRST = {
    "version": "v1.31.4+vmware.1-vkr.1",
    "storage_class": "gold",
    "control_plane": {"vm_class": "small"},
    "node_pools": [SYSTEM, GPU],
}
ALLOWED = {"allow_node_replacement": True, "allow_scale_in": True}
NODES = {"": ["cp-a"], "system": ["system-a"], "gpu": ["gpu-a", "gpu-b"]}
PROXY = {"https": "me:MARKER@proxy.invalid:3128/", "no_proxy": "10.0.0.0/8, .corp"}


def wanted(ca=None, **options):
    return wanted_cluster({"name": "training", "namespace": "ml", **options}, {"ca.pem": ca} if ca else None)


def plan(cluster, catalog=NEW, nodes=None, **options):
    return plan_cluster(cluster, wanted(**options), catalog, NODES if nodes is None else nodes)


def texts(change):
    return [line.removeprefix("cluster ml/training: ") for line in change.lines]


def applied(cluster, catalog=NEW, **options):
    body = request_body(cluster, plan(cluster, catalog, **options).target, wanted(**options), catalog)
    after = merged(cluster or {"metadata": {"resourceVersion": "1", "generation": 1}}, body)
    assert plan(after, catalog, **options).lines == []
    return after


def entry(cluster, pool):
    return named(cluster["spec"]["topology"]["workers"]["machineDeployments"], pool)


def select(owner, selector):
    owner["metadata"] = {"annotations": {OS_ANNOTATION: selector}}


def selector(cluster, pool):
    return entry(cluster, pool)["metadata"]["annotations"][OS_ANNOTATION]


def variable(cluster, name):
    return (named(cluster["spec"]["topology"]["variables"], name) or {}).get("value")


@pytest.fixture
def cluster():
    return applied(None, **FIRST)


@pytest.fixture
def pem():
    return Path(authority().ca_path).read_bytes()


def test_a_new_gpu_pool_inherits_the_os_and_the_library(cluster):
    select(entry(cluster, "gpu"), "os-name=ubuntu, content-library=cl-7, os-version=24.04")
    after = applied(cluster, node_pools=[MORE, {"name": "cpu", "vm_class": "small"}])
    assert selector(after, "more") == "os-name=ubuntu,content-library=cl-7,os-version=24.04"
    assert selector(after, "cpu") == "os-name=photon,content-library=cl-7"


def test_the_first_gpu_pool_takes_the_library_of_the_control_plane():
    cluster = applied(None, **{**FIRST, "node_pools": [SYSTEM]})
    select(cluster["spec"]["topology"]["controlPlane"], "os-name=photon, os-version=5, content-library=cl-7")
    assert selector(applied(cluster, node_pools=[GPU]), "gpu") == "os-name=ubuntu,content-library=cl-7,os-version=22.04"


def test_one_os_version_in_a_task_holds_for_its_other_new_gpu_pools():
    cluster = applied(None, **{**FIRST, "node_pools": [SYSTEM, GPU, {**MORE, "os_version": "24.04"}]})
    assert selector(cluster, "gpu") == "os-name=ubuntu,os-version=24.04"


def test_a_mix_of_ubuntu_versions_is_refused_and_all_can_move_together(cluster):
    with pytest.raises(InvalidInput, match=r"Ubuntu 22\.04 in pool gpu and Ubuntu 24\.04 in pool more"):
        plan(cluster, node_pools=[{**MORE, "os_version": "24.04"}], **ALLOWED)
    both = applied(cluster, node_pools=[MORE])
    with pytest.raises(InvalidInput, match="same os_version"):
        plan(both, node_pools=[{**GPU, "os_version": "24.04"}], **ALLOWED)
    applied(both, node_pools=[{**pool, "os_version": "24.04"} for pool in (GPU, MORE)], **ALLOWED)
    applied(both, node_pools=[{**SYSTEM, "os_version": "24.04"}], **ALLOWED)


def test_a_mix_that_others_made_does_not_stop_a_resize(cluster):
    mixed = applied(cluster, node_pools=[MORE])
    select(entry(mixed, "more"), "os-name=ubuntu,os-version=24.04")
    change = plan(mixed, node_pools=[{"name": "gpu", "replicas": 3}])
    assert (len(change.lines), "same os_version" in change.warnings[0]) == (1, True)


def test_a_pool_with_a_gpu_class_is_a_gpu_pool_unless_it_declines(cluster):
    pools = [{"name": "a", "vm_class": "l4"}, {"name": "b", "vm_class": "l4", "gpu": False}]
    after = topology_of(applied(cluster, node_pools=pools))
    assert replace(after.pool("a"), name="gpu", replicas=2) == after.pool("gpu")
    assert (after.pool("b").os, after.pool("b").taints) == ({}, ())


def test_the_default_taint_never_leaves_a_cluster_without_an_untainted_worker():
    change = plan(None, **{**FIRST, "node_pools": [GPU]})
    assert (change.target.pool("gpu").taints, change.warnings) == ((), [])


@pytest.mark.parametrize("catalog", [NEW, TKC])
def test_an_ubuntu_control_plane_needs_permission_and_its_image_in_an_upgrade(catalog):
    cluster, noble = applied(None, catalog, **{**FIRST, "node_pools": [SYSTEM]}), {"os_version": "24.04"}
    with pytest.raises(PreconditionFailed, match=r"control plane's OS from the default OS to ubuntu 24\.04.*cp-a"):
        plan(cluster, catalog, control_plane=noble)
    with pytest.raises(InvalidInput, match=r"no OSImage for Ubuntu 24\.04"):
        plan(applied(cluster, catalog, control_plane=noble, **ALLOWED), catalog, version="1.32", **ALLOWED)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"labels": {"a": "b"}}, ["replace the 2 nodes of pool gpu: gpu-a, gpu-b"]),
        ({"zone": "zone-a"}, ["replace the 2 nodes of pool gpu: gpu-a, gpu-b"]),
        ({"state": "absent"}, ["remove the 2 nodes of pool gpu: gpu-a, gpu-b"]),
        ({"replicas": 1}, ["remove 1 (chosen by Cluster API) of the 2 nodes of pool gpu: gpu-a, gpu-b"]),
        ({"replicas": 3}, []),
        ({"max_surge": 2}, []),
    ],
)
def test_a_change_names_the_nodes_that_it_costs(cluster, options, expected):
    assert texts(plan(cluster, node_pools=[{"name": "gpu", **options}], **ALLOWED))[1:] == expected


def test_a_pool_with_its_own_storage_class_is_not_said_to_be_replaced(cluster):
    entry(cluster, "gpu")["variables"]["overrides"].append({"name": "storageClass", "value": "nvme"})
    assert texts(plan(cluster, storage_class="silver", **ALLOWED))[1:] == [
        "replace the 1 node of the control plane: cp-a",
        "replace the 1 node of pool system: system-a",
    ]


def test_nodes_whose_names_cannot_be_read_are_still_counted(cluster):
    assert deletion_lines(cluster, wanted(), {})[-1].endswith(
        "remove the 2 nodes of pool gpu, whose names the Supervisor does not show"
    )


def test_a_machine_finds_its_pool_through_its_deployment():
    deployment = {"metadata": {"name": "training-gpu-x", "labels": {"run.tanzu.vmware.com/node-pool": "gpu"}}}
    machine = {"metadata": {"name": "a", "labels": {"cluster.x-k8s.io/deployment-name": "training-gpu-x"}}}
    assert nodes_by_pool([{**machine, "status": {"nodeRef": {"name": "node-a"}}}], [deployment]) == {"gpu": ["node-a"]}


@pytest.mark.parametrize("catalog", [NEW, OLD, TKC])
def test_a_proxy_and_a_ca_need_permission_and_show_no_password(catalog, pem):
    cluster = applied(None, catalog, **FIRST)
    with pytest.raises(PreconditionFailed, match="may replace the 2 nodes of pool gpu") as refusal:
        plan(cluster, catalog, proxy=PROXY, ca=pem)
    change = plan(cluster, catalog, proxy=PROXY, ca=pem, **ALLOWED)
    assert texts(change)[0] == "use the proxy http://********@proxy.invalid:3128, except for 10.0.0.0/8, .corp"
    assert "MARKER" not in str([refusal.value.message, change.lines, diff_view(change.target)])
    assert (change.secret is not None) == (catalog is OLD)

    after = applied(cluster, catalog, proxy=PROXY, ca=pem, **ALLOWED)
    assert "http://me:MARKER@proxy.invalid:3128" in str(after)
    as_saved = b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n") * 2
    assert plan(after, catalog, proxy={"no_proxy": [".corp", "10.0.0.0/8"]}, ca=as_saved).lines == []
    view = diff_view(topology_of(applied(after, catalog, proxy={"http": "", "https": ""}, **ALLOWED)))
    assert (view["proxy"], len(view["trusted_cas"])) == (None, 1)


def test_a_proxy_reaches_a_pool_that_overrides_its_variable_and_keeps_the_rest(cluster, pem):
    theirs = {"ntp": {"servers": ["a"]}, "trust": {"additionalTrustedCAs": [{"caCert": {"secretRef": {"key": "b"}}}]}}
    cluster["spec"]["topology"]["variables"].append({"name": "osConfiguration", "value": theirs})
    entry(cluster, "gpu")["variables"]["overrides"].append({"name": "osConfiguration", "value": {"sshd": {"port": 2}}})
    after = applied(cluster, proxy=PROXY, ca=pem, **ALLOWED)
    shared, own = variable(after, "osConfiguration"), topology_of(after).pool("gpu").overrides["osConfiguration"]
    assert (shared["ntp"], own["sshd"], own["systemProxy"]) == (theirs["ntp"], {"port": 2}, shared["systemProxy"])
    assert [len(value["trust"]["additionalTrustedCAs"]) for value in (shared, own)] == [2, 1]


def test_a_key_beside_the_certificate_stays_out_of_the_cluster_and_a_cut_file_is_refused(cluster, pem):
    key = Path(authority().server.key_path).read_bytes()
    assert "PRIVATE" not in str(applied(cluster, ca=key + pem, **ALLOWED))
    for damaged in (pem + pem[:200], pem[:100] + pem[165:]):
        with pytest.raises(InvalidInput, match="damaged or cut short"):
            wanted(ca=damaged)


def test_variables_are_merged_and_survive_the_supervisors_defaults():
    given = {"vsphereOptions": {"persistentVolumes": {"availableStorageClasses": ["gold"]}}, "list": [{"a": 1}]}
    cluster = applied(None, **FIRST, variables=given)
    assert variable(cluster, "vsphereOptions")["persistentVolumes"].keys() == {
        "defaultStorageClass",
        "availableStorageClasses",
    }
    variable(cluster, "list")[0]["defaulted"] = True
    assert plan(cluster, variables=given).lines == []
    with pytest.raises(PreconditionFailed, match=r'set the variable pro\.token to "\*+"'):
        plan(cluster, variables={"pro": {"token": "MARKER"}})
    assert variable(applied(cluster, variables={"list": None}, **ALLOWED), "list") is None


@pytest.mark.parametrize(
    ("catalog", "options", "error", "words"),
    [
        (NEW, {"variables": {"vmClass": "l4"}}, InvalidInput, "cannot set vmClass"),
        (NEW, {"variables": {"osConfiguration": None}, "proxy": PROXY}, InvalidInput, "undoes"),
        (NEW, {"proxy": {"no_proxy": "a"}}, InvalidInput, "needs http or https"),
        (NEW, {"proxy": {"http": "me:MAR/KER@proxy"}}, InvalidInput, r"^proxy\.http is not an address such as [^@]*$"),
        (TKC, {"variables": {"ntp": "a"}}, Unsupported, "has no variables"),
        (replace(TKC, api_version="v1alpha2"), {"node_pools": [{**GPU, "zone": "a"}]}, Unsupported, "no zones"),
        (
            replace(NEW, cluster_classes=[ClusterClass("builtin-generic-v3.7.0", oldest=(1, 33))]),
            {"proxy": PROXY},
            NotFound,
            "no built-in ClusterClass for Kubernetes v1.31",
        ),
    ],
)
def test_what_cannot_be_declared(catalog, options, error, words):
    with pytest.raises(error, match=words):
        plan(None, catalog, **{**FIRST, **options})


@pytest.mark.parametrize("value", ["text", ["text"], [{}], {"labels": ["a"], "taints": {"a": "b"}}, 7])
def test_a_cluster_of_someones_own_class_can_be_listed(cluster, value):
    names = ("vmClass", "volumes", "node", "nodePoolLabels", "nodePoolTaints")
    entry(cluster, "system")["variables"]["overrides"] = [{"name": name, "value": value} for name in names]
    assert [pool["replicas"] for pool in observed_summary(Observed(cluster, None), NEW)["node_pools"]] == [2, 1]


def test_someone_elses_deletion_fails_only_a_wait_that_names_that_cluster():
    clusters = [{"name": "a", "ready": True}, {"name": "b", "ready": False, "waiting_for": BEING_DELETED}]
    assert wait_for_progress(lambda: clusters, "ml", False, None, 1) == clusters
    with pytest.raises(TaskFailed, match="ml/b is being deleted"):
        wait_for_progress(lambda: clusters, "ml", True, None, 1)
