from __future__ import annotations

import base64
import json
import os
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, run_module, succeeds
from ansible_collections.gpuops.vsphere.tests.support.standalone import AWS, AZURE, CLUSTERS, SECRET, with_workers

MODULE = "tkg_standalone_cluster"
BARE = {"name": "gpu", "platform": "aws", "management_cluster": "aws-management"}
LOST = "dial tcp 192.0.2.1:6443: connect: connection reset by peer"
WALK_THROUGH = """\
CLUSTER_NAME: template
CLUSTER_PLAN: dev
NAMESPACE: ml
AWS_REGION: eu-west-1
AWS_NODE_AZ: eu-west-1a
AWS_SSH_KEY_NAME: tkg
AWS_VPC_ID:
CONTROL_PLANE_MACHINE_TYPE: t3.large
NODE_MACHINE_TYPE: g4dn.xlarge
WORKER_MACHINE_COUNT: 2
OS_NAME: ubuntu
OS_VERSION: 20.04
OS_ARCH: amd64
"""


def only(tanzu):
    (workload,) = tanzu.workloads.values()
    return workload


def gpus(tanzu):
    return [node.gpus for node in only(tanzu).kube.nodes.values() if node.gpu and node.os == "ubuntu"]


def sizes(tanzu):
    return {name: pool["replicas"] for name, pool in only(tanzu).pools.items()}


@pytest.mark.parametrize(
    ("platform", "tkg", "each"), [("aws", 2, 1), ("aws", 1, 1), ("azure", 2, 2), ("vsphere", 2, 2)]
)
def test_life_cycle_leaves_no_secret(make_tanzu, home, tmp_path, monkeypatch, platform, tkg, each):
    tanzu, options, scratch = make_tanzu(platform, tkg=tkg), CLUSTERS[platform], tmp_path / "scratch"
    tanzu.secret = SECRET
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    created = converges(tanzu, MODULE, **options)
    assert gpus(tanzu) == [each]
    assert (created["cluster"]["ready"], created["cluster"]["endpoint"]) == (True, only(tanzu).kube.address)
    assert {call.file_mode for call in tanzu.calls} == {None, 0o600}
    assert "MARKER" not in json.dumps([created, [call.arguments for call in tanzu.calls]])

    (pool,) = converges(tanzu, MODULE, **with_workers(options, replicas=3))["cluster"]["node_pools"]
    assert (gpus(tanzu), pool["ready_replicas"], pool["gpus_per_node"]) == ([each] * 3, 3, each)
    assert "allow_scale_in" in refuses(tanzu, MODULE, "precondition", **options)
    assert created["management_cluster"] == tanzu.name
    options = {**options, "management_cluster": tanzu.name}
    (line,) = converges(tanzu, MODULE, **options, allow_scale_in=True)["changes"]
    assert (gpus(tanzu), line.endswith("removes 2 of gpu-md-0-1, gpu-md-0-2, gpu-md-0-3")) == ([each], True)

    deleted = converges(tanzu, MODULE, **options, state="absent")
    assert deleted["cluster"] is None
    assert deleted["changes"][0].endswith("delete, with its nodes gpu-control-plane-1, gpu-md-0-1")
    assert (tanzu.workloads, list(home.iterdir()), list(scratch.iterdir())) == ({}, [], [])


def test_a_users_file_is_read_exactly_and_the_environment_does_not_override_it(aws, tmp_path, monkeypatch):
    file = tmp_path / "my cluster.yaml"
    file.write_text(WALK_THROUGH)
    for name, value in {"OS_VERSION": "12", "NAMESPACE": "ci", "SIZE": "m5.large", "AWS_SSH_KEY_NAME": ""}.items():
        monkeypatch.setenv(name, value)
    cluster = converges(aws, MODULE, **BARE, config_file=file, version="1.26")["cluster"]
    assert (list(aws.workloads), gpus(aws), file.read_text()) == ([("ml", "gpu")], [1, 1], WALK_THROUGH)
    assert (cluster["version"], cluster["control_plane"]["vm_class"]) == ("v1.26.8+vmware.1", "t3.large")
    converges(aws, MODULE, **BARE, config_file=file, state="absent")


