"""An ESXi host as the GPU modules see it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from .._core.errors import GpuopsError, PreconditionFailed, TaskFailed
from .._core.plan import require_nothing_left
from .._core.text import folded, listing, natural_key, version_numbers
from .device import DeviceGroup, Graphics, Passthrough, PciDevice
from .inventory import HostRef, Scope

H = TypeVar("H", bound="HostState")

# The state of a host that is connected, but whose properties vCenter cannot or may not give.
UNREADABLE = "unreadable"


class VgpuOffer(NamedTuple):
    """A vGPU profile as its host describes it. `stun_seconds` has (Mbps of the vMotion network, seconds)."""

    device_id: str
    size_gb: int
    stun_seconds: tuple[tuple[int, int], ...] = ()
    mig: bool = False


@dataclass(frozen=True)
class GraphicsConfig:
    """`overrides` holds the entries that the host keeps for single GPUs, by PCI address."""

    default_type: str
    assignment_policy: str
    overrides: Mapping[str, Graphics] = field(default_factory=dict)

    def of(self, address: str) -> Graphics:
        return self.overrides.get(address, Graphics(self.default_type))


@dataclass(frozen=True)
class HostState:
    """What every reading of a host has."""

    ref: HostRef
    state: str = "connected"
    in_maintenance: bool = False
    vms: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.ref.name

    @property
    def moid(self) -> str:
        return self.ref.moid

    @property
    def reachable(self) -> bool:
        return self.state == "connected"


@dataclass(frozen=True)
class Host(HostState):
    version: str | None = None
    reboot_flagged: bool = False
    rebinds_live: bool = False
    devices: tuple[PciDevice, ...] = ()
    graphics: GraphicsConfig | None = None
    vgpu_profiles: tuple[str, ...] = ()
    managers: Mapping[str, str] = field(default_factory=dict)
    # By the folded name of the profile. Empty unless they were asked for.
    vgpu_offers: Mapping[str, VgpuOffer] = field(default_factory=dict)
    # By their folded names. None unless they were asked for, and the host answered.
    device_groups: Mapping[str, DeviceGroup] | None = None
    # What could not be read: the host itself, its packages, or the VMs in `unread_vms`.
    problem: str | None = None
    unread_vms: tuple[str, ...] = ()

    def with_problem(self, error: GpuopsError) -> Host:
        return replace(self, problem=" ".join(filter(None, (self.problem, error.message))))

    def with_unread_vms(self, problems: Mapping[str, GpuopsError]) -> Host:
        unread = tuple(vm for vm in self.vms_that_may_use_devices if vm in problems)
        return replace(self.with_problem(problems[unread[0]]), unread_vms=unread) if unread else self

    @property
    def why_away(self) -> str:
        return self.problem.rstrip(".") if self.problem else f"the host is {self.state}"

    @property
    def driver_loaded(self) -> bool | None:
        """None where every GPU is in passthrough, since the driver then shows nothing of itself."""
        driven = [gpu for gpu in self.gpus if not gpu.active.enabled]
        return any(gpu.active_graphics.type in ("shared", "shared_direct") for gpu in driven) if driven else None

    @property
    def shown_driver(self) -> str | None:
        """The running driver's version, which a GPU names from vSphere 9.1 on, unless it is in passthrough."""
        return next((gpu.driver_version for gpu in self.gpus if gpu.driver_version and not gpu.active.enabled), None)

    @property
    def gpus(self) -> list[PciDevice]:
        return [device for device in self.devices if device.kind == "gpu"]

    @property
    def physical_devices(self) -> list[PciDevice]:
        """Without a NIC's SR-IOV virtual functions, which come and go with it. vSphere does not mark them."""
        vendors = {item.id[:4] for item in self.devices if item.kind == "nic" and item.active.virtual_functions}
        return [item for item in self.devices if item.max_virtual_functions or item.id[:4] not in vendors]

    @property
    def vms_that_may_use_devices(self) -> Sequence[str]:
        """A host names the VMs on each of its GPUs, but not those on its passthrough devices."""
        if any(device.active != Passthrough() for device in self.devices):
            return self.vms
        return [vm for device in self.devices for vm in device.graphics_vms]

    @property
    def reboot_required(self) -> bool:
        return self.reboot_flagged or any(item.passthrough_pending or item.graphics_pending for item in self.devices)

    def may_offer(self, groups: Iterable[DeviceGroup]) -> bool:
        return self.device_groups is None or all(folded(group.name) in self.device_groups for group in groups)

    def is_at_least(self, version: tuple[int, ...]) -> bool:
        return version_numbers(self.version or "") >= version


def names_in(scope: Scope, hosts: Sequence[HostState]) -> str:
    """The scope for a message. The role gives hosts by MOID, which tells a reader nothing."""
    return listing(host.name for host in hosts) if scope.hosts and hosts else str(scope)


def problem_warnings(hosts: Sequence[Host]) -> list[str]:
    broken = [host for host in hosts if host.problem]
    names = listing(host.name for host in broken)
    return [f"The rows for {names} are incomplete. {broken[0].problem}"] if broken else []


def skipped(host: HostState, reason: str) -> dict[str, Any]:
    return {**host.ref.identity(), "reason": reason}


def split_reachable(hosts: Sequence[H], on_unreachable: str) -> tuple[list[H], list[dict[str, Any]]]:
    """The hosts to work on, and the rows of `hosts_skipped` for the others."""
    away = [host for host in hosts if not host.reachable]
    if away and on_unreachable == "fail":
        names = listing(f"{host.name} ({host.state})" for host in away)
        raise PreconditionFailed(
            f"vCenter cannot reach {names}. Nothing was changed. "
            "Reconnect the hosts, narrow the scope, or set on_unreachable to skip."
        )
    return [host for host in hosts if host.reachable], [skipped(host, host.state) for host in away]


def hosts_result(rows: Sequence[Mapping[str, Any]], left_out: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The result keys of every module that configures hosts."""
    return {
        "hosts": list(rows),
        "reboot_required": any(row["reboot_required"] for row in rows),
        "hosts_skipped": sorted(left_out, key=lambda row: natural_key(row["name"])),
    }


def require_settled(host: HostState, still_to_do: Sequence[str]) -> None:
    if not host.reachable:
        raise TaskFailed(
            f"{host.name} is {host.state} after the change, so the change cannot be confirmed. Check the host."
        )
    require_nothing_left(still_to_do)
