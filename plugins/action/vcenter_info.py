# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs before every vCenter and Kubernetes module; meta/runtime.yml routes them here.

It is named after one of them because ansible-test wants a module for each action plugin.
"""

from __future__ import annotations

import hashlib
import multiprocessing
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.plugins.action.normal import ActionModule as RunModule

from ..module_utils._core.plan import QUIET_VARIABLE
from ..module_utils._core.text import as_list
from ..plugin_utils._guard import guarded
from ..plugin_utils._inventory_logins import login_options
from ..plugin_utils._module_defaults import group_defaults
from ..plugin_utils._sealing import unsealed
from ..plugin_utils._site_file.handover import handed_over
from ..plugin_utils._site_file.shapes import CONNECTION_OPTIONS, module_options

ALIASES = {
    "username": ("admin", "user"),
    "password": ("pass", "pwd"),
    "cluster": ("cluster_name",),
    "datacenter": ("datacenter_name",),
}
PROXY_OPTIONS = ("proxy_host", "proxy_port")
KUBERNETES_MODULES = frozenset(
    {
        "gpu_node_info",
        "gpu_operator",
        "gpu_validate",
        "kubeflow",
        "network_operator",
        "tkg_cluster",
        "tkg_cluster_info",
        "tkg_standalone_cluster",
        "volume_validate",
    }
)
JOURNAL_MODULES = frozenset({"gpu_driver", "host_maintenance", "host_reboot", "host_rollout_info", "vm_gpu"})
OWN_PLAYBOOKS = Path(__file__).resolve().parents[2] / "playbooks"
UNORDERED_STRATEGIES = ("free", "host_pinned")

# A role hands an item of the site file to its module through this variable. Writing each option with
# `default(omit)` would bypass module_defaults, and a templated `args` draws a warning on every task.
ROLE_OPTIONS = "__gpuops_options"
# Set while a real run first goes through its tasks in check mode. The run proper then reports changes and warnings.
PREFLIGHT = "__gpuops_preflight"
REHEARSING = "__gpuops_rehearsing"


class ActionModule(RunModule):  # type: ignore[misc]
    @guarded
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        variables = task_vars or {}
        module, args = self._task.action.rpartition(".")[2], self._task.args
        of_role = unsealed(self._variable(variables, ROLE_OPTIONS))
        for option, value in handed_over(of_role, module_options(module)).items() if of_role else ():
            for alias in ALIASES.get(option, ()):
                args.pop(alias, None)
            args[option] = value
        if module not in KUBERNETES_MODULES:
            args.update(self._absent_connection_options(args, variables))
        elif isinstance(args.get("supervisor"), Mapping):
            login = {**args["supervisor"], **self._defaults_of_vcenter_modules(args["supervisor"])}
            args["supervisor"] = {**login, **self._absent_connection_options(login, variables)}
        if module in JOURNAL_MODULES and not args.get("run_id"):
            args["run_id"] = _run_id()
        if module == "host_rollout_info":
            self._refuse_unordered_play(variables)
        self._prefer_own_python(variables)
        preflight = self._variable(variables, PREFLIGHT) or self._variable(variables, REHEARSING)
        if not (self._task.check_mode and preflight):
            return dict(super().run(tmp, variables))
        # Newer cores print a module's warnings before they return its result, so the module has to hold them back.
        self._task.environment = [*as_list(self._task.environment or []), {QUIET_VARIABLE: "1"}]
        return {**super().run(tmp, variables), "changed": False}

    def _low_level_execute_command(self, cmd: str, *args: Any, **options: Any) -> Any:
        """A local module runs in the playbook's folder. For our playbooks, relative paths must mean the user's."""
        if self._connection.transport == "local" and Path(self._loader.get_basedir()).resolve() == OWN_PLAYBOOKS:
            options["chdir"] = shlex.quote(str(Path.cwd()))
        return super()._low_level_execute_command(cmd, *args, **options)

    def _variable(self, variables: Mapping[str, Any], name: str, default: Any = None) -> Any:
        return self._templar.template(variables[name]) if name in variables else default

    def _defaults_of_vcenter_modules(self, supervisor: Mapping[str, Any]) -> dict[str, Any]:
        """Without them, a role would make its namespace in one vCenter and its cluster in that of VMWARE_HOST."""
        absent = _absent(supervisor, (*CONNECTION_OPTIONS, *PROXY_OPTIONS))
        names = [name for option in absent for name in (option, *ALIASES.get(option, ()))]
        return group_defaults(self._task, "vcenter", names, self._templar.template)

    def _absent_connection_options(self, given: Mapping[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        absent = _absent(given, CONNECTION_OPTIONS)
        values = {option: self._variable(variables, f"gpuops_vcenter_{option}") for option in absent}
        found = {option: value for option, value in values.items() if value is not None}
        own = {name: value for name, value in given.items() if value is not None}
        own.update({option: own[alias] for option in ALIASES for alias in ALIASES[option] if alias in own})
        return {**found, **login_options({**own, **found})}

    def _refuse_unordered_play(self, variables: Mapping[str, Any]) -> None:
        strategy = self._task.get_play().strategy.rpartition(".")[2]
        if strategy in UNORDERED_STRATEGIES and len(variables.get("ansible_play_batch", ())) > 1:
            raise AnsibleActionFail(
                f"With the strategy {strategy}, the play's hosts do not wait for each other, so a rollout could not "
                "keep to its limit of unavailable hosts. Use the linear strategy for this play."
            )

    def _prefer_own_python(self, variables: dict[str, Any]) -> None:
        """For a localhost that is listed in the inventory, Ansible picks the system's Python, without our libraries."""
        delegate = self._task.delegate_to
        target = variables["ansible_delegated_vars"][delegate] if delegate else variables
        chosen = constants.config.get_config_value("INTERPRETER_PYTHON", variables=target)
        if self._connection.transport == "local" and str(chosen).startswith("auto"):
            target["ansible_python_interpreter"] = variables["ansible_playbook_python"]


def _absent(given: Mapping[str, Any], options: tuple[str, ...]) -> list[str]:
    return [option for option in options if all(given.get(name) is None for name in (option, *ALIASES.get(option, ())))]


def _run_id() -> str:
    """The same in every worker of one playbook run, since they inherit its random key, and different in the next."""
    return hashlib.sha256(multiprocessing.current_process().authkey).hexdigest()[:12]
