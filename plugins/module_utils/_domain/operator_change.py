"""From what a cluster has of the GPU Operator to what must be written, and the leave that takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from .documents import Json, Path, dig, merged, name_of
from .errors import PreconditionFailed
from .gpu_node import GpuNode
from .gpu_operator import WantedOperator, installed_mode, operand_images, target_values
from .gpu_probe import VECTORADD_IMAGE
from .gpu_sharing import any_divided
from .helm_release import Chart, Release
from .installation import Installation, ReleaseChange, plan_release
from .operator_health import LEGACY_NAMESPACES, OperatorState, operator_problems
from .operator_images import IMAGE_KEYS, image_rows, installed_registry, mirrored
from .text import listing

# The values that shape the driver's pods or decide where they run.
DRIVER_VALUES = (
    ("driver",),
    ("daemonsets",),
    ("hostPaths",),
    ("gds",),
    ("gdrcopy",),
    ("sandboxWorkloads",),
    ("clusterPolicy",),
    ("nfd", "enabled"),
    ("operator", "initContainer"),
)
UPGRADE_POLICY = ("driver", "upgradePolicy")
USUAL_OS = "ubuntu22.04"


@dataclass(frozen=True)
class GpuStack:
    installation: Installation
    state: OperatorState | None = None
    nodes: Sequence[GpuNode] = ()
    has_legacy_deployment: bool = False
    has_network_policy: bool = False

    @property
    def is_first_install(self) -> bool:
        """Also the run that finishes one: until then no node offers a GPU."""
        return self.installation.release is None or not any(node.gpus for node in self.nodes)

    @property
    def is_unmanaged(self) -> bool:
        return self.installation.release is None and (self.state is not None or self.has_legacy_deployment)


def plan_operator(current: GpuStack, wanted: WantedOperator, chart: Chart) -> ReleaseChange:
    if current.is_unmanaged:
        raise PreconditionFailed(unmanaged_message(current))
    installation, release = current.installation, current.installation.release
    running_driver = current.state.driver_version if current.state else None
    values, credentials = target_values(wanted, release, chart, running_driver, installation.has_other_nfd)
    lacks_policy = current.state is None and dig(values, "clusterPolicy", "deployCR") is not False
    repair = "restore the missing ClusterPolicy" if lacks_policy else None
    change = plan_release(installation, wanted.release, chart, values, credentials, repair)
    if release is None:
        return replace(change, release_line=f"{change.release_line} in {wanted.mode} mode")
    if not wanted.release.allow_driver_restart:
        _refuse_driver_restart(current, release, chart, change.changed)
    return change


def unmanaged_message(current: GpuStack) -> str:
    state = current.state
    what = f"The ClusterPolicy {name_of(state.policy)}" if state else "The Deployment default/gpu-operator"
    is_legacy = current.has_legacy_deployment or (state and state.namespace in LEGACY_NAMESPACES)
    where = f", as older guides put it in the namespaces {' and '.join(LEGACY_NAMESPACES)}" if is_legacy else ""
    return (
        f"{what} belongs to a GPU Operator that is not a Helm release{where}. Keep it and only run gpu_validate, or "
        "first delete its manifests and the CRD clusterpolicies.nvidia.com, which Helm would not replace."
    )


def check_removal(current: GpuStack, wanted: WantedOperator) -> None:
    if current.installation.release is None or wanted.release.allow_driver_restart:
        return
    busy = [node.name for node in current.nodes if node.used]
    if busy:
        raise PreconditionFailed(
            f"Removing the GPU Operator takes the driver from pods that use GPUs on {listing(busy)}. "
            "Stop them, or set allow_driver_restart: true."
        )
    if current.has_network_policy and current.installation.runs_the_only_nfd:
        raise PreconditionFailed(
            "Removing the GPU Operator takes Node Feature Discovery from the Network Operator, whose pods then stop. "
            "Remove that first, or set allow_driver_restart: true."
        )


def guest_to_check(current: GpuStack, values: Json) -> str | None:
    """The version of a vGPU guest driver that has yet to show that it loads."""
    version = dig(values, "driver", "version")
    if installed_mode(values) != "vgpu" or dig(values, "driver", "enabled") is False:
        return None
    is_proven = current.state and current.state.runs_a_driver and current.state.driver_version == version
    return None if is_proven else str(version)


def operator_summary(current: GpuStack, chart: Chart, values: Json, is_applied: bool) -> Json:
    driver = dig(merged(chart.values, values), "driver") or {}
    return {
        "release": current.installation.release_name,
        "namespace": current.installation.namespace,
        "chart_version": chart.version,
        "mode": installed_mode(values),
        "driver": {key: driver.get(key) for key in IMAGE_KEYS},
        "registry": installed_registry(values, chart.values),
        "ready": is_applied and not operator_problems(current.state),
    }


def operator_images(current: GpuStack, chart: Chart, values: Json, manifest: str) -> list[Json]:
    registry = installed_registry(values, chart.values)
    os_tags = sorted({node.os_tag for node in current.nodes if node.os_tag}) or [USUAL_OS]
    images = [*operand_images(chart, values, os_tags), mirrored(VECTORADD_IMAGE, registry)]
    return image_rows(images, manifest, chart, registry)


def _refuse_driver_restart(current: GpuStack, release: Release, chart: Chart, changed: Mapping[Path, object]) -> None:
    is_working = any(node.gpus for node in current.nodes) or (current.state and current.state.runs_a_driver)
    # Another strategy withdraws the slices that pods hold.
    prefixes = (*DRIVER_VALUES, *([("mig", "strategy")] if any_divided(current.nodes) else []))
    causes = [
        ".".join(path)
        for path, value in changed.items()
        if any(path[: len(prefix)] == prefix for prefix in prefixes)
        and path[:2] != UPGRADE_POLICY
        and value != dig(release.effective_values, *path)
    ]
    if chart.version != release.chart_version:
        causes.insert(0, f"the chart from {release.chart_version} to {chart.version}")
    if release.status != "deployed" and (release.status, release.revision) != ("failed", 1):
        # Helm reports the values of its last attempt, which are those that run only if it was also the first.
        causes.append(f"what the {'interrupted' if release.is_interrupted else 'failed'} Helm run left undone")
    if is_working and causes:
        raise PreconditionFailed(
            f"Changing {listing(causes)} restarts the GPU drivers and stops the pods that use them. "
            "Set allow_driver_restart: true to allow it."
        )
