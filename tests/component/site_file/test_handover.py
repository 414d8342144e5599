"""Items of a site file as people type them."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg_standalone.config import declared_variables
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.handover import handed_over
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.shapes import module_options
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds


@pytest.mark.parametrize(
    ("typed", "policy"),
    [("Consolidation", "consolidation"), (" CONSOLIDATION ", "consolidation"), (None, "performance")],
)
def test_a_choice_in_any_case_or_left_blank(start_vcenter, typed, policy):
    vcenter = start_vcenter(fleet(host(assignment_policy="performance")))
    item = {"cluster": CLUSTER, "graphics_type": "shared", "assignment_policy": typed, "on_unreachable": None}
    succeeds("gpu_graphics", **handed_over(item, module_options("gpu_graphics")))
    assert vcenter.state.hosts[0].assignment_policy == policy


def test_it_reaches_into_lists_and_leaves_states_and_free_mappings_alone():
    pool = {"state": "Absent", "labels": {"a": None}, "taints": [{"key": "k", "effect": "noexecute"}]}
    found = handed_over({"wait": None, "node_pools": [pool]}, module_options("tkg_cluster"))
    assert found == {"node_pools": [{**pool, "taints": [{"key": "k", "effect": "NoExecute"}]}]}


def test_text_pasted_into_a_tanzu_file_reads_as_typed_text_except_in_a_secret():
    pasted = {
        "VSPHERE_SSH_AUTHORIZED_KEY": "ssh-rsa\xa0AAAA",
        "VSPHERE_FOLDER": "Bu\u0308ro",
        "VSPHERE_PASSWORD": "a\xa0b",
    }
    found = declared_variables({"platform": "vsphere"}, pasted)
    assert found == {**pasted, "VSPHERE_SSH_AUTHORIZED_KEY": "ssh-rsa AAAA", "VSPHERE_FOLDER": "B\xfcro"}
