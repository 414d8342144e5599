"""Storage policies and a cluster's vSAN, as plain mutable values."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

VSAN = "VSAN"
MIRRORING = "RAID-1 (Mirroring) - Performance"
ERASURE_CODING = "RAID-5/6 (Erasure Coding) - Capacity"


@dataclass
class Property:
    id: str
    # As on the wire.
    value: Any
    operator: str | None = None


@dataclass
class StoragePolicy:
    id: str
    name: str
    description: str = ""
    # By rule set, namespace and capability: a value in the namespace VSAN, and elsewhere a list of Property.
    rule_sets: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    # The rule sets that have forceProvision.
    forced: list[str] = field(default_factory=list)
    # The keys of the disks that were provisioned with it.
    used_by: list[str] = field(default_factory=list)
    generation: int = 0

    @property
    def vsan_rules(self) -> dict[str, Any]:
        return next((rules[VSAN] for rules in self.rule_sets.values() if VSAN in rules), {})


@dataclass
class FileServer:
    address: str
    subnet_mask: str
    gateway: str
    fqdn: str
    primary: bool = False


@dataclass
class FileDomain:
    uuid: str
    name: str
    dns_servers: list[str]
    dns_suffixes: list[str]
    servers: list[FileServer]
    active_directory: str | None = None


@dataclass
class Vsan:
    enabled: bool = False
    esa: bool = False
    unmap: bool = False
    file_service: bool = False
    # The MOID of the file service's network.
    network: str | None = None
    domain: FileDomain | None = None
    shares: list[str] = field(default_factory=list)
    # What the preflight check finds, by the field of its result: {"networkPartitionIssue": "..."}.
    issues: dict[str, str] = field(default_factory=dict)
    # A fleet turns these on, so that a client which resets them is noticed.
    compression: bool = False
    encryption: bool = False
    performance_service: bool = False
    # Queries for which objects still resynchronise; None if that never ends.
    resync_polls: int | None = 0
    # The resync that a host sets off by leaving maintenance mode.
    resync_after_maintenance: int = 0
    hosts_entered_during_resync: list[str] = field(default_factory=list)
    # The what-if check is red for these hosts, and for all once `spare_hosts` are out.
    cannot_spare: list[str] = field(default_factory=list)
    spare_hosts: int | None = None
    # What it answers otherwise: green, yellow, or a status without a result, such as resourceCheckNotSupported.
    what_if: str = "green"
    # The node, the action and the task of the latest check.
    last_check: tuple[str, str, str] | None = None

    @property
    def serves_files(self) -> bool:
        return self.enabled and self.file_service and self.domain is not None
