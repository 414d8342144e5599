"""The example project's jobs, launched as the set-up playbook defined them, from the installed tarball."""

from __future__ import annotations

import base64
import json

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support.awx_jobs import PROJECT, SECRETS, vcenter_credential
from ansible_collections.gpuops.vsphere.tests.support.fleets import fleet, host, hosts, written_hosts

SUPERVISED = fleet(
    host(
        "esx01",
        devices=["L4"] * 4,
        vms=[{"name": "compute-1", "vgpus": ["nvidia_l4-12c"], "power_state": "poweredOff"}],
    ),
    host("esx02", devices=["L4"], graphics="shared", live=False),
    cluster={"supervisor": True, "vsan": True},
    vm_classes=[{"name": "best-effort-medium", "cpu_count": 2, "memory_mb": 8192}],
    storage_policies=["vsan-r1"],
)
LISTS_LOCALHOST = {"all": {"hosts": ["localhost", "web01"]}}


def secret_values(cluster):
    secrets = cluster.api.items("/api/v1/secrets")
    return "\n".join(
        base64.b64decode(value).decode(errors="replace") for item in secrets for value in item.get("data", {}).values()
    )


def test_one_vcenter_credential_reaches_from_the_workflow_to_the_workload_cluster(launch, make_lab):
    lab = make_lab(fleet=SUPERVISED)
    vcenter, mirror = lab.vcenter, {"chart_mirror": lab.charts.url}
    answers = {"survey_hosts": "", "survey_allow_reboot": "true", "survey_max_unavailable": " "}

    check = launch("GPU site", vcenter, answers, job_type="check", variables=mirror)
    assert (vcenter.writes, lab.supervisor.writes) == ([], [])
    assert "Would reboot: esx02." in check.artifacts["gpuops"]["lines"]

    # A workflow gives each step the artifacts of those before it.
    applied = launch("GPU site", vcenter, answers, variables=mirror | check.artifacts, inventory=LISTS_LOCALHOST)
    summary = applied.artifacts["gpuops"]
    assert (vcenter.reboots, summary["hosts_rebooted"]) == ({"esx02": 1}, ["esx02"])
    assert [node["status"] for node in summary["nodes"]] == ["passed"]
    assert "VMWARE_VALIDATE_CERTS" not in applied.output
    stored = secret_values(lab.supervisor.workload("ml", "training"))
    assert SECRETS["license_token"] in stored
    assert base64.b64encode(f"$oauthtoken:{SECRETS['ngc_api_key']}".encode()).decode() in stored

    # The answer beats the site's cluster for vSAN as for Kubeflow.
    more = {"gpuops_vsphere_cluster": "Elsewhere", "vsan_storage_services": {"unmap": True}}
    tree = {"kubeflow_mirror": str(lab.kubeflow), **more}
    planned = launch("GPU Kubeflow", vcenter, {"survey_cluster": "GPU Cluster"}, job_type="check", variables=tree)
    assert [item["kubeflow"]["user"] for item in planned.artifacts["gpuops"]["kubeflow"]] == ["ml@example.com"]

    night = launch("GPU shift", vcenter, {"survey_shift": "night"})
    running = [vm.name for vm in vcenter.state.vms if vm.running and vm.vgpus]
    assert ("compute-1" in running, len(running), night.artifacts["gpuops"]["changed"]) == (True, 3, True)

    launch("GPU delete cluster", vcenter, {"survey_confirm_delete": " training "})
    assert [vm.name for vm in vcenter.state.vms if vm.vgpus] == ["compute-1"]
    assert vcenter.open_sessions == 0


