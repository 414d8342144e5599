"""Which code may import which. docs/architecture.md gives the rules."""

from __future__ import annotations

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UTILS = ROOT / "plugins/module_utils"
PACKAGES = re.findall(r"^\| `(_\w+)` \|", (ROOT / "docs/architecture.md").read_text(), re.M)
SDKS = {"pyVmomi", "pyVim", "kubernetes"}
FORBIDDEN = {
    "plugins/module_utils": {"plugin_utils"},
    "plugins/modules": {"basic", "plugin_utils", *SDKS},
    "plugins": {"tests"},
    "tests/lab": {"plugins"},
}
# Each stands for whatever is below it too.
FREE_OF_IO = """
    __future__ base64 binascii bisect collections contextlib copy dataclasses datetime difflib enum fnmatch fractions
    functools hashlib heapq html ipaddress itertools json math operator re secrets typing unicodedata urllib.parse uuid
    xml.parsers.expat os.path.abspath os.path.expanduser ssl.DER_cert_to_PEM_cert ssl.PEM_cert_to_DER_cert
    ssl.PROTOCOL_TLS_CLIENT ssl.SSLContext ssl.SSLError
"""


def imports(source, package=()):
    """Each as a tuple of its parts. Only those of our own packages start with one of PACKAGES."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1] if node.level else ()
            module = node.module.split(".") if node.module else ()
            yield from ((*start, *module, alias.name) for alias in node.names)


def breaches(source, package):
    found = []
    for parts in imports(source, package):
        name, is_pure = ".".join(parts), "io" not in package
        if parts[0] in PACKAGES:
            allowed = PACKAGES.index(parts[0]) <= PACKAGES.index(package[0]) and not (is_pure and "io" in parts)
        else:
            allowed = not is_pure or any(f"{name}.".startswith(f"{entry}.") for entry in FREE_OF_IO.split())
        found += [] if allowed else [name]
    calls = (node.func for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    return found + ["open" for call in calls if getattr(call, "id", None) == "open" and "io" not in package]


def test_the_manual_lists_every_package():
    assert sorted(PACKAGES) == sorted(path.parent.name for path in UTILS.glob("*/__init__.py"))
    assert list(UTILS.glob("*.py")) == []


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_imports_only_earlier_ones_and_keeps_io_apart(package):
    files = [path.relative_to(UTILS) for path in (UTILS / package).rglob("*.py")]
    assert {
        str(path): found for path in files if (found := breaches((UTILS / path).read_text(), path.parts[:-1]))
    } == {}


@pytest.mark.parametrize(
    ("source", "package", "breach"),
    [
        ("from .._audit.rule import Gap", ("_hosts",), "_audit.rule.Gap"),
        ("from ..._rollout import driver", ("_hosts", "io"), "_rollout.driver"),
        ("from .io import facts", ("_hosts",), "_hosts.io.facts"),
        ("import os", ("_hosts",), "os"),
        ("from os import remove", ("_hosts",), "os.remove"),
        ("open('x')", ("_hosts",), "open"),
    ],
)
def test_a_breach_of_either_rule_is_noticed(source, package, breach):
    assert breaches(source, package) == [breach]


def test_a_package_has_no_code_of_its_own_so_that_ansible_packs_only_what_is_imported():
    assert {path.read_text() for path in UTILS.rglob("__init__.py")} == {""}


@pytest.mark.parametrize("layer", sorted(FORBIDDEN))
def test_imports_point_one_way(layer):
    names = {
        path: {part for name in imports(path.read_text()) for part in name} for path in (ROOT / layer).rglob("*.py")
    }
    assert names
    assert {path.name: found & FORBIDDEN[layer] for path, found in names.items() if found & FORBIDDEN[layer]} == {}
