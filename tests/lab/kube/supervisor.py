"""The Supervisor of a lab vCenter: its login, its API server, and the workload clusters under it."""

from __future__ import annotations

import json
import re
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import tls
from ..vcenter.state import State
from . import tkc
from .admission import Admission, webhook_configurations
from .api import ApiError
from .cluster import ADMINISTRATOR, KubeCluster
from .cluster_api import ClusterApi, ClusterApiFaults
from .cluster_classes import CLASS_SETS, NO_CLASSES
from .control_plane import ControlPlane
from .controller import Controller
from .front import Front, Identity, LoggedRequest
from .generations import GENERATIONS, Generation
from .manifests import cluster_manifest, tkc_manifest
from .objects import Json, collection_path, encode, has_condition, path_of
from .releases import release_objects, vsphere_7_release
from .serving import Reply, Request, Server, json_reply, text_reply
from .supervisor_crds import supervisor_crds
from .tenancy import Tenancy, identity_of, publish, tenants_of
from .tkc_controller import TkcController
from .tokens import Tokens
from .topology import groups_of
from .vm_operator import VmOperator
from .waiting import eventually
from .workloads import Workloads

TOKEN_SECONDS = 10 * 3600
AUDIENCE = "vmware-tes:vc:vns:k8s"
PROBE_PATH = re.compile(r"/namespaces/[^/]+/((pods|jobs)(/[^/]+)?|persistentvolumeclaims(/gpuops-probe-[^/]+)?)$")


@dataclass
class Login:
    user: str
    workload_cluster: str | None
    namespace: str | None
    status: int


