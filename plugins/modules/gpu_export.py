#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_export
short_description: Write the GPU side of a vCenter as a site file and a snapshot
description:
  - Writes C(site.yml), which declares the GPU hosts, their driver, the DirectPath Profiles, the VM classes, the vSphere
    Namespaces, and the workload clusters with NVIDIA's operators, as they are. The playbook C(gpuops.vsphere.site)
    finds nothing to change with it.
  - Writes C(snapshot.json), from which a checkout of this collection can simulate the estate.
  - Neither file holds a secret. What could not be read or declared is returned, and is a comment in the site file.
  - A file that was edited, or that no export wrote, is never overwritten. The export then goes beside it, as
    C(site.new.yml) or C(snapshot.new.json).
  - Changes nothing in vCenter or in a cluster. The playbook C(gpuops.vsphere.export) runs this module.
version_added: 0.3.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
options:
  dest:
    description: The folder for the files, which is created if need be.
    type: path
    required: true
  anonymize:
    description:
      - Replace every name and address in the snapshot, so that it can go into a bug report.
      - The site file keeps them.
    type: bool
    default: false
notes:
  - Needs only the Read-only role. For the host driver, add C(Host.Config.Image) and
    C(VcIntegrity.lifecycleSoftwareSpecification.Read), and for the names of storage policies C(StorageProfile.View).
  - Workload clusters need the Python library C(kubernetes) and a role on their vSphere Namespace. Their operators need
    the role C(edit) and the program C(helm).
  - The file C(.gpuops-export.sha256) in O(dest) records what was written. That is how an edit is recognised.
seealso:
  - module: gpuops.vsphere.gpu_info
  - module: gpuops.vsphere.gpu_audit
"""

EXAMPLES = r"""
- name: Export one cluster, with a snapshot for a bug report
  gpuops.vsphere.gpu_export:
    cluster: GPU Cluster
    dest: estate
    anonymize: true
"""

RETURN = r"""
site_file:
  description: The absolute path of the site file, rewritten or not.
  returned: success
  type: str
snapshot:
  description: The absolute path of the snapshot, rewritten or not.
  returned: success
  type: str
not_seen:
  description: What could not be read, and why, one sentence or two each.
  returned: success
  type: list
  elements: str
left_out:
  description: What the estate has and the site file does not declare, and why.
  returned: success
  type: list
  elements: str
changes:
  description: What was changed, or in check mode would be, one readable line each.
  returned: always
  type: list
  elements: str
"""

from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._estate.io.estate import read_estate
from ..module_utils._estate.io.files import parse_folder, place_files, write_steps
from ..module_utils._estate.io.snapshot import read_snapshot
from ..module_utils._estate.site_file import site_document
from ..module_utils._estate.site_text import omissions_in, render
from ..module_utils._estate.snapshot import snapshot_text
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.options import vcenter_connection, vcenter_spec
from ..module_utils._vcenter.io.vcenter import vcenter_session


def make_plan(task: Task) -> Plan:
    scope, folder = parse_scope(task.params), parse_folder(task.params["dest"])
    connection = vcenter_connection(task.params, task.warn)
    vcenter = task.enter(vcenter_session(connection))
    estate = read_estate(task, vcenter, scope, connection)
    snapshot, unread = read_snapshot(vcenter, estate, task.params["anonymize"])
    site = site_document(estate, vcenter.soap.about())
    files = place_files(folder, {"site.yml": render(site), "snapshot.json": snapshot_text(snapshot)})
    stale = {str(file.path): "out of date" if file.found else "absent" for file in files if not file.is_current}
    return Plan(
        result={
            "site_file": str(files[0].path),
            "snapshot": str(files[1].path),
            "not_seen": [*estate.unread, *unread],
            "left_out": list(omissions_in(site)),
        },
        steps=write_steps(files),
        before=stale,
        after=dict.fromkeys(stale, "current"),
        warnings=[
            f"'{file.instead_of}' was edited, or not written by an export, so it is left alone. "
            f"The export is in '{file.path.name}' beside it."
            for file in files
            if file.instead_of
        ],
    )


def main() -> None:
    spec = vcenter_spec(dest={"type": "path", "required": True}, anonymize={"type": "bool", "default": False})
    run(spec, make_plan)


if __name__ == "__main__":
    main()
