"""From a source and a declaration to the objects that should exist."""

from __future__ import annotations

import ssl
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..._core.documents import Json, dig, merged, name_of
from ..._core.errors import InvalidInput
from ..._core.io.yaml import dump, load_all, load_mapping
from ..._core.text import free_text, listing
from ..declaration import (
    PUBLISHED_REFUSAL,
    Wanted,
    shown_source,
    source_version,
    with_components,
    with_profile,
    with_storage_class,
    with_user,
)
from ..exposure import TLS_SECRET, WHY_TLS, exposure_of
from ..images import find_images, image_rows, mentions_left, replacement, with_images, with_registry
from ..installed import Record
from ..notebooks import FORM_KEY, NotebookForm, read_form, with_defaults, with_form_images
from ..objects import parse_objects
from ..ownership import is_part_of
from ..release import COMPONENTS, EXTRAS, archive_url, components_running, recognised_version
from ..secrets import LOGIN, PASSWORD_KEY, PUBLISHED_PASSWORD, as_stored, encoded, stored_values, with_own_secrets
from . import kustomize
from .passwords import hash_of, is_hash_of
from .source import fetch

DEX_CONFIG = "config.yaml"


@dataclass(frozen=True)
class Rendered:
    record: Record
    objects: list[Json]
    warnings: list[str]


@dataclass(frozen=True)
class Tailored:
    objects: list[Json]
    form: NotebookForm | None
    images: list[Json]
    images_left: list[str]


def render(wanted: Wanted, before: Record, record: Record, has_cert_manager: bool) -> Rendered:
    """The source's objects for the chosen components, and the record with those and the version settled."""
    source = wanted.source or record.source or archive_url(str(record.version))
    name, warnings = shown_source(source), []
    reused = ["cert_manager"] if has_cert_manager else []
    with tempfile.TemporaryDirectory(prefix="gpuops-kubeflow-") as folder:
        found = fetch(source, record.checksum, Path(folder, "source"))
        if isinstance(found, bytes):
            objects = parse_objects(load_all(found, name), name)
            offered = components_running([name_of(item) for item in objects if item["kind"] == "Deployment"])
            needs_it = any("cert_manager" in COMPONENTS[component].needs for component in offered)
            offered = tuple(dict.fromkeys([*(reused if needs_it else ()), *offered]))
            record = with_components(record, wanted, before, offered, whole=True)
        else:
            example = kustomize.read_example(found)
            owners = example.owners
            record = with_components(record, wanted, before, list(dict.fromkeys(owners.values())), whole=False)
            extras = [entry for (_folder, entry), owner in owners.items() if owner == EXTRAS]
            if extras and record.source and EXTRAS not in record.components:
                warnings.append(
                    f"These entries of the source were skipped: {listing(extras)}. To install them, add {EXTRAS} to "
                    "components."
                )
            built = kustomize.build(found, example, record.components, Path(folder, "build"))
            objects = parse_objects(load_all(built, "What kustomize built"), name)
    objects = [as_stored(item) for item in objects if not any(is_part_of(item, component) for component in reused)]
    seen = recognised_version(find_images(item for item in objects if item["kind"] == "Deployment"))
    version = source_version(wanted, before, record, seen) if record.source else record.version
    return Rendered(replace(record, version=version), objects, warnings)


def tailor(objects: Sequence[Json], record: Record) -> Tailored:
    """Everything that needs no secret: the user's name, the storage class, the notebook form, the images."""
    objects = [_with_overrides(item, record) for item in objects]
    objects = [
        _with_login(item, record) for item in with_storage_class(with_profile(objects, record), record.storage_class)
    ]
    public = [_with_form(item, record, None) for item in objects]
    listed = _form_of(public, record, None)
    if record.notebooks and "notebooks" in record.components and listed is None:
        raise InvalidInput(f"notebooks cannot be applied, because the source has no ConfigMap with {FORM_KEY}.")
    sources = sorted({*find_images(public), *(listed.images if listed else ())})
    rows = image_rows(sources, record.registry)
    if not record.registry:
        return Tailored(public, listed, rows, [])
    private = with_registry([_with_form(item, record, record.registry) for item in objects], record.registry)
    left = mentions_left(private, record.registry, sources)
    return Tailored(private, _form_of(private, record, record.registry), rows, left)


