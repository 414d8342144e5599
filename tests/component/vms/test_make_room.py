"""vgpu_consolidate's make_room_for. What fits is proved by placing VMs in the lab."""

from __future__ import annotations

import itertools
import re

import pytest
from pyVmomi import vim

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.capacity import total_capacity
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.model import DeviceConfig
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds

MODULE, MOVE = "vgpu_consolidate", "RelocateVM_Task"
Q4, Q6, Q12, Q24 = (f"nvidia_l4-{size}q" for size in (4, 6, 12, 24))
NIC = {"model": "ConnectX-6 Dx", "passthrough": True}
WHOLE = "grid_a100d-80c"
PAIR = f"Nvidia:2@{WHOLE}%NVLink"
TWO = ["L4", "L4"]
MIG_QUARTER, MIG_HALF, MIG_WHOLE = (f"nvidia_a30-{kind}" for kind in ("1-6c", "2-12c", "4-24c"))
CLASSES = [
    {"name": "plain"},
    {"name": "pair", "vgpus": [Q24, Q24]},
    {"name": "uneven", "vgpus": [Q6, Q12]},
    {"name": "rdma", "vgpus": [Q12], "directpath_devices": ["15b3:101d"]},
]


def fleet(*hosts, cluster=None, **fields):
    """A number stands for a host with that many L4-6Q on its one GPU. Hosts are named a, b, c."""
    described = [
        lab_host(name, *[Q6] * host) if isinstance(host, int) else host for name, host in zip("abcdefgh", hosts)
    ]
    defaults = {
        "settings": {"vgpu.hotmigrate.enabled": True},
        "vm_classes": CLASSES,
        "namespaces": [{"name": "ml", "vm_classes": [item["name"] for item in CLASSES]}],
    }
    return lab_fleet(*described, cluster={"supervisor": True, **(cluster or {})}, **{**defaults, **fields})


def room_for(count, what=Q24, **options):
    key = "vgpu_profile" if "_" in what else "vm_class"
    return {"cluster": "GPU", "make_room_for": {key: what, "count": count}, **options}


def ask(count, what=Q24, **options):
    return succeeds(MODULE, check=True, **room_for(count, what, **options))


def free(vcenter, profile=Q24):
    return total_capacity(vcenter.state.hosts, DeviceConfig("vgpu", profile)).remaining


def start(vcenter, vm_class, count):
    return [vcenter.state.place_supervisor_vm(f"new-{n}", "ml", vm_class).host.name for n in range(count)]


def helps(result):
    return {item["kind"]: item for item in result["would_help"]}


@pytest.mark.parametrize(
    ("version", "switches"),
    [("7.0.3", {}), ("8.0.3", {}), ("9.0", {}), ("9.0", {"unmatched_config_is_unknown": True})],
)
def test_the_cheapest_gpus_are_cleared_whatever_their_profile(start_vcenter, version, switches):
    vcenter = start_vcenter(fleet(1, 3, 2, lab_host("d", Q4), lab_host("e", Q4, Q4)), version, **switches)
    result = converges(vcenter, MODULE, **room_for(2, " NVIDIA_L4-24Q"))
    assert result["changes"] == ["a-1: move from a to b", "d-1: move from d to e"]
    keys = ("fits", "remaining_before", "remaining_after", "short_by", "would_help")
    assert [result[key] for key in keys] == [True, 0, 2, 0, []]
    assert (free(vcenter), [request.call for request in vcenter.writes]) == (2, [MOVE] * 2)


@pytest.mark.parametrize("count", [0, 1])
def test_what_fits_already_moves_nothing(start_vcenter, count):
    vcenter = start_vcenter(fleet(1, 1, 0, settings={}))
    result = succeeds(MODULE, **room_for(count))
    assert (result["changed"], result["fits"], result["remaining_after"], vcenter.writes) == (False, True, 1, [])


