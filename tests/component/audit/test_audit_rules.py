"""The list of rules against its documentation and its lab states, and what the role makes of a site file."""

from __future__ import annotations

import re

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._audit import hosts as audit_hosts
from ansible_collections.gpuops.vsphere.plugins.module_utils._audit.facts import ClusterFacts, Facts, Inside, VSphere
from ansible_collections.gpuops.vsphere.plugins.module_utils._audit.request import NamedCluster
from ansible_collections.gpuops.vsphere.plugins.module_utils._audit.rule import (
    Gap,
    Problem,
    Rule,
    examine,
    problem_from,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._audit.rules import RULE_IDS, RULES
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.load import load_hosts
from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.gpuops.vsphere.plugins.module_utils._kube.gpu_node import GpuNode
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.health import OperatorState
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.validation import Survey
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.device import Graphics, PciDevice
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.host import Host
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.inventory import HostRef
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles.gpu_audit import call
from ansible_collections.gpuops.vsphere.tests.support.audit import ROLE_DEFAULTS, VCENTER_STATES, found, gaps
from ansible_collections.gpuops.vsphere.tests.support.audit_clusters import CLUSTER_STATES, SITE
from ansible_collections.gpuops.vsphere.tests.support.fleets import FIRST, L4, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds
from ansible_collections.gpuops.vsphere.tests.support.playbooks import ROOT


def test_every_rule_has_a_lab_state_that_trips_it():
    """The state that trips none is the healthy stack of tests/scenario/audit, which has to pass them all."""
    tripped = {rule for states in (VCENTER_STATES, CLUSTER_STATES) for rules in states.values() for rule in rules}
    assert sorted(tripped) == sorted(RULE_IDS)


def test_the_manual_lists_every_rule_in_order():
    rows = re.findall(r"^\| `(\w+\.\w+)` \| (\w+) \| (.*) \|$", (ROOT / "docs/audit.md").read_text(), re.MULTILINE)
    assert rows == [(rule.id, rule.severity, rule.expects) for rule in RULES]


def test_no_secret_of_an_installation_reaches_the_module():
    options = call(ROLE_DEFAULTS, SITE)
    assert ("vault_" in str(SITE), "vault_" in str(options)) == (True, False)
    assert options["vm_classes"] == ["l4-12c"]


def test_one_cluster_under_several_variables_is_audited_once(start_vcenter, tmp_path, monkeypatch):
    start_vcenter(fleet(host()))
    monkeypatch.chdir(tmp_path)
    site = {
        "tkg_gpu_cluster_clusters": [
            {"name": "training", "namespace": "ml", "kubeconfig_dest": "./training.kubeconfig"},
            {"name": "cloud", "platform": "AWS", "kubeconfig_dest": "cloud.kubeconfig", "operator": {"mode": "vgpu"}},
            {"name": "edge", "platform": "azure"},
        ],
        "gpu_operator_clusters": [
            {"kubeconfig": "./cloud.kubeconfig"},
            {"supervisor": {"namespace": "ml", "workload_cluster": "training", "cluster": "GPU Cluster"}},
            {"kubeconfig": "retired.kubeconfig", "operator": {"state": "absent"}},
        ],
        "kubeflow_clusters": [{"kubeconfig": "training.kubeconfig"}, {"kubeconfig": "gone", "state": "absent"}],
    }
    options = call({**ROLE_DEFAULTS, "clusters": [{"name": "lab", "kubeconfig": "lab.kubeconfig"}]}, site)
    names = [name for name, cause in gaps(succeeds("gpu_audit", **options), "kubeflow.ready")]
    assert names == ["cluster ml/training", "cluster cloud", "cluster edge", "cluster lab"]


def test_a_name_alone_never_means_the_current_context(start_vcenter, tmp_path, monkeypatch):
    start_vcenter(fleet(host()))
    (tmp_path / "config").write_text("{current-context: production, contexts: [{name: production, context: {}}]}")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    site = {
        "tkg_gpu_cluster_clusters": [{"name": "training", "namespace": "ml"}, {"name": "edge", "platform": "azure"}],
        "kubeflow_clusters": [{"name": "training"}, {"name": "edge"}, {"name": "scratch"}],
    }
    for options in (call(ROLE_DEFAULTS, site), {"clusters": [{"name": "scratch"}]}):
        missed = [item for item in succeeds("gpu_audit", **options)["not_examined"] if item["id"] == "kubeflow.ready"]
        assert missed[-1]["object"] == "cluster scratch"
        assert "context 'scratch'" in missed[-1]["reason"]
        assert {item["object"] for item in missed[:-1]} in (set(), {"cluster ml/training", "cluster edge"})


@pytest.mark.parametrize(
    ("kind", "labels", "schedulable", "status"),
    [
        ("ClusterPolicy", {}, True, "failed"),
        ("ClusterPolicy", {}, False, "not_applicable"),
        ("ClusterPolicy", {"nvidia.com/gpu.deploy.operands": "false"}, True, "not_applicable"),
        ("ClusterPolicy", {"nvidia.com/gpu-driver-upgrade-state": "upgrade-failed"}, False, "failed"),
        ("GPUCluster", {}, True, "not_examined"),
    ],
)
def test_a_node_that_offers_no_gpu_is_judged_by_the_reason(kind, labels, schedulable, status):
    survey = Survey(OperatorState({"kind": kind}, None), [GpuNode("gpu-1", True, schedulable, {}, {}, labels)])
    cluster = ClusterFacts(NamedCluster("edge"), Inside([], survey, {}, [], [], None))
    rules = [rule for rule in RULES if rule.id == "guest.gpus"]
    assert examine(rules, Facts(None, Gap("not_declared", ""), [cluster]))["rules"][0]["status"] == status


def test_one_odd_object_costs_only_its_own_check():
    def subjects(facts):
        yield from (("odd", {}), ("broken", {"state": "down"}))
        raise KeyError("spec")

    rule = Rule("some.rule", "error", "", "", subjects, lambda item: Problem(item["state"]))
    result = examine([rule], None)
    assert found(result) == [("some.rule", "broken")]
    assert [name for name, cause in gaps(result, "some.rule")] == ["odd", "everything"]


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ({"unmap": True}, {"unmap": True}),
        ({"unmap": True, "cluster": "Storage"}, {"unmap": True, "cluster": "Storage"}),
        ({"file_service": "yes", "file_service_network": "VM Network"}, {"file_service": True}),
        ({"file_service": True, "file_volumes": "false"}, {"file_service": False}),
    ],
)
def test_the_declared_vsan_services(declared, expected):
    assert call(ROLE_DEFAULTS, {"vsan_storage_services": declared})["vsan_services"] == expected


