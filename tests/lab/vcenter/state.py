"""The whole state of one vCenter, with lookups by name and the placement of VMs."""

from __future__ import annotations

import base64
import hashlib
import itertools
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from typing import Any, TypeVar

from . import boot_needs, capacity, zones
from .capacity import NoRoom
from .catalog import MELLANOX
from .model import (
    SUPERVISOR_EXTENSION,
    Cluster,
    CustomField,
    Datacenter,
    Datastore,
    DeviceConfig,
    Entity,
    Event,
    Folder,
    Host,
    Job,
    Library,
    Namespace,
    Profile,
    Session,
    Task,
    User,
    Vm,
    VmClass,
)
from .networks import Network
from .packages import Component, Depot, Feed, Vib
from .storage import StoragePolicy
from .switches import Switches

ADMINISTRATOR = "administrator@vsphere.local"
PASSWORD = "Zq7-kX2v-9Rw4"
RELEASES = {"7.0.3": (7, 0, 3), "8.0.3": (8, 0, 3), "9.0": (9, 0, 0), "9.1": (9, 1, 0)}
HOT_MIGRATION = "vgpu.hotmigrate.enabled"
# Most are not at their defaults, so that a client which resets them is noticed.
_SETTINGS = {
    "event.maxAge": 90,
    "event.maxAgeEnabled": True,
    "log.level": "warning",
    "mail.smtp.server": "mail.example.com",
    "task.maxAge": 45,
    HOT_MIGRATION: False,
    "VirtualCenter.InstanceName": "vcenter.example.com",
}

E = TypeVar("E", bound=Entity)
T = TypeVar("T")


@dataclass
class Clock:
    """Real time, plus whatever tests have added."""

    offset: timedelta = timedelta()

    def now(self) -> datetime:
        return datetime.now(timezone.utc) + self.offset

    def advance(self, seconds: float) -> None:
        self.offset += timedelta(seconds=seconds)


