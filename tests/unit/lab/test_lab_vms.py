"""Changing, starting and moving VMs."""

from __future__ import annotations

import pytest
from pyVmomi import vim, vmodl

Pci, Change = vim.vm.device.VirtualPCIPassthrough, vim.vm.device.VirtualDeviceSpec
MMIO = {"pciPassthru.use64bitMMIO": "TRUE", "pciPassthru.64bitMMIOSizeGB": "128"}
WHOLE = "nvidia_h100-80c"
BUSY = [{"name": "busy-{host}", "vgpus": [WHOLE]}]


def fleet(drs="fullyAutomated", hot=True, a=(), b=(), **vm):
    hosts = [
        {"name": "a", "vms": [{"name": "v", "power_state": "poweredOff", **vm}, *a]},
        {"name": "b", "vms": list(b)},
    ]
    return {
        "settings": {"vgpu.hotmigrate.enabled": hot},
        "host_defaults": {
            "graphics": "sharedDirect",
            "devices": ["H100", {"model": "ConnectX-7", "passthrough": True}],
        },
        "clusters": [{"name": "c", "drs": drs, "hosts": hosts}],
        "profiles": [{"name": "whole", "vgpu": WHOLE}],
    }


def add(key, backing=None):
    return Change(operation="add", device=Pci(key=key, backing=backing or Pci.VmiopBackingInfo(vgpu=WHOLE)))


def reconfigure(lab, **spec):
    return lab.finish(lab.vm("v").ReconfigVM_Task(vim.vm.ConfigSpec(**spec)))


NIC = Pci.DynamicBackingInfo(deviceName="", allowedDevice=[Pci.AllowedDevice(vendorId=0x15B3, deviceId=0x1021)])


def test_devices_keep_their_keys(start):
    lab = start(fleet())
    version = lab.vm("v").config.changeVersion
    assert reconfigure(lab, changeVersion=version, deviceChange=[add(-1), add(-2, NIC)]).state == "success"
    assert isinstance(reconfigure(lab, changeVersion=version).error, vim.fault.ConcurrentAccess)
    reconfigure(lab, deviceChange=[Change(operation="remove", device=Pci(key=13000))])
    (left,) = [it for it in lab.vm("v").config.hardware.device if isinstance(it, Pci)]
    assert (left.key, left.backing.allowedDevice[0].deviceId) == (13001, 0x1021)


@pytest.mark.parametrize(
    ("vm", "spec", "fault"),
    [
        ({}, {"deviceChange": [add(-1), add(-1)]}, vim.fault.InvalidDeviceSpec),
        ({}, {"deviceChange": [add(-1), Change(operation="remove", device=Pci(key=7))]}, vim.fault.InvalidDeviceSpec),
        ({"hardware_version": 15}, {"deviceChange": [add(-1, NIC)]}, vim.fault.DeviceUnsupportedForVmVersion),
        ({"power_state": "poweredOn"}, {"deviceChange": [add(-1)]}, vim.fault.InvalidPowerState),
        ({"power_state": "suspended"}, {"deviceChange": [add(-1)]}, vim.fault.InvalidPowerState),
        ({"template": True}, {"deviceChange": [add(-1)]}, vmodl.fault.NotSupported),
        ({}, {"memoryAllocation": vim.ResourceAllocationInfo(reservation=9999)}, vmodl.fault.InvalidArgument),
    ],
)
def test_a_refused_spec_changes_nothing(start, vm, spec, fault):
    lab = start(fleet(**vm))
    assert isinstance(reconfigure(lab, **spec).error, fault)
    assert (lab.state.vm("v").devices, lab.state.vm("v").change_version) == ([], 1)


@pytest.mark.parametrize(
    ("firmware", "locked", "options", "boots"),
    [
        ("efi", True, MMIO, True),
        ("efi", False, MMIO, False),
        ("bios", True, MMIO, False),
        ("efi", True, {}, False),
        ("efi", True, {**MMIO, "pciPassthru.64bitMMIOSizeGB": "64"}, False),
    ],
)
def test_what_a_gpu_vm_needs_to_boot(start, firmware, locked, options, boots):
    lab = start(fleet(firmware=firmware))
    extra = [vim.option.OptionValue(key=key, value=value) for key, value in options.items()]
    reconfigure(lab, deviceChange=[add(-1)], memoryReservationLockedToMax=locked, extraConfig=extra)
    config = lab.vm("v").config
    assert config.memoryAllocation.reservation == 4096 * locked
    assert options.items() <= {it.key: it.value for it in config.extraConfig}.items()
    lab.finish(lab.vm("v").PowerOnVM_Task())
    assert lab.state.vm("v").running == boots


