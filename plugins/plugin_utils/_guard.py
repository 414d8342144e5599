"""Keeps what runs on the controller from ending in a traceback."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.display import Display
from jinja2 import TemplateError

from ..module_utils._core.io.unexpected import failure_of

# Ansible explains these itself, and uses some of them for control flow.
ANSIBLES_OWN = (AnsibleError, TemplateError)


def guarded(run: Callable[..., dict[str, Any]]) -> Callable[..., dict[str, Any]]:
    """For an action's `run`, which then fails as a module does."""

    @wraps(run)
    def guarded_run(*args: Any, **options: Any) -> dict[str, Any]:
        try:
            return run(*args, **options)
        except ANSIBLES_OWN:
            raise
        except Exception as error:
            return {"failed": True, "changed": False, "changes": [], **failure_of(error, Display().verbosity)}

    return guarded_run


def error_text(error: Exception) -> str:
    """For a plugin that can only raise a text."""
    failure = failure_of(error, Display().verbosity)
    return f"{failure['msg']} (error_code: {failure['error_code']})\n{failure.get('traceback', '')}".rstrip()
