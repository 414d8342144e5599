"""The runbook for a rollout that stopped, with and without its optional step."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.support.plan_file import read_plan
from ansible_collections.gpuops.vsphere.tests.support.runbooks import RUNBOOKS, Reader

OLD, NEW = "580.65.05", "595.58.02"
RETURN, CONTINUE = "3. Return the host to service, if the fix has to wait", "4. Continue the rollout"


@pytest.mark.parametrize("returns_the_host", [True, False], ids=["every step", "without step 3"])
def test_the_page_as_typed(make_lab, tmp_path, returns_the_host):
    lab = make_lab(kubernetes=False)
    vcenter, state = lab.vcenter, lab.vcenter.state
    hosts = [state.host(f"esx0{number}.example.com") for number in (1, 2, 3, 4)]
    esx01, esx02 = hosts[:2]
    reader = Reader(RUNBOOKS / "recover-a-rollout.md", tmp_path, lab.env)

    def drivers():
        return [host.driver.partition("-")[0] for host in hosts]

    def unfinished():
        return [host for host in hosts if host.in_maintenance or state.custom_value(host, "gpuops.journal")]

    stopped = reader.follow(until="1. See where it stopped")
    assert (drivers(), unfinished(), esx02.in_maintenance) == ([NEW, OLD, OLD, OLD], [esx02], True)
    assert " ".join(stopped.rpartition("fatal:")[2].split()).count("Fix the cause") == 1
    moved = {event.name for event in vcenter.events if event.kind == "vm_moved"}
    assert set(read_plan(tmp_path / "done.md").migrated) == moved >= {"app-esx01", "app-esx02"}

    vcenter.clear_log()
    reader.follow(until=RETURN)
    assert vcenter.writes == []

    if returns_the_host:
        reader.follow(until=CONTINUE)
        assert (drivers(), unfinished(), vcenter.reboots) == ([NEW, OLD, OLD, OLD], [], {esx01.name: 1})
    else:
        reader.skip_to(CONTINUE)

    reader.follow(until="5. Verify")
    assert (drivers(), unfinished()) == ([NEW] * 4, [])
    assert (vcenter.reboots, vcenter.peak_hosts_out("GPU Cluster")) == ({host.name: 1 for host in hosts}, 1)
    assert [vm.name for vm in state.vms if not vm.running] == []

    vcenter.clear_log()
    reader.follow()
    assert vcenter.writes == []
