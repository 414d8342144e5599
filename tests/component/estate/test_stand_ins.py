"""What a task names is there when it asks, and the summary tells what the task did."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.lab.estate.stand_ins import StandIns
from ansible_collections.gpuops.vsphere.tests.lab.estate.summary import moment_of, summary
from ansible_collections.gpuops.vsphere.tests.support.gpu_fleets import lab_fleet, lab_host
from ansible_collections.gpuops.vsphere.tests.support.modules import succeeds
from ansible_collections.gpuops.vsphere.tests.support.snapshots import state_from, write_snapshot

VIBS = [
    "https://files.invalid/NVD_bootbank_NVD-VMware_ESXi_8.0.0_Driver_595.58.02-1OEM.800.1.0.20613240.vib",
    "https://files.invalid/NVD_bootbank_nvdgpumgmtdaemon_595.58.02-1OEM.700.1.0.15843807.vib",
]


def question(module, **options):
    return {"task": {"_ansible_module_name": f"gpuops.vsphere.{module}", "cwd": "/", **options}}


def test_vibs_that_no_server_has_are_installed_on_the_copy(start_vcenter, tmp_path):
    original = start_vcenter(lab_fleet(lab_host("esx")), "8.0.3")
    copy = start_vcenter(state_from(write_snapshot(original.connection, tmp_path / "snapshot.json")))
    options = {"vib_urls": VIBS, "version": "595.58.02"}
    StandIns(copy.state, None).hear(question("gpu_driver", **options))

    succeeds("gpu_driver", esxi_hostname="esx", allow_reboot=True, **options)

    assert copy.state.host("esx").driver == "595.58.02-1OEM.800.1.0.20613240"
    assert not succeeds("gpu_driver", esxi_hostname="esx", check=True, **options)["changed"]


def test_the_summary_of_a_shift_has_the_vms_and_the_capacity(start_vcenter, tmp_path):
    batch = {"name": "batch", "vgpus": ["nvidia_l4-24c"], "power_state": "poweredOff", "memory_mb": 65536}
    original = start_vcenter(lab_fleet(lab_host("desk", "nvidia_l4-4q", "nvidia_l4-4q", vms=[batch])))
    copy = start_vcenter(state_from(write_snapshot(original.connection, tmp_path / "snapshot.json")))
    before = moment_of(copy.state)

    succeeds("gpu_vm_pool", vms=["desk-*"], state="stopped")
    succeeds("gpu_vm_pool", vms=["batch"])

    text = " ".join(summary(copy.state, before, len(copy.writes), {}).split())
    assert "Hosts rebooted: 0 VMs moved: 0 VMs stopped: 2 (" in text
    assert "VMs started: 1 (batch) VMs that ran before and are off now: 2 (desk-1, desk-2)" in text
    assert "GPU nvidia_l4-4q 2 / 4 0 / 0 GPU nvidia_l4-24c 0 / 0 1 / 0" in text


def test_a_kubeconfig_is_put_back_even_after_a_simulation_that_was_killed(demo, tmp_path):
    real, new = tmp_path / "real", tmp_path / "new"
    real.write_text("the real login")
    for stand_ins in (StandIns(demo.state, None), StandIns(demo.state, None)):
        for path in (real, new):
            stand_ins.hear(question("supervisor_kubeconfig", dest=str(path)))
        real.write_text("the lab's login")
    new.write_text("the lab's login")

    stand_ins.restore_kubeconfigs()

    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"real": "the real login"}
