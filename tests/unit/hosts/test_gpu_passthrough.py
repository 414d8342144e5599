"""gpu_passthrough against the lab."""

from __future__ import annotations

import pytest
from pyVmomi import vim

from ansible_collections.gpuops.vsphere.tests.support.fleets import (
    CLUSTER,
    FIRST,
    L4,
    NIC,
    SECOND,
    THIRD,
    VERSIONS,
    fleet,
    host,
    hosts,
    written_hosts,
)
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds

MODULE = "gpu_passthrough"


def enabled(vcenter, name="esx01"):
    return [device.address for device in vcenter.state.host(name).devices if device.passthrough_enabled]


@pytest.mark.parametrize("version", VERSIONS)
def test_enables_and_labels_every_match(start_vcenter, version):
    vcenter = start_vcenter(fleet(host(), host("esx02", live=False), host("esx03", devices=["L4"])), version)
    result = converges(vcenter, MODULE, cluster=CLUSTER, devices=[{"device": NIC, "label": "rdma"}])
    assert [(row["name"], row["reboot_required"]) for row in result["hosts"]] == [("esx01", False), ("esx02", True)]
    assert [(row["name"], row["reason"]) for row in result["hosts_skipped"]] == [("esx03", "no matching device")]
    nic = vcenter.state.host("esx01").device(THIRD)
    assert (nic.passthrough_active, nic.label, enabled(vcenter), vcenter.reboots) == (True, "rdma", [THIRD], {})


def test_check_mode_predicts_which_hosts_need_a_reboot(start_vcenter):
    start_vcenter(fleet(host(), host("esx02", live=False)))
    options = {"cluster": CLUSTER, "devices": [NIC]}
    assert succeeds(MODULE, check=True, **options)["hosts"] == succeeds(MODULE, **options)["hosts"]


@pytest.mark.parametrize("flagged", [True, False])
@pytest.mark.parametrize(("pending", "state"), [("pending", "present"), ("pending_off", "absent")])
def test_pending_is_unchanged_and_needs_a_reboot(start_vcenter, flagged, pending, state):
    devices = [{"model": "L4", "passthrough": pending}]
    vcenter = start_vcenter(fleet(host(devices=devices, live=False)), pending_sets_reboot_required=flagged)
    result = succeeds(MODULE, cluster=CLUSTER, devices=[L4], state=state)
    assert (result["changed"], result["reboot_required"], vcenter.writes) == (False, True, [])


@pytest.mark.parametrize("entry", [{"device": FIRST}, {"device": L4, "count": 1}])
def test_one_of_two_identical_gpus(start_vcenter, entry):
    vcenter = start_vcenter(fleet(host()))
    converges(vcenter, MODULE, esxi_hostname="esx01", devices=[entry])
    assert enabled(vcenter) == [FIRST]


def test_count_keeps_what_is_right_and_never_disables(start_vcenter):
    passed = {"model": "L4", "passthrough": True}
    vcenter = start_vcenter(fleet(host(devices=["L4", passed]), host("esx02", devices=[passed, passed])))
    assert not succeeds(MODULE, cluster=CLUSTER, devices=[{"device": L4, "count": 1}])["changed"]
    assert vcenter.writes == []


def test_count_avoids_the_gpu_in_use(start_vcenter):
    vcenter = start_vcenter(fleet(host(vms=[{"name": "desktop", "vgpus": ["nvidia_l4-4q"]}])))
    busy = vcenter.state.vm("desktop").devices[0].address
    converges(vcenter, MODULE, cluster=CLUSTER, devices=[{"device": L4, "count": 1}])
    assert enabled(vcenter) == sorted({FIRST, SECOND} - {busy})


def test_two_counts_get_their_own_labels(start_vcenter):
    vcenter = start_vcenter(fleet(host(devices=["L4", {"model": "L4", "passthrough": True, "label": "a"}])))
    devices = [{"device": L4, "count": 1, "label": "b"}, {"device": L4, "count": 1, "label": "a"}]
    converges(vcenter, MODULE, cluster=CLUSTER, devices=devices)
    assert [gpu.label for gpu in vcenter.state.host("esx01").gpus] == ["b", "a"]


def test_one_id_covers_eight_addresses(start_vcenter):
    members = [
        host(f"esx{n}", devices=[{"model": "L4", "address": f"0000:{0x40 + n:x}:00.0", "passthrough": n == 2}])
        for n in range(1, 9)
    ]
    vcenter = start_vcenter(fleet(*members))
    result = converges(vcenter, MODULE, cluster=CLUSTER, devices=[L4])
    assert written_hosts(vcenter) == [f"esx{n}" for n in (1, 3, 4, 5, 6, 7, 8)]
    assert len(result["changes"]) == 7


