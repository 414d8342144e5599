from __future__ import annotations

import json

import pytest
from pyVmomi import vim, vmodl

from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity import load as gpu_load
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.model import Task
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, run_module, succeeds

POOL = "gpu_vm_pool"
B3, C12, C24 = "nvidia_l4-3b", "nvidia_l4-12c", "nvidia_l4-24c"
DESKTOP = {"name": "desktop-1", "vgpus": [B3]}
every_version = pytest.mark.parametrize("version", ["7.0.3", "8.0.3", "9.0"])


def members(count=12, vgpu=B3, running=False, **more):
    state = "poweredOn" if running else "poweredOff"
    return {"name": "gpu-{n}", "count": count, "vgpus": [vgpu] if vgpu else [], "power_state": state, **more}


def host(*vms, name="esx01", gpus=1, **more):
    devices = [{"model": "L4", "count": gpus}]
    return {"name": name, "graphics": "sharedDirect", "devices": devices, "vms": list(vms), **more}


def fleet(*hosts, drs="fullyAutomated", **more):
    return {"clusters": [{"name": "GPU", "drs": drs, "hosts": list(hosts)}], **more}


def names(rows):
    return [row["name"] for row in rows]


def gpu(*numbers):
    return [f"gpu-{number}" for number in numbers]


def running(vcenter):
    return {vm.name for vm in vcenter.state.vms if vm.running}


def touched(vcenter, call="*"):
    return [write.target for write in vcenter.calls(call) if write.write]


@pytest.mark.parametrize(
    ("version", "switches", "profiles"),
    [
        ("7.0.3", {}, []),
        ("8.0.3", {"faults_in_task": False, "task_polls": 0, "max_page_size": 2, "empty_lists_left_out": False}, []),
        ("9.0", {}, []),
        ("9.0", {"unmatched_config_is_unknown": True}, []),
        ("9.0", {"power_on_generates_profile": True, "tools_start_polls": 20}, []),
        ("9.1", {"capacity_lag_polls": 3}, [{"name": "Desktops", "vgpu": B3}]),
    ],
)
def test_five_start_beside_one_outsider_and_stop_gracefully(start_vcenter, version, switches, profiles):
    vcenter = start_vcenter(fleet(host(DESKTOP, members()), profiles=profiles), version, **switches)
    filled = converges(vcenter, POOL, vms="gpu-*", keep_free=2)
    assert names(filled["vms_started"]) == names(filled["vms_running"]) == gpu(1, 2, 3, 4, 5)
    assert [(row["vgpu_profile"], row["remaining"], row["keep_free"]) for row in filled["capacity"]] == [(B3, 2, 2)]
    assert filled["warnings"] == []
    stopped = converges(vcenter, POOL, vms="gpu-*", keep_free=2, state="stopped")
    assert names(stopped["vms_stopped"]) == gpu(5, 4, 3, 2, 1)
    assert (stopped["capacity"][0]["remaining"], running(vcenter)) == (7, {"desktop-1"})
    assert {write.call for write in vcenter.writes} == {"ShutdownGuest"}


@every_version
def test_natural_order_and_nothing_outside_the_pool(start_vcenter, version):
    others = [
        {"name": "gpu-0", "vgpus": [B3], "template": True, "power_state": "poweredOff"},
        {"name": "gpu-node", "vgpus": [B3], "managed_by": "com.vmware.vcenter.wcp"},
        {"name": "my-gpu-1", "vgpus": [B3], "power_state": "poweredOff"},
    ]
    vcenter = start_vcenter(fleet(host(DESKTOP, *others, members(), gpus=2)), version)
    result = converges(vcenter, POOL, vms=["gpu-1?", "gpu-*"])
    assert touched(vcenter) == gpu(*range(1, 13))
    assert names(result["vms_skipped"]) == ["gpu-0", "gpu-node"]
    converges(vcenter, POOL, vms="gpu-*", state="stopped")
    assert (touched(vcenter), running(vcenter)) == (gpu(*range(12, 0, -1)), {"desktop-1", "gpu-node"})


