"""Reads what `gpu_info` and the inventory plugin say about hosts."""

from __future__ import annotations

from functools import partial

from .._domain.host import Host
from .._domain.host_report import Row, host_row
from .._domain.inventory import Scope
from .._waiting import side_by_side
from .host import read_hosts, read_packages
from .vcenter import VCenter
from .vm import read_vms_by_host


def read_host_rows(vcenter: VCenter, scope: Scope, driver_packages: bool) -> tuple[list[Host], list[Row]]:
    hosts = read_hosts(vcenter.soap, vcenter.inventory.hosts(scope))
    vms = read_vms_by_host(vcenter.soap, (vm for host in hosts for vm in host.vms_that_may_use_devices))
    asked = [host for host in hosts if host.gpus and driver_packages]
    packages = dict(zip((host.moid for host in asked), side_by_side(partial(read_packages, vcenter.soap), asked)))
    return hosts, [host_row(host, vms.get(host.moid, ()), packages.get(host.moid)) for host in hosts]
