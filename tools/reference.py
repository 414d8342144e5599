"""Writes docs/reference from what ansible-doc knows.

antsibull-docs checks the same sources, but its own pages repeat the connection options for every module, and tell
the reader to install from Galaxy, where this collection is not.
"""

from __future__ import annotations

import json
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import yaml
from antsibull_docs_parser import dom
from antsibull_docs_parser.parser import Context, parse

from ..plugins.doc_fragments import kubernetes, vcenter
from .checkout import ROOT

Doc = Mapping[str, Any]

FOLDER = ROOT / "docs/reference"
PREFIX = "gpuops.vsphere."
BANNER = "<!-- Written by `make docs`. Edit the plugin or the role's argument specs instead. -->"
KINDS = {"role": "Roles", "module": "Modules", "inventory": "Inventory plugins"}
CONNECTIONS: dict[str, Doc] = {
    name: yaml.safe_load(fragment.ModuleDocFragment.DOCUMENTATION)["options"]
    for name, fragment in (("vCenter", vcenter), ("Kubernetes", kubernetes))
}


def read_dump() -> Doc:
    command = ["ansible-doc", "--metadata-dump", PREFIX.rstrip(".")]
    dump: Doc = json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL))["all"]
    return dump


def pages(dump: Doc) -> dict[str, str]:
    """The text of each file, by its name."""
    blocks = {"connection.md": list(_connection_page())}
    index = ["# Reference", "`ansible-doc` shows the same. The modules share the [connection options](connection.md)."]
    for kind, title in KINDS.items():
        rows = []
        for full_name, entry in sorted(dump[kind].items()):
            name = full_name.removeprefix(PREFIX)
            doc = entry["entry_points"]["main"] if kind == "role" else entry["doc"]
            blocks[_file(name, kind)] = list(_page(name, kind, doc, entry))
            rows.append((f"[`{name}`]({_file(name, kind)})", _markdown(doc["short_description"])))
        index += [f"## {title}", _table(("Name", "Does"), rows)]
    return {name: "\n\n".join([BANNER, *parts]) + "\n" for name, parts in {**blocks, "README.md": index}.items()}


def _file(name: str, kind: str) -> str:
    return f"{name}_{kind}.md"


def _connection_page() -> Iterator[str]:
    yield "# Connection options"
    for name, options in CONNECTIONS.items():
        yield from (f"## {name}", _options_table(options))


def _page(name: str, kind: str, doc: Doc, entry: Doc) -> Iterator[str]:
    yield f"# `{PREFIX}{name}` {kind}"
    yield f"{_markdown(doc['short_description'])}."
    yield from map(_markdown, _paragraphs(doc.get("description")))
    if kind == "role":
        yield f"The role's [README](../../roles/{name}/README.md) has an example and its result."
    if facts := list(_facts(doc)):
        yield "\n".join(f"- {fact}" for fact in facts)
    yield from _options_section(doc.get("options") or {})
    if doc.get("notes"):
        yield from ("## Notes", "\n".join(f"- {_markdown(note)}" for note in _paragraphs(doc["notes"])))
    if (entry.get("examples") or "").strip():
        yield from ("## Examples", f"```yaml\n{entry['examples'].strip()}\n```")
    if entry.get("return"):
        results = _flattened(entry["return"], "contains")
        rows = [(f"`{path}`", _type(item), _markdown(item["description"]) + _sample(item)) for path, item in results]
        yield from ("## Results", _table(("Key", "Type", "Meaning"), rows))


def _facts(doc: Doc) -> Iterator[str]:
    if doc.get("requirements"):
        yield f"Needs: {'; '.join(map(_markdown, doc['requirements']))}"
    for name, attribute in sorted((doc.get("attributes") or {}).items()):
        yield f"`{name}`: {attribute['support']}. {_markdown(attribute.get('details'))}".strip()
    if related := [_module_link(item["module"]) for item in doc.get("seealso") or () if "module" in item]:
        yield f"See also: {', '.join(related)}"


