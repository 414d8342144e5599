"""Installing VIBs on one host."""

from __future__ import annotations

from typing import Any
from xml.sax.saxutils import escape

from pyVmomi import vim

from .. import remediation
from ..model import Host
from ..packages import Component
from .host_config import reachable
from .objects import Call, invalid_state
from .tasks import require_idle, start_task


def install(call: Call, meta_urls: list[str], bundle_urls: list[str], vib_urls: list[str], _spec: Any) -> Any:
    host = reachable(call.this.value)
    if not host.in_maintenance:
        raise invalid_state()
    require_idle(call, host)

    def work() -> Any:
        reachable(host)
        if meta_urls or bundle_urls or not vib_urls:
            return _failure(call, "MetadataDownloadError", "Could not download metadata.")
        for url in vib_urls:
            vib = call.state.vibs.get(url)
            if vib is None:
                return _failure(call, "VibDownloadError", f"Failed to download VIB {url}.")
            if vib.error:
                return _failure(call, "InstallationError", vib.error)
        if remediation.daemon_runs(call.state, host):
            return _failure(call, "InstallationError", "The module nvidia is busy.")
        return _result("".join(_stage(host, call.state.vibs[url].component) for url in vib_urls))

    return start_task(call, work)


def _stage(host: Host, new: Component) -> str:
    current = host.installed if host.staged_components is None else host.staged_components
    name, version = new.package(host.version)
    if (name, version) in (it.package(host.version) for it in current.values()):
        return f"<vib-skipped><id>{escape(name)}_{escape(version)}</id></vib-skipped>"
    kept = {key: it for key, it in current.items() if not (new.kind and it.kind == new.kind)}
    host.staged_components, host.reboot_required = {**kept, new.name: new}, True
    return f"<vib-installed><id>{escape(name)}_{escape(version)}</id></vib-installed>"


def _result(content: str) -> Any:
    xml = f"<esxupdate-response><version>1.50</version>{content}</esxupdate-response>"
    return vim.host.PatchManager.Result(version="1.40", xmlResult=xml)


def _failure(call: Call, kind: str, text: str) -> Any:
    result = _result(
        f'<error errorClass="{kind}"><errorCode>7</errorCode><errorDesc>{escape(text)}</errorDesc></error>'
    )
    if not call.state.switches.vib_errors_in_result:
        raise vim.fault.PlatformConfigFault(text=result.xmlResult, msg="An error occurred during host configuration.")
    return result
