"""The audit of a whole stack: a Supervisor, and on it a vGPU cluster with Kubeflow."""

from __future__ import annotations

import json
import time
from dataclasses import replace

import pytest
import yaml

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.io import waiting
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import gpu_audit as role_logic
from ansible_collections.gpuops.vsphere.tests.lab.kube.kubeflow_tree import write_tree
from ansible_collections.gpuops.vsphere.tests.lab.kube.programs import missing_programs
from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually
from ansible_collections.gpuops.vsphere.tests.lab.lab import Lab
from ansible_collections.gpuops.vsphere.tests.support.audit import ROLE_DEFAULTS, gaps, having, healthy_fleet
from ansible_collections.gpuops.vsphere.tests.support.audit_clusters import (
    CLUSTER_STATES,
    REGISTRY,
    SITE,
    TRAINING,
    add_sound_claims,
)
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds
from ansible_collections.gpuops.vsphere.tests.support.playbooks import run_playbook

DRIVER = {"repository": "registry.example.com/nvidia", "image": "vgpu-guest-driver", "version": "580.95.05"}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    if missing_programs():
        pytest.skip(f"not on PATH: {', '.join(missing_programs())}")
    with Lab(healthy_fleet()) as lab:
        login = lab.vcenter.connection
        declared = {**SITE["tkg_gpu_cluster_clusters"][0]}
        del declared["operator"], declared["validation"]
        succeeds("tkg_cluster", **declared, supervisor=login, timeout=300)
        inside = {"supervisor": {**login, **TRAINING}, "timeout": 300}
        succeeds(
            "gpu_operator", **inside, mode="vgpu", chart_repository=lab.charts.url, driver=DRIVER, license_token="T0KEN"
        )
        user = {"email": "ml@example.com", "password": "correct horse battery"}
        source = write_tree(tmp_path_factory.mktemp("kubeflow"))
        succeeds("kubeflow", **inside, source=source, version="v1.11.0", registry=REGISTRY, user=user)
        cluster = lab.supervisor.workload("ml", "training")
        add_sound_claims(cluster)
        yield lab, cluster
        assert lab.supervisor.errors == []


def audit(lab, **options):
    """Fails the test on any write, and on a login that is left open."""
    lab.vcenter.clear_log()
    lab.supervisor.clear_logs()
    result = succeeds("gpu_audit", **{**lab.vcenter.connection, **options})
    assert (lab.vcenter.writes, lab.supervisor.writes, lab.vcenter.open_sessions) == ([], [], 0)
    return result


def settled(lab, failing=frozenset()):
    """The audit of the site file, once the cluster's controllers have caught up with the lab's state."""
    deadline = time.monotonic() + 120
    while True:
        result = audit(lab, **role_logic.call(ROLE_DEFAULTS, SITE))
        if having(result, "failed") == failing and (failing or not result["not_examined"]):
            return result
        assert time.monotonic() < deadline, "\n".join(result["lines"])
        time.sleep(2)


def test_a_healthy_stack_passes_every_rule(stack):
    lab, cluster = stack
    result = settled(lab)
    assert having(result, "passed") == {rule["id"] for rule in result["rules"]}
    assert {request.method for request in cluster.log.requests} == {"GET"}
    assert sum("/exec" in request.path for request in cluster.log.requests) == 2
    assert len(lab.supervisor.logins) == 2
    assert audit(lab, check=True, **role_logic.call(ROLE_DEFAULTS, SITE))["rules"] == result["rules"]


@pytest.mark.parametrize("state", CLUSTER_STATES, ids=lambda state: state.__name__)
def test_a_broken_state_trips_its_rules_and_no_other(stack, state):
    lab, cluster = stack
    with state(lab, cluster):
        result = settled(lab, CLUSTER_STATES[state])
    assert all(item["evidence"].endswith(".") and item["fix"].endswith(".") for item in result["findings"])
    settled(lab)


def test_a_crashed_driver_comes_before_an_unused_class_and_names_its_host_and_log(stack, monkeypatch):
    lab, cluster = stack
    state = lab.vcenter.state
    node = next(name for name in sorted(cluster.nodes) if "-gpu-" in name)
    monkeypatch.setattr(state.namespaces["ml"], "vm_classes", [*state.namespaces["ml"].vm_classes, "elsewhere"])
    cluster.faults.driver_fails = {node}
    try:
        result = settled(lab, {"profile.offered", "guest.operator", "guest.gpus"})
    finally:
        cluster.faults.driver_fails = set()
        monkeypatch.undo()
    assert [item["id"] for item in result["findings"]] == ["guest.operator", "guest.gpus", "profile.offered"]
    for text in (result["lines"][0], result["findings"][1]["evidence"]):
        assert f"ESXi host {state.vm(node).host.name}" in text
        assert "Could not resolve Linux kernel version" in text
    settled(lab)


def test_with_nothing_declared_it_finds_the_cluster(stack):
    lab = stack[0]
    result = audit(lab)
    undeclared = {"profile.exists", "class.exists", "guest.cuda", "storage.policy", "kubeflow.components"}
    assert having(result, "not_examined") == undeclared
    assert {item["cause"] for item in result["not_examined"]} == {"not_declared"}
    assert len(having(result, "passed")) == len(result["rules"]) - len(undeclared)


