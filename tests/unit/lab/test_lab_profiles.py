"""DirectPath Profiles, the capacity model, and the placement of a Supervisor's VMs."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import astuple

import pytest
from pyVmomi import vim, vmodl

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import NoRoom, VCenter
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.capacity import host_capacity
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.model import DeviceConfig

DPP = getattr(vim, "DirectPathProfileManager", None)
needs_sdk_9 = pytest.mark.skipif(DPP is None, reason="DirectPath Profiles need pyvmomi 9")
DESKTOP = "NEW --> NVIDIA L4-3B profile"


def figures(result):
    return result.consumed, result.remaining, result.max, result.unusedReservation


def create(manager, name, vgpu):
    config = DPP.VmiopDirectPathConfig(vgpuProfile=vgpu)
    return manager.CreateDirectPathProfile(DPP.CreateSpec(name=name, deviceConfig=config))


@needs_sdk_9
def test_one_desktop_on_one_l4(start):
    lab = start()
    manager = lab.content.directPathProfileManager
    queries = [DPP.CapacityQueryByName(name=name) for name in (DESKTOP, "no such", "L4 12C", "x" * 81)]
    for target in (
        DPP.TargetHost(host=lab.host("vdi01.example.com")),
        DPP.TargetCluster(cluster=lab.cluster("VDI Cluster")),
    ):
        desktop, missing, compute, long = manager.QueryDirectPathProfileCapacity(target, queries)
        assert (figures(desktop), figures(compute)) == ((1, 7, 8, 0), (0, 0, 2, 0))
        assert [type(it.faultList[0]) for it in (missing, long)] == [vim.fault.NotFound, vmodl.fault.InvalidArgument]
    assert len(manager.QueryDirectPathProfileCapacity(target)) == 3
    assert manager.QueryDirectPathProfileCapacity(DPP.TargetCluster(cluster=lab.cluster())) == []
    with pytest.raises(vmodl.fault.InvalidArgument):
        manager.QueryDirectPathProfileCapacity(DPP.TargetHost(host=vim.HostSystem("host-999")))


@needs_sdk_9
def test_list_filters(start):
    lab = start()

    def names(**wanted):
        return sorted(
            it.name for it in lab.content.directPathProfileManager.ListDirectPathProfiles(DPP.FilterSpec(**wanted))
        )

    both = [lab.cluster(), lab.cluster("VDI Cluster")]
    assert names() == names(clusters=both) == ["L4 12C", "L4 4Q", DESKTOP]
    assert names(names=["L4 4Q", "L4 12C"], ids=[lab.state.profile("L4 4Q").id]) == ["L4 4Q"]
    assert names(clusters=both[:1]) == names(names=["l4 4q"]) == []
    lab.vc.switches.cluster_filter_needs_all, lab.vc.switches.profile_names_case_sensitive = True, False
    assert (names(clusters=both), names(names=["l4 4q"])) == ([], ["L4 4Q"])


@needs_sdk_9
def test_create_update_delete(start):
    lab = start()
    manager = lab.content.directPathProfileManager
    for name, vgpu in (("L4 4Q", "nvidia_l4-6q"), ("other", "nvidia_l4-4q")):
        with pytest.raises(vim.fault.AlreadyExists):
            create(manager, name, vgpu)
    created = create(manager, "six", "nvidia_l4-6q")
    manager.UpdateDirectPathProfile(created, DPP.UpdateSpec(name="6Q", description="text"))
    assert (lab.state.profile("6Q").description, len(created)) == ("text", 32)
    manager.DeleteDirectPathProfile(created)
    with pytest.raises(vim.fault.NotFound):
        manager.DeleteDirectPathProfile(created)
    with pytest.raises(vim.fault.ResourceInUse):
        manager.DeleteDirectPathProfile(lab.state.profile(DESKTOP).id)


@needs_sdk_9
def test_every_kind_of_device_config_round_trips(start):
    kinds = [{"vgpu": "nvidia_l4-4q"}, {"device": "15b3:101d", "label": "rdma"}, {"dvx": "x"}, {"device_group": "g"}]
    profiles = [{"name": f"p{index}", **kind} for index, kind in enumerate(kinds)]
    devices = [{"model": "ConnectX-6 Dx", "passthrough": True, "label": label} for label in ("rdma", "")]
    lab = start({"profiles": profiles}, host={"devices": devices})
    manager = lab.content.directPathProfileManager
    listed = sorted(manager.ListDirectPathProfiles(DPP.FilterSpec()), key=lambda it: it.name)
    queries = [DPP.CapacityQueryByDeviceConfig(deviceConfig=it.deviceConfig) for it in listed]
    results = manager.QueryDirectPathProfileCapacity(DPP.TargetHost(host=lab.host("h")), queries)
    assert [(it.profile.name, it.max) for it in results] == [("p0", 0), ("p1", 1), ("p2", 0), ("p3", 0)]


@needs_sdk_9
def test_a_generated_profile_can_be_adopted(start):
    lab = start(power_on_generates_profile=True, create_adopts_generated_profile=True)
    lab.state.profiles.clear()
    lab.finish(lab.vm("desktop-1").PowerOffVM_Task())
    lab.finish(lab.vm("desktop-1").PowerOnVM_Task())
    generated = lab.state.profile("unnamed-Nvidia-nvidia_l4-3b")
    assert create(lab.content.directPathProfileManager, "mine", "nvidia_l4-3b") == generated.id


@pytest.mark.parametrize(
    ("device", "host", "running", "asked", "expected"),
    [
        ({"model": "L4"}, {}, ["nvidia_l4-3b"], "nvidia_l4-3q", (0, 7, 8, 0)),
        ({"model": "L4"}, {"version": "7.0.3"}, ["nvidia_l4-3b"], "nvidia_l4-3q", (0, 0, 8, 0)),
        ({"model": "L4", "count": 2}, {}, ["nvidia_l4-12c"] * 2, "nvidia_l4-24c", (0, 0, 2, 0)),
        (
            {"model": "L4", "count": 2},
            {"assignment_policy": "consolidation"},
            ["nvidia_l4-12c"] * 2,
            "nvidia_l4-24c",
            (0, 1, 2, 0),
        ),
        ({"model": "L4", "vgpu_mode": "mixedSize"}, {}, ["nvidia_l4-12c"], "nvidia_l4-4q", (0, 2, 4, 0)),
        ({"model": "L4", "passthrough": True}, {}, [], "nvidia_l4-4q", (0, 0, 0, 0)),
        ({"model": "L4"}, {"reservations": {"nvidia_l4-4q": 2}}, ["nvidia_l4-4q"], "nvidia_l4-4q", (1, 3, 6, 2)),
        ({"model": "L40S"}, {}, [], "nvidia_l40s-1q", (0, 32, 32, 0)),
        ({"model": "H100", "mig": True}, {}, ["nvidia_h100-4-40c"], "nvidia_h100-1-10c", (0, 3, 7, 0)),
        ({"model": "H100", "mig": True}, {}, [], "nvidia_h100-10c", (0, 0, 0, 0)),
    ],
)
def test_capacity_model(device, host, running, asked, expected):
    vms = [{"name": f"v{index}", "vgpus": [vgpu]} for index, vgpu in enumerate(running)]
    state = VCenter(
        {"hosts": [{"name": "h", "graphics": "sharedDirect", "devices": [device], "vms": vms, **host}]}
    ).state
    assert astuple(host_capacity(state.host("h"), DeviceConfig("vgpu", asked))) == expected


def supervisor(*hosts):
    vm_class = {
        "name": "gpu",
        "vgpus": ["nvidia_l4-12c"],
        "directpath_devices": [{"device": "15b3:101d", "label": "rdma"}],
    }
    fleet = {
        "host_defaults": {"graphics": "sharedDirect"},
        "clusters": [{"name": "c", "supervisor": True, "hosts": list(hosts)}],
        "vm_classes": [vm_class],
        "namespaces": [{"name": "ml", "vm_classes": ["gpu"]}, "empty"],
    }
    return VCenter(fleet).state


RDMA = {"model": "ConnectX-6 Dx", "passthrough": True, "label": "rdma"}


@pytest.mark.parametrize(
    ("host", "reason"),
    [
        ({"devices": ["L4", RDMA], "graphics": "shared"}, "no GPU in active Shared Direct"),
        ({"devices": ["L4", {**RDMA, "label": ""}]}, "no 15b3:101d labelled rdma"),
        ({"devices": ["L4", {**RDMA, "passthrough": "pending"}]}, "in active passthrough"),
        ({"devices": ["L4", RDMA], "in_maintenance": True}, "in maintenance mode"),
    ],
)
def test_one_host_must_supply_every_device(host, reason):
    state = supervisor({"name": "h", **host}, {"name": "nic-only", "devices": [RDMA]})
    with pytest.raises(NoRoom, match=reason):
        state.place_supervisor_vm("worker", "ml", "gpu")
    assert state.vms == []


def test_placements_from_many_threads_never_share_a_device():
    state = supervisor({"name": "h{n}", "count": 3, "devices": ["L4", RDMA]})
    with ThreadPoolExecutor(5) as pool:
        attempts = [pool.submit(state.place_supervisor_vm, f"w{index}", "ml", "gpu") for index in range(5)]
    placed = [attempt.result() for attempt in attempts if not attempt.exception()]
    assert sorted(vm.host.name for vm in placed) == ["h1", "h2", "h3"]
    assert state.place_supervisor_vm(placed[0].name, "ml", "gpu") is placed[0]
    state.remove_vm(placed[0].name)
    with pytest.raises(NoRoom, match="not bound"):
        state.place_supervisor_vm("next", "empty", "gpu")
    assert state.place_supervisor_vm("next", "ml", "gpu").host is placed[0].host


@needs_sdk_9
@pytest.mark.parametrize("flipped", [False, True])
def test_switches_of_the_profile_manager(start, flipped):
    switches = {"capacity_counts_unavailable_hosts": flipped, "unmatched_config_is_unknown": flipped}
    fleet = {"profiles": [{"name": "p", "vgpu": "nvidia_l4-4q", "description": "old"}]}
    vms = [{"name": "off", "vgpus": ["nvidia_l4-4q"]}]
    host = {"graphics": "sharedDirect", "devices": ["L4"], "in_maintenance": True, "vms": vms}
    lab = start(
        fleet, host=host, empty_description_clears=not flipped, powered_off_vms_hold_profile=flipped, **switches
    )
    manager, profile = lab.content.directPathProfileManager, lab.state.profile("p")
    other = DPP.CapacityQueryByDeviceConfig(deviceConfig=DPP.VmiopDirectPathConfig(vgpuProfile="nvidia_l4-6q"))
    queries = [DPP.CapacityQueryById(id=profile.id), other]
    known, unmatched = manager.QueryDirectPathProfileCapacity(DPP.TargetHost(host=lab.host("h")), queries)
    manager.UpdateDirectPathProfile(profile.id, DPP.UpdateSpec(description=""))
    with suppress(vim.fault.ResourceInUse):
        manager.DeleteDirectPathProfile(profile.id)
    seen = [known.max, isinstance(unmatched, DPP.CapacityUnknown), profile.description, lab.state.profiles]
    assert seen == ([6, True, "old", [profile]] if flipped else [0, False, "", []])


@needs_sdk_9
def test_dvx_parameters_tell_profiles_apart(start):
    lab = start({"profiles": [{"name": "slow", "dvx": "nic", "params": {"speed": 10}}]})
    types, manager = vim.DirectPathProfileManager, lab.content.directPathProfileManager
    params = [vim.option.OptionValue(key="speed", value="100")]
    backing = vim.vm.device.VirtualPCIPassthrough.DvxBackingInfo(deviceClass="nic", configParams=params)
    manager.CreateDirectPathProfile(
        types.CreateSpec(name="fast", deviceConfig=types.DvxDirectPathConfig(dvxBacking=backing))
    )
    found = manager.ListDirectPathProfiles(types.FilterSpec())
    assert {it.name: it.deviceConfig.dvxBacking.configParams[0].value for it in found} == {"slow": "10", "fast": "100"}
