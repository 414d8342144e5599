from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

DESKTOP = "NEW --> NVIDIA L4-3B profile"
B3, Q3, Q4, Q6, Q12 = (f"nvidia_l4-{kind}" for kind in ("3b", "3q", "4q", "6q", "12q"))
QUERY = "DirectPathProfileManagerQueryCapacity"
every_version = pytest.mark.parametrize("version", ["7.0.3", "8.0.3", "9.0"])


def rows(**options):
    return succeeds("dpp_capacity", **options)["capacity"]


def pick(row, keys="consumed remaining max"):
    return tuple(row[key] for key in keys.split())


def test_one_l4_with_one_desktop(demo):
    found = rows(cluster="VDI Cluster", per_host=True, names=DESKTOP)
    assert [pick(row, "scope cluster host profile source") for row in found] == [
        ("cluster", "VDI Cluster", None, DESKTOP, "vcenter"),
        ("host", "VDI Cluster", "vdi01.example.com", DESKTOP, "vcenter"),
    ]
    assert [pick(row, "consumed remaining max unused_reservation problem") for row in found] == [(1, 7, 8, 0, None)] * 2
    assert demo.writes == []


def test_rows_have_the_same_keys_and_figures_from_either_source(start_vcenter):
    found = []
    for version, source in [
        ("7.0.3", "auto"),
        ("8.0.3", "auto"),
        ("9.0", "estimate"),
        ("9.0", "auto"),
        ("9.1", "vcenter"),
    ]:
        start_vcenter(version=version)
        found += rows(esxi_hostname=" VDI01.example.com", vgpu_profiles=" NVIDIA_L4-3B ", source=source)
    assert len({tuple(row) for row in found}) == 1
    assert {pick(row, "vgpu_profile consumed remaining remaining_at_least max") for row in found} == {(B3, 1, 7, 7, 8)}
    assert [pick(row, "source profile unused_reservation") for row in found] == [
        *[("estimate", None, 0)] * 2,
        ("estimate", DESKTOP, None),
        *[("vcenter", DESKTOP, 0)] * 2,
    ]


@every_version
def test_seven_more_of_that_size_and_none_of_any_other(start_vcenter, version):
    start_vcenter(lab_fleet(lab_host("a", B3)), version)
    found = {row["vgpu_profile"]: row for row in rows()}
    assert pick(found[B3]) == (1, 7, 8)
    # Series of one size share a GPU only from 8.0 Update 2.
    assert found[Q3]["remaining"] == (0 if version == "7.0.3" else 7)
    others = [row for name, row in found.items() if "-3" not in name]
    assert len(others) > 10
    assert {pick(row, "consumed remaining zero_reason") for row in others} == {(0, 0, "locked_to_another_size")}


def test_an_unknown_capacity_is_null_and_spoils_no_other_row(start_vcenter):
    start_vcenter(lab_fleet(lab_host("a", B3), profiles=[{"name": "a", "vgpu": Q4, "capacity_unknown": True}, B3]))
    unknown, known = rows()
    figures = "consumed remaining remaining_at_least max unused_reservation zero_reason remaining_if_host_fails"
    assert set(pick(unknown, figures)) == {None}
    assert "does not know this capacity" in unknown["problem"]
    assert pick(known) == (1, 7, 8)


@pytest.mark.parametrize("unknown", [True, False])
def test_a_vgpu_profile_needs_no_directpath_profile(start_vcenter, unknown):
    start_vcenter(lab_fleet(lab_host("a", Q4), profiles=[B3]), unmatched_config_is_unknown=unknown)
    (row,) = rows(vgpu_profiles=Q4)
    assert pick(row, "profile remaining source") == (None, 5, "estimate" if unknown else "vcenter")
    assert pick(rows(vgpu_profiles=Q4, source="vcenter")[0], "remaining source") == (None if unknown else 5, "vcenter")


@every_version
def test_passthrough_devices_have_rows(start_vcenter, version):
    devices = [
        {"model": "ConnectX-6 Dx", "count": 2, "passthrough": True, "label": "rdma"},
        {"model": "T4", "passthrough": True},
        {"model": "ConnectX-5", "passthrough": "pending"},
    ]
    vms = [
        {"name": "rdma", "directpath_devices": [{"device": "15b3:101d", "label": "rdma"}]},
        {"name": "whole", "fixed_devices": ["0000:86:00.0"]},
        {"name": "off", "directpath_devices": ["15b3:101d"], "power_state": "poweredOff"},
    ]
    start_vcenter(lab_fleet(lab_host("a", devices=devices, vms=vms)), version)
    assert [pick(row, "directpath_device consumed remaining max zero_reason") for row in rows()] == [
        ({"device": "10de:1eb8", "label": None}, 1, 0, 1, "full"),
        ({"device": "15b3:101d", "label": "rdma"}, 1, 1, 2, None),
    ]