@every_version
@pytest.mark.parametrize("lag", [0, 3])
def test_a_slot_is_free_only_once_the_guest_is_off(start_vcenter, version, lag):
    pool = members(7, running=True, shutdown_polls=3)
    vcenter = start_vcenter(fleet(host(DESKTOP, pool)), version, capacity_lag_polls=lag)
    result = converges(vcenter, POOL, vms="gpu-*", keep_free=2)
    assert (touched(vcenter), result["capacity"][0]["remaining"]) == (gpu(7, 6), 2)
    assert running(vcenter) == {"desktop-1", *gpu(1, 2, 3, 4, 5)}


@pytest.mark.parametrize(
    ("guest", "words"),
    [({"shutdown_polls": None}, "and is still running"), ({"tools_running": False}, "without VMware Tools")],
)
def test_a_guest_that_never_stops_needs_force_stop(start_vcenter, guest, words):
    vcenter = start_vcenter(fleet(host(members(2, running=True), {"name": "gpu-3", "vgpus": [B3], **guest})))
    result = fails(POOL, "timeout", vms="gpu-*", state="stopped", timeout=60)
    assert words in result["msg"]
    assert "force_stop" in result["msg"]
    assert (result["changed"], result["changes"]) == (True, ["gpu-2: shut down", "gpu-1: shut down"])
    assert (names(result["vms_stopped"]), running(vcenter)) == (gpu(2, 1), {"gpu-3"})
    assert vcenter.calls("PowerOffVM_Task") == []
    assert succeeds(POOL, vms="gpu-*", state="stopped", timeout=60, force_stop=True)["changes"] == ["gpu-3: power off"]
    assert running(vcenter) == set()


def test_a_fresh_guest_is_asked_once_its_tools_run(start_vcenter):
    vcenter = start_vcenter(fleet(host(members(1))), tools_start_polls=30)
    succeeds(POOL, vms="gpu-1")
    succeeds(POOL, vms="gpu-1", state="stopped", force_stop=True)
    assert [(write.call, write.fault) for write in vcenter.writes[1:]] == [("ShutdownGuest", None)]


@every_version
@pytest.mark.parametrize(
    ("policy", "keep_free", "started", "left"),
    [("performance", 17, 0, 24), ("performance", 10, 1, 16), ("performance", 8, 2, 8), ("consolidation", 10, 2, 16)],
)
def test_a_vm_that_takes_a_whole_gpu_does_not_flap(start_vcenter, version, policy, keep_free, started, left):
    vcenter = start_vcenter(fleet(host(members(6, C12), gpus=3, assignment_policy=policy)), version)
    for _run in range(2):
        result = succeeds(POOL, vms="gpu-*", keep_free=keep_free, keep_free_profile=" NVIDIA_L4-3B")
    assert (result["changed"], result["capacity"][0]["remaining"]) == (False, left)
    assert [write.call for write in vcenter.writes] == ["PowerOnVM_Task"] * started


@every_version
def test_only_vms_that_free_a_slot_are_stopped(start_vcenter, version):
    # The host spreads them: gpu-1 and gpu-3 share one GPU, gpu-2 and gpu-4 the other.
    vcenter = start_vcenter(fleet(host(members(4, C12, running=True), {"name": "gpu-db"}, gpus=2)), version)
    result = converges(vcenter, POOL, vms="gpu-*", keep_free=6, keep_free_profile=B3)
    assert (names(result["vms_stopped"]), result["capacity"][0]["remaining"]) == (gpu(4, 2), 8)


def test_a_vm_that_shares_its_gpu_with_an_outsider_keeps_running(start_vcenter):
    vcenter = start_vcenter(fleet(host({"name": "other", "vgpus": [C12]}, members(1, C12, running=True))))
    result = succeeds(POOL, vms="gpu-*", keep_free=2, keep_free_profile=B3)
    assert (vcenter.writes, len(result["warnings"])) == ([], 1)
    assert "no VM of the pool can free more" in result["warnings"][0]


