"""The playbook site on the example site file, through a real ansible-playbook."""

from __future__ import annotations

import re
import shutil
import stat

import pytest
import yaml

from ansible_collections.gpuops.vsphere.tests.lab.lab import Lab
from ansible_collections.gpuops.vsphere.tests.scenario.conftest import require_kubernetes
from ansible_collections.gpuops.vsphere.tests.support.playbooks import (
    EXAMPLE,
    ROOT,
    changed_tasks,
    lasting_writes,
    run_playbook,
)


def example(variable):
    return yaml.safe_load((ROOT / "examples/site.yml").read_text())[variable]


def test_plan_then_converge_then_nothing(make_lab, tmp_path):
    lab = make_lab()
    folder = tmp_path / "my site"
    folder.mkdir()
    shutil.copy(lab.env["VMWARE_CA_PATH"], folder / "ca.pem")
    env = {**lab.env, "VMWARE_CA_PATH": "ca.pem"}
    (cluster,) = example("tkg_gpu_cluster_clusters")
    variables = {"tkg_gpu_cluster_clusters": [{**cluster, "kubeconfig_dest": "./training.kubeconfig"}]}

    plan = run_playbook("site", folder, env, *EXAMPLE, "--check", "--diff", variables=variables)
    assert (lab.vcenter.writes, lab.supervisor.writes, [path.name for path in folder.iterdir()]) == ([], [], ["ca.pem"])
    for planned in (
        "enable passthrough",
        "esx04.example.com: maintenance mode",
        "VM class l4-12c-rdma: create",
        "+++ after",
    ):
        assert planned in plan

    output = run_playbook("site", folder, env, *EXAMPLE, "--diff", "-vvv", variables=variables)
    assert lab.vcenter.reboots == {"esx03.example.com": 1, "esx04.example.com": 1}
    assert lab.vcenter.peak_hosts_out("GPU Cluster") == 1
    assert set(re.findall(r"TASK \[[^]]* on (esx\d+)", output)) == {"esx03", "esx04"}
    assert "2 of 2 GPU nodes passed" in output
    assumed = "[WARNING]: Check mode assumes that an earlier task fixes this: There is no VM class"
    assert (assumed in plan, assumed in output) == (True, False)
    assert re.search(r"GPU Cluster [^\"]*L4 12C 2 14 16", output)
    assert ("ml/training 2 24 GB" in output, "Idle: 3 GB on 1 GPU, allocated to desktop-1." in output) == (True, True)
    assert sum(vm.running and vm.vgpus == ["nvidia_l4-12c"] for vm in lab.vcenter.state.vms) == 2
    assert stat.S_IMODE((folder / "training.kubeconfig").stat().st_mode) == 0o600
    assert "vdi01.example.com" not in {request.target for request in lab.vcenter.writes}
    secrets = yaml.safe_load((ROOT / "tests/lab/demo-vars.yml").read_text())
    for secret in (secrets["vault_license_token"], secrets["vault_registry_password"], lab.env["VMWARE_PASSWORD"]):
        assert secret not in output + plan

    lab.vcenter.clear_log()
    lab.supervisor.clear_logs()
    # Only what AWX injects, with the port in the host name and certificate checks off.
    awx = {
        **{name: value for name, value in lab.env.items() if name not in ("VMWARE_PORT", "VMWARE_CA_PATH")},
        "VMWARE_HOST": f"{lab.env['VMWARE_HOST']}:{lab.env['VMWARE_PORT']}",
        "VMWARE_VALIDATE_CERTS": "False",
    }
    again = run_playbook("site", folder, awx, *EXAMPLE)
    assert (changed_tasks(again), lasting_writes(lab), lab.vcenter.open_sessions) == (0, [], 0)
    assert "VMWARE_VALIDATE_CERTS is false" in again
    # Every banner, with those of the preflight, of includes, of skipped tasks and of the probes.
    assert again.count("TASK [") <= 67
    assert "2 of 2 GPU nodes passed" in again


OPERATOR = example("tkg_gpu_cluster_clusters")[0]["operator"]


def mistyped(variable, **changes):
    return {variable: [{**example(variable)[0], **changes}]}


@pytest.fixture(scope="module")
def untouched_lab():
    require_kubernetes()
    with Lab() as lab:
        yield lab


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        (
            mistyped("gpu_vm_class_classes", directpath_devices=[{"device": "15b3:101d", "label": "rmda"}]),
            "15b3:101d (rmda)",
        ),
        (mistyped("gpu_namespace_namespaces", vm_classes=["best-effort-medium"]), "'l4-12c-rdma', which is not bound"),
        (mistyped("tkg_gpu_cluster_clusters", version=1.3), "Put it in quotes"),
        (mistyped("tkg_gpu_cluster_clusters", operator={**OPERATOR, "driver": None}), "public driver"),
    ],
)
def test_a_mistake_in_a_later_stage_stops_before_the_first_write(untouched_lab, tmp_path, variables, words):
    output = run_playbook("site", tmp_path, untouched_lab.env, *EXAMPLE, variables=variables, succeeds=False)
    assert words in output.rpartition("TASK [")[2]
    assert (untouched_lab.vcenter.writes, untouched_lab.supervisor.writes) == ([], [])


@pytest.mark.parametrize("flags", [("--check",), ("--diff",)])
def test_without_permission_to_reboot_it_stops_with_that_reason(make_lab, tmp_path, flags):
    lab = make_lab(kubernetes=False)
    variables = {"esxi_gpu_allow_reboot": "false", "gpu_namespace_namespaces": [], "tkg_gpu_cluster_clusters": []}
    output = run_playbook("site", tmp_path, lab.env, *EXAMPLE, *flags, variables=variables, succeeds=False)
    assert re.search(r"esxi_gpu_allow_reboot.*esx03.example.com, esx04.example.com", output.rpartition("TASK [")[2])
    assert (lab.vcenter.events, "l4-12c-rdma" in lab.vcenter.state.vm_classes) == ([], False)
    # No diff appears without --diff, and none for a preflight.
    assert "+++ after" not in output
