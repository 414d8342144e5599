"""The hosts' part of an exported site file: shared settings are declared once, and exceptions override them."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from .._core.documents import Json
from .._core.errors import GpuopsError
from .._core.text import listing
from .._hosts import vgpu_migration
from .._hosts.facts import nvidia_packages
from .._rollout import driver
from .._vcenter.host import UNREADABLE, Host
from .._vcenter.inventory import Entity, Inventory, parse_scope
from .estate import Estate
from .site_host import HostSettings, host_settings
from .site_options import Declared, filled, objection
from .site_text import comments, omitted

T = TypeVar("T")

# Each setting that clusters can share, and the module whose options it has.
MODULES = {
    "graphics": "gpu_graphics",
    "passthrough": "the devices of gpu_passthrough",
    "driver": "gpu_driver",
    "vgpu_migration": "vgpu_migration",
}
# Every candidate for the shared settings is tried on every host, so their number is limited.
MOST_CANDIDATES = 8


def host_variables(estate: Estate) -> Declared:
    members: dict[Entity | None, list[Host]] = defaultdict(list)
    for host in estate.hosts:
        members[host.ref.cluster].append(host)
    standalone = [host for host in members[None] if host.gpus]
    items, gaps, declared = [], [], list[Host]()
    for cluster in estate.inventory.clusters(estate.scope):
        hosts = members[cluster]
        if hidden := [host.name for host in hosts if host.state == UNREADABLE]:
            gaps.append(f"Left out: cluster '{cluster.name}', because the export could not read {listing(hidden)}.")
        elif any(host.gpus for host in hosts):
            items.append(_cluster_item(estate, cluster, hosts))
            declared += hosts
    covered = {host.moid for host in declared}
    if away := [host.name for host in estate.hosts if not host.reachable and host.moid not in covered]:
        gaps.append(f"Left out: {listing(away)}. vCenter does not report whether an unreachable host has a GPU.")
    if not items:
        return {**omitted(*gaps), **(_standalone_variables(estate, standalone) if standalone else {})}
    if standalone:
        gaps.append(
            f"Left out: {listing(host.name for host in standalone)}. esxi_gpu_clusters cannot list standalone hosts. "
            "Declare them with esxi_gpu_hosts in a second site file."
        )
    variables = {**_take_out_shared(items), "esxi_gpu_clusters": items, **omitted(*gaps)}
    if not all(host.reachable for host in declared):
        variables.update(
            comments("Some hosts were unreachable. When they are back, remove the next line and their empty overrides.")
        )
        variables["esxi_gpu_on_unreachable"] = "skip"
    return variables


def cluster_reference(inventory: Inventory, cluster: Entity) -> Json:
    """The shortest `cluster` and `datacenter` that mean this cluster and no other."""
    by_name = {"cluster": cluster.name}
    in_datacenter = {**by_name, "datacenter": inventory.datacenter_name(cluster.moid)}
    for reference in (by_name, in_datacenter, {"cluster": inventory.path(cluster)}):
        with suppress(GpuopsError):
            if inventory.clusters(parse_scope(reference)) == [cluster]:
                return dict(reference)
    return {"cluster": cluster.moid}


def _cluster_item(estate: Estate, cluster: Entity, hosts: Sequence[Host]) -> Declared:
    reference = cluster_reference(estate.inventory, cluster)
    common, overrides = _settings_of(hosts)
    return {
        "name": reference.pop("cluster"),
        **reference,
        **common,
        **_driver(estate, cluster, hosts),
        **_migration(estate, cluster),
        **filled({"overrides": overrides}),
    }


def _standalone_variables(estate: Estate, hosts: Sequence[Host]) -> Declared:
    common, overrides = _settings_of(hosts)
    variables = {"hosts": [host.name for host in hosts], **common, **filled({"overrides": overrides})}
    return {
        **{f"esxi_gpu_{key}": value for key, value in variables.items()},
        **_driver_from_vibs(estate, "the standalone hosts", hosts, "esxi_gpu_driver"),
    }


def _settings_of(hosts: Sequence[Host]) -> tuple[Json, Declared]:
    """The settings that fit most of the hosts, and overrides for the other hosts."""
    settings = host_settings(hosts)
    graphics: Json = _most_taken(settings, {}, lambda item: item.graphics, HostSettings.takes_graphics)
    devices: list[Json] = _most_taken(settings, [], lambda item: item.passthrough, HostSettings.takes_passthrough)
    overrides: Declared = {}
    for item in settings:
        own = {
            **({} if item.takes_graphics(graphics) else {"graphics": item.graphics}),
            **({} if item.takes_passthrough(devices) else {"passthrough": item.passthrough}),
        }
        overrides.update({**omitted(*item.left_out), **filled({item.host.name: own})})
    return filled({"graphics": graphics, "passthrough": devices}), overrides


def _most_taken(
    settings: Sequence[HostSettings],
    nothing: T,
    own: Callable[[HostSettings], T],
    takes: Callable[[HostSettings, T], bool],
) -> T:
    """A tie goes to `nothing`, which also leaves alone a host that joins later."""
    frequent = [value for value, count in _by_frequency(list(map(own, settings)))[:MOST_CANDIDATES]]
    return max([nothing, *frequent], key=lambda value: sum(takes(item, value) for item in settings))


def _by_frequency(values: Sequence[Any]) -> list[tuple[Any, int]]:
    return [(json.loads(text), count) for text, count in Counter(map(json.dumps, values)).most_common()]


def _take_out_shared(items: Sequence[Declared]) -> Declared:
    """Moves each setting that more than half of the clusters share into a top-level variable."""
    variables: Declared = {}
    for key, module in MODULES.items():
        shared, count = _by_frequency([item.get(key) for item in items])[0]
        if shared is None or count < 2 or 2 * count <= len(items):
            continue
        variables.update(comments(f"The default for each cluster below that does not set {key} ({module})."))
        variables[f"esxi_gpu_{key}"] = shared
        for item in items:
            if item.setdefault(key, type(shared)()) == shared:
                del item[key]
    for item in (item for item in items if "overrides" in item):
        item["overrides"] = item.pop("overrides")
    return variables


def _driver(estate: Estate, cluster: Entity, hosts: Sequence[Host]) -> Declared:
    place = f"cluster '{cluster.name}'"
    if cluster.moid not in estate.images:
        return _driver_from_vibs(estate, place, hosts, "driver")
    image, subject = estate.images[cluster.moid], f"Left out: the host driver of {place}."
    if image is None:
        return omitted(f"{subject} Its vLCM image could not be read.")
    components = nvidia_packages(image.components)
    if not components:
        installed = _installed_releases(estate, hosts)
        reason = f"Its hosts run {installed}, but its vLCM image has no NVIDIA component."
        return omitted(f"{subject} {reason}") if installed else {}

    def plan(options: Json) -> list[str]:
        request = driver.parse_request({"depots": None, **options})
        behind = [
            host.name
            for host in hosts
            if host.moid in estate.packages
            and (_waits_for_boot(host) or not driver.lists_packages(estate.packages[host.moid], request))
        ]
        return [f"install {request} on {listing(behind)}"] if behind else []

    if any(host.reachable and host.moid not in estate.packages for host in hosts):
        return omitted(
            f"{subject} Its vLCM image has {driver.named_versions(components)}, but the driver that is installed on "
            "its hosts could not be read."
        )
    refusal = objection({"components": components}, plan)
    return omitted(f"{subject} {refusal}") if refusal else {"driver": {"components": components}}


def _waits_for_boot(host: Host) -> bool:
    return host.reboot_flagged and host.driver_loaded is False


def _driver_from_vibs(estate: Estate, place: str, hosts: Sequence[Host], key: str) -> Declared:
    installed = _installed_releases(estate, hosts)
    if not installed:
        return {}
    return omitted(
        f"Left out: the host driver of {place}, {installed}. It was installed from VIBs, and vCenter does not know "
        f"their URLs. To manage the driver, add {key} with version and vib_urls."
    )


def _installed_releases(estate: Estate, hosts: Sequence[Host]) -> str:
    releases = {driver.releases_in(estate.packages.get(host.moid, {})).driver for host in hosts}
    return " and ".join(sorted(filter(None, releases)))


def _migration(estate: Estate, cluster: Entity) -> Declared:
    current = estate.migrations.get(cluster.moid)
    if current is None:
        return {}
    row = vgpu_migration.cluster_row(cluster, current)

    def plan(options: Json) -> list[str]:
        unset = dict.fromkeys(("enabled", "drs_automation", "stun_time_limit"))
        request = vgpu_migration.parse_request({**unset, "cluster": cluster.moid, **options})
        return vgpu_migration.describe_options(cluster, current, vgpu_migration.option_changes(current, request))

    options, gaps = {"enabled": current.hot_migration}, []
    for name, value in filled({name: row[name] for name in ("drs_automation", "stun_time_limit")}).items():
        if reason := objection({name: value}, plan):
            gaps.append(f"Left out: vgpu_migration.{name} of cluster '{cluster.name}'. {reason}")
        else:
            options[name] = value
    return {"vgpu_migration": options, **omitted(*gaps)}
