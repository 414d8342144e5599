"""The role esxi_gpu without Ansible's process overhead: its own logic and modules, in the order of its task files."""

from __future__ import annotations

import uuid
from pathlib import Path

import yaml

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import esxi_gpu, esxi_gpu_result
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, L4, NIC, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import run_module

ROLE = Path(__file__).parents[2] / "roles" / "esxi_gpu"
JOURNAL_MODULES = ("gpu_driver", "host_maintenance", "host_reboot", "host_rollout_info")
CONFIGURING = {
    "vgpu_migration": "vgpu_migration",
    "driver": "gpu_driver",
    "passthrough": "gpu_passthrough",
    "graphics": "gpu_graphics",
}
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


def run_rollout(check=False, **variables):
    """Variables go without their prefix. Gives esxi_gpu_result. Each call is a new run, as from a clean controller."""
    defaults = yaml.safe_load((ROLE / "defaults" / "main.yml").read_text())
    inputs = {name.removeprefix("esxi_gpu_"): value for name, value in defaults.items()}
    inputs.update({"hostname": "localhost"})
    inputs.update({"vcenter": None, "datacenter": None, "cluster": CLUSTER, "allow_reboot": True, **variables})
    run_id = uuid.uuid4().hex[:12]

    def call(module, options, **more):
        result = run_module(module, **options, **more, **({"run_id": run_id} if module in JOURNAL_MODULES else {}))
        if result.get("failed"):
            raise RolloutFailed(result)
        return result

    def loop(module, calls, **more):
        return {"results": [call(module, options, **more) for options in calls]}

    def configure(configured, check):
        calls = esxi_gpu.calls(jobs, surveys)
        for stage, module in CONFIGURING.items():
            options = calls[stage]
            if stage == "graphics":
                options = [{**it, "assume_passthrough": esxi_gpu.passthrough_of(configured[-1], it)} for it in options]
            configured.append(loop(module, options, check=check))
        planning = esxi_gpu.plan_calls(jobs, surveys, configured)
        plans = loop("host_rollout_info", esxi_gpu.options_of(planning), check=check)
        return plans, esxi_gpu.batches(planning, plans)

    declared = {"localhost": {"fact": esxi_gpu.declaration(inputs, "localhost")}}
    jobs = esxi_gpu.jobs("localhost", ["localhost"], declared, "fact")
    surveys = loop("host_rollout_info", esxi_gpu.survey_calls(jobs))
    predicted, configured, finished = [], [], []
    plans, batches = configure(predicted, check=True)
    if check:
        return esxi_gpu_result.forecast(predicted, surveys, plans, batches)
    try:
        plans, batches = configure(configured, check=False)
    except RolloutFailed as failure:
        result = esxi_gpu_result.done([*configured, failure.result], surveys, plans, finished)
        raise RolloutFailed(
            {**failure.result, "msg": esxi_gpu_result.settings_failure(result, failure.result)}
        ) from None
    for batch in batches:
        members, entered, rebooted = {"esxi_hostname": batch["moids"]}, None, {}
        try:
            entered = call("host_maintenance", batch["enter"], **members) if batch["reboots"] else {}
            if batch["reboots"]:
                loop("gpu_driver", batch["driver"])
                loop("gpu_graphics", batch["graphics"])
                rebooted = call("host_reboot", batch["reboot"], **members, verify_devices=True)
            call("host_maintenance", batch["leave"], **members, state="absent")
        except RolloutFailed as failure:
            released = run_module("host_maintenance", **batch["leave"], **members, state="released", run_id=run_id)
            so_far = esxi_gpu_result.done(configured, surveys, plans, finished)
            result = esxi_gpu_result.cut_short(so_far, failure.result if entered is None else entered, released)
            message = esxi_gpu_result.batch_failure(result, batch, failure.result, released)
            raise RolloutFailed({**failure.result, "msg": message}) from None
        finished.append(esxi_gpu_result.finished(batch, entered, rebooted))
    return esxi_gpu_result.done(configured, surveys, plans, finished)
