from __future__ import annotations

import pytest

from ansible_collections.gpuops.vsphere.plugins.lookup.first_host_with import LookupModule


class CountedHostvars(dict):
    reads = 0

    def __getitem__(self, host):
        self.reads += 1
        return super().__getitem__(host)


def acting(hostvars, path="checked.fingerprint", batch=None):
    play = {"ansible_play_batch": batch or list(hostvars), "hostvars": hostvars}
    run = LookupModule().run
    return [host for host in play["ansible_play_batch"] if run([path], {**play, "inventory_hostname": host})[0]]


def declaring(*fingerprints):
    return CountedHostvars({f"esx{n}": {"checked": {"fingerprint": value}} for n, value in enumerate(fingerprints)})


def test_the_first_host_of_each_value_acts():
    assert acting(declaring("a", "a", "b", "a", "b", "c")) == ["esx0", "esx2", "esx5"]


def test_hosts_that_skipped_the_role_neither_act_nor_stand_in_for_others():
    assert acting({"absent": {}, "skipped": {"checked": {"skipped": True}}, **declaring("a", "a")}) == ["esx0"]


def test_each_batch_has_its_own_first_host():
    assert acting(declaring("a", "a", "a", "a"), batch=["esx2", "esx3"]) == ["esx2"]


def test_a_plain_fact_needs_no_key():
    assert acting({"a": {"vc": "east"}, "b": {"vc": "east"}, "c": {"vc": "west"}}, "vc") == ["a", "c"]


@pytest.mark.parametrize("values", ["a" * 1000, "a" * 500 + "b" * 500, "ab" * 500], ids=["one", "halves", "mixed"])
def test_the_reads_grow_with_the_hosts_and_not_with_their_square(values):
    hostvars = declaring(*values)
    assert len(acting(hostvars)) == len(set(values))
    assert hostvars.reads <= 3 * len(values)
