"""The playbook site on an estate that is in use, and that other teams share."""

from __future__ import annotations

import json
import re
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.snapshot import state_as_json
from ansible_collections.gpuops.vsphere.tests.support.playbooks import (
    ROOT,
    changed_tasks,
    lasting_writes,
    published,
    run_playbook,
)

FLEET = ROOT / "tests/lab/fleets/busy-estate.yml"
SITE = ("-e", f"@{ROOT / 'tests/lab/demo-vars.yml'}", "-e", f"@{Path(__file__).with_name('site.yml')}")
REBOOTED = [f"{name}.example.com" for name in ("ai01", "ai02", "ai03", "ai04", "h01", "h02")]
WORKER = "llm-gpu-x7k2p"

DECLARED = (
    "/depots/*/580.zip/*",
    "/clusters/AI/image/components/NVD-AIE-800/version",
    "/clusters/AI/image/components/nvd-gpu-mgmt-daemon/version",
    "/clusters/AI/image/eula_accepted",
    *(f"/hosts/{host}/{part}" for host in REBOOTED for part in ("driver", "components/*/version")),
    "/vm_classes/l40s-12c/*",
    "/namespaces/ml/vm_classes",
    "/vms/training-*",
)
# What vSphere itself records of a rollout, where DRS put the VMs, and the lab's own counters.
CONSEQUENCES = (
    *(f"/clusters/AI/{part}" for part in ("image/commit", "image/compliance*", "image/last_apply*", "peak_hosts_out")),
    *(f"/clusters/AI/vsan/{part}" for part in ("last_check", "resync_polls")),
    *(f"/hosts/{host}/{part}" for host in REBOOTED for part in ("boot_time", "reboots", "vms", "vsan_mode")),
    *(f"/vms/{vm}/boot_time" for vm in (WORKER, "simulation")),
    "*polls_left",
)


def leaves(value, path=""):
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {path: value}
    return {key: leaf for name, member in value.items() for key, leaf in leaves(member, f"{path}/{name}").items()}


def estate(lab):
    with lab.vcenter.state.lock:
        return leaves({**state_as_json(lab.vcenter.state), "events": None})


def differences(before, after, but):
    return "\n".join(
        f"{path}: {before.get(path)} -> {after.get(path)}"
        for path in before | after
        if before.get(path) != after.get(path) and not any(fnmatchcase(path, pattern) for pattern in but)
    )


def happened(lab, kind):
    return [event.name for event in lab.vcenter.events if event.kind == kind]


def test_the_plan_names_every_outage_and_the_run_does_just_that(make_lab, tmp_path):
    lab = make_lab(fleet=FLEET)
    env = {**lab.env, "ANSIBLE_SHOW_CUSTOM_STATS": "true"}
    before = estate(lab)

    plan_output = run_playbook("site", tmp_path, env, *SITE, "--check", "--diff")
    plan = published(plan_output)
    assert (lab.vcenter.writes, lab.supervisor.writes, list(tmp_path.iterdir())) == ([], [], [])
    assert plan["hosts_rebooted"] == REBOOTED
    assert [(vm["name"], vm["host"]) for vm in plan["outages"]] == [
        (WORKER, "h01.example.com"),
        ("simulation", "h02.example.com"),
    ]
    assert (
        f"Would be shut down for a reboot: {WORKER} (h01.example.com), simulation (h02.example.com)." in plan["lines"]
    )
    assert "Skipped ai05.example.com, which is disconnected." in plan["lines"]

    output = run_playbook("site", tmp_path, env, *SITE)
    done = published(output)
    assert [done[key] for key in ("changes", "outages", "hosts_rebooted")] == [
        plan[key] for key in ("changes", "outages", "hosts_rebooted")
    ]
    assert (happened(lab, "went_down"), happened(lab, "vm_stopped")) == (REBOOTED, [WORKER, "simulation"])
    assert lab.vcenter.peak_hosts_out("AI") == 2
    assert lab.vcenter.state.cluster("AI").vsan.hosts_entered_during_resync == []
    assert [node["status"] for node in done["nodes"]] == ["passed", "passed"]
    assert not re.search(r"\b__(esxi|gpu|tkg)", plan_output + output)

    (report,) = (tmp_path / "reports").glob("*.json")
    totals = {
        (row["cluster"], row["vgpu_profile"]): (row["consumed"], row["partial"])
        for row in json.loads(report.read_text())["capacity"]
        if row["host"] is None
    }
    # Three VMs that ran before and the two new nodes. The orphan holds no GPU, and nobody knows what ai05 holds.
    assert (totals["AI", "nvidia_l40s-12c"], totals["VDI", "nvidia_l40s-4q"]) == ((5, True), (18, False))

    after = estate(lab)
    moved = [f"/vms/{vm}/{part}" for vm in happened(lab, "vm_moved") for part in ("host", "devices/*/address")]
    assert differences(before, after, but=(*DECLARED, *CONSEQUENCES, *moved)) == ""
    assert set(after["/namespaces/ml/vm_classes"]) == {*before["/namespaces/ml/vm_classes"], "l40s-12c"}

    lab.vcenter.clear_log()
    lab.supervisor.clear_logs()
    again = run_playbook("site", tmp_path, env, *SITE, variables={"gpu_report_dest": None})
    assert (changed_tasks(again), lasting_writes(lab), lab.vcenter.open_sessions) == (0, [], 0)
    assert differences(after, estate(lab), but=["*polls_left"]) == ""


def forget_the_power_off_setting(state):
    state.vm(WORKER).extra_config.clear()


def leave_the_last_copy_on_a_host(state):
    state.cluster("AI").vsan.cannot_spare = ["h02.example.com"]


@pytest.mark.parametrize(
    ("change", "variables", "words"),
    [
        (None, {"esxi_gpu_pinned_vms": "fail"}, (WORKER, "simulation")),
        (None, {"esxi_gpu_max_unavailable": 1}, ("ai05.example.com",)),
        (forget_the_power_off_setting, {}, (WORKER,)),
        (leave_the_last_copy_on_a_host, {}, ("vSAN", "h02.example.com")),
    ],
)
def test_what_would_stop_the_last_host_stops_the_run_before_its_first_write(
    make_lab, tmp_path, change, variables, words
):
    lab = make_lab(fleet=FLEET, kubernetes=False)
    lab.vcenter.state.cluster("AI").vsan.resync_polls = 0
    if change:
        change(lab.vcenter.state)
    # This lab has no Supervisor to ask whether the worker is a node of the declared cluster.
    variables = {**variables, "esxi_gpu_drain_nodes": False}
    output = run_playbook("site", tmp_path, lab.env, *SITE, "--skip-tags=clusters", variables=variables, succeeds=False)
    failure = output.rpartition("TASK [")[2]
    assert ([word for word in words if word not in failure], lab.vcenter.writes) == ([], [])
