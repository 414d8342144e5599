"""The content library from which a Supervisor takes its Kubernetes releases."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._core.documents import without_none
from .._core.errors import Ambiguous, InvalidInput, NotFound, PreconditionFailed
from .._core.text import counted, listing, near_names, one_name, optional_name, quoted_text, tidy
from .._core.url import download_url, shown
from .supervisor import Supervisor

GLOBAL_PERMISSION = "An account sees content libraries only with a global permission, such as Read-only."
LOST_RELEASES = "running clusters could scale or upgrade only with the releases that remain"


@dataclass(frozen=True)
class Subscription:
    """In a request, None is a setting that was left out."""

    url: str | None = None
    on_demand: bool | None = None
    automatic_sync: bool | None = None
    thumbprint: str | None = None
    username: str | None = None


@dataclass(frozen=True)
class Library:
    """`id` is None for one that is yet to be made, and `subscription` for a local one."""

    id: str | None
    name: str
    datastore: str | None
    subscription: Subscription | None
    last_sync_time: str | None = None
    item_count: int | None = None

    @property
    def has_synced(self) -> bool:
        return bool(self.last_sync_time and self.item_count)


@dataclass(frozen=True)
class Datastore:
    name: str
    moid: str
    accessible: bool


@dataclass(frozen=True)
class Request:
    name: str
    datastore: str | None
    subscription: Subscription
    sync: bool
    password: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class SourceChange:
    """Making a library a Supervisor's source of releases. Libraries are given by name."""

    before: Sequence[str]
    library: str
    keeps_others: bool

    @property
    def after(self) -> list[str]:
        return [*(self.before if self.keeps_others else ()), self.library]

    def describe(self, supervisor: Supervisor) -> str:
        replaced = "" if self.keeps_others else listing(f"'{name}'" for name in self.before)
        instead = replaced and f", instead of {replaced}"
        return f"{supervisor.name}: take Kubernetes releases from library '{self.library}'{instead}"


def parse_request(params: Mapping[str, Any]) -> Request:
    url, thumbprint = params["subscription_url"], params["ssl_thumbprint"]
    subscription = Subscription(
        url=None if url is None else download_url(url, "subscription_url"),
        on_demand=params["on_demand"],
        automatic_sync=params["automatic_sync"],
        thumbprint=None if thumbprint is None else _thumbprint(quoted_text(thumbprint, "ssl_thumbprint")),
        username=optional_name(params["subscription_username"], "subscription_username"),
    )
    if bool(subscription.username) != bool(params["subscription_password"]):
        raise InvalidInput("Give subscription_username and subscription_password together.")
    datastore = optional_name(params["datastore"], "datastore")
    return Request(
        one_name(params["name"], "name"), datastore, subscription, params["sync"], params["subscription_password"]
    )


def _thumbprint(text: str) -> str:
    digits = re.sub(r"[:\s]", "", text).upper()
    if not re.fullmatch(r"[0-9A-F]{40}|[0-9A-F]{64}", digits):
        raise InvalidInput(f"ssl_thumbprint: '{text}' is not a SHA-1 or SHA-256 hash in hexadecimal.")
    return ":".join(re.findall("..", digits))


def ids_named(wanted: str, names: Mapping[str, str]) -> list[str]:
    return [key for key, name in names.items() if key == wanted or tidy(name) == tidy(wanted)]


def near_libraries(wanted: str, names: Collection[str]) -> str:
    return near_names(wanted, names) if names else f" None is visible. {GLOBAL_PERMISSION}"


def choose(candidates: Sequence[Library], request: Request) -> Library | None:
    """Names need not be unique, so the subscription URL decides between libraries of the same name."""
    url = request.subscription.url
    fitting = [item for item in candidates if item.subscription and item.subscription.url == url] or candidates
    if len(fitting) > 1:
        ids = listing(sorted(str(item.id) for item in fitting))
        raise Ambiguous(
            f"{len(fitting)} content libraries are named '{request.name}': {ids}. Give the id in the option name."
        )
    return fitting[0] if fitting else None


def find_datastore(wanted: str, datastores: Sequence[Datastore], supervisor: Supervisor) -> Datastore:
    for datastore in datastores:
        if wanted == datastore.moid or tidy(wanted) == tidy(datastore.name):
            return datastore
    hint = near_names(wanted, (item.name for item in datastores))
    raise NotFound(f"The hosts of cluster '{supervisor.name}' have no datastore '{wanted}'.{hint}")


