"""The summary that ends a playbook."""

from __future__ import annotations

from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import site


def test_an_excluded_node_is_named_and_not_counted_as_a_failure():
    nodes = [{"name": "gpu-a", "status": "passed"}, {"name": "gpu-b", "status": "excluded"}]
    assert site.summary({"clusters": {"nodes": nodes}}, check_mode=False)["lines"][1:] == [
        "1 of 1 GPU node passed CUDA VectorAdd.",
        "Excluded from the GPU Operator, and not tested: gpu-b.",
    ]