@every_version
def test_min_running_takes_precedence_over_keep_free(start_vcenter, version):
    vcenter = start_vcenter(fleet(host(members())), version)
    result = converges(vcenter, POOL, vms="gpu-*", keep_free=7, min_running=3)
    assert names(result["vms_started"]) == gpu(1, 2, 3)
    assert result["warnings"] == [
        f"keep_free (7) is not met: {B3} has 5 free slots, and min_running (3) takes precedence."
    ]
    assert names(converges(vcenter, POOL, vms="gpu-*", keep_free=8, min_running=2)["vms_stopped"]) == gpu(3)
    assert names(converges(vcenter, POOL, vms="gpu-*", state="stopped", min_running=1)["vms_running"]) == gpu(1)
    assert not succeeds(POOL, vms="gpu-*", state="stopped", min_running=4)["changed"]
    assert "min_running (9) is not met" in converges(vcenter, POOL, vms="gpu-*", min_running=9)["warnings"][0]


def test_max_running_works_both_ways_and_allow_start_only_one(start_vcenter):
    vcenter = start_vcenter(fleet(host(members())))
    assert not succeeds(POOL, vms="gpu-*", max_running=4, min_running=1, allow_start=False)["changed"]
    assert names(converges(vcenter, POOL, vms="gpu-*", max_running=4)["vms_started"]) == gpu(1, 2, 3, 4)
    assert names(converges(vcenter, POOL, vms="gpu-*", max_running=2, allow_start=False)["vms_stopped"]) == gpu(4, 3)


def test_suspended_vms_free_their_slots_and_are_resumed(start_vcenter):
    vcenter = start_vcenter(fleet(host(members(8, running=True))))
    assert converges(vcenter, POOL, vms="gpu-*", keep_free=1, stop_method="suspend")["changes"] == ["gpu-8: suspend"]
    assert vcenter.state.vm("gpu-8").power_state == "suspended"
    assert converges(vcenter, POOL, vms="gpu-*", keep_free=0)["changes"] == ["gpu-8: start"]


@pytest.mark.parametrize("in_task", [True, False])
@pytest.mark.parametrize("shape", ["plain", "resources", "no_compatible_host", "drs", "cause"])
def test_no_room_ends_the_filling(start_vcenter, shape, in_task):
    # Before vSphere 9 nothing shows a reservation, so the room runs out unannounced.
    esx = host(members(), reservations={B3: 6})
    vcenter = start_vcenter(fleet(esx), "8.0.3", no_room_fault=shape, faults_in_task=in_task)
    result = succeeds(POOL, vms="gpu-*")
    assert (result["changes"], touched(vcenter)) == (["gpu-1: start", "gpu-2: start"], gpu(1, 2, 3))
    assert result["diff"]["after"] == {"running": gpu(1, 2)}
    assert "Cannot start gpu-3" in result["warnings"][0]
    again = succeeds(POOL, vms="gpu-*")
    assert (again["changed"], again["vms_started"], again["diff"]["after"]) == (False, [], {})


def test_vcenter_9_is_believed_over_the_estimate(start_vcenter):
    vcenter = start_vcenter(fleet(host(members(), reservations={B3: 6})))
    assert names(converges(vcenter, POOL, vms="gpu-*")["vms_started"]) == gpu(1, 2)


@pytest.mark.parametrize(
    "fault",
    [
        vim.fault.GenericVmConfigFault(reason="No disk.", msg="No disk."),
        vim.fault.NoCompatibleHost(error=[vim.fault.InvalidDatastore()], msg="No disk."),
    ],
)
def test_a_vm_that_cannot_boot_is_reported_and_the_next_takes_its_place(start_vcenter, fault):
    vcenter = start_vcenter(fleet(host(members())))
    vcenter.fail("PowerOnVM_Task", fault=fault, target="gpu-1", in_task=True, times=None)
    result = succeeds(POOL, vms="gpu-*", max_running=2)
    assert (result["changes"], names(result["vms_skipped"])) == (["gpu-2: start", "gpu-3: start"], gpu(1))
    assert "No disk" in result["vms_skipped"][0]["reason"] and "gpu-1" in result["warnings"][0]
    assert not succeeds(POOL, vms="gpu-*", max_running=2)["changed"]


