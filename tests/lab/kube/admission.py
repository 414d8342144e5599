"""The Supervisor's admission webhooks for both kinds of cluster: what they rewrite, and what they refuse."""

from __future__ import annotations

import copy
import ipaddress
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Callable

from jsonschema import Draft4Validator

from . import tkc
from .cluster_classes import POOL_CLASS, PUBLIC_NAMESPACE, ClassSet, supports
from .generations import Generation
from .objects import Json, dig, encode, is_deleting, labels_of, manifest, name_of, namespace_of
from .releases import OS_ANNOTATION, RELEASE_LABEL, Release, numbers, resolve_release, resolve_system
from .serving import Reply, Request, json_reply
from .tenancy import Tenant
from .topology import AUTOSCALER_MAX, AUTOSCALER_MIN, Group, by_name, class_of, groups_of, set_class

SKIP_REBASE = "kubernetes.vmware.com/skip-auto-cc-rebase"
DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
CONTROLLER_USER = "lab"
CERTIFICATE_ROTATION = {"enabled": True, "renewalDaysBeforeExpiry": 90}


def webhook_configurations(url: str, ca_path: str) -> list[Json]:
    def configuration(kind: str, name: str, route: str) -> Json:
        groups = ["cluster.x-k8s.io", "run.tanzu.vmware.com"]
        rule = {"apiGroups": groups, "apiVersions": ["*"], "resources": ["clusters", tkc.PLURAL]}
        webhook = {
            "name": name,
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "clientConfig": {"url": f"{url}/{route}", "caBundle": encode(Path(ca_path).read_text())},
            "rules": [{**rule, "operations": ["CREATE", "UPDATE"]}],
        }
        return manifest("admissionregistration.k8s.io/v1", kind, name, webhooks=[webhook])

    return [
        configuration(
            "ValidatingWebhookConfiguration", "capi.validating.tanzukubernetescluster.run.tanzu.vmware.com", "validate"
        ),
        configuration("MutatingWebhookConfiguration", "tkr-resolver-cluster-webhook.tanzu.vmware.com", "mutate"),
    ]


