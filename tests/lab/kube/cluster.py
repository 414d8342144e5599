"""A Kubernetes cluster that runs pods: a plain one, or a workload cluster of the Supervisor."""

from __future__ import annotations

import secrets
import ssl
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Callable

from .. import tls
from ..vcenter.model import Vm
from ..vcenter.state import State
from . import discovery, helm_release, legacy_operator, volumes
from .cleanup import cluster_scoped_paths, remove_additions
from .control_plane import ControlPlane, kubeconfig
from .controller import Controller
from .front import Front, Identity, refusal
from .gpu_operator import GpuOperator
from .guests import Guest
from .kubelet import Kubelets
from .machine import DEFAULT_NODES, Faults, Node, Surroundings
from .network_operator import NetworkOperator
from .objects import encode, name_of
from .serving import Reply, Request, Server
from .waiting import eventually

ADMINISTRATOR = Identity("kubernetes-admin", ("system:masters",))
WATCHED = {
    "nodes": "/api/v1/nodes",
    "pods": "/api/v1/pods",
    "secrets": "/api/v1/secrets?fieldSelector=type!%3Dhelm.sh/release.v1",
    "configmaps": "/api/v1/configmaps",
    "daemonsets": "/apis/apps/v1/daemonsets",
    "policies": "/apis/nvidia.com/v1/clusterpolicies",
    "nic_policies": "/apis/mellanox.com/v1alpha1/nicclusterpolicies",
    **volumes.WATCHED,
}