def test_the_survey_narrows_a_job_that_runs_on_the_synced_inventory(launch, awx, installed, run_in_image, tmp_path):
    with VCenter(fleet(hosts(3, graphics="shared", live=False))) as vcenter:
        source = awx.one("inventory_sources", source="scm")
        assert awx.by_id(source["credential"])["name"] == "GPU vCenter"
        sync = ("ansible-inventory", "--list", "--export", "-i", source["source_path"], "--output", tmp_path / "out")
        env = {**vcenter_credential(vcenter), "ANSIBLE_INVENTORY_UNPARSED_FAILED": "True"}
        assert "is not trusted" in " ".join(
            run_in_image(*sync, cwd=PROJECT, collections=installed, env=env, succeeds=False).split()
        )
        assert vcenter.requests == []
        run_in_image(
            *sync, cwd=PROJECT, collections=installed, env={**env, "SSL_CERT_FILE": vcenter.connection["ca_path"]}
        )
        synced = json.loads((tmp_path / "out").read_text())
        assert synced["gpu_hosts"]["hosts"] == ["esx01", "esx02", "esx03"]
        # The jobs keep their own credential.
        assert set(synced["_meta"]["hostvars"]["esx01"]) == {
            "gpu_host",
            "gpuops_vcenter_hostname",
            "gpuops_vcenter_port",
            "gpuops_vcenter_validate_certs",
        }

        answers = {"survey_cluster": "", "survey_hosts": "ESX01,\r\n esx03\n", "survey_max_unavailable": "2"}
        job = launch("GPU prepare hosts", vcenter, answers, inventory=synced)
        assert (written_hosts(vcenter), vcenter.reboots) == (["esx01", "esx03"], {})
        assert job.artifacts["gpuops"]["hosts_pending"] == ["esx01", "esx03"]
        assert "VMWARE_VALIDATE_CERTS" not in job.output


def test_a_job_verifies_certificates_unless_the_projects_owner_turns_that_off(launch):
    with VCenter(fleet(hosts(1))) as vcenter:
        no_ca = {"gpuops_vcenter_ca_path": ""}
        job = launch("GPU capacity report", vcenter, variables=no_ca, succeeds=False)
        assert ("is not trusted" in job.output, vcenter.requests) == (True, [])
        launch("GPU capacity report", vcenter, variables={**no_ca, "gpuops_vcenter_validate_certs": False})
        assert vcenter.logins


def test_the_reports_come_back_as_artifacts(launch):
    with VCenter(fleet(hosts(2))) as vcenter:
        answers = {
            "survey_cluster": "",
            "survey_vgpu_profiles": "nvidia_l4-12c, nvidia_l4-24c",
            "survey_per_host": "false",
        }
        rows = launch("GPU capacity report", vcenter, answers).artifacts["gpuops"]["capacity"]
        assert [(row["scope"], row["vgpu_profile"], row["remaining"]) for row in rows] == [
            ("cluster", "nvidia_l4-12c", 8),
            ("cluster", "nvidia_l4-24c", 4),
        ]
        answers = {"survey_cluster": "", "survey_fail_on": "warning", "survey_skip": ""}
        vcenter.state.host("esx02").connection_state = "notResponding"
        findings = launch("GPU audit", vcenter, answers, succeeds=False).artifacts["gpuops"]["audit"]["findings"]
        assert "esx02" in json.dumps(findings)
        assert vcenter.writes == []


@pytest.mark.parametrize(
    ("flags", "variables", "words"),
    [
        (("--limit", "web01"), {}, "a limit cannot narrow them"),
        ((), {"survey_host": "esx01"}, "This job does not use survey_host."),
        ((), {"esxi_gpu_allow_reboot": True}, "esxi_gpu_allow_reboot overrides the answer survey_allow_reboot"),
    ],
)
def test_a_job_that_would_not_do_as_it_was_told_stops(launch, flags, variables, words):
    with VCenter(fleet(hosts(1))) as vcenter:
        more = {"variables": variables, "inventory": LISTS_LOCALHOST, "succeeds": False}
        job = launch("GPU prepare hosts", vcenter, {"survey_allow_reboot": "false"}, *flags, **more)
        assert (words in job.output, vcenter.requests) == (True, [])
