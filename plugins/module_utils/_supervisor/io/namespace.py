"""Reads and writes vSphere Namespaces."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from typing import Any, TypeVar

from ..._core.errors import GpuopsError, InvalidInput, Overtaken, PermissionDenied, TaskFailed
from ..._core.io.runner import Task
from ..._core.io.waiting import in_parallel, wait_for_concurrent_writes, wait_until
from ..._core.text import free_text, one_name
from ..._vcenter.io.options import connection_spec
from ..._vcenter.io.rest import Rest, segment
from ..namespace import Catalogue, Namespace, Request, Subject, require_no_error, subject_of
from ..zones import removed, staying
from .library import read_library_names
from .supervisor import NAMESPACES, read_namespace_homes
from .vm_class import read_classes
from .zones import zone_specs

T = TypeVar("T")

PRIVILEGE = "Namespaces.Configure"
RACES = ("ALREADY_EXISTS", "CONCURRENT_CHANGE")
CONCURRENT_WRITE_SECONDS = 2
LIMIT_FIELDS = {"cpu_mhz": "cpu_limit", "memory_mb": "memory_limit"}


def read_namespace(rest: Rest, name: str) -> Namespace | None:
    document = rest.find(f"{NAMESPACES}/{segment(name)}", f"read the namespace '{name}'")
    if document is None:
        return None
    service, quota = document.get("vm_service_spec") or {}, document.get("resource_spec") or {}
    return Namespace(
        name=name,
        cluster=document.get("cluster") or read_namespace_homes(rest).get(name) or "",
        state=document["config_status"].lower(),
        problems=tuple(
            (message.get("details") or {}).get("default_message") or message["severity"]
            for message in document.get("messages") or ()
        ),
        has_pods=any((document.get("stats") or {}).values()),
        description=free_text(document.get("description")),
        vm_classes=frozenset(service.get("vm_classes") or ()),
        libraries=frozenset(service.get("content_libraries") or ()),
        policies={item["policy"]: item.get("limit") or None for item in document.get("storage_specs") or ()},
        access={_subject(item): item["role"].lower() for item in document.get("access_list") or ()},
        limits={key: int(quota[name]) for key, name in LIMIT_FIELDS.items() if quota.get(name)},
        stored=document,
    )


def current_namespace(task: Task, rest: Rest, name: str) -> Namespace | None:
    known = task.once((rest, NAMESPACES), lambda: _read_ahead(task, rest)) if task.listed else {}
    return known[name] if name in known else read_namespace(rest, name)


def _read_ahead(task: Task, rest: Rest) -> dict[str, Namespace | None]:
    """The namespaces that the task's items name in this vCenter, in parallel: vCenter's list has no bindings."""
    login = itemgetter(*connection_spec())
    names = [one_name(item["name"], "name") for item in task.listed if login(item) == login(task.params)]
    found: dict[str, Namespace | None] = {}

    def read(name: str) -> None:
        # The item reads its namespace again later, so that the error names that item.
        with suppress(PermissionDenied, TaskFailed, InvalidInput):
            found[name] = read_namespace(rest, name)

    in_parallel(read, names)
    return found


def read_policy_names(rest: Rest) -> dict[str, str]:
    found = rest.get("/vcenter/storage/policies", "list the storage policies", "StorageProfile.View")
    return {item["policy"]: item["name"] for item in found}


def read_catalogue(task: Task, rest: Rest, request: Request, current: Namespace | None) -> Catalogue:
    """Only the kinds that the task or the namespace has any of."""

    def classes() -> dict[str, frozenset[str]]:
        return {item.name: item.vms for item in read_classes(rest) if not item.removing}

    def needed(is_needed: object, kind: str, read: Callable[[], dict[str, T]]) -> dict[str, T]:
        return task.once_before_writes((rest, kind), read) if is_needed else {}

    # What is bound already can be given by its id, even by a user who may not see its name.
    bound_policies = {key: key for key in (current.policies if current else ())}
    bound_libraries = {key: key for key in (current.libraries if current else ())}
    try:
        policies = needed(request.policies or bound_policies, "policies", lambda: read_policy_names(rest))
    except PermissionDenied:
        if not set(request.policies or ()) <= set(bound_policies):
            raise
        policies = bound_policies
    libraries = needed(request.libraries or bound_libraries, "libraries", lambda: read_library_names(rest))
    return Catalogue(
        policies=policies,
        vm_classes=needed(request.vm_classes is not None, "classes", classes),
        libraries={**bound_libraries, **libraries},
    )


def write_namespace(rest: Rest, before: Namespace | None, after: Namespace | None, zonal_id: str | None = None) -> None:
    """A write replaces whole lists, so the namespace is read again first. `zonal_id` is its Supervisor's id."""
    if before and after and _bindings(read_namespace(rest, before.name)) != _bindings(before):
        raise Overtaken(f"Something else keeps changing the namespace '{before.name}'. Run again when it has finished.")
    try:
        _send(rest, before, after, zonal_id)
    except GpuopsError as error:
        if error.error_type in RACES:
            raise Overtaken(error.message) from None
        raise
    if before and after:
        wait_for_concurrent_writes(CONCURRENT_WRITE_SECONDS)


