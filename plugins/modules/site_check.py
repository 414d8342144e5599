#!/usr/bin/python
# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: site_check
short_description: Check the variables of the roles, without contacting anything
description:
  - The module fails if a role variable has the wrong type, or contains a misspelt key at any depth. The error suggests
    the correct key, and never shows the value of a key.
  - The module also fails on a typo in the name of a variable that selects what a run works on, such as
    C(esxi_gpu_host) for C(esxi_gpu_hosts). A typo in the name of any other variable causes a warning.
  - Every role and playbook of the collection begins with this module. You can also run it alone, for example to check
    a site file in a CI pipeline.
  - A variable whose template cannot be rendered, such as one with a secret that was not given, is checked as written.
version_added: 0.2.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.vsphere.attributes.read
options:
  roles:
    description: The roles whose variables are checked, by their short names. By default, all roles are checked.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Check the variables of every role
  gpuops.vsphere.site_check:

- name: Check the variables of two roles
  gpuops.vsphere.site_check:
    roles: [esxi_gpu, gpu_report]
"""

RETURN = r"""
variables:
  description: The roles' variables that are set, each with V(false) if its value is empty or false, and else V(true).
  returned: success
  type: dict
  sample: {esxi_gpu_graphics: true, gpu_report_dest: false}
with_absent_items:
  description: The variables for VM classes, namespaces and clusters that have an item whose C(state) is V(absent).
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
  version_added: 0.3.0
fingerprint:
  description: A digest that is equal for hosts of the play with the same settings. Compare it only within one task.
  returned: success
  type: str
vcenter:
  description: A digest that is equal for hosts of the play that use the same vCenter. Compare it only within one task.
  returned: success
  type: str
"""
