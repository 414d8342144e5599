"""supervisor_namespace and supervisor_info against the lab."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.model import Folder, Vm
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
def test_binding_a_class_keeps_the_rest(start_vcenter, replaces):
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


@pytest.mark.parametrize("version", VERSIONS)
def test_deleting_one_with_vms_and_volumes_is_refused_and_names_them(start_vcenter, version):
    vcenter = start_vcenter(site(volumes=["etcd", "models", "scratch"]), version, namespace_polls=3, max_page_size=2)
    state = vcenter.state
    state.place_supervisor_vm("control-plane", "ml", "a")
    # A workload cluster's VMs are in a folder of its own.
    below = state.add(Folder, "group-v", "training", state.namespaces["ml"].folder)
    state.move_vm(state.add(Vm, "vm-", "stopped-worker", below, namespace="ml"), state.hosts[0])
    contents = "2 VMs (control-plane, stopped-worker) and 3 volumes (etcd, models, scratch)"
    message = refuses(vcenter, MODULE, "precondition", name="ml", state="absent")
    assert contents in message and "force" in message
    result = converges(vcenter, MODULE, name="ml", state="absent", force=True)
    assert (result["namespace"], result["changes"]) == (None, [f"Namespace ml: delete, with {contents}"])
    assert result["disruptions"] == result["changes"]
    assert (state.namespaces, state.vms) == ({}, [])


@pytest.mark.parametrize(
    ("held", "words"), [({"volumes": ["models"]}, "1 volume (models)"), ({"pod_memory_mb": 512}, "vSphere Pods")]
)
def test_deleting_one_without_vms_is_refused_for_what_else_it_holds(start_vcenter, held, words):
    assert words in refuses(start_vcenter(site(**held)), MODULE, "precondition", name="ml", state="absent")


def test_an_empty_one_is_deleted_whatever_its_neighbours_hold(start_vcenter):
    """The lab's volumes also have a claim in the namespace 'default' of a workload cluster."""
    fleet = site(volumes=["models"])
    vcenter = start_vcenter({**fleet, "namespaces": [*fleet["namespaces"], {"name": "default"}]})
    vcenter.state.place_supervisor_vm("node", "ml", "a")
    login = vcenter.add_user("operator", ["Namespaces.Configure", "Cns.Searchable"])
    result = converges(vcenter, MODULE, name="default", state="absent", **login)
    assert (result["changes"], list(vcenter.state.namespaces)) == (["Namespace default: delete"], ["ml"])


@pytest.mark.parametrize("hidden", ["VMs", "volumes"])
def test_deleting_is_refused_where_the_contents_cannot_be_told(start_vcenter, hidden):
    vcenter = start_vcenter(site())
    privileges = ["Namespaces.Configure", "StorageProfile.View"]
    if hidden == "VMs":
        privileges.append("Cns.Searchable")
        vcenter.state.namespaces["ml"].folder.namespace = None
    options = {"name": "ml", "state": "absent", **vcenter.add_user("operator", privileges)}
    message = refuses(vcenter, MODULE, "precondition", **options)
    assert ("VM folder" if hidden == "VMs" else "Cns.Searchable") in message
    assert converges(vcenter, MODULE, force=True, **options)["changes"] == [
        f"Namespace ml: delete, with whatever {hidden} it has"
    ]


def test_exclusive_does_not_unbind_a_class_that_the_namespaces_vms_have(start_vcenter):
    fleet = site()
    vcenter = start_vcenter({**fleet, "namespaces": [*fleet["namespaces"], {"name": "web", "vm_classes": ["b"]}]})
    vcenter.state.place_supervisor_vm("their-node", "ml", "a")
    vcenter.state.place_supervisor_vm("neighbour", "web", "b")
    message = refuses(vcenter, MODULE, "precondition", name="ml", vm_classes=["c"], exclusive=True)
    assert "VM class a is used by their-node" in message and "neighbour" not in message
    converges(vcenter, MODULE, name="ml", vm_classes=["a"], exclusive=True)
    result = converges(vcenter, MODULE, name="ml", vm_classes=[], exclusive=True, force=True)
    assert result["changes"] == ["Namespace ml: unbind VM class a, which is used by their-node"]


def test_exclusive_does_not_unbind_a_policy_that_the_namespaces_volumes_have(start_vcenter):
    vcenter = start_vcenter(site(volumes=["models"], storage_policies=["gold", "Silver, cheap"]))
    options = {"name": "ml", "exclusive": True}
    converges(vcenter, MODULE, storage_policies=["gold"], **options)
    assert "policy gold is used by models" in refuses(vcenter, MODULE, "precondition", storage_policies=[], **options)


def test_exclusive_does_not_unbind_the_policy_of_a_nodes_own_disk(start_vcenter):
    vcenter = start_vcenter(site())
    node = vcenter.state.place_supervisor_vm("node", "ml", "a")
    vcenter.state.storage_policy("gold").used_by = [f"{node.moid}:2000", "vm-900:2000"]
    options = {"name": "ml", "storage_policies": [], "exclusive": True}
    assert "policy gold is used by node." in refuses(vcenter, MODULE, "precondition", **options)
    vcenter.state.remove_vm("node")
    converges(vcenter, MODULE, **options)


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
            "zones": [],
            "problem": None,
        }
    ]
    assert succeeds("supervisor_info", cluster="Plain")["supervisors"] == []


def test_a_supervisor_that_cannot_be_read_costs_only_its_own_row(start_vcenter):
    vcenter = start_vcenter(site({"name": "Other", "supervisor": True}))
    broken = vcenter.state.cluster("Other")
    for key in (broken.moid, f"{broken.supervisor.id}/topology"):
        vcenter.fail(f"GET */{key}", error_type="ERROR", times=None)
    sound, other = succeeds("supervisor_info")["supervisors"]
    assert (sound["endpoint"], sound["zones"], sound["problem"]) == (vcenter.state.address, [], None)
    assert (other["endpoint"], other["zones"]) == (None, None) and "'Other'" in other["problem"]


def test_a_broken_namespace_with_nothing_to_change_fails_in_check_mode_too(start_vcenter):
    broken = {"name": "ml", "error": "No storage"}
    vcenter = start_vcenter({"clusters": [{"name": "GPU", "supervisor": True}], "namespaces": [broken]})
    assert "No storage" in refuses(vcenter, "supervisor_namespace", "task_failed", name="ml")
