"""The audit's rules that vCenter alone decides, and what it says of the things that it cannot see."""

from __future__ import annotations

import pytest
from pyVmomi import vmodl

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.rest import namespaces
from ansible_collections.gpuops.vsphere.tests.support.audit import (
    DECLARED,
    JOURNAL,
    VCENTER_STATES,
    broken_classes,
    broken_hosts,
    broken_storage,
    fleet_with,
    found,
    gaps,
    having,
    healthy_fleet,
    journal_entry,
)
from ansible_collections.gpuops.vsphere.tests.support.fleets import VERSIONS, fleet, host, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds
from ansible_collections.gpuops.vsphere.tests.support.vsan import vsan_fleet

MODULE = "gpu_audit"
NO_ENDPOINT = {"endpoint": ""}


@pytest.mark.parametrize("state", VCENTER_STATES, ids=lambda state: state.__name__)
def test_a_broken_state_trips_its_rules_and_no_other(start_vcenter, state):
    vcenter = start_vcenter(fleet_with(state))
    result = succeeds(MODULE, **DECLARED)
    assert found(result) == sorted(VCENTER_STATES[state].items())
    assert (vcenter.writes, result["changed"]) == ([], False)
    assert succeeds(MODULE, check=True, **DECLARED) == {**result, "invocation": result["invocation"]}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_healthy_vcenter_gives_no_finding(start_vcenter, version):
    start_vcenter(healthy_fleet(), version)
    result = succeeds(MODULE, **DECLARED)
    tripped_elsewhere = {rule for rules in VCENTER_STATES.values() for rule in rules}
    assert (result["findings"], result["first_broken_link"]) == ([], None)
    old = {"profile.exists"} if version < "9" else set()
    # Without the Supervisor's endpoint, the classes that its clusters use are not known.
    assert tripped_elsewhere - having(result, "passed") == {"binding.class", *old}
    assert gaps(result, "profile.exists") == [("DirectPath Profile L4 12C", "unsupported")] * len(old)
    assert succeeds(MODULE)["findings"] == []


def test_no_vsan_and_another_driver_for_another_gpu_are_no_findings(start_vcenter):
    def edit(fleet):
        del fleet["clusters"][0]["vsan"]
        fleet["clusters"][0]["supervisor"]["file_volumes"] = False
        fleet["storage_policies"][0] = {"name": "vsan-r1", "vsan": False}
        fleet["clusters"][0]["hosts"].append(host("other", ["T4"], driver="550.54.10"))

    start_vcenter(fleet_with(edit))
    result = succeeds(MODULE)
    assert result["findings"] == []
    assert {"storage.hosts", "storage.tolerance", "storage.unmap"} <= having(result, "not_applicable")


def test_a_spare_gpu_beside_one_in_passthrough_is_no_broken_link(start_vcenter):
    start_vcenter(fleet(host(devices=[{"model": "L4", "passthrough": True}, "L4"], graphics="shared", driver=None)))
    assert {(item["id"], item["severity"]) for item in succeeds(MODULE)["findings"]} == {
        ("host.mode", "info"),
        ("driver.loaded", "info"),
    }


def test_the_first_broken_link_is_the_earliest_error_and_is_printed_first(start_vcenter):
    start_vcenter(fleet_with(broken_storage, broken_classes, broken_hosts))
    result = succeeds(MODULE, **DECLARED)
    assert [item["id"] for item in result["findings"]][:4] == [
        "host.mode",
        "host.reboot",
        "driver.loaded",
        "profile.offered",
    ]
    assert result["first_broken_link"] == result["findings"][0]
    assert result["lines"][0].startswith("First broken link: host.mode, on host @esx")
    assert result["counts"] == {
        "error": 8,
        "warning": 8,
        "info": 0,
        "passed": sum(rule["passed"] for rule in result["rules"]),
        "not_examined": len(result["not_examined"]),
    }
    evidence = {item["id"]: item["evidence"] for item in result["findings"]}
    assert "550.54.10 on older but " in evidence["driver.drift"]
    assert evidence["binding.class"] == "VM class small, which is declared, is not bound."
    assert evidence["storage.policy"] == "Its failures_to_tolerate is 2, but 1 is declared."
    assert gaps(result, "host.mode") == [("host away", "blocked")]
    assert ("VM class elsewhere on GPU Cluster", "blocked") in gaps(result, "slots.spare")


