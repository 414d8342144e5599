"""The kinds that the Supervisor serves: the lab's own short definitions, or the vendors' where there are any."""

from __future__ import annotations

from pathlib import Path

from . import tkc
from .generations import Generation
from .objects import Json, name_of
from .releases import KUBERNETES_API
from .schema import ANY, INT_OR_STRING, OBJECT, STRING_MAP, Schema, crd, keyed_by_name, one_of, openapi, vendor_crd

CLUSTER_API_TAGS = {"v1beta2": "v1.12.11", "v1beta1": "v1.10.10"}


def supervisor_crds(generation: Generation, upstream: Path | None) -> list[Json]:
    cluster_api, tanzu_api, old = generation.cluster_api, generation.tanzu_api, generation.is_vsphere_7
    definitions = [
        crd(cluster_api, "Cluster", "clusters", _cluster_spec(generation.cluster_version)),
        crd(cluster_api, "MachineDeployment", "machinedeployments", OBJECT),
        crd(cluster_api, "Machine", "machines", OBJECT),
        crd(generation.vm_operator_api, "VirtualMachine", "virtualmachines", OBJECT),
        crd(tanzu_api, "TanzuKubernetesRelease", "tanzukubernetesreleases", OBJECT, namespaced=False),
        crd(generation.vm_operator_api, "VirtualMachineClass", "virtualmachineclasses", OBJECT, namespaced=not old),
    ]
    if old:
        binding = crd(generation.vm_operator_api, "VirtualMachineClassBinding", "virtualmachineclassbindings", OBJECT)
        binding["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = openapi({"classRef": OBJECT})
        definitions.append(binding)
    else:
        definitions.append(crd(cluster_api, "ClusterClass", "clusterclasses", OBJECT))
        definitions.append(crd("topology.tanzu.vmware.com/v1alpha1", "Zone", "zones", OBJECT))
        definitions.append(crd(tanzu_api, "OSImage", "osimages", OBJECT, namespaced=False))
    if generation.policy_quota_api:
        quota = {"storagePolicyId!": str, "limit": INT_OR_STRING}
        definitions.append(crd(generation.policy_quota_api, "StoragePolicyQuota", "storagepolicyquotas", quota))
    if generation.tkc_version:
        definitions.append(crd(tanzu_api, tkc.KIND, tkc.PLURAL, _tkc_spec(generation)))
    else:
        definitions.append(crd(KUBERNETES_API, "KubernetesRelease", "kubernetesreleases", OBJECT, namespaced=False))
    definitions += _vendor_crds(generation, upstream) if upstream else []
    return list({name_of(definition): definition for definition in definitions}.values())


def _vendor_crds(generation: Generation, upstream: Path) -> list[Json]:
    version, tanzu = generation.cluster_version, upstream / "tanzu-framework"
    folder = upstream / "cluster-api" / CLUSTER_API_TAGS[version]
    clusters = vendor_crd(folder / "clusters.yaml", version)
    if generation.is_vsphere_7:
        return [
            clusters,
            *(vendor_crd(tanzu / f"{it}.yaml", "v1alpha2") for it in (tkc.PLURAL, "tanzukubernetesreleases")),
        ]
    return [
        clusters,
        vendor_crd(folder / "clusterclasses.yaml", version),
        vendor_crd(tanzu / "tanzukubernetesreleases.yaml", "v1alpha3"),
        vendor_crd(tanzu / "osimages.yaml", "v1alpha3"),
        vendor_crd(upstream / "vm-operator" / "virtualmachineclasses.yaml", "v1alpha3"),
    ]


def _tkc_spec(generation: Generation) -> Json:
    capacity = Schema(type="object", additionalProperties=dict(INT_OR_STRING))
    machines = {
        "vmClass!": str,
        "storageClass!": str,
        "replicas": int,
        "tkr": {"reference": {"name": str}},
        "volumes": [{"name!": str, "mountPath!": str, "capacity!": capacity, "storageClass": str}],
        "nodeDrainTimeout": str,
    }
    pool = {
        "name!": str,
        **machines,
        "labels": STRING_MAP,
        "taints": [{"key!": str, "effect!": str, "value": str, "timeAdded": str}],
        **({} if generation.is_vsphere_7 else {"failureDomain": str}),
    }
    network = {
        "cni": {"name!": str},
        "pods": {"cidrBlocks": [str]},
        "services": {"cidrBlocks": [str]},
        "serviceDomain": str,
        "proxy": {"httpProxy": str, "httpsProxy": str, "noProxy": [str]},
        "trust": {"additionalTrustedCAs": [{"name!": str, "data!": str}]},
    }
    return {
        "topology!": {"controlPlane!": machines, "nodePools!": [pool]},
        "distribution": {"version": str, "fullVersion": str},
        "settings": {"network": network, "storage": {"classes": [str], "defaultClass": str}},
    }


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
