"""Each request of each module that writes to Kubernetes fails in turn. tests/support/faults.py has the rules."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.faults import sweep
from ansible_collections.gpuops.vsphere.tests.support.kube_fault_cases import PLAIN_CLUSTER_CASES, SUPERVISOR_CASES
from ansible_collections.gpuops.vsphere.tests.support.kube_rig import PlainClusterRig, SupervisorRig


@pytest.mark.parametrize("case", PLAIN_CLUSTER_CASES, ids=str)
def test_a_fault_at_any_request_to_a_cluster(case, plain_cluster, chart_repository, tmp_path):
    sweep(PlainClusterRig(case, plain_cluster, chart_repository, tmp_path / "manifests"), 2)


@pytest.mark.parametrize("case", SUPERVISOR_CASES, ids=str)
def test_a_fault_at_any_request_to_the_supervisor(case, supervisor_lab, tmp_path, monkeypatch):
    for name, value in supervisor_lab.env.items():
        monkeypatch.setenv(name, value)
    sweep(SupervisorRig(case, supervisor_lab, tmp_path / "kubeconfig"), 6)
