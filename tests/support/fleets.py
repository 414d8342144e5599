"""Small lab fleets for tests."""

from __future__ import annotations

VERSIONS = ("7.0.3", "8.0.3", "9.0", "9.1")
CLUSTER = "GPU Cluster"
L4, NIC = "10de:27b8", "15b3:101d"
FIRST, SECOND, THIRD = "0000:3b:00.0", "0000:5e:00.0", "0000:86:00.0"


def host(name="esx01", devices=("L4", "L4", "ConnectX-6 Dx"), **settings):
    return {"name": name, "devices": list(devices), "graphics": "sharedDirect", **settings}


def hosts(count, **settings):
    return host("esx{n:02}", count=count, **settings)


def fleet(*members, cluster=None, **top_level):
    return {"clusters": [{"name": CLUSTER, "hosts": list(members), **(cluster or {})}], **top_level}


def written_hosts(vcenter):
    return sorted({request.target for request in vcenter.writes})
