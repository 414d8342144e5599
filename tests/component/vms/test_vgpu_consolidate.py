from __future__ import annotations

from collections import Counter

import pytest
from pyVmomi import vim

from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds

MODULE, MOVE = "vgpu_consolidate", "RelocateVM_Task"
Q6, Q12 = "nvidia_l4-6q", "nvidia_l4-12q"
OPTIONS = {"cluster": "GPU", "vgpu_profile": Q6}


def fleet(*hosts, **fields):
    """A number stands for a host with that many of its four slots in use. Hosts are named a, b, c."""
    described = [
        lab_host(name, *[Q6] * host) if isinstance(host, int) else host for name, host in zip("abcdefg", hosts)
    ]
    return lab_fleet(*described, **{"settings": {"vgpu.hotmigrate.enabled": True}, **fields})


def spread(vcenter):
    return Counter(vm.host.name for vm in vcenter.state.vms if vm.power_state == "poweredOn" and Q6 in vm.vgpus)


@pytest.mark.parametrize(
    ("version", "switches"),
    [
        ("7.0.3", {}),
        ("8.0.3", {"hot_migration_as_string": True}),
        ("9.0", {}),
        ("9.0", {"unmatched_config_is_unknown": True}),
        ("9.0", {"capacity_lag_polls": 3}),
    ],
)
def test_the_emptiest_hosts_are_freed(start_vcenter, version, switches):
    vcenter = start_vcenter(fleet(1, 3, 2, 1), version, **switches)
    plan = succeeds(MODULE, check=True, **OPTIONS)
    result = converges(vcenter, MODULE, cluster="GPU", vgpu_profile=" NVIDIA_L4-6Q")
    assert result["changes"] == ["a-1: move from a to b", "d-1: move from d to c"]
    assert [host["name"] for host in result["hosts_freed"]] == ["a", "d"]
    assert (plan["moves"], plan["hosts_freed"]) == (result["moves"], result["hosts_freed"])
    assert spread(vcenter) == {"b": 4, "c": 3}
    assert [request.call for request in vcenter.writes] == [MOVE] * 2


@pytest.mark.parametrize("hosts", [(3, 3), (1, 0), (0, 0), (2, lab_host("b", Q12))])
def test_no_move_that_frees_nothing(start_vcenter, hosts):
    vcenter = start_vcenter(fleet(*hosts, settings={}))
    result = succeeds(MODULE, **OPTIONS)
    assert (result["changed"], result["moves"], result["hosts_freed"], vcenter.writes) == (False, [], [], [])


def test_one_large_idle_host_replaces_two_small_ones(start_vcenter):
    vcenter = start_vcenter(fleet(3, 3, lab_host("c", devices=["L4", "L4"])))
    converges(vcenter, MODULE, **OPTIONS)
    assert spread(vcenter) == {"c": 6}


def test_no_vm_moves_to_a_dedicated_failover_host(start_vcenter):
    site = fleet(3, 3, 1, lab_host("d", devices=["L4", "L4"]), cluster={"ha": {"failover_hosts": ["d"]}})
    vcenter = start_vcenter(site)
    converges(vcenter, MODULE, **OPTIONS)
    assert spread(vcenter) == {"a": 4, "b": 3}


@pytest.mark.parametrize(("limit", "moves"), [(0, 0), (1, 1), (2, 1), (3, 3)])
def test_max_moves_empties_a_host_whole_or_not_at_all(start_vcenter, limit, moves):
    vcenter = start_vcenter(fleet(lab_host("a", *[Q6] * 4, devices=["L4", "L4"]), 2, 1))
    assert len(succeeds(MODULE, max_moves=limit, **OPTIONS)["moves"]) == len(vcenter.writes) == moves


