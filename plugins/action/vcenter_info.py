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
from ansible.errors import AnsibleActionFail, AnsibleUndefinedVariable
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action.normal import ActionModule as RunModule

from ..module_utils._core.documents import without_none
from ..module_utils._core.errors import InvalidInput
from ..module_utils._core.plan import QUIET_VARIABLE
from ..module_utils._core.text import as_list
from ..plugin_utils._guard import guarded
from ..plugin_utils._inventory_logins import login_options
from ..plugin_utils._module_defaults import group_defaults
from ..plugin_utils._old_cores import undefined_variable, with_nulls
from ..plugin_utils._plan_file.run_log import RunLog
from ..plugin_utils._roles.kube_target import clusters_on_vsphere
from ..plugin_utils._sealing import unsealed
from ..plugin_utils._site_file.handover import handed_over
from ..plugin_utils._site_file.shapes import CONNECTION_OPTIONS, Shape, module_options

PROXY_OPTIONS = ("proxy_host", "proxy_port")
OWN_PLAYBOOKS = Path(__file__).resolve().parents[2] / "playbooks"
UNORDERED_STRATEGIES = ("free", "host_pinned")

# A role hands a part of the site file to its module through this variable of the task. Writing each option with
# `default(omit)` would bypass module_defaults, and a templated `args` draws a warning on every task.
# It is a mapping of options, or a list of such: first the role's own variables, then what overrides them.
# In a list, null means left out.
ROLE_OPTIONS = "__gpuops_options"
# True while a real run first goes through its tasks in check mode.
PREFLIGHT = "__gpuops_preflight"
# The name of the collection's playbook that the task is part of.
PLAYBOOK = "__gpuops_playbook"

Options = Mapping[str, Shape]


