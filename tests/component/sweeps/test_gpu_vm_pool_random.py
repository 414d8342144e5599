"""Seeded random fleets. The lab's own capacity model, which shares no code with ours, is the judge."""

from __future__ import annotations

import os
import random

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import NoRoom
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.capacity import total_capacity
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.model import DeviceConfig
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds

DESKTOP = "nvidia_l4-3b"
PROFILES = (DESKTOP, "nvidia_l4-3q", "nvidia_l4-4c", "nvidia_l4-8c", "nvidia_l4-12c", "nvidia_l4-24c")
FLEETS = int(os.environ.get("GPUOPS_RANDOM_POOLS", "24"))


def random_host(chance, number, version, profiles):
    modes = ["sameSize"] if version == "7.0.3" else ["sameSize", "sameSize", "mixedSize"]

    def vms(prefix, count, choices):
        return [
            {
                "name": f"{prefix}-{index}{number}",
                "vgpus": [chance.choice(choices)] * chance.choice([1, 1, 1, 2]),
                "power_state": "poweredOff",
            }
            for index in range(count)
        ]

    return {
        "name": f"esx{number}",
        "graphics": "sharedDirect",
        "assignment_policy": chance.choice(["performance", "consolidation"]),
        "devices": [{"model": "L4", "count": chance.randint(1, 3), "vgpu_mode": chance.choice(modes)}],
        "vms": vms("other", chance.randint(0, 3), PROFILES) + vms("pool", chance.randint(2, 4), profiles),
    }


def random_lab(start_vcenter, chance):
    version, profiles = chance.choice(["7.0.3", "8.0.3", "9.0"]), chance.sample(PROFILES, 2)
    hosts = [random_host(chance, number, version, profiles) for number in range(chance.randint(1, 3))]
    fleet = {"clusters": [{"name": "GPU", "drs": chance.choice(["fullyAutomated", False]), "hosts": hosts}]}
    vcenter = start_vcenter(fleet, version, drs_prefers_other_host=chance.random() < 0.5, task_polls=0)
    for vm in vcenter.state.vms:
        if chance.random() < 0.5:
            try:
                vcenter.state.power_on(vm, [vm.host])
            except NoRoom:
                continue
    vcenter.switches.capacity_lag_polls = chance.choice([0, 2])
    vcenter.clear_log()
    return vcenter


def free(vcenter):
    for host in vcenter.state.hosts:
        host.stale_polls_left = 0
    return total_capacity(vcenter.state.hosts, DeviceConfig("vgpu", DESKTOP)).remaining


@pytest.mark.parametrize("seed", range(FLEETS))
def test_no_start_breaks_the_headroom_and_a_rerun_is_unchanged(start_vcenter, seed):
    chance = random.Random(seed)
    vcenter = random_lab(start_vcenter, chance)
    keep_free = chance.randint(0, 8 * sum(len(host.gpus) for host in vcenter.state.hosts) * 2 // 3)
    options = {"vms": "pool-*", "keep_free": keep_free, "keep_free_profile": DESKTOP}

    predicted = succeeds("gpu_vm_pool", check=True, **options)
    first = succeeds("gpu_vm_pool", **options)
    kinds = [event.kind for event in vcenter.events]
    assert all(event.name.startswith("pool-") for event in vcenter.events)
    assert kinds == sorted(kinds, reverse=True), "a VM was stopped after one had started"
    if not any(task.error for task in vcenter.state.tasks.values()):
        assert predicted["changes"][:1] == first["changes"][:1]

    assert not succeeds("gpu_vm_pool", **options)["changed"]
    assert len(vcenter.events) == len(kinds)
    assert free(vcenter) >= keep_free or (not first["vms_started"] and first["warnings"])
