"""A namespace's limits, and what its zones need of vCenter alone. Reservations need a Supervisor, and so a scenario."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg.io.zones import read_zones
from ansible_collections.gpuops.vsphere.tests.support.fleets import VERSIONS, host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, refuses, succeeds

MODULE = "supervisor_namespace"
RESERVED = {"name": "a", "vm_reservations": [{"vm_class": "gpu", "count": 1}]}


def site(**namespace):
    return {
        "clusters": [
            {"name": "A", "supervisor": {"zones": {"a": ["A"], "b": ["B"]}}, "hosts": [host("a1")]},
            {"name": "B", "hosts": [host("b1")]},
        ],
        "vm_classes": [{"name": "gpu", "vgpus": ["nvidia_l4-12c"]}],
        "namespaces": [{"name": "ml", "vm_classes": ["gpu"], **namespace}],
    }


@pytest.mark.parametrize("version", VERSIONS)
def test_limits_are_set_and_lifted_one_by_one(start_vcenter, version):
    vcenter = start_vcenter(site(resource_spec={"pod_count": 50, "cpu_limit": 9000}), version)
    stored = vcenter.state.namespaces["ml"]
    result = converges(vcenter, MODULE, name="ml", limits={"memory_mb": " 4096", "cpu_mhz": None})
    assert result["changes"] == ["Namespace ml: limit memory to 4096 MB"]
    assert stored.resource_spec == {"pod_count": 50, "cpu_limit": 9000, "memory_limit": 4096}
    (row,) = succeeds("supervisor_namespace_info")["namespaces"]
    assert row["limits"] == result["namespace"]["limits"] == {"cpu_mhz": 9000, "memory_mb": 4096}

    assert converges(vcenter, MODULE, name="ml", limits={"cpu_mhz": 0, "memory_mb": 8192})["changes"] == [
        "Namespace ml: lift the CPU limit of 9000 MHz",
        "Namespace ml: limit memory to 8192 MB, instead of 4096",
    ]
    assert stored.resource_spec == {"pod_count": 50, "memory_limit": 8192}
    converges(vcenter, MODULE, exclusive=True, **row)
    assert stored.resource_spec == {"pod_count": 50, "cpu_limit": 9000, "memory_limit": 4096}


def test_a_new_namespace_gets_its_limits(start_vcenter):
    vcenter = start_vcenter(site())
    converges(vcenter, MODULE, name="new", limits={"cpu_mhz": 10, "memory_mb": 0})
    assert vcenter.state.namespaces["new"].resource_spec == {"cpu_limit": 10}


@pytest.mark.parametrize("version", ["7.0.3", "8.0.3"])
def test_zones_are_refused_where_vcenter_has_none(start_vcenter, version):
    vcenter = start_vcenter(site(), version)
    assert "need vCenter 9.0 or later" in refuses(vcenter, MODULE, "unsupported", name="ml", zones=RESERVED)
    assert succeeds("supervisor_namespace_info", zone_settings=True)["namespaces"][0]["zones"] is None


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"limits": {"cpu_mhz": 4}}, "invalid_input", "at least 10"),
        ({"limits": {"memory_mb": "64Gi"}}, "invalid_input", "whole number"),
        ({"limits": {"memory": 1}}, "invalid_input", "Did you mean 'memory_mb'"),
        ({"limits": 5}, "invalid_input", "must be a mapping"),
        ({"limits": {"memory_mb": 0}, "state": "absent"}, "invalid_input", "whole namespace"),
        ({"zones": ["a", " a"]}, "invalid_input", "'a' twice"),
        ({"zones": [], "exclusive": True}, "invalid_input", "without a zone"),
        ({"zones": {"name": "a", "vm_reservations": {"vm_class": "gpu"}}}, "invalid_input", "count of gpu"),
        ({"zones": {"name": "a", "vm_reservations": {"vm_class": "gpu", "count": -1}}}, "invalid_input", "at least 0"),
        ({"zones": "c"}, "not_found", "no zone 'c'"),
        ({"zones": "a", "exclusive": True}, "precondition", "remove the zone b"),
    ],
)
def test_refusals(start_vcenter, options, code, words):
    assert words in refuses(start_vcenter(site()), MODULE, code, name="ml", **options)


def test_a_zone_is_removed_only_by_force_and_goes_once_it_is_empty(start_vcenter):
    vcenter = start_vcenter(site())
    assert vcenter.state.place_supervisor_vm("node", "ml", "gpu").host.name == "a1"
    result = converges(vcenter, MODULE, name="ml", zones="b", exclusive=True, force=True)
    assert result["changes"] == ["Namespace ml: remove zone a, where no VM or pod can then start or restart"]
    assert [request.call for request in vcenter.writes] == ["DELETE /api/vcenter/namespaces/instances/ml/zones/a"]
    assert [zone["name"] for zone in succeeds("supervisor_namespace_info")["namespaces"][0]["zones"]] == ["b"]
    assert "is being removed" in refuses(vcenter, MODULE, "precondition", name="ml", zones="a")


def test_without_the_supervisor_no_reservation_is_written_or_made_up(start_vcenter):
    vcenter = start_vcenter(site())
    vcenter.state.clusters[0].supervisor.endpoint = ""
    for name in ("ml", "new"):
        assert "no API endpoint" in refuses(vcenter, MODULE, "precondition", name=name, zones=RESERVED)
    result = succeeds("supervisor_namespace_info", zone_settings=True)
    assert {zone["vm_reservations"] for zone in result["namespaces"][0]["zones"]} == {None}
    assert "are null" in result["warnings"][0]
    assert not succeeds(MODULE, items=result["namespaces"], exclusive=True)["changed"]


def test_adding_a_zone_names_the_privilege_that_shows_the_supervisor(start_vcenter):
    vcenter = start_vcenter(site())
    login = vcenter.add_user("maker", ["Namespaces.Configure"])
    assert "Namespaces.Manage" in refuses(vcenter, MODULE, "permission", name="new", zones="a", **login)


@pytest.mark.parametrize(
    "spec",
    [
        {"cpuLimitMHz": 2000, "memoryReservationMiB": 1024},
        {"cpu": {"limit": "2G"}, "memory": {"reservation": "1Gi"}},
    ],
    ids=["early", "later"],
)
def test_both_forms_of_a_zone_object_give_vcenters_figures(spec):
    class OneZone:
        def readable_items(self, path):
            return [{"metadata": {"name": "a"}, "spec": spec}]

    assert read_zones(OneZone(), "ml")["a"].resources == {"cpu_limit_MHz": 2000, "memory_reservation_MiB": 1024}
