"""A property that vCenter could not read is not one that is unset."""

from __future__ import annotations

import pytest
from pyVmomi import vmodl

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.soap import collector
from ansible_collections.gpuops.vsphere.tests.support.fleets import L4, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import refuses, succeeds

BROKEN = vmodl.fault.SystemError(reason="busy")


def withhold(monkeypatch, path, fault):
    content = collector._content

    def without(call, node, paths):
        found = content(call, node, [item for item in paths if item != path])
        if path in paths:
            found.missingSet = [vmodl.query.PropertyCollector.MissingProperty(path=path, fault=fault)]
        return found

    monkeypatch.setattr(collector, "_content", without)


@pytest.mark.parametrize(
    ("path", "fault", "module", "options"),
    [
        ("hardware.pciDevice", BROKEN, "gpu_audit", {}),
        ("hardware.pciDevice", vmodl.fault.SecurityError(), "gpu_info", {}),
        ("vm", BROKEN, "gpu_passthrough", {"esxi_hostname": "esx01", "devices": [L4]}),
        ("config.hardware.device", BROKEN, "host_maintenance", {"esxi_hostname": "esx01"}),
    ],
)
def test_it_stops_the_task(start_vcenter, monkeypatch, path, fault, module, options):
    vcenter = start_vcenter(fleet(host(vms=[{"name": "desktop", "vgpus": ["nvidia_l4-4q"]}]), host("esx02")))
    withhold(monkeypatch, path, fault)
    assert f"vCenter cannot read {path} of " in refuses(vcenter, module, "task_failed", **options)


def test_a_host_out_of_reach_stops_nothing(start_vcenter, monkeypatch):
    start_vcenter(fleet(host(connection_state="notResponding")))
    withhold(monkeypatch, "hardware.pciDevice", BROKEN)
    assert [row["state"] for row in succeeds("gpu_info")["hosts"]] == ["not_responding"]
