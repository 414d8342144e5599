"""What each variable of a site file may hold, out of the roles' argument specs and the modules' documentation.

A shape is an option of an argument spec. In a role's meta/shapes.yml it can also have:

    module    the options of these modules, or with `module.option` the suboptions of that option
    only      of those, no others
    without   of those, not these
    options   further keys, or more detail on those of the module
    values    the shape of every value of a mapping whose keys are free
"""

from __future__ import annotations

import ast
import importlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ansible.module_utils.common.yaml import yaml_load

from ... import doc_fragments
from ...module_utils._core.text import as_list

Shape = dict[str, Any]

ROOT = Path(__file__).resolve().parents[3]
CONNECTION_OPTIONS = ("hostname", "username", "password", "port", "validate_certs", "ca_path")
SCOPE_OPTIONS = ("datacenter", "cluster")


def role_names() -> list[str]:
    return sorted(path.parents[1].name for path in ROOT.glob("roles/*/meta/argument_specs.yml"))


def argument_spec(role: str) -> dict[str, Shape]:
    return dict(_read_meta(role, "argument_specs.yml")["argument_specs"]["main"]["options"])


def role_variables(role: str) -> dict[str, Shape]:
    details = _read_meta(role, "shapes.yml")
    return {name: _refined(spec, details.get(name, {})) for name, spec in argument_spec(role).items()}


def shared_variables() -> dict[str, Shape]:
    """Those that belong to no role."""
    options = _options_in(_fragment("vcenter"))
    return {
        **{f"gpuops_vcenter_{name}": options[name] for name in CONNECTION_OPTIONS},
        **{
            f"gpuops_vsphere_{name}": {"type": "raw", "description": f"The default {name} of every role."}
            for name in SCOPE_OPTIONS
        },
        "gpuops_plan_dest": {
            "type": "path",
            "description": "A Markdown file for the plan (in check mode) or for the record of a real run.",
        },
        "gpuops_export_dest": {"type": "path", "description": "The folder that the playbook export writes into."},
        "gpuops_export_anonymize": {"type": "bool", "description": "Whether export anonymizes the snapshot."},
    }


def all_variables() -> dict[str, Shape]:
    of_roles = {name: shape for role in role_names() for name, shape in role_variables(role).items()}
    return {**shared_variables(), **of_roles}


def variable_names() -> list[str]:
    """Quicker than all_variables, since it reads no module."""
    return [*shared_variables(), *(name for role in role_names() for name in argument_spec(role))]


@cache
def module_options(module: str) -> dict[str, Shape]:
    source = ast.parse((ROOT / "plugins" / "modules" / f"{module}.py").read_text(encoding="utf-8"))
    assignments = {ast.unparse(node.targets[0]): node.value for node in source.body if isinstance(node, ast.Assign)}
    documentation = yaml_load(ast.literal_eval(assignments["DOCUMENTATION"]))
    options: dict[str, Shape] = {}
    for fragment in documentation.get("extends_documentation_fragment", ()):
        options = _merged(options, _options_in(_fragment(fragment.removeprefix("gpuops.vsphere."))))
    return _merged(options, _options_in(documentation))


def keys_of(shape: Mapping[str, Any]) -> dict[str, Shape]:
    """By every name that they go by."""
    options = shape.get("options", {})
    return {**{alias: option for option in options.values() for alias in option.get("aliases", ())}, **options}


def _read_meta(role: str, name: str) -> Any:
    path = ROOT / "roles" / role / "meta" / name
    return yaml_load(path.read_text(encoding="utf-8")) if path.exists() else {}


def _fragment(name: str) -> Any:
    file, dot, section = name.partition(".")
    texts = importlib.import_module(f"{doc_fragments.__name__}.{file}").ModuleDocFragment
    return yaml_load(getattr(texts, section.upper() if dot else "DOCUMENTATION"))


def _options_in(documentation: Mapping[str, Any], key: str = "options") -> dict[str, Shape]:
    options = {}
    for name, option in (documentation.get(key) or {}).items():
        options[name] = {field: value for field, value in option.items() if field != "suboptions"}
        if "suboptions" in option:
            options[name]["options"] = _options_in(option, "suboptions")
    return options


def _merged(first: Mapping[str, Shape], second: Mapping[str, Shape]) -> dict[str, Shape]:
    """An option that both have takes the keys of both."""
    merged = dict(first)
    for name, option in second.items():
        earlier = first.get(name, {})
        merged[name] = {**earlier, **option}
        if "options" in earlier and "options" in option:
            merged[name]["options"] = _merged(earlier["options"], option["options"])
    return merged


def _refined(base: Mapping[str, Any], detail: Mapping[str, Any]) -> Shape:
    options = dict(base.get("options", {}))
    for reference in as_list(detail.get("module", [])):
        module, *path = reference.split(".")
        found = module_options(module)
        for name in path:
            found = found[name]["options"]
        options = _merged(options, found)
    kept = set(detail.get("only", options)) - set(detail.get("without", ()))
    options = {name: option for name, option in options.items() if name in kept}
    options.update({name: _refined(options.get(name, {}), more) for name, more in detail.get("options", {}).items()})
    shape = {**base, **{key: value for key, value in detail.items() if key not in ("module", "only", "without")}}
    if options:
        shape["options"] = options
    if "values" in detail:
        shape["values"] = _refined({"type": "dict"}, detail["values"])
    return shape
