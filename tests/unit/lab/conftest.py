"""Clients that know nothing of the collection: plain pyVmomi and plain urllib."""

from __future__ import annotations

import base64
import json
import ssl
from contextlib import ExitStack
from functools import cached_property
from urllib.error import HTTPError
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import pytest
from pyVim.connect import SmartConnect
from pyVmomi import vim

from ansible_collections.gpuops.vsphere.tests.lab.vcenter import DEMO_FLEET, Switches, VCenter


class Client:
    def __init__(self, vc):
        self.vc, self.state, self.connection = vc, vc.state, vc.connection
        self.api_versions = None
        self.tls = ssl.create_default_context(cafile=self.connection["ca_path"])
        self.tls.verify_flags |= ssl.VERIFY_X509_STRICT

    @cached_property
    def si(self):
        it = self.connection
        login = {"host": it["hostname"], "port": it["port"], "user": it["username"], "pwd": it["password"]}
        return SmartConnect(**login, sslContext=self.tls, preferredApiVersions=self.api_versions)

    @cached_property
    def content(self):
        return self.si.RetrieveContent()

    def host(self, name="esx01.example.com"):
        return vim.HostSystem(self.state.host(name).moid, self.si._stub)

    def cluster(self, name="GPU Cluster"):
        return vim.ClusterComputeResource(self.state.cluster(name).moid, self.si._stub)

    def vm(self, name):
        return vim.VirtualMachine(self.state.vm(name).moid, self.si._stub)

    def finish(self, task):
        """The task's info after at most five polls."""
        for _poll in range(5):
            info = task.info
            if info.state != "running":
                break
        return info

    def http(self, method, path, body=None, headers=None):
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", **(headers or {})}
        opener = build_opener(ProxyHandler({}), HTTPSHandler(context=self.tls))
        try:
            response = opener.open(Request(self.vc.url + path, data, headers, method=method), timeout=30)
        except HTTPError as error:
            response = error
        with response:
            return response.status, json.loads(response.read() or "null")

    def log_in(self):
        basic = base64.b64encode("{username}:{password}".format(**self.connection).encode()).decode()
        return self.http("POST", "/api/session", headers={"Authorization": f"Basic {basic}"})

    @cached_property
    def token(self):
        return self.log_in()[1]

    def rest(self, method, path, body=None):
        return self.http(method, f"/api{path}", body, {"vmware-api-session-id": self.token})

    def get(self, path):
        status, body = self.rest("GET", path)
        assert status == 200, body
        return body

    def refusal(self, method, path, body=None):
        status, answer = self.rest(method, path, body)
        return status, (answer or {}).get("error_type")


@pytest.fixture(name="start")
def start_fixture():
    """start(fleet, version, **switches) gives a Client. With host={...} the fleet is one host `h` in cluster `c`."""
    with ExitStack() as stack:

        def start(fleet=None, version="9.0", host=None, **switches):
            if host is not None:
                fleet = {
                    "clusters": [{"name": "c", "supervisor": True, "hosts": [{"name": "h", **host}]}],
                    **(fleet or {}),
                }
            vcenter = stack.enter_context(VCenter(fleet or DEMO_FLEET, version, Switches(**switches)))
            vcenter.referee.expects_bad_requests = True
            return Client(vcenter)

        yield start
