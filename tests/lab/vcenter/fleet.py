"""Builds a State from a fleet description. tests/lab/README.md gives the format."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import yaml

from . import boot_needs, class_spec, device_groups, devices, fleet_content, fleet_software, fleet_storage, zones
from .capacity import NoRoom, assign
from .catalog import CARDS
from .fleet_items import PASSTHROUGH, FleetError, Item, checked_item, given_fields, new_uuid
from .fleet_software import HOST_DRIVER
from .model import (
    Cluster,
    Datacenter,
    DeviceConfig,
    Entity,
    Folder,
    Host,
    Namespace,
    PciDevice,
    Supervisor,
    User,
    Vm,
    VmClass,
    VmDevice,
)
from .state import PASSWORD, RELEASES, State
from .switches import Switches
from .workloads import add_namespace

DEMO_FLEET = Path(__file__).resolve().parent.parent / "fleets" / "demo.yml"
# The prefix of each folder's MOID.
DATACENTER_FOLDERS = {"vm": "group-v", "host": "group-h", "datastore": "group-s", "network": "group-n"}

_SLOT_BUSES = (0x3B, 0x5E, 0x86, 0xAF, *range(0xD8, 0x100))
# Keys that go into the dataclass as they are.
_HOST_FIELDS = (
    "assignment_policy remediation_fails live_passthrough live_graphics connection_state in_maintenance "
    "reboot_required reboot_supported returns_from_reboot maintenance_stalls reservations version vmotion_gbps"
)
_DEVICE_FIELDS = "passthrough_capable label uplink disk vgpu_mode mig load after_reboot"
_VM_FIELDS = (
    "template managed_by tools_running tools_polls shutdown_polls drs cpu_count memory_mb hardware_version firmware "
    "memory_locked memory_reservation_mb extra_config connection_state"
)
_CLASS_FIELDS = "cpu_count memory_mb cpu_reservation memory_reservation description"


def build(fleet: str | os.PathLike[str] | Item, version: str, switches: Switches) -> State:
    if version not in RELEASES:
        raise FleetError(f"version {version!r} is not one of {', '.join(RELEASES)}")
    if isinstance(fleet, dict):
        content = copy.deepcopy(fleet)
    else:
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        content = yaml.load(Path(fleet).read_text(encoding="utf-8"), Loader=loader)
    keys = f"datacenters clusters hosts datastores host_defaults settings file_service_ovf {' '.join(_ADDERS)}"
    top = checked_item("fleet", content, keys, required=None)
    state = State(RELEASES[version], switches, **given_fields(top, "file_service_ovf"))
    implied = [{"name": "Lab", **given_fields(top, "clusters hosts datastores")}]
    if "datacenters" in top and len(implied[0]) > 1:
        raise FleetError("fleet: with datacenters, clusters, hosts and datastores go inside them")
    for entry in top.get("datacenters", implied):
        _add_datacenter(state, entry, top.get("host_defaults", {}))
    for key, add in _ADDERS.items():
        for entry in top.get(key, []):
            add(state, entry)
    fleet_content.link_supervisors(state)
    for space in state.namespaces.values():
        zones.reserve(space, state.vm_classes)
    fleet_storage.link_networks(state)
    settings = {**state.settings, **top.get("settings", {})}
    state.settings = {key: value for key, value in settings.items() if value is not None}
    return state


def _names(item: Item) -> Iterator[str]:
    start = item.get("start", 1)
    for number in range(start, start + item.get("count", 1)):
        yield re.sub(r"\{n(?::(\d+))?\}", lambda match, n=number: format(n, match[1] or ""), item["name"])


def _folder(state: State, parent: Entity, path: str, prefix: str) -> Entity:
    for name in filter(None, path.split("/")):
        existing = [child for child in parent.children if isinstance(child, Folder) and child.name == name]
        parent = existing[0] if existing else state.add(Folder, prefix, name, parent)
    return parent


def _add_datacenter(state: State, entry: Any, defaults: Item) -> None:
    item = checked_item("datacenter", entry, "folder clusters hosts datastores")
    parent = _folder(state, state.root, item.get("folder", ""), "group-d")
    datacenter = state.add(Datacenter, "datacenter-", item["name"], parent)
    for name, prefix in DATACENTER_FOLDERS.items():
        state.add(Folder, prefix, name, datacenter)
    for cluster in item.get("clusters", []):
        _add_cluster(state, datacenter, cluster, defaults)
    for name, host in _hosts(item, defaults):
        resource = state.add(Cluster, "domain-s", name, datacenter.folder("host"), standalone=True, drs=None)
        fleet_software.install(_add_host(state, datacenter, resource, name, host), host, None)
    for datastore in item.get("datastores", []):
        fleet_content.add_datastore(state, datacenter, datastore)


def _add_cluster(state: State, datacenter: Datacenter, entry: Any, defaults: Item) -> None:
    keys = "folder drs drs_options drs_overrides drs_rules ha image supervisor vsan host_defaults hosts"
    item = checked_item("cluster", entry, keys)
    parent = _folder(state, datacenter.folder("host"), item.get("folder", ""), "group-h")
    cluster = state.add(Cluster, "domain-c", item["name"], parent, drs=item.get("drs", "fullyAutomated") or None)
    cluster.drs_options = {key: str(value) for key, value in item.get("drs_options", {}).items()}
    if cluster.drs == "disabled":
        cluster.drs = None
    cluster.drs_overrides = item.get("drs_overrides", True)
    cluster.drs_rules = list(item.get("drs_rules", ()))
    if item.get("ha"):
        given = {} if item["ha"] is True else item["ha"]
        cluster.ha = checked_item("HA", given, "admission_control failover_hosts", required=None)
    cluster.vsan = fleet_storage.vsan(cluster.moid, item.get("vsan"))
    if item.get("supervisor"):
        given = {} if item["supervisor"] is True else item["supervisor"]
        keys = "id name endpoint config_status kubernetes_status messages library content_libraries"
        keys += " file_volumes zones"
        fields = {"id": new_uuid(state), "name": cluster.name, **checked_item("supervisor", given, keys, required=None)}
        cluster.supervisor = Supervisor(**fields)
    hosts = list(_hosts(item, {**defaults, **item.get("host_defaults", {})}))
    if item.get("image"):
        cluster.image = fleet_software.image(state, item["image"], hosts[0][1] if hosts else {})
    for name, host in hosts:
        fleet_software.install(_add_host(state, datacenter, cluster, name, host), host, cluster.image)
    state.count_hosts_out(cluster)


def _hosts(owner: Item, defaults: Item) -> Iterator[tuple[str, Item]]:
    for entry in owner.get("hosts", []):
        given = {**defaults, **({"name": entry} if isinstance(entry, str) else entry)}
        item = checked_item(
            "host", given, f"count start devices device_groups vms graphics live {fleet_software.KEYS} {_HOST_FIELDS}"
        )
        for name in _names(item):
            yield name, item


def _add_host(state: State, datacenter: Datacenter, cluster: Cluster, name: str, item: Item) -> Host:
    live = item.get("live", True)
    fields = {"version": state.version, "live_passthrough": live, "live_graphics": live}
    host = state.add(Host, "host-", name, cluster, **{**fields, **given_fields(item, _HOST_FIELDS)})
    host.driver = item.get("driver", HOST_DRIVER)
    host.default_graphics_type = item.get("graphics") or "shared"
    host.boot_time = state.clock.now() - timedelta(days=30)
    host.devices = [
        PciDevice("0000:00:00.0", CARDS["Host bridge"], passthrough_capable=False),
        PciDevice("0000:00:17.0", CARDS["SATA"], passthrough_capable=False),
        PciDevice("0000:01:00.0", CARDS["I350"], uplink="vswitch"),
        PciDevice("0000:03:00.0", CARDS["VGA"], passthrough_capable=False),
        PciDevice("0000:18:00.0", CARDS["RAID"], disk="vmfs"),
    ]
    keys = f"count address passthrough virtual_functions graphics active_graphics {_DEVICE_FIELDS}"
    cards = [checked_item("device", entry, keys, required="model") for entry in item.get("devices", [])]
    named = {card.get("address") for card in cards}
    free = (address for address in (f"0000:{bus:02x}:00.0" for bus in _SLOT_BUSES) if address not in named)
    for card in cards:
        for _copy in range(card.get("count", 1)):
            _add_device(host, card, card.get("address") or next(free))
    host.device_groups = [device_groups.offer(entry, len(host.gpus)) for entry in item.get("device_groups", [])]
    for entry in item.get("vms", []):
        vm = checked_item(
            "VM",
            entry,
            f"count start folder power_state vgpus directpath_devices device_groups fixed_devices {_VM_FIELDS}",
        )
        for vm_name in _names(vm):
            _add_vm(state, datacenter, host, vm_name.replace("{host}", name.split(".", 1)[0]), vm)
    return host


def _add_device(host: Host, item: Item, address: Any) -> None:
    if not re.fullmatch(r"[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]", str(address)):
        raise FleetError(f"host {host.name}: {address!r} is not an address like '0000:3b:00.0'")
    if any(device.address == address for device in host.devices):
        raise FleetError(f"host {host.name}: two devices at {address}")
    device = PciDevice(address, CARDS[item["model"]], **given_fields(item, _DEVICE_FIELDS))
    host.devices.append(device)
    device.virtual_functions_requested = item.get("virtual_functions", 0)
    devices.activate_passthrough(host, device)
    device.passthrough_enabled, device.passthrough_active = PASSTHROUGH[item.get("passthrough", False)]
    if device.card.is_gpu:
        device.graphics_type = item.get("graphics", host.default_graphics_type)
        devices.activate_graphics(host, device)
        device.active_graphics_type = item.get("active_graphics", device.active_graphics_type)


def _directpath_devices(item: Item) -> list[Item]:
    return [
        checked_item("DirectPath device", it, "label", required="device") for it in item.get("directpath_devices", [])
    ]


def _add_vm(state: State, datacenter: Datacenter, host: Host, name: str, item: Item) -> None:
    folder = _folder(state, datacenter.folder("vm"), item.get("folder", ""), "group-v")
    vm = state.add(Vm, "vm-", name, folder)
    vm.devices = [
        *(VmDevice("vgpu", vgpu=profile) for profile in item.get("vgpus", [])),
        *(VmDevice("dynamic", allowed=(it["device"],), label=it.get("label", "")) for it in _directpath_devices(item)),
        *(VmDevice("fixed", allowed=(host.device(at).id,), address=at) for at in item.get("fixed_devices", [])),
        *device_groups.members_of(item.get("device_groups", []), [host]),
    ]
    boot_needs.provide(vm)
    vars(vm).update(given_fields(item, _VM_FIELDS))
    vm.drs = "disabled" if vm.drs is False else vm.drs
    vm.extra_config = {key: str(value) for key, value in vm.extra_config.items()}
    is_off = vm.template or host.in_maintenance or vm.connection_state != "connected"
    power_state = item.get("power_state", "poweredOff" if is_off else "poweredOn")
    if power_state == "poweredOn":
        try:
            vm.devices = assign(host, vm.devices)
        except NoRoom as error:
            raise FleetError(f"VM {name} cannot run on {host.name}: {error}") from error
    vm.power_state, vm.boot_time = power_state, host.boot_time
    state.move_vm(vm, host)


def _add_profile(state: State, entry: Any) -> None:
    item = checked_item("profile", entry, "description capacity_unknown vgpu device label dvx params device_group")
    kinds = {"vgpu": "vgpu", "dvx": "dvx", "device_group": "group"}
    params = tuple(sorted((key, str(value)) for key, value in item.get("params", {}).items()))
    configs = [DeviceConfig(kind, item[key], params=params) for key, kind in kinds.items() if key in item]
    if "device" in item:
        configs.append(DeviceConfig("dynamic", allowed=(item["device"],), label=item.get("label", "")))
    if len(configs) != 1:
        raise FleetError(f"profile {item['name']}: give one of vgpu, device, dvx and device_group")
    profile = state.add_profile(item["name"], configs[0], item.get("description", ""))
    profile.capacity_unknown = item.get("capacity_unknown", False)


def add_vm_class(state: State, entry: Any) -> None:
    item = checked_item("VM class", entry, f"vgpus directpath_devices device_groups form config_spec {_CLASS_FIELDS}")
    lists: Item = {"vgpu_devices": [{"profile_name": profile} for profile in item.get("vgpus", [])]}
    lists[class_spec.DYNAMIC_DEVICES] = [
        {"vendor_id": int(it["device"][:4], 16), "device_id": int(it["device"][5:], 16)}
        | ({"custom_label": it["label"]} if it.get("label") else {})
        for it in _directpath_devices(item)
    ]
    lists = {key: value for key, value in lists.items() if value}
    members = device_groups.members_of(item.get("device_groups", []), state.hosts)
    fields = {"cpu_count": 2, "memory_mb": 4096, "memory_reservation": 100 if lists or members else None}
    vm_class = VmClass(item["name"], **{**fields, **given_fields(item, _CLASS_FIELDS)})
    spec = class_spec.with_size(item.get("config_spec", {}), vm_class.cpu_count, vm_class.memory_mb)
    vm_class.config_spec = class_spec.with_devices(spec, lists) if lists else spec
    if members:
        vm_class.config_spec = device_groups.with_groups(vm_class.config_spec, members)
    elif lists and item.get("form", "devices") == "devices":
        vm_class.devices = lists
    state.vm_classes[vm_class.id] = vm_class


def _add_namespace(state: State, entry: Any) -> None:
    fields = "description vm_classes access_list error volumes pod_memory_mb resource_spec zones"
    item = checked_item("namespace", entry, f"cluster libraries storage_policies {fields}")
    clusters = [it for it in state.clusters if it.supervisor and item.get("cluster", it.name) == it.name]
    missing = set(item.get("vm_classes", [])) - set(state.vm_classes)
    if not clusters or missing:
        raise FleetError(f"namespace {item['name']}: no {f'VM class {min(missing)}' if missing else 'such Supervisor'}")
    space = Namespace(item["name"], clusters[0], **given_fields(item, fields))
    space.content_libraries = [{"content_library": state.library(name).id} for name in item.get("libraries", [])]
    space.storage_specs = [{"policy": state.storage_policy(name).id} for name in item.get("storage_policies", [])]
    space.config_status = "ERROR" if space.error else "RUNNING"
    add_namespace(state, space)


def _add_user(state: State, entry: Any) -> None:
    item = checked_item("user", entry, "password privileges groups")
    privileges = item.get("privileges", [])
    granted = None if privileges is None else set(privileges)
    state.users.append(User(item["name"], item.get("password", PASSWORD), granted, item.get("groups", [])))


# The order matters, because a namespace refers to VM classes, storage policies and libraries.
_ADDERS = {
    "profiles": _add_profile,
    "vm_classes": add_vm_class,
    "storage_policies": fleet_storage.add_policy,
    "feeds": fleet_content.add_feed,
    "libraries": fleet_content.add_library,
    "namespaces": _add_namespace,
    "users": _add_user,
    "depots": fleet_software.add_depot,
    "vibs": fleet_software.add_vib,
    "networks": fleet_storage.add_network,
}
