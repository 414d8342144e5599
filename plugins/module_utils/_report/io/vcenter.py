"""Everything that a report shows, from one reading of the hosts and VMs."""

from __future__ import annotations

from collections.abc import Sequence

from ..._capacity import rows as capacity
from ..._capacity.dpp import Selection
from ..._capacity.io.capacity import hosts_behind, read_capacity, read_loads, read_profiles_if_any
from ..._capacity.load import HostLoad
from ..._capacity.usage import gpu_rows
from ..._hosts.io.facts import survey_packages
from ..._vcenter.inventory import Scope
from ..._vcenter.io.vcenter import VCenter
from .. import document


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
    hosts, packages = survey_packages(soap, hosts) if driver_packages else (hosts, {})
    left_out = list(map(vcenter.inventory.place, vcenter.inventory.unreadable(scope)))
    report = document.build(now, soap.about(), str(scope), rows, gpu_rows(loads), hosts, packages, left_out)
    return report, capacity.warnings(hosts, subjects, str(scope), rows)


def read_rows(
    vcenter: VCenter,
    subjects: Sequence[capacity.Subject],
    targets: Sequence[capacity.Target],
    loads: Sequence[HostLoad],
) -> list[document.Row]:
    table = read_capacity(vcenter, subjects, targets, loads=loads)
    return [capacity.row(target, *pair) for target in targets for pair in zip(subjects, table[target])]
