"""Everything that a report shows, from one reading of the hosts and VMs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from .._domain import capacity
from .._domain.dpp import Selection
from .._domain.gpu_load import HostLoad
from .._domain.gpu_usage import gpu_rows
from .._domain.inventory import Scope
from .._report import document
from .._waiting import side_by_side
from .capacity import hosts_behind, read_capacity, read_loads, read_profiles_if_any
from .host import read_packages
from .vcenter import VCenter


def read_report(
    vcenter: VCenter, scope: Scope, selection: Selection, per_host: bool, driver_packages: bool, now: str
) -> tuple[document.Report, list[str]]:
    """The report, and the warnings that go with it."""
    soap = vcenter.soap
    targets = capacity.targets(vcenter.inventory, scope, per_host)
    loads = read_loads(soap, hosts_behind(vcenter.inventory, targets))
    hosts = [load.host for load in loads]
    subjects = capacity.select_subjects(selection, read_profiles_if_any(soap), hosts, str(scope))
    rows = read_rows(vcenter, subjects, targets, loads)
    asked = [host for host in hosts if host.gpus and driver_packages]
    packages = dict(zip((host.moid for host in asked), side_by_side(partial(read_packages, soap), asked)))
    report = document.build(now, soap.about(), str(scope), rows, gpu_rows(loads), hosts, packages)
    return report, capacity.warnings(hosts, subjects, str(scope))


def read_rows(
    vcenter: VCenter,
    subjects: Sequence[capacity.Subject],
    targets: Sequence[capacity.Target],
    loads: Sequence[HostLoad],
) -> list[document.Row]:
    table = read_capacity(vcenter, subjects, targets, loads=loads)
    return [capacity.row(target, *pair) for target in targets for pair in zip(subjects, table[target])]
