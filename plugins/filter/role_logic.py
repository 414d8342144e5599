# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: role_logic
short_description: Run a piece of the logic of this collection's roles
description:
  - The roles keep order and task names, and leave all computing to Python through this filter.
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
    description: The file in C(plugin_utils/_roles) and the function in it, joined by a dot.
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

import importlib
import re
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError
from ansible.release import __version__ as CORE_VERSION
from jinja2 import Undefined

from ..module_utils._core.errors import GpuopsError
from ..module_utils._core.text import version_numbers
from ..plugin_utils import _roles
from ..plugin_utils._guard import ANSIBLES_OWN, error_text


def _with_nulls(inputs: Any) -> Any:
    """Before ansible-core 2.19, a variable whose template gives null arrives as an empty string."""
    if version_numbers(CORE_VERSION) >= (2, 19) or not isinstance(inputs, dict):
        return inputs
    return {key: None if value == "" else value for key, value in inputs.items()}


def _undefined_variable(inputs: Any) -> str | None:
    """Before ansible-core 2.19, one undefined variable makes all inputs undefined. The hint quotes their secrets."""
    names = re.findall(r"'(\w+)' is undefined", str(inputs._undefined_hint)) if isinstance(inputs, Undefined) else []
    return f"The variable '{names[-1]}' is undefined." if names else None


def role_logic(first: Any, function: str, *args: Any, **keywords: Any) -> Any:
    file, name = function.split(".")
    try:
        return getattr(importlib.import_module(f"{_roles.__name__}.{file}"), name)(
            _with_nulls(first), *args, **keywords
        )
    except GpuopsError as error:
        raise AnsibleFilterError(_undefined_variable(first) or error.message) from None
    except ANSIBLES_OWN:
        raise
    except Exception as error:
        raise AnsibleFilterError(_undefined_variable(first) or error_text(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"role_logic": role_logic}
