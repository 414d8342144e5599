"""Checks and carries out a change to a cluster's vSAN services, one setting at a time."""

from __future__ import annotations

from functools import cached_property

from ..._core.errors import PermissionDenied
from ..._supervisor.io.supervisor import read_supervisors
from ..._vcenter.inventory import Entity, Scope
from ..._vcenter.io.privileges import missing_privileges
from ..._vcenter.io.sdk import vim
from ..._vcenter.io.vcenter import VCenter
from .. import vsan as rules
from ..vsan import DOMAIN, FILE_SERVICE, FILE_VOLUMES, UNMAP, Request, VsanCluster
from . import vsan
from .file_volumes import await_supervisor, write_file_volumes


class VsanChange:
    def __init__(self, vcenter: VCenter, cluster: Entity, request: Request, force: bool, timeout: int) -> None:
        self._vcenter = vcenter
        self._soap = vcenter.soap
        self._cluster = cluster
        self._request = request
        self._force = force
        self._timeout = timeout

    @cached_property
    def _network(self) -> Entity | None:
        name = self._request.network
        if name is None or self._request.file_service is False:
            return None
        return rules.find_network(name, vsan.read_networks(self._soap, self._cluster), self._cluster.name)

    def read(self) -> tuple[VsanCluster, VsanCluster]:
        """What is, and what should be."""
        current = vsan.read_vsan(self._vcenter, self._cluster)
        return current, rules.wanted_cluster(self._request, current, self._network)

    def read_settled(self, with_supervisor: bool) -> tuple[VsanCluster, VsanCluster]:
        if with_supervisor:
            await_supervisor(self._vcenter.rest, self._cluster, self._timeout)
        return self.read()

    def check(self, current: VsanCluster, wanted: VsanCluster) -> list[str]:
        """All that can be known before the first write. Gives the warnings."""
        settings = rules.describe(current, wanted)
        needed = list(dict.fromkeys(rules.PRIVILEGES[setting] for setting in settings))
        missing = missing_privileges(self._soap, vim.ClusterComputeResource, {current.moid: current.name}, needed)
        if missing:
            raise PermissionDenied(f"Nothing was changed, because the user lacks {'; '.join(missing)}.")
        warnings = [rules.UNMAP_CAVEAT] if wanted.unmap and not current.unmap else []
        if wanted.file_service and (FILE_SERVICE in settings or DOMAIN in settings):
            domain = wanted.domain if DOMAIN in settings else None
            warnings += vsan.preflight(self._soap, current, domain, self._network)
        return warnings

    def outage(self, current: VsanCluster, wanted: VsanCluster) -> list[str]:
        """The line that names the shares whose clients can lose access. Without force, it raises instead."""
        reasons = rules.disruptions(current, wanted)
        shares = vsan.read_shares(self._soap, current) if reasons else []
        if current.file_volumes and not wanted.file_volumes:
            shares += self._shares_in_other_zones()
        if shares and not self._force:
            raise rules.disruption_refused(current, reasons, shares)
        return [rules.describe_outage(current, shares)] if shares else []

    def _shares_in_other_zones(self) -> list[str]:
        """File volumes are a setting of the whole Supervisor."""
        vcenter, own = self._vcenter, self._cluster.moid
        keys = {key for item in read_supervisors(vcenter, Scope()) if own in item.clusters for key in item.clusters}
        others = [cluster for cluster in vcenter.inventory.clusters(Scope()) if cluster.moid in keys - {own}]
        return [
            f"{share} in {cluster.name}"
            for cluster in others
            for share in vsan.read_shares(self._soap, vsan.read_vsan_settings(vcenter, cluster))
        ]

    def appliance_to_download(self, current: VsanCluster) -> str | None:
        if vsan.has_appliance(self._soap):
            return None
        return self._request.ovf_url or vsan.find_appliance(self._soap, current)

    def download(self, url: str) -> None:
        vsan.await_vsan_tasks(self._soap, self._cluster, self._timeout)
        vsan.await_appliance(self._soap, self._timeout)
        if not vsan.has_appliance(self._soap):
            vsan.download_appliance(self._soap, url, self._timeout)

    def write(self, setting: str) -> None:
        """Reads again first: an earlier task may have done it, and a service that is back on brings its old domain."""
        soap, timeout = self._soap, self._timeout
        vsan.await_vsan_tasks(soap, self._cluster, timeout)
        current, wanted = self.read()
        if setting not in rules.describe(current, wanted):
            return
        if setting == UNMAP:
            vsan.write_unmap(soap, wanted, timeout)
        elif setting == FILE_SERVICE:
            vsan.write_file_service(soap, wanted, self._network, timeout)
        elif setting == FILE_VOLUMES:
            write_file_volumes(soap, self._vcenter.rest, self._cluster, bool(wanted.file_volumes))
            if current.file_service and not wanted.file_service:
                await_supervisor(self._vcenter.rest, self._cluster, timeout)
        elif wanted.domain:
            self.outage(current, wanted)
            vsan.write_domain(soap, current, wanted.domain, timeout)
