"""A workload cluster: its Cluster object, and the Nodes that follow from it."""

from __future__ import annotations

import copy
from pathlib import Path

import yaml

from ..kube.cluster import KubeCluster
from ..kube.machine import Node
from .configuration import KINDS, Json, machine
from .hardware import gpus_of

CONTROL_PLANE = "control-plane"


class Workload:
    """`manifest` is what was asked for. The sizes that the CLI reports follow it, and then the machines do."""

    def __init__(self, platform: str, manifest: Json, kube: KubeCluster) -> None:
        self.platform, self.manifest, self.kube = platform, manifest, kube
        self.name, self.namespace = manifest["metadata"]["name"], manifest["metadata"]["namespace"]
        self.topology = manifest["spec"]["topology"]
        self.deleting = False
        self.status: str | None = None
        self._sizes = self._asked_sizes()
        self._machines: dict[str, list[str]] = {}

    @property
    def pools(self) -> dict[str, Json]:
        return {pool["name"]: pool for pool in self.topology["workers"]["machineDeployments"]}

    def add_pool(self, name: str, replicas: int, instance_type: str) -> None:
        """As `tanzu cluster node-pool set` would, on AWS."""
        overrides = {"overrides": [{"name": "worker", "value": {"instanceType": instance_type}}]}
        pool = {**copy.deepcopy(self.pools["md-0"]), "name": name, "replicas": replicas, "variables": overrides}
        self.topology["workers"]["machineDeployments"].append(pool)
        self.settle()

    def step(self, workers_join: bool) -> None:
        if self._sizes != self._asked_sizes():
            self._sizes = self._asked_sizes()
        else:
            self.settle(workers_join)

    def settle(self, workers_join: bool = True) -> None:
        self._sizes = self._asked_sizes()
        for part, size in self._sizes.items():
            names = self._machines.setdefault(part, [])
            while len(names) > size:
                self.kube.remove_node(names.pop())
            while len(names) < size and (workers_join or part == CONTROL_PLANE):
                names.append(f"{self.name}-{part}-{len(names) + 1}")
                self._join(part, names[-1])

    def row(self) -> Json:
        ready = {part: len(self._machines.get(part, ())) for part in self._sizes}
        ready_workers, workers = (sum(counts[pool] for pool in self._pool_names()) for counts in (ready, self._sizes))
        status = "running" if ready == self._sizes else "updating" if ready_workers or not workers else "creating"
        return {
            "name": self.name,
            "namespace": self.namespace,
            "status": "deleting" if self.deleting else self.status or status,
            "plan": self.manifest["metadata"].get("annotations", {}).get("tkg/plan", ""),
            "controlplane": f"{ready[CONTROL_PLANE]}/{self._sizes[CONTROL_PLANE]}",
            "workers": f"{ready_workers}/{workers}" if workers else "",
            "kubernetes": self.topology["version"].partition("-tkg")[0],
            "roles": [],
            "tkr": self.topology["version"].replace("+", "---"),
            "labels": {"tkg.tanzu.vmware.com/cluster-name": self.name},
        }

    def machine_deployments(self) -> list[Json]:
        deployments = []
        for pool in self._pool_names():
            count = len(self._machines.get(pool, ()))
            status = dict.fromkeys(("replicas", "readyReplicas", "updatedReplicas"), count) if count else {}
            metadata = {"name": pool, "namespace": self.namespace}
            template = {
                "spec": {"infrastructureRef": {"kind": KINDS[self.platform].replace("Cluster", "MachineTemplate")}}
            }
            spec = {"replicas": self._sizes[pool], "template": template}
            deployments.append({"metadata": metadata, "spec": spec, "status": status})
        return deployments

    def admin_kubeconfig(self) -> Json | None:
        if not self._machines.get(CONTROL_PLANE):
            return None
        source = yaml.safe_load(Path(self.kube.kubeconfig).read_text())
        user = f"{self.name}-admin"
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": f"{user}@{self.name}",
            "clusters": [{**source["clusters"][0], "name": self.name}],
            "users": [{**source["users"][0], "name": user}],
            "contexts": [{"name": f"{user}@{self.name}", "context": {"cluster": self.name, "user": user}}],
        }

    def _pool_names(self) -> list[str]:
        return [part for part in self._sizes if part != CONTROL_PLANE]

    def _asked_sizes(self) -> dict[str, int]:
        parts = {CONTROL_PLANE: self.topology["controlPlane"], **self.pools}
        return {name: part["replicas"] for name, part in parts.items()}

    def _join(self, part: str, name: str) -> None:
        is_control_plane = part == CONTROL_PLANE
        if is_control_plane:
            settings = machine(self.platform, self.topology, self.topology["controlPlane"], "controlPlane")
        else:
            settings = machine(self.platform, self.topology, self.pools[part], "worker")
        count, product = gpus_of(self.platform, settings)
        node = Node(
            name,
            gpu="passthrough" if count else None,
            gpus=count or 1,
            product=product,
            os=settings["os"],
            os_version=settings["os_version"],
            labels={"node.kubernetes.io/instance-type": settings["type"]},
            control_plane=is_control_plane,
            kubernetes_version=self.topology["version"].partition("-tkg")[0],
        )
        self.kube.add_node(node)
        annotations = {"cluster.x-k8s.io/owner-name": f"{self.name}-{part}-x7k2p-5d9c8b7f64"}
        patch = {"metadata": {"annotations": annotations}, "spec": {"providerID": f"{self.platform}:///{name}"}}
        self.kube.api.patch(f"/api/v1/nodes/{name}", patch)
