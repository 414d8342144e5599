"""The variables of a cluster that hold its proxy, its trusted CAs, and whatever the option `variables` names.

A TanzuKubernetesCluster's `proxy` and `trust` settings count as variables here: they have the shape of the old set.
"""

from __future__ import annotations

import base64
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial
from typing import Any

from .._core.documents import Json, Path, dig, leaves, nested
from .._core.errors import InvalidInput
from .._core.redaction import without_secrets
from .cluster import WantedCluster
from .egress import Proxy, certificates_in, without_logins
from .topology import Topology, mappings_in


class VariableSet(Enum):
    NEW = "of ClusterClass v3.2.0 and later"
    OLD = "of earlier classes"
    TKC = "of a TanzuKubernetesCluster"


NEW_PROXY, OLD_PROXY = ("osConfiguration", "systemProxy"), ("proxy",)
NEW_CAS, OLD_CAS = ("osConfiguration", "trust", "additionalTrustedCAs"), ("trust", "additionalTrustedCAs")


@dataclass(frozen=True)
class Setting:
    """`edit` turns the value at `path` into the wanted one.

    An override replaces a whole variable, so a setting that is `for_all_nodes` goes into the overrides too.
    """

    text: str
    path: Path
    edit: Callable[[Any], Any]
    for_all_nodes: bool = True

    def applied(self, topology: Topology) -> Topology:
        def in_variables(variables: Json) -> Json:
            old = dig(variables, *self.path)
            new = self.edit(old)
            return variables if new == old else _with_value(variables, self.path, new)

        def in_overrides(overrides: Json) -> Json:
            if not (self.for_all_nodes and self.path[0] in overrides):
                return overrides
            return {self.path[0]: {}, **in_variables(overrides)}

        return replace(
            topology,
            variables=in_variables(topology.variables),
            control_plane_overrides=in_overrides(topology.control_plane_overrides),
            pools=tuple(replace(pool, overrides=in_overrides(pool.overrides)) for pool in topology.pools),
        )


def with_settings(topology: Topology, wanted: WantedCluster, kind: VariableSet) -> tuple[Topology, list[str]]:
    """Also gives a text for each setting that made a difference."""
    settings, texts = list(_settings(topology, wanted, kind)), []
    for setting in settings:
        before, topology = topology, setting.applied(topology)
        texts += [setting.text] if topology != before else []
    for setting in settings:
        if setting.applied(topology) != topology:
            raise InvalidInput(
                f"The option variables undoes a setting of another option ({setting.text}). Keep only one of the two."
            )
    return topology, texts


def proxy_view(variables: Json) -> Json | None:
    stored = dig(variables, *NEW_PROXY) or dig(variables, *OLD_PROXY)
    if not isinstance(stored, Mapping):
        return None
    addresses = {key: without_logins(str(stored.get(key) or stored.get(f"{key}Proxy"))) for key in ("http", "https")}
    return {**addresses, "no_proxy": stored.get("noProxy") or []}


def trusted_names(variables: Json) -> list[str]:
    return sorted(_names(dig(variables, *NEW_CAS)) | _names(dig(variables, *OLD_CAS)))


def ca_secret(wanted: WantedCluster) -> Json:
    """Where the old set's names point. The Supervisor decodes each value twice."""
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": f"{wanted.name}-user-trusted-ca-secret", "namespace": wanted.namespace},
        "data": {name: _encoded(_encoded(pem)) for name, pem in wanted.trusted_cas.items()},
    }


def _settings(topology: Topology, wanted: WantedCluster, kind: VariableSet) -> Iterator[Setting]:
    is_new = kind is VariableSet.NEW
    if wanted.proxy:
        path, suffix = (NEW_PROXY, "") if is_new else (OLD_PROXY, "Proxy")
        # An override gets the cluster's whole proxy, and not only the part that the task names.
        value = _proxy_value(wanted.proxy, suffix, dig(topology.variables, *path))
        yield Setting(_proxy_text(proxy_view(nested(path, value))), path, partial(_overlaid, given=value))
    for name, pem in wanted.trusted_cas.items():
        entries: dict[VariableSet, Json] = {
            VariableSet.NEW: {"caCert": {"content": pem}},
            VariableSet.OLD: {"name": name},
            VariableSet.TKC: {"name": name, "data": _encoded(pem)},
        }
        yield Setting(f"trust the CA {name}", NEW_CAS if is_new else OLD_CAS, partial(_with_ca, name, entries[kind]))
    shown = leaves(without_secrets(wanted.variables))
    for leaf, value in leaves(wanted.variables).items():
        name = ".".join(leaf)
        text = (
            f"unset the variable {name}" if value is None else f"set the variable {name} to {json.dumps(shown[leaf])}"
        )
        yield Setting(text, leaf, partial(_overlaid, given=value), for_all_nodes=False)


def _proxy_value(proxy: Proxy, suffix: str, stored: Any) -> Json | None:
    if proxy.http == "":
        return None
    http, https = proxy.http or dig(stored, f"http{suffix}"), proxy.https or dig(stored, f"https{suffix}")
    if not (http or https):
        raise InvalidInput("The cluster has no proxy yet, so proxy needs http or https.")
    if isinstance(stored, Mapping):
        given = {f"http{suffix}": proxy.http, f"https{suffix}": proxy.https}
        value = {**stored, **{key: address for key, address in given.items() if address}}
    else:
        value = {f"http{suffix}": http or https, f"https{suffix}": https or http, "noProxy": []}
    is_same_list = proxy.no_proxy is None or set(proxy.no_proxy) == set(value.get("noProxy") or ())
    return value if is_same_list else {**value, "noProxy": list(proxy.no_proxy or ())}


def _proxy_text(view: Json | None) -> str:
    if view is None:
        return "use no proxy"
    exceptions = f", except for {', '.join(view['no_proxy'])}" if view["no_proxy"] else ""
    return f"use the proxy {' and '.join(dict.fromkeys((view['http'], view['https'])))}{exceptions}"


def _with_ca(name: str, entry: Json, stored: Any) -> Any:
    return stored if name in _names(stored) else [*mappings_in(stored), entry]


def _names(entries: Any) -> set[str]:
    """A certificate that is spelt out counts under our name for it, whoever put it there."""
    names: set[str] = set()
    for entry in mappings_in(entries):
        text = str(dig(entry, "caCert", "content") or "")
        with suppress(ValueError):
            text += base64.b64decode(str(entry.get("data") or "")).decode()
        reference = entry.get("name") or dig(entry, "caCert", "secretRef", "key")
        names.update(certificates_in(text) or ([str(reference)] if reference else []))
    return names


def _overlaid(stored: Any, given: Any) -> Any:
    """Keeps the defaults that the Supervisor has filled in, also inside the items of a list."""
    if isinstance(given, Mapping) and isinstance(stored, Mapping):
        return {**stored, **{key: _overlaid(stored.get(key), value) for key, value in given.items()}}
    are_alike = isinstance(given, list) and isinstance(stored, list) and len(given) == len(stored)
    return stored if are_alike and list(map(_overlaid, stored, given)) == stored else given


def _with_value(document: Any, path: Path, value: Any) -> Json:
    """None removes the key, and any mapping that this leaves empty."""
    result = dict(document) if isinstance(document, Mapping) else {}
    result[path[0]] = _with_value(result.get(path[0]), path[1:], value) or None if path[1:] else value
    return {key: item for key, item in result.items() if key != path[0] or item is not None}


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
