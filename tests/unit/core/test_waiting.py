from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import GpuopsError
from ansible_collections.gpuops.vsphere.plugins.module_utils._core.io.waiting import Transient, wait_until


@pytest.mark.parametrize(("timeout", "error_code"), [(0, "connection"), (10, "timeout")])
def test_an_outage_is_a_timeout_only_where_there_was_a_wait(clock, timeout, error_code):
    def read():
        raise Transient("Cannot reach the server.")

    with pytest.raises(GpuopsError, match="Cannot reach the server") as failure:
        wait_until(read, lambda value: None, "an answer", timeout)
    assert failure.value.code == error_code