def test_a_read_only_user_is_told_what_each_missing_privilege_hides(start_vcenter):
    vcenter = start_vcenter(fleet_with(broken_hosts, broken_storage))
    result = succeeds(MODULE, **DECLARED, **vcenter.add_user("reader"))
    denied = {item["id"]: item["reason"] for item in result["not_examined"] if item["cause"] == "permission"}
    assert denied.keys() == {"driver.drift", "storage.policy", "storage.bound", "storage.hosts", "storage.tolerance"}
    assert "Host.Config.Image" in denied["driver.drift"]
    assert "StorageProfile.View" in denied["storage.hosts"]
    assert not denied.keys() & having(result, "passed")
    assert {"host.mode", "storage.unmap"} <= having(result, "failed")

    able = vcenter.add_user("auditor", ["Host.Config.Image", "StorageProfile.View"])
    assert found(succeeds(MODULE, **DECLARED, **able)) == found(succeeds(MODULE, **DECLARED))


def test_no_read_that_fails_stops_the_audit_or_lets_a_broken_rule_pass(start_vcenter):
    vcenter = start_vcenter(fleet_with(*VCENTER_STATES))
    whole = succeeds(MODULE, **DECLARED)
    essential = ("*Login", "*Logout", "*RetrievePropertiesEx", "Retrieve[SV]*", "*.xml", "DELETE *")
    calls = {request.call for request in vcenter.requests} - {
        it.call for glob in essential for it in vcenter.calls(glob)
    }
    assert len(calls) > 8
    for call in sorted(calls):
        vcenter.clear_faults()
        vcenter.fail(call, status=503, times=None)
        result = succeeds(MODULE, **DECLARED)
        hidden = having(whole, "failed") - having(result, "failed")
        assert hidden <= having(result, "not_examined"), call
        assert having(result, "failed") <= having(whole, "failed"), call
        assert "host.mode" in having(result, "failed")
    vcenter.clear_faults()


def test_a_host_that_does_not_tell_its_driver_hides_no_drift_among_the_others(start_vcenter):
    vcenter = start_vcenter(fleet(host(), host("esx02", driver="550.54.10"), host("esx03")))
    vcenter.fail("fetchSoftwarePackages", fault=vmodl.fault.SystemError(reason="No."), target="esx03", times=None)
    assert [item["id"] for item in succeeds(MODULE)["findings"]] == ["driver.drift"]


def test_a_host_or_vm_that_cannot_be_read_costs_only_its_own_checks(start_vcenter):
    vms = [{"name": name, "power_state": "poweredOff"} for name in ("odd", "trainer")]
    vcenter = start_vcenter(fleet(host(), host("esx02", graphics="shared", vms=vms)))
    vcenter.state.set_custom_value(vcenter.state.vm("trainer"), JOURNAL, journal_entry("evacuation"))
    vcenter.withhold("esx01", "config.*", vmodl.fault.HostCommunication())
    vcenter.withhold("esx01", "customValue", vmodl.fault.HostCommunication())
    vcenter.withhold("odd", "runtime.*", vmodl.fault.SystemError(reason="No."))
    result = succeeds(MODULE)
    assert found(result) == [
        ("host.connected", "host esx01"),
        ("host.mode", "host esx02"),
        ("rollout.vms", "VM trainer on esx02"),
    ]
    missed = {(item["id"], item["object"]): item["reason"] for item in result["not_examined"]}
    assert "vCenter cannot read config." in missed["host.mode", "host esx01"]
    assert [name for rule, name in missed if rule == "rollout.hosts"] == ["host esx01"]
    assert [name for rule, name in missed if rule == "rollout.vms"] == ["the VMs of esx01", "VM odd on esx02"]


def test_a_cluster_that_cannot_be_read_is_not_examined(start_vcenter):
    site = fleet(host())
    site["clusters"].append({"name": "Closed", "hosts": [host("esx02", graphics="shared")]})
    start_vcenter(site).withhold("Closed", "*", vmodl.fault.SystemError(reason="No."))
    assert [cause for name, cause in gaps(succeeds(MODULE), "host.connected")] == ["not_revealed"]


