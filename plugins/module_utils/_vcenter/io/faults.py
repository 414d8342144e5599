"""vSphere faults as our errors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._core import errors
from .sdk import moid, vim, vmodl


def describe(fault: Any) -> str:
    details = [message.message for message in fault.faultMessage or () if message.message]
    return " ".join([str(fault.msg or fault._wsdlName), *details]).strip().rstrip(".")


def fault_error(fault: Any, doing: str, names: Mapping[str, str] | None = None) -> errors.GpuopsError:
    """`names` has the names of objects by MOID."""
    if isinstance(fault, vim.fault.NotAuthenticated):
        return errors.AuthenticationFailed(f"Cannot {doing}: vCenter does not accept the login, even when renewed.")
    if isinstance(fault, vim.fault.NoPermission):
        entities = [fault.object, *(entry.entity for entry in getattr(fault, "missingPrivileges", None) or ())]
        known = ((names or {}).get(moid(entity)) for entity in entities if entity)
        # Most writes name their object themselves.
        return _refusal(fault, next((name for name in known if name and name not in doing), None), doing)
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


def unreadable_error(fault: Any, path: str, name: str, doing: str) -> errors.GpuopsError:
    """For the fault that the PropertyCollector gives in place of one property of the object `name`."""
    if isinstance(fault, vim.fault.NoPermission):
        return _refusal(fault, name, doing)
    return type(fault_error(fault, doing))(f"Cannot {doing}: vCenter cannot read {path} of {name}: {describe(fault)}.")


def _refusal(fault: Any, name: str | None, doing: str) -> errors.PermissionDenied:
    missing = [item for entry in getattr(fault, "missingPrivileges", None) or () for item in entry.privilegeIds]
    privileges = ", ".join(dict.fromkeys(filter(None, [fault.privilegeId, *missing])))
    where = f" on {name}" if name else ""
    return errors.PermissionDenied(f"Cannot {doing}: the user lacks the privilege {privileges}{where}.")
