"""One cluster on each platform of standalone TKG, as options of tkg_standalone_cluster."""

from __future__ import annotations

SECRET = "CLOUD-MARKER-7f3a"
AWS = {
    "name": "gpu",
    "platform": "aws",
    "control_plane": {"instance_type": "t3.large"},
    "workers": {"instance_type": "g4dn.xlarge", "replicas": 1},
    "os_name": "ubuntu",
    "os_version": "20.04",
    "os_arch": "amd64",
    "config": {"AWS_REGION": "eu-west-1", "AWS_NODE_AZ": "eu-west-1a", "AWS_SSH_KEY_NAME": "tkg"},
    "aws_access_key_id": "KEY-MARKER-11",
    "aws_secret_access_key": SECRET,
}
AZURE = {
    "name": "gpu",
    "platform": "azure",
    "workers": {"instance_type": "Standard_NC12s_v3", "replicas": 1},
    "config": {
        "AZURE_TENANT_ID": "tenant",
        "AZURE_SUBSCRIPTION_ID": "subscription",
        "AZURE_CLIENT_ID": "client",
        "AZURE_LOCATION": "westeurope",
        "AZURE_SSH_PUBLIC_KEY_B64": "c3NoLXJzYQ==",
    },
    "azure_client_secret": SECRET,
}
VSPHERE = {
    "name": "gpu",
    "platform": "vsphere",
    "namespace": "ml",
    "workers": {"pci_devices": ["10de:20b5", "10de:20b5"], "cpu_count": 8, "memory_mb": 32768, "replicas": 1},
    "config": {
        "VSPHERE_SERVER": "vcenter.example.com",
        "VSPHERE_USERNAME": "tkg@example.com",
        "VSPHERE_DATACENTER": "/DC",
        "VSPHERE_DATASTORE": "/DC/datastore/vsan",
        "VSPHERE_SSH_AUTHORIZED_KEY": "ssh-rsa AAAA",
        "VSPHERE_CONTROL_PLANE_ENDPOINT": "192.0.2.10",
    },
    "vsphere_password": SECRET,
}
CLUSTERS = {"aws": AWS, "azure": AZURE, "vsphere": VSPHERE}


def with_workers(options, **workers):
    return {**options, "workers": {**options["workers"], **workers}}
