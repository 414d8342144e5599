"""The lab's PBM and vSAN endpoints, driven with pyVmomi as VMware's samples do."""

from __future__ import annotations

import pytest
from pyVim.connect import SmartConnect
from pyVmomi import SoapStubAdapter, pbm, vim, vmodl

from ansible_collections.gpuops.vsphere.tests.lab import tls
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, fleet, hosts

POLICIES = [{"name": "busy", "in_use": 1}, "idle"]
FLEET = fleet(hosts(3, devices=()), cluster={"vsan": {"file_service": True}}, storage_policies=POLICIES)
STORAGE = pbm.profile.ResourceType(resourceType="STORAGE")


@pytest.fixture
def vcenter(start_vcenter):
    return start_vcenter(FLEET)


@pytest.fixture
def stub(vcenter):
    login, context = vcenter.connection, tls.authority().client_context()
    address = {"host": login["hostname"], "port": login["port"], "sslContext": context}
    instance = SmartConnect(user=login["username"], pwd=login["password"], **address)
    cookie = instance._stub.cookie

    def open_stub(path, version, in_header):
        header = {"vcSessionCookie": cookie.split('"')[1]} if in_header else None
        opened = SoapStubAdapter(path=path, version=version, requestContext=header, **address)
        opened.cookie = "" if in_header else cookie
        return opened

    yield open_stub
    instance.content.sessionManager.Logout()


def profiles(stub, in_header=True, version="pbm.version.version2"):
    instance = pbm.ServiceInstance("ServiceInstance", stub("/pbm/sdk", version, in_header))
    return instance.RetrieveContent().profileManager


def reconfigure(vcenter, stub, version, **spec):
    system = vim.cluster.VsanVcClusterConfigSystem("vsan-cluster-config-system", stub("/vsanHealth", version, False))
    cluster = vcenter.state.cluster(CLUSTER)
    system.ReconfigureEx(vim.ClusterComputeResource(cluster.moid), vim.vsan.ReconfigSpec(**spec))
    vcenter.settle()
    return cluster.vsan


def test_pbm_takes_the_login_from_the_soap_header_alone(stub):
    assert len(profiles(stub).QueryProfile(STORAGE)) == 2
    with pytest.raises(vmodl.fault.SecurityError):
        profiles(stub, in_header=False).QueryProfile(STORAGE)


def test_pbm_reports_a_refused_deletion_in_the_result(vcenter, stub):
    manager = profiles(stub)
    (outcome,) = manager.Delete(manager.QueryProfile(STORAGE))
    assert isinstance(outcome.fault, pbm.fault.ResourceInUse)
    assert [policy.name for policy in vcenter.state.storage_policies] == ["busy"]
    assert [request.call for request in vcenter.writes] == ["PbmDelete"]


def test_pbm_refuses_a_name_twice(stub):
    spec = pbm.profile.CapabilityBasedProfileCreateSpec(
        name="idle", resourceType=STORAGE, constraints=pbm.profile.CapabilityConstraints()
    )
    with pytest.raises(pbm.fault.DuplicateName):
        profiles(stub).Create(spec)


@pytest.mark.parametrize("modify", [True, False])
def test_without_modify_vsan_resets_what_is_left_out(vcenter, stub, modify):
    unmap = vim.vsan.VsanUnmapConfig(enable=True)
    vsan = reconfigure(vcenter, stub, "vsan.version.version12", modify=modify, unmapConfig=unmap)
    assert vsan.unmap
    assert {vsan.file_service, vsan.compression, vsan.encryption, vsan.performance_service} == {modify}


def test_an_old_vsan_version_drops_the_setting_without_a_word(vcenter, stub):
    unmap = vim.vsan.VsanUnmapConfig(enable=True)
    assert not reconfigure(vcenter, stub, "vsan.version.version3", modify=True, unmapConfig=unmap).unmap
    assert [task.state for task in vcenter.state.tasks.values()] == ["success"]
