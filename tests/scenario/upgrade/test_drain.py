"""The role esxi_gpu on hosts whose passthrough VMs are the nodes of a cluster that is reached by a kubeconfig."""

from __future__ import annotations

from dataclasses import replace
from types import SimpleNamespace

import pytest
from pyVmomi import vim

from ansible_collections.gpuops.vsphere.tests.lab.kube.cluster import KubeCluster
from ansible_collections.gpuops.vsphere.tests.lab.kube.machine import Node
from ansible_collections.gpuops.vsphere.tests.lab.kube.waiting import eventually
from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.scenario.conftest import require_kubernetes
from ansible_collections.gpuops.vsphere.tests.support import draining
from ansible_collections.gpuops.vsphere.tests.support.draining import evictions, marked, serve, serving_on
from ansible_collections.gpuops.vsphere.tests.support.fleets import L4, NIC, fleet, hosts
from ansible_collections.gpuops.vsphere.tests.support.gpu_stack import cordoned, offered
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds
from ansible_collections.gpuops.vsphere.tests.support.rollout import RolloutFailed, run_rollout

HOSTS = ["esx01", "esx02"]
NODES = [f"{host}-node" for host in HOSTS]
VMS = [f"edge-{host}-x7k2p" for host in HOSTS]
ALL_GPUS = {node: {"nvidia.com/gpu": "1"} for node in NODES}


@pytest.fixture(scope="module")
def shared_cluster(shared_chart_repository):
    require_kubernetes()
    with KubeCluster([Node("cpu-1"), *(Node(name, gpu="passthrough") for name in NODES)]) as cluster:
        repository = shared_chart_repository.url
        succeeds("gpu_operator", kubeconfig=cluster.kubeconfig, mode="passthrough", chart_repository=repository)
        yield cluster
        assert cluster.errors == []


@pytest.fixture
def lab(shared_cluster, monkeypatch):
    """Two hosts that need a reboot. Each has a node, whose VM has another name."""
    cluster = shared_cluster
    devices = [{"model": "L4", "passthrough": True, "count": 2}, "ConnectX-6 Dx"]
    vms = [
        "app-{host}",
        {"name": "edge-{host}-x7k2p", "directpath_devices": [L4]},
        {"name": "render-{host}", "directpath_devices": [L4], "power_state": "poweredOff"},
    ]
    with VCenter(fleet(hosts(2, devices=devices, vms=vms, live=False))) as vcenter:
        for name, value in vcenter.env.items():
            monkeypatch.setenv(name, value)
        draining.EagerClock(monkeypatch)
        cluster.faults.driver_fails = set()
        for node, vm in zip(NODES, VMS):
            cluster.add_vm_node(replace(cluster.nodes[node], ready=True), vcenter.state, vcenter.state.vm(vm))
            cluster.api.patch(f"/api/v1/nodes/{node}", {"spec": {"unschedulable": None}})
        eventually(lambda: offered(cluster) == ALL_GPUS)
        serve(cluster, replicas=2, min_available=1)
        cluster.log.clear()
        site = {"gpu_operator_clusters": [{"name": "edge", "kubeconfig": cluster.kubeconfig}]}

        def roll(check=False, **variables):
            variables.setdefault("site", site)
            return run_rollout(check, passthrough=[NIC], pinned_vms="shutdown", **variables)

        yield SimpleNamespace(vcenter=vcenter, cluster=cluster, roll=roll)
        assert marked(cluster.api) == []


def journals(vcenter):
    return [host.name for host in vcenter.state.hosts if vcenter.state.custom_value(host, "gpuops.journal")]


def stopped(vcenter):
    return [event.name for event in vcenter.events if event.kind == "vm_stopped"]


def test_each_node_is_empty_before_it_stops_and_back_before_the_next_and_a_foreign_cordon_stays(lab):
    vcenter, cluster, seen = lab.vcenter, lab.cluster, []
    cluster.api.patch(f"/api/v1/nodes/{NODES[1]}", {"spec": {"unschedulable": True}})
    availability = draining.Availability(cluster)

    def note(request):
        seen.append((cordoned(cluster), serving_on(cluster, NODES[VMS.index(request.target)]), offered(cluster)))

    vcenter.on_call("ShutdownGuest", note, times=None)
    plan = lab.roll(check=True)
    assert (vcenter.writes, cluster.log.writes) == ([], [])
    assert plan["batches"][0]["lines"] == [
        f"esx01: drain node {NODES[0]} of cluster edge, then shut down {VMS[0]}",
        "esx01: maintenance mode, reboot, back in service",
        f"esx01: start {VMS[0]}",
        "esx01: return its Kubernetes nodes to service",
    ]
    done = lab.roll()
    assert (done["changes"], done["outages"]) == (plan["changes"], plan["outages"])
    assert [(vm["name"], vm["node"], vm["kubernetes_cluster"]) for vm in done["outages"]] == [
        (vm, node, "edge") for vm, node in zip(VMS, NODES)
    ]
    assert seen == [(NODES, [], ALL_GPUS), (NODES[1:], [], ALL_GPUS)]
    assert (len(evictions(cluster)), availability.fewest) == (2, 1)
    assert (cordoned(cluster), offered(cluster), journals(vcenter)) == (NODES[1:], ALL_GPUS, [])