def _options_section(options: Doc) -> Iterator[str]:
    yield "## Options"
    own = dict(options)
    for name, shared in CONNECTIONS.items():
        if shared.keys() <= options.keys():
            yield f"It takes the [{name} connection options](connection.md#{name.lower()})."
            own = {key: option for key, option in own.items() if _rows(key, option) != _rows(key, shared.get(key))}
    if own:
        yield _options_table(own)


def _options_table(options: Doc) -> str:
    return _table(("Option", "Type", "Meaning"), [row for key in sorted(options) for row in _rows(key, options[key])])


def _rows(name: str, option: Doc | None) -> list[tuple[str, str, str]]:
    found = _flattened({name: option} if option else {}, "suboptions", "options")
    return [(f"`{path}`", _type(item), " ".join(_meaning(item))) for path, item in found]


def _meaning(option: Doc) -> Iterator[str]:
    yield _markdown(option.get("description"))
    lists = {
        "One of": option.get("choices"),
        "Also called": option.get("aliases"),
        "Environment": [item["name"] for item in option.get("env") or ()],
    }
    yield from (f"{title}: {', '.join(map(_value, values))}." for title, values in lists.items() if values)
    if option.get("default") is not None:
        yield f"Default: {_value(option['default'])}."


def _flattened(items: Doc, *keys: str, above: str = "") -> Iterator[tuple[str, Doc]]:
    for name, item in sorted(items.items()):
        yield above + name, item
        for key in keys:
            yield from _flattened(item.get(key) or {}, *keys, above=f"{above}{name}.")


def _type(item: Doc) -> str:
    kind = item.get("type", "str") + (f" of {item['elements']}" if item.get("elements") else "")
    return f"{kind}, required" if item.get("required") else kind


def _sample(item: Doc) -> str:
    return f" Sample: {_value(item['sample'])}" if item.get("sample") is not None else ""


def _value(value: object) -> str:
    text = value if isinstance(value, str) and value and "\n" not in value else json.dumps(value, ensure_ascii=False)
    return f"`{text}`"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in (header, ["---"] * len(header), *rows)]
    return "\n".join(f"| {line} |" for line in lines)


def _paragraphs(text: str | Sequence[str] | None) -> Sequence[str]:
    return [text] if isinstance(text, str) else text or ()


def _markdown(text: str | Sequence[str] | None) -> str:
    paragraphs = parse(_paragraphs(text), Context(), errors="exception")
    return " ".join(" ".join("".join(map(_part, paragraph)) for paragraph in paragraphs).split())


def _part(part: dom.AnyPart) -> str:
    if isinstance(part, (dom.OptionNamePart, dom.ReturnValuePart)):
        return _value(part.name if part.value is None else f"{part.name}={part.value}")
    if isinstance(part, dom.ModulePart):
        return _module_link(part.fqcn)
    if isinstance(part, dom.PluginPart):
        return _value(part.plugin.fqcn)
    if isinstance(part, dom.EnvVariablePart):
        return _value(part.name)
    if isinstance(part, dom.OptionValuePart):
        return _value(part.value)
    if isinstance(part, dom.CodePart):
        return _value(part.text)
    if isinstance(part, (dom.URLPart, dom.LinkPart)):
        return f"[{getattr(part, 'text', part.url)}]({part.url})"
    return re.sub(r"([*<\[`])", r"\\\1", getattr(part, "text", ""))


def _module_link(full_name: str) -> str:
    name = full_name.removeprefix(PREFIX)
    return f"[`{name}`]({_file(name, 'module')})" if name != full_name else _value(full_name)


def write() -> None:
    wanted = pages(read_dump())
    FOLDER.mkdir(exist_ok=True)
    for path in FOLDER.glob("*.md"):
        path.unlink()
    for name, text in wanted.items():
        (FOLDER / name).write_text(text, encoding="utf-8")
    print(f"Wrote {len(wanted)} pages to {FOLDER.relative_to(ROOT)}.")


if __name__ == "__main__":
    write()
