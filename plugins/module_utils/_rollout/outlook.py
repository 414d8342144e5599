"""Hosts as they will be after a run, according to the plans of the modules that configure them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._core.errors import InvalidInput
from .._vcenter.device import Graphics, Passthrough, PciDevice
from .._vcenter.host import Host

MIG_MODE = "multi_instance_gpu"


@dataclass(frozen=True)
class Outlook:
    """`drivers` are by host MOID, and the other fields by host MOID and PCI address."""

    drivers: Mapping[str, str] = field(default_factory=dict)
    passthrough: Mapping[tuple[str, str], tuple[Passthrough, str | None]] = field(default_factory=dict)
    graphics: Mapping[tuple[str, str], Graphics] = field(default_factory=dict)

    def after(self, host: Host) -> Host:
        return replace(host, devices=tuple(self._device(host, device) for device in host.devices))

    def _device(self, host: Host, device: PciDevice) -> PciDevice:
        key = host.moid, device.address
        active, label = self.passthrough.get(key, (device.active, device.label))
        graphics, is_given_back = device.active_graphics, device.active.enabled and not active.enabled
        if device.kind == "gpu" and host.driver_loaded is not False and (key in self.graphics or is_given_back):
            wanted = self.graphics.get(key, device.configured_graphics)
            is_mode_kept = graphics.vgpu_mode == MIG_MODE or wanted.vgpu_mode is None
            graphics = Graphics(wanted.type, graphics.vgpu_mode if is_mode_kept else wanted.vgpu_mode)
        return replace(device, configured=active, active=active, label=label, active_graphics=graphics)


def parse_outlook(rows: Iterable[Mapping[str, Any]] | None) -> Outlook:
    """`rows` are `hosts` of results of gpu_driver, gpu_passthrough and gpu_graphics."""
    drivers, passthrough, graphics = {}, {}, {}
    try:
        for row in rows or ():
            if row.get("target_version"):
                drivers[row["moid"]] = str(row["target_version"])
            for item in row.get("devices", ()):
                key = row["moid"], item["address"]
                if "enabled" in item:
                    passthrough[key] = Passthrough(bool(item["enabled"]), int(item["virtual_functions"])), item["label"]
                else:
                    graphics[key] = Graphics(item["graphics_type"], item["vgpu_mode"])
    except (KeyError, TypeError, ValueError):
        raise InvalidInput(
            "assume_hosts must be the hosts list that gpu_driver, gpu_passthrough or gpu_graphics returns."
        ) from None
    return Outlook(drivers, passthrough, graphics)
