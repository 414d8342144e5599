"""What `gpu_info` says about hosts, and where the hosts of one cluster differ."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from .._core.text import natural_key
from .._vcenter.device import PciDevice
from .._vcenter.host import UNREADABLE, Host
from .._vcenter.vm import Vm, users_of

Row = dict[str, Any]


def host_row(host: Host, vms: Sequence[Vm], packages: Mapping[str, str] | None) -> Row:
    """`packages` is None where the host's package list was not read."""
    shown = [item for item in host.devices if item.kind == "gpu" or (item.kind == "nic" and item.passthrough_capable)]
    known = {
        "reboot_required": host.reboot_required,
        "driver": _driver(host, packages),
        "vgpu_profiles": list(host.vgpu_profiles),
        "devices": [_device_row(device, vms) for device in shown],
    }
    return {
        **host.ref.identity(),
        "cluster": host.ref.cluster_name,
        "state": host.state,
        "problem": host.problem,
        "in_maintenance": None if host.state == UNREADABLE else host.in_maintenance,
        "version": host.version,
        "graphics_type": host.graphics.default_type if host.graphics else None,
        "assignment_policy": host.graphics.assignment_policy if host.graphics else None,
        **(known if host.reachable else dict.fromkeys(known)),
    }


def nvidia_packages(packages: Mapping[str, str]) -> dict[str, str]:
    """NVIDIA's VIBs have been called NVIDIA-..., NVD-... and nvdgpumgmtdaemon."""
    return {name: packages[name] for name in sorted(packages) if name.lower().startswith(("nvidia", "nvd"))}


def _driver(host: Host, packages: Mapping[str, str] | None) -> Row:
    installed = None if packages is None else nvidia_packages(packages)
    versions = [gpu.driver_version for gpu in host.gpus if gpu.driver_version and not gpu.active.enabled]
    versions += [version.split("-")[0] for name, version in (installed or {}).items() if "daemon" not in name.lower()]
    return {
        "loaded": host.driver_loaded,
        "version": versions[0] if versions else None,
        "packages": installed,
    }


def _device_row(device: PciDevice, vms: Sequence[Vm]) -> Row:
    return {
        "address": device.address,
        "id": device.id,
        "name": device.name,
        "kind": device.kind,
        "label": device.label,
        "passthrough_capable": device.passthrough_capable,
        "configured_mode": device.configured_mode,
        "active_mode": device.active_mode,
        "vgpu_mode": device.active_graphics.vgpu_mode,
        "virtual_functions": device.active.virtual_functions,
        "memory_mb": device.memory_mb,
        "vms": [{**vm.identity(), "vgpus": list(vm.vgpus)} for vm in users_of(device, vms)],
    }


def drift(hosts: Sequence[Host], rows: Sequence[Row]) -> list[Row]:
    """Compares the reachable GPU hosts of each cluster. Addresses do not count: cards sit in different slots."""
    by_cluster = defaultdict(list)
    versioned = any(row["driver"] and row["driver"]["packages"] is not None for row in rows)
    for host, row in zip(hosts, rows):
        # Without its packages, a host's driver would seem to differ.
        if host.ref.cluster and host.gpus and not (host.problem and row["driver"]["packages"] is None and versioned):
            by_cluster[host.ref.cluster].append(row)
    found = []
    for cluster in sorted(by_cluster, key=lambda item: natural_key(item.name)):
        compared = {row["name"]: _comparable(row) for row in by_cluster[cluster]}
        for setting in sorted({name for values in compared.values() for name in values}):
            hosts_by_value = defaultdict(list)
            for name, values in compared.items():
                hosts_by_value[values.get(setting) or "none"].append(name)
            if len(hosts_by_value) > 1:
                variants = [{"value": value, "hosts": names} for value, names in sorted(hosts_by_value.items())]
                found.append({"cluster": cluster.name, "setting": setting, "values": variants})
    return found


def _comparable(row: Row) -> dict[str, str | None]:
    driver = row["driver"]
    values = {
        "version": row["version"],
        "graphics_type": row["graphics_type"],
        "assignment_policy": row["assignment_policy"],
        "driver": driver["version"] or ("loaded" if driver["loaded"] else None),
    }
    for identifier in {device["id"] for device in row["devices"]}:
        modes = Counter(
            " ".join(filter(None, (device["active_mode"], device["vgpu_mode"], device["label"])))
            for device in row["devices"]
            if device["id"] == identifier
        )
        values[f"device {identifier}"] = ", ".join(f"{count} x {mode}" for mode, count in sorted(modes.items()))
    return values
