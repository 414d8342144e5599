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
  - Then runs CUDA VectorAdd on one GPU of every GPU node, side by side, and removes those pods. They pass the
    C(restricted) pod security level and evict nothing.
  - Does not check the vGPU licence. An unlicensed vGPU passes, and slows down later.
author: The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.kubernetes
  - gpuops.vsphere.attributes
attributes:
  check_mode:
    details: Judges the operator and the nodes as they are, without waiting, and runs no pod.
  diff_mode:
    support: N/A
    details: The probe pods are not changes.
options:
  expected_nodes:
    description: The least number of working GPU nodes.
    type: int
    default: 1
  expected_gpus:
    description: The least number of GPUs on those nodes together.
    type: int
    default: 1
  busy_nodes:
    description:
      - What to do about a node that cannot be tested, because all its GPUs are in use or it is cordoned.
      - It is reported as V(not_tested) either way.
    type: str
    choices: [warn, fail]
    default: warn
  vectoradd_image:
    description: The image to run. It must print C(Test PASSED) and exit with 0, as a user other than root.
    type: str
    default: nvcr.io/nvidia/k8s/cuda-sample:vectoradd-cuda12.5.0-ubuntu22.04
  image_pull_secrets:
    description: One name or a list of names of Secrets in O(namespace), for pulling that image.
    type: raw
  namespace:
    description: The Kubernetes namespace for the probe pods. It must exist. By default the GPU Operator's.
    type: str
  timeout:
    description: How many seconds to wait for the operator and the nodes. A driver can take 20 minutes to build.
    type: int
    default: 1800
  probe_timeout:
    description: How many seconds the probe pods may take, pulling the image included.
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

- name: Test any cluster, with the image from a private registry
  gpuops.vsphere.gpu_validate:
    kubeconfig: ./training.kubeconfig
    vectoradd_image: registry.example.com/nvidia/cuda-sample:vectoradd-cuda12.5.0-ubuntu22.04
    image_pull_secrets: gpu-operator-registry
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
      description: V(passed), V(failed) or V(not_tested).
      type: str
    gpus:
      description: How many GPUs it offers.
      type: int
    product:
      description: The GPU model or vGPU profile, or V(null).
      type: str
    detail:
      description: The reason for the status. For a failed probe, the pod's state, warnings and last log lines.
      type: str
unmet:
  description: Missing prerequisites that another module could create. Outside check mode they fail the task.
  returned: success
  type: list
  elements: dict
  contains:
    kind:
      description: V(namespace), V(operator) or V(cluster), which in check mode also stands for too few GPU nodes.
      type: str
    name:
      description: The name of what is missing.
      type: str
    message:
      description: What is missing, and what creates it.
      type: str
"""

from ..module_utils._domain.documents import Json
from ..module_utils._domain.errors import GpuopsError, NotFound
from ..module_utils._domain.gpu_validation import (
    NO_OPERATOR,
    Expectation,
    Survey,
    expectation,
    judge,
    obstacle,
    predict,
    probed_rows,
    unprobed_rows,
)
from ..module_utils._domain.plan import Plan
from ..module_utils._kube.client import Kube
from ..module_utils._kube.gpu_validation import has_namespace, read_survey, run_probes, wait_for_gpus
from ..module_utils._kube_options import kubernetes_spec, open_cluster
from ..module_utils._runner import Task, run


def plan(task: Task) -> Plan:
    try:
        return validation_plan(task, expectation(task.params))
    except GpuopsError as error:
        error.result.setdefault("nodes", [])
        raise


def validation_plan(task: Task, expected: Expectation) -> Plan:
    reached = open_cluster(task)
    kube = reached.kube
    if kube and expected.namespace and not has_namespace(kube, expected.namespace):
        raise NotFound(f"The cluster has no namespace '{expected.namespace}' for the probe pods. Create it first.")
    survey = read_survey(kube) if kube else Survey(None, ())
    if survey.operator is None:
        rows = unprobed_rows(survey, "the GPU Operator is not installed")
        unmet = [*reached.unmet, NO_OPERATOR]
        if not task.check_mode:
            raise NotFound(unmet[0].message, {"nodes": rows})
        return Plan({"nodes": rows}, unmet=unmet)
    if task.check_mode:
        rows, warnings, unmet = predict(survey, expected, reached.name)
        return Plan({"nodes": rows}, warnings=warnings, unmet=unmet)
    return Plan(prove(task, reached.require(), expected), unmet=[])


def prove(task: Task, kube: Kube, expected: Expectation) -> Json:
    survey = wait_for_gpus(kube, expected)
    namespace = expected.namespace or (survey.operator and survey.operator.namespace) or "default"
    runs = run_probes(kube, namespace, [node for node in survey.nodes if not obstacle(node)], expected, task.warn)
    rows = probed_rows(survey, runs, expected)
    for warning in judge(rows, expected):
        task.warn(warning)
    return {"nodes": rows}


def main() -> None:
    spec = kubernetes_spec(
        expected_nodes={"type": "int", "default": 1},
        expected_gpus={"type": "int", "default": 1},
        busy_nodes={"type": "str", "choices": ["warn", "fail"], "default": "warn"},
        vectoradd_image={"type": "str", "default": "nvcr.io/nvidia/k8s/cuda-sample:vectoradd-cuda12.5.0-ubuntu22.04"},
        image_pull_secrets={"type": "raw", "no_log": False},
        namespace={"type": "str"},
        timeout={"type": "int", "default": 1800},
        probe_timeout={"type": "int", "default": 600},
    )
    run(spec, plan)


if __name__ == "__main__":
    main()
