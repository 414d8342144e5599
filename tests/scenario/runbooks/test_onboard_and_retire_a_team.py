"""The runbook that gives a team a VM class, a namespace and a quota, and removes them again."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.support.runbooks import RUNBOOKS, Reader

CLASS = "vision-l4-12c"


def test_the_page_as_typed(make_lab, tmp_path):
    lab = make_lab()
    vcenter, state = lab.vcenter, lab.vcenter.state
    classes_before = set(state.vm_classes)
    reader = Reader(RUNBOOKS / "onboard-and-retire-a-team.md", tmp_path, lab.env)

    reader.follow(until="1. Declare the team")
    vcenter.clear_log()
    reader.follow(until="3. Set the GPU quota")
    namespace = state.namespaces["vision"]
    assert state.vm_classes[CLASS].vgpus == ["nvidia_l4-12c"]
    assert sorted(namespace.vm_classes) == ["best-effort-medium", CLASS]
    assert [(entry["subject"], entry["role"]) for entry in namespace.access_list] == [("vision-team", "EDIT")]
    assert namespace.resource_spec == {"cpu_limit": 200000, "memory_limit": 524288}

    reader.follow(until="5. Retire the team")
    (zone,) = state.namespaces["vision"].zones
    assert zone["vm_reservations"] == [{"reserved_vm_class": CLASS, "count": 2}]
    assert zone["disallow_unreserved_direct_path_usage"] is True

    reader.follow(until="6. Delete the namespace and the class")
    assert [request.call.split()[0] for request in vcenter.writes] == ["POST", "POST", "PATCH"]

    reader.follow()
    assert (state.namespaces, set(state.vm_classes)) == ({}, classes_before)
    assert {request.target for request in vcenter.writes} == {"vision", CLASS}
    assert (vcenter.events, vcenter.open_sessions) == ([], 0)
