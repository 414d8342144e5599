"""Handshake, logins, privileges, the request log, injected faults and the fleet format."""

from __future__ import annotations

import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from http.client import HTTPException
from pathlib import Path

import pytest
from pyVmomi import VmomiSupport, vim, vmodl

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import DEMO_FLEET, FleetError, Switches, VCenter

NIC = "0000:86:00.0"


def enable_nic(lab):
    config = vim.host.PciPassthruConfig(id=NIC, passthruEnabled=True)
    lab.host().configManager.pciPassthruSystem.UpdatePassthruConfig([config])


@pytest.mark.parametrize(
    ("version", "api"), [("7.0.3", "7.0.3.0"), ("8.0.3", "8.0.3.0"), ("9.0", "9.0.0.0"), ("9.1", "9.1.0.0")]
)
def test_each_release_negotiates_its_api(start, version, api):
    lab = start(version=version)
    known = f"vim25/{api}" in VmomiSupport.versionMap
    assert lab.content.about.apiVersion == api
    assert not known or lab.si._stub.versionId == f'"urn:vim25/{api}"'
    assert not known or bool(getattr(lab.content, "directPathProfileManager", None)) == version.startswith("9")


def test_an_older_client_gets_no_newer_fields(start):
    lab = start(version="9.1")
    lab.api_versions = ["vim.version.v7_0_3_0"]
    assert getattr(lab.content, "directPathProfileManager", None) is None
    assert [entry.vgpuMode for entry in lab.host().config.graphicsConfig.deviceType] == [None, None]


def test_the_certificate_is_not_trusted_by_default(start):
    lab = start()
    lab.tls = ssl.create_default_context()
    with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
        lab.log_in()
    assert lab.vc.requests == []


def test_logins_are_counted_and_passwords_not_logged(start):
    lab = start()
    manager = lab.content.sessionManager
    assert lab.log_in()[0] == 201
    lab.connection["password"] = "wrong"
    assert lab.log_in()[0] == 401
    with pytest.raises(vim.fault.InvalidLogin):
        manager.Login("administrator@vsphere.local", "wrong")
    assert (lab.vc.logins, lab.vc.failed_logins, lab.vc.open_sessions) == (2, 2, 2)
    manager.Logout()
    assert (lab.vc.open_sessions, manager.currentSession, lab.vc.writes) == (1, None, [])
    assert lab.vc.connection["password"] not in str(lab.http("GET", "/lab/requests"))


def test_expired_logins_are_refused(start):
    lab = start()
    host = lab.host()
    assert lab.get("/session")["user"] == "administrator@vsphere.local"
    lab.vc.expire_sessions()
    with pytest.raises(vim.fault.NotAuthenticated):
        getattr(host, "name")  # noqa: B009
    with pytest.raises(vim.fault.NotAuthenticated):
        host.RebootHost_Task(True)
    assert lab.refusal("GET", "/session") == (401, "UNAUTHENTICATED")


def test_privileges_come_from_the_sdk(start):
    lab = start()
    lab.connection = lab.vc.add_user("operator@vsphere.local", ["Global.ManageCustomFields"])
    with pytest.raises(vim.fault.NoPermission) as refused:
        enable_nic(lab)
    assert refused.value.privilegeId == "Host.Config.PciPassthru"
    key = lab.content.customFieldsManager.AddCustomFieldDef("note").key
    with pytest.raises(vim.fault.NoPermission) as refused:
        lab.content.customFieldsManager.SetField(lab.host(), key, "x")
    assert refused.value.privilegeId == "Global.SetCustomField"
    assert lab.refusal("DELETE", "/vcenter/namespaces/instances/ml") == (403, "UNAUTHORIZED")


def test_the_log_names_target_and_arguments(start):
    lab = start()
    enable_nic(lab)
    [write] = lab.vc.writes
    assert (write.call, write.target, write.status) == ("UpdatePassthruConfig", "esx01.example.com", 200)
    count = len(lab.vc.requests)
    log = lab.http("GET", "/lab/requests")[1]
    assert (log["request_count"], log["write_count"], log["open_sessions"]) == (count, 1, 1)
    assert log["requests"][-1]["arguments"] == {"config": [{"id": NIC, "passthruEnabled": True}]}
    devices = lab.http("GET", "/lab/state")[1]["hosts"]["esx01.example.com"]["devices"]
    assert [device["id"] for device in devices if device["passthrough_active"]] == ["15b3:101d"]
    assert lab.http("POST", "/lab/clear-log")[1]["request_count"] == 0


