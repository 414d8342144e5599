"""Each request of each module that writes to vCenter fails in turn. tests/support/faults.py has the rules."""

from __future__ import annotations

from contextlib import closing

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.io import waiting as _waiting
from ansible_collections.gpuops.vsphere.tests.support.fault_cases import VCENTER_CASES
from ansible_collections.gpuops.vsphere.tests.support.faults import sweep
from ansible_collections.gpuops.vsphere.tests.support.vcenter_rig import PASSING, VCenterRig

SAMPLE = 8


@pytest.mark.parametrize("case", VCENTER_CASES, ids=str)
def test_a_fault_at_any_request(case, clock, tmp_path, monkeypatch):
    # One thread keeps the requests in one order.
    monkeypatch.setattr(_waiting, "POOL_SIZE", 1)
    with closing(VCenterRig(case, clock, tmp_path / "files")) as rig:
        sweep(rig, SAMPLE, PASSING)
