"""vCenter's event log, as far as maintenance mode and the start of VMs go."""

from __future__ import annotations

from datetime import timedelta
from typing import Any

from ..progress import date_history
from .objects import Call, invalid_argument, wsdl_type


def query_events(call: Call, spec: Any, _view: Any = None) -> list[Any]:
    """Newest first, for one entity. Events older than the setting event.maxAge are gone."""
    if spec.entity is None or spec.entity.recursion != "self":
        raise invalid_argument("filter.entity")
    state, entity = call.state, call.resolve(spec.entity.entity).value
    date_history(state, entity)
    oldest = state.clock.now() - timedelta(days=state.settings["event.maxAge"])
    return [
        wsdl_type(it.kind)(key=it.key, chainId=it.key, createdTime=it.time, userName="")
        for it in reversed(entity.history)
        if it.time >= oldest and (not spec.eventTypeId or it.kind in spec.eventTypeId)
    ]
