from __future__ import annotations

import signal

import pytest

from ansible_collections.gpuops.vsphere.tools import docs


@pytest.mark.parametrize(("statuses", "expected"), [((0, 0), 0), ((0, 1), 1), ((-signal.SIGKILL, 0), 1)])
def test_a_generator_that_fails_or_is_killed_fails_the_target(monkeypatch, statuses, expected):
    left = iter(statuses)
    monkeypatch.setattr(docs.process, "run", lambda *args: next(left))
    assert docs.generate([]) == expected