def test_vms_that_cannot_boot_fail_a_pool_that_stays_below_its_minimum(start_vcenter):
    vcenter = start_vcenter(fleet(host(members(1, C12, firmware="bios"), members(1, C12, start=2))))
    assert "gpu-1" in fails(POOL, "task_failed", vms="gpu-1")["msg"]
    result = fails(POOL, "task_failed", vms="gpu-*", min_running=2)
    assert (result["changes"], names(result["vms_started"]), running(vcenter)) == (["gpu-2: start"], gpu(2), {"gpu-2"})


@pytest.mark.parametrize(("state", "started"), [("orphaned", gpu(2, 3)), ("inaccessible", gpu(2))])
def test_a_broken_vm_is_skipped_and_counts_only_if_it_may_run(start_vcenter, state, started):
    vcenter = start_vcenter(fleet(host(members(4))))
    vcenter.state.vm("gpu-1").connection_state = state
    result = converges(vcenter, POOL, vms="gpu-*", max_running=2)
    assert (touched(vcenter), names(result["vms_skipped"])) == (started, gpu(1))
    assert state in result["warnings"][0]


def test_a_journal_entry_that_cannot_be_read_costs_only_its_vm(start_vcenter):
    vcenter = start_vcenter(fleet(host(members(2))))
    vcenter.state.set_custom_value(vcenter.state.vm("gpu-1"), "gpuops.journal", "{broken")
    result = converges(vcenter, POOL, vms="gpu-*")
    assert (touched(vcenter), names(result["vms_skipped"])) == (gpu(2), gpu(1))


@pytest.mark.parametrize("limit", [{"max_running": 2}, {"keep_free": 6}])
def test_another_vm_stops_in_place_of_one_without_tools(start_vcenter, limit):
    vcenter = start_vcenter(
        fleet(host(members(2, running=True), members(1, start=3, running=True, tools_running=False)))
    )
    result = converges(vcenter, POOL, vms="gpu-*", **limit)
    assert (result["changes"], touched(vcenter)) == (["gpu-2: shut down"], gpu(2))
    assert "gpu-3" in result["warnings"][0] and "VMware Tools" in result["warnings"][0]


def test_another_vm_stops_in_place_of_a_guest_that_never_does(start_vcenter):
    vcenter = start_vcenter(
        fleet(host(members(2, running=True), members(1, start=3, running=True, shutdown_polls=None)))
    )
    result = succeeds(POOL, vms="gpu-*", max_running=2, timeout=60)
    assert (running(vcenter), names(result["vms_skipped"])) == ({"gpu-1", "gpu-3"}, gpu(3))


@pytest.mark.parametrize("state", ["disconnected", "notResponding"])
def test_vms_that_ran_on_a_host_out_of_reach_count_as_running(start_vcenter, state):
    away = host(members(2, start=7, running=True), members(2, start=9), name="esx02", connection_state=state)
    vcenter = start_vcenter(fleet(host(members(6)), away))
    result = converges(vcenter, POOL, vms="gpu-*", max_running=4)
    assert (names(result["vms_started"]), names(result["vms_skipped"])) == (gpu(1, 2), gpu(7, 8, 9, 10))
    assert names(converges(vcenter, POOL, vms="gpu-*", max_running=3)["vms_stopped"]) == gpu(2)
    # They may be down with their host, so they are no reason to stop the last that is known to run.
    assert not succeeds(POOL, vms="gpu-*", state="stopped", min_running=1)["changed"]


