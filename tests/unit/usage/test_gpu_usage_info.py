"""Who holds the GPUs."""

from __future__ import annotations

import pytest
from pyVmomi import vmodl

from ansible_collections.gpuops.vsphere.tests.support.fleets import VERSIONS, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import refuses, succeeds
from ansible_collections.gpuops.vsphere.tests.support.usage import C12, start_owned, vm

MODULE = "gpu_usage_info"
DESKS = "/Lab/vm/Teams/R&D <VDI>"


def sums(result):
    return {row["group"]: (row["vms"], row["allocated_gb"], row["powered_off_gb"]) for row in result["usage"]}


@pytest.mark.parametrize("version", VERSIONS)
def test_by_default_each_vm_has_its_nearest_owner(start_vcenter, version):
    vcenter = start_owned(start_vcenter, version=version)
    result = succeeds(MODULE)
    assert list(sums(result).items()) == [
        ("/Lab/vm/Render", (1, 24, 48)),
        ("ml/training", (2, 24, 0)),
        ("ml", (1, 12, 0)),
        (DESKS, (2, 8, 4)),
        ("/Lab/vm", (0, 0, 12)),
    ]
    assert [row["kind"] for row in result["usage"]][:3] == ["folder", "cluster", "namespace"]
    assert [row["idle_gb"] for row in result["usage"]] == [None, 0, 0, 8, 0]
    assert [(row["name"], row["power_state"], row["memory_gb"]) for row in result["powered_off"]] == [
        ("desk-asleep", "suspended", 4),
        ("parked", "powered_off", 12),
        ("render-dynamic", "powered_off", 24),
        ("render-fixed", "powered_off", 24),
    ]
    assert (result["changed"], result["warnings"], vcenter.writes, vcenter.logins) == (False, [], [], 1)


@pytest.mark.parametrize(
    ("group_by", "expected"),
    [
        (" Namespace", {"ml": (3, 36, 0), None: (3, 32, 64)}),
        ("cluster", {"ml/training": (2, 24, 0), None: (4, 44, 64)}),
    ],
)
def test_vms_without_such_a_group_are_summed_up_too(start_vcenter, group_by, expected):
    start_owned(start_vcenter)
    assert sums(succeeds(MODULE, group_by=group_by)) == expected


def test_a_scope_of_hosts_by_folder(start_vcenter):
    start_owned(start_vcenter)
    result = succeeds(MODULE, group_by="folder", esxi_hostname="esx01", query="[].group")
    assert result["query_result"] == ["/Lab/vm/Namespaces/ml/training", "/Lab/vm/Namespaces/ml"]


def test_a_cost_centre_as_people_type_it(start_vcenter):
    state = start_owned(start_vcenter).state
    for name, value in {"desk-1": "CC 100", "render": " cc  100", "parked": "CC 200", "desk-2": " "}.items():
        state.set_custom_value(state.vm(name), "Cost centre", value)
    state.set_custom_value(state.vm("notebook"), "Contact", "CC 200")
    expected = {None: (4, 40, 52), "CC 100": (2, 28, 0), "CC 200": (0, 0, 12)}
    assert sums(succeeds(MODULE, group_by="attribute", attribute="Cost centre")) == expected
    assert sums(succeeds(MODULE, attribute="cost Centre ")) == expected


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"attribute": "Cost center"}, "not_found", "Did you mean 'Cost centre'"),
        ({"group_by": "attribute"}, "invalid_input", "give the name of the custom attribute"),
        ({"group_by": "folder", "attribute": "Cost centre"}, "invalid_input", "no effect"),
        ({"group_by": "team"}, "invalid_input", "Choose from auto, cluster"),
        ({"load_hours": -1}, "invalid_input", "load_hours must be between 0 and 8760"),
        ({"idle_percent": 0}, "invalid_input", "idle_percent must be between 1 and 100"),
    ],
)
def test_bad_input(demo, options, code, words):
    demo.state.set_custom_value(demo.state.vm("desktop-1"), "Cost centre", "1")
    assert words in refuses(demo, MODULE, code, **options)


def test_what_cannot_be_read_is_marked_and_the_rest_still_counts(start_vcenter):
    hosts = [host(name, ["L4"], vms=[vm(f"on-{name}", folder=name)]) for name in ("a", "b", "c", "d")]
    vcenter = start_vcenter(fleet(*hosts))
    broken = vmodl.fault.SystemError(reason="busy", msg="Busy.")
    vcenter.withhold("on-b", "config.hardware.device", broken)
    vcenter.withhold(vcenter.state.vm("on-c").parent.moid, "name", broken)
    vcenter.state.host("d").connection_state = "notResponding"
    result = succeeds(MODULE)
    assert {row["group"]: (row["allocated_gb"], row["partial"]) for row in result["usage"]} == {
        "/Lab/vm/a": (12, False),
        None: (12, True),
    }
    for words in ("rows for b are incomplete", "folders of on-c cannot be read", "cannot reach d (not_responding)"):
        assert any(words in warning for warning in result["warnings"]), words


def test_a_vm_on_two_cards_counts_once(start_vcenter):
    start_vcenter(fleet(host(vms=[{"name": "big", "vgpus": ["nvidia_l4-24c"] * 2}, vm("off", C12, template=True)])))
    assert sums(succeeds(MODULE)) == {"/Lab/vm": (1, 48, 0)}
