"""supervisor_namespace and supervisor_info against the lab."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, VERSIONS, host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds

MODULE = "supervisor_namespace"
TEAM = {"subject": "ml-team", "domain": "example.com", "type": "group", "role": "edit"}
OWNER = {
    "subject_type": "USER",
    "subject": "Ada",
    "domain": "example.com",
    "role": "OWNER",
    "identity_provider": "oidc",
}


def site(*more_clusters, **namespace):
    existing = {
        "name": "ml",
        "vm_classes": ["a", "b"],
        "libraries": ["Images"],
        "storage_policies": ["gold"],
        "access_list": [OWNER],
    }
    return {
        "clusters": [{"name": CLUSTER, "supervisor": True, "hosts": [host()]}, {"name": "Plain"}, *more_clusters],
        "vm_classes": [{"name": name, "cpu_count": 2, "memory_mb": 4096} for name in "abc"],
        "libraries": ["Images", "Twin", "Twin"],
        "storage_policies": ["gold", "Silver, cheap"],
        "namespaces": [{**existing, **namespace}],
    }


@pytest.mark.parametrize("version", VERSIONS)
def test_creates_with_everything_bound_and_waits(start_vcenter, version):
    vcenter = start_vcenter(site(), version, namespace_polls=4, rest_nulls=version == "9.1")
    options = {"vm_classes": "a", "content_libraries": "Images", "access": [TEAM], "description": "Research"}
    result = converges(
        vcenter, MODULE, name="new", storage_policies=[{"name": "Silver, cheap", "limit_mb": 1024}], **options
    )
    stored = vcenter.state.namespaces["new"]
    assert (stored.config_status, stored.vm_classes, stored.library_ids) == (
        "RUNNING",
        ["a"],
        [vcenter.state.library("Images").id],
    )
    assert stored.storage_specs == [{"policy": vcenter.state.storage_policy("Silver, cheap").id, "limit": 1024}]
    assert stored.access_list == [
        {"subject_type": "GROUP", "subject": "ml-team", "domain": "example.com", "role": "EDIT"}
    ]
    lists = {key: result["namespace"][key] for key in ("vm_classes", "content_libraries", "storage_policies", "access")}
    assert not succeeds(MODULE, name="new", exclusive=True, **lists)["changed"]


@pytest.mark.parametrize("replaces", [True, False])
def test_v9_binding_a_class_keeps_the_rest(start_vcenter, replaces):
    vcenter = start_vcenter(site(), namespace_lists_replace=replaces, patch_clears_service_sibling=replaces)
    assert converges(vcenter, MODULE, name="ml", vm_classes=["c"])["changes"] == ["Namespace ml: bind VM class c"]
    stored = vcenter.state.namespaces["ml"]
    assert (sorted(stored.vm_classes), len(stored.library_ids), len(stored.storage_specs)) == (["a", "b", "c"], 1, 1)
    assert stored.access_list == [OWNER]


def test_exclusive_touches_only_the_lists_given(start_vcenter):
    vcenter = start_vcenter(site())
    converges(vcenter, MODULE, name="ml", vm_classes=["b"], access=[TEAM], exclusive=True)
    stored = vcenter.state.namespaces["ml"]
    assert (stored.vm_classes, [item["subject"] for item in stored.access_list]) == (["b"], ["ml-team"])
    assert (len(stored.library_ids), len(stored.storage_specs)) == (1, 1)


def test_a_new_role_keeps_the_entry_whatever_the_letter_case(start_vcenter):
    vcenter = start_vcenter(site())
    converges(
        vcenter, MODULE, name="ml", access=[{"subject": "ada", "domain": "EXAMPLE.COM", "type": "User", "role": "VIEW"}]
    )
    assert vcenter.state.namespaces["ml"].access_list == [{**OWNER, "role": "VIEW"}]


def test_a_missing_class_is_unmet_in_check_mode_and_fails_for_real(start_vcenter):
    vcenter = start_vcenter(site())
    predicted = succeeds(MODULE, check=True, name="ml", vm_classes=["d"])
    assert (predicted["changed"], [(item["kind"], item["name"]) for item in predicted["unmet"]]) == (
        True,
        [("vm_class", "d")],
    )
    fails(MODULE, "not_found", name="ml", vm_classes=["d"])
    assert vcenter.writes == []


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"storage_policies": ["glod"]}, "not_found", "Did you mean 'gold'"),
        ({"content_libraries": ["Twin"]}, "ambiguous", "Give the id"),
        ({"access": [{**TEAM, "role": "admin"}]}, "invalid_input", "view, edit, owner"),
        ({"access": [{"subject": "ada"}]}, "invalid_input", "domain"),
        ({"state": "absent", "vm_classes": ["a"]}, "invalid_input", "whole namespace"),
        ({"cluster": "Plain"}, "precondition", "Workload Management is not enabled in cluster 'Plain'"),
        ({"cluster": "Other"}, "precondition", "another cluster"),
        ({"cluster": "Other", "state": "absent"}, "precondition", "another cluster"),
        ({"name": "new"}, "ambiguous", "2 Supervisors"),
    ],
)
def test_refusals_change_nothing(start_vcenter, options, code, words):
    vcenter = start_vcenter(site({"name": "Other", "supervisor": True}))
    assert words in refuses(vcenter, MODULE, code, **{"name": "ml", **options})


def test_a_namespace_in_error_fails_with_its_reason(start_vcenter):
    start_vcenter(site(error="No IP range is left."))
    result = fails(MODULE, "task_failed", name="ml", vm_classes=["c"])
    assert result["changed"] and "No IP range is left." in result["msg"]


def test_a_wait_that_times_out_says_what_it_saw(start_vcenter):
    start_vcenter(site(), namespace_polls=10_000)
    assert "Last seen: it is configuring" in fails(MODULE, "timeout", name="new", timeout=30)["msg"]


def test_deleting_one_in_use_needs_force(start_vcenter):
    vcenter = start_vcenter(site(), namespace_polls=3)
    vcenter.state.place_supervisor_vm("node", "ml", "a")
    assert "force" in refuses(vcenter, MODULE, "precondition", name="ml", state="absent")
    assert converges(vcenter, MODULE, name="ml", state="absent", force=True)["namespace"] is None
    assert vcenter.state.namespaces == {}


def test_supervisor_info(start_vcenter):
    vcenter = start_vcenter(site())
    cluster = vcenter.state.cluster(CLUSTER)
    assert succeeds("supervisor_info")["supervisors"] == [
        {
            "name": CLUSTER,
            "moid": cluster.moid,
            "endpoint": vcenter.state.address,
            "state": "running",
            "kubernetes_state": "ready",
            "namespaces": ["ml"],
        }
    ]
    assert succeeds("supervisor_info", cluster="Plain")["supervisors"] == []


def test_a_broken_namespace_with_nothing_to_change_fails_in_check_mode_too(start_vcenter):
    broken = {"name": "ml", "error": "No storage"}
    vcenter = start_vcenter({"clusters": [{"name": "GPU", "supervisor": True}], "namespaces": [broken]})
    assert "No storage" in refuses(vcenter, "supervisor_namespace", "task_failed", name="ml")
