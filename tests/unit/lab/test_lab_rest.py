"""VM classes, namespaces, Supervisors and content over REST."""

from __future__ import annotations

import pytest

CLASSES = "/vcenter/namespace-management/virtual-machine-classes"
NAMESPACES = "/vcenter/namespaces/instances"
DYNAMIC = "dynamic_direct_path_IO_devices"
VGPU = {"vgpu_devices": [{"profile_name": "nvidia_l4-12c"}]}
NIC = {DYNAMIC: [{"vendor_id": 5555, "device_id": 4125, "custom_label": "rdma"}]}
GPU_CLASS = {"id": "gpu", "cpu_count": 8, "memory_MB": 32768, "memory_reservation": 100, "devices": VGPU}
BOUND = {
    "vm_classes": ["a", "b", "c"],
    "libraries": ["lib"],
    "namespaces": [{"name": "ml", "vm_classes": ["a", "b"], "libraries": ["lib"]}],
}
INVALID = (400, "INVALID_ARGUMENT")


def test_the_two_forms_of_a_class_sync_one_way(start):
    lab = start()
    assert lab.rest("POST", CLASSES, GPU_CLASS) == (204, None)
    assert lab.refusal("POST", CLASSES, GPU_CLASS) == (400, "ALREADY_EXISTS")
    lab.rest("PATCH", f"{CLASSES}/gpu", {"devices": {**VGPU, **NIC}})
    info = lab.get(f"{CLASSES}/gpu")
    assert (info["devices"], len(info["config_spec"]["deviceChange"])) == ({**VGPU, **NIC}, 2)
    lab.rest("PATCH", f"{CLASSES}/gpu", {"config_spec": info["config_spec"]})
    assert "devices" not in lab.get(f"{CLASSES}/gpu")
    stored = lab.state.vm_classes["gpu"]
    assert (stored.vgpus, stored.directpath_devices) == (["nvidia_l4-12c"], [("15b3:101d", "rdma")])


@pytest.mark.parametrize(
    "change",
    [
        {"id": "under_score"},
        {"cpu_count": 0},
        {"cpu_count": "8"},
        {"cpu_count": True},
        {"memory_MB": 3},
        {"memory_MB": None, "memory_mb": 4096},
        {"cpu_reservation": 101},
        {"memory_reservation": None},
        {"devices": {DYNAMIC: [{"vendor_id": "15b3", "device_id": "101d"}]}},
        {"config_spec": {"numCPUs": 8}},
    ],
)
def test_invalid_classes(start, change):
    lab = start()
    assert lab.refusal("POST", CLASSES, {**GPU_CLASS, **change}) == INVALID
    assert len(lab.state.vm_classes) == 2


@pytest.mark.parametrize(("clears", "vgpus"), [(True, []), (False, ["nvidia_l4-12c"])])
def test_patching_one_device_list(start, clears, vgpus):
    lab = start(patch_clears_sibling_devices=clears)
    lab.rest("POST", CLASSES, GPU_CLASS)
    lab.rest("PATCH", f"{CLASSES}/gpu", {"devices": NIC})
    assert lab.state.vm_classes["gpu"].vgpus == vgpus


def test_the_less_likely_dialect(start):
    names = "rest_always_200 rest_nulls rest_emits_lower_case rest_accepts_lower_case patch_clears_reservations"
    lab = start(**dict.fromkeys(names.split(), True))
    spec = {"id": "small", "cpu_count": 1, "memory_mb": 512, "cpu_reservation": 50}
    assert lab.rest("POST", CLASSES, spec) == (200, None)
    lab.rest("PATCH", f"{CLASSES}/small", {"cpu_count": 2})
    info = lab.get(f"{CLASSES}/small")
    assert (info["memory_mb"], info["cpu_reservation"], info["config_spec"]["numCPUs"]) == (512, None, 2)


def test_a_deleted_class_lingers_and_is_then_unbound(start):
    lab = start(BOUND, host={}, bound_class_delete_refused=True)
    assert lab.refusal("DELETE", f"{CLASSES}/a") == (400, "RESOURCE_IN_USE")
    lab.vc.switches.bound_class_delete_refused = False
    lab.rest("DELETE", f"{CLASSES}/a")
    assert lab.get(f"{CLASSES}/a")["config_status"] == "REMOVING"
    assert lab.refusal("PATCH", f"{CLASSES}/a", {}) == (400, "NOT_ALLOWED_IN_CURRENT_STATE")
    assert lab.refusal("GET", f"{CLASSES}/a") == (404, "NOT_FOUND")
    assert lab.state.namespaces["ml"].vm_classes == ["b"]


def test_the_life_of_a_namespace(start):
    lab = start()
    [item] = lab.get("/vcenter/namespace-management/supervisors/summaries")["items"]
    storage = [{"policy": lab.get("/vcenter/storage/policies")[0]["policy"]}]
    lab.rest(
        "POST", f"{NAMESPACES}/v2", {"namespace": "ml", "supervisor": item["supervisor"], "storage_specs": storage}
    )
    assert [lab.get(f"{NAMESPACES}/v2/ml")["config_status"] for _poll in range(2)] == ["CONFIGURING", "RUNNING"]
    assert lab.get(f"{NAMESPACES}/ml")["cluster"] == lab.state.cluster("GPU Cluster").moid
    assert lab.refusal("PATCH", f"{NAMESPACES}/v2/ml", {})[0] == 404
    lab.rest("DELETE", f"{NAMESPACES}/ml")
    assert [it["config_status"] for it in lab.get(NAMESPACES)] == ["REMOVING"]
    assert lab.get(NAMESPACES) == []


