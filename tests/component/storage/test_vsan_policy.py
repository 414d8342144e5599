from __future__ import annotations

import pytest
from pyVmomi import pbm, vmodl

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.fleet_storage import TAGS
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.storage import ERASURE_CODING, MIRRORING
from ansible_collections.gpuops.vsphere.tests.support.fleets import VERSIONS, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds
from ansible_collections.gpuops.vsphere.tests.support.vsan import SCOPE, vsan_fleet

MODULE = "vsan_policy"
MIXED = {"name": "gold", "description": "Ours", "rules": {"proportionalCapacity": 40}, "without_tag": "slow"}


def names(vcenter):
    return [policy.name for policy in vcenter.state.storage_policies]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_policy_is_created_and_bound(start_vcenter, version):
    spaces = [{"name": "ml", "storage_policies": ["old"]}, "other"]
    vcenter = start_vcenter(vsan_fleet(storage_policies=["old"], namespaces=spaces), version)
    vcenter.state.namespaces["ml"].storage_specs[0]["limit"] = 512
    result = converges(vcenter, MODULE, **SCOPE, name="R1 <&> é", stripes=2, namespaces="ml")
    old, new = vcenter.state.storage_policies
    assert (new.name, new.id) == ("R1 <&> é", result["policy"]["id"])
    assert new.vsan_rules == {"hostFailuresToTolerate": 1, "replicaPreference": MIRRORING, "stripeWidth": 2}
    assert vcenter.state.namespaces["ml"].storage_specs == [{"policy": old.id, "limit": 512}, {"policy": new.id}]
    assert vcenter.state.namespaces["other"].storage_specs == []


def test_supervisor_namespace_finds_a_new_policy(start_vcenter):
    vcenter = start_vcenter(vsan_fleet())
    key = succeeds(MODULE, name="new")["policy"]["id"]
    succeeds("supervisor_namespace", name="ml", storage_policies="new")
    assert vcenter.state.namespaces["ml"].storage_specs == [{"policy": key}]


@pytest.mark.parametrize("replaces", [True, False])
def test_an_update_keeps_all_that_was_not_named(start_vcenter, replaces):
    site = vsan_fleet(4, storage_policies=[{**MIXED, "stripes": 3, "in_use": 2}])
    vcenter = start_vcenter(site, policy_update_replaces_rules=replaces)
    policy = vcenter.state.storage_policy("gold")
    policy.forced = ["VSAN sub-profile"]
    result = converges(vcenter, MODULE, name="gold", raid="RAID-5")
    assert result["changes"] == ["Storage policy gold: raid 1 -> 5"]
    assert "is used by 2 objects" in result["warnings"][0]
    untouched = {"hostFailuresToTolerate": 1, "stripeWidth": 3, "proportionalCapacity": 40}
    assert policy.vsan_rules == {**untouched, "replicaPreference": ERASURE_CODING}
    (tag,) = policy.rule_sets["VSAN sub-profile"][TAGS]["tier"]
    assert (tag.operator, tag.value.values, policy.description) == ("NOT", ["slow"], "Ours")
    assert policy.forced == ["VSAN sub-profile"]


def test_a_description_alone_sends_no_rules_and_counts_no_hosts(start_vcenter):
    vcenter = start_vcenter(vsan_fleet(1, storage_policies=[{"name": "tags", "vsan": False, "description": "x"}]))
    result = converges(vcenter, MODULE, name="tags", description="")
    assert vcenter.writes[0].arguments["updateSpec"].constraints is None
    assert (vcenter.state.storage_policy("tags").description, result["policy"]["raid"]) == ("", None)


@pytest.mark.parametrize(("count", "esa", "raid", "needed"), [(3, False, 5, 4), (2, True, 5, 3), (5, True, 6, 6)])
def test_one_host_too_few_is_refused_and_enough_are_not(start_vcenter, count, esa, raid, needed):
    vcenter = start_vcenter(vsan_fleet(count, {"esa": esa}))
    message = refuses(vcenter, MODULE, "precondition", **SCOPE, name="new", raid=raid)
    assert f"'GPU Cluster' needs {needed} hosts and has {count}" in message
    vcenter = start_vcenter(vsan_fleet(needed, {"esa": esa}))
    succeeds(MODULE, **SCOPE, name="new", raid=raid)
    assert vcenter.state.storage_policy("new").vsan_rules["hostFailuresToTolerate"] == raid - 4


def test_hosts_are_counted_in_the_named_cluster_or_else_in_the_best(start_vcenter):
    site = vsan_fleet(2)
    site["clusters"] += [{"name": "Large", "vsan": True, "hosts": [hosts(3, start=5)]}, {"name": "No vSAN"}]
    vcenter = start_vcenter(site)
    assert "has 2" in refuses(vcenter, MODULE, "precondition", **SCOPE, name="new")
    assert "vSAN is not turned on" in refuses(vcenter, MODULE, "precondition", cluster="No vSAN", name="new")
    succeeds(MODULE, name="anywhere")
    succeeds(MODULE, **SCOPE, name="witnessed", check_hosts=False)
    assert names(vcenter) == ["anywhere", "witnessed"]


