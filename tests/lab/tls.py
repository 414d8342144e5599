"""One throwaway certificate authority for the process, and the certificates that the lab's servers present."""

from __future__ import annotations

import ipaddress
import os
import ssl
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

LOOPBACK_NAMES = ("127.0.0.1", "::1", "localhost")


@dataclass(frozen=True)
class Certificate:
    """Paths of PEM files."""

    ca_path: str
    cert_path: str
    key_path: str


class Authority:
    """A CA whose files live in a temporary directory for as long as the object does.

    A `legacy` one issues certificates without key identifiers, which strict verification refuses.
    """

    def __init__(self, legacy: bool = False) -> None:
        self._legacy = legacy
        self._directory = tempfile.TemporaryDirectory(prefix="gpuops-lab-tls-")
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name("gpuops lab CA")
        own = self._sign(self._name, self._key, is_ca=True)
        self.ca_path = self._write(".ca.pem", own.public_bytes(serialization.Encoding.PEM))
        self.server = self.issue("localhost", hosts=LOOPBACK_NAMES)
        self.server_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server_context.load_cert_chain(self.server.cert_path, self.server.key_path)

    def issue(self, common_name: str, hosts: Sequence[str] = (), organizations: Sequence[str] = ()) -> Certificate:
        """A certificate good for clients, and for servers reached by one of `hosts`."""
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = self._sign(_name(common_name, organizations), key, is_ca=False, hosts=hosts)
        pem = serialization.Encoding.PEM
        key_bytes = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        cert_path = self._write(".crt", certificate.public_bytes(pem))
        return Certificate(self.ca_path, cert_path, self._write(".key", key_bytes))

    def client_context(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.ca_path)

    def _sign(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, is_ca: bool, hosts: Sequence[str] = ()
    ) -> x509.Certificate:
        now = datetime.now(timezone.utc)
        builder = (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=365))
            .add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
            .add_extension(_key_usage(is_ca), critical=True)
        )
        if not self._legacy:
            issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
            builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            builder = builder.add_extension(issuer, critical=False)
        if not is_ca:
            purposes = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
            builder = builder.add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
        if hosts:
            builder = builder.add_extension(x509.SubjectAlternativeName(map(_host_name, hosts)), critical=False)
        return builder.sign(self._key, hashes.SHA256())

    def _write(self, suffix: str, content: bytes) -> str:
        descriptor, path = tempfile.mkstemp(suffix=suffix, dir=self._directory.name)
        os.close(descriptor)
        Path(path).write_bytes(content)
        return path


_lock = threading.Lock()
_shared: list[Authority] = []


def authority() -> Authority:
    """The process's CA, made on first use."""
    with _lock:
        if not _shared:
            _shared.append(Authority())
        return _shared[0]


def _name(common_name: str, organizations: Sequence[str] = ()) -> x509.Name:
    groups = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in organizations]
    return x509.Name([*groups, x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _key_usage(is_ca: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=is_ca,
        crl_sign=is_ca,
        encipher_only=False,
        decipher_only=False,
    )