@pytest.mark.parametrize("state", ["disconnected", "notResponding"])
def test_an_unreachable_host_stops_everything_unless_skipped(start_vcenter, state):
    vcenter = start_vcenter(fleet(host(), host("esx02", connection_state=state)))
    assert "esx02" in refuses(vcenter, MODULE, "precondition", cluster=CLUSTER, devices=[NIC])
    result = converges(vcenter, MODULE, cluster=CLUSTER, devices=[NIC], on_unreachable="skip")
    assert ([row["name"] for row in result["hosts_skipped"]], written_hosts(vcenter)) == (["esx02"], ["esx01"])


@pytest.mark.parametrize("typed", ["86:00.0", " 0000:86:00.0 ", "0x15B3:0x101D", "15B3:101d", "[15b3:101d]"])
def test_devices_as_people_type_them(start_vcenter, typed):
    vcenter = start_vcenter(fleet(host("esx01.example.com")))
    succeeds(MODULE, esxi_hostname=" ESX01.Example.com ", devices=typed)
    assert enabled(vcenter, "esx01.example.com") == [THIRD]


def test_by_the_name_that_vcenter_shows(start_vcenter):
    vcenter = start_vcenter(fleet(host()))
    shown = succeeds("gpu_info")["hosts"][0]["devices"][-1]["name"]
    succeeds(MODULE, cluster=CLUSTER, devices=[shown.upper()])
    assert enabled(vcenter) == [THIRD]


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"devices": [2460.0]}, "invalid_input", "quotes"),
        ({"devices": []}, "invalid_input", "empty"),
        ({"devices": ["10de:27b"]}, "invalid_input", "neither a PCI address"),
        ({"devices": [{"device": L4, "lable": "x"}]}, "invalid_input", "Did you mean 'label'"),
        ({"devices": [{"device": L4, "count": 0}]}, "invalid_input", "at least 1"),
        ({"devices": [{"device": L4, "count": 1}], "state": "absent"}, "invalid_input", "never disables"),
        ({"devices": [L4, {"device": FIRST, "state": "absent"}]}, "invalid_input", "different settings"),
        ({"devices": [NIC], "esxi_hostname": []}, "invalid_input", "empty"),
        ({"devices": [NIC], "cluster": " "}, "invalid_input", "empty"),
        ({"devices": [NIC], "cluster": None}, "invalid_input", "cluster or esxi_hostname"),
        ({"devices": [NIC], "cluster": "GPU Clustr"}, "not_found", "Did you mean 'GPU Cluster'"),
        ({"devices": [NIC, "10de:27b9"]}, "not_found", "Did you mean '10de:27b8'"),
        ({"devices": [{"device": L4, "count": 3}]}, "precondition", "1 device short"),
        ({"devices": [{"device": NIC, "virtual_functions": 999}]}, "unsupported", "at most"),
        ({"devices": [NIC, "8086:1521"]}, "precondition", "vmnic0"),
    ],
)
def test_bad_input_changes_nothing(start_vcenter, options, code, words):
    vcenter = start_vcenter(fleet(hosts(2)))
    assert words in refuses(vcenter, MODULE, code, **{"cluster": CLUSTER, **options})


@pytest.mark.parametrize(
    ("busy_host", "options"),
    [
        (host("esx02", devices=["L4"], vms=[{"name": "busy", "vgpus": ["nvidia_l4-4q"]}]), {"devices": [L4]}),
        (
            host(
                "esx02",
                devices=[{"model": "L4", "passthrough": True}],
                vms=[{"name": "busy", "directpath_devices": [L4]}],
            ),
            {"devices": [L4], "state": "absent"},
        ),
        (
            host(
                "esx02",
                devices=[{"model": "L4", "passthrough": True}],
                vms=[{"name": "busy", "fixed_devices": [FIRST]}],
            ),
            {"devices": [L4], "state": "absent"},
        ),
    ],
)
def test_refuses_a_device_in_use_before_touching_any_host(start_vcenter, busy_host, options):
    vcenter = start_vcenter(fleet(host(), busy_host))
    assert "running VM busy" in refuses(vcenter, MODULE, "precondition", cluster=CLUSTER, **options)


def test_warns_when_the_last_vgpu_gpu_goes(start_vcenter):
    start_vcenter(fleet(host(), host("esx02", devices=["L4"])))
    (warning,) = succeeds(MODULE, cluster=CLUSTER, devices=[{"device": L4, "count": 1}])["warnings"]
    assert warning.startswith("esx02 loses its last GPU")


