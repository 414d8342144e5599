"""Which modules are of which kind, by their own documentation, so that no test has to list them."""

from __future__ import annotations

from ...plugins.plugin_utils._site_file.shapes import module_options
from .manual import MODULES, ROOT

JOURNAL_MODULES = [name for name in MODULES if "run_id" in module_options(name)]
VCENTER_READERS = [
    name
    for name in MODULES
    if "hostname" in module_options(name) and "attributes.read" in (ROOT / f"plugins/modules/{name}.py").read_text()
]
