"""Reads the packages and components of hosts, after waiting for any work that an interrupted run started."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..._core.errors import ConnectionFailed
from ..._core.io.waiting import Transient, in_parallel
from ..._vcenter.inventory import HostRef
from ..._vcenter.io.host import read_hosts, read_packages
from ..._vcenter.io.rest_tasks import Waiter
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.journal import Run
from .. import reboot
from ..driver import Installed, Request, lists_packages
from ..driver_rollout import refuse_other_jobs
from ..maintenance import HostStatus
from .driver_vib import hosts_installing
from .maintenance import read_status
from .vlcm import is_applying, read_components


def read_settled(
    vcenter: VCenter, refs: Sequence[HostRef], request: Request, run: Run, waiter: Waiter
) -> list[HostStatus]:
    def read() -> tuple[list[HostStatus], list[str]]:
        hosts = read_status(vcenter, refs)
        refuse_other_jobs(hosts, run)
        journaled = [host.ref for host in hosts if host.entry and host.entry.reboot]
        busy = _installing(vcenter, journaled, request)
        if journaled and not busy:
            # An installation may have ended between the two reads.
            hosts = read_status(vcenter, refs)
        busy += [f"{host.name} is rebooting" for host in hosts if reboot.under_way(host)]
        return hosts, busy + [
            f"{host.name} is exiting maintenance mode" for host in hosts if host.entry and host.leaving
        ]

    return waiter.wait(read, lambda found: "; ".join(found[1]) or None, "the work of an interrupted run")[0]


def read_installed(vcenter: VCenter, hosts: Sequence[HostStatus], request: Request) -> list[Installed]:
    def read(item: Installed) -> Installed:
        if not item.host.reachable:
            raise Transient(f"{item.ref.name} is {item.host.state}, so its packages cannot be listed.")
        try:
            return replace(item, packages=read_packages(vcenter.soap, item.host))
        except ConnectionFailed as error:
            raise Transient(error.message) from None

    def with_components(item: Installed) -> Installed:
        if not request.components or not lists_packages(item.packages, request):
            return item
        return replace(item, components=read_components(vcenter.rest, item.ref))

    details = read_hosts(vcenter.soap, [host.ref for host in hosts])
    listed = in_parallel(read, [Installed(status, host, {}) for status, host in zip(hosts, details)])
    return in_parallel(with_components, listed)


def _installing(vcenter: VCenter, hosts: Sequence[HostRef], request: Request) -> list[str]:
    if request.vib_urls:
        return [f"{host.name} is installing VIBs" for host in hosts_installing(vcenter.soap, hosts)]
    clusters = dict.fromkeys(host.cluster for host in hosts if host.cluster)
    busy = (item for item in clusters if is_applying(vcenter.soap, vcenter.rest, item))
    return [f"vLCM is remediating cluster '{item.name}'" for item in busy]
