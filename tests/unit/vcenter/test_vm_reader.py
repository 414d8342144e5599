"""VMs that are not what most are: out of reach, of one name, or with a device that pyvmomi lacks."""

from __future__ import annotations

import json

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.options import vcenter_connection
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.vcenter import vcenter_session
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.vm import read_vms
from ansible_collections.gpuops.vsphere.tests.support.fleets import fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, refuses, succeeds

Q4 = "nvidia_l4-4q"


def test_each_vm_has_its_connection_state_and_what_vcenter_still_knows(start_vcenter):
    states = ("connected", "inaccessible", "invalid", "orphaned")
    vms = [{"name": state, "connection_state": state, "vgpus": [Q4]} for state in states]
    away = host("esx02", connection_state="disconnected", vms=[{"name": "stranded", "vgpus": [Q4]}])
    lab = start_vcenter(fleet(host(vms=vms), away))
    with vcenter_session(vcenter_connection({}, print)) as vcenter:
        found = read_vms(vcenter.soap, [vm.moid for vm in lab.state.vms])
    assert [(vm.connection_state, vm.running, vm.vgpus) for vm in found] == [
        ("connected", True, (Q4,)),
        ("inaccessible", False, ()),
        ("invalid", False, ()),
        ("orphaned", False, (Q4,)),
        ("disconnected", True, (Q4,)),
    ]


@pytest.mark.parametrize(
    ("module", "options"),
    [("vm_gpu", {"name": "twin", "vgpus": [Q4]}), ("gpu_vm_pool", {"vms": "twin", "max_running": 1})],
)
def test_two_vms_of_one_name_are_told_apart_by_their_folders(start_vcenter, module, options):
    twins = [{"name": "twin", "folder": folder, "vgpus": [Q4]} for folder in ("Teams/Red", "Teams/Blue")]
    vcenter = start_vcenter(fleet(host(vms=twins)))
    message = refuses(vcenter, module, "ambiguous", **options)
    for vm in vcenter.state.vms:
        assert f"{vm.moid} on esx01 in /Lab/vm/Teams/{vm.parent.name}" in message


def test_a_vm_that_the_user_may_not_read_does_not_stop_the_change_of_another(start_vcenter):
    vms = [{"name": "app", "power_state": "poweredOff"}, {"name": "payroll", "folder": "HR"}]
    vcenter = start_vcenter(fleet(host(vms=vms)))
    login = vcenter.add_user("gpu@vsphere.local", None, no_access=["HR"])
    converges(vcenter, "vm_gpu", name="app", vgpus=[Q4], **login)
    message = refuses(vcenter, "vm_gpu", "permission", name="payroll", vgpus=[Q4], **login)
    assert vcenter.state.vm("payroll").moid in message


def with_a_new_device(start_vcenter, **settings):
    vcenter = start_vcenter(fleet(host(vms=[{"name": "app", **settings}]), host("esx02")))
    assert succeeds("host_evacuation_info", esxi_hostname="esx01")["hosts"][0]["can_evacuate"]
    vcenter.rewrite("RetrievePropertiesEx", lambda body: body.replace(b"VirtualVmxnet3", b"VirtualQuantumLink"))
    return vcenter


def test_an_unknown_device_pins_its_vm(start_vcenter):
    vcenter = with_a_new_device(start_vcenter)
    (row,) = succeeds("host_evacuation_info", esxi_hostname="esx01")["hosts"]
    assert (row["can_evacuate"], "VirtualQuantumLink" in json.dumps(row["blockers"])) == (False, True)
    assert "VirtualQuantumLink" in refuses(vcenter, "host_maintenance", "precondition", esxi_hostname="esx01")


def test_an_unknown_device_is_kept_and_listed(start_vcenter):
    vcenter = with_a_new_device(start_vcenter, power_state="poweredOff")
    result = converges(vcenter, "vm_gpu", name="app", vgpus=[Q4])
    assert result["vm"]["unknown_devices"] == ["device 4000 (VirtualQuantumLink)"]
    (write,) = vcenter.calls("ReconfigVM_Task")
    assert [str(change.operation) for change in write.arguments["spec"].deviceChange] == ["add"]


def test_a_running_vm_whose_devices_vcenter_cannot_tell_is_not_taken_for_movable(start_vcenter):
    lost = {"name": "app", "connection_state": "inaccessible", "power_state": "poweredOn"}
    start_vcenter(fleet(host(vms=[lost]), host("esx02")))
    (row,) = succeeds("host_evacuation_info", esxi_hostname="esx01")["hosts"]
    assert (row["can_evacuate"], "inaccessible" in json.dumps(row["blockers"])) == (False, True)
