"""A host that cannot be read costs only its own row, and the totals say that it is missing."""

from __future__ import annotations

import json

import pytest
from pyVmomi import vim, vmodl

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.soap import properties
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds

C12, NIC = "nvidia_l4-12c", "15b3:101d"
QUERY = "DirectPathProfileManagerQueryCapacity"
BROKEN = vmodl.fault.SystemError(reason="busy", msg="The host is busy.")
FAULTS = pytest.mark.parametrize(
    "fault",
    [
        vmodl.fault.HostCommunication(msg="No answer."),
        BROKEN,
        vim.fault.NoPermission(object=vim.Folder("group-d1"), privilegeId="System.Read"),
    ],
    ids=lambda fault: fault._wsdlName,
)


def three_hosts(**fields):
    return lab_fleet(*(lab_host(name, C12) for name in ("esx1", "esx2", "esx3")), **fields)


def capacity(**options):
    result = succeeds("dpp_capacity", per_host=True, vgpu_profiles=C12, **options)
    return {row["host"]: row for row in result["capacity"]}, result["warnings"]


def assert_only_esx2_is_null(rows):
    assert [rows[name]["remaining"] for name in ("esx1", "esx2", "esx3")] == [1, None, 1]
    assert [bool(rows[name]["problem"]) for name in ("esx1", "esx2", "esx3")] == [False, True, False]
    assert (rows["esx2"]["consumed"], rows["esx2"]["max"], rows[None]["partial"]) == (None, None, True)


@FAULTS
@pytest.mark.parametrize("version", ["8.0.3", "9.0"])
def test_capacity_has_a_null_row_and_a_partial_total(start_vcenter, version, fault):
    vcenter = start_vcenter(three_hosts(), version)
    assert capacity()[0][None]["partial"] is False
    vcenter.withhold("esx2", "config.*", fault)
    rows, warnings = capacity()
    assert_only_esx2_is_null(rows)
    assert rows[None]["remaining"] == (2 if version == "8.0.3" else 3)
    assert "esx2" in warnings[0]


@FAULTS
@pytest.mark.parametrize("profiles", [[C12], []])
def test_a_capacity_query_that_fails_for_one_host(start_vcenter, fault, profiles):
    vcenter = start_vcenter(three_hosts(profiles=profiles))
    vcenter.fail(QUERY, fault=fault, target="esx2", times=None)
    rows, warnings = capacity()
    assert_only_esx2_is_null(rows)
    assert "esx2" in warnings[0]


@pytest.mark.parametrize("path", ["hardware.pciDevice", "configManager"])
def test_a_host_that_lacks_a_property(start_vcenter, monkeypatch, path):
    start_vcenter(three_hosts(), "8.0.3")
    getter = properties.GETTERS["HostSystem"][path]
    monkeypatch.setitem(
        properties.GETTERS["HostSystem"], path, lambda state, it: None if it.name == "esx2" else getter(state, it)
    )
    rows = succeeds("gpu_info", driver_packages=True)["hosts"]
    assert [bool(row["problem"]) for row in rows] == [False, True, False]
    if path == "hardware.pciDevice":
        assert_only_esx2_is_null(capacity()[0])
    else:
        assert capacity()[0][None]["remaining"] == 3


@FAULTS
def test_gpu_info_lists_the_others(start_vcenter, fault):
    start_vcenter(three_hosts()).withhold("esx2", "hardware.pciDevice", fault)
    result = succeeds("gpu_info")
    first, second, third = result["hosts"]
    assert (second["name"], second["state"], second["devices"], second["in_maintenance"]) == (
        "esx2",
        "unreadable",
        None,
        None,
    )
    assert second["problem"] in result["warnings"][0]
    assert (len(first["devices"]), third["problem"], result["drift"]) == (2, None, [])


@FAULTS
def test_a_package_list_that_fails_is_null_and_no_drift(start_vcenter, tmp_path, fault):
    vcenter = start_vcenter(three_hosts(), "8.0.3")
    vcenter.fail("fetchSoftwarePackages", fault=fault, target="esx2", times=None)
    result = succeeds("gpu_info", driver_packages=True)
    found = [(bool(row["driver"]["packages"]), bool(row["problem"])) for row in result["hosts"]]
    assert (found, result["drift"]) == ([(True, False), (False, True), (True, False)], [])
    succeeds("gpu_capacity_report", driver_packages=True, dest=tmp_path)
    report = json.loads((tmp_path / "gpu-capacity.json").read_text())
    assert ([bool(row["problem"]) for row in report["hosts"]], report["drift"]) == ([False, True, False], [])


