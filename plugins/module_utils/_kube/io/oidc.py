"""Refreshing the tokens of a kubeconfig's `auth-provider: oidc`.

The Python client has this too, but it needs a client secret, and does not verify a provider for which no CA is given.
"""

from __future__ import annotations

import base64
import http.client
import json
import ssl
import urllib.error
import urllib.request
from datetime import datetime, timedelta, timezone
from urllib.parse import quote_plus, urlencode, urlsplit

from ..._core.documents import Json
from ..._core.errors import AuthenticationFailed, ConnectionFailed, InvalidInput
from ..._core.limits import CONFIGURATION_FILE_BYTES
from ..kubeconfig import token_expiry

ANSWER_SECONDS = 30
# Helm gets only the ID token, which has to last through its run.
SHORTEST_USEFUL_LIFE = timedelta(minutes=1)


def usable_id_token(config: Json) -> str | None:
    token = str(config.get("id-token") or "")
    expiry = token_expiry(token)
    margin = SHORTEST_USEFUL_LIFE if config.get("refresh-token") else timedelta(0)
    return token if expiry and expiry > datetime.now(timezone.utc) + margin else None


def refreshed(config: Json, user: str) -> Json:
    """The provider's answer, as the keys of `config` that it replaces. It may lack an ID token."""
    for key in ("idp-issuer-url", "client-id"):
        if not config.get(key):
            raise InvalidInput(f"The OIDC login of the kubeconfig user '{user}' has no {key}.")
    if not config.get("refresh-token"):
        raise AuthenticationFailed(
            f"The kubeconfig user '{user}' has no valid id-token, and no refresh-token. Log in again."
        )
    issuer, trust = str(config["idp-issuer-url"]).rstrip("/"), _trust(config, user)
    status, metadata = _ask(f"{issuer}/.well-known/openid-configuration", trust)
    if not metadata.get("token_endpoint"):
        raise ConnectionFailed(f"{issuer} does not answer like an OIDC provider (HTTP {status}).")
    endpoint = str(metadata["token_endpoint"])
    form = {"grant_type": "refresh_token", "refresh_token": str(config["refresh-token"])}
    client = {key.replace("-", "_"): str(config[key]) for key in ("client-id", "client-secret") if config.get(key)}
    # A provider takes the client in the header or in the form, and kubectl tries them in this order.
    status, answer = _ask(endpoint, trust, form, client)
    if status in (400, 401, 403) and answer.get("error") != "invalid_grant":
        status, answer = _ask(endpoint, trust, {**form, **client})
    if status != 200:
        kind = ConnectionFailed if status >= 500 or status == 429 else AuthenticationFailed
        reason = str(answer.get("error") or f"HTTP {status}")[:100]
        advice = "Log in again." if kind is AuthenticationFailed else "Try again later."
        raise kind(f"{issuer} did not refresh the token of the kubeconfig user '{user}' ({reason}). {advice}")
    return {key.replace("_", "-"): str(answer[key]) for key in ("id_token", "refresh_token") if answer.get(key)}


def _trust(config: Json, user: str) -> ssl.SSLContext:
    data = config.get("idp-certificate-authority-data")
    try:
        if data:
            context = ssl.create_default_context(cadata=base64.b64decode(str(data)).decode())
        else:
            context = ssl.create_default_context(cafile=config.get("idp-certificate-authority") or None)
    except (OSError, TypeError, ValueError) as error:
        raise InvalidInput(f"Cannot use the OIDC provider's CA of the kubeconfig user '{user}': {error}.") from None
    # Python 3.13 would refuse older certificates that kubectl accepts.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _ask(url: str, trust: ssl.SSLContext, form: Json | None = None, client: Json | None = None) -> tuple[int, Json]:
    try:
        if urlsplit(url).scheme not in ("http", "https"):
            raise ValueError("it is no web address")
        request = urllib.request.Request(url, urlencode(form).encode() if form else None)
        if client:
            login = ":".join(quote_plus(client.get(key, "")) for key in ("client_id", "client_secret"))
            request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(login.encode()).decode()}")
        opener = urllib.request.build_opener(urllib.request.HTTPSHandler(context=trust))
        try:
            reply = opener.open(request, timeout=ANSWER_SECONDS)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            status, body = int(reply.status), reply.read(CONFIGURATION_FILE_BYTES)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise ConnectionFailed(f"Cannot reach the OIDC provider at {url}: {getattr(error, 'reason', error)}.") from None
    try:
        content = json.loads(body)
    except ValueError:
        content = None
    return status, content if isinstance(content, dict) else {}
