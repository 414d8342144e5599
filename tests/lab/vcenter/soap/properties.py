"""Which properties each type of managed object has, and reading one by its dotted path."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from pyVmomi import VmomiSupport, vim, vmodl

from ..fleet_storage import networks_of
from ..model import Cluster, Datastore, Entity, Host, Session, Task, Vm
from ..state import State, mounts, type_name
from . import cluster_config, host_data, host_disks, nvidia_driver, performance, resync, settings, vm_data, vmotion
from .objects import SINGLETONS, Node, escape, has_profiles, helper, node_of, reference, wsdl_type

Getters = dict[str, Callable[[State, Any], Any]]


@dataclass(frozen=True)
class View:
    container: Entity
    types: tuple[str, ...]
    recursive: bool

    def members(self) -> list[Entity]:
        wanted = tuple(map(wsdl_type, self.types)) or (vim.ManagedEntity,)
        found = _contents(self.container, self.recursive, in_compute=isinstance(self.container, (Cluster, Host)))
        return [entity for entity in found if issubclass(node_of(entity).type, wanted)]


def _contents(container: Entity, recursive: bool, in_compute: bool) -> Iterator[Entity]:
    """Below a cluster or host, VMs are found through their hosts; elsewhere through their folders."""
    children = container.vms if isinstance(container, Host) and in_compute else container.children
    for child in children:
        yield child
        if recursive:
            yield from _contents(child, recursive, in_compute)


@cache
def path_type(owner: Any, path: str, version: str) -> Any:
    """The declared type of a path. Like vCenter, it goes through no array, reference or subtype."""
    kind = owner
    for depth, name in enumerate(path.split(".")):
        members = kind._GetPropertyList() if depth == 0 or issubclass(kind, VmomiSupport.DataObject) else []
        member = next((it for it in members if it.name == name), None)
        if member is None or not VmomiSupport.IsChildVersion(version, member.version):
            raise vmodl.query.InvalidProperty(name=path, msg=f"Invalid property: {path}")
        kind = member.type
    return kind


def read(state: State, node: Node, path: str, version: str) -> Any:
    """The value, typed for the wire. None if it is unset, as is all that the lab does not model."""
    kind = path_type(node.type, path, version)
    if isinstance(node.value, Host) and path.partition(".")[0] in _unset(node):
        return None
    unreadable_vm = isinstance(node.value, Vm) and node.value.connection_state in ("inaccessible", "invalid")
    if unreadable_vm and path.startswith("config"):
        return None
    value = _value(state, node, path, version)
    if value is not None and issubclass(kind, (list, str, int)):
        return kind(value)
    return value


def is_polled_by(node: Node, path: str) -> bool:
    live = path.startswith(("runtime", "summary", "guest", "info"))
    return live and node.kind in ("HostSystem", "VirtualMachine", "Task")


def _unset(node: Node) -> tuple[str, ...]:
    host = node.value
    if node.kind != "HostSystem":
        return () if host.connection_state == "connected" else tuple(GETTERS.get(node.kind, ()))
    if host.connection_state == "disconnected":
        return ("config", "capability", "hardware")
    if host.connection_state == "notResponding":
        return ("config", "capability")
    return ("config",) if host.config_polls_left else ()


def _value(state: State, node: Node, path: str, version: str) -> Any:
    getters = GETTERS.get(node.kind, {})
    names = path.split(".")
    for depth in range(len(names), 0, -1):
        getter = getters.get(".".join(names[:depth]))
        if getter:
            value = getter(state, node.value)
            for name in names[depth:]:
                value = getattr(value, name, None)
            return value
    # A whole structure is put together from the getters of its members.
    members = dict.fromkeys(key.split(".")[len(names)] for key in getters if key.startswith(f"{path}."))
    if not members:
        return None
    values = {name: _value(state, node, f"{path}.{name}", version) for name in members}
    return path_type(node.type, path, version)(**{name: value for name, value in values.items() if value is not None})


def service_content(state: State) -> Any:
    managers = {kind[0].lower() + kind[1:]: (kind, moid) for moid, kind in SINGLETONS.items()}
    del managers["serviceInstance"]
    managers["setting"] = managers.pop("optionManager")
    managers["perfManager"] = managers.pop("performanceManager")
    if not has_profiles(state):
        del managers["directPathProfileManager"]
    fields = {"osType": "linux-x64", "productLineId": "vpx", "apiType": "VirtualCenter"}
    about = host_data.about("VMware vCenter Server", state.version, apiVersion=f"{state.version}.0", **fields)
    about.instanceUuid = _uuid(state.root)
    references = {name: wsdl_type(kind)(moid) for name, (kind, moid) in managers.items()}
    return vim.ServiceInstanceContent(rootFolder=reference(state.root), about=about, **references)


def public_key(session: Session) -> str:
    """A login's key in the API is not its cookie."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, session.key))