def test_a_shortage_is_an_answer_in_check_mode_and_its_advice_works(start_vcenter):
    vcenter = start_vcenter(fleet(1, 3, 2, 4))
    plan, real = ask(2), fails(MODULE, "precondition", **room_for(2))
    for result in (plan, real):
        assert (result["fits"], result["short_by"], result["moves"], result["changed"]) == (False, 1, [], False)
    assert (plan["warnings"][-1] in real["msg"], vcenter.writes) == (True, [])
    assert "It has capacity for 0 now, and vMotions would raise that to 1." in real["msg"]
    assert helps(plan)["more_cards"]["message"] == "Add 1 L4 GPU."
    assert helps(plan)["power_off"]["message"] == "Run make_room_for with a count of 1, then power off c-1, c-2."
    succeeds(MODULE, **room_for(1))
    for vm in helps(plan)["power_off"]["vms"]:
        vcenter.state.power_off(vcenter.state.vm(vm["name"]))
    assert free(vcenter) == 2


@pytest.mark.parametrize(("version", "hosts"), [("8.0.3", ["a", "b"]), ("7.0.3", None)])
def test_mixed_size_mode_is_suggested_where_hosts_have_it(start_vcenter, version, hosts):
    start_vcenter(fleet(1, lab_host("b", Q4)), version)
    assert helps(ask(2, Q12)).get("mixed_size", {}).get("hosts") == hosts


def test_mixed_size_gpus_give_up_only_the_vms_that_are_in_the_way(start_vcenter):
    mixed = [{"model": "L4", "vgpu_mode": "mixedSize"}]
    vcenter = start_vcenter(fleet(lab_host("a", Q12, Q6, devices=mixed), 3), "8.0.3")
    assert converges(vcenter, MODULE, **room_for(1, Q12))["changes"] == ["a-2: move from a to b"]
    assert free(vcenter, Q12) == 1


def mig_host(name, *vgpus, **fields):
    return lab_host(name, *vgpus, devices=[{"model": "A30", "mig": True}], **fields)


@pytest.mark.parametrize("version", ["8.0.3", "9.0"])
def test_a_mig_vm_moves_only_to_a_gpu_in_mig_mode(start_vcenter, version):
    hosts = mig_host("a", MIG_QUARTER), lab_host("b", devices=["A30"]), mig_host("c", MIG_HALF, MIG_QUARTER)
    vcenter = start_vcenter(fleet(*hosts), version)
    result = converges(vcenter, MODULE, **room_for(1, MIG_WHOLE))
    assert (result["remaining_before"], result["changes"]) == (0, ["a-1: move from a to c"])
    assert free(vcenter, MIG_WHOLE) == 1
    assert helps(ask(2, MIG_WHOLE))["more_cards"]["message"] == "Add 1 A30 GPU."


def test_a_mig_slot_counts_only_if_it_is_free_in_every_layout(start_vcenter):
    pinned = {"name": "fixed-{n}", "count": 2, "vgpus": [MIG_QUARTER], "drs": "disabled"}
    vcenter = start_vcenter(fleet(mig_host("a", vms=[pinned])), "8.0.3")
    # The two quarters share one half of the GPU, but vCenter does not show that.
    assert (free(vcenter, MIG_HALF), ask(1, MIG_HALF)["fits"], ask(2, MIG_QUARTER)["fits"]) == (1, False, True)


@pytest.mark.parametrize(("policy", "move"), [("consolidation", "a-1: move from a to b"), ("performance", None)])
def test_a_host_that_spreads_its_vms_would_put_one_on_its_idle_gpu(start_vcenter, policy, move):
    pinned = {"name": "fixed", "vgpus": [Q6], "drs": "disabled"}
    vcenter = start_vcenter(fleet(1, lab_host("b", devices=TWO, vms=[pinned], assignment_policy=policy)))
    plan = ask(2)
    assert (plan["fits"], plan["changes"]) == (bool(move), [move] if move else [])
    if move:
        succeeds(MODULE, **room_for(2))
        assert free(vcenter) == 2


def test_a_vm_goes_away_and_back_to_change_its_gpu(start_vcenter):
    rules = [{"name": "licence", "vms": ["a-1"], "hosts": ["a"], "together": True}]
    other = lab_host("b", Q4, devices=TWO)
    vcenter = start_vcenter(fleet(lab_host("a", Q6, Q6, devices=TWO), other, cluster={"drs_rules": rules}))
    vcenter.state.host("a").assignment_policy = "consolidation"
    assert ask(2)["changes"] == ["a-2: move from a to b", "a-2: move from b to a"]
    result = succeeds(MODULE, **room_for(2))
    assert (len(result["changes"]), free(vcenter), succeeds(MODULE, **room_for(2))["changed"]) == (2, 2, False)


