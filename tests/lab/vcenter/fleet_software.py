"""The images, depots, VIBs and installed software of a fleet description."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .fleet_items import FleetError, Item, checked_item, new_uuid
from .model import Host
from .packages import (
    DAEMON_COMPONENT,
    DRIVER_COMPONENT,
    Component,
    Depot,
    Draft,
    Image,
    Vib,
    base_image_of,
    driver_in,
    overlaid,
    with_driver,
)
from .state import State

HOST_DRIVER = "580.65.05-1OEM.800.1.0.20613240"
# A host's keys that are read here.
KEYS = "driver base_image add_on components"


def image(state: State, entry: Any, first_host: Item) -> Image:
    keys = "base_image add_on components drafts eula_accepted"
    item = checked_item("image", {} if entry is True else entry, keys, required=None)
    made = Image(item.get("base_image", base_image_of(first_host.get("version", state.version))))
    made.add_on, made.eula_accepted = _add_on(item, None), item.get("eula_accepted", False)
    if "components" in item:
        made.components = overlaid({}, item["components"])
    else:
        made.components = with_driver({}, first_host.get("driver", HOST_DRIVER))
    state.components += made.components.values()
    for owner, changes in item.get("drafts", {}).items():
        versions = {name: it.version for name, it in overlaid(made.components, changes or {}).items()}
        made.drafts[str(state.serial())] = Draft(owner, versions, made.commit, state.clock.now())
    return made


def install(host: Host, item: Item, desired: Image | None) -> None:
    components = desired.components if desired else {}
    if "driver" in item or not desired:
        components = with_driver(components, host.driver)
    host.components = overlaid(components, item.get("components", {}))
    host.driver = driver_in(host.components)
    host.base_image = item.get("base_image", desired.base_image if desired else base_image_of(host.version))
    host.add_on = _add_on(item, desired.add_on if desired else None)


def add_depot(state: State, entry: Any) -> None:
    item = checked_item("depot", entry, "components imported", required="url")
    depot = Depot(item["url"], [_component(it) for it in item.get("components", [])])
    state.depots[depot.url] = depot
    if item.get("imported"):
        depot.id = new_uuid(state)
        state.components += depot.components


def add_vib(state: State, entry: Any) -> None:
    item = checked_item("VIB", entry, "name version vendor error", required="url")
    component = _component({key: item[key] for key in ("name", "version", "vendor") if key in item})
    name = {"driver": DRIVER_COMPONENT, "daemon": DAEMON_COMPONENT}.get(component.kind or "", component.name)
    state.vibs[item["url"]] = Vib(item["url"], replace(component, name=name, vib=component.name), item.get("error"))


def _component(entry: Any) -> Component:
    item = checked_item("component", entry, "version vendor vib vib_version")
    if not isinstance(item.get("version"), str):
        raise FleetError(f"component {item['name']}: give its version as a string")
    return Component(**item)


def _add_on(item: Item, default: tuple[str, str] | None) -> tuple[str, str] | None:
    given = item.get("add_on", default)
    return (given[0], str(given[1])) if given else None
