"""A host at one point of a plan: how many of the wanted VMs fit on it, and what it is like after one more move."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._capacity.load import HostLoad
from .._gpu.models import VgpuType
from .._vcenter.vm import Vm
from .room_demand import Demand
from .room_gpus import GpuState, Layout, after_reserving, layout_of, picks, vms_that_fit, with_vgpu

MOST_LAYOUTS = 16


@dataclass(frozen=True, eq=False)
class Tenant:
    """A running VM. `stays` says why it cannot move, and `barred` has the hosts that DRS rules keep it from.

    `devices` counts what it holds of each DirectPath device of the demand.
    """

    vm: Vm
    profile: str
    vgpu: VgpuType | None
    stays: str | None
    barred: frozenset[str] = frozenset()
    devices: tuple[int, ...] = ()

    @property
    def kind(self) -> object:
        return self.profile, self.stays is None, self.barred

    @property
    def may_stop(self) -> bool:
        """The Supervisor would start its VM again."""
        return self.vm.connected and not self.vm.supervisor_managed and not self.vm.agent


class KnownGpu(NamedTuple):
    """A GPU whose VMs are known. `vgpus` has one pair for each vGPU."""

    state: GpuState
    vgpus: tuple[tuple[Tenant, VgpuType], ...]


@dataclass(frozen=True, eq=False)
class Setting:
    """What no move changes on a host.

    `wanted` has the vGPUs of one new VM, and is empty if the host lacks one. `at_most` caps the VMs that fit, and
    `when_empty` is how many with device groups fit once no VM holds a device. `closed` hosts take no VM.
    `driver` is the version of NVIDIA's host driver, and empty if that is not known.
    """

    load: HostLoad
    demand: Demand
    wanted: tuple[VgpuType, ...]
    policy: str | None
    tenants: tuple[Tenant, ...]
    closed: bool = False
    reserved: tuple[VgpuType, ...] = ()
    at_most: int | None = None
    when_empty: int = 0
    driver: tuple[int, ...] = ()


Leavers = tuple[Tenant, ...]


@dataclass(eq=False)
class HostRoom:
    """Never changed once made. `layouts` are the states that the GPUs other than `known` may be in.

    `at_least` is vCenter's own count, which holds until the host takes a VM. `spare` has the free DirectPath devices.
    """

    setting: Setting
    known: tuple[KnownGpu, ...]
    layouts: frozenset[Layout]
    at_least: int
    spare: tuple[int, ...]
    gone: frozenset[Tenant] = frozenset()
    has_taken: bool = False
    fits: int = field(init=False)

    def __post_init__(self) -> None:
        setting, fits = self.setting, self._fits_on_gpus()
        limits = [free // needed for free, needed in zip(self.spare, setting.demand.directpath.values())]
        limits += [] if fits is None else [max(fits, self.at_least)]
        self.fits = min(limits if setting.at_most is None else [*limits, setting.at_most])
        self._taken: dict[str, HostRoom | None] = {}
        self._clearings: dict[bool, list[tuple[Leavers, int]]] = {}

    @property
    def moid(self) -> str:
        return self.setting.load.host.moid

    def slots(self, vgpu: VgpuType) -> int:
        return min(sum(gpu.room(vgpu)[0] for gpu in gpus) for gpus in self._outlooks())

    def admits(self, tenant: Tenant, source: HostRoom) -> bool:
        """A running vGPU does not move reliably to an older driver."""
        is_older = () < self.setting.driver < source.setting.driver
        return self.setting is not source.setting and not is_older and self.moid not in tenant.barred

    def taking(self, tenant: Tenant) -> HostRoom | None:
        """None unless the VM's vGPU certainly fits."""
        if tenant.profile not in self._taken:
            is_open = not self.setting.closed and tenant.profile in self.setting.load.offered
            self._taken[tenant.profile] = self._taking(tenant.vgpu) if is_open and tenant.vgpu else None
        return self._taken[tenant.profile]

    def tracking(self, tenant: Tenant) -> HostRoom | None:
        """As `taking`. Where only one GPU can be picked, it stays known, so that VMs may still leave it."""
        after = self.taking(tenant)
        if after is None or tenant.vgpu is None:
            return None
        picked = [gpu for gpu in self.known if gpu not in after.known]
        if not picked or len(set(picked)) > 1:
            return after
        state = picked[0].state
        for layout in self.layouts:
            choice = picks([*(gpu.state for gpu in self.known), *layout], tenant.vgpu, self.setting.policy)
            if choice != {state} or state in layout:
                return after
        known = list(self.known)
        known[known.index(picked[0])] = KnownGpu(state.plus(tenant.vgpu), (*picked[0].vgpus, (tenant, tenant.vgpu)))
        return HostRoom(self.setting, tuple(known), self.layouts, 0, self.spare, self.gone - {tenant}, True)

    def without(self, leavers: Collection[Tenant]) -> HostRoom:
        known = tuple(_without(gpu, leavers) for gpu in self.known)
        spare = tuple(map(sum, zip(self.spare, *(tenant.devices for tenant in leavers if tenant.devices))))
        gone = self.gone.union(leavers)
        return HostRoom(self.setting, known, self.layouts, self.at_least, spare, gone, self.has_taken)

    def located(self) -> set[Tenant]:
        """The VMs whose leaving has a known effect."""
        return {tenant for gpu in self.known for tenant, vgpu in gpu.vgpus}

    def clearings(self, by_stopping: bool = False) -> list[tuple[Leavers, int]]:
        """Sets of VMs after whose leaving more fit, each with how many more. The cheapest for its gain comes first."""
        if by_stopping not in self._clearings:
            found = dict(self._combined(sorted(self._steps(by_stopping), key=len)))
            self._clearings[by_stopping] = sorted(found.items(), key=lambda pair: len(pair[0]) / pair[1])
        return self._clearings[by_stopping]

    def _outlooks(self) -> list[Sequence[GpuState]]:
        known, setting = [gpu.state for gpu in self.known], self.setting
        if not setting.reserved:
            return [[*known, *layout] for layout in self.layouts]
        whole = (layout_of([*known, *layout]) for layout in self.layouts)
        return [after for gpus in whole for after in after_reserving(gpus, setting.reserved, setting.policy)]

    def _fits_on_gpus(self) -> int | None:
        """None for a VM that needs only DirectPath devices."""
        setting, wanted = self.setting, self.setting.wanted
        if setting.demand.groups:
            return setting.when_empty if len(self.gone) == len(setting.tenants) and not self.has_taken else 0
        if not wanted:
            return 0 if setting.demand.vgpus else None
        if wanted[0] == wanted[-1]:
            return self.slots(wanted[0]) // len(wanted)
        return min(vms_that_fit(layout_of(gpus), wanted, setting.policy) for gpus in self._outlooks())

    def _taking(self, vgpu: VgpuType) -> HostRoom | None:
        states = [gpu.state for gpu in self.known]
        choices = {layout: picks([*states, *layout], vgpu, self.setting.policy) for layout in self.layouts}
        if not all(choices.values()):
            return None
        picked = set[GpuState]().union(*choices.values())
        joining = [state for state in states if state in picked]
        layouts = {with_vgpu([*joining, *layout], gpu, vgpu) for layout, gpus in choices.items() for gpu in gpus}
        if len(layouts) > MOST_LAYOUTS:
            return None
        known = tuple(gpu for gpu in self.known if gpu.state not in picked)
        return HostRoom(self.setting, known, frozenset(layouts), 0, self.spare, self.gone, True)

    def _steps(self, by_stopping: bool) -> Iterator[Leavers]:
        """The least that has to leave one GPU, or one DirectPath device, for that to have more room."""
        setting = self.setting

        def may_leave(tenant: Tenant) -> bool:
            return tenant.may_stop if by_stopping else tenant.stays is None

        if setting.demand.groups:
            left = tuple(tenant for tenant in setting.tenants if tenant not in self.gone)
            yield from [left] if left and not self.has_taken and all(map(may_leave, left)) else []
            return
        # A VM of the wanted size takes from its new host the one slot that it frees here.
        futile = setting.wanted[0] if setting.wanted and setting.demand.is_one_vgpu and not by_stopping else None
        for gpu in self.known:
            free_to_go = [(tenant, vgpu) for tenant, vgpu in gpu.vgpus if may_leave(tenant) and vgpu != futile]
            yield from _gpu_steps(gpu.state, free_to_go, set(setting.wanted))
        if by_stopping:
            holders = (tenant for tenant in setting.tenants if any(tenant.devices) and tenant not in self.gone)
            yield from ((tenant,) for tenant in holders if tenant.may_stop)

    def _combined(self, steps: Sequence[Leavers]) -> Iterator[tuple[Leavers, int]]:
        """A VM with several devices may need several steps. Each step begins one set, and the next ones complete it."""
        for start in range(len(steps)):
            for end in range(start + 1, len(steps) + 1):
                chosen = list(steps[start:end])
                if gain := self._gain(chosen):
                    for step in chosen[:-1]:
                        fewer = [other for other in chosen if other is not step]
                        chosen = fewer if self._gain(fewer) == gain else chosen
                    yield _joined(chosen), gain
                    break
            else:
                return

    def _gain(self, steps: Iterable[Leavers]) -> int:
        return max(0, self.without(_joined(steps)).fits - self.fits)


