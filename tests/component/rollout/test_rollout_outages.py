"""Which VMs cannot move, and that plan, run and failure name those that are stopped."""

from __future__ import annotations

import pytest
from pyVmomi import vmodl

from ansible_collections.gpuops.vsphere.plugins.module_utils._rollout.io import evacuation
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, NIC, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, run_module, succeeds

ESX = {"esxi_hostname": "esx01"}
DEVICES = ["L4", {"model": "ConnectX-6 Dx", "passthrough": True, "count": 2}]
HOT = {"vgpu.hotmigrate.enabled": True}
OPT_IN = {"drs_options": {"PassthroughDrsAutomation": "1"}}
TRAINER = {"name": "trainer", "directpath_devices": [NIC]}
WORKER = {"name": "worker", "managed_by": "com.vmware.vcenter.wcp", "vgpus": ["nvidia_l4-12q"]}
OLD_WORKER = {**WORKER, "extra_config": {"maintenance.vm.evacuation.poweroff": "TRUE"}}
POWER_OFF = "esx01: let vSphere power off worker, a Kubernetes node or other VM of the Supervisor"


def pair(*vms, other=None, settings=None, **first):
    settings = HOT if settings is None else settings
    return fleet(
        host(**{"devices": DEVICES, **first}, vms=list(vms)), other or host("esx02"), settings=settings, cluster=OPT_IN
    )


def verdict(**options):
    (row,) = succeeds("host_evacuation_info", **ESX, **options)["hosts"]
    return row["can_evacuate"], [item["reason"] for item in row["blockers"]]


def names(rows):
    return [row["name"] for row in rows]


def evacuates(vcenter, monkeypatch):
    """With our check out of the way, the lab shows whether the host really can be evacuated."""
    monkeypatch.setattr(evacuation, "must_move", lambda vm: False)
    run_module("host_maintenance", **ESX, timeout=30)
    return vcenter.state.host("esx01").in_maintenance


@pytest.mark.parametrize(
    ("site", "reasons"),
    [
        (pair(WORKER), []),
        (pair({**WORKER, "directpath_devices": [NIC]}), ["passthrough"]),
        (pair(WORKER, settings={}), ["vgpu_migration_off"]),
        (pair(WORKER, other=host("esx02", devices=[])), ["no_room"]),
    ],
)
def test_a_supervisors_worker_is_judged_like_any_other_vm(start_vcenter, monkeypatch, site, reasons):
    vcenter = start_vcenter(site)
    assert verdict() == (not reasons, reasons)
    if reasons:
        assert "worker" in refuses(vcenter, "host_maintenance", "precondition", **ESX, pinned_vms="shutdown")
    assert (evacuates(vcenter, monkeypatch), vcenter.state.vm("worker").running) == (not reasons, True)


def test_workers_that_cannot_move_get_one_remedy_that_a_user_can_follow(start_vcenter):
    workers = [{**WORKER, "name": name, "directpath_devices": [NIC]} for name in ("one", "two")]
    message = refuses(start_vcenter(pair(*workers)), "host_maintenance", "precondition", **ESX)
    assert "esx01: one" in message and "esx01: two" in message
    assert (message.count("esxi_gpu_pinned_vms: shutdown"), "Power it off" in message) == (1, False)


def test_a_worker_that_vsphere_powers_off_needs_permission_and_is_named(start_vcenter):
    vcenter = start_vcenter(pair({**OLD_WORKER, "tools_running": False}))
    assert verdict() == (False, ["powered_off_for_maintenance"])
    assert "pinned_vms" in refuses(vcenter, "host_maintenance", "precondition", **ESX)
    (planned,) = succeeds("host_rollout_info", **ESX, pending="esx01", pinned_vms="shutdown")["outages"]
    assert (planned["change"], planned["supervisor_managed"]) == (POWER_OFF, True)
    entered = converges(vcenter, "host_maintenance", **ESX, pinned_vms="shutdown")
    assert (entered["changes"][0], entered["outages"], names(entered["vms_off"])) == (POWER_OFF, [planned], ["worker"])
    assert succeeds("host_maintenance", **ESX, state="absent")["vms_off"] == []
    assert vcenter.state.vm("worker").running and "worker" not in {request.target for request in vcenter.writes}


