"""The PropertyCollector, container views, and single attribute reads."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from pyVmomi import VmomiSupport, vim, vmodl

from .. import progress
from ..model import Entity, Vm
from . import properties
from .authorization import has_no_access
from .constants import dynamic_property
from .objects import Call, Node, invalid_argument, no_permission, not_authenticated

Collector = vmodl.query.PropertyCollector
_ANONYMOUS = {("ServiceInstance", "content"), ("SessionManager", "currentSession")}


def fetch(call: Call, prop: str) -> Any:
    if call.session is None and (call.this.kind, prop) not in _ANONYMOUS:
        raise not_authenticated(call.this.reference)
    if properties.is_polled_by(call.this, prop):
        progress.poll(call.state, [call.this.value])
    return properties.read(call.state, call.this, prop, call.version)


def retrieve(call: Call, specs: list[Any]) -> list[Any]:
    for spec in specs:
        _validate(call, spec)
    if call.session is None:
        if not call.state.switches.expired_login_in_missing_set:
            raise not_authenticated(call.this.reference)
        return [_refused(call, spec, start) for spec in specs for start in spec.objectSet]
    wanted: dict[Node, dict[str, None]] = {}
    gone = []
    for spec in specs:
        named = _named_traversals(spec)
        for start in spec.objectSet:
            try:
                node = call.resolve(start.obj)
            except vmodl.fault.ManagedObjectNotFound as fault:
                if not spec.reportMissingObjectsInResults:
                    raise
                gone.append(_missing(start.obj, _paths(call, spec, type(start.obj)) or [], fault))
                continue
            for selected in _select(call, node, start, named):
                paths = _paths(call, spec, selected.type)
                if paths is not None:
                    wanted.setdefault(selected, {}).update(dict.fromkeys(paths))
    polled = [node.value for node, paths in wanted.items() if any(properties.is_polled_by(node, it) for it in paths)]
    progress.poll(call.state, polled)
    return [_content(call, node, list(paths)) for node, paths in wanted.items()] + gone


def retrieve_paged(call: Call, specs: list[Any], options: Any) -> Any:
    switches = call.state.switches
    if options.maxObjects is not None and options.maxObjects <= 0:
        raise invalid_argument("maxObjects")
    size = min(options.maxObjects or switches.page_size, switches.max_page_size)
    contents = retrieve(call, specs)
    return _page(call, contents, size if call.session else len(contents))


def next_page(call: Call, token: str) -> Any:
    return _page(call, *_take(call, token))


def cancel_pages(call: Call, token: str) -> None:
    _take(call, token)


def create_view(call: Call, container: Any, types: list[Any], recursive: bool) -> Any:
    entity = call.resolve(container).value
    if isinstance(entity, Vm):
        raise invalid_argument("container")
    moid = f"session[{call.login.key[:8]}]{call.state.serial()}"
    call.login.views[moid] = properties.View(entity, tuple(map(VmomiSupport.GetWsdlName, types)), recursive)
    return vim.view.ContainerView(moid)


def destroy_view(call: Call) -> None:
    del call.login.views[call.this.moid]


def _take(call: Call, token: str) -> tuple[list[Any], int]:
    if token not in call.login.pages:
        raise invalid_argument("token")
    return call.login.pages.pop(token)


def _page(call: Call, contents: list[Any], size: int) -> Any:
    if not contents:
        return None
    token = None
    if len(contents) > size:
        token = str(call.state.serial())
        call.login.pages[token] = (contents[size:], size)
    return Collector.RetrieveResult(objects=contents[:size], token=token)


def _selections(select_set: list[Any]) -> Iterator[Any]:
    for selection in select_set:
        yield selection
        if isinstance(selection, Collector.TraversalSpec):
            yield from _selections(selection.selectSet)


def _all_selections(spec: Any) -> list[Any]:
    return [selection for start in spec.objectSet for selection in _selections(start.selectSet)]


def _named_traversals(spec: Any) -> dict[str, Any]:
    return {it.name: it for it in _all_selections(spec) if it.name and isinstance(it, Collector.TraversalSpec)}


def _validate(call: Call, spec: Any) -> None:
    for wanted in spec.propSet:
        _validate_paths(call, wanted.type, wanted.pathSet)
    named = _named_traversals(spec)
    for selection in _all_selections(spec):
        if isinstance(selection, Collector.TraversalSpec):
            _validate_paths(call, selection.type, [selection.path])
        elif selection.name not in named:
            raise invalid_argument("selectSet")


def _validate_paths(call: Call, kind: Any, paths: list[str]) -> None:
    if not issubclass(kind, VmomiSupport.ManagedObject):
        raise vmodl.fault.InvalidType(argument=VmomiSupport.GetWsdlName(kind), msg="Not a managed object type.")
    for path in paths:
        properties.path_type(kind, str(path), call.version)


def _select(call: Call, root: Node, start: Any, named: dict[str, Any]) -> Iterator[Node]:
    followed: set[tuple[Node, int]] = set()

    def visit(node: Node, skip: bool, select_set: list[Any]) -> Iterator[Node]:
        if not skip:
            yield node
        for selection in select_set:
            step = selection if isinstance(selection, Collector.TraversalSpec) else named[selection.name]
            if issubclass(node.type, step.type) and (node, id(step)) not in followed:
                if _withheld(call, node, str(step.path)):
                    continue
                followed.add((node, id(step)))
                value = properties.read(call.state, node, str(step.path), call.version)
                for target in value if isinstance(value, list) else [value]:
                    if isinstance(target, VmomiSupport.ManagedObject):
                        yield from visit(call.resolve(target), step.skip, step.selectSet)

    return visit(root, start.skip, start.selectSet)


def _paths(call: Call, spec: Any, kind: Any) -> list[str] | None:
    """None if no PropertySpec is about this type: the object is then left out."""
    matching = [wanted for wanted in spec.propSet if issubclass(kind, wanted.type)]
    if not matching:
        return None
    paths = []
    for wanted in matching:
        if wanted.all:
            members = wanted.type._GetPropertyList()
            paths += [it.name for it in members if VmomiSupport.IsChildVersion(call.version, it.version)]
        else:
            paths += map(str, wanted.pathSet)
    return paths


def _content(call: Call, node: Node, paths: list[str]) -> Any:
    found, missing = [], []
    for path in sorted(paths):
        if fault := _withheld(call, node, path):
            missing.append(Collector.MissingProperty(path=path, fault=fault))
            continue
        value = properties.read(call.state, node, path, call.version)
        empty = isinstance(value, list) and not value
        if value is not None and not (empty and call.state.switches.empty_lists_left_out):
            found.append(dynamic_property(path, value))
    return Collector.ObjectContent(obj=node.reference, propSet=found, missingSet=missing)


def _withheld(call: Call, node: Node, path: str) -> Any:
    """The API reference, under MissingProperty: a property that cannot be read comes back as its fault."""
    if not isinstance(node.value, Entity):
        return None
    if has_no_access(call, node.value):
        return no_permission(node.reference, "System.View")
    names = (node.value.name, node.moid)
    return next((fault for name, glob, fault in call.state.withheld if name in names and fnmatchcase(path, glob)), None)


def _refused(call: Call, spec: Any, start: Any) -> Any:
    """Without a login nothing can be read, the first step of a traversal included."""
    paths = _paths(call, spec, type(start.obj)) or []
    steps = [it for it in _selections(start.selectSet) if isinstance(it, Collector.TraversalSpec)]
    paths += [str(step.path) for step in steps if isinstance(start.obj, step.type)]
    return _missing(start.obj, list(dict.fromkeys(paths)), not_authenticated(start.obj))


def _missing(target: Any, paths: list[str], fault: Any) -> Any:
    return Collector.ObjectContent(
        obj=target, missingSet=[Collector.MissingProperty(path=it, fault=fault) for it in paths]
    )
