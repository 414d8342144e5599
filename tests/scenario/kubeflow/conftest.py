from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.kube.kubeflow_tree import write_tree
from ansible_collections.gpuops.vsphere.tests.support.kubeflow import USER


@pytest.fixture
def tree(tmp_path):
    return write_tree(tmp_path / "Kubeflow für uns")


@pytest.fixture
def connection(plain_cluster):
    return {"kubeconfig": plain_cluster.kubeconfig, "timeout": 120}


@pytest.fixture
def options(connection, tree):
    """For a first install, without the wait for pods."""
    return {**connection, "source": str(tree), "user": USER, "wait": False}
