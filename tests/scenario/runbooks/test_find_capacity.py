"""The runbook that finds free, used and idle GPUs, and frees more by moving VMs."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.support.runbooks import RUNBOOKS, Reader


def test_the_page_as_typed(make_lab, tmp_path):
    lab = make_lab(kubernetes=False)
    vcenter = lab.vcenter
    vms = [vcenter.state.vm(name) for name in ("app-esx01", "app-esx02")]
    reader = Reader(RUNBOOKS / "find-capacity.md", tmp_path, lab.env)
    reader.follow(until="1. See what is free")

    vcenter.clear_log()
    reader.env |= login(vcenter, "reader", [])
    reader.follow(until="4. Ask whether more VMs would fit")
    assert "desktop-1" in (tmp_path / "reports/gpu-capacity.html").read_text()

    reader.env |= login(vcenter, "mover", ["Resource.HotMigrate", "Resource.ColdMigrate", "Host.Config.Image"])
    reader.follow(until="5. Move the VMs")
    assert (vcenter.writes, len({vm.host.name for vm in vms})) == ([], 2)

    reader.follow()
    assert ([event.kind for event in vcenter.events], len(vcenter.writes)) == (["vm_moved"], 1)
    assert (len({vm.host.name for vm in vms}), vcenter.open_sessions) == (1, 0)


def login(vcenter, name, privileges):
    """An account with only the privileges that the page asks for."""
    user = vcenter.add_user(f"{name}@vsphere.local", privileges)
    return {"VMWARE_USER": user["username"], "VMWARE_PASSWORD": user["password"]}