@pytest.mark.parametrize("selector", [{"vms": "compute-*"}, {"folder": "Compute"}])
def test_a_pattern_or_folder_takes_only_vms_with_a_gpu(start_vcenter, selector):
    cards = [
        "L4",
        {"model": "A30", "count": 2, "passthrough": True},
        {"model": "ConnectX-6 Dx", "count": 2, "passthrough": True},
    ]
    kinds = {
        "vgpu": {"vgpus": [B3]},
        "fixed-gpu": {"fixed_devices": ["0000:5e:00.0"]},
        "whole": {"directpath_devices": ["10de:20b7"]},
        "fixed-nic": {"fixed_devices": ["0000:af:00.0"]},
        "nic": {"directpath_devices": ["15b3:101d"]},
        "nfs": {},
    }
    vms = [{"name": f"compute-{kind}", "folder": "Compute", **devices} for kind, devices in kinds.items()]
    vcenter = start_vcenter(fleet(host(*vms, devices=cards)))
    result = converges(vcenter, POOL, state="stopped", **selector)
    spared = ["compute-fixed-nic", "compute-nfs", "compute-nic"]
    assert sorted(running(vcenter)) == names(result["vms_skipped"]) == spared
    assert ({row["reason"] for row in result["vms_skipped"]}, result["warnings"]) == ({"it has no GPU"}, [])
    assert converges(vcenter, POOL, vms="compute-nfs", state="stopped")["changes"] == ["compute-nfs: shut down"]


def test_a_host_that_hides_its_vms_holds_up_only_starts_under_max_running(start_vcenter):
    vcenter = start_vcenter(fleet(host(members(2)), host(members(2, start=3, running=True), name="esx02")), "8.0.3")
    vcenter.withhold("esx02", "vm", vmodl.fault.SystemError(reason="Lost"))
    limited = succeeds(POOL, vms="gpu-*", max_running=2)
    assert (vcenter.writes, "esx02" in limited["warnings"][0]) == ([], True)
    assert names(converges(vcenter, POOL, vms="gpu-*")["vms_started"]) == gpu(1, 2)
    assert names(converges(vcenter, POOL, vms="gpu-*", state="stopped")["vms_stopped"]) == gpu(2, 1)


def test_a_member_that_cannot_be_read_counts_as_running(start_vcenter):
    vcenter = start_vcenter(fleet(host(members(4))))
    vcenter.withhold("gpu-1", "config.hardware.device", vmodl.fault.SystemError(reason="Lost"))
    result = converges(vcenter, POOL, vms="gpu-*", max_running=2)
    assert (touched(vcenter), names(result["vms_skipped"])) == (gpu(2), gpu(1))


def test_an_empty_folder_never_stands_for_its_namesake(start_vcenter):
    vcenter = start_vcenter(
        fleet(host(members(1, running=True, folder="Finance/Compute"), {"name": "old", "folder": "Pools/Compute"}))
    )
    vcenter.state.remove_vm("old")
    assert "/Lab/vm/Pools/Compute" in refuses(vcenter, POOL, "ambiguous", folder="Compute", state="stopped")


@every_version
def test_desktops_that_start_meanwhile_are_counted(start_vcenter, version):
    desktops = {"name": "desktop-{n}", "count": 2, "vgpus": [B3], "power_state": "poweredOff"}
    vcenter = start_vcenter(fleet(host(desktops, members())), version)
    state = vcenter.state

    def log_on(request):
        for name in ("desktop-1", "desktop-2"):
            state.power_on(state.vm(name), state.hosts)

    vcenter.on_call("PowerOnVM_Task", log_on, nth=2)
    assert names(succeeds(POOL, vms="gpu-*", keep_free=2)["vms_started"]) == gpu(1, 2, 3, 4)


@every_version
@pytest.mark.parametrize(("away", "hosts"), [(False, ["esx01", "esx02"]), (True, ["esx02", "esx01"])])
def test_it_follows_where_drs_put_a_vm(start_vcenter, version, away, hosts):
    vcenter = start_vcenter(fleet(host(members(3, C24)), host(name="esx02")), version, drs_prefers_other_host=away)
    result = converges(vcenter, POOL, vms="gpu-*")
    assert [row["host"] for row in result["vms_started"]] == hosts


