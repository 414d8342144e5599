"""What a Kubernetes node offers in GPUs, and how much of it is taken."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from .._core.documents import Json, dig, holds, is_terminating, name_of
from .._core.errors import NotFound
from .._core.text import folded, natural_key, near_names
from .pods import pod_path
from .quantity import whole_quantity

GPU_RESOURCE = re.compile(r"nvidia\.com/(gpu|mig-[-\w.+]+?)(\.shared)?")
HARDWARE_LABEL = re.compile(r"nvidia\.com/gpu\.present|feature\.node\.kubernetes\.io/pci-(030[02]_)?10de\.present")
HOST_DRIVER_LABEL = "nvidia.com/vgpu.host-driver-version"
DEPLOY_LABEL = "nvidia.com/gpu.deploy."
DRAIN_PREFIX = "drain.gpuops.vsphere/"
FINISHED_PHASES = ("Succeeded", "Failed")


@dataclass(frozen=True)
class GpuNode:
    name: str
    ready: bool
    schedulable: bool
    allocatable: Mapping[str, int]
    used: Mapping[str, int]
    labels: Mapping[str, str]
    os_image: str | None = None

    @property
    def gpus(self) -> int:
        return sum(self.allocatable.values())

    @property
    def excluded_by(self) -> str | None:
        """The label with which the operator is told to offer none of the node's GPUs to pods."""
        # The last marks a node whose GPUs go to virtual machines.
        others = {} if self.gpus else {"device-plugin": "false", "sandbox-validator": "true"}
        labels = {DEPLOY_LABEL + key: value for key, value in {"operands": "false", **others}.items()}
        return next((f"{key}={value}" for key, value in labels.items() if self.labels.get(key) == value), None)

    @property
    def in_service(self) -> bool:
        return self.schedulable and not self.excluded_by

    @property
    def product(self) -> str | None:
        return self.labels.get("nvidia.com/gpu.product")

    @property
    def driver_version(self) -> str | None:
        return _version(self.labels, "driver", ("major", "minor", "rev"))

    @property
    def cuda_version(self) -> str | None:
        return _version(self.labels, "runtime", ("major", "minor"))

    @property
    def os_tag(self) -> str | None:
        return os_tag_of(self.os_image)

    @property
    def free_resource(self) -> str | None:
        """A resource name under which one more GPU can be had."""
        return next((name for name, count in sorted(self.allocatable.items()) if count > self.used.get(name, 0)), None)


def gpu_nodes(nodes: Iterable[Json], pods: Iterable[Json]) -> list[GpuNode]:
    """Nodes that offer a GPU, and nodes that have NVIDIA hardware and should."""
    used: dict[str, Counter[str]] = {}
    for pod in pods:
        if dig(pod, "status", "phase") not in FINISHED_PHASES:
            used.setdefault(dig(pod, "spec", "nodeName"), Counter()).update(_pod_gpus(pod))
    found = []
    for node in nodes:
        labels = dig(node, "metadata", "labels") or {}
        allocatable = _gpu_counts(dig(node, "status", "allocatable"))
        if allocatable or any(HARDWARE_LABEL.fullmatch(key) and value == "true" for key, value in labels.items()):
            found.append(
                GpuNode(
                    name=name_of(node),
                    ready=holds(node, "Ready"),
                    schedulable=not dig(node, "spec", "unschedulable") and not is_terminating(node),
                    allocatable=dict(allocatable),
                    used=dict(used.get(name_of(node), {})),
                    labels=labels,
                    os_image=dig(node, "status", "nodeInfo", "osImage") or None,
                )
            )
    return sorted(found, key=lambda node: natural_key(node.name))


def is_drained(document: Json) -> bool:
    """Whether a host's rollout has changed this node or Cluster, and has yet to undo that."""
    return any(key.startswith(DRAIN_PREFIX) for key in dig(document, "metadata", "annotations") or ())


def uses_gpu(pod: Json) -> bool:
    """A claim may be for any device, but only reading it and its driver could rule a GPU out."""
    return bool(_pod_gpus(pod) or dig(pod, "spec", "resourceClaims"))


def placed_pods(pods: Iterable[Json]) -> list[str]:
    placed = (pod for pod in pods if dig(pod, "spec", "nodeName"))
    return [f"{pod_path(pod)} on {pod['spec']['nodeName']}" for pod in placed]


def os_tag_of(os_image: str | None) -> str | None:
    """What the operators append to the tag of a driver image."""
    match = re.match(r"Ubuntu ([0-9]+\.[0-9]+)", os_image or "")
    return f"ubuntu{match[1]}" if match else None


def select_nodes(nodes: Sequence[GpuNode], names: Sequence[str] | None) -> list[GpuNode]:
    known = [node.name for node in nodes]
    for name in names or ():
        if folded(name) not in known:
            raise NotFound(f"The cluster has no GPU node '{name}'.{near_names(name, known)}")
    return [node for node in nodes if names is None or node.name in map(folded, names)]


def node_summary(node: GpuNode) -> Json:
    memory = node.labels.get("nvidia.com/gpu.memory", "")
    return {
        "name": node.name,
        "ready": node.ready,
        "schedulable": node.schedulable,
        "excluded_by": node.excluded_by,
        "gpus": node.gpus,
        "gpus_used": sum(node.used.values()),
        "resources": dict(sorted(node.allocatable.items())),
        "product": node.product,
        "memory_mb": int(memory) if memory.isdecimal() else None,
        "driver_version": node.driver_version,
        "cuda_version": node.cuda_version,
        "os_image": node.os_image,
    }


def _version(labels: Mapping[str, str], what: str, parts: Sequence[str]) -> str | None:
    older_spelling = ".".join(filter(None, (labels.get(f"nvidia.com/cuda.{what}.{part}") for part in parts)))
    return labels.get(f"nvidia.com/cuda.{what}-version.full") or older_spelling or None


def _pod_gpus(pod: Json) -> Counter[str]:
    """As the scheduler counts: containers and sidecars add up, and init containers run one at a time."""
    running: Counter[str] = Counter()
    starting: Counter[str] = Counter()
    for container in dig(pod, "spec", "initContainers") or ():
        gpus = _gpu_counts(dig(container, "resources", "limits"))
        if container.get("restartPolicy") == "Always":
            running += gpus
        else:
            starting |= running + gpus
    for container in dig(pod, "spec", "containers") or ():
        running += _gpu_counts(dig(container, "resources", "limits"))
    return running | starting


def _gpu_counts(resources: Mapping[str, str] | None) -> Counter[str]:
    counts = {
        name: whole_quantity(amount) for name, amount in (resources or {}).items() if GPU_RESOURCE.fullmatch(name)
    }
    return +Counter(counts)


def reported_host_drivers(nodes: Sequence[GpuNode]) -> dict[str, str]:
    known = [node for node in nodes if HOST_DRIVER_LABEL in node.labels]
    return {f"the host of {node.name}": node.labels[HOST_DRIVER_LABEL] for node in known}
