"""Capacity on NVIDIA's data-centre cards, and on one that is newer than any table."""

from __future__ import annotations

import pytest
from pyVmomi import vmodl

from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, succeeds

PRO = "nvidia_rtx_pro_6000_blackwell_dc"
# The card, whether it is in MIG mode, a type, NVIDIA's count for one GPU, and the model and memory in the report.
CARDS = [
    ("A16", False, "nvidia_a16-2q", 8, "A16", 16),
    ("A2", False, "nvidia_a2-4c", 4, "A2", 16),
    ("A40", False, "nvidia_a40-1q", 32, "A40", 48),
    ("A30", True, "nvidia_a30-2-12cme", 1, "A30", 24),
    ("H200", False, "nvidia_h200-8c", 16, "H200 NVL", 141),
    ("H200", True, "nvidia_h200-3-71c", 2, "H200 NVL", 141),
    ("RTX PRO 6000", False, f"{PRO}-24q", 4, "RTX PRO 6000 Blackwell Server Edition", 96),
    ("RTX PRO 6000", True, f"{PRO}-1-8c", 12, "RTX PRO 6000 Blackwell Server Edition", 96),
    ("Z9", False, "nvidia_z9-16c", 4, "Z9", 64),
    ("Z9", True, "nvidia_z9-1-8c", 7, "Z9", 64),
]


def every_card():
    hosts = [
        lab_host(f"esx{number}", profile, devices=[{"model": card, "mig": mig}])
        for number, (card, mig, profile, *_rest) in enumerate(CARDS)
    ]
    return lab_fleet(*hosts)


@pytest.mark.parametrize("version", ["8.0.3", "9.0"])
def test_the_report_counts_every_card_as_nvidia_does(start_vcenter, tmp_path, version):
    start_vcenter(every_card(), version)
    result = succeeds("gpu_capacity_report", dest=tmp_path, formats="json")
    rows = {row["vgpu_profile"]: (row["consumed"], row["remaining"], row["max"]) for row in result["capacity"]}
    assert [rows[card[2]] for card in CARDS] == [(1, card[3] - 1, card[3]) for card in CARDS]
    assert None not in [most for consumed, remaining, most in rows.values()]
    gpus = succeeds("dpp_capacity", gpus=True)["gpus"]
    assert [(gpu["model"], gpu["memory_gb"]) for gpu in gpus] == [card[4:] for card in CARDS]


def test_the_estimate_agrees_with_vcenter_on_every_type_of_every_card(start_vcenter):
    start_vcenter(every_card())
    truths, estimates = (succeeds("dpp_capacity", source=source)["capacity"] for source in ("vcenter", "estimate"))
    assert len(truths) == len(estimates) > 100
    for truth, estimate in zip(truths, estimates):
        assert estimate["max"] == truth["max"], estimate
        assert estimate["remaining"] in (truth["remaining"], None), estimate
        assert estimate["remaining_at_least"] <= truth["remaining"], estimate


def test_an_a16_and_an_a2_in_one_host_are_told_apart_despite_one_pci_id(start_vcenter):
    start_vcenter(lab_fleet(lab_host("a", devices=[{"model": "A16", "count": 4}, "A2"])), "8.0.3")
    rows = succeeds("dpp_capacity", vgpu_profiles=["nvidia_a16-8q", "nvidia_a2-8q"])["capacity"]
    assert {row["vgpu_profile"]: row["max"] for row in rows} == {"nvidia_a16-8q": 8, "nvidia_a2-8q": 2}


def test_hosts_of_one_kind_are_asked_for_their_profiles_once(start_vcenter):
    hosts = [lab_host(f"{card}-{{n}}", devices=[card], count=20) for card in ("Z9", "A40")]
    vcenter = start_vcenter(lab_fleet(*hosts, lab_host("plain", devices=[])), "8.0.3")
    assert succeeds("dpp_capacity", vgpu_profiles="nvidia_z9-32c")["capacity"][0]["remaining"] == 40
    assert len(vcenter.calls("RetrieveVgpu*")) == 2


def test_another_host_of_the_kind_answers_for_one_that_does_not(start_vcenter):
    vcenter = start_vcenter(lab_fleet(lab_host("z{n}", devices=["Z9"], count=2)), "8.0.3")
    vcenter.fail("RetrieveVgpuProfileInfo", fault=vmodl.fault.HostCommunication(), target="z1", times=None)
    assert succeeds("dpp_capacity", vgpu_profiles="nvidia_z9-32c")["capacity"][0]["remaining"] == 4


def test_without_an_answer_known_cards_are_counted_and_new_ones_are_null(start_vcenter):
    vcenter = start_vcenter(lab_fleet(lab_host("z{n}", devices=["Z9", "A40"], count=9)), "8.0.3")
    vcenter.fail("RetrieveVgpuProfileInfo", fault=vmodl.fault.SystemError(reason="busy"), times=None)
    known, new = succeeds("dpp_capacity", vgpu_profiles=["nvidia_a40-24q", "nvidia_z9-32c"])["capacity"]
    assert (known["remaining"], new["remaining"]) == (18, None)
    assert "does not describe" in new["problem"]
    assert len(vcenter.calls("RetrieveVgpu*")) == 3


def test_a_valid_type_is_accepted_before_its_card_serves_vgpu(start_vcenter):
    vcenter = start_vcenter(lab_fleet(lab_host("a", devices=["A30"], graphics="shared")))
    converges(vcenter, "dpp", name="Video", vgpu_profile="nvidia_a30-2-12cme")
