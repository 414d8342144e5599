"""What tells vCenter's three SOAP endpoints apart: the versions they speak, and where they look for the login."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pyVmomi import VmomiSupport

from ..server import Incoming
from . import cns, policies, vsan, wire

Release = tuple[int, int, int]
# By the release that brought each, newest first.
_VSAN_VERSIONS = {
    "9.1.0.0": (9, 1, 0),
    "9.0.0.0": (9, 0, 0),
    "8.0.0.4": (8, 0, 3),
    "8.0.0.1": (8, 0, 0),
    "vSAN 7.0U3": (7, 0, 3),
    "7.0": (7, 0, 0),
    "vSAN 6.7U1": (6, 7, 1),
    "6.6": (6, 5, 0),
}


@dataclass(frozen=True)
class Service:
    """A handler takes the Call, and then the method's parameters in the order of the WSDL."""

    name: str
    reads: Mapping[str, Callable[..., Any]]
    writes: Mapping[str, Callable[..., Any]]
    versions: Callable[[Release], list[str]]
    login: Callable[[Incoming], str | None]
    # The types of its objects by MOID; None for the inventory.
    objects: Mapping[str, Any] | None = None

    @property
    def namespace(self) -> str:
        return f"urn:{self.name}"

    def negotiate(self, release: Release, soap_action: str) -> str:
        """The version that the client asks for, or the server's own if that is older."""
        known = VmomiSupport.versionMap
        own = next(known[f"{self.name}/{it}"] for it in self.versions(release) if f"{self.name}/{it}" in known)
        asked = known.get(soap_action.strip('"').removeprefix("urn:"), own)
        return asked if VmomiSupport.IsChildVersion(own, asked) else own


def http_cookie(incoming: Incoming) -> str | None:
    cookie = re.search(r'vmware_soap_session="?(\w+)', incoming.headers.get("Cookie", ""))
    return cookie[1] if cookie else None


def _soap_header(incoming: Incoming) -> str | None:
    header = re.search(rb"Header>.*<vcSessionCookie[^>]*>(\w+)</vcSessionCookie>.*Header>", incoming.body, re.DOTALL)
    return header[1].decode() if header else None


def _vsan_versions(release: Release) -> list[str]:
    return [name for name, since in _VSAN_VERSIONS.items() if since <= release]


PBM = Service("pbm", policies.READS, policies.WRITES, wire.api_versions, _soap_header, policies.OBJECTS)
VSAN = Service("vsan", vsan.READS | cns.READS, vsan.WRITES, _vsan_versions, http_cookie, vsan.OBJECTS | cns.OBJECTS)
