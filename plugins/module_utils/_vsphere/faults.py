"""vSphere faults as our errors."""

from __future__ import annotations

from typing import Any

from .._domain import errors
from .sdk import vim, vmodl


def describe(fault: Any) -> str:
    details = [message.message for message in fault.faultMessage or () if message.message]
    return " ".join([str(fault.msg or fault._wsdlName), *details]).strip().rstrip(".")


def fault_error(fault: Any, doing: str) -> errors.GpuopsError:
    if isinstance(fault, vim.fault.NotAuthenticated):
        return errors.AuthenticationFailed(f"Cannot {doing}: vCenter does not accept the login, even when renewed.")
    if isinstance(fault, vim.fault.NoPermission):
        missing = [name for entry in getattr(fault, "missingPrivileges", None) or () for name in entry.privilegeIds]
        privileges = ", ".join(dict.fromkeys(filter(None, [fault.privilegeId, *missing])))
        return errors.PermissionDenied(f"Cannot {doing}: the user lacks the privilege {privileges}.")
    kinds: list[tuple[Any, type[errors.GpuopsError]]] = [
        ((vmodl.fault.ManagedObjectNotFound, vim.fault.NotFound), errors.NotFound),
        ((vmodl.fault.NotSupported, vmodl.fault.MethodNotFound), errors.Unsupported),
        (vmodl.fault.InvalidArgument, errors.InvalidInput),
        (vmodl.fault.HostCommunication, errors.ConnectionFailed),
        (vim.fault.Timedout, errors.TimedOut),
        ((vim.fault.InvalidState, vim.fault.ResourceInUse), errors.PreconditionFailed),
        ((vim.fault.AlreadyExists, vim.fault.DuplicateName), errors.PreconditionFailed),
    ]
    kind = next((error for faults, error in kinds if isinstance(fault, faults)), errors.TaskFailed)
    return kind(f"Cannot {doing}: {describe(fault)}.")
