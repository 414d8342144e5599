from __future__ import annotations

import json

import pytest
from pyVmomi import vim

from ansible_collections.gpuops.vsphere.plugins.module_utils._gpu.devices import Devices
from ansible_collections.gpuops.vsphere.plugins.module_utils._gpu.mmio import mmio_need
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.device import DirectPathDevice
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, run_module, succeeds

JOURNAL = "gpuops.journal"
Q4, Q6, C12 = "nvidia_l4-4q", "nvidia_l4-6q", "nvidia_l4-12c"
NIC, A100 = "15b3:101d", "10de:20b5"
OFF = {"power_state": "poweredOff"}
MMIO_SIZE = "pciPassthru.64bitMMIOSizeGB"
RESTART = ["app: shut down", f"app: remove vGPU {Q4}", f"app: add vGPU {Q6}", "app: start"]
every_version = pytest.mark.parametrize("version", ["7.0.3", "8.0.3", "9.0"])


def fleet(*others, host=None, **vm):
    devices = [
        "L4",
        {"model": "ConnectX-6 Dx", "count": 2, "passthrough": True, "label": "rdma"},
        {"model": "A100-80", "count": 2, "passthrough": True},
    ]
    esx = {"name": "esx01", "graphics": "sharedDirect", "devices": devices, "vms": [{"name": "app", **vm}, *others]}
    return {"clusters": [{"name": "GPU", "hosts": [{**esx, **(host or {})}]}]}


def boots(name="app"):
    return [vm["name"] for vm in succeeds("gpu_vm_pool", vms=name)["vms_started"]] == [name]


def journal(vcenter):
    return vcenter.state.custom_value(vcenter.state.vm("app"), JOURNAL)


def note(vcenter, purpose, lease_until="2999-01-01T00:00:00Z"):
    entry = {"version": 1, "run": "other", "purpose": purpose, "lease_until": lease_until}
    vcenter.state.set_custom_value(vcenter.state.vm("app"), JOURNAL, json.dumps(entry))


@every_version
def test_another_profile_replaces_the_vgpu(start_vcenter, version):
    vcenter = start_vcenter(fleet(vgpus=[Q4], directpath_devices=[NIC], **OFF), version)
    result = converges(vcenter, "vm_gpu", name=" app ", vgpus=" NVIDIA_L4-6Q")
    assert result["changes"] == RESTART[1:3]
    assert list(vcenter.state.vm("app").vgpus) == [Q6]
    assert result["vm"] == {
        "name": "app",
        "moid": vcenter.state.vm("app").moid,
        "host": "esx01",
        "power_state": "stopped",
        "vgpus": [Q6],
        "directpath_devices": [{"device": NIC, "label": None}],
        "device_groups": [],
        "memory_reserved": True,
        "unknown_devices": [],
        "mmio_size_gb": None,
    }
    assert [write.call for write in vcenter.writes] == ["ReconfigVM_Task"]


@every_version
def test_removing_a_vgpu_that_is_gone_changes_nothing(start_vcenter, version):
    vcenter = start_vcenter(fleet(vgpus=[Q4], **OFF), version)
    converges(vcenter, "vm_gpu", moid=vcenter.state.vm("app").moid, vgpus=[])
    assert vcenter.state.vm("app").devices == []


@every_version
def test_a_running_vm_is_left_alone_or_refused(start_vcenter, version):
    vcenter = start_vcenter(fleet(vgpus=[Q4]), version)
    assert not succeeds("vm_gpu", name="app", vgpus=[Q4], allow_shutdown=True)["changed"]
    assert vcenter.writes == []
    assert "allow_shutdown" in refuses(vcenter, "vm_gpu", "precondition", name="app", vgpus=[Q6])


@pytest.mark.parametrize("version", ["8.0.3", "9.0"])
def test_two_identical_devices_at_once(start_vcenter, version):
    vcenter = start_vcenter(fleet(**OFF), version)
    nics = [{"device": "0x15B3:0x101D", "label": "rdma", "count": 2}]
    result = converges(vcenter, "vm_gpu", name="app", vgpus=[Q4, Q4], directpath_devices=nics)
    vm = vcenter.state.vm("app")
    assert (list(vm.vgpus), [device.label for device in vm.devices if device.allowed]) == ([Q4, Q4], ["rdma", "rdma"])
    as_input = {key: result["vm"][key] for key in ("vgpus", "directpath_devices")}
    assert not succeeds("vm_gpu", name="app", **as_input)["changed"]
    assert boots()


def test_of_two_identical_devices_the_first_stays(start_vcenter):
    vcenter = start_vcenter(fleet(directpath_devices=[NIC, NIC], **OFF))
    converges(vcenter, "vm_gpu", name="app", directpath_devices=NIC)
    assert [device.key for device in vcenter.state.vm("app").devices] == [13000]


