from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.connection import Address, Connection
from ansible_collections.gpuops.vsphere.plugins.module_utils._hosts.groups import (
    cluster_words,
    free_name,
    model_name,
    vcenter_word,
)
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.device import PciDevice
from ansible_collections.gpuops.vsphere.plugins.module_utils._vcenter.inventory import Entity
from ansible_collections.gpuops.vsphere.plugins.plugin_utils import _inventory_logins


@pytest.mark.parametrize(
    ("names", "words"),
    [
        ([" GPU  Cluster ", "50% a/b --> c"], ["gpu_cluster", "50_a_b_c"]),
        (["Zu\u0308rich", "集群"], ["zürich", "集群"]),
        (["GPU-A", "gpu a", "GPU B"], ["gpu_a_domain_c0", "gpu_a_domain_c1", "gpu_b"]),
        (["***"], ["domain_c0"]),
    ],
)
def test_each_cluster_gets_a_word_of_its_own(names, words):
    clusters = [Entity("cluster", f"domain-c{number}", name, None) for number, name in enumerate(names)]
    assert list(cluster_words(clusters).values()) == words


@pytest.mark.parametrize(
    ("identifier", "shown", "model"),
    [
        ("10de:27b8", "<class> 3D controller", "L4"),
        ("10de:2236", "GA102GL [A10]", "A10"),
        ("10de:2335", "NVIDIANVIDIA H200", "H200"),
        ("10de:ffff", "", "10de:ffff"),
    ],
)
def test_a_models_name(identifier, shown, model):
    assert model_name(PciDevice("0000:3b:00.0", identifier, shown)) == model


def test_vcenters_that_differ_only_in_their_port_get_different_words():
    assert [vcenter_word(Address("vc-1.example.com", port)) for port in (443, 8443)] == [
        "vc_1_example_com",
        "vc_1_example_com_8443",
    ]


def test_a_name_that_is_taken_twice_falls_back_to_the_moid():
    assert free_name("esx", "west", "host-9", {"esx", "esx_west"}) == "esx_west_host-9"


@pytest.mark.parametrize(
    ("given", "added"),
    [
        ({}, {"username": "reader", "password": "secret"}),
        ({"username": "READER"}, {"password": "secret"}),
        ({"username": "admin"}, {}),
        ({"password": "another"}, {}),
        ({"hostname": "west"}, {}),
        ({"port": 8443}, {}),
    ],
)
def test_a_sources_password_goes_only_to_its_vcenter_and_with_its_user(monkeypatch, given, added):
    monkeypatch.setattr(_inventory_logins, "_LOGINS", {})
    _inventory_logins.remember(Connection(Address("east", 443), "reader", "secret"))
    assert _inventory_logins.login_options({"hostname": "east", "port": 443, **given}) == added
