"""Each module concerned, with the other answer to what no source settles about vCenter."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import Switches
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, FIRST, L4, NIC, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds
from ansible_collections.gpuops.vsphere.tests.support.vsan import vsan_fleet

ESX = {"esxi_hostname": "esx01"}
VGPU = "nvidia_l4-12c"
AUDIO = "0000:3b:00.1"
PASSED_NIC = {"model": "ConnectX-6 Dx", "passthrough": True}
SIZE = {"name": "gpu", "cpu_count": 4, "memory_mb": 8192}
SUPERVISED = {"supervisor": True}


def apply_now_faults(start):
    vcenter = start(fleet(host(live=False)))
    assert converges(vcenter, "gpu_passthrough", **ESX, devices=[NIC])["reboot_required"]
    (nic,) = vcenter.state.host("esx01").devices_of(NIC)
    assert (nic.passthrough_enabled, nic.passthrough_active) == (True, False)


def siblings_toggle_together(start):
    """The host takes the audio function along. The module, which was not given it, never turns it off."""
    vcenter = start(fleet(host(devices=["L4", {"model": "GPU audio", "address": AUDIO}])))
    for state, enabled in (("present", [FIRST, AUDIO]), ("absent", [AUDIO])):
        converges(vcenter, "gpu_passthrough", **ESX, devices=[L4], state=state)
        devices = vcenter.state.host("esx01").devices
        assert [device.address for device in devices if device.passthrough_enabled] == enabled


def passthrough_excludes_sriov(start):
    vcenter = start(fleet(host(devices=[PASSED_NIC])))
    (nic,) = vcenter.state.host("esx01").devices_of(NIC)
    converges(vcenter, "gpu_passthrough", **ESX, devices=[{"device": NIC, "virtual_functions": 2}])
    assert (nic.passthrough_enabled, nic.virtual_functions_requested) == (False, 2)
    converges(vcenter, "gpu_passthrough", **ESX, devices=[NIC])
    assert (nic.passthrough_enabled, nic.virtual_functions_requested) == (True, 0)


def xorg_restart_applies_graphics(start):
    vcenter = start(fleet(host(graphics="shared", live=False)))
    assert converges(vcenter, "gpu_graphics", **ESX, graphics_type="shared_direct")["reboot_required"]
    assert vcenter.calls("RestartService") == []


def field_length_limit(start):
    vcenter = start(fleet(host(), host("esx02")))
    result = fails("host_maintenance", "invalid_input", **ESX)
    assert ("write the journal of esx01" in result["msg"], result["changed"]) == (True, False)
    assert vcenter.calls("EnterMaintenanceMode_Task") == []
    vcenter.switches.field_length_limit = 120
    succeeds("host_maintenance", **ESX)
    assert "write the journal of esx01" in fails("host_reboot", "invalid_input", **ESX)["msg"]
    succeeds("host_maintenance", **ESX, state="absent")
    assert (vcenter.reboots, vcenter.state.host("esx01").in_maintenance) == ({}, False)


def class_with_both_kinds_of_device(start):
    vcenter = start(fleet(host(devices=["L4", PASSED_NIC]), cluster=SUPERVISED))
    converges(vcenter, "vm_class_pci", **SIZE, vgpus=[VGPU], directpath_devices=[NIC])
    stored = vcenter.state.vm_classes["gpu"]
    assert (stored.memory_mb, stored.vgpus, len(stored.directpath_devices)) == (8192, [VGPU], 1)
    converges(vcenter, "vm_class_pci", name="gpu", directpath_devices=[])
    assert (stored.vgpus, stored.directpath_devices) == ([VGPU], [])


def bound_class_delete_refused(start):
    spaces = [{"name": "ml", "vm_classes": ["gpu"]}]
    vcenter = start(fleet(host(), cluster=SUPERVISED, vm_classes=[SIZE], namespaces=spaces))
    result = fails("vm_class_pci", "precondition", name="gpu", state="absent", force=True)
    assert ("is in use" in result["msg"], result["changed"]) == (True, False)
    assert (list(vcenter.state.vm_classes), vcenter.state.namespaces["ml"].vm_classes) == (["gpu"], ["gpu"])


def old_drs_opt_in_works(start):
    members = host(vms=[{"name": "desktop", "vgpus": [VGPU]}]), host("esx02")
    old = {"drs_options": {"VgpuMMAutomationTimeoutSecs": "-1"}}
    vcenter = start(fleet(*members, cluster=old, settings={"vgpu.hotmigrate.enabled": True}))
    assert "PassthroughDrsAutomation" in refuses(vcenter, "host_maintenance", "precondition", **ESX)
    converges(vcenter, "vgpu_migration", cluster=CLUSTER, drs_automation=True)
    succeeds("host_maintenance", **ESX)
    assert [event.kind for event in vcenter.events if event.name == "desktop"] == ["vm_moved"]


def policies_need_privilege(start):
    vcenter = start(vsan_fleet(storage_policies=["gold"]))
    user = vcenter.add_user("operator", ["Namespaces.Configure"])
    converges(vcenter, "supervisor_namespace", **user, name="ml", storage_policies="gold")
    assert vcenter.state.namespaces["ml"].storage_specs == [{"policy": vcenter.state.storage_policy("gold").id}]


def policy_names_case_sensitive(start):
    vcenter = start(vsan_fleet(storage_policies=["gold"]))
    assert "only in letter case" in refuses(vcenter, "vsan_policy", "precondition", name="Gold")
    vcenter = start(vsan_fleet(storage_policies=["gold", "Gold"]))
    converges(vcenter, "vsan_policy", name="Gold", stripes=2)
    assert [policy.vsan_rules["stripeWidth"] for policy in vcenter.state.storage_policies] == [1, 2]


def namespaces_hold_policies(start):
    spaces = [{"name": "ml", "storage_policies": ["gold"]}]
    vcenter = start(vsan_fleet(storage_policies=["gold", "idle"], namespaces=spaces))
    assert "bound to the namespace ml" in refuses(vcenter, "vsan_policy", "precondition", name="gold", state="absent")
    converges(vcenter, "vsan_policy", name="idle", state="absent")
    assert [policy.name for policy in vcenter.state.storage_policies] == ["gold"]


def esa_needs_unmap(start):
    vcenter = start(vsan_fleet(vsan={"esa": True, "unmap": False}))
    converges(vcenter, "vsan_services", cluster=CLUSTER, unmap=True)
    assert "ESA" in refuses(vcenter, "vsan_services", "precondition", cluster=CLUSTER, unmap=False)


CASES = {
    "apply_now_faults": (True, apply_now_faults),
    "siblings_toggle_together": (True, siblings_toggle_together),
    "passthrough_excludes_sriov": (False, passthrough_excludes_sriov),
    "xorg_restart_applies_graphics": (True, xorg_restart_applies_graphics),
    "field_length_limit": (20, field_length_limit),
    "rest_accepts_lower_case": (True, class_with_both_kinds_of_device),
    "patch_clears_sibling_devices": (False, class_with_both_kinds_of_device),
    "bound_class_delete_refused": (True, bound_class_delete_refused),
    "old_drs_opt_in_works": (True, old_drs_opt_in_works),
    "policies_need_privilege": (False, policies_need_privilege),
    "policy_names_case_sensitive": (True, policy_names_case_sensitive),
    "namespaces_hold_policies": (True, namespaces_hold_policies),
    "esa_needs_unmap": (False, esa_needs_unmap),
}


@pytest.mark.parametrize("switch", CASES)
def test_the_other_answer(start_vcenter, switch):
    value, case = CASES[switch]
    assert value != getattr(Switches(), switch)
    case(lambda site: start_vcenter(site, **{switch: value}))