def test_a_fixed_device_is_kept(start_vcenter):
    vcenter = start_vcenter(fleet(fixed_devices=["0000:5e:00.0"], directpath_devices=[NIC], **OFF))
    converges(vcenter, "vm_gpu", name="app", directpath_devices=[])
    assert [device.kind for device in vcenter.state.vm("app").devices] == ["fixed"]


@pytest.mark.parametrize(
    ("vm", "options", "words"),
    [
        ({"hardware_version": 15}, {"directpath_devices": NIC}, "needs version 17"),
        ({"firmware": "bios"}, {"directpath_devices": A100}, "never changes the firmware"),
        ({"firmware": "bios"}, {"vgpus": C12}, "needs EFI"),
        ({"template": True}, {"vgpus": Q4}, "template"),
        ({"managed_by": "com.vmware.vcenter.wcp"}, {"vgpus": Q4}, "com.vmware.vcenter.wcp"),
        ({"power_state": "suspended"}, {"vgpus": Q4}, "suspended"),
    ],
)
def test_what_the_vm_cannot_take_is_refused(start_vcenter, vm, options, words):
    vcenter = start_vcenter(fleet(**{**OFF, **vm}))
    assert words in refuses(vcenter, "vm_gpu", "precondition", name="app", allow_shutdown=True, **options)


def test_an_old_bios_vm_takes_a_graphics_vgpu(start_vcenter):
    vcenter = start_vcenter(fleet(hardware_version=15, firmware="bios", **OFF))
    assert converges(vcenter, "vm_gpu", name="app", vgpus=Q4)["vm"]["mmio_size_gb"] is None
    assert boots()


@every_version
@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"vgpus": C12}, 64),
        ({"directpath_devices": A100}, 256),
        ({"directpath_devices": [A100, A100]}, 512),
        ({"directpath_devices": NIC}, None),
    ],
)
def test_the_vm_boots_the_first_time(start_vcenter, version, options, size):
    vcenter = start_vcenter(fleet(**OFF), version)
    assert converges(vcenter, "vm_gpu", name="app", **options)["vm"]["mmio_size_gb"] == size
    assert vcenter.state.vm("app").memory_locked
    assert boots()


def test_a_larger_mmio_size_and_other_settings_stay(start_vcenter):
    extra = {"pcipassthru.use64bitmmio": "true", MMIO_SIZE: "1024", "guestinfo.role": "db"}
    vcenter = start_vcenter(fleet(extra_config=extra, **OFF))
    converges(vcenter, "vm_gpu", name="app", vgpus=C12)
    assert vcenter.state.vm("app").extra_config == extra


def test_a_stopped_vm_with_the_right_devices_gets_what_it_needs_to_boot(start_vcenter):
    vcenter = start_vcenter(fleet(vgpus=[C12], memory_locked=False, memory_reservation_mb=0, extra_config={}, **OFF))
    changes = converges(vcenter, "vm_gpu", name="app", vgpus=C12)["changes"]
    assert changes == ["app: reserve all memory", "app: set 64-bit MMIO to 64 GB"]
    assert boots()


def test_settings_that_suffice_are_not_raised(start_vcenter):
    vcenter = start_vcenter(fleet(vgpus=[C12], **OFF))
    assert vcenter.state.vm("app").extra_config[MMIO_SIZE] == "32"
    assert not succeeds("vm_gpu", name="app", vgpus=C12)["changed"]


@every_version
@pytest.mark.parametrize(
    "switches", [{}, {"faults_in_task": False, "task_polls": 0, "empty_value_clears_field": False}]
)
def test_with_allow_shutdown_a_running_vm_is_restarted_gracefully(start_vcenter, version, switches):
    vcenter = start_vcenter(fleet(vgpus=[Q4], shutdown_polls=3), version, **switches)
    result = converges(vcenter, "vm_gpu", name="app", vgpus=Q6, allow_shutdown=True)
    vm = vcenter.state.vm("app")
    assert (result["changes"], result["vm"]["power_state"]) == (RESTART, "running")
    assert (vm.running, list(vm.vgpus), vm.hard_stops) == (True, [Q6], 0)
    calls = ["AddCustomFieldDef", "SetField", "ShutdownGuest", "ReconfigVM_Task", "PowerOnVM_Task", "SetField"]
    assert [write.call for write in vcenter.writes] == calls
    assert not journal(vcenter)


def test_a_vm_that_could_not_start_again_is_not_stopped(start_vcenter):
    vcenter = start_vcenter(fleet({"name": "neighbour", "vgpus": [Q4]}, vgpus=[Q4]))
    assert "no free capacity" in refuses(vcenter, "vm_gpu", "precondition", name="app", vgpus=Q6, allow_shutdown=True)


