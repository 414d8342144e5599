"""Builds the lab's State from a snapshot. Hosts, clusters and VMs keep their MOIDs."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, TypeVar

from ..vcenter import fleet_storage
from ..vcenter.fleet import DATACENTER_FOLDERS
from ..vcenter.fleet_items import new_uuid
from ..vcenter.model import (
    Cluster,
    Datacenter,
    Datastore,
    DeviceConfig,
    Entity,
    Folder,
    Host,
    Profile,
    Supervisor,
    User,
    Vm,
)
from ..vcenter.packages import Image, base_image_of, overlaid
from ..vcenter.state import HOT_MIGRATION, State
from . import hosts, namespaces
from .cards import Cards
from .document import Json

E = TypeVar("E", bound=Entity)


@dataclass(eq=False, repr=False)
class Copy(State):
    """`guesses` has each assumption that the lab had to make, with the names of the objects that it applies to."""

    guesses: dict[str, list[str]] = field(default_factory=dict)

    def check_credentials(self, username: str, password: str) -> User | None:
        """A playbook may hold the login of the real vCenter."""
        return super().check_credentials(username, password) or self.users[0]

    def guess(self, what: str, name: str) -> None:
        self.guesses.setdefault(what, []).append(name)


def copy_of(snapshot: Json) -> Copy:
    return _Builder(snapshot).build()


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")[:3]))


class _Builder:
    def __init__(self, snapshot: Json) -> None:
        self.snapshot, self.cards = snapshot, Cards(snapshot)
        self.state = Copy(_numbers(snapshot["vcenter"]["version"]))
        self._folders: dict[tuple[Entity, str], Entity] = {}
        ids = (item["id"] for part in ("datacenters", "clusters", "hosts", "vms") for item in snapshot[part])
        # What the lab makes from now on must not get a MOID that is taken.
        self.state._serials = itertools.count(max((int(re.sub(r"\D", "", key)) for key in ids), default=1) + 1)

    def build(self) -> Copy:
        snapshot, state = self.snapshot, self.state
        state.settings[HOT_MIGRATION] = snapshot["vcenter"]["vgpu_hot_migration"]
        for entry in snapshot["datacenters"]:
            self._add_contents(self._add(Datacenter, entry, self._folder(state.root, entry["folder"], "group-d")))
        for entry in snapshot["clusters"]:
            self._add_cluster(entry)
        for entry in (entry for entry in snapshot["clusters"] if entry["supervisor"]):
            self._add_supervisor(entry)
        namespaces.add_all(state, snapshot)
        by_host: dict[str, list[Json]] = {}
        for entry in snapshot["vms"]:
            by_host.setdefault(entry["host"], []).append(entry)
        for entry in snapshot["hosts"]:
            self._add_host(entry, by_host.get(entry["id"], []))
        for entry in snapshot["clusters"]:
            self._complete_cluster(entry)
        namespaces.reserve(state, snapshot)
        for entry in snapshot["namespaces"]:
            if any(zone["vm_reservations"] is None for zone in entry["zones"]):
                state.guess(
                    "The lab ignores the reservations of these namespaces, which were unreadable", entry["name"]
                )
        state.profiles += map(_profile, snapshot["profiles"])
        fleet_storage.link_networks(state)
        for name in sorted(self.cards.unknown):
            state.guess(
                "The lab does not know these GPUs, so it divides their memory by the vGPU's size (at most 32 vGPUs)",
                name,
            )
        return state

    def _add(self, kind: type[E], entry: Json, parent: Entity, **fields: Any) -> E:
        entity = self.state.entities[entry["id"]] = kind(entry["id"], entry["name"], parent, **fields)
        parent.children.append(entity)
        return entity

    def _folder(self, parent: Entity, names: list[str], prefix: str) -> Entity:
        for name in names:
            if (parent, name) not in self._folders:
                found = next((it for it in parent.children if isinstance(it, Folder) and it.name == name), None)
                self._folders[parent, name] = found or self.state.add(Folder, prefix, name, parent)
            parent = self._folders[parent, name]
        return parent

    def _add_contents(self, datacenter: Datacenter) -> Datacenter:
        for name, prefix in DATACENTER_FOLDERS.items():
            self.state.add(Folder, prefix, name, datacenter)
        self.state.add(Datastore, "datastore-", "vsanDatastore", datacenter.folder("datastore"))
        return datacenter

    def _datacenter(self, entry: Json) -> Datacenter:
        """An account may see a host and not the datacenter above it."""
        if entry["datacenter"]:
            return self.state.entities[entry["datacenter"]]
        known = self.state.all(Datacenter)
        return (
            known[0] if known else self._add_contents(self.state.add(Datacenter, "datacenter-", "Lab", self.state.root))
        )

    def _home(self, entry: Json) -> Entity:
        return self._folder(self._datacenter(entry).folder("host"), entry["folder"], "group-h")

    def _add_cluster(self, entry: Json) -> None:
        cluster, drs, vsan, image = (
            self._add(Cluster, entry, self._home(entry)),
            entry["drs"],
            entry["vsan"],
            entry["image"],
        )
        if drs:
            cluster.dormant_drs = hosts.camel_case(drs["automation"]) or "fullyAutomated"
            cluster.drs, cluster.drs_options = cluster.dormant_drs if drs["enabled"] else None, dict(drs["options"])
        else:
            self.state.guess(
                "DRS was unreadable in these clusters, so the lab assumes it is fully automated", cluster.name
            )
        if vsan:
            settings = {key: vsan[key] for key in ("esa", "unmap", "file_service")}
            cluster.vsan = fleet_storage.vsan(cluster.moid, {**settings, "domain": vsan["file_domain"]})
        if image:
            cluster.image = Image(image["base_image"] or "", components=overlaid({}, image["components"] or {}))

    def _add_supervisor(self, entry: Json) -> None:
        given, entities = entry["supervisor"], self.state.entities
        entities[entry["id"]].supervisor = Supervisor(
            new_uuid(self.state),
            entry["name"],
            config_status=given["config_status"],
            kubernetes_status=given["kubernetes_status"],
            file_volumes=given["file_volumes"],
            zones={zone: [entities[key] for key in keys] for zone, keys in given["zones"].items()},
        )

    def _add_host(self, entry: Json, vms: list[Json]) -> None:
        state = self.state
        cluster = state.entities.get(entry["cluster"]) or state.add(
            Cluster, "domain-s", entry["name"], self._home(entry), standalone=True, drs=None
        )
        version = ".".join(map(str, _numbers(entry["version"] or state.version)))
        host = self._add(Host, entry, cluster, version=version, boot_time=state.clock.now() - timedelta(days=30))
        hosts.configure(host, entry, vms, self.cards)
        if hosts.install(host, entry["driver"], cluster.image):
            state.guess(f"The driver of these hosts was unreadable, so the lab assumes {host.driver}", host.name)
        if host.device_groups:
            state.guess("On these hosts, the lab assumes that adjacent idle GPUs form the device groups", host.name)
        if entry["state"] != "connected":
            state.guess("These hosts were unreachable or unreadable, so they are unreachable in the lab", host.name)
        made, folder = [], self._datacenter(entry).folder("vm")
        for item in vms:
            vm = self._add(Vm, item, self._folder(folder, item["folder"], "group-v"))
            hosts.equip(vm, item, host)
            state.move_vm(vm, host)
            made.append((vm, item))
            if item["unknown_devices"]:
                state.guess(
                    "These VMs have a device of an unknown type, so the lab cannot move or restart them", vm.name
                )
        hosts.seat_vgpus(host, made)

    def _complete_cluster(self, entry: Json) -> None:
        """Adds the settings that refer to the cluster's hosts and VMs."""
        state, ha = self.state, entry["ha"]
        cluster = state.entities[entry["id"]]

        def names(keys: list[str]) -> list[str]:
            return [state.entities[key].name for key in keys if key in state.entities]

        for rule in (entry["drs"] or {}).get("rules", ()):
            members = {key: names(rule[key]) for key in ("vms", "hosts") if rule[key] is not None}
            cluster.drs_rules.append({**{key: rule[key] for key in ("name", "together", "enabled")}, **members})
        if ha and ha["enabled"]:
            cluster.ha = {**ha, "failover_hosts": names(ha["failover_hosts"])}
        if cluster.image:
            first = next((host for host in cluster.hosts if host.reachable), None)
            cluster.image.base_image = cluster.image.base_image or base_image_of(
                first.version if first else state.version
            )
            if entry["image"]["components"] is None:
                cluster.image.components = dict(first.components) if first else {}
                state.guess(
                    "The vLCM image of these clusters was unreadable, so the lab assumes it matches their first host",
                    cluster.name,
                )
            state.components += cluster.image.components.values()
        state.count_hosts_out(cluster)


def _profile(entry: Json) -> Profile:
    if device := entry["directpath_device"]:
        config = DeviceConfig("dynamic", allowed=(device["device"],), label=device["label"] or "")
    elif entry["vgpu_profile"]:
        config = DeviceConfig("vgpu", entry["vgpu_profile"])
    elif entry["device_group"]:
        config = DeviceConfig("group", entry["device_group"])
    else:
        config = DeviceConfig(
            "dvx", entry["dvx_device_class"] or "", params=tuple(sorted(entry["dvx_parameters"].items()))
        )
    return Profile(entry["id"], entry["name"], config, entry["description"], entry["vendor_name"])
