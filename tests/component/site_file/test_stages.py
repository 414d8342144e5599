"""What the preflight of site accepts."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import (
    esxi_gpu_result,
    site,
)
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, NIC, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, succeeds

VIRTUAL_FUNCTION = "15b3:101e"
CLASS = {"name": "vf", "cpu_count": 2, "memory_mb": 4096}


@pytest.mark.parametrize(("declared", "accepted"), [({"virtual_functions": 4}, True), ({}, False)])
def test_a_class_may_use_a_virtual_function_that_the_host_stage_creates(start_vcenter, declared, accepted):
    start_vcenter(fleet(host(), cluster={"supervisor": True}))
    devices = {"cluster": CLUSTER, "devices": [{"device": NIC, **declared}]}
    hosts = esxi_gpu_result.outcome([succeeds("gpu_passthrough", check=True, **devices)], [], [], [], None)
    classes = succeeds("vm_class_pci", check=True, **CLASS, directpath_devices=VIRTUAL_FUNCTION)
    assert "gpu_passthrough with virtual_functions" in classes["unmet"][0]["message"]
    assert (site.unexplained({"hosts": hosts, "classes": classes}) == []) == accepted


def test_a_virtual_function_has_to_exist_for_real_and_needs_a_card_that_has_enough(start_vcenter):
    vcenter = start_vcenter(fleet(host(), cluster={"supervisor": True}))
    fails("vm_class_pci", "precondition", **CLASS, directpath_devices=VIRTUAL_FUNCTION)
    fails(
        "vm_class_pci", "precondition", check=True, **CLASS, directpath_devices={"device": VIRTUAL_FUNCTION, "count": 9}
    )
    succeeds("gpu_passthrough", cluster=CLUSTER, devices={"device": NIC, "virtual_functions": 4})
    converges(vcenter, "vm_class_pci", **CLASS, directpath_devices=VIRTUAL_FUNCTION)


@pytest.mark.parametrize(
    ("module", "options"),
    [("gpu_passthrough", {"devices": [NIC]}), ("gpu_graphics", {"graphics_type": "shared", "devices": "10de:27b8"})],
)
def test_a_batch_without_the_device_is_skipped_but_a_device_that_no_host_has_fails(start_vcenter, module, options):
    vcenter = start_vcenter(fleet(host(), host("esx02", devices=[])))
    batch = {**options, "esxi_hostname": "esx02"}
    fails(module, "not_found", **batch)
    result = succeeds(module, **batch, on_no_match="skip")
    assert ([row["name"] for row in result["hosts_skipped"]], len(result["warnings"])) == (["esx02"], 1)
    assert "Did you mean" in fails(module, "not_found", **{**batch, "devices": "10de:27b9"}, on_no_match="skip")["msg"]
    assert vcenter.writes == []
