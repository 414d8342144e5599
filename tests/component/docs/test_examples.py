"""Every task that the plugins' EXAMPLES and the manual show is valid for the module that it calls."""

from __future__ import annotations

import importlib
import re
from unittest import mock

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.io import runner
from ansible_collections.gpuops.vsphere.tests.support.manual import MODULES, PAGES, ROOT, yaml_blocks

PREFIX = "gpuops.vsphere."
STAND_INS = {"bool": True, "int": 1, "float": 1, "list": [], "dict": {}}


def module_of(name):
    return importlib.import_module(f"ansible_collections.gpuops.vsphere.plugins.modules.{name}")


def validator_of(name):
    """The module's real argument spec and its rules, as its `main` hands them over."""
    module = module_of(name)
    if not hasattr(module, "main"):
        return yaml.safe_load(module.DOCUMENTATION)["options"], {}
    with mock.patch.object(runner, "_Module", side_effect=SystemExit) as constructor, pytest.raises(SystemExit):
        module.main()
    rules = dict(constructor.call_args.kwargs)
    del rules["supports_check_mode"]
    return rules.pop("argument_spec"), rules


def without_templates(options, spec):
    """What a template gives is not known here, so it stands for any valid value."""
    plain = {}
    for key, value in options.items():
        option = spec.get(key, {})
        if isinstance(value, str) and "{{" in value:
            value = (option.get("choices") or [STAND_INS.get(option.get("type"), "text")])[0]
        elif option.get("options") and isinstance(value, dict):
            value = without_templates(value, option["options"])
        elif option.get("options") and isinstance(value, list):
            value = [without_templates(item, option["options"]) for item in value]
        plain[key] = value
    return plain


def calls_in(node):
    if isinstance(node, list):
        for item in node:
            yield from calls_in(item)
    elif isinstance(node, dict):
        for key, value in node.items():
            if str(key).startswith(PREFIX):
                yield key.removeprefix(PREFIX), value or {}
            elif key != "module_defaults":
                yield from calls_in(value)


def problems(name, options):
    spec, rules = validator_of(name)
    return ArgumentSpecValidator(spec, **rules).validate(without_templates(options, spec)).error_messages


def test_a_wrong_example_is_found():
    assert problems("gpu_graphics", {"graphics_type": "direct"})
    assert problems("gpu_node_info", {"supervisor": {"name_space": "{{ namespace }}"}})
    assert problems("gpu_passthrough", {"cluster": "GPU Cluster"})


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_examples(name):
    calls = list(calls_in(yaml.safe_load(module_of(name).EXAMPLES)))
    assert name in {called for called, options in calls}
    assert [(called, found) for called, options in calls if (found := problems(called, options))] == []


def test_the_tasks_of_the_manual_and_the_example_playbooks():
    sources = [(page, block) for page in PAGES if "reference" not in page.parts for block in yaml_blocks(page)]
    sources += [(path, path.read_text()) for path in ROOT.glob("examples/**/*.yml")]
    calls = [
        (path.name, *call)
        for path, text in sources
        for call in calls_in(list(yaml.safe_load_all(re.sub(r"!(vault|unsafe)\b", "", text))))
    ]
    assert len(calls) > 5
    assert [(page, name, found) for page, name, options in calls if (found := problems(name, options))] == []


@pytest.mark.parametrize("name", MODULES)
def test_examples_use_fully_qualified_names(name):
    def tasks(items):
        for item in items:
            nested = [task for key in ("tasks", "block", "rescue", "always") for task in item.get(key, ())]
            yield from tasks(nested) if nested else [item]

    examples = list(tasks(yaml.safe_load(module_of(name).EXAMPLES)))
    assert examples
    assert [task for task in examples if not any(key.count(".") == 2 for key in task)] == []