@pytest.mark.parametrize(("version", "unknown"), [("7.0.3", False), ("8.0.3", False), ("9.0", False), ("9.0", True)])
def test_devices_are_selected_with_or_without_a_profile(start_vcenter, version, unknown):
    nic = {"model": "ConnectX-6 Dx", "passthrough": True}
    profiles = [B3, {"name": "nic", "device": "15b3:101d", "label": "rdma"}]
    fleet = lab_fleet(lab_host("a", devices=["L4", {**nic, "label": "rdma"}, nic]), profiles=profiles)
    start_vcenter(fleet, version, unmatched_config_is_unknown=unknown)
    wanted = [{"device": "0x15B3:0x101D", "label": "rdma"}, "15b3:101d", "5e:00.0", "15b3:1021"]
    found = rows(directpath_devices=wanted)
    assert len(found) == 3
    assert {tuple(row["directpath_device"].values()): pick(row, "profile remaining zero_reason") for row in found} == {
        ("15b3:101d", "rdma"): ("nic" if version == "9.0" else None, 1, None),
        ("15b3:101d", None): (None, 2, None),
        ("15b3:1021", None): (None, 0, "no_device"),
    }
    assert [row["remaining"] for row in rows(directpath_devices="15b3:101d", vgpu_profiles=B3)] == [8, 2]
    fails("dpp_capacity", "invalid_input", directpath_devices=[])


@every_version
def test_a_zero_says_why(start_vcenter, version):
    hosts = [
        lab_host("full", Q12, Q12),
        lab_host("locked_to_another_size", B3),
        lab_host("maintenance", in_maintenance=True),
        lab_host("no_device", devices=["T4"]),
        lab_host("no_driver", driver=None),
        lab_host("not_shared_direct", graphics="shared"),
        lab_host("passthrough", devices=[{"model": "L4", "passthrough": True}]),
    ]
    start_vcenter(lab_fleet(*hosts, profiles=[Q12]), version)
    cluster, *found = rows(vgpu_profiles=Q12, per_host=True)
    assert [pick(row, "remaining zero_reason") for row in found] == [(0, host["name"]) for host in hosts]
    assert pick(cluster, "remaining zero_reason remaining_if_host_fails") == (0, "locked_to_another_size", 0)


@every_version
@pytest.mark.parametrize("per_host", [True, False])
def test_the_worst_failure_takes_free_slots_and_displaces_vms(start_vcenter, version, per_host):
    hosts = [lab_host("a", Q6), lab_host("b"), lab_host("big", *[Q6] * 7, devices=["L4", "L4"]), lab_host("c")]
    start_vcenter(lab_fleet(*hosts, profiles=[Q6]), version)
    cluster, *found = rows(vgpu_profiles=Q6, per_host=per_host)
    assert pick(cluster, "remaining remaining_if_host_fails") == (12, 4)
    assert [row["remaining_if_host_fails"] for row in found] == [None] * (4 if per_host else 0)


def test_reservations_are_never_counted_as_headroom(start_vcenter):
    start_vcenter(lab_fleet(lab_host("a", reservations={Q12: 2}), lab_host("b"), lab_host("c"), profiles=[Q12]))
    assert pick(rows()[0], "remaining unused_reservation remaining_if_host_fails") == (4, 2, None)
    cluster, reserved = rows(per_host=True)[:2]
    assert cluster["remaining_if_host_fails"] == 2
    assert pick(reserved, "remaining zero_reason") == (0, "reserved")


@pytest.mark.parametrize(("running", "reason"), [([], "reserved"), ([Q12], "locked_to_another_size")])
def test_a_gpu_that_another_profile_has_reserved_is_not_called_full(start_vcenter, running, reason):
    start_vcenter(lab_fleet(lab_host("a", *running, reservations={Q12: 1}), profiles=[Q4, Q12]))
    found = [pick(row, "remaining zero_reason") for row in rows(per_host=True) if row["vgpu_profile"] == Q4]
    assert found == [(0, reason)] * 2


@pytest.mark.parametrize(("version", "counted"), [("8.0.3", False), ("9.0", False), ("9.0", True)])
def test_an_unreachable_host_is_marked(start_vcenter, version, counted):
    fleet = lab_fleet(lab_host("a"), lab_host("b", connection_state="disconnected"), profiles=[Q12])
    start_vcenter(fleet, version, capacity_counts_unavailable_hosts=counted)
    result = succeeds("dpp_capacity", vgpu_profiles=Q12, per_host=True)
    cluster, reachable, away = result["capacity"]
    assert pick(reachable) == (0, 2, 2)
    assert pick(cluster, "remaining remaining_if_host_fails") == (4 if counted else 2, 0)
    assert pick(away, "consumed remaining max problem") == (None, None, None, "the host is disconnected")
    assert "b (disconnected)" in result["warnings"][0]
    assert rows(vgpu_profiles=Q4, esxi_hostname="b")[0]["remaining"] is None
    fails("dpp_capacity", "not_found", vgpu_profiles="nvidia_l4-13c")


