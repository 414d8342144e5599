"""What an exported site file says, and what it leaves out."""

from __future__ import annotations

import pytest
from pyVmomi import vmodl

from ansible_collections.gpuops.vsphere.tests.support.exported import export, run_site, vcenter_writes
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, FIRST, L4, NIC, SECOND, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.manual import ROOT
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds

BUSY = ROOT / "tests/lab/fleets/busy-estate.yml"
DIRECT = {"graphics_type": "shared_direct", "assignment_policy": "performance", "vgpu_mode": "same_size"}
RDMA = {"model": "ConnectX-6 Dx", "passthrough": True, "label": "rdma"}
WHOLE = {"model": "L4", "passthrough": True}
OLD, NEW = "570.133.10-1OEM.800.1.0.20613240", "580.65.05-1OEM.800.1.0.20613240"


@pytest.fixture
def exported(start_vcenter, tmp_path):
    """Gives the variables and what is left out, having checked that the file changes nothing."""

    def run(description, **options):
        start_vcenter(description)
        site, result = export(tmp_path, **options)
        assert run_site(site) == []
        text = " ".join((tmp_path / "site.yml").read_text().replace("#", "").split())
        assert [sentence for sentence in result["left_out"] if sentence not in text] == []
        return site, " ".join(result["left_out"])

    return run


def test_what_is_shared_is_said_once_and_exceptions_override_it(exported):
    def cluster(name, *more, **settings):
        return {"name": name, "hosts": [host(f"{name}{{n}}", ["L4", RDMA], count=3, **settings), *more]}

    odd = host("odd", [WHOLE, "L4"], assignment_policy="consolidation")
    clusters = [cluster("a", odd, host("no-gpu", [])), cluster("b"), cluster("c", graphics="shared")]
    site, _left_out = exported({"clusters": [*clusters, {"name": "plain", "hosts": [host("cpu", [])]}]})
    assert site == {
        "esxi_gpu_graphics": DIRECT,
        "esxi_gpu_passthrough": [{"device": NIC, "label": "rdma"}],
        "esxi_gpu_vgpu_migration": {"enabled": False, "drs_automation": False},
        "esxi_gpu_clusters": [
            {
                "name": "a",
                "overrides": {
                    "odd": {
                        "graphics": {**DIRECT, "assignment_policy": "consolidation"},
                        "passthrough": [{"device": FIRST}],
                    }
                },
            },
            {"name": "b"},
            {"name": "c", "graphics": {"graphics_type": "shared", "assignment_policy": "performance"}},
        ],
    }


def test_a_cluster_does_not_inherit_what_only_the_others_have(exported):
    members = {"a": ["L4", RDMA], "b": ["L4", RDMA], "c": ["L4", "ConnectX-6 Dx"]}
    site, _left_out = exported({"clusters": [{"name": key, "hosts": [host(key, it)]} for key, it in members.items()]})
    assert site["esxi_gpu_clusters"] == [{"name": "a"}, {"name": "b"}, {"name": "c", "passthrough": []}]


def test_an_address_that_is_a_gpu_here_and_a_nic_there_is_not_used(exported):
    nic = {"model": "ConnectX-6 Dx", "passthrough": True}
    site, _left_out = exported(fleet(host("one", [WHOLE, "L4"]), host("two", [nic, "ConnectX-6 Dx", "L4"])))
    assert FIRST not in str(site)
    assert all(str({"device": model, "count": 1}) in str(site) for model in (L4, NIC))


def test_namesakes_are_told_apart(exported):
    def cluster(number, **more):
        return {"name": "GPU", "hosts": [host(f"esx{number}")], **more}

    east = {"name": "East", "clusters": [cluster(1)]}
    west = {"name": "West", "clusters": [cluster(2, folder="a"), cluster(3, folder="b")]}
    site, _left_out = exported({"datacenters": [east, west]})
    assert sorted(site["esxi_gpu_clusters"], key=str) == [
        {"name": "/West/host/a/GPU"},
        {"name": "/West/host/b/GPU"},
        {"name": "GPU", "datacenter": "East"},
    ]


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        (
            {"devices": ["L4", {**WHOLE, "passthrough": "pending"}], "live": False},
            f"{SECOND} (NVIDIA L4) on odd, which is waiting",
        ),
        ({"devices": [{"model": "L4", "active_graphics": "shared"}]}, "graphics type of odd, because a change to it"),
        ({"devices": ["L4", {"model": "L4", "graphics": "shared"}]}, f"graphics type of odd for {SECOND}"),
        ({"devices": ["L4", {"model": "L4", "vgpu_mode": "mixedSize"}]}, "the vGPU mode of odd"),
        ({"connection_state": "disconnected"}, "the settings of odd, because the host is disconnected"),
        ({"driver": OLD}, "Declaring it would cause a change (install NVD-AIE-800 580.65.05"),
    ],
)
def test_what_cannot_be_declared_is_a_comment(exported, odd, words):
    site, left_out = exported(fleet(hosts(2), host("odd", **odd), cluster={"image": True}))
    assert words in left_out
    assert site["esxi_gpu_clusters"][0]["graphics"] == DIRECT


