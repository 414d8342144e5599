"""Habits of Ansible that every role's task files have to allow for."""

from __future__ import annotations

import yaml

from ansible_collections.gpuops.vsphere.tests.support.playbooks import ROOT

TASK_FILES = {str(path.relative_to(ROOT)): path.read_text() for path in ROOT.glob("roles/*/tasks/*.yml")}


def tasks_in(items):
    for task in items:
        yield task
        for section in ("block", "rescue", "always"):
            yield from tasks_in(task.get(section, ()))


def test_no_loop_variable_that_ansible_prints_is_private():
    printed = [
        (file, task["loop_control"].get(key, ""))
        for file, text in TASK_FILES.items()
        for task in tasks_in(yaml.safe_load(text))
        if "loop_control" in task and "ansible.builtin.include_tasks" not in task
        for key in ("loop_var", "index_var")
    ]
    assert printed
    assert [(file, name) for file, name in printed if name.startswith("_")] == []


def test_no_task_relies_on_ansible_check_mode_alone_since_it_misses_the_keyword():
    lines = [(file, line) for file, text in TASK_FILES.items() for line in text.splitlines()]
    assert lines
    assert [
        file for file, line in lines if "ansible_check_mode" in line.replace("default(ansible_check_mode)", "")
    ] == []