@pytest.mark.parametrize(
    ("vm", "reason"),
    [
        ({"managed_by": "com.vmware.vcenter.wcp"}, "belongs to the Supervisor"),
        ({"directpath_devices": ["15b3:101d"]}, "has a passthrough device"),
        ({"vgpus": [Q6, Q6]}, "has several vGPUs"),
        ({"drs": "disabled"}, "has DRS switched off"),
    ],
)
def test_a_vm_that_cannot_move_keeps_its_host(start_vcenter, vm, reason):
    devices = ["L4", {"model": "ConnectX-6 Dx", "passthrough": True}]
    vcenter = start_vcenter(fleet(2, lab_host("b", devices=devices, vms=[{"name": "fixed", "vgpus": [Q6], **vm}])))
    result = converges(vcenter, MODULE, **OPTIONS)
    assert spread(vcenter) == {"b": 3}
    assert [(host["name"], host["reason"]) for host in result["hosts_skipped"]] == [("b", f"fixed {reason}")]


def test_a_vm_with_a_device_of_an_unknown_type_stays(start_vcenter):
    vcenter = start_vcenter(fleet(1, 1))
    vcenter.rewrite("RetrievePropertiesEx", lambda body: body.replace(b"VirtualVmxnet3", b"VirtualQuantumLink"))
    result = succeeds(MODULE, **OPTIONS)
    assert vcenter.writes == []
    assert ["VirtualQuantumLink" in host["reason"] for host in result["hosts_skipped"]] == [True, True]


def test_a_vm_that_vcenter_cannot_act_on_keeps_its_host(start_vcenter):
    vcenter = start_vcenter(fleet(1, 1))
    vcenter.state.vm("b-1").connection_state = "orphaned"
    succeeds(MODULE, **OPTIONS)
    assert "b-1" not in [request.target for request in vcenter.writes]


def test_other_vms_stay(start_vcenter):
    stopped = {"name": "stopped", "vgpus": [Q6], "power_state": "poweredOff"}
    vcenter = start_vcenter(fleet(3, lab_host("b", Q6, Q12, devices=["L4", "L4"], vms=[stopped, "plain"])))
    (freed,) = converges(vcenter, MODULE, **OPTIONS)["hosts_freed"]
    assert (freed["name"], freed["other_vgpu_vms"]) == ("b", 1)
    assert [request.target for request in vcenter.writes] == ["b-1"]


@pytest.mark.parametrize("counted", [True, False])
def test_unavailable_and_reserved_room_is_not_used(start_vcenter, counted):
    large = {"devices": ["L4", "L4"]}
    hosts = [
        lab_host("c", in_maintenance=True, **large),
        lab_host("d", connection_state="disconnected", **large),
        lab_host("e", reservations={Q6: 4}, **large),
    ]
    start_vcenter(fleet(3, 3, *hosts, profiles=[Q6]), capacity_counts_unavailable_hosts=counted)
    result = succeeds(MODULE, **OPTIONS)
    assert (result["moves"], [host["reason"] for host in result["hosts_skipped"]]) == (
        [],
        ["in maintenance", "disconnected"],
    )


def test_unknown_capacity_is_no_room(start_vcenter):
    start_vcenter(fleet(1, 1, profiles=[{"name": "x", "vgpu": Q6, "capacity_unknown": True}]))
    result = succeeds(MODULE, **OPTIONS)
    assert result["moves"] == []
    assert "does not know this capacity" in result["warnings"][0]


def test_hot_migration_is_a_prerequisite(start_vcenter):
    vcenter = start_vcenter(fleet(1, 1, settings={}))
    plan = succeeds(MODULE, check=True, **OPTIONS)
    assert (len(plan["moves"]), [item["name"] for item in plan["unmet"]]) == (1, ["vgpu.hotmigrate.enabled"])
    assert "vgpu_migration" in fails(MODULE, "precondition", **OPTIONS)["msg"]
    assert vcenter.writes == []


def test_warns_where_drs_may_undo_it(start_vcenter):
    start_vcenter(fleet(1, 1, cluster={"drs_options": {"PassthroughDrsAutomation": "1"}}))
    assert "spread them out again" in succeeds(MODULE, **OPTIONS)["warnings"][0]


