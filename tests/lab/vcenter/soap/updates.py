"""A session's own PropertyCollectors, their filters, and what has changed since a client last asked."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from pyVmomi import VmomiSupport, vmodl

from . import collector, wire
from .constants import serialize
from .objects import Call, invalid_argument

Collector = vmodl.query.PropertyCollector
# What vCenter's policy allows in one answer, according to govmomi's simulator.
MOST_OBJECT_UPDATES = 100


@dataclass
class Filter:
    """`reported` holds what the client knows: for each object, each property as it was sent."""

    moid: str
    spec: Any
    reported: dict[Any, dict[str, str]] = field(default_factory=dict)


@dataclass
class OwnCollector:
    filters: list[Filter] = field(default_factory=list)
    version: str = ""


def create_collector(call: Call) -> Any:
    moid = f"session[{call.login.key[:8]}]{call.state.serial()}"
    call.login.collectors[moid] = OwnCollector()
    return Collector(moid)


def create_filter(call: Call, spec: Any, _partial_updates: bool) -> Any:
    collector.retrieve(call, [spec])
    created = Filter(f"session[{call.login.key[:8]}]{call.state.serial()}", spec)
    _own(call).filters.append(created)
    return Collector.Filter(created.moid)


def wait_for_updates(call: Call, version: str | None, options: Any) -> Any:
    """With maxWaitSeconds 0, the API reference has it do one update calculation and return any results."""
    own = _own(call)
    if options is None or options.maxWaitSeconds != 0:
        raise vmodl.fault.NotImplemented(msg="The lab does not wait for updates.")
    if options.maxObjectUpdates is not None and options.maxObjectUpdates <= 0:
        raise invalid_argument("maxObjectUpdates")
    if version and version != own.version:
        raise vmodl.query.InvalidCollectorVersion(msg="The collector version is not valid.")
    room = min(options.maxObjectUpdates or MOST_OBJECT_UPDATES, MOST_OBJECT_UPDATES)
    parts, truncated = [], False
    for watched in own.filters:
        if not version:
            watched.reported = {}
        pending = _pending(call, watched)
        sent, truncated = pending[:room], truncated or len(pending) > room
        room -= len(sent)
        for update, values in sent:
            watched.reported[update.obj] = values
            if update.kind == "leave":
                del watched.reported[update.obj]
        if sent:
            updates = [update for update, values in sent]
            parts.append(Collector.FilterUpdate(filter=Collector.Filter(watched.moid), objectSet=updates))
    if not parts:
        return None
    own.version = str(call.state.serial())
    return Collector.UpdateSet(version=own.version, filterSet=parts, truncated=truncated)


def _own(call: Call) -> OwnCollector:
    if not isinstance(call.this.value, OwnCollector):
        raise vmodl.fault.NotImplemented(msg="The lab keeps filters only on a collector that a session created.")
    return call.this.value


def _pending(call: Call, watched: Filter) -> list[tuple[Any, dict[str, str]]]:
    contents = {content.obj: content for content in collector.retrieve(call, [watched.spec])}
    pending = [(Collector.ObjectUpdate(kind="leave", obj=it), {}) for it in watched.reported if it not in contents]
    for target, content in contents.items():
        values = {entry.name: _written(call, entry) for entry in content.propSet}
        values.update({missing.path: missing.fault._wsdlName for missing in content.missingSet})
        before = watched.reported.get(target)
        if values == before:
            continue
        current = {entry.name: entry.val for entry in content.propSet}
        names = [name for name in {**(before or {}), **current} if values.get(name) != (before or {}).get(name)]
        update = Collector.ObjectUpdate(
            kind="enter" if before is None else "modify",
            obj=target,
            changeSet=[Collector.Change(name=name, op="assign", val=current.get(name)) for name in names],
            missingSet=content.missingSet,
        )
        pending.append((update, values))
    return pending


def _written(call: Call, entry: Any) -> str:
    """Data objects do not compare by value, but their XML does."""
    slot = VmomiSupport.Object(name="propSet", type=vmodl.DynamicProperty, version=call.version, flags=0)
    return serialize(entry, slot, call.version, wire.NS_MAPS[wire.NAMESPACE])
