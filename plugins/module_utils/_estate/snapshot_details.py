"""What the snapshot needs beyond the site file. Each mapping is by MOID, and lacks what could not be read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._storage.vsan import VsanCluster
from .._storage.vsan_policy import StoragePolicy
from .._vcenter.device import DeviceGroup
from .._vcenter.vm import Vm


class VmPlace(NamedTuple):
    """`folder` has the names below the datacenter's VM folder."""

    folder: tuple[str, ...] = ()
    namespace: str | None = None
    managed_by: str | None = None


class VmHardware(NamedTuple):
    """`options` are only those advanced settings that decide whether it starts, or is stopped for maintenance."""

    cpu_count: int
    memory_mb: int
    version: int
    firmware: str
    memory_locked: bool
    memory_reservation_mb: int
    options: Mapping[str, str]


class Rule(NamedTuple):
    """It keeps VMs with or apart from each other, or else from `hosts`."""

    name: str
    together: bool
    enabled: bool
    vms: Sequence[str]
    hosts: Sequence[str] | None = None


class Ha(NamedTuple):
    """The percentages are None unless admission control counts that way."""

    enabled: bool
    admission_control: bool
    cpu_percent: int | None
    memory_percent: int | None
    failures_to_tolerate: int | None
    failover_hosts: tuple[str, ...]


class ClusterRules(NamedTuple):
    ha: Ha
    drs_rules: Sequence[Rule]


@dataclass(frozen=True)
class Details:
    """`uplinks` and `storage` have the PCI addresses that a host uses itself. `reservations` are its idle units."""

    version: str
    vms: Sequence[Vm] = ()
    places: Mapping[str, VmPlace] = field(default_factory=dict)
    hardware: Mapping[str, VmHardware] = field(default_factory=dict)
    rules: Mapping[str, ClusterRules] = field(default_factory=dict)
    vsan: Mapping[str, VsanCluster] = field(default_factory=dict)
    memory_mb: Mapping[str, int] = field(default_factory=dict)
    bandwidths: Mapping[str, int | None] = field(default_factory=dict)
    uplinks: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    storage: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    reservations: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    device_groups: Mapping[str, Sequence[DeviceGroup]] = field(default_factory=dict)
    policies: Sequence[StoragePolicy] = ()
    unread: Sequence[str] = ()
