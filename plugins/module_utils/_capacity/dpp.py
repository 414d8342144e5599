"""DirectPath Profiles, and which of them a task selects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from .._core.text import folded, near_names, selector, tidy
from .._vcenter.device import DirectPathDevice


@dataclass(frozen=True)
class Profile:
    """Of the four settings, only the one that belongs to `type` is set."""

    id: str
    name: str
    description: str
    vendor_name: str
    type: str | None
    vgpu_profile: str | None = None
    directpath_device: DirectPathDevice | None = None
    dvx: Mapping[str, Any] | None = None
    device_group: str | None = None
    # In words, what a Dynamic DirectPath profile allows if that is not just any `directpath_device`.
    allows: str | None = None

    @property
    def plain_device(self) -> DirectPathDevice | None:
        """The device that this profile counts all of, and nothing else."""
        return None if self.allows else self.directpath_device

    def row(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "allows"}


@dataclass(frozen=True)
class Selection:
    """A profile is selected if any of the lists names it. With no list, all are."""

    names: tuple[str, ...] | None = None
    ids: tuple[str, ...] | None = None
    vgpu_profiles: tuple[str, ...] | None = None

    def pick(self, profiles: Sequence[Profile]) -> list[Profile]:
        if self == Selection():
            return list(profiles)
        named = {profile.id for name in self.names or () for profile in named_profiles(name, profiles)}
        vgpus = {folded(name) for name in self.vgpu_profiles or ()}
        return [
            profile
            for profile in profiles
            if profile.id in named or profile.id in (self.ids or ()) or folded(profile.vgpu_profile or "") in vgpus
        ]

    def misses(self, profiles: Sequence[Profile]) -> list[str]:
        """A sentence for each name or id that no profile has."""
        return [
            f"There is no DirectPath Profile named '{name}'.{near_names(name, (item.name for item in profiles))}"
            for name in self.names or ()
            if not named_profiles(name, profiles)
        ] + [
            f"There is no DirectPath Profile with the id '{wanted}'."
            for wanted in self.ids or ()
            if all(profile.id != wanted for profile in profiles)
        ]

    def uncovered_vgpus(self, profiles: Sequence[Profile]) -> list[str]:
        covered = {folded(profile.vgpu_profile or "") for profile in profiles}
        return [name for name in dict.fromkeys(map(folded, self.vgpu_profiles or ())) if name not in covered]


def parse_selection(params: Mapping[str, Any]) -> Selection:
    return Selection(*(selector(params.get(option), option) for option in ("names", "ids", "vgpu_profiles")))


def named_profiles(name: str, profiles: Sequence[Profile]) -> list[Profile]:
    exact = [profile for profile in profiles if profile.name == name]
    return exact or [profile for profile in profiles if tidy(profile.name) == tidy(name)]
