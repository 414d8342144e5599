"""The states of a workload cluster that trip the audit's rules. Each is undone when its context ends."""

from __future__ import annotations

import json
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from ..lab.kube.kubeflow_tree import FORM, PUBLISHED, claim, deployment
from ..lab.kube.machine import Node
from ..lab.kube.volumes import DRIVER
from .audit import JOURNAL, journal_entry
from .fleets import CLUSTER
from .gpu_stack import POLICY

REGISTRY = "mirror.example.com"
TRAINING = {"namespace": "ml", "workload_cluster": "training"}
SITE = {
    "gpuops_vsphere_cluster": CLUSTER,
    "gpu_report_profiles": [{"name": "L4 12C", "vgpu_profile": "nvidia_l4-12c"}],
    "gpu_vm_class_classes": [{"name": "l4-12c", "vgpus": ["nvidia_l4-12c"]}, {"name": "old", "state": "absent"}],
    "gpu_namespace_namespaces": [{"name": "ml", "vm_classes": ["l4-12c"], "storage_policies": [{"name": "vsan-r1"}]}],
    "tkg_gpu_cluster_clusters": [
        {
            "name": "training",
            "namespace": "ml",
            "version": "1.34",
            "storage_class": "vsan-r1",
            "control_plane": {"replicas": 1, "vm_class": "best-effort-medium"},
            "node_pools": [
                {"name": "system", "vm_class": "small", "replicas": 1},
                {"name": "gpu", "vm_class": "l4-12c", "gpu": True, "replicas": 2},
            ],
            "operator": {"mode": "vgpu", "license_token": "{{ vault_license_token }}"},
            "validation": {"cuda_version": "12.4"},
        }
    ],
    "vsan_storage_policies": [{"name": "vsan-r1", "failures_to_tolerate": 1, "raid": 1}],
    "kubeflow_clusters": [
        {
            "supervisor": TRAINING,
            "components": ["notebooks"],
            "registry": REGISTRY,
            "user": {"email": "ml@example.com", "password": "{{ vault_kubeflow_password }}"},
        }
    ],
}
# By state: the rules that it trips, no more and no fewer.
CLUSTER_STATES = {}


def trips(*rules):
    def register(edit):
        @contextmanager
        def state(lab, cluster):
            with ExitStack() as undo:
                edit(lab, cluster, undo)
                yield

        state.__name__ = edit.__name__
        CLUSTER_STATES[state] = set(rules)
        return state

    return register


def patch(undo, api, path, changed, before):
    api.patch(path, changed)
    undo.callback(api.patch, path, before)


def create(undo, api, collection, body):
    api.create(collection, body)
    undo.callback(api.delete, f"{collection}/{body['metadata']['name']}")


def add(undo, cluster, node):
    cluster.add_node(node)
    undo.callback(cluster.remove_node, node.name)


def assign(undo, owner, name, value):
    undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def add_sound_claims(cluster):
    """A large share, and a claim that rightly waits for its first pod."""
    share, waiting = claim("datasets", "default"), claim("later", "default")
    share["spec"].update(accessModes=["ReadWriteMany"], resources={"requests": {"storage": "2Ti"}})
    waiting["spec"]["storageClassName"] = "late"
    late = {"metadata": {"name": "late"}, "provisioner": DRIVER, "volumeBindingMode": "WaitForFirstConsumer"}
    cluster.api.create("/apis/storage.k8s.io/v1/storageclasses", late)
    for body in (share, waiting):
        cluster.api.create("/api/v1/namespaces/default/persistentvolumeclaims", body)


@trips("rollout.hosts", "rollout.vms")
def an_interrupted_rollout(lab, cluster, undo):
    state = lab.vcenter.state
    for entity, purpose in ((state.host("esx03"), "rollout"), (state.vm("spare"), "evacuation")):
        assign(undo, entity, "custom_values", {})
        state.set_custom_value(entity, JOURNAL, journal_entry(purpose))


@trips("guest.branch", "guest.operator", "guest.gpus")
def hosts_older_than_their_guests(lab, cluster, undo):
    for name in ("esx01", "esx02"):
        host = lab.vcenter.state.host(name)
        assign(undo, host, "driver", "550.54.10")
        older = {
            key: replace(item, version="550.54.10", vib_version="550.54.10") for key, item in host.components.items()
        }
        assign(undo, host, "components", older)


