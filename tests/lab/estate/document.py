"""Reads a snapshot and checks it against the format of docs/export.md.

It needs only the standard library, so that `python document.py FILE` can refuse a file before anything is set up.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FORMAT, VERSION = "gpuops.vsphere.snapshot", 1
MOST_BYTES = 64 << 20
MOST = {"hosts": 2_500, "vms": 45_000}
OLDEST_VSPHERE = 7

Json = dict[str, Any]


class SnapshotError(ValueError):
    pass


@dataclass(frozen=True)
class Text:
    pattern: str
    meaning: str


@dataclass(frozen=True)
class OrNull:
    shape: Any


@dataclass(frozen=True)
class Each:
    """An object with any keys."""

    shape: Any


def one_of(*words: str) -> Text:
    return Text("|".join(words), f"one of {', '.join(words)}")


# What XML can carry, as every name that vCenter gave can.
_CHARACTER = r"[^\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
TEXT = Text(rf"{_CHARACTER}{{0,10000}}", "text")
NAME = Text(rf"{_CHARACTER}{{1,1000}}", "a name")
RELEASE = Text(r"[0-9]{1,3}(\.[0-9]{1,6}){2,3}", "a version such as 8.0.3")
ADDRESS = Text(r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]", "a PCI address such as 0000:3b:00.0")
DEVICE = Text(r"[0-9a-f]{4}:[0-9a-f]{4}", "a PCI id such as 10de:27b8")
DATACENTER, CLUSTER, HOST, VM = (
    Text(rf"{prefix}[0-9]{{1,12}}", f"an id such as {prefix}12")
    for prefix in ("datacenter-", "domain-c", "host-", "vm-")
)
SMALL, NUMBER = range(4097), range(1 << 31)
LEVELS = ("fully_automated", "partially_automated", "manual")
GRAPHICS = one_of("shared", "shared_direct")
DIRECTPATH = {"device": DEVICE, "label": OrNull(TEXT)}
GROUPS = [{"name": NAME, "vgpus": [TEXT], "directpath_devices": [DIRECTPATH]}]
PLACE = {"name": NAME, "datacenter": OrNull(DATACENTER), "folder": [NAME]}
NODES = {"vm_class": OrNull(TEXT), "replicas": OrNull(SMALL), "os": Each(TEXT), "nodes": [VM]}
# A list has one shape, that of its items. Keys that are not listed here are ignored.
SHAPE: Json = {
    "anonymized": bool,
    "vcenter": {"version": RELEASE, "vgpu_hot_migration": bool},
    "unread": [TEXT],
    "datacenters": [{"id": DATACENTER, "name": NAME, "folder": [NAME]}],
    "clusters": [
        {
            "id": CLUSTER,
            **PLACE,
            "drs": OrNull(
                {
                    "enabled": bool,
                    "automation": OrNull(one_of(*LEVELS)),
                    "options": Each(TEXT),
                    "rules": [{"name": TEXT, "together": bool, "enabled": bool, "vms": [VM], "hosts": OrNull([HOST])}],
                }
            ),
            "ha": OrNull(
                {
                    **dict.fromkeys(("enabled", "admission_control"), bool),
                    **dict.fromkeys(("cpu_percent", "memory_percent", "failures_to_tolerate"), OrNull(SMALL)),
                    "failover_hosts": [HOST],
                }
            ),
            "vsan": OrNull(dict.fromkeys(("esa", "unmap", "file_service", "file_domain"), bool)),
            "image": OrNull(
                {
                    "base_image": OrNull(Text(r"[0-9]{1,12}([.-][0-9]{1,12}){2,9}", "a version such as 8.0.3-0.1.2")),
                    "components": OrNull(Each(NAME)),
                }
            ),
            "supervisor": OrNull(
                {"config_status": NAME, "kubernetes_status": NAME, "file_volumes": bool, "zones": Each([CLUSTER])}
            ),
        }
    ],
    "vgpu_types": [
        {
            "name": NAME,
            "device": DEVICE,
            "size_gb": SMALL,
            "mig": bool,
            "stun_times": [{"mbps": NUMBER, "seconds": NUMBER}],
        }
    ],
    "hosts": [
        {
            "id": HOST,
            **PLACE,
            "cluster": OrNull(CLUSTER),
            "state": one_of("connected", "not_responding", "disconnected", "unreadable"),
            "version": OrNull(RELEASE),
            **dict.fromkeys(("in_maintenance", "reboot_required", "rebinds_without_reboot"), bool),
            **dict.fromkeys(("memory_mb", "vmotion_mbps"), OrNull(NUMBER)),
            "graphics_type": OrNull(GRAPHICS),
            "assignment_policy": OrNull(one_of("performance", "consolidation")),
            "driver": {"loaded": OrNull(bool), "version": OrNull(NAME), "packages": OrNull(Each(NAME))},
            "vgpu_profiles": [NAME],
            "device_groups": GROUPS,
            "reservations": Each(SMALL),
            "devices": [
                {
                    "address": ADDRESS,
                    "id": DEVICE,
                    "name": TEXT,
                    "kind": one_of("gpu", "nic", "other"),
                    "label": OrNull(TEXT),
                    "used_by_host": OrNull(one_of("network", "storage")),
                    **{f"passthrough_{key}": bool for key in ("capable", "configured", "active")},
                    "max_virtual_functions": SMALL,
                    **{f"virtual_functions_{key}": SMALL for key in ("configured", "active")},
                    "graphics": OrNull(
                        {
                            "configured_type": OrNull(GRAPHICS),
                            **dict.fromkeys(("configured_mode", "active_type", "active_mode"), OrNull(NAME)),
                            "memory_mb": OrNull(range(4096 << 10)),
                        }
                    ),
                }
            ],
        }
    ],
    "vms": [
        {
            "id": VM,
            "name": NAME,
            "host": HOST,
            "folder": [NAME],
            "power_state": one_of("on", "off", "suspended"),
            "connection_state": one_of("connected", "disconnected", "orphaned", "inaccessible", "invalid"),
            **dict.fromkeys(("template", "tools_running", "agent"), bool),
            **dict.fromkeys(("managed_by", "namespace", "vm_class"), OrNull(NAME)),
            "drs": OrNull(one_of("disabled", *LEVELS)),
            "vgpus": [TEXT],
            "gpus": [ADDRESS],
            "passthrough": [
                {"dynamic": bool, "device": OrNull(DEVICE), "label": OrNull(TEXT), "address": OrNull(TEXT)}
            ],
            "device_groups": GROUPS,
            "unknown_devices": SMALL,
            "hardware": OrNull(
                {
                    **dict.fromkeys(("cpu_count", "memory_mb", "version", "memory_reservation_mb"), NUMBER),
                    "firmware": NAME,
                    "memory_locked": bool,
                    "options": Each(TEXT),
                }
            ),
        }
    ],
    "profiles": [
        {
            **dict.fromkeys(("id", "name"), NAME),
            **dict.fromkeys(("description", "vendor_name"), TEXT),
            **dict.fromkeys(("vgpu_profile", "dvx_device_class", "device_group"), OrNull(TEXT)),
            "directpath_device": OrNull(DIRECTPATH),
            "dvx_parameters": Each(TEXT),
        }
    ],
    "storage_policies": [{"name": NAME, **dict.fromkeys(("failures_to_tolerate", "raid", "stripes"), OrNull(SMALL))}],
    "libraries": [NAME],
    "vm_classes": [
        {
            "name": NAME,
            "description": TEXT,
            **dict.fromkeys(("cpu_count", "memory_mb", "cpu_reservation", "memory_reservation"), NUMBER),
            "vgpus": [TEXT],
            "directpath_devices": [DIRECTPATH],
            "device_groups": GROUPS,
        }
    ],
    "namespaces": [
        {
            "name": NAME,
            "cluster": CLUSTER,
            "description": TEXT,
            "vm_classes": [NAME],
            "libraries": [NAME],
            "storage_policies": [{"name": NAME, "limit_mb": OrNull(range(1 << 63))}],
            "access": [{"type": one_of("user", "group"), "subject": TEXT, "domain": TEXT, "role": NAME}],
            "limits": dict.fromkeys(("cpu_mhz", "memory_mb"), OrNull(range(1 << 63))),
            "zones": [{"name": NAME, "vm_reservations": OrNull(Each(SMALL)), "reserved_only": OrNull(bool)}],
        }
    ],
    "workload_clusters": [
        {
            **dict.fromkeys(("name", "namespace", "api_version"), NAME),
            "version": TEXT,
            **dict.fromkeys(("storage_class", "pod_cidr", "service_cidr"), OrNull(TEXT)),
            "control_plane": NODES,
            "pools": [
                {
                    "name": NAME,
                    **NODES,
                    "autoscale": OrNull({"min_replicas": NUMBER, "max_replicas": NUMBER}),
                    **dict.fromkeys(("zone", "storage_class", "max_surge", "max_unavailable"), OrNull(TEXT)),
                    "labels": Each(TEXT),
                    "taints": [dict.fromkeys(("key", "value", "effect"), TEXT)],
                    "volumes": [
                        {**dict.fromkeys(("name", "mount_path", "capacity"), TEXT), "storage_class": OrNull(TEXT)}
                    ],
                }
            ],
        }
    ],
}


class _Fault(Exception):
    def __init__(self, problem: str, *path: str | int) -> None:
        self.problem, self.path = problem, path

    def __str__(self) -> str:
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return f"{path.lstrip('.')} {self.problem}"


def read_snapshot(path: str | os.PathLike[str]) -> Json:
    again = "Run the playbook gpuops.vsphere.export again."
    try:
        document = json.loads(_content(Path(path)))
    except json.JSONDecodeError as error:
        where = f"{error.msg}, at line {error.lineno}, column {error.colno}"
        raise SnapshotError(f"The snapshot {path} is cut short, damaged or not JSON ({where}). {again}") from None
    except SnapshotError:
        raise
    except (ValueError, RecursionError):
        raise SnapshotError(f"The snapshot {path} is cut short, damaged or not JSON. {again}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise SnapshotError(f"{path} is not a snapshot. Give the snapshot.json that gpuops.vsphere.export wrote.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise SnapshotError(
            f"The snapshot {path} has format version {version}, and this checkout reads version {VERSION}. "
            "Use a checkout as new as the collection that exported it."
        )
    for key, most in MOST.items():
        if isinstance(document.get(key), list) and len(document[key]) > most:
            raise SnapshotError(f"The snapshot {path} has more than {most:,} {key}, which is the limit. {_NARROW}")
    try:
        _check(document, {"version": range(VERSION, VERSION + 1), **SHAPE})
        for fault in _broken_links(document):
            raise fault
    except _Fault as fault:
        raise SnapshotError(f"The snapshot {path} is damaged: {fault}. {again}") from None
    release = document["vcenter"]["version"]
    if int(release.partition(".")[0]) < OLDEST_VSPHERE:
        raise SnapshotError(f"The snapshot {path} is from vSphere {release}, and the lab needs 7.0 or later.")
    return document


_NARROW = "Export one datacenter or cluster."


def _content(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise SnapshotError(f"{path} is not a file. Give the snapshot.json that gpuops.vsphere.export wrote.")
        if path.stat().st_size > MOST_BYTES:
            raise SnapshotError(
                f"The snapshot {path} is larger than {MOST_BYTES >> 20} MiB, which is the limit. {_NARROW}"
            )
        return path.read_bytes()
    except OSError as error:
        raise SnapshotError(f"Cannot read the snapshot {path}: {error.strerror}.") from None


def _check(value: Any, shape: Any) -> None:
    if isinstance(shape, OrNull):
        if value is not None:
            _check(value, shape.shape)
    elif isinstance(shape, Text):
        _expect(value, isinstance(value, str) and re.fullmatch(shape.pattern, value), shape.meaning)
    elif shape is bool:
        _expect(value, isinstance(value, bool), "true or false")
    elif isinstance(shape, range):
        is_number = isinstance(value, int) and not isinstance(value, bool)
        _expect(value, is_number and value in shape, f"a whole number from {shape.start} to {shape.stop - 1}")
    elif isinstance(shape, list):
        _expect(value, isinstance(value, list), "a list")
        _check_members(value, ((index, shape[0]) for index in range(len(value))))
    elif isinstance(shape, Each):
        _expect(value, isinstance(value, dict), "an object")
        _expect(value, all(re.fullmatch(NAME.pattern, key) for key in value), "an object whose keys are names")
        _check_members(value, ((key, shape.shape) for key in value))
    else:
        _expect(value, isinstance(value, dict), "an object")
        _check_members(value, shape.items())


def _check_members(value: Any, shapes: Iterable[tuple[str | int, Any]]) -> None:
    for key, shape in shapes:
        if isinstance(key, str) and key not in value:
            raise _Fault("is missing", key)
        try:
            _check(value[key], shape)
        except _Fault as fault:
            raise _Fault(fault.problem, key, *fault.path) from None


def _expect(value: Any, holds: object, meaning: str) -> None:
    if not holds:
        shown = {list: "a list", dict: "an object"}.get(type(value)) or json.dumps(value)[:60]
        raise _Fault(f"is {shown}, not {meaning}")


def _broken_links(document: Json) -> Iterator[_Fault]:
    keys = dict.fromkeys(("datacenters", "clusters", "hosts", "vms", "profiles"), "id")
    keys |= dict.fromkeys(("vgpu_types", "vm_classes", "namespaces"), "name")
    known = {part: Counter(item[key] for item in document[part]) for part, key in keys.items()}
    for part, counts in known.items():
        yield from (_Fault(f"has {json.dumps(key)} twice", part) for key, count in counts.items() if count > 1)
    known["Supervisors"] = Counter(item["id"] for item in document["clusters"] if item["supervisor"])
    links = (
        ("clusters", "datacenter", "datacenters"),
        ("hosts", "datacenter", "datacenters"),
        ("hosts", "cluster", "clusters"),
        ("vms", "host", "hosts"),
        ("namespaces", "cluster", "Supervisors"),
        ("workload_clusters", "namespace", "namespaces"),
    )
    for part, key, target in links:
        for index, item in enumerate(document[part]):
            if item[key] is not None and item[key] not in known[target]:
                yield _Fault(f"is {json.dumps(item[key])}, which is not among the {target}", part, index, key)
    for index, cluster in enumerate(document["clusters"]):
        zones = cluster["supervisor"]["zones"].values() if cluster["supervisor"] else ()
        if any(key not in known["clusters"] for zone in zones for key in zone):
            yield _Fault("name a cluster that is not there", "clusters", index, "supervisor", "zones")
    for index, host in enumerate(document["hosts"]):
        if len({device["address"] for device in host["devices"]}) < len(host["devices"]):
            yield _Fault("has an address twice", "hosts", index, "devices")


if __name__ == "__main__":
    try:
        read_snapshot(sys.argv[1])
    except SnapshotError as refusal:
        sys.exit(str(refusal))