@pytest.mark.parametrize(
    ("vm", "rule", "reason"),
    [
        ({"managed_by": "com.vmware.vcenter.wcp"}, None, "belongs to the Supervisor"),
        ({"directpath_devices": ["15b3:101d"]}, None, "has a passthrough device"),
        ({"drs": "disabled"}, None, "has DRS switched off"),
        ({}, {"name": "apart", "vms": ["fixed"]}, "is in the DRS rule 'apart'"),
    ],
)
def test_a_pinned_vm_stays_although_it_would_be_cheaper_to_move(start_vcenter, vm, rule, reason):
    host = lab_host("a", devices=["L4", NIC], vms=[{"name": "fixed", "vgpus": [Q6], **vm}])
    vcenter = start_vcenter(fleet(host, 2, cluster={"drs_rules": [rule] if rule else []}))
    short = ask(2)
    assert f"fixed {reason}" in short["warnings"][-1]
    assert ("power_off" in helps(short)) == ("managed_by" not in vm)
    assert converges(vcenter, MODULE, **room_for(1))["changes"] == ["b-1: move from b to a", "b-2: move from b to a"]


@pytest.mark.parametrize(
    ("rule", "destination"),
    [
        ({"hosts": ["b"]}, "c"),
        ({"hosts": ["a", "c"], "together": True}, "c"),
        ({"hosts": ["b"], "enabled": False}, "b"),
    ],
)
def test_rules_between_vms_and_hosts_are_kept(start_vcenter, rule, destination):
    start_vcenter(fleet(1, 3, 2, cluster={"drs_rules": [{"name": "rule", "vms": ["a-1"], **rule}]}))
    assert ask(1)["changes"] == [f"a-1: move from a to {destination}"]


def test_no_vm_moves_to_an_older_driver(start_vcenter):
    start_vcenter(fleet(1, lab_host("b", Q6, Q6, Q6, driver="550.54.16"), 2))
    result = ask(1)
    assert (result["changes"], "different NVIDIA drivers" in result["warnings"][-1]) == (
        ["a-1: move from a to c"],
        True,
    )


def test_hosts_on_which_no_vm_can_start_give_no_room(start_vcenter):
    hosts = lab_host("b", in_maintenance=True), lab_host("c", connection_state="disconnected"), 0
    start_vcenter(fleet(1, *hosts, cluster={"ha": {"failover_hosts": ["d"]}}), capacity_counts_unavailable_hosts=True)
    result = ask(1)
    assert [host["reason"] for host in result["hosts_skipped"]] == [
        "in maintenance",
        "disconnected",
        "a dedicated failover host of vSphere HA",
    ]
    assert (result["fits"], helps(result)["hosts"]["hosts"]) == (False, ["b", "c"])


@pytest.mark.parametrize("version", ["8.0.3", "9.0"])
@pytest.mark.parametrize(
    ("vm_class", "hosts", "moves"),
    [
        ("pair", (lab_host("a", Q6, devices=TWO), 0), ["a-1: move from a to b"]),
        ("uneven", (lab_host("a", Q4, devices=TWO), 0), ["a-1: move from a to b"]),
        ("rdma", (lab_host("a", Q12, Q12, devices=["L4", NIC]), 0), ["a-1: move from a to b"]),
    ],
)
def test_a_class_needs_all_its_devices_on_one_host(start_vcenter, version, vm_class, hosts, moves):
    vcenter = start_vcenter(fleet(*hosts), version)
    result = converges(vcenter, MODULE, **room_for(1, vm_class))
    assert (result["remaining_before"], result["changes"]) == (0, moves)
    assert start(vcenter, vm_class, 1) == ["a"]


@pytest.mark.parametrize("version", ["8.0.3", "9.0"])
def test_no_move_frees_a_nic_but_a_power_off_does(start_vcenter, version):
    holder = {"name": "router", "directpath_devices": ["15b3:101d"]}
    start_vcenter(fleet(lab_host("a", devices=["L4", NIC], vms=[holder]), 0), version)
    result = ask(1, "rdma")
    assert (result["short_by"], helps(result)["power_off"]["message"]) == (1, "Power off router.")
    assert "1 L4 GPU and 1 of the DirectPath device 15b3:101d" in helps(result)["more_cards"]["message"]


