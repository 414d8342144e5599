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
