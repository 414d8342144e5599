"""The connection options that Kubernetes modules share, and the cluster that they lead to."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..._core.connection import parse_address
from ..._core.errors import InvalidInput, NotFound
from ..._core.io.files import read_ca
from ..._core.io.runner import Task
from ..._core.plan import Unmet
from ..._core.text import boolean, dns_label, optional_name, quoted_text, secret_text
from ..._core.url import URL_LOGIN
from ..._kube.io.client import Kube, kube_session, require_library
from ..._kube.io.kubeconfig import kubeconfig_files, load_access
from ..._kube.kubeconfig import Access, with_trust
from ..._vcenter.io.options import vcenter_connection, vcenter_spec
from .supervisor import NoWorkloadLogin, Supervisor, absent_namespace, absent_workload, log_in, log_in_to_workload

VARIABLES = {
    "kubeconfig": "K8S_AUTH_KUBECONFIG",
    "context": "K8S_AUTH_CONTEXT",
    "host": "K8S_AUTH_HOST",
    "api_key": "K8S_AUTH_API_KEY",
    "ca_cert": "K8S_AUTH_SSL_CA_CERT",
    "validate_certs": "K8S_AUTH_VERIFY_SSL",
}
CA_KEYS = ("certificate-authority", "certificate-authority-data")


@dataclass(frozen=True)
class Reached:
    """`kube` is None for a workload cluster that does not exist yet, and `unmet` then says so."""

    name: str
    kube: Kube | None
    unmet: list[Unmet] = field(default_factory=list)

    def require(self) -> Kube:
        """For steps, which are planned for a missing cluster too but never carried out on one."""
        if self.kube is None:
            raise NotFound(" ".join(item.message for item in self.unmet))
        return self.kube


def supervisor_spec(**own_options: Any) -> dict[str, Any]:
    return vcenter_spec(
        address={"type": "str"}, namespace={"type": "str"}, workload_cluster={"type": "str"}, **own_options
    )


def kubernetes_spec(**own_options: Any) -> dict[str, Any]:
    return {
        "kubeconfig": {"type": "path"},
        "context": {"type": "str"},
        "host": {"type": "str"},
        "api_key": {"type": "str", "no_log": True},
        "ca_cert": {"type": "path", "aliases": ["ssl_ca_cert"]},
        "validate_certs": {"type": "bool", "aliases": ["verify_ssl"]},
        "supervisor": {"type": "dict", "options": supervisor_spec()},
        **own_options,
    }


def open_supervisor(task: Task, namespace: str) -> tuple[Kube, list[Unmet]]:
    """A session on the Supervisor, and its vSphere Namespace if that is missing."""
    settings = _supervisor_settings(task.params)
    if settings is None:
        kube, supervisor = _session(task, direct_access(task.params, task.warn)), None
    else:
        found = supervisor = find_supervisor(settings, namespace, task.warn)
        kube = _session(task, lambda: log_in(found))
    return kube, absent_namespace(kube, supervisor, namespace)


def open_cluster(task: Task) -> Reached:
    """A session on the cluster that has the GPUs."""
    settings = _supervisor_settings(task.params)
    if settings is None:
        connect, path = direct_access(task.params, task.warn), task.params["kubeconfig"]
        if task.check_mode and path and not any(map(os.path.lexists, kubeconfig_files(path.strip()))):
            message = f"There is no kubeconfig {path} yet. tkg_standalone_cluster and supervisor_kubeconfig write one."
            return _not_reached(task, path, [Unmet("cluster", path, message)])
        kube = _session(task, connect)
        return Reached(kube.access.name, kube)
    if settings["workload_cluster"] is None:
        raise InvalidInput(
            "This module works inside a VKS cluster, so the option supervisor needs both namespace and "
            "workload_cluster."
        )
    return open_login(task, settings)


def open_login(task: Task, settings: Mapping[str, Any]) -> Reached:
    """A session on the workload cluster that `settings` name, or else on the Supervisor."""
    namespace = None if settings["namespace"] is None else dns_label(settings["namespace"], "namespace")
    if settings["workload_cluster"] is None:
        supervisor = find_supervisor(settings, namespace, task.warn)
        kube = _session(task, lambda: log_in(supervisor, namespace))
        return Reached(kube.access.name, kube, absent_namespace(kube, supervisor, namespace) if namespace else [])
    name = dns_label(settings["workload_cluster"], "workload_cluster")
    if namespace is None:
        raise InvalidInput(f"workload_cluster needs namespace, the vSphere Namespace that contains '{name}'.")
    supervisor = find_supervisor(settings, namespace, task.warn)
    try:
        return Reached(name, _session(task, lambda: log_in_to_workload(supervisor, namespace, name)))
    except NoWorkloadLogin:
        unmet = absent_workload(supervisor, namespace, name)
        if not unmet:
            raise
        return _not_reached(task, name, unmet)


def find_supervisor(settings: Mapping[str, Any], namespace: str | None, warn: Callable[[str], None]) -> Supervisor:
    require_library()
    if settings["address"] is not None:
        address = parse_address(settings["address"], "address")
        has_vcenter = bool(settings["hostname"] or os.environ.get("VMWARE_HOST", "").strip())
        connection = vcenter_connection(settings if has_vcenter else {**settings, "hostname": str(address)}, warn)
        return Supervisor(connection, address, has_vcenter)
    datacenter, cluster = (optional_name(settings[option], option) for option in ("datacenter", "cluster"))
    connection = vcenter_connection(settings, warn)
    # Imported late, so that a task with a kubeconfig does not load pyvmomi.
    from ..._supervisor.io.supervisor import supervisor_address

    return Supervisor(connection, supervisor_address(connection, datacenter, cluster, namespace))


def direct_access(params: Mapping[str, Any], warn: Callable[[str], None]) -> Callable[[], Access]:
    """Reads its files on every call, so that a token which was renewed on disk is picked up."""
    settings = _direct_settings(params)
    if settings["kubeconfig"] is not None:
        paths = [os.path.expanduser(settings["kubeconfig"])]
    elif settings["host"] is None or settings["context"] is not None:
        paths = _default_kubeconfigs(settings["context"])
    elif settings["api_key"] is None:
        raise InvalidInput("host (K8S_AUTH_HOST) needs api_key (K8S_AUTH_API_KEY), or a kubeconfig with credentials.")
    else:
        paths = []

    def connect() -> Access:
        access = (
            load_access(paths, settings["context"], settings["api_key"] is None) if paths else Access("cluster", {}, {})
        )
        if settings["host"] is not None:
            access = replace(access, cluster={**access.cluster, "server": _server_url(settings["host"])})
        if settings["api_key"] is not None:
            access = replace(access, user={"token": settings["api_key"].removeprefix("Bearer ")})
        ca_pem = read_ca(os.path.expanduser(settings["ca_cert"]), "ca_cert") if settings["ca_cert"] else None
        validate = settings["validate_certs"]
        if validate is False and params["validate_certs"] is None:
            # AWX sets the variable to false by default, so it says less than a CA that someone has named.
            if ca_pem or any(access.cluster.get(key) for key in CA_KEYS):
                return with_trust(access, None, ca_pem)
            warn(
                "TLS certificates are not verified, because the environment variable K8S_AUTH_VERIFY_SSL is false. "
                "Give the cluster's CA as ca_cert, or set validate_certs to false if that is intended."
            )
        return with_trust(access, validate, ca_pem)

    return connect


def _session(task: Task, connect: Callable[[], Access]) -> Kube:
    kube = task.enter(kube_session(connect))
    task.about["api_server"] = URL_LOGIN.sub("", kube.access.server)
    return kube


def _not_reached(task: Task, name: str, unmet: list[Unmet]) -> Reached:
    task.about["api_server"] = None
    return Reached(name, None, unmet)


def _supervisor_settings(params: Mapping[str, Any]) -> Mapping[str, Any] | None:
    settings: Mapping[str, Any] | None = params["supervisor"]
    others = [option for option in VARIABLES if params[option] is not None]
    if settings is not None and others:
        raise InvalidInput(
            f"supervisor cannot be combined with {', '.join(others)}. Use only one way to connect. For TLS settings, "
            "use supervisor.validate_certs and supervisor.ca_path."
        )
    return settings


def _direct_settings(params: Mapping[str, Any]) -> dict[str, Any]:
    given = {option: params[option] for option in VARIABLES if params[option] is not None}
    if "api_key" in given:
        given["api_key"] = secret_text(given["api_key"], "api_key")
    given = {option: quoted_text(value, option) if isinstance(value, str) else value for option, value in given.items()}
    # A variable may complete what the task says, but never send it to another cluster.
    usable = set(VARIABLES)
    if "kubeconfig" in given:
        usable.clear()
    if "context" in given:
        usable &= {"kubeconfig"}
    if "host" in given:
        usable -= {"kubeconfig", "context"}
    ambient = {option: os.environ.get(VARIABLES[option], "").strip() or None for option in usable}
    settings = {**dict.fromkeys(VARIABLES), **ambient, **given}
    if "validate_certs" not in given and settings["validate_certs"] is not None:
        settings["validate_certs"] = boolean(settings["validate_certs"], VARIABLES["validate_certs"])
    return settings


def _default_kubeconfigs(context: str | None) -> list[str]:
    listed = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    paths = [path for path in map(os.path.expanduser, listed) if os.path.isfile(path)]
    if not paths:
        problem = (
            f"There is no kubeconfig with the context '{context}'" if context else "No Kubernetes cluster was given"
        )
        raise InvalidInput(f"{problem}. Set supervisor, or kubeconfig, or host and api_key.")
    return paths


def _server_url(host: str) -> str:
    address = parse_address(host, "host")
    return host.rstrip("/") if "://" in host else f"https://{address}"
