"""The most that a task takes on. Each is far above real use, so that a mistake is refused before it fills memory."""

from __future__ import annotations

from .errors import InvalidInput, Unsupported

MIB = 1024 * 1024

# A vCenter supports 2,500 hosts and 45,000 VMs.
MOST_HOSTS = 10_000
MOST_VMS = 200_000
CONFIGURATION_FILE_BYTES = 8 * MIB
REPORT_FILE_BYTES = 256 * MIB
# A whole Kubeflow release is 30 MiB in 1,600 files, and renders to 10 MiB in 600 objects.
KUBEFLOW_ARCHIVE_BYTES = 512 * MIB
KUBEFLOW_BUNDLE_BYTES = 64 * MIB
MOST_KUBEFLOW_FILES = 50_000
MOST_KUBEFLOW_OBJECTS = 5_000


def require_at_most(count: int, limit: int, things: str, remedy: str) -> None:
    if count > limit:
        raise Unsupported(f"There are more than {limit:,} {things}, which is the limit. {remedy}")


def require_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InvalidInput(f"{what} is larger than {limit // MIB} MiB, which is the limit. Is it the right file?")


def require_few_hosts(count: int) -> None:
    require_at_most(count, MOST_HOSTS, "hosts in this vCenter", "Log in as a user who sees only the GPU clusters.")


def require_few_vms(count: int) -> None:
    require_at_most(count, MOST_VMS, "VMs in scope", "Narrow the scope with cluster or esxi_hostname.")
