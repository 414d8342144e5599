"""Who uses the GPUs of some hosts and whether they are busy, in a number of calls that grows only by pages."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..._capacity.load import HostLoad
from ..._capacity.usage import gpu_rows
from ..._core.text import counted, listing
from ..._vcenter.io.sdk import vim
from ..._vcenter.io.soap import Properties, Soap
from ..._vcenter.io.vm import survey_vms
from .. import owners
from ..activity import activity
from ..counters import Readings, measured_addresses
from ..owners import Row
from ..request import Request
from .counters import read_load
from .groups import groups_by_attribute, read_attribute_keys, read_groups_by_folder

NOT_ASKED = Readings(problem="load_hours is 0, so no counter was read")


class Usage(NamedTuple):
    """`note` says what vCenter's statistics do not keep."""

    usage: list[Row]
    powered_off: list[Row]
    gpus: list[Row]
    idle: list[Row]
    note: str | None
    warnings: list[str]


def read_usage(soap: Soap, loads: Sequence[HostLoad], request: Request) -> Usage:
    keys = read_attribute_keys(soap, request.attribute) if request.attribute else None
    # Most VMs run and have no GPU. Their devices, which are large, are never read.
    paths = ("runtime.powerState", "runtime.bootTime", "customValue" if keys else "parent")
    details, unread = soap.survey(vim.VirtualMachine, _vms_near_gpus(loads), paths, "read the VMs")
    stopped = [vm for vm, values in details.items() if values.get("runtime.powerState") != "poweredOn"]
    off, unread_off = survey_vms(soap, stopped)
    groups = groups_by_attribute(details, keys) if keys else read_groups_by_folder(soap, details, request.group_by)

    by_moid = {load.host.moid: load for load in loads}
    gpus, note = _with_activity(soap, gpu_rows(loads), by_moid, details, request)
    held = list(owners.shares(gpus, by_moid))
    powered_off = owners.powered_off_rows(off, by_moid, gpus, groups)
    errors = [*unread.values(), *unread_off.values()]
    warnings = [f"{counted(len(errors), 'VM')} may be missing from usage. {errors[0].message}"] if errors else []
    holders = (*(share.vm for share in held if share.vm), *powered_off)
    ungrouped = {vm["name"]: None for vm in holders if vm["moid"] in details and vm["moid"] not in groups}
    if ungrouped and not keys:
        warnings.append(f"The folders of {listing(ungrouped, 3)} cannot be read, so these VMs have no group in usage.")
    usage = owners.usage_rows(held, powered_off, groups)
    return Usage(usage, powered_off, gpus, owners.idle_rows(held, groups), note, warnings)


def _vms_near_gpus(loads: Sequence[HostLoad]) -> list[str]:
    """A VM that is off may be registered on any host of a cluster that has GPUs."""
    clusters = {load.host.ref.cluster for load in loads if load.gpus} - {None}
    hosts = (load.host for load in loads if load.host.reachable and (load.gpus or load.host.ref.cluster in clusters))
    return [vm for host in hosts for vm in host.vms]


def _with_activity(
    soap: Soap, gpus: Sequence[Row], loads: Mapping[str, HostLoad], vms: Mapping[str, Properties], request: Request
) -> tuple[list[Row], str | None]:
    measured = {moid: measured_addresses(load.host) for moid, load in loads.items()}
    readings: dict[str, Readings] = {}
    uptimes, note = {}, None
    if request.load_hours and any(measured.values()):
        now = soap.now()
        hosts = [loads[moid].host for moid, addresses in measured.items() if addresses]
        readings, note = read_load(soap, hosts, now, request.load_hours)
        boots = {vm: values.get("runtime.bootTime") for vm, values in vms.items()}
        uptimes = {vm: (now - boot).total_seconds() for vm, boot in boots.items() if boot}

    def row(gpu: Row) -> Row:
        host = gpu["host_moid"]
        return {**gpu, **activity(gpu, measured[host], readings.get(host, NOT_ASKED), uptimes, request.idle_percent)}

    return list(map(row, gpus)), note
