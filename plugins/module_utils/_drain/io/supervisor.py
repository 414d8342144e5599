"""Stops and starts a node of a Supervisor's cluster, whose VM not even vCenter's administrator may power.

Cluster API would start it again at once, and replace it after five minutes, so its Cluster is paused meanwhile.
"""

from __future__ import annotations

from functools import partial

from ..._core.documents import dig, name_of
from ..._core.errors import NotFound, Unsupported
from ..._kube_login.io.declared import DeclaredCluster
from .. import marks
from .cluster import edit


def shut_down(cluster: DeclaredCluster, uuid: str, node: str, key: str, dry_run: bool = False) -> None:
    kube, machines = cluster.supervisor, _machines(cluster)
    names = [name_of(item) for item in kube.items(machines) if str(dig(item, "status", "biosUUID")).lower() == uuid]
    if not names:
        raise NotFound(f"The namespace {cluster.namespace} has no VirtualMachine for node {node}.")
    edit(kube, _cluster(cluster), partial(marks.pause, key=key), dry_run)
    edit(kube, f"{machines}/{names[0]}", partial(marks.power_off, key=key), dry_run)


def start_all(cluster: DeclaredCluster, key: str) -> None:
    kube, machines = cluster.supervisor, _machines(cluster)
    for item in kube.items(machines):
        if marks.mark_of(item, key) is not None:
            edit(kube, f"{machines}/{name_of(item)}", partial(marks.power_on, key=key))


def resume(cluster: DeclaredCluster, key: str) -> None:
    edit(cluster.supervisor, _cluster(cluster), partial(marks.resume, key=key))


def _machines(cluster: DeclaredCluster) -> str:
    return _collection(cluster, "vmoperator.vmware.com", "virtualmachines")


def _cluster(cluster: DeclaredCluster) -> str:
    return f"{_collection(cluster, 'cluster.x-k8s.io', 'clusters')}/{cluster.name_on_supervisor}"


def _collection(cluster: DeclaredCluster, group: str, plural: str) -> str:
    versions = cluster.supervisor.versions(group)
    if not versions:
        raise Unsupported(f"The Supervisor of cluster {cluster.name} does not serve {group}.")
    return f"/apis/{group}/{versions[0]}/namespaces/{cluster.namespace}/{plural}"