def test_a_vm_that_drs_puts_out_of_scope_uses_no_slot_there(start_vcenter):
    start_vcenter(fleet(host(members(3, C24)), host(name="esx02")), drs_prefers_other_host=True)
    options = {"esxi_hostname": "ESX01", "vms": gpu(1, 2, 3), "keep_free": 0}
    result = succeeds(POOL, **options)
    assert [row["host"] for row in result["vms_started"]] == ["esx02", "esx01"]
    assert "DRS put gpu-1" in result["warnings"][0]
    assert not succeeds(POOL, **options)["changed"]


@every_version
def test_without_drs_a_full_host_does_not_hold_up_the_others(start_vcenter, version):
    hosts = host(members(2, C24)), host(members(2, C24, start=3), name="esx02")
    vcenter = start_vcenter(fleet(*hosts, drs=False), version)
    converges(vcenter, POOL, vms="gpu-*")
    assert touched(vcenter) == gpu(1, 3)


@pytest.mark.parametrize("counted", [False, True])
def test_hosts_that_are_out_give_no_headroom(start_vcenter, counted):
    hosts = [
        host(members(8)),
        host(name="esx02", in_maintenance=True),
        host(members(1, start=9, running=True), name="esx03", connection_state="notResponding"),
    ]
    vcenter = start_vcenter(fleet(*hosts), capacity_counts_unavailable_hosts=counted)
    result = converges(vcenter, POOL, cluster="GPU", vms="gpu-*", keep_free=5)
    assert (names(result["vms_started"]), names(result["vms_skipped"])) == (gpu(1, 2, 3), gpu(9))
    assert "esx03" in result["warnings"][0]


@every_version
def test_a_pool_of_passthrough_vms(start_vcenter, version):
    devices = [{"model": "A30", "count": 3, "passthrough": True}]
    vcenter = start_vcenter(fleet(host(members(4, None, directpath_devices=["10de:20b7"]), devices=devices)), version)
    assert names(converges(vcenter, POOL, vms="gpu-*", keep_free=1)["vms_started"]) == gpu(1, 2)
    result = converges(vcenter, POOL, vms="gpu-*", keep_free=2, keep_free_profile="0x10DE:0x20B7")
    assert (names(result["vms_stopped"]), result["capacity"][0]["remaining"]) == (gpu(2), 2)
    assert "cannot suspend" in refuses(vcenter, POOL, "precondition", vms="gpu-*", stop_method="suspend")


def test_headroom_by_the_name_of_a_directpath_profile(start_vcenter):
    vcenter = start_vcenter(fleet(host(members(4, C24), gpus=3), profiles=[{"name": "NEW --> desks", "vgpu": B3}]))
    result = converges(vcenter, POOL, vms="gpu-*", keep_free=2, keep_free_profile="NEW --> desks")
    assert [(row["profile"], row["remaining"]) for row in result["capacity"]] == [("NEW --> desks", 8), (None, 1)]


def test_unknown_capacity_is_not_taken_for_zero(start_vcenter):
    profiles = [{"name": "Desktops", "vgpu": B3, "capacity_unknown": True}]
    vcenter = start_vcenter(fleet(host(members(4, running=True)), profiles=profiles))
    assert "not known" in refuses(vcenter, POOL, "precondition", vms="gpu-*", keep_free=2)
    assert converges(vcenter, POOL, vms="gpu-*", max_running=1)["capacity"][0]["remaining"] is None


def test_an_unknown_gpu_model_has_no_estimate_to_keep_free(start_vcenter, monkeypatch):
    monkeypatch.setattr(gpu_load, "model_of", lambda host, gpu: None)
    vcenter = start_vcenter(fleet(host(members(9))), "8.0.3")
    assert "not in the collection's tables" in refuses(vcenter, POOL, "precondition", vms="gpu-*", keep_free=2)
    assert len(succeeds(POOL, vms="gpu-*")["vms_started"]) == 8


