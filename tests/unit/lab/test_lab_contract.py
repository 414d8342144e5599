"""The lab's referee holds REST traffic to VMware's package, and notices each kind of mismatch."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.rest import image_data, supervisors

CLASSES = "/vcenter/namespace-management/virtual-machine-classes"
SMALL = {"id": "small", "cpu_count": 2, "memory_MB": 4096}
OLDEST, NEWEST = "(vmware-vcenter 8.0.3.0)", "(vmware-vcenter 9.1.1.0)"


def verdict(lab):
    with pytest.raises(AssertionError, match="differs from VMware's package") as raised:
        lab.vc.stop()
    return str(raised.value)


def test_the_referee_is_in_force_in_this_suite(start):
    lab = start()
    lab.rest("POST", CLASSES, SMALL)
    lab.get(f"{CLASSES}/small")
    assert (lab.vc.referee.replies_checked, lab.vc.referee.mismatches) == (3, {})


@pytest.mark.parametrize(
    ("method", "path", "body", "words"),
    [
        ("GET", "/vcenter/gpus", None, "the route is unknown"),
        ("POST", f"{CLASSES}?action=clone", SMALL, "the route is unknown"),
        ("GET", f"{CLASSES}?colour=green", None, "?colour is unknown"),
        ("GET", "/vcenter/datastore?types=FLOPPY", None, "?types cannot be 'FLOPPY'"),
        ("POST", CLASSES, {**SMALL, "memory_mb": 4096}, "body.memory_mb is unknown"),
        ("POST", CLASSES, {**SMALL, "cpu_count": "2"}, "body.cpu_count is no integer"),
        ("POST", CLASSES, {**SMALL, "cpu_count": True}, "body.cpu_count is no integer"),
        ("POST", CLASSES, {**SMALL, "devices": {"vgpu_devices": [{}]}}, "vgpu_devices[].profile_name is required"),
    ],
)
def test_a_bad_request_fails_the_test_by_the_oldest_release_and_the_newest(start, method, path, body, words):
    lab = start(version="7.0.3")
    lab.vc.referee.expects_bad_requests = False
    lab.rest(method, path, body)
    lines = [line for line in verdict(lab).splitlines() if words in line]
    assert (lines[0].endswith(OLDEST), lines[-1].endswith(NEWEST)) == (True, True)


def test_a_field_of_a_later_release_is_unknown_to_an_older_vcenter(start):
    lab = start(version="8.0.3")
    lab.vc.referee.expects_bad_requests = False
    lab.rest("PATCH", "/vcenter/namespaces/instances/ml", {"zones": [{"name": "a"}]})
    assert verdict(lab).splitlines()[1:] == [
        f"PATCH /api/vcenter/namespaces/instances/{{namespace}}: body.zones is unknown {OLDEST}"
    ]


def test_a_reply_needs_the_fields_of_its_own_case(start, monkeypatch):
    lab = start(host={})
    monkeypatch.setitem(supervisors._NETWORK, "ncp_cluster_network_info", None)
    lab.get(f"/vcenter/namespace-management/clusters/{lab.state.cluster('c').moid}")
    assert "ncp_cluster_network_info is required where network_provider is NSXT_CONTAINER_PLUGIN" in verdict(lab)


def test_the_result_of_a_task_has_its_operations_type(start, monkeypatch):
    lab = start({"clusters": [{"name": "c", "image": True, "hosts": ["h"]}]}, task_polls=0)
    monkeypatch.setattr(image_data, "host_info", lambda hosts: {"host-1": {"name": 7}})
    software = f"/esx/settings/clusters/{lab.state.cluster('c').moid}/software"
    lab.get("/cis/tasks/" + lab.rest("POST", f"{software}?action=scan&vmw-task=true")[1])
    assert "the result of scan$task.host_info[].name is no string" in verdict(lab)
