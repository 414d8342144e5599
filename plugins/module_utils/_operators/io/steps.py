"""The options and the steps that gpu_operator and network_operator share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..._core.documents import Json, dig, name_of
from ..._core.errors import GpuopsError, TaskFailed
from ..._core.io.runner import Task
from ..._core.io.yaml import load_all
from ..._core.plan import Step
from ..._kube.io.client import Kube
from ..._kube_login.io.options import Reached, kubernetes_spec
from ..._vcenter.inventory import parse_scope
from ..._vcenter.io.options import vcenter_connection
from ..credentials import Credential
from ..helm_release import Capabilities, Chart, installed_chart
from ..installation import Installation, ReleaseChange, WantedRelease, choose_release, plan_removal
from ..node_upgrades import FAILED, Driver, DriverNode, restart_line
from . import installation as objects
from .helm import Helm
from .node_upgrades import read_workloads, retry_upgrades


def operator_spec(**own_options: Any) -> dict[str, Any]:
    image = {"repository": {"type": "str"}, "image": {"type": "str"}, "version": {"type": "raw"}}
    proxy = {"http": {"type": "str"}, "https": {"type": "str"}, "no_proxy": {"type": "raw"}}
    return kubernetes_spec(
        state={"type": "str", "choices": ["present", "absent"], "default": "present"},
        namespace={"type": "str"},
        chart={"type": "str"},
        chart_repository={"type": "str"},
        chart_version={"type": "raw"},
        driver={"type": "dict", "options": image},
        proxy={"type": "dict", "options": proxy},
        registry={"type": "str"},
        registry_username={"type": "str"},
        registry_password={"type": "str", "no_log": True},
        values={"type": "dict"},
        allow_driver_restart={"type": "bool", "default": False},
        allow_downgrade={"type": "bool", "default": False},
        take_over={"type": "bool", "default": False},
        wait={"type": "bool", "default": True},
        timeout={"type": "int", "default": 1800},
        **own_options,
    )


def read_installation(kube: Kube | None, helm: Helm, wanted: WantedRelease) -> Installation:
    if kube is None:
        return Installation(wanted.product, wanted.namespace or wanted.product.namespace)
    return objects.read_installation(kube, choose_release(helm.releases(wanted.product.chart), wanted), wanted)


def plan_with_chart(
    kube: Kube | None, helm: Helm, current: Installation, wanted: WantedRelease, plan: Callable[[Chart], ReleaseChange]
) -> tuple[Chart, ReleaseChange, str]:
    """The chart, the change and the manifest that it leads to. The chart is fetched only if Helm has work to do."""
    name, release = wanted.product.chart, current.release
    chart = installed_chart(name, wanted.source, release)
    if chart is None or plan(chart).release_line:
        chart = helm.fetch(wanted.source, name, release.chart_version if release else None)
    change = plan(chart)
    if release and not change.release_line:
        return chart, change, release.manifest
    cluster = objects.read_capabilities(kube) if kube else Capabilities()
    render = partial(helm.render, current.release_name, current.namespace, chart, change.values, cluster)
    manifest = render()
    if kube and release:
        # An upgrade leaves out the chart's folders of CRDs, which a subchart that it enables needs.
        templated = _crds(manifest)
        crds = [crd for name, crd in _crds(render("--include-crds")).items() if name not in templated]
        change = replace(change, missing_crds=objects.missing_crds(kube, crds, cluster))
    return chart, change, manifest


def _crds(manifest: str) -> dict[str, Json]:
    documents = load_all(manifest, "The chart's manifest")
    return {name_of(item): item for item in documents if dig(item, "kind") == "CustomResourceDefinition"}


def release_steps(
    reached: Reached, helm: Helm, current: Installation, chart: Chart, change: ReleaseChange, timeout: int
) -> list[Step]:
    def store(credential: Credential) -> None:
        objects.store_credential(reached.require(), current, credential)

    def deploy() -> None:
        if current.release and current.release.is_interrupted:
            helm.settle(current.release, timeout)
        helm.deploy(current.release_name, current.namespace, chart, change.values, timeout)

    steps = []
    if change.namespace_line:
        steps.append(Step([change.namespace_line], lambda: objects.allow_privileged_pods(reached.require(), current)))
    steps += [Step([line], partial(store, credential)) for line, credential in change.credentials]
    for crd in change.missing_crds:
        line = f"CustomResourceDefinition {name_of(crd)}: create"
        steps.append(Step([line], partial(objects.create_crd, reached.require(), crd)))
    if change.release_line:
        lines = [change.release_line]
        steps.append(Step(lines, deploy, disruptions=lines if change.stops_pods else ()))
    return steps


def followed_by(step: Step, then: Callable[[], None]) -> Step:
    def both() -> None:
        step.apply()
        then()

    return replace(step, apply=both)


def with_restart(
    steps: list[Step],
    kube: Kube | None,
    driver: Driver,
    namespace: str,
    nodes: Sequence[DriverNode],
    policy: Json,
    is_new_driver: bool,
) -> list[Step]:
    """`steps`, and a retry of failed upgrades. The last step names the nodes that restart and the pods that stop."""
    due = [node for node in nodes if (is_new_driver or node.is_outdated) and not node.is_skipped]
    if kube is None or not due or not policy.get("autoUpgrade"):
        return steps
    failed = [node.name for node in due if node.state == FAILED]
    if failed:
        retry = partial(retry_upgrades, kube, driver, namespace, failed)
        steps = [*steps, Step([f"{', '.join(failed)}: retry the driver upgrade that failed"], retry)]
    outage = restart_line(driver, nodes, due, policy, read_workloads(kube, driver, policy))
    lines = [f"{steps[-1].changes[0]}; {outage}"]
    return [*steps[:-1], replace(steps[-1], changes=lines, disruptions=lines)]


def removal_steps(
    kube: Kube, helm: Helm, current: Installation, wanted: WantedRelease, users: Sequence[str], timeout: int
) -> tuple[list[Step], Json]:
    """The steps, and the diff's `before`. `users` are the pods that lose their device."""
    release_line, leftovers = plan_removal(current, wanted)
    steps = [
        Step([line], partial(objects.delete_credential, kube, current.namespace, item)) for line, item in leftovers
    ]
    before: Json = {"credentials": [name_of(item) for item in current.credentials]}
    if release_line and current.release:
        release_line += f"; this takes the device from {', '.join(users)}" if users else ""
        uninstall = partial(helm.uninstall, current.release, timeout)
        steps.insert(0, Step([release_line], uninstall, disruptions=[release_line] if users else []))
        before["chart_version"] = current.release.chart_version
    return steps, before


