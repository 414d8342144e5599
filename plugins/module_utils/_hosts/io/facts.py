"""Reads what `gpu_info`, the inventory plugin and the report say about hosts. One bad host does not fail the rest."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.errors import GpuopsError
from ..._vcenter.host import Host
from ..._vcenter.inventory import Scope
from ..._vcenter.io.each_host import ask_each
from ..._vcenter.io.host import read_packages, survey_hosts
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.io.vm import survey_vms
from ..._vcenter.vm import Vm
from ..facts import Row, host_row


def read_host_rows(vcenter: VCenter, scope: Scope, driver_packages: bool) -> tuple[list[Host], list[Row]]:
    hosts, vms = survey_tenants(vcenter.soap, survey_hosts(vcenter.soap, vcenter.inventory.hosts(scope)))
    hosts, packages = survey_packages(vcenter.soap, hosts) if driver_packages else (hosts, {})
    by_host: dict[str | None, list[Vm]] = {}
    for vm in vms:
        by_host.setdefault(vm.host, []).append(vm)
    return hosts, [host_row(host, by_host.get(host.moid, ()), packages.get(host.moid)) for host in hosts]


def survey_tenants(soap: Soap, hosts: Sequence[Host]) -> tuple[list[Host], list[Vm]]:
    """The hosts, now knowing which of their VMs cannot be read, and the other VMs that may use their devices."""
    vms, problems = survey_vms(soap, (vm for host in hosts for vm in host.vms_that_may_use_devices))
    return [host.with_unread_vms(problems) for host in hosts] if problems else list(hosts), vms


def survey_packages(soap: Soap, hosts: Sequence[Host]) -> tuple[list[Host], dict[str, dict[str, str]]]:
    """The hosts, now with a problem where the list cannot be read, and the other GPU hosts' packages by MOID."""
    asked = {host.moid: host for host in hosts if host.gpus}
    answers = ask_each(lambda moid: read_packages(soap, asked[moid]), list(asked))
    return (
        [
            host.with_problem(error) if isinstance(error := answers.get(host.moid), GpuopsError) else host
            for host in hosts
        ],
        {moid: answer for moid, answer in answers.items() if not isinstance(answer, GpuopsError)},
    )
