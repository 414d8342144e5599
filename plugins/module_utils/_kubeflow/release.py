"""Kubeflow's releases and components, as data."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from .._core.errors import InvalidInput
from .._core.text import near_names, quoted_text, selector, version_numbers

DEFAULT_VERSION = "26.03.1"
# Older releases log in without oauth2-proxy, and keep their secrets elsewhere.
OLDEST_INSTALLABLE = (1, 9)
DEFAULT_COMPONENTS = ("notebooks",)
EVERYTHING = "all"
# Whatever a release's example lists that no other component claims.
EXTRAS = "extras"
NAMESPACES = frozenset(
    {"auth", "cert-manager", "istio-system", "knative-serving", "kubeflow", "kubeflow-system", "oauth2-proxy"}
)


@dataclass(frozen=True)
class Release:
    """The Kubernetes versions that it says it targets, and the images by which it is recognised."""

    oldest: str | None
    newest: str | None
    marks: tuple[str, ...] = ()

    @property
    def target(self) -> str:
        if self.oldest == self.newest:
            return str(self.oldest)
        return f"{self.oldest} or later" if self.newest is None else f"{self.newest} or earlier"


RELEASES = {
    "26.03.1": Release("1.35", None, ("/pilot:1.30.1",)),
    "26.03": Release("1.34", None, ("/pilot:1.28.0", "/dex:v2.45.0")),
    "v1.11.0": Release("1.34", None, ("/pilot:1.28.0", "/dex:v2.44.0")),
    "v1.10.2": Release("1.32", "1.32", ("/pilot:1.26.1",)),
    "v1.9.1": Release("1.29", None, ("/pilot:1.22.1", "/profile-controller:v1.9.2")),
    "v1.8.1": Release(None, "1.26"),
    "v1.7.0": Release(None, "1.25"),
}


@dataclass(frozen=True)
class Component:
    """`folders` matches its entries in a release's example. It runs one of `deployments`."""

    folders: str
    deployments: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    cpu_m: int = 0
    memory_mib: int = 0


# In the order of installation. The sizes are those that Kubeflow publishes: the larger of request and idle use.
COMPONENTS = {
    "cert_manager": Component("cert-manager", ("cert-manager",), (), 3, 128),
    "istio": Component("istio-(crds|namespace|install)", ("istiod",), (), 750, 2364),
    "oauth2_proxy": Component("oauth2-proxy", ("oauth2-proxy",), ("istio",), 3, 27),
    "dex": Component("dex", ("dex",), ("oauth2_proxy",), 3, 27),
    "knative": Component("knative|cluster-local-gateway", ("activator",), ("istio",), 1450, 1038),
    "base": Component("kubeflow-(namespace|roles|istio-resources)|networkpolicies", (), ("istio",)),
    "profiles": Component("profiles|profile-controller|user-namespace", ("profiles-deployment",), ("base",), 7, 129),
    "dashboard": Component("centraldashboard", ("centraldashboard", "dashboard"), ("dex", "profiles"), 2, 159),
    "notebooks": Component(
        "jupyter(-web-app)?|notebook-controller|admission-webhook|poddefaults-webhooks",
        ("notebook-controller-deployment",),
        ("cert_manager", "dashboard"),
        10,
        338,
    ),
    "volumes": Component(
        "volumes-web-app|pvcviewer-controller", ("volumes-web-app-deployment",), ("cert_manager", "dashboard"), 19, 354
    ),
    "tensorboard": Component(
        "tensorboard(-controller|s-web-app)?", ("tensorboard-controller-deployment",), ("dashboard",), 15, 128
    ),
    "pipelines": Component("pipeline", ("ml-pipeline",), ("cert_manager", "dashboard"), 970, 3552),
    "katib": Component("katib", ("katib-controller",), ("cert_manager", "dashboard"), 13, 476),
    "training": Component(
        "training-operator|trainer", ("training-operator", "kubeflow-trainer-controller-manager"), ("base",), 8, 143
    ),
    "kserve": Component("kserve", ("kserve-controller-manager",), ("cert_manager", "knative", "dashboard"), 606, 1459),
    "spark": Component("spark", ("spark-operator-controller",), ("base",), 9, 41),
    EXTRAS: Component("", (), ("base",)),
}


