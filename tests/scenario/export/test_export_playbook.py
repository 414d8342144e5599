"""The playbooks export and site on a whole stack with odd names, through a real ansible-playbook."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.kube.schema import read_yaml
from ansible_collections.gpuops.vsphere.tests.lab.lab import READY_FLEET, Lab
from ansible_collections.gpuops.vsphere.tests.scenario.conftest import require_kubernetes
from ansible_collections.gpuops.vsphere.tests.support.exported import export, load_site
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds
from ansible_collections.gpuops.vsphere.tests.support.playbooks import (
    changed_tasks,
    lasting_writes,
    published,
    run_playbook,
)

ODD = '{{ 7 * 7 }} {% x %} it\'s "研究": #1'
HOST = "{{ nowhere }}.example.com"
TRAINING = {"name": "training", "namespace": "ml"}
DRIVER = {"repository": "registry.example.com/nvidia", "image": "vgpu-guest-driver", "version": "580.65.06"}
RESERVED = [{"vm_class": "l4-12c", "count": 2}]
SECRETS = {"license_token": "T0KEN-81c3", "registry_username": "robot-4d1e", "registry_password": "pa55-77f0"}


def odd_fleet():
    fleet = read_yaml(READY_FLEET)
    nic = {"model": "ConnectX-6 Dx", "passthrough": True, "label": ODD}
    hosts = [{"name": name, "graphics": "sharedDirect", "devices": ["L4", nic]} for name in ("odd1", "odd2", HOST)]
    hosts[2]["assignment_policy"] = "consolidation"
    fleet["clusters"].append({"name": ODD, "image": True, "hosts": hosts})
    fleet["vm_classes"][-1]["description"] = fleet["namespaces"][0]["description"] = f"{ODD}\nsecond line"
    return {**fleet, "profiles": [{"name": ODD, "vgpu": "nvidia_l4-12c", "description": ODD}]}


@pytest.fixture(scope="module")
def lab():
    require_kubernetes()
    with Lab(odd_fleet()) as lab:
        login = lab.vcenter.connection
        pool = {"name": "gpu", "vm_class": "l4-12c", "gpu": True, "replicas": 1, "labels": {"team": "007"}}
        shape = {"storage_class": "vsan-r1", "control_plane": {"vm_class": "best-effort-small"}, "node_pools": [pool]}
        succeeds("tkg_cluster", **TRAINING, **shape, version="1.34", supervisor=login, timeout=300)
        (zone,) = succeeds("supervisor_namespace_info", **login)["namespaces"][0]["zones"]
        succeeds("supervisor_namespace", **login, name="ml", zones={**zone, "vm_reservations": RESERVED})
        succeeds("network_operator", **inside(lab), rdma=True, expected_nodes=0)
        succeeds("gpu_operator", **inside(lab), **SECRETS, mode="vgpu", driver=DRIVER, time_slicing={"replicas": 2})
        yield lab
        assert lab.supervisor.errors == []


def inside(lab):
    supervisor = {**lab.vcenter.connection, "namespace": "ml", "workload_cluster": "training"}
    return {"supervisor": supervisor, "chart_repository": lab.charts.url, "timeout": 300}


def test_export_then_a_plan_without_a_change_then_drift_is_corrected(lab, tmp_path):
    env = {**lab.env, "ANSIBLE_SHOW_CUSTOM_STATS": "1"}
    lab.vcenter.clear_log()
    lab.supervisor.clear_logs()
    output = run_playbook(
        "export", tmp_path, env, "-e", "gpuops_export_dest=estate", "-e", "gpuops_export_anonymize=yes"
    )
    assert published(output)["export"]["site_file"] == str(tmp_path / "estate/site.yml")
    assert published(output)["export"]["not_seen"] == []
    written = {name: (tmp_path / "estate" / name).read_text() for name in ("site.yml", "snapshot.json")}
    for secret in (*SECRETS.values(), lab.env["VMWARE_PASSWORD"]):
        assert secret not in output + "".join(written.values())
    assert ("odd1" in written["snapshot.json"], "esx03" in written["site.yml"]) == (False, True)
    (cluster,) = load_site(tmp_path / "estate/site.yml")["tkg_gpu_cluster_clusters"]
    assert (cluster["operator"]["driver"], cluster["network_operator"]["rdma"]) == (DRIVER, True)
    assert cluster["operator"]["license_token"].startswith("{{ vault_ml_training_")

    plan = run_playbook("site", tmp_path, env, "-e", "@estate/site.yml", "--check")
    assert (changed_tasks(plan), published(plan)["changes"]) == (0, [])
    assert (lasting_writes(lab), lab.supervisor.workload("ml", "training").log.writes) == ([], [])

    state = lab.vcenter.state
    state.host(HOST).assignment_policy = "performance"
    (nic,) = state.host("odd1").devices_of("15b3:101d")
    nic.label = ""
    state.profiles.remove(state.profile(ODD))
    state.namespaces["ml"].description = state.vm_classes["unbound"].description = ""
    run_playbook("site", tmp_path, env, "-e", "@estate/site.yml", "--skip-tags", "clusters")
    assert (state.host(HOST).assignment_policy, nic.label, state.profile(ODD).description) == (
        "consolidation",
        ODD,
        ODD,
    )
    assert state.namespaces["ml"].description == state.vm_classes["unbound"].description == f"{ODD}\nsecond line"


def test_the_exported_cluster_and_operator_correct_drift_and_keep_the_secrets(lab, tmp_path):
    login = lab.vcenter.connection
    site, result = export(tmp_path, **login)
    assert site["gpu_namespace_namespaces"][0]["zones"][0]["vm_reservations"] == RESERVED
    (cluster,) = site["tkg_gpu_cluster_clusters"]
    operator = {key: value for key, value in cluster.pop("operator").items() if key not in SECRETS}
    del cluster["network_operator"]

    succeeds("gpu_operator", **inside(lab), time_slicing={"replicas": 4}, wait=False)
    undone = succeeds("gpu_operator", **inside(lab), **operator, wait=False)
    assert undone["changed"]
    assert not succeeds("gpu_operator", **inside(lab), **SECRETS, time_slicing={"replicas": 2}, check=True)["changed"]

    grown = [{"name": "gpu", "replicas": 2}]
    succeeds("tkg_cluster", **TRAINING, node_pools=grown, supervisor=login, wait=False)
    assert succeeds("tkg_cluster", **cluster, supervisor=login, wait=False, allow_scale_in=True)["changed"]
    assert export(tmp_path / "again", **login)[0] == load_site(result["site_file"])


def test_a_user_with_no_role_on_the_namespace_gets_the_rest(lab, tmp_path):
    site, result = export(tmp_path, **lab.vcenter.add_user("reader@vsphere.local"))
    assert "The VKS clusters in ml could not be read" in " ".join(result["not_seen"])
    assert ("tkg_gpu_cluster_clusters" in site, site["gpu_namespace_verify_access"]) == (False, False)
    assert [item["name"] for item in site["gpu_namespace_namespaces"]] == ["ml"]
