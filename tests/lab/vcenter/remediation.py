"""vLCM's side of an image: how a host differs from it, and bringing the host in line."""

from __future__ import annotations

from collections.abc import Callable, Generator

from . import drs, progress
from .model import Host
from .packages import Image
from .state import State

# It yields once a poll, and returns what went wrong.
Steps = Generator[None, None, "str | None"]


def base_image_status(host: Host, image: Image) -> str:
    if host.base_image == image.base_image:
        return "COMPLIANT"
    return "INCOMPATIBLE" if _numbers(host.base_image) > _numbers(image.base_image) else "NON_COMPLIANT"


def status(host: Host, image: Image) -> str:
    if not host.reachable:
        return "UNAVAILABLE"
    if base_image_status(host, image) != "COMPLIANT":
        return base_image_status(host, image)
    have, want = ({name: it.version for name, it in found.items()} for found in (host.installed, image.components))
    return "COMPLIANT" if (have, host.add_on, host.staged_components) == (want, image.add_on, None) else "NON_COMPLIANT"


def lists_daemon(state: State, host: Host) -> bool:
    return state.switches.daemon_is_service and any(it.kind == "daemon" for it in host.installed.values())


def daemon_runs(state: State, host: Host) -> bool:
    """Each boot starts it."""
    return lists_daemon(state, host) and host.daemon_stopped_in_boot != host.reboots


def remediate(state: State, host: Host, image: Image) -> Steps:
    if status(host, image) in ("UNAVAILABLE", "INCOMPATIBLE"):
        return f"Host '{host.name}' is {status(host, image).lower()}."
    held = host.in_maintenance
    if not held:
        host.evacuating = True
        entered = yield from _wait(state, lambda: host.in_maintenance or progress.enter_maintenance(state, host, False))
        host.evacuating = False
        if not entered:
            drs.restart_supervisor_vms(state, host.cluster)
            return f"Host '{host.name}' could not enter maintenance mode."
    yield
    if host.remediation_fails or daemon_runs(state, host):
        return f"Remediation of host '{host.name}' failed."
    host.staged_components, host.reboot_required = dict(image.components), True
    host.base_image, host.add_on, host.version = image.base_image, image.add_on, image.base_image.partition("-")[0]
    if held and not state.switches.apply_reboots_held_hosts:
        return None
    progress.start_reboot(state, host)
    if not (yield from _wait(state, lambda: _is_back(state, host))):
        return f"Host '{host.name}' did not come back from its reboot."
    if not held:
        yield
        progress.leave_maintenance(state, host)
    return None


def _wait(state: State, done: Callable[[], bool]) -> Generator[None, None, bool]:
    for _poll in range(state.switches.apply_wait_polls):
        yield
        if done():
            return True
    return False


def _is_back(state: State, host: Host) -> bool:
    progress.advance_reboot(state, host)
    return host.reachable


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.replace("-", ".").split(".")]
