"""host_maintenance, host_reboot and the journal against the lab."""

from __future__ import annotations

import json

import pytest
from pyVmomi import vim

from ansible_collections.gpuops.vsphere.tests.support.fleets import NIC, VERSIONS, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds

MODULE = "host_maintenance"
JOURNAL = "gpuops.journal"
ESX = {"esxi_hostname": "esx01"}
PENDING = [{"model": "ConnectX-6 Dx", "passthrough": "pending"}, "L4"]
# A stored format: this text must open in every later release.
VERSION_1_ENTRY = (
    '{"version":1,"run":"0123456789ab","purpose":"rollout","lease_until":"2026-03-02T21:24:07Z","reboot":'
    '{"requested_at":"2026-03-02T21:14:07Z","boot_time":"2001-01-31T08:00:00Z","devices":{"10de:27b8":3},'
    '"modes":{"10de:27b8 shared_direct":3},"driver_loaded":true}}'
)


def journal(vcenter, name="esx01"):
    text = vcenter.state.custom_value(vcenter.state.host(name), JOURNAL)
    return json.loads(text) if text else None


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("switched", [False, True])
def test_enter_reboot_and_leave_in_separate_runs(start_vcenter, version, switched):
    switches = {"faults_in_task": not switched, "empty_value_clears_field": not switched, "task_polls": 3 * switched}
    vcenter = start_vcenter(fleet(host(vms=["app"]), host("esx02")), version, **switches)
    esx = vcenter.state.host("esx01")
    converges(vcenter, MODULE, **ESX, vsan_mode="no_action", run_id="first")
    assert [request.call for request in vcenter.writes] == [
        "AddCustomFieldDef",
        "RenameCustomFieldDef",
        "AddCustomFieldDef",
        "SetField",
        "RemoveCustomFieldDef",
        "EnterMaintenanceMode_Task",
    ]
    assert (esx.in_maintenance, esx.vsan_mode, journal(vcenter)["run"]) == (True, "noAction", "first")
    converges(vcenter, "host_reboot", **ESX, run_id="second")
    converges(vcenter, MODULE, **ESX, state="absent", run_id="third")
    assert (esx.in_maintenance, esx.reboots, journal(vcenter), vcenter.state.vm("app").running) == (
        False,
        1,
        None,
        True,
    )


@pytest.mark.parametrize("version", VERSIONS)
def test_someone_elses_maintenance_stays(start_vcenter, version):
    vcenter = start_vcenter(fleet(host(in_maintenance=True), host("esx02")), version)
    result = succeeds(MODULE, **ESX)
    assert (result["changed"], result["hosts"][0]["managed"], vcenter.writes) == (False, False, [])
    assert "take_over" in refuses(vcenter, MODULE, "precondition", **ESX, state="absent")
    refuses(vcenter, MODULE, "precondition", **ESX, state="absent", purpose="rollout", take_over=True)
    assert "esx01 (in maintenance mode)" in refuses(
        vcenter, MODULE, "precondition", esxi_hostname="esx02", max_unavailable=1
    )
    converges(vcenter, MODULE, **ESX, state="absent", take_over=True)
    assert not vcenter.state.host("esx01").in_maintenance


def test_a_live_rollout_is_left_alone_until_its_lease_ends(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2)))
    succeeds(MODULE, **ESX, purpose="rollout", run_id="alive")
    for module, options in [
        (MODULE, {}),
        (MODULE, {"state": "absent"}),
        ("host_reboot", {}),
        ("host_rollout_info", {}),
    ]:
        assert "run alive" in refuses(vcenter, module, "precondition", **ESX, **options)
    vcenter.clock.advance(601)
    converges(vcenter, MODULE, **ESX, state="absent")


def test_the_lease_is_renewed_during_a_long_wait(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2)), task_polls=400)
    remaining = []

    def note_lease(request):
        if entry := journal(vcenter):
            remaining.append(entry["lease_until"] > vcenter.clock.now().strftime("%Y-%m-%dT%H:%M:%SZ"))

    vcenter.on_call("RetrievePropertiesEx", note_lease, times=None)
    started = vcenter.clock.now()
    succeeds(MODULE, **ESX, purpose="rollout")
    assert (vcenter.clock.now() - started).total_seconds() > 600
    assert len(remaining) > 400 and all(remaining)


def test_a_job_that_was_taken_over_stops_and_leaves_the_new_entry(start_vcenter):
    vcenter = start_vcenter(fleet(host(maintenance_stalls=True), host("esx02")))
    esx = vcenter.state.host("esx01")
    vcenter.on_call(
        "EnterMaintenanceMode_Task", lambda request: vcenter.state.set_custom_value(esx, JOURNAL, VERSION_1_ENTRY)
    )
    assert "has taken esx01" in fails(MODULE, "precondition", **ESX)["msg"]
    assert journal(vcenter) == json.loads(VERSION_1_ENTRY)


def test_a_stored_version_1_entry_opens_whole(start_vcenter):
    vcenter = start_vcenter(fleet(host(in_maintenance=True)))
    vcenter.state.set_custom_value(vcenter.state.host("esx01"), JOURNAL, VERSION_1_ENTRY)
    message = fails("host_reboot", "task_failed", **ESX, verify_devices=True, take_over=True)["msg"]
    assert ("1 of 3 devices 10de:27b8 did not come back" in message, vcenter.reboots) == (True, {})


