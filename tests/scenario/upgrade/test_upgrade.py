"""One run of the playbook site takes the busy estate's hosts and guests from 570 to 580."""

from __future__ import annotations

import re

import yaml

from ansible_collections.gpuops.vsphere.tests.support.draining import EagerClock
from ansible_collections.gpuops.vsphere.tests.support.plan_file import read_plan
from ansible_collections.gpuops.vsphere.tests.support.playbooks import ROOT, published, run_playbook
from ansible_collections.gpuops.vsphere.tests.support.upgrade import HOSTS, SITE, Estate, assert_validated, busy_fleet

FLAGS = ("-e", f"@{ROOT / 'tests/lab/demo-vars.yml'}", "-e", f"@{SITE}")


def hook(folder, name):
    """A user's task file that notes what it was given, and when. The second has the name of one of the role's own."""
    note = {"msg": f"HOOK {name} {{{{ esxi_gpu_batch.hosts | join }}}} {{{{ esxi_gpu_batch.outages | length }}}}."}
    (folder / f"{name}.yml").write_text(yaml.safe_dump([{"name": "Tell monitoring", "ansible.builtin.debug": note}]))
    return f"{name}.yml"


def test_the_plan_names_exactly_the_outages_of_an_upgrade_that_keeps_every_budget(make_lab, tmp_path, monkeypatch):
    EagerClock(monkeypatch)
    lab = make_lab(fleet=busy_fleet())
    estate = Estate(lab, monkeypatch)
    env = {**lab.env, "ANSIBLE_SHOW_CUSTOM_STATS": "true"}
    hooks = {"esxi_gpu_before_batch": hook(tmp_path, "before"), "esxi_gpu_after_batch": hook(tmp_path, "stop")}

    checked = run_playbook("site", tmp_path, env, *FLAGS, "--check", variables={**hooks, "gpuops_plan_dest": "plan.md"})
    assert (lab.vcenter.writes, lab.supervisor.writes, "HOOK" in checked) == ([], [], False)
    output = run_playbook("site", tmp_path, env, *FLAGS, variables={**hooks, "gpuops_plan_dest": "done.md"})
    estate.assert_upgraded()

    plan, done = read_plan(tmp_path / "plan.md"), read_plan(tmp_path / "done.md")
    for told in (plan, done):
        assert sorted(told.stopped) == sorted(estate.happened("vm_stopped"))
        assert set(told.migrated) == set(estate.happened("vm_moved"))
        assert told.batches == [[name] for name in estate.happened("went_down")]
    assert len([name for name in plan.migrated if name.startswith("desk-")]) == 18

    summary = published(output)
    (drained,) = [vm for vm in summary["outages"] if vm.get("drained")]
    assert (drained["node"], drained["kubernetes_cluster"]) == (estate.pinned, "inference")
    assert_validated(summary["nodes"])
    gpu_nodes = [name for offered in estate.gpus for name in offered]
    restarts = " ".join(
        line for line in (tmp_path / "plan.md").read_text().splitlines() if "restart the driver" in line
    )
    assert [name for name in gpu_nodes if name not in restarts] == []

    stops = {"h01.example.com": 1, "h02.example.com": 2}
    calls = re.findall(r"HOOK (\w+ \S+ \d+)\.", output)
    assert calls == [f"{name} {host} {stops.get(host, 0)}" for host in HOSTS for name in ("before", "stop")]
    assert lab.vcenter.connection["password"] not in checked + output
