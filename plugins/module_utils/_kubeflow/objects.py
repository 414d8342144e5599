"""Kubernetes objects in a bundle: their identity, their order, our mark on them, and whether they differ."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from .._core.documents import Json, dig, label, merged, name_of
from .._core.errors import InvalidInput
from .._core.limits import MOST_KUBEFLOW_OBJECTS, require_at_most

OWNER_LABEL = "gpuops.vsphere/kubeflow"
DIGEST = "gpuops.vsphere/digest"
CONFIGURATION_DIGEST = "gpuops.vsphere/configuration"
CRD, CLAIM = "CustomResourceDefinition", "PersistentVolumeClaim"
WEBHOOK_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
# Istio's and Knative's controllers rewrite these in their own webhooks.
WEBHOOK_FIELDS_OF_CONTROLLERS = ("rules", "failurePolicy", "namespaceSelector", "objectSelector")
REFERENCES = {
    "secretKeyRef": "Secret",
    "secretRef": "Secret",
    "secret": "Secret",
    "configMapKeyRef": "ConfigMap",
    "configMapRef": "ConfigMap",
    "configMap": "ConfigMap",
}
MOST_LINES = 12


class Key(NamedTuple):
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


def group_of(item: Json) -> str:
    return str(item.get("apiVersion", "")).rpartition("/")[0]


def kind_of(item: Json) -> str:
    """With its group, unless it is Kubernetes' own: two projects have a Certificate."""
    group = group_of(item)
    return f"{item['kind']}.{group}" if "." in group and not group.endswith(".k8s.io") else str(item["kind"])


def key_of(item: Json) -> Key:
    return Key(kind_of(item), item["metadata"].get("namespace") or "", name_of(item))


def parse_objects(documents: Iterable[Any], what: str) -> list[Json]:
    objects: list[Any] = []
    for document in documents:
        objects += document.get("items") or () if dig(document, "kind") == "List" else [document]
    require_at_most(len(objects), MOST_KUBEFLOW_OBJECTS, f"objects in {what}", "Is it a Kubeflow release?")
    for number, item in enumerate(objects, 1):
        parts = (dig(item, "apiVersion"), dig(item, "kind"), dig(item, "metadata", "name"))
        if not all(isinstance(part, str) and part for part in parts):
            raise InvalidInput(
                f"Document {number} of {what} is not a Kubernetes object with apiVersion, kind and metadata.name. A "
                "file that you give as source must contain the output of kustomize build."
            )
    if not objects:
        raise InvalidInput(f"{what} contains no Kubernetes object.")
    return objects


def in_order(objects: Sequence[Json]) -> list[Json]:
    """Prerequisites first, and otherwise the release's order, which puts Istio's injector before its users."""
    twice = [key for key, count in Counter(map(key_of, objects)).items() if count > 1]
    if twice:
        raise InvalidInput(f"The source has {twice[0]} twice.")
    ranks = {"Namespace": 0, CRD: 1, WEBHOOK_KINDS[0]: 2, "ServiceAccount": 3, "Secret": 3, WEBHOOK_KINDS[1]: 5}
    return sorted(objects, key=lambda item: ranks.get(item["kind"], 4))


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _mark(item: Json) -> str:
    """Tied to the name, so that a copy which someone makes of our object is not ours."""
    return digest([item["kind"], *key_of(item)[1:]])[:16]


def is_ours(item: Json) -> bool:
    return label(item, OWNER_LABEL) == _mark(item)


def marked(item: Json) -> Json:
    return merged(item, {"metadata": {"labels": {OWNER_LABEL: _mark(item)}, "annotations": {DIGEST: digest(item)}}})


def without_others_fields(item: Json) -> Json:
    """Without what a controller fills in, which each apply would otherwise wipe."""
    kept = {key: value for key, value in item.items() if key != "status" and value is not None}
    if kept.get("aggregationRule"):
        kept.pop("rules", None)
    if kept["kind"] in WEBHOOK_KINDS:
        kept["webhooks"] = [_without_empty_ca(hook) for hook in kept.get("webhooks") or ()]
    if kept["kind"] == CRD and (hook := dig(kept, "spec", "conversion", "webhook")):
        conversion = {**kept["spec"]["conversion"], "webhook": _without_empty_ca(hook)}
        kept["spec"] = {**kept["spec"], "conversion": conversion}
    return kept


def _without_empty_ca(hook: Json) -> Json:
    is_empty = dig(hook, "clientConfig", "caBundle") in (None, "", "Cg==")
    return merged(hook, {"clientConfig": {"caBundle": None}}) if is_empty and "clientConfig" in hook else hook


def with_restarts(objects: Sequence[Json]) -> list[Json]:
    """Pods read their Secrets and ConfigMaps when they start, so their template changes along with those."""
    contents = {key_of(item): item.get("data") for item in objects if item["kind"] in ("Secret", "ConfigMap")}
    result = []
    for item in objects:
        pod = dig(item, "spec", "template", "spec") if group_of(item) == "apps" else None
        used = sorted({Key(kind, key_of(item).namespace, name) for kind, name in _references(pod)} & contents.keys())
        stamp = {"annotations": {CONFIGURATION_DIGEST: digest([contents[key] for key in used])}}
        result.append(merged(item, {"spec": {"template": {"metadata": stamp}}}) if used else item)
    return result


def _references(value: Any) -> Iterator[tuple[str, str]]:
    for key, part in value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ()):
        if key in REFERENCES:
            yield REFERENCES[key], dig(part, "name") or dig(part, "secretName") or ""
        else:
            yield from _references(part)


def is_as_last_applied(wanted: Json, live: Json) -> bool:
    return bool(dig(wanted, "metadata", "annotations", DIGEST) == dig(live, "metadata", "annotations", DIGEST))


def cannot_be_edited(wanted: Json, live: Json) -> bool:
    """Kubernetes never changes a workload's selector or a binding's role, and releases do."""
    if group_of(wanted) == "apps":
        return bool(dig(wanted, "spec", "selector") != dig(live, "spec", "selector"))
    is_binding = group_of(wanted) == "rbac.authorization.k8s.io"
    return is_binding and any(dig(wanted, "roleRef", key) != dig(live, "roleRef", key) for key in ("kind", "name"))


def comparable(item: Json) -> Json:
    kept = {key: value for key, value in item.items() if key not in ("apiVersion", "status")}
    kept["metadata"] = {key: item["metadata"].get(key) for key in ("labels", "annotations")}
    if item["kind"] in WEBHOOK_KINDS:
        kept["webhooks"] = [
            {key: value for key, value in hook.items() if key not in WEBHOOK_FIELDS_OF_CONTROLLERS}
            for hook in item.get("webhooks") or ()
        ]
    return kept


def is_within(wanted: Any, live: Any) -> bool:
    """True is final. False may only mean that the server spells a value differently."""
    if isinstance(wanted, dict) and isinstance(live, dict):
        return all(is_within(value, live.get(key)) for key, value in wanted.items())
    if isinstance(wanted, list) and isinstance(live, list):
        return len(wanted) == len(live) and all(map(is_within, wanted, live))
    return wanted is None or wanted == live or (live is None and wanted in ("", [], {}))


def change_lines(keys: Sequence[Key], verb: str) -> list[str]:
    """A line for each object, or for each kind where they are many."""
    if len(keys) <= MOST_LINES:
        return [f"{key}: {verb}" for key in keys]
    kinds = Counter(key.kind for key in keys)
    return [f"{len(keys)} objects: {verb} ({', '.join(f'{count} {kind}' for kind, count in kinds.items())})"]
