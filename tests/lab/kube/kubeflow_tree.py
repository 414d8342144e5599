"""A small tree shaped like kubeflow/manifests: its folders, names, published secrets and hiding places for images."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from .objects import Json, manifest

# What every release ships, and so what no installation may keep.
PUBLISHED = {
    "hash": "$2y$12$4K/VkmDd1q1Orb3xAt82zu8gk7Ad6ReFR4LCP9UeYE90NLiN9Df72",
    "oidc": "pUBnBOY80SnXgjibTYM9ZWNzY2xreNGQok",
    "cookie": "7d16fee92f8d11b8940b081b3f8b8acb",
    "minio": "minio123",
}
PROFILES, DASHBOARD = "applications/profiles/pss", "applications/centraldashboard/overlays/oauth2-proxy"
NOTEBOOKS = "applications/jupyter/notebook-controller/upstream/overlays/kubeflow"
LARGE_CRD_BYTES = 300_000
RBAC, ISTIO = "rbac.authorization.k8s.io/v1", "networking.istio.io/v1"
INGRESS = {"app": "istio-ingressgateway", "istio": "ingressgateway"}
NOTEBOOK_IMAGES = [f"ghcr.io/kubeflow/lab/{name}:v1.10.0" for name in ("jupyter-scipy", "jupyter-pytorch-cuda-full")]
FORM = {
    "image": {"value": NOTEBOOK_IMAGES[0], "options": NOTEBOOK_IMAGES},
    "imageGroupOne": {"value": "codercom/code-server:4", "options": ["codercom/code-server:4"]},
    "cpu": {"value": "0.5", "limitFactor": "1.2"},
    "memory": {"value": "1.0Gi", "limitFactor": "1.2"},
    "gpus": {"value": {"num": "none", "vendor": "", "vendors": [{"limitsKey": "nvidia.com/gpu", "uiName": "NVIDIA"}]}},
    "tolerationGroup": {"value": "", "options": []},
    "workspaceVolume": {"value": {"newPvc": {"spec": {"resources": {"requests": {"storage": "5Gi"}}}}}},
}


def write_tree(folder: Path, tag: str = "v1", bundled: bool = False) -> Path:
    """Another `tag` is another release: other images, and one ConfigMap under another name.

    `bundled` is the shape of 26.03.1, in which one entry of the example holds several components.
    """
    hub = "registry.istio.io/release" if bundled else "gcr.io/istio-release"
    parts = {**_common(tag, hub), **_applications(tag)}
    bundles = _bundle(parts, tag) if bundled else {}
    for name, objects in parts.items():
        _write(folder / name / "objects.yaml", *objects)
        _write(folder / name / "kustomization.yaml", {"resources": ["objects.yaml"]})
    for name, members in bundles.items():
        overlay = folder / name / "overlays/istio"
        _write(overlay / "patches/title.yaml", _config("centraldashboard-config", "kubeflow", patched="yes"))
        patch = {"path": "patches/title.yaml", "target": {"kind": "ConfigMap", "name": "centraldashboard-config"}}
        _write(overlay / "kustomization.yaml", {"resources": [f"../../{it}" for it in members], "patches": [patch]})
    plain = [name for name in parts if not name.startswith(tuple(bundles))]
    entries = [f"../{name}" for name in (*plain, *(f"{name}/overlays/istio" for name in bundles))]
    _write(folder / "example/kustomization.yaml", {"sortOptions": {"order": "legacy"}, "resources": entries})
    return folder


def _bundle(parts: dict[str, list[Json]], tag: str) -> dict[str, list[str]]:
    """Moves the parts, and gives each bundle's folders. One Deployment has a new name, and one a new selector."""
    dashboard, profiles, notebooks = (parts.pop(name) for name in (DASHBOARD, PROFILES, NOTEBOOKS))
    dashboard[-1] = deployment("dashboard", "kubeflow", f"ghcr.io/kubeflow/lab/dashboard:{tag}")
    profiles[-1]["spec"]["selector"]["matchLabels"]["app.kubernetes.io/part-of"] = "kubeflow-dashboard"
    bundles = {
        "applications/dashboard": {
            "upstream/centraldashboard/overlays/kserve": dashboard,
            "upstream/profile-controller/overlays/kubeflow-pss": profiles,
        },
        "applications/notebooks-v1": {
            "upstream/notebook-controller/overlays/kubeflow": notebooks,
            "upstream/volumes-web-app/overlays/istio": [
                deployment("volumes-web-app-deployment", "kubeflow", f"ghcr.io/kubeflow/lab/volumes:{tag}")
            ],
        },
    }
    parts.update((f"{name}/{path}", objects) for name, members in bundles.items() for path, objects in members.items())
    return {name: list(members) for name, members in bundles.items()}


