"""A Helm repository with a small gpu-operator chart that has the values, objects and hooks of NVIDIA's."""

from __future__ import annotations

import hashlib
import io
import tarfile
import tempfile
from contextlib import ExitStack
from pathlib import Path

import yaml

from .objects import Json
from .schema import OBJECT, STRING_MAP, crd, one_of, read_yaml
from .serving import Reply, Request, Server, text_reply

SOURCE = Path(__file__).parent / "chart"
LICENCE_KEYS = {"v26.7.0": ("secretName", "configMapName"), "v25.3.4": ("configMapName",)}
VERSIONS = tuple(LICENCE_KEYS)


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
        "tolerations": [{"key": str, "operator": str, "value": str, "effect": str, "tolerationSeconds": int}],
        "updateStrategy": one_of("RollingUpdate", "OnDelete"),
        "rollingUpdate": {"maxUnavailable": str},
    }
    spec = {
        **dict.fromkeys(("toolkit!", "gfd!", "dcgm!", "dcgmExporter!", "nodeStatusExporter!"), operand),
        **dict.fromkeys(("migManager", "validator"), operand),
        "driver!": driver,
        "devicePlugin!": {**operand, "config": {"name": str, "default": str}},
        "daemonsets!": daemonsets,
        "operator!": {"runtimeClass": str, "initContainer": {**image, "imagePullSecrets": [str]}},
        "cdi": OBJECT,
        "mig": {"strategy": one_of("none", "single", "mixed")},
    }
    return crd("nvidia.com/v1", "ClusterPolicy", "clusterpolicies", spec, namespaced=False)


def default_values(version: str) -> Json:
    values = read_yaml(SOURCE / "values.yml")
    if version == "v25.3.4":
        values["cdi"]["enabled"] = False
        values["driver"].update(version="580.82.07", licensingConfig={"configMapName": "", "nlsEnabled": True})
        values["validator"].update(repository="nvcr.io/nvidia/cloud-native", image="gpu-operator-validator")
        values["operator"]["initContainer"] = {
            "repository": "nvcr.io/nvidia",
            "image": "cuda",
            "version": "13.0.1-base-ubi9",
        }
    return values


def chart_metadata(version: str) -> Json:
    return {"apiVersion": "v2", "name": "gpu-operator", "version": version, "appVersion": version}


def package(version: str, upstream: Path | None) -> bytes:
    files = {f"templates/{path.name}": path.read_text() for path in (SOURCE / "templates").iterdir()}
    files["Chart.yaml"] = yaml.safe_dump(chart_metadata(version))
    if upstream:
        files["values.yaml"] = (upstream / "gpu-operator" / version / "values.yaml").read_text()
        files["crds/policy.yaml"] = (upstream / "gpu-operator" / version / "clusterpolicies.yaml").read_text()
    else:
        files["values.yaml"] = yaml.safe_dump(default_values(version))
        files["crds/policy.yaml"] = yaml.safe_dump(cluster_policy_crd(version))
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in sorted(files.items()):
            entry = tarfile.TarInfo(f"gpu-operator/{name}")
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


class ChartRepository:
    def __init__(self, upstream: str | Path | None = None) -> None:
        self.requests: list[str] = []
        self.credentials: tuple[str, str] | None = None
        self._upstream = Path(upstream) if upstream else None

    def __enter__(self) -> ChartRepository:
        with ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gpuops-charts-")))
            entries = [self._publish(version) for version in VERSIONS]
            index = {"apiVersion": "v1", "entries": {"gpu-operator": entries}}
            (self._folder / "index.yaml").write_text(yaml.safe_dump(index))
            server = Server(self._answer)
            stack.callback(server.stop)
            self.url = server.url
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def archive(self, version: str = VERSIONS[0]) -> Path:
        return self._folder / f"gpu-operator-{version}.tgz"

    def _publish(self, version: str) -> Json:
        packed = package(version, self._upstream)
        self.archive(version).write_bytes(packed)
        digest = hashlib.sha256(packed).hexdigest()
        return {**chart_metadata(version), "urls": [self.archive(version).name], "digest": digest}

    def _answer(self, request: Request) -> Reply:
        self.requests.append(request.path)
        if self.credentials and request.basic_credentials() != self.credentials:
            return text_reply(401, "Unauthorized")
        files = {f"/{path.name}": path for path in self._folder.iterdir()}
        return Reply(200, files[request.path].read_bytes()) if request.path in files else text_reply(404, "Not found")
