"""What joins the roles' YAML to Python and to each other, which no linter sees."""

from __future__ import annotations

import inspect
import re

import pytest
import yaml
from jinja2 import Environment, nodes

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles.functions import FUNCTIONS
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.shapes import keys_of, module_options
from ansible_collections.gpuops.vsphere.tests.support.manual import ROOT

ROLES = sorted(path.name for path in ROOT.glob("roles/*/"))
FILES = sorted([*ROOT.glob("playbooks/**/*.yml"), *ROOT.glob("roles/*/tasks/*.yml"), *ROOT.glob("roles/*/vars/*.yml")])


def texts(value):
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)
    elif isinstance(value, str):
        yield value


def calls():
    for path in FILES:
        for text in (text for text in texts(yaml.safe_load(path.read_text())) if "role_logic" in text):
            tree = Environment().parse(text if "{{" in text else f"{{{{ {text} }}}}")
            yield from (node for node in tree.find_all(nodes.Filter) if node.name.endswith("role_logic"))


def test_every_call_of_role_logic_fits_its_function_and_every_function_is_called():
    found = list(calls())
    assert len(found) == sum(path.read_text().count("role_logic(") for path in FILES) <= 30
    assert {call.args[0].value for call in found} == set(FUNCTIONS)
    for call in found:
        name, *arguments = call.args
        keywords = {keyword.key: keyword.value for keyword in call.kwargs}
        inspect.signature(FUNCTIONS[name.value]).bind(call.node, *arguments, **keywords)


@pytest.mark.parametrize("role", ROLES)
def test_only_a_role_itself_uses_its_private_variables(role):
    others = [path for path in FILES if ROOT / "roles" / role not in path.parents]
    assert [path for path in others if re.search(rf"\b__{role}_", path.read_text())] == []


def test_a_namespace_is_proved_with_every_login_option_that_its_item_has():
    variables = yaml.safe_load((ROOT / "roles/gpu_namespace/vars/main.yml").read_text())
    of_items = keys_of({"options": module_options("supervisor_namespace")})
    of_login = keys_of(module_options("tkg_cluster_info")["supervisor"])
    assert set(variables["__gpu_namespace_login_keys"]) == set(of_items) & set(of_login)
