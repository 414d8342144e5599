"""vm_class_pci and vm_class_info against the lab."""

from __future__ import annotations

import pytest
from pyVmomi import vmodl

from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, L4, NIC, THIRD, VERSIONS, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds

MODULE = "vm_class_pci"
VGPU = "nvidia_l4-12c"
SIZE = {"name": "gpu", "cpu_count": 8, "memory_mb": 32768}
RDMA = {"device": NIC, "label": "rdma"}
READY = host(
    devices=[
        "L4",
        {"model": "L4", "passthrough": True},
        {"model": "ConnectX-6 Dx", "passthrough": True, "label": "rdma"},
    ]
)
HARD_ON_CLIENTS = {
    "rest_always_200": True,
    "rest_nulls": True,
    "rest_emits_lower_case": True,
    "patch_clears_reservations": True,
    "patch_devices_keeps_config_spec": False,
    "both_class_forms_refused": True,
}
EITHER_WAY = pytest.mark.parametrize("switches", [{}, HARD_ON_CLIENTS])


def supervised(*members, **top_level):
    return fleet(*(members or [READY]), cluster={"supervisor": True}, **top_level)


@EITHER_WAY
@pytest.mark.parametrize("version", VERSIONS)
def test_create_with_a_vgpu_then_add_the_directpath_device(start_vcenter, version, switches):
    vcenter = start_vcenter(supervised(), version, **switches)
    converges(vcenter, MODULE, **SIZE, vgpus=" NVIDIA_L4-12C ", cpu_reservation=50)
    result = converges(vcenter, MODULE, name="gpu", directpath_devices=[RDMA])
    stored = vcenter.state.vm_classes["gpu"]
    assert (stored.vgpus, stored.directpath_devices) == ([VGPU], [(NIC, "rdma")])
    assert (stored.cpu_count, stored.memory_mb, stored.cpu_reservation, stored.memory_reservation) == (
        8,
        32768,
        50,
        100,
    )
    assert result["changes"] == ["VM class gpu: add DirectPath device 15b3:101d (rdma)"]
    assert succeeds("vm_class_info", names="gpu")["vm_classes"] == [result["vm_class"]]
    as_input = {key: result["vm_class"][key] for key in ("name", "vgpus", "directpath_devices")}
    assert not succeeds(MODULE, **as_input)["changed"]


@EITHER_WAY
def test_a_config_spec_class_keeps_its_form_and_the_rest_of_it(start_vcenter, switches):
    extra = [
        {
            "_typeName": "OptionValue",
            "key": "pciPassthru.use64bitMMIO",
            "value": {"_typeName": "string", "_value": "TRUE"},
        }
    ]
    allocation = {"_typeName": "ResourceAllocationInfo", "reservation": 32768}
    existing = {
        **SIZE,
        "vgpus": [VGPU],
        "form": "config_spec",
        "config_spec": {"extraConfig": extra, "memoryAllocation": allocation},
    }
    vcenter = start_vcenter(supervised(vm_classes=[existing]), **switches)
    vgpu_entry = vcenter.state.vm_classes["gpu"].config_spec["deviceChange"][0]
    assert not succeeds(MODULE, **SIZE, vgpus=[VGPU])["changed"]
    converges(vcenter, MODULE, name="gpu", memory_mb=65536, directpath_devices=[RDMA, L4])
    stored = vcenter.state.vm_classes["gpu"]
    changes = stored.config_spec["deviceChange"]
    assert (stored.devices, stored.config_spec["extraConfig"], changes[0]) == (None, extra, vgpu_entry)
    assert (stored.memory_mb, stored.config_spec["memoryAllocation"]["reservation"]) == (65536, 65536)
    assert sorted(stored.directpath_devices) == [(L4, ""), (NIC, "rdma")]
    assert len({change["device"]["key"] for change in changes}) == 3


@pytest.mark.parametrize("form", ["devices", "config_spec"])
def test_each_list_is_exact_and_leaves_the_other(start_vcenter, form):
    existing = {**SIZE, "vgpus": [VGPU], "directpath_devices": [RDMA], "form": form}
    vcenter = start_vcenter(supervised(vm_classes=[existing]))
    for options, vgpus, devices in [
        ({"vgpus": [VGPU, VGPU]}, [VGPU, VGPU], [(NIC, "rdma")]),
        ({"vgpus": ["nvidia_l4-24c"]}, ["nvidia_l4-24c"], [(NIC, "rdma")]),
        ({"directpath_devices": []}, ["nvidia_l4-24c"], []),
        ({"vgpus": []}, [], []),
    ]:
        converges(vcenter, MODULE, name="gpu", **options)
        stored = vcenter.state.vm_classes["gpu"]
        assert (stored.vgpus, stored.directpath_devices) == (vgpus, devices)


