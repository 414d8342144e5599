"""The Kubernetes releases of a Supervisor, and the operating systems that each has an image for."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._core.documents import Json, dig, holds, label, name_of
from .._core.errors import InvalidInput, NotFound
from .._core.text import listing, natural_key
from .cluster import version_matches

DEFAULT_UBUNTU = "22.04"


class System(NamedTuple):
    """An empty version stands for any."""

    name: str
    version: str = ""

    def __str__(self) -> str:
        return f"{self.name.capitalize()} {self.version}".strip()


UBUNTU = System("ubuntu")


@dataclass(frozen=True)
class Release:
    """`systems` is None where the Supervisor does not report them, and then nothing is refused."""

    version: str
    usable: bool = True
    systems: frozenset[System] | None = None

    def has(self, system: System) -> bool:
        return self.systems is None or any(
            own.name == system.name and (own.version == system.version or "" in (own.version, system.version))
            for own in self.systems
        )


def releases_of(documents: Iterable[Json], os_images: Iterable[Json]) -> list[Release]:
    """The newest first."""
    images = {
        name_of(image): System(str(dig(image, "spec", "os", "name")), str(dig(image, "spec", "os", "version") or ""))
        for image in os_images
    }
    releases = [
        Release(
            release_version(name_of(item)), holds(item, "Ready") and holds(item, "Compatible"), _systems(item, images)
        )
        for item in documents
    ]
    return sorted(releases, key=lambda release: natural_key(release.version), reverse=True)


def release_version(name: str) -> str:
    return name.replace("---", "+")


def release_name(version: str) -> str:
    return version.replace("+", "---")


def find_release(version: str | None, releases: Sequence[Release] | None) -> Release | None:
    return next((item for item in releases or () if item.version == release_version(version or "")), None)


def choose_release(version: str, systems: Collection[System], releases: Sequence[Release]) -> Release:
    """The newest usable release that `version` names and that has all of `systems`. A whole name means that one."""
    usable = [release for release in releases if release.usable]
    matches = [item for item in usable if item.version == version] or [
        item for item in usable if version_matches(version, item.version)
    ]
    if not matches:
        offered = f"It offers {listing(item.version for item in usable)}." if usable else "Check its content library."
        raise NotFound(
            f"The Supervisor has no ready and compatible Kubernetes release for version {version}. {offered}"
        )
    release = next((item for item in matches if all(map(item.has, systems))), matches[0])
    require_systems(release, systems, releases)
    return release


def require_systems(release: Release, systems: Collection[System], releases: Sequence[Release]) -> None:
    missing = [system for system in sorted(systems) if not release.has(system)]
    if not missing:
        return
    others = [item.version for item in releases if item.usable and item.systems and all(map(item.has, systems))]
    remedy = (
        f"Set version to a release that has one: {listing(others)}."
        if others
        else "No release has one: correct os_version, or sync the Supervisor's content library."
    )
    raise InvalidInput(
        f"The Kubernetes release {release.version} has no OSImage for {listing(map(str, missing))}, only for "
        f"{listing(map(str, sorted(release.systems or ())))}. GPU nodes need Ubuntu. {remedy}"
    )


def default_ubuntu(release: Release | None) -> str:
    """The version that NVIDIA supports on a Supervisor, or else the newest one that the release has."""
    systems = release.systems if release else None
    versions = [system.version for system in systems or () if system.name == UBUNTU.name and system.version]
    return DEFAULT_UBUNTU if DEFAULT_UBUNTU in versions else max(versions, default=DEFAULT_UBUNTU)


def _systems(release: Json, images: Mapping[str, System]) -> frozenset[System] | None:
    names = [image.get("name") for image in dig(release, "spec", "osImages") or ()]
    if names:
        return frozenset(images[name] for name in names) if set(names) <= set(images) else None
    # On vSphere 7 a release is one image, and only its names show the OS.
    hints = f"{dig(release, 'spec', 'nodeImageRef', 'name')} {label(release, 'os-name')} {name_of(release)}".lower()
    if ubuntu := re.search(r"ubuntu(?:-?([0-9]{2})[-.]?([0-9]{2}))?", hints):
        return frozenset({System("ubuntu", f"{ubuntu[1]}.{ubuntu[2]}" if ubuntu[1] else "")})
    return frozenset({System("photon")}) if "photon" in hints else None
