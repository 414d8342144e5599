"""The passwords and secrets that Kubeflow publishes, and what is installed in their place."""

from __future__ import annotations

import base64
import binascii
import json
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from .._core.documents import Json, dig, merged, name_of
from .._core.errors import InvalidInput, Unsupported

PUBLISHED_PASSWORD = "12341234"
PUBLISHED_HASH = "$2y$12$4K/VkmDd1q1Orb3xAt82zu8gk7Ad6ReFR4LCP9UeYE90NLiN9Df72"
PUBLISHED_OIDC = "pUBnBOY80SnXgjibTYM9ZWNzY2xreNGQok"
PASSWORD_KEY = "DEX_USER_PASSWORD"
LOGIN, OIDC = "login", "oidc"
# Dex takes no cost outside these.
BCRYPT_HASH = re.compile(r"\$2[aby]\$1[0-6]\$[./A-Za-z0-9]{53}")


@dataclass(frozen=True)
class Slot:
    """One key of one Secret. Slots of the same `purpose` hold the same value."""

    secret: str
    key: str
    published: str
    purpose: str
    opens_data: bool = False

    def fits(self, item: Json) -> bool:
        return item["kind"] == "Secret" and bool(re.fullmatch(self.secret, name_of(item))) and self.key in values(item)


SLOTS = (
    Slot("dex-passwords", PASSWORD_KEY, PUBLISHED_HASH, LOGIN),
    Slot("dex-oidc-client", "OIDC_CLIENT_SECRET", PUBLISHED_OIDC, OIDC),
    Slot(r"oauth2-proxy(-\w+)?", "client-secret", PUBLISHED_OIDC, OIDC),
    Slot(r"oauth2-proxy(-\w+)?", "cookie-secret", "7d16fee92f8d11b8940b081b3f8b8acb", "cookie"),
    Slot("mlpipeline-minio-artifact", "secretkey", "minio123", "artifacts", opens_data=True),
    Slot("mysql-secret", "password", "", "database", opens_data=True),
    Slot("katib-mysql-secrets", "MYSQL_ROOT_PASSWORD", "test", "katib", opens_data=True),
    Slot("model-registry-db-secrets", "POSTGRES_PASSWORD", "test", "model_registry", opens_data=True),
    Slot("model-catalog-postgres", "POSTGRES_PASSWORD", "postgres", "model_catalog", opens_data=True),
)
# Odd enough to be searched for anywhere.
TELLTALES = tuple(slot.published for slot in SLOTS if slot.published and not slot.published.isalpha())


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def values(secret: Json) -> dict[str, str]:
    try:
        data = {key: base64.b64decode(value or "") for key, value in (secret.get("data") or {}).items()}
    except (binascii.Error, ValueError, TypeError):
        raise InvalidInput(f"The data of the Secret {name_of(secret)} is not base64.") from None
    return {key: value.decode(errors="replace") for key, value in data.items()}


def as_stored(item: Json) -> Json:
    """With stringData folded into data. The server keeps no stringData, so it could not be compared."""
    if item["kind"] != "Secret" or "stringData" not in item:
        return item
    texts = {key: encoded("" if text is None else str(text)) for key, text in (item["stringData"] or {}).items()}
    return merged(item, {"stringData": None, "data": texts})


def opens_data(item: Json) -> bool:
    return any(slot.opens_data and slot.fits(item) for slot in SLOTS)


def published_in(found: Iterable[Json]) -> list[str]:
    """Where Secrets hold a published value, as "namespace/name key"."""
    return sorted(
        f"{item['metadata'].get('namespace')}/{name_of(item)} {slot.key}"
        for item in (as_stored({**secret, "kind": "Secret"}) for secret in found)
        for slot in SLOTS
        if slot.fits(item) and values(item)[slot.key] == slot.published
    )


def stored_values(live: Sequence[Json]) -> dict[str, str]:
    """By purpose, from the Secrets of an earlier run, however far that got."""
    found: dict[str, str] = {}
    for slot in SLOTS:
        for value in (values(item)[slot.key] for item in live if slot.fits(item)):
            if value != slot.published:
                found.setdefault(slot.purpose, value)
    return found


def with_own_secrets(objects: Sequence[Json], known: Mapping[str, str]) -> list[Json]:
    """`known` has the values by purpose; the others are generated. A value that the source changed is the user's."""
    # 32 characters, since oauth2-proxy takes its cookie secret as an AES key.
    chosen = {**{slot.purpose: secrets.token_hex(16) for slot in SLOTS}, **known}
    result = []
    for item in objects:
        replaced = {
            slot.key: encoded(chosen[slot.purpose])
            for slot in SLOTS
            if slot.fits(item) and (slot.purpose == LOGIN or values(item)[slot.key] == slot.published)
        }
        result.append(merged(item, {"data": replaced}) if replaced else _with_database_password(item))
    _refuse_published(result)
    return result


def _with_database_password(item: Json) -> Json:
    """Pipelines' clients read a password from the Secret, but its MySQL is told to have none."""
    if item["kind"] != "Deployment" or name_of(item) != "mysql":
        return item
    source = {"secretKeyRef": {"name": "mysql-secret", "key": "password"}}
    containers = []
    for container in dig(item, "spec", "template", "spec", "containers") or ():
        names = [variable["name"] for variable in container.get("env") or ()]
        if "MYSQL_ALLOW_EMPTY_PASSWORD" in names and "MYSQL_ROOT_PASSWORD" not in names:
            others = [variable for variable in container["env"] if variable["name"] != "MYSQL_ALLOW_EMPTY_PASSWORD"]
            containers.append({**container, "env": [*others, {"name": "MYSQL_ROOT_PASSWORD", "valueFrom": source}]})
        else:
            containers.append(container)
    return merged(item, {"spec": {"template": {"spec": {"containers": containers}}}})


def _refuse_published(objects: Sequence[Json]) -> None:
    for item in (item for item in objects if item["kind"] != "CustomResourceDefinition"):
        text = json.dumps(values(item) if item["kind"] == "Secret" else item)
        if any(value in text for value in TELLTALES):
            raise Unsupported(
                f"{item['kind']} {name_of(item)} contains one of Kubeflow's published default secrets in a place "
                "where this module cannot replace it. Remove the value from your source."
            )


def without_values(message: str, item: Json) -> str:
    """For what a server says about a Secret."""
    hidden = (*values(item).values(), *(item.get("data") or {}).values()) if item["kind"] == "Secret" else ()
    for value in sorted((value for value in hidden if value and len(value) >= 8), key=len, reverse=True):
        message = message.replace(value, "********")
    return message
