"""Which stages of the playbook site run after its preflight, and what a run costs."""

from __future__ import annotations

import re

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, fleet, hosts
from ansible_collections.gpuops.vsphere.tests.support.playbooks import changed_tasks, run_playbook

FLEET = fleet(hosts(3), cluster={"supervisor": True})
CLASS = {"cpu_count": 2, "memory_mb": 4096, "vgpus": ["nvidia_l4-12c"]}
# A part of the name of the task that does each stage's work.
WORK = {"classes": "Give each VM class", "namespaces": "Bind VM classes", "report": "Declare the DirectPath Profiles"}


def site(count):
    return {
        "gpuops_vsphere_cluster": CLUSTER,
        "gpu_vm_class_classes": [{"name": f"c{number}", **CLASS} for number in range(count)],
        "gpu_namespace_namespaces": [{"name": f"n{number}", "vm_classes": [f"c{number}"]} for number in range(count)],
        "gpu_namespace_verify_access": "No",
    }


def applied(output):
    real_run = output.rpartition("PLAY [")[2]
    return [stage for stage, task in WORK.items() if task in real_run]


def test_a_rerun_costs_the_same_logins_and_tasks_whatever_the_lists_hold(tmp_path):
    def rerun(count):
        vcenter.clear_log()
        before, variables = vcenter.logins, {**site(count), "esxi_gpu_graphics": {"graphics_type": "shared_direct"}}
        output = run_playbook("site", tmp_path, vcenter.env, variables=variables)
        assert (changed_tasks(output), applied(output), vcenter.writes, vcenter.open_sessions) == (0, [], [], 0)
        return vcenter.logins - before, output.count("TASK ["), len(vcenter.requests)

    with VCenter(FLEET) as vcenter:
        output = run_playbook("site", tmp_path, vcenter.env, variables=site(12))
        assert applied(output) == ["classes", "namespaces", "report"]
        created = re.findall(r"(VM class c\d+|Namespace n\d+): create", output.partition("Publish the summary")[0])
        assert len(created) == len(set(created)) == 24

        logins, tasks, requests = rerun(2)
        assert logins <= 12
        # vCenter has no call that gives the bindings of several namespaces.
        assert rerun(12) == (logins, tasks, requests + 10)


def test_the_preflight_stands_only_until_the_first_stage_with_work(tmp_path):
    def stages(*flags, **more):
        return applied(run_playbook("site", tmp_path, vcenter.env, *flags, variables={**site(1), **more}))

    with VCenter(FLEET) as vcenter:
        assert stages("--skip-tags", "namespaces") == ["classes", "report"]
        # The hosts have work, but a stage that the tags leave out does not count.
        graphics = {"assignment_policy": "consolidation"}
        assert stages("--skip-tags", "hosts", esxi_gpu_graphics=graphics) == ["namespaces", "report"]
        assert stages(esxi_gpu_graphics=graphics) == ["classes", "namespaces", "report"]

        # What a real run would wait for is work too.
        vcenter.state.namespaces["n0"].config_status, vcenter.state.namespaces["n0"].polls_left = "CONFIGURING", 2
        assert stages() == ["namespaces", "report"]


def test_the_playbook_kubeflow_refuses_a_file_with_nothing(tmp_path):
    variables = {"vsan_storage_cluster": CLUSTER, "kubeflow_clusters": []}
    assert "Nothing is declared" in run_playbook("kubeflow", tmp_path, {}, variables=variables, succeeds=False)
