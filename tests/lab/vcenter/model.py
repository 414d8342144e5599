"""What the lab's vCenter knows, as plain mutable values. Names are held unescaped."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from .catalog import Card
from .packages import Component, Image, driver_in, with_driver
from .storage import Vsan

SUPERVISOR_EXTENSION = "com.vmware.vcenter.wcp"


@dataclass
class Logged:
    """An event of vCenter's log, by its WSDL name. One that a test caused by hand is dated when it is first read."""

    kind: str
    key: int = 0
    time: datetime | None = None


@dataclass(eq=False)
class Entity:
    moid: str
    name: str
    parent: Entity | None = field(default=None, repr=False)
    children: list[Entity] = field(default_factory=list, repr=False)
    # By the key of a CustomField.
    custom_values: dict[int, str] = field(default_factory=dict)

    @cached_property
    def history(self) -> list[Logged]:
        return []


@dataclass(eq=False)
class Folder(Entity):
    # The vSphere Namespace that it belongs to.
    namespace: str | None = None


@dataclass(eq=False)
class Datacenter(Entity):
    """Its children are the folders named vm, host, datastore and network."""

    def folder(self, name: str) -> Entity:
        return next(child for child in self.children if child.name == name)


@dataclass(eq=False)
class Datastore(Entity):
    type: str = "vsan"
    accessible: bool = True
    # Names of the clusters that mount it; None for every host of its datacenter.
    clusters: list[str] | None = None


@dataclass
class Supervisor:
    id: str
    name: str
    # host or host:port of the Kubernetes API. Without one, the vCenter gives its own.
    endpoint: str | None = None
    config_status: str = "RUNNING"
    kubernetes_status: str = "READY"
    messages: list[str] = field(default_factory=list)
    # The id of the library of Kubernetes releases, and the list of 9.x as on the wire.
    library: str | None = None
    content_libraries: list[dict[str, Any]] = field(default_factory=list)
    polls_left: int = 0
    file_volumes: bool = False
    # The clusters of each zone, its own among them. Empty for a Supervisor on one cluster.
    zones: dict[str, list[Cluster]] = field(default_factory=dict, repr=False)


@dataclass(eq=False)
class Cluster(Entity):
    """A cluster, or the compute resource around a standalone host."""

    standalone: bool = False
    # fullyAutomated, partiallyAutomated, manual, or None when DRS is off
    drs: str | None = "fullyAutomated"
    drs_options: dict[str, str] = field(default_factory=dict)
    supervisor: Supervisor | None = None
    peak_hosts_out: int = 0
    drs_overrides: bool = True
    # Each has `name`, `vms`, and optionally `together`, `enabled` and `hosts`.
    drs_rules: list[dict[str, Any]] = field(default_factory=list)
    # The level that DRS shows while it is off.
    dormant_drs: str = "fullyAutomated"
    vmotion_rate: int = 3
    # None while HA is off; otherwise it may have `admission_control`, `failover_hosts` and the reserve.
    ha: dict[str, Any] | None = None
    image: Image | None = None
    vsan: Vsan = field(default_factory=Vsan)

    @property
    def hosts(self) -> list[Host]:
        return [child for child in self.children if isinstance(child, Host)]

    @property
    def supervisor_clusters(self) -> list[Cluster]:
        """Itself, and the others that its Supervisor spans."""
        zones = self.supervisor.zones.values() if self.supervisor else ()
        return list(dict.fromkeys([self, *(cluster for zone in zones for cluster in zone)]))


@dataclass(eq=False)
class PciDevice:
    address: str
    card: Card
    passthrough_capable: bool = True
    passthrough_enabled: bool = False
    passthrough_active: bool = False
    label: str = ""
    virtual_functions_requested: int = 0
    virtual_functions: int = 0
    # The address of the device that this one is a virtual function of.
    physical_function: str | None = None
    # vswitch or dvs, when the host's own networking uses this NIC
    uplink: str | None = None
    # What the disk behind a storage controller holds: vmfs, vsan or empty.
    disk: str | None = None
    # shared or sharedDirect; None follows the host's default
    graphics_type: str | None = None
    active_graphics_type: str = "shared"
    vgpu_mode: str = "sameSize"
    active_vgpu_mode: str = "sameSize"
    mig: bool = False
    # What a reboot does to it: applies (pending settings), stays_pending or vanishes.
    after_reboot: str = "applies"
    # Percent while a VM runs on the GPU: one value an hour, the latest last, repeating. None is a gap.
    load: list[float | None] | None = None

    @property
    def id(self) -> str:
        return f"{self.card.vendor_id:04x}:{self.card.device_id:04x}"

    @property
    def passthrough_pending(self) -> bool:
        return (
            self.passthrough_enabled != self.passthrough_active
            or self.virtual_functions_requested != self.virtual_functions
        )


