"""The GPU Operator as the task declares it, and the Helm values and Secrets that follow from that."""

from __future__ import annotations

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .connection import parse_address
from .documents import Json, dig, leaves, merged
from .errors import InvalidInput, Unsupported
from .helm_release import Chart, ChartSource, Release, chart_source
from .text import dns_label, quoted_text

CHART_NAME = "gpu-operator"
DEFAULT_NAMESPACE = "gpu-operator"
DEFAULT_REPOSITORY = "https://helm.ngc.nvidia.com/nvidia"
PUBLIC_DRIVER = ("nvcr.io/nvidia", "driver")
PULL_SECRET = "gpu-operator-registry"
OWNER_LABEL = {"app.kubernetes.io/managed-by": "gpuops.vsphere", "app.kubernetes.io/part-of": "gpu-operator"}
IMAGE_KEYS = ("repository", "image", "version")
LICENSE_KEYS = {"secretName": "Secret", "configMapName": "ConfigMap"}
# With 1, the guest driver picks the licence that fits its vGPU profile.
GRIDD_CONF = "FeatureType=1\n"
OS_SUFFIX = re.compile(r"-(ubuntu|rhel|rhcos|photon)[0-9.]*$")


@dataclass(frozen=True)
class RegistryLogin:
    registry: str | None
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class WantedOperator:
    source: ChartSource
    present: bool = True
    mode: str | None = None
    namespace: str | None = None
    driver: Mapping[str, str] = field(default_factory=dict)
    license_token: str | None = field(default=None, repr=False)
    login: RegistryLogin | None = None
    values: Mapping[str, Any] = field(default_factory=dict)
    allow_driver_restart: bool = False

    @property
    def secrets(self) -> list[str]:
        return [secret for secret in (self.license_token, self.login and self.login.password) if secret]


@dataclass(frozen=True)
class Credential:
    """A Secret, or the ConfigMap that older charts want for a licence."""

    kind: str
    name: str
    purpose: str
    content: Mapping[str, str] = field(repr=False)
    secret_type: str = "Opaque"

    @property
    def data(self) -> Json:
        if self.kind == "ConfigMap":
            return dict(self.content)
        return {key: base64.b64encode(text.encode()).decode() for key, text in self.content.items()}

    def manifest(self) -> Json:
        metadata = {"name": self.name, "labels": OWNER_LABEL}
        manifest = {"apiVersion": "v1", "kind": self.kind, "metadata": metadata, "data": self.data}
        return {**manifest, "type": self.secret_type} if self.kind == "Secret" else manifest


def wanted_operator(params: Mapping[str, Any]) -> WantedOperator:
    source = chart_source(params, CHART_NAME, DEFAULT_REPOSITORY)
    namespace = None if params.get("namespace") is None else dns_label(params["namespace"], "namespace")
    allow_driver_restart = bool(params.get("allow_driver_restart"))
    if params.get("state") == "absent":
        return WantedOperator(source, False, namespace=namespace, allow_driver_restart=allow_driver_restart)
    given = {key: value for key, value in (params.get("driver") or {}).items() if value is not None}
    driver = {key: quoted_text(value, f"driver.{key}").strip("/") for key, value in given.items()}
    token = _secret(params.get("license_token"), "license_token")
    wanted = WantedOperator(
        source=source,
        mode=params.get("mode"),
        namespace=namespace,
        driver=driver,
        license_token=token and token.strip(),
        login=_login(params),
        values=params.get("values") or {},
        allow_driver_restart=allow_driver_restart,
    )
    _check_declaration(wanted)
    return wanted


def installed_mode(values: Mapping[str, Any]) -> str:
    return "vgpu" if any(dig(values, "driver", "licensingConfig", key) for key in LICENSE_KEYS) else "passthrough"


def target_values(
    wanted: WantedOperator, release: Release | None, chart: Chart, running_driver: str | None, has_other_nfd: bool
) -> tuple[Json, list[Credential]]:
    """The release's values with the declaration laid over them, and the objects that those values name."""
    if release is None and wanted.mode is None:
        raise InvalidInput("The GPU Operator is not installed yet, and installing it needs mode: vgpu or passthrough.")
    values = dict(release.values) if release else {}
    mode = wanted.mode or installed_mode(values)
    if release and mode != installed_mode(values):
        # The other mode's driver and licence are of no use in this one.
        values = merged(values, {"driver": dict.fromkeys((*IMAGE_KEYS, "licensingConfig"))})
    elif release and chart.version != release.chart_version and running_driver:
        # Each chart has a default driver of its own, and an omitted version keeps the installed one.
        values = merged({"driver": {"version": running_driver}}, values)
    if release is None and has_other_nfd:
        values = merged(values, {"nfd": {"enabled": False}})
    values = merged(merged(values, {"driver": wanted.driver} if wanted.driver else {}), wanted.values)

    credentials = []
    if wanted.license_token:
        if mode != "vgpu":
            raise InvalidInput("license_token is for vGPU, but the operator runs in passthrough mode. Set mode: vgpu.")
        key = license_key(chart)
        credentials.append(_license(wanted.license_token, LICENSE_KEYS[key]))
        licensing = {**dict.fromkeys(LICENSE_KEYS), key: credentials[-1].name}
        values = merged(values, {"driver": {"licensingConfig": licensing}})
    if wanted.login:
        repository = dig(values, "driver", "repository") or PUBLIC_DRIVER[0]
        credentials.append(_pull_secret(wanted.login, wanted.login.registry or _registry_of(repository)))
        names = dict.fromkeys([*(dig(values, "driver", "imagePullSecrets") or ()), PULL_SECRET])
        values = merged(values, {"driver": {"imagePullSecrets": list(names)}})
    if mode == "vgpu":
        _check_vgpu(values, chart)
    return values, credentials


