"""Whether a node could pull an image."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator

from .machine import Surroundings
from .objects import Json, dig

PUBLIC_HOSTS = ("nvcr.io", "registry.k8s.io", "docker.io", "ghcr.io", "quay.io", "gcr.io")
# Deleted by their publishers: istio/istio#61467, kubeflow/community-distribution#3270 and kubeflow/kubeflow#7604.
GONE = ("gcr.io/istio-release/", "registry.istio.io/", "gcr.io/ml-pipeline/minio", "gcr.io/kubebuilder/")
LICENSED_PATHS = ("nvcr.io/nvidia/vgpu/", "nvcr.io/nvaie/")


def host_of(image: str) -> str:
    first, slash = image.partition("/")[:2]
    return first if slash and ("." in first or ":" in first or first == "localhost") else "docker.io"


def pull_failure(image: str, pull_secrets: dict[str, Json | None], surroundings: Surroundings) -> str | None:
    """pull_secrets has the Secrets that the pod names, with None for one that does not exist."""
    if image.startswith(GONE) or any(part in image for part in surroundings.faults.unpullable):
        return f"{image}: not found"
    host = host_of(image)
    if surroundings.faults.offline and host in PUBLIC_HOSTS:
        return f"failed to resolve reference: dial tcp: lookup {host}: no such host"
    licensed = image.startswith(LICENSED_PATHS)
    demanded = surroundings.registries.get(host)
    if host in PUBLIC_HOSTS and not licensed and not demanded:
        return None
    missing = [name for name, secret in pull_secrets.items() if secret is None]
    if missing:
        return f"unable to retrieve some image pull secrets ({', '.join(missing)}): 401 Unauthorized"
    offered = [login for secret in pull_secrets.values() for login in _logins(secret, host)]
    if (demanded and tuple(demanded) not in offered) or (licensed and not offered):
        return f"failed to authorize with {host}: 401 Unauthorized"
    return None


def _logins(secret: Json, host: str) -> Iterator[tuple[str, str]]:
    if secret.get("type") != "kubernetes.io/dockerconfigjson":
        return
    config = json.loads(base64.b64decode(secret["data"][".dockerconfigjson"]))
    for server, entry in dig(config, "auths", default={}).items():
        if server.split("://")[-1].split("/")[0] != host:
            continue
        if entry.get("auth"):
            yield base64.b64decode(entry["auth"]).decode().partition(":")[::2]
        else:
            yield entry.get("username", ""), entry.get("password", "")