@dataclass(eq=False)
class Host(Entity):
    version: str = "9.0.0"
    # connected, notResponding or disconnected
    connection_state: str = "connected"
    in_maintenance: bool = False
    boot_time: datetime | None = None
    devices: list[PciDevice] = field(default_factory=list, repr=False)
    vms: list[Vm] = field(default_factory=list, repr=False)
    # Version of NVIDIA's host driver, or None without one.
    driver: str | None = None
    default_graphics_type: str = "shared"
    assignment_policy: str = "performance"
    live_passthrough: bool = True
    live_graphics: bool = True
    # A reboot is pending for a reason that has nothing to do with its devices.
    reboot_required: bool = False
    reboot_supported: bool = True
    returns_from_reboot: bool = True
    maintenance_stalls: bool = False
    # Idle reserved units, by vGPU profile or vendor:device.
    reservations: dict[str, int] = field(default_factory=dict)
    device_groups: list[GroupOffer] = field(default_factory=list, repr=False)
    holds: list[Hold] = field(default_factory=list, repr=False)
    reboots: int = 0
    # The vSAN action of the last request to enter maintenance mode.
    vsan_mode: str | None = None
    # Polls since the reboot call; None when no reboot is under way.
    reboot_polls: int | None = None
    # Polls for which a host that is back still has no config.
    config_polls_left: int = 0
    base_image: str = ""
    add_on: tuple[str, str] | None = None
    components: dict[str, Component] = field(default_factory=dict, repr=False)
    # What the next boot loads; None if that is what runs now.
    staged_components: dict[str, Component] | None = field(default=None, repr=False)
    remediation_fails: bool = False
    # What a query for its performance counters raises.
    statistics_fault: Any = field(default=None, repr=False)
    # The count of reboots at which NVIDIA's management daemon was stopped.
    daemon_stopped_in_boot: int | None = None
    # vLCM is putting it into maintenance mode.
    evacuating: bool = False
    # What capacity queries still take its VMs to hold, and for how many more of them.
    stale_devices: list[VmDevice] = field(default_factory=list, repr=False)
    stale_polls_left: int = 0
    # The speed of its uplinks; None if they show none.
    vmotion_gbps: int | None = 25
    memory_mb: int = 512 << 10

    def __setattr__(self, name: str, value: Any) -> None:
        """vCenter logs the end of maintenance mode whoever ends it, a test included."""
        if name == "in_maintenance" and self.in_maintenance and not value:
            self.history.append(Logged("ExitMaintenanceModeEvent"))
        super().__setattr__(name, value)

    @property
    def cluster(self) -> Cluster:
        if not isinstance(self.parent, Cluster):
            raise LookupError(f"host {self.name} is in no compute resource")
        return self.parent

    @property
    def installed(self) -> dict[str, Component]:
        """Its components, following a test that has set `driver`."""
        return (
            self.components if driver_in(self.components) == self.driver else with_driver(self.components, self.driver)
        )

    @property
    def gpus(self) -> list[PciDevice]:
        return [device for device in self.devices if device.card.is_gpu]

    @property
    def running_vms(self) -> list[Vm]:
        return [vm for vm in self.vms if vm.running]

    @property
    def reachable(self) -> bool:
        """False in the stale window of a reboot too, while vCenter still says connected."""
        return self.connection_state == "connected" and self.reboot_polls is None

    @property
    def available(self) -> bool:
        return self.reachable and not self.in_maintenance

    def device(self, address: str) -> PciDevice:
        for device in self.devices:
            if device.address == address:
                return device
        raise LookupError(f"host {self.name} has no device {address}")

    def devices_of(self, device_id: str) -> list[PciDevice]:
        return [device for device in self.devices if device.id == device_id]


@dataclass(frozen=True)
class Membership:
    """A device's place in one of its VM's device groups."""

    key: int
    name: str
    sequence: int


@dataclass
class Hold:
    """The devices that a namespace's reservation keeps free for one VM of a class."""

    namespace: str
    vm_class: str
    devices: list[VmDevice]


@dataclass
class GroupOffer:
    """A vendor device group of a host. Each partition has the positions, among the host's GPUs, of one instance."""

    name: str
    members: list[VmDevice]
    partitions: list[tuple[int, ...]]


