"""What all roles and modules share in a real play: the connection's precedence, one act for each declaration, async."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import VCenter
from ansible_collections.gpuops.vsphere.tests.support.fleets import fleet, host
from ansible_collections.gpuops.vsphere.tests.support.playbooks import run_playbook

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
        defaults = {"group/gpuops.vsphere.vcenter": {**of_defaults.connection, "cluster_name": "GPU Cluster"}}
        common = {"hosts": "localhost", "gather_facts": False}
        plays = [
            {
                **common,
                "vars": variables,
                "module_defaults": defaults,
                "tasks": [{**task, "async": 120, "poll": 1}, declare("defaults")],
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


def test_over_an_inventory_a_role_acts_once_for_each_distinct_declaration(tmp_path):
    members = {
        f"node{number}": {"size": "small" if number < 3 else "large", "ansible_ssh_executable": "false"}
        for number in range(5)
    }
    plays = [
        {"hosts": "all", "gather_facts": False, "tasks": [declare("{{ size }}", when="inventory_hostname != 'node0'")]}
    ]
    with VCenter(SITE) as vcenter:
        run_playbook(plays, tmp_path, vcenter.env, inventory={"all": {"hosts": members}})
        assert (sorted(vcenter.state.vm_classes), vcenter.logins) == (["large", "small"], 2)