@pytest.mark.parametrize(
    ("text", "words"), [('{"version": 3}', "format version 3"), ("ask Sam", "not a journal entry"), ("[]", "not a")]
)
def test_an_entry_that_cannot_be_read_is_refused(start_vcenter, text, words):
    vcenter = start_vcenter(fleet(host(in_maintenance=True)))
    vcenter.state.set_custom_value(vcenter.state.host("esx01"), JOURNAL, text)
    assert words in refuses(vcenter, MODULE, "unsupported", **ESX, state="absent", take_over=True)


@pytest.mark.parametrize("version", VERSIONS)
def test_entering_that_never_ends_is_cancelled(start_vcenter, version):
    vcenter = start_vcenter(fleet(host(vms=["app"]), host("esx02")), version)

    def pin_the_vm(request):
        vcenter.state.vm("app").drs = "disabled"

    vcenter.on_call("EnterMaintenanceMode_Task", pin_the_vm)
    assert "Still running there: app" in fails(MODULE, "timeout", **ESX, timeout=300)["msg"]
    assert [task.cancelled for task in vcenter.state.tasks.values()] == [True]
    assert (vcenter.state.host("esx01").in_maintenance, journal(vcenter)) == (False, None)
    assert "esx02" not in {request.target for request in vcenter.writes}


@pytest.mark.parametrize(
    "switches",
    [
        {},
        {"reboot_stale_polls": 9, "reboot_down_polls": 0, "boot_time_drift_seconds": 2},
        {"reboot_no_config_polls": 4},
        {"maintenance_survives_reboot": False},
    ],
)
@pytest.mark.parametrize("ours", [True, False])
def test_a_reboot_is_done_only_with_a_later_boot_time(start_vcenter, switches, ours):
    vcenter = start_vcenter(fleet(host(devices=PENDING, live=False, in_maintenance=not ours)), **switches)
    succeeds(MODULE, **ESX)
    succeeds("host_reboot", **ESX)
    esx = vcenter.state.host("esx01")
    assert (esx.reachable, esx.config_polls_left, esx.reboots, esx.devices_of(NIC)[0].passthrough_active) == (
        True,
        0,
        1,
        True,
    )
    assert vcenter.calls("RebootHost_Task")[0].arguments["force"] is False


def test_a_reboot_needs_maintenance_mode(start_vcenter):
    vcenter = start_vcenter(fleet(host()))
    assert succeeds("host_reboot", check=True, **ESX)["unmet"][0]["kind"] == "maintenance"
    assert "host_maintenance" in fails("host_reboot", "precondition", **ESX, force=True)["msg"]
    assert vcenter.writes == []


def test_force_reboots_again(start_vcenter):
    vcenter = start_vcenter(fleet(host()))
    succeeds(MODULE, **ESX)
    assert [succeeds("host_reboot", **ESX, force=force)["changed"] for force in (False, False, True)] == [
        True,
        False,
        True,
    ]
    assert vcenter.reboots == {"esx01": 2}


@pytest.mark.parametrize("drop", ["drop_reply", "drop_request"])
@pytest.mark.parametrize("ours", [True, False])
def test_a_lost_reboot_request_reboots_once(start_vcenter, drop, ours):
    vcenter = start_vcenter(fleet(host(in_maintenance=not ours)))
    succeeds(MODULE, **ESX)
    getattr(vcenter, drop)("RebootHost_Task")
    assert succeeds("host_reboot", **ESX)["changed"]
    assert vcenter.reboots == {"esx01": 1}


def test_a_host_that_never_returns_times_out(start_vcenter):
    start_vcenter(fleet(host(in_maintenance=True, returns_from_reboot=False)))
    result = fails("host_reboot", "timeout", **ESX, timeout=120)
    assert (result["changed"], result["changes"]) == (True, ["esx01: reboot"])
    assert "Last seen: not_responding" in result["msg"]


@pytest.mark.parametrize("in_task", [True, False])
def test_a_refused_request_leaves_no_entry(start_vcenter, in_task):
    vcenter = start_vcenter(fleet(host()))
    vcenter.fail("EnterMaintenanceMode_Task", fault=vim.fault.InvalidState(msg="vSAN says no."), in_task=in_task)
    assert "vSAN says no" in fails(MODULE, "precondition", **ESX)["msg"]
    assert journal(vcenter) is None


def test_a_cluster_alone_is_never_taken_down(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2)))
    for module in (MODULE, "host_reboot"):
        refuses(vcenter, module, "invalid_input", cluster="GPU Cluster")
        refuses(vcenter, module, "invalid_input", cluster="GPU Cluster", esxi_hostname=[])
        refuses(vcenter, module, "invalid_input", cluster="GPU Cluster", esxi_hostname=None)


def test_a_host_that_someone_else_got_to_first_does_not_become_ours(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2)))

    def get_there_first(request):
        vcenter.state.host("esx01").in_maintenance = True

    vcenter.on_call("EnterMaintenanceMode_Task", get_there_first)
    fails(MODULE, "precondition", **ESX, purpose="rollout")
    assert journal(vcenter) is None
