"""When a host needs its reboot, and what proves that it is back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from .errors import PreconditionFailed
from .host import Host
from .journal import Reboot
from .maintenance import HostStatus
from .plan import Unmet
from .timestamps import format_time

# Clock corrections move a host's boot time by seconds; no server boots twice within this.
BOOT_TIME_DRIFT = timedelta(seconds=30)


def record(status: HostStatus, host: Host, now: datetime) -> Reboot:
    if status.boot_time is None:
        raise PreconditionFailed(f"vCenter has no boot time for {status.name}, so its reboot could not be proven.")
    watched = Counter(item.id for item in host.physical_devices if item.kind == "gpu" or item.configured.enabled)
    entry = status.entry
    earlier = entry.reboot if entry else None
    if earlier:
        # What went missing in an earlier reboot is still missing after this one.
        watched |= Counter(earlier.devices)
    driver_loaded = bool(host.driver_loaded or (earlier and earlier.driver_loaded))
    return Reboot(now.replace(microsecond=0), status.boot_time, dict(watched), dict(_modes(host)), driver_loaded)


def _modes(host: Host) -> Counter[str]:
    """The configured modes that serve VMs. ESXi has been known to forget them at boot."""
    return Counter(
        f"{device.id} {device.configured_mode}"
        for device in host.physical_devices
        if device.configured_mode in ("passthrough", "sriov", "shared_direct")
    )


def booted_since(status: HostStatus, reboot: Reboot) -> bool:
    return status.boot_time is not None and status.boot_time > reboot.boot_time + BOOT_TIME_DRIFT


def was_accepted(status: HostStatus, reboot: Reboot) -> bool:
    requested = status.last_reboot_request is not None and status.last_reboot_request >= reboot.requested_at
    return requested or not status.reachable or booted_since(status, reboot)


def not_back(status: HostStatus, reboot: Reboot) -> str | None:
    if not status.reachable:
        return status.state
    return None if booted_since(status, reboot) else "connected, but still with its old boot time"


def under_way(status: HostStatus) -> Reboot | None:
    """The journal's reboot, if vCenter took the request and the host is not back yet."""
    entry = status.entry
    reboot = entry.reboot if entry else None
    return reboot if reboot and was_accepted(status, reboot) and not_back(status, reboot) else None


def is_needed(status: HostStatus, host: Host) -> bool:
    """One reboot for each maintenance window of ours, and another only for something that is pending again."""
    entry = status.entry
    if entry is None or host.reboot_required:
        return True
    if entry.reboot:
        return not booted_since(status, entry.reboot)
    return entry.purpose == "maintenance"


def unmet_maintenance(hosts: Sequence[HostStatus]) -> list[Unmet]:
    message = "{} is not in maintenance mode, so it is not rebooted. Run host_maintenance first."
    return [
        Unmet("maintenance", host.name, message.format(host.name), "precondition")
        for host in hosts
        if not host.in_maintenance
    ]


def device_problems(host: Host, reboot: Reboot | None) -> str | None:
    if not host.reachable:
        return host.state
    problems = [
        f"{device} is not in its configured mode"
        for device in host.devices
        if device.passthrough_pending or device.graphics_pending
    ]
    if reboot:
        missing = Counter(reboot.devices) - Counter(device.id for device in host.devices)
        problems += [
            f"{count} of {reboot.devices[key]} devices {key} did not come back" for key, count in missing.items()
        ]
        if not missing:
            problems += [f"the setting {key} was lost" for key in Counter(reboot.modes) - _modes(host)]
        if reboot.driver_loaded and host.driver_loaded is False:
            problems.append("the NVIDIA host driver did not load")
    return "; ".join(problems) or None


def host_row(status: HostStatus, rebooted: bool, boot_time: datetime | None) -> dict[str, Any]:
    return {**status.ref.identity(), "rebooted": rebooted, "boot_time": format_time(boot_time) if boot_time else None}
