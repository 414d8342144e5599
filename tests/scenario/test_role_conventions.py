"""What all roles and modules share in a real play: the connection's precedence, one act for each declaration, async."""

from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support.fleets import fleet, host
from ansible_collections.gpuops.vsphere.tests.support.playbooks import ROOT, run_playbook

SITE = fleet(host(), cluster={"supervisor": True})


def declare(name, **more):
    classes = [{"name": name, "cpu_count": 2, "memory_mb": 4096}]
    role = {"name": "gpuops.vsphere.gpu_vm_class"}
    return {"ansible.builtin.include_role": role, "vars": {"gpu_vm_class_classes": classes}, **more}


def test_task_then_module_defaults_then_variables_then_environment(tmp_path):
    with VCenter(SITE) as of_task, VCenter(SITE) as of_defaults, VCenter(SITE) as of_variables, VCenter(SITE) as of_env:
        variables = {f"gpuops_vcenter_{name}": value for name, value in of_variables.connection.items()}
        task = {
            "gpuops.vsphere.vm_class_pci": {"name": "task", "cpu_count": 2, "memory_mb": 4096, **of_task.connection}
        }
        # It gets no further than vCenter, which is asked for the Supervisor's address.
        lookup = {"gpuops.vsphere.tkg_cluster_info": {"namespace": "ml", "supervisor": {"cluster": "Absent"}}}
        defaults = {"group/gpuops.vsphere.vcenter": {**of_defaults.connection, "cluster_name": "GPU Cluster"}}
        common = {"hosts": "localhost", "gather_facts": False}
        plays = [
            {
                **common,
                "vars": variables,
                "module_defaults": defaults,
                "tasks": [{**task, "async": 120, "poll": 1}, declare("defaults"), {**lookup, "failed_when": False}],
            },
            {**common, "vars": variables, "tasks": [declare("variables")]},
            {**common, "tasks": [declare("environment")]},
        ]
        # Listed in the inventory, localhost would get the system's Python.
        run_playbook(
            plays, tmp_path, of_env.env, inventory={"all": {"hosts": {"localhost": {"ansible_connection": "local"}}}}
        )
        found = [list(vcenter.state.vm_classes) for vcenter in (of_task, of_defaults, of_variables, of_env)]
        assert found == [["task"], ["defaults"], ["variables"], ["environment"]]
        assert (of_defaults.logins > 1, of_variables.logins, of_env.logins) == (True, 1, 1)


def test_over_an_inventory_a_role_acts_once_for_each_distinct_declaration_and_vcenter(tmp_path):
    with VCenter(SITE) as east, VCenter(SITE) as west:
        places = [("small", east)] * 3 + [("large", east)] * 2 + [("small", west)]
        members = {
            f"node{number}": {"size": size, "login": vcenter.connection, "ansible_ssh_executable": "false"}
            for number, (size, vcenter) in enumerate(places)
        }
        play = {
            "hosts": "all",
            "gather_facts": False,
            "module_defaults": {"group/gpuops.vsphere.vcenter": "{{ login }}"},
            "tasks": [declare("{{ size }}", when="inventory_hostname != 'node0'")],
        }
        run_playbook([play], tmp_path, {}, inventory={"all": {"hosts": members}})
        found = [(sorted(vcenter.state.vm_classes), vcenter.logins) for vcenter in (east, west)]
        assert found == [(["large", "small"], 2), (["small"], 1)]


@pytest.mark.parametrize("playbook", sorted(path.stem for path in ROOT.glob("playbooks/*.yml")))
def test_a_playbook_that_a_limit_would_skip_fails(tmp_path, playbook):
    inventory = {"all": {"hosts": {"esx02": {}}}}
    output = run_playbook(playbook, tmp_path, {}, "--limit", "esx02", inventory=inventory, succeeds=False)
    assert "--limit cannot narrow it" in output
