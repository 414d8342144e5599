# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: first_host_with
short_description: Check whether this host is the first in the play with its value of a fact
description:
  - The roles use this lookup so that one host acts for all hosts that have the same settings.
  - Unlike C(run_once), it picks one host for each distinct value, and ignores hosts that skipped the role.
  - With C(serial), only the hosts of the current batch are compared.
  - It is private to the collection, and can change in any release.
version_added: 0.3.0
author:
  - The gpuops.vsphere maintainers (!UNKNOWN)
options:
  _terms:
    description: The name of a fact or a registered result. Use dots to name a key inside it.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Let one host act for all hosts with the same settings
  ansible.builtin.include_tasks: converge.yml
  when: lookup('gpuops.vsphere.first_host_with', 'checked.fingerprint')
"""

RETURN = r"""
_raw:
  description: True if this host has a value, and no earlier host in the play has the same value.
  type: list
  elements: bool
"""

from collections.abc import Mapping
from typing import Any

from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[bool]:
        batch, host = list(variables["ansible_play_batch"]), variables["inventory_hostname"]
        # A host that has failed leaves the batch, but still runs the `always` tasks of the block that it acted in.
        earlier = batch[: batch.index(host)] if host in batch else []
        return [_is_first(host, earlier, variables["hostvars"], term) for term in terms]


def _is_first(host: str, earlier: list[str], hostvars: Mapping[str, Any], path: str) -> bool:
    own = _value(hostvars[host], path)
    # Ansible builds all of a host's variables for each read. Searching backwards, most hosts stop at their neighbour.
    return own is not None and all(_value(hostvars[other], path) != own for other in reversed(earlier))


def _value(variables: Any, path: str) -> Any:
    for key in path.split("."):
        variables = variables.get(key) if isinstance(variables, Mapping) else None
    return variables
