"""Whatever a name holds, the exported file gives it back as the same text."""

from __future__ import annotations

import random

import pytest
import yaml

from ansible_collections.gpuops.vsphere.plugins.module_utils._estate.site_text import (
    Comment,
    Template,
    comments,
    render,
)

PIECES = [
    *(
        "{{ 7 * 7 }}",
        "{% if %}",
        "{# c #}",
        "#jinja2:",
        "'",
        '"',
        "\\",
        ": ",
        " #",
        "- ",
        ",",
        "[",
        "}",
        "!",
        "&a",
        "*",
    ),
    *("\n", "\r", "\t", "\0", "\x7f", "\x85", "\xa0", "\u2028", "\ufeff", "\u202e", "\U000e0001", " ", "%", "?", "|"),
    *(
        "研究",
        "é",
        "e\u0301",
        "🚀",
        "no",
        "Null",
        "~",
        "007",
        "1.30",
        "1e3",
        ".inf",
        "0000:41:00.0",
        "2024-01-01",
        "<<",
        "x",
    ),
]


class Loader(yaml.SafeLoader):
    """Marks the text that Ansible would evaluate."""


def _text(loader, node):
    return f"template {node.value}" if any(start in node.value for start in ("{{", "{%", "{#")) else node.value


Loader.add_constructor("!unsafe", lambda loader, node: node.value)
Loader.add_constructor("tag:yaml.org,2002:str", _text)


@pytest.mark.parametrize("seed", range(3))
def test_any_name_stays_text_as_a_key_a_value_and_a_comment(seed):
    dice = random.Random(seed)
    for name in [*PIECES, "x" * 1100, *("".join(dice.choices(PIECES, k=dice.randint(2, 5))) for _number in range(60))]:
        plain = {"list": [name, {"name": name, "more": [{name: name}]}], "by_name": {name: {"short": [name]}}}
        assert yaml.load(render({**comments(name), **plain}), Loader) == plain


def test_only_a_template_is_evaluated_and_comments_alone_are_an_empty_list():
    text = render({"secret": Template("vault_token"), "items": [Comment("none")]})
    assert yaml.load(text, Loader) == {"secret": "template {{ vault_token }}", "items": []}
