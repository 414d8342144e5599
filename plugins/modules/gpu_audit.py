#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_audit
short_description: Audit the GPU stack from the ESXi host to the Kubeflow notebook
description:
  - Checks each layer that a GPU workload depends on, in order, and reports the first error. The layers are the host's
    GPU mode, host driver, vGPU profile, VM class, namespace binding, free slots, nodes, guest driver, licence, storage
    and Kubeflow.
  - Reports each host rollout that was interrupted, and each VM that one of this collection's jobs powered off and did
    not power on again.
  - A check that cannot be made is listed with the reason. It never counts as passed, and the audit continues with the
    other checks.
  - Changes nothing in vCenter or in a cluster. It runs C(nvidia-smi -q) in the driver pod of each vGPU node.
version_added: 0.2.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
options:
  discover:
    description:
      - Audit every vSphere Namespace of the Supervisors in scope, and each cluster in them that has a GPU pool.
      - The default is true, unless you set O(namespaces) or O(clusters).
    type: bool
  directpath_profiles:
    description: The names of DirectPath Profiles that should exist.
    type: raw
  vm_classes:
    description: The names of VM classes that should exist.
    type: raw
  namespaces:
    description: vSphere Namespaces that should exist. Without O(clusters), their GPU clusters are audited too.
    type: list
    elements: dict
    suboptions:
      name:
        description: The name of the vSphere Namespace.
        type: raw
        required: true
      vm_classes:
        description: The VM classes that should be bound to it.
        type: raw
      storage_policies:
        description: The names of the storage policies that should be bound to it.
        type: raw
  storage_policies:
    description: vSAN storage policies that should exist, with the settings that they should have.
    type: list
    elements: dict
    suboptions:
      name:
        description: The name of the storage policy.
        type: raw
        required: true
      failures_to_tolerate:
        description: The number of host failures that the policy should tolerate.
        type: int
      raid:
        description: The RAID level that the policy should have, as for M(gpuops.vsphere.vsan_policy).
        type: raw
      stripes:
        description: The number of disk stripes per object that the policy should have.
        type: int
  vsan_services:
    description:
      - The vSAN services that should be enabled. A service that you set to V(false) is not checked.
      - A service that you omit is expected to be enabled if a Kubernetes cluster has Kubeflow.
    type: dict
    suboptions:
      cluster:
        description: The vSAN cluster. The default is O(cluster), or else the cluster of each audited Supervisor.
        type: raw
      datacenter:
        description: The datacenter of the vSAN cluster. The default is O(datacenter).
        type: raw
      unmap:
        description: Whether to expect TRIM/UNMAP.
        type: bool
      file_service:
        description: Whether to expect the vSAN file service with its domain, and file volumes on the Supervisor.
        type: bool
  clusters:
    description:
      - Kubernetes clusters to audit. Each item takes the connection options of M(gpuops.vsphere.gpu_validate), with the
        same fallbacks.
      - If every item has its own connection and you give no vCenter, the rules for vSphere are not examined.
    type: list
    elements: dict
    suboptions:
      name:
        description:
          - The name to use in findings for a cluster that is not reached through a Supervisor.
          - If the item has no connection options, the name is also used as the kubeconfig context.
        type: raw
      kubeconfig:
        description: Path of a kubeconfig file.
        type: path
      context:
        description: The kubeconfig context.
        type: str
      host:
        description: URL of the Kubernetes API server.
        type: str
      api_key:
        description: A bearer token.
        type: str
      ca_cert:
        description: PEM file with the CA certificates to trust.
        type: path
      validate_certs:
        description: Whether to verify the API server's certificate.
        type: bool
      supervisor:
        description:
          - Log in through a Supervisor. Connection options that you omit here are taken from the task.
          - If you set another vCenter, another account or O(clusters[].supervisor.address), the audit checks only the
            inside of the cluster, and not its hosts, VM classes or namespace.
        type: dict
        suboptions:
          namespace:
            description: The vSphere Namespace.
            type: str
            required: true
          workload_cluster:
            description: The cluster in that namespace.
            type: str
            required: true
          address:
            description: The Supervisor's own address, as C(host) or C(host:port).
            type: str
          datacenter:
            description: The datacenter of the Supervisor.
            type: raw
            aliases: [datacenter_name]
          cluster:
            description: The vSphere cluster of the Supervisor. It is optional, because the namespace identifies it.
            type: raw
            aliases: [cluster_name]
          hostname:
            description: Name or address of the vCenter.
            type: str
          username:
            description: The vCenter user, with its domain.
            type: str
            aliases: [admin, user]
          password:
            description: The user's password.
            type: str
            aliases: [pass, pwd]
          port:
            description: The vCenter's HTTPS port.
            type: int
          validate_certs:
            description: Whether to verify certificates.
            type: bool
          ca_path:
            description: PEM file with the CA certificates of vCenter and the Supervisor.
            type: path
          proxy_host:
            description: An HTTP proxy to tunnel through.
            type: str
          proxy_port:
            description: The proxy's port.
            type: int
      standalone:
        description:
          - A standalone TKG cluster. It is checked only if this item has its own connection options, and no default
            connection is used.
        type: bool
        default: false
      expected_nodes:
        description: The minimum number of GPU nodes. For a VKS cluster, the default is the size of its GPU pools.
        type: int
      cuda_version:
        description: A CUDA version, such as V("12.4"), that the nodes' driver must support.
        type: raw
      kubeflow:
        description:
          - Expect Kubeflow to be installed. If the audit finds Kubeflow, it checks it even without this option.
        type: dict
        suboptions:
          components:
            description: The components that are needed, as for M(gpuops.vsphere.kubeflow).
            type: raw
          registry:
            description: The private registry that all its images should come from.
            type: raw
  check_license:
    description: Ask each vGPU driver pod for its licence. Needs the rights C(create) and C(get) on C(pods/exec).
    type: bool
    default: true
  skip:
    description: Rules to skip, by id or by a pattern such as V(kubeflow.*). They are listed as not examined.
    type: raw
  fail_on:
    description:
      - Fail if there is a finding of this severity or higher. From highest to lowest, the severities are V(error),
        V(warning) and V(info).
      - The report files are still written, and the failed task still returns the full result.
    type: raw
    default: never
  fail_on_unexamined:
    description:
      - Also fail if a check could not be made. This excludes rules that you skipped and rules for which you declared
        nothing to check.
    type: bool
    default: false
  dest:
    description: The folder for the report files. It is created if it does not exist. Without it, nothing is written.
    type: path
  formats:
    description: One or both of V(html) and V(json).
    type: raw
    default: [html, json]
  name:
    description: The name of the report files, to which C(.html) or C(.json) is added.
    type: raw
    default: gpu-audit
