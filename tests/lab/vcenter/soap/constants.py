"""Data objects that never change, and a serializer that writes each of them only once.

pyVmomi needs seconds to build and write the devices of a large fleet, which would hide how fast a client is.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

from pyVmomi import SoapAdapter, vmodl
from pyVmomi.VmomiSupport import F_OPTIONAL, ManagedObject

# By id. Holding the objects keeps their ids from being used again.
_CONSTANTS: dict[int, Any] = {}
_PROPERTIES: dict[Hashable, Any] = {}
_WRITTEN: dict[Hashable, str] = {}


def constant(build: Callable[..., Any]) -> Callable[..., Any]:
    """For a function whose data object follows from its arguments alone. Nobody may change that object."""
    return cache(lambda *arguments: _keep(build(*arguments)))


def dynamic_property(path: str, value: Any) -> Any:
    """It is a constant if its value is one, or is text, a number or a reference, or a list of such."""
    identity = _identity(value)
    if identity is None:
        return vmodl.DynamicProperty(name=path, val=value)
    if (path, identity) not in _PROPERTIES:
        _PROPERTIES[path, identity] = _keep(vmodl.DynamicProperty(name=path, val=value))
    return _PROPERTIES[path, identity]


def serialize(value: Any, info: Any, version: str, namespaces: dict[str, str]) -> str:
    serializer = _Serializer(io.StringIO(), version, namespaces)
    serializer.Serialize(value, info)
    return serializer.writer.getvalue()


def _keep(value: Any) -> Any:
    _CONSTANTS[id(value)] = value
    return value


def _identity(value: Any) -> Hashable:
    if id(value) in _CONSTANTS:
        return id(value)
    if isinstance(value, (str, int)):
        return type(value), value
    if isinstance(value, ManagedObject):
        return type(value), value._moId
    if not isinstance(value, list):
        return None
    ids = tuple(map(id, value))
    items = ids if all(map(_CONSTANTS.__contains__, ids)) else tuple(map(_identity, value))
    return None if None in items else (type(value), items)


class _Serializer(SoapAdapter.SoapSerializer):
    def _Serialize(self, val: Any, info: Any, namespace: str) -> None:
        if val is None and info.flags & F_OPTIONAL:
            return
        if id(val) not in _CONSTANTS or self.outermostAttrs:
            super()._Serialize(val, info, namespace)
            return
        key = id(val), info.name, info.type, info.version, info.flags, namespace, self.version
        if key not in _WRITTEN:
            outer, self.writer = self.writer, io.StringIO()
            super()._Serialize(val, info, namespace)
            _WRITTEN[key], self.writer = self.writer.getvalue(), outer
        self.writer.write(_WRITTEN[key])
