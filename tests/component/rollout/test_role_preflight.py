"""What the role esxi_gpu settles before its first write."""

from __future__ import annotations

import pytest
from ansible.errors import AnsibleFilterError

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import site
from ansible_collections.gpuops.vsphere.tests.support.fleets import FIRST, L4, NIC, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds
from ansible_collections.gpuops.vsphere.tests.support.rollout import (
    BARE,
    DECLARED,
    RolloutFailed,
    run_rollout,
    run_tasks,
)

PASSED = {"model": "L4", "passthrough": True}


def test_a_privilege_that_the_last_setting_needs_is_missed_before_the_first(start_vcenter, monkeypatch):
    vcenter = start_vcenter(fleet(hosts(2, **BARE)))
    held = ["Host.Config.PciPassthru", "Host.Config.Maintenance", "Global.SetCustomField", "Global.ManageCustomFields"]
    user = vcenter.add_user("operator", held)
    monkeypatch.setenv("VMWARE_USER", user["username"])
    monkeypatch.setenv("VMWARE_PASSWORD", user["password"])
    with pytest.raises(RolloutFailed, match=r"Host\.Config\.Settings on esx01, esx02"):
        run_rollout(**DECLARED)
    assert vcenter.writes == []


@pytest.mark.parametrize(("passthrough", "state"), [(True, "absent"), (False, "present")])
@pytest.mark.parametrize("rebinds_live", [True, False])
def test_the_plan_equals_the_run_when_a_gpu_changes_sides(start_vcenter, passthrough, state, rebinds_live):
    vcenter = start_vcenter(fleet(host(devices=[{"model": "L4", "passthrough": passthrough}], live=False)))
    vcenter.state.host("esx01").live_passthrough = rebinds_live
    declared = {"graphics": {"vgpu_mode": "mixed_size"}, "passthrough": [{"device": FIRST, "state": state}]}
    plan = run_rollout(check=True, **declared)
    assert run_rollout(**declared) == plan
    assert list(vcenter.reboots) == plan["rebooted"]
    assert run_rollout(**declared)["changes"] == []


def test_a_host_that_an_interrupted_run_has_rebooted_is_not_listed_as_rebooted(start_vcenter):
    vcenter = start_vcenter(fleet(host(live=False)))
    dead = {"esxi_hostname": "esx01", "purpose": "rollout", "run_id": "dead"}
    succeeds("gpu_passthrough", esxi_hostname="esx01", devices=NIC)
    succeeds("host_maintenance", **dead)
    succeeds("host_reboot", **dead)
    for check in (True, False):
        result = run_rollout(check=check, passthrough=[NIC], take_over=True)
        assert (result["rebooted"], result["changes"]) == ([], ["esx01: finish an interrupted run"])
    assert (vcenter.reboots, vcenter.state.host("esx01").available) == ({"esx01": 1}, True)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"limit": "esx02,localhost"}, "does not narrow a play on localhost"),
        ({"hostname": "esx02", "hosts": "esx01"}, "Remove esxi_gpu_hostname"),
    ],
)
def test_an_attempt_to_narrow_that_cannot_work_stops_the_run(start_vcenter, variables, words):
    vcenter = start_vcenter(fleet(hosts(2)))
    with pytest.raises(AnsibleFilterError, match=words):
        run_rollout(passthrough=[NIC], **variables)
    assert vcenter.requests == []


def test_a_host_that_cannot_be_read_can_be_skipped(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2)))
    vcenter.state.host("esx02").devices = []
    with pytest.raises(RolloutFailed, match="esx02"):
        run_rollout(**DECLARED)
    assert vcenter.writes == []
    result = run_rollout(**DECLARED, on_unreachable="skip")
    assert [(row["name"], row["reason"]) for row in result["hosts_skipped"]] == [("esx02", "unreadable")]
    assert vcenter.state.host("esx01").devices_of(NIC)[0].passthrough_active


def test_a_vm_that_a_lost_host_leaves_off_is_named_once_and_then_by_the_run_that_starts_it(start_vcenter):
    pinned = {"devices": ["ConnectX-6 Dx", PASSED], "vms": [{"name": "trainer", "directpath_devices": [L4]}]}
    vcenter = start_vcenter(fleet(host(returns_from_reboot=False, live=False, **pinned)))
    declared = {"passthrough": [NIC], "pinned_vms": "shutdown", "reboot_timeout": 60}
    with pytest.raises(RolloutFailed) as failure:
        run_rollout(**declared)
    assert str(failure.value).lower().count("still off: trainer (esx01)") == 1
    vcenter.state.host("esx01").returns_from_reboot = True
    lines = site.summary({"hosts": run_rollout(**declared)}, check_mode=False)["lines"]
    assert "Started after an interrupted run: trainer (esx01)." in lines
    assert vcenter.state.vm("trainer").running


def test_the_preflight_of_site_finds_work_in_a_change_and_in_a_pending_reboot(start_vcenter):
    vcenter = start_vcenter(fleet(host(live=False)))

    def converged():
        return run_tasks("preflight.yml", check=True, passthrough=[NIC])["__gpuops_hosts_converged"]

    assert (converged(), vcenter.writes) == (False, [])
    assert run_rollout(passthrough=[NIC], allow_reboot=False)["pending"] == ["esx01"]
    assert not converged()
    with pytest.raises(RolloutFailed, match=r"need a reboot: esx01\. Set esxi_gpu_allow_reboot.* Nothing was changed"):
        run_tasks("preflight.yml", check=True, passthrough=[NIC], allow_reboot=False)
    run_rollout(passthrough=[NIC])
    assert converged()