def _write(path: Path, *documents: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n---\n".join(json.dumps(item, ensure_ascii=False, indent=1) for item in documents), "utf-8")


def _common(tag: str, hub: str) -> dict[str, list[Json]]:
    user = {"email": "user@example.com", "hashFromEnv": "DEX_USER_PASSWORD", "username": "user", "userID": "1"}
    ports = [{"name": "http2", "port": 80, "targetPort": 8080}, {"name": "https", "port": 443, "targetPort": 8443}]
    http = {"hosts": ["*"], "port": {"name": "http", "number": 80, "protocol": "HTTP"}}
    injector = json.dumps({"hub": hub, "image": "proxyv2"}, indent=1)
    proxy = {"client-secret": PUBLISHED["oidc"], "cookie-secret": PUBLISHED["cookie"]}
    collects = {"clusterRoleSelectors": [{"matchLabels": {"aggregate-to-kubeflow-edit": "true"}}]}
    return {
        "common/cert-manager/base": [
            _namespace("cert-manager"),
            crd("cert-manager.io", "Certificate"),
            crd("cert-manager.io", "ClusterIssuer", "Cluster"),
            deployment(
                "cert-manager",
                "cert-manager",
                f"quay.io/jetstack/cert-manager-controller:{tag}",
                args=[f"--acme-http01-solver-image=quay.io/jetstack/cert-manager-acmesolver:{tag}"],
            ),
        ],
        "common/cert-manager/kubeflow-issuer/base": [
            manifest("cert-manager.io/v1", "ClusterIssuer", "kubeflow-self-signing-issuer", spec={"selfSigned": {}})
        ],
        "common/istio/istio-install/overlays/oauth2-proxy": [
            _namespace("istio-system"),
            crd("networking.istio.io", "Gateway"),
            deployment("istiod", "istio-system", f"{hub}/pilot:{tag}"),
            _config("istio-sidecar-injector", "istio-system", values=injector, config="init:\n  image: busybox:1.28\n"),
            manifest(
                "v1", "Service", "istio-ingressgateway", "istio-system", spec={"selector": INGRESS, "ports": ports}
            ),
            _webhook("istio-validator-istio-system", "istiod", "istio-system"),
        ],
        "common/oauth2-proxy/overlays/m2m-dex-only": [
            _namespace("oauth2-proxy"),
            _secret("oauth2-proxy-h675gf55ht", "oauth2-proxy", proxy),
            _config("oauth2-proxy-parameters", "oauth2-proxy", FORCE_HTTPS="false"),
            deployment(
                "oauth2-proxy",
                "oauth2-proxy",
                f"quay.io/oauth2-proxy/oauth2-proxy:{tag}",
                envFrom=_sources("oauth2-proxy-h675gf55ht", config="oauth2-proxy-parameters"),
            ),
        ],
        "common/dex/overlays/oauth2-proxy": [
            _namespace("auth"),
            _secret("dex-passwords", "auth", {"DEX_USER_PASSWORD": PUBLISHED["hash"]}),
            _secret("dex-oidc-client", "auth", {"OIDC_CLIENT_SECRET": PUBLISHED["oidc"]}),
            _config("dex", "auth", **{"config.yaml": json.dumps({"staticPasswords": [user]})}),
            deployment(
                "dex", "auth", f"ghcr.io/dexidp/dex:{tag}", "dex", envFrom=_sources("dex-passwords", "dex-oidc-client")
            ),
        ],
        "common/kubeflow-namespace/base": [_namespace("kubeflow")],
        "common/kubeflow-roles/base": [
            manifest(RBAC, "ClusterRole", "kubeflow-edit", aggregationRule=collects, rules=[])
        ],
        "common/istio/kubeflow-istio-resources/base": [
            manifest(
                ISTIO,
                "Gateway",
                "kubeflow-gateway",
                "kubeflow",
                spec={"selector": {"istio": "ingressgateway"}, "servers": [http]},
            )
        ],
        "common/user-namespace/base": [profile("kubeflow-user-example-com", "user@example.com")],
    }


def _applications(tag: str) -> dict[str, list[Json]]:
    def app(name: str, config: str | None = None, **container: Any) -> Json:
        return deployment(name, "kubeflow", f"ghcr.io/kubeflow/lab/{name}:{tag}", config, **container)

    form = f"jupyter-web-app-config-{tag}"
    edits = [{"apiGroups": ["kubeflow.org"], "resources": ["notebooks"], "verbs": ["*"]}]
    return {
        PROFILES: [crd("kubeflow.org", "Profile", "Cluster", "v1beta1"), app("profiles-deployment")],
        DASHBOARD: [
            _config("centraldashboard-config", "kubeflow", title="Kubeflow für alle 🚀", since="2025-07-01"),
            # The server stores this request as 100m.
            app("centraldashboard", resources={"requests": {"cpu": "0.1"}}),
        ],
        NOTEBOOKS: [
            crd("kubeflow.org", "Notebook"),
            manifest(RBAC, "ClusterRole", "notebooks-edit", labels={"aggregate-to-kubeflow-edit": "true"}, rules=edits),
            _config(form, "kubeflow", **{"spawner_ui_config.yaml": json.dumps({"spawnerFormDefaults": FORM})}),
            app("notebook-controller-deployment", form, env=[{"name": "APP_SECURE_COOKIES", "value": "true"}]),
        ],
        "applications/pipeline/upstream/env/cert-manager/platform-agnostic-multi-user": [
            _secret("mysql-secret", "kubeflow", {"username": "root", "password": ""}),
            _secret("mlpipeline-minio-artifact", "kubeflow", {"accesskey": "minio", "secretkey": PUBLISHED["minio"]}),
            claim("mysql-pv-claim", "kubeflow"),
            deployment("mysql", "kubeflow", "mysql:8.0", env=[{"name": "MYSQL_ALLOW_EMPTY_PASSWORD", "value": "true"}]),
            app(
                "ml-pipeline",
                args=["--executor-image", "argoproj/argoexec:v3"],
                env=[{"name": "V2_DRIVER_IMAGE", "value": f"ghcr.io/kubeflow/lab/driver@sha256:{'5e' * 32}"}],
                envFrom=_sources("mysql-secret", "mlpipeline-minio-artifact"),
            ),
        ],
        "applications/katib/upstream/installs/katib-with-kubeflow": [
            _secret("katib-mysql-secrets", "kubeflow", {"MYSQL_ROOT_PASSWORD": "test"}),
            claim("katib-mysql", "kubeflow"),
            app("katib-controller", envFrom=_sources("katib-mysql-secrets")),
        ],
        # As in a release, the namespace is set on a kind that has none. The object comes before its CRD.
        "applications/training-operator/upstream/overlays/kubeflow": [
            manifest("kubeflow.org/v1", "TrainingRuntime", "torch", "kubeflow", spec={"image": "pytorch/pytorch:2.5"}),
            crd("kubeflow.org", "TrainingRuntime", "Cluster", description="x" * LARGE_CRD_BYTES),
            app("training-operator"),
        ],
    }


def crd(group: str, kind: str, scope: str = "Namespaced", version: str = "v1", description: str = "") -> Json:
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True, "description": description}
    served = {"name": version, "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    plural = f"{kind.lower()}s"
    spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [served]}
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec)


