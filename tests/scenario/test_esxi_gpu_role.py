"""The role esxi_gpu in real plays: over inventories, in check mode, and killed."""

from __future__ import annotations

import os
import signal
import subprocess
import threading

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, NIC, fleet, host, hosts, written_hosts
from ansible_collections.gpuops.vsphere.tests.support.playbooks import (
    playbook_command,
    playbook_environment,
    run_playbook,
)
from ansible_collections.gpuops.vsphere.tests.support.rollout import BARE, DECLARED, FOUR, busy_fleet, end_state

VARIABLES = {**{f"esxi_gpu_{name}": value for name, value in DECLARED.items()}, "esxi_gpu_allow_reboot": True}
ON_LOCALHOST = {**VARIABLES, "gpuops_vsphere_cluster": CLUSTER}


def play(role=None, **keywords):
    roles = [{"role": "gpuops.vsphere.esxi_gpu", **(role or {})}]
    return [{"hosts": "esxi", "gather_facts": False, **keywords, "roles": roles}]


def inventory(names, **host_vars):
    """Any attempt at SSH fails: the role must not connect to its hosts."""
    members = {name: {"ansible_ssh_executable": "false", **host_vars.get(name, {})} for name in names}
    return {"esxi": {"hosts": members, "vars": VARIABLES}}


def test_check_mode_sends_no_write_and_shows_the_reboots(tmp_path):
    with VCenter(busy_fleet()) as vcenter:
        more = {
            "esxi_gpu_pinned_vms": "shutdown",
            "esxi_gpu_max_unavailable": "2",
            "esxi_gpu_vgpu_migration": {"enabled": True},
        }
        output = run_playbook(
            "prepare_hosts", tmp_path, vcenter.env, "--check", "--diff", variables=ON_LOCALHOST | more
        )
        assert (vcenter.writes, vcenter.events, vcenter.open_sessions) == ([], [], 0)
        assert "Would reboot: esx01, esx02, esx03, esx04." in output


@pytest.mark.parametrize(("keywords", "budget"), [({}, 2), ({"serial": 3}, 1)])
def test_over_an_inventory_the_budget_holds_and_only_the_plays_hosts_are_touched(tmp_path, keywords, budget):
    site = fleet(hosts(6, **BARE))
    members = inventory(
        [*FOUR, "esx05"], esx02={"esxi_gpu_passthrough": []}, esx01={"esxi_gpu_max_unavailable": budget}
    )
    members["esxi"]["vars"] = {**VARIABLES, "esxi_gpu_max_unavailable": str(budget)}
    plays = play({"when": "inventory_hostname != 'esx05'"}, **keywords)
    with VCenter(site) as vcenter:
        run_playbook(plays, tmp_path, vcenter.env, "--forks", "5", inventory=members)
        assert (vcenter.reboots, vcenter.peak_hosts_out(CLUSTER)) == (dict.fromkeys(FOUR, 1), budget)
        assert [name for name in written_hosts(vcenter) if name.startswith("esx")] == FOUR
        passed = [esx.name for esx in vcenter.state.hosts if esx.devices_of(NIC)[0].passthrough_active]
        assert passed == ["esx01", "esx03", "esx04"]
        assert len(vcenter.calls("UpdateGraphicsConfig")) == 4


@pytest.mark.parametrize("keywords", [{}, {"serial": 1}])
def test_one_hosts_failure_stops_the_rest_and_says_how_to_go_on(tmp_path, keywords):
    broken = host(devices=["L4", "ConnectX-6 Dx"], returns_from_reboot=False, **BARE)
    with VCenter(fleet(broken, host("esx02", **BARE))) as vcenter:
        variables = {"esxi_gpu_reboot_timeout": 2, "esxi_gpu_max_unavailable": 1}
        members = inventory(FOUR[:2])
        output = run_playbook(
            play(**keywords), tmp_path, vcenter.env, variables=variables, inventory=members, succeeds=False
        )
        assert "Still in maintenance mode: esx01. Fix the cause and run the playbook again" in output
        assert "esx02" not in {event.name for event in vcenter.events}


def test_what_a_host_declared_in_an_earlier_play_does_not_count(tmp_path):
    earlier = play({"esxi_gpu_graphics": {}, "esxi_gpu_passthrough": []}, hosts="esx01")
    with VCenter(fleet(hosts(2))) as vcenter:
        plays = [*earlier, *play({"when": "inventory_hostname == 'esx02'"})]
        run_playbook(plays, tmp_path, vcenter.env, inventory=inventory(FOUR[:2]))
        assert written_hosts(vcenter) == ["esx02"]


def test_the_free_strategy_is_refused(tmp_path):
    with VCenter(fleet(hosts(2, **BARE))) as vcenter:
        output = run_playbook(
            play(strategy="free"), tmp_path, vcenter.env, inventory=inventory(FOUR[:2]), succeeds=False
        )
        assert ("Use the linear strategy" in output, vcenter.writes) == (True, [])


def test_bad_input_in_the_second_setting_leaves_the_first_unwritten(tmp_path):
    with VCenter(fleet(hosts(2, **BARE))) as vcenter:
        variables = {**ON_LOCALHOST, "esxi_gpu_passthrough": [{"device": 2460.0}]}
        output = run_playbook("prepare_hosts", tmp_path, vcenter.env, variables=variables, succeeds=False)
        assert ("Put it in quotes" in output, vcenter.writes) == (True, [])


@pytest.mark.parametrize(
    ("call", "nth"), [("ShutdownGuest", 1), ("RebootHost_Task", 2), ("ExitMaintenanceMode_Task", 1)]
)
def test_a_killed_ansible_playbook_is_finished_by_the_next(tmp_path, call, nth):
    variables = {**ON_LOCALHOST, "esxi_gpu_pinned_vms": "shutdown", "esxi_gpu_max_unavailable": 2}
    with VCenter(busy_fleet()) as vcenter:
        job = subprocess.Popen(
            playbook_command("prepare_hosts", tmp_path, variables=variables),
            cwd=tmp_path,
            env=playbook_environment(vcenter.env),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        killed = threading.Event()

        def kill(request):
            kill_tree(job.pid)
            killed.set()

        vcenter.on_call(call, kill, nth=nth)
        job.wait(timeout=600)
        assert killed.wait(60)

        refused = run_playbook("prepare_hosts", tmp_path, vcenter.env, variables=variables, succeeds=False)
        assert "Another job" in refused
        vcenter.clock.advance(601)
        run_playbook("prepare_hosts", tmp_path, vcenter.env, variables=variables)

        state = end_state(vcenter)
        assert (vcenter.reboots, vcenter.peak_hosts_out(CLUSTER), state["journals"]) == (dict.fromkeys(FOUR, 1), 2, [])
        assert [esx.name for esx in vcenter.state.hosts if not esx.available] == ["held"]
        assert [vm.name for vm in vcenter.state.vms if not vm.running] == ["off-esx01", "off-esx02"]


def kill_tree(root):
    """Ansible's workers leave its process group, so the job's processes are found by their parents."""
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True, check=True).stdout
    parents = dict(tuple(map(int, line.split())) for line in listing.splitlines())
    family = [root]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    for pid in family:
        os.kill(pid, signal.SIGKILL)