def test_a_class_based_file_is_used_as_it_is(aws, tmp_path):
    flat, file = tmp_path / "flat.yaml", tmp_path / "cluster.yaml"
    flat.write_text(WALK_THROUGH)
    manifest = subprocess.check_output(["tanzu", "cluster", "create", "gpu", "-f", flat, "--dry-run"], text=True)
    for wrong, word in ((("g4dn.xlarge", "m5.large"), "no NVIDIA GPU"), (("ubuntu", "amazon"), "Ubuntu")):
        file.write_text(manifest.replace(*wrong))
        assert word in refuses(aws, MODULE, "invalid_input", **BARE, config_file=file)
    file.write_text(manifest)
    assert "workers.replicas" in refuses(
        aws, MODULE, "invalid_input", **BARE, config_file=file, workers={"replicas": 1}
    )
    assert "has v1.27.5" in refuses(aws, MODULE, "invalid_input", **BARE, config_file=file, version="1.26")
    converges(aws, MODULE, **BARE, config_file=file, version="1.27")
    file.write_text(manifest.replace("replicas: 2", "replicas: 3"))
    converges(aws, MODULE, **BARE, config_file=file)
    assert gpus(aws) == [1, 1, 1]


def test_scaling_touches_only_the_pools_of_the_plan(aws):
    options = {**with_workers(AWS, replicas=4), "plan": "prod"}
    converges(aws, MODULE, **options)
    only(aws).add_pool("batch", 3, "m5.large")
    cluster = converges(aws, MODULE, **BARE, workers={"replicas": 5}, control_plane={"replicas": 5})["cluster"]
    assert sizes(aws) == {"md-0": 2, "md-1": 2, "md-2": 1, "batch": 3}
    assert [(pool["name"], pool["gpu"]) for pool in cluster["node_pools"]][:2] == [("batch", False), ("md-0", True)]
    assert cluster["control_plane"] == {"vm_class": "t3.large", "replicas": 5, "ready_replicas": 5}
    assert "at least 3" in refuses(aws, MODULE, "invalid_input", **BARE, workers={"replicas": 2}, allow_scale_in=True)
    for untouched in (BARE, {**BARE, "workers": {"initial_replicas": 3}}):
        assert not succeeds(MODULE, **untouched)["changed"]


def test_what_scaling_cannot_do_is_refused_before_any_write(aws):
    succeeds(MODULE, **AWS)
    grown = with_workers(AWS, replicas=2)
    for code, words, options in (
        ("unsupported", "md-0 has g4dn.xlarge, not g5.xlarge", with_workers(grown, instance_type="g5.xlarge")),
        ("unsupported", "has 20.04, not 22.04", {**grown, "os_version": "22.04"}),
        ("unsupported", "tanzu cluster upgrade", {**grown, "version": "1.28"}),
        ("precondition", "runs on aws", with_workers(AZURE, replicas=2)),
        ("precondition", "logged in to aws-management", {**BARE, "management_cluster": "other", "state": "absent"}),
        ("invalid_input", "folder that exists", {**grown, "kubeconfig_dest": "/no/such/folder/file"}),
    ):
        assert words in refuses(aws, MODULE, code, **options)
    assert not succeeds(MODULE, **AWS, version="v1.27.5", management_cluster="aws-management")["changed"]


def test_nodes_are_removed_only_on_a_management_cluster_that_the_task_names(aws):
    succeeds(MODULE, **with_workers(AWS, replicas=2))
    for options in ({"allow_scale_in": True}, {"state": "absent"}):
        assert "management_cluster: aws-management" in refuses(aws, MODULE, "precondition", **AWS, **options)


