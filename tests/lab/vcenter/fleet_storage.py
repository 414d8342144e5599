"""The storage policies, networks and vSAN settings of a fleet description."""

from __future__ import annotations

import uuid
from typing import Any

from pyVmomi import pbm

from .fleet_items import FleetError, checked_item, given_fields, new_uuid
from .model import Cluster, Datacenter
from .networks import DistributedVirtualPortgroup, Network
from .state import State, datacenter_of, mounts
from .storage import ERASURE_CODING, VSAN, FileDomain, FileServer, Property, StoragePolicy, Vsan

TAGS = "http://www.vmware.com/storage/tag"


def add_policy(state: State, entry: Any) -> None:
    keys = "description vsan failures_to_tolerate raid stripes rules without_tag in_use"
    item = checked_item("storage policy", entry, keys)
    policy = StoragePolicy(new_uuid(state), **given_fields(item, "name description"))
    policy.used_by = [f"vm-900:{2000 + number}" for number in range(item.get("in_use", 0))]
    is_vsan, raid = item.get("vsan", True), item.get("raid", 1)
    rules: dict[str, dict[str, Any]] = {}
    if is_vsan:
        # Like the default policy, one that mirrors need not say so.
        rules[VSAN] = {
            "hostFailuresToTolerate": item.get("failures_to_tolerate", 2 if raid == 6 else 1),
            "stripeWidth": item.get("stripes", 1),
            **({"replicaPreference": ERASURE_CODING} if raid in (5, 6) else {}),
            **item.get("rules", {}),
        }
    if "without_tag" in item or not is_vsan:
        tags = pbm.capability.types.DiscreteSet(values=[item.get("without_tag", "slow")])
        rules[TAGS] = {"tier": [Property("com.vmware.storage.tag.tier.property", tags, "NOT")]}
    policy.rule_sets = {"VSAN sub-profile" if is_vsan else "Tag based placement": rules}
    state.storage_policies.append(policy)


def add_network(state: State, entry: Any) -> None:
    item = checked_item("network", entry, "distributed clusters datacenter")
    datacenter = state.datacenter(item["datacenter"]) if "datacenter" in item else state.all(Datacenter)[0]
    kind, prefix = (DistributedVirtualPortgroup, "dvportgroup-") if item.get("distributed") else (Network, "network-")
    state.add(kind, prefix, item["name"], datacenter.folder("network"), **given_fields(item, "clusters"))


def vsan(cluster: str, entry: Any) -> Vsan:
    if not entry:
        return Vsan()
    maintenance = "resync_polls resync_after_maintenance cannot_spare spare_hosts what_if"
    keys = f"esa unmap file_service domain shares issues {maintenance}"
    item = checked_item("vSAN", {} if entry is True else entry, keys, required=None)
    built = Vsan(True, compression=True, encryption=True, performance_service=True, resync_after_maintenance=2)
    vars(built).update(given_fields(item, maintenance))
    vars(built).update(given_fields(item, "esa file_service issues"), unmap=item.get("unmap", item.get("esa", False)))
    if built.file_service and item.get("domain", True):
        servers = [
            FileServer(f"192.0.2.{10 + number}", "255.255.255.0", "192.0.2.1", f"fs{number}.example.com", number == 1)
            for number in (1, 2, 3)
        ]
        key = str(uuid.uuid5(uuid.NAMESPACE_OID, cluster))
        built.domain = FileDomain(key, "files", ["192.0.2.2"], ["example.com"], servers)
    built.shares = [f"share-{number + 1}" for number in range(item.get("shares", 0))]
    if built.shares and not built.domain:
        raise FleetError(f"cluster {cluster}: shares need a file service with a domain")
    return built


def networks_of(state: State, cluster: Cluster) -> list[Network]:
    return [network for network in state.all(Network) if any(mounts(host, network) for host in cluster.hosts)]


def link_networks(state: State) -> None:
    """A file service that is on runs on its cluster's first network, which is made if the fleet has none."""
    for cluster in state.clusters:
        if cluster.vsan.file_service:
            network = next(iter(networks_of(state, cluster)), None)
            folder = datacenter_of(cluster).folder("network")
            cluster.vsan.network = (network or state.add(Network, "network-", "VM Network", folder)).moid
