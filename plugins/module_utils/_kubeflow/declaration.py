"""What a task declares for Kubeflow, and how that combines with what earlier runs declared."""

from __future__ import annotations

import re
import uuid
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os.path import abspath, expanduser
from typing import Any

from .._core.documents import Json, dig, merged, name_of
from .._core.errors import InvalidInput, PreconditionFailed, Unsupported
from .._core.text import as_list, dns_label, listing, optional_name, version_numbers, whole_number
from .._core.url import download_url, shown
from .._operators.images import parse_registry
from .exposure import parse_expose
from .images import parse_overrides
from .installed import Record
from .notebooks import parse_notebooks
from .objects import CLAIM
from .release import (
    COMPONENTS,
    DEFAULT_COMPONENTS,
    DEFAULT_VERSION,
    EVERYTHING,
    EXTRAS,
    OLDEST_INSTALLABLE,
    RELEASES,
    parse_components,
    parse_version,
    with_needs,
)
from .secrets import BCRYPT_HASH, PASSWORD_KEY, PUBLISHED_HASH, PUBLISHED_PASSWORD

EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
MOST_PASSWORD_BYTES = 72
BYTE_ORDER_MARK = "\ufeff"
# With kustomize 5.8, some releases leave their sample user's variable as it is.
SAMPLE_OWNERS = ("user@example.com", "$(user)")
PUBLISHED_REFUSAL = "user: this is the default password that Kubeflow publishes. Choose another password."


@dataclass(frozen=True)
class Wanted:
    """None, or a missing key, keeps what was declared before. An empty text returns to the default."""

    present: bool = True
    version: str | None = None
    source: str | None = None
    checksum: str | None = None
    components: tuple[str, ...] | None = None
    everything: bool = False
    registry: str | None = None
    image_overrides: dict[str, str] | None = None
    storage_class: str | None = None
    user: Json = field(default_factory=dict)
    password: str | None = field(default=None, repr=False)
    password_hash: str | None = field(default=None, repr=False)
    notebooks: Json = field(default_factory=dict)
    expose: Json = field(default_factory=dict)
    delete_data: bool = False
    timeout: int = 1800


def wanted_kubeflow(params: Mapping[str, Any]) -> Wanted:
    user = params["user"] or {}
    everything = EVERYTHING in (str(name).strip().lower() for name in as_list(params["components"]))
    if params["delete_data"] and (params["state"] == "present" or not (params["components"] is None or everything)):
        raise InvalidInput(
            "delete_data deletes the data of all of Kubeflow, so it needs state: absent and cannot be combined with "
            "components."
        )
    return Wanted(
        present=params["state"] == "present",
        version=parse_version(params["version"]),
        source=_parse_source(params["source"]),
        checksum=_parse_checksum(params["checksum"]),
        components=parse_components(params["components"]),
        everything=everything,
        registry=_parse_registry(params["registry"]),
        image_overrides=parse_overrides(params["image_overrides"]),
        storage_class=params["storage_class"] and params["storage_class"].strip(),
        user=_parse_user(user),
        password=_parse_password(user.get("password")),
        password_hash=_parse_hash(user.get("password_hash")),
        notebooks=parse_notebooks(params["notebooks"]),
        expose=parse_expose(params["expose"]),
        delete_data=params["delete_data"],
        timeout=whole_number(params["timeout"], "timeout", 1),
    )


def is_url(source: str) -> bool:
    return "://" in source


def _parse_source(value: str | None) -> str | None:
    source = value and value.strip().removeprefix("file://")
    if not source:
        return source
    return download_url(source, "source") if is_url(source) else abspath(expanduser(source))


def _parse_checksum(value: str | None) -> str | None:
    checksum = value and value.strip().lower().removeprefix("sha256:")
    if checksum and not re.fullmatch(r"[0-9a-f]{64}", checksum):
        raise InvalidInput("checksum must be a SHA-256, as 64 hexadecimal digits.")
    return checksum


def _parse_registry(value: str | None) -> str | None:
    try:
        return parse_registry(value) if value and value.strip() else value and ""
    except InvalidInput:
        raise InvalidInput(
            "registry must be a host name that has a dot or a port, optionally followed by a lower-case path, such "
            "as registry.example.com/mirror. It must not contain a user name or password."
        ) from None


