"""What a module reads is valid as input to the module that writes it: it changes nothing, and it undoes drift."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.model import DeviceConfig
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, NIC, VERSIONS, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, refuses, succeeds

VGPU = "nvidia_l4-12c"
LABELLED = {"model": "ConnectX-6 Dx", "passthrough": True, "label": "rdma"}
OWNER = {"subject_type": "USER", "subject": "Ada", "domain": "example.com", "role": "OWNER"}
ESTATE = fleet(
    host(devices=["L4", LABELLED]),
    cluster={"supervisor": True},
    vm_classes=[
        {"name": "plain", "cpu_reservation": 50, "memory_reservation": 25, "description": "Für {{ alle }}"},
        {"name": "gpu", "vgpus": [VGPU], "directpath_devices": [{"device": NIC, "label": "rdma"}]},
        {"name": "in-spec", "vgpus": [VGPU], "form": "config_spec"},
        {"name": "unreserved", "vgpus": [VGPU], "memory_reservation": None},
        {"name": "retired", "vgpus": ["grid_t4-8c"]},
    ],
    libraries=["Images", "Twin", "Twin"],
    storage_policies=["gold", "Silver, cheap"],
    namespaces=[
        {"name": "ml", "vm_classes": ["gpu"], "libraries": ["Images"], "storage_policies": ["gold"]},
        {"name": "2024", "description": "Old", "access_list": [OWNER], "storage_policies": ["Silver, cheap"]},
    ],
)


def changes_nothing(vcenter, module, **options):
    vcenter.clear_log()
    result = succeeds(module, **options)
    assert (result["changes"], vcenter.writes) == ([], [])
    return result


@pytest.mark.parametrize("version", VERSIONS)
def test_vm_classes(start_vcenter, version):
    vcenter = start_vcenter(ESTATE, version)
    rows = succeeds("vm_class_info")["vm_classes"]
    result = changes_nothing(vcenter, "vm_class_pci", items=rows)
    assert (result["vm_classes"], len(rows)) == (rows, 5)
    assert any("'unreserved' has a device but reserves only 0 %" in text for text in result["warnings"])
    changes_nothing(vcenter, "vm_class_pci", **rows[0])

    succeeds("vm_class_pci", name="plain", state="absent")
    succeeds("vm_class_pci", name="gpu", vgpus=[], cpu_count=64)
    converges(vcenter, "vm_class_pci", items=rows)
    assert succeeds("vm_class_info")["vm_classes"] == rows


def test_a_class_row_cannot_bind_a_namespace_or_take_memory_from_a_device(start_vcenter):
    vcenter = start_vcenter(ESTATE)
    (warning,) = changes_nothing(vcenter, "vm_class_pci", name="gpu", namespaces=["ml", "2024"])["warnings"]
    assert "not bound to 2024, and the option namespaces binds nothing" in warning
    for options in ({"name": "gpu"}, {"name": "plain", "vgpus": VGPU}):
        assert "make it 100" in refuses(vcenter, "vm_class_pci", "invalid_input", memory_reservation=25, **options)


@pytest.mark.parametrize("version", VERSIONS)
def test_namespaces(start_vcenter, version):
    vcenter = start_vcenter(ESTATE, version)
    twin = vcenter.state.libraries[-1].id
    succeeds(
        "supervisor_namespace", name="ml", content_libraries=twin, storage_policies={"name": "gold", "limit_mb": 9}
    )
    rows = succeeds("supervisor_namespace_info")["namespaces"]
    assert [(row["name"], row["cluster"], set(row["content_libraries"])) for row in rows] == [
        ("2024", CLUSTER, set()),
        ("ml", CLUSTER, {"Images", twin}),
    ]
    changes_nothing(vcenter, "supervisor_namespace", items=rows, exclusive=True)

    succeeds("supervisor_namespace", name="2024", state="absent")
    succeeds("supervisor_namespace", name="ml", vm_classes="plain", storage_policies={"name": "gold", "limit_mb": 1})
    converges(vcenter, "supervisor_namespace", items=rows, exclusive=True)
    assert succeeds("supervisor_namespace_info")["namespaces"] == rows


def test_what_the_read_only_role_sees_of_namespaces_is_valid_too(start_vcenter):
    vcenter = start_vcenter(ESTATE)
    login = vcenter.add_user("reader")
    vcenter.state.users[-1].has_global_permission = False
    result = succeeds("supervisor_namespace_info", names=["ml", "lm"], **login)
    (row,) = result["namespaces"]
    assert row["storage_policies"] == [{"name": vcenter.state.storage_policy("gold").id, "limit_mb": None}]
    assert row["content_libraries"] == [vcenter.state.library("Images").id]
    for words in ("no namespace 'lm'", "content libraries are listed by id", "StorageProfile.View"):
        assert words in " ".join(result["warnings"])
    changes_nothing(vcenter, "supervisor_namespace", exclusive=True, **row)


def test_namespaces_that_are_broken_going_or_unreadable(start_vcenter):
    spaces = [{"name": "broken", "error": "No address is left."}, "going", "hidden"]
    vcenter = start_vcenter({**ESTATE, "namespaces": spaces})
    vars(vcenter.state.namespaces["going"]).update(config_status="REMOVING", polls_left=99)
    vcenter.fail("GET /api/vcenter/namespaces/instances/hidden", status=403)
    result = succeeds("supervisor_namespace_info")
    assert [row["name"] for row in result["namespaces"]] == ["broken"]
    assert result["status"] == {
        "broken": {"state": "error", "messages": ["No address is left."]},
        "going": {"state": "removing", "messages": []},
    }
    assert "'hidden' is left out" in result["warnings"][0]


def test_supervisors_and_namespaces_in_clusters_of_one_name(start_vcenter):
    clusters = [{"name": CLUSTER, "supervisor": True}]
    vcenter = start_vcenter({"datacenters": [{"name": name, "clusters": clusters} for name in ("East", "West")]})
    for number, supervisor in enumerate(succeeds("supervisor_info")["supervisors"]):
        converges(vcenter, "supervisor_namespace", name=f"team-{number}", cluster=supervisor["moid"])
    rows = succeeds("supervisor_namespace_info")["namespaces"]
    assert [row["cluster"] for row in rows] == [cluster.moid for cluster in vcenter.state.clusters]
    changes_nothing(vcenter, "supervisor_namespace", items=rows)
    assert succeeds("supervisor_namespace_info", datacenter="West")["namespaces"] == rows[1:]


def test_directpath_profiles(start_vcenter):
    profiles = [
        {"name": "Half", "vgpu": VGPU, "description": "For compute"},
        {"name": "NIC", "device": NIC},
        {"name": "RDMA", "device": NIC, "label": "rdma"},
        {"name": "DVX", "dvx": "com.example.nic", "params": {"queues": 4, "mode": ""}},
        {"name": "Pair", "device_group": "Nvidia:2@grid_a100d-80c%NVLink"},
    ]
    vcenter = start_vcenter({**ESTATE, "profiles": profiles})
    vcenter.state.add_profile("Any NIC", DeviceConfig("dynamic", allowed=(NIC, "15b3:1021")))
    rows = succeeds("dpp_info")["profiles"]
    assert (changes_nothing(vcenter, "dpp", items=rows)["profiles"], len(rows)) == (rows, 6)

    vars(vcenter.state.profiles[0]).update(name="Renamed", description="")
    converges(vcenter, "dpp", items=rows)
    assert succeeds("dpp_info")["profiles"] == rows
    assert "type is dvx" in refuses(vcenter, "dpp", "invalid_input", name="Half", vgpu_profile=VGPU, type="dvx")


def test_hosts(start_vcenter):
    cards = [
        {"model": "L4", "vgpu_mode": "mixedSize"},
        {"model": "L4", "graphics": "shared"},
        {"model": "A30", "passthrough": True},
        LABELLED,
        {"model": "ConnectX-7", "virtual_functions": 2},
    ]
    vcenter = start_vcenter(fleet(host(devices=cards, assignment_policy="consolidation")))
    (row,) = succeeds("gpu_info", driver_packages=True)["hosts"]
    where = {"cluster": row["cluster"], "esxi_hostname": row["name"]}
    changes_nothing(vcenter, "gpu_graphics", assignment_policy=row["assignment_policy"], **where)
    for device in row["devices"]:
        mode, entry = device["configured_mode"], {"device": device["address"], "label": device["label"]}
        if mode in ("passthrough", "sriov"):
            functions = device["virtual_functions"] or None
            changes_nothing(vcenter, "gpu_passthrough", devices={**entry, "virtual_functions": functions}, **where)
        elif device["kind"] == "gpu":
            graphics = {"graphics_type": mode, "vgpu_mode": device["vgpu_mode"]}
            changes_nothing(vcenter, "gpu_graphics", devices=device["address"], **graphics, **where)
    assert {"shared", "shared_direct", "passthrough", "sriov"} <= {item["configured_mode"] for item in row["devices"]}


def test_vms(start_vcenter):
    vm = {"name": "worker", "vgpus": [VGPU], "directpath_devices": [{"device": NIC, "label": "rdma"}]}
    vcenter = start_vcenter(fleet(host(devices=["L4", LABELLED], vms=[vm])))
    (row,) = succeeds("gpu_info")["hosts"]
    (user,) = next(device["vms"] for device in row["devices"] if device["kind"] == "gpu")
    assert user["vgpus"][0] in row["vgpu_profiles"]
    found = changes_nothing(vcenter, "vm_gpu", **user)["vm"]
    changes_nothing(vcenter, "vm_gpu", **{key: found[key] for key in ("moid", "vgpus", "directpath_devices")})
    assert "belongs to 'worker'" in refuses(vcenter, "vm_gpu", "invalid_input", **{**user, "name": "other"})
