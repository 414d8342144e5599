"""What `make_room_for` asks for: a number of VMs, each with all its devices on one host."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._capacity.load import profile_key
from .._core.errors import InvalidInput, Unsupported
from .._core.text import dns_label, listing, optional_name, whole_number
from .._vcenter.device import DirectPathDevice


@dataclass(frozen=True)
class Request:
    vgpu_profile: str | None
    vm_class: str | None
    count: int


@dataclass(frozen=True)
class Demand:
    """How many of each device one VM takes. vGPU profiles are in the form of `profile_key`."""

    name: str
    vgpus: Mapping[str, int]
    directpath: Mapping[DirectPathDevice, int]
    groups: Mapping[str, int]

    @property
    def is_one_vgpu(self) -> bool:
        return sum(self.vgpus.values()) == 1 and not self.directpath


def parse_request(options: Mapping[str, Any]) -> Request:
    profile, vm_class = optional_name(options["vgpu_profile"], "make_room_for.vgpu_profile"), options["vm_class"]
    if (profile is None) == (vm_class is None):
        raise InvalidInput("make_room_for needs either vgpu_profile or vm_class, but not both.")
    return Request(
        profile,
        None if vm_class is None else dns_label(vm_class, "make_room_for.vm_class"),
        whole_number(options["count"], "make_room_for.count"),
    )


def demand_of(
    name: str, vgpus: Sequence[str], directpath: Sequence[DirectPathDevice] = (), groups: Sequence[str] = ()
) -> Demand:
    if not (vgpus or directpath or groups):
        raise InvalidInput(f"The {name} has no vGPU, DirectPath device or device group, so it needs no GPU capacity.")
    if groups and (vgpus or len(set(groups)) > 1):
        raise Unsupported(
            f"The {name} has {listing(dict.fromkeys([*groups, *vgpus]))}. vCenter counts each device group only by "
            "itself, so make_room_for cannot determine how many VMs with all of these devices fit."
        )
    # A device without a label may be any of its kind that the labelled ones leave.
    devices = {
        item: count if item.label else sum(other.device == item.device for other in directpath)
        for item, count in Counter(directpath).items()
    }
    return Demand(name, Counter(map(profile_key, vgpus)), devices, Counter(groups))
