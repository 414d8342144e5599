"""How many VMs of a pool run, for its limits and the free capacity."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity import load as gpu_load
from ansible_collections.gpuops.vsphere.tests.component.vms.pools import (
    B3,
    C12,
    C24,
    DESKTOP,
    POOL,
    every_version,
    fleet,
    gpu,
    host,
    members,
    names,
    running,
    touched,
)
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, refuses, succeeds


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
@pytest.mark.parametrize("lag", [0, 3])
def test_a_slot_is_free_only_once_the_guest_is_off(start_vcenter, version, lag):
    pool = members(7, running=True, shutdown_polls=3)
    vcenter = start_vcenter(fleet(host(DESKTOP, pool)), version, capacity_lag_polls=lag)
    result = converges(vcenter, POOL, vms="gpu-*", keep_free=2)
    assert (touched(vcenter), result["capacity"][0]["remaining"]) == (gpu(7, 6), 2)
    assert running(vcenter) == {"desktop-1", *gpu(1, 2, 3, 4, 5)}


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


def test_vcenter_9_is_believed_over_the_estimate(start_vcenter):
    vcenter = start_vcenter(fleet(host(members(), reservations={B3: 6})))
    assert names(converges(vcenter, POOL, vms="gpu-*")["vms_started"]) == gpu(1, 2)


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


@pytest.mark.parametrize("options", [{}, {"keep_free": 0}, {"min_running": 12}])
def test_a_full_host_does_not_spill_the_pool_onto_hosts_out_of_scope(start_vcenter, options):
    vcenter = start_vcenter(fleet(host(members()), host(name="esx02")))
    result = converges(vcenter, POOL, vms="gpu-*", esxi_hostname="esx01", **options)
    assert [row["host"] for row in result["vms_started"]] == ["esx01"] * 8
    succeeds(POOL, vms="gpu-*", esxi_hostname="esx01", state="stopped")
    assert running(vcenter) == set()