class Supervisor:
    def __init__(
        self,
        state: State,
        cluster_api: str | Generation = "v1beta2",
        variables: str = "new",
        upstream: str | Path | None = None,
    ) -> None:
        if isinstance(cluster_api, str) and cluster_api not in GENERATIONS:
            raise ValueError(f"cluster_api is {cluster_api!r}; use one of {', '.join(GENERATIONS)}")
        if variables not in CLASS_SETS:
            raise ValueError(f"variables is {variables!r}; use one of {', '.join(CLASS_SETS)}")
        self._generation = generation = GENERATIONS[cluster_api] if isinstance(cluster_api, str) else cluster_api
        self.api_version = generation.cluster_api
        self.errors: list[str] = []
        self.logins: list[Login] = []
        self.token_seconds: float = TOKEN_SECONDS
        self._state = state
        self._variables = "old" if generation.tkc_version else variables
        self._classes = NO_CLASSES if generation.is_vsphere_7 else CLASS_SETS[self._variables]
        self._crds = supervisor_crds(generation, Path(upstream) if upstream else None)
        self._tokens = Tokens()

    def __enter__(self) -> Supervisor:
        with ExitStack() as stack:
            plane = ControlPlane(runs_pods=False)
            stack.callback(plane.stop)
            self.api = plane.api
            self._workloads = Workloads(self.errors)
            stack.callback(self._workloads.stop)
            self._workloads.warm_up()
            plane.start()
            self._start_controllers(stack)
            self._open_front(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    @property
    def requests(self) -> list[LoggedRequest]:
        live = [entry.workload.cluster for entry in list(self._cluster_api.clusters.values()) if entry.reachable]
        workload_requests = [request for cluster in live for request in cluster.log.requests]
        return [*self.log.requests, *self._cluster_api.requests_to_deleted, *workload_requests]

    @property
    def writes(self) -> list[LoggedRequest]:
        return [request for request in self.requests if request.is_write]

    @property
    def addresses(self) -> list[str]:
        """Its own, and those of its workload clusters."""
        live = [entry.workload.cluster for entry in list(self._cluster_api.clusters.values()) if entry.reachable]
        return [self.address, *(cluster.address for cluster in live)]

    def expire_tokens(self) -> None:
        self._tokens.expire_all()

    def cluster_path(self, namespace: str, name: str) -> str:
        return f"{self._collection(namespace)}/{name}"

    def workload(self, namespace: str, name: str) -> KubeCluster:
        return eventually(lambda: self._reachable(namespace, name), 180, f"the API server of {namespace}/{name}")

    def manifest(self, namespace: str, name: str, pools: dict[str, tuple[str, int]], **options: Any) -> Json:
        if self._generation.tkc_version:
            return tkc_manifest(self._generation, namespace, name, pools, **options)
        return cluster_manifest(
            self.api_version, self._classes.in_every_namespace[0], namespace, name, pools, **options
        )

    def add_cluster(self, manifest: Json) -> None:
        self._tenancy.sync()
        self.api.add(manifest)

    def create_cluster(
        self,
        namespace: str,
        name: str,
        pools: dict[str, tuple[str, int]] | None = None,
        wait: bool = True,
        **options: Any,
    ) -> KubeCluster:
        self.add_cluster(self.manifest(namespace, name, {"gpu": ("l4-12c", 2)} if pools is None else pools, **options))
        workload = self.workload(namespace, name)
        if wait:
            self.wait_for_cluster(namespace, name)
        return workload

    def wait_for_cluster(self, namespace: str, name: str) -> Json:
        """Return the Cluster once every machine of its present spec is a Ready Node, and its status says so."""

        def settled() -> Json | None:
            with self._controller.lock:
                cluster = self.api.get(self.cluster_path(namespace, name))
                provisioned = self._cluster_api.clusters.get((namespace, name))
                if cluster and self._generation.tkc_version:
                    status = self._tkcs.status_of(cluster)
                    return cluster if status["phase"] == "running" and cluster.get("status") == status else None
                done = cluster and provisioned and provisioned.machines.match(groups_of(cluster))
                return cluster if done and cluster.get("status") == self._cluster_api.status_of(cluster) else None

        return eventually(settled, 180, f"cluster {namespace}/{name} to settle")

    def clear_logs(self) -> None:
        self.logins.clear()
        self.log.clear()
        self._cluster_api.requests_to_deleted.clear()
        for provisioned in list(self._cluster_api.clusters.values()):
            provisioned.workload.cluster.log.clear()

    def reset(self) -> None:
        vars(self.faults).update(vars(ClusterApiFaults()))
        self.token_seconds = TOKEN_SECONDS
        self._front.reset()
        for path in dict.fromkeys((self._collection(), collection_path(self.api_version, "clusters"))):
            for cluster in self.api.items(path):
                self.api.delete(path_of(cluster))
            eventually(lambda path=path: not self.api.items(path), what="all clusters to go")
        eventually(lambda: not self._cluster_api.clusters, what="all workload clusters to stop")
        self.clear_logs()

    def _collection(self, namespace: str = "") -> str:
        """The path of the TanzuKubernetesClusters where those are served, and otherwise of the Clusters."""
        if self._generation.tkc_version:
            return collection_path(self._generation.tanzu_api, tkc.PLURAL, namespace)
        return collection_path(self.api_version, "clusters", namespace)

    def _start_controllers(self, stack: ExitStack) -> None:
        watched = {
            "clusters": collection_path(self.api_version, "clusters"),
            "pools": collection_path(self.api_version, "machinedeployments"),
            "vms": collection_path(self._generation.vm_operator_api, "virtualmachines"),
            **({"tkcs": self._collection()} if self._generation.tkc_version else {}),
        }
        self._controller = Controller(self.api, watched, self._reconcile, self._inputs, self.errors)
        self._tenancy = Tenancy(self.api, self._state, self._generation, self._classes)
        with_counts = self._variables == "new"
        self._cluster_api = ClusterApi(
            self.api, self._controller, self._state, self._workloads, self._identify_on_workload, with_counts
        )
        self.faults = self._cluster_api.faults
        self._vm_operator = VmOperator(self.api, self._controller, self._state, self._generation)
        self._tkcs = TkcController(self.api, self._controller, self._generation, self._cluster_api)
        admission = Admission(self._generation, self._classes, self._tenancy.tenant, self._cluster_api.upgrading)
        webhooks = Server(admission.answer, tls.authority().server_context)
        stack.callback(webhooks.stop)
        self._install(webhooks.url)
        stack.callback(self._controller.stop)
        self._controller.start()

    def _install(self, webhook_url: str) -> None:
        for resource in (*webhook_configurations(webhook_url, tls.authority().ca_path), *self._crds):
            self.api.add(resource)
        eventually(lambda: all(has_condition(self.api.get(path_of(crd)), "Established") for crd in self._crds))
        for resource in (*self._release_objects(), *self._tenancy.shared_objects()):
            publish(self.api, resource)
        self._tenancy.sync()
        eventually(self._webhooks_refuse, what="the admission webhooks")

    def _release_objects(self) -> list[Json]:
        generation = self._generation
        if generation.is_vsphere_7:
            return [vsphere_7_release(release, generation.tanzu_api) for release in generation.releases]
        return release_objects(generation.releases, as_kubernetes_releases=not generation.tkc_version)

    def _webhooks_refuse(self) -> bool:
        unknown_release = self.manifest("default", "probe", {}, version="v0")
        try:
            self.api.create(f"{self._collection('default')}?dryRun=All", unknown_release)
        except ApiError as error:
            return "denied the request" in str(error)
        return False

    def _open_front(self, stack: ExitStack) -> None:
        self._front = Front(self.api, lambda request: self._tokens.identify(request.credential("bearer"), AUDIENCE))
        self.log = self._front.log
        self.fail_requests = self._front.fail_requests
        self.drop_replies = self._front.drop_replies
        self.before_request = self._front.before_request
        self.clear_faults = self._front.clear_faults
        self.intercept = self._front.intercept
        server = Server(self._answer, tls.authority().server_context)
        stack.callback(server.stop)
        self.url, self.address, self.ca_path = server.url, server.address, tls.authority().ca_path
        for cluster in self._state.clusters:
            if cluster.supervisor:
                cluster.supervisor.endpoint = self.address

    def _inputs(self) -> object:
        return tenants_of(self._state), repr(self.faults)

    def _reconcile(self) -> None:
        self._tenancy.sync()
        self._cluster_api.reconcile()
        self._vm_operator.reconcile(self._cluster_api.clusters)
        if self._generation.tkc_version:
            self._tkcs.reconcile()

    def _answer(self, request: Request) -> Reply | None:
        if request.path == "/lab/requests":
            return json_reply(200, self._counters())
        if request.path == "/wcp/loginbanner":
            return text_reply(200, "")
        # What was just done in vCenter shows in the very next request.
        self._tenancy.sync()
        if request.path == "/wcp/login":
            return self._front.disturbed(request, self._log_in)
        return self._front.answer(request)

    def _log_in(self, request: Request) -> Reply:
        try:
            wanted = dict(json.loads(request.body or "{}"))
        except (TypeError, ValueError):
            return text_reply(400, "Bad Request")
        username, password = request.basic_credentials()
        name, namespace = wanted.get("guest_cluster_name"), wanted.get("guest_cluster_namespace")
        user = self._state.check_credentials(username, password)
        if request.method != "POST":
            reply = text_reply(405, "Method Not Allowed")
        elif user is None:
            reply = text_reply(401, "Unauthorized")
        elif name:
            reply = self._workload_session(identity_of(user), namespace, name)
        else:
            reply = json_reply(200, {"session_id": self._tokens.issue(identity_of(user), AUDIENCE, self.token_seconds)})
        self.logins.append(Login(username, name, namespace, reply.status))
        return reply

    def _workload_session(self, identity: Identity, namespace: str | None, name: str) -> Reply:
        keys = [key for key in list(self._cluster_api.clusters) if key[1] == name and namespace in (None, key[0])]
        workload = self._reachable(*keys[0]) if len(keys) == 1 else None
        if workload is None:
            return text_reply(404, "Not Found")
        session = {
            "session_id": self._tokens.issue(identity, workload.url, self.token_seconds),
            "guest_cluster_server": workload.address,
            "guest_cluster_ca": encode(Path(workload.ca_path).read_text()),
        }
        return json_reply(200, session)

    def _reachable(self, namespace: str, name: str) -> KubeCluster | None:
        provisioned = self._cluster_api.clusters.get((namespace, name))
        return provisioned.workload.cluster if provisioned and provisioned.reachable else None

    def _identify_on_workload(self, token: str, namespace: str, name: str) -> Identity | None:
        """Whoever may edit a vSphere Namespace administers its clusters."""
        workload, tenant = self._reachable(namespace, name), self._tenancy.tenant(namespace)
        identity = self._tokens.identify(token, workload.url) if workload else None
        if identity and tenant and tenant.may_edit(identity):
            return Identity(identity.user, (*identity.groups, *ADMINISTRATOR.groups))
        return identity

    def _counters(self) -> Json:
        writes = self.writes
        lasting = [it for it in writes if not (it.method in ("POST", "DELETE") and PROBE_PATH.search(it.path))]
        return {
            "requests": len(self.requests),
            "logins": len(self.logins),
            "writes": len(lasting),
            "probe_writes": len(writes) - len(lasting),
            "write_log": [f"{request.method} {request.path}" for request in lasting],
        }
