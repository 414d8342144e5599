#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_export
short_description: Export the GPU configuration of a vCenter as a site file and a snapshot
description:
  - Writes C(site.yml), a file of variables for the playbook C(gpuops.vsphere.site). It declares the current state of
    the GPU hosts, their driver, the DirectPath Profiles, the VM classes, the vSphere Namespaces, and the VKS clusters
    with NVIDIA's operators. Running that playbook with the file changes nothing.
  - Writes C(snapshot.json), which C(make simulate) in a checkout of this collection uses to simulate your vCenter.
  - Neither file contains a secret.
  - Anything that the module could not read or could not declare is listed in the result, and as a comment in the site
    file.
  - The module never overwrites a file that you edited or that no export wrote. It writes C(site.new.yml) or
    C(snapshot.new.json) instead.
  - Changes nothing in vCenter or in a cluster. The playbook C(gpuops.vsphere.export) runs this module.
version_added: 0.3.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.attributes
options:
  dest:
    description: The folder for the two files. It is created if it does not exist.
    type: path
    required: true
  anonymize:
    description:
      - Replace every name and address in the snapshot, so that you can attach it to a bug report.
      - The site file still has the real names.
    type: bool
    default: false
notes:
  - The Read-only role is enough. To export the host driver, the account also needs C(Host.Config.Image) and
    C(VcIntegrity.lifecycleSoftwareSpecification.Read). To export storage policies by name, it needs
    C(StorageProfile.View).
  - To export VKS clusters, you need the Python library C(kubernetes) and a role on their vSphere Namespace. To export
    their operators, you need the role C(edit) and the program C(helm).
  - The module recognises an edited file by the checksums that it keeps in C(.gpuops-export.sha256) in O(dest).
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
  description: The absolute path of the site file, whether or not it changed.
  returned: success
  type: str
snapshot:
  description: The absolute path of the snapshot, whether or not it changed.
  returned: success
  type: str
not_seen:
  description: Each part of the vCenter that the module could not read, with the reason.
  returned: success
  type: list
  elements: str
left_out:
  description: Each object or setting that exists but that the site file does not declare, with the reason.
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
            f"'{file.instead_of}' was edited, or was not written by an export, so it was not overwritten. "
            f"The export is in '{file.path.name}' in the same folder."
            for file in files
            if file.instead_of
        ],
    )


def main() -> None:
    spec = vcenter_spec(dest={"type": "path", "required": True}, anonymize={"type": "bool", "default": False})
    run(spec, make_plan)


if __name__ == "__main__":
    main()
