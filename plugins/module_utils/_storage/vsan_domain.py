"""The domain of a vSAN file service: its name servers, and the addresses of its file servers."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from ipaddress import IPv4Address, IPv4Interface, IPv4Network, ip_address
from typing import Any

from .._core.errors import InvalidInput, PreconditionFailed
from .._core.text import DNS_LABEL, as_list, folded, listing, natural_key, one_name, quoted_text

OPTION = "file_service_domain"


@dataclass(frozen=True)
class FileServer:
    address: str
    fqdn: str
    primary: bool = False
    subnet_mask: str = ""
    gateway: str = ""

    def __str__(self) -> str:
        role = ", primary" if self.primary else ""
        return f"{self.fqdn} ({self.address}/{self.subnet_mask} via {self.gateway}{role})"


@dataclass(frozen=True)
class FileDomain:
    """In a request, whatever is empty was left out. `stored` is vCenter's own object."""

    name: str
    dns_servers: tuple[str, ...] = ()
    dns_suffixes: tuple[str, ...] = ()
    servers: tuple[FileServer, ...] = ()
    uuid: str | None = None
    stored: Any = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class DomainRequest:
    domain: FileDomain
    subnet_mask: str | None
    gateway: str | None


def parse_domain(params: Mapping[str, Any]) -> DomainRequest:
    servers = tuple(
        FileServer(_ipv4(item.get("address"), "servers: address"), _fqdn(item.get("fqdn")), bool(item.get("primary")))
        for item in _items(params, "servers")
    )
    names = [name for server in servers for name in (server.address, server.fqdn)]
    repeated = [name for name in dict.fromkeys(names) if names.count(name) > 1]
    if repeated:
        raise InvalidInput(f"{OPTION}: servers has {listing(repeated)} more than once.")
    if sum(server.primary for server in servers) > 1:
        raise InvalidInput(f"{OPTION}: only one item of servers can be the primary.")
    domain = FileDomain(
        name=one_name(params.get("name"), f"{OPTION}: name"),
        dns_servers=tuple(dict.fromkeys(_address(item, "dns_servers") for item in _items(params, "dns_servers"))),
        dns_suffixes=tuple(dict.fromkeys(_dns_name(item, "dns_suffixes") for item in _items(params, "dns_suffixes"))),
        servers=servers,
    )
    mask, gateway = params.get("subnet_mask"), params.get("gateway")
    return DomainRequest(
        domain, None if mask is None else _mask(mask), None if gateway is None else _ipv4(gateway, "gateway")
    )


def _items(params: Mapping[str, Any], key: str) -> list[Any]:
    value = params.get(key)
    if value == []:
        raise InvalidInput(
            f"{OPTION}: {key} is an empty list, but a domain needs at least one item. To keep the current items, omit "
            f"{key}."
        )
    # Neither an address nor a DNS name holds a comma or a space, and the vSphere Client takes them so.
    items = [] if value is None else as_list(value)
    return [part for item in items for part in (re.split(r"[,\s]+", item.strip()) if isinstance(item, str) else [item])]


def _address(value: object, key: str) -> str:
    text = quoted_text(value, f"{OPTION}: {key}")
    try:
        return str(ip_address(text))
    except ValueError:
        raise InvalidInput(f"{OPTION}: {key}: '{text}' is not an IP address.") from None


def _ipv4(value: object, key: str) -> str:
    address = _address(value, key)
    if ":" in address:
        raise InvalidInput(f"{OPTION}: {key}: '{address}' is an IPv6 address. This module takes only IPv4 here.")
    return address


def _mask(value: object) -> str:
    try:
        return str(IPv4Network(f"0.0.0.0/{str(value).strip().lstrip('/')}").netmask)
    except ValueError:
        raise InvalidInput(f"{OPTION}: subnet_mask: {value!r} is not a mask such as 255.255.255.0 or 24.") from None


def plain_dns_name(name: str) -> str:
    return name.lower().strip(".")


def _dns_name(value: object, key: str) -> str:
    name = plain_dns_name(quoted_text(value, f"{OPTION}: {key}"))
    if not all(DNS_LABEL.fullmatch(label) for label in name.split(".")):
        raise InvalidInput(f"{OPTION}: {key}: '{name}' is not a DNS name.")
    return name


def _fqdn(value: object) -> str:
    name = _dns_name(value, "servers: fqdn")
    if "." not in name:
        raise InvalidInput(
            f"{OPTION}: servers: fqdn: '{name}' lacks its DNS domain. Give a name such as {name}.example.com."
        )
    return name