def test_what_is_declared_and_missing_is_a_finding(start_vcenter):
    start_vcenter(fleet(host()))
    cluster = {"supervisor": {"namespace": "ml", "workload_cluster": "training"}}
    result = succeeds(MODULE, clusters=[cluster], storage_policies=[{"name": "gold"}])
    assert [(item["id"], item["object"]) for item in result["findings"]] == [
        ("supervisor.running", "this vCenter"),
        ("namespace.running", "namespace ml"),
        ("cluster.ready", "cluster ml/training"),
        ("storage.policy", "storage policy gold"),
    ]
    assert gaps(result, "license.valid") == [("cluster ml/training", "blocked")]
    assert gaps(result, "class.exists") == [("everything", "not_declared")]


@pytest.mark.parametrize("check", [False, True])
def test_it_fails_at_the_chosen_severity_after_writing_its_files(start_vcenter, tmp_path, check):
    start_vcenter(fleet(host(reboot_required=True)))
    assert succeeds(MODULE, check=check, fail_on="error", fail_on_unexamined=True)["counts"]["warning"] == 1
    failed = fails(MODULE, "precondition", check=check, fail_on=" Warning", dest=tmp_path)
    assert "1 finding of severity error or warning. The first is host.reboot, on host esx01" in failed["msg"]
    assert found(failed) == [("host.reboot", "host esx01")]
    written = sorted(map(str, tmp_path.iterdir()))
    assert (failed["files"], len(written), failed["changed"]) == (written, 0 if check else 2, not check)

    skipped = succeeds(
        MODULE, check=check, fail_on="info", fail_on_unexamined=True, skip="Host.*, driver.drift rollout.*"
    )
    assert gaps(skipped, "host.reboot") == [("everything", "skipped")]
    assert having(skipped, "passed") == {"driver.loaded"}


def test_it_can_fail_on_what_it_could_not_examine(start_vcenter):
    start_vcenter(fleet(host(), host("esx02", connection_state="disconnected")))
    message = fails(MODULE, "precondition", fail_on_unexamined=True)["msg"]
    assert "host.mode, on host esx02: vCenter cannot reach the host." in message


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"fail_on": "high"}, "invalid_input", "never, error, warning, info"),
        ({"skip": ["licence.valid"]}, "invalid_input", "Did you mean 'license.valid'"),
        ({"formats": "csv"}, "invalid_input", "Choose from html, json."),
        ({"clusters": [{"cuda_version": 12.10}]}, "invalid_input", "Put it in quotes"),
        ({"clusters": [{"kubeflow": {"components": ["notebook"]}}]}, "invalid_input", "'notebooks'"),
        (
            {"clusters": [{"context": "a", "supervisor": {"namespace": "ml", "workload_cluster": "b"}}]},
            "invalid_input",
            "clusters[0]: supervisor cannot be combined with context",
        ),
        ({"cluster": "GPU Clustr"}, "not_found", "'GPU Cluster'"),
        ({"password": "not-the-one"}, "authentication", "refused the login"),
    ],
)
def test_bad_input_is_refused(start_vcenter, options, code, words):
    vcenter = start_vcenter(fleet(host()))
    assert words in fails(MODULE, code, **options)["msg"]
    assert vcenter.failed_logins <= 1


def test_clusters_that_cannot_be_opened_are_not_examined(start_vcenter, tmp_path):
    vcenter = start_vcenter(fleet(host()))
    clusters = [{"name": "gone", "kubeconfig": tmp_path / "none"}, {"name": "edge", "standalone": True}]
    result = succeeds(MODULE, clusters=clusters)
    assert [name for name, cause in gaps(result, "node.ready")] == ["cluster gone", "cluster edge"]
    assert "host.mode" in having(result, "passed")

    other = {"supervisor": {"namespace": "ml", "workload_cluster": "b", "address": vcenter.url}}
    refused = succeeds(MODULE, clusters=[*clusters, other], password="not-the-one")
    assert (gaps(refused, "host.mode"), vcenter.failed_logins) == ([("everything", "authentication")], 1)
    assert ("cluster ml/b", "authentication") in gaps(refused, "node.ready")
    assert gaps(refused, "cluster.ready") == [("cluster ml/b", "not_declared")]
    assert refused["counts"]["passed"] == 0


