#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: kubeflow
short_description: Install, change or remove chosen components of a Kubeflow release
version_added: 0.2.0
description:
  - Renders the release's C(example) kustomization with kustomize, applies it server-side in order, and waits until it
    is ready.
  - Never installs the password, OIDC, cookie and storage secrets that Kubeflow publishes. It generates its own, and
    keeps them across runs.
  - Checks the cluster's version, CPU, memory, default StorageClass and GPU driver first.
  - An option that you omit keeps its value from the previous run, which is recorded in the ConfigMap
    C(kube-system/gpuops-kubeflow). If a run is interrupted, the next run finishes its work.
  - Uses a cert-manager that someone else installed as it is. Refuses a cluster with someone else's Istio or Kubeflow.
author: The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.kubernetes
  - gpuops.vsphere.attributes
options:
  state:
    description:
      - V(absent) removes the O(components) and any dependencies that no other component needs, or all of Kubeflow if
        none is named.
      - Profiles, volumes, namespaces, CRDs and the databases' passwords stay, unless O(delete_data=true).
    type: str
    choices: [present, absent]
    default: present
  version:
    description:
      - A release of kubeflow/community-distribution, such as V(26.03.1) or V(v1.11.0), in quotes.
      - The default is the installed release, or V(26.03.1) for a first installation. With O(source), the release is
        detected from its images.
    type: raw
  allow_downgrade:
    description:
      - Permit a O(version) that is older than the installed one. The older release may be unable to read the existing
        databases.
    type: bool
    default: false
    version_added: 0.3.0
  source:
    description:
      - A copy of the release to use instead of downloading it from GitHub. It can be a folder, a tar or zip archive, or
        a file that C(kustomize build) rendered. An archive or a file may be a URL. An empty string resets the source to
        GitHub.
      - The source is never modified. A rendered file is applied whole, and needs no kustomize.
    type: str
  checksum:
    description: The SHA-256 that the archive or the rendered file must have.
    type: str
  components:
    description:
      - One name or a list of names, from V(notebooks), V(volumes), V(tensorboard), V(pipelines), V(katib),
        V(training), V(kserve) and V(spark). V(all) means every component except V(extras).
      - Their dependencies are added automatically, and you can also name them. The dependencies are V(dashboard),
        V(profiles), V(base), V(knative), V(dex), V(oauth2_proxy), V(istio) and V(cert_manager).
      - V(extras) stands for all other entries of the release's C(example) kustomization.
      - Installed components that are not named stay. A first install without this option gets V(notebooks).
    type: raw
  user:
    description: The account to log in with. A first install needs it, unless no component has a web interface.
    type: dict
    suboptions:
      email:
        description: The address to log in with. A new address replaces the old login, and the old profile stays.
        type: str
      password:
        description: The user's password. Only a bcrypt hash of it reaches the cluster.
        type: str
      password_hash:
        description: A bcrypt hash of the password with a cost of 10 to 16, instead of O(user.password).
        type: str
      profile:
        description: The user's profile and namespace. By default V(kubeflow-ml-example-com) for V(ml@example.com).
        type: str
  registry:
    description:
      - A private registry for every image, as a host name with an optional path. Each image keeps its path, tag and
        digest.
      - RV(images) lists what to copy there, also in check mode. Nodes must be able to pull without a pull secret.
      - An empty string resets the images to the public registries.
    type: str
  image_overrides:
    description:
      - Images to use instead of those in the release. Each key is an image, a repository or a path prefix of several
        repositories, and the longest match wins. The image keeps its tag unless the value has one. O(registry) is
        applied after these overrides.
      - An image that is known to have been deleted from its registry is refused until it is overridden.
      - Istio's images come from C(docker.io/istio) even without this option. An empty mapping removes all overrides.
    type: dict
    version_added: 0.3.0
  storage_class:
    description: The StorageClass of new volumes and notebook workspaces. By default, the cluster's default class.
    type: str
  notebooks:
    description:
      - The settings of the form in which users create a notebook. The form always offers the GPU resources of the
        cluster's nodes, and a toleration for the taint C(nvidia.com/gpu).
    type: dict
    suboptions:
      cpu:
        description: The default number of cores. A first installation uses V(2).
        type: raw
      memory:
        description: The default memory. A first installation uses V(4Gi).
        type: raw
      workspace_size:
        description: The default size of a notebook's volume, such as V(20Gi).
        type: raw
      images:
        description:
          - The Jupyter images, in place of the release's. The first is the default.
          - An item can also be a plain string with the name of the image.
          - An image whose CUDA is too new for the driver of a GPU node is refused.
        type: raw
        suboptions:
          image:
            description: The image, such as V(example.com/team/torch:2.5).
            type: raw
            required: true
          cuda_version:
            description: The CUDA version that the image needs, in quotes. By default, it is read from the image's name.
            type: raw
      gpu_resources:
        description: GPU resources to list although no node offers them yet, such as V(nvidia.com/mig-1g.5gb).
        type: raw
      tolerations:
        description: More tolerations, as in a pod, for other taints of the GPU pools.
        type: list
        elements: dict
        suboptions:
          key:
            description: The key of the taint.
            type: str
          operator:
            description: V(Equal) to match C(value) too, or V(Exists) to match any value.
            type: str
          value:
            description: The value of the taint.
            type: str
          effect:
            description: The effect of the taint, such as V(NoSchedule). Without it, every effect matches.
            type: str
          tolerationSeconds:
            description: How long a notebook may stay on a node after it got a V(NoExecute) taint.
            type: int
  expose:
    description:
      - How browsers reach Kubeflow. Without this option, users need C(kubectl port-forward).
      - Only HTTPS is exposed, so you must also give O(expose.certificate) or O(expose.issuer).
    type: dict
    suboptions:
      type:
        description: The type of the Service C(istio-system/kubeflow-https). V(none) removes it.
        type: str
        choices: [load_balancer, node_port, none]
      hostname:
        description: The name or address that users type. You must point it at the Service yourself, for example in DNS.
        type: str
      certificate:
        description: The certificate and its chain, as PEM text.
        type: str
      private_key:
        description: The certificate's unencrypted private key, as PEM text.
        type: str
      issuer:
        description: A ClusterIssuer of cert-manager that issues a certificate for the hostname, or V(self_signed).
        type: str
  check_resources:
    description: What to do when components are to be added and the untainted nodes lack the CPU or memory for them.
    type: str
    choices: [fail, warn]
    default: fail
  delete_data:
    description:
      - With O(state=absent) and no O(components), also delete every user's profile with its namespace and volumes,
        and Kubeflow's own volumes, namespaces and CRDs. This cannot be undone.
    type: bool
    default: false
  wait:
    description:
      - Wait until Kubeflow's Deployments, StatefulSets and DaemonSets are ready, even if nothing changed.
      - If there is nothing to change, check mode then fails if a Deployment has passed its progress deadline.
    type: bool
    default: true
  timeout:
    description:
      - How many seconds to retry objects that wait for a CRD or a webhook, and the time limit for each of the other
        waits.
    type: int
    default: 1800
