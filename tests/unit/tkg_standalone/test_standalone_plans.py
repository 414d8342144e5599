"""The plans for a cluster that exists, from what the CLI and the cluster's nodes say of it."""

from __future__ import annotations

from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import PreconditionFailed, TaskFailed
from ansible_collections.gpuops.vsphere.plugins.module_utils._kube.kubeconfig import Access
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg_standalone.change import read_state
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg_standalone.cluster import (
    ConfigFile,
    wanted_standalone,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg_standalone.io import plans as _standalone
from ansible_collections.gpuops.vsphere.tests.support.standalone import AWS

WANTED = wanted_standalone({**AWS, "management_cluster": "main"}, ConfigFile())


@pytest.fixture
def tanzu(monkeypatch):
    """Without `provider`, the cluster has no kubeconfig to export."""

    def make(template=None, provider=None, status="running", control_plane="1/1"):
        def admin_access():
            if provider is None:
                raise TaskFailed("tanzu could not export the kubeconfig.")
            return Access("gpu", {"server": "https://192.0.2.10:6443"}, {})

        kube = SimpleNamespace(
            items=lambda path: [{"metadata": {"name": "a"}, "spec": {"providerID": f"{provider}:///node"}}]
        )
        monkeypatch.setattr(_standalone, "kube_session", lambda connect: nullcontext(kube))
        spec = {"replicas": 1, "template": {"spec": {"infrastructureRef": {"kind": template}}}}
        pools = [{"metadata": {"name": "md-0"}, "spec": spec}]
        state = read_state({"status": status, "controlplane": control_plane}, pools)
        return SimpleNamespace(state=lambda: state, admin_access=admin_access, delete=None)

    return make


@pytest.mark.parametrize("evidence", [{"template": "AzureMachineTemplate"}, {"provider": "azure"}])
def test_a_namesake_on_another_platform_is_not_deleted(tanzu, evidence):
    with pytest.raises(PreconditionFailed, match="runs on azure"):
        _standalone.plan_absent(tanzu(**evidence), "main", WANTED.identity, True, 60)


@pytest.mark.parametrize(
    ("evidence", "nodes"), [({"provider": "aws"}, "nodes a"), ({}, "2 nodes, whose names cannot be read")]
)
def test_its_own_cluster_is_deleted_even_if_it_is_broken(tanzu, evidence, nodes):
    plan = _standalone.plan_absent(tanzu(**evidence), "main", WANTED.identity, True, 60)
    assert plan.changes == [f"cluster default/gpu: delete, with its {nodes}"]


def test_a_namesake_whose_nodes_are_out_of_reach_is_not_scaled(tanzu):
    with pytest.raises(PreconditionFailed, match="runs on vsphere"):
        _standalone.plan_present(
            tanzu("VSphereMachineTemplate", control_plane="0/1"), "main", WANTED, None, True, 60, print
        )


def test_a_failed_cluster_fails_the_plan_and_so_check_mode(tanzu):
    failed = tanzu(provider="aws", status="failed")
    with pytest.raises(TaskFailed, match="will not become ready"):
        _standalone.plan_present(failed, "main", WANTED, None, True, 60, print)
    assert _standalone.plan_present(failed, "main", WANTED, None, False, 60, print).changes == []