def _with_overrides(item: Json, record: Record) -> Json:
    def change(image: str) -> str:
        return replacement(image, record.image_overrides, follows_istio=not record.old_istio_mirror)

    if item["kind"] != "ConfigMap" or not dig(item, "data", FORM_KEY):
        return with_images([item], change)[0]
    config = with_form_images(load_mapping(item["data"][FORM_KEY], FORM_KEY), change)
    return merged(item, {"data": {FORM_KEY: dump(config)}})


def _with_login(item: Json, record: Record) -> Json:
    text = dig(item, "data", DEX_CONFIG) if item["kind"] == "ConfigMap" else None
    if not text or PASSWORD_KEY not in text or "email" not in record.user:
        return item
    config = with_user(load_mapping(text, "Dex's configuration"), record.user["email"])
    return merged(item, {"data": {DEX_CONFIG: dump(config)}})


def _with_form(item: Json, record: Record, registry: str | None) -> Json:
    if item["kind"] != "ConfigMap" or not dig(item, "data", FORM_KEY):
        return item
    config = load_mapping(item["data"][FORM_KEY], FORM_KEY)
    config = with_defaults(config, record.notebooks, record.gpu_resources, record.storage_class, registry)
    return merged(item, {"data": {FORM_KEY: dump(config)}})


def _form_of(objects: Sequence[Json], record: Record, registry: str | None) -> NotebookForm | None:
    texts = [dig(item, "data", FORM_KEY) for item in objects if item["kind"] == "ConfigMap"]
    return next((read_form(load_mapping(text, FORM_KEY), record.notebooks, registry) for text in texts if text), None)


def with_secrets(objects: Sequence[Json], wanted: Wanted, record: Record, live: Sequence[Json]) -> list[Json]:
    known = stored_values(live)
    if any(item["kind"] == "Secret" and PASSWORD_KEY in (item.get("data") or ()) for item in objects):
        stored = known.get(LOGIN)
        if wanted.password_hash not in (None, stored) and is_hash_of(PUBLISHED_PASSWORD, wanted.password_hash):
            raise InvalidInput(PUBLISHED_REFUSAL)
        hashed = hash_of(wanted.password, stored) if wanted.password else wanted.password_hash or stored
        if not hashed or "email" not in record.user:
            raise InvalidInput(
                "Kubeflow needs a user to log in as, because its published sample user is never installed. Give "
                "user.email, and user.password or user.password_hash."
            )
        known[LOGIN] = hashed
    return with_own_secrets(objects, known)


def certificate_data(expose: Mapping[str, Any] | None, live: Sequence[Json]) -> Json | None:
    """The declared certificate and key as a Secret holds them, or else those of an earlier run."""
    if not expose or expose.get("certificate") is None:
        return next((it.get("data") for it in live if it["kind"] == "Secret" and name_of(it) == TLS_SECRET), None)
    texts = {
        key: free_text(expose[option]).lstrip("\ufeff") + "\n"
        for key, option in (("tls.crt", "certificate"), ("tls.key", "private_key"))
    }
    with tempfile.TemporaryDirectory(prefix="gpuops-kubeflow-") as folder:
        for name, text in texts.items():
            Path(folder, name).touch(0o600)
            Path(folder, name).write_text(text, "utf-8")
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(Path(folder, "tls.crt"), Path(folder, "tls.key"), password=lambda: b"")
        except ssl.SSLError as error:
            is_mismatch = "MISMATCH" in str(error) or "NO_CERTIFICATE_ASSIGNED" in str(error)
            raise InvalidInput(
                "expose.private_key is not the key of expose.certificate."
                if is_mismatch
                else (
                    "expose.certificate and expose.private_key must be PEM text, not paths. The key must not be "
                    "encrypted."
                )
            ) from None
    return {name: encoded(text) for name, text in texts.items()}


def check_exposure(objects: Sequence[Json]) -> list[str]:
    """A source may have been edited to expose Kubeflow by itself. Gives the warnings."""
    exposure = exposure_of(objects)
    if exposure.type != "none" and not exposure.tls:
        raise InvalidInput(
            f"The source exposes Kubeflow's gateway without TLS. {WHY_TLS} Leave the Service istio-ingressgateway "
            "as ClusterIP, and use expose."
        )
    return [] if exposure.secure_cookies else ["The source switches secure cookies off (APP_SECURE_COOKIES)."]
