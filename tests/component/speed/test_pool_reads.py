"""Filling a pool reads only what has changed since the last start, and still sees what others do meanwhile."""

from __future__ import annotations

import pytest
from pyVmomi import vmodl

from ansible_collections.gpuops.vsphere.plugins.module_utils._vms import pool_moves
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds

B3 = "nvidia_l4-3b"
SLOTS = 8
POOL = {"vms": "gpu-*", "keep_free": 2}
FIVE = [f"gpu-{number}: start" for number in range(1, 6)]


def stopped(name, count, **devices):
    return {"name": name, "count": count, "power_state": "poweredOff", **(devices or {"vgpus": [B3]})}


def objects_read(vcenter):
    specs = [spec for call in vcenter.calls("RetrievePropertiesEx") for spec in call.arguments["specSet"]]
    return sum(len(spec.objectSet) for spec in specs)


@pytest.mark.parametrize(("version", "grows"), [("9.0", "hosts"), ("8.0.3", "gpus")])
def test_each_further_vm_costs_the_same(start_vcenter, monkeypatch, version, grows):
    judged, judge = [], pool_moves.most_lost_by_start
    monkeypatch.setattr(pool_moves, "most_lost_by_start", lambda *given: judged.append(1) or judge(*given))

    def costs(gpus):
        first = {"model": "L4", "count": gpus if grows == "gpus" else 1}
        others = [lab_host(f"other{number}") for number in range(gpus - first["count"])]
        home = lab_host("esx01", devices=[first], vms=[stopped("gpu-{n}", gpus * SLOTS)])
        vcenter = start_vcenter(lab_fleet(home, *others), version, task_polls=0, tools_start_polls=0)
        judged.clear()
        succeeds("gpu_vm_pool", **POOL)
        assert sum(vm.running for vm in vcenter.state.vms) == gpus * SLOTS - 2
        return len(vcenter.requests), objects_read(vcenter), len(judged)

    for small, medium, large in zip(costs(1), costs(2), costs(3)):
        assert 0 < large - medium <= (medium - small) * 1.1


@pytest.fixture(params=["8.0.3", "9.0"])
def busy(request, start_vcenter):
    """Of 16 slots, 9 go to desktops on a host that the pool does not touch, and to one on its own, at its 4th start."""
    hosts = [
        lab_host("esx01", vms=[stopped("gpu-{n}", 12), stopped("desk-a{n}", 1)]),
        lab_host("esx02", vms=[stopped("desk-b{n}", 8)]),
    ]
    vcenter = start_vcenter(lab_fleet(*hosts, cluster={"drs": False}), request.param)

    def log_on(request):
        for vm in vcenter.state.vms:
            if vm.name.startswith("desk-"):
                vcenter.state.power_on(vm, [vm.host])

    vcenter.on_call("PowerOnVM_Task", log_on, nth=4)
    return vcenter


def test_slots_that_others_take_on_another_host_are_seen_before_the_next_start(busy):
    assert succeeds("gpu_vm_pool", **POOL)["changes"] == FIVE
    assert len(busy.calls("CreatePropertyCollector")) == 1


@pytest.mark.parametrize("trouble", ["expired_login", "lost_reply", "refused"])
def test_everything_is_read_when_vcenter_cannot_say_what_changed(busy, trouble):
    if trouble == "expired_login":
        busy.on_call("WaitForUpdatesEx", lambda request: busy.expire_sessions(), nth=3)
    elif trouble == "lost_reply":
        busy.drop_reply("WaitForUpdatesEx", nth=3)
    else:
        busy.fail("CreateFilter", fault=vmodl.fault.NotSupported(), times=None)
    assert succeeds("gpu_vm_pool", **POOL)["changes"] == FIVE
    assert len(busy.calls("CreatePropertyCollector")) > 1


def test_a_change_that_vcenter_does_not_report_is_put_right_before_the_run_ends(busy):
    nothing = b'<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><WaitForUpdatesExResponse '
    busy.rewrite("WaitForUpdatesEx", lambda body: nothing + b'xmlns="urn:vim25"/></Body></Envelope>', times=None)
    result = succeeds("gpu_vm_pool", **POOL)
    assert (result["capacity"][0]["remaining"], sum(vm.running for vm in busy.state.vms)) == (2, 14)


def test_a_member_that_someone_else_starts_counts_towards_max_running(start_vcenter):
    hosts = [lab_host("esx01", vms=[stopped("gpu-{n}", 8)]), lab_host("esx02", vms=[stopped("gpu-9{n}", 1)])]
    vcenter = start_vcenter(lab_fleet(*hosts, cluster={"drs": False}))
    last = vcenter.state.vm("gpu-91")
    vcenter.on_call("PowerOnVM_Task", lambda request: vcenter.state.power_on(last, [last.host]), nth=4)
    assert succeeds("gpu_vm_pool", vms="gpu-*", max_running=6)["changes"] == FIVE


def test_a_passthrough_device_that_another_vm_takes_is_seen(start_vcenter):
    cards, card = [{"model": "A30", "count": 6, "passthrough": True}], {"directpath_devices": ["10de:20b7"]}
    hosts = [
        lab_host("esx01", devices=cards, vms=[stopped("gpu-{n}", 6, **card)]),
        lab_host("esx02", devices=cards, vms=[stopped("other-{n}", 1, **card)]),
    ]
    vcenter = start_vcenter(lab_fleet(*hosts, cluster={"drs": False}), "8.0.3")
    other = vcenter.state.vm("other-1")
    vcenter.on_call("PowerOnVM_Task", lambda request: vcenter.state.power_on(other, [other.host]), nth=4)
    assert succeeds("gpu_vm_pool", vms="gpu-*", keep_free=6)["changes"] == FIVE


def test_a_host_that_becomes_unreadable_does_not_stop_the_filling(start_vcenter):
    hosts = [lab_host("esx01", vms=[stopped("gpu-{n}", 8)]), lab_host("esx02")]
    vcenter = start_vcenter(lab_fleet(*hosts, cluster={"drs": False}), "8.0.3")
    fault = vmodl.fault.SystemError(reason="Lost")
    vcenter.on_call("PowerOnVM_Task", lambda request: vcenter.withhold("esx02", "config.*", fault), nth=4)
    assert succeeds("gpu_vm_pool", vms="gpu-*", keep_free=3)["changes"] == FIVE