class KubeCluster:
    def __init__(
        self,
        nodes: Iterable[Node] = DEFAULT_NODES,
        pod_security: str = "restricted",
        errors: list[str] | None = None,
        storage: volumes.Storage | None = None,
    ) -> None:
        self.errors = [] if errors is None else errors
        self._initial_nodes = tuple(nodes)
        self._initial_storage = storage or volumes.Storage()
        self.storage = replace(self._initial_storage, shares=[])
        self._pod_security = pod_security
        self._surroundings = Surroundings()
        self._guests: dict[str, Guest] = {}
        self._stack = ExitStack()
        self._server: Server | None = None
        self.faults = self._surroundings.faults
        self.nodes = self._surroundings.nodes
        self.identify_token: Callable[[str], Identity | None] = lambda token: None

    def __enter__(self) -> KubeCluster:
        self.launch()
        try:
            self.finish_starting()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    @property
    def registries(self) -> dict[str, tuple[str, str]]:
        return self._surroundings.registries

    @registries.setter
    def registries(self, value: dict[str, tuple[str, str]]) -> None:
        self._surroundings.registries = value

    def launch(self) -> None:
        """The quick part of starting. From here on stop() may be called, from any thread."""
        self._plane = ControlPlane(pod_security=self._pod_security)
        self._stack.callback(self._plane.stop)
        self.api = self._plane.api
        self._controller = Controller(self.api, WATCHED, self._reconcile, self._inputs, self.errors)
        self._stack.callback(self._controller.stop)
        self._kubelets = Kubelets(self.api, self._controller, self._surroundings)
        self._operator = GpuOperator(self.api, self._controller, self._surroundings)
        self._network_operator = NetworkOperator(self.api, self._controller, self._surroundings)
        self._provisioner = volumes.Provisioner(self.api, self._controller)
        logs = Server(self._kubelets.answer, tls.authority().server_context)
        self._stack.callback(logs.stop)
        self._kubelets.port = logs.port
        self._front = Front(self.api, self._identify, self._veto)
        self.log = self._front.log
        self.fail_requests = self._front.fail_requests
        self.drop_replies = self._front.drop_replies
        self.before_request = self._front.before_request
        self.clear_faults = self._front.clear_faults
        self.intercept = self._front.intercept
        self._stack.callback(self.close_endpoint)
        self.open_endpoint("lab")

    def finish_starting(self) -> None:
        self._plane.start()
        self._baseline = set(cluster_scoped_paths(self.api))
        self._provisioner.publish_classes(self.storage)
        self._controller.start()
        for node in self._initial_nodes:
            self.add_node(node)

    def stop(self) -> None:
        self._stack.close()

    def open_endpoint(self, name: str) -> None:
        """Listen on a new port under a new CA, so that nothing issued for an earlier cluster works."""
        self.close_endpoint()
        self._authority = authority = tls.Authority()
        authority.server_context.load_verify_locations(authority.ca_path)
        authority.server_context.verify_mode = ssl.CERT_OPTIONAL
        self._server = Server(self._answer, authority.server_context)
        self.url, self.address, self.ca_path = self._server.url, self._server.address, authority.ca_path
        self.token = secrets.token_hex(16)
        self.context = f"{name}-admin@{name}"
        certificate = authority.issue(ADMINISTRATOR.user, organizations=ADMINISTRATOR.groups)
        user = {
            "client-certificate-data": encode(Path(certificate.cert_path).read_text()),
            "client-key-data": encode(Path(certificate.key_path).read_text()),
        }
        self.kubeconfig = str(self._plane.folder / "admin.kubeconfig")
        Path(self.kubeconfig).touch(0o600)
        Path(self.kubeconfig).write_text(kubeconfig(name, self.url, self.ca_path, user))

    def close_endpoint(self) -> None:
        if self._server:
            self._server.stop()
            self._server = None

    def add_node(self, node: Node) -> None:
        with self._controller.lock:
            self._kubelets.register(node)
            self.nodes[node.name] = node

    def add_vm_node(self, node: Node, state: State, vm: Vm) -> None:
        guest = Guest(state, vm, node.ready)
        with self._controller.lock:
            self.add_node(guest.changed(node))
            self._guests[node.name] = guest

    def remove_node(self, name: str) -> None:
        with self._controller.lock:
            self._guests.pop(name, None)
            self.nodes.pop(name, None)
            self._surroundings.mig_layouts.pop(name, None)
            self.api.delete(f"/api/v1/nodes/{name}")

    def leave_release(
        self, status: str, name: str = "gpu-operator", namespace: str = "gpu-operator", age_seconds: float = 3600
    ) -> None:
        helm_release.leave_release(self.api, status, name, namespace, age_seconds)

    def install_legacy_operator(self, driver_version: str = "460.32.03") -> None:
        legacy_operator.install(self.api, driver_version)

    def reset(self, nodes: Iterable[Node] | None = None) -> None:
        with self._controller.lock:
            vars(self.faults).update(vars(Faults()))
            self.registries = {}
            self._front.reset()
            remove_additions(self.api, self._baseline)
            for node in self.api.items("/api/v1/nodes"):
                self.remove_node(name_of(node))
            self.nodes.clear()
            self._surroundings.mounted.clear()
            # A pass over stale copies would bring some of it back.
            kinds = ("nodes", "policies", "nic_policies", "claims")
            eventually(lambda: not any(map(self._controller.all, kinds)), what="the watches")
            self.storage = replace(self._initial_storage, shares=[])
            self._provisioner.reset()
            self._provisioner.publish_classes(self.storage)
            for node in self._initial_nodes if nodes is None else nodes:
                self.add_node(node)

    def _inputs(self) -> object:
        return repr((self._surroundings, self.storage, [guest.facts() for guest in list(self._guests.values())]))

    def _reconcile(self) -> None:
        for name, guest in self._guests.items():
            if node := guest.changed(self.nodes[name]):
                self.add_node(node)
        self._provisioner.reconcile(self.storage)
        self._kubelets.reconcile()
        self._operator.reconcile()
        self._network_operator.reconcile()

    def _answer(self, request: Request) -> Reply | None:
        reply = self._front.answer(request)
        if discovery.is_crd_from_helm(request):
            discovery.wait_until_served(self.api)
        return reply

    def _identify(self, request: Request) -> Identity | None:
        token = request.credential("bearer")
        if request.has_client_certificate or token == self.token:
            return ADMINISTRATOR
        return self.identify_token(token)

    def _veto(self, request: Request) -> Reply | None:
        if self.faults.helm_fails and request.method != "GET" and request.path.startswith("/apis/nvidia.com/"):
            return refusal(403, 'admission webhook "policy.example.com" denied the request: the cluster is frozen')
        return None
