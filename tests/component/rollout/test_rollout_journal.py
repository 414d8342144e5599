"""What an entry of the journal owns, and that it fits into a custom attribute."""

from __future__ import annotations

import json
from dataclasses import replace
from datetime import timedelta

import pytest
from pyVmomi import vim

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.timestamps import format_time
from ansible_collections.gpuops.vsphere.tests.lab.vcenter import progress
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.model import PciDevice
from ansible_collections.gpuops.vsphere.tests.support import drivers
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, L4, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, refuses, run_module, succeeds
from ansible_collections.gpuops.vsphere.tests.support.rollout import BARE, DECLARED, RolloutFailed, run_rollout

JOURNAL = "gpuops.journal"
ESX = {"esxi_hostname": "esx01"}
HOUR, DAY, MONTH = 3600, 86400, 30 * 86400
PINNED = {"devices": [{"model": "L4", "passthrough": True}], "vms": [{"name": "trainer", "directpath_devices": [L4]}]}


def enter_by_hand(vcenter, name="esx01"):
    esx = vcenter.state.host(name)
    progress.log_event(vcenter.state, esx, "EnteringMaintenanceModeEvent")
    esx.in_maintenance = True


def leave_by_hand(vcenter, name="esx01"):
    progress.leave_maintenance(vcenter.state, vcenter.state.host(name))


def store_version_1(vcenter, entity, age, purpose="rollout"):
    lease = format_time(vcenter.clock.now() - timedelta(seconds=age))
    entry = {"version": 1, "run": "dead", "purpose": purpose, "lease_until": lease}
    vcenter.state.set_custom_value(entity, JOURNAL, json.dumps(entry))


@pytest.mark.parametrize(("between", "after"), [(MONTH, HOUR), (0, 601), (MONTH, 4 * MONTH)])
def test_a_later_maintenance_by_hand_is_not_ours(start_vcenter, between, after):
    vcenter = start_vcenter(fleet(hosts(2, **BARE)))
    succeeds("host_maintenance", **ESX, purpose="rollout", run_id="dead")
    leave_by_hand(vcenter)
    vcenter.clock.advance(between)
    enter_by_hand(vcenter)
    vcenter.clock.advance(after)
    (left_out,) = run_rollout(**DECLARED, max_unavailable=2)["hosts_skipped"]
    assert (vcenter.reboots, vcenter.state.host("esx01").in_maintenance) == ({"esx02": 1}, True)
    assert (left_out["name"], "take_over" in left_out["reason"]) == ("esx01", True)
    assert "take_over" in refuses(vcenter, "host_maintenance", "precondition", **ESX, state="absent")
    run_rollout(**DECLARED, max_unavailable=2, take_over=True)
    assert (vcenter.reboots["esx01"], vcenter.state.host("esx01").available) == (1, True)


def test_an_entry_whose_request_was_never_sent_owns_no_maintenance(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2, **BARE)))
    vcenter.cut_at_write(6, lands=False)
    assert run_module("host_maintenance", **ESX, purpose="rollout", run_id="dead")["failed"]
    vcenter.restore()
    assert vcenter.state.custom_value(vcenter.state.host("esx01"), JOURNAL)
    vcenter.clock.advance(HOUR)
    enter_by_hand(vcenter)
    run_rollout(**DECLARED, max_unavailable=2)
    assert (vcenter.reboots, vcenter.state.host("esx01").in_maintenance) == ({"esx02": 1}, True)


def test_gpu_driver_leaves_a_later_maintenance_alone(start_vcenter):
    vcenter = start_vcenter(drivers.fleet("vibs", count=3))
    succeeds("host_maintenance", esxi_hostname="esx1", purpose="rollout", run_id="dead")
    leave_by_hand(vcenter, "esx1")
    vcenter.clock.advance(MONTH)
    enter_by_hand(vcenter, "esx1")
    succeeds("gpu_driver", **drivers.DECLARED["vibs"], allow_reboot=True, max_unavailable=2)
    assert (vcenter.reboots, drivers.in_maintenance(vcenter)) == ({"esx2": 1, "esx3": 1}, ["esx1"])


