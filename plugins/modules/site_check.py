#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: site_check
short_description: Check the variables of the roles, without contacting anything
description:
  - Fails on a variable of the wrong type, and on a misspelt key at any depth inside one. It names the key that was
    probably meant, and shows no value of a key.
  - Fails on a near miss of a variable that chooses what a run touches, such as C(esxi_gpu_host) for
    C(esxi_gpu_hosts). Warns about a near miss of any other of the collection's variables.
  - Every role and playbook of the collection begins with it. Alone, it checks a site file in a pipeline.
  - A variable whose template cannot be rendered, such as one with a secret that was not given, is checked as written.
version_added: 0.2.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.attributes.read
options:
  roles:
    description: The roles whose variables are checked, by their short names. By default all.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Check the variables of every role
  gpuops.vsphere.site_check:

- name: Check those of two roles
  gpuops.vsphere.site_check:
    roles: [esxi_gpu, gpu_report]
"""

RETURN = r"""
variables:
  description: The roles' variables that are set, each with whether it holds more than an empty or false value.
  returned: success
  type: dict
  sample: {esxi_gpu_graphics: true, gpu_report_dest: false}
with_absent_items:
  description: Those of the lists of VM classes, namespaces and clusters that have an item with C(state) V(absent).
  returned: success
  type: list
  elements: str
  version_added: 0.3.0
check_mode:
  description:
    - Whether this task runs in check mode. Unlike the variable C(ansible_check_mode), it also follows the keyword
      C(check_mode) of a play, role or block.
  returned: success
  type: bool
fingerprint:
  description: The same for those hosts of a play that declare the same, within one task.
  returned: success
  type: str
vcenter:
  description: The same for those hosts of a play whose tasks go to the same vCenter, within one task.
  returned: success
  type: str
"""
