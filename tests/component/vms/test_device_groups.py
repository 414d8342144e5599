"""Vendor device groups in VM classes and VMs, and what a VM with one means for capacity and evacuation."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.audit import found, having
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, NIC, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds

WHOLE = "grid_a100d-80c"
PAIR, QUAD, WITH_NIC = f"Nvidia:2@{WHOLE}%NVLink", f"Nvidia:4@{WHOLE}%NVLink", f"Nvidia:1@{WHOLE}+ConnectX"
GROUPS = [
    {"name": PAIR, "vgpus": [WHOLE] * 2},
    {"name": QUAD, "vgpus": [WHOLE] * 4},
    {"name": WITH_NIC, "vgpus": [WHOLE], "directpath_devices": [NIC]},
]
SIZE = {"cpu_count": 8, "memory_mb": 65536}
MIGRATES = {"enabled": True, "drs_automation": True, "stun_time_limit": 9000}


def linked(name="esx01", vms=(), groups=tuple(GROUPS), **settings):
    cards = [{"model": "A100-80", "count": 4}, {"model": "ConnectX-6 Dx", "passthrough": True}]
    return host(name, cards, device_groups=list(groups), vms=list(vms), **settings)


def trainer(**settings):
    return {"name": "trainer", "hardware_version": 21, **settings}


def singles(prefix="single"):
    return [{"name": f"{prefix}-{{n}}", "count": 4, "vgpus": [WHOLE]}]


def split_pairs(vcenter, prefix="single"):
    """Leaves two GPUs free, one of each pair."""
    for number in (2, 3):
        vcenter.state.remove_vm(f"{prefix}-{number}")


def held(devices):
    return [(item.vgpu or item.allowed[0], item.group and (item.group.name, item.group.sequence)) for item in devices]


def supervisor(*hosts, **top_level):
    return fleet(*hosts, cluster={"supervisor": True}, **top_level)


@pytest.mark.parametrize("version", ["8.0.3", "9.1"])
def test_a_class_gets_a_group_and_its_vms_a_whole_partition(start_vcenter, version):
    vcenter = start_vcenter(supervisor(linked(), namespaces=["ml"]), version)
    row = converges(vcenter, "vm_class_pci", name="pair", device_groups=f" {PAIR.lower()} ", **SIZE)["vm_class"]
    assert (row["device_groups"], row["vgpus"], row["memory_reservation"]) == ([PAIR], [], 100)
    assert held(vcenter.state.vm_classes["pair"].pci_devices) == [(WHOLE, (PAIR, 1)), (WHOLE, (PAIR, 2))]
    assert not succeeds("vm_class_pci", items=succeeds("vm_class_info")["vm_classes"])["changed"]

    succeeds("supervisor_namespace", name="ml", vm_classes="pair")
    node = vcenter.state.place_supervisor_vm("node", "ml", "pair")
    assert [item.address for item in node.devices] == [gpu.address for gpu in node.host.gpus[:2]]


def test_a_class_keeps_what_the_task_leaves_out(start_vcenter):
    vcenter = start_vcenter(supervisor(linked(), vm_classes=[{"name": "big", "vgpus": [WHOLE]}]))

    def change(**options):
        lines = converges(vcenter, "vm_class_pci", name="big", **options)["changes"]
        return [line.split(": ", 1)[1] for line in lines], held(vcenter.state.vm_classes["big"].pci_devices)

    single, pair = [(WHOLE, None)], [(WHOLE, (PAIR, 1)), (WHOLE, (PAIR, 2))]
    with_nic = [(WHOLE, (WITH_NIC, 1)), (NIC, (WITH_NIC, 2))]
    assert change(device_groups=PAIR) == ([f"add device group {PAIR}"], single + pair)
    assert change(cpu_count=16)[1] == single + pair
    assert change(device_groups=[WITH_NIC, PAIR], vgpus=[])[1] == pair + with_nic
    assert change(device_groups=WITH_NIC) == ([f"remove device group {PAIR}"], with_nic)
    assert change(device_groups=[PAIR, PAIR])[1] == pair + pair
    assert change(device_groups=[])[1] == []


@pytest.mark.parametrize(("module", "name"), [("vm_class_pci", "big"), ("vm_gpu", "trainer")])
def test_without_device_groups_the_other_lists_count_the_members(start_vcenter, module, name):
    vm = trainer(device_groups=[PAIR], power_state="poweredOff")
    vcenter = start_vcenter(supervisor(linked(vms=[vm]), vm_classes=[{"name": "big", "device_groups": [PAIR]}]))
    assert not succeeds(module, name=name, vgpus=[WHOLE, WHOLE])["changed"]
    assert "can only be removed whole" in refuses(vcenter, module, "precondition", name=name, vgpus=[WHOLE])
    assert converges(vcenter, module, name=name, vgpus=[WHOLE] * 3)["changes"][0].endswith(f"add vGPU {WHOLE}")


@pytest.mark.parametrize(
    ("version", "hosts", "options", "code", "words"),
    [
        ("7.0.3", [linked()], {}, "unsupported", "vCenter 8.0 Update 2"),
        ("9.0", [linked(version="7.0.3")], {}, "unsupported", "ESXi 8.0"),
        ("9.0", [linked()], {"device_groups": PAIR[:-1]}, "not_found", f"Did you mean '{PAIR}'"),
        ("9.0", [linked(groups=[])], {"check_hosts": "skip"}, "not_found", "No host offers"),
        ("9.0", [linked(groups=[]), linked("b", connection_state="disconnected")], {}, "precondition", "answer: b"),
        (
            "9.0",
            [linked(groups=GROUPS[:1]), linked("b", groups=GROUPS[2:])],
            {"device_groups": [PAIR, WITH_NIC]},
            "precondition",
            "No single host",
        ),
        ("9.0", [linked()], {"device_groups": [{"name": PAIR}]}, "invalid_input", "must be text"),
        ("9.0", [linked()], {"state": "absent"}, "invalid_input", "device list"),
    ],
)
def test_a_class_is_refused(start_vcenter, version, hosts, options, code, words):
    vcenter = start_vcenter(supervisor(*hosts), version)
    assert words in refuses(vcenter, "vm_class_pci", code, name="big", **{"device_groups": PAIR, **SIZE, **options})


def test_a_group_of_hosts_that_serve_no_vgpu_yet_is_unmet(start_vcenter):
    vcenter = start_vcenter(supervisor(linked(graphics="shared")))
    options = {"name": "big", "device_groups": PAIR, **SIZE}
    (unmet,) = succeeds("vm_class_pci", check=True, **options)["unmet"]
    assert (unmet["kind"], unmet["name"]) == ("vgpu", PAIR)
    assert "gpu_graphics" in fails("vm_class_pci", "precondition", **options)["msg"]
    assert vcenter.writes == []


def test_hosts_are_asked_only_until_one_has_the_group(start_vcenter):
    vcenter = start_vcenter(supervisor(linked("esx{n:02}", count=20)))
    succeeds("vm_class_pci", name="big", device_groups=PAIR, **SIZE)
    succeeds("vm_class_pci", name="big", device_groups=PAIR, **SIZE)
    assert len(vcenter.calls("RetrieveVendorDeviceGroupInfo")) == 8


@pytest.mark.parametrize("version", ["8.0.3", "9.0"])
def test_a_running_vm_trades_its_vgpu_for_groups_and_back(start_vcenter, version):
    vcenter = start_vcenter(fleet(linked(vms=[trainer(vgpus=[WHOLE])])), version)
    vm = vcenter.state.vm("trainer")

    def change(**options):
        row = converges(vcenter, "vm_gpu", name="trainer", allow_shutdown=True, **options)["vm"]
        assert (len(vcenter.calls("ReconfigVM_Task")), vm.running) == (1, True)
        lists = {key: row[key] for key in ("vgpus", "directpath_devices", "device_groups")}
        assert not succeeds("vm_gpu", name="trainer", **lists)["changed"]
        return {item.key: item.group and item.group.name for item in vm.devices}

    first = change(vgpus=[], device_groups=PAIR)
    assert list(first.values()) == [PAIR, PAIR]
    second = change(device_groups=[PAIR, WITH_NIC])
    assert first.items() < second.items()
    assert held(vm.devices)[2:] == [(WHOLE, (WITH_NIC, 1)), (NIC, (WITH_NIC, 2))]
    assert list(change(device_groups=QUAD).values()) == [QUAD] * 4
    assert list(change(device_groups=[], vgpus=WHOLE).values()) == [None]


def test_a_vm_with_old_hardware_is_refused(start_vcenter):
    vcenter = start_vcenter(fleet(linked(vms=[trainer(hardware_version=19, power_state="poweredOff")])))
    assert "needs version 20" in refuses(vcenter, "vm_gpu", "precondition", name="trainer", device_groups=PAIR)


def test_a_vm_is_not_stopped_for_two_free_gpus_that_are_no_pair(start_vcenter):
    vcenter = start_vcenter(fleet(linked(vms=[*singles(), trainer()])))
    split_pairs(vcenter)
    message = refuses(vcenter, "vm_gpu", "precondition", name="trainer", device_groups=PAIR, allow_shutdown=True)
    assert f"no free capacity for device group {PAIR}" in message


def test_where_vcenter_cannot_tell_the_vm_gets_its_earlier_group_back(start_vcenter):
    vcenter = start_vcenter(fleet(linked(vms=singles())), "8.0.3")
    split_pairs(vcenter)
    vcenter.state.vm("single-1").hardware_version = 21
    succeeds("vm_gpu", name="single-1", vgpus=[], device_groups=WITH_NIC, allow_shutdown=True)
    vcenter.state.host("esx01").device_groups[0].partitions = [(2, 3)]
    result = fails("vm_gpu", "precondition", name="single-1", device_groups=PAIR, allow_shutdown=True)
    vm = vcenter.state.vm("single-1")
    assert "is running again with its previous devices" in result["msg"]
    assert (vm.running, held(vm.devices)) == (True, [(WHOLE, (WITH_NIC, 1)), (NIC, (WITH_NIC, 2))])


def test_the_estimate_counts_every_member(start_vcenter):
    start_vcenter(fleet(linked(vms=[trainer(device_groups=[PAIR])])))
    for source in ("estimate", "vcenter"):
        rows = succeeds("dpp_capacity", vgpu_profiles=[WHOLE, "grid_a100d-40c"], source=source)["capacity"]
        assert [(row["consumed"], row["remaining"]) for row in rows] == [(0, 4), (2, 2)]


@pytest.mark.parametrize(
    ("destination", "on_8", "on_9"),
    [
        (linked("b"), True, True),
        (linked("b", groups=[]), False, False),
        (linked("b", singles()), None, False),
        (linked("b", [{"name": "one", "vgpus": [WHOLE]}]), None, True),
    ],
    ids=["idle", "not linked", "no whole pair", "one pair free"],
)
@pytest.mark.parametrize("version", ["8.0.3", "9.0"])
def test_evacuation_never_takes_free_gpus_for_a_group(start_vcenter, version, destination, on_8, on_9):
    vcenter = start_vcenter(fleet(linked(vms=[trainer(device_groups=[PAIR])]), destination), version)
    split_pairs(vcenter)
    succeeds("vgpu_migration", cluster=CLUSTER, **MIGRATES)
    (row,) = succeeds("host_evacuation_info", esxi_hostname="esx01")["hosts"]
    assert row["can_evacuate"] is (on_9 if version == "9.0" else on_8)
    if row["can_evacuate"]:
        succeeds("host_maintenance", esxi_hostname="esx01")
        assert vcenter.state.vm("trainer").host.name == "b"
    else:
        assert PAIR in str(row["blockers"] or row["notes"])


@pytest.mark.parametrize(("version", "is_found"), [("8.0.3", False), ("9.0", True)])
def test_the_audit_never_takes_free_gpus_for_a_group(start_vcenter, version, is_found):
    classes, namespaces = [{"name": "pair", "device_groups": [PAIR]}], [{"name": "ml", "vm_classes": ["pair"]}]
    site = fleet(
        linked(vms=singles()), cluster={"supervisor": {"endpoint": ""}}, vm_classes=classes, namespaces=namespaces
    )
    split_pairs(start_vcenter(site, version))
    result = succeeds("gpu_audit")
    assert (("slots.spare", f"VM class pair on {CLUSTER}") in found(result)) is is_found
    assert having(result, "passed") & {"class.devices", "slots.spare"} == {"class.devices"}
