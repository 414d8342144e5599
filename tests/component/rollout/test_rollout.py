"""Whole rollouts, below Ansible's process overhead."""

from __future__ import annotations

import itertools

import pytest

from ansible_collections.gpuops.vsphere.tests.support import drivers
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, L4, NIC, VERSIONS, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds
from ansible_collections.gpuops.vsphere.tests.support.rollout import BARE, DECLARED, FOUR, RolloutFailed, run_rollout


def failure(**variables):
    with pytest.raises(RolloutFailed) as caught:
        run_rollout(**variables)
    return str(caught.value)


@pytest.mark.parametrize("version", VERSIONS)
def test_only_pending_hosts_reboot_once_and_in_turn(start_vcenter, version):
    unrelated = host("esx05", reboot_required=True, graphics="shared")
    vcenter = start_vcenter(fleet(hosts(2, graphics="shared"), hosts(2, start=3, **BARE), unrelated), version)
    assert run_rollout(**DECLARED)["rebooted"] == ["esx03", "esx04"]
    steps = ["entered_maintenance", "went_down", "came_back", "left_maintenance"]
    assert [(event.name, event.kind) for event in vcenter.events] == list(itertools.product(["esx03", "esx04"], steps))
    vcenter.clear_log()
    assert (run_rollout(**DECLARED)["changes"], vcenter.writes) == ([], [])


def test_without_permission_it_reports_what_is_pending(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2, **BARE)))
    assert run_rollout(**DECLARED, allow_reboot="false")["pending"] == ["esx01", "esx02"]
    assert vcenter.events == []


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("out", [{"in_maintenance": True}, {"connection_state": "disconnected"}])
def test_a_host_that_is_out_counts_and_stays_out(start_vcenter, version, out):
    vcenter = start_vcenter(fleet(hosts(4, **BARE), host("held", **BARE, **out)), version)
    assert "Already unavailable: held" in failure(**DECLARED, on_unreachable="skip")
    assert vcenter.events == []
    result = run_rollout(**DECLARED, on_unreachable="skip", max_unavailable=3)
    assert (result["rebooted"], [row["name"] for row in result["hosts_skipped"]]) == (FOUR, ["held"])
    assert (vcenter.peak_hosts_out(CLUSTER), vcenter.state.host("held").available) == (3, False)
    assert vcenter.reboots == dict.fromkeys(FOUR, 1)


def test_a_host_that_a_user_put_in_through_our_module_is_not_released(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2, **BARE)))
    succeeds("host_maintenance", esxi_hostname="esx01")
    run_rollout(**DECLARED, max_unavailable=2, take_over=True)
    assert (vcenter.state.host("esx01").in_maintenance, vcenter.reboots) == (True, {"esx02": 1})


def test_the_budget_is_checked_again_before_each_batch(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2, **BARE), host("other", devices=[])))

    def lose_a_host(request):
        vcenter.state.host("other").connection_state = "notResponding"

    vcenter.on_call("ExitMaintenanceMode_Task", lose_a_host)
    assert "other (not_responding)" in failure(**DECLARED)
    assert vcenter.reboots == {"esx01": 1}


def test_a_blocker_on_the_last_host_stops_the_first(start_vcenter):
    pinned = host(
        "esx04",
        devices=["ConnectX-6 Dx", {"model": "L4", "passthrough": True}],
        vms=[{"name": "render", "directpath_devices": [L4]}],
        **BARE,
    )
    vcenter = start_vcenter(fleet(hosts(3, **BARE), pinned))
    assert "esx04: render" in failure(**DECLARED)
    assert vcenter.events == []


@pytest.mark.parametrize(
    ("after_reboot", "words"), [("stays_pending", "is not in its configured mode"), ("vanishes", "did not come back")]
)
def test_a_host_whose_gpu_is_not_back_stays_in_maintenance(start_vcenter, after_reboot, words):
    broken = host(devices=["L4", {"model": "L4", "after_reboot": after_reboot}, "ConnectX-6 Dx"], **BARE)
    vcenter = start_vcenter(fleet(broken, host("esx02", **BARE)))
    for message in (failure(**DECLARED), failure(**DECLARED)):
        assert words in message and "Still in maintenance mode: esx01" in message
    assert (vcenter.state.host("esx01").in_maintenance, vcenter.state.host("esx02").reboots) == (True, 0)


def test_after_the_cause_is_fixed_the_next_run_goes_on_at_once(start_vcenter):
    vcenter = start_vcenter(fleet(host(returns_from_reboot=False, **BARE), host("esx02", **BARE)))
    assert "come back" in failure(**DECLARED, reboot_timeout=60)
    vcenter.state.host("esx01").returns_from_reboot = True
    run_rollout(**DECLARED)
    assert (vcenter.reboots, vcenter.peak_hosts_out(CLUSTER)) == ({"esx01": 1, "esx02": 1}, 1)
    assert all(esx.available for esx in vcenter.state.hosts)


