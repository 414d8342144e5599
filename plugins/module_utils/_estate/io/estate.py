"""Reads an estate once. The hosts must be readable. Any other part that cannot be read is skipped and reported."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from ..._capacity.io.capacity import read_loads, read_profiles_if_any
from ..._core.connection import Connection
from ..._core.errors import GpuopsError, PermissionDenied
from ..._core.io.runner import Task
from ..._core.io.waiting import in_parallel
from ..._core.text import listing
from ..._hosts.facts import nvidia_packages
from ..._hosts.io.vgpu_migration import read_migration
from ..._kube_login.io.zones import with_all_settings
from ..._rollout.driver_image import Image
from ..._rollout.io.vlcm import clusters_with_image, read_image
from ..._supervisor.io.namespace_list import read_namespaces
from ..._supervisor.io.supervisor import read_supervisors
from ..._supervisor.io.vm_class import read_classes
from ..._supervisor.namespace import Catalogue
from ..._supervisor.namespace_list import NamespaceList
from ..._vcenter.host import Host, problem_warnings
from ..._vcenter.inventory import Entity, Scope
from ..._vcenter.io.each_host import answer_or_error
from ..._vcenter.io.host import read_packages
from ..._vcenter.io.soap import Soap
from ..._vcenter.io.vcenter import VCenter
from ..estate import Estate
from ..site_supervisor import users_namespaces
from .workloads import read_workloads

T = TypeVar("T")

# If vCenter denies the request for this many hosts, the other hosts are not asked.
HOSTS_ASKED_FIRST = 8


def read_estate(task: Task, vcenter: VCenter, scope: Scope, connection: Connection) -> Estate:
    soap, inventory = vcenter.soap, vcenter.inventory
    clusters, loads = inventory.clusters(scope), read_loads(soap, inventory.hosts(scope))
    hosts = [load.host for load in loads]
    unread = [f"The {inventory.place(item)} could not be read. {item.problem}" for item in inventory.unreadable(scope)]
    unread += problem_warnings(hosts)

    def readable(what: str, read: Callable[[], T]) -> T | None:
        answer = answer_or_error(read)
        if isinstance(answer, GpuopsError):
            unread.append(f"The {what} could not be read. {answer.message}")
            return None
        return answer

    migrations = readable("DRS and vMotion settings", partial(read_migration, soap, [it.moid for it in clusters])) or {}
    images = _read_images(vcenter, clusters, unread)
    packages = _read_packages(soap, [host for host in hosts if _needs_driver(host, images)], unread)
    profiles = readable("DirectPath Profiles", partial(read_profiles_if_any, soap)) or []
    supervisors = readable("Supervisors", partial(read_supervisors, vcenter, scope)) or []
    classes = readable("VM classes", partial(read_classes, vcenter.rest)) if supervisors else None
    listed = NamespaceList((), Catalogue({}, {}, {}), {})
    if supervisors:
        listed = readable("vSphere Namespaces", partial(read_namespaces, vcenter, scope)) or listed
        listed = readable("reservations in zones", partial(with_all_settings, task, vcenter, listed)) or listed
    declared = users_namespaces(listed.namespaces)
    homes = {home: [item.name for item in declared if item.cluster in home.clusters] for home in supervisors}
    workloads = read_workloads(connection, vcenter.rest, homes)
    return Estate(
        inventory=inventory,
        scope=scope,
        loads=loads,
        migrations=migrations,
        images=images,
        packages=packages,
        profiles=profiles,
        supervisors=supervisors,
        classes=classes or (),
        namespaces=listed.namespaces,
        catalogue=listed.catalogue,
        workloads=workloads,
        unread=[*unread, *listed.unread, *workloads.unread],
    )


def _read_images(vcenter: VCenter, clusters: Sequence[Entity], unread: list[str]) -> dict[str, Image | None]:
    managed = clusters_with_image(vcenter.soap, clusters)
    asked = [cluster for cluster in clusters if cluster.moid in managed]
    answers = in_parallel(lambda cluster: answer_or_error(partial(read_image, vcenter.rest, cluster)), asked)
    unread += _sentence("vLCM image", {cluster.name: answer for cluster, answer in zip(asked, answers)})
    return {item.moid: None if isinstance(image, GpuopsError) else image for item, image in zip(asked, answers)}


def _needs_driver(host: Host, images: Mapping[str, Image | None]) -> bool:
    """An image applies to every host of its cluster, even to a host without a GPU."""
    image = images.get(host.ref.cluster.moid) if host.ref.cluster else None
    return host.reachable and bool(host.gpus or (image and nvidia_packages(image.components)))


def _read_packages(soap: Soap, hosts: Sequence[Host], unread: list[str]) -> dict[str, dict[str, str]]:
    """Only NVIDIA's packages. vCenter has no bulk form of this call, and logs each refusal."""

    def ask(host: Host) -> dict[str, str] | GpuopsError:
        return answer_or_error(lambda: nvidia_packages(read_packages(soap, host)))

    answers, others = in_parallel(ask, hosts[:HOSTS_ASKED_FIRST]), hosts[HOSTS_ASKED_FIRST:]
    is_refused = all(isinstance(answer, PermissionDenied) for answer in answers)
    answers += answers[:1] * len(others) if is_refused else in_parallel(ask, others)
    unread += _sentence("host driver", {host.name: answer for host, answer in zip(hosts, answers)})
    return {host.moid: answer for host, answer in zip(hosts, answers) if not isinstance(answer, GpuopsError)}


def _sentence(what: str, answers: Mapping[str, object]) -> list[str]:
    errors = {name: answer.message for name, answer in answers.items() if isinstance(answer, GpuopsError)}
    return [f"The {what} of {listing(errors, 3)} could not be read. {next(iter(errors.values()))}"] if errors else []