def test_a_class_without_devices_keeps_its_reservation(start_vcenter):
    vcenter = start_vcenter(supervised(vm_classes=[SIZE]))
    converges(vcenter, MODULE, name="gpu", description="Line one\r\nline two\n")
    stored = vcenter.state.vm_classes["gpu"]
    assert (stored.description, stored.memory_reservation or 0) == ("Line one\nline two", 0)


def test_a_device_by_address_is_stored_by_id(start_vcenter):
    vcenter = start_vcenter(supervised())
    converges(vcenter, MODULE, **SIZE, directpath_devices=[THIRD])
    assert vcenter.state.vm_classes["gpu"].directpath_devices == [(NIC, "")]


def test_devices_that_are_not_active_yet_are_unmet(start_vcenter):
    vcenter = start_vcenter(supervised(host(graphics="shared")))
    options = {**SIZE, "vgpus": [VGPU], "directpath_devices": [RDMA]}
    predicted = succeeds(MODULE, check=True, **options)
    assert [(item["kind"], item["name"]) for item in predicted["unmet"]] == [
        ("vgpu", VGPU),
        ("device", "15b3:101d (rdma)"),
    ]
    assert (predicted["changed"], len(predicted["warnings"])) == (True, 2)
    assert "gpu_passthrough" in fails(MODULE, "precondition", **options)["msg"]
    assert vcenter.writes == []
    assert len(converges(vcenter, MODULE, **options, check_hosts="warn")["warnings"]) == 2


@pytest.mark.parametrize("named", [{"vgpus": ["grid_t4-16c"]}, {"directpath_devices": ["10de:1eb8"]}])
def test_a_class_that_no_host_supports_any_more_only_warns_while_its_devices_stay(start_vcenter, named):
    vcenter = start_vcenter(supervised(vm_classes=[{**SIZE, **named}]))
    for check in (True, False):
        result = succeeds(MODULE, check=check, **SIZE, **named)
        assert (result["changed"], result["unmet"], vcenter.writes) == (False, [], [])
        assert "VM class 'gpu'" in result["warnings"][0] and "No host" in result["warnings"][0]
    converges(vcenter, MODULE, name="gpu", description="Retired", **named)
    refuses(vcenter, MODULE, "not_found", **{**SIZE, "name": "new"}, **named)


def test_devices_that_are_inactive_only_warn_in_a_class_that_has_them(start_vcenter):
    vcenter = start_vcenter(supervised(host(graphics="shared"), vm_classes=[{**SIZE, "vgpus": [VGPU]}]))
    result = succeeds(MODULE, **SIZE, vgpus=[VGPU])
    assert (result["unmet"], len(result["warnings"]), vcenter.writes) == ([], 1, [])


def test_a_profile_of_a_card_that_no_host_has_blames_no_other_card(start_vcenter):
    vcenter = start_vcenter(supervised(host(devices=["L4", {"model": "H100", "passthrough": True}])))
    message = refuses(vcenter, MODULE, "not_found", **SIZE, vgpus=["grid_t4-16c"])
    assert "no such type" not in message and "grid_h100" not in message


def test_the_plan_of_an_edit_names_the_namespaces_that_use_the_class(start_vcenter):
    spaces = [{"name": name, "vm_classes": ["gpu"]} for name in ("web", "ml")]
    vcenter = start_vcenter(supervised(vm_classes=[SIZE], namespaces=spaces))
    assert converges(vcenter, MODULE, name="gpu", cpu_count=4)["changes"] == [
        "VM class gpu (bound to ml, web): cpu_count 8 -> 4"
    ]
    vcenter.state.place_supervisor_vm("node", "ml", "gpu")
    assert converges(vcenter, MODULE, name="gpu", state="absent", force=True)["changes"] == [
        "VM class gpu (bound to ml, web and used by 1 VM): delete"
    ]


