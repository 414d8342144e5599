"""What hosts say about their vGPU profiles: the GPU that serves each, its size, and its stun time in a vMotion."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..._core.errors import GpuopsError
from ..._core.io.waiting import in_parallel
from ..._core.text import folded
from ..device import pci_id
from ..host import Host, VgpuOffer
from .each_host import answer_or_error
from .sdk import vim
from .soap import Soap

HOSTS_TRIED = 3


def with_vgpu_offers(soap: Soap, hosts: Sequence[Host]) -> list[Host]:
    """One call for each kind of host, however many there are of it. A kind that does not answer has no offers."""
    kinds: dict[object, list[Host]] = {}
    for host in hosts:
        if host.vgpu_profiles and "graphicsManager" in host.managers:
            kinds.setdefault(_kind(host), []).append(host)
    offers = dict(zip(kinds, in_parallel(partial(_offers_of_kind, soap), kinds.values())))
    return [replace(host, vgpu_offers=offers[kind]) if (kind := _kind(host)) in offers else host for host in hosts]


def _kind(host: Host) -> object:
    return host.version, host.vgpu_profiles, frozenset(gpu.id for gpu in host.gpus if gpu.serves_vgpu)


def _offers_of_kind(soap: Soap, hosts: Sequence[Host]) -> Mapping[str, VgpuOffer]:
    for host in hosts[:HOSTS_TRIED]:
        manager = soap.reference(vim.host.GraphicsManager, host.managers["graphicsManager"])
        read = partial(soap.read, manager.RetrieveVgpuProfileInfo, f"read the vGPU profiles of {host.name}")
        if not isinstance(answer := answer_or_error(read), GpuopsError) and answer:
            return {folded(str(info.profileName)): _offer(info) for info in answer}
    return {}


def _offer(info: Any) -> VgpuOffer:
    stuns = sorted((int(item.migrationBW), int(item.stunTime)) for item in info.stunTimeEstimates)
    device_id = pci_id(info.deviceVendorId, info.deviceVendorId >> 16)
    return VgpuOffer(device_id, int(info.fbSizeInGib), tuple(stuns), info.profileSharing == "mig")