def test_neither_a_supervisor_nor_the_management_cluster_itself_is_taken_for_the_target(aws):
    assert "name of the management" in refuses(aws, MODULE, "precondition", **{**AWS, "name": aws.name})
    aws.is_supervisor = True
    assert "no standalone management cluster" in refuses(aws, MODULE, "precondition", **AWS)


def test_a_cluster_without_worker_pools_can_be_deleted(aws):
    succeeds(MODULE, **AWS)
    only(aws).topology["workers"]["machineDeployments"].clear()
    only(aws).settle()
    converges(aws, MODULE, **BARE, state="absent")


def test_the_cli_judges_a_new_cluster_in_check_mode_too(aws):
    assert "AWS_REGION" in refuses(aws, MODULE, "invalid_input", **{**AWS, "config": {}})
    assert "v1.2." in refuses(aws, MODULE, "not_found", **AWS, version="1.2")
    mixed = {**AZURE, "config": {**AZURE["config"], **AWS["config"]}}
    assert "would create cluster default/gpu on aws" in refuses(aws, MODULE, "precondition", **mixed)


def test_an_unknown_type_warns_until_its_gpus_are_stated(aws):
    options = with_workers(AWS, instance_type="p2.8xlarge")
    unknown, stated = (
        succeeds(MODULE, check=True, **with_workers(options, gpus_per_node=count)) for count in (None, 8)
    )
    assert [result["cluster"]["node_pools"][0]["gpus_per_node"] for result in (unknown, stated)] == [None, 8]
    assert ("gpus_per_node" in unknown["warnings"][0], stated["warnings"]) == (True, [])


def test_a_cluster_that_was_made_without_gpus_warns(aws, tmp_path):
    file = tmp_path / "plain.yaml"
    file.write_text(WALK_THROUGH.replace("g4dn.xlarge", "m5.large"))
    aws.auto_apply = True
    subprocess.run(["tanzu", "cluster", "create", "gpu", "-f", file], check=True)
    assert succeeds(MODULE, **BARE, namespace="ml")["warnings"] == ["No worker of cluster ml/gpu has an NVIDIA GPU."]


def test_the_kubeconfig_is_private_and_never_merged(aws, home, tmp_path):
    dest = tmp_path / "gpu.kubeconfig"
    converges(aws, MODULE, **AWS, kubeconfig_dest=dest)
    nodes = subprocess.check_output(
        ["kubectl", "--kubeconfig", dest, "--cache-dir", tmp_path, "get", "nodes"], text=True
    )
    assert "gpu-md-0-1" in nodes
    dest.chmod(0o644)
    assert succeeds(MODULE, **BARE, kubeconfig_dest=dest)["changed"]
    assert (stat.S_IMODE(dest.stat().st_mode), list(home.iterdir())) == (0o600, [])
    shared = yaml.safe_load(dest.read_text())
    shared["contexts"].append({"name": "other", "context": {}})
    for content in (yaml.safe_dump(shared), "my notes", dest.read_text().replace("gpu-admin", "prod-admin")):
        dest.write_text(content)
        assert "not overwritten" in refuses(aws, MODULE, "precondition", **BARE, kubeconfig_dest=dest)
        assert dest.read_text() == content


def test_a_create_that_creates_nothing_fails(aws):
    aws.faults.creates_nothing = True
    result = fails(MODULE, "task_failed", **AWS)
    assert ("created no cluster" in result["msg"], result["changed"]) == (True, False)


def test_a_failed_create_reports_what_it_left_and_a_rerun_waits(aws, tmp_path):
    aws.faults.workers_never_join = True
    aws.fail_next("create", "unable to wait for cluster nodes to be available", carried_out=True)
    result = fails(MODULE, "task_failed", **AWS)
    assert result["changes"] == ["cluster default/gpu: create on aws with 1 worker (g4dn.xlarge)"]
    assert "md-0 has 0 of 1 nodes ready" in fails(MODULE, "timeout", **AWS, timeout=1)["msg"]
    assert not succeeds(MODULE, **AWS, wait=False)["cluster"]["ready"]
    only(aws).status = "failed"
    assert "status failed" in fails(MODULE, "task_failed", **AWS)["msg"]
    for check in (True, False):
        result = fails(MODULE, "task_failed", check=check, **AWS, kubeconfig_dest=tmp_path / "admin")
        assert (result["changed"], (tmp_path / "admin").exists()) == (False, False)
    only(aws).status, aws.faults.workers_never_join = None, False
    result = succeeds(MODULE, **AWS)
    assert (result["changed"], result["cluster"]["ready"], len(aws.writes)) == (False, True, 1)


