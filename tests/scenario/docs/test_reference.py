from __future__ import annotations

import subprocess

from ansible_collections.gpuops.vsphere.tools import reference
from ansible_collections.gpuops.vsphere.tools.checkout import copy_sources


def test_the_reference_is_current():
    written = {path.name: path.read_text(encoding="utf-8") for path in reference.FOLDER.iterdir()}
    wanted = reference.pages(reference.read_dump())
    stale = sorted(name for name in {*written, *wanted} if written.get(name) != wanted.get(name))
    assert stale == [], "Run `make docs`."


def test_antsibull_docs_accepts_the_plugins_and_roles(tmp_path):
    copy_sources(tmp_path / "sources")
    checks = ("--plugin-docs", "--skip-rstcheck", "--validate-collection-refs", "self")
    command = ["antsibull-docs", "lint-collection-docs", *checks, tmp_path / "sources"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600, check=False)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
