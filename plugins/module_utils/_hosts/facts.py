"""What `gpu_info` says about hosts, and where the hosts of one cluster differ."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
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
    versions = [host.shown_driver] if host.shown_driver else []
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
    """Compares the reachable GPU hosts of each cluster. Which cards they have, and in which slots, does not count."""
    by_cluster = defaultdict(list)
    versioned = any(row["driver"] and row["driver"]["packages"] is not None for row in rows)
    for host, row in zip(hosts, rows):
        # Without its packages, a host's driver would seem to differ.
        if host.ref.cluster and host.gpus and not (host.problem and row["driver"]["packages"] is None and versioned):
            by_cluster[host.ref.cluster].append(row)
    found = []
    for cluster in sorted(by_cluster, key=lambda item: natural_key(item.name)):
        for setting, values in sorted({**_settings(by_cluster[cluster]), **_card_modes(by_cluster[cluster])}.items()):
            hosts_by_value = defaultdict(list)
            for name, value in values.items():
                hosts_by_value[value or "none"].append(name)
            if len(hosts_by_value) > 1:
                variants = [{"value": value, "hosts": names} for value, names in sorted(hosts_by_value.items())]
                found.append({"cluster": cluster.name, "setting": setting, "values": variants})
    return found


def _settings(rows: Sequence[Row]) -> dict[str, Mapping[str, str | None]]:
    """Each setting's value by the name of the host."""
    drivers = {
        row["name"]: row["driver"]["version"] or ("loaded" if row["driver"]["loaded"] else None)
        for row in rows
        # With every GPU in passthrough, only the host's packages show whether it has a driver.
        if row["driver"]["loaded"] is not None or row["driver"]["packages"] is not None
    }
    keys = ("version", "graphics_type", "assignment_policy")
    return {"driver": drivers, **{key: {row["name"]: row[key] for row in rows} for key in keys}}


def _card_modes(rows: Sequence[Row]) -> dict[str, Mapping[str, str | None]]:
    """Only the cards that the hosts which have them set up differently."""
    cards: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for row in rows:
        for device in row["devices"]:
            mode = " ".join(filter(None, (device["active_mode"], device["vgpu_mode"], device["label"])))
            cards[device["id"]][row["name"]][mode] += 1
    return {
        f"device {identifier}": {
            name: ", ".join(f"{count} x {mode}" for mode, count in sorted(modes.items()))
            for name, modes in by_host.items()
        }
        for identifier, by_host in cards.items()
        if _set_up_differently(by_host.values())
    }


def _set_up_differently(hosts: Collection[Counter[str]]) -> bool:
    """They use other modes, or hosts with equally many cards divide them differently among the modes."""
    divisions = {frozenset(modes.items()) for modes in hosts}
    sizes = {sum(modes.values()) for modes in hosts}
    return len({frozenset(modes) for modes in hosts}) > 1 or len(divisions) > len(sizes)
