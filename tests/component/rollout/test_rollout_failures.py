"""Rollouts that meet a tight cluster, a slow host, a guest without Tools or a task that cannot be cancelled."""

from __future__ import annotations

import json

import pytest
from ansible.errors import AnsibleFilterError
from pyVmomi import vim, vmodl

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.timestamps import format_time
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.soap import collector
from ansible_collections.gpuops.vsphere.tests.support import drivers
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, L4, NIC, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds
from ansible_collections.gpuops.vsphere.tests.support.rollout import BARE, DECLARED, RolloutFailed, run_rollout

JOURNAL = "gpuops.journal"
BOTH = {"esxi_hostname": ["esx01", "esx02"], "run_id": "alive"}
PINNING = ["ConnectX-6 Dx", {"model": "L4", "passthrough": True}]
NO_TOOLS = {"name": "render", "directpath_devices": [L4], "tools_running": False}


@pytest.mark.parametrize("vm", ["app", {"name": "desktop", "vgpus": ["nvidia_l4-24q"]}])
def test_a_host_that_is_about_to_return_is_a_destination_for_the_next(start_vcenter, vm):
    esx = {"devices": ["L4", "ConnectX-6 Dx"], "live": False}
    site = fleet(
        host(vms=[vm], **esx),
        host("esx02", **esx),
        *([] if vm == "app" else [host("cpu", devices=[])]),
        settings={"vgpu.hotmigrate.enabled": True},
        cluster={"drs_options": {"PassthroughDrsAutomation": "1"}},
    )
    vcenter = start_vcenter(site)
    succeeds("host_maintenance", esxi_hostname="esx01", purpose="rollout", run_id="dead")
    assert run_rollout(passthrough=[NIC], take_over=True)["rebooted"] == ["esx01", "esx02"]
    assert all(esx.available for esx in vcenter.state.hosts) and vcenter.state.vms[0].running


@pytest.mark.parametrize(
    ("module", "slow"),
    [("host_maintenance", {"maintenance_stalls": True}), ("host_reboot", {"returns_from_reboot": False})],
)
def test_a_host_that_waits_for_its_batch_keeps_its_lease(start_vcenter, module, slow):
    vcenter = start_vcenter(fleet(host(), host("esx02", **slow)))
    options = {"purpose": "rollout"}
    if module == "host_reboot":
        succeeds("host_maintenance", **BOTH, **options)
        options = {"force": True}
    fails(module, "timeout", **BOTH, **options, timeout=900)
    entry = json.loads(vcenter.state.custom_value(vcenter.state.host("esx01"), JOURNAL))
    assert entry["lease_until"] > format_time(vcenter.clock.now())


def test_a_host_whose_entering_cannot_be_cancelled_stays_ours(start_vcenter):
    vcenter = start_vcenter(fleet(host(maintenance_stalls=True, **BARE), host("esx02")))
    vcenter.fail("CancelTask", fault=vim.fault.NoPermission(privilegeId="Global.CancelTask"))
    with pytest.raises(RolloutFailed, match=r"Global\.CancelTask"):
        run_rollout(**DECLARED, maintenance_timeout=60)
    vcenter.state.host("esx01").maintenance_stalls = False
    vcenter.settle()
    assert run_rollout(**DECLARED)["rebooted"] == ["esx01"]
    assert vcenter.state.host("esx01").available


def test_a_pinned_vm_without_tools_on_the_last_host_stops_the_first(start_vcenter):
    vcenter = start_vcenter(fleet(host(**BARE), host("esx02", devices=PINNING, vms=[NO_TOOLS], **BARE)))
    with pytest.raises(RolloutFailed, match="VMware Tools"):
        run_rollout(**DECLARED, pinned_vms="shutdown")
    assert vcenter.events == []


def test_a_guest_that_was_never_asked_is_not_ours_to_start(start_vcenter):
    vcenter = start_vcenter(fleet(host(devices=PINNING, vms=[NO_TOOLS])))
    fails("host_maintenance", "timeout", esxi_hostname="esx01", pinned_vms="shutdown", timeout=60)
    vcenter.state.vm("render").power_state = "poweredOff"
    assert not succeeds("host_maintenance", esxi_hostname="esx01", state="absent")["changed"]
    assert not vcenter.state.vm("render").running


