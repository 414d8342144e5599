"""What would help where moves alone free too little capacity."""

from __future__ import annotations

from collections.abc import Sequence
from heapq import heapify, heappop, heappush
from math import ceil
from typing import Any

from .._capacity.card import MIG, MIXED_SIZE, SAME_SIZE, Card, room_on
from .._capacity.estimate import is_of_family
from .._core.text import counted, listing
from .._gpu.models import VgpuType
from .._hosts.graphics import FIRST_VERSION_WITH_MODES
from .room_cluster import Cluster
from .room_gpus import state_of
from .room_host import HostRoom, KnownGpu, Tenant
from .room_search import Route

MOST_VMS_NAMED = 50

Advice = dict[str, Any]


def advice(kind: str, message: str, vms: Sequence[Tenant] = (), hosts: Sequence[str] = ()) -> Advice:
    rows = [{**tenant.vm.identity(), "stays": tenant.stays} for tenant in vms]
    return {"kind": kind, "message": message, "vms": rows, "hosts": list(hosts)}


def would_help(cluster: Cluster, nearest: Route, count: int) -> list[Advice]:
    """`nearest` is the route that frees the most capacity."""
    reached = cluster.remaining(nearest.hosts)
    found = [
        _power_off(cluster, nearest, count),
        _mixed_size(cluster, reached),
        _reservations(cluster),
        _hosts_out_of_service(cluster),
        _hardware(cluster, count - reached),
    ]
    return [item for item in found if item]


def _power_off(cluster: Cluster, nearest: Route, count: int) -> Advice | None:
    first = f"Run make_room_for with a count of {cluster.remaining(nearest.hosts)}, then power off"
    options = [(first, nearest.hosts)] if nearest.hops else []
    for words, hosts in (*options, ("Power off", cluster.hosts)):
        if vms := _to_stop(cluster, hosts, count):
            return advice("power_off", f"{words} {listing(tenant.vm.name for tenant in vms)}.", vms)
    return None


def _to_stop(cluster: Cluster, start: Sequence[HostRoom], count: int) -> list[Tenant] | None:
    hosts, stopped = list(start), list[Tenant]()

    def offer(index: int) -> list[tuple[float, int]]:
        return [(len(leavers) / gain, index) for leavers, gain in hosts[index].clearings(by_stopping=True)[:1]]

    queue = [item for index in range(len(hosts)) for item in offer(index)]
    heapify(queue)
    while queue and len(stopped) < MOST_VMS_NAMED:
        index = heappop(queue)[1]
        leavers = hosts[index].clearings(by_stopping=True)[0][0]
        hosts[index] = hosts[index].without(leavers)
        stopped += leavers
        if cluster.remaining(hosts) >= count:
            return stopped
        for item in offer(index):
            heappush(queue, item)
    return None


def _mixed_size(cluster: Cluster, reached: int) -> Advice | None:
    hosts = [_in_mixed_size(host) for host in cluster.hosts]
    room = cluster.remaining(hosts)
    if room <= reached:
        return None
    names = [new.setting.load.host.name for old, new in zip(cluster.hosts, hosts) if new is not old]
    message = (
        f"On {listing(names)}, set the GPUs that are locked to another size to mixed-size mode with gpu_graphics. "
        f"That gives capacity for {counted(room, 'VM')} without a vMotion, but the VMs on these GPUs have to restart."
    )
    return advice("mixed_size", message, hosts=names)


def _in_mixed_size(host: HostRoom) -> HostRoom:
    setting = host.setting
    if not setting.wanted or not setting.load.host.is_at_least(FIRST_VERSION_WITH_MODES):
        return host

    def better(gpu: KnownGpu, vgpu: VgpuType) -> KnownGpu:
        if gpu.state.card.mode != SAME_SIZE or gpu.state.room(vgpu)[0]:
            return gpu
        mixed = state_of(gpu.state.card._replace(mode=MIXED_SIZE))
        return gpu._replace(state=mixed) if mixed.room(vgpu)[0] else gpu

    known = tuple(better(gpu, setting.wanted[-1]) for gpu in host.known)
    mixed = host if known == host.known else HostRoom(setting, known, host.layouts, host.at_least, host.spare)
    return mixed if mixed.fits > host.fits else host


def _reservations(cluster: Cluster) -> Advice | None:
    unused = listing(f"{count} of {name}" for name, count in cluster.reserved.items())
    message = f"Lower the unused reservations ({unused}) in the zones of their vSphere Namespaces."
    return advice("reservations", message) if unused else None


def _hosts_out_of_service(cluster: Cluster) -> Advice | None:
    names = [
        load.host.name for load, why in cluster.skipped if not load.available and (load.gpus or not load.host.reachable)
    ]
    return advice("hosts", f"Bring {listing(names)} back into service.", hosts=names) if names else None


def _hardware(cluster: Cluster, short_by: int) -> Advice:
    demand, parts = cluster.demand, []
    models = (
        (host.setting.wanted, gpu.card.model)
        for host in cluster.hosts
        for gpu in host.setting.load.gpus
        if host.setting.wanted and gpu.card.model and is_of_family(gpu.card, host.setting.wanted[0])
    )
    if found := next(models, None):
        wanted, model = found
        modes = {vgpu: Card(model, mode=MIG if vgpu.slices else SAME_SIZE) for vgpu in wanted}
        gpus = sum(ceil(short_by * wanted.count(vgpu) / (room_on(card, vgpu).low or 1)) for vgpu, card in modes.items())
        parts.append(counted(gpus, f"{model.name} GPU"))
    elif demand.vgpus:
        parts.append(f"GPUs that serve {listing(demand.vgpus)}")
    parts += [f"{short_by * count} of the DirectPath device {item}" for item, count in demand.directpath.items()]
    parts += [f"{short_by * count} of the device group {name}" for name, count in demand.groups.items()]
    together = "" if demand.is_one_vgpu else ", with all devices of a VM on one host"
    return advice("more_cards", f"Add {' and '.join(parts)}{together}.")