@trips("slots.pool", "cluster.ready", "node.count", "license.valid")
def too_large_a_pool_without_licences(lab, cluster, undo):
    assign(undo, cluster.faults, "unlicensed", {"*"})
    assign(undo, lab.supervisor.faults, "paused", True)
    path = lab.supervisor.cluster_path("ml", "training")
    pools = lab.supervisor.api.get(path)["spec"]["topology"]["workers"]["machineDeployments"]
    larger = [{**pool, "replicas": 5} if pool["name"] == "gpu" else pool for pool in pools]
    bodies = ({"spec": {"topology": {"workers": {"machineDeployments": value}}}} for value in (larger, pools))
    patch(undo, lab.supervisor.api, path, *bodies)


@trips("node.ready", "node.os", "guest.operator", "guest.gpus", "kubeflow.idle_gpus")
def further_nodes(lab, cluster, undo):
    add(undo, cluster, Node("down", ready=False))
    add(undo, cluster, Node("photon", gpu="vgpu", os="photon"))
    add(undo, cluster, Node("third", gpu="vgpu"))


@trips("node.one_os", "kubeflow.idle_gpus")
def a_gpu_node_with_another_ubuntu(lab, cluster, undo):
    add(undo, cluster, Node("z-newer", gpu="vgpu", os_version="24.04"))


@trips("guest.branch", "guest.cuda", "kubeflow.cuda", "kubeflow.room", "kubeflow.plain_pool")
def an_old_driver_and_no_plain_node(lab, cluster, undo):
    before = cluster.api.get(POLICY)["spec"]["driver"]["version"]
    patch(undo, cluster.api, POLICY, *({"spec": {"driver": {"version": value}}} for value in ("470.82.01", before)))
    for node in cluster.api.items("/api/v1/nodes"):
        if "-system-" in node["metadata"]["name"]:
            path = f"/api/v1/nodes/{node['metadata']['name']}"
            patch(undo, cluster.api, path, {"spec": {"unschedulable": True}}, {"spec": {"unschedulable": None}})


@trips("storage.stripes", "storage.default_class", "storage.claims", "storage.unmap", "storage.file_service")
def neglected_storage(lab, cluster, undo):
    state = lab.vcenter.state
    policy = state.storage_policy("vsan-r1")
    undo.callback(policy.vsan_rules.update, dict(policy.vsan_rules))
    policy.vsan_rules["stripeWidth"] = 1
    assign(undo, state.cluster(CLUSTER).vsan, "unmap", False)
    assign(undo, state.cluster(CLUSTER).supervisor, "file_volumes", False)
    marks = (
        {"metadata": {"annotations": {"storageclass.kubernetes.io/is-default-class": it}}} for it in (None, "true")
    )
    patch(undo, cluster.api, "/apis/storage.k8s.io/v1/storageclasses/vsan-r1", *marks)
    lost = claim("lost", "default")
    lost["spec"]["storageClassName"] = "retired"
    create(undo, cluster.api, "/api/v1/namespaces/default/persistentvolumeclaims", lost)


@trips(
    *(f"kubeflow.{rule}" for rule in ("ready", "version", "secrets", "exposure", "registry", "components")),
    "kubeflow.images",
    "kubeflow.notebook_size",
    "kubeflow.notebook_gpus",
)
def kubeflow_as_it_is_published(lab, cluster, undo):
    api, maps = cluster.api, "/api/v1/namespaces/kube-system/configmaps"
    record = api.get(f"{maps}/gpuops-kubeflow")
    api.delete(f"{maps}/gpuops-kubeflow")
    undo.callback(api.create, maps, {"metadata": {"name": "gpuops-kubeflow"}, "data": record["data"]})
    secret = "/api/v1/namespaces/auth/secrets/dex-passwords"
    patch(
        undo, api, secret, {"stringData": {"DEX_USER_PASSWORD": PUBLISHED["hash"]}}, {"data": api.get(secret)["data"]}
    )
    gateway = "/api/v1/namespaces/istio-system/services/istio-ingressgateway"
    patch(undo, api, gateway, {"spec": {"type": "NodePort"}}, {"spec": {"type": "ClusterIP"}})
    form = "/api/v1/namespaces/kubeflow/configmaps/jupyter-web-app-config-v1"
    stock = {"spawner_ui_config.yaml": json.dumps({"spawnerFormDefaults": FORM})}
    patch(undo, api, form, {"data": stock}, {"data": api.get(form)["data"]})
    katib = deployment("katib-controller", "kubeflow", "gcr.io/kubebuilder/kube-rbac-proxy:v0.8.0")
    create(undo, api, "/apis/apps/v1/namespaces/kubeflow/deployments", katib)
