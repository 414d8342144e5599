"""NVIDIA's driver container: whether it loads, whether it gets a licence, and what nvidia-smi says."""

from __future__ import annotations

import re
import time

from .machine import Node, Surroundings
from .objects import Json, dig, env_of

CONTAINER = "nvidia-driver-ctr"
PUBLIC_DRIVER = "nvcr.io/nvidia/driver:"
LICENCE_VOLUME, TOKEN_KEY = "licensing-config", "client_configuration_token.tok"
MIRROR_VOLUME = "repo-config"
# The newest CUDA that each driver branch runs.
CUDA_OF_BRANCH = {
    0: "11.0",
    460: "11.2",
    470: "11.4",
    525: "12.0",
    535: "12.2",
    550: "12.4",
    570: "12.8",
    580: "13.0",
    595: "13.2",
}
VERSION_BEHIND_A_DIGEST = "580.95.05"
LEASE_SECONDS = 24 * 3600


def version_in(image: str) -> str | None:
    """None for an image given by its digest."""
    match = re.search(r":(\d+\.\d+(?:\.\d+)?)[^/]*$", image)
    return match[1] if match else None


def branch_of(version: str) -> int:
    return int(version.partition(".")[0])


def cuda_of(version: str) -> str:
    return CUDA_OF_BRANCH[max(branch for branch in CUDA_OF_BRANCH if branch <= branch_of(version))]


def load_failure(pod: Json, container: Json, node: Node, surroundings: Surroundings) -> str | None:
    """The last lines of a driver container that exits."""
    has_proxy = any(value for name, value in env_of(container).items() if name.lower() in ("http_proxy", "https_proxy"))
    has_mirror = any(volume["name"] == MIRROR_VOLUME for volume in pod["spec"].get("volumes", []))
    if surroundings.faults.packages_unreachable and not (has_proxy or has_mirror):
        return "Updating the package cache...\nE: Failed to fetch InRelease: Connection timed out\n"
    if node.gpu is None or (node.gpu == "vgpu" and container["image"].startswith(PUBLIC_DRIVER)):
        return "modprobe: ERROR: could not insert 'nvidia': No such device\n"
    version = version_in(container["image"])
    if node.gpu == "vgpu" and version and node.host_driver and branch_of(version) > branch_of(node.host_driver):
        return "NVRM: RmInitAdapter failed!\nNo devices were found\n"
    if node.is_in(surroundings.faults.driver_fails):
        return "Could not resolve Linux kernel version\n"
    return None


def query(pod: Json, node: Node, surroundings: Surroundings) -> str:
    """The output of `nvidia-smi -q`."""
    version = version_in(pod["spec"]["containers"][0]["image"]) or node.host_driver or VERSION_BEHIND_A_DIGEST
    header = {
        "Timestamp": time.asctime(time.gmtime()),
        "Driver Version": version,
        "CUDA Version": cuda_of(version),
    }
    status = _licence_status(pod, node, surroundings) if node.gpu == "vgpu" else None
    gpus = [_lines({f"GPU 00000000:02:{index:02X}.0": _gpu(node, status, surroundings)}) for index in range(node.gpus)]
    count = _lines({"Attached GPUs": node.gpus})
    return "\n==============NVSMI LOG==============\n\n" + f"{_lines(header)}\n{count}" + "\n".join(gpus) + "\n"


def _licence_status(pod: Json, node: Node, surroundings: Surroundings) -> str:
    uid, faults = pod["metadata"]["uid"], surroundings.faults
    files = dig(surroundings.mounted, uid, LICENCE_VOLUME, default={})
    token = files.get(TOKEN_KEY, "").strip()
    wanted = not re.search(r"^\s*FeatureType\s*=\s*0\s*$", files.get("gridd.conf", ""), re.MULTILINE)
    surroundings.licence_queries[uid] += 1
    acquiring = surroundings.licence_queries[uid] <= faults.licence_delay
    if not token or not wanted or acquiring or token in faults.rejected_tokens or node.is_in(faults.unlicensed):
        return "Unlicensed (Unrestricted)"
    expiry = time.gmtime(time.time() + LEASE_SECONDS)
    return "Licensed (Expiry: {}-{}-{} {}:{}:{} GMT)".format(*expiry[:6])


def _gpu(node: Node, licence_status: str | None, surroundings: Surroundings) -> Json:
    mig = ("Enabled" if surroundings.mig_layouts.get(node.name) else "Disabled") if node.mig_profiles else "N/A"
    licence = {"Product Name": "NVIDIA Virtual Compute Server", "License Status": licence_status}
    return {
        "Product Name": node.gpu_product.replace("-", " ", 1),
        "Product Brand": licence["Product Name"] if licence_status else "NVIDIA",
        "Persistence Mode": "Enabled",
        "MIG Mode": {"Current": mig, "Pending": mig},
        "GPU Virtualization Mode": {
            "Virtualization Mode": "VGPU" if licence_status else "Pass-Through",
            "Host VGPU Mode": "N/A",
        },
        **({"vGPU Software Licensed Product": licence} if licence_status else {}),
        "FB Memory Usage": {"Total": f"{node.gpu_memory_mib} MiB", "Used": "0 MiB"},
        "Compute Mode": "Default",
        "Processes": "None",
    }


def _lines(section: Json, indent: str = "") -> str:
    return "".join(
        f"{indent}{key}\n{_lines(value, indent + '    ')}"
        if isinstance(value, dict)
        else f"{indent + key:<42}: {value}\n"
        for key, value in section.items()
    )
