from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.support.in_process import clock, demo, start_vcenter
from ansible_collections.gpuops.vsphere.tests.support.offline import refusing_proxy, stays_in_the_lab
from ansible_collections.gpuops.vsphere.tests.support.shortcuts import take_shortcuts

__all__ = ["clock", "demo", "refusing_proxy", "start_vcenter", "stays_in_the_lab"]


def pytest_collection_finish():
    take_shortcuts()
