# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Changes nothing in check mode, and predicts the C(changed) and C(changes) of a real run.
    support: full
  diff_mode:
    description: Shows what changes, or would change, in diff mode.
    support: full
  idempotent:
    description: A second run with the same options changes nothing and sends no write request.
    support: full
requirements:
  - Python >= 3.9
"""

    READ = r"""
options: {}
attributes:
  check_mode:
    description: Runs in check mode as it does otherwise.
    support: full
  diff_mode:
    description: Shows what changes in diff mode.
    support: N/A
    details: This module only reads.
  idempotent:
    description: A second run with the same options changes nothing and sends no write request.
    support: full
requirements:
  - Python >= 3.9
"""
