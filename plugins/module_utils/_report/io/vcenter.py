"""Everything that a report shows, from one reading of the hosts and VMs."""

from __future__ import annotations

from collections.abc import Sequence

from ..._capacity import rows as capacity
from ..._capacity.dpp import Selection
from ..._capacity.io.capacity import hosts_behind, read_capacity, read_loads, read_profiles_if_any
from ..._capacity.load import HostLoad
from ..._hosts.io.facts import survey_packages
from ..._usage.io.usage import read_usage
from ..._usage.request import Request
from ..._vcenter.inventory import Scope
from ..._vcenter.io.vcenter import VCenter
from .. import document
from ..subjects import with_every_model


def read_report(
    vcenter: VCenter,
    scope: Scope,
    selection: Selection,
    request: Request,
    per_host: bool,
    driver_packages: bool,
    now: str,
) -> tuple[document.Report, list[str]]:
    """The report, and the warnings that go with it."""
    soap = vcenter.soap
    targets = capacity.targets(vcenter.inventory, scope, per_host)
    loads = read_loads(soap, hosts_behind(vcenter.inventory, targets))
    hosts = [load.host for load in loads]
    subjects = capacity.select_subjects(selection, read_profiles_if_any(soap), hosts, str(scope))
    if selection == Selection():
        subjects = with_every_model(subjects, hosts)
    rows = read_rows(vcenter, subjects, targets, loads)
    usage = read_usage(soap, loads, request)
    hosts, packages = survey_packages(soap, hosts) if driver_packages else (hosts, {})
    left_out = list(map(vcenter.inventory.place, vcenter.inventory.unreadable(scope)))
    report = document.build(now, soap.about(), str(scope), rows, usage.gpus, hosts, packages, left_out)
    warnings = [*capacity.warnings(hosts, subjects, str(scope), rows), *usage.warnings]
    return document.with_usage(report, request, usage._asdict()), warnings


def read_rows(
    vcenter: VCenter,
    subjects: Sequence[capacity.Subject],
    targets: Sequence[capacity.Target],
    loads: Sequence[HostLoad],
) -> list[document.Row]:
    table = read_capacity(vcenter, subjects, targets, loads=loads)
    return [capacity.row(target, *pair) for target in targets for pair in zip(subjects, table[target])]
