#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: plan_file
short_description: Write the plan or the record of one of the collection's playbooks
description:
  - The collection's playbooks that make changes call this module at their start and at their end. You do not need to
    call it yourself. To get the file, set the variable C(gpuops_plan_dest) for the playbook.
  - With C(--check), the Markdown file lists what a real run would do. In a real run it records what was done, even if
    the run fails.
  - The file lists the outages, the batches of hosts, all changes, and the C(allow_*) options that are missing.
  - The file only describes the run, so it is written in check mode too and never counts as a change.
version_added: 0.3.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.attributes.read
options:
  state:
    description:
      - V(started) begins to collect what the modules report, and checks that the file can be written.
      - V(finished) completes the file. It fails if check mode has found that C(allow_*) options are missing.
      - V(failed) is for a C(rescue) section. It completes the file, and fails with the message of the failed task.
    type: str
    required: true
    choices: [started, finished, failed]
  playbook:
    description: The playbook's name, for the title of the file. Required with O(state=started).
    type: str
  dest:
    description:
      - With O(state=started), the file on the controller. Its folder is created, and an existing file is replaced.
      - If you omit this option, no file is written.
    type: raw
  allow_reboot:
    description: With O(state=finished) or O(state=failed), whether the run was allowed to reboot hosts.
    type: raw
  missing:
    description: With O(state=finished), more missing options to list. Each item has C(options), C(task) and C(reason).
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
