from __future__ import annotations

import multiprocessing

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._sealing import sealed, unsealed
from ansible_collections.gpuops.vsphere.tests.support.markers import core, leaks, marker

OPTIONS = {
    "pwd": marker("sealed"),
    "depots": ["https://depot.invalid/a.zip", f"https://depot.invalid/b.zip?signature={core('sealed')}"],
    "components": {"driver": "1.0"},
    "password": None,
    "timeout": 5,
}


def test_only_the_secrets_are_sealed_and_all_comes_back():
    hidden = sealed(OPTIONS)
    assert leaks([("secret", core("sealed"))], {"item": str(hidden)}) == []
    assert [key for key in OPTIONS if hidden[key] != OPTIONS[key]] == ["pwd", "depots"]
    assert unsealed(hidden) == OPTIONS


def test_equal_options_are_equal_within_one_run_only(monkeypatch):
    first = sealed(OPTIONS)
    assert sealed(OPTIONS) == first
    monkeypatch.setattr(multiprocessing.current_process(), "authkey", b"another run")
    assert sealed(OPTIONS) != first
