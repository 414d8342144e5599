"""Which VMs belong to a pool, and which are skipped."""

from __future__ import annotations

import json

import pytest
from pyVmomi import vmodl

from ansible_collections.gpuops.vsphere.tests.component.vms.pools import (
    B3,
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
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds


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


def test_a_name_that_is_gone_never_stands_for_the_vm_with_that_moid(demo):
    fails("gpu_vm_pool", "not_found", vms=demo.state.vm("desktop-1").moid, state="stopped")
    assert demo.writes == []
