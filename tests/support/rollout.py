"""The role esxi_gpu without Ansible's process overhead: its own task files, logic and modules."""

from __future__ import annotations

import uuid
from pathlib import Path

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles.kube_target import clusters_on_vsphere
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._sealing import unsealed
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.handover import handed_over
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.shapes import module_options
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, L4, NIC, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import run_module
from ansible_collections.gpuops.vsphere.tests.support.role_tasks import Role, TaskFailed

ROLE = Path(__file__).parents[2] / "roles" / "esxi_gpu"
RolloutFailed = TaskFailed
DECLARED = {"graphics": {"graphics_type": "shared_direct"}, "passthrough": [{"device": NIC, "label": "rdma"}]}
BARE = {"graphics": "shared", "live": False}
FOUR = ["esx01", "esx02", "esx03", "esx04"]


def busy_fleet():
    """Four hosts that need a reboot and one that someone else holds. Two have a pinned VM and one that was off."""
    devices = ["L4", {"model": "L4", "passthrough": True}, "ConnectX-6 Dx"]
    pinned = [
        {"name": "render-{host}", "directpath_devices": [L4], "shutdown_polls": 2},
        {"name": "off-{host}", "directpath_devices": [L4], "power_state": "poweredOff"},
    ]
    return fleet(
        hosts(2, devices=devices, vms=["app-{host}", *pinned], **BARE),
        hosts(2, start=3, vms=["app-{host}"], **BARE),
        host("held", devices=[], in_maintenance=True),
    )


def end_state(vcenter):
    state = vcenter.state
    return {
        "hosts": {
            esx.name: (
                esx.available,
                esx.reboots,
                esx.driver,
                [(item.passthrough_active, item.label, item.active_graphics_type) for item in esx.devices],
            )
            for esx in state.hosts
        },
        "vms": {vm.name: (vm.running, vm.hard_stops) for vm in state.vms},
        "journals": [item.name for item in (*state.hosts, *state.vms) if state.custom_value(item, "gpuops.journal")],
    }


def run_rollout(check=False, **variables):
    """Variables go without their prefix. Gives esxi_gpu_result. Each call is a new run, as from a clean controller."""
    return run_tasks("apply.yml", check, **variables)["esxi_gpu_result"]


def run_tasks(file, check, play_hosts=("localhost",), limit=None, site=None, **variables):
    """The facts that a task file of the role leaves. `site` has variables under their whole names."""
    run_id = uuid.uuid4().hex[:12]

    def call(module, args, scope, check):
        options = module_options(module)
        args.update(handed_over(unsealed(scope["__gpuops_options"]), options))
        if "kubernetes_clusters" in options:
            args.setdefault("kubernetes_clusters", clusters_on_vsphere(site or {}, lambda value: value) or None)
        result = run_module(module, check, **args, **({"run_id": run_id} if "run_id" in options else {}))
        return {**result, "changed": False} if scope.get("__gpuops_preflight") else result

    declared = {f"esxi_gpu_{name}": value for name, value in {"allow_reboot": True, **variables}.items()}
    play = {
        "gpuops_vsphere_cluster": CLUSTER,
        "inventory_hostname": "localhost",
        "ansible_play_batch": ["localhost"],
        "ansible_play_hosts_all": list(play_hosts),
        "ansible_limit": limit,
        "__esxi_gpu_checked": {"check_mode": check},
    }
    role = Role(ROLE, call, {**play, **declared, **(site or {})})
    role.run(file, check)
    return role.facts
