"""What a host or VM has beside that which the task names, and must not lose."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.fault_cases import ONE_VM, TWO_HOSTS, VGPU
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, FIRST, SECOND, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds

RAID = "1000:0016"


@pytest.mark.parametrize("disk", ["vmfs", "vsan"])
def test_a_controller_with_the_hosts_disks_is_not_passed_through(start_vcenter, disk):
    vcenter = start_vcenter(fleet(host(devices=[{"model": "RAID", "disk": disk}, {"model": "RAID", "disk": "empty"}])))
    message = refuses(vcenter, "gpu_passthrough", "precondition", cluster=CLUSTER, devices=FIRST)
    assert "disks that the host itself uses, as vmhba1" in message
    converges(vcenter, "gpu_passthrough", cluster=CLUSTER, devices=[{"device": RAID, "count": 1}])
    assert [item.address for item in vcenter.state.host("esx01").devices if item.passthrough_enabled] == [SECOND]


@pytest.mark.parametrize(("enabled", "moves"), [(True, 0), (False, 1)])
def test_consolidation_keeps_apart_what_a_rule_keeps_apart(start_vcenter, enabled, moves):
    rule = {"name": "apart", "vms": ["desktop-esx01", "desktop-esx02"], "enabled": enabled}
    vcenter = start_vcenter({**TWO_HOSTS, "clusters": [{**TWO_HOSTS["clusters"][0], "drs_rules": [rule]}]})
    result = succeeds("vgpu_consolidate", cluster=CLUSTER, vgpu_profile=VGPU)
    assert len(vcenter.writes) == moves
    assert ["is in the DRS rule 'apart'" in row["reason"] for row in result["hosts_skipped"]] == [True] * 2 * enabled


def test_the_mmio_size_counts_gpus_at_a_fixed_address(start_vcenter):
    gpus = [{"model": "A100-80", "passthrough": True}, {"model": "T4", "passthrough": True}]
    vm = {"name": "big", "fixed_devices": [FIRST], "power_state": "poweredOff", "extra_config": {}}
    vcenter = start_vcenter(fleet(host(devices=gpus, vms=[vm])))
    result = converges(vcenter, "vm_gpu", name="big", directpath_devices="10de:1eb8")
    assert result["vm"]["mmio_size_gb"] == 256
    succeeds("gpu_vm_pool", vms="big")
    assert vcenter.state.vm("big").running


def test_a_failed_maintenance_lists_the_vms_that_it_left_off(start_vcenter):
    vcenter = start_vcenter(ONE_VM)
    vcenter.fail("EnterMaintenanceMode_Task", status=503, times=None)
    result = fails("host_maintenance", "connection", esxi_hostname="esx01", pinned_vms="shutdown")
    assert not vcenter.state.vm("desktop-esx01").running
    assert (result["changed"], result["changes"]) == (True, ["esx01: shut down desktop-esx01"])
