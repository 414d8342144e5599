"""Finds the secrets among options, also those that Ansible's `no_log` does not know or cannot recognise."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from urllib.parse import quote

MASK = "********"
SECRET_KEY = re.compile(
    r"pass|pwd|.*(password|password_hash|secret|token|credentials|(api|private|access)_key(_id)?|key_data)", re.I
)
# A login before the host, or a query, which is the credential of a signed URL.
URL_WITH_SECRET = re.compile(r"\s*([a-z]+://([^/\s]*@|[^?\s]*\?)|[^/:@\s]*:\S*@)", re.I)


def with_secrets_replaced(value: Any, replace: Callable[[str], str], key: object = "") -> Any:
    """A copy, at any depth. `key` is the name that `value` stands under."""
    if isinstance(value, Mapping):
        return {name: with_secrets_replaced(item, replace, name) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [with_secrets_replaced(item, replace, key) for item in value]
    if value is None or isinstance(value, bool):
        return value
    return replace(str(value)) if SECRET_KEY.fullmatch(str(key)) or URL_WITH_SECRET.match(str(value)) else value


def without_secrets(options: Mapping[str, Any]) -> dict[str, Any]:
    return dict(with_secrets_replaced(options, lambda secret: MASK))


def without_echoes(message: str, secrets: Iterable[str]) -> str:
    """Masks the forms in which a server or a program may repeat them in an error."""
    forms = set()
    for secret in secrets:
        for text in (secret, secret.strip()):
            raw = text.encode(errors="replace")
            quoted = (repr(text), json.dumps(text), json.dumps(text, ensure_ascii=False))
            forms |= {" ".join(text.split()), quote(raw, safe=""), base64.b64encode(raw).decode()}
            forms |= {form[1:-1] for form in quoted}
    for form in sorted(forms - {""}, key=len, reverse=True):
        message = message.replace(form, MASK)
    return message
