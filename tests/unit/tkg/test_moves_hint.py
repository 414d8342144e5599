"""What the slot check says about moving VMs, and that its advice works."""

from __future__ import annotations

import re

import yaml
from pyVmomi import vim

from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds

Q6, Q12, Q24 = (f"nvidia_l4-{size}q" for size in (6, 12, 24))
CLASSES = [{"name": "half", "vgpus": [Q12]}, {"name": "whole", "vgpus": [Q24]}, {"name": "pair", "vgpus": [Q12, Q12]}]
SHARED = {"settings": {"vgpu.hotmigrate.enabled": True}, "vm_classes": CLASSES, "namespaces": [{"name": "ml"}]}


def fleet(*vms):
    hosts = [lab_host(name, *[Q6] * count) for name, count in zip("abcd", vms)]
    return lab_fleet(*hosts, cluster={"supervisor": True}, **SHARED)


def fit(**nodes):
    changes = [{"pool": name, "vm_class": name, "nodes_before": 0, "nodes": count} for name, count in nodes.items()]
    return succeeds("dpp_capacity", new_nodes={"namespace": "ml", "node_changes": changes})["fit"]


def follow(reason):
    calls = re.findall(r"cluster: (\w+) and make_room_for: (\{.*?\})", reason)
    results = [succeeds("vgpu_consolidate", cluster=name, make_room_for=yaml.safe_load(wish)) for name, wish in calls]
    return sum(len(result["moves"]) for result in results)


def test_the_call_that_the_message_gives_makes_the_nodes_fit(start_vcenter):
    vcenter = start_vcenter(fleet(1, 2, 0))
    short = fit(half=3)
    assert (short["fits"], vcenter.writes) == (False, [])
    assert "would free enough capacity, with 1 vMotion: run vgpu_consolidate with cluster: GPU" in short["reason"]
    assert (follow(short["reason"]), fit(half=3)["fits"]) == (1, True)


def test_each_zone_gives_what_it_can(start_vcenter):
    clusters = [{"name": name, "hosts": [lab_host(f"{name}{n}", Q6) for n in (1, 2)]} for name in "AB"]
    clusters[0]["supervisor"] = {"zones": {"a": ["A"], "b": ["B"]}}
    start_vcenter({"clusters": clusters, **SHARED})
    assert "would not free enough capacity: 1 node of class pair" in fit(pair=3)["reason"]
    assert (follow(fit(pair=2)["reason"]), fit(pair=2)["fits"]) == (2, True)


def test_several_classes_get_no_promise(start_vcenter):
    start_vcenter(fleet(1, 1))
    assert "Moving VMs may free enough capacity" in fit(half=1, whole=1)["reason"]
    assert "would not free enough capacity: 1 node of class whole" in fit(half=1, whole=2)["reason"]
    start_vcenter(fleet(0))
    assert "It is not known whether moving VMs" in fit(half=1, whole=1)["reason"]


def test_the_shortage_stands_if_the_drs_settings_cannot_be_read(start_vcenter):
    start_vcenter(fleet(1, 1)).fail("QueryOptions", fault=vim.fault.NoPermission(privilegeId="System.Read"))
    short = fit(half=1)
    assert (short["fits"], "moving VMs would free enough capacity: " in short["reason"]) == (False, True)


def test_a_class_with_a_device_group_has_the_slots_that_vcenter_gives(start_vcenter):
    whole, pair = "grid_a100d-80c", "Nvidia:2@grid_a100d-80c%NVLink"
    hardware = {"devices": ["A100-80"] * 2, "device_groups": [{"name": pair, "vgpus": [whole] * 2}]}
    hosts = [lab_host("a", whole, **hardware), lab_host("b", whole, **hardware)]
    classes = [{"name": "nvlink", "device_groups": [pair]}, {"name": "single", "vgpus": [whole]}]
    lab = lab_fleet(*hosts, cluster={"supervisor": True}, **{**SHARED, "vm_classes": classes})
    start_vcenter(lab)
    short = fit(nvlink=1)
    assert (short["fits"], short["gpu_classes"]) == (False, ["nvlink"])
    assert f"1 more slot of device group {pair}, with 0 free" in short["reason"]
    assert (follow(short["reason"]), fit(nvlink=1)["fits"], fit(nvlink=1, single=1)["fits"]) == (1, True, None)
    (row,) = succeeds("dpp_capacity", device_groups=pair)["capacity"]
    assert (row["device_group"], row["remaining"], row["max"]) == (pair, 1, 2)
    start_vcenter(lab, "8.0.3")
    assert fit(nvlink=1)["fits"] is None
