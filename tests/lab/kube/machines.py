"""The machines of one Cluster. Each is a VM in the lab's vCenter first, and a Node only after that."""

from __future__ import annotations

import secrets
from collections import Counter
from dataclasses import dataclass

from ..vcenter.capacity import NoRoom
from ..vcenter.catalog import VGPU_TYPES
from ..vcenter.model import PciDevice, Vm
from ..vcenter.state import State
from .api import ApiError
from .cluster import KubeCluster
from .machine import Node
from .objects import Json, dig, name_of, namespace_of
from .topology import CONTROL_PLANE, Group, groups_of


@dataclass(eq=False)
class Machine:
    name: str
    group: Group
    vm: Vm | None = None
    node: Node | None = None
    # Why it has no VM, or no Node.
    problem: str = ""

    @property
    def ready(self) -> bool:
        return self.node is not None and self.node.ready


class MachineSet:
    def __init__(self, cluster: Json, state: State, workload: KubeCluster) -> None:
        self._name = name_of(cluster)
        self._namespace = namespace_of(cluster)
        self.machines = [
            Machine(name, group)
            for group in groups_of(cluster)
            for name in state.node_vms.pop((self._namespace, self._name, group.name), ())
        ]
        self._state = state
        self._workload = workload

    def of(self, group_name: str) -> list[Machine]:
        return [machine for machine in self.machines if machine.group.name == group_name]

    def desired(self, group: Group) -> int:
        return group.replicas(sum(machine.group.template == group.template for machine in self.of(group.name)))

    @property
    def initialized(self) -> bool:
        return any(machine.node for machine in self.of(CONTROL_PLANE))

    def match(self, groups: list[Group]) -> bool:
        """Whether the machines are all Ready, and exactly those that the groups ask for."""
        wanted = Counter({(group.name, group.template, True): self.desired(group) for group in groups})
        return +wanted == Counter((it.group.name, it.group.template, it.ready) for it in self.machines)

    def step(self, cluster: Json, workers_join: bool) -> bool:
        """Move every machine one stage on, and say whether anything happened."""
        before = self._stages()
        groups = groups_of(cluster)
        # Without a pod network the CNI crashes, and no node becomes Ready.
        has_network = bool(dig(cluster, "spec", "clusterNetwork", "pods", "cidrBlocks"))
        initialized = self.initialized
        for machine in list(self.machines):
            is_worker = machine.group.name != CONTROL_PLANE
            if machine.group.name not in (group.name for group in groups):
                self._remove(machine)
            elif machine.vm is None and (initialized or not is_worker):
                self._place(machine)
            elif machine.vm and machine.node is None and (workers_join or not is_worker):
                self._join(machine, _node(machine, has_network))
        # Pools wait until the control plane has the new version.
        upgrading = any(machine.group.version != groups[0].version for machine in self.of(CONTROL_PLANE))
        for group in groups[:1] if upgrading else groups:
            self._resize(group)
        return self._stages() != before

    def remove_all(self) -> None:
        for machine in list(self.machines):
            self._remove(machine)

    def _stages(self) -> list[tuple[str, bool, bool]]:
        return [(machine.name, machine.vm is None, machine.node is None) for machine in self.machines]

    def _resize(self, group: Group) -> None:
        desired = self.desired(group)
        # Those that are ready come first, so the others are the first to go.
        members = sorted(self.of(group.name), key=lambda machine: not machine.ready)
        current = [machine for machine in members if machine.group.template == group.template]
        outdated = [machine for machine in members if machine not in current]
        for machine in current[desired:]:
            self._remove(machine)
        rolls = group.strategy.get("type") != "OnDelete"
        for machine in reversed(outdated):
            remaining = self.of(group.name)
            spare = sum(other.ready for other in remaining) - (desired - group.max_unavailable(desired))
            if (spare > 0 or not machine.ready) if rolls else len(remaining) > desired:
                self._remove(machine)
        room = desired + (group.surge(desired) if rolls else 0) - len(self.of(group.name))
        prefix = "-".join(filter(None, (self._name, group.name)))[:50]
        missing = range(min(desired - len(current), room))
        self.machines += [Machine(f"{prefix}-{group.template}-{secrets.token_hex(3)}", group) for index in missing]

    def _place(self, machine: Machine) -> None:
        try:
            machine.vm = self._state.place_supervisor_vm(
                machine.name, self._namespace, machine.group.variables["vmClass"], self._name
            )
            machine.problem = ""
        except NoRoom as error:
            machine.problem = str(error)

    def _join(self, machine: Machine, node: Node) -> None:
        try:
            self._workload.add_vm_node(node, self._state, machine.vm)
            machine.node = node
        except ApiError as error:
            # A label or taint that Kubernetes does not accept.
            if error.status != 422:
                raise
            machine.problem = f"The kubelet cannot register its Node: {error}"

    def _remove(self, machine: Machine) -> None:
        if machine.node:
            self._workload.remove_node(machine.name)
        self._state.remove_vm(machine.name, self._namespace)
        self.machines.remove(machine)


def _node(machine: Machine, ready: bool) -> Node:
    group = machine.group
    return Node(
        machine.name,
        os=group.system[0],
        os_version=group.system[1],
        labels=group.node_labels,
        taints=group.node_taints,
        control_plane=group.name == CONTROL_PLANE,
        ready=ready,
        kubernetes_version=group.version,
        nics=tuple(device.id for device in _passed_through(machine.vm) if device.card.is_nic),
        **_gpus(machine.vm),
    )


def _passed_through(vm: Vm) -> list[PciDevice]:
    held = {device.address for device in vm.devices if device.kind != "vgpu"}
    return [device for device in vm.host.devices if device.address in held]


def _gpus(vm: Vm) -> Json:
    if vm.vgpus and vm.vgpus[0] in VGPU_TYPES:
        profile = vm.vgpus[0]
        product, memory = profile.upper().replace("_", "-"), VGPU_TYPES[profile].size_gb
        return {"gpu": "vgpu", "gpus": len(vm.vgpus), "product": product, "memory_mib": memory * 1024}
    gpus = [device.card for device in _passed_through(vm) if device.card.is_gpu]
    if not gpus:
        return {}
    product = gpus[0].name.replace(" ", "-")
    return {"gpu": "passthrough", "gpus": len(gpus), "product": product, "memory_mib": gpus[0].memory_gb * 1024}
