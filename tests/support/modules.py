"""Runs a module in this process, through its real `main` and a real AnsibleModule."""

from __future__ import annotations

import contextlib
import importlib
import io
import json
import signal
import sys
from unittest import mock

from ansible.module_utils import basic
from ansible.module_utils.common import warnings


def run_module(module, /, check=False, **options):
    """The module's JSON result, failed or not, with `warnings` as a list of strings. A bug fails the test."""
    result = run_unguarded(module, check, **{"_ansible_verbosity": 3, **options})
    assert result.get("error_code") != "unexpected", f"{result['traceback']}{result['msg']}"
    return result


def run_unguarded(module, /, check=False, **options):
    main = importlib.import_module(f"ansible_collections.gpuops.vsphere.plugins.modules.{module}").main
    arguments = {**options, "_ansible_check_mode": check, "_ansible_diff": True, "_ansible_no_log": False}
    encoded = json.dumps({"ANSIBLE_MODULE_ARGS": arguments}, default=str).encode()
    output = io.StringIO()
    warnings._global_warnings.clear()
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.object(basic, "_ANSIBLE_ARGS", encoded))
        stack.enter_context(mock.patch.object(basic, "_ANSIBLE_PROFILE", "legacy", create=True))
        stack.enter_context(mock.patch.object(basic.AnsibleModule, "_log_invocation"))
        # Once any test has imported a controller plugin, warnings would be printed instead of returned.
        if internal := sys.modules.get("ansible.module_utils._internal"):
            stack.enter_context(mock.patch.object(internal, "is_controller", False, create=True))
        stack.enter_context(contextlib.redirect_stdout(output))
        try:
            main()
        except SystemExit as ended:
            # The module took the signal to log out, but it was meant for the test run.
            if ended.code == 128 + signal.SIGTERM:
                signal.raise_signal(signal.SIGTERM)
    result = json.loads(output.getvalue())
    # ansible-core 2.22 tells the controller what to mask, and the controller takes this out of the result.
    result.pop("_ansible_new_secrets", None)
    assert not result.get("deprecations"), result["deprecations"]
    result["warnings"] = [_warning_text(warning) for warning in result.get("warnings", [])]
    return result


def succeeds(module, /, **options):
    result = run_module(module, **options)
    assert not result.get("failed"), result["msg"]
    return result


def fails(module, error_code, /, **options):
    result = run_module(module, **options)
    assert result.get("failed"), result
    assert result["error_code"] == error_code, result["msg"]
    return result


def converges(vcenter, module, /, **options):
    """Check mode predicts the change without a write, and a rerun is silent. Gives the real result."""
    vcenter.clear_log()
    predicted = succeeds(module, check=True, **options)
    assert vcenter.writes == []
    real = succeeds(module, **options)
    assert real["changed"]
    assert real["diff"]["before"] != real["diff"]["after"]
    for key in ("changed", "changes", "diff"):
        assert predicted[key] == real[key]
    writes = len(vcenter.writes)
    assert writes
    again = succeeds(module, **options)
    assert (again["changed"], again["changes"], len(vcenter.writes)) == (False, [], writes)
    assert predicted.keys() == real.keys() == again.keys()
    return real


def refuses(vcenter, module, error_code, /, **options):
    """The same failure in check mode and for real, before any write. Gives the message."""
    vcenter.clear_log()
    predicted = fails(module, error_code, check=True, **options)
    real = fails(module, error_code, **options)
    assert (vcenter.writes, real["changed"], predicted["msg"]) == ([], False, real["msg"])
    return real["msg"]


def _warning_text(warning):
    # ansible-core 2.19 and later send a structure.
    return warning if isinstance(warning, str) else warning["event"]["msg"]
