"""What each container would do on its node. Nothing is run."""

from __future__ import annotations

from dataclasses import dataclass

import yaml

from . import guest_driver
from .controller import Controller
from .machine import Node, Surroundings
from .objects import Json, dig, env_of, has_condition, is_deleting, labels_of, name_of

DRIVER = "nvidia-driver-daemonset"
TOOLKIT = "nvidia-container-toolkit-daemonset"
DEVICE_PLUGIN = "nvidia-device-plugin-daemonset"
MIG_MANAGER = "nvidia-mig-manager"
SHARING_VOLUME = "device-plugin-config"
DEVICES = ("nvidia.com/", "rdma/")
# The operand that each validation container waits for, and the ClusterPolicy key that can switch it off.
VALIDATIONS = {
    "driver-validation": (DRIVER, "driver"),
    "toolkit-validation": (TOOLKIT, "toolkit"),
    "cuda-validation": (TOOLKIT, "toolkit"),
    "plugin-validation": (DEVICE_PLUGIN, "devicePlugin"),
}
VECTOR_ADD_LOG = """[Vector addition of 50000 elements]
Copy input data from the host memory to the CUDA device
CUDA kernel launch with 196 blocks of 256 threads
Copy output data from the CUDA device to the host memory
Test PASSED
Done
"""


@dataclass(frozen=True)
class Outcome:
    """An exit code of None means that the container keeps running."""

    exit_code: int | None
    log: str = ""


def ready_pod(cache: Controller, node_name: str, labels: dict[str, str]) -> Json | None:
    for pod in cache.all("pods"):
        here = pod["spec"].get("nodeName") == node_name and labels.items() <= labels_of(pod).items()
        if here and has_condition(pod, "Ready") and not is_deleting(pod):
            return pod
    return None


def gpu_limits(container: Json) -> dict[str, int]:
    limits = dig(container, "resources", "limits", default={})
    return {name: int(count) for name, count in limits.items() if name.startswith(DEVICES) and int(count)}


def runs_as_root(image: str) -> bool:
    return "vectoradd" in image or "dcgm" in image


def outcome(pod: Json, container: Json, is_init: bool, cache: Controller, surroundings: Surroundings) -> Outcome:
    node = surroundings.nodes[pod["spec"]["nodeName"]]
    if container["name"] == guest_driver.CONTAINER:
        failure = guest_driver.load_failure(pod, container, node, surroundings)
        return Outcome(1, failure) if failure else Outcome(None, "Done, now waiting for signal\n")
    if container["name"] == "nvidia-device-plugin" and sharing_config(pod, cache, surroundings) is None:
        return Outcome(1, "specified config does not exist, or is not valid\n")
    if is_init:
        return _validation(container, node, cache) if container["name"] in VALIDATIONS else Outcome(0)
    if pod["spec"]["restartPolicy"] == "Always":
        return Outcome(None)
    if "vectoradd" in container["image"]:
        error = _cuda_error(pod, container, node, cache, surroundings)
        failure = f"Failed to allocate device vector A (error code {error})!\n[Vector addition of 50000 elements]\n"
        return Outcome(1, failure) if error else Outcome(0, VECTOR_ADD_LOG)
    if "dcgm" in container["image"]:
        return _load_generator(pod, container, node, cache, surroundings)
    return Outcome(0)


def sharing_config(plugin: Json, cache: Controller, surroundings: Surroundings) -> Json | None:
    """The configuration that a device plugin pod read at its start; None if it cannot use it."""
    files = dig(surroundings.mounted, plugin["metadata"]["uid"], SHARING_VOLUME)
    default = env_of(plugin["spec"]["containers"][0]).get("DEFAULT_CONFIG", "")
    registered = cache.one("nodes", plugin["spec"]["nodeName"])
    key = dig(registered, "metadata", "labels", "nvidia.com/device-plugin.config", default=default)
    if files is None or not key:
        return {}
    try:
        config = yaml.safe_load(files.get(key, ""))
    except yaml.YAMLError:
        return None
    resources = dig(config, "sharing", "timeSlicing", "resources", default=[])
    replicas = [dig(entry, "replicas") if dig(entry, "name") else None for entry in resources]
    valid = dig(config, "version") == "v1" and all(isinstance(count, int) and count >= 2 for count in replicas)
    return config if valid else None


def _load_generator(pod: Json, container: Json, node: Node, cache: Controller, surroundings: Surroundings) -> Outcome:
    error = _cuda_error(pod, container, node, cache, surroundings)
    if error:
        return Outcome(1, f"cuInit failed: {error}\n")
    security = container.get("securityContext", {})
    if not security.get("privileged") and "SYS_ADMIN" not in dig(security, "capabilities", "add", default=[]):
        return Outcome(1, "CUDA profiling failed: the user does not have permission to read performance counters\n")
    if node.is_in(surroundings.faults.load_fails):
        return Outcome(1, "cuLaunchKernel failed: no kernel image is available for execution on the device\n")
    return Outcome(0, "TensorEngineActive: generated ???, dcgm 0.000 (27809.8 gflops)\n")


def _validation(container: Json, node: Node, cache: Controller) -> Outcome:
    operand, key = VALIDATIONS[container["name"]]
    in_node_image = any(not dig(policy, "spec", key, "enabled", default=True) for policy in cache.all("policies"))
    if in_node_image or ready_pod(cache, node.name, {"app": operand}):
        return Outcome(0)
    return Outcome(None, f"{key} is not ready, retrying after 5 seconds\n")


def _gets_the_driver(pod: Json, cache: Controller) -> bool:
    """Without CDI, only NVIDIA's runtime puts the driver's libraries into a container."""
    policy = dig(next(iter(cache.all("policies")), None), "spec", default={})
    is_default = env_of(policy.get("toolkit", {})).get("NVIDIA_RUNTIME_SET_AS_DEFAULT") != "false"
    return bool(dig(policy, "cdi", "enabled") or is_default or pod["spec"].get("runtimeClassName"))


def _cuda_error(pod: Json, container: Json, node: Node, cache: Controller, surroundings: Surroundings) -> str | None:
    registered = next(entry for entry in cache.all("nodes") if name_of(entry) == node.name)
    branch = int(labels_of(registered).get("nvidia.com/cuda.driver.major", 0))
    too_old = "cuda12" in container["image"] and 0 < branch < 525
    has_gpu = any(name.startswith("nvidia.com/") for name in gpu_limits(container))
    if not has_gpu or too_old or not _gets_the_driver(pod, cache):
        return "CUDA driver version is insufficient for CUDA runtime version"
    if node.gpu is None or not ready_pod(cache, node.name, {"app": DEVICE_PLUGIN}):
        return "no CUDA-capable device is detected"
    if node.is_in(surroundings.faults.vectoradd_fails):
        return "CUDA-capable device(s) is/are busy or unavailable"
    return None
