"""The kinds that the Supervisor serves: the lab's own short definitions, or the vendors' where there are any."""

from __future__ import annotations

from pathlib import Path

from .objects import Json, name_of
from .releases import KUBERNETES_API, TANZU_API
from .schema import ANY, INT_OR_STRING, OBJECT, STRING_MAP, Schema, crd, keyed_by_name, one_of, openapi, vendor_crd

VM_OPERATOR_API = "vmoperator.vmware.com/v1alpha3"
CLUSTER_API_TAGS = {"v1beta2": "v1.12.11", "v1beta1": "v1.10.10"}


def supervisor_crds(cluster_api: str, upstream: Path | None) -> list[Json]:
    api_version = f"cluster.x-k8s.io/{cluster_api}"
    definitions = [
        crd(api_version, "Cluster", "clusters", _cluster_spec(cluster_api)),
        crd(api_version, "ClusterClass", "clusterclasses", OBJECT),
        crd(api_version, "MachineDeployment", "machinedeployments", OBJECT),
        crd(TANZU_API, "TanzuKubernetesRelease", "tanzukubernetesreleases", OBJECT, namespaced=False),
        crd(TANZU_API, "OSImage", "osimages", OBJECT, namespaced=False),
        crd(KUBERNETES_API, "KubernetesRelease", "kubernetesreleases", OBJECT, namespaced=False),
        crd(VM_OPERATOR_API, "VirtualMachineClass", "virtualmachineclasses", OBJECT),
    ]
    if upstream:
        folder = upstream / "cluster-api" / CLUSTER_API_TAGS[cluster_api]
        definitions += [
            vendor_crd(folder / "clusters.yaml", cluster_api),
            vendor_crd(folder / "clusterclasses.yaml", cluster_api),
            vendor_crd(upstream / "tanzu-framework" / "tanzukubernetesreleases.yaml", "v1alpha3"),
            vendor_crd(upstream / "tanzu-framework" / "osimages.yaml", "v1alpha3"),
            vendor_crd(upstream / "vm-operator" / "virtualmachineclasses.yaml", "v1alpha3"),
        ]
    return list({name_of(definition): definition for definition in definitions}.values())


def _cluster_spec(cluster_api: str) -> Json:
    variables = keyed_by_name({"name!": str, "value!": ANY})
    strategy = {
        "type": one_of("RollingUpdate", "OnDelete"),
        "rollingUpdate": {"maxSurge": INT_OR_STRING, "maxUnavailable": INT_OR_STRING},
    }
    if cluster_api == "v1beta2":
        # This version refuses empty lists where the older one takes them.
        variables = Schema(variables, minItems=1)
        class_fields = {"classRef!": {"name!": str, "namespace": str}}
        rollout = {"rollout": {"strategy": Schema(openapi(strategy), required=["type"])}}
        drain = {"deletion": {"nodeDrainTimeoutSeconds": int}}
    else:
        class_fields = {"class!": str, "classNamespace": str}
        rollout = {"strategy": strategy}
        drain = {"nodeDrainTimeout": str}
    machines = {
        "replicas": int,
        "metadata": {"labels": STRING_MAP, "annotations": STRING_MAP},
        "variables": {"overrides": variables},
        **drain,
    }
    pools = keyed_by_name({"name!": str, "class!": str, "failureDomain": str, **machines, **rollout})
    if cluster_api == "v1beta2":
        pools["minItems"] = 1
    blocks = {"cidrBlocks!": [str]}
    return {
        "paused": bool,
        "clusterNetwork": {"pods": blocks, "services": blocks, "serviceDomain": str},
        "controlPlaneEndpoint": {"host": str, "port": int},
        "controlPlaneRef": OBJECT,
        "infrastructureRef": OBJECT,
        "topology": {
            **class_fields,
            "version!": str,
            "variables": variables,
            "controlPlane": machines,
            "workers": {"machineDeployments": pools},
        },
    }