def _joined(steps: Iterable[Leavers]) -> Leavers:
    return tuple(dict.fromkeys(tenant for step in steps for tenant in step))


def _without(gpu: KnownGpu, leavers: Collection[Tenant]) -> KnownGpu:
    state = gpu.state
    for tenant, vgpu in gpu.vgpus:
        if tenant in leavers:
            state = state.minus(vgpu)
    return gpu if state is gpu.state else KnownGpu(state, tuple(pair for pair in gpu.vgpus if pair[0] not in leavers))


def _gpu_steps(state: GpuState, vgpus: Sequence[tuple[Tenant, VgpuType]], wanted: set[VgpuType]) -> Iterator[Leavers]:
    """One for each type on the GPU, whose VMs go first. Then the largest go, and of equals those with no DRS rule."""
    before: Mapping[VgpuType, int] = {vgpu: state.room(vgpu)[0] for vgpu in wanted}
    ordered = sorted(vgpus, key=lambda pair: (-pair[1].size_gb, len(pair[0].barred)))
    found: dict[frozenset[Tenant], Leavers] = {}
    for first in dict.fromkeys(vgpu for tenant, vgpu in ordered):
        after, leavers = state, []
        leading = [pair for pair in ordered if pair[1] == first]
        for tenant, vgpu in (*leading, *(pair for pair in ordered if pair[1] != first)):
            after = after.minus(vgpu)
            leavers.append(tenant)
            if any(after.room(item)[0] > room for item, room in before.items()):
                found.setdefault(frozenset(leavers), tuple(leavers))
                break
    return iter(found.values())