class ActionModule(RunModule):  # type: ignore[misc]
    @guarded
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        variables = task_vars or {}
        module = self._task.action.rpartition(".")[2]
        options = module_options(module)
        self._take_options_from_role(options, variables)
        if "hostname" in options:
            self._complete_vcenter_login(options, variables)
        if "supervisor" in options:
            self._task.args.update(self._supervisor_login(self._task.args, options, variables))
        if "kubernetes_clusters" in options:
            self._complete_clusters(options["kubernetes_clusters"]["options"], variables)
        if "run_id" in options:
            self._task.args["run_id"] = self._task.args.get("run_id") or _run_id()
        log = RunLog.current() if PLAYBOOK in variables else None
        if module == "host_rollout_info":
            self._refuse_unordered_play(variables)
            if log:
                log.note_hosts_stage()
        self._prefer_own_python(variables)
        if self._task.check_mode and self._variable(variables, PREFLIGHT):
            return self._run_as_preflight(variables)
        return self._run_for_plan_file(log, variables) if log else dict(super().run(tmp, variables))

    def _take_options_from_role(self, options: Options, variables: Mapping[str, Any]) -> None:
        given = unsealed(self._variable(variables, ROLE_OPTIONS)) or {}
        layers = map(without_none, [with_nulls(given[0]), *given[1:]]) if isinstance(given, list) else [given]
        for layer in layers:
            if "items" in layer:
                layer["items"] = [handed_over(item, options) for item in layer["items"]]
            for name, value in handed_over(layer, options).items():
                for alias in options.get(name, {}).get("aliases", ()):
                    self._task.args.pop(alias, None)
                self._task.args[name] = value

    def _complete_vcenter_login(self, options: Options, variables: Mapping[str, Any]) -> None:
        args = self._task.args
        args.update(self._from_variables(args, options, variables))
        if not isinstance(args.get("items"), list):
            args.update(login_options(_by_own_names(args, options)))
            return
        # An item may name another vCenter, which must not get the login of this one's inventory source.
        of_task = _by_own_names(args, options)
        args["items"] = [
            {**item, **login_options({**of_task, **_by_own_names(item, options)})}
            if isinstance(item, Mapping)
            else item
            for item in args["items"]
        ]

    def _complete_clusters(self, options: Options, variables: Mapping[str, Any]) -> None:
        args = self._task.args
        clusters = args.get("kubernetes_clusters")
        if clusters is None:
            clusters = [handed_over(item, options) for item in self._clusters_of_site(variables)] or None
        if isinstance(clusters, list):
            args["kubernetes_clusters"] = [
                {**item, **self._supervisor_login(item, options, variables)} if isinstance(item, Mapping) else item
                for item in clusters
            ]

    def _clusters_of_site(self, variables: Mapping[str, Any]) -> list[dict[str, Any]]:
        """The clusters stage reports mistakes in the list, unless this task may have to drain the clusters' nodes."""
        try:
            return clusters_on_vsphere(variables, self._templar.template)
        except (AnsibleUndefinedVariable, InvalidInput) as error:
            cause = error.message if isinstance(error, InvalidInput) else undefined_variable(str(error))
        args = self._task.args
        if boolean(args.get("drain_nodes", False), strict=False) and args.get("pinned_vms") == "shutdown":
            raise AnsibleActionFail(
                "Cannot drain Kubernetes nodes, because the list of clusters in the site file cannot be read. "
                + (cause or "It refers to an undefined variable.")
            )
        return []

    def _supervisor_login(
        self, given: Mapping[str, Any], outer: Options, variables: Mapping[str, Any]
    ) -> dict[str, Any]:
        """The completed option `supervisor` of `given`, if it has one."""
        if not isinstance(given.get("supervisor"), Mapping):
            return {}
        login, options = dict(given["supervisor"]), outer["supervisor"]["options"]
        # Without the vCenter modules' defaults, a role would make its namespace in one vCenter and its cluster in that
        # of VMWARE_HOST.
        absent = [name for name in (*CONNECTION_OPTIONS, *PROXY_OPTIONS) if name not in _by_own_names(login, options)]
        names = [key for name in absent for key in (name, *options[name].get("aliases", ()))]
        login.update(group_defaults(self._task, "vcenter", names, self._templar.template))
        login.update(self._from_variables(login, options, variables))
        return {"supervisor": {**login, **login_options(_by_own_names(login, options))}}

    def _from_variables(
        self, given: Mapping[str, Any], options: Options, variables: Mapping[str, Any]
    ) -> dict[str, Any]:
        """The connection options that `given` lacks, from the variables gpuops_vcenter_*."""
        absent = [name for name in CONNECTION_OPTIONS if name not in _by_own_names(given, options)]
        return without_none({name: self._variable(variables, f"gpuops_vcenter_{name}") for name in absent})

    def _run_as_preflight(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Leaves it to the real run to report changes and warnings."""
        # Newer cores print a module's warnings before they return its result, so the module has to hold them back.
        self._task.environment = [*as_list(self._task.environment or []), {QUIET_VARIABLE: "1"}]
        return {**super().run(None, variables), "changed": False}

    def _run_for_plan_file(self, log: RunLog, variables: dict[str, Any]) -> dict[str, Any]:
        """Under --check, a task that lacks an allow_* option is planned with it. The playbook fails at its end."""
        result, task = dict(super().run(None, variables)), self._task
        while log.is_plan and task.check_mode and (missing := _missing_options(result, task.args)):
            log.note_missing(task.name, missing, result["msg"])
            task.args.update(dict.fromkeys(missing, True))
            result = dict(super().run(None, variables))
        # Not recorded: a check-mode task in a real run, and a temporary file that a role hides with changed_when.
        if bool(task.check_mode) == log.is_plan and as_list(task.changed_when) != [False]:
            log.note_result(task.name, result)
        return result

    def _low_level_execute_command(self, cmd: str, *args: Any, **options: Any) -> Any:
        """A local module runs in the playbook's folder. For our playbooks, relative paths must mean the user's."""
        if self._connection.transport == "local" and Path(self._loader.get_basedir()).resolve() == OWN_PLAYBOOKS:
            options["chdir"] = shlex.quote(str(Path.cwd()))
        return super()._low_level_execute_command(cmd, *args, **options)

    def _variable(self, variables: Mapping[str, Any], name: str) -> Any:
        try:
            return self._templar.template(variables[name]) if name in variables else None
        except AnsibleUndefinedVariable as error:
            message = undefined_variable(str(error)) or f"{name} refers to an undefined variable."
        # Raised out here, so that Ansible does not print the first error as its context.
        raise AnsibleActionFail(message)

    def _refuse_unordered_play(self, variables: Mapping[str, Any]) -> None:
        strategy = self._task.get_play().strategy.rpartition(".")[2]
        if strategy in UNORDERED_STRATEGIES and len(variables.get("ansible_play_batch", ())) > 1:
            raise AnsibleActionFail(
                f"With the strategy {strategy}, the play's hosts do not wait for each other, so a rollout could not "
                "stay within its limit of unavailable hosts. Use the linear strategy for this play."
            )

    def _prefer_own_python(self, variables: dict[str, Any]) -> None:
        """For a localhost that is listed in the inventory, Ansible picks the system's Python, without our libraries."""
        delegate = self._task.delegate_to
        target = variables["ansible_delegated_vars"][delegate] if delegate else variables
        chosen = constants.config.get_config_value("INTERPRETER_PYTHON", variables=target)
        if self._connection.transport == "local" and str(chosen).startswith("auto"):
            target["ansible_python_interpreter"] = variables["ansible_playbook_python"]


def _missing_options(result: Mapping[str, Any], args: Mapping[str, Any]) -> list[str]:
    return [option for option in result.get("needs", ()) if args.get(option) is not True]


def _by_own_names(given: Mapping[str, Any], options: Options) -> dict[str, Any]:
    """The options that have a value, under their own names where an alias was used."""
    names = {alias: name for name, option in options.items() for alias in option.get("aliases", ())}
    return {names.get(key, key): value for key, value in without_none(given).items()}


def _run_id() -> str:
    """The same in every worker of one playbook run, since they inherit its random key, and different in the next."""
    return hashlib.sha256(multiprocessing.current_process().authkey).hexdigest()[:12]