def wanted_domain(request: DomainRequest, current: FileDomain | None) -> FileDomain:
    given = request.domain
    if current is None:
        parts = {**vars(given), **vars(request)}
        needed = ("dns_servers", "dns_suffixes", "servers", "subnet_mask", "gateway")
        missing = [key for key in needed if not parts[key]]
        if missing:
            raise InvalidInput(f"{OPTION}: the domain '{given.name}' is new, so it also needs {listing(missing)}.")
    elif folded(current.name) != folded(given.name):
        raise PreconditionFailed(
            f"The file service already has the domain '{current.name}', not '{given.name}'. A cluster has only one "
            f"domain, and this module never replaces it. Set the name in {OPTION} to '{current.name}'."
        )
    start = current or given
    touches_servers = given.servers or request.subnet_mask or request.gateway
    return replace(
        start,
        dns_servers=_unless_same(given.dns_servers, start.dns_servers),
        dns_suffixes=_unless_same(given.dns_suffixes, start.dns_suffixes),
        servers=_wanted_servers(request, current.servers if current else ()) if touches_servers else start.servers,
    )


def _unless_same(given: tuple[str, ...], current: tuple[str, ...]) -> tuple[str, ...]:
    """vCenter promises no order."""
    return given if given and set(given) != set(current) else current


def in_order(servers: Sequence[FileServer]) -> tuple[FileServer, ...]:
    return tuple(sorted(servers, key=lambda server: natural_key(server.address)))


def _wanted_servers(request: DomainRequest, current: Sequence[FileServer]) -> tuple[FileServer, ...]:
    listed = request.domain.servers or current
    if not listed:
        return ()
    addresses = [server.address for server in listed]
    marked = (server.address for server in (*listed, *current) if server.primary and server.address in addresses)
    primary = next(marked, addresses[0])
    existing = {server.address: server for server in current}
    servers = []
    for item in listed:
        model = existing.get(item.address, (current or listed)[0])
        mask, gateway = request.subnet_mask or model.subnet_mask, request.gateway or model.gateway
        _require_routed(item.address, mask, gateway)
        servers.append(FileServer(item.address, item.fqdn, item.address == primary, mask, gateway))
    return in_order(servers)


def _require_routed(address: str, mask: str, gateway: str) -> None:
    try:
        network, router = IPv4Interface(f"{address}/{mask}").network, IPv4Address(gateway)
    except ValueError:
        raise PreconditionFailed(
            "The domain's file servers do not have IPv4 addresses. Change them in the vSphere Client."
        ) from None
    if router not in network:
        raise InvalidInput(f"{OPTION}: the gateway {gateway} is not in {network}, the subnet of {address}.")
    if IPv4Address(address) in (router, network.network_address, network.broadcast_address):
        raise InvalidInput(
            f"{OPTION}: {address} is the gateway, the network address or the broadcast address of {network}, so a "
            "file server cannot use it."
        )


def moves_servers(before: FileDomain | None, after: FileDomain | None) -> bool:
    """Whether a client that has a share mounted could lose it."""
    return bool(before and after and set(before.servers) - set(after.servers))


def domain_settings(domain: FileDomain) -> dict[str, Any]:
    first = next(iter(domain.servers), None)
    return {
        "name": domain.name,
        "dns_servers": list(domain.dns_servers),
        "dns_suffixes": list(domain.dns_suffixes),
        "subnet_mask": first.subnet_mask if first else None,
        "gateway": first.gateway if first else None,
        "servers": [{"address": item.address, "fqdn": item.fqdn, "primary": item.primary} for item in domain.servers],
    }


def describe_domain(before: FileDomain | None, after: FileDomain) -> list[str]:
    if before is None:
        addresses = listing(server.address for server in after.servers)
        return [f"set up the file service domain {after.name} on {addresses}"]
    lists = {
        "DNS servers": (before.dns_servers, after.dns_servers),
        "DNS suffixes": (before.dns_suffixes, after.dns_suffixes),
    }
    lines = [f"{title} {listing(old)} -> {listing(new)}" for title, (old, new) in lists.items() if old != new]
    lines += [f"remove the file server {server}" for server in before.servers if server not in after.servers]
    lines += [f"add the file server {server}" for server in after.servers if server not in before.servers]
    return [f"file service domain {after.name}: {line}" for line in lines]
