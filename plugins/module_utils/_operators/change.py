"""Plans a change to the GPU Operator, and refuses a disruptive one that the task does not allow."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from .._core.documents import Json, Path, dig, merged, name_of
from .._core.errors import NotAllowed, PreconditionFailed
from .._core.text import listing
from .._kube.gpu_node import GpuNode
from .gpu_operator import WantedOperator, installed_mode, operand_images, target_values
from .health import LEGACY_NAMESPACES, OperatorState, operator_problems
from .helm_release import Chart, Release
from .images import IMAGE_KEYS, image_rows, installed_registry, mirrored
from .installation import Installation, ReleaseChange, plan_release, refuse_downgrade, with_cleanup_tolerations
from .node_upgrades import FAILED, DriverNode
from .probe import VECTORADD_IMAGE
from .sharing import any_divided, divided_and_in_use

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
    all_nodes_tainted: bool = False
    drivers: Sequence[DriverNode] = ()
    # The pods that use a GPU, each as namespace/name on node.
    users: Sequence[str] = ()
    patched_driver: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_working(self) -> bool:
        return any(node.gpus for node in self.nodes) or bool(self.state and self.state.runs_a_driver)

    @property
    def is_first_install(self) -> bool:
        """Also true for a run that finishes an interrupted installation, since no node offers a GPU until then."""
        return self.installation.release is None or not any(node.gpus for node in self.nodes)

    @property
    def is_unmanaged(self) -> bool:
        return self.installation.release is None and (self.state is not None or self.has_legacy_deployment)


def with_patched_driver(current: GpuStack) -> GpuStack:
    """NVIDIA documents patching the ClusterPolicy to change the driver, so a patched driver counts as installed."""
    release = current.installation.release
    if release is None or release.status != "deployed" or current.state is None:
        return current
    live, recorded = dig(current.state.policy, "spec", "driver") or {}, release.effective_values.get("driver") or {}
    patched = {key: live[key] for key in IMAGE_KEYS if live.get(key) and live[key] != str(recorded.get(key))}
    if not patched:
        return current
    release = replace(release, values=merged(release.values, {"driver": patched}))
    return replace(current, installation=replace(current.installation, release=release), patched_driver=patched)


def plan_operator(current: GpuStack, wanted: WantedOperator, chart: Chart) -> ReleaseChange:
    if current.is_unmanaged:
        raise PreconditionFailed(unmanaged_message(current))
    installation, release = current.installation, current.installation.release
    recorded_driver = dig(release.effective_values, "driver", "version") if release else None
    running_driver = (current.state.driver_version if current.state else None) or recorded_driver
    values, credentials = target_values(wanted, release, chart, running_driver, installation.has_other_nfd)
    values = with_cleanup_tolerations(values, chart, current.all_nodes_tainted)
    lacks_policy = current.state is None and dig(values, "clusterPolicy", "deployCR") is not False
    repair = "restore the missing ClusterPolicy" if lacks_policy else None
    change = plan_release(installation, wanted.release, chart, values, credentials, repair)
    if release is None:
        return replace(change, release_line=f"{change.release_line} in {wanted.mode} mode")
    # The public driver and the vGPU guest driver are released separately, so their versions are not compared.
    if installed_mode(values) == installed_mode(release.values):
        declared = dig(merged(chart.values, values), "driver", "version")
        refuse_downgrade(wanted.release, "driver.version", running_driver, declared)
    # A new MIG strategy withdraws the slices that pods use.
    slices = _differing(release, change, [("mig", "strategy")]) if any_divided(current.nodes) else []
    causes = [*restart_causes(current, chart, change), *slices]
    if causes and current.is_working and not wanted.release.allow_driver_restart:
        raise NotAllowed(
            ["allow_driver_restart"],
            f"Changing {listing(causes)} restarts the GPU drivers and stops the pods that use them. "
            "Set allow_driver_restart: true to allow it.",
        )
    if slices and (busy := divided_and_in_use(current.nodes)):
        line = f"{change.release_line}; this takes the MIG slices from the pods on {', '.join(busy)}"
        return replace(change, release_line=line, stops_pods=True)
    return change


def restart_causes(current: GpuStack, chart: Chart, change: ReleaseChange) -> list[str]:
    release = current.installation.release
    if release is None:
        return []
    causes = _differing(release, change, DRIVER_VALUES)
    if chart.version != release.chart_version:
        causes.insert(0, f"the chart {release.chart_version} -> {chart.version}")
    if release.status != "deployed" and (release.status, release.revision) != ("failed", 1):
        # Helm reports the values of its last attempt. Unless that was the first install, other values may be running.
        causes.append(
            f"the settings that the {'interrupted' if release.is_interrupted else 'failed'} Helm run did not apply"
        )
    return causes


def retries_upgrade(current: GpuStack, wanted: WantedOperator, waits: bool) -> bool:
    """Whether to retry a failed upgrade. A task that may not retry it is refused, because it would wait in vain."""
    stuck = [node.name for node in current.drivers if node.needs_retry]
    may_restart = wanted.release.allow_driver_restart or not current.is_working
    if stuck and waits and not may_restart:
        raise NotAllowed(
            ["allow_driver_restart"],
            f"The driver upgrade failed on {listing(stuck)}, which the operator left cordoned in the state {FAILED}. "
            "Set allow_driver_restart: true to retry the upgrade.",
        )
    return bool(stuck and may_restart)


def upgrade_policy(chart: Chart, values: Json) -> Json:
    """Empty where the operator does not follow it."""
    effective = merged(chart.values, values)
    is_followed = not dig(effective, "sandboxWorkloads", "enabled") and dig(effective, "driver", "enabled") is not False
    return (dig(effective, *UPGRADE_POLICY) or {}) if is_followed else {}


def unmanaged_message(current: GpuStack) -> str:
    state = current.state
    what = f"The ClusterPolicy {name_of(state.policy)}" if state else "The Deployment default/gpu-operator"
    is_legacy = current.has_legacy_deployment or (state and state.namespace in LEGACY_NAMESPACES)
    where = f", which older guides installed in the namespaces {' and '.join(LEGACY_NAMESPACES)}" if is_legacy else ""
    return (
        f"{what} belongs to a GPU Operator that is not a Helm release{where}. To keep that installation, run only "
        "gpu_validate. To replace it, first delete its manifests and the CRD clusterpolicies.nvidia.com, because "
        "Helm does not replace an existing CRD."
    )


def check_removal(current: GpuStack, wanted: WantedOperator) -> None:
    if current.installation.release is None or wanted.release.allow_driver_restart:
        return
    if current.users:
        raise NotAllowed(
            ["allow_driver_restart"],
            "Removing the GPU Operator would take the driver away from these pods, which use GPUs: "
            f"{listing(current.users)}. Stop the pods, or set allow_driver_restart: true.",
        )
    if current.has_network_policy and current.installation.runs_the_only_nfd:
        raise NotAllowed(
            ["allow_driver_restart"],
            "Removing the GPU Operator would also remove Node Feature Discovery, and the Network Operator's pods "
            "stop without it. Remove the Network Operator first, or set allow_driver_restart: true.",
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


def _differing(release: Release, change: ReleaseChange, prefixes: Sequence[Path]) -> list[str]:
    return [
        ".".join(path)
        for path, value in change.changed.items()
        if any(path[: len(prefix)] == prefix for prefix in prefixes)
        and path[:2] != UPGRADE_POLICY
        and value != dig(release.effective_values, *path)
    ]
