"""gpu_info, and the scopes and request counts that all host modules share."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, L4, NIC, VERSIONS, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

TWO_DATACENTERS = {
    "datacenters": [
        {
            "name": "East",
            "folder": "sites",
            "clusters": [{"name": "GPU/AI 100%", "hosts": [host("esx10"), host("esx2")]}],
        },
        {"name": "西", "clusters": [{"name": "GPU/AI 100%", "hosts": [host("west")]}], "hosts": [host("alone")]},
    ]
}


@pytest.mark.parametrize("version", VERSIONS)
def test_reports_devices_modes_and_vms(start_vcenter, version):
    devices = [
        "L4",
        {"model": "L4", "passthrough": "pending"},
        {"model": "ConnectX-6 Dx", "passthrough": True, "label": "rdma"},
    ]
    vms = [{"name": "a/b", "directpath_devices": [NIC]}, {"name": "desktop", "vgpus": ["nvidia_l4-4q"]}, "plain"]
    vcenter = start_vcenter(
        fleet(host(devices=devices, vms=vms, live=False), host("off", connection_state="disconnected")), version
    )
    esx, off = succeeds("gpu_info", driver_packages=True)["hosts"]
    assert [
        (item["id"], item["configured_mode"], item["active_mode"], [vm["name"] for vm in item["vms"]])
        for item in esx["devices"]
    ] == [
        ("8086:1521", "host", "host", []),
        (L4, "shared_direct", "shared_direct", ["desktop"]),
        (L4, "passthrough", "shared_direct", []),
        (NIC, "passthrough", "passthrough", ["a/b"]),
    ]
    assert esx["reboot_required"] and "nvidia_l4-4q" in esx["vgpu_profiles"]
    assert (esx["driver"]["loaded"], esx["driver"]["version"]) == (True, "580.65.05")
    assert (off["state"], off["devices"], off["reboot_required"]) == ("disconnected", None, None)
    assert vcenter.writes == []


def test_drift_names_the_odd_host_and_ignores_slots(start_vcenter):
    moved = host("esx02", devices=["ConnectX-6 Dx", "L4", "L4"])
    start_vcenter(fleet(host(), moved, host("esx03", assignment_policy="consolidation"), host("cpu", devices=[])))
    values = [{"value": "consolidation", "hosts": ["esx03"]}, {"value": "performance", "hosts": ["esx01", "esx02"]}]
    assert succeeds("gpu_info")["drift"] == [{"cluster": CLUSTER, "setting": "assignment_policy", "values": values}]


@pytest.mark.parametrize(("packages", "without_driver"), [(False, ["bare"]), (True, ["bare", "whole-bare"])])
def test_passthrough_hides_the_driver_so_only_its_packages_can_show_drift(start_vcenter, packages, without_driver):
    whole = [{"model": "L4", "passthrough": True}]
    bare = [host("bare", driver=None), host("whole-bare", devices=whole, driver=None)]
    start_vcenter(fleet(host(), host("whole", devices=whole), *bare))
    (drift,) = (row for row in succeeds("gpu_info", driver_packages=packages)["drift"] if row["setting"] == "driver")
    assert [value["hosts"] for value in drift["values"] if value["value"] == "none"] == [without_driver]


@pytest.mark.parametrize(
    ("scope", "names"),
    [
        ({}, ["alone", "esx2", "esx10", "west"]),
        ({"datacenter": "西"}, ["alone", "west"]),
        ({"datacenter": "East", "cluster_name": " GPU/AI  100% "}, ["esx2", "esx10"]),
        ({"cluster": "/sites/East/host/GPU/AI 100%", "esxi_hostname": ["ESX10", "esx10"]}, ["esx10"]),
    ],
)
def test_scopes_narrow_each_other(start_vcenter, scope, names):
    start_vcenter(TWO_DATACENTERS, max_page_size=2)
    assert succeeds("gpu_info", query="[].name", **scope)["query_result"] == names


def test_scope_by_moid(start_vcenter):
    west = start_vcenter(TWO_DATACENTERS).state.host("west")
    assert succeeds("gpu_info", cluster=west.cluster.moid, esxi_hostname=west.moid, query="[].name")[
        "query_result"
    ] == ["west"]


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"cluster": "GPU/AI 100%"}, "ambiguous", "/sites/East/host/GPU/AI 100%"),
        ({"datacenter": "East", "esxi_hostname": "west"}, "not_found", "in datacenter 'East'"),
        ({"esxi_hostname": "esx2,esx10"}, "not_found", "Did you mean"),
        ({"cluster": 1.3}, "invalid_input", "quotes"),
        ({"query": "[?name"}, "invalid_input", "JMESPath"),
        ({"query": "sum([].name)"}, "invalid_input", "cannot be applied"),
    ],
)
def test_bad_scope_or_query(start_vcenter, options, code, words):
    start_vcenter(TWO_DATACENTERS)
    assert words in fails("gpu_info", code, **options)["msg"]


@pytest.mark.parametrize("page_size", [1000, 100])
@pytest.mark.parametrize(
    ("module", "options"),
    [("gpu_info", {}), ("gpu_passthrough", {"devices": [NIC]}), ("gpu_graphics", {"graphics_type": "shared_direct"})],
)
def test_64_hosts_take_at_most_12_requests(start_vcenter, module, options, page_size):
    devices = ["L4", "L4", {"model": "ConnectX-6 Dx", "passthrough": True}]
    vms = [
        {"name": "{host}-{n}", "count": 4, "vgpus": ["nvidia_l4-4q"]},
        {"name": "{host}-nic", "directpath_devices": [NIC]},
    ]
    vcenter = start_vcenter(fleet(hosts(64, devices=devices, vms=vms)), max_page_size=page_size)
    result = succeeds(module, cluster=CLUSTER, **options)
    assert (len(result["hosts"]), result["changed"]) == (64, False)
    assert len(vcenter.requests) <= 12


def test_a_gpus_virtual_functions_are_not_gpus(start_vcenter):
    addresses = ["0000:3b:00.0", "0000:3b:00.4", "0000:3b:01.0", "0000:5e:00.0"]
    start_vcenter(fleet(host(devices=[{"model": "L4", "address": address} for address in addresses])))
    found = succeeds("gpu_info", query="[0].devices[?kind == 'gpu'].address")["query_result"]
    assert found == ["0000:3b:00.0", "0000:5e:00.0"]
