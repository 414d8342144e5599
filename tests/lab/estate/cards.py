"""The cards of a snapshot. What its hosts offered comes first, and the catalogue fills in what no host reports."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from ..vcenter.catalog import (
    CARDS,
    CLASS_3D,
    CLASS_ETHERNET,
    MOST_VGPUS_ON_A_GPU,
    VGPU_CARDS,
    VGPU_TYPES,
    Card,
    VgpuType,
)
from .document import Json

# As in nvidia_l4-12c and grid_a100-2-10c: the slices of a MIG type, the size in GB, and the series.
TYPE_NAME = re.compile(r".+?(?:-([1-9]))?-([0-9]{1,4})([a-z]?)[a-z0-9]*")
CLASSES = {"gpu": CLASS_3D, "nic": CLASS_ETHERNET, "other": 0x0880}
ASSUMED_MEMORY_GB = 16
CATALOGUED = {kind.name: (card, kind) for card in CARDS.values() for kind in card.vgpu_types}


class Cards:
    """`unknown` has the names of the GPUs that the catalogue lacks."""

    def __init__(self, snapshot: Json) -> None:
        self.unknown: set[str] = set()
        self._described = {entry["name"]: entry for entry in snapshot["vgpu_types"]}
        self._offered: dict[tuple[str, str], dict[str, None]] = {}
        self._memory_mb: dict[tuple[str, str], int] = {}
        self._boards: dict[tuple[str, str], Card] = {}
        self._offers, self._card = cache(self._offers_of), cache(self._make)
        for host in snapshot["hosts"]:
            for gpu in gpus_of(host):
                self._offered.setdefault(_model(gpu), {}).update(dict.fromkeys(self.offered_by(host, gpu)))
                if gpu["graphics"]["memory_mb"]:
                    self._memory_mb[_model(gpu)] = gpu["graphics"]["memory_mb"]

    def of(self, host: Json, device: Json) -> Card:
        is_gpu = device["kind"] == "gpu" and device["graphics"] is not None
        memory_mb = is_gpu and (device["graphics"]["memory_mb"] or self._memory_mb.get(_model(device), 0))
        offered = self.offered_by(host, device) if is_gpu else ()
        kind = "other" if device["kind"] == "gpu" and not is_gpu else device["kind"]
        return self._card(_model(device), kind, device["max_virtual_functions"], memory_mb, offered)

    def offered_by(self, host: Json, gpu: Json) -> tuple[str, ...]:
        serving = frozenset(_model(item) for item in gpus_of(host) if serves_vgpu(item))
        return self._offers(tuple(host["vgpu_profiles"]), serving).get(_model(gpu), ())

    def is_mig(self, name: str) -> bool:
        described, parsed = self._described.get(name), TYPE_NAME.fullmatch(name)
        return described["mig"] if described else bool(parsed and parsed[1])

    def _offers_of(
        self, names: tuple[str, ...], serving: frozenset[tuple[str, str]]
    ) -> dict[tuple[str, str], tuple[str, ...]]:
        """An A2 and an A16 share their PCI id, and a host may not describe its types at all."""

        def owners(name: str) -> list[tuple[str, str]]:
            card, described = CATALOGUED.get(name, (None,))[0], self._described.get(name)
            device = described["device"] if described else card and _pci_id(card)
            fitting = [model for model in serving if model[0] == device] or sorted(serving)
            return [model for model in fitting if card and model[1] == card.name] or fitting

        return {model: tuple(name for name in names if model in owners(name)) for model in serving}

    def _make(self, model: tuple[str, str], kind: str, functions: int, memory_mb: int, own: tuple[str, ...]) -> Card:
        vendor, number = (int(part, 16) for part in model[0].split(":"))
        card = Card(model[1], vendor, number, CLASSES[kind], max_virtual_functions=functions)
        if kind != "gpu":
            return card
        elsewhere, known = list(self._offered[model]), _catalogued(model, self._offered[model])
        # A GPU shows only the types of its present mode. The other mode's come from the same model elsewhere.
        sources = (own, elsewhere, [item.name for item in known.vgpu_types] if known else [])
        names = [
            name
            for mig in (False, True)
            for name in next(filter(None, ([it for it in source if self.is_mig(it) == mig] for source in sources)), [])
        ]
        sizes = [size for size in map(self._size_gb, (*names, *elsewhere)) if size]
        # The largest type is the whole card. The memory that a host reports lacks what ECC takes.
        memory_gb = known.memory_gb if known else max([math.ceil(memory_mb / 1024), *sizes]) or ASSUMED_MEMORY_GB
        types = tuple(self._type(name, memory_gb) for name in names)
        card = replace(card, memory_gb=memory_gb, memory_mb=memory_mb, vgpu_types=types)
        card = replace(card, mmio_gb=known.mmio_gb) if known else card
        if not known:
            self.unknown.add(model[1])
        for item in (item for item in types if item.name not in CATALOGUED):
            # The lab looks up a VM's vGPU by its name alone.
            VGPU_TYPES[item.name], VGPU_CARDS[item.name] = item, known or self._boards.setdefault(model, card)
        return card

    def _size_gb(self, name: str) -> int:
        described, parsed = self._described.get(name), TYPE_NAME.fullmatch(name)
        return (described and described["size_gb"]) or (int(parsed[2]) if parsed else 0)

    def _type(self, name: str, memory_gb: int) -> VgpuType:
        times = self._described[name]["stun_times"] if name in self._described else None
        stuns = None if times is None else tuple((gbps(item["mbps"]), item["seconds"]) for item in times)
        if name in CATALOGUED:
            return replace(CATALOGUED[name][1], stun_seconds=stuns)
        parsed, size = TYPE_NAME.fullmatch(name), min(max(self._size_gb(name), 1), memory_gb)
        series, most = (parsed and parsed[3]) or "c", min(memory_gb // size, MOST_VGPUS_ON_A_GPU)
        if not self.is_mig(name):
            return VgpuType(name, size, series, most, tuple(range(0, most * size, size)), stun_seconds=stuns)
        slices, eighths = int((parsed and parsed[1]) or 1), max(1, round(8 * size / memory_gb))
        most = 1 if name.endswith("me") else 8 // eighths
        return VgpuType(name, size, series, most, (), slices, eighths, stun_seconds=stuns)


def gbps(mbps: int) -> int:
    return max(1, round(mbps / 1000))


def gpus_of(host: Json) -> list[Json]:
    return [device for device in host["devices"] if device["kind"] == "gpu" and device["graphics"]]


def serves_vgpu(gpu: Json) -> bool:
    return not gpu["passthrough_active"] and gpu["graphics"]["active_type"] == "shared_direct"


def _model(device: Json) -> tuple[str, str]:
    return device["id"], device["name"]


def _pci_id(card: Card) -> str:
    return f"{card.vendor_id:04x}:{card.device_id:04x}"


def _catalogued(model: tuple[str, str], offered: Iterable[str]) -> Card | None:
    same_id = [card for card in CARDS.values() if card.is_gpu and _pci_id(card) == model[0]]
    offering = {CATALOGUED[name][0] for name in offered if name in CATALOGUED}
    return max(same_id, key=lambda card: (card.name == model[1], card in offering), default=None)
