"""The DaemonSets that the GPU Operator makes from a ClusterPolicy."""

from __future__ import annotations

from dataclasses import dataclass

from .containers import DEVICE_PLUGIN, DRIVER, TOOLKIT
from .objects import Json, dig, fingerprint, manifest, owned_by

VALIDATOR = "nvidia-operator-validator"
FEATURE_DISCOVERY = "gpu-feature-discovery"
TEMPLATE_HASH = "nvidia.com/last-applied-hash"
DEPLOY_LABEL = "nvidia.com/gpu.deploy."


@dataclass(frozen=True)
class Operand:
    name: str
    policy_key: str
    component: str
    container: str
    validations: tuple[str, ...] = ("toolkit",)
    on_every_gpu_node: bool = True


OPERANDS = (
    Operand(DRIVER, "driver", "driver", "nvidia-driver-ctr", ()),
    Operand(TOOLKIT, "toolkit", "container-toolkit", "nvidia-container-toolkit-ctr", ("driver",)),
    Operand(VALIDATOR, "validator", "operator-validator", VALIDATOR, ("driver", "toolkit", "cuda", "plugin")),
    Operand(DEVICE_PLUGIN, "devicePlugin", "device-plugin", "nvidia-device-plugin"),
    Operand(FEATURE_DISCOVERY, "gfd", FEATURE_DISCOVERY, FEATURE_DISCOVERY),
    Operand("nvidia-dcgm-exporter", "dcgmExporter", "dcgm-exporter", "nvidia-dcgm-exporter"),
    Operand("nvidia-mig-manager", "migManager", "mig-manager", "nvidia-mig-manager", on_every_gpu_node=False),
    Operand("nvidia-device-plugin-mps-control-daemon", "devicePlugin", "mps", "mps", on_every_gpu_node=False),
)


def image_of(settings: Json, suffix: str = "") -> str:
    version = settings.get("version", "")
    tag = f"@{version}" if version.startswith("sha256:") else f":{version}{suffix}"
    return f"{settings.get('repository', '')}/{settings.get('image', '')}{tag}"


def daemon_sets(policy: Json, namespace: str, os_tag: str) -> list[Json]:
    enabled = [operand for operand in OPERANDS if dig(policy, "spec", operand.policy_key, "enabled", default=True)]
    return [owned_by(policy, _daemon_set(operand, policy["spec"], namespace, os_tag)) for operand in enabled]


def cuda_validator_pod(policy: Json, validator_pod: Json) -> Json:
    """The validator leaves one of these behind on each node, Completed and never Ready."""
    spec = validator_pod["spec"]
    name = f"nvidia-cuda-validator-{validator_pod['metadata']['name'][-5:]}"
    pod = manifest("v1", "Pod", name, validator_pod["metadata"]["namespace"], {"app": "nvidia-cuda-validator"})
    pod["spec"] = {
        "nodeName": spec["nodeName"],
        "restartPolicy": "OnFailure",
        "imagePullSecrets": spec.get("imagePullSecrets", []),
        "containers": [{"name": "nvidia-cuda-validator", "image": spec["containers"][0]["image"]}],
    }
    return owned_by(policy, pod)


def _daemon_set(operand: Operand, policy: Json, namespace: str, os_tag: str) -> Json:
    is_driver = operand.name == DRIVER
    settings = policy.get(operand.policy_key, {})
    helper = dig(policy, "driver", "manager", default={}) if is_driver else policy.get("validator", {})
    helpers = ["k8s-driver-manager"] if is_driver else [f"{name}-validation" for name in operand.validations]
    pull_secrets = sorted({*settings.get("imagePullSecrets", []), *helper.get("imagePullSecrets", [])})
    container = {
        "name": operand.container,
        "image": image_of(settings, f"-{os_tag}" if is_driver else ""),
        "env": settings.get("env", []),
        "securityContext": {"privileged": True},
    }
    pod = {
        "nodeSelector": {DEPLOY_LABEL + operand.component: "true"},
        "tolerations": dig(policy, "daemonsets", "tolerations", default=[]),
        "imagePullSecrets": [{"name": name} for name in pull_secrets],
        "initContainers": [{"name": name, "image": image_of(helper)} for name in helpers],
        "containers": [container],
        "volumes": _licence_volumes(settings.get("licensingConfig", {})),
    }
    labels = {"app": operand.name, "app.kubernetes.io/managed-by": "gpu-operator"}
    if is_driver:
        labels["app.kubernetes.io/component"] = "nvidia-driver"
    annotations = {TEMPLATE_HASH: fingerprint([pod, settings])}
    spec = {
        "selector": {"matchLabels": {"app": operand.name}},
        "updateStrategy": {"type": "OnDelete" if is_driver else "RollingUpdate"},
        "template": {"metadata": {"labels": labels, "annotations": annotations}, "spec": pod},
    }
    return manifest("apps/v1", "DaemonSet", operand.name, namespace, labels, spec=spec)


def _licence_volumes(licensing: Json) -> list[Json]:
    keys = ["gridd.conf", *(["client_configuration_token.tok"] if licensing.get("nlsEnabled", True) else [])]
    items = [{"key": key, "path": key} for key in keys]
    if licensing.get("secretName"):
        return [{"name": "licensing-config", "secret": {"secretName": licensing["secretName"], "items": items}}]
    if licensing.get("configMapName"):
        return [{"name": "licensing-config", "configMap": {"name": licensing["configMapName"], "items": items}}]
    return []
