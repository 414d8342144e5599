"""The audit of a Supervisor that spans zones."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.audit import found, gpu_class, having
from ansible_collections.gpuops.vsphere.tests.support.fleets import host
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds

VGPU = "nvidia_l4-24c"
LISTINGS = [
    {},
    {"zone_clusters_listed": "all"},
    {"zone_clusters_listed": "none", "zonal_namespaces_name_cluster": False},
]


def zonal(**last_host):
    """Only the last zone has a free GPU, and its vSAN is one host short."""
    supervisor = {"endpoint": "", "zones": {"a": ["A"], "b": ["B"], "c": ["C"]}}
    return {
        "clusters": [
            {"name": "A", "supervisor": supervisor, "hosts": [host("a1", devices=[])]},
            {"name": "B", "hosts": [host("b1", ["L4"], vms=[{"name": "full", "vgpus": [VGPU]}])]},
            {"name": "C", "hosts": [host("c1", ["L4"], **last_host)], "vsan": True},
            {"name": "Plain", "hosts": [host("p1", ["L4"])]},
        ],
        "vm_classes": [gpu_class("gpu", vgpus=[VGPU])],
        "storage_policies": [{"name": "gold"}],
        "namespaces": [{"name": "ml", "vm_classes": ["gpu"], "storage_policies": ["gold"]}],
    }


@pytest.mark.parametrize("switches", LISTINGS, ids=["first", "all", "none"])
@pytest.mark.parametrize("scope", [{}, {"cluster": "A"}], ids=["everywhere", "one_zone"])
def test_the_hosts_slots_and_vsan_of_every_zone_count(start_vcenter, switches, scope):
    start_vcenter(zonal(), "8.0.3", **switches)
    result = succeeds("gpu_audit", **scope)
    assert found(result) == [("storage.hosts", "storage policy gold on C")]
    assert {"profile.offered", "class.devices", "slots.spare"} <= having(result, "passed")


def test_a_cluster_outside_the_zones_adds_no_slot(start_vcenter):
    start_vcenter(zonal(vms=[{"name": "also", "vgpus": [VGPU]}]), "8.0.3")
    assert ("slots.spare", "VM class gpu on A") in found(succeeds("gpu_audit"))


def test_an_account_that_may_not_read_the_zones_is_told_so(start_vcenter):
    vcenter = start_vcenter(zonal(), "8.0.3")
    [finding] = succeeds("gpu_audit", **vcenter.add_user("reader"))["findings"]
    assert (finding["id"], "Namespaces.Manage" in finding["evidence"]) == ("profile.offered", True)
