from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.scenario.conftest import make_lab, tear_down_on_sigterm
from ansible_collections.gpuops.vsphere.tests.support.offline import refusing_proxy, stays_in_the_lab

__all__ = ["make_lab", "refusing_proxy", "stays_in_the_lab", "tear_down_on_sigterm"]
