from __future__ import annotations

import random
from dataclasses import replace
from itertools import product

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.estimate import vgpu_room
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.fit import place_elsewhere, worst_loss
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.what_if import after_start, after_stop
from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import NotFound
from ansible_collections.gpuops.vsphere.plugins.module_utils._gpu.devices import Devices
from ansible_collections.gpuops.vsphere.plugins.module_utils._gpu.host_support import check_host_support
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.device import (
    DirectPathDevice,
    Graphics,
    Passthrough,
    PciDevice,
)
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import host_with, loads_of, running_vm

UNKNOWN_MODEL = {"family": "x9", "device_id": "10de:ffff", "offers": ["nvidia_x9-4q", "nvidia_x9-8q"]}


def verdicts(wanted, *hosts, family="l4"):
    vms = [
        running_vm(f"vm{n}", *(f"nvidia_{family}-{kind}" for kind in kinds.split())) for n, kinds in enumerate(wanted)
    ]
    found = place_elsewhere(
        vms, [host for host, residents in hosts], [vm for host, residents in hosts for vm in residents]
    )
    return [found[vm.moid] for vm in vms]


def test_placing_vms_elsewhere():
    assert verdicts(["12q", "12q", ""], host_with("a", ["12q"])) == ["fits", "no room", "fits"]
    assert verdicts(["12q", "6q"], host_with("a", [])) == ["fits", "no room"]
    assert verdicts(["12q 12q"], host_with("a", ["12q"]), host_with("b", ["12q"])) == ["no room"]
    assert verdicts(["12q"], host_with("a", [], in_maintenance=True), host_with("b", [], family="t4")) == ["no room"]
    assert verdicts(["12q"], host_with("a", ["4q", "4q"], mode="mixed_size")) == ["unknown"]
    assert verdicts(["4q"], host_with("a", [], **UNKNOWN_MODEL), family="x9") == ["unknown"]


@pytest.mark.parametrize("version", ["7.0.3", "8.0.3"])
def test_placing_agrees_with_trying_every_arrangement(version):
    kinds, outcomes = ["6q", "12q", "12c", "24q"], set()

    def holds(gpu):
        groups = {kind if version == "7.0.3" else kind[:-1] for kind in gpu}
        return len(groups) <= 1 and sum(int(kind[:-1]) for kind in gpu) <= 24

    for seed in range(300):
        chance = random.Random(seed)
        gpus = [[chance.choice(kinds)] * chance.randint(0, 1) for gpu in range(4)]
        wanted = chance.choices(kinds, k=chance.randint(1, 4))
        possible = any(
            all(holds([*gpu, *(kind for kind, at in zip(wanted, places) if at == n)]) for n, gpu in enumerate(gpus))
            for places in product(range(4), repeat=len(wanted))
        )
        found = verdicts(wanted, host_with("a", *gpus[:2], version=version), host_with("b", *gpus[2:], version=version))
        assert (set(found) == {"fits"}, "unknown" in found) == (possible, False), seed
        outcomes.add(possible)
    assert outcomes == {True, False}


@pytest.mark.parametrize(("started", "lost"), [("l4-3b", 1), ("l4-3q", 1), ("l4-12c", 8), ("t4-4q", 0)])
def test_what_one_more_vm_costs_the_desktops(started, lost):
    loads = loads_of(host_with("a", ["3b"], [], ["12c"]), host_with("b", [], family="t4"))
    assert worst_loss(loads, [f"nvidia_{started}"], "nvidia_l4-3b") == lost


def test_the_cost_on_an_unknown_model_is_unknown():
    assert worst_loss(loads_of(host_with("a", [], **UNKNOWN_MODEL)), ["nvidia_x9-8q"], "nvidia_x9-4q") is None


def test_a_forecast_starts_and_stops():
    nic = PciDevice("0000:10:00.0", "15b3:101d", "NIC", active=Passthrough(True))
    host, vms = host_with("b", [])
    loads = loads_of(host_with("a", ["3b"]), (replace(host, devices=(*host.devices, nic)), vms))
    one, two, needs = running_vm("one", "nvidia_l4-12c"), running_vm("two", "nvidia_l4-12c"), [DirectPathDevice(nic.id)]
    started = after_start(loads, one, needs)
    assert [vgpu_room(load, "nvidia_l4-3b").exact for load in started] == [7, 0]
    assert after_start(started, two, needs) is None
    assert after_start(started, two, hosts=["a"]) is None
    assert after_start(started, two) is not None
    assert after_stop(started, one) == loads


def unprepared(**fields):
    host = host_with("a", [], offers=[], **fields)[0]
    return [replace(host, devices=tuple(replace(gpu, active_graphics=Graphics("shared")) for gpu in host.devices))]


@pytest.mark.parametrize(("name", "near"), [("nvidia_l4-13c", "'nvidia_l4-12c'"), ("grid_a100d-8c", "'grid_l4-8c'")])
def test_an_impossible_profile_is_refused_before_hosts_serve_vgpu(name, near):
    with pytest.raises(NotFound, match=f"the L4 has no such type.*{near}"):
        check_host_support(Devices((name,)), unprepared(), "GPU")


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("nvidia_l4-12c", {}),
        ("grid_l4-3b", {}),
        ("nvidia_x9-4q", {}),
        ("mockup", {}),
        ("nvidia_l4-13c", {"device_id": "10de:ffff"}),
    ],
)
def test_what_the_tables_cannot_rule_out_is_only_unmet(name, fields):
    assert [item.name for item in check_host_support(Devices((name,)), unprepared(**fields), "GPU")] == [name]
