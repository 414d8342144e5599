"""What the modules say about themselves, so that no test has to list them."""

from __future__ import annotations

import importlib
from unittest import mock

import pytest

from ...plugins import modules
from ...plugins.module_utils._core.io import runner
from ...plugins.plugin_utils._site_file.shapes import module_options
from .manual import MODULES, ROOT

JOURNAL_MODULES = [name for name in MODULES if "run_id" in module_options(name)]
VCENTER_READERS = [
    name
    for name in MODULES
    if "hostname" in module_options(name) and "attributes.read" in (ROOT / f"plugins/modules/{name}.py").read_text()
]


def spec_of(name):
    """The argument spec that the module's `main` hands to Ansible."""
    with mock.patch.object(runner, "_Module", side_effect=SystemExit) as constructor, pytest.raises(SystemExit):
        importlib.import_module(f"{modules.__name__}.{name}").main()
    return constructor.call_args.kwargs["argument_spec"]