@dataclass
class VmDevice:
    # vgpu, dynamic or fixed
    kind: str
    vgpu: str | None = None
    # The vendor:device ids that a dynamic device accepts; the id of a fixed one.
    allowed: tuple[str, ...] = ()
    label: str = ""
    # The host device behind it. For vgpu and dynamic it has meaning only while the VM runs.
    address: str | None = None
    # Start of a vGPU in the framebuffer of a mixed-size GPU, in GB.
    offset: int | None = None
    # None until the VM is reconfigured: the key then follows from its position.
    key: int | None = field(default=None, compare=False)
    group: Membership | None = None


@dataclass(eq=False)
class Vm(Entity):
    """Its parent is its folder."""

    host: Host | None = field(default=None, repr=False)
    power_state: str = "poweredOff"
    # connected, orphaned, inaccessible or invalid. On an unreachable host it reads disconnected.
    connection_state: str = "connected"
    template: bool = False
    managed_by: str | None = None
    devices: list[VmDevice] = field(default_factory=list)
    cpu_count: int = 2
    memory_mb: int = 4096
    tools_running: bool = True
    # Polls that the guest needs to shut down; None if it never does.
    shutdown_polls: int | None = 1
    shutdown_polls_left: int | None = None
    namespace: str | None = None
    vm_class: str | None = None
    # Polls that Tools needs after a power-on; None follows the switch.
    tools_polls: int | None = None
    tools_polls_left: int = 0
    # Its DRS override: disabled, or a level.
    drs: str | None = None
    # The Supervisor powered it off for its host's maintenance.
    stopped_for_maintenance: bool = False
    hard_stops: int = 0
    boot_time: datetime | None = None
    hardware_version: int = 19
    firmware: str = "efi"
    memory_locked: bool = False
    memory_reservation_mb: int = 0
    extra_config: dict[str, str] = field(default_factory=dict)
    change_version: int = 1

    @property
    def tools_ready(self) -> bool:
        return self.running and self.tools_running and not self.tools_polls_left

    @property
    def reserved_mb(self) -> int:
        return self.memory_mb if self.memory_locked else self.memory_reservation_mb

    @property
    def running(self) -> bool:
        return self.power_state == "poweredOn"

    @property
    def vgpus(self) -> list[str]:
        return [device.vgpu for device in self.devices if device.vgpu]


@dataclass(frozen=True)
class DeviceConfig:
    # vgpu, dynamic, dvx or group
    kind: str
    # The vGPU profile, DVX device class or device group name.
    name: str = ""
    allowed: tuple[str, ...] = ()
    label: str = ""
    # The configParams of a DVX device, sorted.
    params: tuple[tuple[str, str], ...] = ()


@dataclass
class Profile:
    """A DirectPath Profile."""

    id: str
    name: str
    config: DeviceConfig
    description: str = ""
    vendor_name: str = "Nvidia"
    # vCenter made it for a running VM.
    generated: bool = False
    capacity_unknown: bool = False


@dataclass
class VmClass:
    id: str
    cpu_count: int
    memory_mb: int
    cpu_reservation: int | None = None
    memory_reservation: int | None = None
    description: str = ""
    # Both as on the wire. `devices` is None for a class that was written with `config_spec`.
    devices: dict[str, Any] | None = None
    config_spec: dict[str, Any] = field(default_factory=dict)
    instance_storage: dict[str, Any] | None = None
    config_status: str = "READY"
    polls_left: int = 0

    @property
    def pci_devices(self) -> list[VmDevice]:
        """What a VM of this class gets."""
        devices = []
        groups = (self.config_spec.get("deviceGroups") or {}).get("deviceGroup") or []
        names = {group["groupInstanceKey"]: group.get("deviceGroupName", "") for group in groups}
        for change in self.config_spec.get("deviceChange") or []:
            place = (change.get("device") or {}).get("deviceGroupInfo") or {}
            key = place.get("groupInstanceKey")
            group = Membership(list(names).index(key), names[key], place["sequenceId"]) if key in names else None
            backing = (change.get("device") or {}).get("backing") or {}
            if backing.get("_typeName") == "VirtualPCIPassthroughVmiopBackingInfo":
                devices.append(VmDevice("vgpu", vgpu=backing.get("vgpu"), group=group))
            elif backing.get("_typeName") == "VirtualPCIPassthroughDynamicBackingInfo":
                ids = tuple(f"{it['vendorId']:04x}:{it['deviceId']:04x}" for it in backing.get("allowedDevice") or [])
                devices.append(VmDevice("dynamic", allowed=ids, label=backing.get("customLabel") or "", group=group))
        return devices

    @property
    def vgpus(self) -> list[str]:
        return [device.vgpu for device in self.pci_devices if device.vgpu]

    @property
    def directpath_devices(self) -> list[tuple[str, str]]:
        """(vendor:device, label) pairs."""
        return [(device.allowed[0], device.label) for device in self.pci_devices if device.allowed]


