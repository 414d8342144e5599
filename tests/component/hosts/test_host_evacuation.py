"""host_evacuation_info, and the VMs that host_maintenance stops and starts."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._rollout.io import evacuation
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, NIC, VERSIONS, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, run_module, succeeds

ESX = {"esxi_hostname": "esx01"}
DEVICES = ["L4", {"model": "ConnectX-6 Dx", "passthrough": True, "count": 3}]
DESKTOP = {"name": "desktop", "vgpus": ["nvidia_l4-12q"]}
RDMA = {"name": "rdma", "directpath_devices": [NIC]}
HOT = {"vgpu.hotmigrate.enabled": True}
OPT_IN = {"drs_options": {"PassthroughDrsAutomation": "1"}}
FULL = host("esx02", devices=["L4"], vms=[{"name": "resident", "vgpus": ["nvidia_l4-4q"]}])


def pair(*vms, other=None, **more):
    return fleet(host(devices=DEVICES, vms=list(vms)), other or host("esx02"), **more)


@pytest.mark.parametrize(
    ("site", "expected"),
    [
        (pair("app", {**RDMA, "power_state": "poweredOff"}), []),
        (pair(DESKTOP, settings=HOT, cluster=OPT_IN), []),
        (pair(RDMA), [("rdma", "passthrough", True)]),
        (pair(DESKTOP, cluster=OPT_IN), [("desktop", "vgpu_migration_off", True)]),
        (pair(DESKTOP, settings=HOT), [("desktop", "no_drs_opt_in", True)]),
        (pair(DESKTOP, other=FULL, settings=HOT, cluster=OPT_IN), [("desktop", "no_room", True)]),
        (pair("app", cluster={"drs": "manual"}), [("app", "drs_not_automated", False)]),
        (pair({"name": "app", "drs": "disabled"}), [("app", "drs_not_automated", False)]),
        (pair("app", other=host("esx02", in_maintenance=True)), [("app", "no_other_host", False)]),
        ({"hosts": [host(vms=[DESKTOP])]}, [("desktop", "no_other_host", True)]),
    ],
)
def test_the_verdict_matches_what_the_lab_then_does(start_vcenter, monkeypatch, site, expected):
    vcenter = start_vcenter(site)
    (row,) = succeeds("host_evacuation_info", **ESX)["hosts"]
    assert [(item["vm"]["name"], item["reason"], item["pinned"]) for item in row["blockers"]] == expected
    assert all(item["remedy"] for item in row["blockers"])
    # With our check out of the way, the lab shows whether the host really can be evacuated.
    monkeypatch.setattr(evacuation, "must_move", lambda vm: False)
    run_module("host_maintenance", **ESX, timeout=60)
    assert vcenter.state.host("esx01").in_maintenance == row["can_evacuate"] == (not expected)


def test_an_unreachable_host_has_no_verdict(start_vcenter):
    start_vcenter(pair(other=host("esx02", connection_state="disconnected")))
    assert [row["can_evacuate"] for row in succeeds("host_evacuation_info")["hosts"]] == [True, None]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_vgpu_vm_without_the_opt_in_is_refused_and_the_remedy_works(start_vcenter, version):
    vcenter = start_vcenter(pair(DESKTOP, settings=HOT), version)
    message = refuses(vcenter, "host_maintenance", "precondition", **ESX)
    option = "VgpuMMAutomationTimeoutSecs" if version == "7.0.3" else "PassthroughDrsAutomation"
    assert all(word in message for word in ("desktop", option, "vgpu_migration", "pinned_vms"))
    succeeds("vgpu_migration", cluster=CLUSTER, drs_automation=True)
    succeeds("host_maintenance", **ESX, pinned_vms="shutdown")
    assert [event.kind for event in vcenter.events if event.name == "desktop"] == ["vm_moved"]


@pytest.mark.parametrize("version", VERSIONS)
def test_only_what_we_stopped_is_started_again(start_vcenter, version):
    off = {**RDMA, "name": "was-off", "power_state": "poweredOff"}
    vcenter = start_vcenter(pair({**RDMA, "shutdown_polls": 3}, off, "app"), version)
    rdma = vcenter.state.vm("rdma")
    assert "rdma" in refuses(vcenter, "host_maintenance", "precondition", **ESX)
    entered = converges(vcenter, "host_maintenance", **ESX, pinned_vms="shutdown", run_id="first")
    assert entered["changes"] == ["esx01: shut down rdma", "esx01: enter maintenance mode"]
    assert [request.call for request in vcenter.writes if request.target == "rdma"] == ["SetField", "ShutdownGuest"]
    converges(vcenter, "host_maintenance", **ESX, state="absent", run_id="second")
    assert [vm.name for vm in vcenter.state.vms if not vm.running] == ["was-off"]
    assert (rdma.hard_stops, vcenter.state.custom_value(rdma, "gpuops.journal")) == (0, None)


def test_a_guest_that_does_not_stop_is_not_forced_and_the_others_come_back(start_vcenter):
    vcenter = start_vcenter(pair(RDMA, {**RDMA, "name": "stubborn", "shutdown_polls": None}))
    result = fails("host_maintenance", "timeout", **ESX, pinned_vms="shutdown", timeout=120)
    assert result["changed"] and "stubborn" in result["msg"]
    assert [(vm.running, vm.hard_stops) for vm in vcenter.state.vms] == [(True, 0)] * 2
    assert not vcenter.state.host("esx01").in_maintenance

    vcenter.state.vm("stubborn").power_state = "poweredOff"
    succeeds("host_maintenance", **ESX, state="absent")
    assert vcenter.state.vm("stubborn").running


def test_a_vm_that_cannot_start_keeps_its_entry_and_holds_up_no_other(start_vcenter):
    vcenter = start_vcenter(pair(DESKTOP, RDMA, other=host("esx02", devices=[])))
    succeeds("host_maintenance", **ESX, pinned_vms="shutdown")
    gpu = vcenter.state.host("esx01").gpus[0]
    gpu.active_graphics_type = "shared"
    result = fails("host_maintenance", "task_failed", **ESX, state="absent")
    assert result["changed"] and "start desktop" in result["msg"]
    assert result["changes"] == ["esx01: exit maintenance mode", "esx01: start rdma"]
    assert [vm.name for vm in vcenter.state.vms if vm.running] == ["rdma"]
    gpu.active_graphics_type = "sharedDirect"
    succeeds("host_maintenance", **ESX, state="absent")
    assert vcenter.state.vm("desktop").running


def test_pinned_vms_shutdown_does_not_cover_vms_without_devices(start_vcenter):
    vcenter = start_vcenter(pair(RDMA, "app", cluster={"drs": False}))
    assert "app: DRS is disabled" in refuses(vcenter, "host_maintenance", "precondition", **ESX, pinned_vms="shutdown")


def test_missing_privileges_are_all_named_before_anything_is_disrupted(start_vcenter):
    vcenter = start_vcenter(pair(RDMA))
    user = vcenter.add_user("operator", ["Host.Config.Maintenance", "VirtualMachine.Interact.PowerOff"])
    message = refuses(vcenter, "host_maintenance", "permission", **user, **ESX, pinned_vms="shutdown")
    for missing in (
        "Global.SetCustomField on esx01",
        "Global.ManageCustomFields",
        "VirtualMachine.Interact.PowerOn on rdma",
    ):
        assert missing in message
