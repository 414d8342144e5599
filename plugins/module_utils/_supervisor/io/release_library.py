"""Subscribes to a content library, syncs it, and makes it a Supervisor's source of Kubernetes releases."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..._core.documents import without_none
from ..._core.errors import AuthenticationFailed, PermissionDenied, PreconditionFailed, TaskFailed
from ..._core.io.waiting import wait_until
from ..._core.url import shown
from ..._vcenter.inventory import unescape
from ..._vcenter.io.rest import Rest, message_text, segment
from ..._vcenter.io.sdk import moid, vim
from ..._vcenter.io.soap import Soap
from ..release_library import GLOBAL_PERMISSION, Datastore, Library, Subscription
from ..supervisor import Supervisor
from .library import LIBRARIES
from .supervisor import CLUSTERS, read_details

SUBSCRIBED = "/content/subscribed-library"
SINGLE_SOURCE = "default_kubernetes_service_content_library"
# From vSphere 9 a Supervisor has a list of libraries, each with the services that use it.
LIST_SINCE = (9,)
KUBERNETES_SERVICE = "kubernetes.vmware.com"


def read_datastores(soap: Soap, supervisor: Supervisor) -> list[Datastore]:
    doing = f"read the datastores of cluster '{supervisor.name}'"
    cluster = soap.properties(vim.ClusterComputeResource, [supervisor.moid], ["datastore"], doing)
    mounted = map(moid, cluster.get(supervisor.moid, {}).get("datastore", ()))
    found = soap.properties(vim.Datastore, mounted, ["name", "summary.accessible"], doing)
    return [Datastore(unescape(item["name"]), key, bool(item.get("summary.accessible"))) for key, item in found.items()]


def read_library(rest: Rest, key: str) -> Library:
    model = rest.get(f"{LIBRARIES}/{segment(key)}", "read the content library")
    items = rest.get(f"{LIBRARIES}/item?library_id={segment(key)}", f"list the items of library '{model['name']}'")
    info = model.get("subscription_info") if model["type"] == "SUBSCRIBED" else None
    return Library(
        id=key,
        name=model["name"],
        datastore=next((backing.get("datastore_id") for backing in model.get("storage_backings") or ()), None),
        subscription=_subscription(info) if info else None,
        last_sync_time=model.get("last_sync_time"),
        item_count=len(items),
    )


def probe(rest: Rest, subscription: Subscription, password: str | None) -> None:
    """Lets vCenter try the feed, which changes nothing."""
    url = shown(subscription.url or "")
    body = {"subscription_info": _subscription_info(subscription, password)}
    result = rest.query(f"{SUBSCRIBED}?action=probe", body, f"try {url}", "ContentLibrary.ProbeSubscription")
    status = result["status"]
    if status == "SUCCESS":
        return
    detail = " ".join(map(message_text, result.get("error_messages") or ())).replace(subscription.url or url, url)
    problem = f"vCenter cannot subscribe to {url} ({status}). {detail}".strip()
    if status == "INVALID_CREDENTIALS":
        raise AuthenticationFailed(f"{problem} Check subscription_username and subscription_password.")
    if status == "CERTIFICATE_ERROR":
        seen = f" The server's thumbprint is {result['ssl_thumbprint']}." if result.get("ssl_thumbprint") else ""
        raise PreconditionFailed(f"{problem}{seen} Verify the certificate, and set ssl_thumbprint to its hash.")
    raise PreconditionFailed(f"{problem} Check subscription_url, and that vCenter itself can reach it.")


def create_library(rest: Rest, library: Library, password: str | None) -> None:
    spec = {
        "name": library.name,
        "storage_backings": [{"type": "DATASTORE", "datastore_id": library.datastore}],
        "subscription_info": _subscription_info(library.subscription or Subscription(), password),
    }
    privileges = "ContentLibrary.CreateSubscribedLibrary or Datastore.AllocateSpace"
    rest.write("POST", SUBSCRIBED, spec, f"create the content library '{library.name}'", privileges)


def update_library(rest: Rest, current: Library, wanted: Library, password: str | None) -> None:
    old, new = (_subscription_info(item.subscription or Subscription(), None) for item in (current, wanted))
    info = {key: value for key, value in new.items() if old.get(key) != value}
    if password:
        info.update(authentication_method="BASIC", user_name=new["user_name"], password=password)
    doing, path = f"change the content library '{wanted.name}'", f"{SUBSCRIBED}/{segment(str(current.id))}"
    rest.write("PATCH", path, {"subscription_info": info}, doing, "ContentLibrary.UpdateSubscribedLibrary")


def start_sync(rest: Rest, library: Library) -> None:
    path = f"{SUBSCRIBED}/{segment(str(library.id))}?action=sync"
    rest.write("POST", path, None, f"sync the content library '{library.name}'", "ContentLibrary.SyncLibrary")


def await_sync(rest: Rest, before: Library, timeout: int) -> None:
    def unfinished(library: Library) -> str | None:
        if library.last_sync_time in (None, before.last_sync_time):
            return "the sync has not finished"
        return None if library.item_count else "the library is empty; check that the feed lists releases"

    wait_until(lambda: read_library(rest, str(before.id)), unfinished, f"library '{before.name}' to sync", timeout)


def await_first_sync(rest: Rest, library: Library, timeout: int) -> None:
    await_sync(rest, replace(library, last_sync_time=None), timeout)


def read_sources(rest: Rest, supervisor: Supervisor) -> list[str]:
    return _sources(read_details(rest, supervisor))


def require_visible(rest: Rest, supervisor: Supervisor, unlisted: Iterable[str]) -> None:
    """An unlisted source is either deleted, which does no harm, or hidden, and may then be the requested library."""
    try:
        for key in unlisted:
            rest.find(f"{LIBRARIES}/{segment(key)}", "read the content library")
    except PermissionDenied:
        raise PermissionDenied(
            f"The Supervisor of '{supervisor.name}' has a library that this user cannot see. {GLOBAL_PERMISSION}"
        ) from None


def keeps_other_sources(soap: Soap) -> bool:
    return soap.version >= LIST_SINCE


def set_source(soap: Soap, rest: Rest, supervisor: Supervisor, key: str) -> None:
    spec: dict[str, Any] = {SINGLE_SOURCE: key}
    if keeps_other_sources(soap):
        entries = {
            entry["content_library"]: without_none(entry)
            for entry in read_details(rest, supervisor).get("content_libraries") or ()
        }
        ours = entries.setdefault(key, {"content_library": key})
        ours["supervisor_services"] = [*ours.get("supervisor_services", ()), KUBERNETES_SERVICE]
        spec = {"content_libraries": list(entries.values())}
    doing = f"set the release library of the Supervisor of '{supervisor.name}'"
    rest.write("PATCH", f"{CLUSTERS}/{segment(supervisor.moid)}", spec, doing, "Namespaces.Manage")


def await_source(rest: Rest, supervisor: Supervisor, key: str, timeout: int) -> None:
    def unfinished(details: Mapping[str, Any]) -> str | None:
        if details["config_status"] == "ERROR" != supervisor.config_status:
            notes = " ".join(message_text(item.get("details")) for item in details.get("messages") or ())
            raise TaskFailed(f"The Supervisor of '{supervisor.name}' is in error after the change. {notes}".strip())
        if key not in _sources(details):
            return "it does not show the library"
        return "it is configuring" if details["config_status"] == "CONFIGURING" else None

    what = f"the Supervisor of '{supervisor.name}' to start using the library"
    wait_until(lambda: read_details(rest, supervisor), unfinished, what, timeout)


def _sources(details: Mapping[str, Any]) -> list[str]:
    listed = [
        entry["content_library"]
        for entry in details.get("content_libraries") or ()
        if KUBERNETES_SERVICE in (entry.get("supervisor_services") or ())
    ]
    return list(dict.fromkeys(filter(None, [details.get(SINGLE_SOURCE), *listed])))


def _subscription(info: Mapping[str, Any]) -> Subscription:
    return Subscription(
        url=info["subscription_url"],
        on_demand=bool(info.get("on_demand")),
        automatic_sync=bool(info.get("automatic_sync_enabled")),
        thumbprint=(info.get("ssl_thumbprint") or "").upper() or None,
        username=info.get("user_name") if info.get("authentication_method") == "BASIC" else None,
    )


def _subscription_info(subscription: Subscription, password: str | None) -> dict[str, Any]:
    info = {
        "subscription_url": subscription.url,
        "on_demand": subscription.on_demand,
        "automatic_sync_enabled": subscription.automatic_sync,
        "ssl_thumbprint": subscription.thumbprint,
        "authentication_method": "BASIC" if subscription.username else "NONE",
        "user_name": subscription.username,
        "password": password,
    }
    return without_none(info)
