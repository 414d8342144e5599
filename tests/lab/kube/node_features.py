"""The labels and resources that Node Feature Discovery and the operator's pods put on a Node."""

from __future__ import annotations

import re

import yaml

from .containers import DEVICE_PLUGIN, DRIVER, ready_pod
from .controller import Controller
from .machine import Node
from .objects import Json, dig, labels_of, namespace_of
from .operands import DEPLOY_LABEL, FEATURE_DISCOVERY, OPERANDS, VALIDATOR

FEATURE = "feature.node.kubernetes.io/"
HAS_NVIDIA_DEVICE = FEATURE + "pci-10de.present"
GPU_PRESENT = "nvidia.com/gpu.present"
NFD_WORKER = {"app.kubernetes.io/name": "node-feature-discovery", "role": "worker"}
# The newest CUDA that each driver branch runs.
CUDA_OF_BRANCH = {0: "11.0", 470: "11.4", 525: "12.0", 535: "12.2", 550: "12.4", 570: "12.8", 580: "13.0", 595: "13.2"}
FAMILIES = {"L4": "ada-lovelace", "T4": "turing", "A30": "ampere", "A100": "ampere", "H100": "hopper"}


def discovered_labels(node: Node, cache: Controller) -> dict[str, str]:
    if not ready_pod(cache, node.name, NFD_WORKER):
        return {}
    return {
        FEATURE + "system-os_release.ID": node.os,
        FEATURE + "system-os_release.VERSION_ID": node.os_version,
        **({HAS_NVIDIA_DEVICE: "true"} if node.gpu else {}),
    }


def operator_labels(registered: Json) -> dict[str, str]:
    labels = labels_of(registered)
    if labels.get(HAS_NVIDIA_DEVICE) != "true":
        return {}
    deployed = [DEPLOY_LABEL + operand.component for operand in OPERANDS if operand.on_every_gpu_node]
    return {GPU_PRESENT: "true", **{key: labels.get(key, "true") for key in deployed}}


def inventory_labels(node: Node, policy: Json, cache: Controller) -> dict[str, str]:
    if not node.gpu or not ready_pod(cache, node.name, {"app": FEATURE_DISCOVERY}):
        return {}
    resource, replicas = _sharing(node, policy, cache)
    shared = "-SHARED" if replicas > 1 and resource == "nvidia.com/gpu" else ""
    labels = {
        "gpu.product": node.gpu_product + shared,
        "gpu.count": str(node.gpus),
        "gpu.memory": str(node.gpu_memory_mib),
        "gpu.replicas": str(replicas),
        "gpu.family": next((family for model, family in FAMILIES.items() if model in node.gpu_product), "undefined"),
        "mig.capable": "false",
        "vgpu.present": str(node.gpu == "vgpu").lower(),
        **_version_labels(ready_pod(cache, node.name, {"app": DRIVER})),
    }
    if ready_pod(cache, node.name, {"app": VALIDATOR}):
        labels["gpu-driver-upgrade-state"] = "upgrade-done"
    return {f"nvidia.com/{key}": value for key, value in labels.items()}


def offered_gpus(node: Node, policy: Json | None, cache: Controller) -> dict[str, str]:
    if not (policy and node.gpu and ready_pod(cache, node.name, {"app": DEVICE_PLUGIN})):
        return {}
    resource, replicas = _sharing(node, policy, cache)
    return {resource: str(node.gpus * replicas)}


def _version_labels(driver_pod: Json | None) -> dict[str, str]:
    match = driver_pod and re.search(r":((\d+)\.(\d+)(?:\.(\d+))?)[^/]*$", driver_pod["spec"]["containers"][0]["image"])
    if not match:
        return {}
    full, major, minor, revision = match.groups("")
    cuda = CUDA_OF_BRANCH[max(branch for branch in CUDA_OF_BRANCH if branch <= int(major))]
    return {
        "cuda.driver-version.full": full,
        "cuda.driver.major": major,
        "cuda.driver.minor": minor,
        "cuda.driver.rev": revision,
        "cuda.runtime-version.full": cuda,
        "cuda.runtime.major": cuda.split(".")[0],
        "cuda.runtime.minor": cuda.split(".")[1],
    }


def _sharing(node: Node, policy: Json, cache: Controller) -> tuple[str, int]:
    """The resource's name, and how many of it each GPU gives."""
    config = dig(policy, "spec", "devicePlugin", "config", default={})
    plugin = ready_pod(cache, node.name, {"app": DEVICE_PLUGIN})
    source = cache.one("configmaps", config.get("name", ""), namespace_of(plugin)) if plugin else None
    node_labels = dig(cache.one("nodes", node.name), "metadata", "labels", default={})
    key = node_labels.get("nvidia.com/device-plugin.config", config.get("default", ""))
    slicing = dig(yaml.safe_load(dig(source, "data", key, default="")), "sharing", "timeSlicing", default={})
    replicas = next((entry["replicas"] for entry in slicing.get("resources", [])), 1)
    return "nvidia.com/gpu.shared" if slicing.get("renameByDefault") else "nvidia.com/gpu", replicas