def test_a_host_that_comes_back_is_left_alone(start_vcenter, tmp_path):
    away = host("away", graphics="shared", connection_state="disconnected")
    vcenter = start_vcenter(fleet(hosts(2, devices=["L4", RDMA]), away))
    site, _result = export(tmp_path)
    vcenter.state.host("away").connection_state = "connected"
    assert run_site(site) == []


def test_the_driver_comes_from_the_image_and_brings_back_a_host_that_has_lost_it(start_vcenter, tmp_path):
    vcenter = start_vcenter(fleet(hosts(2), cluster={"image": True}))
    site, _result = export(tmp_path)
    components = {"NVD-AIE-800": NEW, "nvd-gpu-mgmt-daemon": "580.65.05-0.0.0000"}
    assert site["esxi_gpu_clusters"][0]["driver"] == {"components": components}
    esx = vcenter.state.host("esx02")
    esx.components, esx.driver = {}, None
    run_site(site, check=False, allow_reboot=True)
    assert (esx.driver, vcenter.reboots) == (NEW, {"esx02": 1})


def test_a_driver_from_vibs_is_named_but_not_declared(exported):
    site, left_out = exported(fleet(hosts(2)))
    assert "driver" not in site["esxi_gpu_clusters"][0]
    assert f"the host driver of cluster '{CLUSTER}', 580.65.05." in left_out


def test_standalone_hosts_are_declared_only_where_no_cluster_is(exported):
    site, _left_out = exported({"hosts": [host("solo"), host("cpu", [])]})
    assert site == {"esxi_gpu_hosts": ["solo"], "esxi_gpu_graphics": DIRECT}


def test_standalone_hosts_beside_a_cluster_are_named(exported):
    site, left_out = exported(fleet(host(), hosts=[host("solo")]))
    assert ("solo" in str(site), "Left out: solo." in left_out) == (False, True)


def test_an_estate_without_gpus_gives_a_valid_file(exported):
    assert exported(fleet(host(devices=[]))) == ({"esxi_gpu_clusters": []}, "")


def test_classes_and_namespaces(exported):
    site, _left_out = exported(BUSY)
    assert [item["name"] for item in site["gpu_vm_class_classes"]] == ["h100-whole", "l40s-24c", "old-t4"]
    assert site["gpu_vm_class_classes"][1] == {
        "name": "l40s-24c",
        "cpu_count": 8,
        "memory_mb": 65536,
        "vgpus": ["nvidia_l40s-24c"],
    }
    assert site["gpu_namespace_namespaces"][0] == {
        "name": "legacy",
        "vm_classes": ["best-effort-small", "old-t4"],
        "storage_policies": [{"name": "vsan-r1"}],
    }


def test_a_class_keeps_its_device_group(start_vcenter, tmp_path):
    pair = {"name": "Nvidia:2@grid_a100d-80c%NVLink", "vgpus": ["grid_a100d-80c"] * 2}
    start_vcenter(fleet(host(devices=["A100-80"] * 2, device_groups=[pair]), cluster={"supervisor": True}))
    declared = {"name": "pair", "cpu_count": 8, "memory_mb": 65536, "device_groups": [pair["name"]]}
    succeeds("vm_class_pci", **declared)
    site, _result = export(tmp_path)
    assert (site["gpu_vm_class_classes"], run_site(site)) == ([declared], [])
    succeeds("vm_class_pci", name="pair", state="absent")
    assert f"VM class pair: add device group {pair['name']}" in run_site(site)


def test_a_broken_namespace_is_a_comment_and_that_of_a_service_is_not_ours(exported):
    namespaces = [{"name": "broken", "error": "no network"}, "svc-tkg-domain-c8", "ml"]
    site, left_out = exported(fleet(host(), cluster={"supervisor": True}, namespaces=namespaces))
    assert site["gpu_namespace_namespaces"] == [{"name": "ml"}]
    assert "namespace broken. The playbook site would refuse it" in left_out


def test_a_scope_takes_only_its_own(exported):
    site, _left_out = exported(BUSY, cluster="VDI")
    assert ([item["name"] for item in site["esxi_gpu_clusters"]], site["gpu_report_cluster"]) == (["VDI"], "VDI")
    assert not {"gpu_vm_class_classes", "gpu_namespace_namespaces"} & set(site)


def test_with_the_read_only_role_it_says_what_it_could_not_see(start_vcenter, tmp_path):
    vcenter = start_vcenter(BUSY)
    site, result = export(tmp_path, **vcenter.add_user("reader"))
    text = (tmp_path / "site.yml").read_text()
    for privilege in ("Host.Config.Image", "VcIntegrity.lifecycleSoftwareSpecification.Read", "StorageProfile.View"):
        assert privilege in " ".join(result["not_seen"])
        assert privilege in text
    assert "driver" not in str(site)
    assert len(vcenter.calls("*etchSoftwarePackages")) <= 8 < len(vcenter.state.hosts)
    assert (run_site(site), vcenter_writes(vcenter)) == ([], [])


