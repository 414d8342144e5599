from __future__ import annotations

from datetime import datetime, timezone

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._kube.gpu_node import gpu_nodes, node_summary
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.health import OperatorState, operator_problems
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.probe import VECTORADD, ProbeRun, is_abandoned
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators.validation import (
    Expectation,
    Survey,
    node_rows,
    pending,
    probe_findings,
)

GPU = "nvidia.com/gpu"
READY = {"conditions": [{"type": "Ready", "status": "True"}]}
CONTROLLER = {"metadata": {"name": "gpu-operator-1"}, "status": READY}
EXPECTED = Expectation()


def node(name, allocatable, labels=None, **spec):
    return {"metadata": {"name": name, "labels": labels}, "spec": spec, "status": {**READY, "allocatable": allocatable}}


def container(gpus, **more):
    return {"resources": {"limits": {GPU: str(gpus)}}, **more}


def operator(*pods, reason="Reconciled"):
    status = {"state": "ready", "conditions": [{"type": "Ready", "status": "True", "reason": reason}]}
    return OperatorState({"metadata": {}, "status": status}, "gpu-operator", pods)


def test_every_kind_of_gpu_resource_counts_and_nothing_else():
    nodes = [
        node("n10", {"nvidia.com/mig-1g.10gb": "7", GPU: "0"}),
        node("n2", {"nvidia.com/gpu.shared": "1k"}),
        node("n3", {"nvidia.com/hostdev": "4", "cpu": "500m"}),
        node("n4", {}, {"feature.node.kubernetes.io/pci-10de.present": "true"}),
    ]
    assert [(item.name, item.gpus) for item in gpu_nodes(nodes, [])] == [("n2", 1000), ("n4", 0), ("n10", 7)]


@pytest.mark.parametrize(
    ("spec", "phase", "used"),
    [
        ({"containers": [container(1), container(2)]}, "Running", 3),
        ({"containers": [container(1)], "initContainers": [container(2), container(2)]}, "Pending", 2),
        ({"containers": [container(1)], "initContainers": [container(1, restartPolicy="Always")]}, "Running", 2),
        ({"containers": [container(1)]}, "Succeeded", 0),
    ],
)
def test_gpus_in_use(spec, phase, used):
    (found,) = gpu_nodes([node("a", {GPU: "4"})], [{"spec": {**spec, "nodeName": "a"}, "status": {"phase": phase}}])
    assert node_summary(found)["gpus_used"] == used


def test_older_labels_are_read_and_missing_ones_are_null():
    labels = {
        f"nvidia.com/cuda.driver.{part}": value for part, value in {"major": "535", "minor": "54", "rev": "03"}.items()
    }
    summary = node_summary(gpu_nodes([node("a", {GPU: "1"}, labels)], [])[0])
    assert (summary["driver_version"], summary["cuda_version"], summary["memory_mb"]) == ("535.54.03", None, None)


def test_a_ready_policy_is_not_believed_without_its_operator_or_node_labels():
    assert operator_problems(operator(CONTROLLER)) == []
    assert operator_problems(operator()) == ["the operator's own pod is not running"]
    assert "Node Feature Discovery" in operator_problems(operator(CONTROLLER, reason="NFDLabelsMissing"))[0]


@pytest.mark.parametrize(
    ("version", "licence", "is_ready"),
    [("580.95.05", "old", True), ("595.91.07", "old", False), ("580.95.05", "new", False)],
)
def test_a_ready_policy_is_not_believed_before_the_driver_is_updated(version, licence, is_ready):
    pod = {"containers": [{"image": "guest:580.95.05-ubuntu22.04"}], "volumes": [{"secret": {"secretName": "old"}}]}
    daemon_set = {"metadata": {"name": "nvidia-driver-daemonset"}, "spec": {"template": {"spec": pod}}}
    driver = {"version": version, "licensingConfig": {"secretName": licence}}
    state = OperatorState({**operator().policy, "spec": {"driver": driver}}, "gpu-operator", [CONTROLLER], [daemon_set])
    assert (operator_problems(state) == []) is is_ready


def test_finished_checks_and_strangers_are_not_operator_problems():
    pods = [
        {"metadata": {"name": "nvidia-cuda-validator-1"}, "status": {"phase": "Succeeded"}},
        {
            "metadata": {"name": "gpu-operator-0", "ownerReferences": [{"kind": "ReplicaSet"}]},
            "status": {"phase": "Failed"},
        },
        {"metadata": {"name": "notebook"}, "status": {"phase": "Pending"}},
    ]
    assert operator_problems(operator(CONTROLLER, *pods)) == []


def test_a_node_without_gpus_holds_validation_up_unless_it_is_cordoned():
    def reason(**spec):
        nodes = [node("a", {GPU: "1"}), node("b", {}, {"nvidia.com/gpu.present": "true"}, **spec)]
        return pending(Survey(operator(CONTROLLER), gpu_nodes(nodes, [])), EXPECTED)

    assert reason() == "node b has NVIDIA hardware but offers no GPU"
    assert reason(unschedulable=True) is None


@pytest.mark.parametrize(
    ("run", "status"),
    [
        (ProbeRun({"status": {"phase": "Succeeded"}}, "Test PASSED\nDone"), "passed"),
        (ProbeRun({"status": {"phase": "Failed"}}, "Test PASSED"), "failed"),
        (ProbeRun({"status": {"phase": "Failed", "reason": "OutOfnvidia.com/gpu"}}), "not_tested"),
        (ProbeRun(None), "failed"),
    ],
)
def test_verdicts(run, status):
    survey = Survey(operator(), gpu_nodes([node("a", {GPU: "1"})], []))
    assert node_rows(survey, probe_findings(VECTORADD, {"a": run}))[0]["status"] == status


@pytest.mark.parametrize(("minute", "abandoned"), [(12, False), (16, True)])
def test_another_runs_probe_is_left_until_well_past_its_deadline(minute, abandoned):
    pod = {"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"}, "spec": {"activeDeadlineSeconds": 600}}
    assert is_abandoned(pod, datetime(2026, 1, 1, 0, minute, tzinfo=timezone.utc)) is abandoned
