"""Capacity rows: how many of a profile run on a cluster or host, and how many more would fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from .._core.errors import InvalidInput, NotFound
from .._core.text import folded, listing, natural_key
from .._gpu.devices import DeviceRequest, Devices, parse_device_request, wanted_devices
from .._gpu.host_support import possible_vgpu
from .._vcenter.device import DirectPathDevice
from .._vcenter.host import Host, problem_warnings
from .._vcenter.inventory import Entity, HostRef, Inventory, Scope
from .dpp import Profile, Selection

AUTO, VCENTER, ESTIMATE = "auto", "vcenter", "estimate"
FAILURES_SHOWN = 3


@dataclass(frozen=True)
class Target:
    """A host, or else the whole cluster."""

    cluster: Entity | None
    host: HostRef | None = None

    @property
    def name(self) -> str:
        return self.host.name if self.host else self.cluster.name if self.cluster else ""


@dataclass(frozen=True)
class Subject:
    """A DirectPath Profile, or a vGPU profile, passthrough device or device group that has none."""

    profile: Profile | None
    vgpu_profile: str | None
    device: DirectPathDevice | None = None
    device_group: str | None = None


class Figures(NamedTuple):
    """`max` is not the sum of the others: profiles compete for the same GPUs.

    `remaining_at_least` equals `remaining`, and is still there where only a lower bound is known. With
    `partial`, a host or VM that the figures should cover could not be read.
    """

    consumed: int | None = None
    remaining: int | None = None
    max: int | None = None
    unused_reservation: int | None = None
    remaining_at_least: int | None = None
    zero_reason: str | None = None
    problem: str | None = None
    source: str = VCENTER
    remaining_if_host_fails: int | None = None
    partial: bool = False


def subject_of(profile: Profile) -> Subject:
    return Subject(profile, profile.vgpu_profile, profile.plain_device, profile.device_group)


def targets(inventory: Inventory, scope: Scope, per_host: bool) -> list[Target]:
    """Each cluster comes before its hosts. A standalone host has no cluster to stand for it, so it always has rows."""
    hosts = inventory.hosts(scope)
    if scope.hosts:
        clusters = list(dict.fromkeys(host.cluster for host in hosts if host.cluster)) if per_host else []
    else:
        clusters = inventory.clusters(scope)
        hosts = [host for host in hosts if per_host or host.cluster is None]
    found = [*map(Target, clusters), *(Target(host.cluster, host) for host in hosts)]
    return sorted(found, key=_order)


def _order(target: Target) -> tuple[Any, ...]:
    cluster = (0, natural_key(target.cluster.name), target.cluster.moid) if target.cluster else (1,)
    return cluster, target.host is not None, natural_key(target.name)


def parse_devices(value: object) -> DeviceRequest:
    request = parse_device_request({"directpath_devices": value})
    if request.directpath == ():
        raise InvalidInput(
            "directpath_devices is an empty list, which selects nothing. List a device, or omit the option."
        )
    return request


def select_subjects(
    selection: Selection,
    profiles: Sequence[Profile],
    hosts: Sequence[Host],
    where: str,
    request: DeviceRequest | None = None,
    groups: Sequence[str] = (),
) -> list[Subject]:
    """With no selector: every DirectPath Profile, or where there is none, whatever the hosts offer."""
    if misses := selection.misses(profiles):
        raise NotFound(" ".join(misses))
    devices = dict.fromkeys(wanted_devices(request, Devices(), hosts).directpath if request else ())
    if selection == Selection() and not devices and not groups:
        return list(map(subject_of, profiles)) or _offered_subjects(hosts)
    picked = [] if selection == Selection() else selection.pick(profiles)
    covered = {profile.plain_device for profile in profiles}
    uncovered = [possible_vgpu(name, hosts, where) for name in selection.uncovered_vgpus(profiles)]
    named = {folded(profile.device_group or ""): profile for profile in profiles}
    picked += [named[folded(name)] for name in groups if folded(name) in named]
    return [
        *(subject_of(profile) for profile in profiles if profile in picked or profile.plain_device in devices),
        *(Subject(None, name) for name in sorted(uncovered, key=natural_key)),
        *(Subject(None, None, device) for device in devices if device not in covered),
        *(Subject(None, None, None, name) for name in groups if folded(name) not in named),
    ]


def _offered_subjects(hosts: Sequence[Host]) -> list[Subject]:
    vgpus = {name for host in hosts for name in host.vgpu_profiles}
    devices = {DirectPathDevice(item.id, item.label) for host in hosts for item in host.devices if item.active.enabled}
    return [
        *(Subject(None, name) for name in sorted(vgpus, key=natural_key)),
        *(Subject(None, None, device) for device in sorted(devices, key=str)),
    ]


def row(target: Target, subject: Subject, figures: Figures) -> dict[str, Any]:
    return {
        "scope": "host" if target.host else "cluster",
        "cluster": target.cluster.name if target.cluster else None,
        "cluster_moid": target.cluster.moid if target.cluster else None,
        "host": target.host.name if target.host else None,
        "host_moid": target.host.moid if target.host else None,
        "profile": subject.profile.name if subject.profile else None,
        "profile_id": subject.profile.id if subject.profile else None,
        "vgpu_profile": subject.vgpu_profile,
        "directpath_device": asdict(subject.device) if subject.device else None,
        "device_group": subject.device_group,
        **figures._asdict(),
    }


def warnings(
    hosts: Sequence[Host], subjects: Sequence[Subject], where: str, rows: Sequence[Mapping[str, Any]] = ()
) -> list[str]:
    lines = []
    if away := [f"{host.name} ({host.state})" for host in hosts if not host.reachable and not host.problem]:
        lines.append(f"vCenter cannot reach {listing(away)}, so the capacity there is not known.")
    lines += problem_warnings(hosts)
    failed = {row["problem"]: None for row in rows if row["partial"] and row["problem"] and row["source"] == VCENTER}
    lines += list(failed)[:FAILURES_SHOWN]
    if not subjects:
        lines.append(f"No host in {where} serves vGPU or has a device in passthrough. gpu_info shows their settings.")
    return lines