def test_a_remediation_fault_is_set_and_removed_over_http(start):
    lab = start()
    route = "/lab/hosts/esx02.example.com/remediation-fault"
    for method, faulty in (("PUT", ["esx02.example.com"]), ("DELETE", [])):
        assert lab.http(method, route)[0] == 200
        assert [host.name for host in lab.vc.state.hosts if host.remediation_fails] == faulty
    assert lab.http("PUT", route.replace("esx02", "esx99"))[0] == 404


@pytest.mark.parametrize(("inject", "lands"), [("drop_request", False), ("drop_reply", True)])
def test_dropped_connections(start, inject, lands):
    lab = start()
    getattr(lab.vc, inject)("UpdatePassthruConfig")
    with pytest.raises((HTTPException, OSError)):
        enable_nic(lab)
    assert lab.state.host("esx01.example.com").device(NIC).passthrough_enabled is lands
    assert [write.status for write in lab.vc.writes] == [None]


def test_the_nth_call_fails(start):
    lab = start()
    lab.vc.fail("CurrentTime", vmodl.fault.SystemError(reason="r", msg="a < b"), nth=2)
    lab.vc.fail("CurrentTime", status=503, nth=3)
    lab.vc.fail("GET */policies", status=503)
    before = lab.si.CurrentTime()
    with pytest.raises(vmodl.fault.SystemError, match="a < b"):
        lab.si.CurrentTime()
    with pytest.raises(HTTPException, match="503"):
        lab.si.CurrentTime()
    lab.vc.on_call("CurrentTime", lambda request: lab.vc.clock.advance(3600))
    assert (lab.si.CurrentTime() - before).total_seconds() >= 3600
    assert lab.refusal("GET", "/vcenter/storage/policies") == (503, "SERVICE_UNAVAILABLE")
    assert lab.get("/vcenter/storage/policies")[0]["name"] == "vsan-r1"


def test_a_fault_can_be_put_in_the_task(start):
    lab = start()
    lab.vc.fail("RebootHost_Task", vim.fault.InvalidState(msg="No."), in_task=True, target="esx02.example.com")
    assert lab.finish(lab.host().RebootHost_Task(True)).state == "success"
    assert lab.host("esx02.example.com").RebootHost_Task(True).info.error.msg == "No."
    assert lab.vc.reboots == {"esx01.example.com": 1}


def test_requests_run_in_parallel(start):
    lab = start()
    everyone = threading.Barrier(4, timeout=30)
    lab.vc.on_call("POST /api/session", lambda request: everyone.wait(), times=None)
    with ThreadPoolExecutor(4) as pool:
        logins = [pool.submit(lab.log_in) for _client in range(4)]
    assert ([login.result()[0] for login in logins], lab.vc.peak_concurrency) == ([201] * 4, 4)


def test_a_crash_in_the_lab_is_not_swallowed(start):
    lab = start()
    lab.vc.on_call("CurrentTime", lambda request: 1 / 0)
    with pytest.raises(Exception, match=r"syntax error|xml"):
        lab.si.CurrentTime()
    with pytest.raises(RuntimeError, match="crashed"):
        lab.vc.stop()


def test_stopping_closes_open_connections(start):
    lab = start()
    si = lab.si
    lab.vc.stop()
    with pytest.raises((HTTPException, OSError)):
        si.CurrentTime()


@pytest.mark.parametrize(
    ("host", "message"),
    [
        ({"devcies": []}, "unknown key 'devcies'"),
        ({"devices": ["L5"]}, "model is 'L5'"),
        ({"devices": [{"model": "L4", "address": 2460.0}]}, "not an address"),
        ({"devices": ["L4"], "vms": [{"name": "v", "vgpus": ["nvidia_l4-3b"]}]}, "no GPU in active Shared Direct"),
    ],
)
def test_a_wrong_fleet_is_refused(host, message):
    with pytest.raises(FleetError, match=message):
        VCenter({"hosts": [{"name": "h", **host}]})


def test_the_readme_explains_every_switch():
    readme = (Path(DEMO_FLEET).parent.parent / "README.md").read_text(encoding="utf-8")
    assert [it.name for it in fields(Switches) if f"| `{it.name}` | `{it.default}` |" not in readme] == []
