"""The estimate against NVIDIA's and VMware's published figures, and its bounds against every layout."""

from __future__ import annotations

import random
from dataclasses import replace

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.card import (
    MIG,
    MIXED_SIZE,
    Card,
    most_lost,
    room_on,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.estimate import estimate_host
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.figures import estimate_targets
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.rows import Subject, Target
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.usage import gpu_rows
from ansible_collections.gpuops.vsphere.plugins.module_utils._gpu.models import MODEL_BY_FAMILY, framebuffer_gb
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.device import (
    DirectPathDevice,
    Passthrough,
    PciDevice,
)
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import CLUSTER, host_with, loads_of, running_vm

MIG_MODE = "multi_instance_gpu"
# type: same-size maximum / mixed-size maximum
TIME_SLICED = {
    "l4": "1q:24/16 2q:12/8 3b:8 3q:8 4q:6/4 6q:4 8q:3/2 12c:2 24q:1",
    "l40s": "1q:32/16 2q:24/16 3q:16 4q:12/8 6q:8 8q:6/4 12q:4 16q:3/2 24q:2 48c:1",
    "a30": "4c:6/4 6c:4 8c:3/2 12c:2 24c:1",
    "a100": "4c:10/8 5c:8 8c:5/4 10c:4 20c:2 40c:1",
    "a100d": "4c:20/16 8c:10/8 10c:8 16c:5/4 20c:4 40c:2 80c:1",
    "h100": "4c:20/16 5c:16 8c:10/8 10c:8 16c:5/4 20c:4 40c:2 80c:1",
}
OTHERS = [
    ("t4", "same_size", "1q:16 2q:8 4q:4 8c:2 16q:1"),
    ("a30", MIG_MODE, "1-6c:4 2-12c:2 4-24c:1 1-6cme:1"),
    ("a100x", MIG_MODE, "1-5c:7 1-10c:4 2-10c:3 3-20c:2 4-20c:1 7-40c:1 1-5cme:1"),
    ("h100xm", MIG_MODE, "1-10c:7 1-20c:4 2-20c:3 3-40c:2 4-40c:1 7-80c:1 1-10cme:1"),
]


def figures(host_and_vms, kind, family="l4"):
    return estimate_host(loads_of(host_and_vms)[0], Subject(None, f"nvidia_{family}-{kind}"))


@pytest.mark.parametrize(
    ("family", "mode", "table"),
    [
        *((family, mode, table) for family, table in TIME_SLICED.items() for mode in ("same_size", "mixed_size")),
        *OTHERS,
    ],
)
def test_published_maxima_count_down_to_full(family, mode, table):
    for kind, maxima in (entry.split(":") for entry in table.split()):
        most = int(maxima.split("/")[-1 if mode == "mixed_size" else 0])
        for running in range(most + 1):
            found = figures(host_with("a", [kind] * running, family=family, mode=mode), kind, family)
            assert found[:3] == (running, most - running, most), kind
        assert found.zero_reason == "full"


def test_vmwares_sample_of_two_profiles_on_shared_gpus():
    loads = loads_of(host_with("a", ["3q"], []), *(host_with(name, [], []) for name in "bcd"))
    targets = [Target(CLUSTER, loads[0].host.ref), Target(CLUSTER)]
    table = estimate_targets(loads, [Subject(None, "nvidia_l4-3q"), Subject(None, "nvidia_l4-2q")], targets)
    # As in the sample, the first profile has 1/15/16 and 1/63/64, and the second loses one whole GPU to it.
    assert [[found[:3] for found in table[target]] for target in targets] == [
        [(1, 15, 16), (0, 12, 24)],
        [(1, 63, 64), (0, 84, 96)],
    ]


def free_places(model, layout, vgpu):
    return [
        start
        for start in model.starts(vgpu)
        if all(start + model.span(vgpu) <= other or other + model.span(item) <= start for other, item in layout)
    ]


@pytest.mark.parametrize(
    ("family", "mode"), [*((family, MIXED_SIZE) for family in TIME_SLICED), ("a30", MIG), ("h100", MIG), ("h200", MIG)]
)
def test_bounds_hold_for_random_layouts(family, mode):
    model, chance = MODEL_BY_FAMILY[family], random.Random(family)
    types = [vgpu for vgpu in model.types() if bool(vgpu.slices) == (mode == MIG) and vgpu.series in ("c", "q")]
    for attempt in range(150):
        card, layout = Card(model, mode=mode), []
        while fitting := [vgpu for vgpu in types if free_places(model, layout, vgpu)]:
            new = chance.choice(fitting)
            after = [*layout, (chance.choice(free_places(model, layout, new)), new)]
            for vgpu in types:
                was, now = len(free_places(model, layout, vgpu)), len(free_places(model, after, vgpu))
                room = room_on(card.with_one_more(new), vgpu)
                assert room.low <= now <= room.high, (attempt, after, vgpu)
                assert was - now <= most_lost(card, new, vgpu)
            card, layout = card.with_one_more(new), after


def test_mig_is_null_only_where_the_place_matters():
    host = host_with("a", ["3-20c"], family="a100", mode=MIG_MODE)
    assert figures(host, "3-20c", "a100").remaining == 1
    assert figures(host, "7-40c", "a100").remaining == 0
    assert figures(host, "10c", "a100").zero_reason == "other_mode"
    small = figures(host, "1-5c", "a100")
    assert (small.remaining, small.remaining_at_least, "layout" in small.problem) == (None, 3, True)


@pytest.mark.parametrize(("offers", "remaining"), [(["10c"], 8), (["10c", "1-5c"], None)])
def test_an_old_host_shows_mig_only_in_what_it_offers(offers, remaining):
    host = host_with("a", [], [], family="a100", mode=None, offers=[f"nvidia_a100-{kind}" for kind in offers])
    assert figures(host, "10c", "a100").remaining == remaining


def test_an_unknown_model_is_null_on_its_host_and_its_cluster():
    unknown = host_with("new", ["4q"], family="x9", device_id="10de:ffff", offers=["nvidia_x9-4q"])
    subjects = [Subject(None, "nvidia_x9-4q"), Subject(None, "nvidia_l4-4q")]
    new, known = estimate_targets(loads_of(unknown, host_with("a", [])), subjects, [Target(CLUSTER)])[Target(CLUSTER)]
    assert (new[:3], new.zero_reason, "new: the host does not" in new.problem) == ((1, None, None), None, True)
    assert known[:3] == (0, 6, 6)
    (row,) = gpu_rows(loads_of(unknown))
    assert (row["model"], row["used_gb"], row["free_gb"], row["stranded_gb"]) == (None, 4, None, None)


def test_a_new_size_counts_and_a_type_that_the_driver_lacks_does_not():
    host = host_with("a", [], offers=["nvidia_l4-5q"])
    assert figures(host, "5q").remaining == 4
    lacking = figures(host, "12c")
    assert (lacking.remaining, lacking.max, lacking.zero_reason) == (0, 0, "not_offered")


def test_vms_that_cannot_be_read_or_placed_never_count_as_free_room():
    host, vms = host_with("a", ["12q"], [])
    hidden = figures((host, []), "12q")
    assert (hidden.remaining, hidden.remaining_at_least) == (None, 2)
    unlisted = figures((host, [*vms, running_vm("other", "nvidia_l4-12q", host="a")]), "12q")
    assert (unlisted.consumed, unlisted.remaining, unlisted.remaining_at_least) == (2, None, 0)


@pytest.mark.parametrize(("vgpus", "remaining"), [(2, 6), (3, None)])
def test_a_vm_on_two_gpus(vgpus, remaining):
    host = host_with("a", [], [])[0]
    host = replace(host, devices=tuple(replace(gpu, graphics_vms=("wide",)) for gpu in host.devices))
    assert figures((host, [running_vm("wide", *["nvidia_l4-6q"] * vgpus, host="a")]), "6q")[:2] == (vgpus, remaining)


def test_a_virtual_function_that_an_adapter_took_is_not_counted_as_free():
    physical = PciDevice("0000:10:00.0", "15b3:101d", "NIC", active=Passthrough(virtual_functions=2))
    virtual = [PciDevice(f"0000:10:00.{n}", "15b3:101e", "VF", active=Passthrough(True)) for n in (1, 2)]
    host = host_with("a", devices=(physical, *virtual))[0]
    (load,) = loads_of((host, [replace(running_vm("vm", host="a"), pci_addresses=(physical.address,))]))
    found = estimate_host(load, Subject(None, None, DirectPathDevice("15b3:101e")))
    assert (found.remaining, found.remaining_at_least, found.max) == (None, 1, 2)
    assert "can be estimated" in estimate_host(load, Subject(None, None)).problem


@pytest.mark.parametrize(
    ("family", "mode", "tenants", "free", "stranded"),
    [
        ("a100", MIG_MODE, ["1-5c"] * 7, 5, 5),
        ("l4", "mixed_size", ["12q"], 12, 0),
        ("l4", "mixed_size", ["8q", "1q"], 15, None),
        ("l40s", "same_size", ["1q"] * 32, 16, 16),
    ],
)
def test_stranded_memory(family, mode, tenants, free, stranded):
    (row,) = gpu_rows(loads_of(host_with("a", tenants, family=family, mode=mode)))
    assert (row["free_gb"], row["stranded_gb"], bool(row["problem"])) == (free, stranded, stranded is None)


@pytest.mark.parametrize(
    ("name", "size"),
    [
        (" NVIDIA_L4-3B", 3),
        ("grid_a100-3-20c", 20),
        ("grid_t4-2b4", 2),
        ("grid_v100d-4q", 4),
        ("grid_m10-0q", None),
        ("x", None),
    ],
)
def test_framebuffer_from_the_name(name, size):
    assert framebuffer_gb(name) == size


def test_a_running_vm_whose_devices_vcenter_cannot_give_is_not_free_room():
    host, vms = host_with("a", ["12q", "12q"], [])
    found = figures((host, [replace(vm, vgpus=()) for vm in vms]), "12q")
    assert (found.remaining, found.remaining_at_least) == (None, 2)


def test_a_passthrough_gpu_is_taken_even_if_its_vm_cannot_be_read():
    idle = PciDevice("0000:10:00.0", "10de:27b8", "L4", "gpu", active=Passthrough(True))
    taken = replace(idle, address="0000:20:00.0", graphics_vms=("hidden",))
    (load,) = loads_of(host_with("a", devices=(idle, taken)))
    assert estimate_host(load, Subject(None, None, DirectPathDevice("10de:27b8")))[:3] == (1, 1, 2)
    assert [row["free_gb"] for row in gpu_rows([load])] == [24, 0]
