"""Items with state: absent in a site file."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.gpuops.vsphere.plugins.module_utils._supervisor.namespace_contents import Contents, Volume
from ansible_collections.gpuops.vsphere.plugins.module_utils._supervisor.vm_class import VmClass, with_bindings
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import gpu_audit
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles.clusters import tkg_clusters
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.removals import absent_items

ABSENT = [
    {"name": name, "namespace": namespace, "state": "absent"}
    for namespace, name in (("ml", "a"), ("ml", "twin"), ("web", "twin"))
]


def confirmed(typed):
    listed = tkg_clusters({"items": ABSENT, "may_be_absent": True, "confirmed": typed})
    return [item["path"].removeprefix("supervisor/") for item in listed if item["is_confirmed"]]


def test_only_the_clusters_that_are_named_are_confirmed():
    assert confirmed(None) == confirmed("") == []
    assert confirmed(" a , web/twin,") == confirmed(["a", "supervisor/web/twin"]) == ["ml/a", "web/twin"]
    for typed, words in (("twin", "More than one"), ("win", "Did you mean 'twin'"), (True, "no cluster 'True'")):
        with pytest.raises(InvalidInput, match=words):
            confirmed(typed)


def test_an_item_that_is_both_present_and_absent_is_refused():
    absent, errors = absent_items([{"name": "ml"}, {"name": " ml", "state": "absent"}], "gpu_namespace_namespaces")
    assert (absent, errors) == (["ml"], ["gpu_namespace_namespaces declares 'ml' twice, as present and as absent."])


def test_the_preflight_still_sees_what_the_deletions_before_it_leave():
    contents = Contents({"vm-1": "a-worker", "vm-2": "database"}, [Volume("of-the-worker", None)])
    assert str(contents.without_cluster(["a-worker"])) == "1 VM (database)"
    assert str(Contents(None, None).without_cluster([])) == "whatever VMs it has and whatever volumes it has"
    shared = VmClass("l4", 2, 4096, namespaces=("ml", "web"), vms=frozenset({"vm-1"}))
    assert with_bindings(shared, {"ml": []}).uses == "bound to web and used by 1 VM"
    assert with_bindings(shared, {"ml": [], "web": ["other"], "new": ["l4"]}).namespaces == ("new",)
    assert with_bindings(shared, {"ml": [], "web": ["other"]}).uses == ""


def test_the_audit_does_not_miss_a_retired_cluster():
    inputs = {**dict.fromkeys(("clusters", "skip", "dest", "formats", "name", "discover")), "fail_on": "never"}
    inputs.update(check_license=True, fail_on_unexamined=False)
    site = {"tkg_gpu_cluster_clusters": [*ABSENT, {"name": "stays", "namespace": "ml"}]}
    assert [item["supervisor"]["workload_cluster"] for item in gpu_audit.call(inputs, site)["clusters"]] == ["stays"]
