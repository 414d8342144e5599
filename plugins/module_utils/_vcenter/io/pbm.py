"""vCenter's PBM endpoint, which holds the storage policies."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from .sdk import pbm, vim, vmodl
from .soap import Soap

T = TypeVar("T")
PATH = "/pbm/sdk"
# The first version that has a rule's operator. With an older one, an update would turn "not this tag" into "this tag".
VERSION = "pbm.version.version11"
VIEW, UPDATE = "StorageProfile.View", "StorageProfile.Update"


def read_users(soap: Soap, policy_id: str | None, name: str) -> list[str]:
    """The keys of the VMs, disks and volumes that have the policy."""
    doing = f"find what uses the storage policy '{name}'"
    users = read_pbm(soap, lambda manager: manager.QueryAssociatedEntity(policy_key(policy_id)), doing)
    return [str(item.key) for item in users]


def read_pbm(soap: Soap, call: Callable[[Any], T], doing: str) -> T:
    return soap.read(lambda: _invoke(soap, call, VIEW), doing)


def write_pbm(soap: Soap, call: Callable[[Any], T], doing: str) -> T:
    return soap.write(lambda: _invoke(soap, call, UPDATE), doing)


def _invoke(soap: Soap, call: Callable[[Any], T], privilege: str) -> T:
    try:
        return call(pbm.profile.ProfileManager("ProfileManager", soap.service_stub(PATH, VERSION)))
    except vim.fault.NoPermission:
        raise
    except vmodl.fault.SecurityError:
        # PBM may say no more than this, of an expired login too. vCenter's own endpoint tells the two apart.
        soap.reference(vim.ServiceInstance, "ServiceInstance").CurrentTime()
        raise vim.fault.NoPermission(privilegeId=privilege) from None
    except vmodl.MethodFault as fault:
        raise as_vim_fault(fault) from None


def as_vim_fault(fault: Any) -> Any:
    """PBM has types of its own for these."""
    for name in ("DuplicateName", "ResourceInUse"):
        if isinstance(fault, getattr(pbm.fault, name)):
            return getattr(vim.fault, name)(msg=fault.msg or name)
    return fault


def policy_key(policy_id: str | None) -> Any:
    return pbm.profile.ProfileId(uniqueId=policy_id)
