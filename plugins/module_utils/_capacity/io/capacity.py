"""Capacity figures from vCenter's DirectPath Profile manager, or estimated where there is none."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial

from ..._core.errors import GpuopsError
from ..._core.text import folded
from ..._hosts.io.facts import survey_tenants
from ..._vcenter.inventory import HostRef, Inventory, Scope
from ..._vcenter.io.each_host import ask_each
from ..._vcenter.io.host import survey_hosts
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import VCenter
from ..dpp import Profile
from ..dpp_change import users
from ..figures import Table, complete, estimate_targets
from ..load import HostLoad, load_hosts
from ..rows import AUTO, ESTIMATE, VCENTER, Figures, Subject, Target, subject_of
from ..rows import targets as targets_in
from .dpp import FIRST_VERSION, profile_manager, query_capacity, read_profiles, why_unsupported


def read_loads(soap: Soap, refs: Sequence[HostRef]) -> list[HostLoad]:
    """Two calls for any number of hosts, and one for each kind. What cannot be read is the `problem` of its host."""
    return load_hosts(*survey_tenants(soap, survey_hosts(soap, refs, offers=True)))


def hosts_behind(inventory: Inventory, targets: Sequence[Target]) -> list[HostRef]:
    clusters = [target.cluster.moid for target in targets if target.cluster and not target.host]
    return list(dict.fromkeys([*inventory.hosts_of(clusters), *(target.host for target in targets if target.host)]))


def read_profiles_if_any(soap: Soap) -> list[Profile]:
    return [] if why_unsupported(soap) else read_profiles(soap)


def vgpu_subjects(soap: Soap, vgpu_profiles: Iterable[str]) -> list[Subject]:
    """Each with its DirectPath Profile, where it has one."""
    covering = {folded(profile.vgpu_profile or ""): profile for profile in read_profiles_if_any(soap)}
    return [Subject(covering.get(folded(name)), name) for name in vgpu_profiles]


def read_users(vcenter: VCenter, profile: Profile) -> list[str]:
    """What holds a profile, anywhere in the vCenter. A vGPU profile's VMs are named, and the others counted."""
    everywhere = targets_in(vcenter.inventory, Scope(), per_host=False)
    loads = read_loads(vcenter.soap, hosts_behind(vcenter.inventory, everywhere))
    table = read_capacity(vcenter, [subject_of(profile)], everywhere, VCENTER, loads)
    return users(profile, loads, {target.name: figures[0] for target, figures in table.items()})


def resolve_source(soap: Soap, source: str) -> str:
    if source == AUTO:
        return ESTIMATE if why_unsupported(soap) else VCENTER
    if source == VCENTER:
        profile_manager(soap)
    return source


def read_capacity(
    vcenter: VCenter,
    subjects: Sequence[Subject],
    targets: Sequence[Target],
    source: str = AUTO,
    loads: Sequence[HostLoad] | None = None,
) -> Table:
    """Each target's figures, in the order of `subjects`, with at most one query for each target.

    `loads` saves those calls for a caller that has just read those of `hosts_behind` the targets.
    """
    soap = vcenter.soap
    if loads is None:
        loads = read_loads(soap, hosts_behind(vcenter.inventory, targets))
    if resolve_source(soap, source) == ESTIMATE:
        return estimate_targets(loads, subjects, targets, may_reserve=soap.version >= FIRST_VERSION)
    away = {load.host.ref: load.host.why_away for load in loads if not load.host.reachable}
    asked = ask_each(partial(query_capacity, soap, subjects), [item for item in targets if item.host not in away])

    def figures(target: Target) -> list[Figures]:
        if target.host in away:
            return [Figures(problem=away[target.host])] * len(subjects)
        answer = asked[target]
        if isinstance(answer, GpuopsError):
            return [Figures(problem=answer.message.rstrip("."), partial=True)] * len(subjects)
        return answer

    return complete({target: figures(target) for target in targets}, loads, subjects, fill_in=source == AUTO)
