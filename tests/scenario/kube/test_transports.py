"""Certificates, proxies and IPv6 behave alike over SOAP, REST and the Supervisor login."""

from __future__ import annotations

import json
import shutil
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.io import waiting as _waiting
from ansible_collections.gpuops.vsphere.tests.lab.tls import Authority
from ansible_collections.gpuops.vsphere.tests.support.in_process import SkippingClock
from ansible_collections.gpuops.vsphere.tests.support.modules import run_module, succeeds
from ansible_collections.gpuops.vsphere.tests.support.relays import forwarder, has_ipv6, proxy

needs_ipv6 = pytest.mark.skipif(not has_ipv6(), reason="this machine has no ::1")


class Way:
    """One module that speaks only that protocol, to the lab's server for it."""

    def __init__(self, name, lab):
        self.name, self.login = name, lab.vcenter.connection
        self.port = urlsplit(lab.supervisor.url).port if name == "supervisor" else self.login["port"]

    def run(self, address=None, **options):
        address = address or f"127.0.0.1:{self.port}"
        settings = {key: self.login[key] for key in ("username", "password", "ca_path")} | options
        if self.name == "supervisor":
            result = run_module("tkg_cluster_info", namespace="ml", supervisor={**settings, "address": address})
        else:
            result = run_module({"soap": "gpu_info", "rest": "vm_class_info"}[self.name], hostname=address, **settings)
        assert self.login["password"] not in json.dumps(result)
        return result

    def works(self, address=None, **options):
        result = self.run(address, **options)
        assert not result.get("failed"), result["msg"]

    def error(self, address=None, **options):
        result = self.run(address, **options)
        return f"{result.get('error_code')}: {result.get('msg')}"


@pytest.fixture(params=["soap", "rest", "supervisor"])
def way(request, shared_supervisor_lab, monkeypatch):
    monkeypatch.setattr(_waiting, "time", SkippingClock())
    yield Way(request.param, shared_supervisor_lab)
    assert shared_supervisor_lab.vcenter.open_sessions == 0


def test_a_private_ca_as_people_save_it(way, tmp_path):
    ours, other = Path(way.login["ca_path"]).read_text(), Authority()
    (tmp_path / "notepad.pem").write_bytes(b"\xef\xbb\xbf" + ours.replace("\n", "\r\n").encode())
    (tmp_path / "bundle.pem").write_text(f"# Főtanúsítvány\n{Path(other.ca_path).read_text()}\n# lab\n{ours}")
    (tmp_path / "certs").mkdir()
    shutil.copy(way.login["ca_path"], tmp_path / "certs/vcenter root.crt")
    (tmp_path / "certs/list.r0").write_text("-----BEGIN X509 CRL-----\n")
    for name in ("notepad.pem", "bundle.pem", "certs"):
        way.works(ca_path=str(tmp_path / name))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "contains no PEM certificate"),
        (b"\x30\x82\x03", "contains no PEM certificate"),
        (b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n", "contains a damaged certificate"),
    ],
)
def test_a_ca_file_that_is_none(way, tmp_path, content, words):
    (tmp_path / "ca.pem").write_bytes(content)
    error = way.error(ca_path=str(tmp_path / "ca.pem"))
    assert error.startswith("invalid_input: ca_path")
    assert words in error


def test_a_certificate_of_another_ca(way):
    other = Authority()
    for ca_path in (other.ca_path, None):
        error = way.error(ca_path=ca_path)
        assert error.startswith(f"connection: The TLS certificate of 127.0.0.1:{way.port} is not trusted")
        assert "as ca_path" in error
    way.works(ca_path=other.ca_path, validate_certs=False)


def test_a_certificate_for_another_name(way):
    with proxy() as relay:
        through = {"address": f"other.invalid:{way.port}", "proxy_host": "127.0.0.1", "proxy_port": relay.port}
        error = way.error(**through)
        assert error.startswith("connection: The TLS certificate of other.invalid")
        assert "Use a host name that is in the certificate" in error
        assert len(relay.targets) == 1
        way.works(validate_certs=False, **through)


def test_a_named_proxy_carries_everything_whatever_no_proxy_says(way, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1")
    with proxy() as relay:
        way.works(proxy_host=f"http://127.0.0.1:{relay.port}/")
    assert set(relay.targets) == {f"127.0.0.1:{way.port}"}
    # The first connection is the handshake or the login, and the others follow it. REST keeps its first.
    assert (len(relay.targets) > 1) == (way.name != "rest")


def test_the_environment_names_no_proxy(way, monkeypatch):
    with proxy() as relay:
        point_environment_at(relay, monkeypatch)
        way.works()
    assert relay.targets == []


@pytest.mark.parametrize(("status", "words"), [(403, "403 Lab proxy (through the proxy"), (407, "requires a login")])
def test_a_proxy_that_refuses(way, status, words):
    with proxy(status=status) as relay:
        error = way.error(proxy_host="127.0.0.1", proxy_port=relay.port)
    assert error.startswith("connection: ")
    assert words in error
    assert f"127.0.0.1:{relay.port}" in error


def test_a_proxy_that_is_down(way):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        error = way.error(proxy_host="127.0.0.1", proxy_port=port)
    assert error.startswith("connection: Cannot reach")
    assert f"through the proxy 127.0.0.1:{port}" in error


@needs_ipv6
def test_an_ipv6_address(way):
    with forwarder("::1", way.port) as second_address:
        way.works(f"[::1]:{second_address.port}")
        way.works(f"https://[::1]:{second_address.port}/ui")
        if way.name != "supervisor":
            way.works("::1", port=second_address.port)


@needs_ipv6
def test_an_ipv6_address_behind_an_ipv6_proxy(way):
    with proxy("::1") as relay:
        way.works(f"[::1]:{way.port}", proxy_host="::1", proxy_port=relay.port)
    assert set(relay.targets) == {f"[::1]:{way.port}"}


@pytest.mark.parametrize("named", [True, False])
def test_helm_goes_the_way_of_the_supervisor_login(supervisor, training, monkeypatch, named):
    """Go exempts 127.0.0.1 from the environment's proxy by itself, so this reads what Helm is given, too."""
    pools = [{"name": "system", "vm_class": "best-effort-small", "replicas": 1}]
    succeeds("tkg_cluster", **{**training, "node_pools": pools})
    given, run = [], subprocess.run
    monkeypatch.setattr(
        subprocess, "run", lambda *args, check, **kw: given.append(kw["env"]) or run(*args, check=check, **kw)
    )
    inside = {"cluster": "GPU Cluster", "namespace": "ml", "workload_cluster": "training"}
    with proxy() as ambient, proxy() as relay:
        point_environment_at(ambient, monkeypatch)
        inside |= {"proxy_host": "127.0.0.1", "proxy_port": relay.port} if named else {}
        assert not succeeds("gpu_operator", supervisor=inside, state="absent")["changed"]
    (workload,) = {env["NO_PROXY"] for env in given}
    assert ambient.targets == []
    # One connection is the Python client's, and Helm makes its own.
    assert (relay.targets.count(workload) > 1) == named


def point_environment_at(relay, monkeypatch):
    for name in ("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{relay.port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