def test_every_format_of_the_report_says_that_the_totals_are_partial(start_vcenter, tmp_path):
    start_vcenter(three_hosts(), "8.0.3").withhold("esx2", "config.*", BROKEN)
    succeeds("gpu_capacity_report", dest=tmp_path, vgpu_profiles=C12, formats="html,json,csv,prometheus,table")
    text = {path.suffix: path.read_text() for path in tmp_path.glob("gpu-capacity.*")}
    report = json.loads(text[".json"])
    assert_only_esx2_is_null({row["host"]: row for row in report["capacity"]})
    assert "The host is busy" in report["hosts"][1]["problem"]
    assert all("partial for GPU" in text[suffix] and "The host is busy" in text[suffix] for suffix in (".html", ".txt"))
    heading, total = (line.split(",") for line in text[".csv"].splitlines()[:2])
    assert (heading[-1], total[-1]) == ("partial", "True")
    assert [line[-1] for line in text[".prom"].splitlines() if line.startswith("gpuops_cluster_profile_partial")] == [
        "1"
    ]


def test_a_cluster_that_may_not_be_read_is_named_in_the_report(start_vcenter, tmp_path):
    fleet = three_hosts()
    fleet["clusters"].append({"name": "Secret", "hosts": [lab_host("hidden")]})
    vcenter = start_vcenter(fleet, "8.0.3")
    user = vcenter.add_user("viewer@vsphere.local", no_access=["Secret"])
    result = succeeds("gpu_capacity_report", dest=tmp_path, **user)
    (left_out,) = json.loads((tmp_path / "gpu-capacity.json").read_text())["left_out"]
    assert vcenter.state.cluster("Secret").moid in left_out
    assert any(left_out in line for line in result["table"])
    assert left_out in (tmp_path / "gpu-capacity.html").read_text()


def test_a_vm_that_cannot_be_read_never_counts_as_free_room(start_vcenter):
    devices = ["L4", {"model": "ConnectX-6 Dx", "passthrough": True}]
    trainer = {"name": "trainer", "vgpus": [C12], "directpath_devices": [NIC]}
    vcenter = start_vcenter(lab_fleet(lab_host("a", devices=devices, vms=[trainer]), lab_host("b", C12)), "8.0.3")
    vcenter.withhold("trainer", "config.hardware.device", BROKEN)
    rows = succeeds("dpp_capacity", vgpu_profiles=C12, directpath_devices=NIC)["capacity"]
    assert [(row["remaining"], row["remaining_at_least"], row["partial"]) for row in rows] == [
        (None, 1, True),
        (None, 0, True),
    ]
    assert ["trainer" in (row["problem"] or "") for row in succeeds("gpu_info")["hosts"]] == [True, False]


def test_consolidation_passes_over_the_host(start_vcenter):
    vcenter = start_vcenter(three_hosts(settings={"vgpu.hotmigrate.enabled": True}))
    vcenter.withhold("esx2", "config.*", BROKEN)
    result = converges(vcenter, "vgpu_consolidate", cluster="GPU", vgpu_profile=C12)
    assert [(row["name"], row["reason"]) for row in result["hosts_skipped"]] == [("esx2", "unreadable")]
    assert [len(host.running_vms) for host in vcenter.state.hosts] == [2, 1, 0]


def test_a_profile_and_a_vm_are_changed_unless_it_is_the_vms_own_host(start_vcenter):
    stopped = [{"name": "{host}-off", "power_state": "poweredOff"}]
    vcenter = start_vcenter(lab_fleet(lab_host("esx1", vms=stopped), lab_host("esx2", vms=stopped)))
    vcenter.withhold("esx2", "hardware.pciDevice", BROKEN)
    converges(vcenter, "dpp", name="Half", vgpu_profile=C12)
    converges(vcenter, "vm_gpu", name="esx1-off", vgpus=[C12])
    assert "The host is busy" in refuses(vcenter, "vm_gpu", "precondition", name="esx2-off", vgpus=[C12])


def test_a_fault_at_every_host_fails_the_task(start_vcenter):
    vcenter = start_vcenter(three_hosts())
    vcenter.fail(QUERY, fault=BROKEN, times=None)
    assert "The host is busy" in fails("dpp_capacity", "task_failed", per_host=True)["msg"]
    assert (
        "Host.Config.Image"
        in fails("gpu_info", "permission", driver_packages=True, **vcenter.add_user("viewer@vsphere.local"))["msg"]
    )
