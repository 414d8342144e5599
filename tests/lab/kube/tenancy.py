"""The lab vCenter's vSphere Namespaces as the Supervisor shows them: classes, storage and who may do what."""

from __future__ import annotations

import copy
import re
import threading
from dataclasses import dataclass

from ..vcenter.model import Namespace, User, VmClass
from ..vcenter.state import State
from . import tkc
from .api import Api
from .cleanup import remove_namespace
from .cluster_classes import PUBLIC_NAMESPACE, ClassSet, cluster_class
from .front import Identity
from .generations import Generation
from .objects import Json, collection_path, fingerprint, manifest, path_of
from .waiting import eventually
from .zones import zone_objects

RBAC = "rbac.authorization.k8s.io"
EVERYONE = "sso:users"
ADMINISTRATORS = "sso:administrators@vsphere.local"
UNLIMITED = str(2**63 - 1)


@dataclass(frozen=True)
class Tenant:
    """Specs by VM class, quotas by storage class, and (kind, name) subjects by role."""

    vm_classes: dict[str, Json]
    storage_classes: dict[str, str]
    subjects: dict[str, list[tuple[str, str]]]
    read_write_many: bool = False
    zones: tuple[Json, ...] = ()

    def may_edit(self, identity: Identity) -> bool:
        known_as = [("User", identity.user), *(("Group", group) for group in identity.groups)]
        return any(subject in self.subjects["edit"] for subject in known_as)


def identity_of(user: User) -> Identity:
    domain = user.name.partition("@")[2]
    groups = [f"sso:{group if '@' in group else f'{group}@{domain}'}".lower() for group in user.groups]
    if user.privileges is None:
        groups.append(ADMINISTRATORS)
    return Identity(f"sso:{user.name.lower()}", (EVERYONE, *groups))


def tenants_of(state: State) -> dict[str, Tenant]:
    with state.lock:
        return {name: _tenant(space, state) for name, space in state.namespaces.items() if not space.error}


def publish(api: Api, resource: Json) -> None:
    stored = api.apply({key: value for key, value in resource.items() if key != "status"})
    if "status" in resource:
        api.set_status(stored, resource["status"])


