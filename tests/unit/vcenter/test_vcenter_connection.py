"""Logins, TLS, retries and lost replies, over SOAP and REST."""

from __future__ import annotations

import json
import socket
import sys

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.tls import Authority
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, NIC, fleet, host
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, run_module, succeeds

BOTH_APIS = pytest.mark.parametrize("module", ["gpu_info", "vm_class_info"])


@BOTH_APIS
def test_a_wrong_password_is_tried_once_and_never_shown(demo, module):
    result = fails(module, "authentication", password="wrong-marker")
    assert demo.failed_logins == 1
    assert "wrong-marker" not in json.dumps(result)


@BOTH_APIS
def test_tls_is_verified_by_default(demo, monkeypatch, module):
    monkeypatch.delenv("VMWARE_CA_PATH")
    assert "ca_path" in fails(module, "connection")["msg"]
    assert demo.logins == 0
    assert succeeds(module, validate_certs=False)["warnings"] == []


@BOTH_APIS
def test_a_warning_when_the_environment_switched_tls_off(demo, monkeypatch, module):
    monkeypatch.delenv("VMWARE_CA_PATH")
    monkeypatch.setenv("VMWARE_VALIDATE_CERTS", "False")
    (warning,) = succeeds(module)["warnings"]
    assert "VMWARE_VALIDATE_CERTS" in warning
    fails(module, "connection", validate_certs=True)


@BOTH_APIS
@pytest.mark.parametrize("given_as", ["option", "environment"])
def test_a_ca_outranks_the_environments_false(demo, monkeypatch, module, given_as):
    monkeypatch.setenv("VMWARE_VALIDATE_CERTS", "False")
    assert succeeds(module)["warnings"] == []
    demo.clear_log()
    stranger = Authority()
    options = {"ca_path": stranger.ca_path} if given_as == "option" else {}
    monkeypatch.setenv("VMWARE_CA_PATH", "" if options else stranger.ca_path)
    assert "is not trusted" in fails(module, "connection", **options)["msg"]
    assert demo.requests == []
    succeeds(module, validate_certs=False, **options)


@BOTH_APIS
def test_a_closed_port_is_a_connection_error(demo, module):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "Cannot reach 127.0.0.1" in fails(module, "connection", port=unused.getsockname()[1])["msg"]


@pytest.mark.parametrize("typed", ["127.0.0.1:{}", " https://127.0.0.1:{}/ui/ ", "LOCALHOST:{}"])
def test_the_address_as_people_type_it(demo, monkeypatch, typed):
    monkeypatch.setenv("VMWARE_PORT", "")
    found = succeeds("vcenter_info", hostname=typed.format(demo.connection["port"]), cluster="VDI Cluster")["vcenter"]
    assert [cluster["path"] for cluster in found["clusters"]] == ["/Lab/host/VDI Cluster"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"hostname": ""}, "VMWARE_HOST"),
        ({"hostname": "two words"}, "not a host name"),
        ({"port": 70000}, "between 1 and 65535"),
        ({"ca_path": "/no/such/file.pem"}, "ca_path"),
    ],
)
def test_a_bad_connection_option_is_named(demo, options, words):
    assert words in fails("gpu_info", "invalid_input", **options)["msg"]
    assert demo.requests == []


@pytest.mark.parametrize("in_missing_set", [False, True])
@pytest.mark.parametrize(
    ("module", "call"), [("gpu_info", "RetrievePropertiesEx"), ("supervisor_info", "GET */clusters*")]
)
def test_an_expired_login_is_renewed_once(start_vcenter, in_missing_set, module, call):
    vcenter = start_vcenter(expired_login_in_missing_set=in_missing_set)
    expected = succeeds(module)
    vcenter.clear_log()
    vcenter.on_call(call, lambda request: vcenter.expire_sessions(), nth=2)
    assert succeeds(module) == expected
    assert vcenter.logins == 2


@pytest.mark.parametrize(
    ("module", "call"), [("gpu_info", "RetrievePropertiesEx"), ("vm_class_info", "GET */virtual-machine-classes")]
)
def test_transient_reads_are_retried_but_not_for_ever(demo, module, call):
    demo.fail(call, status=503, times=2)
    succeeds(module)
    demo.drop_reply(call, times=None)
    fails(module, "connection")


@pytest.mark.parametrize(("drop", "writes"), [("drop_reply", 1), ("drop_request", 2)])
@pytest.mark.parametrize(
    ("call", "module", "options"),
    [
        ("UpdatePassthruConfig", "gpu_passthrough", {"cluster": CLUSTER, "devices": [NIC]}),
        ("POST */virtual-machine-classes", "vm_class_pci", {"name": "small", "cpu_count": 2, "memory_mb": 4096}),
        ("POST */instances", "supervisor_namespace", {"name": "ml"}),
        ("EnterMaintenanceMode_Task", "host_maintenance", {"esxi_hostname": "esx01"}),
    ],
)
def test_a_write_of_unknown_outcome_lands_exactly_once(start_vcenter, drop, writes, call, module, options):
    vcenter = start_vcenter(fleet(host(), cluster={"supervisor": True}))
    predicted = succeeds(module, check=True, **options)
    getattr(vcenter, drop)(call)
    result = succeeds(module, **options)
    assert (result["changed"], result["changes"], len(vcenter.calls(call))) == (True, predicted["changes"], writes)
    assert not succeeds(module, **options)["changed"]


def test_fifty_tasks_leave_no_login_open(demo):
    tasks = [
        ("gpu_info", {}),
        ("gpu_info", {"cluster": "missing"}),
        ("vm_class_pci", {"name": "big", "cpu_count": 2, "memory_mb": 4096, "directpath_devices": ["dead:beef"]}),
        ("supervisor_namespace", {"name": "ml", "cluster": CLUSTER}),
        ("host_reboot", {"esxi_hostname": "esx01.example.com"}),
    ]
    results = [run_module(module, **options) for module, options in tasks * 10]
    assert sum(bool(result.get("failed")) for result in results) == 30
    assert (demo.logins >= 50, demo.open_sessions) == (True, 0)


@pytest.mark.parametrize(("library", "options"), [("pyVmomi", {}), ("jmespath", {"query": "[0]"})])
def test_a_missing_library_is_named(demo, monkeypatch, library, options):
    monkeypatch.setitem(sys.modules, library, None)
    assert f"pip install {library.lower()}" in fails("gpu_info", "missing_library", **options)["msg"]
