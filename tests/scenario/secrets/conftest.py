"""One lab that knows the marker secrets, and jobs on it under ansible-runner at -vvvv --diff."""

from __future__ import annotations

import base64
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
import yaml

from ansible_collections.gpuops.vsphere.tests.lab.kube.supervisor import AUDIENCE
from ansible_collections.gpuops.vsphere.tests.lab.kube.tokens import Tokens
from ansible_collections.gpuops.vsphere.tests.lab.lab import Lab
from ansible_collections.gpuops.vsphere.tests.lab.tanzu import ManagementCluster
from ansible_collections.gpuops.vsphere.tests.lab.tls import authority
from ansible_collections.gpuops.vsphere.tests.support import kubeflow, secret_cases
from ansible_collections.gpuops.vsphere.tests.support.awx_jobs import image_environment
from ansible_collections.gpuops.vsphere.tests.support.markers import core, leaks, marker
from ansible_collections.gpuops.vsphere.tests.support.process_list import sampled_command_lines
from ansible_collections.gpuops.vsphere.tests.support.program_rig import Unreliable

GENERATED_BY_KUBEFLOW = ("DEX_USER_PASSWORD", "OIDC_CLIENT_SECRET", "client-secret", "cookie-secret")


@dataclass
class Job:
    """`places` has every text that the job printed, left behind, passed to a program or showed to `ps`."""

    output: str
    events: list
    places: dict
    folder: Path