class Tenancy:
    def __init__(self, api: Api, state: State, generation: Generation, classes: ClassSet) -> None:
        self._api = api
        self._state = state
        self._generation = generation
        self._api_version = generation.cluster_api
        self._shared_classes: dict[str, Json] = {}
        self._classes = classes
        self._published: dict[str, Tenant] = {}
        self._lock = threading.Lock()

    def shared_objects(self) -> list[Json]:
        read = ["get", "list", "watch"]
        clusters = {"apiGroups": ["cluster.x-k8s.io"], "resources": ["clusters"]}
        tkcs = {"apiGroups": ["run.tanzu.vmware.com"], "resources": [tkc.PLURAL]}
        view = [
            {**tkcs, "verbs": read},
            {"apiGroups": ["cluster.x-k8s.io", "vmoperator.vmware.com"], "resources": ["*"], "verbs": read},
            {"apiGroups": [""], "resources": ["namespaces", "resourcequotas", "configmaps", "events"], "verbs": read},
            {"apiGroups": ["cns.vmware.com"], "resources": ["storagepolicyquotas"], "verbs": read},
            {"apiGroups": ["topology.tanzu.vmware.com"], "resources": ["zones"], "verbs": read},
        ]
        secrets = {"apiGroups": [""], "resources": ["secrets"]}
        catalogue = {"apiGroups": ["run.tanzu.vmware.com", "kubernetes.vmware.com", "storage.k8s.io"]}
        catalogue["resources"] = ["tanzukubernetesreleases", "kubernetesreleases", "osimages", "storageclasses"]
        vms = {"apiGroups": ["vmoperator.vmware.com"], "resources": ["virtualmachines"]}
        editable, shared = [tkcs, clusters, secrets, vms], [catalogue]
        if self._generation.is_vsphere_7:
            editable.remove(clusters)
            shared.append({"apiGroups": ["vmoperator.vmware.com"], "resources": ["virtualmachineclasses"]})
        roles = {
            "view": view,
            "edit": [*view, *({**rule, "verbs": ["*"]} for rule in editable)],
            "catalogue": [{**rule, "verbs": read} for rule in shared],
            "classes": [{**clusters, "resources": ["clusterclasses"], "verbs": read}],
        }
        objects = [manifest(f"{RBAC}/v1", "ClusterRole", f"wcp:{name}", rules=rules) for name, rules in roles.items()]
        objects.append(_binding("catalogue", "", [("Group", EVERYONE)]))
        if self._classes.public:
            objects.append(manifest("v1", "Namespace", PUBLIC_NAMESPACE))
            objects.append(_binding("classes", PUBLIC_NAMESPACE, [("Group", EVERYONE)]))
        return objects + self._cluster_classes(self._classes.public, PUBLIC_NAMESPACE)

    def tenant(self, namespace: str) -> Tenant | None:
        return self._published.get(namespace)

    def sync(self) -> None:
        """Bring the API up to date with vCenter. It sends nothing when vCenter has not changed."""
        with self._lock:
            if self._generation.is_vsphere_7:
                self._sync_shared_classes()
            tenants = tenants_of(self._state)
            for name, tenant in tenants.items():
                if tenant != self._published.get(name):
                    self._update(name, tenant)
            for name in set(self._published) - set(tenants):
                self._retire(name)

    def _sync_shared_classes(self) -> None:
        """On vSphere 7 everyone sees every class, bound or not."""
        with self._state.lock:
            specs = {name: _class_spec(vm_class) for name, vm_class in self._state.vm_classes.items()}
        for name in {*specs, *self._shared_classes}:
            resource = manifest(self._generation.vm_operator_api, "VirtualMachineClass", name, spec=specs.get(name))
            if name not in specs:
                self._api.delete(path_of(resource))
            elif specs[name] != self._shared_classes.get(name):
                self._api.apply(resource)
        self._shared_classes = specs

    def _update(self, name: str, tenant: Tenant) -> None:
        objects = self._objects(name, tenant)
        for resource in objects:
            publish(self._api, resource)
        if name in self._published:
            for path in set(map(path_of, self._objects(name, self._published[name]))) - set(map(path_of, objects)):
                if "/namespaces/" in path:
                    self._api.delete(path)
        self._published[name] = tenant
        for subjects in tenant.subjects.values():
            for kind, subject in subjects:
                self._wait_for_access(name, {"user": subject} if kind == "User" else {"groups": [subject]})

    def _wait_for_access(self, namespace: str, subject: Json) -> None:
        """The authorizer learns of a binding a moment after it is stored."""
        attributes = {"namespace": namespace, "verb": "list", "resource": "resourcequotas"}
        review = {"spec": {**subject, "resourceAttributes": attributes}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        eventually(lambda: self._api.create(path, review)["status"]["allowed"], what=f"access to {namespace}")

    def _retire(self, name: str) -> None:
        """Cluster API has to free the VMs first; its next pass then gets here again."""
        clusters = self._api.items(collection_path(self._api_version, "clusters", name))
        clusters += self._api.items(collection_path(self._generation.tanzu_api, tkc.PLURAL, name))
        for cluster in clusters:
            self._api.delete(path_of(cluster))
        if not clusters:
            for resource in self._objects(name, self._published.pop(name)):
                if "namespace" in resource["metadata"]:
                    self._api.delete(path_of(resource))
            remove_namespace(self._api, name)

    def _objects(self, name: str, tenant: Tenant) -> list[Json]:
        objects = [manifest("v1", "Namespace", name), *self._cluster_classes(self._classes.in_every_namespace, name)]
        objects += [_binding(role, name, subjects) for role, subjects in tenant.subjects.items()]
        for vm_class, spec in tenant.vm_classes.items():
            objects.append(self._bound_class(vm_class, name, spec))
        for storage in tenant.storage_classes:
            objects.append(manifest("storage.k8s.io/v1", "StorageClass", storage, provisioner="csi.vsphere.vmware.com"))
        objects += () if self._generation.is_vsphere_7 else tenant.zones
        return objects + self._storage_quotas(name, tenant.storage_classes)

    def _storage_quotas(self, namespace: str, limits: dict[str, str]) -> list[Json]:
        if api_version := self._generation.policy_quota_api:
            return [
                manifest(
                    api_version,
                    "StoragePolicyQuota",
                    f"{storage}-storagepolicyquota",
                    namespace,
                    spec={"storagePolicyId": fingerprint(storage, 32), "limit": limit},
                    status={"total": [{"storageClassName": storage}]},
                )
                for storage, limit in limits.items()
            ]
        hard = {f"{storage}.storageclass.storage.k8s.io/requests.storage": limit for storage, limit in limits.items()}
        status = {"hard": hard, "used": dict.fromkeys(hard, "0")}
        quota = manifest(
            "v1", "ResourceQuota", f"{namespace}-storagequota", namespace, spec={"hard": hard}, status=status
        )
        return [quota] if hard else []

    def _bound_class(self, name: str, namespace: str, spec: Json) -> Json:
        api_version = self._generation.vm_operator_api
        if not self._generation.is_vsphere_7:
            return manifest(api_version, "VirtualMachineClass", name, namespace, spec=spec)
        reference = {"apiVersion": api_version, "kind": "VirtualMachineClass", "name": name}
        return manifest(api_version, "VirtualMachineClassBinding", name, namespace, classRef=reference)

    def _cluster_classes(self, names: tuple[str, ...], namespace: str) -> list[Json]:
        return [cluster_class(self._api_version, name, namespace, self._classes.variables) for name in names]


def _binding(role: str, namespace: str, subjects: list[tuple[str, str]]) -> Json:
    return manifest(
        f"{RBAC}/v1",
        "RoleBinding" if namespace else "ClusterRoleBinding",
        f"wcp:{role}",
        namespace,
        roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": f"wcp:{role}"},
        subjects=[{"apiGroup": RBAC, "kind": kind, "name": name} for kind, name in subjects],
    )


def _tenant(space: Namespace, state: State) -> Tenant:
    policies = {policy.id: policy.name for policy in state.storage_policies}
    storage = {
        _storage_class(policies[entry["policy"]]): f"{entry['limit']}Mi" if entry.get("limit") else UNLIMITED
        for entry in space.storage_specs
        if entry["policy"] in policies
    }
    subjects = {"edit": [("Group", ADMINISTRATORS)], "view": []}
    for entry in space.access_list:
        subject = (entry["subject_type"].capitalize(), f"sso:{entry['subject']}@{entry['domain']}".lower())
        subjects["view" if entry["role"].upper() == "VIEW" else "edit"].append(subject)
    classes = {name: _class_spec(state.vm_classes[name]) for name in space.vm_classes if name in state.vm_classes}
    supervisor = space.cluster.supervisor
    file_volumes = bool(supervisor and supervisor.file_volumes) and space.cluster.vsan.serves_files
    return Tenant(classes, storage, subjects, file_volumes, tuple(zone_objects(space, state)))


def _storage_class(policy_name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", policy_name.lower()).strip("-") or "policy"


def _class_spec(vm_class: VmClass) -> Json:
    hardware: Json = {"cpus": vm_class.cpu_count, "memory": f"{vm_class.memory_mb}Mi"}
    if vm_class.devices is None:
        # Such a class shows its GPUs in the configuration spec alone.
        return {
            "hardware": hardware,
            "configSpec": {"_typeName": "VirtualMachineConfigSpec", **copy.deepcopy(vm_class.config_spec)},
        }
    directpath = [
        {"vendorID": int(device[:4], 16), "deviceID": int(device[5:], 16), **({"customLabel": label} if label else {})}
        for device, label in vm_class.directpath_devices
    ]
    devices = {
        "vgpuDevices": [{"profileName": name} for name in vm_class.vgpus],
        "dynamicDirectPathIODevices": directpath,
    }
    return {"hardware": {**hardware, "devices": {kind: entries for kind, entries in devices.items() if entries}}}
