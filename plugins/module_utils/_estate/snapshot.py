"""The snapshot: the GPU configuration of an estate as one document. docs/export.md gives the format.

Only the fields that are named here and in the files beside this one get into it, which is what keeps secrets out.
"""

from __future__ import annotations

import json

from .._capacity.dpp import Profile
from .._core.documents import Json
from .._core.text import counted
from .._hosts.vgpu_migration import OLD_OPT_IN, ONE_MOVE_AT_A_TIME, OPT_IN, STUN_TIME, Migration
from .._rollout.driver_image import Image
from .._storage.vsan import VsanCluster
from .._vcenter.inventory import Entity, Inventory, Scope
from .estate import Estate
from .snapshot_details import ClusterRules, Details
from .snapshot_hosts import directpath_entry, host_entry, vgpu_type_entries, vm_entries
from .snapshot_names import Names
from .snapshot_supervisor import supervisor_entry, supervisor_parts

FORMAT, VERSION = "gpuops.vsphere.snapshot", 1
GPU_DRS_OPTIONS = {key.lower() for key in (OLD_OPT_IN[0], OPT_IN[0], ONE_MOVE_AT_A_TIME[0], STUN_TIME)}


def snapshot_clusters(estate: Estate) -> list[Entity]:
    """Those of the scope, and the others that its Supervisors span."""
    wanted = {cluster.moid for cluster in estate.inventory.clusters(estate.scope)}
    wanted.update(key for supervisor in estate.supervisors for key in supervisor.clusters)
    return [cluster for cluster in estate.inventory.clusters(Scope()) if cluster.moid in wanted]


def snapshot_document(estate: Estate, details: Details, anonymize: bool) -> Json:
    names = Names(anonymize, (name for host in estate.hosts for name in host.vgpu_profiles))
    inventory, clusters = estate.inventory, snapshot_clusters(estate)
    lineages = [inventory.lineage(item.moid) for item in clusters] + [inventory.lineage(it.moid) for it in estate.hosts]
    datacenters = {item.moid: item for lineage in lineages for item in lineage if item.kind == "datacenter"}
    unread = [*estate.unread, *details.unread]
    if anonymize and unread:
        unread = [f"{counted(len(unread), 'part')} of the estate could not be read."]
    return {
        "format": FORMAT,
        "version": VERSION,
        "anonymized": anonymize,
        "vcenter": {
            "version": details.version,
            "vgpu_hot_migration": any(item.hot_migration for item in estate.migrations.values()),
        },
        "unread": unread,
        "datacenters": [_datacenter(item, inventory, names) for item in datacenters.values()],
        "clusters": [_cluster(item, clusters, estate, details, names) for item in clusters],
        "vgpu_types": vgpu_type_entries(estate.hosts),
        "hosts": [
            {**_identity("host", host.moid, inventory, names), **host_entry(host, estate, details, names)}
            for host in estate.hosts
        ],
        "vms": vm_entries(estate, details, names),
        "profiles": [_profile(item, names) for item in estate.profiles],
        **supervisor_parts(estate, details, {item.moid for item in clusters}, names),
    }


def snapshot_text(document: Json) -> str:
    """A line for each host, VM and so on, so that `grep` and `diff` are of use."""

    def written(value: object) -> str:
        if isinstance(value, list) and value:
            return "[\n" + ",\n".join(f"  {json.dumps(item, ensure_ascii=False)}" for item in value) + "\n ]"
        return json.dumps(value, ensure_ascii=False)

    return "{\n" + ",\n".join(f' "{key}": {written(value)}' for key, value in document.items()) + "\n}\n"


def _datacenter(datacenter: Entity, inventory: Inventory, names: Names) -> Json:
    folders = (item.name for item in inventory.lineage(datacenter.moid)[1:-1])
    return {
        "id": datacenter.moid,
        "name": names.of("datacenter", datacenter.name),
        "folder": names.each("folder", folders),
    }


def _identity(kind: str, moid: str, inventory: Inventory, names: Names) -> Json:
    *above, entity = inventory.lineage(moid)
    at = next((index for index, item in enumerate(above) if item.kind == "datacenter"), None)
    # Below a datacenter comes its host folder, and a host is inside a cluster or a compute resource of its own.
    folders = [] if at is None else above[at + 2 : -1 if kind == "host" else None]
    in_cluster = bool(above) and above[-1].kind == "cluster"
    return {
        "id": moid,
        "name": names.of(kind, entity.name),
        "datacenter": None if at is None else above[at].moid,
        "folder": [] if in_cluster else names.each("folder", (item.name for item in folders)),
    }


def _cluster(cluster: Entity, clusters: list[Entity], estate: Estate, details: Details, names: Names) -> Json:
    key = cluster.moid
    migration, rules, vsan = estate.migrations.get(key), details.rules.get(key), details.vsan.get(key)
    supervisor = next((item for item in estate.supervisors if item.moid == key), None)
    return {
        **_identity("cluster", key, estate.inventory, names),
        "drs": migration and _drs(migration, rules, names),
        "ha": rules and {**rules.ha._asdict(), "failover_hosts": list(rules.ha.failover_hosts)},
        "vsan": vsan and _vsan(vsan),
        "image": _image(estate.images[key], names) if key in estate.images else None,
        "supervisor": supervisor and supervisor_entry(supervisor, vsan, {item.moid for item in clusters}, names),
    }


def _drs(migration: Migration, rules: ClusterRules | None, names: Names) -> Json:
    """An advanced option can hold any text, so an anonymous snapshot has only the numbers that concern GPUs."""
    return {
        "enabled": migration.drs_enabled,
        "automation": migration.default_automation,
        "options": {
            key: value
            for key, value in migration.drs_options.items()
            if not names.anonymous or (key.lower() in GPU_DRS_OPTIONS and value.strip().lstrip("-").isdecimal())
        },
        "rules": [
            {**rule._asdict(), "name": names.of("rule", rule.name)} for rule in (rules.drs_rules if rules else ())
        ],
    }


def _vsan(vsan: VsanCluster) -> Json:
    return {"esa": vsan.esa, "unmap": vsan.unmap, "file_service": vsan.file_service, "file_domain": bool(vsan.domain)}


def _image(image: Image | None, names: Names) -> Json:
    if image is None:
        return {"base_image": None, "components": None}
    components = {names.of("component", name): version for name, version in image.components.items()}
    return {
        "base_image": image.rest.get("base image") or None,
        "components": {name: version if name in image.components else "1" for name, version in components.items()},
    }


def _profile(profile: Profile, names: Names) -> Json:
    device, dvx = profile.directpath_device, profile.dvx
    return {
        "id": names.of("id", profile.id),
        "name": names.of("profile", profile.name),
        "description": names.text(profile.description),
        "vendor_name": profile.vendor_name,
        "vgpu_profile": profile.vgpu_profile and names.vgpu(profile.vgpu_profile),
        "directpath_device": device and directpath_entry(device, names),
        "dvx_device_class": names.optional("dvx", dvx["device_class"]) if dvx else None,
        "dvx_parameters": dict(dvx["parameters"]) if dvx and not names.anonymous else {},
        "device_group": names.optional("group", profile.device_group),
    }
