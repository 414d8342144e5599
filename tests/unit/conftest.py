from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import DEMO_FLEET, VCenter
from ansible_collections.gpuops.vsphere.tests.support.in_process import clock, demo, start_vcenter
from ansible_collections.gpuops.vsphere.tests.support.modules import run_module

__all__ = ["clock", "demo", "start_vcenter"]


def pytest_collection_finish():
    """ansible-test forks for each test. What is loaded on first use is loaded here, once, and inherited."""
    with VCenter(DEMO_FLEET) as vcenter:
        for module in ("gpu_info", "dpp_capacity", "host_evacuation_info", "vm_class_info"):
            run_module(module, **vcenter.connection)
