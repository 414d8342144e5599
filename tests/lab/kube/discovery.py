"""Holding Helm back until a CRD that it has written is served.

Helm reads discovery straight after the write. On a busy machine the API server is not ready by then, and the install
fails with "no matches for kind".
"""

from __future__ import annotations

import json
from contextlib import suppress

from .api import Api
from .objects import is_deleting, name_of
from .serving import Request
from .waiting import eventually

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
TIMEOUT_SECONDS = 10


def is_crd_from_helm(request: Request) -> bool:
    from_helm = request.headers.get("User-Agent", "").lower().startswith("helm")
    return from_helm and request.method in ("POST", "PATCH") and request.path.startswith(CRDS)


def wait_until_served(api: Api) -> None:
    wanted = {name_of(definition) for definition in api.items(CRDS) if not is_deleting(definition)}
    with suppress(TimeoutError):
        eventually(lambda: wanted <= _served(api), TIMEOUT_SECONDS)


def _served(api: Api) -> set[str]:
    groups = json.loads(api.stream("GET", "/apis", None, [("Accept", AGGREGATED)]).read())["items"]
    return {
        f"{resource['resource']}.{name_of(group)}"
        for group in groups
        for version in group["versions"]
        for resource in version.get("resources", [])
    }
