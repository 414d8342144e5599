"""Writes a host's graphics settings."""

from __future__ import annotations

from contextlib import suppress

from ..._core.errors import GpuopsError
from ..._vcenter.host import GraphicsConfig, Host
from ..._vcenter.io.host import camel_case
from ..._vcenter.io.sdk import vim
from ..._vcenter.io.soap import Soap


def update_graphics(soap: Soap, host: Host, wanted: GraphicsConfig) -> None:
    """The call replaces the whole configuration, so the entries of other GPUs are sent back as they were read."""
    config = vim.host.GraphicsConfig(
        hostDefaultGraphicsType=camel_case(wanted.default_type),
        sharedPassthruAssignmentPolicy=wanted.assignment_policy,
        deviceType=[
            vim.host.GraphicsConfig.DeviceType(
                deviceId=address,
                graphicsType=camel_case(entry.type or wanted.default_type),
                vgpuMode=entry.vgpu_mode and camel_case(entry.vgpu_mode),
            )
            for address, entry in wanted.overrides.items()
        ],
    )
    manager = soap.reference(vim.host.GraphicsManager, host.managers["graphicsManager"])
    soap.write(lambda: manager.UpdateGraphicsConfig(config), f"change the graphics settings of {host.name}")
    # Some hosts put the change into effect on a refresh, which spares them a reboot. The next read shows it.
    with suppress(GpuopsError):
        soap.write(manager.RefreshGraphicsManager, f"refresh the graphics settings of {host.name}")
