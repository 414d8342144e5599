"""Reads which hosts cannot give a VM its device groups."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..._capacity.io.dpp import query_capacity, why_unsupported
from ..._capacity.rows import Subject, Target
from ..._core.io.waiting import in_parallel
from ..._vcenter.device import DeviceGroup
from ..._vcenter.host import Host
from ..._vcenter.io.soap import Soap
from ..._vcenter.vm import Vm


def read_hosts_without(soap: Soap, vm: Vm, groups: Sequence[DeviceGroup], hosts: Sequence[Host]) -> set[str]:
    """Their MOIDs. Free GPUs need not form a group, so only vCenter's own figures count."""
    lacking = {host.moid for host in hosts if not host.may_offer(groups)}
    if not groups or why_unsupported(soap):
        return lacking
    needed = Counter(groups)
    subjects = [Subject(None, None, device_group=group.name) for group in needed]

    def is_full(host: Host) -> bool:
        figures = query_capacity(soap, subjects, Target(host.ref.cluster, host.ref))
        return any(
            item.remaining is not None and item.remaining < count for item, count in zip(figures, needed.values())
        )

    # The figures of its own host do not show what the VM's devices leave free when it stops.
    releases = vm.host if vm.vgpus or vm.pci_addresses else None
    asked = [host for host in hosts if host.reachable and host.moid not in lacking and host.moid != releases]
    return lacking | {host.moid for host, full in zip(asked, in_parallel(is_full, asked)) if full}
