"""Stops NVIDIA's management daemon before an update, as NVIDIA asks, on hosts that list it as a service."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..._vcenter.inventory import HostRef
from ..._vcenter.io.sdk import vim
from ..._vcenter.io.soap import Soap

SERVICE = "nvdGpuMgmtDaemon"
SERVICE_PRIVILEGE = "Host.Config.NetService"


@dataclass(frozen=True)
class Daemon:
    soap: Soap
    host: HostRef
    system: Any

    def stop(self) -> None:
        self.soap.write(lambda: self.system.StopService(SERVICE), f"stop {SERVICE} on {self.host.name}")

    def start(self) -> None:
        self.soap.write(lambda: self.system.StartService(SERVICE), f"start {SERVICE} on {self.host.name}")


def running_daemons(soap: Soap, hosts: Sequence[HostRef]) -> list[Daemon]:
    paths = ("config.service", "configManager.serviceSystem")
    found = soap.properties(vim.HostSystem, (host.moid for host in hosts), paths, "read the hosts' services")
    daemons = []
    for host in hosts:
        info, system = map(found.get(host.moid, {}).get, paths)
        if info and any(item.key == SERVICE and item.running for item in info.service):
            daemons.append(Daemon(soap, host, system))
    return daemons
