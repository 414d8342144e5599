from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.options import vcenter_connection
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.power import power_on
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.soap import soap_session
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.vm import read_vms
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.model import DeviceConfig
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds

DESKTOP = "NEW --> NVIDIA L4-3B profile"
Q6 = "nvidia_l4-6q"
STOPPED = {"name": "stopped", "vgpus": [Q6], "power_state": "poweredOff"}
DVX = {"device_class": "com.example.accelerator", "parameters": {"queues": "4"}}


def names(vcenter):
    return sorted(profile.name for profile in vcenter.state.profiles)


@pytest.mark.parametrize(
    ("option", "typed", "stored"),
    [
        ("vgpu_profile", " NVIDIA_L4-6Q ", Q6),
        ("directpath_device", "0x15B3:0x101D", {"device": "15b3:101d", "label": None}),
        ("directpath_device", {"device": "86:00.0", "label": "rdma"}, {"device": "15b3:101d", "label": "rdma"}),
        ("directpath_device", "8086:9999", {"device": "8086:9999", "label": None}),
        ("dvx", {**DVX, "parameters": {"queues": 4}}, DVX),
        ("dvx", "com.example.plain", {"device_class": "com.example.plain", "parameters": {}}),
        ("device_group", "Nvidia:2@grid_a100d-80c%NVLink", "Nvidia:2@grid_a100d-80c%NVLink"),
    ],
)
def test_creates_and_deletes_each_kind(demo, option, typed, stored):
    name = "a, b/100% --> Größe"
    assert succeeds("dpp", check=True, name=name, **{option: typed})["profile"]["id"] is None
    profile = converges(demo, "dpp", name=name, description="One\r\nTwo\n", **{option: typed})["profile"]
    assert (profile["id"], profile["description"], profile[option]) == (demo.state.profile(name).id, "One\nTwo", stored)
    assert not succeeds("dpp", name=name, **{option: profile[option]})["changed"]
    assert converges(demo, "dpp", name=name, state="absent")["profile"] is None
    assert name not in names(demo)


@pytest.mark.parametrize("clears", [True, False])
def test_a_description_is_kept_set_and_cleared(start_vcenter, clears):
    vcenter = start_vcenter(empty_description_clears=clears)
    assert succeeds("dpp", name=" L4  12C")["profile"]["description"] == "Half an L4 for compute"
    assert vcenter.writes == []
    assert converges(vcenter, "dpp", name="L4 12C", description="New")["changes"] == [
        "L4 12C: description 'Half an L4 for compute' -> 'New'"
    ]
    converges(vcenter, "dpp", name="L4 12C", description="")
    assert not (vcenter.state.profile("L4 12C").description or "").strip()


@pytest.mark.parametrize("case_sensitive", [True, False])
def test_a_profile_that_a_person_named_is_renamed_only_by_id(start_vcenter, case_sensitive):
    vcenter = start_vcenter(profile_names_case_sensitive=case_sensitive)
    identifier = vcenter.state.profile("L4 12C").id
    for name in ("l4 12c", "Half"):
        message = refuses(vcenter, "dpp", "precondition", name=name, vgpu_profile="nvidia_l4-12c")
        assert "'L4 12C'" in message
        assert identifier in message
    assert converges(vcenter, "dpp", name="Half", id=identifier)["warnings"] == []
    assert (vcenter.state.profile("Half").id, vcenter.state.profile("Half").description) == (
        identifier,
        "Half an L4 for compute",
    )
    assert "is taken" in refuses(vcenter, "dpp", "precondition", name="l4 4q", id=identifier)
    assert "is taken" in refuses(vcenter, "dpp", "precondition", name="l4 4q", vgpu_profile=Q6)


@pytest.mark.parametrize("create_adopts", [True, False])
def test_adopts_what_vcenter_made(start_vcenter, create_adopts):
    fleet = lab_fleet(lab_host("a", vms=[STOPPED]))
    vcenter = start_vcenter(fleet, power_on_generates_profile=True, create_adopts_generated_profile=create_adopts)
    with soap_session(vcenter_connection(vcenter.connection, print)) as soap:
        power_on(soap, read_vms(soap, [vcenter.state.vm("stopped").moid])[0], 60)
    (generated,) = vcenter.state.profiles
    made = (generated.id, generated.name)
    result = converges(vcenter, "dpp", name="Mine", vgpu_profile=Q6)
    assert (result["changes"], result["warnings"]) == ([f"Mine: adopt and rename the profile '{made[1]}'"], [])
    assert [(profile.id, profile.name) for profile in vcenter.state.profiles] == [(made[0], "Mine")]


@pytest.mark.parametrize("device", [{"vgpu_profile": Q6}, {"vgpu_profile": "nvidia_l4-4q"}, {"dvx": "x"}])
@pytest.mark.parametrize("state", ["present", "absent"])
def test_another_device_is_refused(demo, device, state):
    message = refuses(demo, "dpp", "precondition", name="L4 12C", state=state, **device)
    assert "is for the vGPU nvidia_l4-12c" in message


