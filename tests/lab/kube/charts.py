"""A Helm repository with two small charts that have the values, objects and hooks of NVIDIA's."""

from __future__ import annotations

import hashlib
import io
import json
import re
import tarfile
import tempfile
from contextlib import ExitStack
from pathlib import Path

import yaml

from .hooks import packed
from .objects import Json
from .releases import numbers
from .schema import OBJECT, STRING_MAP, crd, one_of, read_yaml
from .serving import Reply, Request, Server, text_reply

SOURCE = Path(__file__).parent / "chart"
LICENCE_KEYS = {"v26.7.0": ("secretName", "configMapName"), "v25.3.4": ("configMapName",)}
VERSIONS = tuple(LICENCE_KEYS)
SECRET_NAME_SINCE = (25, 10)
NETWORK_SOURCE = Path(__file__).parent / "network_chart"
NETWORK_VERSION = "26.4.1"
SRIOV = {"name": "sriov-network-operator", "version": "0.1.0", "condition": "sriovNetworkOperator.enabled"}
TOLERATIONS = [{"key": str, "operator": str, "value": str, "effect": str, "tolerationSeconds": int}]


def cluster_policy_crd(version: str) -> Json:
    image = {"repository": str, "image": str, "version": str, "imagePullPolicy": str}
    env = [{"name!": str, "value": str}]
    operand = {**image, "enabled": bool, "imagePullSecrets": [str], "env": env, "args": [str], "resources": OBJECT}
    driver = {
        **operand,
        "kernelModuleType": one_of("auto", "open", "proprietary"),
        "licensingConfig": {**dict.fromkeys(LICENCE_KEYS[version], str), "nlsEnabled": bool},
        "manager": {**image, "imagePullSecrets": [str], "env": env},
        "rdma": {"enabled": bool, "useHostMofed": bool},
        "repoConfig": {"configMapName": str},
        "certConfig": {"name": str},
        "upgradePolicy": OBJECT,
        "usePrecompiled": bool,
    }
    daemonsets = {
        "labels": STRING_MAP,
        "annotations": STRING_MAP,
        "priorityClassName": str,
        "tolerations": TOLERATIONS,
        "updateStrategy": one_of("RollingUpdate", "OnDelete"),
        "rollingUpdate": {"maxUnavailable": str},
    }
    spec = {
        **dict.fromkeys(("toolkit!", "gfd!", "dcgm!", "dcgmExporter!", "nodeStatusExporter!"), operand),
        **dict.fromkeys(("migManager", "validator", "gds", "gdrcopy", "sandboxDevicePlugin"), operand),
        **dict.fromkeys(("vgpuDeviceManager", "ccManager", "kataSandboxDevicePlugin"), operand),
        **{key: {**operand, "driverManager": driver["manager"]} for key in ("vfioManager", "vgpuManager")},
        "driver!": driver,
        "devicePlugin!": {**operand, "config": {"name": str, "default": str}},
        "daemonsets!": daemonsets,
        "operator!": {"runtimeClass": str, "initContainer": {**image, "imagePullSecrets": [str]}},
        "cdi": OBJECT,
        "mig": {"strategy": one_of("none", "single", "mixed")},
    }
    return crd("nvidia.com/v1", "ClusterPolicy", "clusterpolicies", spec, namespaced=False)


def nic_cluster_policy_crd() -> Json:
    source = {"repository": str, "version": str, "imagePullSecrets": [str]}
    image = {**source, "image!": str}
    spec = {
        "global": source,
        "ofedDriver": {**image, "env": [OBJECT], "upgradePolicy": OBJECT, "repoConfig": OBJECT, "certConfig": OBJECT},
        **{key: {**image, "config": str, "useCdi": bool} for key in ("rdmaSharedDevicePlugin", "sriovDevicePlugin")},
        "tolerations": TOLERATIONS,
    }
    return crd("mellanox.com/v1alpha1", "NicClusterPolicy", "nicclusterpolicies", spec, namespaced=False)


def default_values(version: str) -> Json:
    values = read_yaml(SOURCE / "values.yml")
    if version == "v25.3.4":
        del values["draDriver"], values["kataSandboxDevicePlugin"], values["clusterPolicy"], values["gpuCluster"]
        values["cdi"]["enabled"] = False
        values["driver"].update(version="580.82.07", licensingConfig={"configMapName": "", "nlsEnabled": True})
        values["validator"].update(repository="nvcr.io/nvidia/cloud-native", image="gpu-operator-validator")
        values["operator"]["initContainer"] = {
            "repository": "nvcr.io/nvidia",
            "image": "cuda",
            "version": "13.0.1-base-ubi9",
        }
    return values


