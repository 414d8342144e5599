"""When a host needs its reboot, and what proves that it is back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from .._capacity.card import MIG
from .._capacity.load import load_hosts
from .._core.errors import PreconditionFailed
from .._core.plan import Unmet
from .._core.text import listing
from .._core.timestamps import format_time
from .._vcenter.host import Host
from .._vcenter.journal import OTHER, Reboot, fold
from .maintenance import HostStatus

# Clock corrections move a host's boot time by seconds; no server boots twice within this.
BOOT_TIME_DRIFT = timedelta(seconds=30)


def record(status: HostStatus, host: Host, now: datetime) -> Reboot:
    if status.boot_time is None:
        raise PreconditionFailed(f"vCenter has no boot time for {status.name}, so a reboot could not be verified.")
    entry = status.entry
    earlier = entry.reboot if entry else None
    watched, modes = _counted_like(earlier, _watched(host)), _counted_like(earlier, _modes(host))
    if earlier:
        # What went missing in an earlier reboot is still missing after this one.
        watched |= Counter(earlier.devices)
        for key in earlier.ids:
            modes |= Counter({f"{key} mig": min(earlier.modes.get(f"{key} mig", 0), modes[f"{key} shared_direct"])})
    driver_loaded = bool(host.driver_loaded or (earlier and earlier.driver_loaded))
    return Reboot(now.replace(microsecond=0), status.boot_time, dict(watched), dict(modes), driver_loaded)


def _watched(host: Host) -> Counter[str]:
    return Counter(item.id for item in host.physical_devices if item.kind == "gpu" or item.configured.enabled)


def _modes(host: Host) -> Counter[str]:
    """The modes that serve VMs. ESXi has been known to forget them at boot, and Hopper and later GPUs forget MIG."""
    modes = Counter(
        f"{device.id} {device.configured_mode}"
        for device in host.physical_devices
        if device.configured_mode in ("passthrough", "sriov", "shared_direct")
    )
    (load,) = load_hosts([host], [])
    in_mig = [gpu.device for gpu in load.gpus if gpu.card.mode == MIG]
    return modes + Counter(f"{device.id} mig" for device in in_mig if device.configured_mode == "shared_direct")


def _counted_like(reboot: Reboot | None, counts: Counter[str]) -> Counter[str]:
    return fold(counts, reboot.ids) if reboot and OTHER in reboot.ids else counts


def require_rebootable(hosts: Sequence[HostStatus]) -> None:
    if unable := listing(host.name for host in hosts if not host.can_reboot):
        raise PreconditionFailed(f"vCenter cannot reboot {unable}. Remove it from the scope, and reboot it yourself.")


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
        present = Counter(device.id for device in host.devices)
        present[OTHER] = _counted_like(reboot, _watched(host))[OTHER]
        missing = Counter(reboot.devices) - present
        problems += [
            f"{count} of {reboot.devices[key]} {_called('devices', key)} did not come back"
            for key, count in missing.items()
        ]
        if not missing:
            problems += _lost_modes(reboot, _counted_like(reboot, _modes(host)))
        if reboot.driver_loaded and host.driver_loaded is False:
            problems.append("the NVIDIA host driver did not load")
    return "; ".join(problems) or None


def _lost_modes(reboot: Reboot, modes: Counter[str]) -> list[str]:
    return [
        f"{count} of {reboot.modes[key]} {_called('GPUs', key.removesuffix(' mig'))} lost MIG mode "
        "(switch it on again with 'nvidia-smi -i <GPU> -mig 1' on the host)"
        if key.endswith(" mig")
        else f"the setting {key} was lost"
        for key, count in (Counter(reboot.modes) - modes).items()
    ]


def _called(noun: str, key: str) -> str:
    return f"further {noun}" if key == OTHER else f"{noun} {key}"


def host_row(status: HostStatus, rebooted: bool, boot_time: datetime | None) -> dict[str, Any]:
    return {**status.ref.identity(), "rebooted": rebooted, "boot_time": format_time(boot_time) if boot_time else None}
