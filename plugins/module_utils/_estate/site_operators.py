"""The keys `operator` and `network_operator` of an exported cluster. No secret is copied, nor are raw Helm values."""

from __future__ import annotations

import re
from contextlib import suppress

from .._core.documents import Json, dig, name_of
from .._core.errors import InvalidInput
from .._operators.change import GpuStack, plan_operator
from .._operators.gpu_operator import installed_mode, wanted_operator
from .._operators.helm_release import Chart, Release
from .._operators.images import IMAGE_KEYS, installed_registry
from .._operators.installation import Installation
from .._operators.network_operator import DRIVER, NetworkStack, plan_network_release, plan_policy, wanted_network
from .._operators.rdma_node import too_few_cards
from .._operators.rdma_plugin import PLUGIN, rdma_resources
from .._operators.sharing import UNDIVIDED, installed_time_slicing, layout_of
from .site_options import Declared, declarable, filled, under
from .site_text import Omission, Template, comments
from .workload import Workload


def operator_keys(workload: Workload) -> Declared:
    gpu = _gpu_operator(workload, workload.gpu_stack) if workload.gpu_stack else None
    network = _network_operator(workload, workload.network_stack) if workload.network_stack else None
    if isinstance(gpu, dict) and isinstance(network, dict) and "registry" in gpu:
        # The role would otherwise give it the GPU Operator's registry.
        network.setdefault("registry", None)
    return {**under("operator", gpu), **under("network_operator", network)}


def gpu_operator_options(stack: GpuStack, release: Release) -> Json:
    mode = installed_mode(release.values)
    layouts = {layout_of(node) for node in stack.nodes if node.gpus}
    mig = {
        "strategy": dig(release.values, "mig", "strategy"),
        "layout": min(layouts) if mode == "passthrough" and len(layouts) == 1 and UNDIVIDED not in layouts else None,
    }
    options = {
        "mode": mode,
        **_release_options(stack.installation, release),
        "driver": _image(release.values.get("driver")),
        "mig": filled(mig),
        "time_slicing": installed_time_slicing(release.values),
    }
    return filled(options)


def network_operator_options(stack: NetworkStack, release: Release) -> Json:
    offered = []
    # The planner reports a configuration that cannot be read.
    with suppress(InvalidInput):
        offered = rdma_resources(stack.spec)
    options = {
        **_release_options(stack.installation, release),
        "rdma": PLUGIN in stack.spec or None,
        "rdma_resource": offered[0].removeprefix("rdma/") if len(offered) == 1 else None,
        "driver": _image(stack.spec.get(DRIVER)),
        "expected_nodes": 0 if too_few_cards(stack.nodes, 1) else None,
    }
    return filled(options)


def _gpu_operator(workload: Workload, stack: GpuStack) -> Declared | Omission:
    installation, release = stack.installation, stack.installation.release
    if release is None:
        return _not_a_release(workload, installation)
    options = gpu_operator_options(stack, release)
    item = declarable(
        _subject(workload, installation),
        {},
        options,
        lambda given: plan_operator(stack, wanted_operator(given), _chart(installation, release)).lines,
    )
    return _with_secrets(item, workload, installation, ["license_token"] if options["mode"] == "vgpu" else [])


def _network_operator(workload: Workload, stack: NetworkStack) -> Declared | Omission:
    installation, release = stack.installation, stack.installation.release
    if release is None:
        return _not_a_release(workload, installation)
    chart = _chart(installation, release)

    def plan(given: Json) -> list[str]:
        wanted = wanted_network(given)
        change = plan_network_release(stack, wanted, chart)
        return [*change.lines, *filter(None, [plan_policy(stack, wanted, chart, change.values).line])]

    item = declarable(_subject(workload, installation), {}, network_operator_options(stack, release), plan)
    return _with_secrets(item, workload, installation, [])


def _release_options(installation: Installation, release: Release) -> Json:
    return {
        "chart_version": release.chart_version,
        "namespace": None if release.namespace == installation.product.namespace else release.namespace,
        "registry": installed_registry(release.values, release.defaults),
    }


def _image(component: object) -> Json:
    return filled({key: None if dig(component, key) is None else str(dig(component, key)) for key in IMAGE_KEYS})


def _with_secrets(
    item: Declared | Omission, workload: Workload, installation: Installation, secrets: list[str]
) -> Declared | Omission:
    if installation.product.pull_secret in map(name_of, installation.credentials):
        secrets = [*secrets, "registry_username", "registry_password"]
    if isinstance(item, Omission) or not secrets:
        return item
    owner = re.sub(r"\W", "_", f"{workload.namespace}_{workload.name}_{installation.product.chart}")
    return {
        **item,
        **comments("Define these variables in Ansible Vault. Until you do, the cluster keeps its current secrets."),
        **{name: Template(f"vault_{owner}_{name} | default(none)") for name in secrets},
    }


def _chart(installation: Installation, release: Release) -> Chart:
    return Chart(installation.product.chart, release.chart_version, release.defaults, app_version=release.app_version)


def _subject(workload: Workload, installation: Installation) -> str:
    return f"the {installation.product.title} of {workload.title}"


def _not_a_release(workload: Workload, installation: Installation) -> Omission:
    return Omission(f"Left out: {_subject(workload, installation)}. It was not installed with Helm.")