@dataclass
class Namespace:
    name: str
    cluster: Cluster = field(repr=False)
    description: str = ""
    vm_classes: list[str] = field(default_factory=list)
    # The next three as on the wire: {content_library, writable}, {policy, limit}, {subject_type, subject, domain, role}
    content_libraries: list[dict[str, Any]] = field(default_factory=list)
    storage_specs: list[dict[str, Any]] = field(default_factory=list)
    access_list: list[dict[str, Any]] = field(default_factory=list)
    resource_spec: dict[str, Any] | None = None
    # ZoneSpecs as on the wire; the names of those marked for removal; and by zone, why a reservation does not fit.
    zones: list[dict[str, Any]] = field(default_factory=list)
    leaving_zones: list[str] = field(default_factory=list)
    unreserved: dict[str, str] = field(default_factory=dict)
    config_status: str = "RUNNING"
    polls_left: int = 0
    # With a message here, configuring ends in ERROR.
    error: str | None = None
    folder: Folder | None = field(default=None, repr=False)
    # The names of its persistent volume claims, and what its vSphere Pods reserve.
    volumes: list[str] = field(default_factory=list)
    pod_memory_mb: int = 0

    @property
    def library_ids(self) -> list[str]:
        return [entry["content_library"] for entry in self.content_libraries]


@dataclass
class Library:
    id: str
    name: str
    type: str = "LOCAL"
    description: str = ""
    datastore: Datastore | None = None
    # subscription_info, as on the wire
    subscription: dict[str, Any] | None = field(default=None, repr=False)
    items: list[str] = field(default_factory=list)
    version: int = 1
    syncs: int = 0
    sync_polls_left: int | None = None
    last_sync_time: datetime | None = None
    client_token: str | None = None


@dataclass
class User:
    name: str
    password: str = field(repr=False)
    # None is an administrator. Everyone holds System.Anonymous, System.View and System.Read.
    privileges: set[str] | None = None
    groups: list[str] = field(default_factory=list)
    # Content libraries inherit from the global root, so a role on the vCenter alone shows none.
    has_global_permission: bool = True

    def may(self, privilege: str | None) -> bool:
        if not privilege or privilege.startswith("System.") or self.privileges is None:
            return True
        return privilege in self.privileges


@dataclass(eq=False)
class Session:
    key: str
    # soap or rest
    protocol: str
    user: User
    login_time: datetime
    views: dict[str, Any] = field(default_factory=dict, repr=False)
    pages: dict[str, Any] = field(default_factory=dict, repr=False)
    collectors: dict[str, Any] = field(default_factory=dict, repr=False)


@dataclass
class CustomField:
    key: int
    name: str
    # HostSystem, VirtualMachine, ...; None for every type
    entity_type: str | None = None


@dataclass(eq=False)
class Task:
    moid: str
    method: str
    entity: Entity = field(repr=False)
    user: str
    queue_time: datetime
    state: str = "running"
    cancelable: bool = False
    cancelled: bool = False
    error: Any = None
    complete_time: datetime | None = None
    deadline: datetime | None = None
    polls_left: int = 0
    # Its descriptionId, where that does not follow from the method.
    description: str | None = None
    # Whether its entity refuses other tasks meanwhile.
    exclusive: bool = True
    # Tries to finish the work; returns False while it cannot.
    work: Any = field(default=None, repr=False)
    result: Any = None


@dataclass(eq=False)
class Job:
    """A task of the REST API."""

    id: str
    operation: str
    user: str
    start_time: datetime
    # A generator: each step is one poll.
    steps: Any = field(repr=False)
    cluster: Cluster | None = field(default=None, repr=False)
    status: str = "RUNNING"
    result: Any = None
    error: Any = None


@dataclass(frozen=True)
class Event:
    # entered_maintenance, left_maintenance, went_down, came_back, vm_moved, vm_started, vm_stopped or vm_suspended
    kind: str
    # The host, or the VM for the vm_ kinds.
    name: str
