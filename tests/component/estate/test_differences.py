"""The list of `make probe` shows where a vCenter answers otherwise than its copy, and names nothing."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.lab.estate.differences import differences, page
from ansible_collections.gpuops.vsphere.tests.lab.estate.document import read_snapshot
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.snapshots import answers, state_from, write_snapshot


def test_each_difference_is_listed_with_its_hardware_and_without_a_name(start_vcenter, tmp_path):
    hosts = [lab_host("acme-1", "nvidia_l4-12c"), lab_host("acme-2", in_maintenance=True)]
    fleet = lab_fleet(*hosts, cluster={"name": "Acme"}, profiles=[{"name": "Acme half", "vgpu": "nvidia_l4-12c"}])
    real = start_vcenter(fleet)
    file = write_snapshot(real.connection, tmp_path / "snapshot.json")
    copied, snapshot = answers(start_vcenter(state_from(file))), read_snapshot(file)
    assert "The lab gave the same answers." in page(differences(answers(real), copied, snapshot), snapshot, {})

    real.switches.capacity_counts_unavailable_hosts = True
    real.state.vm("acme-1-1").name = "acme-renamed"
    real.state.host("acme-1").gpus[0].label = "acme-label"
    real.state.host("acme-2").driver = "570.1.2-acme"
    text = page(differences(answers(real), copied, snapshot), snapshot, {})

    host = "ESXi 9.0.0, in maintenance, 1 x NVIDIA L4 same_size"
    assert f"| dpp_capacity.capacity.max | {host} | nvidia_l4-12c | 2 | 0 | 1 |" in text
    assert "| dpp_capacity.capacity.remaining |  | nvidia_l4-12c | 3 | 1 | 1 |" in text
    assert f"| gpu_info.hosts.driver.version | {host} |  | 570.1.2 | 580.65.05 | 1 |" in text
    assert "| host_evacuation_info.hosts.blockers |" in text
    assert "acme" not in text.lower()
