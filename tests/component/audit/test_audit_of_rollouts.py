"""What the audit says of hosts and VMs that a job took down and did not bring back."""

from __future__ import annotations

from datetime import timedelta

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.progress import log_event
from ansible_collections.gpuops.vsphere.tests.support.audit import JOURNAL, found, gaps, having, journal_entry
from ansible_collections.gpuops.vsphere.tests.support.fleets import L4, NIC, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds
from ansible_collections.gpuops.vsphere.tests.support.rollout import RolloutFailed, run_rollout

PINNING = ["ConnectX-6 Dx", {"model": "L4", "passthrough": True}]
TRAINER = {"name": "trainer", "directpath_devices": [L4]}


def errors(result):
    return {(item["id"], item["object"]): item for item in result["findings"] if item["severity"] == "error"}


def test_a_rollout_that_lost_a_host_and_left_a_vm_off_is_a_broken_link(start_vcenter):
    lost = host(devices=PINNING, vms=[TRAINER], live=False, returns_from_reboot=False)
    vcenter = start_vcenter(fleet(lost, host("esx02")))
    with pytest.raises(RolloutFailed):
        run_rollout(passthrough=[NIC], pinned_vms="shutdown")
    vcenter.clear_log()

    result = fails("gpu_audit", "precondition", fail_on="error")

    broken = errors(result)
    assert list(broken) == [("rollout.hosts", "host esx01"), ("rollout.vms", "VM trainer on esx01")]
    assert "is not responding" in broken["rollout.hosts", "host esx01"]["evidence"]
    assert result["lines"][0].startswith("First broken link: rollout.hosts, on host esx01.")
    assert vcenter.writes == []


@pytest.mark.parametrize(("minutes", "severity"), [(5, "warning"), (-5, "error")])
def test_a_job_that_may_be_alive_is_no_error_yet(start_vcenter, minutes, severity):
    vcenter = start_vcenter(fleet(host(in_maintenance=True, vms=[{"name": "trainer", "power_state": "poweredOff"}])))
    state, now = vcenter.state, vcenter.clock.now()
    state.set_custom_value(state.host("esx01"), JOURNAL, journal_entry("rollout", now + timedelta(minutes=minutes)))
    # Only the host's lease is renewed while its VMs are off.
    state.set_custom_value(state.vm("trainer"), JOURNAL, journal_entry("evacuation", now - timedelta(hours=1)))
    assert [(item["id"], item["severity"]) for item in succeeds("gpu_audit")["findings"]] == [
        ("rollout.hosts", severity),
        ("rollout.vms", severity),
    ]


def test_maintenance_that_a_user_began_and_a_vm_that_runs_again_are_no_findings(start_vcenter):
    vcenter = start_vcenter(fleet(host(), host("esx02", vms=["app", {"name": "spare", "power_state": "poweredOff"}])))
    succeeds("host_maintenance", esxi_hostname="esx01")
    vcenter.state.set_custom_value(vcenter.state.vm("app"), JOURNAL, journal_entry("evacuation"))
    result = succeeds("gpu_audit")
    assert result["findings"] == []
    assert {"rollout.hosts", "rollout.vms"} <= having(result, "passed")


def test_what_people_have_done_by_hand_since_is_not_put_down_to_us(start_vcenter):
    vcenter = start_vcenter(fleet(host(in_maintenance=True), host("esx02", vms=["app"])))
    vcenter.state.set_custom_value(vcenter.state.host("esx01"), JOURNAL, journal_entry("rollout"))
    vcenter.state.set_custom_value(vcenter.state.vm("app"), JOURNAL, journal_entry("evacuation"))
    log_event(vcenter.state, vcenter.state.host("esx01"), "ExitMaintenanceModeEvent")
    log_event(vcenter.state, vcenter.state.vm("app"), "VmPoweredOnEvent")
    vcenter.state.power_off(vcenter.state.vm("app"))
    [finding] = succeeds("gpu_audit")["findings"]
    assert (finding["object"], "esxi_gpu_take_over" in finding["fix"]) == ("host esx01", True)


def test_an_entry_that_cannot_be_read_costs_only_its_own_check(start_vcenter):
    off = [{"name": name, "power_state": "poweredOff"} for name in ("odd", "render")]
    state = start_vcenter(fleet(host(vms=off), host("esx02", devices=[]))).state
    for entity, text in (
        (state.host("esx01"), "ask Kim"),
        (state.vm("odd"), '{"version": 99}'),
        (state.host("esx02"), journal_entry("rollout")),
        (state.vm("render"), journal_entry("reconfiguration")),
    ):
        state.set_custom_value(entity, JOURNAL, text)
    result = succeeds("gpu_audit")
    assert found(result) == [("rollout.hosts", "host esx02"), ("rollout.vms", "VM render on esx01")]
    assert "vm_gpu" in errors(result)["rollout.vms", "VM render on esx01"]["fix"]
    assert gaps(result, "rollout.hosts") == [("host esx01", "unsupported")]
    assert gaps(result, "rollout.vms") == [("VM odd on esx01", "unsupported")]