@pytest.mark.parametrize("version", ["8.0.3", "9.0"])
def test_stops_when_the_room_has_gone(start_vcenter, version):
    vcenter = start_vcenter(fleet(1, 3, 2, 1), version)
    vcenter.on_call(MOVE, lambda request: setattr(vcenter.state.host("c"), "in_maintenance", True))
    result = fails(MODULE, "precondition", **OPTIONS)
    assert "c now has 0 free slots and the plan needs 1" in result["msg"]
    assert (result["changed"], result["changes"], len(vcenter.writes)) == (True, ["a-1: move from a to b"], 1)


def test_stops_when_a_host_would_not_be_freed(start_vcenter):
    vcenter = start_vcenter(fleet(1, 3, 2, 1))
    vcenter.on_call(MOVE, lambda request: setattr(vcenter.state.vm("d-1"), "managed_by", "com.vmware.vcenter.wcp"))
    assert "d-1 belongs to the Supervisor" in fails(MODULE, "precondition", **OPTIONS)["msg"]
    assert len(vcenter.writes) == 1


@pytest.mark.parametrize("in_task", [True, False])
def test_a_refused_move_reports_those_before_it_and_a_rerun_finishes(start_vcenter, in_task):
    vcenter = start_vcenter(fleet(1, 3, 2, 1))
    vcenter.fail(MOVE, fault=vim.fault.MigrationFault(msg="No network."), nth=2, in_task=in_task)
    result = fails(MODULE, "task_failed", **OPTIONS)
    assert (result["msg"], result["changes"]) == ("Cannot move d-1 to c: No network.", ["a-1: move from a to b"])
    converges(vcenter, MODULE, **OPTIONS)
    assert spread(vcenter) == {"b": 4, "c": 3}


@pytest.mark.parametrize(("drop", "writes"), [("drop_reply", 2), ("drop_request", 3)])
def test_a_lost_write_moves_no_vm_twice_and_keeps_the_limit(start_vcenter, drop, writes):
    vcenter = start_vcenter(fleet(1, 1, 1, 1), task_polls=4)
    getattr(vcenter, drop)(MOVE, nth=2)
    result = succeeds(MODULE, max_moves=2, **OPTIONS)
    assert len(result["changes"]) == len(result["moves"]) == len(result["hosts_freed"]) == len(spread(vcenter)) == 2
    assert len(vcenter.writes) == writes


def test_a_move_that_never_ends_is_cancelled(start_vcenter):
    vcenter = start_vcenter(fleet(1, 1), task_polls=10_000)
    assert "was cancelled" in fails(MODULE, "timeout", timeout=30, **OPTIONS)["msg"]
    vcenter.settle()
    assert spread(vcenter) == {"a": 1, "b": 1}


def test_the_documented_privileges_are_needed_and_enough(start_vcenter):
    vcenter = start_vcenter(fleet(1, 1))
    assert "Resource.HotMigrate on b-1" in refuses(
        vcenter, MODULE, "permission", **OPTIONS, **vcenter.add_user("reader")
    )
    converges(vcenter, MODULE, **OPTIONS, **vcenter.add_user("mover", ["Resource.HotMigrate", "Resource.ColdMigrate"]))


@pytest.mark.parametrize(
    ("code", "options", "words"),
    [
        ("invalid_input", {"cluster": None}, "cluster is required"),
        ("invalid_input", {"max_moves": -1}, "at least 0"),
        ("invalid_input", {"timeout": 0}, "at least 1"),
        ("invalid_input", {"vgpu_profile": [Q6]}, "must be text"),
        ("not_found", {"vgpu_profile": "nvidia_l4-7q"}, "Did you mean"),
        ("not_found", {"cluster": "GPUs"}, "Did you mean 'GPU'"),
    ],
)
def test_bad_input(start_vcenter, code, options, words):
    assert words in refuses(start_vcenter(fleet(1, 1)), MODULE, code, **{**OPTIONS, **options})
