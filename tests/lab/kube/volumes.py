"""A CSI driver's provisioner. It makes and deletes volumes; Kubernetes' own controllers bind and protect them."""

from __future__ import annotations

from dataclasses import dataclass, field

from .api import Api, tolerating_races
from .controller import Controller
from .objects import Json, dig, is_deleting, manifest, name_of, namespace_of, now, path_of

DRIVER = "csi.vsphere.vmware.com"
DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
NO_FILE_VOLUMES = "rpc error: code = FailedPrecondition desc = file volumes are not enabled on this cluster"
WATCHED = {
    "claims": "/api/v1/persistentvolumeclaims",
    "volumes": "/api/v1/persistentvolumes",
    "storage_classes": "/apis/storage.k8s.io/v1/storageclasses",
}


@dataclass
class Storage:
    classes: tuple[str, ...] = ("standard",)
    default: str | None = "standard"
    read_write_many: bool = False
    # The vSAN file shares. Each ReadWriteMany volume is one.
    shares: list[str] = field(default_factory=list, repr=False)


class Provisioner:
    def __init__(self, api: Api, cache: Controller) -> None:
        self._api = api
        self._cache = cache
        self._published: dict[str, Json] = {}
        self._refused: set[str] = set()
        self._shares: dict[str, list[str]] = {}

    def reset(self) -> None:
        """After the objects themselves were removed."""
        for name in list(self._shares):
            self._drop_share(name)
        self._published, self._refused = {}, set()

    def publish_classes(self, storage: Storage) -> None:
        """Only when the description changes, so that a test may edit or delete a class."""
        wanted = {name: _storage_class(name, name == storage.default) for name in storage.classes}
        for name, resource in self._published.items():
            if name not in wanted:
                self._api.delete(path_of(resource))
        for name, resource in wanted.items():
            if resource != self._published.get(name):
                self._api.apply(resource)
        self._published = wanted

    def reconcile(self, storage: Storage) -> None:
        self.publish_classes(storage)
        for claim in self._cache.all("claims"):
            if not is_deleting(claim) and not claim["spec"].get("volumeName"):
                with tolerating_races():
                    self._provision(claim, storage)
        for volume in self._cache.all("volumes"):
            ours = dig(volume, "metadata", "annotations", PROVISIONED_BY) == DRIVER and not is_deleting(volume)
            released = dig(volume, "status", "phase") == "Released"
            if ours and released and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete":
                self._drop_share(name_of(volume))
                self._api.delete(path_of(volume))

    def _provision(self, claim: Json, storage: Storage) -> None:
        spec, name = claim["spec"], f"pvc-{claim['metadata']['uid']}"
        storage_class = self._cache.one("storage_classes", spec.get("storageClassName") or "")
        if storage_class is None or storage_class["provisioner"] != DRIVER or self._cache.one("volumes", name):
            return
        has_consumer = dig(claim, "metadata", "annotations", "volume.kubernetes.io/selected-node")
        if storage_class["volumeBindingMode"] == "WaitForFirstConsumer" and not has_consumer:
            return
        shared = any(mode.endswith("Many") for mode in spec["accessModes"])
        if shared and not storage.read_write_many:
            if name not in self._refused:
                self._refused.add(name)
                self._api.add(_refusal(claim))
            return
        volume = manifest("v1", "PersistentVolume", name)
        volume["metadata"]["annotations"] = {PROVISIONED_BY: DRIVER}
        volume["spec"] = {
            "accessModes": spec["accessModes"],
            "capacity": spec["resources"]["requests"],
            "claimRef": _reference(claim),
            "csi": {"driver": DRIVER, "volumeHandle": f"file:{name}" if shared else name},
            "persistentVolumeReclaimPolicy": storage_class["reclaimPolicy"],
            "storageClassName": name_of(storage_class),
            "volumeMode": spec["volumeMode"],
        }
        self._api.add(volume)
        if shared:
            storage.shares.append(name)
            self._shares[name] = storage.shares

    def _drop_share(self, name: str) -> None:
        shares = self._shares.pop(name, [])
        if name in shares:
            shares.remove(name)


def _storage_class(name: str, is_default: bool) -> Json:
    resource = manifest("storage.k8s.io/v1", "StorageClass", name, provisioner=DRIVER)
    resource["metadata"]["annotations"] = {DEFAULT_CLASS: "true"} if is_default else {}
    return resource


def _reference(claim: Json) -> Json:
    identity = {"namespace": namespace_of(claim), "name": name_of(claim), "uid": claim["metadata"]["uid"]}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **identity}


def _refusal(claim: Json) -> Json:
    storage_class = claim["spec"]["storageClassName"]
    return manifest(
        "v1",
        "Event",
        f"{name_of(claim)}.{claim['metadata']['uid'][:8]}",
        namespace_of(claim),
        involvedObject=_reference(claim),
        type="Warning",
        reason="ProvisioningFailed",
        message=f'failed to provision volume with StorageClass "{storage_class}": {NO_FILE_VOLUMES}',
        source={"component": DRIVER},
        lastTimestamp=now(),
    )
