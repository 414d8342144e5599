"""The shape of modules and roles, and the lists that have to follow the modules and roles."""

from __future__ import annotations

import ast
import re
from pathlib import Path

import pytest
import yaml

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.shapes import module_options

ROOT = Path(__file__).parents[2]
MODULES = {path.stem: path.read_text() for path in ROOT.glob("plugins/modules/[!_]*.py")}
ACTION_ONLY = {"plan_file", "site_check"}


@pytest.mark.parametrize("name", sorted(MODULES))
def test_every_module_has_the_same_skeleton(name):
    source = MODULES[name]
    assert source.startswith(MODULES["vcenter_info"].partition("DOCUMENTATION")[0])
    body = ast.parse(source).body
    documentation, code = body[1:4], body[4:]
    assert [node.targets[0].id for node in documentation] == ["DOCUMENTATION", "EXAMPLES", "RETURN"]
    if name in ACTION_ONLY:
        assert code == []
        return
    functions = [node.name for node in code if isinstance(node, ast.FunctionDef)]
    assert "make_plan" in functions
    assert functions[-1] == "main"
    assert not any(isinstance(node, (ast.ClassDef, ast.While)) for top in code for node in ast.walk(top))
    assert source.endswith('if __name__ == "__main__":\n    main()\n')


def modules_with(fragment):
    return {name for name, source in MODULES.items() if f"  - gpuops.vsphere.{fragment}\n" in source}


def test_every_module_with_a_connection_is_grouped_and_routed():
    runtime = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())
    groups = {name: set(members) for name, members in runtime["action_groups"].items()}
    assert groups == {"vcenter": modules_with("vcenter"), "kubernetes": modules_with("kubernetes")}
    assert set(runtime["plugin_routing"]["modules"]) >= (groups["vcenter"] | groups["kubernetes"]) - {"vcenter_info"}


def test_the_action_plugin_can_tell_by_its_options_what_a_module_needs():
    def taking(option):
        return {name for name in MODULES if option in module_options(name)}

    assert (taking("hostname"), taking("supervisor")) == (modules_with("vcenter"), modules_with("kubernetes"))
    assert taking("run_id") == {name for name, source in MODULES.items() if "journal_spec()" in source}


@pytest.mark.parametrize("role", sorted(path.name for path in (ROOT / "roles").iterdir()))
def test_a_roles_defaults_specs_and_readme_name_the_same_variables(role):
    folder = ROOT / "roles" / role
    specified = set(
        yaml.safe_load((folder / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]["options"]
    )
    assert set(yaml.safe_load((folder / "defaults/main.yml").read_text())) <= specified
    assert specified <= set(re.findall(r"`(\w+)`", (folder / "README.md").read_text()))


def test_the_readme_names_every_module_role_and_playbook():
    named = set(re.findall(r"`(\w+)`", (ROOT / "README.md").read_text()))
    offered = {
        *MODULES,
        *(path.name for path in (ROOT / "roles").iterdir()),
        *(path.stem for path in ROOT.glob("playbooks/*.yml")),
    }
    assert offered - named == set()
