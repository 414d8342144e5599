"""The Secrets that are stored beside an operator's release."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .._core.documents import Json
from .._core.errors import InvalidInput
from .._core.text import quoted_text, secret_text

# With 1, the guest driver picks the licence that fits its vGPU profile.
GRIDD_CONF = "FeatureType=1\n"


@dataclass(frozen=True)
class RegistryLogin:
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class Credential:
    """A Secret, or the ConfigMap that older charts want for a licence."""

    kind: str
    name: str
    purpose: str
    content: Mapping[str, str] = field(repr=False)
    secret_type: str = "Opaque"

    @property
    def data(self) -> Json:
        if self.kind == "ConfigMap":
            return dict(self.content)
        return {key: base64.b64encode(text.encode()).decode() for key, text in self.content.items()}

    def manifest(self, labels: Mapping[str, str]) -> Json:
        metadata = {"name": self.name, "labels": dict(labels)}
        manifest = {"apiVersion": "v1", "kind": self.kind, "metadata": metadata, "data": self.data}
        return {**manifest, "type": self.secret_type} if self.kind == "Secret" else manifest


def registry_login(params: Mapping[str, Any]) -> RegistryLogin | None:
    password = secret_text(params.get("registry_password"), "registry_password")
    if password is None and params.get("registry_username") is None:
        return None
    if password is None or params.get("registry_username") is None:
        raise InvalidInput("A registry login needs both registry_username and registry_password.")
    # A password that was read from a file brings its line end along.
    return RegistryLogin(quoted_text(params["registry_username"], "registry_username"), password.strip("\r\n"))


def content_name(prefix: str, content: str) -> str:
    """Running pods never see an edit of a mounted object, so new content gets a new name."""
    return f"{prefix}-{hashlib.sha256(content.encode()).hexdigest()[:10]}"


def license_credential(token: str, kind: str) -> Credential:
    content = {"gridd.conf": GRIDD_CONF, "client_configuration_token.tok": token}
    return Credential(kind, content_name("licensing-config", token), "the vGPU licence", content)


def pull_credential(name: str, login: RegistryLogin, host: str) -> Credential:
    pair = base64.b64encode(f"{login.username}:{login.password}".encode()).decode()
    auths = {"auths": {host: {"username": login.username, "password": login.password, "auth": pair}}}
    content = {".dockerconfigjson": json.dumps(auths, sort_keys=True)}
    return Credential("Secret", name, f"the login for {host}", content, "kubernetes.io/dockerconfigjson")
