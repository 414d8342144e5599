"""gpuops_plan_dest, and the permissions that check mode lists, through a real ansible-playbook."""

from __future__ import annotations

from pyVmomi import vim

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support import drivers
from ansible_collections.gpuops.vsphere.tests.support.fleets import L4
from ansible_collections.gpuops.vsphere.tests.support.plan_file import read_plan
from ansible_collections.gpuops.vsphere.tests.support.playbooks import run_playbook

TRAINER = "*trainer* | <b>[1](x)"
PINNED = {
    "devices": ["L4", {"model": "L4", "passthrough": True}],
    "vms": [{"name": TRAINER, "directpath_devices": [L4]}],
}
SIGNED = [f"{url}?token=marker-of-a-secret" for url in drivers.VIBS]
SITE = {
    "gpuops_vsphere_cluster": "GPU",
    "gpuops_plan_dest": "ticket 7/plan.md",
    "esxi_gpu_pinned_vms": "shutdown",
    "esxi_gpu_driver": {
        "vib_urls": SIGNED,
        "version": "550.54.10",
    },
}


def test_check_mode_plans_past_missing_permissions_and_a_failed_run_writes_what_it_did(tmp_path):
    dest = tmp_path / SITE["gpuops_plan_dest"]
    site = drivers.fleet("vibs", count=2, esx1=PINNED)
    site["vibs"] = [{**vib, "url": url} for vib, url in zip(site["vibs"], SIGNED)]
    with VCenter(site) as vcenter:
        older = {"vib_urls": ["https://depot.example.com/old.vib"], "version": "535.54.03"}
        variables = {**SITE, "esxi_gpu_driver": older}
        output = run_playbook("site", tmp_path, vcenter.env, "--check", variables=variables, succeeds=False)
        plan = read_plan(dest)
        assert "real run: esxi_gpu_allow_reboot, allow_downgrade." in output.rpartition("TASK [")[2]
        assert (plan.title, vcenter.writes) == ("Plan for gpuops.vsphere.site", [])
        assert [path[0] for path in plan.rows if len(path) == 1] == ["Outages", "Batches", "Changes", "Missing options"]
        assert (plan.stopped, plan.permissions) == ([TRAINER], ["esxi_gpu_allow_reboot", "allow_downgrade"])
        assert plan.batches == [["esx1"], ["esx2"]]

        vcenter.fail("EnterMaintenanceMode_Task", fault=vim.fault.InvalidState(msg="Busy."), target="esx2", times=None)
        variables = {**SITE, "esxi_gpu_allow_reboot": True}
        output = run_playbook("prepare_hosts", tmp_path, vcenter.env, variables=variables, succeeds=False)
        record = read_plan(dest)
        assert (record.title, vcenter.reboots) == ("Run of gpuops.vsphere.prepare_hosts", {"esx1": 1})
        assert record.batches == [["esx1"]]
        assert "The run failed: The rollout stopped at esx2" in record.status
        assert record.stopped == [event.name for event in vcenter.events if event.kind == "vm_stopped"] == [TRAINER]
        (installed,) = [line for line in record.changes if "-> 550.54.10" in line and "host driver" in line]
        assert installed.startswith("esx1: ")
        assert installed in output.rpartition("TASK [")[2]
        for secret in ("marker-of-a-secret", vcenter.env["VMWARE_PASSWORD"]):
            assert secret not in dest.read_text()