def test_a_reboot_in_a_later_maintenance_is_made_and_does_not_make_it_ours(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2)))
    succeeds("host_maintenance", **ESX, run_id="nightly")
    succeeds("host_reboot", **ESX, run_id="nightly")
    leave_by_hand(vcenter)
    enter_by_hand(vcenter)
    assert succeeds("host_reboot", **ESX, run_id="nightly")["changed"]
    assert not succeeds("host_maintenance", **ESX, run_id="nightly")["hosts"][0]["managed"]
    refuses(vcenter, "host_maintenance", "precondition", **ESX, state="absent", run_id="nightly")


def test_the_same_maintenance_is_still_ours_after_a_month(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2, **BARE)))
    enter_by_hand(vcenter)
    leave_by_hand(vcenter)
    succeeds("host_maintenance", **ESX, purpose="rollout", run_id="dead")
    vcenter.clock.advance(MONTH)
    assert run_rollout(**DECLARED)["rebooted"] == ["esx01", "esx02"]


@pytest.mark.parametrize(("age", "resumed"), [(DAY - HOUR, True), (DAY + HOUR, False)])
def test_a_version_1_entry_is_resumed_for_a_day(start_vcenter, age, resumed):
    vcenter = start_vcenter(fleet(host(in_maintenance=True, **BARE), host("esx02", **BARE)))
    esx = vcenter.state.host("esx01")
    store_version_1(vcenter, esx, age)
    run_rollout(**DECLARED, max_unavailable=2)
    assert (esx.reboots, esx.available) == (int(resumed), resumed)


def test_a_version_1_entry_ends_with_its_maintenance(start_vcenter):
    vcenter = start_vcenter(fleet(host(in_maintenance=True, **BARE), host("esx02", **BARE)))
    store_version_1(vcenter, vcenter.state.host("esx01"), HOUR)
    leave_by_hand(vcenter)
    enter_by_hand(vcenter)
    run_rollout(**DECLARED, max_unavailable=2)
    assert vcenter.reboots == {"esx02": 1}


def test_a_version_1_entry_is_rewritten_whole(start_vcenter):
    vcenter = start_vcenter(fleet(host(in_maintenance=True)))
    esx = vcenter.state.host("esx01")
    reboot = {
        "requested_at": "2026-03-02T21:14:07Z",
        "boot_time": "2001-01-31T08:00:00Z",
        "devices": {L4: 3},
        "modes": {f"{L4} shared_direct": 3, "15b3:101d sriov": 1},
        "driver_loaded": True,
    }
    lease = format_time(vcenter.clock.now())
    entry = {"version": 1, "run": "dead", "purpose": "rollout", "lease_until": lease, "reboot": reboot}
    vcenter.state.set_custom_value(esx, JOURNAL, json.dumps(entry))
    succeeds("host_maintenance", **ESX, purpose="rollout", run_id="next")
    stored = json.loads(vcenter.state.custom_value(esx, JOURNAL))
    assert (stored["version"], stored["reboot"]) == (2, [1772486047, 980928000, 1, "10de:27b8=3d3 15b3:101d=0s1"])
    message = fails("host_reboot", "task_failed", **ESX, purpose="rollout", run_id="next", verify_devices=True)["msg"]
    assert "1 of 3 devices 10de:27b8 did not come back" in message


def test_a_vm_that_its_owner_has_started_and_stopped_since_stays_off(start_vcenter):
    vcenter = start_vcenter(fleet(host(**PINNED)))
    succeeds("host_maintenance", **ESX, pinned_vms="shutdown")
    leave_by_hand(vcenter)
    trainer = vcenter.state.vm("trainer")
    progress.log_event(vcenter.state, trainer, "VmPoweredOnEvent")
    result = succeeds("host_maintenance", **ESX, state="absent")
    assert (trainer.running, vcenter.state.custom_value(trainer, JOURNAL), result["vms_off"]) == (False, None, [])
    assert "esx01: keep trainer off, because someone else has started and stopped it since" in result["changes"]


