"""Asks beforehand for the privileges whose lack would strand a host or a VM half-way."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..._core.errors import PermissionDenied
from ..._core.text import listing
from ..inventory import HostRef
from ..vm import Vm
from .lock import LOCK
from .sdk import moid, vim
from .soap import Soap
from .vcenter import VCenter

HOST_PRIVILEGES = ("Host.Config.Maintenance", "Global.SetCustomField")
VM_PRIVILEGES = ("VirtualMachine.Interact.PowerOff", "VirtualMachine.Interact.PowerOn", "Global.SetCustomField")
LOCK_PRIVILEGES = ("Global.ManageCustomFields",)


def require_takedown_privileges(vcenter: VCenter, hosts: Sequence[HostRef], vms: Sequence[Vm]) -> None:
    if not hosts:
        return
    soap = vcenter.soap
    root = {moid(soap.content.rootFolder): f"the vCenter, which every rollout needs for the lock {LOCK}"}
    missing = [
        *missing_privileges(soap, vim.HostSystem, {host.moid: host.name for host in hosts}, HOST_PRIVILEGES),
        *missing_privileges(soap, vim.VirtualMachine, {vm.moid: vm.name for vm in vms}, VM_PRIVILEGES),
        *missing_privileges(soap, vim.Folder, root, LOCK_PRIVILEGES),
    ]
    if missing:
        raise PermissionDenied(f"No host was taken down, because the user lacks {'; '.join(missing)}.")


def missing_privileges(soap: Soap, kind: Any, names: Mapping[str, str], privileges: Sequence[str]) -> list[str]:
    if not names:
        return []
    manager, entities = soap.content.authorizationManager, [soap.reference(kind, key) for key in names]
    answers = soap.read(
        lambda: manager.HasPrivilegeOnEntities(entities, soap.session_key, list(privileges)), "check the privileges"
    )
    lacking: dict[str, list[str]] = {}
    for answer in answers:
        for entry in answer.privAvailability:
            if not entry.isGranted:
                lacking.setdefault(str(entry.privId), []).append(names[moid(answer.entity)])
    return [f"the privilege {privilege} on {listing(where)}" for privilege, where in lacking.items()]
