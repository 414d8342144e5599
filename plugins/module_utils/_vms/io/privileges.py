"""Asks beforehand for the privileges whose lack would leave a VM or a pool half-way."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.errors import PermissionDenied
from ..._vcenter.io.privileges import VM_PRIVILEGES, missing_privileges
from ..._vcenter.io.sdk import vim
from ..._vcenter.io.soap import Soap
from ..._vcenter.vm import Vm
from ..devices import Machine, Settings
from ..pool_moves import SHUT_DOWN, START, SUSPEND, Act

POWER_PRIVILEGES = {START: "PowerOn", SHUT_DOWN: "PowerOff", SUSPEND: "Suspend"}


def require_restart_privileges(soap: Soap, machine: Machine, wanted: Settings) -> None:
    current = machine.settings
    parts = {
        "AddRemoveDevice": wanted.devices != current.devices,
        "Resource": wanted.memory_reserved != current.memory_reserved,
        "AdvancedConfig": wanted.mmio_gb != current.mmio_gb,
    }
    config = [f"VirtualMachine.Config.{name}" for name, needed in parts.items() if needed]
    _refuse(_lacking(soap, [machine.vm], [*config, *VM_PRIVILEGES]))


def require_power_privileges(soap: Soap, acts: Sequence[Act]) -> None:
    missing = []
    for action, name in POWER_PRIVILEGES.items():
        missing += _lacking(soap, [act.vm for act in acts if act.action == action], [f"VirtualMachine.Interact.{name}"])
    _refuse(missing)


def _lacking(soap: Soap, vms: Sequence[Vm], privileges: Sequence[str]) -> list[str]:
    return missing_privileges(soap, vim.VirtualMachine, {vm.moid: vm.name for vm in vms}, privileges)


def _refuse(missing: Sequence[str]) -> None:
    if missing:
        raise PermissionDenied(f"No VM was stopped or started, because the user lacks {'; '.join(missing)}.")
