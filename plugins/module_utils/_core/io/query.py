"""The `query` option of read modules."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..errors import InvalidInput
from .libraries import missing_library


def compile_query(expression: str | None) -> Callable[[Any], Any]:
    """Compiled before any connection is made, so that a typing error costs nothing."""
    if expression is None:
        return lambda data: None
    try:
        import jmespath
        from jmespath.exceptions import JMESPathError
    except ImportError:
        raise missing_library("jmespath") from None

    try:
        compiled = jmespath.compile(expression)
    except JMESPathError as error:
        raise InvalidInput(f"query is not valid JMESPath: {error}") from None

    def search(data: Any) -> Any:
        try:
            return compiled.search(data)
        except (JMESPathError, TypeError) as error:
            raise InvalidInput(f"query cannot be applied to this result: {error}") from None

    return search