def test_a_gpu_pool_whose_class_lost_its_gpu_is_still_found(stack, monkeypatch):
    lab = stack[0]
    classes = lab.vcenter.state.vm_classes
    monkeypatch.setitem(classes, "l4-12c", replace(classes["small"], id="l4-12c"))
    assert {"node.count", "license.valid"} <= having(audit(lab), "passed")


def test_a_kubeconfig_needs_no_vcenter(stack, monkeypatch):
    lab, cluster = stack
    monkeypatch.delenv("VMWARE_HOST", raising=False)
    lab.vcenter.clear_log()
    result = succeeds("gpu_audit", clusters=[{"kubeconfig": cluster.kubeconfig}], check_license=False)
    assert (result["findings"], lab.vcenter.requests) == ([], [])
    assert {"guest.branch", "guest.gpus", "kubeflow.cuda"} <= having(result, "passed")
    assert gaps(result, "host.mode") == [("everything", "not_declared")]
    assert {cause for name, cause in gaps(result, "license.valid")} == {"skipped"}


@pytest.mark.parametrize(
    ("path", "hidden"),
    [
        ("/exec$", {"license.valid"}),
        ("/secrets$", {"kubeflow.secrets"}),
        ("/persistentvolumeclaims$", {"storage.claims", "storage.stripes"}),
    ],
)
def test_a_missing_right_hides_only_what_needs_it(stack, path, hidden):
    lab, cluster = stack
    cluster.fail_requests("GET", path, status=403, times=None)
    try:
        result = audit(lab, **role_logic.call(ROLE_DEFAULTS, SITE))
    finally:
        cluster.clear_faults()
    assert {(item["id"], item["cause"]) for item in result["not_examined"]} == {(rule, "permission") for rule in hidden}
    assert result["findings"] == []


@pytest.mark.parametrize("part", ["workload", "supervisor"])
def test_what_lies_behind_a_server_that_is_down_never_passes(stack, part, monkeypatch):
    lab, cluster = stack
    monkeypatch.setattr(waiting, "RETRY_PAUSES_SECONDS", ())
    server = cluster if part == "workload" else lab.supervisor
    server.fail_requests("GET", ".", status=503, times=None)
    try:
        results = [audit(lab, **role_logic.call(ROLE_DEFAULTS, SITE)), audit(lab)]
    finally:
        server.clear_faults()
    for result in results:
        inside = {rule["id"] for rule in result["rules"] if rule["id"].startswith(("node", "guest", "lic", "kubeflow"))}
        assert inside | {"storage.claims", "storage.stripes"} <= having(result, "not_examined")
        assert ("cluster.ready" in having(result, "passed"), result["findings"]) == (part == "workload", [])
        assert {"host.mode", "slots.spare", "storage.hosts"} <= having(result, "passed")
    assert "storage.unmap" in having(results[1], "not_examined")


def test_a_user_who_may_only_view_the_namespace_gets_all_but_the_inside(stack, monkeypatch):
    lab = stack[0]
    viewer = lab.vcenter.add_user("viewer@example.com")
    access = {"subject_type": "USER", "subject": "viewer", "domain": "example.com", "role": "VIEW"}
    monkeypatch.setattr(lab.vcenter.state.namespaces["ml"], "access_list", [access])
    eventually(lambda: "cluster.ready" in {rule["id"] for rule in audit(lab, **viewer)["rules"] if rule["passed"]})
    result = audit(lab, **viewer)
    assert result["findings"] == []
    assert gaps(result, "cluster.ready") == [("namespace web", "permission")]
    assert ("cluster ml/training", "permission") in gaps(result, "guest.operator")


def test_the_playbook_publishes_its_summary_and_files_before_it_fails(stack, tmp_path):
    lab, cluster = stack
    (tmp_path / "site.yml").write_text(yaml.safe_dump({**SITE, "gpu_report_dest": "out"}))
    (tmp_path / "vault.yml").write_text("{vault_license_token: LICENCE-MARKER, vault_kubeflow_password: LOGIN-MARKER}")
    env = {**lab.env, "ANSIBLE_SHOW_CUSTOM_STATS": "1"}
    flags = ("-e", "@site.yml", "-e", "@vault.yml", "-e", "gpu_audit_fail_on=error", "-vvv")
    cluster.faults.unlicensed = {"*"}
    lab.supervisor.clear_logs()
    try:
        output = run_playbook("audit", tmp_path, env, *flags, succeeds=False)
    finally:
        cluster.faults.unlicensed = set()
    assert "The audit has 2 findings of severity error. The first is license.valid" in output
    assert '"first_broken_link": {' in output.partition("CUSTOM STATS")[2]
    stored = json.loads((tmp_path / "out/gpu-audit.json").read_text())["audit"]
    assert ([item["id"] for item in stored["findings"]], stored["not_examined"]) == (["license.valid"] * 2, [])
    assert ("MARKER" in output, lab.supervisor.writes) == (False, [])
