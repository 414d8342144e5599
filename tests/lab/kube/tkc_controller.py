"""The controller of TanzuKubernetesClusters: it keeps a Cluster behind each, and reports on that Cluster's machines."""

from __future__ import annotations

from .api import Api, tolerating_races
from .cluster_api import ClusterApi
from .cluster_status import old_state, tally
from .controller import Controller
from .generations import Generation
from .objects import Json, dig, fingerprint, is_deleting, name_of, namespace_of, owned_by, path_of, stamped
from .tkc import cluster_behind, is_behind_a_tkc, release_of
from .topology import groups_of

FINALIZER = "tanzukubernetescluster.run.tanzu.vmware.com"
SPEC_HASH = "run.tanzu.vmware.com/spec-hash"


class TkcController:
    def __init__(self, api: Api, cache: Controller, generation: Generation, cluster_api: ClusterApi) -> None:
        self._api = api
        self._cache = cache
        self._generation = generation
        self._cluster_api = cluster_api

    def reconcile(self) -> None:
        for tkc in () if self._cluster_api.faults.paused else self._cache.all("tkcs"):
            with tolerating_races():
                self._reconcile(tkc)

    def status_of(self, tkc: Json) -> Json:
        previous = tkc.get("status", {})
        provisioned = self._cluster_api.clusters.get((namespace_of(tkc), name_of(tkc)))
        if is_deleting(tkc) or provisioned is None:
            return {**previous, "phase": "deleting" if is_deleting(tkc) else "creating"}
        machines = provisioned.machines
        groups = groups_of(cluster_behind(tkc, self._generation))
        control_plane, workers = tally(groups[:1], machines), tally(groups[1:], machines)
        settled, message = machines.match(groups), tally(groups, machines).message
        conditions = [
            old_state("Ready", settled, "WaitingForMachines", message),
            old_state("ControlPlaneReady", control_plane.settled, "WaitingForMachines", control_plane.message),
            old_state("NodePoolsReady", workers.settled, "NodePoolsUpdating", workers.message),
            old_state("AddonsReady", machines.initialized, "WaitingForControlPlane"),
            old_state("NodesHealthy", machines.initialized and not message, "WaitingForNodesHealthy", message),
        ]
        underway = "updating" if previous.get("phase") in ("running", "updating") else "creating"
        status = {
            **previous,
            "phase": "running" if settled else underway,
            "conditions": stamped(conditions, previous.get("conditions", [])),
            "totalWorkerReplicas": workers.desired,
        }
        if provisioned.reachable:
            host, port = provisioned.workload.cluster.address.split(":")
            status["apiEndpoints"] = [{"host": host, "port": int(port)}]
        if control_plane.settled:
            status["version"] = release_of(tkc, self._generation).version
        return status

    def _reconcile(self, tkc: Json) -> None:
        cluster = self._cache.one("clusters", name_of(tkc), namespace_of(tkc))
        finalizers = tkc["metadata"].get("finalizers", [])
        if is_deleting(tkc):
            self._delete(tkc, [name for name in finalizers if name != FINALIZER])
        elif FINALIZER not in finalizers:
            self._set_finalizers(tkc, [*finalizers, FINALIZER])
        elif cluster and not is_behind_a_tkc(cluster):
            taken = old_state("Ready", False, "ClusterExists", "A Cluster of this name already exists")
            previous = dig(tkc, "status", "conditions", default=[])
            self._api.set_status(tkc, {"phase": "failed", "conditions": stamped([taken], previous)})
        else:
            wanted = owned_by(tkc, cluster_behind(tkc, self._generation))
            wanted["metadata"]["annotations"] = {SPEC_HASH: fingerprint(wanted)}
            if dig(cluster, "metadata", "annotations", SPEC_HASH) != wanted["metadata"]["annotations"][SPEC_HASH]:
                self._api.apply(wanted)
            self._api.set_status(tkc, self.status_of(tkc))

    def _delete(self, tkc: Json, other_finalizers: list[str]) -> None:
        # Not from the cache, which may not have seen a Cluster that was just made.
        cluster = self._api.get(path_of(cluster_behind(tkc, self._generation)))
        if cluster and is_behind_a_tkc(cluster):
            if not is_deleting(cluster):
                self._api.delete(path_of(cluster))
            self._api.set_status(tkc, self.status_of(tkc))
        else:
            self._set_finalizers(tkc, other_finalizers)

    def _set_finalizers(self, tkc: Json, finalizers: list[str]) -> None:
        version = tkc["metadata"]["resourceVersion"]
        self._api.patch(path_of(tkc), {"metadata": {"resourceVersion": version, "finalizers": finalizers}})
