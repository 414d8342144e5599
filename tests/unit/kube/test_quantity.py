from __future__ import annotations

import math

import pytest
from kubernetes.utils import parse_quantity

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.gpuops.vsphere.plugins.module_utils._kube.gpu_node import gpu_nodes
from ansible_collections.gpuops.vsphere.plugins.module_utils._kube.quantity import quantity, whole_quantity

SUFFIXES = ["", *"numkMGTPE", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "e3", "E3", "e-2", "e+2"]


@pytest.mark.parametrize("number", ["0", "4", "+4", "-4", "1.5", ".5", "5.", "0012", "3000"])
def test_every_form_has_the_value_that_the_official_client_gives_it(number):
    for text in (number + suffix for suffix in SUFFIXES):
        assert (quantity(text), whole_quantity(text)) == (float(parse_quantity(text)), math.ceil(parse_quantity(text)))


def test_an_absurd_exponent_stays_a_number():
    assert math.isfinite(quantity("1e999999999"))
    assert whole_quantity("1e999999999") > 2**63


@pytest.mark.parametrize("text", ["", None, "Gi", "4K", "4ki", "4 Gi", "1e3Ki", "nan", "1_000", "1/2"])
def test_what_kubernetes_refuses_is_refused(text):
    with pytest.raises(InvalidInput, match="not a Kubernetes quantity"):
        quantity(text)


@pytest.mark.parametrize(("amount", "count"), [("4Ki", 4096), ("1k", 1000), ("1e3", 1000), ("2M", 2_000_000)])
def test_anyones_pod_may_ask_for_a_shared_gpu_in_any_form(amount, count):
    resource = "nvidia.com/gpu.shared"
    node = {"metadata": {"name": "a"}, "status": {"allocatable": {resource: "8"}}}
    containers = [{"resources": {"limits": {resource: amount}}}]
    pods = [{"spec": {"containers": containers}}, {"spec": {"nodeName": "a", "containers": containers}}]
    assert [found.used for found in gpu_nodes([node], pods)] == [{resource: count}]
