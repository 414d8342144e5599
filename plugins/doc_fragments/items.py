# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  items:
    description:
      - Manages several objects in one task. Use it instead of O(name). Each item is a mapping with C(name) and any
        other options of this module. An option that an item omits is taken from the task.
      - The items share their sessions and queries. All items are checked before anything is changed, and they are then
        applied in order. An error names the item that failed.
    type: list
    elements: dict
    version_added: 0.3.0
"""