def gpu_chart(version: str, upstream: Path | None) -> dict[str, str]:
    files = _templates(SOURCE)
    if upstream:
        files["values.yaml"] = (upstream / "gpu-operator" / version / "values.yaml").read_text()
        files["crds/policy.yaml"] = (upstream / "gpu-operator" / version / "clusterpolicies.yaml").read_text()
    else:
        files["values.yaml"] = yaml.safe_dump(default_values(version))
        files["crds/policy.yaml"] = json.dumps(cluster_policy_crd(version))
    if version != "v25.3.4":
        files["crds/dra.yaml"] = json.dumps(
            crd("nvidia.com/v1alpha1", "GPUCluster", "gpuclusters", {}, namespaced=False)
        )
    return {**files, "files/packed_crd": packed(files["crds/policy.yaml"])}


def network_chart(upstream: Path | None) -> dict[str, str]:
    discovery = "templates/node_feature_discovery.tpl"
    vendors = upstream and (upstream / "network-operator" / "nicclusterpolicies.yaml").read_text()
    return {
        **_templates(NETWORK_SOURCE),
        discovery: (SOURCE / discovery).read_text(),
        "values.yaml": (NETWORK_SOURCE / "values.yml").read_text(),
        "crds/policy.yaml": vendors or json.dumps(nic_cluster_policy_crd()),
        **{f"charts/{SRIOV['name']}/{name}": json.dumps(content) for name, content in _sriov_subchart().items()},
    }


def _sriov_subchart() -> dict[str, Json]:
    """Helm installs a CRD only with a new release, so a subchart that is enabled later finds none."""
    api_version, kind = "sriovnetwork.openshift.io/v1", "SriovOperatorConfig"
    return {
        "Chart.yaml": {"apiVersion": "v2", "name": SRIOV["name"], "version": SRIOV["version"]},
        "crds/config.yaml": crd(api_version, kind, "sriovoperatorconfigs", {}),
        "templates/config.yaml": {"apiVersion": api_version, "kind": kind, "metadata": {"name": "default"}},
    }


def _templates(source: Path) -> dict[str, str]:
    return {f"templates/{path.name}": path.read_text() for path in (source / "templates").iterdir()}


def _package(chart: str, files: dict[str, str]) -> bytes:
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in sorted(files.items()):
            entry = tarfile.TarInfo(f"{chart}/{name}")
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return content.getvalue()


class ChartRepository:
    def __init__(self, upstream: str | Path | None = None) -> None:
        self.requests: list[str] = []
        self.credentials: tuple[str, str] | None = None
        self._upstream = Path(upstream) if upstream else None

    def __enter__(self) -> ChartRepository:
        with ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gpuops-charts-")))
            gpu = [self._publish("gpu-operator", it, gpu_chart(it, self._upstream)) for it in VERSIONS]
            network = [self._publish("network-operator", NETWORK_VERSION, network_chart(self._upstream))]
            index = {"apiVersion": "v1", "entries": {"gpu-operator": gpu, "network-operator": network}}
            (self._folder / "index.yaml").write_text(yaml.safe_dump(index))
            server = Server(self._answer)
            stack.callback(server.stop)
            self.url = server.url
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def archive(self, version: str = VERSIONS[0], chart: str = "gpu-operator") -> Path:
        return self._folder / f"{chart}-{version}.tgz"

    def stand_in(self, chart: str, version: str | None) -> Path:
        """An archive of any version, with the content of the lab's chart of that time. The index does not list it."""
        is_gpu = chart == "gpu-operator"
        number = (version or (VERSIONS[0] if is_gpu else NETWORK_VERSION)).removeprefix("v")
        like = VERSIONS[0] if numbers(number) >= SECRET_NAME_SINCE else VERSIONS[1]
        version = ("v" if is_gpu else "") + re.sub(r"[^\w.+-]", "", number)
        if not self.archive(version, chart).exists():
            self._publish(chart, version, gpu_chart(like, self._upstream) if is_gpu else network_chart(self._upstream))
        return self.archive(version, chart)

    def _publish(self, chart: str, version: str, files: dict[str, str]) -> Json:
        metadata = {"apiVersion": "v2", "name": chart, "version": version, "appVersion": f"v{version.lstrip('v')}"}
        if chart == "network-operator":
            metadata["dependencies"] = [SRIOV]
        content = _package(chart, {**files, "Chart.yaml": yaml.safe_dump(metadata)})
        path = self.archive(version, chart)
        path.write_bytes(content)
        return {**metadata, "urls": [path.name], "digest": hashlib.sha256(content).hexdigest()}

    def _answer(self, request: Request) -> Reply:
        self.requests.append(request.path)
        if self.credentials and request.basic_credentials() != self.credentials:
            return text_reply(401, "Unauthorized")
        files = {f"/{path.name}": path for path in self._folder.iterdir()}
        return Reply(200, files[request.path].read_bytes()) if request.path in files else text_reply(404, "Not found")
