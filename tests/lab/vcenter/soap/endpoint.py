"""The SOAP endpoints: logins, privileges, and the table of the methods of /sdk."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pyVmomi import VmomiSupport, vim, vmodl

from .. import sessions
from ..model import Entity
from ..server import Incoming
from ..state import State
from ..traffic import Exchange, Reply, Request, Rule
from . import (
    authorization,
    cluster_config,
    collector,
    custom_fields,
    drs_simulation,
    history,
    host_config,
    host_data,
    migration,
    nvidia_driver,
    operations,
    patches,
    performance,
    power,
    profiles,
    properties,
    settings,
    tasks,
    updates,
    vm_config,
    vm_data,
    wire,
)
from .host_config import reachable
from .objects import Call, Node, find, no_permission, not_authenticated
from .services import PBM, VSAN, Service, http_cookie

XML = "text/xml; charset=utf-8"


def _login(call: Call, username: str, password: str, _locale: str | None) -> Any:
    call.session = sessions.log_in(call.state, "soap", username, password)
    if call.session is None:
        raise vim.fault.InvalidLogin(msg="Cannot complete login due to an incorrect user name or password.")
    return properties.user_session(call.state, call.session)


def _logout(call: Call) -> None:
    del call.state.sessions[call.login.key]


# A handler takes the Call, and then the method's parameters in the order of the WSDL.
READS: dict[str, Callable[..., Any]] = {
    "RetrieveServiceContent": lambda call: properties.service_content(call.state),
    "CurrentTime": lambda call: call.state.clock.now(),
    "Login": _login,
    "Logout": _logout,
    "Fetch": collector.fetch,
    "RetrieveProperties": collector.retrieve,
    "RetrievePropertiesEx": collector.retrieve_paged,
    "ContinueRetrievePropertiesEx": collector.next_page,
    "CancelRetrievePropertiesEx": collector.cancel_pages,
    "CreatePropertyCollector": updates.create_collector,
    "CreateFilter": updates.create_filter,
    "WaitForUpdatesEx": updates.wait_for_updates,
    "CreateContainerView": collector.create_view,
    "DestroyView": collector.destroy_view,
    "QueryConfigTarget": host_config.query_config_target,
    "fetchSoftwarePackages": lambda call: host_data.packages(call.state, reachable(call.this.value)),
    "IsSharedGraphicsActive": lambda call: host_data.shared_graphics_active(reachable(call.this.value)),
    "RetrieveVgpuProfileInfo": lambda call: vm_data.vgpu_profiles([reachable(call.this.value)]),
    "RetrieveVgpuDeviceInfo": lambda call: vm_data.vgpu_devices([reachable(call.this.value)]),
    "RetrieveDynamicPassthroughInfo": lambda call: vm_data.dynamic_passthrough([reachable(call.this.value)]),
    "RetrieveVendorDeviceGroupInfo": lambda call: vm_data.vendor_device_groups(reachable(call.this.value)),
    "ClusterEnterMaintenanceMode": drs_simulation.simulate,
    "QueryEvents": history.query_events,
    "QueryPerf": performance.query,
    "QueryOptions": settings.query,
    "HasPrivilegeOnEntity": authorization.on_entity,
    "HasPrivilegeOnEntities": authorization.on_entities,
    "DirectPathProfileManagerList": profiles.list_profiles,
    "DirectPathProfileManagerQueryCapacity": profiles.query_capacity,
}
WRITES: dict[str, Callable[..., Any]] = {
    "UpdatePassthruConfig": host_config.update_passthrough,
    "Refresh": host_config.refresh_passthrough,
    "UpdateGraphicsConfig": host_config.update_graphics,
    "RefreshGraphicsManager": host_config.refresh_graphics,
    "RestartService": host_config.restart_service,
    "StartService": nvidia_driver.start_service,
    "StopService": nvidia_driver.stop_service,
    "EnterMaintenanceMode_Task": operations.enter_maintenance,
    "ExitMaintenanceMode_Task": operations.exit_maintenance,
    "RebootHost_Task": operations.reboot,
    "PowerOnVM_Task": power.power_on,
    "PowerOffVM_Task": power.power_off,
    "ShutdownGuest": power.shut_down_guest,
    "SuspendVM_Task": power.suspend,
    "PowerOnMultiVM_Task": power.power_on_many,
    "UpdateOptions": settings.update,
    "ReconfigureComputeResource_Task": cluster_config.reconfigure,
    "InstallHostPatchV2_Task": patches.install,
    "ReconfigVM_Task": vm_config.reconfigure,
    "MigrateVM_Task": migration.migrate,
    "RelocateVM_Task": migration.relocate,
    "CancelTask": tasks.cancel_task,
    "AddCustomFieldDef": custom_fields.define,
    "RenameCustomFieldDef": custom_fields.rename,
    "RemoveCustomFieldDef": custom_fields.remove,
    "SetField": custom_fields.set_value,
    "DirectPathProfileManagerCreate": profiles.create,
    "DirectPathProfileManagerUpdate": profiles.update,
    "DirectPathProfileManagerDelete": profiles.delete,
}
VIM = Service("vim25", READS, WRITES, wire.api_versions, http_cookie)
SERVICES = {"POST /sdk": VIM, "POST /pbm/sdk": PBM, "POST /vsanHealth": VSAN}
VERSION_LISTS = {"GET /sdk/vimServiceVersions.xml": VIM, "GET /sdk/vsanServiceVersions.xml": VSAN}
PATHS = ("/sdk", "/pbm", "/vsanHealth")


def decode(state: State, incoming: Incoming) -> Exchange:
    route = f"{incoming.method} {incoming.path}"
    if service := VERSION_LISTS.get(route):
        return _fixed(route, Reply(200, wire.service_versions(service.namespace, service.versions(state.release)), XML))
    if route not in SERVICES:
        return _fixed(route, Reply(404, b"Not Found", "text/plain"))
    service = SERVICES[route]
    version = service.negotiate(state.release, incoming.headers.get("SOAPAction", ""))
    try:
        message = wire.parse(incoming.body, version)
    except ValueError as error:
        return _fixed(route, _fault_reply(vmodl.fault.InvalidRequest(msg=str(error)), version, service))
    key = service.login(incoming)
    name = message.info.wsdlName
    arguments = {parameter: value for parameter, value in message.arguments.items() if parameter != "password"}
    request = Request("soap", name, _target(state, message), arguments, write=name not in service.reads)

    def answer(rule: Rule | None) -> Reply:
        if rule and rule.fault is None:
            return _http_failure(rule)
        try:
            with state.lock:
                call = Call(state, name, version, sessions.find(state, "soap", key))
                value = _invoke(service, call, message, rule)
        except vmodl.MethodFault as fault:
            terse = service is PBM and state.switches.pbm_security_errors and isinstance(fault, vim.fault.NoPermission)
            return _fault_reply(vmodl.fault.SecurityError() if terse else fault, version, service)
        reply = Reply(200, wire.response(message.info, value, version, service.namespace), XML)
        if name == "Login":
            reply.headers["Set-Cookie"] = f'vmware_soap_session="{call.login.key}"; Path=/; HttpOnly; Secure;'
        return reply

    return Exchange(request, answer)


def _invoke(service: Service, call: Call, message: wire.Message, rule: Rule | None) -> Any:
    # The names of vSAN's tasks do not end in _Task, which is what pyVmomi goes by.
    info, is_task = message.info, message.info.result is vim.Task
    if rule and not (rule.in_task and is_task):
        raise rule.fault
    if call.session is None and (info.privId != "System.Anonymous" or _needs_login(message)):
        raise not_authenticated(message.this)
    kind = _receive(service, call, message)
    exists = call.method == "Fetch" or issubclass(kind, VmomiSupport.GetVmodlType(info.typeName))
    if not exists or not VmomiSupport.IsChildVersion(call.version, info.version):
        raise vmodl.fault.MethodNotFound(receiver=message.this, method=call.method, msg="Method not found.")
    for target, privilege in _privileges(message):
        if call.session and not call.session.user.may(privilege):
            raise no_permission(target, privilege)
    handler = service.reads.get(call.method) or service.writes.get(call.method)
    if handler is None:
        raise vmodl.fault.NotImplemented(msg=f"The lab does not implement {call.method}.")
    if rule:
        return tasks.failed_task(call, rule.fault)
    try:
        return handler(call, *message.arguments.values())
    except vmodl.MethodFault as fault:
        if is_task and call.state.switches.faults_in_task and not isinstance(fault, vim.fault.NoPermission):
            return tasks.failed_task(call, fault)
        raise


def _receive(service: Service, call: Call, message: wire.Message) -> Any:
    """Gives the receiver's type. A vSAN call, and so its task, is about its cluster, or else the whole vCenter."""
    if service.objects is None:
        call.this = call.resolve(message.this)
        return call.this.type
    if message.this._moId not in service.objects:
        raise vmodl.fault.ManagedObjectNotFound(obj=message.this, msg="The object does not exist.")
    cluster, root = message.arguments.get("cluster"), call.state.root
    call.this = call.resolve(cluster) if cluster else Node("Folder", root.moid, root)
    return service.objects[message.this._moId]


