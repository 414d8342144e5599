"""Works around differences in templating before ansible-core 2.19."""

from __future__ import annotations

import re
from typing import Any

from ansible.release import __version__ as CORE_VERSION

from ..module_utils._core.text import version_numbers


def with_nulls(variables: Any) -> Any:
    """A variable whose template gives null arrives as an empty string."""
    if version_numbers(CORE_VERSION) >= (2, 19) or not isinstance(variables, dict):
        return variables
    return {key: None if value == "" else value for key, value in variables.items()}


def undefined_variable(ansibles_text: str) -> str | None:
    """Ansible's own text quotes the whole value that refers to the variable, with any secrets in it."""
    names = re.findall(r"'(\w+)' is undefined", ansibles_text)
    return f"The variable '{names[-1]}' is undefined." if names else None