@pytest.mark.parametrize("in_task", [True, False])
@pytest.mark.parametrize(
    ("call", "fault", "code", "made"),
    [
        ("ReconfigVM_Task", vim.fault.VmConfigFault, "task_failed", RESTART[:1]),
        (
            "PowerOnVM_Task",
            vim.fault.InsufficientMemoryResourcesFault,
            "precondition",
            [*RESTART[:3], "app: restore the previous devices"],
        ),
    ],
)
def test_after_a_refusal_the_vm_runs_as_before(start_vcenter, in_task, call, fault, code, made):
    vcenter = start_vcenter(fleet(vgpus=[Q4]))
    vcenter.fail(call, fault=fault(msg="No."), in_task=in_task)
    result = fails("vm_gpu", code, name="app", vgpus=Q6, allow_shutdown=True)
    assert (result["changed"], result["changes"]) == (True, [*made, "app: start"])
    assert "is running again" in result["msg"]
    assert (vcenter.state.vm("app").running, list(vcenter.state.vm("app").vgpus)) == (True, [Q4])
    assert not journal(vcenter)


def test_a_vm_that_cannot_be_started_now_is_started_by_the_next_run(start_vcenter):
    vcenter = start_vcenter(fleet(vgpus=[Q4]))
    vcenter.fail("PowerOnVM_Task", fault=vim.fault.FileLocked(msg="Locked.", file="app.vmx"), times=2)
    assert "still off" in fails("vm_gpu", "task_failed", name="app", vgpus=Q6, allow_shutdown=True, run_id="a")["msg"]
    assert succeeds("vm_gpu", name="app", vgpus=Q6, run_id="b")["changes"] == RESTART[1:]
    assert vcenter.state.vm("app").running


def test_a_slow_guest_is_not_powered_off_and_not_forgotten(start_vcenter):
    vcenter = start_vcenter(fleet(vgpus=[Q4], shutdown_polls=50))
    result = fails("vm_gpu", "timeout", name="app", vgpus=Q6, allow_shutdown=True, timeout=20, run_id="a")
    assert "and is still running" in result["msg"]
    vcenter.settle()
    vm = vcenter.state.vm("app")
    assert (vm.running, vm.hard_stops) == (False, 0)
    assert succeeds("vm_gpu", name="app", vgpus=Q4, run_id="b")["changes"] == ["app: start"]
    assert vm.running


def test_a_guest_without_tools_is_left_running_with_no_journal_entry(start_vcenter):
    vcenter = start_vcenter(fleet(vgpus=[Q4], tools_running=False))
    result = fails("vm_gpu", "timeout", name="app", vgpus=Q6, allow_shutdown=True)
    assert "without VMware Tools" in result["msg"]
    assert (result["changed"], vcenter.events, journal(vcenter)) == (False, [], None)


@pytest.mark.parametrize("devices", [Devices(("nvidia_x99-16c",)), Devices((), (DirectPathDevice("10de:ffff"),))])
def test_a_gpu_of_unknown_size_gets_512_gb(devices):
    assert mmio_need(devices, []).advised_gb == 512


@pytest.mark.parametrize("lands", [True, False])
@pytest.mark.parametrize("write", range(1, 7))
def test_a_job_killed_at_any_write_is_finished_by_the_next(start_vcenter, write, lands):
    vcenter = start_vcenter(fleet(vgpus=[Q4]))
    options = {"name": "app", "vgpus": [Q6, Q6], "allow_shutdown": True}
    cut = vcenter.cut_at_write(write, lands=lands)
    assert run_module("vm_gpu", run_id="killed", **options)["failed"]
    assert cut.request
    vcenter.restore()
    vcenter.clock.advance(3600)
    succeeds("vm_gpu", run_id="next", **options)
    vm = vcenter.state.vm("app")
    assert (vm.running, list(vm.vgpus), vm.hard_stops) == (True, [Q6, Q6], 0)
    assert not journal(vcenter)


@pytest.mark.parametrize("drop", ["drop_reply", "drop_request"])
@pytest.mark.parametrize("call", ["SetField", "ShutdownGuest", "ReconfigVM_Task", "PowerOnVM_Task"])
def test_a_lost_message_does_nothing_twice(start_vcenter, drop, call):
    vcenter = start_vcenter(fleet(vgpus=[Q4]), task_polls=4)
    getattr(vcenter, drop)(call)
    assert succeeds("vm_gpu", name="app", vgpus=Q6, allow_shutdown=True)["changes"] == RESTART
    assert list(vcenter.state.vm("app").vgpus) == [Q6]
    assert [event.kind for event in vcenter.events] == ["vm_stopped", "vm_started"]


def test_the_vm_of_a_live_job_needs_take_over(start_vcenter):
    vcenter = start_vcenter(fleet(vgpus=[Q4], **OFF))
    note(vcenter, "reconfiguration")
    assert "take_over" in refuses(vcenter, "vm_gpu", "precondition", name="app", vgpus=Q6)
    assert converges(vcenter, "vm_gpu", name="app", vgpus=Q6, take_over=True)["changes"] == RESTART[1:]