def test_a_policy_that_names_its_namespaces_is_expected_there():
    site = {**SITE, "vsan_storage_policies": [{"name": "gold", "namespaces": ["ml", "web"]}]}
    bound = {item["name"]: item["storage_policies"] for item in call(ROLE_DEFAULTS, site)["namespaces"]}
    assert bound == {"ml": ["vsan-r1", "gold"], "web": ["gold"]}


def test_the_last_sentence_of_a_message_becomes_the_fix():
    assert problem_from("No node has 2.5 GiB. It is full. Lower a.b.") == Problem(
        "No node has 2.5 GiB. It is full.", fix="Lower a.b."
    )
    assert problem_from("No node fits.") == Problem("No node fits.")


def test_a_misspelt_severity_is_refused_before_anything_is_read():
    with pytest.raises(InvalidInput, match="gpu_audit_fail_on must be one of never, error, warning, info"):
        call({**ROLE_DEFAULTS, "fail_on": "critical"}, {})


@pytest.mark.parametrize(("vms", "findings"), [((), ["host.mode"]), (("vm-1",), [])])
def test_a_gpu_that_vms_use_with_vsga_is_in_shared_on_purpose(vms, findings):
    shared = Graphics("shared")
    gpu = PciDevice(FIRST, L4, "L4", "gpu", configured_graphics=shared, active_graphics=shared, graphics_vms=vms)
    loads = load_hosts([Host(HostRef("esx01", "host-1", None), devices=(gpu,))], ())
    facts = Facts(None, VSphere(loads, {}, [], [], {}, [], [], {}))
    assert [item["id"] for item in examine(audit_hosts.RULES, facts)["findings"]] == findings