def new_library(request: Request, datastore: Datastore | None, names: Sequence[str]) -> Library:
    if request.subscription.url is None or datastore is None:
        raise NotFound(
            f"There is no content library '{request.name}'.{near_libraries(request.name, names)} "
            "To create it, give subscription_url and datastore."
        )
    if not datastore.accessible:
        raise PreconditionFailed(f"Datastore '{datastore.name}' is not accessible, so it cannot hold a library.")
    # A release feed holds hundreds of gigabytes, of which a Supervisor uses a few images.
    defaults = Subscription(on_demand=True, automatic_sync=True)
    return Library(None, request.name, datastore.moid, replace(defaults, **_given(request.subscription)))


def edited_library(current: Library, request: Request, datastore: Datastore | None) -> Library:
    if datastore and datastore.moid != current.datastore:
        raise PreconditionFailed(
            f"Content library '{current.name}' is not on datastore '{datastore.name}', and a library cannot move to "
            "another datastore. Remove the option datastore, or choose a new name to create a second library."
        )
    if current.subscription:
        return replace(current, subscription=replace(current.subscription, **_given(request.subscription)))
    if _given(request.subscription) or request.sync:
        raise PreconditionFailed(
            f"Content library '{current.name}' is a local library, which cannot subscribe or sync. To use it as it "
            "is, set only the option name. To create a subscribed library, choose another name."
        )
    return current


def _given(subscription: Subscription) -> dict[str, Any]:
    return without_none(vars(subscription))


def needs_probe(current: Library | None, wanted: Library) -> bool:
    """Whether vCenter has yet to prove that it can read the feed."""
    old, new = (current.subscription if current else None) or Subscription(), wanted.subscription or Subscription()
    return (old.url, old.thumbprint, old.username) != (new.url, new.thumbprint, new.username)


def password_for(wanted: Library, request: Request) -> str | None:
    if wanted.subscription and wanted.subscription.username and not request.password:
        raise InvalidInput(
            f"The subscription of library '{wanted.name}' has a login, which vCenter needs in order to test the "
            "changed subscription. Give subscription_username and subscription_password."
        )
    return request.password


def refuse_replacing(sources: Sequence[Library], wanted: Library, keeps_others: bool, supervisor: Supervisor) -> None:
    """For a library that is to become a source."""
    working = listing(f"'{item.name}' ({counted(item.item_count, 'item')})" for item in sources if item.item_count)
    today = f"The Supervisor of '{supervisor.name}' takes its Kubernetes releases from library {working}"
    if working and wanted.subscription is None and not wanted.item_count:
        raise PreconditionFailed(
            f"{today}, and library '{wanted.name}' is empty. Add releases to it first, or set force."
        )
    if working and not keeps_others:
        raise PreconditionFailed(
            f"{today}, and can have only one such library. If library '{wanted.name}' replaced it, {LOST_RELEASES}. "
            "Set name to the current library, or set force."
        )


def refuse_another_feed(current: Library, wanted: Library) -> None:
    """A new signature on the same address is the same feed."""
    old, new = (settings(item)["subscription_url"] for item in (current, wanted))
    if current.item_count and old != new:
        raise PreconditionFailed(
            f"Library '{current.name}' contains {counted(current.item_count, 'item')} from {old}. If the items from "
            f"{new} replaced them, {LOST_RELEASES}. Remove the option subscription_url, or set force."
        )


def needs_sync(current: Library, wanted: Library, request: Request) -> bool:
    if current.subscription is None or wanted.subscription is None:
        return False
    return request.sync or not current.has_synced or current.subscription.url != wanted.subscription.url


def settings(library: Library) -> dict[str, Any]:
    subscription = library.subscription or Subscription()
    return {
        "subscription_url": subscription.url and shown(subscription.url),
        "on_demand": subscription.on_demand,
        "automatic_sync": subscription.automatic_sync,
        "ssl_thumbprint": subscription.thumbprint,
        "subscription_username": subscription.username,
    }


def describe_creation(library: Library) -> str:
    return f"{library.name}: create, subscribed to {settings(library)['subscription_url']}"


def _shown_setting(value: object) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value) or "none"


def describe_edit(current: Library, wanted: Library) -> list[str]:
    old, new = settings(current), settings(wanted)
    lines = [
        f"{current.name}: {key} {_shown_setting(old[key])} -> {_shown_setting(value)}"
        for key, value in new.items()
        if old[key] != value
    ]
    return lines or ([f"{current.name}: renew the signed subscription_url"] if current != wanted else [])


def library_row(library: Library, datastores: Sequence[Datastore], supervisor: Supervisor) -> dict[str, Any]:
    names = {item.moid: item.name for item in datastores}
    return {
        "id": library.id,
        "name": library.name,
        "type": "subscribed" if library.subscription else "local",
        "datastore": {"name": names.get(library.datastore), "moid": library.datastore} if library.datastore else None,
        **settings(library),
        "last_sync_time": library.last_sync_time,
        "item_count": library.item_count,
        "supervisor": {"name": supervisor.name, "moid": supervisor.moid},
    }
