"""The product and the lab against NVIDIA's own lists: its driver's vGPU types, and vgpu-device-manager's counts."""

from __future__ import annotations

import csv
import os
from pathlib import Path

import pytest
import yaml

from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.estimate import estimate_host
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity.rows import Subject
from ansible_collections.gpuops.vsphere.plugins.module_utils._gpu.models import could_serve, models_of, parse_vgpu
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.host import VgpuOffer
from ansible_collections.gpuops.vsphere.tests.lab.vcenter.catalog import CARDS
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import host_with, loads_of

NEW_ID = "10de:ffff"
# The list of counts cuts names down to their last word, so it has two boards under "DC". The driver's list lacks
# the smaller one, so the tables do too.
FULL_NAMES = {"DC": "rtx_pro_6000_blackwell_dc", "6000D": "rtx_6000d"}
SMALLER_DC = {"DC-1-16C", "DC-1-16Q", "DC-2-8C", "DC-2-8Q", "DC-2-32C", "DC-2-32Q"}


@pytest.fixture(scope="module")
def folder():
    if not os.environ.get("GPUOPS_UPSTREAM"):
        pytest.skip("GPUOPS_UPSTREAM does not name a folder with the vendors' schemas")
    return Path(os.environ["GPUOPS_UPSTREAM"]) / "nvidia-vgpu"


@pytest.fixture(scope="module")
def types(folder):
    """(PCI id, profile as vSphere spells it)"""
    with (folder / "vgpu-types.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return [(row["device_id"], row["vgpu_type"].lower().replace(" ", "_")) for row in rows]


@pytest.fixture(scope="module")
def configs(folder):
    return yaml.safe_load((folder / "per-gpu-maxima.yaml").read_text())["vgpu-configs"]


@pytest.fixture(scope="module")
def boards(configs):
    """For each board, NVIDIA's count on one GPU by profile."""
    found = {}
    for name, entries in configs.items():
        if name != "default":
            word, rest = name.split("-", 1)
            family = "smaller_dc" if name in SMALLER_DC else FULL_NAMES.get(word, word)
            profile = f"nvidia_{family}-{rest}".lower()
            found.setdefault(parse_vgpu(profile).family, {})[profile] = entries[0]["vgpu-devices"][name]
    assert sum(map(len, found.values())) > 500
    return found


@pytest.fixture(scope="module")
def ids_by_family(configs):
    found = {}
    for entry in configs["default"]:
        word, rest = next(iter(entry["vgpu-devices"])).split("-", 1)
        device = f"10de:{entry['device-filter'][2:6].lower()}"
        family = "smaller_dc" if device == "10de:2c3a" else FULL_NAMES.get(word, word)
        found.setdefault(parse_vgpu(f"nvidia_{family}-{rest}").family, []).append(device)
    return found


def differences(device_id, counts):
    """Where our count differs, on a host with one idle GPU that describes the profiles of its mode."""
    found = {}
    for mig in (False, True):
        offers = {
            name: VgpuOffer(device_id, vgpu.size_gb, mig=mig)
            for name in counts
            if bool((vgpu := parse_vgpu(name)).slices) == mig
        }
        mode = "multi_instance_gpu" if mig else "same_size"
        (load,) = loads_of(host_with("a", [], device_id=device_id, mode=mode, offers=offers, vgpu_offers=offers))
        ours = {name: estimate_host(load, Subject(None, name)).remaining for name in offers}
        found.update({name: (count, counts[name]) for name, count in ours.items() if count != counts[name]})
    return found


def test_every_type_parses_unless_its_name_has_no_size(types):
    assert len(types) > 1000
    unparsed = {name for device_id, name in types if parse_vgpu(name) is None}
    assert unparsed == {name for device_id, name in types if "-" not in name}
    assert all(name.startswith("nvidia_geforce_") for name in unparsed)


def test_a_type_whose_name_has_no_size_is_counted_by_the_hosts_figure():
    offers = {"nvidia_geforce_rtx_3060": VgpuOffer("10de:26b5", 12)}
    (load,) = loads_of(host_with("a", [], family="l40", offers=offers, vgpu_offers=offers))
    assert estimate_host(load, Subject(None, "nvidia_geforce_rtx_3060")).remaining == 4


def test_every_card_is_known_and_every_type_is_accepted_for_it(types):
    assert [device_id for device_id, name in types if not models_of(device_id)] == []
    assert [(device_id, name) for device_id, name in types if not could_serve(device_id, name)] == []


def test_every_type_for_vms_belongs_to_its_cards_model(types):
    """Cloud gaming types, which have no series letter, go by other names."""
    parsed = [(device_id, vgpu) for device_id, name in types if (vgpu := parse_vgpu(name)) and vgpu.series]
    assert [item for item in parsed if not any(model.has(item[1]) for model in models_of(item[0]))] == []


def test_our_count_for_one_gpu_equals_nvidias(boards, ids_by_family):
    found = {}
    for family, counts in boards.items():
        for device_id in ids_by_family[family]:
            found.update(differences(device_id, counts))
    assert found == {}


def test_the_hosts_report_alone_gives_nvidias_count_for_all_but_four_types(boards):
    found = {name: pair for counts in boards.values() for name, pair in differences(NEW_ID, counts).items()}
    assert found == {
        **{f"nvidia_{family}-8c": (17, 16) for family in ("h20x", "h200", "h200x")},
        "nvidia_rtx8000p-4c": (12, 8),
    }


def test_the_labs_cards_have_nvidias_types_and_counts(types, boards):
    counts = {name.removeprefix("nvidia_"): count for board in boards.values() for name, count in board.items()}
    real = {name: card for name, card in CARDS.items() if card.is_gpu and name != "Z9"}
    for card in real.values():
        for kind in card.vgpu_types:
            # NVIDIA lists no count for the A and B series. The prefix depends on the driver.
            short = kind.name.partition("_")[2]
            assert kind.series in "ab" or kind.maximum == counts[short], kind
            assert {(f"10de:{card.device_id:04x}", f"{prefix}_{short}") for prefix in ("grid", "nvidia")} & set(types)
