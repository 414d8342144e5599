"""Which host driver is asked for, and whether a host runs it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .errors import InvalidInput
from .host import Host
from .host_report import nvidia_packages
from .inventory import HostRef
from .journal import Reboot
from .maintenance import HostStatus
from .reboot import booted_since
from .text import as_list, listing, one_name, quoted_text
from .url import download_url, shown


@dataclass(frozen=True)
class Request:
    """Either `components` for a vLCM image, with their `depots`, or `vib_urls` with their `version`."""

    components: Mapping[str, str] = field(default_factory=dict)
    depots: tuple[str, ...] = ()
    vib_urls: tuple[str, ...] = ()
    version: str = ""

    def __str__(self) -> str:
        return named_versions(self.components) if self.components else f"NVIDIA host driver {self.version}"


@dataclass(frozen=True)
class Installed:
    """`packages` are all the host's VIBs. `components` is None where vLCM was not asked, or could not say."""

    status: HostStatus
    host: Host
    packages: Mapping[str, str]
    components: Mapping[str, str] | None = None

    @property
    def ref(self) -> HostRef:
        return self.status.ref


def parse_request(params: Mapping[str, Any]) -> Request:
    for_image = params["components"] is not None or params["depots"] is not None
    if for_image == (params["vib_urls"] is not None or params["version"] is not None):
        raise InvalidInput(
            "Give either components (with their depots) for a cluster with a vLCM image, "
            "or vib_urls and version for one without."
        )
    if for_image:
        depots = () if params["depots"] is None else _urls(params["depots"], "depots", local_paths=False)
        return Request(components=_components(params["components"]), depots=depots)
    if params["vib_urls"] is None or params["version"] is None:
        raise InvalidInput("vib_urls and version go together: the version tells which hosts have the VIBs already.")
    urls = _urls(params["vib_urls"], "vib_urls", local_paths=True)
    for url in urls:
        if shown(url).lower().endswith(".zip"):
            raise InvalidInput(
                f"vib_urls: {shown(url)} is an offline bundle, which vCenter cannot install on a host directly. "
                "Unpack it and give the .vib files from its vib20 folder."
            )
    if not urls:
        raise InvalidInput("vib_urls is an empty list. Name the driver's VIB.")
    return Request(vib_urls=urls, version=quoted_text(params["version"], "version"))


def _urls(value: object, option: str, local_paths: bool) -> tuple[str, ...]:
    return tuple(dict.fromkeys(download_url(item, option, local_paths) for item in as_list(value)))


def _components(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping) or not value:
        raise InvalidInput(
            "components must map each component's name to its version, "
            "as in {NVD-AIE-800: 550.54.10-1OEM.800.1.0.20613240}."
        )
    pairs = ((one_name(name, "components"), quoted_text(value[name], f"components.{name}")) for name in value)
    return dict(sorted(pairs))


def named_versions(versions: Mapping[str, str]) -> str:
    return listing(f"{name} {version}" for name, version in versions.items())


def release(version: str) -> str:
    """550.54.10 of 550.54.10-1OEM.800.1.0.20613240. The driver and its daemon share only this part."""
    return version.partition("-")[0]


def driver_version(packages: Mapping[str, str]) -> str | None:
    return next((version for name, version in nvidia_packages(packages).items() if not _is_daemon(name)), None)


def _is_daemon(name: str) -> bool:
    return "daemon" in name.lower()


def lists_packages(packages: Mapping[str, str], request: Request) -> bool:
    if request.components:
        # A component and its VIB have different names, and the same release.
        return not Counter(map(release, request.components.values())) - Counter(map(release, packages.values()))
    driver = driver_version(packages) or ""
    daemons = [release(version) for name, version in nvidia_packages(packages).items() if _is_daemon(name)]
    with_daemon = len(request.vib_urls) > 1 or _is_daemon(shown(request.vib_urls[0]).rpartition("/")[2])
    return request.version in (driver, release(driver)) and (not with_daemon or release(request.version) in daemons)


def is_installed(item: Installed, request: Request) -> bool:
    """NVIDIA's vGPU and AI Enterprise drivers can share a version, so only the component's name tells them apart."""
    has_components = item.components is None or request.components.items() <= item.components.items()
    return has_components and lists_packages(item.packages, request)


def reboot_ahead(status: HostStatus) -> Reboot | None:
    """The journal's reboot, as long as the host has not booted since."""
    entry = status.entry
    return entry.reboot if entry and entry.reboot and not booted_since(status, entry.reboot) else None


def is_pending(item: Installed, request: Request) -> bool:
    """A host may list a VIB that it will only load at its next boot."""
    waits_for_boot = item.host.reboot_flagged and item.host.driver_loaded is False
    return not is_installed(item, request) or reboot_ahead(item.status) is not None or waits_for_boot


def not_confirmed(item: Installed, request: Request) -> str | None:
    if is_installed(item, request):
        return None
    found = named_versions(nvidia_packages(item.packages)) or "no NVIDIA package"
    return f"{item.ref.name} does not have {request}; it lists {found}"


def split_concerned(hosts: Sequence[Installed], request: Request) -> tuple[list[Installed], list[Installed]]:
    """An image holds for every host of its cluster; a VIB is no use without a GPU."""
    concerned = [item for item in hosts if request.components or item.host.gpus or _had_driver(item.status)]
    return concerned, [item for item in hosts if item not in concerned]


def _had_driver(status: HostStatus) -> bool:
    """A host whose GPU went missing in our reboot is still ours to finish."""
    return bool(status.entry and status.entry.reboot and status.entry.reboot.driver_loaded)


def host_row(item: Installed, reboot_required: bool) -> dict[str, Any]:
    return {
        **item.ref.identity(),
        "reboot_required": reboot_required,
        "version": driver_version(item.packages),
        "packages": nvidia_packages(item.packages),
        "loaded": item.host.driver_loaded,
    }
