"""Reads the workload clusters of each Supervisor, and their operators. Unreadable parts are skipped and reported."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar

from ..._audit.rule import Gap, attempt
from ..._core.connection import Connection, parse_address
from ..._core.documents import is_terminating, name_of
from ..._core.errors import PreconditionFailed
from ..._core.io.waiting import in_parallel
from ..._core.text import listing
from ..._kube.io.client import Kube, kube_session, require_library
from ..._kube_login.io import supervisor as login
from ..._operators.installation import GPU_OPERATOR, NETWORK_OPERATOR, Installation, Product, wanted_release
from ..._operators.io import gpu_operator, network_operator
from ..._operators.io.helm import helm_session
from ..._operators.io.steps import read_installation
from ..._supervisor.io.supervisor import read_endpoint
from ..._supervisor.supervisor import Supervisor
from ..._tkg.catalog import Catalog
from ..._tkg.cluster import WantedCluster
from ..._tkg.io.catalog import read_catalog
from ..._tkg.io.cluster import observe_all, read_nodes
from ..._tkg.io.discovery import Api, Served, discover
from ..._tkg.status import Observed
from ..._vcenter.io.rest import Rest
from ..workload import Workload, Workloads

T = TypeVar("T")


def read_workloads(connection: Connection, rest: Rest, namespaces: Mapping[Supervisor, Sequence[str]]) -> Workloads:
    found: list[tuple[login.Supervisor, Workload]] = []
    closed: dict[str, list[str]] = {}
    for supervisor, names in namespaces.items():
        listed = attempt(partial(_list_clusters, connection, rest, supervisor, names)) if names else {}
        for name in names:
            clusters = listed if isinstance(listed, Gap) else listed[name]
            if isinstance(clusters, Gap):
                closed.setdefault(clusters.reason, []).append(name)
            else:
                found += clusters
    read = in_parallel(lambda pair: _with_operators(*pair), found)
    return Workloads(
        clusters=[workload for workload, gaps in read],
        closed_namespaces=[name for names in closed.values() for name in names],
        unread=[
            *(f"The VKS clusters in {listing(names)} could not be read. {why}" for why, names in closed.items()),
            *(gap for workload, gaps in read for gap in gaps),
        ],
    )


def _list_clusters(
    connection: Connection, rest: Rest, supervisor: Supervisor, namespaces: Sequence[str]
) -> dict[str, list[tuple[login.Supervisor, Workload]] | Gap]:
    require_library()
    endpoint = read_endpoint(rest, supervisor)
    if endpoint is None:
        raise PreconditionFailed(f"The Supervisor of '{supervisor.name}' has no API endpoint yet.")
    target = login.Supervisor(connection, parse_address(endpoint, "The Supervisor's endpoint"))
    with kube_session(lambda: login.log_in(target)) as kube:
        served = discover(kube)

        def clusters_in(namespace: str) -> list[tuple[login.Supervisor, Workload]]:
            return [(target, workload) for workload in _read_namespace(kube, served, namespace)]

        return dict(zip(namespaces, in_parallel(lambda name: attempt(partial(clusters_in, name)), namespaces)))


def _read_namespace(kube: Kube, served: Served, namespace: str) -> list[Workload]:
    @cache
    def catalog(api_version: str) -> Catalog:
        return read_catalog(kube, Api(served, api_version), WantedCluster("", namespace), namespace_exists=True)

    def workload(observed: Observed) -> Workload:
        version = observed.cluster["apiVersion"].rpartition("/")[2]
        nodes = read_nodes(kube, Api(served, version), WantedCluster(name_of(observed.cluster), namespace), observed)
        return Workload(observed, catalog(version), nodes)

    return [workload(item) for item in observe_all(kube, served, namespace, None) if not is_terminating(item.cluster)]


def _with_operators(target: login.Supervisor, workload: Workload) -> tuple[Workload, list[str]]:
    gaps = []

    def readable(what: str, read: Callable[[], T]) -> T | None:
        answer = attempt(read)
        if isinstance(answer, Gap):
            gaps.append(f"The {what} of {workload.title} could not be read. {answer.reason}")
            return None
        return answer

    def read_operators() -> Workload:
        with kube_session(lambda: login.log_in_to_workload(target, workload.namespace, workload.name)) as kube:
            gpu = partial(_read_stack, kube, GPU_OPERATOR, gpu_operator.read_stack)
            network = partial(_read_stack, kube, NETWORK_OPERATOR, network_operator.read_stack)
            # A cluster without the operators needs neither Helm nor the right to read Secrets.
            has_gpu, has_network = gpu_operator.read_operator(kube), network_operator.read_policy(kube)
            return replace(
                workload,
                gpu_stack=readable(GPU_OPERATOR.title, gpu) if has_gpu else None,
                network_stack=readable(NETWORK_OPERATOR.title, network) if has_network else None,
            )

    return readable("operators", read_operators) or workload, gaps


def _read_stack(kube: Kube, product: Product, read: Callable[[Kube, Installation], T]) -> T:
    with helm_session((), kube) as helm:
        return read(kube, read_installation(kube, helm, wanted_release({}, product)))