def test_reserved_room_is_neither_counted_nor_used_nor_freed(start_vcenter):
    hosts = lab_host("a", Q6, reservations={Q6: 3}), lab_host("b", reservations={Q24: 1}), 2, 2
    vcenter = start_vcenter(fleet(*hosts, profiles=[Q6, Q24]))
    short = ask(2)
    assert (short["remaining_before"], short["short_by"]) == (0, 1)
    assert f"3 of {Q6}" in helps(short)["reservations"]["message"]
    assert converges(vcenter, MODULE, **room_for(1))["changes"] == ["c-1: move from c to d", "c-2: move from c to d"]
    assert free(vcenter) == 1


def test_reserved_room_that_vcenter_does_not_explain_stops_moves_on_its_host(start_vcenter):
    start_vcenter(fleet(lab_host("a", Q4, reservations={"nvidia_l4-4c": 1}), lab_host("b", Q4, Q4)))
    result = ask(1)
    assert result["fits"] is False
    assert "No VM moves to or from a: vCenter reports less free capacity" in result["warnings"][0]


def test_reserved_room_is_not_guessed_where_vcenter_has_no_figure(start_vcenter):
    start_vcenter(fleet(0, 0, profiles=[{"name": "x", "vgpu": Q24, "capacity_unknown": True}]))
    result = ask(1)
    assert (result["fits"], "does not know this capacity" in result["warnings"][0]) == (False, True)


def linked(name, *vgpus, vms=()):
    """Two A100s that form one NVLink pair."""
    groups = [{"name": PAIR, "vgpus": [WHOLE] * 2}]
    return lab_host(name, *vgpus, devices=["A100-80"] * 2, device_groups=groups, vms=vms)


def with_pairs(*hosts):
    classes = [{"name": "nvlink", "device_groups": [PAIR]}, {"name": "more", "device_groups": [PAIR], "vgpus": [WHOLE]}]
    return fleet(*hosts, vm_classes=classes, namespaces=[{"name": "ml", "vm_classes": ["nvlink"]}])


def test_a_device_group_goes_by_vcenters_figures(start_vcenter):
    trainer = {"name": "trainer", "device_groups": [PAIR]}
    vcenter = start_vcenter(with_pairs(linked("a", WHOLE), linked("b", WHOLE), linked("c", vms=[trainer])))
    short = ask(2, "nvlink")
    assert (short["remaining_before"], short["short_by"]) == (0, 1)
    assert "trainer has a device group" in short["warnings"][0]
    assert converges(vcenter, MODULE, **room_for(1, "nvlink"))["changes"] == ["a-1: move from a to b"]
    assert start(vcenter, "nvlink", 1) == ["a"]
    assert "only by itself" in fails(MODULE, "unsupported", **room_for(1, "more"))["msg"]


def test_a_device_group_is_never_counted_by_division(start_vcenter):
    vcenter = start_vcenter(with_pairs(linked("a")), "8.0.3")
    assert "Only DirectPath Profiles can count" in refuses(vcenter, MODULE, "unsupported", **room_for(1, "nvlink"))


def test_reserved_room_that_vcenter_ties_to_no_host_is_kept(start_vcenter):
    vcenter = start_vcenter(fleet(2, 2, profiles=[Q6]))
    assert ask(1)["fits"]
    asked = itertools.count()

    def reserve_one_in_the_cluster(body):
        """The first query is that for the cluster."""
        return body if next(asked) else re.sub(rb"(<unusedReservation[^>]*>)0", rb"\g<1>1", body)

    vcenter.rewrite("*QueryCapacity", reserve_one_in_the_cluster)
    result = ask(1)
    assert (result["fits"], f"1 of {Q6}" in helps(result)["reservations"]["message"]) == (False, True)


def test_requests_do_not_grow_with_the_hosts(start_vcenter):
    counts = []
    for hosts in (2, 8):
        vcenter = start_vcenter(fleet(*[1] * hosts))
        assert ask(1)["fits"]
        counts.append(len(vcenter.requests))
    assert counts[0] == counts[1]


def test_max_moves_is_met_whole_or_not_at_all(start_vcenter):
    vcenter = start_vcenter(fleet(1, 1, 1, 1))
    result = fails(MODULE, "precondition", **room_for(3, max_moves=2))
    assert (result["short_by"], list(helps(result)), vcenter.writes) == (1, ["max_moves"], [])
    assert "Raise max_moves to allow 3 moves" in result["msg"]
    assert len(succeeds(MODULE, **room_for(3, max_moves=3))["moves"]) == 3


