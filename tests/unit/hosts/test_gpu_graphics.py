"""gpu_graphics against the lab."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.fleets import (
    CLUSTER,
    FIRST,
    SECOND,
    VERSIONS,
    fleet,
    host,
    written_hosts,
)
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, refuses, succeeds

MODULE = "gpu_graphics"


def active(vcenter, name="esx01"):
    return [gpu.active_graphics_type for gpu in vcenter.state.host(name).gpus]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("needs_refresh", [False, True])
def test_drift_is_seen_in_check_mode_and_corrected(start_vcenter, version, needs_refresh):
    members = (
        host(graphics="shared"),
        host("esx02", graphics="shared", live=False),
        host("esx03"),
        host("cpu", devices=[]),
    )
    vcenter = start_vcenter(fleet(*members), version, graphics_needs_refresh=needs_refresh)
    result = converges(vcenter, MODULE, cluster=CLUSTER, graphics_type="shared_direct")
    assert written_hosts(vcenter) == ["esx01", "esx02"]
    assert (active(vcenter), vcenter.state.host("esx01").default_graphics_type) == (
        ["sharedDirect"] * 2,
        "sharedDirect",
    )
    assert [row["reboot_required"] for row in result["hosts"]] == [False, True, False]
    assert [row["name"] for row in result["hosts_skipped"]] == ["cpu"]
    assert succeeds(MODULE, cluster=CLUSTER, graphics_type="shared_direct")["reboot_required"]


def test_a_gpu_that_overrides_the_default_is_corrected(start_vcenter):
    vcenter = start_vcenter(fleet(host(devices=["L4", {"model": "L4", "graphics": "shared"}])))
    (change,) = converges(vcenter, MODULE, cluster=CLUSTER, graphics_type="shared_direct")["changes"]
    assert SECOND in change
    assert active(vcenter) == ["sharedDirect"] * 2


@pytest.mark.parametrize("kept", [True, False])
def test_the_policy_alone_changes_nothing_else(start_vcenter, kept):
    devices = [{"model": "L4", "vgpu_mode": "mixedSize"}, {"model": "L4", "graphics": "shared"}]
    busy = host(devices=devices, vms=[{"name": "desktop", "vgpus": ["nvidia_l4-4q"]}])
    vcenter = start_vcenter(fleet(busy), unlisted_graphics_devices_kept=kept)
    converges(vcenter, MODULE, cluster=CLUSTER, assignment_policy="consolidation")
    esx = vcenter.state.host("esx01")
    assert (esx.assignment_policy, esx.default_graphics_type) == ("consolidation", "sharedDirect")
    assert [(gpu.graphics_type, gpu.vgpu_mode) for gpu in esx.gpus] == [
        ("sharedDirect", "mixedSize"),
        ("shared", "sameSize"),
    ]


def test_devices_narrow_it_and_spare_the_default(start_vcenter):
    vcenter = start_vcenter(fleet(host(graphics="shared")))
    converges(
        vcenter, MODULE, cluster=CLUSTER, graphics_type="shared_direct", vgpu_mode="mixed_size", devices="3B:00.0"
    )
    esx = vcenter.state.host("esx01")
    assert (esx.default_graphics_type, active(vcenter)) == ("shared", ["sharedDirect", "shared"])
    assert esx.device(FIRST).active_vgpu_mode == "mixedSize"


def test_leaves_a_passthrough_gpu_alone(start_vcenter):
    vcenter = start_vcenter(fleet(host(devices=["L4", {"model": "L4", "passthrough": True}], graphics="shared")))
    result = converges(vcenter, MODULE, cluster=CLUSTER, graphics_type="shared_direct")
    assert [device["address"] for device in result["hosts"][0]["devices"]] == [FIRST]
    assert vcenter.state.host("esx01").device(SECOND).passthrough_active


def test_a_host_without_a_driver_gets_a_warning_and_no_reboot(start_vcenter):
    vcenter = start_vcenter(fleet(host(graphics="shared", driver=None, live=False)))
    result = converges(vcenter, MODULE, cluster=CLUSTER, graphics_type="shared_direct")
    assert not result["reboot_required"]
    assert "No NVIDIA host driver" in result["warnings"][0]


@pytest.mark.parametrize(
    ("version", "options", "code", "words"),
    [
        ("9.0", {}, "invalid_input", "one of the following is required"),
        ("9.0", {"graphics_type": "shared"}, "precondition", "running VM desktop"),
        ("9.0", {"vgpu_mode": "mixed_size"}, "precondition", "running VM desktop"),
        ("7.0.3", {"vgpu_mode": "mixed_size"}, "unsupported", "8.0 Update 3"),
        ("9.0", {"graphics_type": "shared", "vgpu_mode": "same_size"}, "invalid_input", "only to"),
        ("9.0", {"graphics_type": "shared", "devices": []}, "invalid_input", "empty"),
        ("9.0", {"graphics_type": "shared", "devices": ["15b3:101d"]}, "not_found", "10de:27b8"),
    ],
)
def test_refusals_change_nothing(start_vcenter, version, options, code, words):
    vcenter = start_vcenter(fleet(host(), host("esx02", vms=[{"name": "desktop", "vgpus": ["nvidia_l4-4q"]}])), version)
    assert words in refuses(vcenter, MODULE, code, cluster=CLUSTER, **options)
