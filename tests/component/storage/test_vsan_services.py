from __future__ import annotations

import copy

import pytest
from pyVmomi import vim

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.model import Task
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, VERSIONS, hosts
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds
from ansible_collections.gpuops.vsphere.tests.support.vsan import DOMAIN, EVERYTHING, FILE_SERVICE, SCOPE, vsan_fleet

MODULE = "vsan_services"
SERVING = {"file_service": True}
OFF = {"file_service": False, "file_volumes": False}


def vsan_of(vcenter):
    return vcenter.state.cluster(CLUSTER).vsan


def written(vcenter):
    return [request.call.split()[0] for request in vcenter.writes]


def serving(shares=0):
    return vsan_fleet(vsan={**SERVING, "shares": shares}, supervisor={"file_volumes": True})


@pytest.mark.parametrize("version", VERSIONS)
def test_from_nothing_to_read_write_many(start_vcenter, version):
    site = vsan_fleet(networks=["Other", {"name": "VM Network", "distributed": True}])
    vcenter = start_vcenter(site, version, old_file_volumes_field_works=False)
    result = converges(vcenter, MODULE, **SCOPE, **EVERYTHING)
    vsan, reconfigure = vsan_of(vcenter), "VsanClusterReconfig"
    order = ["VsanDownloadFileServiceOvf", reconfigure, reconfigure, "VsanClusterCreateFsDomain", "PATCH"]
    assert written(vcenter) == order
    assert (vsan.unmap, vsan.serves_files, vcenter.state.entities[vsan.network].name) == (True, True, "VM Network")
    assert (vsan.compression, vsan.encryption, vsan.performance_service) == (True, True, True)
    assert [(server.address, server.primary) for server in vsan.domain.servers] == [
        ("192.0.2.11", True),
        ("192.0.2.12", False),
        ("192.0.2.13", False),
    ]
    supervisor = vcenter.state.cluster(CLUSTER).supervisor
    assert (supervisor.file_volumes, supervisor.config_status) == (True, "RUNNING")
    assert result["vsan"]["read_write_many"]
    assert not succeeds(MODULE, **SCOPE, file_service_domain=result["vsan"]["file_service_domain"])["changed"]


def test_unmap_leaves_every_other_setting_as_it_was(start_vcenter):
    vcenter = start_vcenter(serving(shares=2))
    before = copy.deepcopy(vars(vsan_of(vcenter)))
    assert "powered off and on" in converges(vcenter, MODULE, **SCOPE, unmap=True)["warnings"][0]
    assert vars(vsan_of(vcenter)) == {**before, "unmap": True}
    converges(vcenter, MODULE, **SCOPE, unmap=False)
    assert vars(vsan_of(vcenter)) == before


def test_a_domain_as_people_type_it_is_the_same_domain(start_vcenter):
    vcenter = start_vcenter(serving())
    servers = [{"address": f" {it['address']}", "fqdn": f"{it['fqdn'].upper()}."} for it in reversed(DOMAIN["servers"])]
    typed = {**DOMAIN, "name": "Files", "subnet_mask": "/24", "dns_suffixes": "Example.com", "servers": servers}
    assert not succeeds(MODULE, **SCOPE, file_service_domain=typed)["changed"]
    assert vcenter.writes == []


def test_a_domain_grows_while_it_has_shares_and_keeps_the_rest(start_vcenter):
    vcenter = start_vcenter(serving(shares=1))
    vsan_of(vcenter).domain.active_directory = "ad.example.com"
    servers = [{"address": "192.0.2.9", "fqdn": "fs0.example.com"}, *DOMAIN["servers"]]
    change = {"name": "files", "servers": servers, "dns_servers": "192.0.2.3, 192.0.2.4"}
    converges(vcenter, MODULE, **SCOPE, file_service_domain=change)
    domain = vsan_of(vcenter).domain
    assert (domain.dns_servers, domain.dns_suffixes) == (["192.0.2.3", "192.0.2.4"], ["example.com"])
    assert [server.address for server in domain.servers if server.primary] == ["192.0.2.11"]
    assert ([server.gateway for server in domain.servers], domain.active_directory) == (
        ["192.0.2.1"] * 4,
        "ad.example.com",
    )


@pytest.mark.parametrize(
    "options",
    [OFF, {"file_volumes": False}, {"file_service_domain": {"name": "files", "servers": DOMAIN["servers"][:2]}}],
)
def test_taking_shares_away_needs_force(start_vcenter, options):
    vcenter = start_vcenter(serving(shares=40))
    shares = list(vsan_of(vcenter).shares)
    refusal = refuses(vcenter, MODULE, "precondition", **SCOPE, **options)
    assert "has 40 file shares" in refusal and shares[0] in refusal
    result = converges(vcenter, MODULE, **SCOPE, **options, force=True)
    (outage,) = result["disruptions"]
    assert outage in result["changes"]
    assert outage.endswith(f"can lose access: {', '.join(shares)}")


