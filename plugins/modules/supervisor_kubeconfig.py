#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: supervisor_kubeconfig
short_description: Write a kubeconfig for a Supervisor or one of its VKS clusters
version_added: 0.1.0
description:
  - Logs in with a vCenter account and writes the token to a file of mode 0600, for kubectl and other collections.
    No kubectl plugin is needed, and the token is not returned.
  - The file is not rewritten as long as it is for the same target and user, the server accepts its token, and that
    token has more than ten minutes left.
  - The Kubernetes modules of this collection need no file. Use their C(supervisor) option instead.
author: The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
options:
  address:
    description:
      - The Supervisor's own address, as C(host) or C(host:port). O(hostname) is then not needed.
      - Without this option, the module asks vCenter for the address of the Supervisor that O(cluster) or O(namespace)
        belongs to. If the vCenter has only one Supervisor, neither is needed.
    type: str
  namespace:
    description: The vSphere Namespace. Without O(workload_cluster), it becomes the context's default namespace.
    type: str
  workload_cluster:
    description: A VKS cluster in O(namespace). By default the file is for the Supervisor itself.
    type: str
  dest:
    description:
      - The file to write, in a folder that exists.
      - The module overwrites only a file that holds a single token login and nothing else. It therefore does not
        overwrite a typical C(~/.kube/config).
    type: path
    required: true
requirements:
  - kubernetes >= 28.1 (the Python library)
"""

EXAMPLES = r"""
- name: Write a kubeconfig for the training cluster
  gpuops.vsphere.supervisor_kubeconfig:
    cluster: GPU Cluster
    namespace: ml
    workload_cluster: training
    dest: ./training.kubeconfig

- name: Write one for the Supervisor, without asking vCenter
  gpuops.vsphere.supervisor_kubeconfig:
    address: supervisor.example.com
    namespace: ml
    dest: ./supervisor.kubeconfig
"""

RETURN = r"""
dest:
  description: The absolute path of the file.
  returned: success
  type: str
expires:
  description: When the token in the file expires, in UTC. V(null) if that is not known.
  returned: success
  type: str
  sample: "2026-03-02T19:30:00Z"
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
      description: What is missing, and how to create it.
      type: str
"""

import os
from datetime import datetime, timezone

from ..module_utils._core.documents import Json
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan, Step
from ..module_utils._core.text import quoted_text
from ..module_utils._kube.io.client import is_accepted
from ..module_utils._kube.io.kubeconfig import saved_login, write_kubeconfig
from ..module_utils._kube.kubeconfig import Access, can_stand_in, expiry_text
from ..module_utils._kube_login.io.options import open_login, supervisor_spec


def view(access: Access | None) -> Json:
    if access is None:
        return {}
    return {"context": access.name, "server": access.server, "user": access.user_name, "expires": expiry_text(access)}


def make_plan(task: Task) -> Plan:
    dest = os.path.abspath(quoted_text(task.params["dest"], "dest"))
    saved = saved_login(dest)
    reached = open_login(task, task.params)
    fresh = reached.kube.access if reached.kube else None
    if saved and fresh and can_stand_in(saved.access, fresh, datetime.now(timezone.utc)) and is_accepted(saved.access):
        access: Access | None = saved.access
        lines = [] if saved.is_private else [f"{dest}: set the mode to 0600"]
    else:
        access = fresh
        lines = [f"{dest}: write a new login for {reached.name}"]
    return Plan(
        result={"dest": dest, "expires": expiry_text(access)},
        steps=[Step(lines, lambda: write_kubeconfig(dest, access or reached.require().access))] if lines else [],
        before={**view(saved.access), "private": saved.is_private} if saved else {},
        after={"context": reached.name, **view(access), "private": True},
        unmet=reached.unmet,
    )


def main() -> None:
    run(supervisor_spec(dest={"type": "path", "required": True}), make_plan)


if __name__ == "__main__":
    main()
