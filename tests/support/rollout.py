"""The role esxi_gpu without Ansible's process overhead: its own logic and modules, in the order of its task files."""

from __future__ import annotations

import uuid
from pathlib import Path

import yaml

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import esxi_gpu
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER
from ansible_collections.gpuops.vsphere.tests.support.modules import run_module

ROLE = Path(__file__).parents[2] / "roles" / "esxi_gpu"
JOURNAL_MODULES = ("gpu_driver", "host_maintenance", "host_reboot", "host_rollout_info")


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
    if esxi_gpu.released_a_gpu(configured[1:]):
        configured.append(loop("gpu_graphics", calls["graphics"]))
    configured += [loop("gpu_driver", calls["driver"]), loop("vgpu_migration", calls["vgpu_migration"])]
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