def test_shares_that_come_back_with_the_service_keep_their_servers(start_vcenter):
    vcenter = start_vcenter({**serving(shares=1), "file_service_ovf": "installed"}, file_service_off_keeps_domain=True)
    succeeds(MODULE, **SCOPE, **OFF, force=True)
    fewer = {**FILE_SERVICE, "file_service_domain": {**DOMAIN, "servers": DOMAIN["servers"][:2]}}
    assert "has 1 file share" in fails(MODULE, "precondition", **SCOPE, **fewer)["msg"]
    assert len(vsan_of(vcenter).domain.servers) == 3


def test_an_appliance_that_is_still_being_downloaded_is_waited_for(start_vcenter):
    vcenter = start_vcenter(vsan_fleet())
    state = vcenter.state

    def arrive():
        state.file_service_ovf = "installed"
        return True

    # Under a name and an owner that give no hint, as neither is documented.
    task = Task("task-1000", "VsanDownloadFileServiceOvf", state.hosts[0], "colleague", state.clock.now())
    task.description, task.polls_left, task.work = "download", 6, arrive
    state.tasks[task.moid] = task
    succeeds(MODULE, **SCOPE, **FILE_SERVICE)
    assert written(vcenter) == ["VsanClusterReconfig", "VsanClusterCreateFsDomain"]


def test_a_running_service_checks_a_changed_domain_against_the_live_network_first(start_vcenter):
    vcenter = start_vcenter(serving())
    succeeds(MODULE, check=True, **SCOPE, file_service_domain={"name": "files", "dns_servers": "192.0.2.3"})
    (check,) = [request.arguments for request in vcenter.requests if "Preflight" in request.call]
    assert (check.get("scope"), check.get("domainUuid")) == ("advanced", vsan_of(vcenter).domain.uuid)


@pytest.mark.parametrize("keeps", [True, False])
def test_off_without_shares_and_on_again(start_vcenter, keeps):
    vcenter = start_vcenter({**serving(), "file_service_ovf": "installed"}, file_service_off_keeps_domain=keeps)
    converges(vcenter, MODULE, **SCOPE, **{**EVERYTHING, **OFF, "unmap": None})
    assert (written(vcenter), vsan_of(vcenter).file_service) == (["PATCH", "VsanClusterReconfig"], False)
    converges(vcenter, MODULE, **SCOPE, **FILE_SERVICE)
    assert written(vcenter) == ["VsanClusterReconfig", *([] if keeps else ["VsanClusterCreateFsDomain"])]
    assert vsan_of(vcenter).serves_files


@pytest.mark.parametrize(
    ("site", "options", "code", "text"),
    [
        ({"vsan": False}, {"unmap": True}, "precondition", "vSAN is not turned on"),
        ({"vsan": {"esa": True}}, {"unmap": False}, "precondition", "ESA"),
        ({}, {"cluster": None, "unmap": True}, "invalid_input", "cluster is required"),
        ({}, {"file_service": True}, "invalid_input", "give file_service_network"),
        ({}, {**FILE_SERVICE, "file_service_network": "VM network"}, "not_found", "Did you mean 'VM Network'"),
        ({"networks": [{"name": "VM Network", "clusters": []}]}, FILE_SERVICE, "not_found", "has no network"),
        ({"networks": ["VM Network"] * 2}, FILE_SERVICE, "ambiguous", "Give the MOID"),
        ({}, {"file_volumes": True}, "precondition", "file_service: true"),
        ({}, {**EVERYTHING, "file_service_domain": None}, "precondition", "Give file_service_domain"),
        ({"supervisor": False}, EVERYTHING, "precondition", "has none"),
        ({"file_service_ovf": "offline"}, EVERYTHING, "precondition", "file_service_ovf_url"),
        ({"vsan": {"issues": {"networkPartitionIssue": "Two partitions."}}}, EVERYTHING, "precondition", "Two part"),
        ({"vsan": SERVING}, {"file_service_domain": {"name": "new"}}, "precondition", "already has the domain 'files'"),
        ({"vsan": SERVING, "networks": ["a", "b"]}, {"file_service_network": "b"}, "precondition", "network 'a'"),
        (
            {"vsan": SERVING, "supervisor": {"file_volumes": True}},
            {"file_service": False, "force": True},
            "precondition",
            "file_volumes: false",
        ),
    ],
)
def test_refusals(start_vcenter, site, options, code, text):
    assert text in refuses(start_vcenter(vsan_fleet(**site)), MODULE, code, **{**SCOPE, **options})


def test_a_closed_network_uses_a_mirror_whose_signature_is_not_shown(start_vcenter):
    site = vsan_fleet(vsan={"issues": {"ntpConfigWarning": "No NTP."}}, file_service_ovf="offline")
    vcenter, url = start_vcenter(site), "https://mirror.example.com/fs.ovf?signature=k3y"
    result = converges(vcenter, MODULE, **SCOPE, **FILE_SERVICE, file_service_ovf_url=url)
    assert vcenter.writes[0].arguments == {"downloadUrl": url}
    assert ("k3y" in str(result["changes"]), "No NTP." in result["warnings"][0]) == (False, True)


