#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_capacity_report
short_description: Write GPU capacity as an HTML page, JSON, CSV, Prometheus metrics or a table
description:
  - Writes a report to files. The report has the capacity of each profile, each GPU with its VMs and load, the owners
    of the VMs, pending reboots, and the settings that differ between the hosts of a cluster (drift).
  - The capacity figures are the same as in M(gpuops.vsphere.dpp_capacity), so they are an estimate before vSphere 9.
    The owners and the load are the same as in M(gpuops.vsphere.gpu_usage_info).
  - A file is replaced atomically, and only if something other than its time stamp would change. The load of busy GPUs
    differs in most runs. RV(only_load_changed) is true if nothing else differs.
  - Changes nothing in vCenter.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.vcenter
  - gpuops.vsphere.usage
  - gpuops.vsphere.attributes
options:
  dest:
    description: The folder for the files, which is created if necessary. If you omit it, nothing is written.
    type: path
  formats:
    description: One or more of V(html), V(json), V(csv), V(prometheus) and V(table), in any letter case.
    type: raw
    default: [html, json]
  name:
    description:
      - The base name of the files, to which C(.html), C(.json), C(.csv), C(.prom) or C(.txt) is added.
      - V(csv) also writes the owners to C(<name>-usage.csv), and the GPUs to C(<name>-gpus.csv).
    type: raw
    default: gpu-capacity
  per_host:
    description: Also get the figures of each host for the heat map. On vSphere 9, this takes one request per host.
    type: bool
    default: true
  vgpu_profiles:
    description:
      - Report only this vGPU profile, or this list of vGPU profiles.
      - By default, the report covers every DirectPath Profile. For a GPU model that has no DirectPath Profile, it
        covers everything that the hosts offer.
    type: raw
  driver_packages:
    description:
      - Read each GPU host's NVIDIA packages. Before vSphere 9.1, the report needs this to compare driver versions.
      - Costs one request for each GPU host, and needs the privilege C(Host.Config.Image).
    type: bool
    default: false
  src:
    description:
      - A JSON report of this or an earlier release, to render instead of reading vCenter.
      - The whole report is rendered. The connection, the scope and the options that select figures are ignored.
    type: path
notes:
  - Needs only the Read-only role, on the hosts in scope and on all their VMs.
  - The files name hosts and VMs. A new file gets the permissions that the umask allows, and an old one keeps its own.
seealso:
  - module: gpuops.vsphere.dpp_capacity
  - module: gpuops.vsphere.gpu_info
  - module: gpuops.vsphere.gpu_usage_info
"""

EXAMPLES = r"""
- name: Feed node_exporter's textfile collector
  gpuops.vsphere.gpu_capacity_report:
    dest: /var/lib/node_exporter/textfile
    formats: prometheus

- name: Turn a report from the archive into a page
  gpuops.vsphere.gpu_capacity_report:
    src: /srv/reports/march/gpu-capacity.json
    dest: /srv/reports/march
    formats: html
"""

RETURN = r"""
files:
  description: The absolute paths of the files, rewritten or not. In check mode, only those that are up to date.
  returned: success
  type: list
  elements: str
table:
  description: The lines of the tables of capacity and owners, shortened to fit a terminal.
  returned: success
  type: list
  elements: str
capacity:
  description:
    - The rows of M(gpuops.vsphere.dpp_capacity) for each cluster and standalone host.
    - The rows for the hosts of clusters are only in the files.
  returned: success
  type: list
  elements: dict
usage:
  description: The C(usage) of M(gpuops.vsphere.gpu_usage_info). Null if O(src) has none.
  returned: success
  type: list
  elements: dict
  version_added: 0.3.0
only_load_changed:
  description: Whether the files were rewritten only because the load of the GPUs has changed.
  returned: success
  type: bool
  version_added: 0.3.0
changes:
  description: One line of text for each change that was made, or that would be made in check mode.
  returned: always
  type: list
  elements: str
"""

from dataclasses import replace
from datetime import datetime, timezone

from ..module_utils._capacity.dpp import parse_selection
from ..module_utils._core.io.runner import Task, run
from ..module_utils._core.plan import Plan
from ..module_utils._core.timestamps import format_time
from ..module_utils._report.capacity_lines import capacity_table
from ..module_utils._report.io.files import only_refreshes, open_report, parse_files, plan_files
from ..module_utils._report.io.vcenter import read_report
from ..module_utils._report.usage_lines import usage_table
from ..module_utils._usage.request import SPEC, parse_request
from ..module_utils._vcenter.inventory import parse_scope
from ..module_utils._vcenter.io.options import vcenter_spec
from ..module_utils._vcenter.io.session import open_vcenter


def make_plan(task: Task) -> Plan:
    params = task.params
    scope, selection, files = parse_scope(params), parse_selection(params), parse_files(params)
    request = parse_request(params)
    warnings: list[str] = []
    if params["src"] is None:
        now = format_time(datetime.now(timezone.utc))
        vcenter = open_vcenter(task)
        report, warnings = read_report(
            vcenter, scope, selection, request, params["per_host"], params["driver_packages"], now
        )
    else:
        report = open_report(params["src"])
    totals = [row for row in report["capacity"] if not (row["cluster_moid"] and row["host_moid"])]
    lines = [*capacity_table(report), *usage_table(report)]
    plan = plan_files(report, files, {"capacity": totals, "usage": report.get("usage"), "table": lines}, warnings)
    return replace(plan, result={**plan.result, "only_load_changed": only_refreshes(plan)})


def main() -> None:
    spec = vcenter_spec(
        dest={"type": "path"},
        formats={"type": "raw", "default": ["html", "json"]},
        name={"type": "raw", "default": "gpu-capacity"},
        per_host={"type": "bool", "default": True},
        vgpu_profiles={"type": "raw"},
        driver_packages={"type": "bool", "default": False},
        src={"type": "path"},
        **SPEC,
    )
    run(spec, make_plan)


if __name__ == "__main__":
    main()
