#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: volume_validate
short_description: Prove that a Kubernetes cluster can provision ReadWriteMany volumes
description:
  - Creates a PersistentVolumeClaim, waits until it is bound to a volume, and deletes it, which deletes the volume.
  - If the claim stays pending, the task fails, and the message includes the provisioner's warnings.
  - No pod mounts the volume, so this does not prove that the nodes can reach the file servers.
version_added: 0.2.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.kubernetes
  - gpuops.vsphere.attributes
attributes:
  check_mode:
    details: Check mode checks the storage class and the namespace, and creates no claim.
  diff_mode:
    support: N/A
    details: The temporary claim is not reported as a change.
options:
  storage_class:
    description:
      - The storage class to test. By default, the cluster's default class is tested.
      - The class must bind volumes immediately and must have the reclaim policy C(Delete). If it does not exist yet,
        the module waits up to two minutes for it.
    type: raw
  access_mode:
    description: The access mode of the claim.
    type: str
    choices: [ReadWriteMany, ReadWriteOnce]
    default: ReadWriteMany
  size:
    description: The size of the claim, as a whole number with a unit.
    type: str
    default: 1Gi
  namespace:
    description: The Kubernetes namespace for the claim. It has to exist.
    type: str
    default: default
  timeout:
    description: Seconds to wait for the volume.
    type: int
    default: 300
seealso:
  - module: gpuops.vsphere.vsan_services
  - module: gpuops.vsphere.gpu_validate
"""

EXAMPLES = r"""
- name: Prove that notebooks will be able to share a volume
  gpuops.vsphere.volume_validate:
    supervisor: {namespace: ml, workload_cluster: training}
    storage_class: vsan-r1
"""

RETURN = r"""
volume:
  description: The test claim. Its C(status) is V(passed), or V(not_tested) in check mode.
  returned: success
  type: dict
  sample: {storage_class: vsan-r1, access_mode: ReadWriteMany, size: 1Gi, status: passed}
unmet:
  description:
    - In check mode, the missing prerequisites, each with C(kind), C(name) and C(message). A real run fails if any is
      missing.
    - The kinds are V(namespace), V(cluster) and V(storage_class).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._core.documents import name_of
from ..module_utils._core.errors import NotFound
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._kube_login.io.options import kubernetes_spec, open_cluster
from ..module_utils._operators.io.validation import has_namespace
from ..module_utils._operators.probe import NOT_TESTED, PASSED
from ..module_utils._storage import volume_probe
from ..module_utils._storage.io.volume_probe import claim_volume, read_classes


def make_plan(task: Task) -> Plan:
    probe = volume_probe.parse_probe(task.params)
    untested = {"volume": volume_probe.row(probe, probe.storage_class, NOT_TESTED)}
    reached = open_cluster(task)
    if reached.kube is None:
        return Plan(untested, unmet=reached.unmet)
    if not has_namespace(reached.kube, probe.namespace):
        raise NotFound(f"The cluster has no namespace '{probe.namespace}' for the claim. Create it first.")
    classes = read_classes(reached.kube, probe, wait=not task.check_mode)
    storage_class = volume_probe.chosen_class(probe, classes)
    if storage_class is None:
        return Plan(untested, unmet=[volume_probe.missing_class(probe, classes)])
    volume_probe.require_probeable(storage_class)
    if not task.check_mode:
        claim_volume(reached.kube, probe, name_of(storage_class), task.warn)
    status = NOT_TESTED if task.check_mode else PASSED
    return Plan({"volume": volume_probe.row(probe, name_of(storage_class), status)}, unmet=[])


def main() -> None:
    spec = kubernetes_spec(
        storage_class={"type": "raw"},
        access_mode={"type": "str", "choices": ["ReadWriteMany", "ReadWriteOnce"], "default": "ReadWriteMany"},
        size={"type": "str", "default": "1Gi"},
        namespace={"type": "str", "default": "default"},
        timeout={"type": "int", "default": 300},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
