"""The slot check and make_room_for with reservations of VM classes, which only the Supervisor attributes."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.capacity import NoRoom
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds

ONLY = "disallow_unreserved_direct_path_usage"
FLEET = lab_fleet(
    lab_host("a", devices=["L4", "L4"]),
    cluster={"supervisor": True},
    vm_classes=[{"name": "gpu", "vgpus": ["nvidia_l4-12c"]}],
    namespaces=[{"name": name, "vm_classes": ["gpu"]} for name in ("ml", "other")],
)


def fit(namespace, nodes, before=0, **more):
    changes = [{"pool": "gpu", "vm_class": "gpu", "nodes_before": before, "nodes": nodes}]
    return succeeds("dpp_capacity", new_nodes={"namespace": namespace, "node_changes": changes, **more})["fit"]


def test_a_reservation_serves_its_own_namespace_only(make_lab, monkeypatch):
    lab = make_lab(fleet=FLEET)
    state = lab.vcenter.state
    for name, value in lab.env.items():
        monkeypatch.setenv(name, value)

    def reserve(count, only=False, check=False):
        zone = {"name": state.clusters[0].moid, "vm_reservations": [{"vm_class": "gpu", "count": count}], ONLY: only}
        return succeeds("supervisor_namespace", check=check, name="ml", zones=[zone])["namespace"]

    reserve(3)
    assert [fit("ml", 4)["fits"], fit("ml", 5)["fits"]] == [True, False]
    assert [fit("other", 1)["fits"], fit("other", 2)["fits"]] == [True, False]
    answer = succeeds("vgpu_consolidate", check=True, cluster="GPU", make_room_for={"vm_class": "gpu", "count": 2})
    assert (answer["remaining_before"], answer["would_help"][0]["kind"]) == (1, "reservations")

    state.place_supervisor_vm("node-1", "ml", "gpu")
    assert [fit("ml", 4, before=1)["fits"], fit("ml", 5, before=1)["fits"]] == [True, False]

    reserve(3, only=True)
    refused = fit("ml", 4, before=1)
    assert (fit("ml", 3, before=1)["fits"], refused["fits"]) == (True, False)
    assert "needs 3 more nodes of class gpu, with 2 reservations unused" in refused["reason"]
    assert fit("ml", 4, before=1, planned_namespaces=[reserve(4, only=True, check=True)])["fits"] is True

    endpoint, state.clusters[0].supervisor.endpoint = state.clusters[0].supervisor.endpoint, ""
    unread = fit("ml", 3, before=1)
    assert (unread["fits"], "may be able to use them" in unread["reason"]) == (None, True)
    state.clusters[0].supervisor.endpoint = endpoint

    for name in ("node-2", "node-3"):
        state.place_supervisor_vm(name, "ml", "gpu")
    with pytest.raises(NoRoom):
        state.place_supervisor_vm("node-4", "ml", "gpu")
