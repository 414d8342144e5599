"""The roles gpu_vm_class and gpu_namespace in a user's own play, outside the playbook `site`."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, NIC, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.playbooks import run_playbook

FEED = "https://content.example.com/lib.json"
SIZE = {"cpu_count": 2, "memory_mb": 4096}
NAMESPACES = {
    "gpu_namespace_verify_access": False,
    "gpu_namespace_library": {"name": "Releases", "subscription_url": FEED, "datastore": "vsan"},
    "gpu_namespace_namespaces": [{"name": "ml", "content_libraries": ["Releases"]}],
}


@pytest.fixture
def lab(make_lab):
    site = fleet(host(), cluster={"supervisor": True}, datastores=["vsan"], feeds=[{"url": FEED, "items": ["ubuntu"]}])
    return make_lab(fleet=site, kubernetes=False)


def play(role):
    return [{"hosts": "localhost", "gather_facts": False, "roles": [f"gpuops.vsphere.{role}"]}]


def test_a_last_class_that_the_hosts_are_not_ready_for_stops_the_first(lab, tmp_path):
    classes = [{"name": "plain", **SIZE}, {"name": "rdma", **SIZE, "directpath_devices": [NIC]}]
    variables = {"gpu_vm_class_classes": classes}
    assert "gpu_passthrough" in run_playbook(
        play("gpu_vm_class"), tmp_path, lab.env, variables=variables, succeeds=False
    )
    assert lab.vcenter.writes == []


def test_a_missing_class_stops_the_role_before_it_makes_the_library_that_a_namespace_may_name(lab, tmp_path):
    typo = [*NAMESPACES["gpu_namespace_namespaces"], {"name": "web", "vm_classes": ["tiny"]}]
    variables = {**NAMESPACES, "gpu_namespace_namespaces": typo}
    output = run_playbook(play("gpu_namespace"), tmp_path, lab.env, variables=variables, succeeds=False)
    assert ("There is no VM class 'tiny'" in output, lab.vcenter.writes) == (True, [])

    run_playbook(play("gpu_namespace"), tmp_path, lab.env, variables=NAMESPACES)
    state = lab.vcenter.state
    assert state.namespaces["ml"].library_ids == [state.library("Releases").id]


def test_a_namespace_is_proved_in_the_vcenter_and_cluster_that_it_was_made_in(lab, tmp_path):
    with VCenter(fleet(host(), cluster={"supervisor": True})) as west:
        items = [{"name": "gone", "state": "absent"}, {"name": " far ", "cluster": None, **west.connection}]
        variables = {"gpu_namespace_cluster": CLUSTER, "gpu_namespace_namespaces": items}
        # Neither vCenter has a Kubernetes API behind it, so the proof ends once it has asked for the address.
        output = run_playbook(play("gpu_namespace"), tmp_path, lab.env, variables=variables, succeeds=False)
        assert "Log in to each namespace" in output.rpartition("TASK [")[2]
        asked = [any("management/clusters/" in it.call for it in vcenter.requests) for vcenter in (lab.vcenter, west)]
        assert (list(west.state.namespaces), asked) == (["far"], [False, True])
