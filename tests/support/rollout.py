"""The role esxi_gpu without Ansible's process overhead: its own logic and modules, in the order of its task files."""

from __future__ import annotations

import uuid
from pathlib import Path

import yaml

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import esxi_gpu
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, L4, NIC, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import run_module

ROLE = Path(__file__).parents[2] / "roles" / "esxi_gpu"
JOURNAL_MODULES = ("gpu_driver", "host_maintenance", "host_reboot", "host_rollout_info")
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


class RolloutFailed(Exception):
    def __init__(self, result):
        super().__init__(result["msg"])
        self.result = result


def run_rollout(**variables):
    """Variables go without their prefix. Gives esxi_gpu_result. Each call is a new run, as from a clean controller."""
    defaults = yaml.safe_load((ROLE / "defaults" / "main.yml").read_text())
    inputs = {name.removeprefix("esxi_gpu_"): value for name, value in defaults.items()}
    inputs.update({"vcenter": None, "datacenter": None, "cluster": CLUSTER, "allow_reboot": True, **variables})
    run_id = uuid.uuid4().hex[:12]

    def call(module, options, **more):
        result = run_module(module, **options, **more, **({"run_id": run_id} if module in JOURNAL_MODULES else {}))
        if result.get("failed"):
            raise RolloutFailed(result)
        return result

    def loop(module, calls):
        return {"results": [call(module, options) for options in calls]}

    declared = {"localhost": {"fact": esxi_gpu.declaration(inputs, "localhost")}}
    jobs = esxi_gpu.jobs("localhost", ["localhost"], declared, "fact")
    surveys = loop("host_rollout_info", [job["survey"] for job in jobs])
    calls = esxi_gpu.calls(jobs, surveys)
    configured = [loop("gpu_graphics", calls["graphics"]), loop("gpu_passthrough", calls["passthrough"])]
    configured += [loop("gpu_driver", calls["driver"]), loop("vgpu_migration", calls["vgpu_migration"])]
    if esxi_gpu.released_a_gpu(configured[1:2]):
        configured.append(loop("gpu_graphics", calls["graphics"]))
    planned = esxi_gpu.plan_calls(jobs, surveys, configured)
    plans = {
        "results": [
            {**call("host_rollout_info", item["options"]), "ansible_loop_var": "item", "item": item} for item in planned
        ]
    }
    for batch in esxi_gpu.batches(plans):
        members = {"esxi_hostname": batch["moids"]}
        try:
            if batch["reboots"]:
                call("host_maintenance", batch["enter"], **members)
                loop("gpu_driver", batch["driver"])
                loop("gpu_graphics", batch["graphics"])
                call("host_reboot", batch["reboot"], **members, verify_devices=True)
            call("host_maintenance", batch["leave"], **members, state="absent")
        except RolloutFailed as failure:
            released = run_module("host_maintenance", **batch["leave"], **members, state="released", run_id=run_id)
            message = esxi_gpu.failure_message(batch, failure.result, released)
            raise RolloutFailed({**failure.result, "msg": message}) from None
    return esxi_gpu.result(configured, surveys, plans)
