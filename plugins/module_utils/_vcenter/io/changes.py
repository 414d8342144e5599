"""Asks vCenter which hosts and VMs have changed, so that a long run need not read them all again and again."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from ..._core.errors import GpuopsError
from .host import SETTING_PATHS, STATE_PATHS
from .sdk import moid, vim, vmodl
from .soap import Soap
from .vm import TOOLS_PATH

# The version stands for the whole configuration, which is costly to send for every VM of a host.
VM_PATHS = ("runtime.connectionState", "runtime.host", "runtime.powerState", "config.changeVersion", TOOLS_PATH)
DOING = "watch the hosts and their VMs"


class Changes:
    """Watches hosts and every VM on them, through a PropertyCollector of its own that ends with the login."""

    def __init__(self, soap: Soap, hosts: Sequence[str]) -> None:
        self._soap = soap
        self._hosts = hosts
        self._collector: Any = None
        self._version = ""

    def since_last_call(self) -> set[str] | None:
        """Their MOIDs. None means that any may have changed, as at first and after a login was renewed."""
        try:
            if self._collector is not None:
                return self._updates()
            self._collector, self._version = self._new_collector(), ""
            self._updates()
        except GpuopsError:
            self._collector = None
        return None

    def _new_collector(self) -> Any:
        soap, types = self._soap, vmodl.query.PropertyCollector
        to_vms = types.TraversalSpec(type=vim.HostSystem, path="vm", skip=False)
        spec = types.FilterSpec(
            objectSet=[
                types.ObjectSpec(obj=soap.reference(vim.HostSystem, host), skip=False, selectSet=[to_vms])
                for host in self._hosts
            ],
            propSet=[
                types.PropertySpec(type=vim.HostSystem, pathSet=[*STATE_PATHS, *SETTING_PATHS]),
                types.PropertySpec(type=vim.VirtualMachine, pathSet=list(VM_PATHS)),
            ],
        )
        collector = soap.read(soap.content.propertyCollector.CreatePropertyCollector, DOING)
        soap.read(partial(collector.CreateFilter, spec, False), DOING)
        return collector

    def _updates(self) -> set[str]:
        at_once = vmodl.query.PropertyCollector.WaitOptions(maxWaitSeconds=0)
        changed: set[str] = set()
        while page := self._soap.read(partial(self._collector.WaitForUpdatesEx, self._version, at_once), DOING):
            self._version = page.version
            changed.update(moid(item.obj) for part in page.filterSet for item in (*part.objectSet, *part.missingSet))
            if not page.truncated:
                break
        return changed
