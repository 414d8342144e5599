"""The Supervisor's login, rights and webhooks, and the Cluster API stand-in."""

from __future__ import annotations

import base64
import json
import os
import subprocess
import time

import pytest
import urllib3

from ansible_collections.gpuops.vsphere.tests.lab.kube.api import ApiError
from ansible_collections.gpuops.vsphere.tests.lab.kube.objects import dig, has_condition, name_of
from ansible_collections.gpuops.vsphere.tests.lab.kube.releases import OS_ANNOTATION
from ansible_collections.gpuops.vsphere.tests.lab.kube.topology import AUTOSCALER_MIN
from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually

CLUSTERS = "/apis/cluster.x-k8s.io/v1beta2/namespaces/ml/clusters"


def send(server, method, path, token=None, body=None, **headers):
    with urllib3.PoolManager(ca_certs=server.ca_path, retries=False) as pool:
        headers = {"Authorization": f"Bearer {token}"} if token else headers
        return pool.request(method, server.url + path, json=body, headers=headers)


def log_in(lab, body=None, **credentials):
    connection = {**lab.vcenter.connection, **credentials}
    headers = urllib3.make_headers(basic_auth=f"{connection['username']}:{connection['password']}")
    return send(lab.supervisor, "POST", "/wcp/login", body=body or {}, **headers)


def pool_of(cluster):
    return cluster["spec"]["topology"]["workers"]["machineDeployments"][0]


def change_pool(supervisor, **fields):
    path = supervisor.cluster_path("ml", "a")
    pool = {**pool_of(supervisor.api.get(path)), **fields}
    supervisor.api.patch(path, {"spec": {"topology": {"workers": {"machineDeployments": [pool]}}}})


def vgpu_vms(lab):
    return {vm.name for vm in lab.vcenter.state.vms if vm.vgpus}


def test_login_gives_an_expiring_token_with_namespace_rights_only(supervisor_lab):
    supervisor = supervisor_lab.supervisor
    assert send(supervisor, "GET", "/wcp/loginbanner").status == 200
    assert log_in(supervisor_lab, password="wrong").status == 401
    token = log_in(supervisor_lab).json()["session_id"]
    assert json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"] > time.time() + 9 * 3600

    statuses = {
        CLUSTERS: 200,
        "/apis/cluster.x-k8s.io/v1beta2/namespaces/vmware-system-vks-public/clusterclasses": 200,
        "/apis/run.tanzu.vmware.com/v1alpha3/tanzukubernetesreleases": 200,
        "/api/v1/namespaces/ml": 200,
        "/api/v1/namespaces": 403,
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions": 403,
        "/apis/cluster.x-k8s.io/v1beta2/clusters": 403,
    }
    assert {path: send(supervisor, "GET", path, token).status for path in statuses} == statuses
    assert send(supervisor, "GET", CLUSTERS).status == 403
    supervisor.expire_tokens()
    assert send(supervisor, "GET", CLUSTERS, token).status == 401
    assert [login.status for login in supervisor.logins] == [401, 200]


def test_webhooks_rewrite_a_cluster_and_a_dry_run_is_no_write(supervisor_lab):
    supervisor = supervisor_lab.supervisor
    token = log_in(supervisor_lab).json()["session_id"]
    sent = supervisor.manifest("ml", "a", {"gpu": ("l4-12c", 1)}, version="v1.33")
    reply = send(supervisor, "POST", f"{CLUSTERS}?dryRun=All", token, sent)
    topology = reply.json()["spec"]["topology"]
    assert topology["version"] == "v1.33.6+vmware.1-fips"
    assert topology["classRef"] == {"name": "builtin-generic-v3.7.0", "namespace": "vmware-system-vks-public"}
    assert [variable["name"] for variable in topology["variables"]] == ["vmClass", "storageClass", "kubernetes"]
    assert reply.json()["metadata"]["labels"]["run.tanzu.vmware.com/tkr"] == "v1.33.6---vmware.1-fips-vkr.2"
    assert "newest compatible" in reply.headers["Warning"]
    assert supervisor.writes == []

    supervisor.fail_requests("POST", "/clusters$", 409)
    supervisor.drop_replies("POST", "/clusters$", times=2)
    for stored in (0, 1):
        with pytest.raises(urllib3.exceptions.ProtocolError):
            send(supervisor, "POST", CLUSTERS, token, sent)
        assert len(supervisor.api.items(CLUSTERS)) == stored
    assert [write.status for write in supervisor.writes] == [409, 201]
    assert send(supervisor, "GET", "/lab/requests").json()["writes"] == 2