def test_a_vm_that_maintenance_stopped_is_neither_changed_nor_started(start_vcenter):
    vcenter = start_vcenter(fleet(vgpus=[Q4], **OFF))
    note(vcenter, "evacuation", "2000-01-01T00:00:00Z")
    assert "host_maintenance" in refuses(vcenter, "vm_gpu", "precondition", name="app", vgpus=Q6)
    assert not succeeds("vm_gpu", name="app", vgpus=Q4)["changed"]


def test_the_documented_privileges_suffice(start_vcenter):
    vcenter = start_vcenter(fleet(vgpus=[Q4], memory_locked=False, memory_mb=4096, memory_reservation_mb=4096))
    config = [f"VirtualMachine.Config.{name}" for name in ("AddRemoveDevice", "Resource", "AdvancedConfig")]
    power = ["VirtualMachine.Interact.PowerOff", "VirtualMachine.Interact.PowerOn"]
    user = vcenter.add_user("enough", [*config, *power, "Global.SetCustomField", "Global.ManageCustomFields"])
    converges(vcenter, "vm_gpu", name="app", vgpus=C12, allow_shutdown=True, **user)


def test_a_user_who_could_not_start_the_vm_does_not_stop_it(start_vcenter):
    vcenter = start_vcenter(fleet(vgpus=[Q4]))
    privileges = ["VirtualMachine.Config.AddRemoveDevice", "VirtualMachine.Interact.PowerOff", "Global.SetCustomField"]
    user = vcenter.add_user("short", [*privileges, "Global.ManageCustomFields"])
    message = refuses(vcenter, "vm_gpu", "permission", name="app", vgpus=Q6, allow_shutdown=True, **user)
    assert "VirtualMachine.Interact.PowerOn" in message


def test_a_device_that_is_not_active_yet_is_unmet(start_vcenter):
    vcenter = start_vcenter(fleet(host={"devices": ["ConnectX-6 Dx"]}, **OFF))
    options = {"name": "app", "directpath_devices": NIC}
    assert [item["name"] for item in succeeds("vm_gpu", check=True, **options)["unmet"]] == [NIC]
    fails("vm_gpu", "precondition", **options)
    assert vcenter.writes == []
    assert "gpu_passthrough" in converges(vcenter, "vm_gpu", check_hosts="warn", **options)["warnings"][0]


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"name": "ap", "vgpus": Q4}, "not_found", "Did you mean 'app'"),
        ({"name": "twin", "vgpus": Q4}, "ambiguous", "names 2 VMs"),
        ({"name": "app", "vgpus": "nvidia_l4-5q"}, "not_found", "nvidia_l4-5q"),
        ({"name": "app", "directpath_devices": [2460.0]}, "invalid_input", "quotes"),
        ({"name": "app"}, "invalid_input", "vgpus"),
        ({"vgpus": Q4}, "invalid_input", "name or moid"),
        ({"name": "app", "vgpus": Q4, "timeout": 0}, "invalid_input", "timeout"),
    ],
)
def test_bad_input_is_refused(start_vcenter, options, code, words):
    vcenter = start_vcenter(fleet({"name": "twin", "folder": "a"}, {"name": "twin", "folder": "b"}, **OFF))
    assert words in refuses(vcenter, "vm_gpu", code, **options)


def test_a_name_is_taken_as_typed(start_vcenter):
    vcenter = start_vcenter(fleet(name="ml/train, 100% [a]", **OFF))
    assert converges(vcenter, "vm_gpu", name="ml/train, 100% [a]", vgpus=Q4)["vm"]["name"] == "ml/train, 100% [a]"


def test_a_vm_on_an_unreachable_host_is_refused(start_vcenter):
    vcenter = start_vcenter(fleet(host={"connection_state": "disconnected"}, **OFF))
    assert "esx01, which is disconnected" in refuses(vcenter, "vm_gpu", "precondition", name="app", vgpus=Q4)


def test_a_name_is_never_taken_for_a_moid_or_the_reverse(start_vcenter):
    vcenter = start_vcenter(fleet({"name": "other", **OFF}, **OFF))
    app, other = vcenter.state.vm("app"), vcenter.state.vm("other")
    refuses(vcenter, "vm_gpu", "not_found", name=app.moid, vgpus=Q4)
    refuses(vcenter, "vm_gpu", "not_found", moid="app", vgpus=Q4)
    other.name = app.moid
    assert succeeds("vm_gpu", name=app.moid, vgpus=Q4)["vm"]["moid"] == other.moid
    assert succeeds("vm_gpu", moid=app.moid, vgpus=Q6)["vm"]["name"] == "app"
