"""The labels and resources that Node Feature Discovery and the operator's pods put on a Node."""

from __future__ import annotations

from . import mig
from .containers import DEVICE_PLUGIN, DRIVER, ready_pod, sharing_config
from .controller import Controller
from .guest_driver import cuda_of, version_in
from .machine import Node, Surroundings
from .objects import Json, dig, env_of, labels_of
from .operands import DEPLOY_LABEL, FEATURE_DISCOVERY, OPERANDS

FEATURE = "feature.node.kubernetes.io/"
HAS_NVIDIA_DEVICE = FEATURE + "pci-10de.present"
GPU_PRESENT = "nvidia.com/gpu.present"
NFD_WORKERS = [
    {"app.kubernetes.io/name": "node-feature-discovery", key: "worker"}
    for key in ("role", "app.kubernetes.io/component")
]
WHOLE_GPU = "nvidia.com/gpu"
# What the feature discovery of 2021 did not write.
NEWER_LABELS = ("-version.full", "gpu.replicas", "mig.capable")
FAMILIES = {"L4": "ada-lovelace", "T4": "turing", "A30": "ampere", "A100": "ampere", "H100": "hopper"}


def discovered_labels(node: Node, cache: Controller) -> dict[str, str]:
    if not any(ready_pod(cache, node.name, labels) for labels in NFD_WORKERS):
        return {}
    return {
        FEATURE + "system-os_release.ID": node.os,
        FEATURE + "system-os_release.VERSION_ID": node.os_version,
        **({HAS_NVIDIA_DEVICE: "true"} if node.gpu else {}),
        **{f"{FEATURE}pci-{nic[:4]}.present": "true" for nic in node.nics},
    }


def operator_labels(registered: Json, policy: Json) -> dict[str, str | None]:
    labels = labels_of(registered)
    if labels.get(HAS_NVIDIA_DEVICE) != "true":
        return {}
    if labels.get(DEPLOY_LABEL + "operands") == "false":
        return {GPU_PRESENT: "true", **{DEPLOY_LABEL + operand.component: None for operand in OPERANDS}}
    defaults = {DEPLOY_LABEL + operand.component: "true" for operand in OPERANDS if operand.on_every_gpu_node}
    if labels.get("nvidia.com/mig.capable") == "true" and dig(policy, "spec", "migManager", "enabled", default=True):
        defaults.update({DEPLOY_LABEL + "mig-manager": "true", mig.CONFIG: mig.DISABLED})
    return {GPU_PRESENT: "true", **{key: labels.get(key, value) for key, value in defaults.items()}}


def legacy_labels(node: Node, registered: Json, cache: Controller, surroundings: Surroundings) -> dict[str, str]:
    inventory = inventory_labels(node, cache, surroundings)
    present = {GPU_PRESENT: "true"} if HAS_NVIDIA_DEVICE in labels_of(registered) else {}
    return {**present, **{key: value for key, value in inventory.items() if not key.endswith(NEWER_LABELS)}}


def inventory_labels(node: Node, cache: Controller, surroundings: Surroundings) -> dict[str, str]:
    discovery = ready_pod(cache, node.name, {"app": FEATURE_DISCOVERY})
    if not node.gpu or not discovery:
        return {}
    slicing = _time_slicing(ready_pod(cache, node.name, {"app": DEVICE_PLUGIN}), cache, surroundings)
    replicas = _replicas(slicing, WHOLE_GPU)
    layout = surroundings.mig_layouts.get(node.name, {})
    product = node.gpu_product
    if layout and _strategy(discovery) == "single":
        product += f"-MIG-{next(iter(layout)) if len(layout) == 1 else 'INVALID'}"
    labels = {
        "gpu.product": product + ("-SHARED" if replicas > 1 and not slicing.get("renameByDefault") else ""),
        "gpu.count": str(_devices(node, layout, _strategy(discovery)).get(WHOLE_GPU, node.gpus)),
        "gpu.memory": str(node.gpu_memory_mib),
        "gpu.replicas": str(replicas),
        "gpu.family": next((family for model, family in FAMILIES.items() if model in node.gpu_product), "undefined"),
        "mig.capable": str(bool(node.mig_profiles)).lower(),
        "mig.strategy": _strategy(discovery),
        "vgpu.present": str(node.gpu == "vgpu").lower(),
        **({"vgpu.host-driver-version": node.host_driver} if node.gpu == "vgpu" and node.host_driver else {}),
        **_version_labels(ready_pod(cache, node.name, {"app": DRIVER})),
    }
    return {f"nvidia.com/{key}": value for key, value in labels.items()}


def offered_gpus(node: Node, cache: Controller, surroundings: Surroundings) -> dict[str, str]:
    plugin = node.gpu and ready_pod(cache, node.name, {"app": DEVICE_PLUGIN})
    if not plugin:
        return {}
    slicing = _time_slicing(plugin, cache, surroundings)
    offered = {}
    for resource, count in _devices(node, surroundings.mig_layouts.get(node.name, {}), _strategy(plugin)).items():
        replicas = _replicas(slicing, resource)
        offered[resource + (".shared" if replicas > 1 and slicing.get("renameByDefault") else "")] = str(
            count * replicas
        )
    return offered


def _devices(node: Node, layout: dict[str, int], strategy: str) -> dict[str, int]:
    if not layout or strategy == "none":
        return {WHOLE_GPU: node.gpus}
    if strategy == "mixed":
        return {f"nvidia.com/mig-{profile}": count * node.gpus for profile, count in layout.items()}
    return {WHOLE_GPU: sum(layout.values()) * node.gpus if len(layout) == 1 else 0}


def _strategy(pod: Json) -> str:
    return env_of(pod["spec"]["containers"][0]).get("MIG_STRATEGY", "single")


def _time_slicing(plugin: Json | None, cache: Controller, surroundings: Surroundings) -> Json:
    return dig(plugin and sharing_config(plugin, cache, surroundings), "sharing", "timeSlicing", default={})


def _replicas(slicing: Json, resource: str) -> int:
    entries = slicing.get("resources") or []
    return next(
        (entry["replicas"] for entry in entries if resource in (entry["name"], f"nvidia.com/{entry['name']}")), 1
    )


def _version_labels(driver_pod: Json | None) -> dict[str, str]:
    version = driver_pod and version_in(driver_pod["spec"]["containers"][0]["image"])
    if not version:
        return {}
    cuda = cuda_of(version)
    return {
        "cuda.driver-version.full": version,
        **dict(zip(("cuda.driver.major", "cuda.driver.minor", "cuda.driver.rev"), [*version.split("."), ""])),
        "cuda.runtime-version.full": cuda,
        **dict(zip(("cuda.runtime.major", "cuda.runtime.minor"), cuda.split("."))),
    }