def test_what_could_never_be_evicted_stops_the_run_before_its_first_write(lab):
    serve(lab.cluster, replicas=2, min_available=2)
    (pod,) = serving_on(lab.cluster, NODES[0])
    notebook = {"nodeName": NODES[0], "containers": [{"name": "main", "image": "mirror.example.com/notebook:1"}]}
    lab.cluster.api.create(draining.PODS, {"metadata": {"name": "notebook"}, "spec": notebook})
    with pytest.raises(RolloutFailed) as failure:
        lab.roll()
    lab.cluster.api.delete(f"{draining.PODS}/notebook")
    assert f"models/{pod} has the PodDisruptionBudget serving" in str(failure.value)
    assert "models/notebook has no controller" in str(failure.value)
    assert (lab.vcenter.writes, lab.cluster.log.writes) == ([], [])

    lab.cluster.log.clear()
    lab.roll(drain_nodes=False)
    assert (stopped(lab.vcenter), lab.cluster.log.requests) == (VMS, [])


def test_a_budget_that_does_not_recover_stops_the_run_with_the_node_back_in_service(lab):
    vcenter, cluster = lab.vcenter, lab.cluster
    # The third pod finds no GPU, so the budget would allow an eviction if only all were healthy.
    serve(cluster, replicas=3, min_available=2, ready=2)
    (pod,) = serving_on(cluster, NODES[0])
    with pytest.raises(RolloutFailed, match=rf"models/{pod} still runs \(the PodDisruptionBudget serving allows no"):
        lab.roll(drain_timeout=1)
    assert (cordoned(cluster), serving_on(cluster, NODES[0])) == ([], [pod])
    assert (vcenter.events, vcenter.calls("EnterMaintenanceMode_Task"), journals(vcenter)) == ([], [], [])


def test_a_node_without_its_gpu_holds_the_next_host_back_until_a_run_that_knows_its_cluster_finishes(lab):
    vcenter, cluster = lab.vcenter, lab.cluster

    def break_the_driver(request):
        cluster.faults.driver_fails = {NODES[0]}
        eventually(lambda: NODES[0] not in offered(cluster))

    vcenter.on_call("RebootHost_Task", break_the_driver)
    with pytest.raises(RolloutFailed, match=rf"stopped at esx01.*{NODES[0]} offers 0 of its 1 GPUs.*may stay cordoned"):
        lab.roll(maintenance_timeout=8)
    assert (vcenter.reboots, cordoned(cluster), journals(vcenter)) == ({"esx01": 1}, NODES[:1], HOSTS[:1])

    cluster.faults.driver_fails = set()
    for clusters in (None, [{"name": "edge", "kubeconfig": f"{cluster.kubeconfig}.elsewhere"}]):
        failure = fails(
            "host_maintenance",
            "precondition",
            esxi_hostname="esx01",
            state="absent",
            take_over=True,
            kubernetes_clusters=clusters,
        )
        assert "no connection" in failure["msg"]
    assert (cordoned(cluster), journals(vcenter)) == (NODES[:1], HOSTS[:1])

    done = lab.roll(take_over=True)
    assert "esx01: return its Kubernetes nodes to service" in done["batches"][0]["lines"]
    assert (vcenter.reboots, cordoned(cluster), journals(vcenter)) == (dict.fromkeys(HOSTS, 1), [], [])


def test_a_node_of_a_standalone_cluster_is_not_stopped_without_a_kubeconfig(lab):
    with pytest.raises(RolloutFailed, match=f"{VMS[0]} is named like a node of cluster edge.*kubeconfig_dest"):
        lab.roll(site={"tkg_gpu_cluster_clusters": [{"name": "edge", "platform": "vsphere"}]})
    assert lab.vcenter.writes == []


def test_a_vm_that_does_not_start_keeps_no_node_out_of_service(lab):
    cache = {
        "spec": {
            "template": {"spec": {"volumes": [{"name": "cache", "emptyDir": {}}]}},
            "strategy": {"type": "Recreate", "rollingUpdate": None},
        }
    }
    before = serving_on(lab.cluster, NODES[0])
    lab.cluster.api.patch(f"/apis/apps/v1/namespaces/{draining.NAMESPACE}/deployments/serving", cache)
    (pod,) = eventually(lambda: [name for name in serving_on(lab.cluster, NODES[0]) if name not in before])
    draining.await_serving(lab.cluster, 2)
    assert lab.roll(check=True)["outages"][0]["pods_losing_data"] == [f"models/{pod}"]

    state = lab.vcenter.state
    state.power_on(state.vm("render-esx01"), [state.host("esx01")])
    lab.vcenter.settle()
    lab.vcenter.fail(
        "PowerOnVM_Task", vim.fault.GenericVmConfigFault(reason="No disk"), target="render-esx01", times=None
    )
    with pytest.raises(RolloutFailed, match="not every VM that was shut down for it has started again"):
        lab.roll()
    assert (cordoned(lab.cluster), offered(lab.cluster), lab.vcenter.reboots) == ([], ALL_GPUS, {"esx01": 1})


def test_an_outage_of_the_cluster_during_the_drain_leaves_no_node_cordoned(lab):
    # The cordon lands without a reply, and the node cannot be read again until the module has given up.
    def after_the_claim(request):
        lab.cluster.drop_replies("PATCH", "/nodes/")
        lab.cluster.fail_requests("GET", f"/nodes/{NODES[0]}$", 503, times=3, skip=1)

    lab.vcenter.on_call("SetField", after_the_claim)
    with pytest.raises(RolloutFailed, match=r"Cluster edge.*HTTP 503"):
        lab.roll()
    assert [bool(write.body["spec"].get("unschedulable")) for write in lab.cluster.log.writes] == [True, False]
    assert (cordoned(lab.cluster), stopped(lab.vcenter), journals(lab.vcenter)) == ([], [], [])
