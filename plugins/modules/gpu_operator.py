#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_operator
short_description: Install, change or remove the NVIDIA GPU Operator
version_added: 0.1.0
description:
  - Installs NVIDIA's chart with Helm, and stores the vGPU licence and the registry credentials in the same namespace.
  - Allows privileged pods in the operator's namespace only.
  - Manages an existing Helm release of the chart, whatever its name, and keeps the values that you do not declare.
  - Does not install the chart's Node Feature Discovery if the cluster already runs Node Feature Discovery.
  - Retries a release that failed, and recovers one that an interrupted Helm run left pending.
  - Refuses to install over an operator that was installed from plain manifests.
  - Helm works in a temporary folder. It reads no C(HELM_*) variable and none of the user's repositories or plugins.
author: The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.kubernetes
  - gpuops.vsphere.kubernetes.operator
  - gpuops.vsphere.attributes
options:
  state:
    description:
      - V(absent) uninstalls the release and deletes the Secrets that this module created. The namespace and NVIDIA's
        CRDs stay.
    type: str
    choices: [present, absent]
    default: present
  mode:
    description:
      - How the nodes get their GPUs. This option is required for the first installation.
      - V(vgpu) needs O(driver) and O(license_token). V(passthrough) also suits bare metal and cloud instances.
      - Changing the mode removes the previous mode's driver image and licence from the release.
    type: str
    choices: [vgpu, passthrough]
  namespace:
    description: The Kubernetes namespace. The default is the namespace of the existing release, or V(gpu-operator).
    type: str
  chart:
    description:
      - A chart name in O(chart_repository), an C(oci://) reference, an archive's URL, or a local archive or folder.
      - By default V(gpu-operator). A relative folder must start with C(./).
    type: str
  chart_version:
    description:
      - An exact version, such as V(v26.7.0). The default is the installed version, or the newest for a first install.
      - A new chart keeps the running driver version unless O(driver.version) is given.
    type: raw
  driver:
    description:
      - The driver image. The chart's default is NVIDIA's public driver, which does not support vGPU and is refused with
        O(mode=vgpu).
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
      - It is stored in a Secret, or in a ConfigMap for charts before v25.10. A new token restarts the drivers.
    type: str
  host_driver_version:
    description:
      - The version of NVIDIA's driver on the ESXi hosts, in quotes.
      - The guest driver must be from the hosts' branch or from the branch before it. If the hosts run a long-term
        branch, the previous long-term branch is also accepted.
      - By default, the version is read from vCenter if you set O(supervisor.cluster), or else from the nodes' labels.
    type: raw
  planned_host_drivers:
    description:
      - For check mode, the driver versions that an earlier task of the run would install, as
        M(gpuops.vsphere.gpu_driver) returns them in C(planned_drivers). The guest driver is checked against them.
    type: dict
    version_added: 0.3.0
  mig:
    description: Divide passthrough GPUs into slices with Multi-Instance GPU (MIG).
    type: dict
    suboptions:
      strategy:
        description:
          - With V(single), nodes offer the slices as C(nvidia.com/gpu). With V(mixed), they offer each slice under the
            name of its profile.
        type: str
        choices: [single, mixed, none]
      layout:
        description:
          - A layout of the MIG manager, such as V(all-1g.10gb), V(all-balanced) or V(all-disabled).
          - A layout can only be applied while the drivers run, so the task waits for them even with O(wait=false).
        type: str
      nodes:
        description: One node name or a list of them. By default every node that supports MIG.
        type: raw
      allow_reboot:
        description: Let the MIG manager reboot a node if its GPU needs a reboot to enable or disable MIG.
        type: bool
  time_slicing:
    description: Let several pods take turns on each GPU. They share its memory, with no limit for any of them.
    type: dict
    suboptions:
      replicas:
        description: How many pods share one GPU. V(1) ends the sharing.
        type: int
      resources:
        description: One resource name or a list of them. The initial value is C(nvidia.com/gpu).
        type: raw
      rename:
        description: Offer the shared GPUs under a resource name that ends in C(.shared).
        type: bool
  registry:
    description:
      - A private registry for every image, as a host name with an optional path. Each image keeps its own path, so
        C(nvcr.io/nvidia/gpu-operator) becomes C(REGISTRY/nvidia/gpu-operator). RV(images) lists what to copy there.
      - A O(driver.repository) outside C(nvcr.io) is used as it is.
    type: str
  registry_password:
    description:
      - The password or NGC API key of O(registry_username). It is stored in the Secret C(gpu-operator-registry).
    type: str
  allow_driver_restart:
    description:
      - Allow a change that restarts running drivers and so stops GPU pods, such as a new chart, driver or licence.
      - If the operator would not evict a pod, the task still fails before any change and names the pod. By default, the
        operator does not evict GPU pods that have an C(emptyDir) volume or no controller.
      - Allow a retry on a node that a failed upgrade left cordoned in the state C(upgrade-failed).
      - Allow a new MIG layout on a node that is in use or already divided, and a new MIG strategy once a node is
        divided.
      - With O(state=absent), allow the removal while pods use GPUs.
    type: bool
    default: false
  wait:
    description:
      - Wait until the operator's pods and its ClusterPolicy are ready and every node has the declared driver, even if
        this run changed nothing.
      - The operator also becomes ready in a cluster without GPUs. Use M(gpuops.vsphere.gpu_validate) to test the GPUs.
    type: bool
    default: true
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

- name: Install the operator for passthrough GPUs from a local chart, without the metrics exporter
  gpuops.vsphere.gpu_operator:
    kubeconfig: ./training.kubeconfig
    mode: passthrough
    chart: ./gpu-operator-v26.7.0.tgz
    values:
      dcgmExporter: {enabled: false}

- name: Halve each H100 and let two pods share each half, on a closed network
  gpuops.vsphere.gpu_operator:
    kubeconfig: ./training.kubeconfig
    mode: passthrough
    chart: ./gpu-operator-v26.7.0.tgz
    registry: registry.example.com/mirror
    proxy: {http: "http://proxy.example.com:3128", https: "http://proxy.example.com:3128"}
    mig: {strategy: single, layout: all-3g.40gb}
    time_slicing: {replicas: 2}

- name: Remove the operator
  gpuops.vsphere.gpu_operator:
    kubeconfig: ./training.kubeconfig
    state: absent
"""

RETURN = r"""
disruptions:
  description: The lines of C(changes) that take GPUs away from pods. A plan file lists them among its outages.
  returned: success, and on failure once the options were accepted
  type: list
  elements: str
  version_added: 0.3.0
needs:
  description: The options that you must set to allow the change, such as C(allow_driver_restart).
  returned: when the task fails because they are not set
  type: list
  elements: str
  version_added: 0.3.0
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
    registry:
      description: The private registry of its images, or V(null).
      type: str
    ready:
      description: Whether the operator's pods and its ClusterPolicy are ready.
      type: bool
first_install:
  description: Whether the cluster had no release, or no node that offered a GPU, before this task.
  returned: success
  type: bool
images:
  description: Every image that the installation runs, sorted, also in check mode. Empty with O(state=absent).
  returned: success
  type: list
  elements: dict
  contains:
    image:
      description:
        - The image that the nodes pull. A driver's tag ends in the nodes' OS, or in C(ubuntu22.04) if that is unknown.
      type: str
    source:
      description: The public image to copy to your registry. It equals C(image) if there is nothing to copy.
      type: str
unmet:
  description: Missing prerequisites that another module could create. Outside check mode they fail the task.
  returned: success, and on failure because of them
  type: list
  elements: dict
  contains:
    kind:
      description: V(namespace), V(cluster), or V(host_driver) if the hosts do not support the guest driver.
      type: str
    name:
      description: The name of what is missing.
      type: str
    message:
      description: What is missing, and how to create it.
      type: str
"""

from dataclasses import replace
from functools import partial

from ..module_utils._core.documents import Json, merged
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan, Step, Unmet
from ..module_utils._core.text import whole_number
from ..module_utils._kube.gpu_node import reported_host_drivers
from ..module_utils._kube.io.client import Kube
from ..module_utils._kube_login.io.options import Reached, open_cluster
from ..module_utils._operators import sharing
from ..module_utils._operators.change import (
    GpuStack,
    check_removal,
    guest_to_check,
    operator_images,
    operator_summary,
    plan_operator,
    restart_causes,
    retries_upgrade,
    unmanaged_message,
    upgrade_policy,
)
from ..module_utils._operators.gpu_operator import WantedOperator, wanted_operator
from ..module_utils._operators.guest_driver import unjudged, unmet_by_hosts
from ..module_utils._operators.io import gpu_operator as objects
from ..module_utils._operators.io.helm import Helm, helm_session
from ..module_utils._operators.io.steps import (
    followed_by,
    operator_spec,
    plan_with_chart,
    read_installation,
    release_steps,
    removal_steps,
    repair_record,
    require_kept,
    require_removed,
    supervisor_host_drivers,
    with_restart,
)
from ..module_utils._operators.node_upgrades import GPU_DRIVER

NOTHING: Json = {"operator": None, "first_install": False, "images": []}


def make_plan(task: Task) -> Plan:
    task.about.setdefault("disruptions", [])
    wanted = wanted_operator(task.params)
    timeout = whole_number(task.params["timeout"], "timeout", 1)
    reached = open_cluster(task)
    kube = reached.kube
    if kube is None and not wanted.release.present:
        return Plan(NOTHING, unmet=[])
    helm = task.enter(helm_session(wanted.secrets, kube))
    if kube and not wanted.release.present:
        return plan_absent(kube, helm, wanted, timeout)
    return plan_present(task, reached, helm, wanted, timeout)


def read(kube: Kube | None, helm: Helm, wanted: WantedOperator) -> GpuStack:
    installation = read_installation(kube, helm, wanted.release)
    return objects.read_stack(kube, installation) if kube else GpuStack(installation)


def plan_present(task: Task, reached: Reached, helm: Helm, wanted: WantedOperator, timeout: int) -> Plan:
    current = read(reached.kube, helm, wanted)
    chart, change, manifest = plan_with_chart(
        reached.kube, helm, current.installation, wanted.release, lambda chart: plan_operator(current, wanted, chart)
    )
    upgrades = upgrade_policy(chart, change.values)
    steps = release_steps(reached, helm, current.installation, chart, change, timeout)
    is_new_driver = bool(restart_causes(current, chart, change))
    if is_new_driver and current.patched_driver and current.state:
        driver = merged(chart.values, change.values)["driver"]
        steps[-1] = followed_by(
            steps[-1], partial(objects.write_driver_image, reached.require(), current.state, driver)
        )
    if is_new_driver or retries_upgrade(current, wanted, task.params["wait"]):
        namespace = current.installation.namespace
        steps = with_restart(steps, reached.kube, GPU_DRIVER, namespace, current.drivers, upgrades, is_new_driver)
    dividing = layout_steps(reached, current, wanted, upgrades, timeout)
    steps += dividing
    after = {**change.after, **({"mig_layout": wanted.mig.layout} if dividing else {})}

    def confirm() -> Json:
        now = read(reached.kube, helm, wanted) if steps else current
        if repair_record(helm, change, now.installation, timeout):
            now = read(reached.kube, helm, wanted)
        allowed = replace(wanted, release=replace(wanted.release, allow_driver_restart=True))
        require_kept(plan_operator(now, allowed, chart).lines)
        if task.params["wait"]:
            state = objects.wait_for_operator(reached.require(), upgrades, timeout)
            if wanted.mig.layout:
                objects.wait_for_layout(reached.require(), wanted.mig, timeout)
                state = objects.wait_for_operator(reached.require(), upgrades, timeout)
            now = replace(now, state=state)
            if state and state.sees_no_gpu:
                task.warn("The GPU Operator is ready, but sees no node with an NVIDIA GPU.")
        return {"operator": operator_summary(now, chart, change.values, is_applied=True)}

    result = {
        "operator": operator_summary(current, chart, change.values, is_applied=not change.release_line),
        "first_install": current.is_first_install,
        "images": operator_images(current, chart, change.values, manifest),
    }
    unmet = [*reached.unmet, *host_driver_unmet(task, current, wanted, change.values)]
    return Plan(result, steps, change.before, after, confirm, always_confirm=task.params["wait"], unmet=unmet)


def host_driver_unmet(task: Task, current: GpuStack, wanted: WantedOperator, values: Json) -> list[Unmet]:
    guest = guest_to_check(current, values)
    if guest is None:
        return []
    stated = {"the hosts": wanted.host_driver} if wanted.host_driver else {}
    planned = wanted.planned_host_drivers if task.check_mode else {}
    of_nodes = {f"the host of {node.name}": planned[node.name] for node in current.nodes if node.name in planned}
    hosts = stated or supervisor_host_drivers(task, planned) or {**reported_host_drivers(current.nodes), **of_nodes}
    for warning in unjudged(guest, hosts):
        task.warn(warning)
    return unmet_by_hosts(guest, hosts)


def layout_steps(
    reached: Reached, current: GpuStack, wanted: WantedOperator, upgrades: Json, timeout: int
) -> list[Step]:
    mig, may_restart = wanted.mig, wanted.release.allow_driver_restart
    if mig.layout is None:
        return []
    due = sharing.forecast_layout(current.nodes, mig, may_restart, current.installation.release is not None)
    lines, done = [sharing.layout_line(mig, due)], list[str]()

    def apply() -> None:
        nodes = sharing.to_divide(
            objects.wait_for_examined_nodes(reached.require(), upgrades, timeout), mig, may_restart
        )
        done.extend(lines if nodes else ())
        objects.request_layout(reached.require(), nodes, mig)

    return [] if due == [] else [Step(lines, apply, done, lines if any(node.used for node in due or ()) else ())]


def plan_absent(kube: Kube, helm: Helm, wanted: WantedOperator, timeout: int) -> Plan:
    current = read(kube, helm, wanted)
    check_removal(current, wanted)
    steps, before = removal_steps(kube, helm, current.installation, wanted.release, current.users, timeout)
    there = replace(wanted.release, namespace=current.installation.namespace)
    is_out_of_reach = current.is_unmanaged and wanted.release.namespace is None
    warnings = [unmanaged_message(current)] if is_out_of_reach else []

    def confirm() -> Json:
        return require_removed(read_installation(kube, helm, there))

    return Plan(NOTHING, steps, before, {}, confirm, warnings=warnings, unmet=[])


def main() -> None:
    mig = {
        "strategy": {"type": "str", "choices": ["single", "mixed", "none"]},
        "layout": {"type": "str"},
        "nodes": {"type": "raw"},
        "allow_reboot": {"type": "bool"},
    }
    time_slicing = {"replicas": {"type": "int"}, "resources": {"type": "raw"}, "rename": {"type": "bool"}}
    spec = operator_spec(
        mode={"type": "str", "choices": ["vgpu", "passthrough"]},
        license_token={"type": "str", "no_log": True},
        host_driver_version={"type": "raw"},
        planned_host_drivers={"type": "dict"},
        mig={"type": "dict", "options": mig},
        time_slicing={"type": "dict", "options": time_slicing},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
