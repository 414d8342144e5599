"""The runs that the fault sweep disturbs on the lab's Kubernetes. Every module that writes there needs one."""

from __future__ import annotations

from .fault_cases import FOLDER, Case

# The rig adds `kubeconfig`, `chart_repository` for an operator, and Kubeflow's manifests for FOLDER.
GPU_OPERATOR = {"mode": "passthrough", "timeout": 90, "take_over": True}
PLAIN_CLUSTER_CASES = [
    Case(
        "gpu_operator",
        None,
        {
            **GPU_OPERATOR,
            "wait": False,
            # A release that an outage left pending needs this once its drivers run.
            "allow_driver_restart": True,
            "registry": "example.com",
            "registry_username": "a",
            "registry_password": "pw-1",
        },
        title="install",
    ),
    Case(
        "gpu_operator",
        None,
        {"state": "absent", "take_over": True},
        [("gpu_operator", {**GPU_OPERATOR, "wait": False})],
        title="remove",
    ),
    Case("network_operator", None, {"rdma": True, "timeout": 90, "take_over": True}),
    Case("kubeflow", None, {"source": FOLDER, "components": "istio", "wait": False, "timeout": 90}),
    Case("gpu_validate", None, {"timeout": 90}, [("gpu_operator", GPU_OPERATOR)]),
    Case("volume_validate", None, {"access_mode": "ReadWriteOnce", "timeout": 90}),
]

CLUSTER = {"supervisor": {"cluster": "GPU Cluster"}, "namespace": "ml", "name": "training", "wait": False}
TRAINING = {
    **CLUSTER,
    "version": "1.34",
    "storage_class": "vsan-r1",
    "control_plane": {"replicas": 1, "vm_class": "best-effort-medium"},
    "node_pools": [{"name": "gpu", "vm_class": "l4-12c", "gpu": True, "replicas": 1}],
}
SUPERVISOR_CASES = [
    Case("tkg_cluster", None, TRAINING, title="create"),
    Case("tkg_cluster", None, {**CLUSTER, "state": "absent"}, [("tkg_cluster", TRAINING)], title="delete"),
    Case("supervisor_kubeconfig", None, {"cluster": "GPU Cluster", "namespace": "ml", "dest": FOLDER}),
]

# These only run programs, and each call of those fails in turn.
PROGRAM_MODULES = ("tkg_standalone_cluster", "vcenter_mob_config")