def _needs_login(message: wire.Message) -> bool:
    """Fetch is open to anyone only on the objects that a client needs in order to log in."""
    return message.info.wsdlName == "Fetch" and message.this._moId not in ("ServiceInstance", "SessionManager")


def _privileges(message: wire.Message) -> list[tuple[Any, str]]:
    needs = [(message.this, message.info.privId)]
    for parameter in message.info.params:
        value = message.arguments[parameter.name]
        values = value if isinstance(value, list) else [value]
        needs += [(it, parameter.privId) for it in values if isinstance(it, VmomiSupport.ManagedObject)]
    return needs


def _target(state: State, message: wire.Message) -> str:
    """The name of the entity that a call is about, otherwise the MOID that it was sent to."""
    scope = message.arguments.get("target")
    subject = message.arguments.get("entity") or getattr(scope, "host", None) or getattr(scope, "cluster", None)
    subject = subject or message.arguments.get("cluster")
    if isinstance(subject, list):
        subject = subject[0]
    moid = str((subject or message.this)._moId)
    with state.lock:
        node = find(state, None, moid)
    return node.value.name if node and isinstance(node.value, Entity) else moid


def _fixed(route: str, reply: Reply) -> Exchange:
    return Exchange(Request("soap", route), lambda rule: _http_failure(rule) if rule else reply)


def _http_failure(rule: Rule) -> Reply:
    if rule.status is None:
        raise TypeError(f"the rule for {rule.pattern} needs a status, or a fault on a SOAP method")
    return Reply(rule.status, b"no healthy upstream", "text/plain")


def _fault_reply(fault: Any, version: str, service: Service) -> Reply:
    return Reply(500, wire.fault_response(fault, version, service.namespace), XML, fault=fault._wsdlName)
