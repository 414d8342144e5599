"""A Supervisor that spans zones, however vCenter shows it through the routes that go by cluster."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.fleets import host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, refuses, succeeds

VGPU = "nvidia_l4-12c"
CLASS = {"name": "gpu", "cpu_count": 2, "memory_mb": 4096, "vgpus": [VGPU]}
ZONAL = {
    "clusters": [
        {"name": "A", "supervisor": {"zones": {"a": ["A"], "b": ["B", "C"]}}, "hosts": [host("a1", devices=[])]},
        {"name": "B", "hosts": [host("b1", devices=["L4"])]},
        {"name": "C", "hosts": [host("c1", devices=["L4"])]},
        {"name": "Plain", "hosts": [host("p1", devices=["L4", "A30"])]},
    ],
    "namespaces": [{"name": "ml"}],
}


@pytest.fixture(
    params=[
        {},
        {"zone_clusters_listed": "all"},
        {"zone_clusters_listed": "none", "zonal_namespaces_name_cluster": False},
    ],
    ids=["first", "all", "none"],
)
def zonal(request, start_vcenter):
    return start_vcenter(ZONAL, "8.0.3", **request.param)


@pytest.mark.parametrize("scope", [{}, {"cluster": "A"}])
def test_a_class_may_get_its_devices_in_any_zone(zonal, scope):
    converges(zonal, "vm_class_pci", **CLASS, **scope)
    message = refuses(zonal, "vm_class_pci", "not_found", name="gpu", directpath_devices=["10de:20b7"], **scope)
    assert "'A', 'B', 'C'" in message


def test_any_of_its_clusters_names_the_one_supervisor(zonal):
    for number, scope in enumerate([{}, {"cluster": "C"}]):
        assert converges(zonal, "supervisor_namespace", name=f"new-{number}", **scope)["namespace"]["cluster"] == "A"
    (found,) = succeeds("supervisor_info", cluster="B")["supervisors"]
    assert (found["name"], found["namespaces"]) == ("A", ["ml", "new-0", "new-1"])
    assert [(zone["name"], zone["clusters"]) for zone in found["zones"]] == [("a", ["A"]), ("b", ["B", "C"])]
    assert succeeds("supervisor_info", cluster="Plain")["supervisors"] == []


def slot_failure(nodes, **pool):
    changes = [{"pool": "gpu", "vm_class": "gpu", "nodes": nodes, **pool}]
    request = {"namespace": "ml", "node_changes": changes, "planned_vm_classes": [CLASS]}
    fit = succeeds("dpp_capacity", cluster="A", new_nodes=request)["fit"]
    assert fit["fits"] is not None
    return fit["reason"]


def test_the_slots_of_every_zone_count_and_no_others(zonal):
    assert slot_failure(4) is None
    assert "with 4 free" in slot_failure(5)
    assert slot_failure(4, zone="b") is None
    assert "No host in a1" in slot_failure(1, zone="a")


def test_an_account_that_may_not_read_the_zones_is_told_so(start_vcenter):
    vcenter = start_vcenter(ZONAL, "8.0.3")
    login = vcenter.add_user("maker", ["VirtualMachineClasses.Manage"])
    assert "Namespaces.Manage" in refuses(vcenter, "vm_class_pci", "not_found", **CLASS, **login)
    assert succeeds("supervisor_info", **login)["supervisors"][0]["zones"] is None
