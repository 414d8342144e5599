"""examples/kubeflow.yml through a real ansible-playbook."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.support.kubeflow import notebook_form, secrets
from ansible_collections.gpuops.vsphere.tests.support.playbooks import ROOT, run_playbook

EXAMPLE = ("-e", f"@{ROOT / 'examples/kubeflow.yml'}", "-e", f"@{ROOT / 'tests/lab/demo-vars.yml'}")


def test_the_example_plans_then_installs(make_lab, ready_fleet, tmp_path):
    ready_fleet["clusters"][0]["hosts"].append({"name": "esx04.example.com", "devices": ["L4"]})
    lab = make_lab(fleet=ready_fleet)
    assert "changes would be made" in run_playbook("site", tmp_path, lab.env, *EXAMPLE, "--check")
    cluster = lab.supervisor.create_cluster("ml", "kubeflow", {"system": ("best-effort-medium", 1)})

    def play(*flags):
        lab.vcenter.clear_log()
        lab.supervisor.clear_logs()
        return run_playbook("kubeflow", tmp_path, {**lab.env, "ANSIBLE_SHOW_CUSTOM_STATS": "1"}, *EXAMPLE, *flags)

    planned = play("--check")
    assert (lab.vcenter.writes, lab.supervisor.writes) == ([], [])
    assert "Kubeflow on kubeflow is planned" in planned
    assert "A real run would stop" not in planned

    done = play("--diff", "-vvv")
    assert "Kubeflow on kubeflow is ready" in done
    assert "Log in as ml@example.com at http://localhost:8080/" in done
    assert '"gpuops"' in done.partition("CUSTOM STATS")[2]
    assert not [it for it in ("lab-kubeflow-password", *secrets(cluster).values()) if len(it) > 8 and it in done]
    [claim] = cluster.api.items("/api/v1/persistentvolumeclaims")
    assert (claim["spec"]["storageClassName"], claim["status"]["phase"]) == ("kubeflow-r1", "Bound")
    form = notebook_form(cluster)
    assert (form["memory"]["value"], form["tolerationGroup"]["value"]) == ("8Gi", "gpu-pools")
