"""The manual's links lead somewhere, and it names only what exists."""

from __future__ import annotations

import re

import yaml

from ansible_collections.gpuops.vsphere.plugins.module_utils._core import errors, limits
from ansible_collections.gpuops.vsphere.tests.support.manual import PAGES, ROOT, prose


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for target in re.findall(r"(?<!\\)\[[^]\n]*\]\(([^)\s]+)\)", prose(page)):
        if "://" not in target:
            path, anchor = target.partition("#")[::2]
            yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    every = [(page, *link) for page in PAGES for link in links(page)]
    assert len(every) > 100
    broken = [
        f"{page.relative_to(ROOT)} -> {path.name}#{anchor}"
        for page, path, anchor in every
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {path for path, anchor in links(ROOT / "README.md")}
    assert [
        page.name for page in (*ROOT.glob("docs/*.md"), *ROOT.glob("docs/runbooks/*.md")) if page not in listed
    ] == []


def test_every_runbook_has_a_test():
    pages = {page.stem.replace("-", "_") for page in ROOT.glob("docs/runbooks/*.md")}
    assert (
        {path.stem.removeprefix("test_") for path in ROOT.glob("tests/scenario/runbooks/test_*.py")} >= pages != set()
    )


def test_the_install_instructions_name_this_versions_tarball():
    version = yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"]
    for path in ("README.md", "examples/awx/collections/requirements.yml"):
        assert set(re.findall(r"gpuops-vsphere-(.+?)\.tar\.gz", (ROOT / path).read_text())) == {version}


def test_troubleshooting_has_a_section_for_each_error_code():
    codes = {kind.code for kind in vars(errors).values() if isinstance(kind, type) and hasattr(kind, "code")}
    assert set(re.findall(r"^### `(\w+)`", prose(ROOT / "docs/troubleshooting.md"), re.MULTILINE)) == codes


def test_the_stated_limits_are_those_of_the_code():
    table = prose(ROOT / "docs/connections.md").partition("## Limits")[2]
    stated = set(re.findall(r"\| ([\d,]+(?: MiB)?) \|", table))
    values = {name: value for name, value in vars(limits).items() if name.isupper() and name != "MIB"}
    assert stated == {
        f"{value // limits.MIB:,} MiB" if "BYTES" in name else f"{value:,}" for name, value in values.items()
    }


def test_the_manual_names_only_role_variables_that_exist():
    roles = [path.name for path in (ROOT / "roles").iterdir()]
    sources = [*ROOT.glob("roles/**/*.yml"), *ROOT.glob("plugins/**/*.py"), *ROOT.glob("playbooks/**/*.yml")]
    known = {word for path in sources for word in (path.stem, *re.findall(r"\w+", path.read_text()))}
    pattern = rf"`((?:{'|'.join(roles)}|gpuops_vcenter|gpuops_vsphere)_\w+)[`:]"
    # That page shows what a misspelt name leads to.
    named = {
        (page.name, name) for page in PAGES if page.name != "site-file.md" for name in re.findall(pattern, prose(page))
    }
    assert len(named) > 50
    assert sorted(item for item in named if item[1] not in known) == []


def test_the_targets_for_a_real_vcenter_run_wholly_in_check_mode():
    targets = {path.name: path / "tasks/main.yml" for path in ROOT.glob("tests/integration/targets/readonly_*")}
    assert set(re.findall(r"`(readonly_\w+)`", prose(ROOT / "docs/assumptions.md"))) == set(targets)
    for tasks in targets.values():
        (everything,) = yaml.safe_load(tasks.read_text())
        assert everything["check_mode"] is True
        assert tasks.read_text().count("check_mode") == 1
