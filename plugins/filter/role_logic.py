# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: role_logic
short_description: Call a Python function for one of this collection's roles
description:
  - The roles call it where plain Jinja would be hard to read, such as to group hosts by their settings.
  - It is private to the collection, and can change in any release.
version_added: 0.1.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
positional: function
options:
  _input:
    description: The first argument of the function. Further arguments follow its name.
    type: raw
    required: true
  function:
    description: The function, as C(file.function). C(plugin_utils/_roles/functions.py) lists the valid names.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Show the GPU nodes
  ansible.builtin.debug:
    msg: "{{ nodes | gpuops.vsphere.role_logic('tables.node_table') }}"
"""

RETURN = r"""
_value:
  description: What the function returns.
  type: raw
"""

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError
from jinja2 import Undefined

from ..module_utils._core.errors import GpuopsError
from ..plugin_utils._guard import ANSIBLES_OWN, error_text
from ..plugin_utils._old_cores import undefined_variable, with_nulls
from ..plugin_utils._roles.functions import FUNCTIONS


def _undefined_variable(inputs: Any) -> str | None:
    """Before ansible-core 2.19, one undefined variable makes all inputs undefined."""
    return undefined_variable(str(inputs._undefined_hint)) if isinstance(inputs, Undefined) else None


def role_logic(first: Any, function: str, *args: Any, **keywords: Any) -> Any:
    try:
        return FUNCTIONS[function](with_nulls(first), *args, **keywords)
    except GpuopsError as error:
        raise AnsibleFilterError(_undefined_variable(first) or error.message) from None
    except ANSIBLES_OWN:
        raise
    except Exception as error:
        raise AnsibleFilterError(_undefined_variable(first) or error_text(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"role_logic": role_logic}
