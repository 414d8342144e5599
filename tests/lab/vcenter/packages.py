"""Software as plain values: components, what can be downloaded, and a cluster's vLCM image."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

DRIVER_COMPONENT, DAEMON_COMPONENT = "NVD-AIE-800", "nvd-gpu-mgmt-daemon"
# NVIDIA ships the daemon's component as <release>-0.0.0000, and its VIB with the build of the oldest ESXi that it fits.
DAEMON_BUILD, DAEMON_VIB_BUILD = "-0.0.0000", "-1OEM.700.1.0.15843807"
BUILDS = {"7.0.3": "21930508", "8.0.3": "24022510", "9.0.0": "24755229"}


@dataclass(frozen=True)
class Component:
    """It holds one VIB, whose name and version may differ from its own."""

    name: str
    version: str
    vendor: str | None = None
    vib: str | None = None
    vib_version: str | None = None

    @property
    def kind(self) -> str | None:
        """NVIDIA's driver or daemon; None for anything else."""
        if not self.name.lower().startswith(("nvd", "nvidia")):
            return None
        return "daemon" if "daemon" in self.name.lower() else "driver"

    @property
    def vendor_name(self) -> str:
        return self.vendor or ("NVIDIA" if self.kind else "VMware")

    def package(self, esxi_version: str) -> tuple[str, str]:
        usual = {"driver": f"NVD-VMware_ESXi_{esxi_version[0]}.0.0_Driver", "daemon": "nvdgpumgmtdaemon"}
        version = self.version.replace(DAEMON_BUILD, DAEMON_VIB_BUILD) if self.kind == "daemon" else self.version
        return self.vib or usual.get(self.kind or "", self.name), self.vib_version or version


@dataclass
class Depot:
    url: str
    components: list[Component]
    # Set once vCenter has imported it.
    id: str | None = None
    description: str = ""


@dataclass
class Vib:
    url: str
    component: Component
    error: str | None = None


@dataclass
class Feed:
    """A published library somewhere else."""

    url: str
    items: list[str] = field(default_factory=list)
    # With one, vCenter does not trust the certificate by itself.
    thumbprint: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)


@dataclass
class Draft:
    owner: str
    # Versions by name. They need not exist in any depot.
    components: dict[str, str]
    based_on: int
    creation_time: datetime


@dataclass
class Image:
    base_image: str
    # (name, version)
    add_on: tuple[str, str] | None = None
    components: dict[str, Component] = field(default_factory=dict)
    commit: int = 1
    drafts: dict[str, Draft] = field(default_factory=dict)
    eula_accepted: bool = False
    # The result of the last scan, as on the wire.
    compliance: dict[str, Any] | None = field(default=None, repr=False)
    last_apply: dict[str, Any] | None = field(default=None, repr=False)


def build_of(version: str) -> str:
    return BUILDS.get(version, "25000000")


def base_image_of(version: str) -> str:
    return f"{version}-0.{build_of(version)}"


def driver_in(components: dict[str, Component]) -> str | None:
    return next((it.version for it in components.values() if it.kind == "driver"), None)


def with_driver(components: dict[str, Component], version: str | None) -> dict[str, Component]:
    names = [name for name, it in components.items() if it.kind] or [DRIVER_COMPONENT, DAEMON_COMPONENT]
    of_daemon = version and version.partition("-")[0] + DAEMON_BUILD
    return overlaid(components, {name: of_daemon if "daemon" in name.lower() else version for name in names})


def overlaid(components: dict[str, Component], versions: dict[str, Any]) -> dict[str, Component]:
    kept = {name: it for name, it in components.items() if name not in versions}
    return {**kept, **{name: Component(name, str(it)) for name, it in versions.items() if it is not None}}
