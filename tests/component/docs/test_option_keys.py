"""An option that takes a mapping lists its keys as `suboptions`, so that ansible-doc and the site file know them.

Where a short form is allowed too, the option is `raw` and the module checks the keys with `known_keys`. Ansible does
not compare those with the documentation, so these tests do.
"""

from __future__ import annotations

import ast
import re

import pytest
import yaml

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.text import as_list
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._site_file.shapes import module_options
from ansible_collections.gpuops.vsphere.tests.support.manual import MODULES, ROOT
from ansible_collections.gpuops.vsphere.tests.support.module_kinds import spec_of

from .test_examples import calls_in, module_of

# The user, a vendor or another module chooses the keys of these.
FREE_KEYS = {
    "dpp.dvx.parameters",
    "dpp_capacity.new_nodes.planned_namespaces",
    "dpp_capacity.new_nodes.planned_vm_classes",
    "gpu_driver.components",
    "gpu_graphics.assume_passthrough",
    "gpu_operator.planned_host_drivers",
    "gpu_operator.values",
    "host_rollout_info.assume_hosts",
    "kubeflow.image_overrides",
    "network_operator.policy",
    "network_operator.values",
    "plan_file.missing",
    "supervisor_namespace.assume_deleted_nodes",
    "tkg_cluster.node_pools.labels",
    "tkg_cluster.variables",
    "tkg_standalone_cluster.config",
    "vm_class_pci.assume_bindings",
}


def flattened(options, above):
    for name, option in options.items():
        yield f"{above}.{name}", option
        yield from flattened(option.get("options", {}), f"{above}.{name}")


def mappings_in(values, above):
    for name, value in values.items():
        for item in as_list(value):
            if isinstance(item, dict):
                yield f"{above}.{name}"
                yield from mappings_in(item, f"{above}.{name}")


def without_keys(module, options, examples=()):
    """An option takes a mapping if its type, its description or an example says so."""
    shown = {path for example in examples for path in mappings_in(example, module)}
    return {
        path
        for path, option in flattened(options, module)
        if not option.get("options")
        and (
            "dict" in (option.get("type"), option.get("elements"))
            or (option.get("type") == "raw" and re.search(r"\bmappings?\b", str(option.get("description"))))
            or path in shown
        )
    }


@pytest.mark.parametrize(
    ("option", "example"),
    [
        ({"type": "dict"}, {}),
        ({"type": "list", "elements": "dict"}, {}),
        ({"type": "raw", "description": ["A name, or a mapping with C(name)."]}, {}),
        ({"type": "raw"}, {"outer": {"disks": ["a", {"name": "b"}]}}),
    ],
)
def test_a_mapping_without_documented_keys_is_found(option, example):
    assert without_keys("m", {"outer": {"type": "dict", "options": {"disks": option}}}, [example]) == {"m.outer.disks"}


@pytest.mark.parametrize("name", MODULES)
def test_every_mapping_option_documents_its_keys(name):
    examples = [options for called, options in calls_in(yaml.safe_load(module_of(name).EXAMPLES)) if called == name]
    free = {path for path in FREE_KEYS if path.startswith(f"{name}.")}
    # The keys of an item are the module's own options.
    found = without_keys(name, module_options(name), examples)
    assert {path for path in found if path.split(".")[1] != "items"} == free


def keys_that_modules_check():
    for path in ROOT.glob("plugins/module_utils/**/*.py"):
        source = path.read_text()
        nodes = list(ast.walk(ast.parse(source))) if "known_keys(" in source else []
        named = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
        for node in nodes:
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "known_keys":
                keys = named.get(ast.unparse(node.args[1]), node.args[1])
                if isinstance(keys, ast.Tuple):
                    yield tuple(sorted(ast.literal_eval(keys)))


def test_the_keys_that_ansible_does_not_check_are_those_that_the_modules_check():
    documented = set()
    for name in (name for name in MODULES if hasattr(module_of(name), "main")):
        spec = dict(flattened(spec_of(name), name))
        documented |= {
            tuple(sorted(option["options"]))
            for path, option in flattened(module_options(name), name)
            if option.get("options") and "options" not in spec.get(path, {})
        }
    assert ("limit_mb", "name") in documented
    assert documented == set(keys_that_modules_check())
