from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._kube.io.client import refusal


@pytest.mark.parametrize(("is_write", "is_in_doubt"), [(True, True), (False, False)])
def test_a_write_that_meets_a_503_says_that_it_is_in_doubt(is_write, is_in_doubt):
    error = refusal(503, '{"message": "unable to handle the request"}', "PATCH /api/v1/configmaps/a", is_write)
    assert (error.code, "may have been carried out" in error.message) == ("connection", is_in_doubt)
