"""The DaemonSets that the GPU Operator makes from a ClusterPolicy."""

from __future__ import annotations

from dataclasses import dataclass

from .containers import DEVICE_PLUGIN, DRIVER, MIG_MANAGER, SHARING_VOLUME, TOOLKIT
from .guest_driver import CONTAINER, LICENCE_VOLUME, MIRROR_VOLUME, TOKEN_KEY
from .objects import TEMPLATE_HASH, Json, dig, fingerprint, manifest, owned_by

VALIDATOR = "nvidia-operator-validator"
FEATURE_DISCOVERY = "gpu-feature-discovery"
STATUS_EXPORTER = "nvidia-node-status-exporter"
DRIVER_SIDECARS = {"gds": "nvidia-fs-ctr", "gdrcopy": "nvidia-gdrcopy-ctr"}
DEPLOY_LABEL = "nvidia.com/gpu.deploy."
GPU_TOLERATION = {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}


@dataclass(frozen=True)
class Operand:
    name: str
    policy_key: str
    component: str
    container: str
    validations: tuple[str, ...] = ("toolkit",)
    on_every_gpu_node: bool = True
    enabled_by_default: bool = True


OPERANDS = (
    Operand(DRIVER, "driver", "driver", CONTAINER, ()),
    Operand(TOOLKIT, "toolkit", "container-toolkit", "nvidia-container-toolkit-ctr", ("driver",)),
    Operand(VALIDATOR, "validator", "operator-validator", VALIDATOR, ("driver", "toolkit", "cuda", "plugin")),
    Operand(DEVICE_PLUGIN, "devicePlugin", "device-plugin", "nvidia-device-plugin"),
    Operand(FEATURE_DISCOVERY, "gfd", FEATURE_DISCOVERY, FEATURE_DISCOVERY),
    Operand("nvidia-dcgm-exporter", "dcgmExporter", "dcgm-exporter", "nvidia-dcgm-exporter"),
    Operand("nvidia-dcgm", "dcgm", "dcgm", "nvidia-dcgm-ctr", enabled_by_default=False),
    Operand(
        STATUS_EXPORTER, "nodeStatusExporter", "node-status-exporter", STATUS_EXPORTER, (), enabled_by_default=False
    ),
    Operand(MIG_MANAGER, "migManager", "mig-manager", MIG_MANAGER, on_every_gpu_node=False),
    Operand("nvidia-device-plugin-mps-control-daemon", "devicePlugin", "mps", "mps", on_every_gpu_node=False),
)


def image_of(settings: Json, suffix: str = "") -> str:
    version = settings.get("version", "")
    tag = f"@{version}" if version.startswith("sha256:") else f":{version}{suffix}"
    return f"{settings.get('repository', '')}/{settings.get('image', '')}{tag}"


def runtime_class(policy: Json) -> str | None:
    """That of the operands that need a GPU. With the NRI plugin there is none."""
    if dig(policy, "cdi", "nriPluginEnabled"):
        return None
    return dig(policy, "operator", "runtimeClass") or "nvidia"


def daemon_sets(policy: Json, namespace: str, os_tag: str) -> list[Json]:
    enabled = [it for it in OPERANDS if dig(policy, "spec", it.policy_key, "enabled", default=it.enabled_by_default)]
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
    sidecars = {name: policy[key] for key, name in DRIVER_SIDECARS.items() if is_driver and dig(policy, key, "enabled")}
    inits = dict.fromkeys(helpers, helper)
    if operand.policy_key == "dcgmExporter" and dig(policy, "operator", "initContainer"):
        inits["init-pod"] = policy["operator"]["initContainer"]
    parts = [settings, *inits.values(), *sidecars.values()]
    pull_secrets = sorted({name for part in parts for name in part.get("imagePullSecrets", [])})
    env = list(settings.get("env", []))
    if operand.name == DEVICE_PLUGIN and dig(settings, "config", "default"):
        env.append({"name": "DEFAULT_CONFIG", "value": settings["config"]["default"]})
    if operand.name in (DEVICE_PLUGIN, FEATURE_DISCOVERY):
        env.append({"name": "MIG_STRATEGY", "value": dig(policy, "mig", "strategy", default="single")})
    container = {
        "name": operand.container,
        "image": image_of(settings, f"-{os_tag}" if is_driver else ""),
        "env": env,
        "securityContext": {"privileged": True},
    }
    pod = {
        "nodeSelector": {DEPLOY_LABEL + operand.component: "true"},
        "tolerations": dig(policy, "daemonsets", "tolerations", default=[]),
        "imagePullSecrets": [{"name": name} for name in pull_secrets],
        "initContainers": [{"name": name, "image": image_of(part)} for name, part in inits.items()],
        "containers": [
            container,
            *({"name": name, "image": image_of(part, f"-{os_tag}")} for name, part in sidecars.items()),
        ],
        "volumes": _licence_volumes(settings.get("licensingConfig", {})) + _config_volumes(operand, settings),
    }
    if "toolkit" in operand.validations and runtime_class(policy):
        pod["runtimeClassName"] = runtime_class(policy)
    labels = {"app": operand.name, "app.kubernetes.io/managed-by": "gpu-operator"}
    if is_driver:
        labels["app.kubernetes.io/component"] = "nvidia-driver"
    annotations = {TEMPLATE_HASH: fingerprint([pod, {**settings, "upgradePolicy": None}])}
    spec = {
        "selector": {"matchLabels": {"app": operand.name}},
        "updateStrategy": {"type": "OnDelete" if is_driver else "RollingUpdate"},
        "template": {"metadata": {"labels": labels, "annotations": annotations}, "spec": pod},
    }
    return manifest("apps/v1", "DaemonSet", operand.name, namespace, labels, spec=spec)


def _config_volumes(operand: Operand, settings: Json) -> list[Json]:
    sources = {
        MIRROR_VOLUME: dig(settings, "repoConfig", "configMapName"),
        "cert-config": dig(settings, "certConfig", "name"),
        SHARING_VOLUME: operand.name == DEVICE_PLUGIN and dig(settings, "config", "name"),
    }
    return [{"name": volume, "configMap": {"name": name}} for volume, name in sources.items() if name]


def _licence_volumes(licensing: Json) -> list[Json]:
    keys = ["gridd.conf", *([TOKEN_KEY] if licensing.get("nlsEnabled", True) else [])]
    items = [{"key": key, "path": key} for key in keys]
    if licensing.get("secretName"):
        return [{"name": LICENCE_VOLUME, "secret": {"secretName": licensing["secretName"], "items": items}}]
    if licensing.get("configMapName"):
        return [{"name": LICENCE_VOLUME, "configMap": {"name": licensing["configMapName"], "items": items}}]
    return []
