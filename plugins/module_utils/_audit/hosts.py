"""The audit's rules for hosts and their driver."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._core.text import listing
from .._hosts.facts import drift, host_row
from .._report.findings import ERROR, INFO, WARNING
from .._vcenter.host import UNREADABLE, Host
from .facts import Facts
from .rule import BLOCKED, NOT_REVEALED, Gap, Problem, Rule, known, problem_if

# An exported site file has most settings there, and they replace the role's top-level variables.
OWN_SETTING = "If the cluster or the host has its own setting in esxi_gpu_clusters, change that setting instead."
COMPARED = {"version": "the ESXi version", "assignment_policy": "the assignment policy"}


def _hosts(facts: Facts) -> Iterator[tuple[str, Host]]:
    """An unreachable host may have GPUs."""
    for load in known(facts.vsphere).loads:
        if load.host.gpus or not load.host.reachable:
            yield f"host {load.host.name}", load.host


def _hosts_and_unreadable_places(facts: Facts) -> Iterator[tuple[str, Host | Gap]]:
    yield from _hosts(facts)
    for place in known(facts.vsphere).left_out:
        yield place, Gap(NOT_REVEALED, "The audit cannot read it, so it may contain hosts that were not examined.")


def _gpu_hosts(facts: Facts) -> Iterator[tuple[str, Host | Gap]]:
    for name, host in _hosts(facts):
        yield name, host if host.reachable else Gap(BLOCKED, host.problem or "vCenter cannot reach the host.")


def _hosts_that_need_a_driver(facts: Facts) -> Iterator[tuple[str, Host | Gap]]:
    """A host whose GPUs are all in passthrough, or about to be, needs neither a driver nor a graphics type."""
    for name, host in _gpu_hosts(facts):
        if isinstance(host, Gap) or any(gpu.is_host_gpu and not gpu.active.enabled for gpu in host.gpus):
            yield name, host


def _peers(facts: Facts) -> Iterator[tuple[str, list[Host]]]:
    """Hosts between which vGPU VMs can move: those of one cluster that run the driver on the same GPU models."""
    groups: dict[tuple[str, str], list[Host]] = {}
    for load in known(facts.vsphere).loads:
        host, cluster = load.host, load.host.ref.cluster
        if cluster and host.driver_loaded:
            models = listing(sorted({gpu.name for gpu in host.gpus if not gpu.active.enabled}))
            groups.setdefault((cluster.moid, f"hosts of {cluster.name} with {models}"), []).append(host)
    for (_moid, name), hosts in groups.items():
        if len(hosts) > 1:
            yield name, hosts


def _peer_drivers(facts: Facts) -> Iterator[tuple[str, dict[str, str | Gap]]]:
    drivers = known(facts.vsphere).drivers
    for name, hosts in _peers(facts):
        yield name, {host.name: drivers[host.moid] for host in hosts}


def _connected(host: Host) -> Problem | None:
    if host.state == UNREADABLE:
        return Problem(f"{host.why_away}.", fix="In vCenter, check the host's state and this account's permissions.")
    return None if host.reachable else Problem(f"The host is {host.state.replace('_', ' ')}.")


def _severity(host: Host) -> str | None:
    """On a host with GPUs in passthrough, a GPU that serves no vGPU may be a spare."""
    return INFO if any(gpu.configured.enabled for gpu in host.gpus) else None


def _mode(host: Host) -> Problem | None:
    """A GPU on which VMs run with vSGA is in Shared on purpose."""
    shared = (gpu for gpu in host.gpus if gpu.is_host_gpu and gpu.configured_graphics.type == "shared")
    unused = listing(str(gpu) for gpu in shared if not gpu.graphics_vms)
    evidence = f"The graphics type is Shared on {unused}, and vGPU needs Shared Direct."
    return Problem(evidence, _severity(host)) if unused else None


def _reboot(host: Host) -> Problem | None:
    pending = problem_if(
        f"device {device} runs as {device.active_mode}, and its new settings ({device.configured_mode}) are not active"
        for device in host.devices
        if device.passthrough_pending or device.graphics_pending
    )
    flagged = Problem("The host reports that it needs a reboot, but no device has a pending change.", WARNING)
    return pending or (flagged if host.reboot_flagged else None)


def _same_settings(hosts: Sequence[Host]) -> Problem | None:
    found = drift(hosts, [host_row(host, (), None) for host in hosts])
    return problem_if(
        f"{COMPARED[item['setting']]} is "
        + " but ".join(f"{variant['value']} on {listing(variant['hosts'], 3)}" for variant in item["values"])
        for item in found
        if item["setting"] in COMPARED
    )


def _driver_loaded(host: Host) -> Problem | None:
    if host.driver_loaded:
        return None
    idle = listing(str(gpu) for gpu in host.gpus if gpu.is_host_gpu)
    return Problem(f"No driver is loaded for {idle}, which is not in passthrough.", _severity(host))


def _same_driver(drivers: dict[str, str | Gap]) -> Problem | None:
    hosts_by_version: dict[str, list[str]] = {}
    for name, version in drivers.items():
        if isinstance(version, str):
            hosts_by_version.setdefault(version, []).append(name)
    variants = [f"{version} on {listing(names, 3)}" for version, names in sorted(hosts_by_version.items())]
    if variants[1:]:
        return Problem(f"The driver is {' but '.join(variants)}.")
    for version in drivers.values():
        known(version)
    return None


def _blocks_a_cluster(facts: Facts, host: Host) -> bool:
    return any(host in known(facts.vsphere).hosts_of(cluster.home) for cluster in facts.waiting_clusters())


RULES = (
    Rule(
        "host.connected",
        WARNING,
        "The host is connected to vCenter",
        "Reconnect the host, or remove it from the inventory.",
        _hosts_and_unreadable_places,
        _connected,
        _blocks_a_cluster,
    ),
    Rule(
        "host.mode",
        ERROR,
        "Each GPU is in Shared Direct or in passthrough, unless VMs use it with vSGA",
        "Set graphics_type: shared_direct in esxi_gpu_graphics, or list the GPU in esxi_gpu_passthrough. "
        f"{OWN_SETTING}",
        _hosts_that_need_a_driver,
        _mode,
        _blocks_a_cluster,
    ),
    Rule(
        "host.reboot",
        ERROR,
        "No GPU host is waiting for a reboot",
        "Reboot the host, or run the playbook prepare_hosts with esxi_gpu_allow_reboot: true.",
        _gpu_hosts,
        _reboot,
        _blocks_a_cluster,
    ),
    Rule(
        "host.drift",
        WARNING,
        "Hosts of one cluster with the same GPU models have the same ESXi version and assignment policy",
        f"Update the hosts to the same ESXi version, and set assignment_policy in esxi_gpu_graphics. {OWN_SETTING}",
        _peers,
        _same_settings,
    ),
    Rule(
        "driver.loaded",
        ERROR,
        "A host with a GPU that is not in passthrough runs NVIDIA's driver",
        f"Install the host driver with esxi_gpu_driver, or list the GPU in esxi_gpu_passthrough. {OWN_SETTING}",
        _hosts_that_need_a_driver,
        _driver_loaded,
        _blocks_a_cluster,
    ),
    Rule(
        "driver.drift",
        WARNING,
        "Hosts of one cluster with the same GPU models have the same driver version",
        f"Declare one version in esxi_gpu_driver, because vMotion of vGPU VMs can fail between versions. {OWN_SETTING}",
        _peer_drivers,
        _same_driver,
    ),
)
