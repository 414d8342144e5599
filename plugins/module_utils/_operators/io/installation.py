"""An operator's release record, namespace and Secrets."""

from __future__ import annotations

import base64
import gzip
import json
import time
from collections.abc import Iterable
from dataclasses import replace

from ..._core.documents import Json, dig, label, name_of
from ..._core.errors import Unsupported
from ..._kube.io.client import Kube
from ..credentials import Credential
from ..helm_release import Capabilities, Release
from ..installation import POD_SECURITY_LABEL, Installation, WantedRelease

NFD_NAMES = ("node-feature-discovery", "nfd-worker")
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
AGGREGATED_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList, application/json"


def read_installation(kube: Kube, listed: Release | None, wanted: WantedRelease) -> Installation:
    product = wanted.product
    namespace = listed.namespace if listed else wanted.namespace or product.namespace
    ours = ",".join(f"{key}={value}" for key, value in product.labels.items())
    credentials = [
        {**item, "kind": kind}
        for kind in ("Secret", "ConfigMap")
        for item in kube.items(_collection(namespace, kind), labels=ours)
    ]
    own = (namespace, listed.name if listed else product.chart)
    return Installation(
        product=product,
        namespace=namespace,
        namespace_object=kube.find(f"/api/v1/namespaces/{namespace}"),
        release=listed and _with_record(kube, listed),
        credentials=credentials,
        has_other_pull_secret=product.pull_secret not in map(name_of, credentials)
        and kube.find(f"{_collection(namespace, 'Secret')}/{product.pull_secret}") is not None,
        has_other_nfd=any(
            any(part in name_of(item) for part in NFD_NAMES) and _release_of(item) != own
            for item in kube.items("/apis/apps/v1/daemonsets")
        ),
    )


def read_capabilities(kube: Kube) -> Capabilities:
    """A server without aggregated discovery names its groups and versions, but no kinds."""
    found, served = kube.find("/apis", accept=AGGREGATED_DISCOVERY) or {}, []
    for group in found.get("groups") or ():
        served += [version["groupVersion"] for version in group["versions"]]
    for group in found.get("items") or ():
        for version in group.get("versions") or ():
            prefix = f"{name_of(group)}/{version['version']}"
            kinds = (dig(resource, "responseKind", "kind") for resource in version.get("resources") or ())
            served += [prefix, *(f"{prefix}/{kind}" for kind in kinds if kind)]
    return Capabilities(dig(kube.find("/version"), "gitVersion") or Capabilities.kubernetes_version, served)


def missing_crds(kube: Kube, crds: Iterable[Json], cluster: Capabilities) -> list[Json]:
    """Discovery spares reading those that are served, which are large."""

    def is_served(spec: Json) -> bool:
        kinds = (f"{spec['group']}/{version['name']}/{spec['names']['kind']}" for version in spec["versions"])
        return any(kind in cluster.api_versions for kind in kinds)

    return [crd for crd in crds if not is_served(crd["spec"]) and kube.find(f"{CRDS}/{name_of(crd)}") is None]


def create_crd(kube: Kube, crd: Json) -> None:
    kube.create(CRDS, crd)


def allow_privileged_pods(kube: Kube, current: Installation) -> None:
    metadata = {"name": current.namespace, "labels": {POD_SECURITY_LABEL: "privileged"}}
    if current.namespace_object is None:
        kube.create("/api/v1/namespaces", {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    else:
        kube.patch(f"/api/v1/namespaces/{current.namespace}", {"metadata": metadata})


def store_credential(kube: Kube, current: Installation, credential: Credential) -> None:
    collection = _collection(current.namespace, credential.kind)
    if current.stored(credential):
        kube.patch(f"{collection}/{credential.name}", {"data": credential.data})
    else:
        kube.create(collection, credential.manifest(current.product.labels))


def delete_credential(kube: Kube, namespace: str, stored: Json) -> None:
    kube.delete(f"{_collection(namespace, stored['kind'])}/{name_of(stored)}")


def _with_record(kube: Kube, listed: Release) -> Release:
    """No Helm command shows a release's chart defaults apart from the values that were given."""
    secrets = _collection(listed.namespace, "Secret")
    secret = kube.find(f"{secrets}/sh.helm.release.v1.{listed.name}.v{listed.revision}") or {}
    try:
        record = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(dig(secret, "data", "release")))))
    except (TypeError, ValueError, OSError):
        raise Unsupported(
            f"Cannot read Helm's record of the release {listed.namespace}/{listed.name}, revision {listed.revision}. "
            "If another Helm run is removing it, try again."
        ) from None
    deployed = f"owner=helm,name={listed.name},status=deployed"
    earlier = kube.items(secrets, labels=deployed) if listed.is_interrupted else []
    touched = max(int(label(secret, key) or 0) for key in ("createdAt", "modifiedAt"))
    return replace(
        listed,
        values=record.get("config") or {},
        defaults=dig(record, "chart", "values") or {},
        app_version=dig(record, "chart", "metadata", "appVersion") or "",
        manifest=record.get("manifest") or "",
        removal_jobs=[
            hook["manifest"]
            for hook in record.get("hooks") or ()
            if hook.get("kind") == "Job" and "post-delete" in hook.get("events", ())
        ],
        idle_seconds=time.time() - touched if touched else 0,
        deployed_revision=max((int(label(item, "version") or 0) for item in earlier), default=None),
    )


def _release_of(item: Json) -> tuple[str, str | None]:
    return item["metadata"]["namespace"], dig(item, "metadata", "annotations", "meta.helm.sh/release-name")


def _collection(namespace: str, kind: str) -> str:
    return f"/api/v1/namespaces/{namespace}/{kind.lower()}s"
