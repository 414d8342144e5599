"""Managed object references to and from the things behind them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pyVmomi import VmomiSupport, vim, vmodl

from ..model import Entity, Session
from ..state import State, type_name
from .wire import NAMESPACE

SINGLETONS = {
    "ServiceInstance": "ServiceInstance",
    "SessionManager": "SessionManager",
    "propertyCollector": "PropertyCollector",
    "ViewManager": "ViewManager",
    "CustomFieldsManager": "CustomFieldsManager",
    "AuthorizationManager": "AuthorizationManager",
    "EventManager": "EventManager",
    "PerfMgr": "PerformanceManager",
    "VpxSettings": "OptionManager",
    "DirectPathProfileMgr": "DirectPathProfileManager",
}
# Objects that belong to an entity, by the start of their MOID: their type, and the MOID prefixes of possible owners.
HELPERS = {
    "pciPassthruSystem": ("HostPciPassthruSystem", ("host-",)),
    "graphicsManager": ("HostGraphicsManager", ("host-",)),
    "imageConfigManager": ("HostImageConfigManager", ("host-",)),
    "serviceSystem": ("HostServiceSystem", ("host-",)),
    "assignableHardwareManager": ("HostAssignableHardwareManager", ("host-",)),
    "patchManager": ("HostPatchManager", ("host-",)),
    "envbrowser": ("EnvironmentBrowser", ("domain-c", "domain-s")),
}


@dataclass(frozen=True)
class Node:
    """A managed object: its WSDL type, its MOID, and the entity, task or view that holds its data."""

    kind: str
    moid: str
    value: Any = field(default=None, compare=False)

    @property
    def type(self) -> Any:
        return wsdl_type(self.kind)

    @property
    def reference(self) -> Any:
        return self.type(self.moid)


@dataclass
class Call:
    """What a method's handler works with."""

    state: State
    method: str
    version: str
    session: Session | None
    this: Node = field(default_factory=lambda: Node("ServiceInstance", "ServiceInstance"))

    @property
    def login(self) -> Session:
        if self.session is None:
            raise not_authenticated(self.this.reference)
        return self.session

    def require(self, privilege: str) -> None:
        """For a privilege that depends on the object or the arguments, so that the SDK declares none."""
        if not self.login.user.may(privilege):
            raise no_permission(self.this.reference, privilege)

    def resolve(self, reference: Any) -> Node:
        node = find(self.state, self.session, reference._moId)
        if node is None or not issubclass(node.type, type(reference)):
            text = f"The object '{reference}' has already been deleted or has not been completely created"
            raise vmodl.fault.ManagedObjectNotFound(obj=reference, msg=text)
        return node


def find(state: State, session: Session | None, moid: str) -> Node | None:
    if moid in state.entities:
        return node_of(state.entities[moid])
    if moid in state.tasks:
        return Node("Task", moid, state.tasks[moid])
    if session and moid in session.views:
        return Node("ContainerView", moid, session.views[moid])
    if session and moid in session.collectors:
        return Node("PropertyCollector", moid, session.collectors[moid])
    if moid in SINGLETONS and (moid != "DirectPathProfileMgr" or has_profiles(state)):
        return Node(SINGLETONS[moid], moid, session)
    name, _dash, number = moid.partition("-")
    kind, prefixes = HELPERS.get(name, ("", ()))
    owner = next((state.entities[it + number] for it in prefixes if it + number in state.entities), None)
    return Node(kind, moid, owner) if owner else None


def has_profiles(state: State) -> bool:
    """The lab may itself be running on a pyVmomi that is older than DirectPath Profiles."""
    return state.release >= (9, 0, 0) and "vim25/9.0.0.0" in VmomiSupport.versionMap


@cache
def wsdl_type(name: str) -> Any:
    return VmomiSupport.GetWsdlType(NAMESPACE, name)


def node_of(entity: Entity) -> Node:
    return Node(type_name(entity), entity.moid, entity)


def reference(entity: Entity | None) -> Any:
    return node_of(entity).reference if entity else None


def helper(name: str, owner: Entity) -> Any:
    return wsdl_type(HELPERS[name][0])(f"{name}-{re.sub(r'[^0-9]', '', owner.moid)}")


def escape(name: str) -> str:
    return name.replace("%", "%25").replace("/", "%2f").replace("\\", "%5c")


def not_authenticated(target: Any) -> Any:
    return vim.fault.NotAuthenticated(object=target, privilegeId="System.View", msg="The session is not authenticated.")


def no_permission(target: Any, privilege: str) -> Any:
    text = "Permission to perform this operation was denied."
    return vim.fault.NoPermission(object=target, privilegeId=privilege, msg=text)


def invalid_argument(name: str) -> Any:
    return vmodl.fault.InvalidArgument(invalidProperty=name, msg=f"A specified parameter was not correct: {name}")


def invalid_state() -> Any:
    return vim.fault.InvalidState(msg="The operation is not allowed in the current state.")


def not_supported() -> Any:
    return vmodl.fault.NotSupported(msg="The operation is not supported on the object.")
