"""The role esxi_gpu changes the mode of a GPU that running VMs use."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support import drivers
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, FIRST, L4, NIC, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import refuses, succeeds
from ansible_collections.gpuops.vsphere.tests.support.rollout import RolloutFailed, end_state, run_rollout

HALF, QUARTER = "nvidia_l4-12q", "nvidia_l4-6q"
PASSED = {"model": "L4", "passthrough": True}
MOVABLE = {"vgpu_migration": {"enabled": True, "drs_automation": True}}
TO_PASSTHROUGH = {"hosts": ["esx01", "esx02"], "passthrough": [L4], **MOVABLE}


def serving(name, desktops, gpus=1, **settings):
    """Each GPU has two slots."""
    vms = [{"name": f"{name}-desk{number}", "vgpus": [HALF]} for number in range(desktops)]
    return host(name, devices=["L4"] * gpus, vms=vms, **settings)


def happened(vcenter, kind):
    return [event.name for event in vcenter.events if event.kind == kind]


def passed_through(vcenter):
    return [esx.name for esx in vcenter.state.hosts if any(gpu.passthrough_active for gpu in esx.gpus)]


def assert_refused(vcenter, words, **declared):
    for check in (True, False):
        with pytest.raises(RolloutFailed, match=words):
            run_rollout(check=check, **declared)
    assert vcenter.writes == []


@pytest.mark.parametrize("live", [True, False], ids=["rebinds live", "needs a reboot"])
def test_two_hosts_go_to_passthrough_and_back_with_their_vms_running(start_vcenter, live):
    vcenter = start_vcenter(
        fleet(serving("esx01", 2, live=live), serving("esx02", 1, live=live), serving("esx03", 1, 2))
    )
    plan = run_rollout(check=True, **TO_PASSTHROUGH)
    assert vcenter.writes == []
    result = run_rollout(**TO_PASSTHROUGH)
    assert (result["changes"], result["rebooted"]) == (plan["changes"], plan["rebooted"])
    assert result["changes"][-2:] == [
        f"esx02: {FIRST} (NVIDIA L4): enable passthrough",
        f"esx02: maintenance mode, {'' if live else 'reboot, '}back in service",
    ]
    assert list(vcenter.reboots) == result["rebooted"] == ([] if live else ["esx01", "esx02"])
    assert passed_through(vcenter) == happened(vcenter, "entered_maintenance") == ["esx01", "esx02"]
    assert len(vcenter.state.host("esx03").running_vms) == 4

    back = {**TO_PASSTHROUGH, "passthrough": [{"device": L4, "state": "absent"}]}
    run_rollout(**back, graphics={"graphics_type": "shared_direct"})
    assert (passed_through(vcenter), happened(vcenter, "vm_stopped"), vcenter.peak_hosts_out(CLUSTER)) == ([], [], 1)
    vcenter.clear_log()
    assert (run_rollout(**back)["changes"], vcenter.writes) == ([], [])
    # They serve vGPU again: the third host's VMs have nowhere else to go.
    succeeds("host_maintenance", esxi_hostname="esx03")
    assert [len(esx.running_vms) for esx in vcenter.state.hosts] == [2, 2, 0]


def test_a_vgpu_mode_that_the_host_switches_live_costs_no_reboot(start_vcenter):
    vcenter = start_vcenter(fleet(serving("esx01", 1), serving("esx02", 1)))
    result = run_rollout(graphics={"vgpu_mode": "mixed_size"}, **MOVABLE)
    assert (result["rebooted"], result["pending"], vcenter.reboots, happened(vcenter, "vm_stopped")) == ([], [], {}, [])
    assert result["changes"][-1] == "esx02: maintenance mode, back in service"
    rows = succeeds("gpu_info")["hosts"]
    assert [device["vgpu_mode"] for row in rows for device in row["devices"] if device["id"] == L4] == [
        "mixed_size"
    ] * 2


def test_a_driver_passthrough_and_a_vgpu_mode_share_one_reboot(start_vcenter):
    busy = {"devices": ["L4", "L4"], "vms": [{"name": "desk", "vgpus": [HALF]}], "live": False}
    vcenter = start_vcenter(drivers.fleet("vibs", 2, esx1=busy))
    declared = {
        "hosts": "esx1",
        "cluster": "GPU",
        "driver": {"vib_urls": drivers.VIBS, "version": "550.54.10"},
        "passthrough": [{"device": L4, "count": 1}],
        "graphics": {"vgpu_mode": "mixed_size"},
        **MOVABLE,
    }
    plan, result = run_rollout(check=True, **declared), run_rollout(**declared)
    assert (result["changes"], vcenter.reboots) == (plan["changes"], {"esx1": 1})
    esx = vcenter.state.host("esx1")
    assert (esx.driver, [gpu.passthrough_active for gpu in esx.gpus]) == (drivers.NEW, [False, True])
    assert run_rollout(**declared)["changes"] == []


@pytest.mark.parametrize("pinned_vms", ["fail", "shutdown"])
@pytest.mark.parametrize(
    "members",
    [
        [serving("esx01", 1), serving("esx02", 1)],
        [serving("esx01", 1), serving("esx02", 0)],
        [serving("esx01", 1), serving("esx02", 1), serving("esx03", 1)],
    ],
    ids=["no host is left", "the idle host changes too", "enough for either host but not for both"],
)
def test_vgpu_vms_that_would_have_nowhere_to_run_stop_the_run_up_front(start_vcenter, members, pinned_vms):
    vcenter = start_vcenter(fleet(*members))
    assert_refused(vcenter, r"desk0 \(esx0.\) would have nowhere to run", **TO_PASSTHROUGH, pinned_vms=pinned_vms)


def test_sizes_that_share_a_gpu_only_in_mixed_size_mode_are_counted(start_vcenter):
    vms = [{"name": "large", "vgpus": [HALF]}, {"name": "small", "vgpus": [QUARTER]}]
    vcenter = start_vcenter(fleet(host(devices=[{"model": "L4", "vgpu_mode": "mixedSize"}], vms=vms)))
    assert_refused(vcenter, "small .* nowhere to run", graphics={"vgpu_mode": "same_size"}, pinned_vms="shutdown")


@pytest.mark.parametrize(
    ("device", "drs", "starts"),
    [
        ({"directpath_devices": [L4]}, "fullyAutomated", True),
        ({"directpath_devices": [L4]}, False, False),
        ({"fixed_devices": [FIRST]}, "fullyAutomated", False),
    ],
)
def test_a_passthrough_vm_needs_a_device_that_it_can_start_on(start_vcenter, device, drs, starts):
    members = host(devices=[PASSED], vms=[{"name": "trainer", **device}]), host("esx02", devices=[PASSED])
    vcenter = start_vcenter(fleet(*members, cluster={"drs": drs}))
    declared = {"hosts": "esx01", "passthrough": [{"device": L4, "state": "absent"}], "pinned_vms": "shutdown"}
    if not starts:
        return assert_refused(vcenter, r"trainer \(esx01\) would have nowhere to run", **declared)
    assert [row["name"] for row in run_rollout(**declared)["outages"]] == ["trainer"]
    assert [vm.name for vm in vcenter.state.host("esx02").running_vms] == ["trainer"]
    return None


def test_sriov_is_not_switched_off_under_a_vm_that_has_a_virtual_function(start_vcenter):
    card = {"model": "ConnectX-6 Dx", "virtual_functions": 2}
    vcenter = start_vcenter(fleet(host(devices=[card], vms=[{"name": "rdma", "directpath_devices": ["15b3:101e"]}])))
    off = [{"device": NIC, "virtual_functions": 2, "state": "absent"}]
    assert_refused(vcenter, r"rdma \(esx01\) would have nowhere to run", passthrough=off, pinned_vms="shutdown")


def test_without_allow_reboot_a_gpu_in_use_is_refused(start_vcenter):
    vcenter = start_vcenter(fleet(serving("esx01", 1), serving("esx02", 0), serving("esx03", 0)))
    assert_refused(vcenter, "in use by the running VM .* esxi_gpu_allow_reboot", **TO_PASSTHROUGH, allow_reboot=False)
    refuses(vcenter, "gpu_passthrough", "precondition", cluster=CLUSTER, devices=L4)


@pytest.mark.parametrize("call", ["EnterMaintenanceMode_Task", "UpdatePassthruConfig", "ExitMaintenanceMode_Task"])
def test_a_run_that_is_killed_around_the_change_is_finished_by_the_next(start_vcenter, call):
    site = fleet(serving("esx01", 1, live=False), serving("esx02", 1, live=False), serving("esx03", 0))
    undisturbed = start_vcenter(site)
    run_rollout(**TO_PASSTHROUGH)
    vcenter = start_vcenter(site)
    vcenter.cut_at_write([request.call for request in undisturbed.writes].index(call) + 1, lands=True)
    with pytest.raises(RolloutFailed):
        run_rollout(**TO_PASSTHROUGH)
    vcenter.restore()
    run_rollout(**TO_PASSTHROUGH, take_over=True)
    assert (end_state(vcenter), happened(vcenter, "vm_stopped")) == (end_state(undisturbed), [])