def _parse_user(user: Mapping[str, Any]) -> Json:
    if user.get("password") is not None and user.get("password_hash") is not None:
        raise InvalidInput("user takes password or password_hash, not both.")
    email = optional_name(user.get("email"), "user.email")
    if email and not EMAIL.fullmatch(email):
        raise InvalidInput("user.email must be an address such as ml@example.com.")
    profile = None if user.get("profile") is None else dns_label(user["profile"], "user.profile")
    return {key: value for key, value in {"email": email and email.lower(), "profile": profile}.items() if value}


def _parse_password(value: str | None) -> str | None:
    # A login form takes no line end, but a file or a YAML block adds one, and some editors a byte order mark.
    password = value and value.removeprefix(BYTE_ORDER_MARK).strip("\r\n")
    if password == PUBLISHED_PASSWORD:
        raise InvalidInput(PUBLISHED_REFUSAL)
    if password is not None and not 0 < len(password.encode()) <= MOST_PASSWORD_BYTES:
        raise InvalidInput(f"user.password must have 1 to {MOST_PASSWORD_BYTES} bytes, which is bcrypt's limit.")
    return password


def _parse_hash(value: str | None) -> str | None:
    # htpasswd puts a name and a colon first.
    hashed = value and value.removeprefix(BYTE_ORDER_MARK).strip().rpartition(":")[2]
    if hashed == PUBLISHED_HASH:
        raise InvalidInput(PUBLISHED_REFUSAL)
    if hashed is not None and not BCRYPT_HASH.fullmatch(hashed):
        raise InvalidInput("user.password_hash must be a bcrypt hash with a cost of 10 to 16, as Dex requires.")
    return hashed


def left_after_removal(wanted: Wanted, before: Record) -> list[str]:
    """What was installed only for a removed component goes with it."""
    if wanted.components is None or wanted.everything:
        return []
    left = [name for name in before.chosen if name not in wanted.components]
    for name in wanted.components:
        if users := [other for other in left if name in with_needs([other])]:
            raise PreconditionFailed(f"{name} cannot be removed, because it is needed by {listing(users)}.")
    return left


def declared_record(wanted: Wanted, before: Record) -> Record:
    """Its components are settled once the source has been read."""
    is_new_version = wanted.version is not None and before.version not in (None, wanted.version)
    if is_new_version and before.source and wanted.source is None:
        raise InvalidInput(
            f"Kubeflow was installed from {before.source}. Give source with the new version, or set source to an "
            "empty string to download the release from GitHub."
        )
    source = before.source if wanted.source is None else shown_source(wanted.source) or None
    is_same_source = source == before.source
    version = wanted.version or (before.version if is_same_source or not source else None)
    if not source and not version and before.chosen:
        raise InvalidInput("The installed release is not known, so it cannot be downloaded. Give version.")
    version = version or (None if source else DEFAULT_VERSION)
    if version and version_numbers(version) < OLDEST_INSTALLABLE:
        raise Unsupported(f"Kubeflow {version} is too old for this module, which installs v1.9 and later.")
    kept_checksum = before.checksum if is_same_source and not is_new_version else None
    is_new_user = wanted.user.get("email", before.user.get("email")) != before.user.get("email")
    chosen = {*before.chosen, *(wanted.components or ())} if wanted.present else left_after_removal(wanted, before)
    registry = _kept(wanted.registry, before.registry)
    return replace(
        before,
        version=version,
        source=source,
        checksum=_kept(wanted.checksum, kept_checksum),
        chosen=[name for name in COMPONENTS if name in chosen],
        registry=registry,
        image_overrides=before.image_overrides if wanted.image_overrides is None else wanted.image_overrides,
        # Another release or registry has to be filled anew in any case.
        old_istio_mirror=before.old_istio_mirror and not is_new_version and registry == before.registry,
        storage_class=_kept(wanted.storage_class, before.storage_class),
        user=_with_profile({**({} if is_new_user else before.user), **wanted.user}),
        notebooks={**before.notebooks, **wanted.notebooks},
        expose=merged(before.expose, wanted.expose),
    )


def source_version(wanted: Wanted, before: Record, record: Record, seen: str | None) -> str | None:
    """`seen` is what the source's images show. A release outside the table may share those with one inside."""
    expected = wanted.version or (before.version if before.chosen else None)
    if seen and expected in RELEASES and seen != expected:
        said = f"version is {expected}" if wanted.version else f"{expected} is installed"
        raise InvalidInput(
            f"{said}, but the source contains release {seen}. To install that release, set version: {seen}."
        )
    return wanted.version or (record.version if record.version not in RELEASES else None) or seen or record.version


