from __future__ import annotations

from pathlib import Path

import pytest
import yaml

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import GpuopsError
from ansible_collections.gpuops.vsphere.plugins.modules import gpu_vm_pool
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import shifts

NODE_POOL = {"namespace": "ml", "workload_cluster": "training", "name": "gpu", "replicas": 2}


def chosen(declared, name="day"):
    return shifts.chosen({"datacenter": None, "cluster": "GPU", "name": name, "shifts": declared})


def scaling(replicas, ready_replicas, ready, **other):
    pools = [{"name": "gpu", "vm_class": "l4", "replicas": replicas, "ready_replicas": ready_replicas}]
    answer = {"clusters": [{"name": "training", "ready": ready, "node_pools": pools}]}
    found = shifts.scalings(
        chosen({"day": {"node_pools": [{**NODE_POOL, **other}]}})["node_pools"], {"results": [answer]}
    )
    return [kind for kind in ("shrinking", "growing") if found[kind]]


def test_a_pool_of_a_shift_takes_every_option_of_the_module():
    options = yaml.safe_load(gpu_vm_pool.DOCUMENTATION)["options"]
    assert set(shifts.VM_POOL_KEYS) == {*options, "datacenter", "cluster", "esxi_hostname"}


def test_the_example_is_valid():
    example = yaml.safe_load((Path(__file__).parents[3] / "examples/shifts.yml").read_text())
    assert chosen(example["gpu_shift_shifts"], " Night ")["name"] == "night"


def test_fixed_limits_free_first_and_a_pools_own_cluster_wins():
    pools = [{"vms": "a-*", "keep_free": "2"}, {"folder": "b", "state": "stopped", "cluster": "VDI"}]
    calls = chosen({"day": {"vm_pools": pools}})
    assert [pool["options"] for pool in calls["vm_pool_stops"]] == [
        {**pools[1], "allow_start": False},
        {**pools[0], "cluster": "GPU", "allow_start": False},
    ]
    assert [pool["label"] for pool in calls["vm_pools"]] == ["a-*", "in folder b"]


@pytest.mark.parametrize(
    ("replicas", "ready_replicas", "ready", "kinds"),
    [
        (3, 3, True, ["shrinking"]),
        (3, 1, False, ["shrinking"]),
        (2, 3, False, ["shrinking"]),
        (2, 2, False, ["shrinking"]),
        (2, 2, True, []),
        (2, 1, False, ["growing"]),
        (0, None, True, ["growing"]),
    ],
)
def test_a_node_pool_shrinks_or_grows_also_after_an_interrupted_run(replicas, ready_replicas, ready, kinds):
    assert scaling(replicas, ready_replicas, ready) == kinds


@pytest.mark.parametrize(("key", "hint"), [("name", "'gpu'"), ("workload_cluster", "'training'")])
def test_a_shift_creates_no_cluster_or_pool(key, hint):
    with pytest.raises(GpuopsError, match=f"existing node pools. Did you mean {hint}"):
        scaling(2, 2, True, **{key: NODE_POOL[key] + "s"})


@pytest.mark.parametrize(
    ("declared", "name", "words"),
    [
        ({}, "day", "declares no shift"),
        ({"day": {}}, None, "gpu_shift_name=NAME. Declared shifts: day"),
        ({"night": {}}, "nigth", "Did you mean 'night'"),
        ({False: {}}, "off", "in quotes"),
        ({"day": {"vm_pool": []}}, "day", "Did you mean 'vm_pools'"),
        ({"day": {"vm_pools": {"vms": "a"}}}, "day", "must be a list"),
        ({"day": {}, "night": {"vm_pools": [{"vms": "a", "keepfree": 1}]}}, "day", "Did you mean 'keep_free'"),
        ({"day": {}, "night": {"vm_pools": [{"vms": "a", "keep_free": "few"}]}}, "day", "night.vm_pools[0]: keep_free"),
        ({"day": {"vm_pools": [{"vms": "a", "state": False}]}}, "day", "running or stopped"),
        ({"day": {"vm_pools": [{"vms": "a"}, {"vms": ["a"], "state": "stopped"}]}}, "day", "the pool a twice"),
        ({"day": {"node_pools": [NODE_POOL, NODE_POOL]}}, "day", "ml/training/gpu twice"),
        ({"day": {"node_pools": [{**NODE_POOL, "replicas": None}]}}, "day", "lacks replicas"),
        ({"day": {"node_pools": [{**NODE_POOL, "replicas": -1}]}}, "day", "at least 0"),
    ],
)
def test_bad_input_is_refused(declared, name, words):
    with pytest.raises(GpuopsError) as refusal:
        chosen(declared, name)
    assert words in refusal.value.message


def test_a_null_in_supervisor_keeps_the_roles_cluster():
    (pool,) = chosen({"day": {"node_pools": [{**NODE_POOL, "supervisor": {"cluster": None}}]}})["node_pools"]
    assert pool["options"]["supervisor"] == {"cluster": "GPU"}
