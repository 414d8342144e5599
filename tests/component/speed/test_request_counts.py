"""The most requests that docs/performance.md promises, on the fleets of the benchmark."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.bench.cases import CASES
from ansible_collections.gpuops.vsphere.tests.bench.lab_server import work_done
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds


@pytest.mark.parametrize(
    ("name", "hosts", "page_size"),
    [
        (name, hosts, 1000 if (name, hosts) == ("capacity", 640) else 100)
        for name, case in CASES.items()
        for hosts in case.most_requests
    ],
)
def test_the_work_is_done_in_few_requests(start_vcenter, name, hosts, page_size):
    case = CASES[name]
    vcenter = start_vcenter(case.fleet(hosts), max_page_size=page_size)
    result = succeeds(case.module, **case.options)
    assert len(vcenter.requests) <= case.most_requests[hosts]
    assert work_done(vcenter) == case.must_do(hosts)
    rows = result.get("hosts") or [row for row in result["capacity"] if row["host"]]
    assert len(rows) == hosts * case.outcome.get("capacities", 1)