requirements:
  - kubernetes >= 28.1 (the Python library), to look into clusters
notes:
  - The Read-only role is enough for most rules. The account also needs C(Host.Config.Image) to read driver versions
    before vSphere 9.1, C(StorageProfile.View) to read storage policies, and the role C(edit) on a vSphere Namespace to
    look inside its VKS clusters.
  - The task fails without findings if vCenter cannot be used and no cluster has a connection of its own.
seealso:
  - module: gpuops.vsphere.gpu_validate
  - module: gpuops.vsphere.gpu_capacity_report
"""

EXAMPLES = r"""
- name: Audit everything that this vCenter has, and fail on an error
  gpuops.vsphere.gpu_audit:
    dest: /srv/reports
    fail_on: error

- name: Audit one cluster that is not on vSphere
  gpuops.vsphere.gpu_audit:
    clusters:
      - kubeconfig: ~/.kube/training
        expected_nodes: 2
        cuda_version: "12.4"
"""

RETURN = r"""
findings:
  description:
    - The findings, sorted by severity with errors first. Within a severity, findings that stop running workloads come
      first, and the rest follow the order of the layers from host to notebook.
    - Each has the rule's C(id), a C(severity), the C(object), the C(evidence) and the C(fix).
  returned: when the audit ran
  type: list
  elements: dict
first_broken_link:
  description: The first finding of the severity V(error), or null.
  returned: when the audit ran
  type: dict
not_examined:
  description: The checks that could not be made, each with C(id), C(object), C(cause) and C(reason).
  returned: when the audit ran
  type: list
  elements: dict
rules:
  description:
    - Every rule with its C(id), what it C(expects), and the number of objects that C(passed), C(failed) or were
      C(not_examined).
    - Its C(status) is V(failed), V(not_examined), V(passed) or V(not_applicable), whichever comes first in this list
      and applies to at least one object.
  returned: when the audit ran
  type: list
  elements: dict
