"""Reservations of VM classes, which are written to vCenter and read from the Supervisor."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.capacity import NoRoom
from ansible_collections.gpuops.vsphere.tests.support.fleets import host
from ansible_collections.gpuops.vsphere.tests.support.modules import converges, fails, refuses, succeeds
from ansible_collections.gpuops.vsphere.tests.support.playbooks import run_playbook

MODULE, VGPU, ONLY = "supervisor_namespace", "nvidia_l4-12c", "disallow_unreserved_direct_path_usage"
SET_BY_HAND = {"name": "a", "cpu_limit_MHz": 5000, "memory_reservation_MiB": 2048}
FLEET = {
    "clusters": [
        {"name": "A", "supervisor": {"zones": {"a": ["A"], "b": ["B"]}}, "hosts": [host("a1")]},
        {"name": "B", "hosts": [host("b1")]},
    ],
    "vm_classes": [{"name": "gpu", "vgpus": [VGPU]}, "small", "unbound"],
    "namespaces": [{"name": "ml", "vm_classes": ["gpu", "small"], "zones": [SET_BY_HAND]}],
}


def zone(name, **counts):
    return {"name": name, "vm_reservations": [{"vm_class": key, "count": count} for key, count in counts.items()]}


def test_reservations_from_the_first_to_the_last(make_lab, monkeypatch, tmp_path):
    lab = make_lab(fleet=FLEET)
    vcenter, stored = lab.vcenter, lab.vcenter.state.namespaces["ml"]
    for name, value in lab.env.items():
        monkeypatch.setenv(name, value)

    def reserved():
        return {
            item["name"]: {entry["reserved_vm_class"]: entry["count"] for entry in item["vm_reservations"]}
            for item in stored.zones
        }

    result = converges(vcenter, MODULE, name="ml", zones={**zone("a", gpu=2), ONLY: "yes"})
    assert result["changes"] == [
        "Namespace ml: reserve 2 VMs of class gpu in zone a",
        "Namespace ml: let only VMs with a reservation use GPUs and other DirectPath devices in zone a",
    ]
    (row,) = succeeds("dpp_capacity", cluster="A", vgpu_profiles=VGPU)["capacity"]
    assert (row["remaining"], row["unused_reservation"]) == (2, 2)
    for name in ("one", "two"):
        vcenter.state.place_supervisor_vm(name, "ml", "gpu")
    with pytest.raises(NoRoom, match="no reservation left"):
        vcenter.state.place_supervisor_vm("three", "ml", "gpu")

    # What a task does not name survives, although vCenter takes the zones whole.
    converges(vcenter, MODULE, name="ml", zones=["b", zone("a", small=1)])
    assert reserved() == {"a": {"gpu": 2, "small": 1}, "b": {}}
    assert {**SET_BY_HAND, ONLY: True}.items() < stored.zones[0].items()
    rows = succeeds("supervisor_namespace_info", zone_settings=True)["namespaces"]
    assert rows[0]["zones"] == [{**zone("a", gpu=2, small=1), ONLY: True}, {**zone("b"), ONLY: False}]

    converges(vcenter, MODULE, name="ml", zones=[{**zone("a", small=0), ONLY: False}, zone("b", gpu=1)])
    assert reserved() == {"a": {"gpu": 2}, "b": {"gpu": 1}}
    converges(vcenter, MODULE, items=rows, exclusive=True)
    assert succeeds("supervisor_namespace_info", zone_settings=True)["namespaces"] == rows

    assert "Add the class" in refuses(vcenter, MODULE, "invalid_input", name="ml", zones=zone("a", unbound=1))
    login = vcenter.add_user("maker", ["Namespaces.Configure"])
    refuses(vcenter, MODULE, "permission", name="ml", zones=zone("a", gpu=1), **login)

    # vCenter accepts more than fits, and only the Supervisor tells.
    assert "no room for 1" in fails(MODULE, "timeout", name="ml", zones=zone("b", gpu=5), timeout=3)["msg"]
    assert "no room for 1" in fails(MODULE, "timeout", name="ml", zones=zone("b", gpu=5), timeout=1)["msg"]
    assert "not in effect" in succeeds(MODULE, check=True, name="ml", zones=zone("b", gpu=5))["warnings"][0]
    converges(vcenter, MODULE, name="ml", zones=zone("b", gpu=0))

    team = {"name": "team", "vm_classes": ["gpu"], "limits": {"memory_mb": 65536}, "zones": [zone("b", gpu=3)]}
    play = [{"hosts": "localhost", "gather_facts": False, "roles": ["gpuops.vsphere.gpu_namespace"]}]
    run_playbook(play, tmp_path, lab.env, variables={"gpu_namespace_namespaces": [team]})
    created = vcenter.state.namespaces["team"]
    assert created.resource_spec == {"memory_limit": 65536}
    assert created.zones == [{"name": "b", "vm_reservations": [{"reserved_vm_class": "gpu", "count": 3}], ONLY: False}]
    assert not succeeds(MODULE, **team)["changed"]
