#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_validate
short_description: Prove that the GPUs of a Kubernetes cluster work
version_added: 0.1.0
description:
  - Waits until the GPU Operator's pods are ready, the expected nodes and GPUs are there, and every node with NVIDIA
    hardware offers a GPU. A cluster without a GPU always fails.
  - Then runs CUDA VectorAdd on one GPU of every GPU node, in parallel, and removes the test pods afterwards. The pods
    meet the C(restricted) pod security level and evict nothing.
  - Asks C(nvidia-smi) in the driver's pod whether each vGPU is licensed. An unlicensed vGPU passes VectorAdd, but
    slows down later.
  - A node that is labelled C(nvidia.com/gpu.deploy.operands=false) is listed as V(excluded), and the others are tested.
  - Fails with an explanation if the GPUs are offered through Dynamic Resource Allocation, which it cannot test.
  - Also finds an operator that was installed from plain manifests, in C(default) and C(gpu-operator-resources).
author: The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.kubernetes
  - gpuops.vsphere.attributes
attributes:
  check_mode:
    details:
      - Check mode evaluates the current state of the operator and the nodes without waiting. It starts no pod and
        checks no licence.
  diff_mode:
    support: N/A
    details: The temporary test pods are not reported as changes.
options:
  expected_nodes:
    description:
      - The minimum number of working GPU nodes. Excluded nodes count towards this number, with a warning, provided that
        at least one other node works.
    type: int
    default: 1
  expected_gpus:
    description: The minimum number of GPUs on those nodes together.
    type: int
    default: 1
  busy_nodes:
    description:
      - What to do about a node that cannot be tested, because all its GPUs are in use, it is cordoned, or it has a vGPU
        but no driver pod to ask for the licence.
      - With either choice, the node is reported as V(not_tested).
    type: str
    choices: [warn, fail]
    default: warn
  check_license:
    description: Whether to check the licence of vGPU nodes. It needs the right to exec into the driver's pods.
    type: bool
    default: true
  license_timeout:
    description: How many seconds a vGPU may take to get its licence.
    type: int
    default: 300
  cuda_version:
    description:
      - A CUDA version in quotes, such as V("12.4"), that every node's driver must be able to run.
      - The module warns if a driver supports this CUDA version only without its newest features.
    type: raw
  load_test:
    description:
      - After VectorAdd, also run NVIDIA's load generator on one GPU of each node that passed.
      - Its pods need the capability C(SYS_ADMIN), which the operator's namespace admits.
    type: bool
    default: false
  load_test_seconds:
    description: How long the load lasts.
    type: int
    default: 120
  load_test_image:
    description:
      - An image with C(dcgmproftester). It must exit with 0.
      - By default C(docker.io/nvidia/samples:dcgmproftester-2.0.10-cuda11.0-ubuntu18.04), built for CUDA 11.0.
    type: str
  load_test_command:
    description:
      - The program to run in O(load_test_image), such as V(dcgmproftester13), as a string or a list.
      - By default, the image's entry point runs.
    type: raw
  vectoradd_image:
    description:
      - The image to run. It must print C(Test PASSED) and exit with 0, as a user other than root.
      - By default C(nvcr.io/nvidia/k8s/cuda-sample:vectoradd-cuda12.5.0-ubuntu22.04), and the tag C(vectoradd-cuda10.2)
        on a driver that is too old for it.
    type: str
  registry:
    description: A private registry for the default images, as in M(gpuops.vsphere.gpu_operator).
    type: str
  image_pull_secrets:
    description:
      - One name or a list of names of Secrets in O(namespace), for pulling those images.
      - In the operator's namespace, the default is the pull secrets of the operator's own validator.
    type: raw
  namespace:
    description: The Kubernetes namespace for the test pods. It must exist. By default the GPU Operator's.
    type: str
  timeout:
    description: How many seconds to wait for the operator and the nodes. A driver can take 20 minutes to build.
    type: int
    default: 1800
  probe_timeout:
    description: How many seconds the test pods may take, pulling the image included.
    type: int
    default: 600
seealso:
  - module: gpuops.vsphere.gpu_operator
  - module: gpuops.vsphere.gpu_node_info
"""

EXAMPLES = r"""
- name: Prove that both GPU nodes of a new cluster work
  gpuops.vsphere.gpu_validate:
    supervisor: {cluster: GPU Cluster, namespace: ml, workload_cluster: training}
    expected_nodes: 2
    busy_nodes: fail
    cuda_version: "12.4"
    load_test: true

- name: Test any cluster, with the image from a private registry
  gpuops.vsphere.gpu_validate:
    kubeconfig: ./training.kubeconfig
    registry: registry.example.com/mirror
