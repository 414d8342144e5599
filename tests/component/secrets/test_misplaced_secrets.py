"""A secret stays out of a module's result and the system log, also where it was put in the wrong place."""

from __future__ import annotations

import base64
import importlib
import json
import os
from pathlib import Path
from unittest import mock
from urllib.parse import quote

import pytest
from ansible.module_utils.basic import AnsibleModule

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import TaskFailed
from ansible_collections.gpuops.vsphere.plugins.module_utils._core.io import runner as _runner
from ansible_collections.gpuops.vsphere.tests.support import secret_cases
from ansible_collections.gpuops.vsphere.tests.support.markers import core, leaks, marker
from ansible_collections.gpuops.vsphere.tests.support.module_kinds import spec_of
from ansible_collections.gpuops.vsphere.tests.support.modules import run_module

MODULES = sorted(path.stem for path in (Path(__file__).parents[3] / "plugins/modules").glob("*.py"))
RUNNABLE = [name for name in MODULES if name not in ("plan_file", "site_check")]
SECRET, CORE = marker("slip") + "\nmore\n", core("slip")
LOG_INVOCATION = AnsibleModule._log_invocation


@pytest.fixture(autouse=True)
def no_server(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("K8S_AUTH_", "VMWARE_", "KUBECONFIG")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


def imported(module):
    return importlib.import_module(f"ansible_collections.gpuops.vsphere.plugins.modules.{module}")


def secret_options(spec, path=()):
    for name, option in spec.items():
        if option.get("no_log"):
            yield from ((*path, spelling) for spelling in (name, *option.get("aliases", ())))
        yield from secret_options(option.get("options", {}), (*path, name))


def optional(spec):
    inner = {name: {"options": optional(option["options"])} for name, option in spec.items() if "options" in option}
    return {name: {**option, "required": False, **inner.get(name, {})} for name, option in spec.items()}


def told(module, options, message="No."):
    """The result and the log of a module with its real options, whose work is to fail with `message`."""
    spec = optional(spec_of(module))

    def fail(task):
        raise TaskFailed(message)

    def main():
        with mock.patch.object(AnsibleModule, "_log_invocation", LOG_INVOCATION):
            _runner.run(spec, fail)

    with mock.patch.object(imported(module), "main", main), mock.patch.object(AnsibleModule, "log") as log:
        result = run_module(module, **options)
    assert not leaks([("secret", CORE)], {"result": json.dumps(result), "log": str(log.call_args_list)})
    return result, str(log.call_args_list)


def names_of_secrets(value):
    if isinstance(value, list):
        return {name for item in value for name in names_of_secrets(item)}
    if not isinstance(value, dict):
        return set()
    return {key for key, item in value.items() if "{{ secrets." in str(item)} | names_of_secrets([*value.values()])


def test_the_jobs_of_the_scenario_cover_every_playbook_and_secret_option():
    playbooks = [path.stem for path in (Path(__file__).parents[3] / "playbooks").glob("*.yml")]
    assert {case.name for case in secret_cases.PLAYBOOKS} == set(playbooks)
    for module in RUNNABLE:
        given = names_of_secrets([[case.options, case.breaks] for case in secret_cases.MODULES if case.name == module])
        # Every module has the same connection options, so a few stand for all.
        shared = {"password", "pass", "pwd", "api_key"}
        assert {path[-1] for path in secret_options(spec_of(module))} - shared <= given, module


@pytest.mark.parametrize("module", RUNNABLE)
def test_each_secret_option(module):
    spec = spec_of(module)
    for *parents, name in secret_options(spec):
        options = {name: SECRET}
        for parent in reversed(parents):
            options = {parent: [options] if spec.get(parent, {}).get("type") == "list" else options}
        result, log = told(module, options)
        assert (result["msg"], (*parents, name)[0] in log) == ("No.", True)


@pytest.mark.parametrize("module", RUNNABLE)
def test_a_secret_under_a_misspelt_option(module):
    result = told(module, {"pasword": SECRET})[0]
    assert "pasword" in result["msg"]


@pytest.mark.parametrize(
    ("module", "options", "cause"),
    [
        ("gpu_node_info", {"supervisor": {"pasword": SECRET}}, "supervisor.pasword"),
        ("gpu_node_info", {"supervisor": [{"password": SECRET}]}, "supervisor"),
        ("gpu_node_info", {"supervisor": f"cluster=a password={CORE}"}, "No."),
        ("gpu_node_info", {"password": SECRET}, "password"),
        ("kubeflow", {"expose": "node_port", "user": {"password": SECRET}}, "dictionary"),
        ("tkg_standalone_cluster", {"config": {"VSPHERE_PASSWORD": SECRET}}, "No."),
        ("tkg_standalone_cluster", {"config": {"VSPHERE_PASSWORD": SECRET}, "plan": "big"}, "big"),
        ("gpu_info", {"hostname": f"https://me:{CORE}@vcenter.invalid"}, "No."),
        ("gpu_operator", {"proxy": {"https": f"me:{CORE}@proxy.invalid:3128"}}, "No."),
        ("gpu_operator", {"chart_repository": f"https://{CORE}@charts.invalid"}, "No."),
        ("gpu_driver", {"depots": [f"https://depot.invalid/driver.zip?signature={CORE}"]}, "No."),
    ],
)
def test_a_secret_in_the_wrong_place(module, options, cause):
    assert cause in told(module, options)[0]["msg"]


def test_the_other_options_are_still_shown():
    options = {"username": "me@example.com", "depots": ["https://depot.invalid/a.zip"], "esxi_hostname": "2001:db8::1"}
    result, log = told("gpu_driver", {**options, "password": SECRET})
    for shown in ("me@example.com", "https://depot.invalid/a.zip", "2001:db8::1"):
        assert shown in log
    # Newer cores give it only on request.
    if "invocation" in result:
        assert options.items() <= result["invocation"]["module_args"].items()


@pytest.mark.parametrize(
    "echo",
    [
        repr(SECRET),
        json.dumps(SECRET),
        json.dumps(SECRET, ensure_ascii=False),
        quote(SECRET, safe=""),
        base64.b64encode(SECRET.encode()).decode(),
        " ".join(SECRET.split()),
    ],
    ids=["repr", "ascii", "json", "url", "base64", "one line"],
)
def test_a_server_or_program_that_repeats_a_secret(echo):
    result = told("gpu_operator", {"license_token": SECRET}, f"Refused {echo} as too old.")[0]
    assert result["msg"].startswith("Refused ")
    assert result["msg"].endswith(" as too old.")
