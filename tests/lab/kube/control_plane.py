"""A real Kubernetes control plane on loopback."""

from __future__ import annotations

import secrets
from pathlib import Path

import yaml
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from urllib3.exceptions import HTTPError

from .. import tls
from .api import Api, ApiError
from .objects import Json, encode
from .programs import Programs, reserve_port
from .waiting import eventually

START_SECONDS = 180
# The node lifecycle controller is left out because the kubelet stand-in sends no heartbeats.
CONTROLLERS = (
    "clusterrole-aggregation,daemonset,deployment,disruption,garbagecollector,job,namespace,podgc,replicaset,"
    "resourcequota,root-ca-cert-publisher,serviceaccount,statefulset,ttl-after-finished,"
    "persistentvolume-binder,pv-protection,pvc-protection"
)


def kubeconfig(name: str, url: str, ca_path: str, user: Json) -> str:
    ca_data = encode(Path(ca_path).read_text())
    context = f"{name}-admin@{name}"
    return yaml.safe_dump(
        {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": {"server": url, "certificate-authority-data": ca_data}}],
            "users": [{"name": f"{name}-admin", "user": user}],
            "contexts": [{"name": context, "context": {"cluster": name, "user": f"{name}-admin"}}],
            "current-context": context,
        }
    )


class ControlPlane:
    """With runs_pods=False there is only etcd and the API server."""

    def __init__(self, runs_pods: bool = True, pod_security: str = "privileged") -> None:
        self._runs_pods = runs_pods
        self._pod_security = pod_security
        self._programs = Programs()
        self._token = secrets.token_hex(16)
        self._port, self._etcd_port, self._peer_port = reserve_port(), reserve_port(), reserve_port()
        self.folder = self._programs.folder
        self._authority = tls.authority()
        self.api = Api(self._port, self._authority.ca_path, self._token)

    def start(self) -> None:
        self._start_etcd()
        self._start_api_server()
        self._wait_for("/readyz")
        if self._runs_pods:
            self._start_controllers()
            self._wait_for("/api/v1/namespaces/default/serviceaccounts/default")

    def stop(self) -> None:
        self._programs.stop()
        self.api.close()

    def _start_etcd(self) -> None:
        client, peer = (f"http://127.0.0.1:{port}" for port in (self._etcd_port, self._peer_port))
        flags = {
            "data-dir": self.folder / "etcd",
            "listen-client-urls": client,
            "advertise-client-urls": client,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
            "unsafe-no-fsync": "true",
        }
        self._programs.start("etcd", flags)

    def _start_api_server(self) -> None:
        key = ec.generate_private_key(ec.SECP256R1())
        pem = key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
        signing_key = self._write("service-accounts.key", pem.decode())
        flags = {
            "etcd-servers": f"http://127.0.0.1:{self._etcd_port}",
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self._port,
            "tls-cert-file": self._authority.server.cert_path,
            "tls-private-key-file": self._authority.server.key_path,
            "token-auth-file": self._write("tokens.csv", f"{self._token},lab,lab,system:masters\n"),
            "authorization-mode": "RBAC",
            "service-account-key-file": signing_key,
            "service-account-signing-key-file": signing_key,
            "service-account-issuer": "https://127.0.0.1",
            # These keep whatever the API server dials, for a Service or a kubelet, on loopback.
            "service-cluster-ip-range": "127.96.0.0/16",
            "endpoint-reconciler-type": "none",
            "enable-aggregator-routing": "true",
            "kubelet-preferred-address-types": "InternalIP",
            # Otherwise it would turn a client's WebSocket into SPDY, which the kubelet stand-in does not speak.
            "feature-gates": "TranslateStreamCloseWebsocketRequests=false",
            "allow-privileged": "true",
            "admission-control-config-file": self._write("admission.yml", yaml.safe_dump(self._admission())),
            "disable-admission-plugins": "TaintNodesByCondition",
            "enable-priority-and-fairness": "false",
            "profiling": "false",
        }
        self._programs.start("kube-apiserver", flags)

    def _admission(self) -> Json:
        pod_security = {
            "apiVersion": "pod-security.admission.config.k8s.io/v1",
            "kind": "PodSecurityConfiguration",
            "defaults": {"enforce": self._pod_security},
            "exemptions": {"namespaces": ["kube-system"]},
        }
        return {
            "apiVersion": "apiserver.config.k8s.io/v1",
            "kind": "AdmissionConfiguration",
            "plugins": [{"name": "PodSecurity", "configuration": pod_security}],
        }

    def _start_controllers(self) -> None:
        config = kubeconfig("lab", f"https://127.0.0.1:{self._port}", self._authority.ca_path, {"token": self._token})
        shared = {
            "kubeconfig": self._write("internal.kubeconfig", config),
            "secure-port": 0,
            "leader-elect": "false",
            "kube-api-qps": 200,
            "kube-api-burst": 400,
        }
        self._programs.start("kube-scheduler", shared)
        flags = {**shared, "controllers": CONTROLLERS, "root-ca-file": self._authority.ca_path}
        self._programs.start("kube-controller-manager", flags)

    def _write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text)
        return path

    def _wait_for(self, path: str) -> None:
        def answers() -> bool:
            self._programs.check()
            try:
                return bool(self.api.text(path))
            except (ApiError, HTTPError):
                return False

        eventually(answers, START_SECONDS, f"the API server to serve {path}")
