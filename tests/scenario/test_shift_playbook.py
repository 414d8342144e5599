"""The playbook `shift` through a real ansible-playbook."""

from __future__ import annotations

import json
from pathlib import Path

import pytest

from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds
from ansible_collections.gpuops.vsphere.tests.support.playbooks import ROOT, run_playbook

EXAMPLE = ROOT / "examples/shifts.yml"
DESKTOP = "nvidia_l4-3b"
DAY = [{"vms": "compute-*", "keep_free": 10, "keep_free_profile": DESKTOP}, {"folder": "Render", "state": "stopped"}]
NIGHT = [{"folder": "Render"}, {"vms": "compute-*", "state": "stopped"}]
SHIFTS = {"gpu_shift_shifts": {"day": {"vm_pools": DAY}, "night": {"vm_pools": NIGHT}}}


def fleet(gpus):
    off = {"power_state": "poweredOff"}
    host = {
        "name": "esx01.example.com",
        "graphics": "sharedDirect",
        "assignment_policy": "consolidation",
        "devices": [{"model": "L4", "count": gpus}],
        "vms": [
            {"name": "desktop-1", "vgpus": [DESKTOP]},
            {"name": "render-{n}", "count": 2, "folder": "Render", "vgpus": ["nvidia_l4-24q"], **off},
            {"name": "compute-{n}", "count": 6, "vgpus": ["nvidia_l4-12c"], **off},
        ],
    }
    return {"clusters": [{"name": "GPU Cluster", "hosts": [host]}]}


@pytest.fixture
def shift(tmp_path):
    def run(lab, name, variables, *flags, fails=False):
        """The output, and what happened to VMs, in order."""
        lab.vcenter.clear_log()
        declared = f"@{variables}" if isinstance(variables, Path) else json.dumps(variables)
        flags = ("-e", declared, "-e", f"gpu_shift_name={name}", *flags)
        output = run_playbook("shift", tmp_path, lab.env, *flags, succeeds=not fails)
        assert lab.vcenter.open_sessions == 0
        return output, [f"{event.kind.removeprefix('vm_')} {event.name}" for event in lab.vcenter.events]

    return run


def test_day_and_night_free_before_they_fill(shift, make_lab):
    lab = make_lab(fleet=fleet(3), vsphere="8.0.3", kubernetes=False)
    output = shift(lab, "day", SHIFTS, "--check", "--diff")[0]
    assert lab.vcenter.writes == []
    assert "2 changes would be made" in output

    output, events = shift(lab, "day", SHIFTS)
    assert events == ["started compute-1", "started compute-2"]
    assert f"{DESKTOP}: 15 free, with keep_free 10." in output

    # The render pool is declared first, and still gets the GPU that the compute pool gives up.
    output, events = shift(lab, "night", SHIFTS)
    assert events == ["stopped compute-2", "stopped compute-1", "started render-1", "started render-2"]
    assert "4 changes made" in output

    output = shift(lab, "night", SHIFTS)[0]
    assert lab.vcenter.writes == []
    assert "changed=0" in output


def test_a_typo_in_the_last_pool_stops_the_shift_before_any_write(shift, make_lab):
    lab = make_lab(fleet=fleet(3), kubernetes=False)
    pools = [{"vms": "desktop-1", "state": "stopped"}, {"folder": "Rendr"}]
    output = shift(lab, "day", {"gpu_shift_shifts": {"day": {"vm_pools": pools}}}, fails=True)[0]
    assert "Did you mean 'Render'" in output
    assert lab.vcenter.writes == []


def test_the_example_scales_a_node_pool(shift, make_lab, ready_fleet):
    clusters = [{**fleet(4)["clusters"][0], "supervisor": True}]
    lab = make_lab(fleet={**ready_fleet, "clusters": clusters})
    succeeds(
        "tkg_cluster",
        supervisor=lab.vcenter.connection,
        namespace="ml",
        name="training",
        version="1.34",
        storage_class="vsan-r1",
        control_plane={"vm_class": "best-effort-small"},
        node_pools=[{"name": "gpu", "vm_class": "l4-12c", "gpu": True, "initial_replicas": 1}],
        timeout=120,
    )

    def gpu_nodes():
        return [vm.name for vm in lab.vcenter.state.vms if vm.running and vm.managed_by and vm.vgpus]

    (first,) = gpu_nodes()
    assert len(succeeds("gpu_vm_pool", vms="compute-*", **lab.vcenter.connection)["vms_started"]) == 5

    events = shift(lab, "night", EXAMPLE)[1]
    (second,) = set(gpu_nodes()) - {first}
    assert events == [*(f"stopped compute-{n}" for n in (5, 4, 3)), f"started {second}", "started render-1"]

    events = shift(lab, "day", EXAMPLE)[1]
    assert len(gpu_nodes()) == 1
    # The third finds room only if the node is gone by then.
    assert events[-4:] == ["stopped render-1", *(f"started compute-{n}" for n in (3, 4, 5))]

    lab.supervisor.clear_logs()
    output = shift(lab, "day", EXAMPLE)[0]
    assert (lab.vcenter.writes, lab.supervisor.writes) == ([], [])
    assert "changed=0" in output

    too_many = {"namespace": "ml", "workload_cluster": "training", "name": "gpu", "replicas": 9, "timeout": 30}
    output = shift(lab, "rush", {"gpu_shift_shifts": {"rush": {"node_pools": [too_many]}}}, fails=True)[0]
    assert "The nodes need 8 more slots of vGPU nvidia_l4-12c" in output
    assert "Set gpu_shift_check_slots to warn" in output
    assert (lab.vcenter.writes, lab.supervisor.writes) == ([], [])

    # A node pool whose class was unbound stops the shift before it stops a VM.
    others = [name for name in lab.vcenter.state.namespaces["ml"].vm_classes if name != "l4-12c"]
    succeeds("supervisor_namespace", name="ml", vm_classes=others, exclusive=True, force=True, **lab.vcenter.connection)
    for flags in (["--check"], []):
        output, events = shift(lab, "night", EXAMPLE, *flags, fails=True)
        assert ("l4-12c" in output, events, lab.vcenter.writes) == (True, [], [])