def _bindings(namespace: Namespace | None) -> Namespace | None:
    return namespace and replace(namespace, state="running", problems=(), has_pods=False, zones=None)


def _send(rest: Rest, before: Namespace | None, after: Namespace | None, zonal_id: str | None) -> None:
    if before and after:
        path = f"{NAMESPACES}/{segment(before.name)}"
        if fields := _changed_fields(before, after):
            rest.write("PATCH", path, fields, f"change the namespace '{before.name}'", PRIVILEGE)
        for zone in removed(before.zones, after.zones):
            doing = f"remove the zone {zone} from the namespace '{before.name}'"
            rest.write("DELETE", f"{path}/zones/{segment(zone)}", None, doing, PRIVILEGE)
    elif after:
        fields = _changed_fields(Namespace(after.name, after.cluster), after)
        path, home = (
            (f"{NAMESPACES}/v2", {"supervisor": zonal_id}) if zonal_id else (NAMESPACES, {"cluster": after.cluster})
        )
        body = {"namespace": after.name, **home, **fields}
        rest.write("POST", path, body, f"create the namespace '{after.name}'", PRIVILEGE)
    elif before:
        path = f"{NAMESPACES}/{segment(before.name)}"
        rest.write("DELETE", path, None, f"delete the namespace '{before.name}'", PRIVILEGE)


def await_namespace(rest: Rest, name: str, present: bool, timeout: int) -> Namespace | None:
    def unsettled(found: Namespace | None) -> str | None:
        if found is None:
            return "it is not listed" if present else None
        if present:
            require_no_error(found)
        return None if present and found.state == "running" else " ".join([f"it is {found.state}.", *found.problems])

    what = f"the namespace '{name}' to {'run' if present else 'be deleted'}"
    return wait_until(lambda: read_namespace(rest, name), unsettled, what, timeout)


def _subject(item: Mapping[str, Any]) -> Subject:
    return subject_of(item["subject_type"], item["subject"], item["domain"])


def _changed_fields(before: Namespace, after: Namespace) -> dict[str, Any]:
    """A field that is sent replaces the stored one, so each goes out whole."""
    fields: dict[str, Any] = {}
    if before.description != after.description:
        fields["description"] = after.description
    if (before.vm_classes, before.libraries) != (after.vm_classes, after.libraries):
        fields["vm_service_spec"] = {
            "vm_classes": sorted(after.vm_classes),
            "content_libraries": sorted(after.libraries),
        }
    if before.policies != after.policies:
        fields["storage_specs"] = [
            {"policy": policy, **({"limit": limit} if limit else {})} for policy, limit in after.policies.items()
        ]
    if before.limits != after.limits:
        # Unlike the lists, the quota is changed field by field.
        changed = [
            (name, after.limits.get(key))
            for key, name in LIMIT_FIELDS.items()
            if after.limits.get(key) != before.limits.get(key)
        ]
        fields["resource_spec"] = {name if limit else f"{name}_unset": limit or True for name, limit in changed}
    if any(zone != (before.zones or {}).get(name) for name, zone in staying(after.zones).items()):
        # Zones that are to go stay in the list: they have a request of their own, which waits for their workloads.
        fields["zones"] = zone_specs({**staying(before.zones), **staying(after.zones)})
    if before.access != after.access:
        stored = {_subject(item): item for item in before.stored.get("access_list") or ()}
        fields["access_list"] = [
            {
                "subject_type": subject.type.upper(),
                "subject": subject.name,
                "domain": subject.domain,
                **stored.get(subject, {}),
                "role": role.upper(),
            }
            for subject, role in after.access.items()
        ]
    return fields