@pytest.mark.parametrize(("vgpu", "started", "stopped"), [(B3, gpu(1, 2, 3, 4), gpu(4, 3)), (C24, gpu(1), gpu(1))])
def test_an_unknown_gpu_model_goes_by_vcenters_figures(start_vcenter, monkeypatch, vgpu, started, stopped):
    monkeypatch.setattr(gpu_load, "model_of", lambda host, gpu: None)
    vcenter = start_vcenter(fleet(host(members(6, vgpu)), host(name="esx02")), capacity_lag_polls=2)
    options = {"vms": "gpu-*", "keep_free_profile": B3}
    keep_free = 12 if vgpu == B3 else 6
    assert names(converges(vcenter, POOL, keep_free=keep_free, **options)["vms_started"]) == started
    assert names(converges(vcenter, POOL, keep_free=14, **options)["vms_stopped"]) == stopped


def test_the_requests_for_a_move_do_not_grow_with_the_cluster(start_vcenter):
    def requests(hosts):
        vcenter = start_vcenter(fleet(host(members()), host(name="other{n}", count=hosts)))
        succeeds(POOL, vms="gpu-*", keep_free=2, max_running=3)
        return len(vcenter.requests)

    assert requests(1) == requests(20)


@pytest.mark.parametrize("folder", ["Compute", "Pools/Compute/", "/Lab/vm/Pools/Compute"])
def test_a_folder_includes_its_subfolders(start_vcenter, folder):
    vms = [members(1, folder="Pools/Compute"), members(1, start=2, folder="Pools/Compute/New")]
    vcenter = start_vcenter(fleet(host(*vms, members(1, start=3, folder="Pools/Precompute"))))
    assert names(converges(vcenter, POOL, folder=folder)["vms_started"]) == gpu(1, 2)


@pytest.mark.parametrize("purpose", ["evacuation", "reconfiguration"])
def test_a_vm_in_the_journal_is_left_to_its_job(start_vcenter, purpose):
    vcenter = start_vcenter(fleet(host(members(2))))
    entry = {"version": 1, "run": "other", "purpose": purpose, "lease_until": "2000-01-01T00:00:00Z"}
    vcenter.state.set_custom_value(vcenter.state.vm("gpu-1"), "gpuops.journal", json.dumps(entry))
    result = converges(vcenter, POOL, vms="gpu-*")
    assert (touched(vcenter), names(result["vms_skipped"])) == (gpu(2), gpu(1))
    assert purpose in result["warnings"][0]


def test_a_name_with_brackets_is_no_pattern(start_vcenter):
    vms = [members(1, name="gpu-[{n}]"), members(1)]
    vcenter = start_vcenter(fleet(host(*vms)))
    result = converges(vcenter, POOL, vms=["gpu-[1]", "render-*"])
    assert touched(vcenter) == ["gpu-[1]"]
    assert "render-*" in result["warnings"][0]


@pytest.mark.parametrize("drop", ["drop_reply", "drop_request"])
@pytest.mark.parametrize("call", ["PowerOnVM_Task", "ShutdownGuest"])
def test_a_lost_message_is_reported_once(start_vcenter, drop, call):
    vcenter = start_vcenter(fleet(host(members())), task_polls=3)
    getattr(vcenter, drop)(call, nth=2)
    assert names(succeeds(POOL, vms="gpu-*", max_running=3)["vms_started"]) == gpu(1, 2, 3)
    assert succeeds(POOL, vms="gpu-*", state="stopped")["changes"] == [f"{name}: shut down" for name in gpu(3, 2, 1)]


def test_a_killed_run_is_finished_by_the_next(start_vcenter):
    vcenter = start_vcenter(fleet(host(members())))
    vcenter.cut_at_write(2, lands=True)
    killed = run_module(POOL, vms="gpu-*", keep_free=4)
    assert (killed["failed"], killed["changed"], killed["changes"]) == (True, True, ["gpu-1: start"])
    vcenter.restore()
    assert names(succeeds(POOL, vms="gpu-*", keep_free=4)["vms_running"]) == gpu(1, 2, 3, 4)


