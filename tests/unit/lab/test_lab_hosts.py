"""Passthrough, graphics, maintenance, reboots and the power of VMs."""

from __future__ import annotations

import pytest
from pyVmomi import vim, vmodl

SLOT = "0000:3b:00.0"
VGPU_VM = {"name": "v", "vgpus": ["nvidia_l4-24q"]}


def passthrough(host, enabled=True, kind=vim.host.PciPassthruConfig, address=SLOT, **fields):
    system = host.configManager.pciPassthruSystem
    system.UpdatePassthruConfig([kind(id=address, passthruEnabled=enabled, **fields)])
    return {info.id: info for info in system.pciPassthruInfo}


def graphics(host, *entries, default="sharedDirect"):
    kind = vim.host.GraphicsConfig
    types = [kind.DeviceType(deviceId=address, graphicsType="sharedDirect") for address in entries]
    config = kind(hostDefaultGraphicsType=default, sharedPassthruAssignmentPolicy="performance", deviceType=types)
    host.configManager.graphicsManager.UpdateGraphicsConfig(config)
    return [info.graphicsType for info in host.config.graphicsInfo]


def reboot(lab, host):
    host.RebootHost_Task(True)
    lab.vc.settle()


@pytest.mark.parametrize(
    ("live", "apply_now", "active"), [(True, None, True), (True, False, False), (False, True, False)]
)
def test_passthrough_applies_now_or_at_boot(start, live, apply_now, active):
    lab = start(host={"live": live, "devices": ["ConnectX-7"]})
    host = lab.host("h")
    info = passthrough(host, applyNow=apply_now, hardwareLabel="rdma")[SLOT]
    assert (info.passthruEnabled, info.passthruActive, host.summary.rebootRequired) == (True, active, not active)
    reboot(lab, host)
    [offer] = lab.cluster("c").environmentBrowser.QueryConfigTarget().dynamicPassthrough
    assert (offer.deviceId, offer.customLabel, host.summary.rebootRequired) == (0x1021, "rdma", False)


def test_sriov_makes_virtual_functions(start):
    host = start(host={"devices": ["ConnectX-6"]}).host("h")
    info = passthrough(host, False, vim.host.SriovConfig, sriovEnabled=True, numVirtualFunction=4)[SLOT]
    assert (info.sriovActive, info.numVirtualFunction) == (True, 4)
    assert [device.deviceId for device in host.hardware.pciDevice].count(0x101E) == 4


@pytest.mark.parametrize(
    "request_",
    [
        {"address": "3b:00.0"},
        {"address": "0000:00:00.0"},
        {"enabled": False, "kind": vim.host.SriovConfig, "sriovEnabled": True, "numVirtualFunction": 9},
        {"kind": vim.host.SriovConfig, "sriovEnabled": True, "numVirtualFunction": 2},
        {"address": "0000:01:00.0", "applyNow": True},
    ],
)
def test_passthrough_refusals_change_nothing(start, request_):
    lab = start(host={"devices": ["ConnectX-6"]}, apply_now_faults=True)
    with pytest.raises(vim.fault.HostConfigFault):
        passthrough(lab.host("h"), **request_)
    assert not any(it.passthrough_enabled or it.passthrough_pending for it in lab.state.host("h").devices)


@pytest.mark.parametrize("usual", [True, False])
def test_what_an_update_does_to_things_it_leaves_out(start, usual):
    audio = {"model": "GPU audio", "address": "0000:3b:00.1"}
    devices = [{"model": "L4", "label": "old"}, audio, {"model": "L4", "passthrough": True}]
    switches = {"omitted_label_kept": usual, "unlisted_devices_kept": usual, "siblings_toggle_together": not usual}
    infos = passthrough(start(host={"devices": devices}, **switches).host("h"))
    seen = (
        infos[SLOT].hardwareLabel == "old",
        not infos["0000:3b:00.1"].passthruEnabled,
        infos["0000:5e:00.0"].passthruEnabled,
    )
    assert seen == (usual,) * 3


def test_a_gpu_entry_outranks_the_host_default(start):
    host = start(host={"devices": [{"model": "L4", "count": 2}]}).host("h")
    assert (graphics(host), host.config.sharedPassthruGpuTypes) == (["shared", "shared"], [])
    assert graphics(host, SLOT) == ["sharedDirect", "shared"]
    assert "nvidia_l4-12c" in host.config.sharedPassthruGpuTypes
    passthrough(host)
    assert (host.config.graphicsInfo[0].graphicsType, host.config.sharedPassthruGpuTypes) == ("direct", [])
    with pytest.raises(vmodl.fault.InvalidArgument):
        graphics(host, default="shared_direct")


@pytest.mark.parametrize(
    ("live", "switches", "activate"),
    [
        (False, {}, reboot),
        (True, {"graphics_needs_refresh": True}, lambda lab, it: it.configManager.graphicsManager.Refresh()),
        (
            False,
            {"xorg_restart_applies_graphics": True},
            lambda lab, it: it.configManager.serviceSystem.Restart("xorg"),
        ),
    ],
)
def test_pending_graphics(start, live, switches, activate):
    lab = start(host={"live": live, "devices": ["L4"]}, **switches)
    host = lab.host("h")
    assert graphics(host, SLOT) == ["shared"]
    activate(lab, host)
    assert host.config.graphicsInfo[0].graphicsType == "sharedDirect"


