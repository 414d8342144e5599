"""Whether the running VMs still have somewhere to run once hosts' devices have changed their mode."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from .._capacity.fit import NO_ROOM, UNKNOWN, place_elsewhere
from .._core.errors import PreconditionFailed
from .._core.text import listing
from .._vcenter.device import DirectPathDevice
from .._vcenter.host import Host
from .._vcenter.vm import Vm, users_of
from .outlook import Outlook


@dataclass(frozen=True)
class Repurposing:
    """One cluster, or one standalone host. `batches`, `destinations` and `stopped` hold MOIDs.

    `vms` are the running ones. `is_placed_by_drs` tells whether a stopped VM may start on another host.
    """

    hosts: Sequence[Host]
    vms: Sequence[Vm]
    outlook: Outlook
    batches: Sequence[Collection[str]]
    destinations: Collection[str]
    stopped: Collection[str]
    is_placed_by_drs: Callable[[Vm], bool]

    def check(self) -> list[str]:
        """Raises for VMs that would have nowhere to run, and returns a warning if that cannot be determined."""
        verdicts = list(self._vgpu_verdicts())
        stranded = dict.fromkeys([*(vm for vm, verdict in verdicts if verdict == NO_ROOM), *self._without_devices()])
        if stranded:
            raise PreconditionFailed(
                f"After the change to the hosts' devices, {self._named(stranded)} would have nowhere to run. Change "
                "fewer devices, or power those VMs off first. No host was taken down."
            )
        doubtful = self._named(dict.fromkeys(vm for vm, verdict in verdicts if verdict == UNKNOWN))
        return [f"It is not known whether {doubtful} will have a GPU after the change."] if doubtful else []

    def _named(self, vms: Iterable[Vm]) -> str:
        names = {host.moid: host.name for host in self.hosts}
        return listing(f"{vm.name} ({names[vm.host or '']})" for vm in vms)

    def _vgpu_verdicts(self) -> Iterator[tuple[Vm, str]]:
        """The VMs that have left a changed host take up slots that each later batch needs too."""
        changing = {host.moid for host in self.hosts if self._changes_vgpus(host)}
        if not changing:
            return
        to_go, evacuated = {moid for batch in self.batches for moid in batch}, set[str]()
        for batch in (*self.batches, ()):
            to_go -= set(batch)
            leaving = [vm for vm in self.vms if vm.host in batch and vm.moid not in self.stopped]
            displaced = [vm for vm in self.vms if vm.host in evacuated]
            hosts = [
                host if host.moid in to_go else self._after(host, host.moid in evacuated)
                for host in self.hosts
                if host.moid not in batch
            ]
            roaming = [vm for vm in displaced if vm.moid not in self.stopped or self.is_placed_by_drs(vm)]
            residents = [vm for vm in self.vms if vm.host not in evacuated]
            usable = [host for host in hosts if host.moid in self.destinations]
            yield from _placed([*roaming, *leaving], usable, residents)
            if any(vm not in roaming for vm in displaced):
                # Those that start on their own host again take slots there.
                yield from _placed([*displaced, *leaving], hosts, residents)
            evacuated |= changing.intersection(batch)
        for host in (host for host in self.hosts if host.moid in evacuated):
            bound = [
                vm for vm in self.vms if vm.host == host.moid and vm.moid in self.stopped and not self._may_roam(vm)
            ]
            yield from _placed(bound, [self._after(host, True)], [])

    def _may_roam(self, vm: Vm) -> bool:
        return self.is_placed_by_drs(vm) and len(vm.directpath) == len(vm.pci_addresses)

    def _changes_vgpus(self, host: Host) -> bool:
        return any(
            old.serves_vgpu and (not new.serves_vgpu or new.active_graphics != old.active_graphics)
            for old, new in zip(host.devices, self.outlook.after(host).devices)
        )

    def _after(self, host: Host, is_evacuated: bool) -> Host:
        after = self.outlook.after(host)
        devices = tuple(replace(item, graphics_vms=()) for item in after.devices) if is_evacuated else after.devices
        return replace(after, devices=devices)

    def _without_devices(self) -> Iterator[Vm]:
        """A VM with Dynamic DirectPath IO can take another device of its kind. Any other needs the one it has."""
        taken = {(vm.host, address) for vm in self.vms for address in vm.pci_addresses}
        for host in self.hosts:
            residents, after = [vm for vm in self.vms if vm.host == host.moid], self.outlook.after(host)
            yield from _without_functions(host, after, residents)
            lost = [old for old, new in zip(host.devices, after.devices) if old.active.enabled > new.active.enabled]
            for vm in residents:
                held = [device for device in lost if vm.pci_addresses and users_of(device, [vm])]
                if not held:
                    continue
                needs = [
                    next((item for item in vm.directpath if _suits(item, device.id, device.label)), None)
                    for device in held
                ]
                options = [(after, list(filter(None, needs)))] if None not in needs else []
                if self._may_roam(vm) and not vm.vgpus:
                    options += [(other, list(vm.directpath)) for other in self._others(host)]
                if not any(_take(other, wanted, taken) for other, wanted in options):
                    yield vm

    def _others(self, host: Host) -> Iterator[Host]:
        """With only the devices that are in passthrough all along, since their own change may come later."""
        for other in (other for other in self.hosts if other.moid != host.moid and other.moid in self.destinations):
            pairs = zip(other.devices, self.outlook.after(other).devices)
            yield replace(other, devices=tuple(new for old, new in pairs if old.active.enabled))


def _placed(vms: Sequence[Vm], hosts: Sequence[Host], residents: Sequence[Vm]) -> list[tuple[Vm, str]]:
    wanting = [vm for vm in vms if vm.vgpus]
    in_service = [replace(host, in_maintenance=False) for host in hosts]
    verdicts = place_elsewhere(wanting, in_service, residents) if wanting else {}
    return [(vm, verdicts[vm.moid]) for vm in wanting]


def _suits(wanted: DirectPathDevice, identifier: str, label: str | None) -> bool:
    return wanted.device == identifier and wanted.label in (None, label)


def _take(host: Host, wanted: Sequence[DirectPathDevice], taken: set[tuple[str | None, str | None]]) -> bool:
    free = [item for item in host.devices if item.active.enabled and (host.moid, item.address) not in taken]
    chosen = []
    for need in sorted(wanted, key=lambda item: item.label is None):
        found = next((item for item in free if item not in chosen and _suits(need, item.id, item.label)), None)
        if found is None:
            return False
        chosen.append(found)
    taken.update((host.moid, item.address) for item in chosen)
    return True


def _without_functions(before: Host, after: Host, vms: Sequence[Vm]) -> list[Vm]:
    """An SR-IOV adapter names its card. A virtual function in passthrough does not, so those count for the host."""
    counts = {new.address: new.active.virtual_functions for new in after.devices}
    cards = [old for old in before.devices if old.active.virtual_functions]
    reduced = [card.address for card in cards if counts[card.address] < card.active.virtual_functions]
    if not reduced:
        return []
    functions = {item.address for item in before.devices} - {item.address for item in before.physical_devices}

    def beyond(addresses: Collection[str], limit: int) -> list[Vm]:
        return [vm for vm in vms for address in vm.pci_addresses if address in addresses][limit:]

    on_cards = [vm for address in reduced for vm in beyond([address], counts[address])]
    return on_cards + beyond({*functions, *(card.address for card in cards)}, sum(counts.values()))
