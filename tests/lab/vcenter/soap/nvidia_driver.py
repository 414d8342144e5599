"""What NVIDIA's host driver may add to a host's services and passthrough list. No source settles either."""

from __future__ import annotations

from typing import Any

from pyVmomi import vim

from ..model import Host
from ..remediation import daemon_runs, lists_daemon
from ..state import State
from . import host_data
from .host_config import reachable
from .objects import Call

DAEMON = "nvdGpuMgmtDaemon"
_FUNCTIONS = 32


def services(state: State, host: Host) -> Any:
    daemon = vim.host.Service(key=DAEMON, label=DAEMON, policy="on", running=daemon_runs(state, host))
    return vim.host.ServiceInfo(service=[daemon] if lists_daemon(state, host) else [])


def stop_service(call: Call, key: str) -> None:
    host = _host_with(call, key)
    host.daemon_stopped_in_boot = host.reboots


def start_service(call: Call, key: str) -> None:
    _host_with(call, key).daemon_stopped_in_boot = None


def _host_with(call: Call, key: str) -> Host:
    host = reachable(call.this.value)
    if key != DAEMON or not lists_daemon(call.state, host):
        raise vim.fault.NotFound(msg="The object or item referred to could not be found.")
    return host


def passthrough_info(state: State, host: Host) -> list[Any]:
    reads_as, plain = state.switches.shared_direct_reads_as, host_data.passthrough_info(host)
    if reads_as == "plain" or not host.driver:
        return plain
    serving = {
        it.address for it in host.gpus if not it.passthrough_active and it.active_graphics_type == "sharedDirect"
    }
    return [_serving_vgpu(info, reads_as) if info.id in serving else info for info in plain]


def _serving_vgpu(info: Any, reads_as: str) -> Any:
    common = {key: getattr(info, key) for key in ("id", "dependentDevice", "passthruCapable", "hardwareLabel")}
    if reads_as == "passthru_enabled":
        return vim.host.PciPassthruInfo(passthruEnabled=True, passthruActive=False, **common)
    return vim.host.SriovInfo(
        passthruEnabled=info.passthruEnabled,
        passthruActive=False,
        sriovEnabled=True,
        sriovCapable=True,
        sriovActive=True,
        numVirtualFunctionRequested=_FUNCTIONS,
        numVirtualFunction=_FUNCTIONS,
        maxVirtualFunctionSupported=_FUNCTIONS,
        **common,
    )
