"""Labs for the scenario tests. Those that take seconds to start are shared, and reset between tests."""

from __future__ import annotations

import os
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.kube.charts import ChartRepository
from ansible_collections.gpuops.vsphere.tests.lab.kube.cluster import KubeCluster
from ansible_collections.gpuops.vsphere.tests.lab.kube.programs import missing_programs
from ansible_collections.gpuops.vsphere.tests.lab.kube.schema import read_yaml
from ansible_collections.gpuops.vsphere.tests.lab.lab import READY_FLEET, Lab
from ansible_collections.gpuops.vsphere.tests.support.offline import refusing_proxy, stays_in_the_lab

__all__ = ["refusing_proxy", "stays_in_the_lab"]


def require_kubernetes():
    if missing_programs():
        pytest.skip(f"not on PATH: {', '.join(missing_programs())}")


def take_errors(errors):
    """A stand-in that crashed fails the test that it crashed in, and no later one."""
    taken = list(errors)
    errors.clear()
    return taken


@pytest.fixture(scope="session", autouse=True)
def tear_down_on_sigterm():
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    yield
    signal.signal(signal.SIGTERM, previous)


@pytest.fixture(scope="session")
def upstream():
    folder = os.environ.get("GPUOPS_UPSTREAM")
    if not folder:
        pytest.skip("GPUOPS_UPSTREAM does not name a folder with the vendors' schemas")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def shared_chart_repository():
    with ChartRepository() as charts:
        yield charts


@pytest.fixture
def chart_repository(shared_chart_repository):
    shared_chart_repository.credentials = None
    shared_chart_repository.requests.clear()
    return shared_chart_repository


@pytest.fixture(scope="session")
def shared_plain_cluster():
    require_kubernetes()
    with KubeCluster() as cluster:
        yield cluster


@pytest.fixture
def plain_cluster(shared_plain_cluster):
    shared_plain_cluster.reset()
    yield shared_plain_cluster
    assert take_errors(shared_plain_cluster.errors) == []


@pytest.fixture
def ready_fleet():
    return read_yaml(READY_FLEET)


@pytest.fixture(scope="session")
def shared_supervisor_lab():
    require_kubernetes()
    with Lab(READY_FLEET) as lab:
        yield lab


@pytest.fixture
def supervisor_lab(shared_supervisor_lab):
    """The vCenter's inventory is not reset: a test that changes it uses make_lab."""
    shared_supervisor_lab.supervisor.reset()
    shared_supervisor_lab.vcenter.clear_log()
    yield shared_supervisor_lab
    assert take_errors(shared_supervisor_lab.supervisor.errors) == []


@pytest.fixture
def make_lab():
    labs = []
    with ExitStack() as stack:

        def start(**options):
            if options.get("kubernetes", True):
                require_kubernetes()
            labs.append(stack.enter_context(Lab(**options)))
            return labs[-1]

        yield start
        assert [error for lab in labs for part in (lab.supervisor, lab.plain) if part for error in part.errors] == []
