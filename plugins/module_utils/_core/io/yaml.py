"""YAML as Kubernetes reads it, with errors that quote none of it, since it may hold secrets."""

from __future__ import annotations

import json
from functools import cache
from typing import Any

from ..documents import Json
from ..errors import InvalidInput
from .libraries import missing_library

try:
    import yaml
except ImportError:
    HAS_YAML = False
else:
    HAS_YAML = True

MOST_CHARACTERS_PER_BYTE = 20


def _require_library() -> None:
    if not HAS_YAML:
        raise missing_library("PyYAML")


@cache
def _loader() -> Any:
    _require_library()
    loader: Any = type("Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
    # To Kubernetes, a date and a lone = are text.
    for tag in ("timestamp", "value", "binary"):
        loader.add_constructor(f"tag:yaml.org,2002:{tag}", yaml.SafeLoader.construct_yaml_str)
    return loader


def load_all(content: bytes | str, what: str) -> list[Any]:
    """The documents that are not empty, as plain JSON values that share nothing."""
    loader = _loader()
    try:
        documents = [document for document in yaml.load_all(content, loader) if document is not None]
        _refuse_alias_growth(documents, MOST_CHARACTERS_PER_BYTE * len(content) + 1, what)
        return list(json.loads(json.dumps(documents)))
    except (yaml.YAMLError, TypeError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InvalidInput(f"{what} is not valid YAML{f', at line {mark.line + 1}' if mark else ''}.") from None


def _refuse_alias_growth(documents: list[Any], allowance: int, what: str) -> None:
    waiting: list[Any] = [documents]
    while waiting:
        value = waiting.pop()
        if isinstance(value, (dict, list, str)):
            allowance -= len(value)
            waiting.extend(value.values() if isinstance(value, dict) else value if isinstance(value, list) else ())
        if allowance < 0:
            raise InvalidInput(f"The aliases in {what} make it over {MOST_CHARACTERS_PER_BYTE} times as large.")


def load_mapping(content: bytes | str, what: str) -> Json:
    documents = load_all(content, what)
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise InvalidInput(f"{what} must contain exactly one YAML mapping.")
    return documents[0]


def load_as_typed(content: str) -> Json:
    """The first mapping of what `load_all` has accepted, with every value as text: an unquoted 22.10 stays 22.10."""
    documents = yaml.load_all(content, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    return next(document for document in documents if document and isinstance(document, dict))


def dump(document: Json) -> str:
    _require_library()
    return str(yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=4096))


def dump_quoted(document: Json) -> str:
    """Every value in quotes, whatever another parser would take for a number."""
    _require_library()
    return str(yaml.safe_dump(document, default_style='"', width=1 << 20))
