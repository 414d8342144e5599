"""How a cluster's nodes reach their registries: the proxy, and the CAs that they trust, as the task declares them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ssl import PROTOCOL_TLS_CLIENT, DER_cert_to_PEM_cert, PEM_cert_to_DER_cert, SSLContext, SSLError
from typing import Any
from urllib.parse import urlsplit

from .._core.errors import InvalidInput
from .._core.redaction import MASK
from .._core.text import name_list, quoted_text

PEM_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----")
LOGIN = re.compile(r"(?<=://)[^/\s]+(?=@)")


@dataclass(frozen=True)
class Proxy:
    """None leaves that part as it is. Two empty addresses stand for no proxy."""

    http: str | None = field(default=None, repr=False)
    https: str | None = field(default=None, repr=False)
    no_proxy: tuple[str, ...] | None = None


def parse_proxy(params: Mapping[str, Any] | None) -> Proxy | None:
    if params is None:
        return None
    given = {key: params[key] for key in ("http", "https") if params.get(key) is not None}
    if given == {"http": "", "https": ""}:
        return Proxy("", "")
    addresses = {key: _address(value, f"proxy.{key}") for key, value in given.items()}
    names = None if params.get("no_proxy") is None else name_list(params["no_proxy"] or [], "proxy.no_proxy") or ()
    parts = (part for name in names or () for part in re.split(r"[,\s]+", name) if part)
    return Proxy(addresses.get("http"), addresses.get("https"), None if names is None else tuple(dict.fromkeys(parts)))


def without_logins(text: str) -> str:
    return LOGIN.sub(MASK, text)


def certificates_in(text: str) -> dict[str, str]:
    """Each well-formed certificate as tidy PEM, under a name made of its SHA-256 fingerprint. Keys stay behind."""
    found = {}
    for block in PEM_CERTIFICATE.findall(text):
        with suppress(ValueError, SSLError):
            der = PEM_cert_to_DER_cert(block)
            SSLContext(PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=der)
            found[f"ca-{hashlib.sha256(der).hexdigest()[:16]}"] = DER_cert_to_PEM_cert(der)
    return found


def parse_trusted_cas(files: Mapping[str, bytes]) -> dict[str, str]:
    certificates = {}
    for path, content in files.items():
        text = content.decode(errors="replace")
        blocks = [certificates_in(block) for block in PEM_CERTIFICATE.findall(text)]
        if sum(map(bool, blocks)) != text.count("-----BEGIN CERTIFICATE-----"):
            raise InvalidInput(f"trusted_cas: a certificate in '{path}' is damaged or cut short. Export it again.")
        certificates.update(certificates_in(text))
    return certificates


def _address(value: object, option: str) -> str:
    text = quoted_text(value, option).rstrip("/")
    url = text if "://" in text else f"http://{text}"
    with suppress(ValueError):
        parts = urlsplit(url)
        is_bare = url.partition("://")[2] == parts.netloc and not re.search(r"\s", url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_bare:
            return url
    # The value is not repeated, since it may hold a password.
    raise InvalidInput(f"{option} is not an address such as http://proxy.example.com:3128.")