requirements:
  - kustomize 5 on the E(PATH), unless O(source) is a rendered file
  - bcrypt, for O(user.password)
seealso:
  - module: gpuops.vsphere.gpu_operator
  - module: gpuops.vsphere.tkg_cluster
"""

EXAMPLES = r"""
- name: Install notebooks and pipelines
  gpuops.vsphere.kubeflow:
    supervisor: {cluster: GPU Cluster, namespace: ml, workload_cluster: training}
    components: [notebooks, pipelines]
    user: {email: ml@example.com, password: "{{ vault_kubeflow_password }}"}
    notebooks: {cpu: 4, memory: 16Gi}
    expose: {type: load_balancer, hostname: kubeflow.example.com, issuer: self_signed}

- name: List the images to copy to a private registry, changing nothing
  gpuops.vsphere.kubeflow:
    kubeconfig: ./training.kubeconfig
    source: ./community-distribution-26.03.1.tar.gz
    registry: registry.example.com/kubeflow
    user: {email: ml@example.com, password: "{{ vault_kubeflow_password }}"}
  check_mode: true
  register: planned

- name: Remove pipelines, keeping their data
  gpuops.vsphere.kubeflow:
    kubeconfig: ./training.kubeconfig
    components: pipelines
    state: absent
"""

RETURN = r"""
api_server:
  description: The address of the cluster's API server, or V(null) for a cluster that does not exist yet.
  returned: once the cluster is reached
  type: str
disruptions:
  description:
    - The lines of C(changes) that delete a profile, a namespace or a volume claim, with its data and the pods that use
      it. A plan file lists them among its outages.
  returned: success, and on failure once the options were accepted
  type: list
  elements: str
  version_added: 0.3.0