def overriding(name, value):
    return lambda spec, pool: pool["variables"].update(overrides=[{"name": name, "value": value}])


REFUSALS = [
    (lambda spec, pool: spec["topology"].update(version="v1.3"), "could not resolve TKR/OSImage"),
    (lambda spec, pool: spec["topology"].update(version="v1.35"), "could not resolve TKR/OSImage"),
    (lambda spec, pool: pool["metadata"]["annotations"].update({OS_ANNOTATION: "os-name=ubuntu"}), "could not resolve"),
    (lambda spec, pool: spec["topology"].pop("version"), "spec.topology.version: Required value"),
    (lambda spec, pool: spec["topology"]["classRef"].update(name="other"), "ClusterClass other"),
    (lambda spec, pool: spec["topology"]["variables"].pop(), "required variable"),
    (lambda spec, pool: spec["topology"]["controlPlane"].update(replicas=2), "must be 1, 3 or 5"),
    (lambda spec, pool: spec["clusterNetwork"].pop("services"), "services.cidrBlocks: Required"),
    (lambda spec, pool: pool["metadata"]["annotations"].update({AUTOSCALER_MIN: "1"}), "autoscaler annotations"),
    (overriding("vmClass", "unbound"), "unbound not found"),
    (overriding("storageClass", "gold"), "gold not found"),
    (overriding("nodePoolLabels", []), "variable is not defined"),
    (overriding("node", {"label": {}}), "Additional properties"),
    (overriding("volumes", [{"name": "a", "mountPath": "/a", "capacity": {"storage": "1Gi"}}]), "is not of type"),
]


@pytest.mark.parametrize(("spoil", "message"), REFUSALS, ids=[message for spoil, message in REFUSALS])
def test_bad_cluster_is_refused(supervisor_lab, spoil, message):
    cluster = supervisor_lab.supervisor.manifest("ml", "a", {"gpu": ("l4-12c", 1)})
    spoil(cluster["spec"], pool_of(cluster))
    with pytest.raises(ApiError, match=message):
        supervisor_lab.supervisor.api.add(cluster)


def test_nodes_are_vms_that_need_room(supervisor_lab):
    supervisor = supervisor_lab.supervisor
    path = supervisor.cluster_path("ml", "a")
    workload = supervisor.create_cluster("ml", "a", {"gpu": ("l4-12c", 2), "whole": ("l4-whole", 1)})
    assert has_condition(supervisor.api.get(path), "Available")
    kinds = sorted((node.gpu, node.gpu_product) for node in workload.nodes.values() if node.gpu)
    assert kinds == [("passthrough", "NVIDIA-L4"), ("vgpu", "NVIDIA-L4-12C"), ("vgpu", "NVIDIA-L4-12C")]
    assert set(map(name_of, workload.api.items("/api/v1/nodes"))) == {
        vm.name for vm in supervisor_lab.vcenter.state.vms
    }
    with pytest.raises(ApiError, match="cannot be decreased"):
        supervisor.api.patch(path, {"spec": {"topology": {"version": "v1.33"}}})

    change_pool(supervisor, replicas=5)
    eventually(lambda: dig(supervisor.api.get(path), "status", "workers", "readyReplicas") == 4)
    assert "No host has room" in json.dumps(supervisor.api.get(path)["status"]["conditions"])
    assert len(vgpu_vms(supervisor_lab)) == 4
    change_pool(supervisor, replicas=1)
    supervisor.wait_for_cluster("ml", "a")
    assert len(vgpu_vms(supervisor_lab)) == 1

    supervisor.api.delete(path)
    eventually(lambda: supervisor.api.get(path) is None)
    assert supervisor_lab.vcenter.state.vms == []
    assert supervisor.api.items("/api/v1/namespaces/ml/secrets") == []
    assert supervisor.api.items("/apis/cluster.x-k8s.io/v1beta2/machinedeployments") == []


