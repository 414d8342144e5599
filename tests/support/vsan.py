"""A vSAN cluster for tests, and options that turn its file service on."""

from __future__ import annotations

from .fleets import CLUSTER, fleet, hosts

SCOPE = {"cluster": CLUSTER}
# The same as the lab's own domain.
DOMAIN = {
    "name": "files",
    "dns_servers": ["192.0.2.2"],
    "dns_suffixes": ["example.com"],
    "subnet_mask": "255.255.255.0",
    "gateway": "192.0.2.1",
    "servers": [{"address": f"192.0.2.1{number}", "fqdn": f"fs{number}.example.com"} for number in (1, 2, 3)],
}
FILE_SERVICE = {"file_service": True, "file_service_network": "VM Network", "file_service_domain": DOMAIN}
EVERYTHING = {"unmap": True, **FILE_SERVICE, "file_volumes": True}


def vsan_fleet(count=3, vsan=True, supervisor=True, **top_level):
    defaults = {"networks": ["VM Network"], "namespaces": ["ml"] if supervisor else []}
    cluster = {"vsan": vsan, "supervisor": supervisor}
    return fleet(hosts(count, devices=()), cluster=cluster, **{**defaults, **top_level})
