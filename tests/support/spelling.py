"""The checks of site_check, on variables as they are written, with no template rendered."""

from __future__ import annotations

from ...plugins.plugin_utils._site_file.shapes import all_variables
from ...plugins.plugin_utils._site_file.spelling import judged_near_misses, misspelt_keys


def near_misses(variables, ours):
    _errors, warnings = judged_near_misses(variables, ours, in_effect=())
    return warnings


def problems(variables):
    ours = all_variables()
    misspelt = [text for name, shape in ours.items() for text in misspelt_keys(variables.get(name), shape, name)]
    return misspelt + near_misses(variables, list(ours))