def user_session(state: State, session: Session) -> Any:
    name, _at, domain = session.user.name.partition("@")
    return vim.UserSession(
        key=public_key(session),
        userName=f"{domain.upper()}\\{name}",
        fullName=name,
        loginTime=session.login_time,
        lastActiveTime=state.clock.now(),
        locale="en",
        messageLocale="en",
    )


def field_definitions(state: State, entity: Entity | None = None) -> list[Any]:
    return [
        vim.CustomFieldsManager.FieldDef(
            key=it.key, name=it.name, type=str, managedObjectType=wsdl_type(it.entity_type) if it.entity_type else None
        )
        for it in state.custom_fields
        if entity is None or it.entity_type in (None, type_name(entity))
    ]


def _uuid(entity: Entity) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, entity.moid))


def _custom_values(state: State, entity: Entity) -> list[Any]:
    return [vim.CustomFieldsManager.StringValue(key=key, value=value) for key, value in entity.custom_values.items()]


# From a vCenter's own list of task descriptions, which is older than the file service's domains.
_VSAN_TASKS = {
    "VsanClusterReconfig": "com.vmware.vsan.clustermgmt.tasks.reconfigurecluster",
    "VsanDownloadFileServiceOvf": "com.vmware.vsan.health.tasks.downloadfromurl",
}


def _task_info(state: State, task: Task) -> Any:
    is_vsan = task.method.startswith("Vsan")
    method = (
        VmomiSupport.GuessWsdlMethod(task.method) if is_vsan else VmomiSupport.GetWsdlMethod("urn:vim25", task.method)
    )
    # A method of one of a host's managers is described by the manager's type.
    manager = method.info.typeName.removeprefix("vim.")
    own = f"{type_name(task.entity)}.{method.info.name[0].lower()}{method.info.name[1:]}"
    if is_vsan:
        own = _VSAN_TASKS.get(task.method, f"com.vmware.vsan.{method.info.name}")
    return vim.TaskInfo(
        key=task.moid,
        task=vim.Task(task.moid),
        name=None if is_vsan else method,
        descriptionId=task.description or (f"{manager}.{method.info.name}" if manager.startswith("host.") else own),
        entity=reference(task.entity),
        entityName=escape(task.entity.name),
        state=task.state,
        cancelled=task.cancelled,
        cancelable=task.cancelable and task.state == "running",
        error=task.error,
        result=task.result,
        progress=17 if task.state == "running" else None,
        reason=vim.TaskReasonUser(userName=task.user),
        queueTime=task.queue_time,
        startTime=task.queue_time,
        completeTime=task.complete_time,
    )


def _compute_summary(state: State, cluster: Cluster) -> Any:
    kind = vim.ComputeResource.Summary if cluster.standalone else vim.ClusterComputeResource.Summary
    effective = sum(host.available for host in cluster.hosts)
    return kind(numHosts=len(cluster.hosts), numEffectiveHosts=effective, overallStatus="green")


def _datastores(state: State, hosts: list[Host]) -> list[Any]:
    return [reference(it) for it in state.all(Datastore) if any(mounts(host, it) for host in hosts)]


def _datastore_summary(state: State, datastore: Datastore) -> Any:
    return vim.Datastore.Summary(
        datastore=reference(datastore),
        name=escape(datastore.name),
        url=f"ds:///vmfs/volumes/{_uuid(datastore)}/",
        capacity=8 << 40,
        freeSpace=4 << 40,
        accessible=datastore.accessible,
        type=datastore.type,
    )


def _managed_by(state: State, vm: Vm) -> Any:
    return vim.ext.ManagedByInfo(extensionKey=vm.managed_by, type="VirtualMachine") if vm.managed_by else None


