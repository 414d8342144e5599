"""Gathers the audit's facts from vCenter, its Supervisors and the clusters."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..._core.connection import Connection, parse_address
from ..._core.documents import dig, name_of
from ..._core.errors import AuthenticationFailed, ConnectionFailed, PermissionDenied
from ..._core.io.runner import Task
from ..._core.io.waiting import in_parallel
from ..._kube.io.client import Kube, kube_session, require_library
from ..._kube_login.io import supervisor as login
from ..._kube_login.io.options import open_cluster
from ..._report import document
from ..._supervisor.io.supervisor import read_endpoint
from ..._supervisor.supervisor import Supervisor
from ..._tkg.io.cluster import observe_all
from ..._tkg.io.discovery import discover
from ..._tkg.status import Observed
from ..._vcenter.io.options import vcenter_connection
from ..._vcenter.io.vcenter import VCenter, vcenter_session
from ..facts import UNSEEN_HOME, ClusterFacts, Facts, Inside, VSphere, pools_meant_for_gpus
from ..request import NamedCluster, Request
from ..rule import BLOCKED, NOT_DECLARED, Gap, NotExamined, attempt, known
from ..vm_classes import offers
from .cluster import read_inside
from .vcenter import read_capacity_report, read_vsphere, with_capacity

# A user name and a password.
Account = tuple[str, str]

NO_VCENTER = Gap(NOT_DECLARED, "No vCenter is given.")
NO_KUBECONFIG = Gap(NOT_DECLARED, "The audit reaches a standalone cluster through kubeconfig_dest, which is not set.")


def gather(task: Task, request: Request, now: str) -> tuple[Facts, document.Report]:
    """The facts, and the capacity report that goes with them. Raises only where nothing at all can be examined."""
    elsewhere = [cluster for cluster in request.clusters if not cluster.namespace]
    facts = Facts(request, NO_VCENTER)
    report = document.build(now, {"address": None, "version": None}, "the named clusters", (), (), (), {})
    if not elsewhere or task.params["hostname"] or os.environ.get("VMWARE_HOST", "").strip():
        try:
            facts, report = _from_vcenter(task, request, now)
        except (AuthenticationFailed, ConnectionFailed, PermissionDenied) as error:
            # A login through a Supervisor would try a wrong password again.
            if not any(cluster.connection and not cluster.connection["supervisor"] for cluster in elsewhere):
                raise
            facts = Facts(request, Gap(error.code, error.message))
    found = {(cluster.wanted.namespace, cluster.wanted.name) for cluster in facts.clusters}
    lost = [item for item in request.clusters if item.namespace and (item.namespace, item.name) not in found]
    clusters = [
        *facts.clusters,
        *(_not_listed(facts, item) for item in lost),
        *_read_named(task, facts, elsewhere),
    ]
    return replace(facts, clusters=clusters), report


def _from_vcenter(task: Task, request: Request, now: str) -> tuple[Facts, document.Report]:
    connection = vcenter_connection(task.params, task.warn)
    vcenter = task.enter(vcenter_session(connection))
    vsphere = read_vsphere(vcenter, request)
    unsearched: dict[str, Gap] = {}
    if isinstance(vsphere.namespaces, Gap):
        unsearched["the Supervisors' clusters"] = vsphere.namespaces
    else:
        unsearched.update(
            (f"namespace {item.wanted.name}", item.found) for item in vsphere.namespaces if isinstance(item.found, Gap)
        )
        homes = {supervisor.moid for supervisor in known(vsphere.supervisors)}
        unsearched.update(
            (f"namespace {item.name}", UNSEEN_HOME)
            for item in vsphere.existing_namespaces()
            if item.cluster not in homes
        )
    seen = [
        pair
        for supervisor in (() if isinstance(vsphere.namespaces, Gap) else known(vsphere.supervisors))
        for pair in _search(vcenter, connection, request, vsphere, supervisor, unsearched)
    ]
    clusters = in_parallel(lambda pair: _look_inside(request, *pair), seen)
    facts = Facts(request, vsphere, clusters, unsearched)
    with suppress(NotExamined):
        needed = [(offer.home, offer.vm_class.devices) for offer in offers(facts, vsphere)]
        facts = replace(facts, vsphere=with_capacity(vcenter, vsphere, needed))
    return facts, read_capacity_report(vcenter, vsphere, request.scope, now)


def _search(
    vcenter: VCenter,
    connection: Connection,
    request: Request,
    vsphere: VSphere,
    supervisor: Supervisor,
    unsearched: dict[str, Gap],
) -> Iterator[tuple[login.Supervisor, ClusterFacts]]:
    """The audited clusters of one Supervisor. A namespace that cannot be listed goes into `unsearched`."""
    names = [item.name for item in vsphere.existing_namespaces() if item.cluster == supervisor.moid]
    if not names:
        return
    listed = attempt(lambda: _list_clusters(vcenter, connection, supervisor, names))
    for namespace in names:
        try:
            target, by_namespace = known(listed)
            observed = {name_of(item.cluster): item for item in known(by_namespace[namespace])}
        except NotExamined as missing:
            unsearched[f"namespace {namespace}"] = missing.gap
            continue
        named = {item.name: item for item in request.clusters if item.namespace == namespace}
        for name, item in observed.items():
            if name in named or ((request.discover or not request.clusters) and _may_have_gpus(item, vsphere)):
                wanted = named.get(name) or NamedCluster(name, namespace)
                yield target, ClusterFacts(wanted, NO_VCENTER, supervisor.moid, item)


def _list_clusters(
    vcenter: VCenter, connection: Connection, supervisor: Supervisor, namespaces: Sequence[str]
) -> tuple[login.Supervisor, dict[str, list[Observed] | Gap]]:
    require_library()
    endpoint = read_endpoint(vcenter.rest, supervisor)
    if endpoint is None:
        raise NotExamined(BLOCKED, f"The Supervisor of '{supervisor.name}' has no API endpoint yet.")
    target = login.Supervisor(connection, parse_address(endpoint, "The Supervisor's endpoint"))
    with kube_session(lambda: login.log_in(target)) as kube:
        served = discover(kube)
        found = in_parallel(lambda name: attempt(lambda: observe_all(kube, served, name, None)), namespaces)
    return target, dict(zip(namespaces, found))


def _may_have_gpus(observed: Observed, vsphere: VSphere) -> bool:
    """Also true if that cannot be determined."""
    return bool(attempt(lambda: pools_meant_for_gpus(observed, known(vsphere.classes))))


def _look_inside(request: Request, target: login.Supervisor, cluster: ClusterFacts) -> ClusterFacts:
    def read() -> Inside | Gap:
        wanted = cluster.wanted
        with kube_session(lambda: login.log_in_to_workload(target, str(wanted.namespace), wanted.name)) as kube:
            return read_inside(kube, request)

    return replace(cluster, inside=attempt(read))


def _not_listed(facts: Facts, wanted: NamedCluster) -> ClusterFacts:
    """A named cluster that its Supervisor did not list: it is missing, unless the search itself failed."""
    namespaces = attempt(lambda: known(known(facts.vsphere).namespaces))
    if gap := namespaces if isinstance(namespaces, Gap) else facts.unsearched.get(f"namespace {wanted.namespace}"):
        return ClusterFacts(wanted, gap, observed=gap)
    return ClusterFacts(wanted, Gap(BLOCKED, "The cluster does not exist."))


def _read_named(task: Task, facts: Facts, clusters: Sequence[NamedCluster]) -> list[ClusterFacts]:
    """Clusters that share an account log in one after the other, since each wrong password counts towards a lockout."""
    refused: dict[Account | int, Gap] = {}
    if isinstance(facts.vsphere, Gap) and facts.vsphere.cause == AuthenticationFailed.code:
        refused[_account(task.params)] = facts.vsphere
    queues: dict[Account | int, list[int]] = {}
    for number, wanted in enumerate(clusters):
        supervisor = dig(wanted.connection, "supervisor")
        queues.setdefault(_account(supervisor) if supervisor else number, []).append(number)
    opened: dict[int, Kube | Gap] = {}

    def log_in(account: Account | int) -> None:
        refusal = refused.get(account)
        for number in queues[account]:
            opened[number] = kube = refusal or _open(task, clusters[number])
            if isinstance(kube, Gap) and kube.cause == AuthenticationFailed.code:
                refusal = kube

    def read(number: int) -> ClusterFacts:
        return ClusterFacts(clusters[number], attempt(lambda: read_inside(known(opened[number]), facts.request)))

    in_parallel(log_in, queues)
    return in_parallel(read, range(len(clusters)))


def _account(settings: Mapping[str, Any]) -> Account:
    """No address is part of it, since several vCenters and Supervisors may share one single sign-on."""
    username = settings["username"] or os.environ.get("VMWARE_USER", "")
    return username.strip().casefold(), settings["password"]


def _open(task: Task, wanted: NamedCluster) -> Kube | Gap:
    if wanted.connection is None:
        return NO_KUBECONFIG
    own = replace(task, params=wanted.connection, check_mode=False, about={})
    return attempt(lambda: open_cluster(own).require())
