"""The machines under a cluster, and what a test can break on them."""

from __future__ import annotations

from dataclasses import dataclass, field

from .objects import Json

CONTROL_PLANE_ROLE = "node-role.kubernetes.io/control-plane"
DEFAULT_PRODUCTS = {"vgpu": ("NVIDIA-L4-12C", 12288), "passthrough": ("NVIDIA-L4", 23034)}


@dataclass(frozen=True)
class Node:
    name: str
    gpu: str | None = None
    gpus: int = 1
    product: str = ""
    memory_mib: int = 0
    os: str = "ubuntu"
    os_version: str = "22.04"
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[Json] = field(default_factory=list)
    control_plane: bool = False
    ready: bool = True
    kubernetes_version: str = "v1.34.1"

    def __post_init__(self) -> None:
        if self.gpu is not None and self.gpu not in DEFAULT_PRODUCTS:
            raise ValueError(f"The gpu of node {self.name} is {self.gpu!r}; use 'vgpu', 'passthrough' or None")

    @property
    def os_image(self) -> str:
        return f"Ubuntu {self.os_version}.5 LTS" if self.os == "ubuntu" else "VMware Photon OS/Linux"

    @property
    def gpu_product(self) -> str:
        return self.product or DEFAULT_PRODUCTS[self.gpu][0]

    @property
    def gpu_memory_mib(self) -> int:
        return self.memory_mib or DEFAULT_PRODUCTS[self.gpu][1]


DEFAULT_NODES = (
    Node("control-1", control_plane=True),
    Node("cpu-1"),
    Node("gpu-1", gpu="vgpu"),
    Node("gpu-2", gpu="vgpu"),
)


@dataclass
class Faults:
    driver_fails: set[str] = field(default_factory=set)
    vectoradd_fails: set[str] = field(default_factory=set)
    unpullable: set[str] = field(default_factory=set)
    never_start: set[str] = field(default_factory=set)
    helm_fails: bool = False


@dataclass
class Surroundings:
    """All that the stand-ins of one cluster know beyond its API objects."""

    nodes: dict[str, Node] = field(default_factory=dict)
    faults: Faults = field(default_factory=Faults)
    registries: dict[str, tuple[str, str]] = field(default_factory=dict)