class Site:
    def __init__(self, lab, cluster, tanzu, folder):
        self.lab, self.cluster, self.tanzu, self.folder = lab, cluster, tanzu, folder
        self.tls = authority().issue("kubeflow", ["kubeflow.example.com"])
        self.issued = set()
        state = lab.vcenter.state
        for name in secret_cases.PASSWORDS:
            state.add_user(lab.vcenter.connection["username"], None, marker(name))
        lab.vcenter.on_call("*", lambda request: self._note_sessions(), times=None)
        self.programs = {name: Unreliable(folder / name, name) for name in ("helm", "kustomize")}
        for name, wrapper in self.programs.items():
            wrapper.wrap(shutil.which(name))
        (folder / "vpxd.cfg").write_text(f"<config>\n  <key>{core('vpxd')}</key>\n  <vpxd>\n  </vpxd>\n</config>\n")

    def _note_sessions(self):
        sessions = list(self.lab.vcenter.state.sessions.values())
        self.issued.update((f"{session.protocol} session", session.key) for session in sessions)

    def note_credentials(self, title, cluster):
        """Those that the cluster holds now."""
        stored = kubeflow.secrets(cluster)
        self.issued.update((f"{title} {key}", stored[key]) for key in GENERATED_BY_KUBEFLOW if key in stored)
        user = yaml.safe_load(Path(cluster.kubeconfig).read_text())["users"][0]["user"]
        self.issued.add((f"{title} admin key", base64.b64decode(user["client-key-data"]).decode().splitlines()[2]))

    def leaks(self, job):
        self.note_credentials("plain", self.cluster)
        secrets = [
            *((name, core(name)) for name in (*secret_cases.MARKED, *secret_cases.PLAIN)),
            ("private_key", Path(self.tls.key_path).read_text().splitlines()[2]),
            ("api_key", self.cluster.token),
            ("password_hash", kubeflow.USER["password_hash"][7:]),
            *self.issued,
        ]
        return leaks(secrets, job.places)

    def run(self, name, plays, sources=None, site_file=None, env=None, status=0):
        """What the job is given lies in `given`, and all that it can write to in `own`."""
        given, own = self.folder / f"{name}-given", self.folder / name
        for folder in (given / "env", given / "inventory", own / "home", own / "tmp", own / "project"):
            folder.mkdir(parents=True)
        (given / "env/extravars").write_text(json.dumps(self._variables()))
        (given / "env/cmdline").write_text("--diff -e @site.yml" if site_file else "--diff")
        (given / "inventory/local.yml").write_text("all: {hosts: {localhost: {ansible_connection: local}}}")
        for source, options in (sources or {}).items():
            (given / f"inventory/{source}.gpu_hosts.yml").write_text(yaml.safe_dump(options, sort_keys=False))
        for file, content in (("play.yml", plays), ("site.yml", site_file)):
            (own / "project" / file).write_text(yaml.safe_dump(content, sort_keys=False))
        folders = ["--project-dir", own / "project", "--artifact-dir", own / "artifacts"]
        command = ["ansible-runner", "run", given, *folders, "-p", "play.yml", "--ident", "job", "--omit-env-files"]
        with (
            subprocess.Popen(
                [*command, "-vvvv"],
                env={**self._environment(own), **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            ) as runner,
            sampled_command_lines(runner.pid) as command_lines,
        ):
            try:
                output = runner.communicate(timeout=1800)[0]
            finally:
                runner.kill()
        assert runner.returncode == status, output[-6000:]
        files = [path for path in own.rglob("*") if path.is_file()]
        places = {str(path.relative_to(own)): path.read_text(errors="replace") for path in files}
        events = [json.loads(text) for place, text in places.items() if "/job_events/" in place]
        places.update({f"arguments of {name}": "\n".join(wrapper.calls) for name, wrapper in self.programs.items()})
        places["arguments of tanzu"] = "\n".join(" ".join(call.arguments) for call in self.tanzu.calls)
        places["process list"] = "\n".join(sorted(command_lines))
        places["output"] = output
        return Job(output, sorted(events, key=lambda event: event["counter"]), places, own / "project")

    def _environment(self, own):
        path = [*(str(wrapper.folder) for wrapper in self.programs.values()), self.tanzu.env["PATH"]]
        return {
            **image_environment(own / "home", os.environ["ANSIBLE_COLLECTIONS_PATH"]),
            **{name: value for name, value in self.lab.vcenter.env.items() if name != "VMWARE_PASSWORD"},
            "PATH": os.pathsep.join(path),
            "TMPDIR": str(own / "tmp"),
            "ANSIBLE_LOG_PATH": str(own / "ansible.log"),
            # Ansible would look up the home folder by the user's name.
            "ANSIBLE_REMOTE_TMP": str(own / "home/remote"),
            "ANSIBLE_ASYNC_DIR": str(own / "home/async"),
            "ANSIBLE_PIPELINING": "true",
        }

    def _variables(self):
        return {
            "ansible_python_interpreter": sys.executable,
            "secrets": {
                **{name: marker(name) for name in secret_cases.MARKED},
                "wrong_key": core("wrong_key"),
                "signed_vib": secret_cases.SIGNED_VIB,
                "api_key": self.cluster.token,
                "password_hash": kubeflow.USER["password_hash"],
                "private_key": Path(self.tls.key_path).read_text(),
            },
            "lab": {
                "api": self.cluster.url,
                "ca": str(self.cluster.ca_path),
                "charts": self.lab.charts.url,
                "kubeflow": str(self.lab.kubeflow),
                "certificate": Path(self.tls.cert_path).read_text(),
                "vpxd": str(self.folder / "vpxd.cfg"),
            },
        }


@pytest.fixture(scope="module")
def site(shared_plain_cluster, tmp_path_factory):
    shared_plain_cluster.reset()
    issue = Tokens.issue

    def noted(tokens, identity, audience, seconds):
        token = issue(tokens, identity, audience, seconds)
        site.issued.add(("Supervisor token" if audience == AUDIENCE else "workload token", token.rpartition(".")[2]))
        return token

    tanzu = ManagementCluster("aws", lent=[shared_plain_cluster])
    tanzu.on_created = lambda workload: workload.kube.reset()
    with tanzu, Lab(secret_cases.fleet()) as lab, mock.patch.object(Tokens, "issue", noted):
        site = Site(lab, shared_plain_cluster, tanzu, tmp_path_factory.mktemp("secrets"))
        yield site
        assert [*lab.supervisor.errors, *tanzu.errors, *shared_plain_cluster.errors] == []
