from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

DESKTOP = "NEW --> NVIDIA L4-3B profile"


def names(**options):
    return [profile["name"] for profile in succeeds("dpp_info", **options)["profiles"]]


def test_lists_all_in_natural_order_without_a_write(demo):
    result = succeeds("dpp_info", query="[1].vgpu_profile")
    assert [profile["name"] for profile in result["profiles"]] == ["L4 4Q", "L4 12C", DESKTOP]
    assert result["profiles"][1] == {
        "id": demo.state.profile("L4 12C").id,
        "name": "L4 12C",
        "description": "Half an L4 for compute",
        "vendor_name": "Nvidia",
        "type": "vgpu",
        "vgpu_profile": "nvidia_l4-12c",
        "directpath_device": None,
        "dvx": None,
        "device_group": None,
    }
    assert (result["query_result"], result["changed"], demo.writes) == ("nvidia_l4-12c", False, [])
    assert succeeds("dpp_info", check=True)["profiles"] == result["profiles"]


@pytest.mark.parametrize("case_sensitive", [True, False])
def test_names_and_ids_add_to_each_other(start_vcenter, case_sensitive):
    vcenter = start_vcenter(profile_names_case_sensitive=case_sensitive)
    assert names(names=f"  {DESKTOP} ") == [DESKTOP]
    assert names(names=["L4  12C"], ids=vcenter.state.profile("L4 4Q").id) == ["L4 4Q", "L4 12C"]


def test_a_string_is_one_name_and_every_kind_is_shown(start_vcenter):
    profiles = [
        {"name": "a, b/100% Größe", "device": "15b3:101d", "label": "rdma"},
        {"name": "dvx", "dvx": "com.example.accelerator"},
        {"name": "group", "device_group": "Nvidia:2@grid_a100d-80c%NVLink"},
    ]
    start_vcenter(lab_fleet(lab_host("a"), profiles=profiles))
    assert names(names="a, b/100% Größe") == ["a, b/100% Größe"]
    nic, dvx, group = succeeds("dpp_info")["profiles"]
    assert (nic["type"], nic["directpath_device"]) == ("dynamic_directpath", {"device": "15b3:101d", "label": "rdma"})
    assert (dvx["type"], dvx["dvx"]["device_class"]) == ("dvx", "com.example.accelerator")
    assert (group["type"], group["device_group"]) == ("device_group", "Nvidia:2@grid_a100d-80c%NVLink")


def test_a_miss_warns_with_near_names(demo):
    result = succeeds("dpp_info", names="L4 12X")
    assert result["profiles"] == []
    assert "Did you mean 'L4 12C'" in result["warnings"][0]


@pytest.mark.parametrize("needs_all", [True, False])
def test_scope_keeps_the_profiles_that_apply(start_vcenter, needs_all):
    nics = lab_host("b", devices=[{"model": "ConnectX-6 Dx", "passthrough": True}])
    fleet = lab_fleet(lab_host("a"), profiles=["nvidia_l4-3b", {"name": "nic", "device": "15b3:101d"}])
    fleet["clusters"].append({"name": "Network", "hosts": [nics]})
    start_vcenter(fleet, cluster_filter_needs_all=needs_all)
    assert names(cluster="GPU") == ["nvidia_l4-3b"]
    assert names(datacenter="Lab") == ["nic", "nvidia_l4-3b"]


@pytest.mark.parametrize("options", [{"names": []}, {"ids": ""}, {"names": 1.3}, {"query": "[["}])
def test_bad_input_costs_no_request(demo, options):
    fails("dpp_info", "invalid_input", **options)
    assert demo.requests == []


@pytest.mark.parametrize("version", ["7.0.3", "8.0.3"])
def test_an_old_vcenter_is_named(start_vcenter, version):
    start_vcenter(version=version)
    message = fails("dpp_info", "unsupported")["msg"]
    assert f"this vCenter is too old: it is version {version}" in message
    assert "pyvmomi" not in message
