#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: plan_file
short_description: Write the plan or the record of one of the collection's playbooks
description:
  - The playbooks that write begin and end with it. To use it, give them the variable C(gpuops_plan_dest).
  - Under C(--check) the Markdown file is the plan. Otherwise it says what was done, also if the run fails.
  - It lists the outages, then the batches of hosts, then every change, and then the missing C(allow_*) options.
  - The file describes the run and is no part of it, so it is written in check mode too and never counts as a change.
version_added: 0.3.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.attributes.read
options:
  state:
    description:
      - V(started) begins to collect what the modules report, and proves that the file can be written.
      - V(finished) completes the file. It fails if check mode has found that C(allow_*) options are missing.
      - V(failed) is for a C(rescue) section. It completes the file, and fails with the message of the failed task.
    type: str
    required: true
    choices: [started, finished, failed]
  playbook:
    description: The name for the title. Required with O(state=started).
    type: str
  dest:
    description:
      - With O(state=started), the file on the controller. Its folder is created, and an existing file is replaced.
      - Without it no file is written.
    type: raw
  allow_reboot:
    description: When the run ends, whether it was allowed to reboot hosts.
    type: raw
  missing:
    description: With O(state=finished), further missing permissions, each with C(options), C(task) and C(reason).
    type: list
    elements: dict
    default: []
"""

EXAMPLES = r"""
- name: Start the plan file
  gpuops.vsphere.plan_file:
    state: started
    playbook: site
    dest: plan.md

- name: Finish the plan file
  gpuops.vsphere.plan_file:
    state: finished
"""

RETURN = r"""
dest:
  description: The absolute path of the file, or V(null).
  returned: success, and when it reports a failed run
  type: str
needs:
  description: The C(allow_*) options that are missing.
  returned: when the run ends
  type: list
  elements: str
  sample: [esxi_gpu_allow_reboot, allow_driver_restart]
"""
