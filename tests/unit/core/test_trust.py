"""A CA as people save it, and the same trust on every Python."""

from __future__ import annotations

import ssl
import textwrap
import zipfile
from pathlib import Path

import pytest

from ansible_collections.gpuops.vsphere.plugins.module_utils._core.errors import ConnectionFailed
from ansible_collections.gpuops.vsphere.plugins.module_utils._core.io.files import read_ca
from ansible_collections.gpuops.vsphere.plugins.module_utils._kube.io.client import Kube
from ansible_collections.gpuops.vsphere.plugins.module_utils._kube.kubeconfig import Access
from ansible_collections.gpuops.vsphere.tests.lab import tls
from ansible_collections.gpuops.vsphere.tests.lab.vcenter import server
from ansible_collections.gpuops.vsphere.tests.support.modules import fails, succeeds

PEM = Path(tls.authority().ca_path).read_text()
SAVED = {
    "byte order mark": PEM.encode("utf-8-sig"),
    "PowerShell": PEM.replace("\n", "\r\n").encode("utf-16"),
    "indented": textwrap.indent(PEM, "    ").encode(),
    "comments and a repeat": f"# Zürich\n{PEM}subject=CN=lab\n{PEM.strip()}".encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_ca_as_people_save_it_is_the_same_ca(demo, tmp_path, way):
    (tmp_path / "ca.pem").write_bytes(SAVED[way])
    assert read_ca(str(tmp_path / "ca.pem"), "ca_path") == PEM.encode()
    succeeds("vcenter_info", ca_path=tmp_path / "ca.pem")


def test_the_wrong_file_is_told_from_the_one_to_give(demo, tmp_path):
    (tmp_path / "ca.cer").write_bytes(ssl.PEM_cert_to_DER_cert(PEM))
    with zipfile.ZipFile(tmp_path / "download.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("certs/lin/0a1b2c3d.0", PEM)
        archive.writestr("certs/lin/0a1b2c3d.r0", "-----BEGIN X509 CRL-----\nAAAA\n-----END X509 CRL-----\n")
        archive.extractall(tmp_path)
    advice = {"ca.cer": "openssl x509 -inform der", "download.zip": "give its folder certs/lin", "certs": "certs/lin"}
    for name, words in advice.items():
        assert words in fails("vcenter_info", "invalid_input", ca_path=tmp_path / name)["msg"]
    assert demo.requests == []
    succeeds("vcenter_info", ca_path=tmp_path / "certs/lin")


@pytest.fixture
def strict_python(monkeypatch):
    """What Python does by itself from 3.13 on."""
    create = ssl.create_default_context

    def strict(*args, **options):
        context = create(*args, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)


@pytest.mark.parametrize("module", ["vcenter_info", "vm_class_info"])
def test_a_certificate_without_key_identifiers_is_trusted_by_its_ca(start_vcenter, monkeypatch, strict_python, module):
    old, stranger = tls.Authority(legacy=True), tls.Authority(legacy=True)
    monkeypatch.setattr(server, "authority", lambda: old)
    start_vcenter()
    succeeds(module, ca_path=old.ca_path)
    assert "is not trusted" in fails(module, "connection", ca_path=stranger.ca_path)["msg"]
    elsewhere = old.issue("vcenter.example.com", hosts=["vcenter.example.com"])
    old.server_context.load_cert_chain(elsewhere.cert_path, elsewhere.key_path)
    assert "name that is in the certificate" in fails(module, "connection", ca_path=old.ca_path)["msg"]


def test_a_certificate_below_the_root_is_an_anchor_on_every_python(demo):
    succeeds("vcenter_info", ca_path=tls.authority().server.cert_path)


def test_a_kubernetes_server_is_trusted_by_the_same_rules(start_vcenter, monkeypatch, tmp_path):
    """Any HTTPS server does for a handshake."""
    old = tls.Authority(legacy=True)
    monkeypatch.setattr(server, "authority", lambda: old)
    vcenter = start_vcenter()

    def ask(ca_path):
        access = Access("old", {"server": vcenter.url, "certificate-authority": ca_path}, {"token": "any"})
        return Kube(lambda: access, str(tmp_path)).find("/version")

    assert (ask(old.ca_path), ask(old.server.cert_path), len(vcenter.requests)) == (None, None, 2)
    with pytest.raises(ConnectionFailed, match="certificate"):
        ask(tls.authority().ca_path)
