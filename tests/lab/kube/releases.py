"""The Kubernetes releases on offer, and how a Cluster's version and OS annotation select one."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .objects import Json, condition, fingerprint, manifest, stamped

TANZU_API = "run.tanzu.vmware.com/v1alpha3"
KUBERNETES_API = "kubernetes.vmware.com/v1alpha1"
OS_ANNOTATION = "run.tanzu.vmware.com/resolve-os-image"
RELEASE_LABEL = "run.tanzu.vmware.com/tkr"
LIBRARY = "cl-0a1b2c3d4e5f60718"
PHOTON_3, PHOTON_5 = ("photon", "3"), ("photon", "5")
UBUNTU_20, UBUNTU_22, UBUNTU_24 = ("ubuntu", "20.04"), ("ubuntu", "22.04"), ("ubuntu", "24.04")
# Of each name, the first is the one that a release with a single image of that name has.
SYSTEMS = (PHOTON_5, UBUNTU_22, UBUNTU_24, UBUNTU_20, PHOTON_3)
System = tuple[str, str]


@dataclass(frozen=True)
class Release:
    version: str
    compatible: bool = True
    systems: tuple[System, ...] = (PHOTON_5, UBUNTU_22, UBUNTU_24)

    @property
    def name(self) -> str:
        return self.version.replace("+", "---")

    @property
    def kubernetes_version(self) -> str:
        return re.sub(r"-(vkr|tkg)\..*", "", self.version)


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


def resolve_release(wanted: str, releases: Iterable[Release]) -> Release | None:
    """The newest usable release of which `wanted` is the name, the version or a prefix in whole components."""
    prefix = re.compile(re.escape("v" + wanted.removeprefix("v").replace("---", "+")) + r"($|[.+-])")
    matches = [release for release in releases if release.compatible and prefix.match(release.version)]
    return max(matches, key=lambda release: numbers(release.version), default=None)


def selected_systems(selector: str | None, systems: Iterable[System] = SYSTEMS) -> list[System]:
    terms = {
        tuple(part.strip() for part in re.split("==?", term)) for term in (selector or "os-name=photon").split(",")
    }
    return [system for system in systems if terms <= set(_os_labels(*system).items())]


def resolve_system(selector: str | None, systems: Iterable[System]) -> System | None:
    """The one (name, version) that the annotation selects; None if it selects none or several."""
    matches = selected_systems(selector, systems)
    return matches[0] if len(matches) == 1 else None


def release_objects(releases: Iterable[Release], as_kubernetes_releases: bool) -> list[Json]:
    objects = []
    for release in releases:
        status = _status(release)
        images = [_os_image(release, *system) for system in release.systems]
        spec = {
            "version": release.version,
            "kubernetes": {"version": release.kubernetes_version},
            "osImages": [{"name": image["metadata"]["name"]} for image in images],
        }
        objects += [{**image, "status": status} for image in images]
        objects.append(manifest(TANZU_API, "TanzuKubernetesRelease", release.name, spec=spec, status=status))
        if as_kubernetes_releases:
            objects.append(manifest(KUBERNETES_API, "KubernetesRelease", release.name, spec=spec, status=status))
    return objects


def vsphere_7_release(release: Release, api_version: str) -> Json:
    """It has one image, and only the name of that says which system it is."""
    name, version = release.systems[0]
    image = f"ob-{int(fingerprint(release.version, 6), 16)}-tkgs-ova-{name}-{version.replace('.', '')}-{release.name}"
    spec = {
        "version": release.version.removeprefix("v"),
        "kubernetesVersion": release.kubernetes_version.removeprefix("v"),
        "nodeImageRef": {"kind": "VirtualMachineImage", "name": image},
    }
    return manifest(api_version, "TanzuKubernetesRelease", release.name, spec=spec, status=_status(release))


def _status(release: Release) -> Json:
    return {"conditions": stamped([condition("Ready", True), condition("Compatible", release.compatible)])}


def _os_labels(name: str, version: str) -> dict[str, str]:
    return {"os-name": name, "os-version": version, "os-arch": "amd64", "os-type": "linux", "content-library": LIBRARY}


def _os_image(release: Release, name: str, version: str) -> Json:
    image = f"vmi-{fingerprint([release.version, name, version], 17)}"
    spec = {
        "kubernetesVersion": release.kubernetes_version,
        "os": {"name": name, "version": version, "arch": "amd64", "type": "linux"},
        "image": {"type": "vmi", "ref": {"name": image}},
    }
    return manifest(TANZU_API, "OSImage", image, labels=_os_labels(name, version), spec=spec)
