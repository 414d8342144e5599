"""The proxy through which a driver container downloads the kernel's packages."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from .._core.documents import Json, without_none
from .._core.errors import InvalidInput
from .._core.text import name_list, quoted_text


def parse_proxy(given: Mapping[str, Any] | None) -> dict[str, str]:
    """By environment variable. An empty text removes one."""
    known = without_none(given or {})
    variables = {f"{key}_proxy": _address(known[key], f"proxy.{key}") for key in ("http", "https") if key in known}
    if "no_proxy" in known:
        names = name_list(known["no_proxy"] or [], "proxy.no_proxy") or ()
        variables["no_proxy"] = ",".join(part for name in names for part in re.split(r"[,\s]+", name) if part)
    return {spelling: value for name, value in variables.items() for spelling in (name.upper(), name)}


def with_variables(env: Sequence[Json] | None, variables: Mapping[str, str]) -> list[Json]:
    """A container's `env` with its other entries, and their order, kept."""
    entries = {item["name"]: item for item in env or ()}
    entries.update({name: {"name": name, "value": value} for name, value in variables.items()})
    return [item for name, item in entries.items() if variables.get(name) != ""]


def _address(value: object, option: str) -> str:
    if value == "":
        return ""
    text = quoted_text(value, option).rstrip("/")
    url = text if "://" in text else f"http://{text}"
    if "@" in url:
        raise InvalidInput(
            f"{option} must not contain a user name or password, because anyone who can read the driver's pods would "
            "see them. Put the proxy variables in a Secret, and give its name as values.driver.secretEnv."
        )
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in url
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InvalidInput(f"{option}: '{text}' is not an address such as http://proxy.example.com:3128.")
    return url