@pytest.mark.parametrize(
    ("meddle", "words"),
    [
        (lambda state: setattr(state.host("e"), "in_maintenance", True), "e no longer has capacity for d-1"),
        (lambda state: setattr(state.vm("d-1"), "drs", "disabled"), "d-1 has DRS switched off"),
        (lambda state: state.power_off(state.vm("d-1")), "d-1 is no longer running where"),
        (lambda state: state.power_on(state.vm("late"), [state.host("d")]), "capacity for only 1 of the 2 VMs"),
    ],
)
def test_stops_when_the_plan_no_longer_holds(start_vcenter, meddle, words):
    late = {"name": "late", "vgpus": [Q4], "power_state": "poweredOff"}
    vcenter = start_vcenter(fleet(1, 3, 2, lab_host("d", Q4, vms=[late]), lab_host("e", Q4, Q4)))
    vcenter.on_call(MOVE, lambda request: meddle(vcenter.state))
    result = fails(MODULE, "precondition", **room_for(2))
    assert (words in result["msg"], result["changes"], len(vcenter.writes)) == (True, ["a-1: move from a to b"], 1)


def test_room_that_is_taken_during_the_last_move_is_not_reported_as_there(start_vcenter):
    late = {"name": "late", "vgpus": [Q6], "power_state": "poweredOff"}
    vcenter = start_vcenter(fleet(lab_host("a", Q6, vms=[late]), 2))
    state = vcenter.state
    vcenter.on_call(MOVE, lambda request: state.power_on(state.vm("late"), [state.host("a")]))
    result = fails(MODULE, "timeout", **room_for(1))
    assert ("Last seen: capacity for 0" in result["msg"], len(result["changes"])) == (True, 1)


@pytest.mark.parametrize("drop", ["drop_reply", "drop_request"])
def test_a_lost_write_moves_no_vm_twice(start_vcenter, drop):
    vcenter = start_vcenter(fleet(1, 1, 1, 1), task_polls=4)
    getattr(vcenter, drop)(MOVE, nth=2)
    result = succeeds(MODULE, **room_for(3, max_moves=3))
    assert (result["remaining_before"], len(result["moves"]), len(result["changes"]), free(vcenter)) == (0, 3, 3, 3)


def test_a_refused_move_reports_those_before_it_and_a_rerun_finishes(start_vcenter):
    vcenter = start_vcenter(fleet(1, 1, 1, 1))
    vcenter.fail(MOVE, fault=vim.fault.MigrationFault(msg="No network."), nth=2)
    assert len(fails(MODULE, "task_failed", **room_for(3))["changes"]) == 1
    assert (len(converges(vcenter, MODULE, **room_for(3))["changes"]), free(vcenter)) == (2, 3)


def test_hot_migration_and_the_privileges_are_checked_before_the_first_move(start_vcenter):
    vcenter = start_vcenter(fleet(1, 1, settings={}))
    assert [item["name"] for item in ask(1)["unmet"]] == ["vgpu.hotmigrate.enabled"]
    assert "vgpu_migration" in fails(MODULE, "precondition", **room_for(1))["msg"]
    assert "HotMigrate" in refuses(vcenter, MODULE, "permission", **room_for(1), **vcenter.add_user("reader"))


@pytest.mark.parametrize(
    ("code", "options", "words"),
    [
        ("invalid_input", {"make_room_for": None}, "either vgpu_profile or make_room_for"),
        ("invalid_input", {"vgpu_profile": Q6}, "either vgpu_profile or make_room_for"),
        ("invalid_input", {"make_room_for": {"count": 1}}, "either vgpu_profile or vm_class"),
        ("invalid_input", {"make_room_for": {"vgpu_profile": Q6}}, "count"),
        ("invalid_input", room_for(-1), "at least 0"),
        ("invalid_input", room_for(1, "plain"), "has no vGPU"),
        ("not_found", room_for(1, "pairs"), "Did you mean 'pair'"),
        ("not_found", room_for(1, "nvidia_l4-7q"), "Did you mean"),
    ],
)
def test_bad_input(start_vcenter, code, options, words):
    assert words in refuses(start_vcenter(fleet(1, 1)), MODULE, code, **{**room_for(1), **options})
