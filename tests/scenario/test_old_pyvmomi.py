"""The oldest pyvmomi that the collection accepts, against a vCenter that is newer than it."""

from __future__ import annotations

import json
import os
import subprocess
import sys

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import DEMO_FLEET, VCenter
from ansible_collections.gpuops.vsphere.tests.support.vsan import EVERYTHING, SCOPE, vsan_fleet


@pytest.fixture
def old_sdk():
    return os.environ.get("GPUOPS_OLDEST_SDK") or pytest.skip("GPUOPS_OLDEST_SDK does not name a folder with pyvmomi")


@pytest.fixture
def run_module(old_sdk, tmp_path):
    def run(vcenter, module, **options):
        arguments = tmp_path / "arguments.json"
        arguments.write_text(json.dumps({"ANSIBLE_MODULE_ARGS": {**vcenter.connection, **options}}, default=str))
        command = [sys.executable, "-m", f"ansible_collections.gpuops.vsphere.plugins.modules.{module}", arguments]
        env = {**os.environ, "PYTHONPATH": os.pathsep.join([str(old_sdk), *filter(None, sys.path)])}
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120, check=False)
        assert done.stdout.strip(), done.stderr
        assert vcenter.open_sessions == 0
        return json.loads(done.stdout)

    return run


@pytest.mark.parametrize(
    ("module", "options"), [("dpp_info", {}), ("dpp_capacity", {"source": "vcenter"}), ("dpp", {"name": "L4 12C"})]
)
def test_the_library_is_named_as_too_old(run_module, module, options):
    with VCenter(DEMO_FLEET, version="9.0") as vcenter:
        result = run_module(vcenter, module, **options)
    assert result["error_code"] == "unsupported"
    assert "pyvmomi is too old" in result["msg"]
    assert "vCenter is too old" not in result["msg"]


def test_capacity_falls_back_to_the_estimate(run_module):
    with VCenter(DEMO_FLEET, version="9.0") as vcenter:
        (row,) = run_module(vcenter, "dpp_capacity", cluster="VDI Cluster", vgpu_profiles="nvidia_l4-3b")["capacity"]
    keys = ("consumed", "remaining", "max", "unused_reservation", "source")
    assert [row[key] for key in keys] == [1, 7, 8, None, "estimate"]


def test_storage_is_set_up(run_module):
    with VCenter(vsan_fleet(vsan={"esa": True}, storage_policies=["gold"]), version="9.1") as vcenter:
        assert run_module(vcenter, "vsan_policy", **SCOPE, name="gold", raid=5, namespaces="ml")["changed"]
        assert run_module(vcenter, "vsan_services", **SCOPE, **EVERYTHING)["changed"]
        cluster = vcenter.state.cluster("GPU Cluster")
        assert (cluster.vsan.serves_files, cluster.supervisor.file_volumes) == (True, True)
        assert vcenter.state.storage_policy("gold").vsan_rules["replicaPreference"].startswith("RAID-5")
