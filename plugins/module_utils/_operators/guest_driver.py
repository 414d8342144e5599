"""What the driver inside a node needs of its host, what it offers to CUDA, and what it says of its licence."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .._core.errors import InvalidInput
from .._core.plan import Unmet
from .._core.text import listing, one_name, version_numbers
from .._gpu.branches import branch_of, either, guests_of, supports, unknown_branch_warnings

# The oldest driver that runs any CUDA of a major version.
CUDA_FLOORS = {11: "450.80.02", 12: "525.60.13", 13: "580"}
# The driver that each release came with. An older one lacks some of its features.
CUDA_DRIVERS = {
    (11, 0): "450.51.05",
    (11, 1): "455.23",
    (11, 2): "460.27.03",
    (11, 3): "465.19.01",
    (11, 4): "470.42.01",
    (11, 5): "495.29.05",
    (11, 6): "510.39.01",
    (11, 7): "515.43.04",
    (11, 8): "520.61.05",
    (12, 0): "525.60.13",
    (12, 1): "530.30.02",
    (12, 2): "535.54.03",
    (12, 3): "545.23.06",
    (12, 4): "550.54.14",
    (12, 5): "555.42.02",
    (12, 6): "560.28.03",
    (12, 8): "570.26",
    (12, 9): "575.51.03",
    (13, 0): "580.65.06",
    (13, 1): "590.44.01",
    (13, 2): "595.45.04",
}
LICENSE_STATUS = re.compile(r"^\s*License Status\s*:\s*(.*\S)", re.MULTILINE)
VIRTUALIZATION_MODE = re.compile(r"^\s*Virtualization Mode\s*:\s*(.*\S)", re.MULTILINE)
LICENSED, UNLICENSED, UNKNOWN, NOT_NEEDED = "licensed", "unlicensed", "unknown", "not_needed"


def parse_host_driver(value: object) -> str | None:
    version = None if value is None else one_name(value, "host_driver_version")
    if version and branch_of(version) is None:
        raise InvalidInput(f"host_driver_version: '{version}' is not a driver version such as 580.65.05.")
    return version


def mismatch(guest: str, hosts: Mapping[str, str]) -> str | None:
    """Why the guest driver would not run on some of `hosts`, which has the driver version of each."""
    branch = branch_of(guest) or 0
    unfit = {name: host for name, host in _branches(hosts).items() if branch and supports(host, branch) is False}
    sentences = [
        f"The guest driver {guest} is {how} the driver of "
        f"{listing(f'{name} ({hosts[name]})' for name in names)}, so the vGPU would not load."
        for how, names in (
            ("from a newer branch than", [name for name, host in unfit.items() if host < branch]),
            ("from too old a branch for", [name for name, host in unfit.items() if host > branch]),
        )
        if names
    ]
    return " ".join(sentences) or None


def unmet_by_hosts(guest: str, hosts: Mapping[str, str]) -> list[Unmet]:
    if (problem := mismatch(guest, hosts)) is None:
        return []
    branches = sorted(set(_branches(hosts).values()))
    fitting = [own for own in guests_of(branches[0]) if all(supports(host, own) is not False for host in branches)]
    advice = (
        f"Use a guest driver of branch {either(fitting)}" if fitting else "Install the same driver branch on all hosts"
    )
    if (branch_of(guest) or 0) > branches[0]:
        advice += ", or upgrade the hosts first with gpu_driver"
    message = f"{problem} {advice}. If the hosts run a different driver version, give it as host_driver_version."
    return [Unmet("host_driver", guest, message, "precondition")]


def unjudged(guest: str, hosts: Mapping[str, str]) -> list[str]:
    """Warnings about branches that the table lacks, so that the guest driver cannot be checked against the hosts."""
    branch = branch_of(guest)
    in_doubt = [host for host in _branches(hosts).values() if branch and supports(host, branch) is None]
    return unknown_branch_warnings([*in_doubt, branch] if in_doubt else [])


def _branches(hosts: Mapping[str, str]) -> dict[str, int]:
    return {name: branch for name, version in hosts.items() if (branch := branch_of(version))}


def parse_cuda_version(value: object) -> str | None:
    version = None if value is None else one_name(value, "cuda_version").lower().removeprefix("cuda").strip(" -v")
    if version is not None and not re.fullmatch(r"(9|[1-9][0-9])(\.[0-9]+){0,2}", version):
        raise InvalidInput(f"cuda_version: '{value}' is not a version such as \"12.4\".")
    return version


def cuda_problem(cuda: str, driver: str | None, drivers_own_cuda: str | None) -> str | None:
    major = version_numbers(cuda)[0]
    if driver is None:
        return f"CUDA {cuda} cannot be checked, because the node's driver version is not known"
    if major not in CUDA_FLOORS:
        runs = drivers_own_cuda and version_numbers(drivers_own_cuda)[0] >= major
        return None if runs else f"CUDA {cuda} needs a newer driver than {driver}"
    if version_numbers(driver) < version_numbers(CUDA_FLOORS[major]):
        return f"CUDA {cuda} needs driver {CUDA_FLOORS[major]} or newer, and the node has {driver}"
    return None


def cuda_caveat(cuda: str, driver: str | None) -> str | None:
    major, minor = (*version_numbers(cuda), 0)[:2]
    full = CUDA_DRIVERS.get((major, minor))
    if driver and full and version_numbers(driver) < version_numbers(full):
        return f"CUDA {cuda} runs on driver {driver} without its newest features, which need {full}."
    return None


def license_state(report: str) -> tuple[str, str]:
    """The state and its explanation, from the output of `nvidia-smi -q`. Every GPU must have a licence."""
    statuses, modes = LICENSE_STATUS.findall(report), VIRTUALIZATION_MODE.findall(report)
    if modes and not any(mode.upper() == "VGPU" for mode in modes):
        return NOT_NEEDED, ""
    lacking = [status for status in statuses if not status.startswith("Licensed")]
    if lacking:
        return UNLICENSED, f"nvidia-smi says {lacking[0]}"
    return (LICENSED, statuses[0]) if statuses else (UNKNOWN, "nvidia-smi shows no License Status")