def test_replacing_nodes_needs_a_spare_gpu_or_no_surge(supervisor_lab):
    supervisor = supervisor_lab.supervisor
    workload = supervisor.create_cluster("ml", "a", {"gpu": ("l4-whole", 1)})
    before = set(workload.nodes)
    node = {"labels": {"team": "ml"}, "taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]}
    overrides = [{"name": "vmClass", "value": "l4-whole"}, {"name": "node", "value": node}]
    change_pool(supervisor, variables={"overrides": overrides})
    eventually(lambda: "No host has room" in json.dumps(supervisor.api.get(supervisor.cluster_path("ml", "a"))))
    assert set(workload.nodes) == before

    strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    change_pool(supervisor, rollout={"strategy": strategy})
    supervisor.wait_for_cluster("ml", "a")
    [replaced] = workload.api.items("/api/v1/nodes", "team=ml")
    assert set(workload.nodes) - before == {name_of(replaced)}
    assert replaced["spec"]["taints"] == node["taints"]


def test_node_with_an_invalid_label_never_joins(supervisor_lab):
    supervisor = supervisor_lab.supervisor
    cluster = supervisor.manifest("ml", "a", {"gpu": ("l4-12c", 1)})
    pool_of(cluster)["variables"]["overrides"].append({"name": "node", "value": {"labels": {"team": "a b"}}})
    supervisor.api.add(cluster)
    eventually(lambda: "cannot register" in json.dumps(supervisor.api.get(supervisor.cluster_path("ml", "a"))))
    assert len(supervisor.workload("ml", "a").nodes) == 1


def test_workload_cluster_takes_its_own_token_and_kubeconfig(supervisor_lab, tmp_path):
    supervisor = supervisor_lab.supervisor
    wanted = {"guest_cluster_name": "a", "guest_cluster_namespace": "ml"}
    assert log_in(supervisor_lab, wanted).status == 404
    workload = supervisor.create_cluster("ml", "a", {})
    session = log_in(supervisor_lab, wanted).json()
    assert f"https://{session['guest_cluster_server']}" == workload.url
    with open(workload.ca_path, "rb") as authority:
        assert base64.b64decode(session["guest_cluster_ca"]) == authority.read()
    assert send(workload, "GET", "/api/v1/nodes", session["session_id"]).status == 200
    assert send(workload, "GET", "/api/v1/nodes", log_in(supervisor_lab).json()["session_id"]).status == 401

    secret = supervisor.api.get("/api/v1/namespaces/ml/secrets/a-kubeconfig")
    (tmp_path / "config").write_bytes(base64.b64decode(secret["data"]["value"]))
    kubectl = ["kubectl", f"--kubeconfig={tmp_path}/config", f"--cache-dir={tmp_path}"]
    subprocess.run([*kubectl, "create", "namespace", "mine"], check=True, capture_output=True)
    assert [(write.method, write.path) for write in supervisor.writes] == [("POST", "/api/v1/namespaces")]


@pytest.mark.parametrize(("cluster_api", "variables"), [("v1beta1", "old"), ("v1beta2", "new")])
def test_stand_ins_satisfy_the_vendors_schemas(make_lab, ready_fleet, upstream, cluster_api, variables):
    lab = make_lab(fleet=ready_fleet, cluster_api=cluster_api, variables=variables, upstream=upstream)
    lab.supervisor.create_cluster("ml", "a")
    assert len(vgpu_vms(lab)) == 2
    definition = lab.supervisor.api.get(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/clusters.cluster.x-k8s.io"
    )
    assert "availabilityGates" in json.dumps(definition)


def test_old_supervisor_is_ready_too_early_and_follows_vcenter(make_lab, ready_fleet):
    lab = make_lab(fleet=ready_fleet, cluster_api="v1beta1", variables="old")
    supervisor, state = lab.supervisor, lab.vcenter.state
    path = supervisor.cluster_path("ml", "a")
    supervisor.faults.workers_never_join = True
    workload = supervisor.create_cluster("ml", "a", wait=False)
    eventually(lambda: has_condition(supervisor.api.get(path), "Ready"))
    assert [node.control_plane for node in workload.nodes.values()] == [True]
    assert pool_of(supervisor.api.get(path))["variables"]["overrides"][-1]["name"] == "TKR_DATA"

    classes = "/apis/vmoperator.vmware.com/v1alpha3/namespaces/ml/virtualmachineclasses"
    token = log_in(lab, **lab.vcenter.add_user("ada@example.com")).json()["session_id"]
    assert send(supervisor, "GET", classes, token).status == 403
    with state.lock:
        space = state.namespaces["ml"]
        space.access_list.append({"subject_type": "USER", "subject": "ada", "domain": "example.com", "role": "VIEW"})
        space.vm_classes = ["unbound"]
    assert list(map(name_of, send(supervisor, "GET", classes, token).json()["items"])) == ["unbound"]
    assert send(supervisor, "DELETE", path, token).status == 403

    del state.namespaces["ml"]
    eventually(lambda: supervisor.api.get("/api/v1/namespaces/ml") is None)
    assert state.vms == []


def test_upgrade_goes_one_minor_at_a_time_and_the_control_plane_first(supervisor_lab):
    supervisor = supervisor_lab.supervisor
    with pytest.raises(ApiError, match="could not resolve TKR/OSImage"):
        supervisor.api.add(supervisor.manifest("ml", "photon-only", {}, version="v1.31"))
    workload = supervisor.create_cluster("ml", "a", {"gpu": ("l4-12c", 1)}, version="v1.32")
    path, seen = supervisor.cluster_path("ml", "a"), set()
    with pytest.raises(ApiError, match="skips a minor"):
        supervisor.api.patch(path, {"spec": {"topology": {"version": "v1.34"}}})

    def upgraded():
        nodes = frozenset((node.control_plane, node.kubernetes_version[:5]) for node in list(workload.nodes.values()))
        seen.add(nodes)
        return nodes == {(True, "v1.33"), (False, "v1.33")}

    supervisor.api.patch(path, {"spec": {"topology": {"version": "v1.33"}}})
    eventually(upgraded)
    assert not any({(True, "v1.32"), (False, "v1.33")} <= nodes for nodes in seen)
    assert {node.host_driver for node in workload.nodes.values()} == {"580.65.05"}


@pytest.mark.parametrize(
    ("generation", "ubuntu", "incompatible"),
    [("v1alpha2", "20.04", "v1.24.9---vmware.1-tkg.4"), ("v1alpha3", "22.04", "v1.34.1---vmware.1-vkr.4")],
)
def test_tanzu_kubernetes_cluster_lives_and_goes(make_lab, ready_fleet, generation, ubuntu, incompatible):
    lab = make_lab(fleet=ready_fleet, cluster_api=generation, upstream=os.environ.get("GPUOPS_UPSTREAM"))
    supervisor, token = lab.supervisor, log_in(lab).json()["session_id"]
    path = supervisor.cluster_path("ml", "a")
    unbound_class = "/apis/vmoperator.vmware.com/v1alpha1/virtualmachineclasses/unbound"
    assert (send(supervisor, "GET", unbound_class, token).status == 200) == (generation == "v1alpha2")

    def create(vm_class="l4-12c", **options):
        sent = supervisor.manifest("ml", "a", {"gpu": (vm_class, 1)}, **options)
        return send(supervisor, "POST", path.removesuffix("/a"), token, sent).json()

    assert "unbound not found" in create("unbound")["message"]
    assert "not compatible" in create(version=incompatible)["message"]
    topology = create()["spec"]["topology"]
    assert topology["nodePools"][0]["tkr"] == topology["controlPlane"]["tkr"]
    assert has_condition(supervisor.wait_for_cluster("ml", "a"), "Ready")
    assert [node.os_version for node in supervisor.workload("ml", "a").nodes.values() if node.gpu] == [ubuntu]
    behind = "/apis/cluster.x-k8s.io/v1beta1/namespaces/ml/clusters/a"
    assert send(supervisor, "PUT", behind, token, supervisor.api.get(behind)).status == 403

    topology["nodePools"][0]["replicas"] = 2
    supervisor.api.patch(path, {"spec": {"topology": topology}})
    assert (supervisor.wait_for_cluster("ml", "a")["status"]["totalWorkerReplicas"], len(vgpu_vms(lab))) == (2, 2)
    assert send(supervisor, "DELETE", path, token).status == 200
    eventually(lambda: supervisor.api.get(path) is None)
    assert (supervisor.api.get(behind), vgpu_vms(lab)) == (None, set())
