"""Finds the vGPU VMs that a new host driver concerns, and asks the declared clusters for their guest drivers."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.errors import AuthenticationFailed, GpuopsError
from ..._core.text import folded
from ..._gpu.branches import branch_of
from ..._kube.io.gpu_node import read_gpu_nodes
from ..._kube_login.io.declared import DeclaredCluster
from ..._rollout.driver import Installed, Request, releases_in
from ..._vcenter.io.host import survey_hosts
from ..._vcenter.io.vcenter import VCenter
from ..._vcenter.io.vm import survey_vms
from ..._vcenter.journal import Run
from ..guests import BranchChange, Guest, HostLeftBehind
from .host_drivers import vgpu_drivers_of


def read_branch_change(
    vcenter: VCenter, pending: Sequence[Installed], request: Request, run: Run, clusters: Sequence[DeclaredCluster]
) -> BranchChange:
    """Reads nothing unless a host changes its branch: within a branch, any guest runs on any host."""
    target = request.releases.driver
    present = {item.ref: _running_driver(item) for item in pending if not _is_in_rollout(item, run)}
    moving = [ref for ref, version in present.items() if branch_of(version) != branch_of(target)]
    hosts = {ref.name: version for ref, version in present.items()}
    if target is None or not present:
        return BranchChange()
    if not moving:
        return BranchChange(target, hosts)
    peers = vcenter.inventory.hosts_of(ref.cluster.moid for ref in moving if ref.cluster)
    around = survey_hosts(vcenter.soap, list({ref.moid: ref for ref in (*moving, *peers)}.values()))
    homes = {vm: host.name for host in around for vm in host.vms}
    found, unread = survey_vms(vcenter.soap, homes)
    vms = [vm for vm in found if vm.vgpus]
    nodes, gaps = _read_nodes(clusters) if vms else ({}, [])
    gaps += [f"Could not determine whether the VM {moid} has a vGPU. {error.message}" for moid, error in unread.items()]
    guests = [Guest(vm.name, homes[vm.moid], *nodes.get(folded(vm.name), (None, None))) for vm in vms]
    changing = {item.ref.moid for item in pending}
    staying = [host for host in around if host.ref.moid not in changing] if guests else []
    drivers, cluster_of = vgpu_drivers_of(vcenter.soap, staying), {host.name: host.ref.cluster for host in around}
    left_behind = [
        HostLeftBehind(name, driver, [guest.name for guest in guests if cluster_of[guest.host] == cluster_of[name]])
        for name, driver in drivers.items()
        if branch_of(driver) != branch_of(target)
    ]
    return BranchChange(target, hosts, guests, gaps, left_behind)


def _running_driver(item: Installed) -> str | None:
    """Until its reboot, a host may list the new package and run the old."""
    return item.host.shown_driver or releases_in(item.packages).driver


def _is_in_rollout(item: Installed, run: Run) -> bool:
    """The guests were judged before the first batch. Now some of them are off."""
    entry = item.status.entry
    return entry is not None and (entry.run, entry.purpose) == (run.id, "rollout")


def _read_nodes(clusters: Sequence[DeclaredCluster]) -> tuple[dict[str, tuple[str | None, str]], list[str]]:
    """Each node's driver and cluster, and what could not be read. A node has the name of its VM."""
    nodes, gaps = {}, []
    for cluster in clusters:
        try:
            found = read_gpu_nodes(kube, with_usage=False) if (kube := cluster.kube) else []
        except GpuopsError as error:
            gaps.append(f"The guest drivers of the cluster {cluster.name} were not checked. {error.message}")
            # A wrong password that is tried for every cluster locks the account.
            if isinstance(error, AuthenticationFailed) and cluster.on_supervisor:
                break
        else:
            nodes.update({folded(node.name): (node.driver_version, cluster.name) for node in found})
    return nodes, gaps
