"""Which guest driver runs on which host driver, and the way round an upgrade that would strand guests."""

from __future__ import annotations

from itertools import product

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import PreconditionFailed
from ansible_collections.gpuops.vsphere.plugins.module_utils._gpu.branches import (
    BRANCHES,
    guests_of,
    steps_before,
    supports,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.guest_driver import unjudged, unmet_by_hosts
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.guests import (
    BranchChange,
    Guest,
    cautions,
    refuse_stranding,
)


def test_the_pairs_that_nvidia_supports():
    assert {host: guests_of(host) for host in (535, 550, 570, 580, 595)} == {
        535: [535, 525, 470],
        550: [550, 535],
        570: [570, 550],
        580: [580, 570, 535],
        595: [595, 580],
    }
    releases = [branch.vgpu_release for branch in BRANCHES.values()]
    assert (list(BRANCHES), releases) == (sorted(BRANCHES), list(range(releases[0], releases[-1] + 1)))


def test_every_advised_way_passes_only_through_supported_pairs():
    for host, guest, target in product(BRANCHES, repeat=3):
        if not supports(target, guest):
            state = {"hosts": host, "guests": guest}
            steps = steps_before(host, guest, target)
            for who, branch in [*steps, ("hosts", target)]:
                state[who] = branch
                assert supports(state["hosts"], state["guests"]) or not supports(host, guest), (host, guest, steps)
            assert supports(target, state["guests"]), (host, guest, target, steps)


@pytest.mark.parametrize(
    ("host", "guest", "target", "way"),
    [
        ("535.54.06", "535.54.03", "595.58.02", "the hosts to 580 (vGPU 19), then the guests to 580 (vGPU 19)."),
        ("570.148.06", "550.54.15", "580.65.05", "the guests to 570 (vGPU 18)."),
        ("580.65.05", "580.65.06", "570.148.06", "the guests to 570 (vGPU 18)."),
    ],
)
def test_a_refusal_gives_the_step_in_between(host, guest, target, way):
    change = BranchChange(target, {"esx1": host}, [Guest("n1", "esx1", guest, "training")])
    with pytest.raises(PreconditionFailed) as refused:
        refuse_stranding(change)
    assert f"load in training/n1 ({guest}). Nothing was changed. First move {way}" in refused.value.message


def test_a_guest_that_is_too_old_is_told_which_branches_fit_every_host():
    (unmet,) = unmet_by_hosts("470.82.01", {"esx1": "580.65.05", "esx2": "570.148.06"})
    assert "too old a branch for the driver of esx1 (580.65.05), esx2 (570.148.06)" in unmet.message
    assert "Use a guest driver of branch 570." in unmet.message
    assert unmet_by_hosts("535.54.03", {"esx1": "580.65.05"}) == []


def test_a_branch_that_the_table_lacks_is_a_warning_unless_the_guest_is_newer():
    change = BranchChange("999.1", {"esx1": "595.58.02"}, [Guest("n1", "esx1", "595.58.03", "training")])
    refuse_stranding(change)
    (warning,) = cautions(change)
    assert "branch 999 is not in this collection's table" in warning
    assert (unmet_by_hosts("595.58.03", {"esx1": "999.1"}), unjudged("595.58.03", {"esx1": "999.1"})) == ([], [warning])
    assert (len(unmet_by_hosts("999.1", {"esx1": "595.58.02"})), unjudged("999.2", {"esx1": "999.1"})) == (1, [])
