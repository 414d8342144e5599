"""Which host driver is asked for, and whether a host runs it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._core.errors import InvalidInput
from .._core.text import as_list, listing, one_name, quoted_text
from .._core.url import download_url, shown
from .._hosts.facts import nvidia_packages
from .._vcenter.host import Host
from .._vcenter.inventory import HostRef
from .._vcenter.journal import Reboot
from .maintenance import HostStatus
from .reboot import booted_since

# As in NVD_bootbank_nvdgpumgmtdaemon_580.65.05-1OEM.700.1.0.15843807.vib.
RELEASE_IN_FILE_NAME = re.compile(r"_([0-9]{3,}(?:\.[0-9]+){1,2})-[0-9]+OEM\.")


class Versions(NamedTuple):
    """Releases, such as 580.178.05."""

    driver: str | None
    daemon: str | None


@dataclass(frozen=True)
class Request:
    """Either `components` for a vLCM image, with their `depots`, or `vib_urls` with their versions."""

    components: Mapping[str, str] = field(default_factory=dict)
    depots: tuple[str, ...] = ()
    vib_urls: tuple[str, ...] = ()
    version: str = ""
    daemon_version: str | None = None

    @property
    def releases(self) -> Versions:
        if self.components:
            return releases_in(self.components)
        return Versions(release(self.version), self.daemon_version and release(self.daemon_version))

    @property
    def has_daemon(self) -> bool:
        return bool(self.releases.daemon) or len(self.vib_urls) > 1 or any(map(_is_daemon, _file_names(self.vib_urls)))

    def accepts_daemon(self, installed: str | None) -> bool:
        """NVIDIA keeps one daemon for several drivers of a branch, so without its version any of them will do."""
        if wanted := self.releases.daemon:
            return installed == wanted
        return not self.has_daemon or branch(installed or "") == branch(self.version)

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
    if for_image == any(params.get(key) is not None for key in ("vib_urls", "version", "daemon_version")):
        raise InvalidInput(
            "Give either components (with their depots) for a cluster with a vLCM image, "
            "or vib_urls and version for one without."
        )
    if for_image:
        depots = () if params["depots"] is None else _urls(params["depots"], "depots", local_paths=False)
        return Request(components=_components(params["components"]), depots=depots)
    if params["vib_urls"] is None or params["version"] is None:
        raise InvalidInput(
            "Give both vib_urls and version. The version is needed to find the hosts that have the VIBs already."
        )
    urls = _urls(params["vib_urls"], "vib_urls", local_paths=True)
    for url in urls:
        if shown(url).lower().endswith(".zip"):
            raise InvalidInput(
                f"vib_urls: {shown(url)} is an offline bundle, which vCenter cannot install on a host directly. "
                "Unpack it and give the .vib files from its vib20 folder."
            )
    if not urls:
        raise InvalidInput("vib_urls is an empty list. Name the driver's VIB.")
    files = nvidia_packages(dict.fromkeys(_file_names(urls), ""))
    named = {_is_daemon(name): match[1] for name in files if (match := RELEASE_IN_FILE_NAME.search(name))}
    version = _vib_version(params["version"], "version", named.get(False))
    daemon = params.get("daemon_version") or named.get(True)
    return Request(
        vib_urls=urls,
        version=version,
        daemon_version=daemon and _vib_version(daemon, "daemon_version", named.get(True)),
    )


def _file_names(urls: Sequence[str]) -> list[str]:
    return [shown(url).rpartition("/")[2] for url in urls]


def _vib_version(value: object, option: str, in_file_name: str | None) -> str:
    version = quoted_text(value, option)
    if not version[0].isdigit():
        raise InvalidInput(f"{option} must begin with the release, as in 580.178.05, not '{version}'.")
    if in_file_name not in (None, release(version)):
        raise InvalidInput(
            f"{option} is {version}, but the file name in vib_urls says {in_file_name}. Correct one of them."
        )
    return version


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
    """550.54.10 of 550.54.10-1OEM.800.1.0.20613240. A component and its VIB may share only this part."""
    return version.partition("-")[0]


def branch(version: str) -> str:
    return version.partition(".")[0]


def releases_in(packages: Mapping[str, str]) -> Versions:
    """`packages` are either VIBs or components."""
    daemon = next((version for name, version in nvidia_packages(packages).items() if _is_daemon(name)), None)
    driver = driver_version(packages)
    return Versions(driver and release(driver), daemon and release(daemon))


def driver_version(packages: Mapping[str, str]) -> str | None:
    return next((version for name, version in nvidia_packages(packages).items() if not _is_daemon(name)), None)


def _is_daemon(name: str) -> bool:
    return "daemon" in name.lower()


def lists_packages(packages: Mapping[str, str], request: Request) -> bool:
    if request.components:
        # A component and its VIB have different names, and the same release.
        return not Counter(map(release, request.components.values())) - Counter(map(release, packages.values()))
    driver = driver_version(packages) or ""
    return request.version in (driver, release(driver)) and request.accepts_daemon(releases_in(packages).daemon)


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
    daemon_differs = request.vib_urls and not request.accepts_daemon(releases_in(item.packages).daemon)
    advice = " (if that daemon is the right one, give its release in daemon_version)" if daemon_differs else ""
    return f"{item.ref.name} does not have {request}; it lists {found}{advice}"


def split_concerned(hosts: Sequence[Installed], request: Request) -> tuple[list[Installed], list[Installed]]:
    """An image applies to every host of its cluster, but VIBs are installed only on hosts with a GPU."""
    concerned = [item for item in hosts if request.components or item.host.gpus or _had_driver(item.status)]
    return concerned, [item for item in hosts if item not in concerned]


def _had_driver(status: HostStatus) -> bool:
    """A host whose GPU went missing in our reboot is still ours to finish."""
    return bool(status.entry and status.entry.reboot and status.entry.reboot.driver_loaded)


def host_row(item: Installed, reboot_required: bool, change: str | None, target: str | None = None) -> dict[str, Any]:
    return {
        **item.ref.identity(),
        "reboot_required": reboot_required,
        "change": change,
        "version": driver_version(item.packages),
        "target_version": target,
        "packages": nvidia_packages(item.packages),
        "loaded": item.host.driver_loaded,
    }
