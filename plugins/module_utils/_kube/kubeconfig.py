"""How to reach one Kubernetes API server. The Python client, Helm and users' files are all made from this value."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone

from .._core.documents import Json, dig, named
from .._core.errors import InvalidInput
from .._core.text import near_names
from .._core.timestamps import format_time

TRUST_KEYS = ("certificate-authority", "certificate-authority-data", "insecure-skip-tls-verify")
SHORTEST_USEFUL_LIFE = timedelta(minutes=10)


@dataclass(frozen=True)
class Access:
    """`cluster` and `user` are the entries of those names in a kubeconfig."""

    name: str
    cluster: Json
    user: Json = field(repr=False)
    user_name: str = "user"
    namespace: str | None = None
    # False for a Supervisor's login, whose requests take the same way as the login did. No kubeconfig can say so.
    reads_proxy_variables: bool = field(default=True, compare=False)

    @property
    def server(self) -> str:
        return str(self.cluster["server"])

    @property
    def token(self) -> str | None:
        token: str | None = self.user.get("token")
        return token

    def kubeconfig(self) -> Json:
        context = {"cluster": self.name, "user": self.user_name}
        if self.namespace:
            context["namespace"] = self.namespace
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": self.name,
            "clusters": [{"name": self.name, "cluster": self.cluster}],
            "users": [{"name": self.user_name, "user": self.user}],
            "contexts": [{"name": self.name, "context": context}],
        }


def select_context(documents: Sequence[Json], context: str | None, source: str) -> Access:
    """One context of one or more kubeconfigs. As with kubectl, the first to define a name wins."""

    def entries(section: str) -> list[Json]:
        return [entry for document in documents for entry in document.get(section) or ()]

    name = context or next((item["current-context"] for item in documents if item.get("current-context")), None)
    chosen = dig(named(entries("contexts"), name), "context") if name else None
    if not name or not isinstance(chosen, dict):
        known = near_names(str(name or ""), (str(entry.get("name")) for entry in entries("contexts")))
        problem = f"has no context '{name}'." if name else "has no current context. Set the option context."
        raise InvalidInput(f"The kubeconfig {source} {problem}{known}")
    cluster = dig(named(entries("clusters"), chosen.get("cluster", "")), "cluster")
    if not dig(cluster, "server"):
        raise InvalidInput(f"Context '{name}' of the kubeconfig {source} names no cluster with a server address.")
    if "://" not in str(cluster["server"]):
        cluster = {**cluster, "server": f"https://{cluster['server']}"}
    user = dig(named(entries("users"), chosen.get("user", "")), "user") or {}
    return Access(name, cluster, user, chosen.get("user") or "user", chosen.get("namespace"))


def with_trust(access: Access, validate_certs: bool | None, ca_pem: bytes | None) -> Access:
    """None leaves that setting as the kubeconfig has it."""
    bare = {key: value for key, value in access.cluster.items() if key not in TRUST_KEYS}
    if validate_certs is False:
        # Helm and kubectl refuse a CA beside this switch.
        return replace(access, cluster={**bare, "insecure-skip-tls-verify": True})
    if ca_pem:
        return replace(access, cluster={**bare, "certificate-authority-data": base64.b64encode(ca_pem).decode()})
    if validate_certs and access.cluster.get("insecure-skip-tls-verify"):
        return replace(access, cluster=bare)
    return access


def token_expiry(token: str | None) -> datetime | None:
    """The `exp` claim, if the token is a JWT that has one."""
    try:
        claims = (token or "").split(".")[1]
        expiry = json.loads(base64.urlsafe_b64decode(claims + "=" * (-len(claims) % 4)))["exp"]
        return datetime.fromtimestamp(expiry, timezone.utc)
    except (IndexError, KeyError, TypeError, ValueError, OverflowError, OSError):
        return None


def can_stand_in(saved: Access, fresh: Access, now: datetime) -> bool:
    """Whether a saved login is for the same target and user as a fresh one, and has some life left."""
    expiry = token_expiry(saved.token)
    is_alive = bool(saved.token) and (expiry is None or expiry - now > SHORTEST_USEFUL_LIFE)
    return is_alive and replace(saved, user={}) == replace(fresh, user={})


def expiry_text(access: Access | None) -> str | None:
    expiry = token_expiry(access.token) if access else None
    return format_time(expiry) if expiry else None