def test_the_user_who_exported_can_check_the_file(start_vcenter, tmp_path, monkeypatch):
    bound = {"name": "ml", "storage_policies": ["gold"], "libraries": ["Images"]}
    top_level = {"namespaces": [bound], "storage_policies": ["gold"], "libraries": ["Images"]}
    vcenter = start_vcenter(fleet(host(), cluster={"supervisor": True, "image": True}, **top_level))
    monkeypatch.setenv("VMWARE_USER", vcenter.add_user("reader")["username"])
    vcenter.state.users[-1].has_global_permission = False
    site, _result = export(tmp_path)
    (namespace,) = site["gpu_namespace_namespaces"]
    assert namespace["storage_policies"] == [{"name": vcenter.state.storage_policy("gold").id}]
    assert namespace["content_libraries"] == [vcenter.state.library("Images").id]
    assert run_site(site) == []


def test_a_namespace_keeps_its_limits_and_its_zones(exported):
    zonal = {"name": "A", "supervisor": {"zones": {"a": ["A"], "b": ["B"]}}, "hosts": [host("a1")]}
    limited = {"name": "ml", "resource_spec": {"cpu_limit": 5000}, "zones": [{"name": "a"}, {"name": "b"}]}
    site, _left_out = exported({"clusters": [zonal, {"name": "B", "hosts": [host("b1")]}], "namespaces": [limited]})
    assert site["gpu_namespace_namespaces"] == [
        {"name": "ml", "limits": {"cpu_mhz": 5000}, "zones": [{"name": "a"}, {"name": "b"}]}
    ]


def test_a_namespace_in_one_of_several_zones_keeps_that_zone(exported):
    zonal = {"name": "A", "supervisor": {"zones": {"a": ["A"], "b": ["B"]}}, "hosts": [host("a1")]}
    clusters = [zonal, {"name": "B", "hosts": [host("b1")]}]
    site, _left_out = exported({"clusters": clusters, "namespaces": [{"name": "ml", "zones": [{"name": "b"}]}]})
    assert site["gpu_namespace_namespaces"] == [{"name": "ml", "zones": [{"name": "b"}]}]


def test_the_file_of_one_cluster_creates_a_lost_namespace_on_its_own_supervisor(start_vcenter, tmp_path):
    clusters = [{"name": name, "supervisor": True, "hosts": [host(name.lower())]} for name in "AB"]
    vcenter = start_vcenter({"clusters": clusters, "namespaces": [{"name": "ml", "cluster": "B"}]})
    site, _result = export(tmp_path, cluster="B")
    del vcenter.state.namespaces["ml"]
    run_site(site, check=False)
    assert vcenter.state.namespaces["ml"].cluster.name == "B"


def test_the_namespace_of_a_service_is_not_searched_for_clusters(start_vcenter, tmp_path):
    start_vcenter(fleet(host(), cluster={"supervisor": {"endpoint": ""}}, namespaces=["svc-tkg-domain-c8", "ml"]))
    _site, result = export(tmp_path)
    assert [text for text in result["not_seen"] if text.startswith("The VKS clusters in ml could not be read")]
    assert "svc-tkg" not in (tmp_path / "site.yml").read_text()


def test_a_cluster_that_cannot_be_read_costs_only_itself(start_vcenter, tmp_path):
    vcenter = start_vcenter(BUSY)
    vcenter.withhold("a01.example.com", "config.*", vmodl.fault.HostCommunication())
    site, result = export(tmp_path, **vcenter.add_user("reader", no_access=["VDI"]))
    assert [item["name"] for item in site["esxi_gpu_clusters"]] == ["AI"]
    assert "The cluster domain-c" in " ".join(result["not_seen"])
    assert "cluster 'Research', because the export could not read a01.example.com" in " ".join(result["left_out"])


def test_only_the_drivers_cost_a_request_for_each_host(start_vcenter, tmp_path):
    def other_requests(count):
        vcenter = start_vcenter(fleet(hosts(count, vms=["{host}-vm"]), cluster={"image": True}))
        succeeds("gpu_export", dest=tmp_path / str(count))
        return len(vcenter.requests) - len(vcenter.calls("*etchSoftwarePackages"))

    assert other_requests(2) == other_requests(20)


def test_images_that_are_read_in_parallel_share_one_login(start_vcenter, tmp_path):
    vcenter = start_vcenter({"clusters": [{"name": name, "image": True, "hosts": [host(name)]} for name in "abcd"]})
    vcenter.latency = 0.01
    export(tmp_path)
    assert (len(vcenter.calls("POST /api/session")), vcenter.open_sessions) == (1, 0)
