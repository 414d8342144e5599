# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  items:
    description:
      - A whole list in one task, in place of O(name). Each item is a mapping with C(name) and any other options of this
        module. What an item leaves out comes from the task.
      - The items share their logins and reads. All are checked before the first write, and then changed in order. A
        failure names its item.
    type: list
    elements: dict
"""
