"""A real run of site takes busy hosts of one of several clusters to passthrough."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support.fleets import L4, host
from ansible_collections.gpuops.vsphere.tests.support.playbooks import run_playbook

DESKTOP = [{"name": "desk-{host}", "vgpus": ["nvidia_l4-12q"]}]


def test_a_host_in_use_goes_to_passthrough_with_its_vm_running(tmp_path):
    clusters = [
        {"name": "Desktops", "hosts": [host(name, devices=["L4"], vms=DESKTOP) for name in ("esx01", "esx02")]},
        {"name": "Training", "hosts": [host("esx03")]},
    ]
    variables = {
        "esxi_gpu_clusters": [{"name": "Desktops", "vgpu_migration": {"enabled": True, "drs_automation": True}}],
        "esxi_gpu_graphics": {"graphics_type": "shared_direct"},
        "esxi_gpu_overrides": {"esx01": {"passthrough": [L4]}},
        "esxi_gpu_allow_reboot": True,
    }
    with VCenter({"clusters": clusters}) as vcenter:
        output = run_playbook("site", tmp_path, vcenter.env, "--tags", "hosts", variables=variables)
        assert "esx01: maintenance mode, back in service" in output
        assert [(event.kind, event.name) for event in vcenter.events] == [
            ("vm_moved", "desk-esx01"),
            ("entered_maintenance", "esx01"),
            ("left_maintenance", "esx01"),
        ]
        assert [esx.gpus[0].passthrough_active for esx in vcenter.state.hosts] == [True, False, False]
