"""What Cluster API reports, including the signs that turn true long before a cluster is usable."""

from __future__ import annotations

from dataclasses import dataclass

from .machines import Machine, MachineSet
from .objects import Json, condition, dig, is_deleting, manifest, name_of, namespace_of, owned_by, stamped
from .topology import Group, groups_of

CLUSTER_LABEL = "cluster.x-k8s.io/cluster-name"
CONTROL_PLANE_LABEL = "cluster.x-k8s.io/control-plane"
POOL_LABEL = "topology.cluster.x-k8s.io/deployment-name"


@dataclass(frozen=True)
class Tally:
    desired: int
    machines: list[Machine]
    up_to_date: int
    available: bool

    @property
    def ready(self) -> int:
        return sum(machine.ready for machine in self.machines)

    @property
    def settled(self) -> bool:
        return self.ready == self.up_to_date == len(self.machines) == self.desired

    @property
    def counts(self) -> Json:
        return {
            "replicas": len(self.machines),
            "readyReplicas": self.ready,
            "availableReplicas": self.ready,
            "upToDateReplicas": self.up_to_date,
        }

    @property
    def message(self) -> str:
        unready = [machine for machine in self.machines if not machine.ready]
        return "\n".join(f"* Machine {it.name}: {it.problem or 'Waiting for a Ready Node'}" for it in unready)


def tally(groups: list[Group], machines: MachineSet) -> Tally:
    members, desired, up_to_date, available = [], 0, 0, True
    for group in groups:
        own, wanted = machines.of(group.name), machines.desired(group)
        needed = wanted - group.max_unavailable(wanted) if group.name else 1
        members += own
        desired += wanted
        up_to_date += sum(machine.group.template == group.template for machine in own)
        available = available and sum(machine.ready for machine in own) >= needed
    return Tally(desired, members, up_to_date, available)


def cluster_status(cluster: Json, machines: MachineSet, provisioned: bool, with_counts: bool) -> Json:
    control_plane_group, *pools = groups_of(cluster)
    control_plane, workers = tally([control_plane_group], machines), tally(pools, machines)
    everything = tally([control_plane_group, *pools], machines)
    conditions = [
        _state("Available", everything.available and not is_deleting(cluster), everything.message),
        _state("InfrastructureReady", provisioned),
        _state("TopologyReconciled", True),
        _state("RemoteConnectionProbe", machines.initialized),
        _state("ControlPlaneInitialized", machines.initialized),
        _state("ControlPlaneAvailable", control_plane.available, control_plane.message),
        _state("WorkersAvailable", workers.available, workers.message),
        _state("ControlPlaneMachinesReady", not control_plane.message, control_plane.message),
        _state("WorkerMachinesReady", not workers.message, workers.message),
        _state("WorkerMachinesUpToDate", workers.up_to_date == len(workers.machines)),
        _state("RollingOut", everything.up_to_date < len(everything.machines)),
        _state("ScalingUp", len(everything.machines) < everything.desired),
        _state("ScalingDown", len(machines.machines) > everything.desired),
        _state("Deleting", is_deleting(cluster)),
    ]
    generation = cluster["metadata"]["generation"]
    current = cluster["apiVersion"].endswith("v1beta2")
    previous = dig(cluster, "status", *(() if current else ("v1beta2",)), "conditions", default=[])
    details = {
        "conditions": [{**entry, "observedGeneration": generation} for entry in stamped(conditions, previous)],
        "controlPlane": {"desiredReplicas": control_plane.desired, **control_plane.counts},
        "workers": {"desiredReplicas": workers.desired, **workers.counts},
    }
    phase = "Deleting" if is_deleting(cluster) else "Provisioned" if provisioned else "Provisioning"
    status = {"phase": phase, "observedGeneration": generation}
    if current:
        milestones = {"infrastructureProvisioned": provisioned, "controlPlaneInitialized": machines.initialized}
        return {**status, **details, "initialization": milestones}
    # Ready says nothing about workers.
    settled = control_plane.settled
    old_conditions = [
        old_state("Ready", settled, "ScalingUp", control_plane.message),
        old_state("ControlPlaneInitialized", machines.initialized, "WaitingForControlPlaneProviderInitialized"),
        old_state("ControlPlaneReady", settled, "ScalingUp", control_plane.message),
        old_state("InfrastructureReady", provisioned, "WaitingForLoadBalancerIP"),
        old_state("TopologyReconciled", True),
    ]
    return {
        **status,
        "conditions": stamped(old_conditions, dig(cluster, "status", "conditions", default=[])),
        "infrastructureReady": provisioned,
        "controlPlaneReady": machines.initialized,
        **({"v1beta2": details} if with_counts else {}),
    }


def machine_object(cluster: Json, machine: Machine) -> Json:
    """The Machine has the name of its VM and its Node."""
    role = {POOL_LABEL: machine.group.name} if machine.group.name else {CONTROL_PLANE_LABEL: ""}
    labels, spec = {CLUSTER_LABEL: name_of(cluster), **role}, {"clusterName": name_of(cluster)}
    return manifest(cluster["apiVersion"], "Machine", machine.name, namespace_of(cluster), labels, spec=spec)


def machine_deployment(cluster: Json, pool: Group, machines: MachineSet) -> Json:
    name = f"{name_of(cluster)}-{pool.name}-{cluster['metadata']['uid'][:5]}"
    labels = {CLUSTER_LABEL: name_of(cluster), POOL_LABEL: pool.name}
    template = {"version": pool.version, "infrastructureRef": {"name": f"{name}-{pool.template}"}}
    spec = {"clusterName": name_of(cluster), "replicas": machines.desired(pool), "template": {"spec": template}}
    resource = manifest(cluster["apiVersion"], "MachineDeployment", name, namespace_of(cluster), labels, spec=spec)
    return owned_by(cluster, resource)


def machine_deployment_status(deployment: Json, pool: Group, machines: MachineSet) -> Json:
    members = tally([pool], machines)
    counts = members.counts
    if deployment["apiVersion"].endswith("v1beta2"):
        conditions = [
            _state("Available", members.available, members.message),
            _state("MachinesReady", not members.message, members.message),
        ]
    else:
        conditions = [
            old_state("Ready", members.available, "WaitingForAvailableMachines", members.message),
            old_state("Available", members.available, "WaitingForAvailableMachines", members.message),
            old_state("MachineSetReady", not members.message, "WaitingForAvailableMachines", members.message),
        ]
        counts["updatedReplicas"] = counts.pop("upToDateReplicas")
        counts["unavailableReplicas"] = max(members.desired, len(members.machines)) - members.ready
    growing, shrinking = members.ready < members.desired, len(members.machines) > members.desired
    return {
        **counts,
        "phase": "ScalingUp" if growing else "ScalingDown" if shrinking else "Running",
        "observedGeneration": deployment["metadata"]["generation"],
        "conditions": stamped(conditions, dig(deployment, "status", "conditions", default=[])),
    }


def _state(kind: str, holds: bool, message: str = "") -> Json:
    return {**condition(kind, holds, kind if holds else f"Not{kind}"), "message": "" if holds else message}


def old_state(kind: str, holds: bool, reason: str = "", message: str = "") -> Json:
    return condition(kind, True) if holds else {**condition(kind, False, reason, message), "severity": "Warning"}
