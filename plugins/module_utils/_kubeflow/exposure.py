"""How Kubeflow is reached from outside its cluster."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.documents import Json, dig, merged, name_of, without_none
from .._core.errors import InvalidInput
from .._core.text import one_name

NAMESPACE = "istio-system"
GATEWAY = "kubeflow-gateway"
SERVICE = "kubeflow-https"
# The Secret of a declared certificate is ours, and that of an issued one is cert-manager's.
TLS_SECRET, ISSUED_SECRET = "kubeflow-tls", "kubeflow-tls-issued"
SELF_SIGNED_ISSUER = "kubeflow-self-signing-issuer"
INGRESS_PODS = {"app": "istio-ingressgateway", "istio": "ingressgateway"}
HTTPS_POD_PORT = 8443
SERVICE_TYPES = {"node_port": "NodePort", "load_balancer": "LoadBalancer"}
EXPOSURE_TYPES = {service_type: name for name, service_type in SERVICE_TYPES.items()}
HOSTNAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
WHY_TLS = (
    "Its web apps set secure cookies, which browsers send only over HTTPS or to localhost, and passwords would "
    "cross the network in the clear."
)


@dataclass(frozen=True)
class Exposure:
    """`tls` means that nothing but HTTPS, or a redirect to it, is served outside the cluster."""

    type: str = "none"
    tls: bool = False
    secure_cookies: bool = True
    url: str | None = None

    @property
    def is_unsafe(self) -> bool:
        return self.type != "none" and not (self.tls and self.secure_cookies)


def parse_expose(given: Mapping[str, Any] | None) -> Json:
    """What was declared, without the certificate and its key. Declaring those takes the place of an issuer."""
    known = without_none(given or {})
    declared: Json = {
        key: one_name(known[key], f"expose.{key}") for key in ("type", "hostname", "issuer") if key in known
    }
    if ("certificate" in known) != ("private_key" in known):
        raise InvalidInput("expose.certificate and expose.private_key must be given together.")
    if "certificate" in known and "issuer" in known:
        raise InvalidInput("expose takes a certificate or an issuer, not both.")
    if "hostname" in declared:
        name = declared["hostname"] = declared["hostname"].lower().removeprefix("https://").rstrip("/.").strip("[]")
        if not HOSTNAME.fullmatch(name) and not _is_address(name):
            raise InvalidInput("expose.hostname must be a host name such as kubeflow.example.com, or an IP address.")
    if declared.get("issuer") == "self_signed":
        declared["issuer"] = SELF_SIGNED_ISSUER
    return {**declared, **({"issuer": None} if "certificate" in known else {})}


def _is_address(name: str) -> bool:
    try:
        return bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def check_expose(expose: Json, declared: Json, has_certificate: bool) -> None:
    if not expose.get("type") and declared:
        raise InvalidInput("expose needs type: load_balancer, node_port or none.")
    if expose.get("type") not in SERVICE_TYPES:
        return
    if not expose.get("issuer") and not has_certificate:
        raise InvalidInput(
            f"Kubeflow cannot be exposed without TLS. {WHY_TLS} Give expose.certificate and expose.private_key, or "
            "give expose.issuer, which can be self_signed. Alternatively, set expose.type to none and use kubectl "
            "port-forward."
        )
    if expose.get("issuer") and not expose.get("hostname"):
        raise InvalidInput("expose.issuer needs expose.hostname, the name that the certificate is for.")


def with_exposure(objects: Sequence[Json], expose: Json, tls_data: Json | None) -> list[Json]:
    """A Service of its own carries HTTPS alone, so the gateway's plain port stays inside the cluster."""
    if expose.get("type") not in SERVICE_TYPES:
        return list(objects)
    if not any(item["kind"] == "Gateway" and name_of(item) == GATEWAY for item in objects):
        raise InvalidInput(f"expose: the source has no Gateway {GATEWAY} to serve HTTPS on.")
    port = {"name": "https", "port": 443, "protocol": "TCP", "targetPort": HTTPS_POD_PORT}
    spec = {"type": SERVICE_TYPES[expose["type"]], "selector": INGRESS_PODS, "ports": [port]}
    secret = ISSUED_SECRET if expose.get("issuer") else TLS_SECRET
    if expose.get("issuer"):
        names = {"ipAddresses" if _is_address(expose["hostname"]) else "dnsNames": [expose["hostname"]]}
        request = {**names, "secretName": secret, "issuerRef": {"kind": "ClusterIssuer", "name": expose["issuer"]}}
        # Some clients refuse a self-signed certificate whose subject is empty.
        request["subject"] = {"organizations": ["Kubeflow"]}
        proof = _object("cert-manager.io/v1", "Certificate", secret, spec=request)
    else:
        proof = _object("v1", "Secret", secret, type="kubernetes.io/tls", data=tls_data)
    added = [proof, *_https_policy(objects), _object("v1", "Service", SERVICE, spec=spec)]
    return [*(_with_https(item, secret) for item in objects), *added]


