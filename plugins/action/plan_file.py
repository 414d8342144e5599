# Copyright (c) The gpuops.vsphere maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Writes a playbook's plan file on the controller. plugins/modules/plan_file.py has the documentation."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._core.errors import GpuopsError, InvalidInput, PreconditionFailed, TaskFailed
from ..module_utils._core.text import TRUE_WORDS, one_name
from ..plugin_utils._guard import guarded
from ..plugin_utils._plan_file.run import Run, cause_of, missing_reboots, refusal
from ..plugin_utils._plan_file.run_log import RunLog

SPEC = {
    "state": {"type": "str", "required": True, "choices": ["started", "finished", "failed"]},
    "playbook": {"type": "str"},
    "dest": {"type": "raw"},
    "allow_reboot": {"type": "raw"},
    "missing": {"type": "list", "elements": "dict", "default": []},
}
# In the result of a preflight, these are a forecast.
ROLLOUT_KEYS = ("outages", "migrations", "batches", "rebooted")


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    @guarded
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        variables = task_vars or {}
        super().run(tmp, variables)
        args = self.validate_argument_spec(SPEC, required_if=[("state", "started", ["playbook"])])[1]
        if args["state"] == "started":
            log = RunLog.start(args["playbook"], bool(variables.get("ansible_check_mode")), _destination(args["dest"]))
            return {"changed": False, "dest": log.dest}
        if (current := RunLog.current()) is None:
            raise PreconditionFailed("No plan file was started. Run the playbook from its first task.")
        for item in args["missing"]:
            current.note_missing(item["task"], item["options"], item["reason"])
        # Not passed as options: results must not be templated, and a failed task's may hold values that no option can.
        failed = variables["ansible_failed_result"] if args["state"] == "failed" else None
        allows_reboot = str(args["allow_reboot"]).strip().lower() in TRUE_WORDS
        return _finish(current, variables.get("esxi_gpu_result") or {}, allows_reboot, failed)


def _destination(value: object) -> str | None:
    """A survey gives an empty text for a question that was not answered."""
    if value is None or not str(value).strip():
        return None
    path = os.path.expanduser(one_name(value, "gpuops_plan_dest"))
    if path.endswith(os.sep) or os.path.isdir(path):
        raise InvalidInput(f"gpuops_plan_dest is the folder '{path}'. Name a file, such as plan.md.")
    if os.path.exists(path) and not os.path.isfile(path):
        raise InvalidInput(f"gpuops_plan_dest: '{path}' is not a regular file. Name a file, such as plan.md.")
    return os.path.abspath(path)


def _finish(
    log: RunLog, hosts: Mapping[str, Any], allows_reboot: bool, failed: Mapping[str, Any] | None
) -> dict[str, Any]:
    noted, hosts = log.read(), hosts if log.has_hosts_stage() else {}
    log.close()
    if failed and not (noted.is_plan or noted.changes):
        hosts = {key: value for key, value in hosts.items() if key not in ROLLOUT_KEYS}
    missing = [*([] if allows_reboot else missing_reboots(hosts)), *noted.missing]
    run = replace(noted, hosts=hosts, missing=missing, has_ended=True, failure=cause_of(failed) if failed else "")
    # Pending reboots alone are not a failure: the user may run prepare_hosts now and reboot in a later window.
    is_refused = bool(noted.missing) or (not allows_reboot and bool(hosts.get("batches") or hosts.get("rebooted")))
    problems = [run.failure, refusal(missing) if is_refused else ""]
    try:
        log.publish(run)
    except GpuopsError as error:
        problems.append(error.message)
    result = {"changed": False, "dest": log.dest, "needs": _options(run)}
    if not any(problems):
        return result
    code = _error_code(failed) if failed else PreconditionFailed.code if is_refused else TaskFailed.code
    made = [] if run.is_plan else run.changes
    return {**result, "failed": True, "msg": " ".join(filter(None, problems)), "error_code": code, "changes": made}


def _options(run: Run) -> list[str]:
    return list(dict.fromkeys(option for item in run.missing for option in item["options"]))


def _error_code(failed: Mapping[str, Any]) -> str:
    codes = (item.get("error_code") for item in (failed, *failed.get("results", ())))
    return str(next(filter(None, codes), TaskFailed.code))
