"""The machines under a cluster, and what a test can break on them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from .objects import Json

CONTROL_PLANE_ROLE = "node-role.kubernetes.io/control-plane"
DEFAULT_PRODUCTS = {"vgpu": ("NVIDIA-L4-12C", 12288), "passthrough": ("NVIDIA-L4", 23034)}
# How many of each profile one card holds, by a part of its product name. The first match counts.
_PROFILES_OF_80_GB = {"1g.10gb": 7, "1g.20gb": 4, "2g.20gb": 3, "3g.40gb": 2, "4g.40gb": 1, "7g.80gb": 1}
MIG_PROFILES = {
    "A30": {"1g.6gb": 4, "2g.12gb": 2, "4g.24gb": 1},
    "40GB": {"1g.5gb": 7, "1g.10gb": 4, "2g.10gb": 3, "3g.20gb": 2, "4g.20gb": 1, "7g.40gb": 1},
    "A100": _PROFILES_OF_80_GB,
    "H100": _PROFILES_OF_80_GB,
}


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
    host_driver: str = "595.58.02"
    nics: tuple[str, ...] = ()
    # These three are set for a node that is a VM in the lab's vCenter.
    uuid: str = ""
    boot_id: str = ""
    running: bool = True

    def __post_init__(self) -> None:
        if self.gpu is not None and self.gpu not in DEFAULT_PRODUCTS:
            raise ValueError(f"The gpu of node {self.name} is {self.gpu!r}; use 'vgpu', 'passthrough' or None")

    def is_in(self, patterns: Iterable[str]) -> bool:
        return any(fnmatchcase(self.name, pattern) for pattern in patterns)

    @property
    def mig_profiles(self) -> dict[str, int]:
        """Empty if the guest cannot divide the GPU."""
        cards = MIG_PROFILES if self.gpu == "passthrough" else {}
        return next((profiles for card, profiles in cards.items() if card in self.gpu_product), {})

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
    load_fails: set[str] = field(default_factory=set)
    unlicensed: set[str] = field(default_factory=set)
    rejected_tokens: set[str] = field(default_factory=set)
    licence_delay: int = 0
    mig_fails: set[str] = field(default_factory=set)
    mig_needs_reboot: set[str] = field(default_factory=set)
    offline: bool = False
    packages_unreachable: bool = False


@dataclass
class Surroundings:
    """All that the stand-ins of one cluster know beyond its API objects."""

    nodes: dict[str, Node] = field(default_factory=dict)
    faults: Faults = field(default_factory=Faults)
    registries: dict[str, tuple[str, str]] = field(default_factory=dict)
    # Slices of one GPU by profile, for each node whose GPUs are divided.
    mig_layouts: dict[str, dict[str, int]] = field(default_factory=dict)
    # By pod uid and volume: the files as they were when the pod started.
    mounted: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict, repr=False)
    licence_queries: Counter[str] = field(default_factory=Counter, repr=False)
