"""The datastores, libraries and feeds of a fleet description."""

from __future__ import annotations

from typing import Any

from .fleet_items import checked_item, given_fields, new_uuid
from .model import Datacenter, Datastore, Library
from .packages import Feed
from .state import State


def add_datastore(state: State, datacenter: Datacenter, entry: Any) -> None:
    keys = "type accessible clusters"
    item = checked_item("datastore", entry, keys)
    state.add(Datastore, "datastore-", item["name"], datacenter.folder("datastore"), **given_fields(item, keys))


def add_feed(state: State, entry: Any) -> None:
    feed = Feed(**checked_item("feed", entry, "items thumbprint username password", required="url"))
    state.feeds[feed.url] = feed


def add_library(state: State, entry: Any) -> None:
    item = checked_item("library", entry, "description type datastore url on_demand automatic_sync")
    library = Library(new_uuid(state), **given_fields(item, "name description type"))
    datastores = [state.datastore(item["datastore"])] if "datastore" in item else state.all(Datastore)
    library.datastore = next(iter(datastores), None)
    if "url" in item or library.type == "SUBSCRIBED":
        url = item.get("url", "https://releases.example.com/lib.json")
        library.type, library.last_sync_time = "SUBSCRIBED", state.clock.now()
        library.subscription = {
            "subscription_url": url,
            "authentication_method": "NONE",
            "automatic_sync_enabled": item.get("automatic_sync", True),
            "on_demand": item.get("on_demand", True),
        }
        if url in state.feeds:
            library.items = list(state.feeds[url].items)
            library.subscription["ssl_thumbprint"] = state.feeds[url].thumbprint
    state.libraries.append(library)


def link_supervisors(state: State) -> None:
    """Replaces the names that the fleet gives with the ids of the libraries and with the cluster objects."""
    for supervisor in filter(None, (cluster.supervisor for cluster in state.clusters)):
        for entry in supervisor.content_libraries:
            entry["content_library"] = state.library(entry["content_library"]).id
        supervisor.zones = {zone: list(map(state.cluster, names)) for zone, names in supervisor.zones.items()}
        if supervisor.library:
            supervisor.library = state.library(supervisor.library).id
