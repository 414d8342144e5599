"""The version of NVIDIA's driver on the hosts that a vGPU node may land on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..._core.connection import Connection
from ..._core.io.waiting import in_parallel
from ..._rollout.driver import driver_version, release
from ..._vcenter.host import Host
from ..._vcenter.inventory import Scope
from ..._vcenter.io.host import read_hosts, read_packages
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import vcenter_session


def vgpu_drivers_of(soap: Soap, hosts: Sequence[Host]) -> dict[str, str]:
    """By host name. Only where a GPU does not show its driver are the host's packages listed."""

    def version_of(host: Host) -> str | None:
        return host.shown_driver or driver_version(read_packages(soap, host))

    loaded = [host for host in hosts if host.driver_loaded]
    return {host.name: release(version) for host, version in zip(loaded, in_parallel(version_of, loaded)) if version}


def read_vgpu_drivers(connection: Connection, scope: Scope, planned: Mapping[str, str]) -> dict[str, str]:
    with vcenter_session(connection) as vcenter:
        refs = vcenter.inventory.hosts(scope)
        hosts = [host for host in read_hosts(vcenter.soap, refs) if host.name not in planned]
        present = vgpu_drivers_of(vcenter.soap, hosts)
    return {**present, **{ref.name: planned[ref.name] for ref in refs if ref.name in planned}}
