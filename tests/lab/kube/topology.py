"""A Cluster's spec, in either API version, as groups of like machines."""

from __future__ import annotations

import math
from dataclasses import dataclass

from .objects import Json, dig, fingerprint
from .releases import OS_ANNOTATION, selected_systems

AUTOSCALER_MIN = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
AUTOSCALER_MAX = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
# No pool can have this name.
CONTROL_PLANE = ""
NODE_LABEL_DOMAINS = ("node-role.kubernetes.io", "node-restriction.kubernetes.io", "node.cluster.x-k8s.io")
MACHINE_VARIABLES = ("vmClass", "storageClass", "volumes", "node", "osConfiguration", "proxy", "trust", "ntp")
POOL_VARIABLES = ("nodePoolVolumes", "nodePoolLabels", "nodePoolTaints")


@dataclass(frozen=True)
class Group:
    name: str
    path: str
    spec: Json
    # Cluster variables with this group's overrides, each of which replaces a whole variable.
    variables: Json
    version: str

    @property
    def annotations(self) -> dict[str, str]:
        return dig(self.spec, "metadata", "annotations", default={})

    @property
    def system(self) -> tuple[str, str] | None:
        return next(iter(selected_systems(self.annotations.get(OS_ANNOTATION))), None)

    @property
    def template(self) -> str:
        """Changes when the group's machines have to be replaced."""
        names = (*MACHINE_VARIABLES, *(POOL_VARIABLES if self.name else ("controlPlaneVolumes",)))
        values = [self.variables.get(name) or None for name in names]
        return fingerprint([values, self.version, self.system, self.spec.get("failureDomain")], 5)

    @property
    def node_labels(self) -> dict[str, str]:
        declared = dig(self.spec, "metadata", "labels", default={})
        old_style = self.variables.get("nodePoolLabels", []) if self.name else []
        return {
            **{key: value for key, value in declared.items() if key.split("/")[0].endswith(NODE_LABEL_DOMAINS)},
            **{entry["key"]: entry.get("value", "") for entry in old_style},
            **dig(self.variables, "node", "labels", default={}),
        }

    @property
    def node_taints(self) -> list[Json]:
        old_style = self.variables.get("nodePoolTaints", []) if self.name else []
        return [*old_style, *dig(self.variables, "node", "taints", default=[])]

    @property
    def strategy(self) -> Json:
        return dig(self.spec, "rollout", "strategy") or self.spec.get("strategy", {})

    def replicas(self, existing: int) -> int:
        if "replicas" in self.spec:
            return self.spec["replicas"]
        size = max(existing, int(self.annotations.get(AUTOSCALER_MIN, 1)))
        return min(size, int(self.annotations.get(AUTOSCALER_MAX, size)))

    def surge(self, replicas: int) -> int:
        return math.ceil(_share(dig(self.strategy, "rollingUpdate", "maxSurge", default=1), replicas))

    def max_unavailable(self, replicas: int) -> int:
        allowed = math.floor(_share(dig(self.strategy, "rollingUpdate", "maxUnavailable", default=0), replicas))
        return allowed if allowed or self.surge(replicas) else 1


def by_name(variables: list[Json] | None) -> Json:
    return {entry["name"]: entry["value"] for entry in variables or []}


def groups_of(cluster: Json) -> list[Group]:
    """The control plane, then the node pools."""
    topology = cluster["spec"]["topology"]
    parts = [(CONTROL_PLANE, "spec.topology.controlPlane", topology.get("controlPlane", {}))]
    for pool in dig(topology, "workers", "machineDeployments", default=[]):
        parts.append((pool["name"], f"spec.topology.workers.machineDeployments[{pool['name']}]", pool))
    shared = by_name(topology.get("variables"))
    return [
        Group(name, path, spec, {**shared, **by_name(dig(spec, "variables", "overrides"))}, topology["version"])
        for name, path, spec in parts
    ]


def class_of(cluster: Json) -> tuple[str, str | None]:
    topology = cluster["spec"]["topology"]
    if "classRef" in topology:
        return topology["classRef"]["name"], topology["classRef"].get("namespace")
    return topology["class"], topology.get("classNamespace")


def set_class(cluster: Json, name: str, namespace: str) -> None:
    topology = cluster["spec"]["topology"]
    if "classRef" in topology:
        topology["classRef"] = {"name": name, "namespace": namespace}
    else:
        topology.update({"class": name, "classNamespace": namespace})


def _share(amount: int | str, replicas: int) -> float:
    return amount if isinstance(amount, int) else replicas * int(amount.rstrip("%")) / 100