def test_a_wrong_password_that_clusters_share_is_tried_once(start_vcenter):
    vcenter = start_vcenter(healthy_fleet())
    user = vcenter.connection["username"]
    logins = [{"password": "wrong"}, {"password": "wrong", "username": user.upper()}, {"password": "also wrong"}] * 2
    clusters = [
        {"supervisor": {"namespace": "ml", "workload_cluster": f"c{number}", **login}}
        for number, login in enumerate(logins)
    ]
    result = succeeds(MODULE, clusters=clusters)
    assert vcenter.failed_logins == 2
    assert {(f"cluster ml/c{number}", "authentication") for number in range(6)} <= set(gaps(result, "node.ready"))
    assert "host.mode" in having(result, "passed")


def test_the_number_of_requests_does_not_grow_with_the_hosts(start_vcenter):
    def requests(count):
        vcenter = start_vcenter(fleet_with(lambda it: it["clusters"][0]["hosts"].append(hosts(count, start=5))))
        result = succeeds(MODULE, **DECLARED)
        assert (result["findings"], vcenter.logins) == ([], 2)
        assert len(vcenter.calls("fetchSoftwarePackages")) == count + 2
        return len(vcenter.requests) - count - 2

    assert requests(1) == requests(60) <= 30


def test_a_namespace_on_hosts_out_of_sight_is_not_examined(start_vcenter, monkeypatch):
    """The account may not see the cluster."""
    start_vcenter(healthy_fleet())
    summary = namespaces._summary
    monkeypatch.setattr(namespaces, "_summary", lambda *arguments: {**summary(*arguments), "cluster": "domain-c999"})
    result = succeeds(MODULE, clusters=[{"supervisor": {"namespace": "ml", "workload_cluster": "training"}}])
    assert result["findings"] == []
    for rule in ("profile.offered", "class.devices", "slots.spare", "cluster.ready", "storage.hosts"):
        assert {cause for name, cause in gaps(result, rule)} == {"not_revealed"}, rule


@pytest.mark.parametrize(
    ("declared", "evidence"),
    [
        ({"raid": 5}, ["Its raid is 0, but 5 is declared."]),
        ({"raid": 1}, ["Its raid is 0, but 1 is declared."]),
        ({"raid": 1, "failures_to_tolerate": 0}, []),
        ({"raid": 0}, []),
    ],
)
def test_a_policy_without_redundancy_is_not_the_declared_raid(start_vcenter, declared, evidence):
    start_vcenter(healthy_fleet())
    result = succeeds(MODULE, storage_policies=[{"name": "scratch", **declared}])
    assert [item["evidence"] for item in result["findings"]] == evidence


@pytest.mark.parametrize(("count", "raid", "status"), [(2, 1, "not_examined"), (1, 1, "failed"), (2, 5, "failed")])
def test_two_hosts_may_have_a_witness(start_vcenter, count, raid, status):
    spaces = [{"name": "ml", "storage_policies": ["gold"]}]
    policies = [{"name": "gold", "raid": raid}]
    start_vcenter(vsan_fleet(count, supervisor=NO_ENDPOINT, storage_policies=policies, namespaces=spaces))
    assert "storage.hosts" in having(succeeds(MODULE, namespaces=[{"name": "ml"}]), status)


def test_vsan_services_are_expected_in_the_cluster_that_they_name(start_vcenter):
    site = vsan_fleet(vsan=False, supervisor=NO_ENDPOINT)
    site["clusters"].append({"name": "Storage", "vsan": True})
    start_vcenter(site)
    result = succeeds(MODULE, vsan_services={"cluster": "Storage", "unmap": True})
    assert found(result) == [("storage.unmap", "vSAN of Storage")]
    result = succeeds(MODULE, vsan_services={"cluster": "Gone", "unmap": True})
    assert (found(result), gaps(result, "storage.unmap")) == ([], [("everything", "not_found")])


def test_vsan_services_without_any_cluster_are_not_examined(start_vcenter):
    start_vcenter(vsan_fleet(supervisor=False))
    assert gaps(succeeds(MODULE, vsan_services={"unmap": True}), "storage.unmap") == [("everything", "not_declared")]
