"""The real `helm`, version 3 or 4, in a private folder and aimed at exactly one cluster."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlsplit

from ..._core import errors
from ..._core.documents import Json
from ..._core.io.programs import LONGEST_WAIT_SECONDS, UNREACHABLE, process_errors
from ..._core.io.waiting import Transient, retrying
from ..._core.io.yaml import load_all, load_mapping
from ..._kube.kubeconfig import Access
from ..helm_release import CHART_VERSION, Capabilities, Chart, ChartSource, Release, same_version

READ_SECONDS = 300
GRACE_SECONDS = 60
IN_PART = "Helm may have applied part of the change."
PAUSES_SECONDS = (0.5, 2.0, 8.0)
# All that Helm says when a request to delete fails, whatever the cause.
NOT_DELETED = "failed to delete release"
# Helm 4 dropped --all, and without these Helm 3 hides a release that is stuck.
EVERY_STATUS = ("--deployed", "--failed", "--pending", "--uninstalling")
UNAUTHORIZED = re.compile(r"asked for the client to provide credentials|Unauthorized")


class Login(Protocol):
    access: Access

    def renew(self) -> bool:
        """Whether there are new credentials to try."""


class Helm:
    """Without a login it can only fetch and render charts."""

    def __init__(self, folder: Path, secrets: Sequence[str], login: Login | None) -> None:
        program = shutil.which("helm")
        if program is None:
            raise errors.MissingLibrary(
                "The program helm is not on the PATH. Install Helm 3 or 4 where this task runs."
            )
        self._program, self._folder, self._secrets = program, folder, secrets
        self._login = login

    def releases(self, chart_name: str) -> list[Release]:
        """Every release of that chart, in any namespace and under any name, without its values."""
        found = []
        for item in self._read("list Helm releases", "list", "--all-namespaces", "--max", "10000", *EVERY_STATUS) or ():
            version = item["chart"].removeprefix(f"{chart_name}-")
            if version != item["chart"] and CHART_VERSION.fullmatch(version):
                revision = int(item["revision"])
                found.append(Release(item["name"], item["namespace"], item["status"], version, revision=revision))
        return found

    def fetch(self, source: ChartSource, expected_name: str, fallback_version: str | None) -> Chart:
        path = self._local_path(source) if source.is_local else self._pull(source, source.version or fallback_version)
        doing = f"read the chart {source.chart}"
        about = load_mapping(self._run(doing, ["show", "chart", path], errors.InvalidInput), "The chart's Chart.yaml")
        defaults = load_all(self._run(doing, ["show", "values", path], errors.InvalidInput), "The chart's values.yaml")
        version = str(about["version"])
        if about["name"] != expected_name:
            raise errors.InvalidInput(f"chart: {source.chart} is the chart '{about['name']}', not '{expected_name}'.")
        if source.version and not same_version(source.version, version):
            raise errors.InvalidInput(f"chart_version is {source.version}, but {source.chart} is version {version}.")
        return Chart(expected_name, version, next(iter(defaults), {}), path, str(about.get("appVersion", "")))

    def render(self, name: str, namespace: str, chart: Chart, values: Json, cluster: Capabilities, *flags: str) -> str:
        """The manifest. Lets the chart refuse the values before anything is written."""
        arguments = ["template", name, str(chart.path), "--namespace", namespace, "--values", self._values_file(values)]
        arguments += ["--kube-version", cluster.kubernetes_version, *flags]
        arguments += [f"--api-versions={version}" for version in cluster.api_versions]
        return self._run(f"render chart {chart.version} with these values", arguments, errors.InvalidInput)

    def deploy(self, name: str, namespace: str, chart: Chart, values: Json, timeout: int) -> None:
        arguments = ["upgrade", name, str(chart.path), "--install", "--namespace", namespace, "--reset-values"]
        # A newer chart's objects may not fit the old CRDs, which one of its hooks replaces.
        arguments += ["--values", self._values_file(values), "--disable-openapi-validation"]
        arguments += self._client_side()
        # Helm 4 may look for a kind before the CRD that it just made is served. It has no release by then.
        self._write_despite("no matches for kind", f"deploy release {namespace}/{name}", arguments, timeout)

    def uninstall(self, release: Release, timeout: int) -> None:
        arguments = ["uninstall", release.name, "--namespace", release.namespace]
        arguments += [] if release.can_run_removal_hooks else ["--no-hooks"]
        try:
            self._write_despite(
                NOT_DELETED, f"uninstall release {release.namespace}/{release.name}", arguments, timeout
            )
        except errors.TaskFailed as error:
            if NOT_DELETED in error.message:
                error.message += (
                    " Helm does not say which object it could not delete, or why. Check that this account may delete "
                    "them all and that no webhook refuses, then run again with take_over: true."
                )
            raise

    def settle(self, release: Release, timeout: int) -> None:
        """Ends what an interrupted run began, since Helm upgrades no release that is pending."""
        if release.status == "uninstalling":
            self.uninstall(release, timeout)
            return
        # Only a rollback takes account of what the run had already applied. A first install is replayed.
        revision = str(release.deployed_revision or release.revision)
        arguments = ["rollback", release.name, revision, "--namespace", release.namespace, "--no-hooks"]
        self._write(f"roll back release {release.namespace}/{release.name}", arguments + self._client_side(), timeout)

    def _client_side(self) -> list[str]:
        """Helm 4 would apply on the server, which refuses the nulls that NVIDIA's older charts render."""
        is_helm_3 = self._run("print its version", ["version", "--short"], errors.TaskFailed).startswith("v3.")
        return [] if is_helm_3 else ["--server-side=false"]

    def _local_path(self, source: ChartSource) -> str:
        path = os.path.abspath(os.path.expanduser(source.chart))
        if not os.path.exists(path):
            raise errors.NotFound(
                f"chart: there is no file or folder {path}. Repositories added with helm repo add are not used: "
                "give the repository's address as chart_repository."
            )
        return path

    def _pull(self, source: ChartSource, version: str | None) -> str:
        destination = tempfile.mkdtemp(dir=self._folder)
        arguments = ["pull", source.chart, "--destination", destination]
        if source.repository:
            arguments += ["--repo", source.repository]
        if version and not source.is_one_version:
            arguments += ["--version", version]
        doing = " ".join(
            filter(None, ["fetch chart", source.chart, version, source.repository and f"from {source.repository}"])
        )
        retrying(lambda: self._run(doing, arguments, errors.NotFound))
        return str(next(Path(destination).iterdir()))

    def _values_file(self, values: Json) -> str:
        return self._private_file("values.json", values)

    def _private_file(self, name: str, content: Json) -> str:
        path = self._folder / name
        path.touch(mode=0o600)
        path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
        return str(path)

    def _read(self, doing: str, *arguments: str) -> Any:
        return json.loads(retrying(lambda: self._on_cluster(doing, [*arguments, "--output", "json"], READ_SECONDS)))

    def _write_despite(self, transient_fault: str, doing: str, arguments: list[str], timeout: int) -> None:
        for pause in (*PAUSES_SECONDS, None):
            try:
                return self._write(doing, arguments, timeout)
            except errors.TaskFailed as error:
                if pause is None or transient_fault not in error.message:
                    raise
                time.sleep(pause)

    def _write(self, doing: str, arguments: list[str], timeout: int) -> None:
        try:
            self._on_cluster(doing, [*arguments, "--timeout", f"{timeout}s"], timeout + GRACE_SECONDS)
        except Transient as error:
            raise errors.OutcomeUnknown(f"{error.message} {IN_PART}") from None
        except errors.GpuopsError as error:
            # Helm keeps what it had applied before it failed.
            error.result["changed"] = True
            error.message += f" {IN_PART}"
            raise

    def _on_cluster(self, doing: str, arguments: list[str], seconds: int) -> str:
        def attempt() -> str:
            if self._login:
                self._private_file("kubeconfig", self._login.access.kubeconfig())
            return self._run(doing, arguments, errors.TaskFailed, seconds)

        try:
            return attempt()
        except errors.AuthenticationFailed:
            if not (self._login and self._login.renew()):
                raise
            return attempt()

    def _run(
        self, doing: str, arguments: list[str], failure: type[errors.GpuopsError], seconds: int = READ_SECONDS
    ) -> str:
        with process_errors(self._program, f"Helm did not {doing} within {seconds} s."):
            done = subprocess.run(
                [self._program, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                # Helm prefers a folder of the chart's name in the working directory to the repository.
                cwd=self._folder,
                env=self._environment(),
                timeout=min(seconds, LONGEST_WAIT_SECONDS),
                check=False,
            )
        if done.returncode:
            raise self._error(doing, done.stderr, failure)
        return done.stdout

    def _environment(self) -> dict[str, str]:
        # The rest stays for credential plugins and proxies.
        kept = {key: value for key, value in os.environ.items() if not key.startswith(("HELM_", "KUBERNETES_"))}
        if self._login and not self._login.access.reads_proxy_variables:
            direct = (kept.get("NO_PROXY") or kept.get("no_proxy"), urlsplit(self._login.access.server).netloc)
            kept["NO_PROXY"] = ",".join(filter(None, direct))
        private = {
            "KUBECONFIG": "kubeconfig",
            "KUBECACHEDIR": "discovery",
            "HELM_CACHE_HOME": "cache",
            "HELM_CONFIG_HOME": "config",
            "HELM_DATA_HOME": "data",
        }
        return {**kept, **{key: str(self._folder / name) for key, name in private.items()}}

    def _error(self, doing: str, output: str, failure: type[errors.GpuopsError]) -> errors.GpuopsError:
        token = self._login.access.token if self._login else None
        for secret in filter(None, (*self._secrets, token)):
            output = output.replace(secret, "********")
        # Warnings come first, and the error may run over several lines.
        detail = " ".join(output[max(output.find("Error: "), 0) :].removeprefix("Error: ").split()).rstrip(".")
        message = f"Helm could not {doing}: {detail[:2000]}."
        if failure is errors.InvalidInput:
            return failure(message)
        if UNAUTHORIZED.search(detail):
            return errors.AuthenticationFailed(message)
        if "x509:" in detail:
            return errors.ConnectionFailed(message)
        if "is forbidden: User" in detail:
            return errors.PermissionDenied(f"{message} Use an account that administers the cluster.")
        if re.search(UNREACHABLE, detail, re.I):
            return Transient(message)
        if re.search(r"timed out waiting|context deadline exceeded", detail):
            return errors.TimedOut(message)
        return failure(message)


@contextmanager
def helm_session(secrets: Sequence[str], login: Login | None) -> Iterator[Helm]:
    """`secrets` are blanked in whatever Helm prints."""
    with tempfile.TemporaryDirectory(prefix="gpuops-helm-") as folder:
        yield Helm(Path(folder), secrets, login)