def test_a_whole_maintenance_cycle(start):
    lab = start()
    host = lab.host()
    spec = vim.host.MaintenanceSpec(vsanMode=vim.vsan.host.DecommissionMode(objectAction="noAction"))
    task = host.EnterMaintenanceMode_Task(60, maintenanceSpec=spec)
    assert (host.recentTask, host.runtime.inMaintenanceMode) == ([task], False)
    assert (lab.finish(task).state, task.info.descriptionId) == ("success", "HostSystem.enterMaintenanceMode")
    before = host.runtime.bootTime
    assert lab.finish(host.RebootHost_Task(False)).state == "success"
    polls = [(it.connectionState, it.bootTime > before) for it in (host.runtime for _poll in range(4))]
    assert polls == [("connected", False), ("connected", False), ("notResponding", False), ("connected", True)]
    lab.finish(host.ExitMaintenanceMode_Task(60))
    kinds = ["vm_moved", "entered_maintenance", "went_down", "came_back", "left_maintenance"]
    assert [event.kind for event in lab.vc.events] == kinds
    assert (lab.state.host("esx01.example.com").vsan_mode, lab.vc.peak_hosts_out("GPU Cluster")) == ("noAction", 1)


def test_a_host_counts_as_out_while_it_still_reads_connected(start):
    lab = start()
    for name in ("esx01.example.com", "esx02.example.com"):
        lab.host(name).RebootHost_Task(True)
        assert lab.host(name).runtime.connectionState == "connected"
    assert lab.vc.peak_hosts_out("GPU Cluster") == 2


def test_hosts_and_devices_that_do_not_come_back(start):
    devices = [{"model": "L4", "passthrough": "pending", "after_reboot": it} for it in ("stays_pending", "vanishes")]
    lab = start(host={"devices": devices, "returns_from_reboot": False})
    host, model = lab.host("h"), lab.state.host("h")
    reboot(lab, host)
    assert (host.runtime.connectionState, host.config) == ("notResponding", None)
    model.returns_from_reboot = True
    assert host.runtime.connectionState == "connected"
    assert [gpu.passthrough_pending for gpu in model.gpus] == [True]


def test_the_less_likely_kind_of_reboot(start):
    switches = {"reboot_stale_polls": 1, "reboot_down_polls": 0, "reboot_no_config_polls": 1}
    lab = start(host={"in_maintenance": True}, boot_time_drift_seconds=2, maintenance_survives_reboot=False, **switches)
    host = lab.host("h")
    before = host.runtime.bootTime
    host.RebootHost_Task(False)
    assert (host.runtime.bootTime - before).total_seconds() == 2
    assert (host.runtime.inMaintenanceMode, host.config) == (False, None)
    assert (host.runtime.connectionState, host.config.product.version) == ("connected", "9.0.0")


@pytest.mark.parametrize(
    ("cluster", "vm", "outcome"),
    [
        ({}, VGPU_VM, "running"),
        ({}, "v", "success"),
        ({"drs": "manual"}, "v", "running"),
    ],
)
def test_what_stalls_maintenance(start, cluster, vm, outcome):
    hosts = [{"name": "h", "vms": [vm]}, "spare"]
    defaults = {"graphics": "sharedDirect", "devices": ["L4"]}
    lab = start({"host_defaults": defaults, "clusters": [{"name": "c", "hosts": hosts, **cluster}]})
    assert lab.finish(lab.host("h").EnterMaintenanceMode_Task(0)).state == outcome


def test_a_stalled_task_times_out_is_cancelled_or_is_freed(start):
    lab = start()
    host = lab.host("vdi01.example.com")
    task = host.EnterMaintenanceMode_Task(600)
    lab.vc.clock.advance(601)
    assert isinstance(lab.finish(task).error, vim.fault.Timedout)
    task = host.EnterMaintenanceMode_Task(0)
    task.CancelTask()
    assert (task.info.cancelled, type(task.info.error)) == (True, vmodl.fault.RequestCanceled)
    task, vm = host.EnterMaintenanceMode_Task(0), lab.vm("desktop-1")
    vm.ShutdownGuest()
    assert [vm.runtime.powerState for _poll in range(2)] == ["poweredOn", "poweredOff"]
    assert lab.finish(task).state == "success"


def test_a_wrong_state_is_reported_in_the_task_or_raised(start):
    lab = start()
    assert isinstance(lab.host().RebootHost_Task(False).info.error, vim.fault.InvalidState)
    lab.vc.switches.faults_in_task = False
    with pytest.raises(vim.fault.InvalidState):
        lab.host().ExitMaintenanceMode_Task(0)
    assert lab.vc.reboots == {}


def test_power_on_needs_room(start):
    vms = [VGPU_VM, {**VGPU_VM, "name": "w", "power_state": "poweredOff"}]
    lab = start(host={"graphics": "sharedDirect", "devices": ["L4"], "vms": vms})
    assert isinstance(lab.finish(lab.vm("w").PowerOnVM_Task()).error, vim.fault.InsufficientGraphicsResourcesFault)
    lab.finish(lab.vm("v").PowerOffVM_Task())
    assert lab.finish(lab.vm("w").PowerOnVM_Task()).state == "success"


@pytest.mark.parametrize("usual", [True, False])
def test_reboot_flag_and_unlisted_gpus(start, usual):
    switches = {"pending_sets_reboot_required": usual, "unlisted_graphics_devices_kept": usual}
    host = start(host={"devices": ["L4", {"model": "ConnectX-7", "passthrough": "pending"}]}, **switches).host("h")
    assert (host.summary.rebootRequired, graphics(host) == ["shared"]) == (usual, usual)


def test_tasks_can_finish_at_once(start):
    lab = start(task_polls=0)
    lab.host().EnterMaintenanceMode_Task(0)
    assert lab.state.host("esx01.example.com").in_maintenance