@pytest.mark.parametrize(
    ("drs", "a", "away", "host"),
    [
        ("fullyAutomated", [], False, "a"),
        ("fullyAutomated", [], True, "b"),
        ("partiallyAutomated", BUSY, False, "b"),
        (False, [], True, "a"),
    ],
)
def test_where_a_vm_starts(start, drs, a, away, host):
    lab = start(fleet(drs, a=a, vgpus=[WHOLE]), drs_prefers_other_host=away)
    assert lab.finish(lab.vm("v").PowerOnVM_Task()).state == "success"
    assert lab.vm("v").runtime.host.name == host


@pytest.mark.parametrize(
    ("shape", "inner"),
    [
        ("plain", lambda it: it),
        ("resources", lambda it: it),
        ("no_compatible_host", lambda it: it.error[0]),
        ("drs", lambda it: it.hostFaults[0].error[0]),
        ("cause", lambda it: it.faultCause),
    ],
)
def test_the_shapes_of_no_room(start, shape, inner):
    lab = start(fleet(a=BUSY, b=BUSY, vgpus=[WHOLE]), no_room_fault=shape)
    assert isinstance(inner(lab.finish(lab.vm("v").PowerOnVM_Task()).error), vim.fault.InsufficientResourcesFault)


def test_a_fresh_guest_cannot_be_shut_down_yet(start):
    lab = start(fleet())
    vm = lab.vm("v")
    lab.finish(vm.PowerOnVM_Task())
    with pytest.raises(vim.fault.ToolsUnavailable):
        vm.ShutdownGuest()
    assert [vm.guest.toolsRunningStatus == "guestToolsRunning" for _poll in range(3)] == [False, False, True]
    vm.ShutdownGuest()
    lab.vc.settle()
    assert (lab.state.vm("v").running, lab.state.vm("v").hard_stops) == (False, 0)


def test_starting_many_only_starts_tasks(start):
    lab = start(fleet("manual", a=BUSY, vgpus=[WHOLE]))
    datacenter, vms = lab.content.rootFolder.childEntity[0], [lab.vm("v"), lab.vm("busy-a")]
    result = lab.finish(datacenter.PowerOnMultiVM_Task(vms[:1])).result
    assert (len(result.recommendations), len(result.attempted)) == (1, 0)
    override = [vim.option.OptionValue(key="OverrideAutomationLevel", value="fullyAutomated")]
    result = lab.finish(datacenter.PowerOnMultiVM_Task(vms, override)).result
    assert ([it.vm.name for it in result.notAttempted], lab.state.vm("v").running) == (["busy-a"], False)
    assert (lab.finish(result.attempted[0].task).state, lab.state.vm("v").host.name) == ("success", "b")
    assert result.attempted[0].task.info.descriptionId == "Drm.ExecuteVmPowerOnLRO"


@pytest.mark.parametrize("lag", [0, 2])
def test_suspending_frees_capacity_after_the_lag(start, lag):
    lab = start(fleet(power_state="poweredOn", vgpus=[WHOLE]), capacity_lag_polls=lag)
    lab.finish(lab.vm("v").SuspendVM_Task())
    manager, target = lab.content.directPathProfileManager, vim.DirectPathProfileManager.TargetHost(host=lab.host("a"))
    figures = [manager.QueryDirectPathProfileCapacity(target)[0].remaining for _poll in range(lag + 1)]
    assert figures == [0] * lag + [1]


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({}, type(None)),
        ({"hot": False}, vim.fault.MigrationFeatureNotSupported),
        ({"b": BUSY}, vim.fault.InsufficientGraphicsResourcesFault),
        ({"directpath_devices": ["15b3:1021"]}, vim.fault.DisallowedMigrationDeviceAttached),
    ],
)
@pytest.mark.parametrize("relocate", [False, True])
def test_vmotion(start, relocate, changes, fault):
    lab = start(fleet(power_state="poweredOn", vgpus=[WHOLE], **changes))
    vm, host = lab.vm("v"), lab.host("b")
    task = (
        vm.RelocateVM_Task(vim.vm.RelocateSpec(host=host))
        if relocate
        else vm.MigrateVM_Task(None, host, "defaultPriority")
    )
    assert isinstance(lab.finish(task).error, fault)
    assert lab.state.vm("v").host.name == ("a" if changes else "b")


def test_a_cancelled_vmotion_leaves_the_vm(start):
    lab = start(fleet(power_state="poweredOn", vgpus=[WHOLE]))
    task = lab.vm("v").MigrateVM_Task(None, lab.host("b"), "defaultPriority")
    task.CancelTask()
    assert (lab.finish(task).cancelled, lab.state.vm("v").host.name) == (True, "a")
