"""The version of NVIDIA's driver on the hosts that a vGPU node may land on."""

from __future__ import annotations

from collections.abc import Mapping

from ..._core.connection import Connection
from ..._core.io.waiting import side_by_side
from ..._rollout.driver import driver_version, release
from ..._vcenter.host import Host
from ..._vcenter.inventory import Scope
from ..._vcenter.io.host import read_hosts, read_packages
from ..._vcenter.io.vcenter import vcenter_session


def read_vgpu_drivers(connection: Connection, scope: Scope, planned: Mapping[str, str]) -> dict[str, str]:
    """By host name. Only where a GPU does not show its driver are the host's packages listed."""
    with vcenter_session(connection) as vcenter:

        def version_of(host: Host) -> str | None:
            shown = (gpu.driver_version for gpu in host.gpus if gpu.driver_version and not gpu.active.enabled)
            return next(shown, None) or driver_version(read_packages(vcenter.soap, host))

        refs = vcenter.inventory.hosts(scope)
        hosts = [host for host in read_hosts(vcenter.soap, refs) if host.driver_loaded and host.name not in planned]
        versions = side_by_side(version_of, hosts)
    present = {host.name: release(version) for host, version in zip(hosts, versions) if version}
    return {**present, **{ref.name: planned[ref.name] for ref in refs if ref.name in planned}}
