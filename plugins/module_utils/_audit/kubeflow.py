"""The audit's rules for Kubeflow, which follow VMware's advice for Kubeflow on vSphere."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from .._core.documents import name_of
from .._core.errors import PermissionDenied
from .._core.text import counted, listing
from .._kube.gpu_node import GpuNode
from .._kube.resources import is_open, repelling_taints
from .._kubeflow.exposure import WHY_TLS
from .._kubeflow.images import foreign_images, why_withdrawn
from .._kubeflow.installed import Installed
from .._kubeflow.notebooks import LEAST_CPU_M, LEAST_MEMORY_MIB, NotebookForm, placement_warnings, tolerates
from .._kubeflow.release import version_caveat, with_needs
from .._kubeflow.sizing import shortfall
from .._report.findings import ERROR, INFO, WARNING
from .facts import Facts, Inside
from .nodes import cuda_verdict
from .request import NamedKubeflow
from .rule import (
    BLOCKED,
    NOT_DECLARED,
    NOT_REVEALED,
    Gap,
    NotExamined,
    Problem,
    Rule,
    always,
    attempt,
    known,
    problem_from,
    problem_if,
)

FEW_GPU_NODES = 2


class Site(NamedTuple):
    """A cluster on which Kubeflow runs, or should."""

    declared: NamedKubeflow
    inside: Inside

    @property
    def installed(self) -> Installed:
        installed = known(self.inside.kubeflow)
        if installed is None:
            raise NotExamined(BLOCKED, "Kubeflow is not installed.")
        return installed

    @property
    def form(self) -> NotebookForm:
        if self.installed.form is None:
            raise NotExamined(NOT_REVEALED, "The notebook form's ConfigMap is missing or cannot be read.")
        return self.installed.form

    @property
    def gpu_nodes(self) -> list[GpuNode]:
        return [node for node in known(self.inside.survey).nodes if node.in_service]


def _sites(facts: Facts) -> Iterator[tuple[str, Site | Gap]]:
    for name, opened in facts.open_clusters():
        if isinstance(opened, Gap):
            yield name, opened
        elif opened[0].wanted.kubeflow is not None or opened[1].kubeflow is not None:
            yield name, Site(opened[0].wanted.kubeflow or NamedKubeflow(), opened[1])


def _sites_with_notebooks(facts: Facts) -> Iterator[tuple[str, Site | Gap]]:
    for name, site in _sites(facts):
        installed = None if isinstance(site, Gap) else site.inside.kubeflow
        if not isinstance(installed, Installed) or "notebooks" in installed.components:
            yield name, site


def _sites_with_gpu_notebooks(facts: Facts) -> Iterator[tuple[str, Site | Gap]]:
    for name, site in _sites_with_notebooks(facts):
        if isinstance(site, Gap) or isinstance(site.inside.survey, Gap) or site.gpu_nodes:
            yield name, site


def _ready(site: Site) -> Problem | None:
    if known(site.inside.kubeflow) is None:
        return Problem("Kubeflow is declared but not installed.")
    missing = [name for name in with_needs(site.declared.components or ()) if name not in site.installed.components]
    return problem_if([*(f"the component {name} is not installed" for name in missing), *site.installed.not_ready])


def _fits(site: Site) -> Problem | None:
    short = shortfall(site.installed.components, site.installed.room)
    return problem_from(short) if short else None


def _plain_pool(site: Site) -> Problem | None:
    with_gpus = {node.name for node in known(site.inside.survey).nodes}
    usable = {name_of(node) for node in known(site.inside.nodes) if is_open(node) and not repelling_taints(node)}
    evidence = "Every ready node has a GPU or a taint, so Kubeflow's own pods have no node without a GPU to run on."
    return None if usable - with_gpus else Problem(evidence)


def _few_idle_gpus(site: Site) -> Problem | None:
    # The use of GPUs is read only where Kubeflow runs.
    nodes = site.gpu_nodes if site.installed else []
    idle = [node.name for node in nodes if node.gpus and not node.used]
    evidence = f"No pod uses a GPU on {counted(len(idle), 'node')} at the moment: {listing(idle, 5)}."
    return Problem(evidence) if len(idle) > FEW_GPU_NODES else None


def _version(site: Site) -> Problem | None:
    caveat = version_caveat(site.installed.version, site.installed.kubernetes)
    return Problem(caveat) if caveat else None


def _own_secrets(site: Site) -> Problem | None:
    published = site.installed.published_secrets
    if published is None:
        raise NotExamined(PermissionDenied.code, "This account may not list Kubeflow's Secrets.")
    evidence = f"These secrets still have Kubeflow's publicly known default values: {listing(published)}."
    return Problem(evidence) if published else None


def _exposure(site: Site) -> Problem | None:
    exposure = site.installed.exposure
    if not exposure.is_unsafe:
        return None
    how = f"A Service of the type {exposure.type} exposes Kubeflow"
    return Problem(f"{how} with secure cookies switched off." if exposure.tls else f"{how} without TLS. {WHY_TLS}")


def _notebook_size(site: Site) -> Problem | None:
    form = site.form
    if form.cpu_m < LEAST_CPU_M or form.memory_mib < LEAST_MEMORY_MIB:
        return Problem(f"A new notebook gets {form.cpu_m}m CPU and {form.memory_mib} MiB of memory.")
    return next(map(problem_from, placement_warnings(form, known(site.inside.nodes), ())), None)


def _notebook_gpus(site: Site) -> Problem | None:
    form, names = site.form, {node.name for node in site.gpu_nodes}
    resources = {resource for node in site.gpu_nodes for resource in node.allocatable}
    taints = {
        taint["key"]
        for node in known(site.inside.nodes)
        if name_of(node) in names and is_open(node)
        for taint in repelling_taints(node)
        if not tolerates(form.tolerations, taint)
    }
    return problem_if(
        [
            *(
                f"the notebook form does not offer the resource {name}"
                for name in sorted(resources - set(form.gpu_resources))
            ),
            *(f"the notebook form has no toleration for the taint {key} of GPU nodes" for key in sorted(taints)),
        ]
    )


def _cuda_images(facts: Facts) -> Iterator[tuple[str, tuple[Site, str] | Gap]]:
    for name, site in _sites_with_gpu_notebooks(facts):
        try:
            versions = known(site).form.cuda
        except NotExamined as missing:
            yield name, missing.gap
            continue
        if not versions:
            yield name, Gap(NOT_DECLARED, "No image of the notebook form has a known CUDA version.")
        yield from ((f"image {image} of {name}", (known(site), cuda)) for image, cuda in versions.items())


def _image_cuda(subject: tuple[Site, str]) -> Problem | None:
    site, cuda = subject
    verdicts = [attempt(partial(cuda_verdict, cuda, known(site.inside.survey), node)) for node in site.gpu_nodes]
    problems = [verdict for verdict in verdicts if isinstance(verdict, Problem)]
    if problems:
        return min(problems, key=lambda problem: problem.severity is not None)
    for verdict in verdicts:
        known(verdict)
    return None


def _registry(site: Site) -> Problem | None:
    registry = site.declared.registry or site.installed.registry
    if registry is None:
        raise NotExamined(NOT_DECLARED, "No private registry is declared for Kubeflow.")
    foreign = foreign_images(site.installed.images, registry)
    evidence = f"Kubeflow uses {counted(len(foreign), 'image')} from outside {registry}: {listing(foreign, 5)}."
    return Problem(evidence) if foreign else None


def _images_exist(site: Site) -> Problem | None:
    advice = {image: why_withdrawn(image) for image in site.installed.images}
    return problem_if(f"a new node cannot pull {image}: {why}" for image, why in advice.items() if why)


def _only_needed(site: Site) -> Problem | None:
    installed = site.installed.components
    if site.declared.components is None:
        raise NotExamined(NOT_DECLARED, "No components are declared for Kubeflow.")
    spare = [name for name in installed if name not in with_needs(site.declared.components)]
    evidence = f"These components are installed, but are not declared or needed by a declared one: {listing(spare)}."
    return Problem(evidence) if spare else None


def _is_installed(facts: Facts, site: Site) -> bool:
    return isinstance(site.inside.kubeflow, Installed)


RULES = (
    Rule(
        "kubeflow.room",
        ERROR,
        "The nodes without a taint have the CPU and memory for the installed components",
        "Add nodes to a pool without GPUs, or choose fewer components.",
        _sites,
        _fits,
        _is_installed,
    ),
    Rule(
        "kubeflow.ready",
        ERROR,
        "Kubeflow and its declared components are installed and ready",
        "Run the playbook kubeflow, which installs what is missing and reports why a pod is not ready.",
        _sites,
        _ready,
        _is_installed,
    ),
    Rule(
        "kubeflow.plain_pool",
        WARNING,
        "Kubeflow's own pods have a node without a GPU",
        "Add a node pool whose VM class has no GPU, so that the GPU pool can stay small.",
        _sites,
        _plain_pool,
    ),
    Rule(
        "kubeflow.idle_gpus",
        INFO,
        f"At most {FEW_GPU_NODES} GPU nodes are idle",
        "Lower the GPU pool's replicas until you need the nodes, or set autoscale on the pool.",
        _sites,
        _few_idle_gpus,
    ),
    Rule(
        "kubeflow.version",
        WARNING,
        "The Kubeflow release targets the cluster's Kubernetes version",
        "Choose a version in kubeflow_clusters that targets this Kubernetes.",
        _sites,
        _version,
    ),
    Rule(
        "kubeflow.secrets",
        ERROR,
        "No password or secret still has Kubeflow's publicly known default value",
        "Run the playbook kubeflow with a user and password. It replaces the default values.",
        _sites,
        _own_secrets,
    ),
    Rule(
        "kubeflow.exposure",
        ERROR,
        "Outside its cluster, Kubeflow is served only over TLS and with secure cookies",
        "Declare expose with a certificate or an issuer, and make any other Service of the gateway a ClusterIP.",
        _sites,
        _exposure,
    ),
    Rule(
        "kubeflow.notebook_size",
        WARNING,
        f"A new notebook gets at least {LEAST_CPU_M}m CPU and {LEAST_MEMORY_MIB} MiB, and fits on a node",
        "Set notebooks.cpu and notebooks.memory in kubeflow_clusters.",
        _sites_with_notebooks,
        _notebook_size,
    ),
    Rule(
        "kubeflow.notebook_gpus",
        WARNING,
        "The notebook form offers the nodes' GPU resources, and tolerates their taints",
        "Add the nodes' taints to notebooks.tolerations, and run the playbook kubeflow.",
        _sites_with_gpu_notebooks,
        _notebook_gpus,
    ),
    Rule(
        "kubeflow.cuda",
        ERROR,
        "The nodes' driver supports the CUDA version of each notebook image",
        "List images with an older CUDA in notebooks.images, or upgrade the driver.",
        _cuda_images,
        _image_cuda,
        always,
    ),
    Rule(
        "kubeflow.registry",
        WARNING,
        "If Kubeflow has a private registry, every image comes from that registry",
        "Mirror these images, and run the playbook kubeflow with registry.",
        _sites,
        _registry,
    ),
    Rule(
        "kubeflow.images",
        WARNING,
        "No image comes from a repository that is known to have shut down",
        "Run the playbook kubeflow, which replaces Istio's images. Replace any other image with image_overrides.",
        _sites,
        _images_exist,
    ),
    Rule(
        "kubeflow.components",
        INFO,
        "Only the declared components, and those that they need, are installed",
        "Add these components to components in kubeflow_clusters, or remove them from the cluster.",
        _sites,
        _only_needed,
    ),
)