"""

RETURN = r"""
nodes:
  description: The GPU nodes, sorted by name. Empty if the task failed before it saw any.
  returned: always, unless Ansible itself refuses the options
  type: list
  elements: dict
  contains:
    name:
      description: The name of the node.
      type: str
    status:
      description: V(passed), V(failed), V(not_tested) or V(excluded).
      type: str
    gpus:
      description: How many GPUs it offers.
      type: int
    product:
      description: The GPU model or vGPU profile, or V(null).
      type: str
    driver_version:
      description: The version of its driver, or V(null).
      type: str
    license:
      description: V(licensed), V(unlicensed), V(unknown), V(not_needed) for passthrough, or V(null) if not checked.
      type: str
    detail:
      description:
        - The reason for the status. For a failed test, it includes the pod's state, warnings and last log lines.
      type: str
unmet:
  description: Missing prerequisites that another module could create. Outside check mode they fail the task.
  returned: success
  type: list
  elements: dict
  contains:
    kind:
      description:
        - V(namespace), V(operator) or V(cluster). In check mode, V(cluster) can also mean that there are too few GPU
          nodes.
      type: str
    name:
      description: The name of what is missing.
      type: str
    message:
      description: What is missing, and how to create it.
      type: str
"""

from contextlib import suppress

from ..module_utils._core.documents import Json
from ..module_utils._core.errors import GpuopsError, NotFound, PermissionDenied
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._kube.io.client import Kube
from ..module_utils._kube_login.io.options import kubernetes_spec, open_cluster
from ..module_utils._operators.io.validation import (
    admitted_place,
    has_namespace,
    read_licenses,
    read_survey,
    run_probes,
    wait_for_gpus,
)
from ..module_utils._operators.probe import PASSED, Place
from ..module_utils._operators.validation import (
    NO_OPERATOR,
    Expectation,
    Survey,
    cuda_findings,
    exclusion_warnings,
    expectation,
    judge,
    license_findings,
    node_rows,
    obstacle,
    obstacle_findings,
    predict,
    probe_findings,
    probe_place,
    refuse_dra,
    unprobed_rows,
)


def make_plan(task: Task) -> Plan:
    try:
        return validation_plan(task, expectation(task.params))
    except GpuopsError as error:
        error.result.setdefault("nodes", [])
        raise


def validation_plan(task: Task, expected: Expectation) -> Plan:
    reached = open_cluster(task)
    kube = reached.kube
    if kube and expected.namespace and not has_namespace(kube, expected.namespace):
        raise NotFound(f"The cluster has no namespace '{expected.namespace}' for the test pods. Create it first.")
    survey = read_survey(kube) if kube else Survey(None, ())
    if survey.operator is None:
        rows = unprobed_rows(survey, "the GPU Operator is not installed")
        unmet = [*reached.unmet, NO_OPERATOR]
        if not task.check_mode:
            raise NotFound(unmet[0].message, {"nodes": rows})
        return Plan({"nodes": rows}, unmet=unmet)
    refuse_dra(survey)
    # Before the wait too, which may be long. A user who may only read can still use check mode.
    with suppress(PermissionDenied):
        place_for(reached.require(), survey, expected)
    if task.check_mode:
        rows, warnings, unmet = predict(survey, expected, reached.name)
        return Plan({"nodes": rows}, warnings=warnings, unmet=unmet)
    return Plan(prove(task, reached.require(), expected), unmet=[])


def place_for(kube: Kube, survey: Survey, expected: Expectation) -> Place:
    place, free = probe_place(survey, expected), [node for node in survey.nodes if not obstacle(node)]
    return admitted_place(kube, place, free[0], expected.probes) if free else place


def prove(task: Task, kube: Kube, expected: Expectation) -> Json:
    survey = wait_for_gpus(kube, expected)
    findings, caveats = cuda_findings(survey, expected)
    findings += obstacle_findings(survey)
    nodes = [node for node in survey.nodes if not obstacle(node)]
    place = place_for(kube, survey, expected)
    for probe in expected.probes:
        found = probe_findings(probe, run_probes(kube, place, nodes, probe, task.warn))
        findings += found
        passed = {finding.node for finding in found if finding.status == PASSED}
        nodes = [node for node in nodes if node.name in passed]
    licenses = read_licenses(kube, survey, expected) if expected.checks_license else {}
    findings += license_findings(licenses)
    rows = node_rows(survey, findings, licenses=licenses)
    for warning in (*caveats, *exclusion_warnings(survey, expected), *judge(rows, findings, expected)):
        task.warn(warning)
    return {"nodes": rows}


def main() -> None:
    spec = kubernetes_spec(
        expected_nodes={"type": "int", "default": 1},
        expected_gpus={"type": "int", "default": 1},
        busy_nodes={"type": "str", "choices": ["warn", "fail"], "default": "warn"},
        vectoradd_image={"type": "str"},
        check_license={"type": "bool", "default": True},
        license_timeout={"type": "int", "default": 300},
        cuda_version={"type": "raw"},
        load_test={"type": "bool", "default": False},
        load_test_seconds={"type": "int", "default": 120},
        load_test_image={"type": "str"},
        load_test_command={"type": "raw"},
        registry={"type": "str"},
        image_pull_secrets={"type": "raw", "no_log": False},
        namespace={"type": "str"},
        timeout={"type": "int", "default": 1800},
        probe_timeout={"type": "int", "default": 600},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