def test_sriov_on_changed_and_off(start_vcenter):
    vcenter = start_vcenter(fleet(host(devices=[{"model": "ConnectX-6 Dx", "passthrough": True}])))
    nic = vcenter.state.host("esx01").device(FIRST)
    for functions in (4, 8):
        converges(vcenter, MODULE, cluster=CLUSTER, devices=[{"device": NIC, "virtual_functions": functions}])
        assert (nic.passthrough_enabled, nic.virtual_functions) == (False, functions)
    converges(vcenter, MODULE, cluster=CLUSTER, state="absent", devices=[{"device": NIC, "virtual_functions": 8}])
    assert nic.virtual_functions == 0


def test_sriov_on_an_uplink_waits_for_the_next_boot(start_vcenter):
    vcenter = start_vcenter(fleet(host(devices=[{"model": "ConnectX-6 Dx", "uplink": "dvs"}])))
    result = converges(vcenter, MODULE, cluster=CLUSTER, devices=[{"device": NIC, "virtual_functions": 4}])
    assert result["reboot_required"]
    assert vcenter.writes[0].arguments["config"][0].applyNow is False


@pytest.mark.parametrize("kept", [True, False])
def test_leaves_other_devices_and_labels_alone(start_vcenter, kept):
    devices = [
        {"model": "L4", "passthrough": True, "label": "big"},
        {"model": "L4", "label": "spare"},
        {"model": "ConnectX-6 Dx", "virtual_functions": 2},
    ]
    vcenter = start_vcenter(fleet(host(devices=devices)), unlisted_devices_kept=kept, omitted_label_kept=kept)
    converges(vcenter, MODULE, cluster=CLUSTER, devices=[SECOND])
    esx = vcenter.state.host("esx01")
    assert [(gpu.passthrough_enabled, gpu.label) for gpu in esx.gpus] == [(True, "big"), (True, "spare")]
    assert esx.device(THIRD).virtual_functions_requested == 2


def test_a_label_alone_keeps_passthrough_and_may_be_cleared(start_vcenter):
    busy = host(devices=[{"model": "L4", "passthrough": True}], vms=[{"name": "busy", "directpath_devices": [L4]}])
    vcenter = start_vcenter(fleet(busy))
    for label in ("big", ""):
        converges(vcenter, MODULE, cluster=CLUSTER, devices=[{"device": L4, "label": label}])
        assert (vcenter.state.host("esx01").gpus[0].label, enabled(vcenter)) == (label, [FIRST])


def test_a_failure_half_way_reports_what_was_made(start_vcenter):
    vcenter = start_vcenter(fleet(hosts(2)))
    vcenter.fail("UpdatePassthruConfig", fault=vim.fault.HostConfigFault(msg="No."), nth=2)
    result = fails(MODULE, "task_failed", cluster=CLUSTER, devices=[NIC])
    (changed,) = [name for name in ("esx01", "esx02") if enabled(vcenter, name)]
    assert (result["changed"], [line.split(":")[0] for line in result["changes"]]) == (True, [changed])


def test_a_write_that_does_not_show_is_a_failure(start_vcenter):
    vcenter = start_vcenter(fleet(host()))

    def undo(request):
        vcenter.state.host("esx01").device(THIRD).passthrough_enabled = False

    vcenter.on_call("RetrievePropertiesEx", undo, times=None)
    result = fails(MODULE, "task_failed", cluster=CLUSTER, devices=[NIC])
    assert result["changed"] and "does not show it" in result["msg"]


def test_an_address_that_is_another_kind_of_device_on_another_host_is_refused(start_vcenter):
    vcenter = start_vcenter(fleet(host(), host("esx02", devices=["L40S"]), host("esx03", devices=["ConnectX-6 Dx"])))
    assert "[ConnectX-6 Dx] on esx03" in refuses(vcenter, MODULE, "ambiguous", cluster=CLUSTER, devices=[FIRST])
    succeeds(MODULE, esxi_hostname=["esx01", "esx02"], devices=[FIRST])
    assert written_hosts(vcenter) == ["esx01", "esx02"]


def test_a_miss_names_a_host_that_was_given_by_moid(start_vcenter):
    vcenter = start_vcenter(fleet(host(devices=["L4"])))
    moid = vcenter.state.host("esx01").moid
    assert "esx01" in refuses(vcenter, MODULE, "not_found", esxi_hostname=moid, devices=[NIC])
