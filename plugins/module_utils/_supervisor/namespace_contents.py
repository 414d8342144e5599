"""What runs and is stored in a vSphere Namespace, which its deletion or the loss of a binding would affect."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .._core.text import counted, listing, natural_key


class Volume(NamedTuple):
    claim: str
    policy: str | None


@dataclass(frozen=True)
class Contents:
    """`vms` holds names by MOID. Each kind is None if it cannot be read, and `gaps` then says why."""

    vms: Mapping[str, str] | None = field(default_factory=dict)
    volumes: Sequence[Volume] | None = ()
    has_pods: bool = False
    gaps: tuple[str, ...] = ()
    # For each policy that is to be unbound, the MOIDs of all VMs that have it.
    vms_by_policy: Mapping[str, Collection[str]] | None = field(default_factory=dict)

    def __str__(self) -> str:
        """Empty for a namespace that is known to be empty."""
        vms = None if self.vms is None else list(self.vms.values())
        claims = None if self.volumes is None else [volume.claim for volume in self.volumes]
        parts = [_amount(vms, "VM"), _amount(claims, "volume"), "its vSphere Pods" if self.has_pods else ""]
        return " and ".join(filter(None, parts))

    def without_cluster(self, nodes: Collection[str]) -> Contents:
        """For check mode. vCenter does not show who owns a volume or a pod, so only the real run checks those."""
        vms = self.vms and {key: name for key, name in self.vms.items() if name not in nodes}
        return replace(self, vms=vms, volumes=self.volumes and (), has_pods=False)

    def users_of_class(self, vms_of_class: Collection[str]) -> str:
        if self.vms is None:
            return "may be in use" if vms_of_class else ""
        return _used_by([name for key, name in self.vms.items() if key in vms_of_class])

    def users_of_policy(self, policy: str) -> str:
        if self.volumes is None or self.vms is None or self.vms_by_policy is None:
            return "may be in use"
        vms = [name for key, name in self.vms.items() if key in self.vms_by_policy.get(policy, ())]
        return _used_by(vms + [volume.claim for volume in self.volumes if volume.policy == policy])


def _amount(names: Sequence[str] | None, noun: str) -> str:
    if names is None:
        return f"whatever {noun}s it has"
    return f"{counted(len(names), noun)} ({listing(sorted(names, key=natural_key))})" if names else ""


def _used_by(names: Sequence[str]) -> str:
    return f"is used by {listing(sorted(names, key=natural_key))}" if names else ""