@dataclass(eq=False, repr=False)
class State:
    """Every request holds `lock`. Take it to read or change several things while requests may arrive."""

    release: tuple[int, int, int] = RELEASES["9.0"]
    switches: Switches = field(default_factory=Switches)
    address: str = ""
    clock: Clock = field(default_factory=Clock)
    root: Folder = field(default_factory=lambda: Folder("group-d1", "Datacenters"))
    entities: dict[str, Entity] = field(default_factory=dict)
    profiles: list[Profile] = field(default_factory=list)
    vm_classes: dict[str, VmClass] = field(default_factory=dict)
    namespaces: dict[str, Namespace] = field(default_factory=dict)
    storage_policies: list[StoragePolicy] = field(default_factory=list)
    libraries: list[Library] = field(default_factory=list)
    custom_fields: list[CustomField] = field(default_factory=list)
    tasks: dict[str, Task] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    users: list[User] = field(default_factory=lambda: [User(ADMINISTRATOR, PASSWORD)])
    sessions: dict[str, Session] = field(default_factory=dict)
    logins: int = 0
    failed_logins: int = 0
    settings: dict[str, Any] = field(default_factory=_SETTINGS.copy)
    # By the seconds per sample of a historical interval. One that is not listed has level 1, and 0 disables it.
    statistics_levels: dict[int, int] = field(default_factory=dict)
    jobs: dict[str, Job] = field(default_factory=dict)
    # What vLCM can put into an image.
    components: list[Component] = field(default_factory=list)
    depots: dict[str, Depot] = field(default_factory=dict)
    vibs: dict[str, Vib] = field(default_factory=dict)
    feeds: dict[str, Feed] = field(default_factory=dict)
    # The appliance of vSAN's file service: installed, online (vCenter can download it) or offline.
    file_service_ovf: str = "online"
    # By user: the names or MOIDs of the entities on which, and below which, the user has the role No access.
    no_access: dict[str, set[str]] = field(default_factory=dict)
    # An entity's name or MOID, a glob over its property paths, and the fault that the collector gives for those.
    withheld: list[tuple[str, str, Any]] = field(default_factory=list)
    # By namespace, workload cluster and pool: the names of VMs that are there already, and become its first nodes.
    node_vms: dict[tuple[str, str, str], list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.lock = threading.RLock()
        self._serials = itertools.count(2)
        self.entities[self.root.moid] = self.root

    @property
    def version(self) -> str:
        return ".".join(map(str, self.release))

    @property
    def hot_migration(self) -> bool:
        return str(self.settings.get(HOT_MIGRATION)).lower() == "true"

    def serial(self) -> int:
        return next(self._serials)

    def add(self, kind: type[E], prefix: str, name: str, parent: Entity, **fields: Any) -> E:
        entity = kind(f"{prefix}{self.serial()}", name, parent, **fields)
        parent.children.append(entity)
        self.entities[entity.moid] = entity
        return entity

    def all(self, kind: type[E]) -> list[E]:
        with self.lock:
            return [entity for entity in self.entities.values() if isinstance(entity, kind)]

    @property
    def hosts(self) -> list[Host]:
        return self.all(Host)

    @property
    def vms(self) -> list[Vm]:
        return self.all(Vm)

    @property
    def clusters(self) -> list[Cluster]:
        return [cluster for cluster in self.all(Cluster) if not cluster.standalone]

    def datacenter(self, name: str) -> Datacenter:
        return _named("datacenter", name, self.all(Datacenter))

    def cluster(self, name: str) -> Cluster:
        return _named("cluster", name, self.clusters)

    def host(self, name: str) -> Host:
        return _named("host", name, self.hosts)

    def vm(self, name: str) -> Vm:
        return _named("VM", name, self.vms)

    def datastore(self, name: str) -> Datastore:
        return _named("datastore", name, self.all(Datastore))

    def profile(self, name: str) -> Profile:
        return _named("profile", name, self.profiles)

    def storage_policy(self, name: str) -> StoragePolicy:
        return _named("storage policy", name, self.storage_policies)

    def library(self, name: str) -> Library:
        return _named("library", name, self.libraries)

    def custom_value(self, entity: Entity, name: str) -> str | None:
        keys = [custom.key for custom in self.custom_fields if custom.name == name]
        return next((entity.custom_values[key] for key in keys if key in entity.custom_values), None)

    def set_custom_value(self, entity: Entity, name: str, value: str) -> None:
        """Defines the attribute for every type if there is none that this entity can hold."""
        fitting = [it for it in self.custom_fields if it.name == name and it.entity_type in (None, type_name(entity))]
        if not fitting:
            fitting.append(CustomField(self.serial(), name))
            self.custom_fields += fitting
        entity.custom_values[fitting[0].key] = value

    def add_user(self, name: str, privileges: Iterable[str] | None = (), password: str = PASSWORD) -> User:
        self.users.append(User(name, password, None if privileges is None else set(privileges)))
        return self.users[-1]

    def check_credentials(self, username: str, password: str) -> User | None:
        """Single sign-on: the user, or None. Opens no session and counts nothing."""
        return next((it for it in self.users if it.name.lower() == username.lower() and it.password == password), None)

    def add_profile(self, name: str, config: DeviceConfig, description: str = "") -> Profile:
        digest = base64.b64encode(hashlib.sha256(str(self.serial()).encode()).digest()).decode()
        # Real ids hold these two characters now and then; here every one does.
        profile = Profile(f"{digest[:9]}+{digest[9:20]}/{digest[20:30]}", name, config, description)
        if any(allowed.startswith(f"{MELLANOX:04x}:") for allowed in config.allowed):
            profile.vendor_name = "Mellanox Technologies"
        self.profiles.append(profile)
        return profile

    def record(self, kind: str, entity: Entity) -> None:
        self.events.append(Event(kind, entity.name))
        if isinstance(entity, Host):
            self.count_hosts_out(entity.cluster)

    def count_hosts_out(self, cluster: Cluster) -> None:
        cluster.peak_hosts_out = max(cluster.peak_hosts_out, sum(not host.available for host in cluster.hosts))

    def entering_maintenance(self, host: Host) -> bool:
        return host.evacuating or any(
            task.entity is host and task.state == "running" and task.method == "EnterMaintenanceMode_Task"
            for task in self.tasks.values()
        )

    def place(self, vm: Vm, hosts: Sequence[Host]) -> None:
        """Move the VM to the first of `hosts` that can supply all its devices, or raise NoRoom."""
        reasons = []
        for host in hosts:
            if not host.reachable:
                reasons.append(f"{host.name}: not connected")
            elif host.in_maintenance or self.entering_maintenance(host):
                reasons.append(f"{host.name}: in maintenance mode")
            else:
                try:
                    assigned = capacity.assign(host, vm.devices)
                except NoRoom as error:
                    reasons.append(f"{host.name}: {error}")
                else:
                    self._hold_figures(host)
                    self._hold_figures(vm.host if vm.running else None)
                    vm.devices = assigned
                    self.move_vm(vm, host)
                    return
        raise NoRoom(f"No host has room for {vm.name} ({'; '.join(reasons) or 'there are no hosts'})")

    def _hold_figures(self, host: Host | None) -> None:
        """What its VMs hold is about to change, and capacity queries may be slow to notice."""
        if host and self.switches.capacity_lag_polls:
            if not host.stale_polls_left:
                host.stale_devices = capacity.held_devices(host)
            host.stale_polls_left = self.switches.capacity_lag_polls

    def move_vm(self, vm: Vm, host: Host) -> None:
        if vm.host is not host:
            if vm.host:
                vm.host.vms.remove(vm)
            host.vms.append(vm)
            vm.host = host

    def power_on(self, vm: Vm, hosts: Sequence[Host]) -> None:
        self.place(vm, hosts)
        vm.power_state, vm.stopped_for_maintenance = "poweredOn", False
        vm.boot_time = self.clock.now()
        polls = self.switches.tools_start_polls if vm.tools_polls is None else vm.tools_polls
        # A poll is counted before its answer is read.
        vm.tools_polls_left = polls + 1 if polls else 0
        self.record("vm_started", vm)
        if self.switches.power_on_generates_profile:
            for vgpu in vm.vgpus:
                config = DeviceConfig("vgpu", vgpu)
                if all(profile.config != config for profile in self.profiles):
                    self.add_profile(f"unnamed-Nvidia-{vgpu}", config).generated = True

    def power_off(self, vm: Vm, suspend: bool = False) -> None:
        self._hold_figures(vm.host)
        vm.power_state, vm.shutdown_polls_left = "suspended" if suspend else "poweredOff", None
        self.record("vm_suspended" if suspend else "vm_stopped", vm)

    def place_supervisor_vm(self, name: str, namespace: str, vm_class: str, cluster: str | None = None) -> Vm:
        """Start a VM of a class on the least busy host of the namespace's Supervisor that has room, or raise NoRoom.

        Asking again for the same name in the same namespace returns the same VM. A node goes into the folder of its
        workload `cluster`.
        """
        with self.lock:
            for vm in self.vms:
                if (vm.name, vm.namespace) == (name, namespace):
                    return vm
            if namespace not in self.namespaces:
                raise NoRoom(f"Namespace {namespace} does not exist")
            space = self.namespaces[namespace]
            if vm_class not in space.vm_classes or vm_class not in self.vm_classes:
                raise NoRoom(f"VM class {vm_class} is not bound to namespace {namespace}")
            spec = self.vm_classes[vm_class]
            folder = space.folder or datacenter_of(space.cluster).folder("vm")
            if cluster:
                found = (it for it in folder.children if isinstance(it, Folder) and it.name == cluster)
                folder = next(found, None) or self.add(Folder, "group-v", cluster, folder)
            vm = self.add(Vm, "vm-", name, folder, devices=spec.pci_devices)
            vm.managed_by, vm.namespace, vm.vm_class = SUPERVISOR_EXTENSION, namespace, vm_class
            vm.cpu_count, vm.memory_mb = spec.cpu_count, spec.memory_mb
            boot_needs.provide(vm)
            try:
                hosts = zones.start_hosts(space, spec)
                self.power_on(vm, sorted(hosts, key=lambda host: len(host.running_vms)))
            except NoRoom:
                self.remove_vm(vm.moid)
                raise
            return vm

    def remove_vm(self, name: str, namespace: str | None = None) -> None:
        """By name or MOID. A VM that is already gone is no error."""
        with self.lock:
            for vm in self.vms:
                if name in (vm.name, vm.moid) and namespace in (None, vm.namespace):
                    del self.entities[vm.moid]
                    if vm.parent:
                        vm.parent.children.remove(vm)
                    if vm.host:
                        vm.host.vms.remove(vm)
                    if (space := self.namespaces.get(vm.namespace or "")) and space.zones:
                        zones.reserve(space, self.vm_classes)


def datacenter_of(entity: Entity) -> Datacenter:
    if isinstance(entity, Datacenter):
        return entity
    if entity.parent is None:
        raise LookupError(f"{entity.name} is in no datacenter")
    return datacenter_of(entity.parent)


def mounts(host: Host, shared: Datastore | Network) -> bool:
    named = shared.clusters is None or host.cluster.name in shared.clusters
    return named and datacenter_of(host) is datacenter_of(shared)


def type_name(entity: Entity) -> str:
    if isinstance(entity, Cluster):
        return "ComputeResource" if entity.standalone else "ClusterComputeResource"
    return {Host: "HostSystem", Vm: "VirtualMachine"}.get(type(entity), type(entity).__name__)


def _named(kind: str, name: str, things: Iterable[T]) -> T:
    found = [thing for thing in things if name in (getattr(thing, "name", None), getattr(thing, "moid", None))]
    if len(found) != 1:
        raise LookupError(f"{len(found)} matches for {kind} {name!r}")
    return found[0]
