"""What NVIDIA asks of a VM with vGPUs: MMIO space by the card, and which vGPUs go together."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds

LARGE = 64 << 10
SIZE = "pciPassthru.64bitMMIOSizeGB"
C6, C12, C24 = "nvidia_l4-6c", "nvidia_l4-12c", "nvidia_l4-24c"


def fleet(*cards, **vm):
    return lab_fleet(lab_host("a", devices=cards, vms=[{"name": "app", "power_state": "poweredOff", **vm}]))


def starts():
    return [vm["name"] for vm in succeeds("gpu_vm_pool", vms="app")["vms_started"]] == ["app"]


@pytest.mark.parametrize(
    ("card", "vgpu", "memory_mb", "mmio_gb"),
    [
        ("L4", "nvidia_l4-4q", LARGE, 64),
        ("A40", "nvidia_a40-8c", LARGE, 128),
        ("L40S", "nvidia_l40s-48q", LARGE, 128),
        ("L40S", "nvidia_l40s-48q", 4096, 128),
        ("H100", "nvidia_h100-20c", LARGE, 256),
        ("H200", "nvidia_h200-1-18c", LARGE, 512),
        ("Z9", "nvidia_z9-8c", LARGE, 128),
        ("L4", "nvidia_l4-4q", 4096, None),
        ("A16", "nvidia_a16-16q", LARGE, None),
    ],
)
def test_a_new_vgpu_gets_nvidias_mmio_figure_for_its_card(start_vcenter, card, vgpu, memory_mb, mmio_gb):
    vcenter = start_vcenter(fleet({"model": card, "mig": "-1-" in vgpu}, memory_mb=memory_mb))
    converges(vcenter, "vm_gpu", name="app", vgpus=vgpu)
    assert vcenter.state.vm("app").extra_config.get(SIZE) == (mmio_gb and str(mmio_gb))
    assert starts()


@pytest.mark.parametrize(("memory_mb", "changes"), [(LARGE, ["app: set 64-bit MMIO to 256 GB"]), (4096, [])])
def test_32_gb_of_mmio_is_too_little_for_a_large_vm_on_an_h100(start_vcenter, memory_mb, changes):
    options = {"pciPassthru.use64bitMMIO": "TRUE", SIZE: "32"}
    start_vcenter(fleet("H100", vgpus=["nvidia_h100-20c"], memory_mb=memory_mb, extra_config=options))
    assert succeeds("vm_gpu", name="app", vgpus="nvidia_h100-20c")["changes"] == changes
    assert starts()


def test_a_large_graphics_vgpu_needs_efi(start_vcenter):
    vcenter = start_vcenter(fleet("L40S", firmware="bios", memory_mb=LARGE))
    assert "needs EFI" in refuses(vcenter, "vm_gpu", "precondition", name="app", vgpus="nvidia_l40s-48q")


def test_a_small_graphics_vgpu_on_a_large_bios_vm_is_refused_too(start_vcenter):
    vcenter = start_vcenter(fleet("L4", firmware="bios", memory_mb=LARGE))
    assert "32 GB of memory" in refuses(vcenter, "vm_gpu", "precondition", name="app", vgpus="nvidia_l4-4q")


@pytest.mark.parametrize("check_hosts", ["fail", "skip"])
@pytest.mark.parametrize(("other", "cause"), [("nvidia_l4-6q", "one series"), ("nvidia_a30-6c", "one board type")])
def test_vgpus_of_two_series_or_boards_are_refused(start_vcenter, other, cause, check_hosts):
    vcenter = start_vcenter(fleet("L4", "A30"))
    assert cause in refuses(vcenter, "vm_gpu", "invalid_input", name="app", vgpus=[C6, other], check_hosts=check_hosts)


def test_esxi_7_takes_several_vgpus_only_as_whole_gpus(start_vcenter):
    vcenter = start_vcenter(fleet("L4", "L4"), "7.0.3")
    assert "whole GPU" in refuses(vcenter, "vm_gpu", "precondition", name="app", vgpus=[C12, C12])
    converges(vcenter, "vm_gpu", name="app", vgpus=[C24, C24])
    assert starts()


def test_esxi_8_takes_fractions_of_different_sizes_as_nvidia_spells_them(start_vcenter):
    vcenter = start_vcenter(fleet("L4", "L4"), "8.0.3")
    converges(vcenter, "vm_gpu", name="app", vgpus=["NVIDIA L4-6C", C12])
    assert starts()


@pytest.mark.parametrize(
    ("mig", "vgpu", "words"),
    [
        (False, "nvidia_h100-1-10c", ("is a MIG profile", "nvidia-smi -mig 1", "reboot")),
        (True, "nvidia_h100-10c", ("is time-sliced", "nvidia-smi -mig 0")),
    ],
)
def test_a_profile_of_the_other_mig_mode_is_explained_as_such(start_vcenter, mig, vgpu, words):
    vcenter = start_vcenter(fleet({"model": "H100", "mig": mig}, vgpus=[]))
    messages = [
        refuses(vcenter, "vm_gpu", "not_found", name="app", vgpus=vgpu),
        fails("dpp_capacity", "not_found", vgpu_profiles=vgpu)["msg"],
    ]
    assert all(word in message for word in words for message in messages), messages


def test_a_mig_profile_that_does_not_exist_is_taken_for_a_typo(start_vcenter):
    start_vcenter(fleet("H100"))
    assert "Did you mean" in fails("dpp_capacity", "not_found", vgpu_profiles="nvidia_h100-1-11c")["msg"]
