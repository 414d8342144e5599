from __future__ import annotations

import os
from pathlib import Path

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import DEMO_FLEET, VCenter
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.rest.contract import FOLDER_VARIABLE
from ansible_collections.gpuops.vsphere.tests.support.in_process import clock, demo, start_vcenter
from ansible_collections.gpuops.vsphere.tests.support.modules import run_module
from ansible_collections.gpuops.vsphere.tests.support.offline import refusing_proxy, stays_in_the_lab
from ansible_collections.gpuops.vsphere.tests.support.shortcuts import take_shortcuts

__all__ = ["clock", "demo", "refusing_proxy", "start_vcenter", "stays_in_the_lab"]

# Of the checks' variables ansible-test keeps only HOME, which is in .build too.
if (_contracts := Path.home().parent / "rest-contracts").is_dir():
    os.environ.setdefault(FOLDER_VARIABLE, str(_contracts))


def pytest_collection_finish():
    """ansible-test forks for each test. What is loaded on first use is loaded here, once, and inherited."""
    with VCenter(DEMO_FLEET) as vcenter:
        for module in ("gpu_info", "dpp_capacity", "host_evacuation_info", "vm_class_info"):
            run_module(module, **vcenter.connection)
    take_shortcuts()