# Since 26.03.1, one entry of the example holds several components. What else it lists belongs to the one named here.
BUNDLES = {"dashboard": "dashboard", "notebooks-v1": "notebooks"}


def parse_version(value: object) -> str | None:
    """The release's tag. Those that are named after their date have no v."""
    if value is None:
        return None
    version = quoted_text(value, "version").lower().removeprefix("v")
    if not re.fullmatch(r"(1\.[0-9]+\.[0-9]+|[2-9][0-9]\.[0-9]{2}(\.[0-9]+)?)(-rc\.?[0-9]+)?", version):
        raise InvalidInput(f"version: '{value}' is not a Kubeflow release.{near_names(f'v{version}', RELEASES)}")
    return f"v{version}" if version.startswith("1.") else version


def archive_url(version: str) -> str:
    return f"https://github.com/kubeflow/community-distribution/archive/refs/tags/{version}.tar.gz"


def recognised_version(images: Collection[str]) -> str | None:
    """A release carries no version of its own, but pins its images."""
    for version, release in RELEASES.items():
        if release.marks and all(any(image.endswith(mark) for image in images) for mark in release.marks):
            return version
    return None


def version_caveat(version: str | None, kubernetes: str) -> str | None:
    minor = version_numbers(kubernetes)[:2]
    running = ".".join(map(str, minor))
    fitting = [name for name, release in RELEASES.items() if _targets(release, minor)]
    advice = f" Releases that target {running}: {', '.join(fitting[:2])}." if fitting else ""
    if version not in RELEASES:
        subject = f"Kubeflow {version}" if version else "This Kubeflow release"
        return (
            f"{subject} is not in this collection's table of releases, so it may not support Kubernetes "
            f"{running}.{advice}"
        )
    if version in fitting:
        return None
    return f"Kubeflow {version} targets Kubernetes {RELEASES[version].target}, and the cluster runs {running}.{advice}"


def _targets(release: Release, minor: tuple[int, ...]) -> bool:
    return version_numbers(release.oldest or "0") <= minor <= version_numbers(release.newest or "99")


def parse_components(value: object) -> tuple[str, ...] | None:
    given = selector(value, "components")
    if given is None:
        return None
    names = [re.sub(r"[-\s]+", "_", name.lower()) for name in given]
    for name, typed in zip(names, given):
        if name not in (*COMPONENTS, EVERYTHING):
            raise InvalidInput(f"components: Kubeflow has no component '{typed}'.{near_names(name, COMPONENTS)}")
    return tuple(name for name in COMPONENTS if name in names or (EVERYTHING in names and name != EXTRAS))


def with_needs(names: Iterable[str]) -> tuple[str, ...]:
    wanted = set(names)
    for name in reversed(COMPONENTS):
        if name in wanted:
            wanted.update(COMPONENTS[name].needs)
    return tuple(name for name in COMPONENTS if name in wanted)


def component_of(entry: str) -> str:
    """The first folder that is known decides, since overlays are named after other components."""
    for folder in entry.split("/"):
        for name, component in COMPONENTS.items():
            if component.folders and re.fullmatch(component.folders, folder):
                return name
    return EXTRAS


def bundle_of(entry: str) -> str | None:
    """The main component, for an entry whose own entries have to be chosen one by one."""
    match = re.fullmatch(r"\.\./applications/([\w-]+)/overlays/[\w-]+/?", entry)
    return BUNDLES.get(match[1]) if match else None


def components_running(deployments: Collection[str]) -> tuple[str, ...]:
    found = [name for name, component in COMPONENTS.items() if set(component.deployments) & set(deployments)]
    return tuple(name for name in with_needs(found) if name in found or not COMPONENTS[name].deployments)
