"""On random fleets, the groups' memory is what the lab's VMs hold, and what the cards have in use."""

from __future__ import annotations

import random
from collections import Counter
from contextlib import suppress

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.capacity import NoRoom
from ansible_collections.gpuops.vsphere.tests.support.fleets import L4, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds

CARDS = [
    "L4",
    "T4",
    {"model": "L40S", "vgpu_mode": "mixedSize"},
    {"model": "A30", "mig": True},
    {"model": "L4", "passthrough": True},
]
CLAIMS = [
    ({"vgpus": ["nvidia_l4-4q"]}, 4),
    ({"vgpus": ["nvidia_l4-12c"]}, 12),
    ({"vgpus": ["nvidia_l4-24c"] * 2}, 48),
    ({"vgpus": ["grid_t4-8c"]}, 8),
    ({"vgpus": ["nvidia_l40s-12c"]}, 12),
    ({"vgpus": ["nvidia_l40s-24c"]}, 24),
    ({"vgpus": ["nvidia_a30-1-6c"]}, 6),
    ({"directpath_devices": [L4]}, 24),
]


@pytest.mark.parametrize("seed", range(8))
def test_usage_adds_up(start_vcenter, seed):
    rng = random.Random(seed)
    wanted = {f"vm-number-{number}": (*rng.choice(CLAIMS), rng.choice("abc")) for number in range(40)}
    vms = [
        {"name": name, "folder": team, "power_state": "poweredOff", **claim}
        for name, (claim, gb, team) in wanted.items()
    ]
    members = [host(f"esx{number}", rng.choices(CARDS, k=rng.randint(1, 4))) for number in range(5)]
    state = start_vcenter(fleet(*members, host("parking", [], vms=vms)), version=("8.0.3", "9.0")[seed % 2]).state
    running, stopped = Counter(), Counter()
    for vm in state.vms:
        with suppress(NoRoom):
            state.power_on(vm, rng.sample(state.hosts, 4))
        size, team = wanted[vm.name][1:]
        state.set_custom_value(vm, "Team", team)
        (running if vm.running else stopped)[team] += size
    assert running
    assert stopped

    for options in ({"group_by": "folder"}, {"attribute": "Team"}):
        result = succeeds("gpu_usage_info", load_hours=0, **options)
        usage = {row["group"][-1]: row for row in result["usage"]}
        assert Counter({team: row["allocated_gb"] for team, row in usage.items()}) == running
        assert Counter({team: row["powered_off_gb"] for team, row in usage.items()}) == stopped
        assert sum(gpu["used_gb"] for gpu in result["gpus"]) == running.total()
        assert not any(row["partial"] for row in usage.values())
