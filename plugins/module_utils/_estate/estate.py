"""Everything that the export read from a vCenter. The site file and the snapshot are both made from it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._capacity.dpp import Profile
from .._capacity.load import HostLoad
from .._hosts.vgpu_migration import Migration
from .._rollout.driver_image import Image
from .._supervisor.namespace import Catalogue, Namespace
from .._supervisor.supervisor import Supervisor
from .._supervisor.vm_class import VmClass
from .._vcenter.host import Host
from .._vcenter.inventory import Inventory, Scope
from .workload import Workloads


@dataclass(frozen=True)
class Estate:
    """Mappings are by MOID. What could not be read is left out, and `unread` has a sentence about it.

    `images` has every cluster that a vLCM image manages, with None where the image could not be read.
    """

    inventory: Inventory
    scope: Scope
    loads: Sequence[HostLoad]
    migrations: Mapping[str, Migration] = field(default_factory=dict)
    images: Mapping[str, Image | None] = field(default_factory=dict)
    packages: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    profiles: Sequence[Profile] = ()
    supervisors: Sequence[Supervisor] = ()
    classes: Sequence[VmClass] = ()
    namespaces: Sequence[Namespace] = ()
    catalogue: Catalogue = field(default_factory=lambda: Catalogue({}, {}, {}))
    workloads: Workloads = field(default_factory=Workloads)
    unread: Sequence[str] = ()

    @property
    def hosts(self) -> list[Host]:
        return [load.host for load in self.loads]