def test_a_host_that_cannot_be_read_does_not_hold_up_a_class_that_another_supports(start_vcenter):
    vcenter = start_vcenter(supervised(READY, host("esx02")))
    vcenter.withhold("esx02", "config.*", vmodl.fault.SystemError(reason="Lost"))
    converges(vcenter, MODULE, **SIZE, vgpus=[VGPU])


@pytest.mark.parametrize(
    ("version", "vgpus", "check_hosts", "code", "words"),
    [
        ("8.0.3", ["nvidia_l4-6c", "nvidia_l4-6q"], "fail", "invalid_input", "one series"),
        ("8.0.3", ["nvidia_l4-6c", "nvidia_a30-6c"], "skip", "invalid_input", "one board type"),
        ("7.0.3", [VGPU, VGPU], "fail", "precondition", "whole GPU"),
    ],
)
def test_vgpus_that_no_vm_can_hold_together_are_refused_unless_the_class_has_them(
    start_vcenter, version, vgpus, check_hosts, code, words
):
    existing = {**SIZE, "name": "old", "vgpus": vgpus}
    vcenter = start_vcenter(supervised(host(devices=["L4", "L4", "A30"]), vm_classes=[existing]), version)
    assert words in refuses(vcenter, MODULE, code, **SIZE, vgpus=vgpus, check_hosts=check_hosts)
    assert not succeeds(MODULE, **existing)["changed"]


def test_check_hosts_skip_reads_no_host(start_vcenter):
    vcenter = start_vcenter(fleet(host(devices=[])))
    converges(vcenter, MODULE, **SIZE, vgpus=["GRID_A100-40C"], check_hosts="skip")
    assert vcenter.state.vm_classes["gpu"].vgpus == ["grid_a100-40c"]
    assert {request.protocol for request in vcenter.requests} == {"rest"}


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"vgpus": ["nvidia_l4-13c"]}, "not_found", "nvidia_l4-12c"),
        ({"directpath_devices": ["15b3:101f"]}, "not_found", "15b3:101d"),
        ({"vgpus": [VGPU], "directpath_devices": [NIC]}, "precondition", "together"),
        ({"vgpus": [VGPU], "directpath_devices": [L4]}, "precondition", "cannot also serve vGPU"),
        ({"vgpus": [VGPU] * 3}, "precondition", "together"),
        ({"directpath_devices": [{"device": NIC, "count": 2}]}, "precondition", "together"),
        ({"name": "GPU_class"}, "invalid_input", "lower-case"),
        ({"memory_mb": 4097}, "invalid_input", "multiple of 4"),
        ({"cpu_count": None}, "invalid_input", "give cpu_count"),
        ({"state": "absent", "vgpus": [VGPU]}, "invalid_input", "[]"),
        ({"directpath_devices": [2460.0]}, "invalid_input", "quotes"),
    ],
)
def test_refusals_change_nothing(start_vcenter, options, code, words):
    nic_only = host("esx02", devices=[{"model": "ConnectX-6 Dx", "passthrough": True}])
    vcenter = start_vcenter(supervised(host(devices=["L4"]), nic_only))
    assert words in refuses(vcenter, MODULE, code, **{**SIZE, **options})


def test_without_a_supervisor_the_message_says_so(start_vcenter):
    vcenter = start_vcenter(fleet(READY))
    assert "Workload Management" in refuses(vcenter, MODULE, "precondition", **SIZE, vgpus=[VGPU])
    converges(vcenter, MODULE, **SIZE, vgpus=[VGPU], cluster=CLUSTER)


def test_deleting_a_bound_class_needs_force_and_waits(start_vcenter):
    vcenter = start_vcenter(
        supervised(vm_classes=[SIZE], namespaces=[{"name": "ml", "vm_classes": ["gpu"]}]), class_removal_polls=4
    )
    assert "bound to ml" in refuses(vcenter, MODULE, "precondition", name="gpu", state="absent")
    assert converges(vcenter, MODULE, name="gpu", state="absent", force=True)["vm_class"] is None
    assert "gpu" not in vcenter.state.vm_classes


def test_info_warns_about_an_unknown_name(demo):
    result = succeeds("vm_class_info", names=["best-effort-small", "best-effort-medum"], query="[].name")
    assert result["query_result"] == ["best-effort-small"]
    assert "Did you mean 'best-effort-medium'" in result["warnings"][0]