def _https_policy(objects: Sequence[Json]) -> list[Json]:
    """Newer releases isolate the gateway with NetworkPolicies. In older ones, our policy would start to isolate it."""
    policies = [it for it in objects if it["kind"] == "NetworkPolicy" and it["metadata"].get("namespace") == NAMESPACE]
    if not any(_isolates_gateway(policy["spec"]) for policy in policies):
        return []
    spec = {
        "podSelector": {"matchLabels": INGRESS_PODS},
        "policyTypes": ["Ingress"],
        "ingress": [{"ports": [{"protocol": "TCP", "port": HTTPS_POD_PORT}]}],
    }
    return [_object("networking.k8s.io/v1", "NetworkPolicy", SERVICE, spec=spec)]


def _isolates_gateway(policy: Json) -> bool:
    def matches(term: Json) -> bool:
        value = INGRESS_PODS.get(term["key"])
        is_met = value in term["values"] if term.get("values") else value is not None
        return is_met == (term["operator"] in ("In", "Exists"))

    selector = policy.get("podSelector") or {}
    return (
        "Ingress" in (policy.get("policyTypes") or ("Ingress",))
        and (selector.get("matchLabels") or {}).items() <= INGRESS_PODS.items()
        and all(map(matches, selector.get("matchExpressions") or ()))
    )


def _object(api_version: str, kind: str, name: str, **body: Any) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}, **body}


def _with_https(item: Json, secret: str) -> Json:
    if item["kind"] == "Gateway" and name_of(item) == GATEWAY:
        https = {
            "hosts": ["*"],
            "port": {"name": "https", "number": 443, "protocol": "HTTPS"},
            "tls": {"mode": "SIMPLE", "credentialName": secret},
        }
        others = [server for server in item["spec"]["servers"] if dig(server, "port", "number") != 443]
        return merged(item, {"spec": {"servers": [*others, https]}})
    if item["kind"] == "ConfigMap" and "FORCE_HTTPS" in (item.get("data") or ()):
        return merged(item, {"data": {"FORCE_HTTPS": "true"}})
    return item


def exposure_of(objects: Sequence[Json], hostname: str | None = None) -> Exposure:
    """From Services, Istio's Gateways and Deployments, live or yet to be applied."""
    cookies = not any(
        variable.get("name") == "APP_SECURE_COOKIES" and str(variable.get("value")).lower() == "false"
        for item in objects
        for container in dig(item, "spec", "template", "spec", "containers") or ()
        for variable in container.get("env") or ()
    )
    ingress = [item for item in objects if dig(item, "spec", "selector", "istio") == INGRESS_PODS["istio"]]
    outside = [item for item in ingress if leads_outside(item)]
    if not outside:
        return Exposure(secure_cookies=cookies)
    ports = {port.get("port") for item in outside for port in item["spec"].get("ports") or ()}
    gateways = [item for item in ingress if item["kind"] == "Gateway"]
    # Kubeflow's routes are attached only to its own Gateway.
    gateways = [item for item in gateways if name_of(item) == GATEWAY] or gateways
    servers = [s for item in gateways for s in item["spec"].get("servers") or () if dig(s, "port", "number") in ports]
    secure = [dig(server, "port", "protocol") == "HTTPS" for server in servers]
    tls = any(secure) and all(safe or dig(server, "tls", "httpsRedirect") for safe, server in zip(secure, servers))
    return Exposure(EXPOSURE_TYPES[outside[0]["spec"]["type"]], tls, cookies, _url(outside[0], hostname, tls))


def leads_outside(item: Json) -> bool:
    """Such a Service is created last and deleted first, so it never exists without the policies that need a login."""
    return item["kind"] == "Service" and dig(item, "spec", "type") in EXPOSURE_TYPES


def _url(service: Json, hostname: str | None, tls: bool) -> str | None:
    balancer: Json = next(iter(dig(service, "status", "loadBalancer", "ingress") or ()), {})
    host = hostname or balancer.get("hostname") or balancer.get("ip")
    port: Json = next((item for item in service["spec"]["ports"] if item.get("port") == (443 if tls else 80)), {})
    on_nodes = service["spec"]["type"] == "NodePort"
    if not host or (on_nodes and not port.get("nodePort")):
        return None
    suffix = f":{port['nodePort']}" if on_nodes else ""
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}{suffix}/"
