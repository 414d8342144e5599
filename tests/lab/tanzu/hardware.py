"""What the clouds and the lab's vSphere really put into a machine."""

from __future__ import annotations

# Instance type: NVIDIA GPUs and their product label.
INSTANCES = {
    "aws": {
        "t3.large": (0, ""),
        "m5.large": (0, ""),
        "m5.xlarge": (0, ""),
        "g4ad.xlarge": (0, ""),
        "g4dn.xlarge": (1, "Tesla-T4"),
        "g4dn.12xlarge": (4, "Tesla-T4"),
        "g4dn.16xlarge": (1, "Tesla-T4"),
        "g5.xlarge": (1, "NVIDIA-A10G"),
        "p2.8xlarge": (8, "Tesla-K80"),
        "p3.8xlarge": (4, "Tesla-V100-SXM2-16GB"),
    },
    "azure": {
        "Standard_D2s_v3": (0, ""),
        "Standard_D4s_v3": (0, ""),
        "Standard_NV8as_v4": (0, ""),
        "Standard_NC4as_T4_v3": (1, "Tesla-T4"),
        "Standard_NC64as_T4_v3": (4, "Tesla-T4"),
        "Standard_NC12s_v3": (2, "Tesla-V100-PCIE-16GB"),
    },
}
T4 = (0x10DE, 0x1EB8)
# PCI ids of the cards: product label and memory in GB.
CARDS = {T4: ("Tesla-T4", 16), (0x10DE, 0x27B8): ("NVIDIA-L4", 24), (0x10DE, 0x20B5): ("NVIDIA-A100-80GB-PCIe", 80)}
IMAGES = {
    "aws": {"amazon": ("2",), "ubuntu": ("20.04",)},
    "azure": {"ubuntu": ("20.04", "18.04")},
    "vsphere": {"photon": ("3",), "ubuntu": ("20.04", "22.04")},
}
RELEASES = ("v1.26.8---vmware.1-tkg.1", "v1.27.5---vmware.1-tkg.1")


def gpus_of(platform: str, worker: dict) -> tuple[int, str]:
    """`worker` holds the settings of one machine. A card whose memory the VM cannot map is of no use."""
    if platform != "vsphere":
        return INSTANCES[platform][worker["type"]]
    cards = [CARDS[device] for device in worker["devices"] if device in CARDS]
    keys = worker["vmx"]
    mappable = int(keys.get("pciPassthru.64bitMMIOSizeGB", 32)) > sum(memory for product, memory in cards)
    if cards and mappable and keys.get("pciPassthru.use64bitMMIO", "").lower() == "true":
        return len(cards), cards[0][0]
    return 0, ""
