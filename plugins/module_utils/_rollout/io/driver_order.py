"""A running vGPU moves to a host with the same driver or a newer one, and not reliably to an older one."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from ..._core.errors import GpuopsError, PermissionDenied
from ..._core.io.waiting import POOL_SIZE, in_parallel
from ..._core.text import version_numbers
from ..._vcenter.host import Host
from ..._vcenter.io.each_host import answer_or_error
from ..._vcenter.io.host import read_packages
from ..._vcenter.io.soap import Soap
from ..driver import driver_version, release


class Drivers:
    """Before vSphere 9.1 a host's version costs a request, so no more hosts are asked than it takes.

    `targets` has, by MOID, the version that the run gives a host. `notes` says what could not be read.
    """

    def __init__(self, soap: Soap, targets: Mapping[str, str], may_list_packages: bool) -> None:
        self._soap, self._targets, self._may_list = soap, targets, may_list_packages
        self._versions: dict[str, str | None] = {}
        self._done: set[str] = set()
        self.notes: list[str] = []

    def finish(self, moids: Collection[str]) -> None:
        """Counts these hosts as upgraded, so that they have their target version from now on."""
        self._done.update(moids)

    def newest(self, hosts: Sequence[Host]) -> str | None:
        return max(filter(None, in_parallel(self._version, hosts)), key=version_numbers, default=None)

    def sift(self, hosts: Sequence[Host], needed: str | None) -> Iterator[tuple[list[Host], list[Host]]]:
        """Splits a growing share of `hosts` into those with driver `needed` or newer, and those with an older one."""
        count = POOL_SIZE if needed else len(hosts)
        while True:
            asked = hosts[:count]
            verdicts = in_parallel(partial(self._is_older, needed), asked) if needed else [False] * len(asked)
            older = [host for host, is_older in zip(asked, verdicts) if is_older]
            yield [host for host, is_older in zip(asked, verdicts) if not is_older], older
            if count >= len(hosts):
                return
            count *= 2

    def _is_older(self, needed: str, host: Host) -> bool:
        """A host that is yet to be downgraded counts as older, since a VM that went there could not leave again."""
        target = self._targets.get(host.moid)
        versions = [target] if target and host.moid in self._done else [target, self._version(host)]
        return any(version_numbers(release(item)) < version_numbers(needed) for item in versions if item)

    def _version(self, host: Host) -> str | None:
        if host.moid not in self._versions:
            version = host.shown_driver or self._listed(host)
            self._versions[host.moid] = version and release(version)
        return self._versions[host.moid]

    def _listed(self, host: Host) -> str | None:
        if not self._may_list:
            return None
        packages = answer_or_error(partial(read_packages, self._soap, host))
        if not isinstance(packages, GpuopsError):
            return driver_version(packages)
        if isinstance(packages, PermissionDenied):
            self._may_list = False
        self.notes.append(f"A host with an older NVIDIA driver may be counted as a destination. {packages.message}")
        return None
