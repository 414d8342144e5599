"""The same upgrade, killed at its writes to vCenter, the Supervisor and the clusters, and resumed each time.

The kills add up in one estate, since a fresh one with its three API servers for each would take an hour. A write is
first lost, and when the next run sends it again it lands without a reply. GPUOPS_FAULTS=all does so at every write.
"""

from __future__ import annotations

import json
import re
import threading
from collections import Counter

from ansible_collections.gpuops.vsphere.tests.lab.vcenter.traffic import Rule
from ansible_collections.gpuops.vsphere.tests.support.draining import EagerClock
from ansible_collections.gpuops.vsphere.tests.support.faults import one_in
from ansible_collections.gpuops.vsphere.tests.support.modules import run_module
from ansible_collections.gpuops.vsphere.tests.support.rollout import RolloutFailed, run_rollout
from ansible_collections.gpuops.vsphere.tests.support.upgrade import (
    Estate,
    assert_validated,
    busy_fleet,
    cluster_options,
    connection,
)

MOST_WRITES = 400
STRIDE = 37


class Killer:
    """After the write that it strikes at, no request reaches any server until `request` is cleared."""

    def __init__(self, lab, clusters):
        self.request = None
        self.struck = []
        self._chosen = set(one_in(STRIDE, range(MOST_WRITES)))
        self._fates = {}
        self._lock = threading.Lock()
        self._vcenter = lab.vcenter
        lab.vcenter.cut_at_write(1, lands=True).rules = self._vsphere
        lab.supervisor.intercept(lambda request: self._kubernetes("supervisor", request))
        for name, cluster in clusters.items():
            cluster.intercept(lambda request, name=name: self._kubernetes(name, request))

    def revive(self):
        self._vcenter.expire_sessions()
        self.request = None

    def _vsphere(self, request):
        hosts_done = len(self._vcenter.reboots)
        lost = self._decide((*_identity(request), hosts_done) if request.write else None)
        return [Rule("*", drop=lost)] if lost else []

    def _kubernetes(self, server, request):
        path = re.sub(r"-[0-9a-f]{8}\b.*|\.v\d+$", "", request.path)
        is_drains = "drain.gpuops" in str(request.body) or path.endswith("/eviction")
        marks = json.dumps((request.body or {}).get("spec")) if is_drains else ""
        return self._decide((server, request.method, path, marks) if request.is_write else None, always=is_drains)

    def _decide(self, write, always=False):
        with self._lock:
            if self.request or write is None:
                return "request" if self.request else None
            if write not in self._fates:
                is_chosen = len(self._fates) in self._chosen
                self._fates[write] = ["request", "reply"] if is_chosen else ["reply"] if always else []
                assert len(self._fates) < MOST_WRITES
            if not self._fates[write]:
                return None
            self.request = write
            self.struck.append(write)
            return self._fates[write].pop(0)


def _identity(request):
    """What makes a write the same one in the next run, which has another id, lease and lock."""
    text = str(request.arguments)
    entry = [key for key in ("purpose", "drained", "reboot") if f'"{key}"' in text]
    return (re.sub(r"\d+|[0-9a-f-]{36}", "", request.call), request.target, *entry)


def run_site(site):
    """The stages of the playbook site that have work here, behind their preflight. Each call is a new run."""
    clusters, nodes = site["tkg_gpu_cluster_clusters"], []

    def call(module, check, **options):
        result = run_module(module, check, **options)
        if result.get("failed"):
            raise RolloutFailed(result)
        return result

    for item in clusters:
        assert call("tkg_cluster", True, **cluster_options(item))["changes"] == []
        call("gpu_operator", True, **connection(item), **item["operator"], take_over=True)
    run_rollout(site={**site, "gpuops_vsphere_cluster": None}, take_over=True)
    for item in clusters:
        call("gpu_operator", False, **connection(item), **item["operator"], take_over=True)
        nodes += call("gpu_validate", False, **connection(item))["nodes"]
    assert_validated(nodes)


def test_the_upgrade_ends_in_the_same_state_however_often_it_is_killed(make_lab, monkeypatch):
    killer = None
    EagerClock(monkeypatch, is_dead=lambda: killer and killer.request)
    lab = make_lab(fleet=busy_fleet())
    estate = Estate(lab, monkeypatch)
    killer = Killer(lab, estate.clusters)
    while True:
        killer.revive()
        try:
            run_site(estate.site())
        except RolloutFailed:
            if not killer.request:
                raise
        if not killer.request:
            break
        print("Killed at", *killer.request, flush=True)
    estate.assert_upgraded()
    servers = Counter(write[0] for write in killer.struck)
    # Pause, power off, power on and resume; cordon, evict and uncordon.
    assert (servers["supervisor"] >= 4, servers["inference"] >= 3, len(killer.struck) > 10) == (True, True, True)
