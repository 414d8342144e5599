"""The playbook audit with no site file, as a first command on a vCenter."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support.fleets import fleet, host
from ansible_collections.gpuops.vsphere.tests.support.playbooks import changed_tasks, run_playbook

NAME = "esx {{ 7 * 6 }} {% raw %}"


def test_it_needs_no_variable_and_no_name_becomes_a_template(tmp_path):
    with VCenter(fleet(host(graphics="shared"))) as vcenter:
        vcenter.state.host("esx01").name = NAME
        output = run_playbook("audit", tmp_path, {**vcenter.env, "ANSIBLE_SHOW_CUSTOM_STATS": "1"}, "--check")
        assert (vcenter.writes, vcenter.logins, vcenter.open_sessions) == ([], 2, 0)
    first = f"First broken link: host.mode, on host {NAME}."
    for part in ("Show the findings", "TASK [Summary]", "CUSTOM STATS"):
        assert first in output.partition(part)[2].partition("TASK [")[0]
    assert (changed_tasks(output), output.count("TASK ["), list(tmp_path.iterdir())) == (0, 11, [])
