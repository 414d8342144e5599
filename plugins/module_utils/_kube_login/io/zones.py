"""The zones of a namespace for a task that has only vCenter's options. It logs in to the Supervisor if it must."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ..._core.connection import parse_address
from ..._core.errors import ConnectionFailed, PermissionDenied, PreconditionFailed
from ..._core.io.runner import Task
from ..._core.io.waiting import wait_until
from ..._supervisor import zones
from ..._supervisor.io.supervisor import read_endpoint
from ..._supervisor.io.zones import read_offered_zones, with_zones
from ..._supervisor.namespace import Namespace, Request
from ..._supervisor.namespace_list import NamespaceList
from ..._supervisor.supervisor import Supervisor
from ..._vcenter.io.options import vcenter_connection
from ..._vcenter.io.vcenter import VCenter

if TYPE_CHECKING:
    from ..._kube.io.client import Kube


def supervisor_kube(task: Task, vcenter: VCenter, supervisor: Supervisor) -> Kube:
    # Imported late, so that a task without reservations does not load the Kubernetes client.
    from ..._kube.io.client import kube_session
    from . import supervisor as login

    def connect() -> Kube:
        endpoint = read_endpoint(vcenter.rest, supervisor)
        if endpoint is None:
            raise PreconditionFailed(f"The Supervisor of '{supervisor.name}' has no API endpoint yet.")
        connection = vcenter_connection(task.params, lambda warning: None)
        found = login.Supervisor(connection, parse_address(endpoint, "The Supervisor's endpoint"))
        try:
            return task.enter(kube_session(partial(login.log_in, found)))
        except ConnectionFailed as error:
            error.message = f"Only the Supervisor shows the reservations of a namespace's zones. {error.message}"
            raise

    return task.once((vcenter, supervisor, "kube"), connect)


def with_settings(kube: Kube, namespace: Namespace) -> Namespace:
    from ..._tkg.io.zones import with_zone_settings

    return with_zone_settings(kube, namespace)


class ZoneReader:
    """Reads as much of a namespace's zones as `request` needs, before a write and after it."""

    def __init__(self, task: Task, vcenter: VCenter, supervisor: Supervisor, request: Request) -> None:
        self._task = task
        self._vcenter = vcenter
        self._supervisor = supervisor
        self._asked = request.zones or {}
        self._exclusive = request.exclusive
        self._kube: Kube | None = None

    def before(self, current: Namespace | None) -> Namespace | None:
        """For a new namespace it logs in already, so that a Supervisor out of reach stops the task before the write."""
        if not self._asked:
            return current
        rest = self._vcenter.rest
        current = with_zones(rest, current) if current else None
        had = (current.zones if current else None) or {}
        if new := [name for name in self._asked if name not in had]:
            zones.require_offered(new, read_offered_zones(rest, self._supervisor))
        if zones.needs_settings(self._asked, had if current else self._asked):
            self._kube = supervisor_kube(self._task, self._vcenter, self._supervisor)
        if current and self._kube:
            current = with_settings(self._kube, current)
            zones.require_settings(current.name, current.zones or {})
        return current

    def after(self, found: Namespace, timeout: int) -> Namespace:
        if not self._asked:
            return found
        what = f"the zones of the namespace '{found.name}'"
        return wait_until(partial(self._read, found), self._unsettled, what, timeout)

    def _read(self, found: Namespace) -> Namespace:
        found = with_zones(self._vcenter.rest, found)
        try:
            return with_settings(self._kube, found) if self._kube else found
        except PermissionDenied as error:
            # The roles of a new namespace reach the Supervisor a moment after it runs.
            return replace(found, zones={name: zones.Zone(name, problem=error.message) for name in found.zones or ()})

    def _unsettled(self, found: Namespace) -> str | None:
        now = found.zones or {}
        own = [zone for name, zone in now.items() if name in self._asked]
        reasons = [
            *(f"zone {zone.name}: {zone.problem}" for zone in own if zone.problem),
            *(f"the Supervisor does not show zone {it.name}" for it in own if self._kube and not it.has_settings),
            *(
                f"still to {line}"
                for line in zones.describe_zones(now, zones.wanted_zones(self._asked, now, self._exclusive))
            ),
        ]
        return next(iter(reasons), None)


def with_all_settings(task: Task, vcenter: VCenter, listed: NamespaceList) -> NamespaceList:
    """What cannot be read stays None, and `unread` says why."""
    found, unread = {item.name: item for item in listed.namespaces}, list(listed.unread)
    for supervisor in listed.supervisors:
        own = [item for item in listed.namespaces if item.zones and item.cluster in supervisor.clusters]
        try:
            kube = supervisor_kube(task, vcenter, supervisor) if own else None
        except (ConnectionFailed, PermissionDenied, PreconditionFailed) as error:
            unread.append(
                f"The zone settings on the Supervisor of '{supervisor.name}' could not be read, so they are null. "
                f"{error.message}"
            )
            continue
        for item in own:
            try:
                found[item.name] = with_settings(kube, item) if kube else item
            except PermissionDenied as error:
                unread.append(error.message)
            unread += zones.zone_warnings(item.name, found[item.name].zones)
    return replace(listed, namespaces=list(found.values()), unread=unread)