def test_no_guest_is_stopped_while_another_of_its_host_cannot_be_asked(start_vcenter):
    vms = [NO_TOOLS, {"name": "trainer", "directpath_devices": [L4]}]
    vcenter = start_vcenter(fleet(host(devices=[PINNING[1]] * 2, vms=vms)))
    options = {"esxi_hostname": "esx01", "pinned_vms": "shutdown", "timeout": 60}
    assert "VMware Tools is not running in render" in succeeds("host_maintenance", check=True, **options)["warnings"][0]
    result = fails("host_maintenance", "timeout", **options)
    assert ("render" in result["msg"], result["changes"], vcenter.events) == (True, [], [])


def test_hosts_and_overrides_may_be_named_by_path(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(3)))
    paths = [f"/Lab/host/{CLUSTER}/esx0{number}" for number in (1, 2)]
    run_rollout(passthrough=[NIC], hosts=paths, overrides={paths[1]: {"passthrough": []}})
    assert [esx.devices_of(NIC)[0].passthrough_enabled for esx in vcenter.state.hosts] == [True, False, False]


def test_a_misspelt_vsan_mode_is_refused_before_any_write(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2, **BARE)))
    with pytest.raises(AnsibleFilterError, match="ensure_object_accessibility"):
        run_rollout(**DECLARED, vsan_mode="ensureObjectAccessibility")
    assert vcenter.writes == []


def test_localhost_in_a_play_over_esxi_hosts_does_not_stand_for_the_cluster(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2, **BARE)))
    assert run_rollout(**DECLARED, play_hosts=["localhost", "esx01"])["changes"] == []
    assert vcenter.writes == []
    assert run_rollout(**DECLARED, play_hosts=["localhost", "esx01"], scope="cluster")["rebooted"] == ["esx01", "esx02"]


def test_gpu_driver_counts_on_the_host_that_it_is_about_to_bring_back(start_vcenter):
    vcenter = start_vcenter(drivers.fleet("vibs", count=2))
    succeeds("host_maintenance", esxi_hostname="esx1", purpose="rollout", run_id="dead")
    succeeds("gpu_driver", **drivers.DECLARED["vibs"], allow_reboot=True, take_over=True)
    assert (vcenter.reboots, drivers.in_maintenance(vcenter)) == ({"esx1": 1, "esx2": 1}, [])


def test_a_vm_that_is_deleted_while_it_is_read_is_left_out(start_vcenter, monkeypatch):
    start_vcenter(fleet(host(devices=PINNING, vms=[NO_TOOLS])))
    content = collector._content

    def deleted(call, node, paths):
        found = content(call, node, paths)
        if isinstance(found.obj, vim.VirtualMachine):
            return collector._missing(found.obj, paths, vmodl.fault.ManagedObjectNotFound(obj=found.obj))
        return found

    monkeypatch.setattr(collector, "_content", deleted)
    assert succeeds("host_evacuation_info")["hosts"][0]["blockers"] == []


def test_a_refusal_says_how_to_finish_the_host_that_is_still_down(start_vcenter):
    vcenter = start_vcenter(fleet(host(**BARE), host("esx02", devices=PINNING, vms=[NO_TOOLS], **BARE)))
    succeeds("host_maintenance", esxi_hostname="esx01", purpose="rollout", run_id="dead")
    with pytest.raises(RolloutFailed, match=r"esx02: render.*left esx01 in maintenance mode.*esxi_gpu_hosts"):
        run_rollout(**DECLARED, take_over=True)
    run_rollout(**DECLARED, take_over=True, hosts="esx01")
    assert (vcenter.state.host("esx01").available, vcenter.reboots) == (True, {"esx01": 1})


def test_a_job_whose_entry_was_cleared_stops_and_does_not_write_it_again(start_vcenter):
    vcenter = start_vcenter(fleet(host(returns_from_reboot=False)))
    esx = vcenter.state.host("esx01")
    succeeds("host_maintenance", esxi_hostname="esx01")
    vcenter.on_call("RebootHost_Task", lambda request: vcenter.state.set_custom_value(esx, JOURNAL, ""))
    assert "cleared the journal" in fails("host_reboot", "precondition", esxi_hostname="esx01")["msg"]
    assert not vcenter.state.custom_value(esx, JOURNAL)


def test_a_rollout_does_not_reboot_a_host_that_has_become_someone_elses(start_vcenter):
    vcenter = start_vcenter(fleet(host(**BARE)))
    esx = vcenter.state.host("esx01")
    vcenter.on_call("EnterMaintenanceMode_Task", lambda request: vcenter.state.set_custom_value(esx, JOURNAL, ""))
    with pytest.raises(RolloutFailed, match="at someone else's request"):
        run_rollout(**DECLARED)
    assert vcenter.reboots == {}
