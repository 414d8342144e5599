"""Nodes that are VMs of the lab's vCenter: they stop and boot with their VM, and see the driver of its present host."""

from __future__ import annotations

import uuid
from dataclasses import dataclass, replace

from ..vcenter.model import Vm
from ..vcenter.state import State
from .machine import Node


def bios_uuid(vm: Vm) -> str:
    """Equal to the VM's config.uuid."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, vm.moid))


@dataclass(eq=False)
class Guest:
    state: State
    vm: Vm
    becomes_ready: bool
    applied: dict[str, object] | None = None
    _boots: int = 0
    _last_start: object = None

    def facts(self) -> dict[str, object]:
        with self.state.lock:
            starts = (it for it in reversed(self.state.events) if (it.kind, it.name) == ("vm_started", self.vm.name))
            last_start = next(starts, self._last_start)
            self._boots += last_start is not self._last_start
            self._last_start = last_start
            return {
                "uuid": bios_uuid(self.vm),
                "boot_id": f"{self.vm.moid}-{self._boots}",
                "running": self.vm.running,
                "host_driver": (self.vm.host.driver or "").partition("-")[0],
            }

    def changed(self, node: Node) -> Node | None:
        """The node with the current state of its VM, or None if the VM has not changed."""
        earlier, self.applied = self.applied, self.facts()
        if self.applied == earlier:
            return None
        return replace(node, **self.applied, ready=self.becomes_ready and bool(self.applied["running"]))
