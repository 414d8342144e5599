"""A rollout stops the VMs that its plan names, and no other."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.support.fleets import L4, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import refuses
from ansible_collections.gpuops.vsphere.tests.support.rollout import DECLARED, run_rollout


def desktops(*names):
    return [{"name": name, "vgpus": ["nvidia_l4-12q"]} for name in names]


def test_a_vm_that_an_earlier_host_handed_over_is_not_stopped_in_the_place_of_another(start_vcenter):
    small = host(devices=["L4", "ConnectX-6 Dx"], vms=desktops("zeta"), live=False)
    vcenter = start_vcenter(fleet(small, host("esx02", vms=desktops("b", "c", "d"), live=False)))
    declared = {**DECLARED, "pinned_vms": "shutdown", "vgpu_migration": {"enabled": True, "drs_automation": True}}
    plan = run_rollout(check=True, **declared)
    assert run_rollout(**declared)["changes"] == plan["changes"]
    assert sorted(it.target for it in vcenter.writes if it.call == "ShutdownGuest") == ["c", "d"]
    assert all(vm.running for vm in vcenter.state.vms)


def test_a_vm_that_the_plan_lacks_keeps_its_host_in_service(start_vcenter):
    pinned = host(devices=[{"model": "L4", "passthrough": True}], vms=[{"name": "late", "directpath_devices": [L4]}])
    vcenter = start_vcenter(fleet(pinned))
    options = {"esxi_hostname": "esx01", "pinned_vms": "shutdown", "planned_outages": []}
    assert "late would have to be shut down" in refuses(vcenter, "host_maintenance", "precondition", **options)


def test_a_named_vm_that_drs_starts_on_the_next_host_does_not_stop_the_rollout(start_vcenter):
    esx = {"devices": [{"model": "L4", "passthrough": True}, "ConnectX-6 Dx"], "live": False}
    site = fleet(host(vms=[{"name": "trainer", "directpath_devices": [L4]}], **esx), host("esx02", **esx))
    vcenter = start_vcenter(site, drs_prefers_other_host=True)
    result = run_rollout(passthrough=DECLARED["passthrough"], pinned_vms="shutdown")
    assert [(vm["name"], vm["host"]) for vm in result["outages"]] == [("trainer", "esx01"), ("trainer", "esx02")]
    assert vcenter.state.vm("trainer").running
