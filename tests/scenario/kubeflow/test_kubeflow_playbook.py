"""examples/kubeflow.yml through a real ansible-playbook."""

from __future__ import annotations

import yaml

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.kubeflow import notebook_form, secrets
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds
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
    assert f"Kubeflow 26.03 on kubeflow ({cluster.url}) is planned" in planned
    assert "A real run would stop" not in planned

    (item,) = yaml.safe_load((ROOT / "examples/kubeflow.yml").read_text())["kubeflow_clusters"]
    mistyped = {"kubeflow_clusters": [{**item, "storage_class": "kubeflow-r2"}]}
    stopped = play("--tags", "storage,kubeflow", variables=mistyped, succeeds=False)
    assert f"Nothing was changed. kubeflow ({cluster.url}): The cluster has no StorageClass 'kubeflow-r2'" in stopped
    assert (lab.vcenter.writes, lab.supervisor.writes) == ([], [])

    elsewhere = {**item, "supervisor": {"namespace": "ml", "workload_cluster": "later"}}
    refused = {**elsewhere, "supervisor": {"namespace": "ml", "workload_cluster": "other"}, "components": ["spark"]}
    mistyped["kubeflow_clusters"] += [elsewhere, refused]
    listed, _task, failure = play("--check", variables=mistyped, succeeds=False).partition("TASK [Fail if the real run")
    assert "Kubeflow 26.03 on later is planned" in listed.partition("TASK [Summary]")[2]
    for words in ("no StorageClass 'kubeflow-r2'", "later: ", "other: The source has no spark"):
        assert words in failure.partition("PLAY RECAP")[0]
    assert (lab.vcenter.writes, lab.supervisor.writes) == ([], [])

    done = play("--diff", "-vvv")
    assert f"Kubeflow 26.03 on kubeflow ({cluster.url}) is ready" in done
    assert "[WARNING]: Check mode assumes" not in done
    assert "Log in as ml@example.com at http://localhost:8080/" in done
    assert '"gpuops"' in done.partition("CUSTOM STATS")[2]
    assert not [it for it in ("lab-kubeflow-password", *secrets(cluster).values()) if len(it) > 8 and it in done]
    [claim] = cluster.api.items("/api/v1/persistentvolumeclaims")
    assert (claim["spec"]["storageClassName"], claim["status"]["phase"]) == ("kubeflow-r1", "Bound")
    form = notebook_form(cluster)
    assert (form["memory"]["value"], form["tolerationGroup"]["value"]) == ("8Gi", "gpu-pools")


def test_a_name_alone_never_means_the_current_context(plain_cluster, options, tmp_path):
    succeeds("kubeflow", **{**options, "components": "istio", "user": None})
    plain_cluster.log.clear()
    env = {"KUBECONFIG": str(plain_cluster.kubeconfig)}

    def remove(name, **more):
        items = [{"name": name, "state": "absent", "delete_data": True}]
        return run_playbook("kubeflow", tmp_path, env, "--check", variables={"kubeflow_clusters": items}, **more)

    assert "context 'scratch'" in remove("scratch", succeeds=False)
    assert plain_cluster.log.requests == []
    assert f"({plain_cluster.url}): Namespace istio-system: delete, with its data" in remove(plain_cluster.context)


def test_a_problem_on_a_later_cluster_stops_the_run_before_the_first_cluster_changes(plain_cluster, options, tmp_path):
    first = {**options, "kubeconfig": str(options["kubeconfig"]), "components": "istio"}
    variables = {"kubeflow_clusters": [first, {**first, "kubeconfig": "absent.yml"}]}
    output = run_playbook("kubeflow", tmp_path, {}, variables=variables, succeeds=False)
    assert "absent.yml" in output
    assert plain_cluster.log.writes == []
    assert "Nothing was changed." in output


def test_the_role_fails_under_the_keyword_check_mode_where_a_real_run_would(plain_cluster, options, tmp_path):
    item = {**options, "kubeconfig": str(options["kubeconfig"]), "storage_class": "gold"}
    role = {"role": "gpuops.vsphere.kubeflow", "kubeflow_clusters": [item]}
    play = {"hosts": "localhost", "gather_facts": False, "check_mode": True, "roles": [role]}
    output = run_playbook([play], tmp_path, {}, succeeds=False)
    assert "no StorageClass 'gold'" in output.partition("Fail if the real run would fail")[2]
    assert plain_cluster.log.writes == []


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
