"""GPUs that serve vGPU while the host's passthrough list suggests otherwise."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, FIRST, L4, NIC, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, refuses, succeeds


@pytest.mark.parametrize("reads_as", ["passthru_enabled", "sriov"])
def test_the_graphics_information_decides_that_a_gpu_is_in_shared_direct_mode(start_vcenter, reads_as):
    vcenter = start_vcenter(fleet(host()))
    plain = succeeds("gpu_info")["hosts"]
    vcenter.switches.shared_direct_reads_as = reads_as
    assert succeeds("gpu_info")["hosts"] == plain

    converges(vcenter, "gpu_graphics", cluster=CLUSTER, vgpu_mode="mixed_size")
    converges(vcenter, "gpu_passthrough", cluster=CLUSTER, devices=[NIC, FIRST])
    gpus = vcenter.state.host("esx01").gpus
    assert [(gpu.passthrough_enabled, gpu.vgpu_mode) for gpu in gpus] == [(True, "mixedSize"), (False, "mixedSize")]


def test_the_virtual_functions_of_a_gpu_are_left_to_its_driver(start_vcenter):
    vcenter = start_vcenter(fleet(host()), shared_direct_reads_as="sriov")
    devices = {"device": L4, "virtual_functions": 4}
    assert "NVIDIA's driver" in refuses(vcenter, "gpu_passthrough", "unsupported", cluster=CLUSTER, devices=devices)


@pytest.mark.parametrize(("live", "flagged"), [(False, False), (True, True)])
def test_a_gpu_that_only_reads_as_enabled_is_not_passed_through_along_with_a_nic(start_vcenter, live, flagged):
    vcenter = start_vcenter(fleet(host(live=live)), shared_direct_reads_as="passthru_enabled")
    esx = vcenter.state.host("esx01")
    esx.reboot_required = flagged
    converges(vcenter, "gpu_passthrough", cluster=CLUSTER, devices=NIC)
    assert [item.address for item in esx.devices if item.passthrough_enabled] == [esx.devices_of(NIC)[0].address]


@pytest.mark.parametrize("unlisted_devices_kept", [True, False])
def test_a_gpu_that_waits_for_passthrough_still_does_after_a_change_to_a_nic(start_vcenter, unlisted_devices_kept):
    vcenter = start_vcenter(fleet(host(live=False)), unlisted_devices_kept=unlisted_devices_kept)
    succeeds("gpu_passthrough", cluster=CLUSTER, devices=FIRST)
    succeeds("gpu_passthrough", cluster=CLUSTER, devices=NIC)
    assert [item.passthrough_enabled for item in vcenter.state.host("esx01").devices_of(L4)] == [True, False]
