"""The built-in ClusterClasses, with the variables of before and after class v3.2.0."""

from __future__ import annotations

from dataclasses import dataclass

from .objects import Json, manifest
from .releases import numbers
from .schema import OBJECT, STRING_MAP, one_of, openapi

PUBLIC_NAMESPACE = "vmware-system-vks-public"
POOL_CLASS = "node-pool"

_TAINTS = [{"key!": str, "value": str, "effect!": one_of("NoSchedule", "PreferNoSchedule", "NoExecute")}]
_VOLUME = {"name!": str, "mountPath!": str, "storageClass": str}
_OLD_VOLUMES = [{**_VOLUME, "capacity!": {"storage!": str}}]
_OLD_VARIABLES = {
    "vmClass!": str,
    "storageClass!": str,
    "nodePoolVolumes": _OLD_VOLUMES,
    "controlPlaneVolumes": _OLD_VOLUMES,
    "nodePoolLabels": [{"key!": str, "value": str}],
    "nodePoolTaints": _TAINTS,
    "defaultStorageClass": str,
    "storageClasses": [str],
    "podSecurityStandard": OBJECT,
    "proxy": {"httpProxy": str, "httpsProxy": str, "noProxy": [str]},
    "trust": {"additionalTrustedCAs": [{"name": str}]},
    "ntp": str,
    "TKR_DATA": OBJECT,
}
_NEW_VARIABLES = {
    "vmClass!": str,
    "storageClass!": str,
    "volumes": [{**_VOLUME, "capacity!": str}],
    "node": {"labels": STRING_MAP, "taints": _TAINTS},
    "vsphereOptions": {"persistentVolumes": {"defaultStorageClass": str, "availableStorageClasses": [str]}},
    "kubernetes": {"certificateRotation": {"enabled": bool, "renewalDaysBeforeExpiry": int}, "security": OBJECT},
    "osConfiguration": {
        "systemProxy": {"http": str, "https": str, "noProxy": [str]},
        "trust": {"additionalTrustedCAs": [{"caCert!": {"content": str, "secretRef": {"name!": str, "key!": str}}}]},
        "ntp": {"servers": [str]},
    },
}
# The oldest and the newest Kubernetes that a class has as labels. Only those that live Supervisors have shown.
SUPPORTED_VERSIONS = {
    "builtin-generic-v3.3.0": {"max": "v1.32"},
    "builtin-generic-v3.7.0": {"min": "v1.33", "max": "v1.36"},
}


@dataclass(frozen=True)
class ClassSet:
    """Names are oldest first."""

    in_every_namespace: tuple[str, ...]
    public: tuple[str, ...]
    variables: Json


CLASS_SETS = {
    "old": ClassSet(("tanzukubernetescluster",), (), openapi(_OLD_VARIABLES)),
    "new": ClassSet(
        ("builtin-generic-v3.3.0",),
        ("builtin-generic-v3.3.0", "builtin-generic-v3.4.0", "builtin-generic-v3.5.0", "builtin-generic-v3.7.0"),
        openapi(_NEW_VARIABLES),
    ),
}

NO_CLASSES = ClassSet((), (), openapi(_OLD_VARIABLES))


def supports(name: str, version: str) -> bool:
    limits, minor = SUPPORTED_VERSIONS.get(name, {}), numbers(version)[:2]
    return numbers(limits.get("min", "v0.0")) <= minor <= numbers(limits.get("max", "v9.0"))


def cluster_class(api_version: str, name: str, namespace: str, variables: Json) -> Json:
    def template(group: str, kind: str) -> Json:
        reference = {"apiVersion": f"{group}.cluster.x-k8s.io/v1beta1", "kind": kind, "name": name}
        return {"templateRef" if api_version.endswith("v1beta2") else "ref": reference}

    machines = {
        "bootstrap": template("bootstrap", "KubeadmConfigTemplate"),
        "infrastructure": template("vmware.infrastructure", "VSphereMachineTemplate"),
    }
    pool = {"class": POOL_CLASS, **(machines if api_version.endswith("v1beta2") else {"template": machines})}
    spec = {
        "controlPlane": template("controlplane", "KubeadmControlPlaneTemplate"),
        "infrastructure": template("vmware.infrastructure", "VSphereClusterTemplate"),
        "workers": {"machineDeployments": [pool]},
    }
    # The variables come from an extension, so they are listed in the status only.
    listed = []
    for variable, schema in variables["properties"].items():
        definition = {"from": "default", "required": variable in variables["required"]}
        listed.append({"name": variable, "definitions": [{**definition, "schema": {"openAPIV3Schema": schema}}]})
    limits = SUPPORTED_VERSIONS.get(name, {})
    labels = {f"kubernetes.vmware.com/{end}-version-supported": version for end, version in limits.items()}
    return manifest(api_version, "ClusterClass", name, namespace, labels, spec=spec, status={"variables": listed})
