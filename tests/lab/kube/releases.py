"""The Kubernetes releases on offer, and how a Cluster's version and OS annotation select one."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .objects import Json, condition, fingerprint, manifest, stamped

TANZU_API = "run.tanzu.vmware.com/v1alpha3"
KUBERNETES_API = "kubernetes.vmware.com/v1alpha1"
OS_ANNOTATION = "run.tanzu.vmware.com/resolve-os-image"
RELEASE_LABEL = "run.tanzu.vmware.com/tkr"
SYSTEMS = (("photon", "5"), ("ubuntu", "22.04"), ("ubuntu", "24.04"))


@dataclass(frozen=True)
class Release:
    version: str
    compatible: bool = True

    @property
    def name(self) -> str:
        return self.version.replace("+", "---")

    @property
    def kubernetes_version(self) -> str:
        return self.version.rpartition("-vkr.")[0]


RELEASES = (
    Release("v1.33.3+vmware.1-fips-vkr.1"),
    Release("v1.33.6+vmware.1-fips-vkr.2"),
    Release("v1.34.1+vmware.1-vkr.4"),
    Release("v1.35.0+vmware.2-vkr.4", compatible=False),
)


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


def resolve_release(wanted: str) -> Release | None:
    """The newest usable release of which `wanted` is the name, the version or a prefix in whole components."""
    prefix = re.compile(re.escape("v" + wanted.removeprefix("v").replace("---", "+")) + r"($|[.+-])")
    matches = [release for release in RELEASES if release.compatible and prefix.match(release.version)]
    return max(matches, key=lambda release: numbers(release.version), default=None)


def resolve_system(selector: str | None) -> tuple[str, str] | None:
    """The one (name, version) that the annotation selects; None if it selects none or several."""
    if not selector:
        return SYSTEMS[0]
    terms = {tuple(part.strip() for part in re.split("==?", term)) for term in selector.split(",")}
    matches = [system for system in SYSTEMS if terms <= set(_os_labels(*system).items())]
    return matches[0] if len(matches) == 1 else None


def release_objects() -> list[Json]:
    objects = []
    for release in RELEASES:
        status = {"conditions": stamped([condition("Ready", True), condition("Compatible", release.compatible)])}
        images = [_os_image(release, *system) for system in SYSTEMS]
        spec = {
            "version": release.version,
            "kubernetes": {"version": release.kubernetes_version},
            "osImages": [{"name": image["metadata"]["name"]} for image in images],
        }
        objects += [{**image, "status": status} for image in images]
        objects.append(manifest(TANZU_API, "TanzuKubernetesRelease", release.name, spec=spec, status=status))
        objects.append(manifest(KUBERNETES_API, "KubernetesRelease", release.name, spec=spec, status=status))
    return objects


def _os_labels(name: str, version: str) -> dict[str, str]:
    return {"os-name": name, "os-version": version, "os-arch": "amd64", "os-type": "linux"}


def _os_image(release: Release, name: str, version: str) -> Json:
    image = f"vmi-{fingerprint([release.version, name, version], 17)}"
    spec = {
        "kubernetesVersion": release.kubernetes_version,
        "os": {"name": name, "version": version, "arch": "amd64", "type": "linux"},
        "image": {"type": "vmi", "ref": {"name": image}},
    }
    return manifest(TANZU_API, "OSImage", image, labels=_os_labels(name, version), spec=spec)