@pytest.mark.parametrize(
    ("cluster", "change", "refusal"),
    [
        ("VDI Cluster", {}, (400, "UNSUPPORTED")),
        ("GPU Cluster", {"namespace": "vmware-system-x"}, (403, "UNAUTHORIZED")),
        ("GPU Cluster", {"namespace": "ML"}, INVALID),
        ("GPU Cluster", {"storage_specs": [{"policy": "vsan-r1"}]}, INVALID),
        ("GPU Cluster", {"vm_service_spec": {"vm_classes": ["none"]}}, INVALID),
    ],
)
def test_invalid_namespaces(start, cluster, change, refusal):
    lab = start()
    spec = {"namespace": "ml", "cluster": lab.state.cluster(cluster).moid, **change}
    assert (lab.refusal("POST", NAMESPACES, spec), lab.state.namespaces) == (refusal, {})


@pytest.mark.parametrize(("usual", "classes", "libraries"), [(True, ["c"], 0), (False, ["a", "b", "c"], 1)])
def test_patching_bindings(start, usual, classes, libraries):
    lab = start(BOUND, host={}, namespace_lists_replace=usual, patch_clears_service_sibling=usual)
    lab.rest("PATCH", f"{NAMESPACES}/ml", {"vm_service_spec": {"vm_classes": ["c"]}})
    namespace = lab.state.namespaces["ml"]
    assert (namespace.vm_classes, len(namespace.library_ids)) == (classes, libraries)


def test_a_writable_library_is_kept_and_cannot_be_dropped_the_old_way(start):
    lab = start(BOUND, host={})
    [library] = lab.rest("POST", "/content/library?action=find", {"name": "lib"})[1]
    assert (lab.get(f"/content/library/{library}")["name"], lab.vc.writes) == ("lib", [])
    writable = [{"content_library": library, "writable": True}]
    lab.rest("PATCH", f"{NAMESPACES}/ml", {"content_libraries": writable})
    lab.rest("PATCH", f"{NAMESPACES}/ml", {"vm_service_spec": {"content_libraries": [library]}})
    assert lab.get(f"{NAMESPACES}/ml")["content_libraries"] == writable
    assert lab.refusal("PATCH", f"{NAMESPACES}/ml", {"vm_service_spec": {"content_libraries": []}}) == INVALID


def test_access_one_subject_at_a_time(start):
    lab = start(BOUND, host={})
    path = f"{NAMESPACES}/ml/access/example.com/ml%20team?type=GROUP"
    lab.rest("POST", path, {"role": "VIEW"})
    assert lab.refusal("POST", path, {"role": "EDIT"}) == (400, "ALREADY_EXISTS")
    lab.rest("PUT", path, {"role": "EDIT"})
    entry = {"subject_type": "GROUP", "subject": "ml team", "domain": "example.com", "role": "EDIT"}
    assert lab.get(f"{NAMESPACES}/ml")["access_list"] == [entry]
    lab.rest("DELETE", path)
    assert lab.refusal("GET", path) == (404, "NOT_FOUND")


def test_without_kubernetes_the_supervisor_is_at_the_labs_own_address(start):
    lab = start()
    info = lab.get(f"/vcenter/namespace-management/clusters/{lab.state.cluster('GPU Cluster').moid}")
    assert info["api_server_cluster_endpoint"] == f"127.0.0.1:{lab.vc.port}"


def test_vcenter_7_lacks_the_newer_routes_and_fields(start):
    lab = start(version="7.0.3")
    lab.state.cluster("GPU Cluster").supervisor.endpoint = "127.0.0.1:6443"
    [summary] = lab.get("/vcenter/namespace-management/clusters")
    info = lab.get(f"/vcenter/namespace-management/clusters/{summary['cluster']}")
    assert info["api_server_cluster_endpoint"] == "127.0.0.1:6443"
    assert "config_spec" not in lab.get(CLASSES)[0]
    for path in (f"{NAMESPACES}/v2", "/vcenter/namespace-management/supervisors/summaries"):
        assert lab.refusal("GET", path)[0] == 404


@pytest.mark.parametrize("usual", [True, False])
def test_where_the_two_forms_meet(start, usual):
    fleet = {"vm_classes": [{"name": "gpu", "memory_reservation": 100, "config_spec": {"firmware": "efi"}}]}
    lab = start(fleet, patch_devices_keeps_config_spec=usual, both_class_forms_refused=not usual)
    lab.rest("PATCH", f"{CLASSES}/gpu", {"devices": VGPU})
    config_spec = lab.get(f"{CLASSES}/gpu")["config_spec"]
    status = lab.rest("PATCH", f"{CLASSES}/gpu", {"devices": NIC, "config_spec": config_spec})[0]
    assert ("firmware" in config_spec, status) == (usual, 204 if usual else 400)
    assert lab.state.vm_classes["gpu"].vgpus == ["nvidia_l4-12c"]


def test_removals_can_finish_at_once(start):
    lab = start(BOUND, host={}, class_removal_polls=0, namespace_polls=0)
    lab.rest("DELETE", f"{CLASSES}/a")
    lab.rest("DELETE", f"{NAMESPACES}/ml")
    assert (list(lab.state.vm_classes), lab.state.namespaces) == (["b", "c"], {})
