"""The AuthorizationManager's questions. A user holds the same privileges on every object, or none at all."""

from __future__ import annotations

from typing import Any

from pyVmomi import vim

from ..model import Entity
from .objects import Call
from .properties import public_key


def has_no_access(call: Call, entity: Any) -> bool:
    barred = call.state.no_access.get(call.login.user.name)
    while barred and isinstance(entity, Entity):
        if entity.name in barred or entity.moid in barred:
            return True
        entity = entity.parent
    return False


def on_entity(call: Call, entity: Any, session_id: str, privileges: list[str]) -> list[bool]:
    """A login that does not exist holds nothing."""
    if has_no_access(call, call.resolve(entity).value):
        return [False] * len(privileges)
    users = [it.user for it in call.state.sessions.values() if public_key(it) == session_id]
    return [any(user.may(privilege) for user in users) for privilege in privileges]


def on_entities(call: Call, entities: list[Any], session_id: str, privileges: list[str]) -> list[Any]:
    manager = vim.AuthorizationManager
    return [
        manager.EntityPrivilege(
            entity=entity,
            privAvailability=[
                manager.PrivilegeAvailability(privId=privilege, isGranted=granted)
                for privilege, granted in zip(privileges, on_entity(call, entity, session_id, privileges))
            ],
        )
        for entity in entities
    ]