def license_key(chart: Chart) -> str:
    """By the chart's own defaults, not its version: an older one silently drops `secretName`."""
    return "secretName" if "secretName" in (dig(chart.values, "driver", "licensingConfig") or {}) else "configMapName"


def _check_declaration(wanted: WantedOperator) -> None:
    raw = wanted.values.get("driver")
    if raw is not None and not isinstance(raw, Mapping):
        raise InvalidInput("values.driver must be a mapping.")
    for key in wanted.values:
        if "." in str(key):
            raise InvalidInput(f"values has the key '{key}'. Nest the keys as in a values file: dots are not expanded.")
    for path, value in leaves(wanted.values).items():
        if path[-1] in ("version", "tag") and isinstance(value, float):
            quoted_text(value, "values." + ".".join(path))
    for key, value in wanted.driver.items():
        if key in (raw or {}) and dig(raw, key) != value:
            raise InvalidInput(f"driver.{key} and values.driver.{key} disagree. Give only one.")
    if wanted.license_token and installed_mode(wanted.values) == "vgpu":
        raise InvalidInput("license_token and values.driver.licensingConfig both name a licence. Give only one.")
    if wanted.mode == "passthrough" and (wanted.license_token or installed_mode(wanted.values) == "vgpu"):
        raise InvalidInput("A passthrough GPU needs no licence. Leave license_token out, or set mode: vgpu.")
    driver = {**(raw or {}), **wanted.driver}
    repository, image, version = (str(driver.get(key) or "") for key in IMAGE_KEYS)
    if "://" in repository or "@" in repository or len(repository.split()) > 1:
        raise InvalidInput("driver.repository must be a registry and a path, such as registry.example.com/nvidia.")
    if re.search(r"[:@\s]", image):
        raise InvalidInput(f"driver.image: '{image}' must be the bare image name. Its tag goes in driver.version.")
    if OS_SUFFIX.search(version):
        bare = OS_SUFFIX.sub("", version)
        raise InvalidInput(f"driver.version: give '{bare}', not '{version}'. The operator appends each node's OS.")
    if wanted.mode == "vgpu":
        _refuse_public_driver(repository, image)


def _check_vgpu(values: Json, chart: Chart) -> None:
    if dig(values, "driver", "enabled") is False:
        # The driver and its licence are then part of the node image.
        return
    driver = merged(dig(chart.values, "driver") or {}, values.get("driver") or {})
    missing = [f"driver.{key}" for key in ("repository", "version") if not dig(values, "driver", key)]
    if missing:
        raise InvalidInput(
            f"mode: vgpu needs {' and '.join(missing)} of your vGPU guest driver image. "
            "The chart's default is NVIDIA's public driver, which cannot drive a vGPU."
        )
    _refuse_public_driver(str(driver.get("repository")), str(driver.get("image")))
    if installed_mode(values) != "vgpu":
        raise InvalidInput("mode: vgpu needs license_token, the client configuration token of your licence service.")
    if license_key(chart) != "secretName" and not dig(values, "driver", "licensingConfig", "configMapName"):
        raise Unsupported(f"Chart {chart.version} cannot read a licence from a Secret. Give license_token.")


def _refuse_public_driver(repository: str, image: str) -> None:
    if f"{repository}/{image}".lower() == "/".join(PUBLIC_DRIVER):
        raise InvalidInput(
            f"{repository}/{image} is NVIDIA's public driver, which cannot drive a vGPU. Point driver.repository and "
            "driver.image at your vGPU guest driver image, or set mode: passthrough."
        )


def _secret(value: str | None, option: str) -> str | None:
    if value is not None and not value.strip():
        raise InvalidInput(f"{option} is empty. Give a value or leave the option out.")
    return value


def _login(params: Mapping[str, Any]) -> RegistryLogin | None:
    password = _secret(params.get("registry_password"), "registry_password")
    registry = params.get("registry")
    if password is None and registry is None and params.get("registry_username") is None:
        return None
    if password is None or params.get("registry_username") is None:
        raise InvalidInput("A registry login needs both registry_username and registry_password.")
    if registry is not None:
        registry = str(parse_address(registry, "registry")).removesuffix("" if ":443" in registry else ":443")
    # A password that was read from a file brings its line end along.
    return RegistryLogin(
        registry, quoted_text(params["registry_username"], "registry_username"), password.strip("\r\n")
    )


def _registry_of(repository: str) -> str:
    first = repository.split("/", maxsplit=1)[0]
    return first if "." in first or ":" in first or first == "localhost" else "docker.io"


def _license(token: str, kind: str) -> Credential:
    # Running drivers never see an edit of the object, so a new token gets a new name.
    name = "licensing-config-" + hashlib.sha256(token.encode()).hexdigest()[:10]
    return Credential(
        kind, name, "the vGPU licence", {"gridd.conf": GRIDD_CONF, "client_configuration_token.tok": token}
    )


def _pull_secret(login: RegistryLogin, registry: str) -> Credential:
    pair = base64.b64encode(f"{login.username}:{login.password}".encode()).decode()
    auths = {"auths": {registry: {"username": login.username, "password": login.password, "auth": pair}}}
    content = {".dockerconfigjson": json.dumps(auths, sort_keys=True)}
    return Credential("Secret", PULL_SECRET, f"the login for {registry}", content, "kubernetes.io/dockerconfigjson")