def require_removed(now: Installation) -> Json:
    if now.release or now.credentials:
        raise TaskFailed(
            f"Parts of the {now.product.title} are still in namespace {now.namespace}. Run the task again."
        )
    return {}


def repair_record(helm: Helm, change: ReleaseChange, now: Installation, timeout: int) -> bool:
    """Whether a repair was needed. Helm's install succeeds even if it could not record that it finished."""
    if not (change.release_line and now.release and now.release.status == "pending-install"):
        return False
    helm.settle(now.release, timeout)
    return True


def require_kept(left: list[str]) -> None:
    if left:
        raise TaskFailed(f"The cluster accepted the change but did not keep it. Still to do: {'; '.join(left)}.")


def supervisor_host_drivers(task: Task, planned: Mapping[str, str]) -> dict[str, str]:
    """The driver of each vGPU host under the Supervisor, as far as this account can read it."""
    settings = task.params["supervisor"]
    if settings is None or settings["cluster"] is None:
        return {}
    # Imported late, so that a task with a kubeconfig does not load pyvmomi.
    from .host_drivers import read_vgpu_drivers

    scope = parse_scope(settings)
    try:
        return read_vgpu_drivers(vcenter_connection(settings, lambda warning: None), scope, planned)
    except GpuopsError as error:
        task.warn(f"The guest driver was not compared with the hosts' driver: {error.message}")
        return {}
