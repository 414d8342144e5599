"""examples/kubeflow.yml through a real ansible-playbook."""

from __future__ import annotations

import yaml

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.kubeflow import notebook_form, secrets
from ansible_collections.gpuops.vsphere.tests.support.playbooks import ROOT, run_playbook

EXAMPLE = ("-e", f"@{ROOT / 'examples/kubeflow.yml'}", "-e", f"@{ROOT / 'tests/lab/demo-vars.yml'}")


def test_the_example_plans_then_installs(make_lab, ready_fleet, tmp_path):
    ready_fleet["clusters"][0]["hosts"].append({"name": "esx04.example.com", "devices": ["L4"]})
    lab = make_lab(fleet=ready_fleet)
    assert "changes would be made" in run_playbook("site", tmp_path, lab.env, *EXAMPLE, "--check")
    cluster = lab.supervisor.create_cluster("ml", "kubeflow", {"system": ("best-effort-medium", 1)})

    def play(*flags, **more):
        lab.vcenter.clear_log()
        lab.supervisor.clear_logs()
        env = {**lab.env, "ANSIBLE_SHOW_CUSTOM_STATS": "1"}
        return run_playbook("kubeflow", tmp_path, env, *EXAMPLE, *flags, **more)

    planned = play("--check")
    assert (lab.vcenter.writes, lab.supervisor.writes) == ([], [])
    assert "Kubeflow on kubeflow is planned" in planned
    assert "A real run would stop" not in planned

    (item,) = yaml.safe_load((ROOT / "examples/kubeflow.yml").read_text())["kubeflow_clusters"]
    mistyped = {"kubeflow_clusters": [{**item, "storage_class": "kubeflow-r2"}]}
    stopped = play("--tags", "storage,kubeflow", variables=mistyped, succeeds=False)
    assert "Nothing was changed. The cluster has no StorageClass 'kubeflow-r2'" in stopped
    assert (lab.vcenter.writes, lab.supervisor.writes) == ([], [])

    done = play("--diff", "-vvv")
    assert "Kubeflow on kubeflow is ready" in done
    assert "[WARNING]: The cluster has no" not in done
    assert "Log in as ml@example.com at http://localhost:8080/" in done
    assert '"gpuops"' in done.partition("CUSTOM STATS")[2]
    assert not [it for it in ("lab-kubeflow-password", *secrets(cluster).values()) if len(it) > 8 and it in done]
    [claim] = cluster.api.items("/api/v1/persistentvolumeclaims")
    assert (claim["spec"]["storageClassName"], claim["status"]["phase"]) == ("kubeflow-r1", "Bound")
    form = notebook_form(cluster)
    assert (form["memory"]["value"], form["tolerationGroup"]["value"]) == ("8Gi", "gpu-pools")


def test_the_storage_alone_needs_no_password(tmp_path):
    clusters = [{"kubeconfig": "absent", "user": {"email": "ml@example.com", "password": "{{ not_given }}"}}]
    variables = {
        "vsan_storage_cluster": CLUSTER,
        "vsan_storage_services": {"unmap": True},
        "kubeflow_clusters": clusters,
    }
    with VCenter(fleet(host(), cluster={"vsan": True})) as vcenter:
        run_playbook("kubeflow", tmp_path, vcenter.env, "--tags", "storage", variables=variables)
        assert vcenter.state.cluster(CLUSTER).vsan.unmap
