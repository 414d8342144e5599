"""Fixtures for tests that run modules in this process against a lab vCenter."""

from __future__ import annotations

import contextlib
import time

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.io import waiting as _waiting
from ansible_collections.gpuops.vsphere.tests.lab.vcenter import DEMO_FLEET, Switches, VCenter

CONNECTION_VARIABLES = ("HOST", "USER", "PASSWORD", "PORT", "VALIDATE_CERTS", "CA_PATH", "PROXY_HOST", "PROXY_PORT")


class SkippingClock:
    """Time that passes when the code under test sleeps, so that a wait of an hour takes none."""

    def __init__(self):
        self.slept = 0.0
        self.labs = []

    def monotonic(self):
        return self.slept

    def sleep(self, seconds):
        self.slept += seconds
        for lab in self.labs:
            lab.clock.advance(seconds)
        time.sleep(0)


@pytest.fixture
def clock(monkeypatch):
    skipping = SkippingClock()
    monkeypatch.setattr(_waiting, "time", skipping)
    # Each poll is a real request, and some tests wait out an hour.
    monkeypatch.setattr(_waiting, "LONGEST_POLL_SECONDS", 5.0)
    return skipping


@pytest.fixture
def start_vcenter(monkeypatch, clock):
    """Starts a lab vCenter and points VMWARE_* at it. At the end, no login may be left open."""
    with contextlib.ExitStack() as stack:

        def start(fleet=DEMO_FLEET, version="9.0", **switches):
            vcenter = stack.enter_context(VCenter(fleet, version=version, switches=Switches(**switches)))
            for name in CONNECTION_VARIABLES:
                monkeypatch.delenv(f"VMWARE_{name}", raising=False)
            for name, value in vcenter.env.items():
                monkeypatch.setenv(name, str(value))
            clock.labs.append(vcenter)
            return vcenter

        yield start
        assert [vcenter.open_sessions for vcenter in clock.labs] == [0] * len(clock.labs)


@pytest.fixture
def demo(start_vcenter):
    return start_vcenter()
