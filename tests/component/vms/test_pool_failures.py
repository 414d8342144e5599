"""Bad input to gpu_vm_pool, and starts and stops that fail or are interrupted."""

from __future__ import annotations

import pytest
from pyVmomi import vim

from ansible_collections.gpuops.vsphere.tests.component.vms.pools import (
    B3,
    C12,
    POOL,
    fleet,
    gpu,
    host,
    members,
    names,
    running,
    touched,
)
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.model import Task
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, run_module, succeeds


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


def test_a_start_that_drs_has_under_way_is_followed_and_not_sent_again(start_vcenter):
    vcenter = start_vcenter(fleet(host(members(1))))
    state, vm = vcenter.state, vcenter.state.vm("gpu-1")
    task = state.tasks["task-1000"] = Task("task-1000", "PowerOnVM_Task", vm, "colleague", state.clock.now())
    task.description, task.polls_left = "Drm.ExecuteVmPowerOnLRO", 8
    task.work = lambda: state.power_on(vm, [vm.host]) or True
    result = succeeds(POOL, vms="gpu-*")
    assert (running(vcenter), result["vms_started"], vcenter.writes) == ({"gpu-1"}, [], [])
