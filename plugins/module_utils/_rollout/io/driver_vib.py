"""Installs VIBs through a host's patch manager."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

from ..._core.errors import TaskFailed, Unsupported
from ..._core.url import shown
from ..._vcenter.inventory import HostRef
from ..._vcenter.io.faults import describe
from ..._vcenter.io.rest_tasks import Waiter
from ..._vcenter.io.sdk import moid, vim
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.tasks import UNFINISHED, finish_task, start_task

PATCH_PRIVILEGE = "Host.Config.Patch"


def start_install(soap: Soap, host: HostRef, urls: Sequence[str]) -> str:
    path, doing = "configManager.patchManager", _doing(host)
    manager = soap.properties(vim.HostSystem, [host.moid], [path], doing).get(host.moid, {}).get(path)
    if manager is None:
        raise Unsupported(
            f"{host.name} has no patch manager, so VIBs cannot be installed on it. Manage its cluster with a vLCM "
            "image."
        )

    def install() -> Any:
        try:
            return manager.InstallHostPatchV2_Task(vibUrls=list(urls))
        except vim.fault.PlatformConfigFault as fault:
            raise _failure(host, _installer_error(fault.text) or describe(fault), urls) from None

    return start_task(soap, install, doing)


def finish_install(soap: Soap, host: HostRef, task: str, urls: Sequence[str], waiter: Waiter) -> bool:
    """False if the host's installer says that it had every VIB already."""
    try:
        result = finish_task(soap, task, _doing(host), waiter.timeout, waiter.each_poll)
    except TaskFailed:
        fault = soap.properties(vim.Task, [task], ["info"], _doing(host))[task]["info"].error
        if not isinstance(fault, vim.fault.PlatformConfigFault):
            raise
        raise _failure(host, _installer_error(fault.text) or describe(fault), urls) from None
    # The task can succeed although the host's installer did not.
    answer = (result.xmlResult if result else None) or ""
    if problem := _installer_error(answer):
        raise _failure(host, problem, urls)
    return "<vib-installed" in answer or "<vib-skipped" not in answer


def hosts_installing(soap: Soap, hosts: Sequence[HostRef]) -> list[HostRef]:
    found = soap.properties(vim.HostSystem, (host.moid for host in hosts), ["recentTask"], "read the hosts")
    recent = {key: [moid(task) for task in values.get("recentTask", ())] for key, values in found.items()}
    tasks = soap.properties(vim.Task, (task for own in recent.values() for task in own), ["info"], "read their tasks")
    running = {
        key
        for key, values in tasks.items()
        if "PatchManager" in values["info"].descriptionId and values["info"].state in UNFINISHED
    }
    return [host for host in hosts if running.intersection(recent.get(host.moid, ()))]


def _doing(host: HostRef) -> str:
    return f"install the VIBs on {host.name}"


def _failure(host: HostRef, problem: str, urls: Sequence[str]) -> TaskFailed:
    for url in urls:
        problem = problem.replace(url, shown(url))
    return TaskFailed(f"Cannot {_doing(host)}: {problem.rstrip('.')}.")


def _installer_error(answer: str | None) -> str | None:
    try:
        errors = list(ElementTree.fromstring((answer or "").strip()).iter("error"))
    except ElementTree.ParseError:
        # The host's package list is checked afterwards in any case.
        return None
    parts = [part.text or "" for error in errors for part in error.iter() if part.tag != "errorCode"]
    return (" ".join(" ".join(parts).split()) or "the host's installer reports an error") if errors else None
