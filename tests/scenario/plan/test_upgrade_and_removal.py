"""A team's cluster on old drivers: which upgrade is refused, what the plan of another needs, and its retirement."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.lab import Lab
from ansible_collections.gpuops.vsphere.tests.scenario.conftest import require_kubernetes
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, refuses, succeeds
from ansible_collections.gpuops.vsphere.tests.support.plan_file import read_plan
from ansible_collections.gpuops.vsphere.tests.support.playbooks import lasting_writes, run_playbook

FLEET = {
    "clusters": [
        {
            "name": "GPU",
            "supervisor": True,
            "host_defaults": {"driver": "550.54.10", "graphics": "sharedDirect", "devices": ["L4", "L4"]},
            "hosts": [{"name": "esx1", "vms": [{"name": "desktop", "vgpus": ["nvidia_l4-12c"]}]}, {"name": "esx2"}],
        }
    ],
    "vm_classes": [
        {"name": "best-effort-small", "cpu_count": 2, "memory_mb": 4096},
        {"name": "best-effort-medium", "cpu_count": 2, "memory_mb": 8192},
        {"name": "l4-12c", "cpu_count": 8, "memory_mb": 32768, "memory_reservation": 100, "vgpus": ["nvidia_l4-12c"]},
    ],
    "storage_policies": ["vsan-r1"],
    "namespaces": [
        {
            "name": "ml",
            "vm_classes": ["best-effort-small", "best-effort-medium", "l4-12c"],
            "storage_policies": ["vsan-r1"],
        }
    ],
}
TRAINING = {"name": "training", "namespace": "ml"}
INSIDE = {"cluster": "GPU", "namespace": "ml", "workload_cluster": "training"}
SITE = {"gpuops_vsphere_cluster": "GPU", "gpuops_plan_dest": "plan.md"}
TOKEN = "LICENCE-MARKER-97"


def host_driver(version):
    return {"vib_urls": ["https://depot.example.com/driver.vib"], "version": version}


def operator(lab, version):
    driver = {"repository": "registry.example.com/nvidia", "image": "vgpu-guest-driver", "version": version}
    return {"mode": "vgpu", "chart_repository": lab.charts.url, "driver": driver, "license_token": TOKEN}


@pytest.fixture(scope="module")
def shared_lab():
    require_kubernetes()
    with Lab(FLEET) as lab, pytest.MonkeyPatch.context() as patch:
        for name, value in lab.env.items():
            patch.setenv(name, value)
        lab.supervisor.create_cluster("ml", "training")
        succeeds("gpu_operator", supervisor=INSIDE, **operator(lab, "550.54.15"))
        yield lab


@pytest.fixture
def lab(shared_lab):
    shared_lab.vcenter.clear_log()
    shared_lab.supervisor.clear_logs()
    return shared_lab


def about_guests(result):
    return [warning for warning in result["warnings"] if "guest driver" in warning]


def gpu_nodes(lab):
    return sorted(vm.name for vm in lab.vcenter.state.vms if vm.vgpus and vm.name != "desktop")


def test_hosts_may_not_leave_their_guests_behind(lab):
    options = {"cluster": "GPU", "kubernetes_clusters": [{"name": "training", "supervisor": INSIDE}]}
    message = refuses(
        lab.vcenter, "gpu_driver", "precondition", **options, **host_driver("580.65.05"), allow_reboot=True
    )
    assert [f"training/{node} (550.54.15)" in message for node in gpu_nodes(lab)] == [True, True]
    assert "First move the hosts to 570 (vGPU 18), then the guests to 570 (vGPU 18)." in message

    (warning,) = about_guests(succeeds("gpu_driver", **options, **host_driver("570.148.06")))
    assert "The guest driver of 1 vGPU VM is unknown: desktop." in warning

    lab.vcenter.clear_log()
    within_the_branch = succeeds("gpu_driver", **options, **host_driver("550.90.05"))
    assert (within_the_branch["guests"], about_guests(within_the_branch), lab.vcenter.logins) == ([], [], 1)


def test_the_nodes_of_a_cluster_that_refuses_the_login_are_named_as_unseen(lab):
    clusters = [{"name": name, "supervisor": {**INSIDE, "password": "wrong"}} for name in ("training", "second")]
    result = succeeds("gpu_driver", cluster="GPU", kubernetes_clusters=clusters, **host_driver("580.65.05"))
    gap, unseen = about_guests(result)
    assert ("cluster training were not checked" in gap, "3 vGPU VMs" in unseen) == (True, True)
    assert lab.vcenter.failed_logins == 1


def test_the_declared_guest_is_judged_against_the_declared_hosts(lab):
    def unmet(guest, host):
        planned = {"planned_host_drivers": {"esx1": host, "esx2": host}}
        result = succeeds("gpu_operator", check=True, **options, **planned, **operator(lab, guest))
        return " ".join(item["message"] for item in result["unmet"])

    options = {"supervisor": INSIDE, "allow_driver_restart": True, "allow_downgrade": True}
    assert "newer branch than the driver of esx1 (570.148.06)" in unmet("580.65.06", "570.148.06")
    assert "too old a branch" in fails("gpu_operator", "precondition", **options, **operator(lab, "470.82.01"))["msg"]


def test_one_check_lists_every_permission_that_an_upgrade_needs(lab, tmp_path):
    cluster = {**TRAINING, "node_pools": [{"name": "gpu", "replicas": 1}], "operator": operator(lab, "570.148.08")}
    variables = {
        **SITE,
        "esxi_gpu_driver": host_driver("570.148.06"),
        "esxi_gpu_vgpu_migration": {"enabled": True, "drs_automation": True},
        "tkg_gpu_cluster_clusters": [cluster],
    }
    run_playbook("site", tmp_path, lab.env, "--check", "--skip-tags=report", variables=variables, succeeds=False)
    plan = read_plan(tmp_path / "plan.md")
    assert plan.permissions == ["esxi_gpu_allow_reboot", "allow_scale_in", "allow_driver_restart"], plan.status
    assert (sorted(plan.batches), lasting_writes(lab)) == ([["esx1"], ["esx2"]], [])
    assert plan.under("Outages", "vGPU VMs whose guest driver is not known")[1:] == [["desktop", "esx1", "570 or 550"]]
    *scaling, restart = plan.first_cells("Outages", "Changes that stop VMs, nodes or pods")
    assert "driver.version 550.54.15 -> 570.148.08" in restart
    assert [node in restart and node in scaling[-1] for node in gpu_nodes(lab)] == [True, True]
    assert TOKEN not in (tmp_path / "plan.md").read_text()


def test_one_run_retires_a_cluster_its_namespace_and_its_class(lab, tmp_path):
    variables = {
        **SITE,
        "gpu_vm_class_classes": [{"name": "l4-12c", "state": "absent"}, {"name": "best-effort-small"}],
        "gpu_namespace_namespaces": [{"name": "ml", "state": "absent"}],
        "tkg_gpu_cluster_clusters": [{**TRAINING, "state": "absent"}],
    }
    state, flags = lab.vcenter.state, ("--skip-tags=report",)
    run_playbook("site", tmp_path, lab.env, "--check", *flags, variables=variables, succeeds=False)
    plan = read_plan(tmp_path / "plan.md")
    assert (plan.permissions, lasting_writes(lab)) == (["tkg_gpu_cluster_confirm_delete"], []), plan.status

    output = run_playbook("site", tmp_path, lab.env, *flags, variables=variables, succeeds=False)
    assert "tkg_gpu_cluster_confirm_delete=supervisor/ml/training" in output.rpartition("TASK [")[2]
    assert lasting_writes(lab) == []

    output = run_playbook(
        "site", tmp_path, lab.env, *flags, variables={**variables, "tkg_gpu_cluster_confirm_delete": "training"}
    )
    record = read_plan(tmp_path / "plan.md")
    assert record.changes == plan.changes
    assert record.changes[-2:] == ["Namespace ml: delete", "VM class l4-12c: delete"]
    assert [line for line in record.changes if line not in output.rpartition("TASK [Summary]")[2]] == []
    assert (list(state.namespaces), sorted(state.vm_classes)) == ([], ["best-effort-medium", "best-effort-small"])
    assert [vm.name for vm in state.vms if vm.vgpus] == ["desktop"]
