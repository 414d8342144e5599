"""A cluster's vSAN services: TRIM/UNMAP, the file service, and the Supervisor's file volumes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._core.errors import Ambiguous, InvalidInput, NotFound, PreconditionFailed
from .._core.text import counted, listing, near_names, optional_name, tidy
from .._core.url import download_url, shown
from .._vcenter.inventory import Entity
from .vsan_domain import (
    DomainRequest,
    FileDomain,
    describe_domain,
    domain_settings,
    moves_servers,
    parse_domain,
    wanted_domain,
)

UNMAP, FILE_SERVICE, DOMAIN, FILE_VOLUMES = "unmap", "file_service", "file_service_domain", "file_volumes"
PRIVILEGES = {
    UNMAP: "Host.Inventory.EditCluster",
    FILE_SERVICE: "Host.Inventory.EditCluster",
    DOMAIN: "Host.Config.Storage",
    FILE_VOLUMES: "Namespaces.Manage",
}
UNMAP_CAVEAT = "A VM that is running now sends TRIM/UNMAP only after it has been powered off and on."


@dataclass(frozen=True)
class VsanCluster:
    """`file_volumes` is None on a cluster that has no Supervisor."""

    name: str
    moid: str
    hosts: int
    enabled: bool
    esa: bool = False
    unmap: bool = False
    file_service: bool = False
    network: str | None = None
    domain: FileDomain | None = None
    file_volumes: bool | None = None

    @property
    def read_write_many_lacks(self) -> list[str]:
        parts = {
            "vSAN": self.enabled,
            "the file service": self.file_service,
            "a file service domain": self.domain,
            "file volumes on the Supervisor": self.file_volumes,
        }
        return [name for name, part in parts.items() if not part]


@dataclass(frozen=True)
class Request:
    unmap: bool | None
    file_service: bool | None
    network: str | None
    ovf_url: str | None
    domain: DomainRequest | None
    file_volumes: bool | None


def parse_request(params: Mapping[str, Any]) -> Request:
    url, domain = params.get("file_service_ovf_url"), params.get(DOMAIN)
    request = Request(
        unmap=params.get(UNMAP),
        file_service=params.get(FILE_SERVICE),
        network=optional_name(params.get("file_service_network"), "file_service_network"),
        ovf_url=None if url is None else download_url(url, "file_service_ovf_url"),
        domain=None if domain is None else parse_domain(domain),
        file_volumes=params.get(FILE_VOLUMES),
    )
    if request.ovf_url and not request.ovf_url.lower().startswith("https:"):
        raise InvalidInput(f"file_service_ovf_url: vCenter downloads only over https, not '{shown(request.ovf_url)}'.")
    if request.file_service is False and request.file_volumes:
        raise InvalidInput("file_volumes needs the file service, but file_service is false.")
    return request


def find_network(name: str, networks: Sequence[Entity], cluster: str) -> Entity:
    matches = [network for network in networks if name == network.moid or tidy(name) == tidy(network.name)]
    if len(matches) > 1:
        keys = listing(network.moid for network in matches)
        raise Ambiguous(f"Cluster '{cluster}' has {len(matches)} networks named '{name}': {keys}. Give the MOID.")
    if not matches:
        hint = near_names(name, (network.name for network in networks))
        raise NotFound(f"Cluster '{cluster}' has no network '{name}'.{hint}")
    return matches[0]


def wanted_cluster(request: Request, current: VsanCluster, network: Entity | None) -> VsanCluster:
    """With `file_service` false, the network and the domain may stay declared, and mean nothing."""
    where = f"cluster '{current.name}'"
    if not current.enabled and any((request.unmap, request.file_service, request.domain, request.file_volumes)):
        raise PreconditionFailed(f"vSAN is not turned on in {where}. Turn it on in the vSphere Client first.")
    wanted = replace(
        current,
        unmap=current.unmap if request.unmap is None else request.unmap,
        file_service=current.file_service if request.file_service is None else request.file_service,
    )
    if current.esa and current.unmap and not wanted.unmap:
        raise PreconditionFailed(f"TRIM/UNMAP cannot be turned off in {where}, because vSAN ESA depends on it.")
    if wanted.file_service:
        domain = wanted_domain(request.domain, current.domain) if request.domain else current.domain
        wanted = replace(wanted, network=_wanted_network(current, network), domain=domain)
    elif request.file_service is None and (request.network or request.domain or request.file_volumes):
        raise PreconditionFailed(f"The file service is off in {where}. Give file_service: true as well.")
    else:
        wanted = replace(wanted, network=None, domain=None)
    if request.file_volumes and current.file_volumes is None:
        raise PreconditionFailed(f"file_volumes is a setting of a Supervisor, and {where} has none.")
    if request.file_volumes and wanted.domain is None:
        raise PreconditionFailed(f"File volumes need a domain, and {where} has none. Give file_service_domain as well.")
    if request.file_volumes is not None and current.file_volumes is not None:
        wanted = replace(wanted, file_volumes=request.file_volumes)
    if wanted.file_volumes and current.file_service and not wanted.file_service:
        raise PreconditionFailed(
            f"The Supervisor of {where} takes its file volumes from the file service. Give file_volumes: false as well."
        )
    return wanted


def _wanted_network(current: VsanCluster, network: Entity | None) -> str | None:
    if not current.file_service:
        if network is None:
            raise InvalidInput(f"To turn the file service on in cluster '{current.name}', give file_service_network.")
        return network.name
    if network and current.network not in (None, network.name):
        raise PreconditionFailed(
            f"The file service of cluster '{current.name}' runs on the network '{current.network}', not on "
            f"'{network.name}'. To change the network, run the task with file_service: false and then with "
            "file_service: true."
        )
    return current.network


def disruptions(before: VsanCluster, after: VsanCluster) -> list[str]:
    """What would take shares away from their clients."""
    reasons = {
        "turning file volumes off": before.file_volumes and not after.file_volumes,
        "turning the file service off": before.file_service and not after.file_service,
        "changing or removing a file server": moves_servers(before.domain, after.domain),
    }
    return [reason for reason, holds in reasons.items() if holds]


def disruption_refused(cluster: VsanCluster, reasons: Sequence[str], shares: Sequence[str]) -> PreconditionFailed:
    return PreconditionFailed(
        f"Cluster '{cluster.name}' has {counted(len(shares), 'file share')} ({listing(shares)}), and "
        f"{' and '.join(reasons)} can disconnect their clients. To make the change anyway, set force: true."
    )


def describe_outage(cluster: VsanCluster, shares: Sequence[str]) -> str:
    return f"Cluster {cluster.name}: the clients of these file shares can lose access: {', '.join(shares)}"


def describe(before: VsanCluster, after: VsanCluster) -> dict[str, list[str]]:
    """The lines of each setting that changes, in the order in which they have to be written."""

    def switched(key: str, title: str, detail: str = "") -> list[str]:
        is_on = getattr(after, key)
        return [] if getattr(before, key) == is_on else [f"turn {title} on{detail}" if is_on else f"turn {title} off"]

    lines = {
        UNMAP: switched(UNMAP, "TRIM/UNMAP"),
        FILE_SERVICE: switched(FILE_SERVICE, "the file service", f", on the network {after.network}"),
        DOMAIN: describe_domain(before.domain, after.domain) if after.domain else [],
        FILE_VOLUMES: switched(FILE_VOLUMES, "the Supervisor's file volumes"),
    }
    order = list(lines) if after.file_volumes else [FILE_VOLUMES, UNMAP, FILE_SERVICE, DOMAIN]
    return {key: [f"Cluster {after.name}: {line}" for line in lines[key]] for key in order if lines[key]}


def describe_download(url: str) -> str:
    return f"vCenter: download the file service's appliance from {shown(url)}"


def settings(cluster: VsanCluster) -> dict[str, Any]:
    return {
        UNMAP: cluster.unmap,
        FILE_SERVICE: cluster.file_service,
        "file_service_network": cluster.network,
        DOMAIN: domain_settings(cluster.domain) if cluster.domain else None,
        FILE_VOLUMES: cluster.file_volumes,
    }


def row(cluster: VsanCluster) -> dict[str, Any]:
    facts = {"enabled": cluster.enabled, "esa": cluster.esa, "hosts": cluster.hosts}
    ready = {"read_write_many": not cluster.read_write_many_lacks}
    return {"cluster": cluster.name, "cluster_moid": cluster.moid, **facts, **settings(cluster), **ready}
