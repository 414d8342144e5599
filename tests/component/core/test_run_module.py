"""The helper that runs modules in the tests' own process."""

from __future__ import annotations

import os
import signal

import pytest

from ansible_collections.gpuops.vsphere.tests.support.fleets import fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import run_module


def test_sigterm_in_a_module_logs_out_and_then_reaches_the_test_run(start_vcenter):
    vcenter = start_vcenter(fleet(host()))
    vcenter.on_call("RetrievePropertiesEx", lambda request: os.kill(os.getpid(), signal.SIGTERM))
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_module("gpu_info")
    finally:
        signal.signal(signal.SIGTERM, previous)
    assert (vcenter.logins, vcenter.open_sessions) == (1, 0)
