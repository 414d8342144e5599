"""A VM class with a device group and other devices needs one host that has them all."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.fleets import NIC, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, refuses, succeeds

WHOLE = "grid_a100d-80c"
PAIR = f"Nvidia:2@{WHOLE}%NVLink"
GPUS, RDMA = {"model": "A100-80", "count": 2}, {"model": "ConnectX-6 Dx", "passthrough": True}
LINKED = {"device_groups": [{"name": PAIR, "vgpus": [WHOLE] * 2}]}
NEW_CLASS = {"name": "new", "cpu_count": 8, "memory_mb": 65536, "device_groups": PAIR, "directpath_devices": NIC}
EDITED_CLASS = {"name": "pair", "directpath_devices": NIC}


def estate(last_host):
    """The first eight hosts, which are asked together, offer the group and have no NIC."""
    hosts = host("esx{n:02}", [GPUS], count=8, **LINKED), last_host
    return fleet(*hosts, cluster={"supervisor": True}, vm_classes=[{"name": "pair", "device_groups": [PAIR]}])


@pytest.mark.parametrize("options", [NEW_CLASS, EDITED_CLASS], ids=["new", "edited"])
def test_the_host_with_the_nic_has_to_offer_the_group(start_vcenter, options):
    vcenter = start_vcenter(estate(host("last", [GPUS, RDMA])))
    assert NIC in refuses(vcenter, "vm_class_pci", "not_found", **options)
    converges(start_vcenter(estate(host("last", [GPUS, RDMA], **LINKED))), "vm_class_pci", **options)


def test_a_host_that_serves_no_vgpu_yet_may_come_to_offer_the_group(start_vcenter):
    start_vcenter(estate(host("last", [GPUS, RDMA], graphics="shared", **LINKED)))
    (unmet,) = succeeds("vm_class_pci", check=True, **EDITED_CLASS)["unmet"]
    assert (unmet["kind"], unmet["name"]) == ("vgpu", WHOLE)
