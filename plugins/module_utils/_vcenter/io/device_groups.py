"""The vendor device groups that hosts offer."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..._core.errors import GpuopsError
from ..._core.io.waiting import in_parallel
from ..._core.text import folded
from ..device import DeviceGroup
from ..host import Host
from .each_host import answer_or_error
from .sdk import moid, vim
from .soap import Soap
from .vm import pci_content

SINCE = (8,)
MANAGER = "configManager.assignableHardwareManager"
HOSTS_AT_A_TIME = 8


def with_device_groups(soap: Soap, hosts: Sequence[Host], until: Collection[str] | None = None) -> list[Host]:
    """One call for each GPU host, since hosts with equal GPUs differ in their links. One that fails keeps None.

    It raises if all fail. With `until`, it stops asking once a host offers all of those groups.
    """
    able = [host for host in hosts if host.gpus and host.is_at_least(SINCE)]
    managers = soap.survey(vim.HostSystem, (host.moid for host in able), [MANAGER], "read the hosts")[0]
    asked = {host.moid for host in able}
    offers: dict[str, Mapping[str, DeviceGroup]] = {
        host.moid: {} for host in hosts if host.reachable and host.moid not in asked
    }
    errors: list[GpuopsError] = []
    for start in range(0, len(able), HOSTS_AT_A_TIME):
        batch = [host for host in able[start : start + HOSTS_AT_A_TIME] if MANAGER in managers.get(host.moid, {})]
        reads = [partial(_offers, soap, host, moid(managers[host.moid][MANAGER])) for host in batch]
        answers = in_parallel(answer_or_error, reads)
        offers.update({host.moid: found for host, found in zip(batch, answers) if isinstance(found, dict)})
        errors += [found for found in answers if isinstance(found, GpuopsError)]
        if until is not None and any(set(map(folded, until)) <= set(found) for found in offers.values()):
            break
    if errors and len(errors) == len(able):
        raise errors[0]
    return [replace(host, device_groups=offers.get(host.moid)) for host in hosts]


def _offers(soap: Soap, host: Host, manager_moid: str) -> dict[str, DeviceGroup]:
    manager = soap.reference(vim.host.AssignableHardwareManager, manager_moid)
    found = soap.read(manager.RetrieveVendorDeviceGroupInfo, f"read the device groups of {host.name}")
    return {
        folded(str(info.deviceGroupName)): _group(info.deviceGroupName, (it.device for it in info.componentDeviceInfo))
        for info in found or ()
    }


def _group(name: str, templates: Iterable[Any]) -> DeviceGroup:
    members = (
        (int(device.deviceGroupInfo.sequenceId) if device.deviceGroupInfo else position, pci_content(device))
        for position, device in enumerate(templates)
    )
    return DeviceGroup(str(name), tuple(members))