kubeflow:
  description: The installation, as planned in check mode. V(null) when no component is left.
  returned: success
  type: dict
  contains:
    version:
      description: The release, or V(null) for a source that is not recognised.
      type: str
    source:
      description: The source of the release, or V(null) for GitHub.
      type: str
    components:
      description: All its components, in the order of installation.
      type: list
      elements: str
    reused:
      description: The components that were installed without this collection.
      type: list
      elements: str
    registry:
      description: The private registry of its images, or V(null).
      type: str
    user:
      description: The name to log in with.
      type: str
    profile:
      description: That user's profile and namespace.
      type: str
    url:
      description: Kubeflow's address. V(null) if Kubeflow is not exposed, or while the address is not known.
      type: str
    objects:
      description: How many Kubernetes objects it has.
      type: int
    cpu_millicores:
      description: The CPU that its components need.
      type: int
    memory_mb:
      description: The memory that its components need, in MiB.
      type: int
    ready:
      description: Whether it is applied and all its pods are ready.
      type: bool
images:
  description: Every image that Kubeflow runs or offers, sorted. Check mode gives it even before the cluster exists.
  returned: success, and when a check of the cluster fails
  type: list
  elements: dict
  contains:
    image:
      description: What the nodes pull.
      type: str
    source:
      description: The image to copy to your registry. Without O(registry), it is the same as C(image).
      type: str
images_left:
  description:
    - With O(registry), the places that still name another registry, in a form that the module could not rewrite.
  returned: success
  type: list
  elements: str
kept:
  description: The objects of removed components that stay, because they contain data or other applications use them.
  returned: success
  type: list
  elements: str
unmet:
  description: Missing prerequisites that another module could create. Outside check mode they fail the task.
  returned: success, and on failure because of them
  type: list
  elements: dict
  contains:
    kind:
      description: V(namespace), V(cluster) or V(storage_class).
      type: str
    name:
      description: The name of what is missing.
      type: str
    message:
      description: What is missing, and how to create it.
      type: str
"""

from ..module_utils._core.documents import name_of
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._kube_login.io.options import kubernetes_spec, open_cluster
from ..module_utils._kubeflow.declaration import left_after_removal, wanted_kubeflow
from ..module_utils._kubeflow.images import find_images
from ..module_utils._kubeflow.installed import Record
from ..module_utils._kubeflow.io.cluster import read_deployments, read_record
from ..module_utils._kubeflow.io.install import plan_install
from ..module_utils._kubeflow.io.removal import NOTHING, plan_removal
from ..module_utils._kubeflow.objects import is_ours
from ..module_utils._kubeflow.release import components_running, recognised_version


def make_plan(task: Task) -> Plan:
    task.about.setdefault("disruptions", [])
    wanted = wanted_kubeflow(task.params)
    reached = open_cluster(task)
    kube = reached.kube
    record, deployments = (read_record(kube), read_deployments(kube)) if kube else (None, [])
    if not wanted.present and not (record and left_after_removal(wanted, record)):
        return plan_removal(kube, wanted, record, deployments) if kube else Plan(NOTHING, before={}, after={}, unmet=[])
    # If the record was deleted, the running components must not be removed or changed to the default release.
    ours = list(filter(is_ours, deployments))
    running = Record(recognised_version(find_images(ours)), chosen=list(components_running(list(map(name_of, ours)))))
    return plan_install(task, reached, wanted, record or running, deployments)


def main() -> None:
    spec = kubernetes_spec(
        state={"type": "str", "choices": ["present", "absent"], "default": "present"},
        version={"type": "raw"},
        allow_downgrade={"type": "bool", "default": False},
        source={"type": "str"},
        checksum={"type": "str"},
        components={"type": "raw"},
        user={
            "type": "dict",
            "options": {
                "email": {"type": "str"},
                "password": {"type": "str", "no_log": True},
                "password_hash": {"type": "str", "no_log": True},
                "profile": {"type": "str"},
            },
        },
        registry={"type": "str"},
        image_overrides={"type": "dict"},
        storage_class={"type": "str"},
        notebooks={
            "type": "dict",
            "options": {
                "cpu": {"type": "raw"},
                "memory": {"type": "raw"},
                "workspace_size": {"type": "raw"},
                "images": {"type": "raw"},
                "gpu_resources": {"type": "raw"},
                "tolerations": {"type": "list", "elements": "dict"},
            },
        },
        expose={
            "type": "dict",
            "options": {
                "type": {"type": "str", "choices": ["load_balancer", "node_port", "none"]},
                "hostname": {"type": "str"},
                "certificate": {"type": "str"},
                "private_key": {"type": "str", "no_log": True},
                "issuer": {"type": "str"},
            },
        },
        check_resources={"type": "str", "choices": ["fail", "warn"], "default": "fail"},
        delete_data={"type": "bool", "default": False},
        wait={"type": "bool", "default": True},
        timeout={"type": "int", "default": 1800},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
