from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import InvalidInput
from ansible_collections.gpuops.vsphere.plugins.module_utils._storage import vsan, vsan_domain, vsan_policy
from ansible_collections.gpuops.vsphere.plugins.plugin_utils._roles import vsan_storage
from ansible_collections.gpuops.vsphere.tests.support.vsan import DOMAIN

SERVER = DOMAIN["servers"][0]


def protection(current, **options):
    policy = current and vsan_policy.StoragePolicy("id", "p", "", *current, 1)
    wanted = vsan_policy.wanted_policy(vsan_policy.parse_request({"name": "p", **options}), policy)
    return wanted.failures_to_tolerate, wanted.raid


def test_hosts_needed():
    levels = [(0, 0), (1, 1), (2, 1), (3, 1), (1, 5), (2, 6)]
    assert [vsan_policy.hosts_needed(*level, esa=False) for level in levels] == [1, 3, 5, 7, 4, 6]
    assert [vsan_policy.hosts_needed(*level, esa=True) for level in levels] == [1, 3, 5, 7, 3, 6]


@pytest.mark.parametrize(
    ("current", "options", "expected"),
    [
        (None, {}, (1, 1)),
        (None, {"raid": " raid 6"}, (2, 6)),
        (None, {"raid": 0}, (0, 0)),
        (None, {"failures_to_tolerate": 0}, (0, 0)),
        (None, {"failures_to_tolerate": 3}, (3, 1)),
        ((1, 5), {"failures_to_tolerate": 2}, (2, 6)),
        ((2, 6), {"raid": 1}, (2, 1)),
        ((2, 6), {"stripes": 4}, (2, 6)),
        ((0, 0), {"failures_to_tolerate": 1}, (1, 1)),
    ],
)
def test_what_is_left_out_stays_or_follows(current, options, expected):
    assert protection(current, **options) == expected


@pytest.mark.parametrize(
    ("current", "options", "text"),
    [
        (None, {"raid": 10}, "raid must be 1, 5 or 6"),
        (None, {"raid": True}, "raid must be 1, 5 or 6"),
        (None, {"raid": 5, "failures_to_tolerate": 2}, "RAID 5 tolerates 1 failure"),
        (None, {"failures_to_tolerate": 4}, "between 0 and 3"),
        (None, {"stripes": 13}, "between 1 and 12"),
        (None, {"name": "x" * 81}, "at most 80"),
        (None, {"state": "absent", "namespaces": "ml"}, "cannot be combined with namespaces"),
        ((2, 1), {"raid": 5}, "give failures_to_tolerate: 1 as well"),
        ((1, 1), {"raid": 0}, "give failures_to_tolerate: 0 as well"),
        ((1, 5), {"failures_to_tolerate": 3}, "Give raid: 1 as well"),
    ],
)
def test_bad_policies(current, options, text):
    with pytest.raises(InvalidInput, match=text):
        protection(current, **options)


def test_stripes_draw_a_warning_on_esa_alone():
    policy = vsan_policy.StoragePolicy(None, "p", "", 1, 1, 2)
    found = [vsan_policy.stripe_caveats(policy, [vsan.VsanCluster("c", "c", 3, True, esa)]) for esa in (True, False)]
    assert list(map(len, found)) == [1, 0]


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"gateway": None, "dns_servers": None}, "also needs dns_servers, gateway"),
        ({"gateway": "198.51.100.1"}, "is not in 192.0.2.0/24"),
        ({"gateway": SERVER["address"]}, "is the gateway"),
        ({"subnet_mask": "255.0.255.0"}, "is not a mask"),
        ({"dns_servers": ["ns.example.com"]}, "is not an IP address"),
        ({"dns_suffixes": []}, "is an empty list"),
        ({"servers": [SERVER, SERVER]}, "more than once"),
        ({"servers": [{**SERVER, "fqdn": "fs1"}]}, "lacks its DNS domain"),
        ({"servers": [{**SERVER, "address": "2001:db8::1"}]}, "only IPv4"),
        ({"servers": [{**server, "primary": True} for server in DOMAIN["servers"]]}, "only one"),
    ],
)
def test_bad_domains(change, text):
    with pytest.raises(InvalidInput, match=text):
        vsan_domain.wanted_domain(vsan_domain.parse_domain({**DOMAIN, **change}), None)


def test_the_appliance_comes_over_https():
    with pytest.raises(InvalidInput, match="only over https"):
        vsan.parse_request({"file_service_ovf_url": "http://mirror.example.com/fs.ovf"})


def test_the_preflight_excuses_a_missing_class_only_if_its_policy_gets_bound():
    missing = [("storage_class", "shared-data"), ("storage_class", "shraed-data"), ("cluster", "a")]
    unmet = [{"kind": kind, "name": name, "message": name} for kind, name in missing]
    assert vsan_storage.obstacles({"policies_bound": ["Shared data"], "unmet": unmet}) == ["shraed-data", "a"]
    assert vsan_storage.obstacles({"policies_bound": [], "unmet": unmet}) == ["shared-data", "shraed-data", "a"]
