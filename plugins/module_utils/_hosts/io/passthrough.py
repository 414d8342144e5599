"""Reads who uses a host's devices, and writes passthrough and SR-IOV settings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._vcenter.device import Passthrough, PciDevice
from ..._vcenter.host import Host
from ..._vcenter.io.host import read_uplinks
from ..._vcenter.io.sdk import vim
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vm import read_vms_by_host
from ..passthrough import DeviceChange, HostPlan, Usage, may_take_storage
from .disks import read_storage_controllers


def read_usage(soap: Soap, plans: Sequence[HostPlan]) -> dict[str, Usage]:
    """For the hosts whose plan, made without knowing this, changes something."""
    hosts = [plan.host for plan in plans if plan.changes]
    storage = read_storage_controllers(soap, [plan.host for plan in plans if may_take_storage(plan)])
    uplinks = read_uplinks(soap, hosts)
    vms = read_vms_by_host(soap, (vm for host in hosts for vm in host.vms_that_may_use_devices))
    return {key: Usage(vms.get(key, ()), uplinks.get(key, {}), storage.get(key, {})) for key in uplinks}


def update_passthrough(soap: Soap, host: Host, changes: Sequence[DeviceChange]) -> None:
    system = soap.reference(vim.host.PciPassthruSystem, host.managers["pciPassthruSystem"])
    # It is not documented that devices left out of the list keep their settings, so those that have any are restated.
    changing = {change.after.address for change in changes}
    others = [
        item for item in host.physical_devices if item.address not in changing and item.configured != Passthrough()
    ]

    def write(kept: Sequence[PciDevice]) -> None:
        restated = (DeviceChange(item, item, at_next_boot=True) for item in kept)
        config = [_config(change) for change in (*changes, *restated)]
        soap.write(lambda: system.UpdatePassthruConfig(config), f"change passthrough on {host.name}")

    # A GPU that serves vGPU may only read as enabled, and restating that would make it so.
    # If leaving it out clears the reading, it was a real setting.
    in_doubt = {item.address for item in others if item.serves_vgpu}
    write([item for item in others if item.address not in in_doubt])
    if in_doubt and (cleared := in_doubt - _read_enabled(soap, host)):
        write([item for item in others if item.address not in in_doubt - cleared])


def _read_enabled(soap: Soap, host: Host) -> set[str]:
    path = "config.pciPassthruInfo"
    found = soap.properties(vim.HostSystem, [host.moid], [path], f"read the passthrough settings of {host.name}")
    return {str(item.id) for item in found.get(host.moid, {}).get(path, ()) if item.passthruEnabled}


def _config(change: DeviceChange) -> Any:
    # Every field is stated, because an unset one would go out as false or 0.
    wanted = change.after.configured
    if wanted.virtual_functions or change.before.configured.virtual_functions:
        config = vim.host.SriovConfig(
            sriovEnabled=bool(wanted.virtual_functions), numVirtualFunction=wanted.virtual_functions
        )
    else:
        config = vim.host.PciPassthruConfig()
    config.id = change.after.address
    config.passthruEnabled = wanted.enabled
    if change.after.label or change.before.label:
        config.hardwareLabel = change.after.label or ""
    # A new label alone must not set off a rebind that was left pending.
    if change.at_next_boot or (change.after.passthrough_pending and not change.rebinds):
        config.applyNow = False
    return config
