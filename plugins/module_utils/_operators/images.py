"""The images of NVIDIA's charts, and their names in a private registry: the same path under another host."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from .._core.documents import Json, Path, dig, leaves, merged, nested, without_none
from .._core.errors import InvalidInput
from .._core.text import quoted_text
from .helm_release import Chart, Release

NFD = "node-feature-discovery"
SRIOV, MAINTENANCE = "sriov-network-operator", "maintenance-operator-chart"
NFD_REPOSITORY = (NFD, "image", "repository")
# The subchart's own default, which the parent's values do not show.
NFD_IMAGE = "registry.k8s.io/nfd/node-feature-discovery"
NVIDIA_REGISTRY = "nvcr.io"
REGISTRY = re.compile(r"[a-z0-9]([-.a-z0-9]*[a-z0-9])?(:[0-9]{1,5})?(/[a-z0-9]+([-._]+[a-z0-9]+)*)*")
MANIFEST_IMAGE = re.compile(r"""^[-\s]*image:\s*["']?([^\s"'/]+/[^\s"']+[:@][^\s"']+)""", re.MULTILINE)
OS_SUFFIX = re.compile(r"-(ubuntu|rhel|rhcos|photon)[0-9.]*(-amd64)?$")
IMAGE_KEYS = ("repository", "image", "version")


def parse_registry(value: object) -> str | None:
    if value is None:
        return None
    host, slash, path = re.sub(r"^(https?|oci|docker)://", "", quoted_text(value, "registry")).partition("/")
    # /v2 is where a registry's API lives, and comes along with a pasted address.
    registry = f"{host.lower()}{slash}{path}".rstrip("/").removesuffix("/v2" if path.strip("/") == "v2" else "")
    if not REGISTRY.fullmatch(registry) or host_of(registry + "/") != host.lower():
        # The value is not repeated: it may hold a password.
        raise InvalidInput(
            "registry must be a host name that has a dot or a port, optionally followed by a lower-case path, such "
            "as registry.example.com/mirror. Give credentials as registry_username and registry_password."
        )
    return registry


def parse_driver(given: Mapping[str, Any] | None) -> dict[str, str]:
    known = without_none(given or {})
    return {key: quoted_text(value, f"driver.{key}").strip("/") for key, value in known.items()}


def check_driver_image(driver: Mapping[str, Any]) -> None:
    repository, image, version = (str(driver.get(key) or "") for key in IMAGE_KEYS)
    if "://" in repository or "@" in repository or len(repository.split()) > 1:
        raise InvalidInput("driver.repository must be a registry and a path, such as registry.example.com/nvidia.")
    if re.search(r"[:@\s]", image):
        raise InvalidInput(f"driver.image: '{image}' must be the bare image name. Its tag goes in driver.version.")
    if OS_SUFFIX.search(version):
        bare = OS_SUFFIX.sub("", version)
        raise InvalidInput(f"driver.version: give '{bare}', not '{version}'. The operator appends each node's OS.")


def host_of(image: str) -> str:
    first = image.split("/", maxsplit=1)[0]
    return first if "." in first or ":" in first or first == "localhost" else "docker.io"


def mirrored(image: str, registry: str | None) -> str:
    return f"{registry}/{image.removeprefix(host_of(image) + '/')}" if registry else image


def mirrored_if_nvidias(repository: str, registry: str | None) -> str:
    """A repository that the user names stays as it is, unless it is NVIDIA's own."""
    return mirrored(repository, registry) if repository.startswith(NVIDIA_REGISTRY + "/") else repository


def default_repositories(defaults: Mapping[str, Any]) -> dict[Path, str]:
    """The charts have no registry setting, only a repository for each component, or whole names under `images`."""
    named = {path: value for path, value in leaves(defaults).items() if value}
    found = {
        path: str(value) for path, value in named.items() if path[-1] == "repository" or path[-2:-1] == ("images",)
    }
    return {NFD_REPOSITORY: NFD_IMAGE, **found}


def installed_registry(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> str | None:
    """The private registry of a release, which shows in the operator's image and that of Node Feature Discovery."""
    sources = default_repositories(defaults)
    path = sources.get(("operator", "repository"), "").partition("/")[2]
    repository = str(dig(values, "operator", "repository"))
    registry = repository.removesuffix(f"/{path}")
    follows = registry != repository and dig(values, *NFD_REPOSITORY) == mirrored(sources[NFD_REPOSITORY], registry)
    return registry if follows else None


def with_registry(
    values: Json, chart: Chart, release: Release | None, declared: str | None, own: Collection[Path] = ()
) -> Json:
    """Points every component at the registry. The repositories in `own` move only if they were never set apart.

    With none declared, a release that has a registry takes it along to a new chart, whose images lie elsewhere.
    """
    old = default_repositories(release.defaults) if release else {}
    before = installed_registry(release.values, release.defaults) if release else None
    if not declared and not (release and before and chart.version != release.chart_version):
        return values
    new = default_repositories(chart.values)
    for path in sorted(old.keys() | new.keys()):
        current = dig(values, *path)
        follows = current is None or (path in old and current == mirrored(old[path], before))
        if path in new and (follows or (declared and path not in own)):
            values = merged(values, nested(path, mirrored(new[path], declared or before)))
        elif current is not None and follows:
            has_more = len(dig(values, *path[:-1])) > 1
            values = merged(values, nested(path if has_more else path[:-1], None))
    return values


def with_pull_secret(values: Json, paths: Iterable[Path], name: str) -> Json:
    for path in paths:
        entry = {"name": name} if path[0] in (NFD, MAINTENANCE) else name
        entries = list(dig(values, *path) or ())
        values = merged(values, nested(path, entries if entry in entries else [*entries, entry]))
    return values


def image_name(component: Mapping[str, Any], fallback_version: str = "", suffix: str = "") -> str:
    version = str(component.get("version") or fallback_version)
    tag = f"@{version}" if version.startswith("sha256:") else f":{version}{suffix}"
    return f"{component.get('repository')}/{component.get('image')}{tag}"


def image_rows(images: Iterable[str], manifest: str, chart: Chart, registry: str | None) -> list[Json]:
    """`images` and those that the chart's own objects name, each with the public image to copy it from."""
    defaults = default_repositories(chart.values).values()
    elsewhere = [default for default in defaults if host_of(default) != NVIDIA_REGISTRY]

    def source(image: str) -> str:
        path = image.removeprefix(f"{registry}/")
        for default in elsewhere if path != image else ():
            if image.startswith(mirrored(default, registry)):
                return f"{host_of(default)}/{path}"
        return f"{NVIDIA_REGISTRY}/{path}" if path != image and path.startswith(("nvidia/", "nvaie/")) else image

    return [{"image": image, "source": source(image)} for image in sorted({*images, *MANIFEST_IMAGE.findall(manifest)})]
