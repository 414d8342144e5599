"""The facts, names and groups that hosts get in an Ansible inventory."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from .._core.connection import Address
from .._core.text import folded, tidy
from .._gpu.models import MODEL_BY_DEVICE
from .._vcenter.device import PciDevice
from .._vcenter.host import Host
from .._vcenter.inventory import Entity, Inventory, Scope
from .facts import Row

CONTROLLER_NAMES = ("localhost", "127.0.0.1", "::1")


def group_word(name: str) -> str:
    """Letters and digits of any script, joined by underscores. After a prefix, that is a valid group name."""
    return "_".join(re.findall(r"[^\W_]+", folded(name)))


def vcenter_word(address: Address) -> str:
    return group_word(address.host if address.port == 443 else str(address))


def cluster_words(clusters: Sequence[Entity]) -> dict[str, str]:
    """By MOID. Clusters whose names give the same word, or none, must not share a group and its variables."""
    words = {cluster.moid: group_word(cluster.name) for cluster in clusters}
    uses = Counter(words.values())
    return {moid: word if word and uses[word] == 1 else group_word(f"{word} {moid}") for moid, word in words.items()}


def model_name(gpu: PciDevice) -> str:
    """vCenter's name for a card differs between releases and drivers, so a known model goes by its PCI id."""
    if gpu.id in MODEL_BY_DEVICE:
        return MODEL_BY_DEVICE[gpu.id].name
    bracketed = re.search(r"\[(.+)\]", gpu.name)
    name = re.sub(r"(?i)^(nvidia ?)+", "", bracketed[1] if bracketed else gpu.name).strip()
    return name if group_word(name) else gpu.id


def host_facts(inventory: Inventory, hosts: Sequence[Host], rows: Sequence[Row]) -> list[Row]:
    """The rows of gpu_info, with what groups are made from."""
    # From all clusters, so that a cluster's group is the same whatever the scope.
    words = cluster_words(inventory.clusters(Scope()))
    facts = []
    for host, row in zip(hosts, rows):
        known = {
            "gpu_count": len(host.gpus),
            "gpu_models": sorted({model_name(gpu) for gpu in host.gpus}),
            "gpu_modes": sorted({gpu.active_mode for gpu in host.gpus if gpu.active_mode}),
        }
        facts.append(
            {
                **row,
                "datacenter": inventory.datacenter_name(host.moid),
                "cluster_group": f"cluster_{words[host.ref.cluster.moid]}" if host.ref.cluster else None,
                **(known if host.reachable else dict.fromkeys(known)),
            }
        )
    return facts


def groups_of(facts: Mapping[str, Any], vcenter: str) -> list[str]:
    """`vcenter` is the word for the host's vCenter."""
    cluster = facts["cluster_group"]
    return [
        *(["gpu_hosts"] if facts["gpu_count"] else []),
        f"vcenter_{vcenter}",
        *([cluster, f"vcenter_{vcenter}_{cluster}"] if cluster else []),
        *(f"gpu_model_{group_word(model)}" for model in facts["gpu_models"] or ()),
        *(f"gpu_mode_{group_word(mode)}" for mode in facts["gpu_modes"] or ()),
        *(["gpu_reboot_required"] if facts["reboot_required"] else []),
        *(["gpu_unreachable"] if facts["gpu_count"] is None else []),
    ]


def plain_name(name: str) -> str:
    """An inventory name cannot be marked as mere text, and is used in patterns and file names."""
    return re.sub(r"[^\w.:-]", "_", tidy(name))


def free_name(wanted: str, vcenter: str, moid: str, taken: Collection[str]) -> str:
    """An ESXi host that is called localhost must not take the controller's place."""
    names = (wanted, f"{wanted}_{vcenter}")
    free = (name for name in names if name not in taken and name not in CONTROLLER_NAMES)
    return next(free, f"{wanted}_{vcenter}_{plain_name(moid)}")