counts:
  description: The number of checks under C(error), C(warning), C(info), C(passed) and C(not_examined).
  returned: when the audit ran
  type: dict
lines:
  description: The audit as text for a terminal.
  returned: when the audit ran
  type: list
  elements: str
files:
  description:
    - The absolute paths of the report files, whether or not they changed. Check mode lists only those that are already
      up to date.
  returned: when the audit ran
  type: list
  elements: str
changes:
  description: The files that were written, or in check mode would be.
  returned: always
  type: list
  elements: str
"""

from dataclasses import replace
from datetime import datetime, timezone
from typing import Any

from ..module_utils._audit.io.gather import gather
from ..module_utils._audit.request import DIRECT, parse_request
from ..module_utils._audit.rule import examine, why_it_fails
from ..module_utils._audit.rules import RULE_IDS, RULES
from ..module_utils._core.errors import PreconditionFailed
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._core.timestamps import format_time
from ..module_utils._kube_login.io.options import kubernetes_spec, supervisor_spec
from ..module_utils._report import audit_lines, document
from ..module_utils._report.findings import first_broken_link, tally
from ..module_utils._report.io.files import parse_files, plan_files
from ..module_utils._vcenter.io.options import vcenter_spec


def make_plan(task: Task) -> Plan:
    request, files = parse_request(task.params, RULE_IDS), parse_files(task.params, ("html", "json"))
    facts, report = gather(task, request, format_time(datetime.now(timezone.utc)))
    audit = examine(RULES, facts, request.skip)
    summary = {"first_broken_link": first_broken_link(audit), "counts": tally(audit), "lines": audit_lines.lines(audit)}
    plan = plan_files(document.with_audit(report, audit), files, {**audit, **summary}, [])
    failure = why_it_fails(audit, request.fail_on, task.params["fail_on_unexamined"])
    if failure is None:
        return plan
    if task.check_mode:
        raise PreconditionFailed(failure, plan.result)

    def fail() -> dict[str, Any]:
        raise PreconditionFailed(failure, {**plan.result, "files": [str(file.path) for file in files]})

    return replace(plan, confirm=fail, always_confirm=True)


def cluster_spec() -> dict[str, Any]:
    connection, supervisor = kubernetes_spec(), supervisor_spec()
    # The task's own password comes before that of the environment.
    del supervisor["password"]["fallback"]
    for option in ("namespace", "workload_cluster"):
        supervisor[option]["required"] = True
    return {
        **{option: {key: value for key, value in connection[option].items() if key != "aliases"} for option in DIRECT},
        "name": {"type": "raw"},
        "supervisor": {"type": "dict", "options": supervisor},
        "standalone": {"type": "bool", "default": False},
        "expected_nodes": {"type": "int"},
        "cuda_version": {"type": "raw"},
        "kubeflow": {"type": "dict", "options": {"components": {"type": "raw"}, "registry": {"type": "raw"}}},
    }


def main() -> None:
    named = {"name": {"type": "raw", "required": True}}
    namespace = {**named, "vm_classes": {"type": "raw"}, "storage_policies": {"type": "raw"}}
    policy = {**named, "failures_to_tolerate": {"type": "int"}, "raid": {"type": "raw"}, "stripes": {"type": "int"}}
    vsan = {
        "cluster": {"type": "raw"},
        "datacenter": {"type": "raw"},
        "unmap": {"type": "bool"},
        "file_service": {"type": "bool"},
    }
    spec = vcenter_spec(
        discover={"type": "bool"},
        directpath_profiles={"type": "raw"},
        vm_classes={"type": "raw"},
        namespaces={"type": "list", "elements": "dict", "options": namespace},
        storage_policies={"type": "list", "elements": "dict", "options": policy},
        vsan_services={"type": "dict", "options": vsan},
        clusters={"type": "list", "elements": "dict", "options": cluster_spec()},
        check_license={"type": "bool", "default": True},
        skip={"type": "raw"},
        fail_on={"type": "raw", "default": "never"},
        fail_on_unexamined={"type": "bool", "default": False},
        dest={"type": "path"},
        formats={"type": "raw", "default": ["html", "json"]},
        name={"type": "raw", "default": "gpu-audit"},
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
