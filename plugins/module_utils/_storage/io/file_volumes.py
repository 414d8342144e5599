"""A Supervisor's support for ReadWriteMany volumes."""

from __future__ import annotations

from ..._core.errors import NotFound, TaskFailed
from ..._core.io.waiting import wait_until
from ..._supervisor.io.supervisor import CLUSTERS, SUPERVISORS, read_supervisors
from ..._vcenter.inventory import Entity, Scope
from ..._vcenter.io.rest import Rest, message_text, segment
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import VCenter

# It has a route of its own there, and the cluster's field is deprecated.
OWN_ROUTE_SINCE = (9, 1)


def read_file_volumes(vcenter: VCenter, cluster: Entity) -> bool | None:
    """None if the cluster is in no zone of a Supervisor."""
    soap, rest = vcenter.soap, vcenter.rest
    is_listed = any(item["cluster"] == cluster.moid for item in rest.get(CLUSTERS, "list the Supervisors"))
    if not (is_listed or any(cluster.moid in item.clusters for item in read_supervisors(vcenter, Scope()))):
        return None
    doing = f"read the Supervisor of '{cluster.name}'"
    if soap.version >= OWN_ROUTE_SINCE:
        return bool(rest.get(_own_route(rest, cluster), doing)["file_volumes_enabled"])
    config = rest.get(f"{CLUSTERS}/{segment(cluster.moid)}", doing).get("cns_file_config") or {}
    return bool(config.get("vsan_clusters"))


def write_file_volumes(soap: Soap, rest: Rest, cluster: Entity, enabled: bool) -> None:
    doing = f"turn file volumes {'on' if enabled else 'off'} on the Supervisor of '{cluster.name}'"
    if soap.version >= OWN_ROUTE_SINCE:
        rest.write("PATCH", _own_route(rest, cluster), {"file_volumes_enabled": enabled}, doing, "Namespaces.Manage")
    else:
        spec = {"cns_file_config": {"vsan_clusters": [cluster.moid] if enabled else []}}
        rest.write("PATCH", f"{CLUSTERS}/{segment(cluster.moid)}", spec, doing, "Namespaces.Manage")


def await_supervisor(rest: Rest, cluster: Entity, timeout: int) -> None:
    def read() -> str:
        details = rest.get(f"{CLUSTERS}/{segment(cluster.moid)}", f"read the Supervisor of '{cluster.name}'")
        if details["config_status"] == "ERROR":
            notes = " ".join(message_text(item.get("details")) for item in details.get("messages") or ())
            raise TaskFailed(
                f"The Supervisor of '{cluster.name}' accepted the change, but reports an error. {notes}".strip()
            )
        return str(details["config_status"])

    what = f"the Supervisor of '{cluster.name}' to apply the change to its file volumes"
    wait_until(read, lambda status: "it is configuring" if status == "CONFIGURING" else None, what, timeout)


def _own_route(rest: Rest, cluster: Entity) -> str:
    for item in rest.get(f"{SUPERVISORS}/summaries", "list the Supervisors")["items"]:
        path = f"{SUPERVISORS}/{segment(item['supervisor'])}"
        if any(cluster.moid in zone["clusters"] for zone in rest.get(f"{path}/topology", "read a Supervisor's zones")):
            return f"{path}/workloads/storage/cloud-native/file-volumes"
    raise NotFound(f"No Supervisor has cluster '{cluster.name}' in one of its zones.")