def test_a_setting_that_the_boot_lost_is_noticed(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2, **BARE)))

    def forget(request):
        vcenter.state.host("esx01").devices_of(NIC)[0].passthrough_enabled = False

    vcenter.on_call("RebootHost_Task", forget)
    assert "15b3:101d passthrough was lost" in failure(**DECLARED)


def test_overrides_replace_the_common_setting_and_a_released_gpu_serves_vgpu(start_vcenter):
    passed = host("esx02", devices=[{"model": "L4", "passthrough": True}, "ConnectX-6 Dx"], **BARE)
    vcenter = start_vcenter(fleet(host(**BARE), passed))
    declared = {**DECLARED, "overrides": {"ESX02": {"passthrough": [{"device": L4, "state": "absent"}]}}}
    run_rollout(**declared)
    esx = vcenter.state.host("esx02")
    assert (esx.reboots, esx.gpus[0].active_graphics_type) == (1, "sharedDirect")
    assert not any(device.passthrough_enabled for device in esx.devices)
    assert run_rollout(**declared)["changes"] == []


def test_fewer_virtual_functions_are_not_missing_devices(start_vcenter):
    vcenter = start_vcenter(fleet(host(devices=[{"model": "ConnectX-6 Dx", "virtual_functions": 4}], live=False)))
    run_rollout(passthrough=[{"device": NIC, "virtual_functions": 2}])
    esx = vcenter.state.host("esx01")
    assert (esx.available, esx.reboots, esx.devices_of(NIC)[0].virtual_functions) == (True, 1, 2)


@pytest.mark.parametrize("method", ["image", "vibs"])
@pytest.mark.parametrize(("resets_graphics", "reboots"), [(False, 1), (True, 2)])
def test_driver_graphics_and_passthrough_share_their_reboots(start_vcenter, method, resets_graphics, reboots):
    bare = {**BARE, "devices": ["L4", "ConnectX-6 Dx"]}
    site = drivers.fleet(method, count=2, driver=None, esx1=bare, esx2=bare)
    vcenter = start_vcenter(site, first_driver_resets_graphics=resets_graphics)
    driver = {key: value for key, value in drivers.DECLARED[method].items() if key != "cluster"}
    assert run_rollout(**DECLARED, cluster="GPU", driver=driver)["planned_drivers"] == {
        "esx1": "550.54.10",
        "esx2": "550.54.10",
    }
    assert (vcenter.reboots, vcenter.peak_hosts_out("GPU")) == ({"esx1": reboots, "esx2": reboots}, 1)
    for esx in vcenter.state.hosts:
        assert (esx.available, esx.driver, esx.gpus[0].active_graphics_type) == (True, drivers.NEW, "sharedDirect")
        assert esx.devices_of(NIC)[0].passthrough_active
    vcenter.clear_log()
    assert (run_rollout(**DECLARED, cluster="GPU", driver=driver)["changes"], vcenter.writes) == ([], [])


@pytest.mark.parametrize(("hosts", "planned"), [(["esx1"], "535.54.06"), (["esx1", "esx2"], "550.54.10")])
def test_a_guest_is_planned_for_the_driver_of_a_host_that_the_run_leaves_behind(start_vcenter, hosts, planned):
    start_vcenter(drivers.fleet("vibs", count=2, esx1={"vms": [{"name": "node", "vgpus": ["nvidia_l4-12c"]}]}))
    driver = {key: value for key, value in drivers.DECLARED["vibs"].items() if key != "cluster"}
    result = run_rollout(cluster="GPU", hosts=hosts, driver=driver, pinned_vms="shutdown", check=True)
    assert result["planned_drivers"] == {**dict.fromkeys(hosts, "550.54.10"), "node": planned}


def test_a_missing_privilege_to_install_stops_it_before_maintenance(start_vcenter, monkeypatch):
    vcenter = start_vcenter(drivers.fleet("vibs", count=2))
    held = ["Host.Config.Image", "Host.Config.Maintenance", "Global.SetCustomField", "Global.ManageCustomFields"]
    user = vcenter.add_user("operator", held)
    monkeypatch.setenv("VMWARE_USER", user["username"])
    monkeypatch.setenv("VMWARE_PASSWORD", user["password"])
    assert "Host.Config.Patch" in failure(cluster="GPU", driver={"vib_urls": drivers.VIBS, "version": "550.54.10"})
    assert vcenter.writes == []
