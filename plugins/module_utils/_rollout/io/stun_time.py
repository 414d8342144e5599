"""Reads the bandwidth of the hosts' vMotion networks."""

from __future__ import annotations

from collections.abc import Iterable

from ..._vcenter.io.sdk import vim
from ..._vcenter.io.soap import Properties, Soap

PATHS = (
    "config.virtualNicManagerInfo.netConfig",
    "config.network.portgroup",
    "config.network.vswitch",
    "config.network.proxySwitch",
    "config.network.pnic",
)


def read_bandwidths(soap: Soap, host_moids: Iterable[str]) -> dict[str, int | None]:
    """In Mbit/s by MOID: the fastest linked uplink of the switches that carry vMotion."""
    found = soap.properties(vim.HostSystem, host_moids, PATHS, "read the hosts' vMotion networks")
    return {key: _bandwidth(values) for key, values in found.items()}


def _bandwidth(values: Properties) -> int | None:
    services, groups, standard, distributed, nics = (values.get(path, ()) for path in PATHS)
    adapters = [
        adapter
        for service in services
        for adapter in service.candidateVnic
        if service.nicType == "vmotion" and adapter.key in service.selectedVnic
    ]
    names = {group.spec.vswitchName for group in groups if group.spec.name in {item.portgroup for item in adapters}}
    uuids = {item.spec.distributedVirtualPort.switchUuid for item in adapters if item.spec.distributedVirtualPort}
    switches = [item for item in standard if item.name in names] + [it for it in distributed if it.dvsUuid in uuids]
    uplinks = {key for switch in switches for key in switch.pnic}
    return max((int(nic.linkSpeed.speedMb) for nic in nics if nic.key in uplinks and nic.linkSpeed), default=0) or None
