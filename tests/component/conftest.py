from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.support.in_process import clock, demo, start_vcenter

__all__ = ["clock", "demo", "start_vcenter"]
