"""A host goes down only when vSAN can spare it."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support import drivers
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, L4, VERSIONS, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, refuses, succeeds
from ansible_collections.gpuops.vsphere.tests.support.rollout import BARE, DECLARED, RolloutFailed, run_rollout

ESX = {"esxi_hostname": "esx01"}
THREE = ["esx01", "esx02", "esx03"]


def on_vsan(*members, **vsan):
    return fleet(*(members or [hosts(3, **BARE)]), cluster={"vsan": vsan or True})


@pytest.mark.parametrize("version", VERSIONS)
def test_each_host_waits_for_the_resync_and_the_what_if_check(start_vcenter, version):
    vcenter = start_vcenter(on_vsan(resync_polls=6, resync_after_maintenance=4), version)
    assert run_rollout(**DECLARED, vsan_mode="evacuate_all_data")["rebooted"] == THREE
    assert vcenter.state.cluster(CLUSTER).vsan.hosts_entered_during_resync == []
    steps = [it for it in vcenter.requests if it.call in ("VsanPerformResourceCheck", "EnterMaintenanceMode_Task")]
    assert [it.call[0] for it in steps] == list("VEVEVE")
    specs = [it.arguments["resourceCheckSpec"] for it in steps[::2]]
    assert {spec.maintenanceSpec.vsanMode.objectAction for spec in specs} == {"evacuateAllData"}
    assert len({spec.entities[0] for spec in specs}) == 3


def test_gpu_driver_waits_for_the_resync_too(start_vcenter):
    site = drivers.fleet("vibs", count=3)
    site["clusters"][0]["vsan"] = {"resync_polls": 5, "resync_after_maintenance": 5}
    vcenter = start_vcenter(site)
    succeeds("gpu_driver", **drivers.DECLARED["vibs"], allow_reboot=True)
    assert (len(vcenter.reboots), vcenter.state.clusters[0].vsan.hosts_entered_during_resync) == (3, [])


def test_a_resync_that_does_not_end_costs_no_outage(start_vcenter):
    pinned = host(devices=[{"model": "L4", "passthrough": True}], vms=[{"name": "a", "directpath_devices": [L4]}])
    vcenter = start_vcenter(on_vsan(pinned, host("esx02"), resync_polls=None))
    assert (
        "resynchronising 12 objects" in succeeds("host_maintenance", check=True, esxi_hostname="esx02")["warnings"][0]
    )
    assert [row["can_evacuate"] for row in succeeds("host_evacuation_info")["hosts"]] == [False, None]
    result = fails("host_maintenance", "timeout", **ESX, pinned_vms="shutdown", timeout=60)
    assert ("12 objects" in result["msg"], result["changed"], vcenter.writes) == (True, False, [])


@pytest.mark.parametrize(
    ("mode", "words"),
    [({}, "1 more host is required"), ({"vsan_mode": "no_action"}, "1 object would become inaccessible")],
)
def test_a_last_host_that_vsan_cannot_spare_stops_the_first(start_vcenter, mode, words):
    vcenter = start_vcenter(on_vsan(cannot_spare=["esx03"]))
    options = {"cluster": CLUSTER, "pending": THREE, **mode}
    assert f"esx03: vSAN cannot spare the host: {words}" in refuses(
        vcenter, "host_rollout_info", "precondition", **options
    )
    assert words in refuses(vcenter, "host_maintenance", "precondition", esxi_hostname="esx03", **mode)
    rows = succeeds("host_evacuation_info", **mode)["hosts"]
    assert [[(item["reason"], item["vm"]) for item in row["blockers"]] for row in rows] == [[], [], [("vsan", None)]]


def test_vsan_is_asked_again_before_each_host(start_vcenter):
    vcenter = start_vcenter(on_vsan())
    vsan = vcenter.state.cluster(CLUSTER).vsan
    vcenter.on_call("RebootHost_Task", lambda request: vsan.cannot_spare.append("esx02"))
    with pytest.raises(RolloutFailed, match="esx02: vSAN cannot spare the host"):
        run_rollout(**DECLARED)
    assert (vcenter.reboots, all(esx.available for esx in vcenter.state.hosts)) == ({"esx01": 1}, True)


def test_the_hosts_of_a_batch_enter_in_turn_so_that_vsan_counts_the_first(start_vcenter):
    vcenter = start_vcenter(on_vsan(spare_hosts=1))
    result = fails("host_maintenance", "precondition", esxi_hostname=["esx01", "esx02"])
    assert (result["changes"], vcenter.peak_hosts_out(CLUSTER)) == (["esx01: enter maintenance mode"], 1)


def test_a_host_that_is_about_to_return_does_not_count_against_the_next(start_vcenter):
    vcenter = start_vcenter(on_vsan(spare_hosts=1))
    succeeds("host_maintenance", **ESX, purpose="rollout", run_id="dead")
    assert run_rollout(**DECLARED, take_over=True)["rebooted"] == THREE
    assert vcenter.peak_hosts_out(CLUSTER) == 1


@pytest.mark.parametrize(("answer", "verdict"), [("yellow", True), ("resourceCheckNotSupported", None)])
def test_a_check_that_passes_with_doubts_is_a_warning(start_vcenter, answer, verdict):
    start_vcenter(on_vsan(what_if=answer))
    assert succeeds("host_evacuation_info", **ESX)["hosts"][0]["can_evacuate"] is verdict
    assert "what-if check" in succeeds("host_maintenance", **ESX)["warnings"][0]


def test_a_check_that_fails_is_no_yes(start_vcenter):
    vcenter = start_vcenter(on_vsan(what_if="resourceCheckFailed"))
    assert "resourceCheckFailed" in refuses(vcenter, "host_maintenance", "precondition", **ESX)


def test_a_check_whose_reply_is_lost_is_run_again(start_vcenter):
    vcenter = start_vcenter(on_vsan(cannot_spare=["esx01"]))
    lost = vcenter.drop_reply("VsanPerformResourceCheck")
    assert "cannot spare the host" in fails("host_maintenance", "precondition", **ESX)["msg"]
    assert (lost.hits, vcenter.writes) == (1, [])


def test_a_vsan_service_that_is_down_stops_a_rollout_and_not_a_survey(start_vcenter):
    vcenter = start_vcenter(on_vsan())
    vcenter.fail("QuerySyncingVsanObjectsSummary", status=503, times=None)
    refuses(vcenter, "host_maintenance", "connection", **ESX)
    rows = succeeds("host_evacuation_info")["hosts"]
    assert [(row["can_evacuate"], len(row["notes"])) for row in rows] == [(None, 1)] * 3


def test_the_check_can_be_left_out_of_a_survey(start_vcenter):
    vcenter = start_vcenter(on_vsan())
    assert [row["can_evacuate"] for row in succeeds("host_evacuation_info", vsan_check=False)["hosts"]] == [None] * 3
    assert vcenter.calls("Vsan*") == []


def test_admission_control_is_explained_before_and_after_a_stall(start_vcenter):
    start_vcenter(fleet(host(vms=["app"]), host("esx02", maintenance_stalls=True), cluster={"ha": True}))
    (note,) = succeeds("host_evacuation_info", **ESX)["hosts"][0]["notes"]
    assert "admission control keeps 25 % of the CPU and 25 % of the memory" in note
    vcenter = start_vcenter(fleet(host(vms=["app"]), host("esx02"), cluster={"ha": True}))
    vcenter.on_call("EnterMaintenanceMode_Task", lambda request: setattr(vcenter.state.vm("app"), "drs", "disabled"))
    assert note in fails("host_maintenance", "timeout", **ESX, timeout=60)["msg"]


def test_a_failover_host_is_no_destination(start_vcenter):
    site = fleet(host(vms=["app"]), host("esx02"), cluster={"ha": {"failover_hosts": ["esx02"]}})
    message = refuses(start_vcenter(site), "host_maintenance", "precondition", **ESX)
    assert "no other available host" in message and "failover" in message


@pytest.mark.parametrize(
    ("name", "setting", "words"),
    [
        ("a", {"power_state": "poweredOff"}, "a no longer runs there"),
        ("off", {"power_state": "poweredOn"}, "off now runs there"),
        ("esx01", {"in_maintenance": True}, "it is now in maintenance"),
    ],
)
def test_a_host_that_changes_during_the_resync_is_left_alone(start_vcenter, name, setting, words):
    vms = [{"name": "a", "directpath_devices": [L4]}, {"name": "b", "directpath_devices": [L4]}]
    vms.append({"name": "off", "directpath_devices": [L4], "power_state": "poweredOff"})
    pinned = host(devices=[{"model": "L4", "passthrough": True}] * 3, vms=vms)
    vcenter = start_vcenter(on_vsan(pinned, host("esx02"), resync_polls=4))
    changed = vcenter.state.host(name) if name == "esx01" else vcenter.state.vm(name)
    vcenter.on_call("VsanPerformResourceCheck", lambda request: vars(changed).update(setting))
    result = fails("host_maintenance", "precondition", **ESX, pinned_vms="shutdown")
    assert (words in result["msg"], result["changes"], vcenter.writes) == (True, [], [])
