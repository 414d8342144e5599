"""What a task asks of a pool of VMs, and which VMs are its members."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.errors import InvalidInput, NotFound, PreconditionFailed
from .._core.text import boolean, listing, near_names, optional_name, optional_number, selector, tidy, whole_number
from .._vcenter.device import NVIDIA, pci_numbers
from .._vcenter.host import UNREADABLE, Host, HostState
from .._vcenter.journal import CONTRARY, Entry
from .._vcenter.vm import Vm
from .selection import VmRef, matching

STATES = ("running", "stopped")
STOP_METHODS = ("shutdown", "suspend")
DEFAULT_TIMEOUT_SECONDS = 600
# vCenter then shows neither the devices of a VM nor whether it still runs.
OPAQUE_STATES = ("inaccessible", "invalid", UNREADABLE)
NO_GPU = "it has no GPU"


@dataclass(frozen=True)
class Request:
    """For a pool that is to be stopped, `max_running` equals `min_running` and nothing else applies."""

    vms: tuple[str, ...] | None = None
    folder: str | None = None
    keep_free: int | None = None
    keep_free_profile: str | None = None
    min_running: int = 0
    max_running: int | None = None
    allow_start: bool = True
    stop_method: str = "shutdown"
    force_stop: bool = False
    timeout: int = DEFAULT_TIMEOUT_SECONDS


def parse_request(params: Mapping[str, Any]) -> Request:
    """Serves the module's options and the pools of a shift, which Ansible has not converted."""

    def given(option: str, default: Any) -> Any:
        return default if params.get(option) is None else params[option]

    vms, folder = selector(params.get("vms"), "vms"), optional_name(params.get("folder"), "folder")
    if (vms is None) == (folder is None):
        raise InvalidInput("Name the pool with exactly one of vms and folder.")
    keep_free = optional_number(params.get("keep_free"), "keep_free")
    profile = params.get("keep_free_profile")
    if profile is not None and keep_free is None:
        raise InvalidInput("keep_free_profile does nothing without keep_free. Set keep_free to a number of slots.")
    least = whole_number(given("min_running", 0), "min_running")
    most = optional_number(params.get("max_running"), "max_running")
    if most is not None and most < least:
        raise InvalidInput(f"max_running ({most}) is below min_running ({least}).")
    running = _choice(given("state", "running"), "state", STATES) == "running"
    return Request(
        vms=vms,
        folder=folder,
        keep_free=keep_free if running else None,
        keep_free_profile=optional_name(profile, "keep_free_profile"),
        min_running=least,
        max_running=most if running else least,
        allow_start=running and boolean(given("allow_start", True), "allow_start"),
        stop_method=_choice(given("stop_method", "shutdown"), "stop_method", STOP_METHODS),
        force_stop=boolean(given("force_stop", False), "force_stop"),
        timeout=whole_number(given("timeout", DEFAULT_TIMEOUT_SECONDS), "timeout", 1),
    )


def _choice(value: object, option: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise InvalidInput(f"{option} must be {' or '.join(choices)}, not {value!r}.")
    return str(value)


def named_vms(names: Sequence[str], vms: Sequence[VmRef], where: str) -> tuple[list[VmRef], list[str]]:
    """The VMs, in the order of `vms`, and a warning for each pattern that matches none."""
    found = {name: matching(name, vms, where) for name in names}
    misses = [
        f"No VM in {where} matches '{name}'.{near_names(name, (vm.name for vm in vms))}"
        for name, matches in found.items()
        if not matches
    ]
    if len(misses) == len(names):
        raise NotFound(" ".join(misses))
    chosen = {vm.moid for matches in found.values() for vm in matches}
    return [vm for vm in vms if vm.moid in chosen], misses


def is_named(vm: VmRef, request: Request) -> bool:
    """By its own name, rather than by a pattern or its folder."""
    return tidy(vm.name) in map(tidy, request.vms or ())


def lacks_gpu(vm: Vm, host: Host | None) -> bool:
    """False where that cannot be determined. Only its `host` knows what a device at a fixed address is."""
    if (
        vm.vgpus
        or vm.connection_state in OPAQUE_STATES
        or any(pci_numbers(item.device)[0] == NVIDIA for item in vm.directpath)
    ):
        return False
    if not has_fixed_devices(vm):
        return True
    return host is not None and host.reachable and not any(gpu.address in vm.pci_addresses for gpu in host.gpus)


def has_fixed_devices(vm: Vm) -> bool:
    return len(vm.pci_addresses) > len(vm.directpath)


def may_run(vm: Vm) -> bool:
    """On an unreachable host, a VM keeps its last power state. An orphaned VM runs on no host."""
    return vm.connection_state in OPAQUE_STATES or (vm.running and vm.connection_state != "orphaned")


def why_skipped(vm: Vm, host: HostState, entry: Entry | str | None) -> str | None:
    """`entry` is a text where the VM's journal cannot be read."""
    if not host.reachable:
        return f"its host {host.ref.name} is {host.state}"
    if not vm.connected:
        return f"it is {vm.connection_state}"
    if isinstance(entry, str):
        return f"its journal cannot be read: {entry.rstrip('.')}"
    if entry and entry.evidence != CONTRARY:
        return f"its journal shows an unfinished {entry.purpose} (run {entry.run}). Finish it with {_finisher(entry)}"
    return None


def _finisher(entry: Entry) -> str:
    return "host_maintenance" if entry.purpose == "evacuation" else "vm_gpu"


def refuse_suspending_passthrough(request: Request, members: Sequence[Vm]) -> None:
    pinned = [vm.name for vm in members if vm.pci_addresses]
    if request.stop_method == "suspend" and pinned:
        raise PreconditionFailed(
            f"vSphere cannot suspend a VM with a passthrough device: {listing(pinned)}. Set stop_method to shutdown."
        )