@pytest.mark.parametrize("started_since", [False, True])
def test_vm_gpu_starts_only_a_vm_that_nobody_has_started_since(start_vcenter, started_since):
    vcenter = start_vcenter(fleet(host(vms=[{"name": "desk", "vgpus": ["nvidia_l4-4q"], "power_state": "poweredOff"}])))
    desk = vcenter.state.vm("desk")
    store_version_1(vcenter, desk, HOUR, "reconfiguration")
    if started_since:
        progress.log_event(vcenter.state, desk, "VmPoweredOnEvent")
    succeeds("vm_gpu", name="desk", vgpus=["nvidia_l4-4q"])
    assert desk.running != started_since


def test_a_vm_that_was_moved_while_it_was_off_is_started(start_vcenter):
    vcenter = start_vcenter(fleet(host(**PINNED), host("esx02", devices=PINNED["devices"])))
    succeeds("host_maintenance", **ESX, pinned_vms="shutdown")
    vcenter.state.move_vm(vcenter.state.vm("trainer"), vcenter.state.host("esx02"))
    assert "esx01: start trainer" in succeeds("host_maintenance", **ESX, state="absent")["changes"]
    assert vcenter.state.vm("trainer").running


@pytest.mark.parametrize("vanishes", [None, 0, 29])
def test_an_entry_fits_255_characters_whatever_the_devices_and_the_run(start_vcenter, vanishes):
    vcenter = start_vcenter(fleet(host()), field_length_limit=255)
    esx, job = vcenter.state.host("esx01"), {**ESX, "run_id": "https://awx.example.com/#/jobs/größe/" + "9" * 300}
    for number in range(30):
        card = replace(esx.devices[2].card, device_id=0x1600 + number)
        fate = "vanishes" if number == vanishes else "applies"
        esx.devices.append(PciDevice(f"0000:e0:{number:02x}.0", card, True, True, True, after_reboot=fate))
    succeeds("host_maintenance", **job)
    succeeds("host_reboot", **job)
    # This task knows the devices from the journal alone.
    proof = run_module("host_reboot", **job, verify_devices=True)
    assert vcenter.reboots == {"esx01": 1}
    assert (proof.get("failed", False), "did not come back" in proof.get("msg", "")) == (vanishes is not None,) * 2


@pytest.mark.parametrize("in_task", [True, False])
def test_leaving_is_tried_again_while_the_next_host_waits(start_vcenter, in_task):
    vcenter = start_vcenter(fleet(hosts(2, **BARE)))
    vcenter.fail("ExitMaintenanceMode_Task", fault=vim.fault.InvalidState(), in_task=in_task, times=2)
    assert run_rollout(**DECLARED)["rebooted"] == ["esx01", "esx02"]
    assert (vcenter.peak_hosts_out(CLUSTER), len(vcenter.calls("ExitMaintenanceMode_Task"))) == (1, 4)


def test_leaving_that_is_always_refused_stops_the_rollout(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2, **BARE)))
    vcenter.fail("ExitMaintenanceMode_Task", fault=vim.fault.InvalidState(msg="Not now."), times=None)
    with pytest.raises(RolloutFailed, match="Not now"):
        run_rollout(**DECLARED)
    assert (vcenter.reboots, len(vcenter.calls("ExitMaintenanceMode_Task"))) == ({"esx01": 1}, 6)


@pytest.mark.parametrize("version", ["7.0.3", "9.0"])
def test_a_gpu_that_loses_mig_mode_stops_the_rollout_until_it_is_back(start_vcenter, version):
    devices = [{"model": "H100", "mig": True, "count": 2}, "ConnectX-6 Dx"]
    vcenter = start_vcenter(fleet(hosts(2, devices=devices, live=False)), version, mig_survives_reboot=False)
    esx = vcenter.state.host("esx01")
    with pytest.raises(RolloutFailed, match=r"2 of 2 GPUs 10de:2331 lost MIG mode.*nvidia-smi"):
        run_rollout(**DECLARED)
    # A second reboot must not take the loss for the way things were.
    assert "lost MIG mode" in fails("host_reboot", "task_failed", **ESX, force=True, verify_devices=True)["msg"]
    assert (esx.in_maintenance, list(vcenter.reboots)) == (True, ["esx01"])
    vcenter.switches.mig_survives_reboot = True
    for gpu in esx.gpus:
        gpu.mig = True
    run_rollout(**DECLARED, take_over=True)
    assert (esx.available, vcenter.reboots) == (True, {"esx01": 2, "esx02": 1})
