"""The estimate on seeded random fleets, against the lab's own capacity model and against really starting VMs."""

from __future__ import annotations

import random
from contextlib import contextmanager

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.inventory import Scope
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.host import read_hosts
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.options import vcenter_connection
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.power import NoRoom, power_on
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.vcenter import vcenter_session
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.io.vm import read_vms
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds

MIG_MODELS = ("A30", "A100-40", "A100-80", "H100")
MODELS = ("L4", "L40S", "T4", *MIG_MODELS)
NO_DRS = {"drs": False}


@contextmanager
def session(lab):
    with vcenter_session(vcenter_connection(lab.connection, print)) as vcenter:
        yield vcenter


def hosts_of(lab):
    with session(lab) as vcenter:
        return read_hosts(vcenter.soap, vcenter.inventory.hosts(Scope()))


def start_all(lab, prefix, until_full=False):
    """Tries the VMs in order, and counts those that found room."""
    started = 0
    with session(lab) as vcenter:
        for vm in read_vms(vcenter.soap, [vm.moid for vm in lab.state.vms if vm.name.startswith(prefix)]):
            try:
                power_on(vcenter.soap, vm, 60)
                started += 1
            except NoRoom:
                if until_full:
                    break
    return started


def random_hosts(chance, count, mixed_size):
    hosts = []
    for number in range(count):
        model = chance.choice(MODELS)
        modes = [{}, {}, {"passthrough": True}]
        modes += [{"mig": True}] * 2 * (model in MIG_MODELS) + [{"vgpu_mode": "mixedSize"}] * (
            mixed_size and model != "T4"
        )
        devices = [{"model": model, **chance.choice(modes)} for gpu in range(chance.randint(1, 3))]
        devices += [{"model": "T4"}] * (chance.random() < 0.2)
        policy = chance.choice(["performance", "consolidation"])
        hosts.append(lab_host(f"h{number}", devices=devices, assignment_policy=policy))
    return hosts


def add_stopped_vms(chance, hosts, offers):
    for host, offer in zip(hosts, offers):
        favourites = chance.sample(offer.vgpu_profiles, min(3, len(offer.vgpu_profiles)))
        for number in range(chance.randint(0, 7) if favourites else 0):
            vgpus = [chance.choice(favourites)] * chance.choice([1] * 8 + [2, 3])
            host["vms"].append({"name": f"load-{host['name']}-{number}", "vgpus": vgpus, "power_state": "poweredOff"})


@pytest.mark.parametrize("seed", range(12))
def test_known_figures_equal_vcenters_and_bounds_never_overstate(start_vcenter, seed):
    chance = random.Random(seed)
    hosts = random_hosts(chance, 5, mixed_size=True)
    add_stopped_vms(chance, hosts, hosts_of(start_vcenter(lab_fleet(*hosts))))
    lab = start_vcenter(lab_fleet(*hosts, cluster=NO_DRS), task_polls=0)
    assert start_all(lab, "load")
    truths, estimates = (
        succeeds("dpp_capacity", per_host=True, source=source)["capacity"] for source in ("vcenter", "estimate")
    )
    simple = {
        host["name"]
        for host in hosts
        if not any(device.get("mig") or device.get("vgpu_mode") for device in host["devices"])
        and all(len(vm["vgpus"]) < 3 for vm in host["vms"])
    }
    assert len(truths) == len(estimates) > 50
    for truth, estimate in zip(truths, estimates):
        assert (estimate["consumed"], estimate["max"]) == (truth["consumed"], truth["max"]), (truth, estimate)
        assert estimate["remaining_at_least"] <= truth["remaining"], (truth, estimate)
        if estimate["remaining"] is None:
            assert estimate["problem"]
            assert estimate["host"] not in simple
        else:
            assert estimate["remaining"] == truth["remaining"], (truth, estimate)
            assert estimate["remaining_if_host_fails"] == truth["remaining_if_host_fails"]
            assert bool(estimate["zero_reason"]) == (estimate["remaining"] == 0)


@pytest.mark.parametrize("version", ["7.0.3", "8.0.3"])
@pytest.mark.parametrize("seed", range(5))
def test_as_many_vms_start_as_the_estimate_said(start_vcenter, version, seed):
    chance = random.Random(seed)
    hosts = random_hosts(chance, 4, mixed_size=version != "7.0.3")
    offers = hosts_of(start_vcenter(lab_fleet(*hosts), version))
    add_stopped_vms(chance, hosts, offers)
    probes = {}
    for host, offer in zip(hosts, offers):
        # Sizes below 4 GB would need too many VMs to fill a host.
        roomy = [name for name in offer.vgpu_profiles if name[-3:-1] not in ("-1", "-2", "-3")]
        in_use = [vm["vgpus"][0] for vm in host["vms"] if vm["vgpus"][0] in roomy]
        if roomy:
            probes[host["name"]] = chance.choice([*in_use, chance.choice(roomy)])
            stopped = {"vgpus": [probes[host["name"]]], "power_state": "poweredOff", "count": 61}
            host["vms"].append({"name": f"probe-{host['name']}-{{n}}", **stopped})
    lab = start_vcenter(lab_fleet(*hosts, cluster=NO_DRS), version, task_polls=0)
    start_all(lab, "load")
    assert probes
    for name, profile in probes.items():
        (row,) = succeeds("dpp_capacity", esxi_hostname=name, vgpu_profiles=profile)["capacity"]
        started = start_all(lab, f"probe-{name}-", until_full=True)
        assert row["remaining_at_least"] <= started, row
        assert row["remaining"] in (started, None), row
