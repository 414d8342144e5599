"""The traps of the real CLI, which the stand-in must have for the other tests to mean anything."""

from __future__ import annotations

import json
import os
import subprocess

import pytest
import yaml

from ansible_collections.gpuops.vsphere.tests.support.standalone import AWS


def cluster(*arguments, **environment):
    command = ["tanzu", "cluster", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, env={**os.environ, **environment})


@pytest.fixture
def flat(tmp_path):
    path = tmp_path / "flat.yaml"
    path.write_text(yaml.safe_dump({**AWS["config"], "CLUSTER_PLAN": "dev", "NODE_MACHINE_TYPE": "g4dn.12xlarge"}))
    return path


def test_tkg_2_reports_success_on_a_flat_file_and_creates_nothing(aws, flat, home):
    done = cluster("create", "gpu", "-f", flat)
    assert (done.returncode, json.loads(cluster("list", "-o", "json").stdout)) == (0, [])
    assert "Legacy configuration file detected" in done.stderr
    assert cluster("create", "-f", home / ".config/tanzu/tkg/clusterconfigs/gpu.yaml").returncode == 0
    nodes = aws.workloads["default", "gpu"].kube.nodes
    assert [(node.gpus, node.os) for node in nodes.values() if node.gpu] == [(4, "amazon")]
    assert "already exists" in cluster("create", "gpu", "-f", flat).stderr


def test_tkg_1_creates_from_a_flat_file_and_the_environment_beats_it(make_tanzu, flat, home):
    tanzu = make_tanzu("aws", tkg=1)
    assert cluster("create", "gpu", "-f", flat, NODE_MACHINE_TYPE="m5.large").returncode == 0
    assert [node.gpu for node in tanzu.workloads["default", "gpu"].kube.nodes.values()] == [None, None]
    assert cluster("kubeconfig", "get", "gpu", "--admin").returncode == 0
    assert "gpu-admin@gpu" in (home / ".kube/config").read_text()
    assert "Are you sure" in cluster("delete", "gpu").stderr


@pytest.mark.parametrize("arguments", [("list", "--json"), ("scale", "gpu", "-o", "json"), ("describe", "gpu")])
def test_what_the_cli_lacks_is_refused(aws, arguments):
    done = cluster(*arguments)
    assert (done.returncode, done.stderr[:14]) == (1, "Error: unknown")
