"""Where a server is and how to trust it."""

from __future__ import annotations

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from .errors import InvalidInput


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Connection:
    """A vCenter and its login. A Supervisor shares all of it but the address."""

    address: Address
    username: str
    password: str = field(repr=False)
    validate_certs: bool = True
    ca_path: str | None = None
    proxy: Address | None = None


def parse_address(text: str, option: str, default_port: int = 443) -> Address:
    """Accepts `host`, `host:port`, an IPv6 address, or a URL copied from the browser."""
    text = text.strip()
    if text.count(":") > 1 and "[" not in text and "/" not in text:
        text = f"[{text}]"
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        host, port = parts.hostname, parts.port
        usable = bool(host and host.encode("idna")) and parts.username is None and len(text.split()) == 1
    except ValueError:
        usable = False
    if not usable or host is None:
        # The value is not repeated: a URL may hold a password.
        raise InvalidInput(f"{option} is not a host name, an address or host:port.")
    return Address(host, port or default_port)
