"""From a flat configuration file to a Cluster, and from a Cluster to machines."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .flags import Refusal
from .hardware import IMAGES, INSTANCES, RELEASES, T4

Json = dict[str, Any]

OS_ANNOTATION = "run.tanzu.vmware.com/resolve-os-image"
REQUIRED = {
    "aws": "AWS_REGION AWS_NODE_AZ AWS_SSH_KEY_NAME",
    "azure": "AZURE_TENANT_ID AZURE_SUBSCRIPTION_ID AZURE_CLIENT_ID AZURE_CLIENT_SECRET AZURE_LOCATION "
    "AZURE_SSH_PUBLIC_KEY_B64",
    "vsphere": "VSPHERE_SERVER VSPHERE_USERNAME VSPHERE_PASSWORD VSPHERE_DATACENTER VSPHERE_DATASTORE "
    "VSPHERE_SSH_AUTHORIZED_KEY VSPHERE_CONTROL_PLANE_ENDPOINT",
}
SECRET = {"aws": "AWS_SECRET_ACCESS_KEY", "azure": "AZURE_CLIENT_SECRET", "vsphere": "VSPHERE_PASSWORD"}
TYPE_FIELD = {"aws": "instanceType", "azure": "vmSize"}
KINDS = {"aws": "AWSCluster", "azure": "AzureCluster", "vsphere": "VSphereCluster"}


@dataclass(frozen=True)
class Variables:
    """The CLI asks the environment first, and turns whatever YAML made of a value into text."""

    file: Mapping[str, Any]
    environment: Mapping[str, str]

    def get(self, name: str, default: str = "") -> str:
        value = self.environment.get(name) or self.file.get(name)
        text = str(value).lower() if isinstance(value, bool) else default if value in (None, "") else str(value)
        return base64.b64decode(text[9:-1]).decode() if text.startswith("<encoded:") else text


def release_for(prefix: str) -> str:
    matches = [release for release in RELEASES if release.startswith(prefix)]
    if not matches:
        raise Refusal(f'could not find a matching Tanzu Kubernetes release for name "{prefix}"')
    return matches[-1]


def class_based(platform: str, name: str, namespace: str, release: str, variables: Variables) -> list[Json]:
    """The Cluster, after the Secret that holds the cloud's credentials."""
    plan = variables.get("CLUSTER_PLAN")
    if plan not in ("dev", "prod"):
        raise Refusal("required config variable 'CLUSTER_PLAN' not set")
    missing = [key for key in REQUIRED[platform].split() if not variables.get(key)]
    if missing:
        raise Refusal(f"workload cluster configuration validation failed: missing configuration variables: {missing}")
    zones = 3 if plan == "prod" else 1
    total = int(variables.get("WORKER_MACHINE_COUNT", str(zones)))
    sizes = [variables.get(f"WORKER_MACHINE_COUNT_{zone}") for zone in range(zones)]
    sizes = [int(size) for size in sizes] if all(sizes) else shares(total, zones)
    if plan == "prod" and sum(sizes) < 3:
        raise Refusal("prod plan requires at least 3 workers")
    image = {"metadata": {"annotations": {OS_ANNOTATION: _image(platform, variables)}}}
    pools = [
        {**image, "class": "tkg-worker", "name": f"md-{zone}", "replicas": size} for zone, size in enumerate(sizes)
    ]
    settings = _vsphere_settings(variables) if platform == "vsphere" else _cloud_settings(platform, variables)
    for zone, pool in enumerate(pools):
        if zone and platform == "aws" and (own := variables.get(f"NODE_MACHINE_TYPE_{zone}")):
            pool["variables"] = {"overrides": [{"name": "worker", "value": {"instanceType": _known(platform, own)}}]}
    topology = {
        "class": f"tkg-{platform}-default-v1.1.1",
        "version": release.replace("---", "+"),
        "controlPlane": {**image, "replicas": int(variables.get("CONTROL_PLANE_MACHINE_COUNT", str(zones)))},
        "workers": {"machineDeployments": pools},
        "variables": [{"name": key, "value": value} for key, value in settings.items()],
    }
    metadata = {"name": name, "namespace": namespace}
    secret = {"password": variables.get(SECRET[platform])}
    return [
        {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": secret},
        {
            "apiVersion": "cluster.x-k8s.io/v1beta1",
            "kind": "Cluster",
            "metadata": {**metadata, "annotations": {"tkg/plan": plan}},
            "spec": {"topology": topology},
        },
    ]


def plan_based(platform: str, documents: list[Json]) -> list[Json]:
    """What a dry run of TKG 1.x prints, cut down to the Secret and a Cluster without a topology."""
    secret, cluster = documents
    reference = {"kind": KINDS[platform], "name": cluster["metadata"]["name"]}
    return [{**cluster, "spec": {"infrastructureRef": reference}}, secret]


def shares(total: int, parts: int) -> list[int]:
    return [total // parts + (index < total % parts) for index in range(parts)]


def machine(platform: str, topology: Json, part: Json, role: str) -> Json:
    """The settings of one machine of the control plane or a pool. `role` is controlPlane or worker."""
    given = [*topology["variables"], *part.get("variables", {}).get("overrides", ())]
    settings = {item["name"]: item["value"] for item in given}
    image = dict(pair.split("=") for pair in part["metadata"]["annotations"][OS_ANNOTATION].split(","))
    own = settings.get(role, {})
    sizes = own.get("machine", {})
    devices = settings.get("pci", {}).get(role, {}).get("devices", ())
    vm_type = f"vsphere-vm.cpu-{sizes.get('numCPUs', 2)}.mem-{sizes.get('memoryMiB', 4096) // 1024}gb"
    return {
        "type": own[TYPE_FIELD[platform]] if platform in TYPE_FIELD else f"{vm_type}.os-{image['os-name']}",
        "devices": [(device["vendorId"], device["deviceId"]) for device in devices],
        "vmx": sizes.get("customVMXKeys", {}),
        "os": image["os-name"],
        "os_version": image.get("os-version", IMAGES[platform][image["os-name"]][0]),
    }


def _image(platform: str, variables: Variables) -> str:
    name = variables.get("OS_NAME", next(iter(IMAGES[platform])))
    versions = IMAGES[platform].get(name, ())
    version = variables.get("OS_VERSION", versions[0] if versions else "")
    if version not in versions or variables.get("OS_ARCH", "amd64") != "amd64":
        raise Refusal(f"unable to find an image for the OS options: name {name}, version {version}")
    return f"os-name={name},os-version={version}"


def _known(platform: str, instance_type: str) -> str:
    if instance_type not in INSTANCES[platform]:
        raise Refusal(f"instance type {instance_type} is not supported in this region")
    return instance_type


def _cloud_settings(platform: str, variables: Variables) -> Json:
    prefix, default = ("", "m5.large") if platform == "aws" else ("AZURE_", "Standard_D2s_v3")

    def chosen(size: str, variable: str) -> Json:
        name = variables.get(size) or variables.get("SIZE") or variables.get(prefix + variable, default)
        return {TYPE_FIELD[platform]: _known(platform, name)}

    return {
        "controlPlane": chosen("CONTROLPLANE_SIZE", "CONTROL_PLANE_MACHINE_TYPE"),
        "worker": chosen("WORKER_SIZE", "NODE_MACHINE_TYPE"),
    }


def _vsphere_settings(variables: Variables) -> Json:
    devices = []
    for entry in filter(None, variables.get("VSPHERE_WORKER_PCI_DEVICES").split(",")):
        parts = entry.split(":")
        if len(parts) != 2 or not all(part.startswith("0x") for part in parts):
            raise Refusal('PCI devices must be in the "0x<vendorId>:0x<deviceId>,.." format')
        vendor, device = (int(part, 16) for part in parts)
        if (vendor, device) != T4 and variables.get("VSPHERE_IGNORE_PCI_DEVICES_ALLOW_LIST") != "true":
            raise Refusal(f"Device {entry} is not supported. Set VSPHERE_IGNORE_PCI_DEVICES_ALLOW_LIST to ignore this.")
        devices.append({"vendorId": vendor, "deviceId": device})

    def sizes(prefix: str) -> Json:
        keys = filter(None, variables.get(f"{prefix}_CUSTOM_VMX_KEYS").split(","))
        return {
            "numCPUs": int(variables.get(f"{prefix}_NUM_CPUS", "2")),
            "memoryMiB": int(variables.get(f"{prefix}_MEM_MIB", "4096")),
            "diskGiB": int(variables.get(f"{prefix}_DISK_GIB", "40")),
            "customVMXKeys": dict(key.split("=") for key in keys),
        }

    hardware = variables.get("VSPHERE_WORKER_HARDWARE_VERSION")
    return {
        "controlPlane": {"machine": sizes("VSPHERE_CONTROL_PLANE")},
        "worker": {"machine": sizes("VSPHERE_WORKER")},
        "pci": {"worker": {"devices": devices, "hardwareVersion": hardware}},
    }
