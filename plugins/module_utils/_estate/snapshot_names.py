"""The names in a snapshot. Every text that a person chose goes through here, so that it can be made anonymous."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._gpu.models import parse_vgpu
from .site_supervisor import BUILT_IN_CLASS

# Names that VMware, NVIDIA and Kubernetes chose. They reveal nothing about an estate, and the modules rely on some.
VENDORS_OWN = {
    "class": BUILT_IN_CLASS.pattern,
    "component": r"(?i)(nvd|nvidia)[\w.-]*",
    "extension": r"com\.vmware\.[\w.]+",
    "folder": r"Namespaces",
    "group": r"(?i)(nvidia|mellanox):[\w@%:.+-]+",
    "key": r"nvidia\.com/gpu",
    "zone": r"domain-c[0-9]+",
    "value": r"true|false|present",
}


class Names:
    """With `anonymous`, each name becomes its kind and a number, such as `host-3`. Equal names stay equal."""

    def __init__(self, anonymous: bool, offered_vgpus: Iterable[str] = ()) -> None:
        self.anonymous = anonymous
        self._offered = set(offered_vgpus)
        self._aliases: dict[str, dict[str, str]] = {}

    def of(self, kind: str, name: str) -> str:
        if not self.anonymous or not name or (kind in VENDORS_OWN and re.fullmatch(VENDORS_OWN[kind], name)):
            return name
        aliases = self._aliases.setdefault(kind, {})
        return aliases.setdefault(name, f"{kind}-{len(aliases) + 1}")

    def optional(self, kind: str, name: str | None) -> str | None:
        return self.of(kind, name) if name else None

    def each(self, kind: str, names: Iterable[str]) -> list[str]:
        return [self.of(kind, name) for name in names]

    def text(self, text: str) -> str:
        return "" if self.anonymous else text

    def vgpu(self, profile: str) -> str:
        """vCenter stores whatever was typed as a class's or a VM's vGPU profile."""
        is_nvidias = profile.lower().startswith(("nvidia_", "grid_")) and parse_vgpu(profile)
        return profile if is_nvidias or profile in self._offered else self.of("vgpu", profile)

    def policy(self, name: str) -> str:
        """A storage class is named after its policy, so the two get one alias."""
        return (
            self.of("policy", re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or name) if self.anonymous else name
        )