def test_a_cluster_with_no_reachable_host_is_not_estimated_as_zero(start_vcenter):
    start_vcenter(lab_fleet(lab_host("a", Q12, connection_state="notResponding")), "8.0.3")
    (row,) = rows(vgpu_profiles=Q12)
    assert set(pick(row, "consumed remaining max remaining_if_host_fails")) == {None}
    assert "none of the cluster's hosts" in row["problem"]


def test_an_occupied_mixed_size_gpu_is_known_only_where_no_layout_matters(start_vcenter):
    start_vcenter(lab_fleet(lab_host("a", Q4, Q4, devices=[{"model": "L4", "vgpu_mode": "mixedSize"}])), "8.0.3")
    own, other = rows(vgpu_profiles=[Q12, Q4])
    assert pick(own) == (2, 2, 4)
    assert pick(other, "remaining remaining_at_least max remaining_if_host_fails") == (None, 0, 2, None)
    assert other["problem"] == "a: vCenter does not reveal the layout of an occupied mixed-size GPU"


@every_version
def test_requests_do_not_grow_with_hosts_or_profiles(start_vcenter, version):
    def requests(hosts, profiles, **options):
        vms = [{"name": "{host}-vm", "vgpus": [B3]}]
        vcenter = start_vcenter(lab_fleet(lab_host("esx{n}", vms=vms, count=hosts), profiles=profiles), version)
        assert rows(gpus=True, **options)
        return len(vcenter.calls(QUERY)), len(vcenter.requests) - len(vcenter.calls(QUERY))

    queries, others = requests(2, [B3])
    assert (queries, others <= 9) == (int(version == "9.0"), True)
    assert requests(64, [B3, Q3, Q4, Q6, Q12]) == (queries, others)
    assert requests(64, [B3, Q3, Q4, Q6, Q12], per_host=True) == (65 * queries, others)


def test_standalone_hosts_follow_the_clusters_and_pages_are_followed(start_vcenter):
    start_vcenter(lab_fleet(lab_host("z", B3, B3, B3), hosts=[lab_host("alone", B3)]), "8.0.3", max_page_size=1)
    assert [pick(row, "scope cluster host consumed") for row in rows(vgpu_profiles=B3)] == [
        ("cluster", "GPU", None, 3),
        ("host", None, "alone", 1),
    ]


@every_version
def test_gpus(start_vcenter, version):
    whole = {"name": "whole", "directpath_devices": ["10de:1eb8"]}
    hosts = [
        lab_host("a", B3, devices=["L4", {"model": "T4", "passthrough": True}], vms=[whole]),
        lab_host("b", "nvidia_l40s-1q", devices=["L40S"]),
        lab_host("c", driver=None),
    ]
    start_vcenter(lab_fleet(*hosts), version)
    assert succeeds("dpp_capacity")["gpus"] is None
    gpus = succeeds("dpp_capacity", gpus=True)["gpus"]
    assert [pick(gpu, "cluster host model mode memory_gb free_gb stranded_gb locked_to_size_gb") for gpu in gpus] == [
        ("GPU", "a", "L4", "same_size", 24, 21, 0, 3),
        ("GPU", "a", "T4", "passthrough", 16, 0, 0, None),
        ("GPU", "b", "L40S", "same_size", 48, 47, 16, 1),
        ("GPU", "c", "L4", "no_driver", 24, 24, 24, None),
    ]
    assert [[pick(vm, "name vgpu_profiles") for vm in gpu["vms"]] for gpu in gpus[:2]] == [
        [("a-1", [B3])],
        [("whole", [])],
    ]
    assert len(succeeds("dpp_capacity", gpus=True, esxi_hostname="b", per_host=True)["gpus"]) == 1


def test_misses_fail_with_near_names(demo):
    assert "Did you mean 'L4 12C'" in fails("dpp_capacity", "not_found", names="L4 12X")["msg"]
    assert "the id 'abc'" in fails("dpp_capacity", "not_found", ids="abc")["msg"]
    assert "nvidia_l4-12c" in fails("dpp_capacity", "not_found", vgpu_profiles="nvidia_l4-13c")["msg"]
    fails("dpp_capacity", "invalid_input", vgpu_profiles=[])
    assert demo.calls(QUERY) == []


@pytest.mark.parametrize("options", [{"source": "vcenter"}, {"names": DESKTOP}, {"ids": "abc"}])
def test_what_needs_vsphere_9_says_so(start_vcenter, options):
    start_vcenter(version="8.0.3")
    assert "vCenter is too old" in fails("dpp_capacity", "unsupported", **options)["msg"]


def test_hosts_that_offer_nothing_give_a_warning(start_vcenter):
    start_vcenter(version="8.0.3")
    result = succeeds("dpp_capacity", cluster="GPU Cluster")
    assert result["capacity"] == []
    assert "No host in cluster 'GPU Cluster' serves vGPU" in result["warnings"][0]


def test_a_reader_is_enough_and_a_dropped_query_is_retried(demo):
    demo.drop_reply(QUERY)
    assert rows(cluster="VDI Cluster", names=DESKTOP, **demo.add_user("reader"))[0]["remaining"] == 7
