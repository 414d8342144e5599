"""An account that may not read all of a vCenter."""

from __future__ import annotations

import pytest
from pyVmomi import vim

from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, NIC, host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds

ESTATE = {
    "clusters": [
        {"name": CLUSTER, "hosts": [host(vms=[{"name": "payroll", "folder": "HR"}]), host("esx02")]},
        {"name": "Finance", "folder": "Others", "hosts": [host("fin01")]},
    ]
}


@pytest.fixture
def vcenter(start_vcenter):
    return start_vcenter(ESTATE)


def without(vcenter, *names):
    return vcenter.add_user("gpu@vsphere.local", None, no_access=names)


@pytest.mark.parametrize("barred", ["Finance", "Others", "fin01"])
@pytest.mark.parametrize("scope", [{"cluster": CLUSTER}, {"esxi_hostname": ["esx01", "esx02"]}])
def test_what_is_outside_the_scope_does_not_matter(vcenter, barred, scope):
    login = without(vcenter, barred)
    found = succeeds("gpu_info", **login, **scope)
    assert ([row["name"] for row in found["hosts"]], found["warnings"]) == (["esx01", "esx02"], [])
    converges(vcenter, "gpu_passthrough", devices=[NIC], **login, **scope)


def test_a_wide_scope_gives_the_rest_and_names_what_it_leaves_out(vcenter):
    found = succeeds("gpu_info", **without(vcenter, "Finance"))
    assert [row["name"] for row in found["hosts"]] == ["esx01", "esx02"]
    (warning,) = found["warnings"]
    assert f"cluster {vcenter.state.cluster('Finance').moid} in /Lab/host/Others" in warning


@pytest.mark.parametrize("scope", [{"cluster": "Finance"}, {"esxi_hostname": "fin01"}])
def test_asking_for_it_names_it_and_the_privilege(vcenter, scope):
    message = refuses(vcenter, "gpu_passthrough", "permission", devices=[NIC], **without(vcenter, "Finance"), **scope)
    for words in (*scope.values(), vcenter.state.cluster("Finance").moid, "/Lab/host/Others", "System.View"):
        assert words in message


def test_a_host_of_the_cluster_is_never_passed_over_in_a_write(vcenter):
    login = without(vcenter, "esx02")
    message = refuses(vcenter, "gpu_passthrough", "permission", cluster=CLUSTER, devices=[NIC], **login)
    assert f"host {vcenter.state.host('esx02').moid} in /Lab/host/{CLUSTER}" in message


def test_a_refusal_of_the_whole_read_names_the_object(vcenter):
    culprit = vim.HostSystem(vcenter.state.host("esx02").moid)
    vcenter.fail("RetrievePropertiesEx", vim.fault.NoPermission(object=culprit, privilegeId="System.Read"), nth=2)
    result = fails("gpu_passthrough", "permission", cluster=CLUSTER, devices=[NIC])
    assert "System.Read on esx02" in result["msg"]


def test_a_vm_that_cannot_be_read_keeps_its_host_up(vcenter):
    message = refuses(vcenter, "host_maintenance", "permission", esxi_hostname="esx01", **without(vcenter, "HR"))
    assert vcenter.state.vm("payroll").moid in message