def test_the_last_privilege_is_asked_for_before_the_first_write(start_vcenter):
    vcenter = start_vcenter(vsan_fleet())
    user = vcenter.add_user("operator", ["Host.Inventory.EditCluster", "Host.Config.Storage", "Global.VCServer"])
    assert "Namespaces.Manage" in refuses(vcenter, MODULE, "permission", **user, **SCOPE, **EVERYTHING)


def test_a_failure_half_way_reports_what_was_done_and_a_rerun_goes_on(start_vcenter):
    vcenter = start_vcenter(vsan_fleet(file_service_ovf="installed"))
    vcenter.fail("VsanClusterCreateFsDomain", fault=vim.fault.VsanFault(msg="No reverse DNS."), in_task=True)
    result = fails(MODULE, "task_failed", **SCOPE, **EVERYTHING)
    assert "No reverse DNS" in result["msg"]
    assert [line.split(",")[0] for line in result["changes"]] == [
        "Cluster GPU Cluster: turn TRIM/UNMAP on",
        "Cluster GPU Cluster: turn the file service on",
    ]
    converges(vcenter, MODULE, **SCOPE, **EVERYTHING)
    assert written(vcenter) == ["VsanClusterCreateFsDomain", "PATCH"]


def test_a_task_whose_reply_was_lost_is_waited_for_and_not_sent_again(start_vcenter):
    vcenter = start_vcenter(vsan_fleet(), task_polls=4)
    vcenter.drop_reply("Vsan*Ovf")
    vcenter.drop_reply("VsanClusterCreateFsDomain")
    assert len(succeeds(MODULE, **SCOPE, **FILE_SERVICE)["changes"]) == 3
    assert written(vcenter) == ["VsanDownloadFileServiceOvf", "VsanClusterReconfig", "VsanClusterCreateFsDomain"]


def test_an_expired_login_is_renewed(start_vcenter):
    vcenter = start_vcenter(vsan_fleet())
    vcenter.on_call("VsanClusterReconfig", lambda request: vcenter.expire_sessions())
    succeeds(MODULE, **SCOPE, unmap=True)
    assert [request.fault for request in vcenter.writes] == ["NotAuthenticated", None]
    assert vsan_of(vcenter).unmap


def test_a_file_server_keeps_its_own_gateway_unless_one_is_named(start_vcenter):
    vcenter = start_vcenter(serving())
    vsan_of(vcenter).domain.servers[2].gateway = "192.0.2.254"
    listed = {"name": "files", "servers": DOMAIN["servers"]}
    assert not succeeds(MODULE, **SCOPE, file_service_domain=listed)["changed"]
    succeeds(MODULE, **SCOPE, file_service_domain={**listed, "gateway": "192.0.2.1"})
    assert [server.gateway for server in vsan_of(vcenter).domain.servers] == ["192.0.2.1"] * 3


@pytest.mark.parametrize(
    ("description", "holds_up"),
    [
        ("health.tasks.rebalancecluster", False),
        ("health.tasks.performonlinehealthcheck", False),
        ("perfsvc.tasks.runqueryfordiagnosis", False),
        ("health.tasks.downloadfromurl", True),
        ("clustermgmt.tasks.reconfigurecluster", True),
    ],
)
def test_only_a_task_that_may_change_vsan_is_waited_for(start_vcenter, description, holds_up):
    vcenter = start_vcenter(vsan_fleet())
    state = vcenter.state
    task = Task("task-1000", "VsanClusterReconfig", state.cluster(CLUSTER), "colleague", state.clock.now())
    task.description, task.exclusive, task.work = f"com.vmware.vsan.{description}", False, lambda: False
    state.tasks[task.moid] = task
    if holds_up:
        assert description in fails(MODULE, "timeout", **SCOPE, unmap=True, timeout=1)["msg"]
    else:
        succeeds(MODULE, **SCOPE, unmap=True, timeout=1)
    assert vsan_of(vcenter).unmap is not holds_up


@pytest.mark.parametrize("version", VERSIONS[-2:])
def test_the_cluster_of_any_zone_knows_its_supervisor(start_vcenter, version):
    site = vsan_fleet(vsan=SERVING, supervisor={"file_volumes": True, "zones": {"a": [CLUSTER], "b": ["Second"]}})
    site["clusters"].append({"name": "Second", "vsan": SERVING, "hosts": [hosts(3, start=5, devices=())]})
    vcenter = start_vcenter(site, version)
    assert succeeds(MODULE, cluster="Second", file_volumes=True)["vsan"]["read_write_many"]
    assert "file_volumes: false" in refuses(vcenter, MODULE, "precondition", cluster="Second", file_service=False)
    vsan_of(vcenter).shares.append("data")
    assert "data in GPU Cluster" in refuses(vcenter, MODULE, "precondition", cluster="Second", file_volumes=False)