def shown_source(source: str) -> str:
    return shown(source) if is_url(source) else source


def _kept(declared: str | None, before: str | None) -> str | None:
    return before if declared is None else declared or None


def _with_profile(user: Json) -> Json:
    if "email" not in user:
        return user
    derived = f"kubeflow-{re.sub(r'[^a-z0-9]+', '-', user['email']).strip('-')}"[:63].rstrip("-")
    return {"profile": derived, **user}


def with_components(record: Record, wanted: Wanted, before: Record, offered: Collection[str], whole: bool) -> Record:
    """`offered` is what the source has. A rendered file is `whole`: nothing in it says what belongs to what."""
    chosen = [name for name in record.chosen if name in offered or name in before.chosen or not wanted.everything]
    if whole and wanted.present and wanted.components is None:
        needs = {need for name in offered for need in COMPONENTS[name].needs}
        chosen += [name for name in offered if name not in needs]
    chosen = [name for name in COMPONENTS if name in (chosen or DEFAULT_COMPONENTS)]
    components = with_needs(chosen)
    if missing := [name for name in components if name not in offered and name != EXTRAS]:
        raise InvalidInput(
            f"The source has no {listing(missing)}. Its components are: {listing(offered, 20) or 'none'}."
        )
    if whole and (more := [name for name in offered if name not in components]):
        raise InvalidInput(
            f"A rendered file is always applied completely, and this file also has {listing(more, 20)}. Add those to "
            "components, or render the file without them."
        )
    # Kubeflow is never exposed without a login, so removing the login also removes the exposure.
    expose = record.expose if wanted.present or "oauth2_proxy" in components else {}
    return replace(record, chosen=chosen, components=list(components), expose=expose)


def setting_lines(before: Record, after: Record) -> list[str]:
    name = f"Kubeflow {after.version}" if after.version else "Kubeflow"
    added, gone = (
        [item for item in new.components if item not in old.components]
        for old, new in ((before, after), (after, before))
    )
    lines = [f"{name}: {verb} {', '.join(items)}" for verb, items in (("install", added), ("remove", gone)) if items]
    if before.components and after.components:
        old, new = before.settings, after.settings
        for key in (key for key in new if key != "components" and old[key] != new[key]):
            is_short = not isinstance(new[key], (dict, list))
            lines.append(f"Kubeflow {key}: {f'{old[key] or None} -> {new[key] or None}' if is_short else 'change'}")
    return lines or ([] if before == after else ["Kubeflow: update its record"])


def with_user(config: Json, email: str) -> Json:
    """Dex's configuration, with this user in place of the sample one."""
    others = [item for item in config.get("staticPasswords") or () if item.get("hashFromEnv") != PASSWORD_KEY]
    own = {
        "email": email,
        "hashFromEnv": PASSWORD_KEY,
        "username": email.partition("@")[0],
        "userID": str(uuid.uuid5(uuid.NAMESPACE_URL, f"mailto:{email}")),
    }
    return {**config, "staticPasswords": [own, *others]}


def with_profile(objects: Sequence[Json], record: Record) -> list[Json]:
    """Without the sample user's workspace, and with the declared user's."""
    kept = [
        item
        for item in objects
        if not (item["kind"] == "Profile" and dig(item, "spec", "owner", "name") in SAMPLE_OWNERS)
        and not (item["kind"] == "ConfigMap" and name_of(item).startswith("default-install-config"))
    ]
    if "profiles" not in record.components or "email" not in record.user:
        return kept
    name, spec = record.user["profile"], {"owner": {"kind": "User", "name": record.user["email"]}}
    if any(item["kind"] == "Profile" and name_of(item) == name for item in kept):
        return kept
    return [*kept, {"apiVersion": "kubeflow.org/v1beta1", "kind": "Profile", "metadata": {"name": name}, "spec": spec}]


def with_storage_class(objects: Sequence[Json], name: str | None) -> list[Json]:
    return [
        merged(item, {"spec": {"storageClassName": name}}) if name and lacks_storage_class(item) else item
        for item in objects
    ]


def lacks_storage_class(item: Json) -> bool:
    return item["kind"] == CLAIM and dig(item, "spec", "storageClassName") is None
