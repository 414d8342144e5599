"""A SOAP session that logs in on first use, renews an expired login, and reads in bulk."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from typing import Any, TypeVar
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

from ..._core.connection import Connection
from ..._core.errors import ConnectionFailed, GpuopsError, OutcomeUnknown, Unsupported
from ..._core.io.waiting import POOL_SIZE, retrying
from ..._core.limits import require_few_hosts, require_few_vms
from ..._core.text import version_numbers
from ..inventory import unescape
from .faults import fault_error, unreadable_error
from .http import NETWORK_ERRORS, Https, network_error, send
from .newer_types import UnreadableAnswer
from .pages import invoke
from .rest import login_refused
from .sdk import moid, soap_adapter, support, vim, vmodl

T = TypeVar("T")
Properties = dict[str, Any]
# An object, its values, and the MissingProperty that makes them incomplete, if any.
_Found = tuple[Any, Properties, Any]

PAGE_SIZE = 1000
OLDEST_VERSION = (7, 0, 3)


class Soap:
    """`doing` completes "Cannot ..." in errors."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.RLock()
        self._stubs: list[Any] = []
        self._service_stubs: dict[str, Any] = {}
        self._service_versions: dict[str, str | None] = {}
        self._content: Any = None
        self._logins = 0
        self.session_key = ""
        # The `doing` of each write that vCenter took, unless it is known to have changed nothing for users.
        self.accepted: set[str] = set()
        # By MOID, of everything whose name has been read. A fault gives only the MOID.
        self.names: dict[str, str] = {}
        self._refusal: GpuopsError | None = None

    @property
    def content(self) -> Any:
        with self._lock:
            if self._content is None:
                self._connect()
            if not self._logins:
                self._log_in(0)
        return self._content

    @property
    def version(self) -> tuple[int, ...]:
        """The vCenter's API version, whatever this pyVmomi could negotiate."""
        return version_numbers(self.content.about.apiVersion)

    def about(self) -> dict[str, str]:
        about = self.content.about
        return {"address": str(self._connection.address), "name": str(about.fullName), "version": str(about.version)}

    def reference(self, kind: Any, identifier: str) -> Any:
        return kind(identifier, self.content.rootFolder._stub)

    def read(self, call: Callable[[], T], doing: str) -> T:
        return retrying(lambda: self._call(call, doing, is_write=False))

    def write(self, call: Callable[[], T], doing: str) -> T:
        answer = self._call(call, doing, is_write=True)
        self.accepted.add(doing)
        return answer

    def now(self) -> datetime:
        """vCenter's clock, the only one that every controller shares."""
        instance = self.reference(vim.ServiceInstance, "ServiceInstance")
        time: datetime = self.read(instance.CurrentTime, "read vCenter's clock")
        return time

    def properties(self, kind: Any, moids: Iterable[str], paths: Sequence[str], doing: str) -> dict[str, Properties]:
        """The same paths of many objects, by MOID. An object that is gone is left out."""
        found, problems = self.survey(kind, moids, paths, doing)
        if problems:
            raise next(iter(problems.values()))
        return found

    def survey(
        self, kind: Any, moids: Iterable[str], paths: Sequence[str], doing: str
    ) -> tuple[dict[str, Properties], dict[str, GpuopsError]]:
        """Like `properties`, but an object that cannot be read whole is left out too, and has an error by its MOID."""
        wanted = dict.fromkeys(moids)
        if kind is vim.VirtualMachine:
            require_few_vms(len(wanted))
        problems: dict[str, GpuopsError] = {}

        def call() -> list[_Found]:
            while wanted:
                starts = [vmodl.query.PropertyCollector.ObjectSpec(obj=self.reference(kind, item)) for item in wanted]
                try:
                    return self._retrieve(starts, {kind: paths})
                except vim.fault.NotAuthenticated:
                    raise
                except (vmodl.fault.ManagedObjectNotFound, vim.fault.NoPermission) as fault:
                    is_refusal = isinstance(fault, vim.fault.NoPermission)
                    failing = fault.object if is_refusal else fault.obj
                    if failing is None or moid(failing) not in wanted:
                        raise
                    del wanted[moid(failing)]
                    if is_refusal:
                        problems[moid(failing)] = fault_error(fault, doing, self.names)
            return []

        found = self.read(call, doing) if wanted else []
        problems.update((moid(item), self._unreadable(item, gap, doing)) for item, values, gap in found if gap)
        return {moid(item): values for item, values, gap in found if not gap}, problems

    def traverse(self, start: Any, paths: Mapping[Any, Sequence[str]], doing: str) -> list[tuple[Any, Properties]]:
        """The objects that the ObjectSpec `start` leads to."""
        found, problems = self.explore(start, paths, doing)
        if problems:
            raise problems[0][1]
        return found

    def explore(
        self, start: Any, paths: Mapping[Any, Sequence[str]], doing: str
    ) -> tuple[list[tuple[Any, Properties]], list[tuple[Any, GpuopsError]]]:
        """Like `traverse`, but the objects that cannot be read whole come apart, each with an error."""
        found = self.read(lambda: self._retrieve([start], paths), doing)
        return (
            [(item, values) for item, values, gap in found if not gap],
            [(item, self._unreadable(item, gap, doing)) for item, values, gap in found if gap],
        )

    def open_stub(self, path: str, version: str) -> Any:
        """A pyVmomi stub for one of vCenter's SOAP endpoints, which connects as REST does. `log_out` closes it."""
        address = self._connection.address
        stub = soap_adapter.SoapStubAdapter(address.host, address.port, path=path, version=version, poolSize=POOL_SIZE)
        stub.scheme = lambda *args, **options: Https(self._connection, address)
        stub.InvokeMethod = partial(invoke, stub)
        self._stubs.append(stub)
        return stub

    def service_version(self, service: str) -> str | None:
        """The newest version of a further service, such as "vsan", that both sides know."""
        if service not in self._service_versions:
            self._service_versions[service] = _newest_shared(self._connection, service, f"{service}ServiceVersions.xml")
        return self._service_versions[service]

    def service_stub(self, path: str, version: str) -> Any:
        """For PBM and vSAN, which borrow this login. Ask inside `read` or `write`, so that it has a renewed one."""
        if path not in self._service_stubs:
            self._service_stubs[path] = self.open_stub(path, version)
        stub = self._service_stubs[path]
        stub.cookie = self.content.rootFolder._stub.cookie
        # vSAN reads the HTTP cookie, and PBM this SOAP header.
        stub.requestContext = {"vcSessionCookie": stub.cookie.partition("=")[2].partition(";")[0].strip('"')}
        return stub

    def log_out(self) -> None:
        if self._logins:
            with suppress(GpuopsError, vmodl.MethodFault):
                retrying(lambda: self._over_network(self._content.sessionManager.Logout, is_write=False))
        for stub in self._stubs:
            stub.DropConnections()

    def _retrieve(self, starts: list[Any], paths: Mapping[Any, Sequence[str]]) -> list[_Found]:
        types = vmodl.query.PropertyCollector
        wanted = [types.PropertySpec(type=kind, pathSet=list(names)) for kind, names in paths.items()]
        collector = self.content.propertyCollector
        specs = [types.FilterSpec(objectSet=starts, propSet=wanted)]
        page = collector.RetrievePropertiesEx(specs, types.RetrieveOptions(maxObjects=PAGE_SIZE))
        found = []
        seen: Counter[Any] = Counter()
        while page:
            seen.update(type(item.obj) for item in page.objects)
            require_few_hosts(seen[vim.HostSystem])
            require_few_vms(seen[vim.VirtualMachine])
            for item in page.objects:
                faults = [missing.fault for missing in item.missingSet]
                for fault in faults:
                    if isinstance(fault, vim.fault.NotAuthenticated):
                        raise fault
                # An object that is deleted while vCenter reads it comes back with this fault in place of its values.
                if not item.propSet and any(isinstance(fault, vmodl.fault.ManagedObjectNotFound) for fault in faults):
                    continue
                values = {entry.name: entry.val for entry in item.propSet}
                if "name" in values:
                    self.names[moid(item.obj)] = unescape(values["name"])
                found.append((item.obj, values, _gap(item, values)))
            page = page.token and collector.ContinueRetrievePropertiesEx(page.token)
        return found

    def _unreadable(self, item: Any, gap: Any, doing: str) -> GpuopsError:
        return unreadable_error(gap.fault, str(gap.path), self.names.get(moid(item), moid(item)), doing)

    def _call(self, call: Callable[[], T], doing: str, is_write: bool) -> T:
        logins_seen = self.content and self._logins
        try:
            try:
                return self._over_network(call, is_write)
            except vim.fault.NotAuthenticated:
                self._log_in(logins_seen)
                return self._over_network(call, is_write)
        except vmodl.MethodFault as fault:
            raise fault_error(fault, doing, self.names) from None

    def _over_network(self, call: Callable[[], T], is_write: bool) -> T:
        try:
            return call()
        except (*NETWORK_ERRORS, ExpatError) as error:
            raise network_error(error, self._connection.address, is_write) from None
        except UnreadableAnswer as error:
            text = f"{self._connection.address} sent an answer that pyvmomi cannot read ({error}). Upgrade pyvmomi."
            if is_write:
                raise OutcomeUnknown(f"{text} The write may have been carried out.") from None
            raise Unsupported(text) from None

    def _connect(self) -> None:
        connection = self._connection
        stub = self.open_stub("/sdk", retrying(lambda: _shared_version(connection)))
        content = self._before_login(vim.ServiceInstance("ServiceInstance", stub).RetrieveContent)
        if content.about.apiType != "VirtualCenter" or version_numbers(content.about.apiVersion) < OLDEST_VERSION:
            raise Unsupported(
                f"{connection.address} is {content.about.fullName}. Give a vCenter of version 7.0 Update 3 or later."
            )
        self._content = content

    def _log_in(self, logins_seen: int) -> None:
        with self._lock:
            # A refused password is never sent again, not by another thread either: SSO would lock the account.
            if self._refusal:
                raise self._refusal
            if self._logins != logins_seen:
                return
            manager, connection = self._content.sessionManager, self._connection
            self.session_key = self._before_login(lambda: manager.Login(connection.username, connection.password)).key
            self._logins += 1

    def _before_login(self, call: Callable[[], T]) -> T:
        try:
            return retrying(lambda: self._over_network(call, is_write=False))
        except vim.fault.InvalidLogin:
            self._refusal = login_refused(self._connection)
            raise self._refusal from None
        except vmodl.MethodFault as fault:
            raise fault_error(fault, f"log in to {self._connection.address}") from None


