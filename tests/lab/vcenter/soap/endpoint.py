"""/sdk: logins, privileges, and the table of methods."""

from __future__ import annotations

import re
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
    host_config,
    host_data,
    migration,
    operations,
    patches,
    power,
    profiles,
    properties,
    settings,
    tasks,
    vm_config,
    vm_data,
    wire,
)
from .host_config import reachable
from .objects import Call, find, no_permission, not_authenticated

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
    "CreateContainerView": collector.create_view,
    "DestroyView": collector.destroy_view,
    "QueryConfigTarget": host_config.query_config_target,
    "fetchSoftwarePackages": lambda call: host_data.packages(call.state, reachable(call.this.value)),
    "IsSharedGraphicsActive": lambda call: host_data.shared_graphics_active(reachable(call.this.value)),
    "RetrieveVgpuProfileInfo": lambda call: vm_data.vgpu_profiles([reachable(call.this.value)]),
    "RetrieveVgpuDeviceInfo": lambda call: vm_data.vgpu_devices([reachable(call.this.value)]),
    "RetrieveDynamicPassthroughInfo": lambda call: vm_data.dynamic_passthrough([reachable(call.this.value)]),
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
    "SetField": custom_fields.set_value,
    "DirectPathProfileManagerCreate": profiles.create,
    "DirectPathProfileManagerUpdate": profiles.update,
    "DirectPathProfileManagerDelete": profiles.delete,
}


def decode(state: State, incoming: Incoming) -> Exchange:
    route = f"{incoming.method} {incoming.path}"
    if route == "GET /sdk/vimServiceVersions.xml":
        return _fixed(route, Reply(200, wire.service_versions(state.release), XML))
    if route != "POST /sdk":
        return _fixed(route, Reply(404, b"Not Found", "text/plain"))
    version = wire.negotiate(state.release, incoming.headers.get("SOAPAction", ""))
    try:
        message = wire.parse(incoming.body, version)
    except ValueError as error:
        return _fixed(route, _fault_reply(vmodl.fault.InvalidRequest(msg=str(error)), version))
    cookie = re.search(r'vmware_soap_session="?(\w+)', incoming.headers.get("Cookie", ""))
    key = cookie[1] if cookie else None
    name = message.info.wsdlName
    arguments = {parameter: value for parameter, value in message.arguments.items() if parameter != "password"}
    request = Request("soap", name, _target(state, message), arguments, write=name not in READS)

    def answer(rule: Rule | None) -> Reply:
        if rule and rule.fault is None:
            return _http_failure(rule)
        try:
            with state.lock:
                call = Call(state, name, version, sessions.find(state, "soap", key))
                value = _invoke(call, message, rule)
        except vmodl.MethodFault as fault:
            return _fault_reply(fault, version)
        reply = Reply(200, wire.response(message.info, value, version), XML)
        if name == "Login":
            reply.headers["Set-Cookie"] = f'vmware_soap_session="{call.login.key}"; Path=/; HttpOnly; Secure;'
        return reply

    return Exchange(request, answer)


def _invoke(call: Call, message: wire.Message, rule: Rule | None) -> Any:
    info = message.info
    if rule and not (rule.in_task and info.isTask):
        raise rule.fault
    if call.session is None and (info.privId != "System.Anonymous" or _needs_login(message)):
        raise not_authenticated(message.this)
    call.this = call.resolve(message.this)
    exists = call.method == "Fetch" or issubclass(call.this.type, VmomiSupport.GetVmodlType(info.typeName))
    if not exists or not VmomiSupport.IsChildVersion(call.version, info.version):
        raise vmodl.fault.MethodNotFound(receiver=message.this, method=call.method, msg="Method not found.")
    for target, privilege in _privileges(message):
        if call.session and not call.session.user.may(privilege):
            raise no_permission(target, privilege)
    handler = READS.get(call.method) or WRITES.get(call.method)
    if handler is None:
        raise vmodl.fault.NotImplemented(msg=f"The lab does not implement {call.method}.")
    if rule:
        return tasks.failed_task(call, rule.fault)
    try:
        return handler(call, *message.arguments.values())
    except vmodl.MethodFault as fault:
        if info.isTask and call.state.switches.faults_in_task and not isinstance(fault, vim.fault.NoPermission):
            return tasks.failed_task(call, fault)
        raise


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


def _fault_reply(fault: Any, version: str) -> Reply:
    return Reply(500, wire.fault_response(fault, version), XML, fault=fault._wsdlName)