def _tools_status(vm: Vm) -> str:
    return "guestToolsRunning" if vm.tools_ready else "guestToolsNotRunning"


_CPU = vim.host.CpuPackage(vendor="intel", description="Intel Xeon", threadId=[0])
_ENTITY: Getters = {
    "name": lambda state, it: escape(it.name),
    "parent": lambda state, it: reference(it.parent),
    "customValue": _custom_values,
    "value": _custom_values,
    "availableField": field_definitions,
    "overallStatus": lambda state, it: "green",
    "configStatus": lambda state, it: "green",
    "recentTask": lambda state, it: [vim.Task(task.moid) for task in state.tasks.values() if task.entity is it],
}
_COMPUTE: Getters = {
    **_ENTITY,
    "host": lambda state, it: [reference(host) for host in it.hosts],
    "environmentBrowser": lambda state, it: helper("envbrowser", it),
    "summary": _compute_summary,
    "lifecycleManaged": lambda state, it: it.image is not None,
    "datastore": lambda state, it: _datastores(state, it.hosts),
    "network": lambda state, it: [reference(network) for network in networks_of(state, it)],
}
_GRAPHICS: Getters = {
    "graphicsConfig": lambda state, it: host_data.graphics_config(it),
    "graphicsInfo": lambda state, it: host_data.graphics_info(it),
    "sharedPassthruGpuTypes": lambda state, it: host_data.vgpu_names(it),
    "sharedGpuCapabilities": lambda state, it: host_data.shared_gpu_capabilities(it),
}
_HOST: Getters = {
    **_ENTITY,
    **{f"config.{name}": getter for name, getter in _GRAPHICS.items()},
    "datastore": lambda state, it: _datastores(state, [it]),
    "vm": lambda state, it: [reference(vm) for vm in it.vms],
    "runtime": lambda state, it: host_data.runtime(it),
    "capability": lambda state, it: host_data.capability(it),
    "configManager": lambda state, it: host_data.config_manager(it),
    "summary.host": lambda state, it: reference(it),
    "summary.runtime": lambda state, it: host_data.runtime(it),
    "summary.config.name": lambda state, it: it.name,
    "summary.config.product": lambda state, it: host_data.product(it),
    "summary.quickStats": lambda state, it: vim.host.Summary.QuickStats(),
    "summary.overallStatus": lambda state, it: "green",
    "summary.rebootRequired": host_data.reboot_required,
    "summary.customValue": _custom_values,
    "hardware.systemInfo": lambda state, it: vim.host.SystemInfo(vendor="Lab", model="GPU server", uuid=_uuid(it)),
    "hardware.cpuInfo": lambda state, it: vim.host.CpuInfo(numCpuPackages=1, numCpuCores=32, numCpuThreads=64),
    "hardware.cpuPkg": lambda state, it: [_CPU],
    "hardware.memorySize": lambda state, it: it.memory_mb << 20,
    "hardware.pciDevice": lambda state, it: host_data.pci_devices(it),
    "config.host": lambda state, it: reference(it),
    "config.product": lambda state, it: host_data.product(it),
    "config.pciPassthruInfo": nvidia_driver.passthrough_info,
    "config.service": nvidia_driver.services,
    "config.storageDevice.hostBusAdapter": lambda state, it: host_disks.adapters(it),
    "config.storageDevice.scsiLun": lambda state, it: host_disks.disks(it),
    "config.storageDevice.scsiTopology": lambda state, it: host_disks.topology(it),
    "config.fileSystemVolume.mountInfo": lambda state, it: host_disks.mounts(it),
    "config.network.pnic": lambda state, it: vmotion.linked_nics(it),
    "config.network.portgroup": lambda state, it: vmotion.port_groups(it),
    "config.virtualNicManagerInfo": lambda state, it: vmotion.adapters(it),
    "config.vsanHostConfig": lambda state, it: resync.host_config(it),
    "config.network.vswitch": lambda state, it: host_data.standard_switches(it),
    "config.network.proxySwitch": lambda state, it: host_data.proxy_switches(it),
}
_VM: Getters = {
    **_ENTITY,
    "runtime": lambda state, it: vm_data.runtime(it, reference(it.host)),
    "runtime.bootTime": lambda state, it: it.boot_time if it.running else None,
    "config.name": lambda state, it: escape(it.name),
    "config.modified": lambda state, it: state.clock.now(),
    "config.uuid": lambda state, it: _uuid(it),
    "config.version": lambda state, it: f"vmx-{it.hardware_version:02}",
    "config.firmware": lambda state, it: it.firmware,
    "config.changeVersion": lambda state, it: vm_data.change_version(it),
    "config.memoryReservationLockedToMax": lambda state, it: it.memory_locked,
    "config.memoryAllocation": lambda state, it: vim.ResourceAllocationInfo(reservation=it.reserved_mb, limit=-1),
    "config.extraConfig": lambda state, it: vm_data.extra_config(it),
    "config.deviceGroups": lambda state, it: vm_data.device_groups(it),
    "config.template": lambda state, it: it.template,
    "config.managedBy": _managed_by,
    "config.files": lambda state, it: vim.vm.FileInfo(),
    "config.flags": lambda state, it: vim.vm.FlagInfo(),
    "config.defaultPowerOps": lambda state, it: vim.vm.DefaultPowerOpInfo(),
    "config.hardware.numCPU": lambda state, it: it.cpu_count,
    "config.hardware.memoryMB": lambda state, it: it.memory_mb,
    "config.hardware.device": lambda state, it: vm_data.virtual_devices(it),
    "guest.guestState": lambda state, it: "running" if it.tools_ready else "notRunning",
    "guest.toolsRunningStatus": lambda state, it: _tools_status(it),
    "summary.guest.toolsRunningStatus": lambda state, it: _tools_status(it),
    "summary.vm": lambda state, it: reference(it),
    "summary.runtime": lambda state, it: vm_data.runtime(it, reference(it.host)),
    "summary.config.name": lambda state, it: escape(it.name),
    "summary.config.template": lambda state, it: it.template,
    "summary.config.managedBy": _managed_by,
    "summary.quickStats": lambda state, it: vim.vm.Summary.QuickStats(guestHeartbeatStatus="green"),
    "summary.overallStatus": lambda state, it: "green",
}
GETTERS: dict[str, Getters] = {
    "ServiceInstance": {
        "content": lambda state, it: service_content(state),
        "serverClock": lambda state, it: state.clock.now(),
    },
    "SessionManager": {"currentSession": lambda state, it: user_session(state, it) if it else None},
    "OptionManager": {"setting": lambda state, it: settings.option_values(state)},
    "CustomFieldsManager": {"field": lambda state, it: field_definitions(state)},
    "PerformanceManager": {
        "perfCounter": lambda state, it: performance.counters(state),
        "historicalInterval": lambda state, it: performance.intervals(state),
    },
    "ContainerView": {
        "view": lambda state, it: [reference(entity) for entity in it.members()],
        "container": lambda state, it: reference(it.container),
        "type": lambda state, it: list(map(wsdl_type, it.types)),
        "recursive": lambda state, it: it.recursive,
    },
    "Task": {"info": _task_info},
    "Folder": {
        **_ENTITY,
        "childEntity": lambda state, it: [reference(child) for child in it.children],
        "namespace": lambda state, it: it.namespace,
    },
    "Datacenter": {
        **_ENTITY,
        "datastore": lambda state, it: [reference(child) for child in it.folder("datastore").children],
        "vmFolder": lambda state, it: reference(it.folder("vm")),
        "hostFolder": lambda state, it: reference(it.folder("host")),
        "datastoreFolder": lambda state, it: reference(it.folder("datastore")),
        "networkFolder": lambda state, it: reference(it.folder("network")),
    },
    "Datastore": {**_ENTITY, "summary": _datastore_summary},
    "Network": _ENTITY,
    "DistributedVirtualPortgroup": _ENTITY,
    "ComputeResource": _COMPUTE,
    "ClusterComputeResource": {
        **_COMPUTE,
        "configuration": lambda state, it: cluster_config.configuration(vim.cluster.ConfigInfo, it),
        "configurationEx": lambda state, it: cluster_config.configuration(vim.cluster.ConfigInfoEx, it),
    },
    "HostSystem": _HOST,
    "HostGraphicsManager": _GRAPHICS,
    "HostPciPassthruSystem": {"pciPassthruInfo": _HOST["config.pciPassthruInfo"]},
    "VirtualMachine": _VM,
}
