"""The role esxi_gpu refuses before it writes, and its plan, run and failure tell the same."""

from __future__ import annotations

import json

import pytest
from pyVmomi import vim

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support import drivers
from ansible_collections.gpuops.vsphere.tests.support.fleets import CLUSTER, L4, NIC, fleet, host, written_hosts
from ansible_collections.gpuops.vsphere.tests.support.playbooks import run_playbook

# How Ansible prints a variable. Around an error it also quotes lines of the task file.
DUMP = '"__esxi_gpu'
PASSED = {"model": "L4", "passthrough": True}
PINNED = {"devices": ["L4", PASSED], "vms": [{"name": "trainer", "directpath_devices": [L4]}]}
UPGRADE = {
    "gpuops_vsphere_cluster": "GPU",
    "esxi_gpu_graphics": {"assignment_policy": "consolidation"},
    "esxi_gpu_driver": {"depots": drivers.DEPOTS, "components": drivers.COMPONENTS},
    "esxi_gpu_allow_reboot": True,
}


def last_task(output):
    return output.rpartition("TASK [")[2]


def role_result(folder, vcenter, variables, **keywords):
    """esxi_gpu_result and the output of a play of the user's own."""
    keep = {"content": "{{ esxi_gpu_result | to_json }}", "dest": str(folder / "result.json"), "mode": "0600"}
    play = {
        "hosts": "localhost",
        "gather_facts": False,
        "roles": [{"role": "gpuops.vsphere.esxi_gpu", **keywords}],
        "tasks": [{"ansible.builtin.copy": keep}],
    }
    output = run_playbook([play], folder, vcenter.env, "--diff", variables=variables)
    return json.loads((folder / "result.json").read_text()), output


@pytest.mark.parametrize(
    ("playbook", "allow_reboot", "words"),
    [
        ("prepare_hosts", True, "esx2: trainer"),
        ("site", False, "esxi_gpu_allow_reboot"),
    ],
)
def test_a_refusal_that_can_be_foreseen_comes_before_the_first_write(tmp_path, playbook, allow_reboot, words):
    with VCenter(drivers.fleet("image", count=2, esx2=PINNED)) as vcenter:
        variables = {**UPGRADE, "esxi_gpu_allow_reboot": allow_reboot}
        output = run_playbook(playbook, tmp_path, vcenter.env, variables=variables, succeeds=False)
        assert words in last_task(output)
        assert (vcenter.writes, DUMP in output) == ([], False)


def test_a_failure_that_cannot_be_foreseen_lists_what_is_left_pending(tmp_path):
    with VCenter(drivers.fleet("image", count=2)) as vcenter:
        vcenter.fail("UpdateGraphicsConfig", fault=vim.fault.HostConfigFault(msg="The disk is full."), times=None)
        output = run_playbook("prepare_hosts", tmp_path, vcenter.env, variables=UPGRADE, succeeds=False)
        for words in ("The disk is full", "not finished: esx1, esx2", f"{drivers.OLD} -> {drivers.NEW}"):
            assert words in last_task(output)
        assert (vcenter.events, DUMP in output) == ([], False)


def test_the_plan_under_the_keyword_check_mode_equals_the_run_and_names_the_vm_that_stops(tmp_path):
    leaving = {**PASSED, "address": "0000:af:00.0"}
    site = fleet(host(devices=[PASSED, leaving], vms=PINNED["vms"], live=False), host("esx02", devices=[]))
    variables = {
        "gpuops_vsphere_cluster": CLUSTER,
        "esxi_gpu_graphics": {"vgpu_mode": "mixed_size"},
        "esxi_gpu_passthrough": [{"device": leaving["address"], "state": "absent"}],
        "esxi_gpu_pinned_vms": "shutdown",
        "esxi_gpu_allow_reboot": True,
    }
    with VCenter(site) as vcenter:
        plan, shown = role_result(tmp_path, vcenter, variables, check_mode=True)
        assert (vcenter.writes, "enter maintenance mode on" in shown, "__esxi_gpu" in shown) == ([], False, False)
        assert "esx01: shut down trainer" in shown.partition("copy]")[0]
        run, output = role_result(tmp_path, vcenter, variables)
        assert run == plan
        assert "vGPU mode same_size -> mixed_size" in " ".join(plan["changes"])
        assert [(row["name"], row["host"]) for row in run["outages"]] == [("trainer", "esx01")]
        assert [event.name for event in vcenter.events if event.kind == "vm_stopped"] == ["trainer"]
        assert (run["rebooted"], vcenter.reboots, "__esxi_gpu" in output) == (["esx01"], {"esx01": 1}, False)


def test_a_failure_names_the_vms_that_are_still_off_and_the_hosts_that_were_not_reached(tmp_path):
    site = drivers.fleet("vibs", count=2, esx1={**PINNED, "returns_from_reboot": False})
    variables = {
        **UPGRADE,
        "esxi_gpu_driver": {"vib_urls": drivers.VIBS, "version": "550.54.10", "timeout": 2},
        "esxi_gpu_pinned_vms": "shutdown",
    }
    with VCenter(site) as vcenter:
        output = run_playbook("prepare_hosts", tmp_path, vcenter.env, variables=variables, succeeds=False)
        assert "are still off: trainer (esx1)" in last_task(output)
        assert "not finished: esx1, esx2" in last_task(output)
        assert (vcenter.state.vm("trainer").running, DUMP in output) == (False, False)


def test_esxi_gpu_hostname_narrows_a_playbook_and_a_typo_stops_it(tmp_path):
    variables = {"gpuops_vsphere_cluster": CLUSTER, "esxi_gpu_passthrough": [NIC]}
    with VCenter(fleet(host(), host("esx02"))) as vcenter:
        typo = {**variables, "esxi_gpu_host": "esx02"}
        output = run_playbook("prepare_hosts", tmp_path, vcenter.env, variables=typo, succeeds=False)
        assert ("Did you mean 'esxi_gpu_hosts'?" in last_task(output), vcenter.logins) == (True, 0)
        limited = {"variables": variables, "inventory": {"all": {"hosts": {"esx02": {}}}}, "succeeds": False}
        output = run_playbook("prepare_hosts", tmp_path, vcenter.env, "--limit", "esx02", **limited)
        assert ("--limit cannot narrow it" in last_task(output), vcenter.logins) == (True, 0)
        run_playbook("prepare_hosts", tmp_path, vcenter.env, variables={**variables, "esxi_gpu_hostname": "esx02"})
        assert written_hosts(vcenter) == ["esx02"]