@contextmanager
def soap_session(connection: Connection) -> Iterator[Soap]:
    soap = Soap(connection)
    try:
        yield soap
    finally:
        soap.log_out()


def _gap(item: Any, values: Properties) -> Any:
    """An unreadable list of devices or VMs must not pass for an empty one. What is out of reach is skipped anyway."""
    out_of_reach = values.get("runtime.connectionState", "connected") != "connected"
    gaps = (
        missing for missing in item.missingSet if not out_of_reach or isinstance(missing.fault, vim.fault.NoPermission)
    )
    return next(gaps, None)


def _shared_version(connection: Connection) -> str:
    version = _newest_shared(connection, "vim25", "vimServiceVersions.xml")
    if version is None:
        raise ConnectionFailed(f"{connection.address} answers, but not as a vCenter. Check the host name and the port.")
    return version


def _newest_shared(connection: Connection, service: str, listing: str) -> str | None:
    """pyVmomi's own handshakes have no socket timeout, and vSAN's turns TLS verification off for the whole process."""
    known = support.GetServiceVersions(service)
    reply = send(connection, "GET", f"/sdk/{listing}")
    try:
        offered = {element.text for element in ElementTree.fromstring(reply.body).iter("version")}
    except ElementTree.ParseError:
        offered = set()
    return next((str(version) for version in known if support.versionIdMap[version] in offered), None)
