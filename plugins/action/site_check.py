# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Checks the roles' variables on the controller. plugins/modules/site_check.py has the documentation."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase

from ..module_utils._core.errors import InvalidInput
from ..module_utils._core.text import near_names
from ..plugin_utils._guard import guarded
from ..plugin_utils._module_defaults import group_defaults
from ..plugin_utils._roles.common import fingerprint
from ..plugin_utils._sealing import run_digest
from ..plugin_utils._site_file import shapes
from ..plugin_utils._site_file.removals import REMOVABLE, absent_items
from ..plugin_utils._site_file.spelling import blank_targets, judged_near_misses, misspelt_keys

ADDRESS = {"hostname": "VMWARE_HOST", "port": "VMWARE_PORT"}
# With the vCenter and a role's own variables, these determine whether two hosts of a play declare the same.
PLACE_DEFAULTS = {
    "vcenter": ("datacenter", "datacenter_name", "cluster", "cluster_name"),
    "kubernetes": ("kubeconfig", "context", "host", "supervisor"),
}
PLACE_ENVIRONMENT = ("KUBECONFIG", "K8S_AUTH_KUBECONFIG", "K8S_AUTH_CONTEXT", "K8S_AUTH_HOST")

# Ansible imports this file once, and then forks a worker for each host and task. The workers inherit what is loaded
# here. Otherwise, every worker of a large inventory would load it again.
shapes.role_variables("esxi_gpu")
importlib.import_module("..filter.role_logic", __package__)


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    @guarded
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        variables = task_vars or {}
        super().run(tmp, variables)
        args = self.validate_argument_spec({"roles": {"type": "list", "elements": "str"}})[1]
        known = shapes.role_names()
        roles = known if args["roles"] is None else args["roles"]
        errors = [f"There is no role '{role}'.{near_names(role, known)}" for role in roles if role not in known]
        given: dict[str, bool] = {}
        with_absent_items = []
        declaration = self._place(variables)
        in_effect = list(shapes.shared_variables())
        for role in (role for role in roles if role in known):
            declared = {name: shape for name, shape in shapes.role_variables(role).items() if name in variables}
            values = self._rendered(variables, tuple(declared))
            checked = ArgumentSpecValidator(shapes.argument_spec(role)).validate(values)
            errors += [f"{message.rstrip('.')}." for message in checked.error_messages]
            for name, shape in declared.items():
                errors += misspelt_keys(values.get(name, variables[name]), shape, name)
                given[name] = bool(values.get(name, True))
                if name in REMOVABLE:
                    absent, contradictions = absent_items(values.get(name, variables[name]), name)
                    errors += contradictions
                    with_absent_items += [name] if absent else []
            declaration.update(values)
            in_effect += shapes.argument_spec(role)
        typos, warnings = judged_near_misses(variables, shapes.variable_names(), in_effect)
        errors += typos + blank_targets(variables, in_effect)
        result = {"changed": False, "warnings": warnings}
        if errors:
            return {**result, "failed": True, "msg": " ".join(errors), "error_code": InvalidInput.code}
        # The task's id keeps what a host registered in an earlier run of the role from matching.
        compared = {"fingerprint": declaration, "vcenter": declaration["address"]}
        digests = {key: run_digest(fingerprint([self._task._uuid, value])) for key, value in compared.items()}
        found = {"variables": given, "with_absent_items": with_absent_items}
        return {**result, **found, "check_mode": bool(self._task.check_mode), **digests}

    def _place(self, variables: Mapping[str, Any]) -> dict[str, Any]:
        """Where this host's tasks would connect. What all hosts share, as the controller's environment, is left out."""
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)
        named = self._rendered(variables, tuple(f"gpuops_vcenter_{option}" for option in ADDRESS))
        defaults = self._defaults("vcenter", tuple(ADDRESS))
        address = [
            str(defaults.get(option) or named.get(f"gpuops_vcenter_{option}") or environment.get(fallback))
            for option, fallback in ADDRESS.items()
        ]
        return {
            "address": address,
            "defaults": [self._defaults(group, options) for group, options in PLACE_DEFAULTS.items()],
            "environment": [environment.get(name) for name in PLACE_ENVIRONMENT],
        }

    def _defaults(self, group: str, options: tuple[str, ...]) -> dict[str, Any]:
        try:
            return group_defaults(self._task, group, options, self._templar.template)
        except AnsibleError:
            return {}

    def _rendered(self, variables: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
        """Skips a template that fails, such as a secret that was not given. The stage that needs it reports that."""
        values = {}
        for name in (name for name in names if name in variables):
            try:
                values[name] = self._templar.template(variables[name])
            except AnsibleError:
                continue
        return values