def test_a_cluster_that_does_not_answer_matters_only_if_no_other_has_the_hosts(start_vcenter):
    site = vsan_fleet()
    site["clusters"].append({"name": "Other", "vsan": True, "hosts": [hosts(3, start=5)]})
    vcenter = start_vcenter(site)
    vcenter.fail("VsanClusterGetConfig", fault=vmodl.fault.NotSupported())
    succeeds(MODULE, name="mirrored")
    vcenter.fail("VsanClusterGetConfig", fault=vmodl.fault.NotSupported())
    assert "read the vSAN settings of cluster" in fails(MODULE, "unsupported", name="coded", raid=6)["msg"]
    assert names(vcenter) == ["mirrored"]


@pytest.mark.parametrize(
    ("options", "code", "text"),
    [
        ({"name": "Gold"}, "precondition", "only in letter case"),
        ({"name": "tags", "stripes": 2}, "precondition", "has no vSAN rules"),
        ({"name": "sites", "raid": 5}, "precondition", "stretched cluster"),
        ({"name": "busy", "state": "absent"}, "precondition", "is used by 1 object (vm-900:2000)"),
        ({"name": "gold", "state": "absent"}, "precondition", "bound to the namespace ml"),
    ],
)
def test_refusals(start_vcenter, options, code, text):
    policies = [
        "gold",
        {"name": "tags", "vsan": False},
        {"name": "busy", "in_use": 1},
        {"name": "sites", "rules": {"subFailuresToTolerate": 1}},
    ]
    site = vsan_fleet(4, storage_policies=policies, namespaces=[{"name": "ml", "storage_policies": ["gold"]}])
    assert text in refuses(start_vcenter(site), MODULE, code, **options)


def test_a_missing_namespace_is_never_created(start_vcenter):
    vcenter = start_vcenter(vsan_fleet())
    options = {"name": "new", "namespaces": ["ml", "mll"]}
    predicted = succeeds(MODULE, check=True, **options)
    assert [(item["kind"], item["name"]) for item in predicted["unmet"]] == [("namespace", "mll")]
    assert "Did you mean 'ml'" in fails(MODULE, "not_found", **options)["msg"]
    assert vcenter.writes == []


def test_delete(start_vcenter):
    vcenter = start_vcenter(vsan_fleet(storage_policies=["gold", "silver"]))
    assert converges(vcenter, MODULE, name="gold", state="absent")["policy"] is None
    assert names(vcenter) == ["silver"]


def test_a_refusal_inside_the_result_of_a_deletion_fails_the_task(start_vcenter):
    vcenter = start_vcenter(vsan_fleet(storage_policies=["gold"]))
    vcenter.on_call("PbmDelete", lambda request: vcenter.state.storage_policy("gold").used_by.append("vm-1:2000"))
    result = fails(MODULE, "precondition", name="gold", state="absent")
    assert ("is in use" in result["msg"], result["changed"], names(vcenter)) == (True, False, ["gold"])


def test_a_name_that_was_taken_meanwhile(start_vcenter):
    vcenter = start_vcenter(vsan_fleet())
    vcenter.fail("PbmCreate", fault=pbm.fault.DuplicateName(name="new", msg="The name exists."))
    assert "The name exists" in fails(MODULE, "precondition", name="new")["msg"]


@pytest.mark.parametrize("terse", [True, False])
def test_an_expired_login_is_renewed_and_a_missing_privilege_named(start_vcenter, terse):
    vcenter = start_vcenter(vsan_fleet(), pbm_security_errors=terse)
    vcenter.on_call("PbmCreate", lambda request: vcenter.expire_sessions())
    succeeds(MODULE, name="new")
    assert (names(vcenter), vcenter.logins) == (["new"], 2)
    reader = vcenter.add_user("reader", ["StorageProfile.View"])
    assert "StorageProfile.Update" in fails(MODULE, "permission", **reader, name="other")["msg"]


def test_a_method_left_in_a_policy_without_redundancy_does_not_decide_its_raid(start_vcenter):
    vcenter = start_vcenter(vsan_fleet(storage_policies=[{"name": "scratch", "failures_to_tolerate": 0}]))
    policy = vcenter.state.storage_policy("scratch")
    policy.vsan_rules["replicaPreference"] = ERASURE_CODING
    result = converges(vcenter, MODULE, name="scratch", failures_to_tolerate=1)
    assert (result["policy"]["raid"], policy.vsan_rules["replicaPreference"]) == (1, MIRRORING)
