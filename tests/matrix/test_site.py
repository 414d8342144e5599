"""The example site file on the versions that tools/matrix.py names, against vSphere 9."""

from __future__ import annotations

import os
import re
import subprocess
import sys

from ansible_collections.gpuops.vsphere.tests.support.playbooks import EXAMPLE, changed_tasks, run_playbook


def has_oldest_sdk():
    command = [sys.executable, "-c", "from importlib.metadata import version; print(version('pyvmomi'))"]
    return subprocess.check_output(command, text=True).startswith("8.0.3.")


def test_plan_then_converge_then_nothing(make_lab, tmp_path):
    lab = make_lab()
    oldest = has_oldest_sdk()
    assert oldest == (os.environ["GPUOPS_CORE"] == "2.16")

    plan = run_playbook("site", tmp_path, lab.env, *EXAMPLE, "--check", "--diff", "-vv")
    assert f"[core {os.environ['GPUOPS_CORE']}." in plan
    assert (lab.vcenter.writes, lab.supervisor.writes) == ([], [])
    assert "VM class l4-12c-rdma: create" in plan

    output = run_playbook("site", tmp_path, lab.env, *EXAMPLE)
    assert lab.vcenter.reboots == {"esx03.example.com": 1, "esx04.example.com": 1}
    assert lab.vcenter.peak_hosts_out("GPU Cluster") == 1
    assert sum(vm.running and vm.vgpus == ["nvidia_l4-12c"] for vm in lab.vcenter.state.vms) == 2
    assert "2 of 2 GPU nodes passed" in output
    assert ("the installed pyvmomi is too old: upgrade it to 9.0" in output) == oldest
    # vCenter has made the example's vGPU profile by itself, which leaves the NIC's.
    assert len(lab.vcenter.calls("DirectPathProfileManagerCreate")) == (0 if oldest else 1)
    assert re.search(rf"GPU Cluster [^\"]*{'nvidia_l4-12c' if oldest else 'L4 12C'} 2 14 16", output)

    lab.vcenter.clear_log()
    lab.supervisor.clear_logs()
    again = run_playbook("site", tmp_path, lab.env, *EXAMPLE)
    assert (changed_tasks(again), lab.vcenter.writes, lab.vcenter.open_sessions) == (0, [], 0)
    # The probe pods of gpu_validate come and go.
    assert [request for request in lab.supervisor.writes if "/pods" not in request.path] == []