def test_plan_run_and_failure_name_the_vms_that_are_stopped(start_vcenter):
    idle = {**TRAINER, "name": "idle", "power_state": "poweredOff"}
    start_vcenter(pair(TRAINER, OLD_WORKER, idle, "app", returns_from_reboot=False))
    job = {**ESX, "run_id": "job"}
    plan = succeeds("host_rollout_info", **job, pending="esx01", pinned_vms="shutdown")
    assert [row["change"] for row in plan["outages"]] == ["esx01: shut down trainer", POWER_OFF]
    entered = succeeds("host_maintenance", **job, purpose="rollout", pinned_vms="shutdown")
    assert entered["outages"] == plan["outages"]
    assert entered["changes"] == [*(row["change"] for row in plan["outages"]), "esx01: enter maintenance mode"]
    for failure in (
        fails("host_reboot", "timeout", **job, force=True, timeout=60),
        fails("host_rollout_info", "timeout", **job, timeout=60),
    ):
        assert "Still off: trainer (esx01), worker (esx01)." in failure["msg"]
        assert names(failure["vms_off"]) == ["trainer", "worker"]
    assert names(succeeds("host_maintenance", **job, state="released")["vms_off"]) == ["trainer", "worker"]


def test_a_stall_names_the_vms_that_were_stopped_for_nothing(start_vcenter):
    start_vcenter(pair(TRAINER, OLD_WORKER, maintenance_stalls=True))
    result = fails("host_maintenance", "timeout", **ESX, pinned_vms="shutdown", timeout=60)
    assert (names(result["outages"]), result["vms_off"]) == (["trainer", "worker"], [])
    assert result["changes"] == ["esx01: shut down trainer", POWER_OFF, "esx01: start trainer"]


def test_a_host_that_cannot_be_rebooted_is_refused_in_the_plan(start_vcenter):
    vcenter = start_vcenter(pair(reboot_supported=False))
    assert "cannot reboot esx01" in refuses(vcenter, "host_rollout_info", "precondition", **ESX, pending="esx01")


def big(gbps, profile="nvidia_h100-80c", count=1, uplink=()):
    devices = [{"model": "H100", "count": 2}, *uplink]
    vm = {"name": "llm", "vgpus": [profile] * count}
    return pair(vm, devices=devices, vmotion_gbps=gbps, other=host("esx02", devices=devices))


@pytest.mark.parametrize(
    ("site", "version", "reasons"),
    [
        (big(10), "9.0", ["stun_time"]),
        (big(10, uplink=[{"model": "ConnectX-7", "uplink": "dvs"}]), "8.0.3", ["stun_time"]),
        (big(25), "9.0", []),
        (big(25, count=2), "9.0", ["stun_time"]),
        (big(10, "nvidia_h100-40c"), "9.0", []),
    ],
)
def test_a_stun_time_that_drs_does_not_tolerate_blocks(start_vcenter, monkeypatch, site, version, reasons):
    vcenter = start_vcenter(site, version)
    assert verdict() == (not reasons, reasons)
    assert evacuates(vcenter, monkeypatch) == (not reasons)


def test_the_remedy_for_a_long_stun_time_works(start_vcenter):
    vcenter = start_vcenter(big(10))
    message = refuses(vcenter, "host_maintenance", "precondition", **ESX)
    assert all(words in message for words in ("128 s at 10 Gbit/s", "tolerates 100 s", "stun_time_limit: 129"))
    succeeds("host_rollout_info", **ESX, pending="esx01", assume_vgpu_migration={"stun_time_limit": 129})
    succeeds("vgpu_migration", cluster=CLUSTER, stun_time_limit=129)
    succeeds("host_maintenance", **ESX)
    assert vcenter.state.vm("llm").host.name == "esx02"


@pytest.mark.parametrize(
    ("site", "words"),
    [(pair({"name": "desktop", "vgpus": ["nvidia_l4-3b"]}), "no stun time for nvidia_l4-3b"), (big(None), "128 s")],
)
def test_a_stun_time_that_is_not_known_is_a_note(start_vcenter, site, words):
    start_vcenter(site)
    (row,) = succeeds("host_evacuation_info", **ESX)["hosts"]
    assert row["blockers"] == [] and words in row["notes"][0]


@pytest.mark.parametrize(
    ("version", "residents", "expected"),
    [("9.0", 2, (False, ["no_room"])), ("9.0", 1, (True, [])), ("8.0.3", 2, (None, []))],
)
def test_free_capacity_on_an_unknown_card_is_asked_of_vcenter_and_never_guessed(
    start_vcenter, version, residents, expected
):
    vm = {"name": "llm-{host}-{n}", "vgpus": ["nvidia_z9-32c"]}
    site = pair(vm, devices=["Z9"], other=host("esx02", devices=["Z9"], vms=[{**vm, "count": residents}]))
    vcenter = start_vcenter(site, version)
    vcenter.fail("RetrieveVgpuProfileInfo", fault=vmodl.fault.NotSupported(), times=None)
    assert verdict() == expected
