"""The JSON Web Tokens that /wcp/login hands out. Each is good for one API server."""

from __future__ import annotations

import base64
import json
import secrets
import time

from .front import Identity


class Tokens:
    def __init__(self) -> None:
        self._issued: dict[str, tuple[Identity, str, int]] = {}

    def issue(self, identity: Identity, audience: str, seconds: float) -> str:
        issued_at = int(time.time())
        expires = int(issued_at + seconds)
        claims = {"sub": identity.user.removeprefix("sso:"), "aud": audience, "iat": issued_at, "exp": expires}
        parts = [json.dumps({"alg": "RS256", "typ": "JWT"}).encode(), json.dumps(claims).encode()]
        # Only the issuer checks a token, by looking it up, so the signature can be noise.
        token = b".".join(base64.urlsafe_b64encode(part).rstrip(b"=") for part in (*parts, secrets.token_bytes(64)))
        self._issued[token.decode()] = (identity, audience, expires)
        return token.decode()

    def identify(self, token: str, audience: str) -> Identity | None:
        identity, issued_for, expires = self._issued.get(token, (None, None, 0))
        return identity if issued_for == audience and time.time() < expires else None

    def expire_all(self) -> None:
        self._issued.clear()