def test_a_timeout_ends_the_cli_and_its_plugin(aws):
    aws.faults.create_hangs = aws.faults.workers_never_join = True
    result = fails(MODULE, "timeout", **AWS, timeout=2)
    assert (result["changed"], "Last seen: status creating" in result["msg"]) == (True, True)
    (plugin,) = (call.pid for call in aws.calls if call.command.is_write)

    def has_ended():
        try:
            return not Path(f"/proc/{plugin}/cmdline").read_bytes()
        except OSError:
            return True

    eventually(has_ended)


@pytest.mark.parametrize("carried_out", [True, False])
def test_lost_replies_are_settled_by_reading_again(aws, carried_out):
    for verb, options in (
        ("create", AWS),
        ("scale", with_workers(AWS, replicas=2)),
        ("delete", {**BARE, "state": "absent"}),
    ):
        aws.fail_next(verb, LOST, carried_out)
        result = succeeds(MODULE, **options)
        assert len(result["changes"]) == 1
        assert verb == "delete" or gpus(aws) == [1] * options["workers"]["replicas"]
    assert aws.workloads == {}


def test_a_cluster_out_of_reach_is_still_scaled(aws):
    succeeds(MODULE, **AWS)
    only(aws).kube.fail_requests("GET", "/nodes", status=401, times=None)
    result = succeeds(MODULE, **with_workers(AWS, replicas=2))
    assert (gpus(aws), "not compared" in result["warnings"][0]) == ([1, 1], True)


@pytest.mark.parametrize("source", ["option", "file", "encoded", "environment", "config"])
def test_a_secret_that_the_cli_echoes_is_hidden(make_tanzu, tmp_path, monkeypatch, source):
    tanzu, file = make_tanzu("azure"), tmp_path / "azure.yaml"
    tanzu.secret = "the right one"
    options = {**AZURE, "azure_client_secret": SECRET if source == "option" else None, "config_file": file}
    in_file = {"file": SECRET, "encoded": f"<encoded:{base64.b64encode(SECRET.encode()).decode()}>"}.get(source)
    file.write_text(yaml.safe_dump({"AZURE_CLIENT_SECRET": in_file}))
    if source == "environment":
        monkeypatch.setenv("AZURE_CLIENT_SECRET", SECRET)
    if source == "config":
        options["config"] = {"AZURE_CLIENT_SECRET": SECRET, "TKG_HTTP_PROXY": f"http://me:{SECRET}@proxy.example.com"}
    result = run_module(MODULE, **options)
    assert result["error_code"] == ("invalid_input" if source == "config" else "authentication")
    assert SECRET not in json.dumps(result)
    assert len(tanzu.calls) == (0 if source == "config" else 3)


def test_the_environment_cannot_switch_tls_off(make_tanzu, monkeypatch):
    tanzu = make_tanzu("vsphere")
    monkeypatch.setenv("VSPHERE_INSECURE", "true")
    succeeds(MODULE, check=True, **CLUSTERS["vsphere"])
    assert {call.environment.get("VSPHERE_INSECURE") for call in tanzu.calls} == {None}


def test_a_cli_that_is_not_ready_says_what_to_do(aws, monkeypatch):
    aws.fail_next("list", 'current server "" not found in tanzu config')
    assert "tanzu login" in fails(MODULE, "precondition", **AWS)["msg"]
    monkeypatch.setenv("PATH", os.devnull)
    assert "Install the Tanzu CLI" in fails(MODULE, "missing_library", **AWS)["msg"]
