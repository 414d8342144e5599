"""Which VMs a name, a pattern or a folder stands for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from .._core.errors import Ambiguous, NotFound
from .._core.text import listing, near_names, tidy
from .._vcenter.inventory import HostRef

PATTERN_MARKS = frozenset("*?[")


@dataclass(frozen=True)
class VmRef:
    """`managed_by` is the key of the vCenter extension that owns the VM, such as the Supervisor's."""

    name: str
    moid: str
    host: HostRef
    folder: str | None = None
    template: bool = False
    managed_by: str | None = None
    # Known only where it tells this VM from another of its name.
    folder_path: str | None = None

    @property
    def why_untouchable(self) -> str | None:
        if self.template:
            return "it is a template"
        return f"it is managed by {self.managed_by}" if self.managed_by else None


@dataclass(frozen=True)
class Folder:
    """`lineage` holds the MOIDs from the top down to the folder itself."""

    path: str
    lineage: tuple[str, ...]

    @property
    def moid(self) -> str:
        return self.lineage[-1]


def one_vm(wanted: str, vms: Sequence[VmRef], where: str, by: str = "name") -> VmRef:
    """`by` says whether `wanted` is a name or a MOID: vm-42 may be the name of one VM and the MOID of another."""
    matches = _named(wanted, vms) if by == "name" else [vm for vm in vms if vm.moid == wanted]
    if len(matches) > 1:
        places = listing(f"{vm.moid} on {vm.host.name} in {vm.folder_path or 'no folder'}" for vm in matches)
        raise Ambiguous(
            f"'{wanted}' names {len(matches)} VMs in {where}: {places}. Set cluster, or in vm_gpu set moid."
        )
    if not matches:
        raise NotFound(f"There is no VM '{wanted}' in {where}.{near_names(wanted, (vm.name for vm in vms))}")
    return matches[0]


def matching(wanted: str, vms: Sequence[VmRef], where: str) -> list[VmRef]:
    """A pattern may match nothing. It is a plain name if a VM has just that name, brackets and all."""
    if PATTERN_MARKS.isdisjoint(wanted) or _named(wanted, vms):
        return [one_vm(wanted, vms, where)]
    return [vm for vm in vms if fnmatchcase(tidy(vm.name), tidy(wanted))]


def in_folder(wanted: str, folders: Sequence[Folder], vms: Sequence[VmRef], where: str) -> list[VmRef]:
    """The VMs of a folder and of the folders below it. Any end of the path names the folder."""
    ending = "/" + tidy(wanted).strip("/")
    matches = [item for item in folders if wanted == item.moid or ending == tidy(item.path)] or [
        item for item in folders if tidy(item.path).endswith(ending)
    ]
    # A folder of the same name in another datacenter does not make the name ambiguous.
    occupied, known = {vm.folder for vm in vms}, {item.moid for item in folders}
    in_use = {key for item in folders if item.moid in occupied for key in item.lineage if key in known}
    matches = [item for item in matches if in_use.intersection(item.lineage)] or matches
    if len(matches) > 1:
        paths = listing(sorted(f"{item.path} ({item.moid})" for item in matches))
        raise Ambiguous(f"'{wanted}' names {len(matches)} VM folders: {paths}. Give the path or the MOID.")
    if not matches:
        hint = near_names(ending.rpartition("/")[2], (item.path.rpartition("/")[2] for item in folders))
        raise NotFound(f"There is no VM folder '{wanted}' in {where}.{hint}")
    inside = {item.moid for item in folders if matches[0].moid in item.lineage}
    return [vm for vm in vms if vm.folder in inside]


def _named(wanted: str, vms: Sequence[VmRef]) -> list[VmRef]:
    return [vm for vm in vms if vm.name == wanted] or [vm for vm in vms if tidy(vm.name) == tidy(wanted)]
