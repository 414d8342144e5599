"""The summary that says what a simulation did to the estate."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..vcenter.capacity import Capacity, config_of, held_devices, host_types, total_capacity
from ..vcenter.model import Cluster, DeviceConfig
from ..vcenter.state import State

MOST_NAMES = 20
WIDTH = 110
CANNOT_KNOW = (
    "How long each step takes, and whether real hosts, drivers and guests start correctly.",
    "Where DRS would place a VM. The lab counts devices and the memory of GPU VMs, but not CPU, storage or networks.",
    "Whether vSAN lets a host enter maintenance mode, and whether your account has the privileges.",
    "Whether a graphics change needs a reboot. The lab assumes that it does only if a passthrough change does.",
    "What changed in vCenter after the export. Any report that the playbook wrote has the simulation's figures.",
)


@dataclass(frozen=True)
class Moment:
    """VMs are by MOID. Capacity is by the cluster's MOID and the device."""

    vm_names: Mapping[str, str]
    running_on: Mapping[str, str]
    drivers: Mapping[str, str | None]
    out_of_service: frozenset[str]
    capacity: Mapping[tuple[str, DeviceConfig], Capacity]
    wanted: frozenset[DeviceConfig]


def moment_of(state: State) -> Moment:
    with state.lock:
        hosts, vms = state.hosts, state.vms
        devices = [device for host in hosts for device in held_devices(host)]
        devices += [device for vm_class in state.vm_classes.values() for device in vm_class.pci_devices]
        return Moment(
            vm_names={vm.moid: vm.name for vm in vms},
            running_on={vm.moid: vm.host.name for vm in vms if vm.running and vm.host},
            drivers={host.moid: host.driver for host in hosts},
            out_of_service=frozenset(host.moid for host in hosts if not host.available),
            capacity={
                (cluster.moid, config): total_capacity((host for host in cluster.hosts if host.available), config)
                for cluster in state.all(Cluster)
                for config in _supplied(cluster)
            },
            wanted=frozenset([*map(config_of, devices), *(profile.config for profile in state.profiles)]),
        )


def summary(state: State, before: Moment, writes: int, notes: Mapping[str, Sequence[str]]) -> str:
    """`notes` are further sections, by their heading."""
    after = moment_of(state)
    sections = {
        "What happened in the simulation": [f"Write requests to vCenter: {writes}", *_changes(state, before, after)],
        "Capacity (in use / free)": _capacity(state, before, after)
        or ["No GPU is in use or named by a VM class or a DirectPath Profile, and no capacity changed."],
        **notes,
    }
    blocks = ["\n".join([title, *map(_indented, lines)]) for title, lines in sections.items() if lines]
    return "\n" + "\n\n".join(blocks)


def listed(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:MOST_NAMES]) + (f" and {len(names) - MOST_NAMES} more" if names[MOST_NAMES:] else "")


def _indented(line: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in line)
    return textwrap.fill(
        printable, WIDTH, initial_indent="  ", subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )


def _supplied(cluster: Cluster) -> list[DeviceConfig]:
    vgpus = dict.fromkeys(kind.name for host in cluster.hosts for kind in host_types(host))
    whole = dict.fromkeys(device.id for host in cluster.hosts for device in host.devices if device.passthrough_active)
    return [*(DeviceConfig("vgpu", name) for name in vgpus), *(DeviceConfig("dynamic", allowed=(it,)) for it in whole)]


def _changes(state: State, before: Moment, after: Moment) -> list[str]:
    def happened(*kinds: str) -> list[str]:
        counts = Counter(event.name for event in state.events if event.kind in kinds)
        return [name if count == 1 else f"{name} ({count} times)" for name, count in counts.items()]

    def only_in(keys: Mapping[str, str], others: Mapping[str, str]) -> list[str]:
        return [names[key] for key in keys if key not in others]

    names, hosts = {**before.vm_names, **after.vm_names}, state.hosts
    always = {
        "Hosts rebooted": [it.name + f" ({it.reboots} times)" * (it.reboots > 1) for it in hosts if it.reboots],
        "VMs moved": happened("vm_moved"),
        "VMs stopped": happened("vm_stopped", "vm_suspended"),
    }
    if_any = {
        "VMs started": happened("vm_started"),
        "VMs that ran before and are off now": [
            names[key] for key in before.running_on if key in after.vm_names and key not in after.running_on
        ],
        "VMs created": only_in(after.vm_names, before.vm_names),
        "VMs deleted": only_in(before.vm_names, after.vm_names),
        "Hosts left out of service": [
            it.name for it in hosts if it.moid in after.out_of_service - before.out_of_service
        ],
    }
    for host in (host for host in hosts if host.driver != before.drivers[host.moid]):
        old, new = ((version or "none").partition("-")[0] for version in (before.drivers[host.moid], host.driver))
        if_any.setdefault(f"Host driver from {old} to {new}", []).append(host.name)
    shown = {**always, **{what: found for what, found in if_any.items() if found}}
    return [f"{what}: {len(found)}" + (f" ({listed(found)})" if found else "") for what, found in shown.items()]


def _capacity(state: State, before: Moment, after: Moment) -> list[str]:
    """The vGPU profiles that a VM, class or DirectPath Profile names. In a cluster without any, those that changed."""
    keys, wanted = list({**before.capacity, **after.capacity}), before.wanted | after.wanted
    in_demand = {cluster for cluster, config in keys if config.kind == "vgpu" and config in wanted}
    rows = [("Cluster", "Device", "Before", "After")]
    for cluster, config in sorted(keys, key=lambda key: state.entities[key[0]].name):
        old, new = (moment.capacity.get((cluster, config), Capacity()) for moment in (before, after))
        if config.kind != "vgpu" or config in wanted or (cluster not in in_demand and old != new):
            figures = (f"{item.consumed} / {item.remaining}" for item in (old, new))
            rows.append((state.entities[cluster].name, config.name or f"{config.allowed[0]} in passthrough", *figures))
    widths = [max(len(row[column]) for row in rows) for column in range(4)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths)) for row in rows] if rows[1:] else []
