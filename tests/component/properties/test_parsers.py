"""Whatever a user types, a parser gives a value or raises our own error."""

from __future__ import annotations

import os
from collections import defaultdict
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity import dpp_change
from ansible_collections.gpuops.vsphere.plugins.module_utils._capacity import rows as capacity
from ansible_collections.gpuops.vsphere.plugins.module_utils._core import connection, text, url
from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import GpuopsError
from ansible_collections.gpuops.vsphere.plugins.module_utils._gpu import devices as gpu_devices
from ansible_collections.gpuops.vsphere.plugins.module_utils._gpu import models as gpu_models
from ansible_collections.gpuops.vsphere.plugins.module_utils._hosts import passthrough
from ansible_collections.gpuops.vsphere.plugins.module_utils._kubeflow import release as kubeflow_release
from ansible_collections.gpuops.vsphere.plugins.module_utils._kubeflow import sizing as kubeflow_room
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators import guest_driver
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators import images as operator_images
from ansible_collections.gpuops.vsphere.plugins.module_utils._operators import sharing as gpu_sharing
from ansible_collections.gpuops.vsphere.plugins.module_utils._rollout import driver
from ansible_collections.gpuops.vsphere.plugins.module_utils._supervisor import namespace
from ansible_collections.gpuops.vsphere.plugins.module_utils._tkg import cluster as tkg_cluster
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter import device, journal
from ansible_collections.gpuops.vsphere.plugins.module_utils._vms import pool as vm_pool

EXAMPLES = int(os.environ.get("GPUOPS_EXAMPLES", "1")) * 60
HUGE = "9" * 5000
# Arabic-Indic, superscript, full-width and mathematical digits, and what Python strips or reads as a number.
NUMBERS = [
    "0",
    "1",
    "12",
    "-1",
    "1.5",
    "1e999",
    "1_0",
    "nan",
    "\u0663",
    "\u00b2",
    "\uff11",
    "\U0001d7d9",
    "\x1c1",
    HUGE,
]
SHAPES = [
    *("{}", "{}Gi", "{}m", "v1.{}", "{}.{}.{}", "580.{}", "12.{}", "nvidia_l4-{}q", "grid_a100-{}-{}c", "all-{}g.{}gb"),
    *("0000:{}:00.0", "10de:{}", "host:{}", "[::{}]:{}", "https://example.com:{}/a", "//[{}", '{{"version": {}}}'),
]
KEYS = [
    "device",
    "label",
    "count",
    "name",
    "limit_mb",
    "state",
    "virtual_functions",
    "profile",
    "layout",
    "replicas",
    "version",
    "subject",
]

shaped = st.builds(lambda shape, number: shape.format(*[number] * 3), st.sampled_from(SHAPES), st.sampled_from(NUMBERS))
texts = shaped | st.text(st.characters(exclude_categories=()), max_size=12)
scalars = texts | st.none() | st.booleans() | st.integers() | st.floats() | st.just(10**400) | st.dates()
mappings = st.dictionaries(
    st.sampled_from(KEYS) | st.integers(0, 1), scalars | st.lists(scalars, max_size=1), max_size=3
)
anything = scalars | mappings | st.lists(scalars | mappings | st.lists(scalars, max_size=1), max_size=2)


def then(parse, use):
    """What a parser accepts must also be safe to work with."""
    return lambda value: (parsed := parse(value)) is not None and use(parsed)


def volume(size):
    pool = {"name": "gpu", "volumes": [{"name": "data", "mount_path": "/data", "capacity": size}]}
    return tkg_cluster.wanted_cluster({"name": "a", "namespace": "b", "state": "present", "node_pools": [pool]})


def options(**given):
    return defaultdict(lambda: None, state="present", **given)


def name(value):
    return text.one_name(value, "option")


PARSERS = {
    "device": lambda value: device.parse_device(value, "devices"),
    "passthrough devices": lambda value: passthrough.parse_requests(value, "present"),
    "capacity devices": capacity.parse_devices,
    "vgpus": lambda value: gpu_devices.parse_device_request({"vgpus": value}),
    "directpath devices": lambda value: gpu_devices.parse_device_request({"directpath_devices": value}),
    "profile device": lambda value: dpp_change.parse_request(options(name="a", directpath_device=value)),
    "profile dvx": lambda value: dpp_change.parse_request(options(name="a", dvx=value)),
    "vgpu profile": then(name, gpu_models.parse_vgpu),
    "mig layout": lambda value: gpu_sharing.parse_mig({"layout": value}),
    "time slices": lambda value: gpu_sharing.parse_time_slicing({"replicas": value}),
    "kubernetes version": then(tkg_cluster.parse_version, tkg_cluster.version_numbers),
    "cuda version": then(guest_driver.parse_cuda_version, lambda cuda: guest_driver.cuda_problem(cuda, "580", None)),
    "host driver version": then(guest_driver.parse_host_driver, text.version_numbers),
    "guest driver version": lambda value: operator_images.parse_driver({"version": value}),
    "driver components": lambda value: driver.parse_request(options(components=value)),
    "vib version": lambda value: driver.parse_request(options(vib_urls="https://example.com/a", version=value)),
    "kubeflow version": kubeflow_release.parse_version,
    "quantity": lambda value: kubeflow_room.cpu_and_memory({"cpu": value, "memory": value}),
    "volume size": volume,
    "storage limit": lambda value: namespace.parse_request({"name": "a", "storage_policies": value}),
    "whole number": then(lambda value: text.whole_number(value, "timeout"), float),
    "pool": lambda value: vm_pool.parse_request({"vms": value, "keep_free": value}),
    "name": then(name, text.natural_key),
    "address": then(name, lambda value: connection.parse_address(value, "hostname")),
    "url": lambda value: url.download_url(value, "depots"),
    "registry": operator_images.parse_registry,
    "journal": lambda value: journal.decode(str(value), "esx01"),
}


def attempt(parser, value):
    with suppress(GpuopsError):
        PARSERS[parser](value)


@pytest.mark.parametrize("parser", PARSERS)
def test_odd_and_huge_numbers_in_every_shape(parser):
    for shape in SHAPES:
        for number in NUMBERS:
            attempt(parser, shape.format(*[number] * 3))


@settings(derandomize=True, database=None, deadline=None, max_examples=EXAMPLES * 10)
@given(anything)
@example([[]])
@example("[" * 5000)
def test_values_of_any_type(value):
    for parser in PARSERS:
        attempt(parser, value)