class Admission:
    def __init__(
        self,
        generation: Generation,
        classes: ClassSet,
        tenant: Callable[[str], Tenant | None],
        upgrading: Callable[[Json], bool],
    ) -> None:
        self._generation = generation
        self._classes = classes
        self._tenant = tenant
        self._upgrading = upgrading

    def answer(self, request: Request) -> Reply:
        review = json.loads(request.body)
        cluster, old = review["request"]["object"], review["request"].get("oldObject")
        if is_deleting(cluster):
            response = {"allowed": True}
        elif cluster["kind"] == tkc.KIND and request.path == "/mutate":
            response = self._mutate_tkc(cluster)
        elif cluster["kind"] == tkc.KIND:
            response = _verdict(list(dict.fromkeys(self._tkc_problems(cluster, old))))
        elif tkc.is_behind_a_tkc(old or cluster):
            ours = review["request"]["userInfo"]["username"] == CONTROLLER_USER
            response = _verdict([] if ours else ["this Cluster is managed by a TanzuKubernetesCluster; change that"])
        elif request.path == "/mutate":
            response = self._mutate(cluster, old)
        else:
            response = _verdict(list(dict.fromkeys([*self._class_problems(cluster), *self._problems(cluster, old)])))
        response["uid"] = review["request"]["uid"]
        return json_reply(200, {"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response})

    def _mutate_tkc(self, sent: Json) -> Json:
        try:
            tkc.fill_in(sent, self._generation)
        except (AttributeError, KeyError, TypeError):
            # Schema validation comes next, and says what is malformed.
            return {"allowed": True}
        return _rewritten(sent["spec"], labels_of(sent), [])

    def _tkc_problems(self, sent: Json, old: Json | None) -> list[str]:
        if "spec" not in sent:
            return ["spec: Required value"]
        own = list(tkc.problems(sent, self._generation))
        if own:
            return own
        behind = [entry and tkc.cluster_behind(entry, self._generation) for entry in (sent, old)]
        return [problem.replace("workers.machineDeployments", "nodePools") for problem in self._problems(*behind)]

    def _mutate(self, sent: Json, old: Json | None) -> Json:
        cluster = copy.deepcopy(sent)
        try:
            topology = cluster["spec"]["topology"]
            releases = self._generation.releases
            release = resolve_release(topology["version"], [it for it in releases if not _unresolved(cluster, it)])
            unresolved = _unresolved(cluster, release or resolve_release(topology["version"], releases))
            if unresolved:
                query = f"k8sVersionPrefix: {topology['version']!r}"
                return _verdict([f"could not resolve TKR/OSImage for {', '.join(unresolved)}, query: {{{query}}}"])
            topology["version"] = release.kubernetes_version
            new_version = old is None or old["spec"]["topology"]["version"] != topology["version"]
            warnings = self._rebase(cluster) if new_version else []
            self._add_variables(cluster, release)
        except (AttributeError, KeyError, TypeError):
            # Schema validation comes next, and says what is malformed.
            return {"allowed": True}
        labels = {
            **labels_of(cluster),
            RELEASE_LABEL: release.name,
            "topology.cluster.x-k8s.io/owned": "",
            "cluster.x-k8s.io/cluster-name": name_of(cluster)[:63],
        }
        return _rewritten(cluster["spec"], labels, warnings)

    def _rebase(self, cluster: Json) -> list[str]:
        public = [name for name in self._classes.public if supports(name, cluster["spec"]["topology"]["version"])]
        skipped = SKIP_REBASE in dig(cluster, "metadata", "annotations", default={})
        if skipped or not public or not self._class_exists(cluster):
            return []
        asked = class_of(cluster)[0]
        set_class(cluster, public[-1], PUBLIC_NAMESPACE)
        return [] if asked == public[-1] else [f"ClusterClass {asked} updated to the newest compatible {public[-1]}"]

    def _add_variables(self, cluster: Json, release: Release) -> None:
        variables = cluster["spec"]["topology"].setdefault("variables", [])
        if "TKR_DATA" not in self._classes.variables["properties"]:
            settings = by_name(variables).get("kubernetes", {})
            _set_variable(variables, "kubernetes", {"certificateRotation": CERTIFICATE_ROTATION, **settings})
            return
        for group in groups_of(cluster):
            target = group.spec.setdefault("variables", {}).setdefault("overrides", []) if group.name else variables
            labels = {RELEASE_LABEL: release.name, "os-name": group.system[0], "os-version": group.system[1]}
            _set_variable(target, "TKR_DATA", {release.kubernetes_version: {"labels": labels}})

    def _class_exists(self, cluster: Json) -> bool:
        name, namespace = class_of(cluster)
        local = name in self._classes.in_every_namespace and namespace in (None, namespace_of(cluster))
        return local or (name in self._classes.public and namespace in (None, PUBLIC_NAMESPACE))

    def _class_problems(self, cluster: Json) -> Iterator[str]:
        if dig(cluster, "spec", "topology") and not self._class_exists(cluster):
            yield f"spec.topology: ClusterClass {class_of(cluster)[0]} can't be retrieved: not found"

    def _problems(self, cluster: Json, old: Json | None) -> Iterator[str]:
        if not dig(cluster, "spec", "topology"):
            yield "spec.topology: Required value"
            return
        if not DNS_LABEL.fullmatch(name_of(cluster)):
            yield "metadata.name: must be a DNS label of at most 63 characters"
        yield from _network_problems(dig(cluster, "spec", "clusterNetwork", default={}))
        malformed = list(self._variable_problems(cluster))
        yield from malformed
        if not malformed:
            yield from self._binding_problems(cluster, old)
        for group in groups_of(cluster):
            yield from _pool_problems(group) if group.name else _control_plane_problems(group, old)
        if old:
            yield from self._upgrade_problems(cluster, old)

    def _variable_problems(self, cluster: Json) -> Iterator[str]:
        schemas = self._classes.variables["properties"]
        shared = by_name(cluster["spec"]["topology"].get("variables"))
        for name in self._classes.variables["required"]:
            if name not in shared:
                yield f'spec.topology.variables: Required value: required variable "{name}" must be set'
        places = {"spec.topology.variables": shared}
        for group in groups_of(cluster):
            places[f"{group.path}.variables.overrides"] = by_name(dig(group.spec, "variables", "overrides"))
        for path, variables in places.items():
            for name, value in variables.items():
                if name not in schemas:
                    yield f"{path}[{name}]: Invalid value: variable is not defined"
                    continue
                for error in Draft4Validator(_closed(schemas[name])).iter_errors(value):
                    yield f"{path}[{name}].value{error.json_path[1:]}: Invalid value: {error.message}"

    def _binding_problems(self, cluster: Json, old: Json | None) -> Iterator[str]:
        """Only what is new has to be bound, so that a cluster stays editable after a class was unbound."""
        tenant = self._tenant(namespace_of(cluster))
        bound = {("vm class", name) for name in tenant.vm_classes} if tenant else set()
        bound |= {("storage class", name) for name in tenant.storage_classes} if tenant else set()
        for kind, name in sorted(_references(cluster) - bound - (_references(old) if old else set())):
            yield f"{kind}(es): {name} not found in namespace {namespace_of(cluster)}"

    def _upgrade_problems(self, cluster: Json, old: Json) -> Iterator[str]:
        before, after = (entry["spec"]["topology"]["version"] for entry in (old, cluster))
        if numbers(after) < numbers(before):
            yield f"spec.topology.version: version cannot be decreased from {before!r} to {after!r}"
        elif numbers(after)[1] > numbers(before)[1] + 1:
            yield f"spec.topology.version: version cannot be increased from {before!r} to {after!r}: it skips a minor"
        elif after != before and self._upgrading(old):
            yield "spec.topology.version: version cannot be changed: the previous upgrade has not finished"
        if numbers(class_of(cluster)[0]) < numbers(class_of(old)[0]):
            yield f"spec.topology: ClusterClass cannot go back from {class_of(old)[0]} to {class_of(cluster)[0]}"


def _unresolved(cluster: Json, release: Release | None) -> list[str]:
    systems = release.systems if release else ()
    return [it.path for it in groups_of(cluster) if not resolve_system(it.annotations.get(OS_ANNOTATION), systems)]


def _rewritten(spec: Json, labels: Json, warnings: list[str]) -> Json:
    patch = [{"op": "add", "path": "/spec", "value": spec}, {"op": "add", "path": "/metadata/labels", "value": labels}]
    return {"allowed": True, "patchType": "JSONPatch", "patch": encode(json.dumps(patch)), "warnings": warnings}


def _verdict(problems: list[str]) -> Json:
    return (
        {"allowed": False, "status": {"code": 403, "message": ", ".join(problems)}} if problems else {"allowed": True}
    )


def _set_variable(variables: list[Json], name: str, value: Any) -> None:
    entry = next((entry for entry in variables if entry["name"] == name), None)
    if entry:
        entry["value"] = value
    else:
        variables.append({"name": name, "value": value})


def _closed(schema: Any) -> Any:
    """Cluster API refuses the fields that a variable's schema does not list."""
    if not isinstance(schema, dict):
        return schema
    closed = {key: _closed(value) for key, value in schema.items()}
    return {**closed, "additionalProperties": False} if "properties" in schema else closed


def _references(cluster: Json) -> set[tuple[str, str]]:
    found = set()
    for group in groups_of(cluster):
        volume_lists = (group.variables.get(name, []) for name in ("volumes", "nodePoolVolumes", "controlPlaneVolumes"))
        users = [group.variables, *(volume for volumes in volume_lists for volume in volumes)]
        found |= {("storage class", user["storageClass"]) for user in users if "storageClass" in user}
        found.add(("vm class", group.variables["vmClass"]))
    return found


def _network_problems(network: Json) -> Iterator[str]:
    if not dig(network, "services", "cidrBlocks"):
        yield "spec.clusterNetwork.services.cidrBlocks: Required value"
    for kind in ("pods", "services"):
        for block in dig(network, kind, "cidrBlocks", default=[]):
            try:
                ipaddress.ip_network(block if "/" in block else "", strict=False)
            except ValueError:
                yield f"spec.clusterNetwork.{kind}.cidrBlocks: invalid CIDR address: {block}"


def _control_plane_problems(group: Group, old: Json | None) -> Iterator[str]:
    if group.replicas(0) not in (1, 3, 5):
        yield f"{group.path}.replicas: must be 1, 3 or 5"
    elif old and group.replicas(0) < groups_of(old)[0].replicas(0):
        yield f"{group.path}.replicas: the control plane cannot be scaled in"


def _pool_problems(group: Group) -> Iterator[str]:
    sizes = [group.annotations[key] for key in (AUTOSCALER_MIN, AUTOSCALER_MAX) if key in group.annotations]
    if not DNS_LABEL.fullmatch(group.name):
        yield f"{group.path}.name: must be a DNS label of at most 63 characters"
    if group.spec["class"] != POOL_CLASS:
        yield f"{group.path}.class: MachineDeploymentClass {group.spec['class']} does not exist in the ClusterClass"
    if group.spec.get("replicas", 0) < 0:
        yield f"{group.path}.replicas: must not be negative"
    if sizes and "replicas" in group.spec:
        yield f"{group.path}.replicas: cannot be set if the same MachineDeploymentTopology has autoscaler annotations"
    for key, amount in group.strategy.get("rollingUpdate", {}).items():
        if key.startswith("max") and isinstance(amount, str) and not re.fullmatch(r"\d+%", amount):
            yield f"{group.path}: {key} must be a number or a percentage"
    if not all(size.isdigit() for size in sizes):
        yield f"{group.path}.metadata.annotations: the autoscaler sizes must be whole numbers"
    elif len(sizes) == 2 and int(sizes[0]) > int(sizes[1]):
        yield f"{group.path}.metadata.annotations: the autoscaler's minimum size is above its maximum"
