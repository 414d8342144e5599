# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_operator
short_description: Install, change or remove the NVIDIA GPU Operator
version_added: 0.1.0
description:
  - Runs Helm on NVIDIA's chart, and stores the vGPU licence and the registry login beside it.
  - Allows privileged pods in the operator's namespace, and in no other.
  - Takes over an existing Helm release of the chart, whatever its name, and keeps the values that are not declared.
  - Leaves out the chart's Node Feature Discovery if the cluster already runs one.
  - Helm works in a temporary folder. It reads no C(HELM_*) variable and none of the user's repositories or plugins.
author: The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.kubernetes
  - gpuops.vsphere.attributes
options:
  state:
    description:
      - V(absent) uninstalls the release and deletes the Secrets that this module made. The namespace and NVIDIA's CRDs
        stay.
    type: str
    choices: [present, absent]
    default: present
  mode:
    description:
      - How the nodes get their GPUs. Required to install.
      - V(vgpu) needs O(driver) and O(license_token). V(passthrough) also suits bare metal and cloud instances.
      - Changing it drops the other mode's driver image and licence from the release.
    type: str
    choices: [vgpu, passthrough]
  namespace:
    description: The Kubernetes namespace. By default that of the existing release, or else V(gpu-operator).
    type: str
  chart:
    description:
      - A chart name in O(chart_repository), an C(oci://) reference, an archive's URL, or a local archive or folder.
      - By default V(gpu-operator). A relative folder must start with C(./).
    type: str
  chart_repository:
    description: The address of a Helm repository that needs no login. By default NVIDIA's.
    type: str
  chart_version:
    description:
      - An exact version, such as V(v26.7.0). By default the installed one, or the newest for a first install.
      - A new chart keeps the running driver version unless O(driver.version) is given.
    type: raw
  driver:
    description: The driver image. NVIDIA's public one, the chart's default, cannot drive a vGPU and is refused for it.
    type: dict
    suboptions:
      repository:
        description: The registry and path, without the image name.
        type: str
      image:
        description: The image name.
        type: str
      version:
        description: The driver version in quotes, without the OS suffix, which the operator appends.
        type: raw
  license_token:
    description:
      - The content of the client configuration token from NVIDIA's licence service.
      - Stored in a Secret, or in a ConfigMap for charts before v25.10. A new token restarts the drivers.
    type: str
  registry:
    description: The registry that the login is for. By default the host in O(driver.repository).
    type: str
  registry_username:
    description: The user for pulling the driver image. For NGC it is V($oauthtoken).
    type: str
  registry_password:
    description: That user's password or NGC API key. Stored in the Secret C(gpu-operator-registry).
    type: str
  values:
    description:
      - Raw chart values, merged into those of the release. V(null) returns a key to the chart's default.
      - They show in diffs and logs, so keep secrets out.
    type: dict
  allow_driver_restart:
    description:
      - Allow a change that restarts running drivers and so stops GPU pods, such as a new chart, driver or licence.
      - With O(state=absent), allow the removal while pods use GPUs.
    type: bool
    default: false
  wait:
    description:
      - Wait until the operator's pods and its ClusterPolicy are ready, even if this run changed nothing.
      - They are also ready in a cluster without GPUs. M(gpuops.vsphere.gpu_validate) proves that there are some.
    type: bool
    default: true
  timeout:
    description: How many seconds to wait, and to allow each Helm hook. A driver can take 20 minutes to build.
    type: int
    default: 1800
requirements:
  - helm 3 or 4, on the E(PATH)
seealso:
  - module: gpuops.vsphere.gpu_validate
"""

EXAMPLES = r"""
- name: Install the operator for vGPU nodes
  gpuops.vsphere.gpu_operator:
    supervisor: {cluster: GPU Cluster, namespace: ml, workload_cluster: training}
    mode: vgpu
    driver: {repository: registry.example.com/nvidia, image: vgpu-guest-driver, version: "580.95.05"}
    license_token: "{{ vault_license_token }}"
    registry_username: robot
    registry_password: "{{ vault_registry_password }}"

- name: Install it for passthrough GPUs from a local chart, without the metrics exporter
  gpuops.vsphere.gpu_operator:
    kubeconfig: ./training.kubeconfig
    mode: passthrough
    chart: ./gpu-operator-v26.7.0.tgz
    values:
      dcgmExporter: {enabled: false}

- name: Remove it
  gpuops.vsphere.gpu_operator:
    kubeconfig: ./training.kubeconfig
    state: absent
"""

RETURN = r"""
operator:
  description: The installation, as planned in check mode. V(null) with O(state=absent).
  returned: success
  type: dict
  contains:
    release:
      description: The name of the Helm release.
      type: str
    namespace:
      description: Its namespace.
      type: str
    chart_version:
      description: The version of its chart.
      type: str
    mode:
      description: V(vgpu) if the driver has a licence, otherwise V(passthrough).
      type: str
    driver:
      description: The C(repository), C(image) and C(version) of the driver.
      type: dict
    ready:
      description: Whether the operator's pods and its ClusterPolicy are ready.
      type: bool
unmet:
  description: Missing prerequisites that another module could create. Outside check mode they fail the task.
  returned: success, and on failure because of them
  type: list
  elements: dict
  contains:
    kind:
      description: V(namespace) or V(cluster).
      type: str
    name:
      description: The name of what is missing.
      type: str
    message:
      description: What is missing, and what creates it.
      type: str
"""

from dataclasses import replace
from functools import partial

from ..module_utils._cli.helm import Helm, helm_session
from ..module_utils._domain.documents import Json
from ..module_utils._domain.errors import TaskFailed
from ..module_utils._domain.gpu_operator import (
    CHART_NAME,
    DEFAULT_NAMESPACE,
    Credential,
    WantedOperator,
    wanted_operator,
)
from ..module_utils._domain.helm_release import installed_chart
from ..module_utils._domain.operator_change import (
    Installation,
    choose_release,
    operator_summary,
    plan_operator,
    plan_removal,
)
from ..module_utils._domain.plan import Plan, Step
from ..module_utils._domain.text import whole_number
from ..module_utils._kube import gpu_operator as objects
from ..module_utils._kube.client import Kube
from ..module_utils._kube_options import Reached, kubernetes_spec, open_cluster
from ..module_utils._runner import Task, run


def plan(task: Task) -> Plan:
    wanted = wanted_operator(task.params)
    timeout = whole_number(task.params["timeout"], "timeout", 1)
    reached = open_cluster(task)
    kube = reached.kube
    if kube is None and not wanted.present:
        return Plan({"operator": None}, unmet=[])
    helm = task.enter(helm_session(wanted.secrets, kube))
    if kube and not wanted.present:
        return plan_absent(kube, helm, wanted, timeout)
    return plan_present(task, reached, helm, wanted, timeout)


def read(kube: Kube | None, helm: Helm, wanted: WantedOperator) -> Installation:
    if kube is None:
        return Installation(wanted.namespace or DEFAULT_NAMESPACE)
    return objects.read_installation(kube, choose_release(helm.releases(CHART_NAME), wanted), wanted.namespace)


def plan_present(task: Task, reached: Reached, helm: Helm, wanted: WantedOperator, timeout: int) -> Plan:
    current = read(reached.kube, helm, wanted)
    chart = installed_chart(CHART_NAME, wanted.source, current.release)
    if chart is None or plan_operator(current, wanted, chart).release_line:
        chart = helm.fetch(wanted.source, CHART_NAME, current.release.chart_version if current.release else None)
    change = plan_operator(current, wanted, chart)

    def store(credential: Credential) -> None:
        objects.store_credential(reached.require(), current, credential)

    steps = []
    if change.namespace_line:
        steps.append(Step([change.namespace_line], lambda: objects.allow_privileged_pods(reached.require(), current)))
    steps += [Step([line], partial(store, credential)) for line, credential in change.credentials]
    if change.release_line:
        helm.render(current.release_name, current.namespace, chart, change.values)
        deploy = partial(helm.deploy, current.release_name, current.namespace, chart, change.values, timeout)
        steps.append(Step([change.release_line], deploy))

    def confirm() -> Json:
        now = read(reached.kube, helm, wanted) if steps else current
        left = plan_operator(now, replace(wanted, allow_driver_restart=True), chart).lines
        if left:
            raise TaskFailed(f"The cluster accepted the change but did not keep it. Still to do: {'; '.join(left)}.")
        if task.params["wait"]:
            now = replace(now, state=objects.wait_for_operator(reached.require(), timeout))
            if now.state and now.state.sees_no_gpu:
                task.warn("The GPU Operator is ready, but sees no node with an NVIDIA GPU.")
        return {"operator": operator_summary(now, chart, change.values, is_applied=True)}

    result = {"operator": operator_summary(current, chart, change.values, is_applied=not change.release_line)}
    return Plan(
        result, steps, change.before, change.after, confirm, always_confirm=task.params["wait"], unmet=reached.unmet
    )


def plan_absent(kube: Kube, helm: Helm, wanted: WantedOperator, timeout: int) -> Plan:
    current = read(kube, helm, wanted)
    release_line, leftovers = plan_removal(current, wanted)
    steps = [
        Step([line], partial(objects.delete_credential, kube, current.namespace, item)) for line, item in leftovers
    ]
    before: Json = {"credentials": [item["metadata"]["name"] for item in current.credentials]}
    if release_line and current.release:
        steps.insert(0, Step([release_line], partial(helm.uninstall, current.release, timeout)))
        before["chart_version"] = current.release.chart_version

    def confirm() -> Json:
        now = read(kube, helm, replace(wanted, namespace=current.namespace))
        if now.release or now.credentials:
            raise TaskFailed(
                f"Parts of the GPU Operator are still in namespace {current.namespace}. Run the task again."
            )
        return {}

    return Plan({"operator": None}, steps, before, {}, confirm, unmet=[])


def main() -> None:
    image = {"repository": {"type": "str"}, "image": {"type": "str"}, "version": {"type": "raw"}}
    spec = kubernetes_spec(
        state={"type": "str", "choices": ["present", "absent"], "default": "present"},
        mode={"type": "str", "choices": ["vgpu", "passthrough"]},
        namespace={"type": "str"},
        chart={"type": "str"},
        chart_repository={"type": "str"},
        chart_version={"type": "raw"},
        driver={"type": "dict", "options": image},
        license_token={"type": "str", "no_log": True},
        registry={"type": "str"},
        registry_username={"type": "str"},
        registry_password={"type": "str", "no_log": True},
        values={"type": "dict"},
        allow_driver_restart={"type": "bool", "default": False},
        wait={"type": "bool", "default": True},
        timeout={"type": "int", "default": 1800},
    )
    run(spec, plan)


if __name__ == "__main__":
    main()
