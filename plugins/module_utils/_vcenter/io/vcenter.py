"""One vCenter for the length of a task. Each API is logged in to only if it is used."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

from ..._core.connection import Connection
from ..._core.errors import AuthenticationFailed, ConnectionFailed, PermissionDenied
from ..inventory import Inventory
from .inventory import read_inventory
from .journal import Journal
from .rest import Rest, rest_session
from .soap import Soap, soap_session


class VCenter:
    def __init__(self, soap: Soap, rest: Rest, warn: Callable[[str], None] | None = None) -> None:
        self._warn = warn
        self.soap = soap
        self.rest = rest
        self.journal = Journal(soap)

    @cached_property
    def inventory(self) -> Inventory:
        return read_inventory(self.soap, self._warn)


@contextmanager
def vcenter_session(connection: Connection, warn: Callable[[str], None] | None = None) -> Iterator[VCenter]:
    with soap_session(connection) as soap, rest_session(connection) as rest:
        try:
            yield VCenter(soap, rest, warn)
        except (AuthenticationFailed, ConnectionFailed, PermissionDenied) as error:
            # What vCenter has accepted goes on, although we can no longer follow it.
            if soap.accepted or rest.accepted:
                error.result["changed"] = True
            raise