def deployment(name: str, namespace: str, image: str, config: str | None = None, **container: Any) -> Json:
    security = {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "runAsNonRoot": True,
        "runAsUser": 1000,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    pod = {
        "containers": [{"name": "main", "image": image, "securityContext": security, **container}],
        "volumes": [{"name": "config", "configMap": {"name": config}}] if config else [],
    }
    labels = {"app": name}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return manifest("apps/v1", "Deployment", name, namespace, spec=spec)


def profile(name: str, owner: str) -> Json:
    return manifest("kubeflow.org/v1beta1", "Profile", name, spec={"owner": {"kind": "User", "name": owner}})


def claim(name: str, namespace: str) -> Json:
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "20Gi"}}}
    return manifest("v1", "PersistentVolumeClaim", name, namespace, spec=spec)


def _namespace(name: str) -> Json:
    return manifest("v1", "Namespace", name, labels={"pod-security.kubernetes.io/enforce": "restricted"})


def _config(name: str, namespace: str, **data: str) -> Json:
    return manifest("v1", "ConfigMap", name, namespace, data=data)


def _secret(name: str, namespace: str, data: dict[str, str]) -> Json:
    return manifest("v1", "Secret", name, namespace, stringData=data)


def _sources(*secrets: str, config: str | None = None) -> list[Json]:
    return [
        *({"secretRef": {"name": name}} for name in secrets),
        *([{"configMapRef": {"name": config}}] if config else []),
    ]


def _webhook(name: str, service: str, namespace: str) -> Json:
    hook = {
        "name": "validation.istio.io",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Ignore",
        "clientConfig": {"caBundle": "", "service": {"name": service, "namespace": namespace}},
        "rules": [{"apiGroups": ["telemetry.istio.io"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]}],
    }
    return manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name, webhooks=[hook])
