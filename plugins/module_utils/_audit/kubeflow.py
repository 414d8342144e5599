"""The audit's rules for Kubeflow, after VMware's advice for it on vSphere."""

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
        return Problem("Kubeflow is declared and not installed.")
    missing = [name for name in with_needs(site.declared.components or ()) if name not in site.installed.components]
    return problem_if([*(f"the component {name} is not installed" for name in missing), *site.installed.not_ready])


def _room(site: Site) -> Problem | None:
    short = shortfall(site.installed.components, site.installed.room)
    return Problem(short.partition(" Add nodes")[0]) if short else None


def _plain_pool(site: Site) -> Problem | None:
    with_gpus = {node.name for node in known(site.inside.survey).nodes}
    usable = {name_of(node) for node in known(site.inside.nodes) if is_open(node) and not repelling_taints(node)}
    return None if usable - with_gpus else Problem("It has no ready node without a GPU or a taint for Kubeflow's pods.")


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
    return Problem(f"These have the values that Kubeflow publishes: {listing(published)}.") if published else None


def _exposure(site: Site) -> Problem | None:
    exposure = site.installed.exposure
    if not exposure.is_unsafe:
        return None
    how = f"A Service of the type {exposure.type} exposes it"
    return Problem(f"{how} with secure cookies switched off." if exposure.tls else f"{how} without TLS. {WHY_TLS}")


def _notebook_size(site: Site) -> Problem | None:
    form = site.form
    if form.cpu_m < LEAST_CPU_M or form.memory_mib < LEAST_MEMORY_MIB:
        return Problem(f"A new notebook gets {form.cpu_m}m CPU and {form.memory_mib} MiB of memory.")
    return problem_if(text.partition(" Lower")[0] for text in placement_warnings(form, known(site.inside.nodes), ()))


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
            *(f"the form does not offer the resource {name}" for name in sorted(resources - set(form.gpu_resources))),
            *(f"the form has no toleration for the taint {key} of GPU nodes" for key in sorted(taints)),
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
    return Problem(f"{counted(len(foreign), 'image')} not on {registry}: {listing(foreign, 5)}.") if foreign else None


def _images_exist(site: Site) -> Problem | None:
    advice = {image: why_withdrawn(image) for image in site.installed.images}
    return problem_if(f"a new node cannot pull {image}: {why}" for image, why in advice.items() if why)


def _only_needed(site: Site) -> Problem | None:
    installed = site.installed.components
    if site.declared.components is None:
        raise NotExamined(NOT_DECLARED, "No components are declared for Kubeflow.")
    spare = [name for name in installed if name not in with_needs(site.declared.components)]
    return Problem(f"Installed, and neither declared nor needed by what is: {listing(spare)}.") if spare else None


def _is_installed(facts: Facts, site: Site) -> bool:
    return isinstance(site.inside.kubeflow, Installed)


RULES = (
    Rule(
        "kubeflow.room",
        ERROR,
        "The nodes without a taint have the CPU and memory for the installed components",
        "Add nodes to a plain pool, or choose fewer components.",
        _sites,
        _room,
        _is_installed,
    ),
    Rule(
        "kubeflow.ready",
        ERROR,
        "Kubeflow and its declared components are installed and ready",
        "Run the playbook kubeflow, which installs it and says what a pod waits for.",
        _sites,
        _ready,
        _is_installed,
    ),
    Rule(
        "kubeflow.plain_pool",
        WARNING,
        "Kubeflow's own pods have a node without a GPU",
        "Add a node pool with a plain VM class, so that the GPU pool can stay small.",
        _sites,
        _plain_pool,
    ),
    Rule(
        "kubeflow.idle_gpus",
        INFO,
        f"At most {FEW_GPU_NODES} GPU nodes are idle",
        "Start small: lower the GPU pool's replicas or give it autoscale, and grow it when the work comes.",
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
        "No password or secret has the value that Kubeflow publishes",
        "Run the playbook kubeflow with a user and password, which replaces them.",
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
        "Run the playbook kubeflow, with further taints in notebooks.tolerations.",
        _sites_with_gpu_notebooks,
        _notebook_gpus,
    ),
    Rule(
        "kubeflow.cuda",
        ERROR,
        "The nodes' driver runs the CUDA of each notebook image",
        "List images with an older CUDA in notebooks.images, or upgrade the driver.",
        _cuda_images,
        _image_cuda,
        always,
    ),
    Rule(
        "kubeflow.registry",
        WARNING,
        "Where there is a private registry, every image comes from it",
        "Mirror these images, and run the playbook kubeflow with registry.",
        _sites,
        _registry,
    ),
    Rule(
        "kubeflow.images",
        WARNING,
        "No image comes from a repository that is known to be closed",
        "Run the playbook kubeflow, which moves Istio's images and takes others from image_overrides.",
        _sites,
        _images_exist,
    ),
    Rule(
        "kubeflow.components",
        INFO,
        "Only the declared components, and those that they need, are installed",
        "Add them to components in kubeflow_clusters, or remove them.",
        _sites,
        _only_needed,
    ),
)
