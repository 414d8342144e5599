"""GPU Operator 1.6.2 as older guides install it: from rendered manifests, with no Helm release."""

from __future__ import annotations

from . import guest_driver
from .api import Api
from .containers import DEVICE_PLUGIN, DRIVER, TOOLKIT
from .objects import Json, has_condition, manifest, owned_by, path_of, workload
from .operands import FEATURE_DISCOVERY, GPU_TOLERATION, image_of
from .schema import OBJECT, crd
from .waiting import eventually

OPERAND_NAMESPACE = "gpu-operator-resources"
OPERATOR_IMAGE = "nvcr.io/nvidia/gpu-operator:1.6.2"
OPERATOR_LABELS = {"app.kubernetes.io/component": "gpu-operator"}
NFD_IMAGE = "quay.io/kubernetes_incubator/node-feature-discovery:v0.6.0"
# By ClusterPolicy key: the DaemonSet, its container, and the validation that it waits for.
OPERANDS = {
    "driver": (DRIVER, guest_driver.CONTAINER, None),
    "toolkit": (TOOLKIT, "nvidia-container-toolkit-ctr", "driver-validation"),
    "devicePlugin": (DEVICE_PLUGIN, "nvidia-device-plugin-ctr", "toolkit-validation"),
    "dcgmExporter": ("nvidia-dcgm-exporter", "nvidia-dcgm-exporter", "toolkit-validation"),
    "gfd": (FEATURE_DISCOVERY, FEATURE_DISCOVERY, "toolkit-validation"),
}


def install(api: Api, driver_version: str) -> None:
    definition = crd("nvidia.com/v1", "ClusterPolicy", "clusterpolicies", OBJECT, namespaced=False)
    api.add(definition)
    # Clusters of that time had no Pod Security admission.
    for namespace in ("default", OPERAND_NAMESPACE):
        api.apply(manifest("v1", "Namespace", namespace, labels={"pod-security.kubernetes.io/enforce": "privileged"}))
    for kind, role in (("Deployment", "master"), ("DaemonSet", "worker")):
        labels = {"app.kubernetes.io/name": "node-feature-discovery", "app.kubernetes.io/component": role}
        pod = {"containers": [{"name": role, "image": NFD_IMAGE}], "tolerations": [GPU_TOLERATION]}
        resource = workload(kind, f"gpu-operator-node-feature-discovery-{role}", "default", labels, pod)
        # The manifests were rendered by Helm, so they say so.
        resource["metadata"]["labels"] = {**labels, "app.kubernetes.io/managed-by": "Helm"}
        api.add(resource)
    pod = {"containers": [{"name": "gpu-operator", "image": OPERATOR_IMAGE}]}
    api.add(workload("Deployment", "gpu-operator", "default", OPERATOR_LABELS, pod))
    eventually(lambda: has_condition(api.get(path_of(definition)), "Established"))
    api.add(
        manifest("nvidia.com/v1", "ClusterPolicy", "cluster-policy", "", OPERATOR_LABELS, spec=_spec(driver_version))
    )


def daemon_sets(policy: Json, os_tag: str) -> list[Json]:
    made = []
    for key, (name, container, validation) in OPERANDS.items():
        image = image_of(policy["spec"][key], f"-{os_tag}" if name == DRIVER else "")
        validator = image_of(policy["spec"]["operator"]["validator"])
        pod = {
            "nodeSelector": {"nvidia.com/gpu.present": "true"},
            "tolerations": [GPU_TOLERATION],
            "initContainers": [{"name": validation, "image": validator}] if validation else [],
            "containers": [{"name": container, "image": image, "securityContext": {"privileged": True}}],
        }
        made.append(owned_by(policy, workload("DaemonSet", name, OPERAND_NAMESPACE, {"app": name}, pod)))
    return made


def _spec(driver_version: str) -> Json:
    def image(repository: str, name: str, version: str) -> Json:
        return {"repository": f"nvcr.io/{repository}", "image": name, "version": version}

    validator = image("nvidia/k8s", "cuda-sample", "vectoradd-cuda10.2")
    return {
        "operator": {"defaultRuntime": "containerd", "validator": validator},
        "driver": {**image("nvidia", "driver", driver_version), "licensingConfig": {"configMapName": ""}},
        "toolkit": image("nvidia/k8s", "container-toolkit", "1.4.7-ubuntu18.04"),
        "devicePlugin": image("nvidia", "k8s-device-plugin", "v0.8.2-ubi8"),
        "dcgmExporter": image("nvidia/k8s", "dcgm-exporter", "2.1.4-2.2.0-ubuntu20.04"),
        "gfd": image("nvidia", "gpu-feature-discovery", "v0.4.1"),
    }
