"""The lab's vCenter as tests see it."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import Any

from ..tls import authority
from . import progress, snapshot
from .fleet import build
from .model import Event
from .rest import endpoint as rest
from .rest.contract import Referee
from .server import LOOPBACK, Incoming, Server
from .soap import endpoint as soap
from .state import ADMINISTRATOR, PASSWORD, Clock, State
from .switches import Switches
from .traffic import Cut, Exchange, Reply, Request, Rule, Traffic

REMEDIATION_FAULT = re.compile(r"(?P<method>PUT|DELETE) /lab/hosts/(?P<host>[^/]+)/remediation-fault")


class VCenter:
    def __init__(
        self,
        fleet: str | os.PathLike[str] | dict[str, Any] | State,
        version: str = "9.0",
        switches: Switches | None = None,
        port: int = 0,
    ) -> None:
        self.state = fleet if isinstance(fleet, State) else build(fleet, version, switches or Switches())
        self.port = port
        self.latency = 0.0
        self.referee = Referee(self.state)
        self._traffic = Traffic()
        self._server: Server | None = None
        self._crashes: list[Exception] = []

    def start(self) -> VCenter:
        self._server = Server(self.port, self._respond)
        self.port = self._server.port
        self.state.address = f"{LOOPBACK}:{self.port}"
        return self

    def stop(self) -> None:
        """Raises if the lab itself or a callback crashed, which a client would mistake for a fault of vCenter.

        It also raises if a REST request or reply did not match the types in VMware's package.
        """
        if self._server:
            self._server.stop()
            self._server = None
        if self._crashes:
            crashes, self._crashes = self._crashes, []
            raise RuntimeError(f"the lab's vCenter crashed on {len(crashes)} request(s)") from crashes[0]
        if self.referee.mismatches:
            mismatches, self.referee.mismatches = self.referee.mismatches, {}
            raise AssertionError("\n".join(["REST traffic differs from VMware's package:", *mismatches]))

    def __enter__(self) -> VCenter:
        return self.start()

    def __exit__(self, *exc_info: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        return f"https://{LOOPBACK}:{self.port}"

    @property
    def connection(self) -> dict[str, Any]:
        address = {"hostname": LOOPBACK, "port": self.port}
        return {**address, "username": ADMINISTRATOR, "password": PASSWORD, "ca_path": authority().ca_path}

    @property
    def env(self) -> dict[str, str]:
        names = {"hostname": "HOST", "port": "PORT", "username": "USER", "password": "PASSWORD", "ca_path": "CA_PATH"}
        return {f"VMWARE_{names[key]}": str(value) for key, value in self.connection.items()}

    @property
    def switches(self) -> Switches:
        return self.state.switches

    @property
    def clock(self) -> Clock:
        return self.state.clock

    @property
    def requests(self) -> list[Request]:
        return list(self._traffic.requests)

    @property
    def writes(self) -> list[Request]:
        return [request for request in self.requests if request.write]

    def calls(self, pattern: str) -> list[Request]:
        return [request for request in self.requests if fnmatchcase(request.call, pattern)]

    @property
    def peak_concurrency(self) -> int:
        return self._traffic.peak_concurrency

    @property
    def open_sessions(self) -> int:
        return len(self.state.sessions)

    @property
    def logins(self) -> int:
        return self.state.logins

    @property
    def failed_logins(self) -> int:
        return self.state.failed_logins

    @property
    def events(self) -> list[Event]:
        return list(self.state.events)

    @property
    def reboots(self) -> dict[str, int]:
        return {host.name: host.reboots for host in self.state.hosts if host.reboots}

    def peak_hosts_out(self, cluster: str) -> int:
        return self.state.cluster(cluster).peak_hosts_out

    def clear_log(self) -> None:
        with self.state.lock:
            self._traffic.clear()
            self.state.events.clear()
            self.state.logins = self.state.failed_logins = 0

    def expire_sessions(self) -> None:
        with self.state.lock:
            self.state.sessions.clear()

    def add_user(
        self, name: str, privileges: Iterable[str] | None = (), no_access: Iterable[str] = ()
    ) -> dict[str, Any]:
        user = self.state.add_user(name, privileges)
        self.state.no_access[user.name] = set(no_access)
        return {**self.connection, "username": user.name, "password": user.password}

    def settle(self) -> None:
        with self.state.lock:
            progress.settle(self.state)
            rest.settle(self.state)

    def fail(self, pattern: str, fault: Any = None, **options: Any) -> Rule:
        rule = Rule(pattern, fault=fault, **options)
        if not rule.fails:
            raise TypeError("fail() needs a fault, a status or an error_type")
        return self._add(rule)

    def drop_request(self, pattern: str, **options: Any) -> Rule:
        return self._add(Rule(pattern, drop="request", **options))

    def drop_reply(self, pattern: str, **options: Any) -> Rule:
        return self._add(Rule(pattern, drop="reply", **options))

    def on_call(self, pattern: str, callback: Callable[[Request], object], **options: Any) -> Rule:
        return self._add(Rule(pattern, callback=callback, **options))

    def rewrite(self, pattern: str, change: Callable[[bytes], bytes], **options: Any) -> Rule:
        return self._add(Rule(pattern, rewrite=change, **{"times": None, **options}))

    def withhold(self, name: str, paths: str, fault: Any) -> None:
        """The collector gives `fault` in place of the properties of that entity which match the glob `paths`."""
        self.state.withheld.append((name, paths, fault))

    def cut_at_write(self, n: int, lands: bool) -> Cut:
        if n < 1:
            raise ValueError("writes are counted from 1")
        self._traffic.cut = Cut(n, lands)
        return self._traffic.cut

    def restore(self) -> None:
        """A client that was never cut keeps its logins, so that a test can see one that it left open."""
        cut, self._traffic.cut = self._traffic.cut, None
        if cut and cut.request:
            self.expire_sessions()

    def clear_faults(self) -> None:
        self._traffic.rules = []
        self.state.withheld.clear()

    def answer(self, incoming: Incoming) -> Reply | None:
        """For a request that came in on another port."""
        return self._respond(incoming)

    def _add(self, rule: Rule) -> Rule:
        self._traffic.rules.append(rule)
        return rule

    def _respond(self, incoming: Incoming) -> Reply | None:
        try:
            if incoming.path.startswith("/lab/"):
                return self._inspect(incoming)
            endpoint = soap if incoming.path.startswith(soap.PATHS) else rest
            return self._exchange(self.referee.watch(incoming, endpoint.decode(self.state, incoming)))
        except Exception as error:
            self._crashes.append(error)
            return Reply(500, f"The lab crashed: {error!r}".encode(), "text/plain")

    def _exchange(self, exchange: Exchange) -> Reply | None:
        request = exchange.request
        with self._traffic.admit(request) as rules:
            time.sleep(self.latency)
            for rule in rules:
                if rule.callback:
                    rule.callback(request)
            drops = {rule.drop for rule in rules}
            if "request" in drops:
                return None
            reply = exchange.answer(next((rule for rule in rules if rule.fails), None))
            request.fault = reply.fault
            if "reply" in drops:
                return None
            request.status = reply.status
            for rule in rules:
                if rule.rewrite:
                    reply.body = rule.rewrite(reply.body)
            return reply

    def _inspect(self, incoming: Incoming) -> Reply:
        route = f"{incoming.method} {incoming.path}"
        with self.state.lock:
            if route == "GET /lab/state":
                content = snapshot.state_as_json(self.state)
            elif route == "GET /lab/requests":
                content = {"requests": snapshot.plain(self.state, self.requests)}
            elif route == "POST /lab/clear-log":
                self.clear_log()
                content = {}
            elif fault := REMEDIATION_FAULT.fullmatch(route):
                try:
                    self.state.host(fault["host"]).remediation_fails = fault["method"] == "PUT"
                except LookupError:
                    return Reply(404, json.dumps(f"The lab has no host {fault['host']}.").encode())
                return Reply(200, b"{}")
            else:
                return Reply(404, f"No route {route}".encode(), "text/plain")
            counters = {name: getattr(self, name) for name in ("open_sessions", "logins", "failed_logins", "reboots")}
            content.update(counters, request_count=len(self.requests), write_count=len(self.writes))
            return Reply(200, json.dumps(content).encode())