def test_absent_never_deletes_a_profile_of_another_name(demo):
    assert not succeeds("dpp", name="Other", vgpu_profile="nvidia_l4-12c", state="absent")["changed"]
    refuses(demo, "dpp", "precondition", name="Other", id=demo.state.profile("L4 12C").id, state="absent")


def test_a_profile_in_use_anywhere_is_not_deleted(demo):
    message = refuses(demo, "dpp", "precondition", name=DESKTOP, state="absent", cluster="GPU Cluster")
    assert "the running VM desktop-1" in message


def test_reservations_and_passthrough_vms_hold_a_profile(start_vcenter):
    devices = ["L4", {"model": "ConnectX-6 Dx", "passthrough": True}]
    host = lab_host(
        "a", devices=devices, vms=[{"name": "rdma", "directpath_devices": ["15b3:101d"]}], reservations={Q6: 1}
    )
    vcenter = start_vcenter(lab_fleet(host, profiles=[Q6, {"name": "nic", "device": "15b3:101d"}]))
    assert "a reservation in GPU" in refuses(vcenter, "dpp", "precondition", name=Q6, state="absent")
    assert "running VMs in GPU" in refuses(vcenter, "dpp", "precondition", name="nic", state="absent")


def test_a_stopped_vm_holds_a_profile_only_if_vcenter_says_so(start_vcenter):
    vcenter = start_vcenter(lab_fleet(lab_host("a", vms=[STOPPED]), profiles=[Q6]), powered_off_vms_hold_profile=True)
    result = fails("dpp", "precondition", name=Q6, state="absent")
    assert ("powered off" in result["msg"], result["changed"], names(vcenter)) == (True, False, [Q6])
    vcenter.switches.powered_off_vms_hold_profile = False
    converges(vcenter, "dpp", name=Q6, state="absent")


@pytest.mark.parametrize(
    ("code", "options", "words"),
    [
        ("invalid_input", {"name": "x" * 81, "vgpu_profile": Q6}, "allows 80"),
        ("invalid_input", {"name": "L4 12C", "description": "x" * 256}, "allows 255"),
        ("invalid_input", {"name": " ", "vgpu_profile": Q6}, "name is empty"),
        ("invalid_input", {"name": "x", "vgpu_profile": Q6, "dvx": "y"}, "vgpu_profile and dvx"),
        ("invalid_input", {"name": "x", "directpath_device": 2460.0}, "quotes"),
        ("invalid_input", {"name": "x", "directpath_device": {"device": "15b3:101d", "lable": "y"}}, "'label'"),
        ("invalid_input", {"name": "x", "dvx": {"device_class": "y", "parameters": []}}, "mapping"),
        ("not_found", {"name": "L4 12X"}, "Did you mean 'L4 12C'"),
        ("not_found", {"name": "x", "id": "abc"}, "the id 'abc'"),
        ("not_found", {"name": "x", "vgpu_profile": "nvidia_l4-13c"}, "nvidia_l4-12c"),
        ("not_found", {"name": "x", "directpath_device": "No such card"}, "No host has"),
    ],
)
def test_bad_input(demo, code, options, words):
    assert words in refuses(demo, "dpp", code, **options)


@pytest.mark.parametrize("drop", ["drop_request", "drop_reply"])
def test_a_lost_write_is_read_again(demo, drop):
    getattr(demo, drop)("DirectPathProfileManagerCreate")
    assert succeeds("dpp", name="New", vgpu_profile=Q6)["changes"] == [f"New: create the profile for the vGPU {Q6}"]
    assert len(demo.writes) == (2 if drop == "drop_request" else 1)
    assert names(demo).count("New") == 1


def test_the_documented_privilege_is_needed_and_enough(demo):
    options = {"name": "New", "vgpu_profile": Q6}
    assert "DirectPathProfileManager.Manage" in fails("dpp", "permission", **options, **demo.add_user("reader"))["msg"]
    converges(demo, "dpp", **options, **demo.add_user("manager", ["DirectPathProfileManager.Manage"]))


@pytest.mark.parametrize("version", ["7.0.3", "8.0.3"])
def test_an_old_vcenter_is_unsupported(start_vcenter, version):
    assert "too old" in refuses(start_vcenter(version=version), "dpp", "unsupported", name="x", vgpu_profile=Q6)


def test_a_profile_that_allows_several_devices_is_not_taken_for_its_first(start_vcenter):
    cards = [{"model": model, "passthrough": True} for model in ("ConnectX-6 Dx", "ConnectX-7")]
    vcenter = start_vcenter(lab_fleet(lab_host("a", devices=cards)))
    vcenter.state.add_profile("Any NIC", DeviceConfig("dynamic", allowed=("15b3:101d", "15b3:1021")))
    (row,) = succeeds("dpp_capacity", directpath_devices="15b3:101d")["capacity"]
    assert (row["profile"], row["max"]) == (None, 1)
    message = refuses(vcenter, "dpp", "precondition", name="Any NIC", directpath_device="15b3:101d")
    assert "15b3:101d or 15b3:1021" in message
    converges(vcenter, "dpp", name="CX6", directpath_device="15b3:101d")
    assert [profile.name for profile in vcenter.state.profiles] == ["Any NIC", "CX6"]
