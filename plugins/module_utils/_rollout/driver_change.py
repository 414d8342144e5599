"""Describes a change of the driver and its daemon, and refuses downgrades."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._core.errors import NotAllowed
from .._core.text import listing, version_numbers
from .driver import Installed, Request, Versions, branch, is_installed, releases_in


def describe_install(item: Installed, request: Request) -> str | None:
    if is_installed(item, request):
        return None
    have, want = releases_in(item.packages), request.releases
    parts = [f"host driver {have.driver or 'none'} -> {want.driver}"] if want.driver not in (None, have.driver) else []
    if not request.accepts_daemon(have.daemon):
        parts.append(f"management daemon {have.daemon or 'none'} -> {want.daemon or branch(request.version) + '.x'}")
    # Another build or another product can have the same release.
    return f"{item.ref.name}: {', '.join(parts) or f'install {request}'}"


def refuse_downgrades(installed: Mapping[str, Mapping[str, str]], request: Request) -> None:
    """`installed` has the packages of each host and the components of each image, by what a message calls it."""
    places: dict[str, list[str]] = {}
    for place, packages in installed.items():
        if step := _step_back(releases_in(packages), request.releases):
            places.setdefault(step, []).append(place)
    if places:
        steps = "; ".join(f"{step} on {listing(names)}" for step, names in places.items())
        raise NotAllowed(
            ["allow_downgrade"],
            f"This would be a downgrade: {steps}. Nothing was changed. Name the newer version, or set allow_downgrade.",
        )


def _step_back(have: Versions, want: Versions) -> str | None:
    """The driver decides, since a newer driver may come with an older daemon."""
    for name, old, new in (("host driver", have.driver, want.driver), ("management daemon", have.daemon, want.daemon)):
        if old and new and old != new:
            return f"{name} {old} -> {new}" if version_numbers(new) < version_numbers(old) else None
    return None


def daemons_left_behind(pending: Sequence[Installed], request: Request) -> list[str]:
    driver, by_version = request.releases.driver, dict[str, list[str]]()
    for item in pending if driver and not request.has_daemon else ():
        daemon = releases_in(item.packages).daemon
        if driver and daemon and branch(daemon) != branch(driver):
            by_version.setdefault(daemon, []).append(item.ref.name)
    return [
        f"The management daemon stays at {version} on {listing(names)}, but the host driver changes to {driver}. Add "
        "the matching daemon to components or vib_urls."
        for version, names in by_version.items()
    ]
