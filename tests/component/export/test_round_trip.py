"""On random fleets, an exported site file changes nothing, and undoes what changes afterwards."""

from __future__ import annotations

import os
import random

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.devices import activate_graphics
from ansible_collections.gpuops.vsphere.tests.support.exported import export, run_site, vcenter_writes
from ansible_collections.gpuops.vsphere.tests.support.random_fleets import VERSIONS, random_fleet

SEEDS = range(int(os.environ.get("GPUOPS_EXPORT_SEEDS", "2")))
every_fleet = pytest.mark.parametrize(("seed", "version"), [(seed, version) for seed in SEEDS for version in VERSIONS])


@every_fleet
def test_an_exported_file_changes_nothing(start_vcenter, tmp_path, seed, version):
    vcenter = start_vcenter(random_fleet(seed, version), version=version)
    # Every other fleet is read by a user who has only the Read-only role.
    site, _result = export(tmp_path, **(vcenter.add_user("reader") if seed % 2 else {}))
    assert run_site(site, check=False) == []
    assert (vcenter_writes(vcenter), vcenter.open_sessions) == ([], 0)
    assert "allow_" not in (tmp_path / "site.yml").read_text()
    declared = [item["name"] for item in site.get("esxi_gpu_clusters", ())]
    with_gpus = {host.cluster for host in vcenter.state.hosts if host.connection_state == "connected"}
    assert sorted(declared) == sorted(cluster.name for cluster in with_gpus if not cluster.standalone)


@every_fleet
def test_an_exported_file_corrects_drift(start_vcenter, tmp_path, seed, version):
    vcenter = start_vcenter(calm(random_fleet(seed, version, troubled=False)), version=version)
    site, _result = export(tmp_path)
    before = settings(vcenter.state)
    drift(vcenter.state, random.Random(seed))
    assert settings(vcenter.state) != before

    plan = run_site(site, allow_reboot=True)
    assert (bool(plan), vcenter_writes(vcenter)) == (True, [])
    run_site(site, check=False, allow_reboot=True)

    assert [(key, before[key], now) for key, now in settings(vcenter.state).items() if now != before[key]] == []
    assert run_site(site) == []
    assert export(tmp_path / "again")[0] == site


def calm(fleet):
    """Without the VMs, which would rightly stop a change to their devices, and the hosts that no cluster has."""
    for datacenter in fleet["datacenters"]:
        datacenter["hosts"] = []
        for cluster in datacenter["clusters"]:
            cluster["ha"] = False
            cluster["drs_options"] = {**cluster["drs_options"], "LBMaxVmotionPerHost": 1}
            for host in cluster["hosts"]:
                host["vms"] = []
    return fleet


def settings(state):
    """From the lab's own state, so that a setting which the export overlooks shows too."""
    found = {"vGPU migration": state.hot_migration}
    for host in state.hosts:
        found[host.name] = (host.default_graphics_type, host.assignment_policy, host.driver)
        for it in cards(host):
            use = "passthrough" if it.passthrough_active else it.active_graphics_type
            found[host.name, it.address] = (use, it.label, it.virtual_functions_requested)
    for it in state.clusters:
        found["cluster", it.name] = {key: value for key, value in it.drs_options.items() if value}
    for name, it in state.vm_classes.items():
        found["class", name] = (it.cpu_count, it.memory_mb, it.vgpus, it.description)
    for name, it in state.namespaces.items():
        found["namespace", name] = (it.description, sorted(it.vm_classes), it.access_list, it.storage_specs)
    for it in state.profiles:
        found["profile", it.name] = (it.description, it.config)
    return found


def cards(host):
    """Without the virtual functions, which come and go with their card."""
    return [device for device in host.devices if device.address.endswith(".0")]


def drift(state, dice):
    def some(items):
        return [item for item in items if dice.random() < 0.5]

    state.settings["vgpu.hotmigrate.enabled"] = not state.hot_migration
    for cluster in some(state.clusters):
        cluster.drs_options = {"LBMaxVmotionPerHost": "1"}
    for host in some(state.hosts):
        host.assignment_policy = other(host.assignment_policy, "performance", "consolidation")
    for host in some(state.hosts):
        host.default_graphics_type = other(host.default_graphics_type, "shared", "sharedDirect")
        for gpu in (gpu for gpu in host.gpus if not gpu.passthrough_active):
            gpu.graphics_type = host.default_graphics_type
            activate_graphics(host, gpu)
    for device in some(device for host in state.hosts for device in cards(host) if device.passthrough_active):
        device.passthrough_enabled = device.passthrough_active = False
        device.label = ""
    for vm_class in some(item for item in state.vm_classes.values() if item.vgpus):
        vm_class.description = "edited"
    for namespace in some(state.namespaces.values()):
        namespace.vm_classes, namespace.access_list = [], []
    for profile in some(item for item in state.profiles if item.description):
        profile.description = "edited"


def other(value, one, two):
    return two if value == one else one
