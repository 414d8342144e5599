"""Reading what Kubeflow runs in a cluster, and what the cluster offers it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from ..._core.documents import Json, dig, name_of
from ..._core.errors import InvalidInput
from ..._core.io.yaml import load_mapping
from ..._kube.io.client import Kube
from ..._kube.io.gpu_node import unfinished_pods
from ..._kube.resources import default_storage_class
from ..exposure import NAMESPACE as INGRESS_NAMESPACE
from ..exposure import Exposure, exposure_of
from ..images import find_images
from ..installed import RECORD_NAME, RECORD_NAMESPACE, Installed, Record, inferred_registry, parse_record, unready
from ..notebooks import FORM_KEY, NotebookForm, read_form
from ..objects import is_ours
from ..release import NAMESPACES, components_running, recognised_version
from ..secrets import PASSWORD_KEY, PUBLISHED_PASSWORD, published_in, values
from ..sizing import free_capacity
from .passwords import is_hash_of

RECORD_PATH = f"/api/v1/namespaces/{RECORD_NAMESPACE}/configmaps/{RECORD_NAME}"
SECRET_NAMESPACES = ("auth", "oauth2-proxy", "kubeflow")


@dataclass(frozen=True)
class Ground:
    """The cluster under Kubeflow."""

    kubernetes: str
    nodes: list[Json]
    pods: list[Json]
    storage_classes: list[Json]


def read_record(kube: Kube) -> Record | None:
    return parse_record(kube.find(RECORD_PATH))


def read_ground(kube: Kube) -> Ground:
    return Ground(
        kubernetes=str(dig(kube.find("/version"), "gitVersion")),
        nodes=kube.items("/api/v1/nodes"),
        pods=unfinished_pods(kube),
        storage_classes=kube.items("/apis/storage.k8s.io/v1/storageclasses"),
    )


def listed(kube: Kube, kind: str, path: str, labels: str | None = None) -> list[Json]:
    """The items of a list of built-in objects come without their kind."""
    return [{**item, "kind": kind} for item in kube.items(path, labels)]


def read_deployments(kube: Kube) -> list[Json]:
    return listed(kube, "Deployment", "/apis/apps/v1/deployments")


def read_exposure(kube: Kube, deployments: list[Json], hostname: str | None) -> Exposure:
    services = listed(kube, "Service", f"/api/v1/namespaces/{INGRESS_NAMESPACE}/services")
    gateways = [
        gateway
        for version in kube.versions("networking.istio.io")[:1]
        for gateway in listed(kube, "Gateway", f"/apis/networking.istio.io/{version}/gateways")
    ]
    return exposure_of([*services, *gateways, *deployments], hostname)


def read_kubeflow(kube: Kube) -> Installed | None:
    """None if the cluster runs no Kubeflow. Istio or cert-manager alone is none."""
    deployments = [item for item in read_deployments(kube) if item["metadata"]["namespace"] in NAMESPACES]
    running, found = components_running([name_of(item) for item in deployments]), read_record(kube)
    record = found if found and found.components else None
    if record is None and "base" not in running:
        return None
    if record:
        # A cert-manager that someone else installed is not Kubeflow's to answer for.
        deployments = [item for item in deployments if _is_own(item)]
    namespaces = sorted({item["metadata"]["namespace"] for item in deployments})
    maps = [item for name in namespaces for item in listed(kube, "ConfigMap", f"/api/v1/namespaces/{name}/configmaps")]
    form = _read_form(maps, deployments, record or Record())
    others = listed(kube, "StatefulSet", "/apis/apps/v1/namespaces/kubeflow/statefulsets")
    images = sorted({*find_images([*deployments, *others, *maps]), *(form.images if form else ())})
    secrets = [kube.readable_items(f"/api/v1/namespaces/{name}/secrets") for name in SECRET_NAMESPACES]
    ground = read_ground(kube)
    return Installed(
        managed=record is not None,
        version=(record.version if record else None) or recognised_version(images),
        components=tuple(record.components) if record else running,
        registry=record.registry if record else inferred_registry(images),
        images=tuple(images),
        form=form,
        exposure=read_exposure(kube, deployments, record.expose.get("hostname") if record else None),
        published_secrets=None if None in secrets else _published([item for part in secrets for item in part or ()]),
        not_ready=[sentence for item, sentence in unready([*deployments, *others])],
        kubernetes=ground.kubernetes,
        room=free_capacity(ground.nodes, ground.pods),
        default_storage_class=default_storage_class(ground.storage_classes),
    )


def _published(secrets: list[Json]) -> list[str]:
    """Also where the published password was only hashed anew."""
    rehashed = {
        f"{item['metadata']['namespace']}/{name_of(item)} {PASSWORD_KEY}"
        for item in secrets
        if is_hash_of(PUBLISHED_PASSWORD, values(item).get(PASSWORD_KEY))
    }
    return sorted({*published_in(secrets), *rehashed})


def _is_own(deployment: Json) -> bool:
    return deployment["metadata"]["namespace"] != "cert-manager" or is_ours(deployment)


def _read_form(maps: list[Json], deployments: list[Json], record: Record) -> NotebookForm | None:
    """Forms of earlier releases may lie about, so the one that is mounted comes first."""
    volumes = [volume for item in deployments for volume in dig(item, "spec", "template", "spec", "volumes") or ()]
    mounted = {dig(volume, "configMap", "name") for volume in volumes}
    forms = sorted(
        (item for item in maps if dig(item, "data", FORM_KEY)), key=lambda item: name_of(item) not in mounted
    )
    for item in forms[:1]:
        with suppress(InvalidInput):
            return read_form(load_mapping(item["data"][FORM_KEY], FORM_KEY), record.notebooks, record.registry)
    return None
