"""Which Kubernetes cluster an item of the site file means."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ...module_utils._core.errors import InvalidInput
from ...module_utils._core.text import folded, one_name, optional_name
from ...module_utils._tkg_standalone.cluster import PLATFORMS
from .common import Options, given, mapping, mappings, scope_of

KUBERNETES_CONNECTION = ("kubeconfig", "context", "host", "api_key", "ca_cert", "validate_certs", "supervisor")
# A token or a CA alone does not say which cluster it is for.
DIRECT_LOCATING = ("kubeconfig", "context", "host")
SUPERVISOR_LOCATING = ("hostname", "address", "datacenter", "cluster", "namespace", "workload_cluster")
SCOPE = ("datacenter", "cluster")
CREATED, LISTED = "tkg_gpu_cluster", "gpu_operator"
WHEREABOUTS = ("name", "namespace", "platform", "kubeconfig_dest", *KUBERNETES_CONNECTION)


class Target(NamedTuple):
    name: str
    connection: Options


def variables_to_read(items: object, defined: Iterable[str], variable: str) -> list[str]:
    """Those of the `defined` variables that make up `site`. None unless needed: they may hold secrets not given."""
    if not any(item.get("name") is not None and not _locates(item) for item in _flattened(items, variable)):
        return []
    wanted = {f"{owner}_{key}" for owner in (CREATED, LISTED, "gpuops_vsphere") for key in (*SCOPE, "clusters")}
    return sorted(wanted.intersection(defined))


def target_of(item: Mapping[str, Any], scope: Mapping[str, Any], site: Mapping[str, Any], where: str) -> Target:
    """A name alone means the site's cluster of that name, or else that kubeconfig context, never the current one."""
    name = optional_name(item.get("name"), f"{where}.name")
    connection = _own_connection(item, scope_of(scope), where)
    if name and not _locates(connection):
        # Without the null, a host in module_defaults would replace the context's server.
        connection = {**(_site_connection(name, site, where) or {"context": name, "host": None}), **connection}
    reached = connection.get("supervisor", {}).get("workload_cluster") or connection.get("context")
    label = name or reached or connection.get("kubeconfig") or connection.get("host") or "the cluster"
    return Target(str(label), connection)


def clusters_on_vsphere(variables: Mapping[str, Any], render: Callable[[Any], Any]) -> list[Options]:
    """The option kubernetes_clusters for a site. Only what leads to a cluster is rendered: the rest may hold secrets
    that were not given. A standalone cluster without a kubeconfig_dest has only its name.
    """

    def whereabouts(item: object) -> object:
        if not isinstance(item, Mapping):
            return item
        own = {key: item[key] for key in WHEREABOUTS if key in item}
        return {**own, "operator": whereabouts(item["operator"])} if isinstance(item.get("operator"), Mapping) else own

    def read(name: str) -> Any:
        value = variables[name]
        return render(list(map(whereabouts, value)) if isinstance(value, list) else value)

    names = [f"{owner}_{key}" for owner in (CREATED, LISTED, "gpuops_vsphere") for key in (*SCOPE, "clusters")]
    site = {name: read(name) for name in names if name in variables}
    found = []
    for item in mappings(site.get(f"{CREATED}_clusters"), f"{CREATED}_clusters"):
        name, platform = one_name(item.get("name"), f"{CREATED}_clusters: name"), folded(str(item.get("platform")))
        if platform == "vsphere" and not item.get("kubeconfig_dest"):
            found.append({"name": name})
        elif platform == "vsphere" or platform not in PLATFORMS:
            found.append({"name": name, **_created_connection(item, _scope(site, CREATED), name)})
    created = {folded(str(item["name"])) for item in mappings(site.get(f"{CREATED}_clusters"), CREATED)}
    for item in _flattened(site.get(f"{LISTED}_clusters"), f"{LISTED}_clusters"):
        if _locates(item) or (item.get("name") is not None and folded(str(item["name"])) not in created):
            name, connection = target_of(item, _scope(site, LISTED), {}, f"{LISTED}_clusters")
            found.append({"name": name, **given(connection)})
    return found


def refuse_repeats(targets: Iterable[Target], variable: str) -> None:
    """Two items for one cluster would undo each other on every run."""
    seen: dict[str, str] = {}
    for name, connection in targets:
        login = connection.get("supervisor", {})
        place = str([*map(connection.get, DIRECT_LOCATING), *map(login.get, SUPERVISOR_LOCATING)])
        if place in seen:
            other = "" if seen[place] == name else f": '{seen[place]}' has the same connection"
            raise InvalidInput(f"{variable} declares '{name}' twice{other}.")
        seen[place] = name


def _own_connection(item: Mapping[str, Any], scope: Options, where: str) -> Options:
    connection = given({key: item.get(key) for key in KUBERNETES_CONNECTION})
    if "supervisor" in connection:
        connection["supervisor"] = {**scope, **given(mapping(item["supervisor"], f"{where}.supervisor"))}
    return connection


def _locates(item: Mapping[str, Any]) -> bool:
    return any(item.get(key) is not None for key in (*DIRECT_LOCATING, "supervisor"))


def _flattened(items: object, variable: str) -> list[Options]:
    """In gpu_operator_clusters, the connection may also stand under `operator`."""
    return [
        {**item, **given(mapping(item.get("operator"), f"{variable}[{index}].operator"))}
        for index, item in enumerate(mappings(items, variable))
    ]


def _scope(site: Mapping[str, Any], role: str) -> Options:
    return given({key: site.get(f"{role}_{key}", site.get(f"gpuops_vsphere_{key}")) or None for key in SCOPE})


def _site_connection(name: str, site: Mapping[str, Any], where: str) -> Options | None:
    def is_named(item: Options) -> bool:
        return item.get("name") is not None and folded(str(item["name"])) == folded(name)

    created = filter(is_named, mappings(site.get(f"{CREATED}_clusters"), f"{CREATED}_clusters"))
    found = [_created_connection(item, _scope(site, CREATED), where) for item in created]
    if not found:
        listed = filter(is_named, _flattened(site.get(f"{LISTED}_clusters"), f"{LISTED}_clusters"))
        scope = _scope(site, LISTED)
        found = [_own_connection(item, scope, f"{LISTED}_clusters") for item in listed if _locates(item)]
    if len(found) > 1:
        raise InvalidInput(
            f"{where}: the site has {len(found)} clusters named '{name}'. "
            "Give this item its own kubeconfig or supervisor option."
        )
    return found[0] if found else None


def _created_connection(item: Options, scope: Options, where: str) -> Options:
    if folded(str(item.get("platform"))) not in PLATFORMS:
        login = given(mapping(item.get("supervisor"), f"{CREATED}_clusters: supervisor"))
        place = {"namespace": item.get("namespace"), "workload_cluster": str(item["name"]).strip()}
        return {"supervisor": {**scope, **login, **place}}
    if not item.get("kubeconfig_dest"):
        raise InvalidInput(
            f"{where}: '{item['name']}' is a standalone cluster, which is reached through its kubeconfig. "
            f"Give it a kubeconfig_dest in {CREATED}_clusters, or give this item a kubeconfig."
        )
    return {"kubeconfig": item["kubeconfig_dest"]}