def test_the_documented_privileges_suffice_and_are_checked_first(start_vcenter):
    vcenter = start_vcenter(fleet(host(members())))
    starter = vcenter.add_user("starter", ["VirtualMachine.Interact.PowerOn"])
    converges(vcenter, POOL, vms="gpu-*", max_running=2, **starter)
    assert "Interact.PowerOff" in refuses(vcenter, POOL, "permission", vms="gpu-*", state="stopped", **starter)


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({}, "invalid_input", "vms and folder"),
        ({"vms": "gpu-1", "folder": "a"}, "invalid_input", "vms and folder"),
        ({"vms": []}, "invalid_input", "selects nothing"),
        ({"vms": " "}, "invalid_input", "empty"),
        ({"folder": "/"}, "not_found", "no VM folder"),
        ({"vms": ["gpu-1", "gpu-99"]}, "not_found", "gpu-99"),
        ({"vms": "gpv-*"}, "not_found", "Did you mean"),
        ({"folder": "Pool"}, "not_found", "Did you mean 'Pools'"),
        ({"folder": "Same"}, "ambiguous", "/Lab/vm/Pools/Same"),
        ({"vms": "gpu-*", "keep_free": -1}, "invalid_input", "keep_free"),
        ({"vms": "gpu-*", "keep_free_profile": B3}, "invalid_input", "without keep_free"),
        ({"vms": "gpu-*", "min_running": 3, "max_running": 2}, "invalid_input", "below min_running"),
        ({"vms": "gpu-[12]", "keep_free": 1}, "invalid_input", "several profiles"),
        ({"vms": "gpu-*", "keep_free": 1, "keep_free_profile": B3}, "invalid_input", "spans"),
        ({"vms": "gpu-1", "keep_free": 1, "keep_free_profile": "nvidia_l4-3"}, "not_found", "Did you mean"),
        ({"vms": "gpu-1", "keep_free": 1, "keep_free_profile": "10de:20b7"}, "not_found", "10de:20b7"),
    ],
)
def test_bad_input_is_refused(start_vcenter, options, code, words):
    vms = [members(1, folder="Pools/Same"), members(1, C12, start=2, folder="Other/Same")]
    vcenter = start_vcenter(fleet(host(*vms)) | {"hosts": [host(members(1, start=3), name="alone")]})
    assert words in refuses(vcenter, POOL, code, **options)


@pytest.mark.parametrize("options", [{}, {"keep_free": 0}, {"min_running": 12}])
def test_a_full_host_does_not_spill_the_pool_onto_hosts_out_of_scope(start_vcenter, options):
    vcenter = start_vcenter(fleet(host(members()), host(name="esx02")))
    result = converges(vcenter, POOL, vms="gpu-*", esxi_hostname="esx01", **options)
    assert [row["host"] for row in result["vms_started"]] == ["esx01"] * 8
    succeeds(POOL, vms="gpu-*", esxi_hostname="esx01", state="stopped")
    assert running(vcenter) == set()


def test_a_name_that_is_gone_never_stands_for_the_vm_with_that_moid(demo):
    fails("gpu_vm_pool", "not_found", vms=demo.state.vm("desktop-1").moid, state="stopped")
    assert demo.writes == []


def test_a_start_that_drs_has_under_way_is_followed_and_not_sent_again(start_vcenter):
    vcenter = start_vcenter(fleet(host(members(1))))
    state, vm = vcenter.state, vcenter.state.vm("gpu-1")
    task = state.tasks["task-1000"] = Task("task-1000", "PowerOnVM_Task", vm, "colleague", state.clock.now())
    task.description, task.polls_left = "Drm.ExecuteVmPowerOnLRO", 8
    task.work = lambda: state.power_on(vm, [vm.host]) or True
    result = succeeds(POOL, vms="gpu-*")
    assert (running(vcenter), result["vms_started"], vcenter.writes) == ({"gpu-1"}, [], [])
